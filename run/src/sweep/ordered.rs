//! Output that many threads produce at once and that must leave in order.
//!
//! Each cohort has a numbered turn. The one whose turn it is writes straight through. The others never wait: their
//! output is held in memory up to a budget, and beyond it in an unlinked file that only this process can read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Small writes are gathered into chunks of this size.
const CHUNK: usize = 256 << 10;
const MEMORY_BUDGET: usize = 48 << 20;

pub struct Ordered<'o> {
    /// Only the holder of the turn locks this, so it is never contended.
    out: Mutex<&'o mut (dyn Write + Send)>,
    /// Changes only while `finished` is locked.
    turn: AtomicUsize,
    /// The output of cohorts that finished before their turn.
    finished: Mutex<BTreeMap<usize, Vec<Piece>>>,
    /// How many more bytes may be held in memory.
    room: AtomicUsize,
    spill: Mutex<Option<File>>,
}

enum Piece {
    Held(Vec<u8>),
    /// In memory whatever the budget, and not counted against it.
    Secret(Vec<u8>),
    Spilled {
        offset: u64,
        length: usize,
    },
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'o> Ordered<'o> {
    pub fn new(out: &'o mut (dyn Write + Send)) -> Self {
        let turn = AtomicUsize::new(0);
        let room = AtomicUsize::new(MEMORY_BUDGET);
        Self { out: Mutex::new(out), turn, finished: Mutex::default(), room, spill: Mutex::default() }
    }

    /// The writer for one turn. Turns count from 0, and each must be finished for the next to be written.
    pub fn writer(&self, turn: usize) -> TurnWriter<'_, 'o> {
        TurnWriter { ordered: self, turn, early: Vec::new(), buffer: Vec::new(), line_is_open: false, is_secret: false }
    }

    fn hold(&self, bytes: &[u8]) -> io::Result<Piece> {
        if self.room.try_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(bytes.len())).is_ok() {
            return Ok(Piece::Held(bytes.to_vec()));
        }
        self.with_spill(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes)?;
            Ok(Piece::Spilled { offset, length: bytes.len() })
        })
    }

    fn release(&self, pieces: Vec<Piece>) -> io::Result<()> {
        for piece in pieces {
            let bytes = match piece {
                Piece::Held(bytes) => {
                    self.room.fetch_add(bytes.len(), Ordering::Relaxed);
                    bytes
                }
                Piece::Secret(bytes) => bytes,
                Piece::Spilled { offset, length } => self.with_spill(|file| {
                    let mut bytes = vec![0; length];
                    file.seek(SeekFrom::Start(offset))?;
                    file.read_exact(&mut bytes).map(|()| bytes)
                })?,
            };
            lock(&self.out).write_all(&bytes)?;
        }
        Ok(())
    }

    fn with_spill<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let done = match &mut *lock(&self.spill) {
            Some(file) => work(file),
            none => tempfile::tempfile().and_then(|file| work(none.insert(file))),
        };
        done.map_err(|error| io::Error::other(format!("{error}, in {}", std::env::temp_dir().display())))
    }
}

/// One turn's output.
pub struct TurnWriter<'s, 'o> {
    ordered: &'s Ordered<'o>,
    turn: usize,
    /// What was written before the turn came.
    early: Vec<Piece>,
    buffer: Vec<u8>,
    /// Whether what has left `buffer` ends in the middle of a line.
    line_is_open: bool,
    is_secret: bool,
}

impl TurnWriter<'_, '_> {
    /// Has the rest of this turn wait in memory alone.
    pub fn keep_off_disk(&mut self) {
        self.is_secret = true;
    }

    /// Drops the unfinished last line, or ends it if part of it is already gone.
    pub fn abandon_line(&mut self) -> io::Result<()> {
        let kept = self.buffer.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
        self.buffer.truncate(kept);
        if kept == 0 && self.line_is_open { self.write_all(b"\n") } else { Ok(()) }
    }

    /// Ends this turn. If it has come, also writes the later turns that are already finished.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        let mut finished = lock(&self.ordered.finished);
        finished.insert(self.turn, self.early);
        while let Some(pieces) = finished.remove(&self.ordered.turn.load(Ordering::Acquire)) {
            drop(finished);
            self.ordered.release(pieces)?;
            finished = lock(&self.ordered.finished);
            self.ordered.turn.fetch_add(1, Ordering::Release);
        }
        Ok(())
    }

    fn pass_on(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(&last) = bytes.last() else { return Ok(()) };
        self.line_is_open = last != b'\n';
        if self.ordered.turn.load(Ordering::Acquire) != self.turn {
            self.early.push(if self.is_secret { Piece::Secret(bytes.to_vec()) } else { self.ordered.hold(bytes)? });
            return Ok(());
        }
        self.ordered.release(std::mem::take(&mut self.early))?;
        lock(&self.ordered.out).write_all(bytes)
    }
}

impl Write for TurnWriter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Copying a large write into the buffer would cost more than the system call that it saves.
        let is_large = bytes.len() >= CHUNK / 8;
        if is_large || self.buffer.len() + bytes.len() > CHUNK {
            self.flush()?;
        }
        if is_large {
            self.pass_on(bytes)?;
        } else {
            self.buffer.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut buffer = std::mem::take(&mut self.buffer);
        self.pass_on(&buffer)?;
        buffer.clear();
        self.buffer = buffer;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(turn: usize) -> Vec<u8> {
        format!("{}\n", turn.to_string().repeat(turn * turn * 9_000)).into_bytes()
    }

    #[test]
    fn turns_leave_in_order_whether_they_are_held_or_spilled() {
        for room in [0, CHUNK, MEMORY_BUDGET] {
            let mut out = Vec::new();
            let ordered = Ordered { room: AtomicUsize::new(room), ..Ordered::new(&mut out) };
            for turn in [3, 1, 6, 0, 5, 2, 4] {
                let mut writer = ordered.writer(turn);
                line(turn).chunks(turn * 10_000 + 1).for_each(|part| writer.write_all(part).unwrap());
                writer.finish().unwrap();
            }
            assert_eq!(ordered.room.load(Ordering::Relaxed), room);
            assert_eq!(lock(&ordered.spill).is_some(), room < MEMORY_BUDGET);
            drop(ordered);
            assert!(out == (0..7).flat_map(line).collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_abandoned_line_never_runs_into_the_next() {
        let mut out = Vec::new();
        let ordered = Ordered::new(&mut out);
        let mut writer = ordered.writer(0);
        writer.write_all(b"whole\ndropped").unwrap();
        writer.abandon_line().unwrap();
        writer.write_all(b"sent").unwrap();
        writer.flush().unwrap();
        writer.write_all(b"dropped").unwrap();
        writer.abandon_line().unwrap();
        writer.write_all(b"next\n").unwrap();
        writer.finish().unwrap();
        drop(ordered);
        assert_eq!(out, b"whole\nsent\nnext\n");
    }
}
