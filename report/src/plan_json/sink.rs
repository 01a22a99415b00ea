//! Passes JSON on to a writer in bounded chunks, and renders long lists on every core.

use std::io;
use std::ops::Range;

use rayon::prelude::*;

use super::address::Addresses;
use super::encoder::Encoder;
use super::json::Json;

/// How much text gathers before it is passed on. It stays within the processor's second-level cache.
const SPILL_BYTES: usize = 64 << 10;
/// How many entries are rendered between looks at the buffer's size.
const SERIAL_ENTRIES: usize = 32;
/// How many entries one parallel task renders.
const TASK_ENTRIES: usize = 512;
const TASKS_PER_THREAD: usize = 8;
/// Shorter lists are left to one thread: the others have roots of their own to write.
const PARALLEL_FROM: usize = 16 * TASK_ENTRIES;

/// What one thread has encoded for one document, and may write again.
#[derive(Default)]
pub(super) struct Memo<'a> {
    pub addresses: Addresses<'a>,
    pub values: Encoder<'a>,
}

pub(super) struct Sink<'w, 'a> {
    pub json: Json,
    pub memo: Memo<'a>,
    out: &'w mut dyn io::Write,
}

impl<'w, 'a> Sink<'w, 'a> {
    pub fn new(out: &'w mut dyn io::Write) -> Self {
        Self { json: Json::with_capacity(SPILL_BYTES * 3 / 2), memo: Memo::default(), out }
    }

    /// Passes the text on if enough has gathered. Its last byte stays, for [`Json::member`] to look at.
    pub fn spill(&mut self) -> io::Result<()> {
        let bytes = &mut self.json.bytes;
        if bytes.len() >= SPILL_BYTES {
            self.out.write_all(&bytes[..bytes.len() - 1])?;
            bytes.drain(..bytes.len() - 1);
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(&self.json.bytes)
    }

    /// A property that holds an array of any length, and is left out when there are no `items`.
    pub fn optional_array<T: Sync>(
        &mut self,
        name: &'static str,
        items: &[T],
        write: impl Fn(&mut Json, &mut Memo<'a>, &T) + Sync,
    ) -> io::Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        self.json.field(name).raw("[");
        self.entries(items.len(), |json, memo, index| {
            if index > 0 {
                json.raw(",");
            }
            write(json, memo, &items[index]);
        })?;
        self.json.raw("]");
        Ok(())
    }

    /// Writes the entries `0..count` in order. An entry may be given an empty buffer, so it writes its own separator.
    pub fn entries(&mut self, count: usize, write: impl Fn(&mut Json, &mut Memo<'a>, usize) + Sync) -> io::Result<()> {
        if count >= PARALLEL_FROM && rayon::current_num_threads() > 1 {
            return self.entries_in_parallel(count, &write);
        }
        pieces(0..count, SERIAL_ENTRIES).try_for_each(|piece| {
            piece.for_each(|index| write(&mut self.json, &mut self.memo, index));
            self.spill()
        })
    }

    fn entries_in_parallel(
        &mut self,
        count: usize,
        write: &(dyn Fn(&mut Json, &mut Memo<'a>, usize) + Sync),
    ) -> io::Result<()> {
        self.out.write_all(&self.json.bytes)?;
        self.json.bytes.clear();
        let mut buffers: Vec<Json> = Vec::new();
        for round in pieces(0..count, TASK_ENTRIES * TASKS_PER_THREAD * rayon::current_num_threads()) {
            let tasks: Vec<_> = pieces(round, TASK_ENTRIES).collect();
            buffers.resize_with(tasks.len(), Json::default);
            buffers.par_iter_mut().zip(tasks).for_each(|(json, task)| {
                let mut memo = Memo::default();
                json.bytes.clear();
                task.for_each(|index| write(json, &mut memo, index));
            });
            buffers.iter().try_for_each(|json| self.out.write_all(&json.bytes))?;
        }
        Ok(())
    }
}

fn pieces(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(size).map(move |start| start..whole.end.min(start + size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_any_length_is_the_same_on_any_number_of_threads() {
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            for count in [1, SERIAL_ENTRIES + 1, PARALLEL_FROM, 30_001] {
                let items: Vec<usize> = (0..count).collect();
                let mut written = Vec::new();
                pool.install(|| {
                    let mut sink = Sink::new(&mut written);
                    sink.json.raw("{");
                    sink.optional_array("items", &items, |json, _, &item| _ = json.integer(item)).unwrap();
                    sink.json.flag("more", true).raw("}");
                    sink.finish().unwrap();
                });
                let expected = format!(r#"{{"items":{items:?},"more":true}}"#).replace(' ', "");
                assert!(written == expected.as_bytes(), "{count} items on {threads} threads");
            }
        }
    }
}
