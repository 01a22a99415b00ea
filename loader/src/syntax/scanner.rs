//! The parser's position in the text, and its smallest pieces: spaces, comments, names and numbers.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{BinaryOp, Span};
use tfwave_core::limits::Limit;
use tfwave_core::mishap::Mishap;
use tfwave_core::scan;
use unicode_ident::{is_xid_continue, is_xid_start};

use super::template::Piece;
use super::{Attribute, Block, Expr, MAX_BYTES, Name, Parsed, Source, SourceError, Step};

/// What [`Parser::byte`] gives past the end. UTF-8 never holds it.
pub(super) const END: u8 = 0xff;

/// A table of the bytes in `$pattern`, which is faster to consult than the pattern.
macro_rules! byte_set {
    ($pattern:pat) => {{
        let mut set = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            set[byte] = matches!(byte as u8, $pattern);
            byte += 1;
        }
        set
    }};
}
pub(super) use byte_set;

static BLANK_STARTS: [bool; 256] = byte_set!(b' ' | b'\t' | b'\n' | b'\r' | b'#' | b'/');

/// Whether `text` can be written as a bare name.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && identifier_length(text) == text.len()
}

#[inline(always)]
fn identifier_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    if matches!(bytes.first(), Some(b'0'..=b'9' | b'-')) {
        return 0;
    }
    let length = scan::length_before(bytes, |block| {
        let is_letter = block.is_between(b'a', b'z') | block.is_between(b'A', b'Z');
        !(is_letter | block.is_between(b'0', b'9') | block.is(b'_') | block.is(b'-'))
    });
    if bytes.get(length).is_none_or(u8::is_ascii) { length } else { unicode_identifier_length(text) }
}

#[cold]
fn unicode_identifier_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || is_xid_start(c)) {
        return 0;
    }
    text.find(|c| c != '-' && !is_xid_continue(c)).unwrap_or(text.len())
}

/// Holds the items of every list that is still open, so that a finished list takes one exact allocation.
pub(super) struct Stack<'s, T>(pub Vec<'s, T>);

impl<'s, T: Copy> Stack<'s, T> {
    fn new(bump: &'s Bump) -> Self {
        Self(Vec::with_capacity_in(16, bump))
    }

    #[inline]
    pub fn mark(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        self.0.push(item);
    }

    /// Removes the items pushed since `mark`.
    #[inline]
    pub fn take(&mut self, mark: usize) -> &'s mut [T] {
        let items = match self.0[mark..] {
            [] => return &mut [],
            [only] => std::slice::from_mut(self.0.bump().alloc(only)),
            ref items => self.0.bump().alloc_slice_copy(items),
        };
        self.0.truncate(mark);
        items
    }
}

pub(super) struct Parser<'s> {
    pub bump: &'s Bump,
    pub source: Source<'s>,
    pub at: usize,
    /// True in bodies and objects, and false inside other brackets.
    pub newlines_matter: bool,
    pub depth: usize,
    pub exprs: Stack<'s, Expr<'s>>,
    pub operations: Stack<'s, (BinaryOp, Expr<'s>)>,
    pub steps: Stack<'s, Step<'s>>,
    pub pieces: Stack<'s, (Piece<'s>, Span)>,
    pub labels: Stack<'s, Name<'s>>,
    pub attributes: Stack<'s, Attribute<'s>>,
    pub blocks: Stack<'s, Block<'s>>,
}

impl<'s> Parser<'s> {
    pub fn new(bump: &'s Bump, source: Source<'s>) -> Parsed<Self> {
        let parser = Self {
            bump,
            source,
            at: source.text.strip_prefix('\u{feff}').map_or(0, |rest| source.text.len() - rest.len()),
            newlines_matter: false,
            depth: 0,
            exprs: Stack::new(bump),
            operations: Stack::new(bump),
            steps: Stack::new(bump),
            pieces: Stack::new(bump),
            labels: Stack::new(bump),
            attributes: Stack::new(bump),
            blocks: Stack::new(bump),
        };
        if source.text.len() > MAX_BYTES {
            let detail = format!("The limit for one file is {MAX_BYTES} bytes.");
            return Err(SourceError::new(parser.span(0, 0), Code::FileTooLarge, detail));
        }
        Ok(parser)
    }

