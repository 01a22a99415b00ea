//! Reading the text of plain, quoted and block scalars.

use std::borrow::Cow;

use super::cursor::{Cursor, at_gap, is_blank};
use super::{ESCAPES, is_break};
use crate::diagnostic::EvalError;

/// The white space between two words of a plain or quoted scalar.
struct Gap<'t> {
    blanks: &'t str,
    breaks: String,
}

impl Gap<'_> {
    /// One line break becomes a space, and of several the first is dropped.
    fn folded(&self) -> &str {
        match self.breaks.as_str() {
            "" => self.blanks,
            "\n" => " ",
            breaks => breaks.strip_prefix('\n').unwrap_or(breaks),
        }
    }
}

impl<'t> Cursor<'t> {
    /// The first `indent` columns of each line that follows may hold no tab.
    fn gap(&mut self, indent: usize) -> Result<Gap<'t>, EvalError> {
        let mut gap = Gap { blanks: self.take_while(is_blank), breaks: String::new() };
        while let Some(c) = self.line_break() {
            gap.breaks.push(c);
            if self.take_while(is_blank).find('\t').is_some_and(|column| column < indent) {
                return Err(self.error("a tab is used to indent"));
            }
        }
        Ok(gap)
    }

    fn plain_word(&mut self, in_flow: bool) -> &'t str {
        let ends = |&(at, c): &(usize, char)| match c {
            ':' => at_gap(&self.rest[at + 1..]),
            ',' | '?' | '[' | ']' | '{' | '}' => in_flow,
            _ => is_blank(c) || is_break(c),
        };
        self.take(self.rest.char_indices().find(ends).map_or(self.rest.len(), |(at, _)| at))
    }

    /// A plain scalar whose further lines start at column `indent` or later, and whether a line break ended it.
    pub fn plain(&mut self, indent: usize, in_flow: bool) -> Result<(Cow<'t, str>, bool), EvalError> {
        let mut text = Cow::from(self.plain_word(in_flow));
        loop {
            let gap = self.gap(indent)?;
            let ended = (!in_flow && self.column < indent) || self.rest.starts_with('#') || self.at_document_marker();
            let word = if ended { "" } else { self.plain_word(in_flow) };
            if word.is_empty() {
                return Ok((text, !gap.breaks.is_empty()));
            }
            text.to_mut().extend([gap.folded(), word]);
        }
    }

    /// From the opening `quote` to the closing one.
    pub fn quoted(&mut self, quote: char) -> Result<Cow<'t, str>, EvalError> {
        let start = *self;
        let double = quote == '"';
        self.take(1);
        let mut text = Cow::from("");
        loop {
            if self.rest.is_empty() || self.at_document_marker() {
                return Err(start.error("a quote is never closed"));
            }
            text += self.take_while(|c| c != quote && !is_blank(c) && !(double && c == '\\'));
            if !double && self.eat("''") {
                text += "'";
            } else if self.eat(if double { "\"" } else { "'" }) {
                return Ok(text);
            } else if !self.eat("\\") {
                text.to_mut().push_str(self.gap(0)?.folded());
            } else if self.line_break().is_some() {
                text.to_mut().push_str(&self.gap(0)?.breaks);
            } else {
                text.to_mut().push(self.escape().ok_or_else(|| self.error("a backslash starts no valid escape"))?);
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let letter = self.peek()?;
        self.take(letter.len_utf8());
        let length = match letter {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            ' ' | '\t' | '\'' => return Some(letter),
            _ => return ESCAPES.iter().find(|escape| escape.0 == letter).map(|escape| escape.1),
        };
        self.rest.get(..length).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        char::from_u32(u32::from_str_radix(self.take(length), 16).ok()?)
    }

    /// From the `|` or `>` to the end of the scalar. `parent` is the column of the collection that holds it.
    pub fn block(&mut self, parent: Option<usize>) -> Result<String, EvalError> {
        let folds = self.take(1) == ">";
        let (chomping, step) = self.block_header()?;
        let mut indent = step.map(|step| parent.unwrap_or(0) + step);
        let mut blank_lines = String::new();
        let deepest = self.block_breaks(indent, &mut blank_lines)?;
        let indent = *indent.get_or_insert(deepest.max(parent.unwrap_or(0) + 1));

        let mut text = String::new();
        let mut line_break = None;
        let mut was_indented = false;
        while self.column == indent && !self.rest.is_empty() {
            let is_indented = self.rest.starts_with(is_blank);
            match folds && line_break == Some('\n') && !was_indented && !is_indented {
                true => text.extend(blank_lines.is_empty().then_some(' ')),
                false => text.extend(line_break),
            }
            text.extend(blank_lines.drain(..));
            text += self.take_while(|_| true);
            (line_break, was_indented) = (self.line_break(), is_indented);
            self.block_breaks(Some(indent), &mut blank_lines)?;
        }
        text.extend(line_break.filter(|_| chomping != "-"));
        Ok(if chomping == "+" { text + &blank_lines } else { text })
    }

    /// The chomping indicator, if any, and the explicit indentation.
    fn block_header(&mut self) -> Result<(&'t str, Option<usize>), EvalError> {
        let header = self.take_while(|c| matches!(c, '+' | '-' | '1'..='9'));
        let chomping = header.trim_matches(char::is_numeric);
        let step = header.trim_matches(['+', '-']);
        self.take_while(is_blank);
        self.skip_comment();
        let well_formed = chomping.len() <= 1 && step.len() <= 1 && chomping.len() + step.len() == header.len();
        match well_formed && (self.rest.is_empty() || self.line_break().is_some()) {
            true => Ok((chomping, step.parse().ok())),
            false => Err(self.error("the text of a block scalar must start on the next line")),
        }
    }

    /// Adds empty lines to `breaks` and skips the indentation of the next. Returns the deepest column reached.
    fn block_breaks(&mut self, indent: Option<usize>, breaks: &mut String) -> Result<usize, EvalError> {
        let indent = indent.unwrap_or(usize::MAX);
        let mut deepest = 0;
        loop {
            while self.column < indent && self.eat(" ") {}
            deepest = deepest.max(self.column);
            if self.column < indent && self.rest.starts_with('\t') {
                return Err(self.error("a tab is used to indent"));
            }
            let Some(c) = self.line_break() else { return Ok(deepest) };
            breaks.push(c);
        }
    }
}
