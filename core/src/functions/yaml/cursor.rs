//! A place in YAML text.

use super::{error, is_break};
use crate::diagnostic::EvalError;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub rest: &'t str,
    /// Counts from 1.
    pub line: usize,
    /// Counts characters from 0.
    pub column: usize,
}

pub(super) fn is_blank(c: char) -> bool {
    c == ' ' || c == '\t'
}

/// Whether `text` is empty or starts with white space.
pub(super) fn at_gap(text: &str) -> bool {
    text.chars().next().is_none_or(|c| is_blank(c) || is_break(c))
}

impl<'t> Cursor<'t> {
    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    /// Takes `length` bytes, none of them a line break.
    pub fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.column += taken.chars().count();
        taken
    }

    /// Stops at the end of the line at the latest.
    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        self.take(self.rest.find(|c| is_break(c) || !wanted(c)).unwrap_or(self.rest.len()))
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.starts_with(text).then(|| self.take(text.len())).is_some()
    }

    /// Takes a line break if one is next, and returns what it stands for in a scalar.
    pub fn line_break(&mut self) -> Option<char> {
        let c = self.peek().filter(|&c| is_break(c))?;
        self.rest = self.rest.strip_prefix("\r\n").unwrap_or(&self.rest[c.len_utf8()..]);
        (self.line, self.column) = (self.line + 1, 0);
        Some(if c < '\u{2028}' { '\n' } else { c })
    }

    pub fn skip_comment(&mut self) {
        if self.rest.starts_with('#') {
            self.take_while(|_| true);
        }
    }

    /// Whether `---` or `...` is next, as the start or end of a document.
    pub fn at_document_marker(&self) -> bool {
        self.column == 0 && (self.rest.starts_with("---") || self.rest.starts_with("...")) && at_gap(&self.rest[3..])
    }

    pub fn error(&self, reason: &str) -> EvalError {
        error(self.line, reason)
    }
}
