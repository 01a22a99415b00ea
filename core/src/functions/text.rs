//! Building the text of a result.

use std::cell::Cell;
use std::fmt;

use super::{Answer, Call};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::limits::Limit;

/// The largest buffer that a thread keeps between calls.
const MAX_SPARE: usize = 1 << 20;

thread_local! {
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A string under construction. It holds bytes because the JSON writers do, and they are always UTF-8.
pub(super) struct Text {
    pub bytes: Vec<u8>,
    longest: usize,
}

impl Text {
    pub fn new(arena: &Arena<'_>, bytes: Vec<u8>) -> Self {
        Self { bytes, longest: arena.limits()[Limit::ValueSize] }
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub fn push_char(&mut self, c: char) {
        self.push(c.encode_utf8(&mut [0; 4]));
    }

    #[inline]
    pub fn push_int(&mut self, whole: impl itoa::Integer) {
        self.push(itoa::Buffer::new().format(whole));
    }

    /// Adds `count` copies of an ASCII character.
    pub fn fill(&mut self, ascii: u8, count: usize) {
        self.bytes.resize(self.bytes.len() + count, ascii);
    }

    /// What `write!` calls. Unlike the standard one, it cannot fail.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        std::io::Write::write_fmt(&mut self.bytes, arguments).expect("a vector takes every write");
    }

    pub fn since(&self, start: usize) -> &str {
        str::from_utf8(&self.bytes[start..]).expect("only UTF-8 is written")
    }

    /// For loops whose output can outgrow their input.
    #[inline]
    pub fn check_length(&self) -> Result<(), EvalError> {
        if self.bytes.len() <= self.longest { Ok(()) } else { Err(Limit::ValueSize.passed(self.longest)) }
    }
}

impl<'a> Call<'_, 'a> {
    /// The string that `write` builds, in a buffer that the thread reuses.
    #[inline]
    pub fn build(&self, write: impl FnOnce(&mut Text) -> Result<(), EvalError>) -> Answer<'a> {
        let mut text = Text::new(self.arena, SPARE.take());
        let answer = write(&mut text).and_then(|()| text.check_length()).map(|()| self.arena.string(text.since(0)));
        if text.bytes.capacity() <= MAX_SPARE {
            text.bytes.clear();
            SPARE.set(text.bytes);
        }
        answer
    }

    /// A part of an argument, which is in normal form as the whole is, and needs no copy.
    #[inline]
    pub fn part(&self, part: &'a str) -> Answer<'a> {
        Ok(self.arena.shared_string(part))
    }
}