    #[inline]
    pub fn byte(&self, ahead: usize) -> u8 {
        self.source.text.as_bytes().get(self.at + ahead).copied().unwrap_or(END)
    }

    #[inline]
    pub fn rest(&self) -> &'s str {
        &self.source.text[self.at..]
    }

    #[inline]
    pub fn rest_bytes(&self) -> &'s [u8] {
        &self.source.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn span(&self, start: usize, end: usize) -> Span {
        let Source { file, offset, .. } = self.source;
        Span { file, start: offset + start as u32, end: offset + end as u32 }
    }

    #[inline]
    pub fn span_from(&self, start: usize) -> Span {
        self.span(start, self.at)
    }

    /// Moves to the next token and gives its first byte. Any line ending is `\n`.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        match self.byte(0) {
            byte if !BLANK_STARTS[usize::from(byte)] => byte,
            b'\n' if self.newlines_matter => b'\n',
            _ => self.skip_spaces(),
        }
    }

    #[inline(always)]
    fn spaces(&self) -> usize {
        scan::length_before(self.rest_bytes(), |block| !block.is(b' '))
    }

    /// Indentation and alignment are much of a typical file.
    fn skip_spaces(&mut self) -> u8 {
        self.at += self.spaces();
        match self.byte(0) {
            byte if BLANK_STARTS[usize::from(byte)] => self.skip_blanks(),
            byte => byte,
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) -> u8 {
        loop {
            match self.byte(0) {
                b' ' => self.at += self.spaces(),
                b'\t' => self.at += 1,
                b'\n' if !self.newlines_matter => self.at += 1,
                b'\r' if self.byte(1) == b'\n' => self.at += 1,
                byte @ (b'#' | b'/') => {
                    if !self.skip_comment() {
                        return byte;
                    }
                }
                byte => return byte,
            }
        }
    }

    /// Like [`Self::peek`], but always passes over line endings.
    #[inline]
    pub fn peek_past_newlines(&mut self) -> u8 {
        loop {
            match self.peek() {
                b'\n' => self.at += 1,
                byte => return byte,
            }
        }
    }

    fn skip_comment(&mut self) -> bool {
        let length = match self.rest_bytes() {
            rest @ ([b'#', ..] | [b'/', b'/', ..]) => Some(memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
            [b'/', b'*', inside @ ..] => memchr::memmem::find(inside, b"*/").map(|close| close + 4),
            _ => None,
        };
        self.at += length.unwrap_or(0);
        length.is_some()
    }

    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = Some(&self.peek()) == token.as_bytes().first()
            && (token.len() == 1 || self.rest_bytes().starts_with(token.as_bytes()));
        if found {
            self.at += token.len();
        }
        found
    }

    #[inline]
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek();
        let found =
            self.rest_bytes().starts_with(keyword.as_bytes()) && identifier_length(self.rest()) == keyword.len();
        if found {
            self.at += keyword.len();
        }
        found
    }

    /// Reads the name that starts exactly here.
    #[inline(always)]
    pub fn identifier(&mut self) -> Option<Name<'s>> {
        let start = self.at;
        let rest = self.rest();
        let length = identifier_length(rest);
        self.at += length;
        (length > 0).then(|| Name { text: &rest[..length], span: self.span_from(start) })
    }

    pub fn expect_identifier(&mut self, expected: &str) -> Parsed<Name<'s>> {
        self.peek();
        self.identifier().ok_or_else(|| self.unexpected(expected))
    }

    /// Reads digits, points and exponents, as far as they run. A number never ends with a point.
    pub fn number(&mut self) -> &'s str {
        let bytes = self.rest_bytes();
        let mut seen = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut length = seen;
        loop {
            seen += match bytes[seen..] {
                [b'0'..=b'9' | b'.', ..] => 1,
                [b'e' | b'E', b'0'..=b'9', ..] => 2,
                [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
                _ => break,
            };
            if bytes[seen - 1] != b'.' {
                length = seen;
            }
        }
        let text = &self.rest()[..length];
        self.at += length;
        text
    }

    /// Runs `parse` one level deeper, with its own rule for line endings.
    #[inline]
    pub fn nested<T>(&mut self, newlines_matter: bool, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == self.source.nesting {
            return Err(self.too_deep());
        }
        let outer = std::mem::replace(&mut self.newlines_matter, newlines_matter);
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        self.newlines_matter = outer;
        parsed
    }

    #[cold]
    fn too_deep(&self) -> Box<SourceError> {
        let error = Limit::Nesting.passed(self.source.nesting);
        SourceError::new(self.span_from(self.at), error.code(), error.detail())
    }

    /// Reads `closer`, which ends what was opened at `open`.
    #[inline(always)]
    pub fn close(&mut self, open: usize, closer: &str, expected: &str) -> Parsed<()> {
        if self.eat(closer) { Ok(()) } else { Err(self.unexpected_inside(open, expected)) }
    }

    /// Like [`Self::unexpected`], but the end of the text is blamed on the bracket at `open`.
    #[cold]
    pub fn unexpected_inside(&self, open: usize, expected: &str) -> Box<SourceError> {
        if self.byte(0) != END {
            return self.unexpected(expected);
        }
        let bracket = &self.source.text[open..=open];
        let detail = format!("The text ends before this `{bracket}` is closed.");
        SourceError::new(self.span(open, open + 1), Code::UnclosedBracket, detail)
    }

    /// Says what is here in place of `expected`, and names the likely cause. It quotes no value.
    #[cold]
    pub fn unexpected(&self, expected: &str) -> Box<SourceError> {
        let next = self.rest().chars().next();
        let span = self.span(self.at, self.at + next.map_or(0, char::len_utf8));
        if let Some((code, detail)) = self.known_mistake() {
            return SourceError::new(span, code, detail);
        }
        let found = match next {
            None => "the end of the text".to_owned(),
            Some('\n') => "the end of the line".to_owned(),
            Some('"') => "a quoted string".to_owned(),
            Some('0'..='9') => "a number".to_owned(),
            Some(c) if c == '_' || is_xid_start(c) => "a name".to_owned(),
            Some(c) if c.is_ascii_graphic() => format!("`{c}`"),
            Some(c) => format!("the character U+{:04X}", u32::from(c)),
        };
        SourceError::new(span, Code::SyntaxError, format!("Expected {expected}, but found {found}."))
    }

    fn known_mistake(&self) -> Option<(Code, &'static str)> {
        let (before, rest) = self.source.text.split_at(self.at);
        if let Some(Mishap { code, advice }) = Mishap::find(self.source.text, self.at) {
            return Some((code, advice));
        }
        if rest.starts_with("/*") || (before.ends_with('/') && rest.starts_with('*')) {
            return Some((Code::UnclosedComment, "No `*/` ends the comment that starts here."));
        }
        if rest.starts_with("<<") {
            return Some((Code::InvalidHeredoc, "Write `<<` or `<<-`, then a name, then end the line with no space."));
        }
        if rest.starts_with("${") {
            return Some((Code::InterpolationOutsideString, "`${ }` works only inside quotes. Write what it holds."));
        }
        Some(match rest.chars().next()? {
            '\'' | '`' => (Code::WrongKindOfQuote, "Strings are written between double quotes (\")."),
            '\r' => (Code::StrayCarriageReturn, "Lines must end with LF or CRLF."),
            ';' => (Code::Semicolon, "Put arguments on lines of their own, and commas between the items of a list."),
            _ => return None,
        })
    }
}
