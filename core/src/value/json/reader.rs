//! JSON's syntax. Numbers stay as text, since they may have any number of digits.

use std::borrow::Cow;

use memchr::memmem::Finder;
use smallvec::SmallVec;

use crate::diagnostic::{Code, EvalError};
use crate::limits::Limit;
use crate::mishap::Mishap;
use crate::scan;

/// A scalar, or the opening of an array or object.
pub enum Token<'t> {
    Null,
    Bool(bool),
    Number(&'t str),
    String(Cow<'t, str>),
    Array,
    Object,
}

/// The text of one whole value, and how deeply it lay.
#[derive(Clone, Copy)]
pub struct Piece<'t> {
    pub text: &'t str,
    depth: usize,
}

/// A place in a JSON text. After an error, it is where the error lies.
#[derive(Clone, Copy)]
pub struct Reader<'t> {
    text: &'t str,
    offset: usize,
    depth: usize,
    nesting_limit: usize,
    /// How many levels of the text make one level of nesting.
    pub(super) levels_for_one: usize,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str, nesting_limit: usize) -> Self {
        Self { text, offset: 0, depth: 0, nesting_limit, levels_for_one: 1 }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Never quotes the text, which may be secret.
    #[cold]
    pub fn error(&self, reason: &str) -> EvalError {
        let line = memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.offset]).count() + 1;
        let detail = format!("At byte {}, on line {line} of the JSON, {reason}.", self.offset);
        EvalError::new(Code::InvalidJson, Mishap::explain(detail, self.text, self.offset))
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.offset)? {
                byte @ b'!'.. => return Some(byte),
                // Half of a state file is indentation.
                b'\n' => self.offset += 1 + scan::length_before(&self.rest()[1..], |block| !block.is(b' ')),
                b' ' | b'\t' | b'\r' => self.offset += 1,
                control => return Some(control),
            }
        }
    }

    pub fn end(&mut self) -> Result<(), EvalError> {
        self.peek().map_or(Ok(()), |_| Err(self.error("there is more text after the value")))
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'t>, EvalError> {
        match self.peek() {
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            Some(b'{') if self.eat("{") => Ok(Token::Object),
            Some(b'[') if self.eat("[") => Ok(Token::Array),
            _ if self.eat("null") => Ok(Token::Null),
            _ if self.eat("true") => Ok(Token::Bool(true)),
            _ if self.eat("false") => Ok(Token::Bool(false)),
            _ => Err(self.error("a value is expected")),
        }
    }

    /// Passes over a `null`, if one is next.
    #[inline(always)]
    pub fn eat_null(&mut self) -> bool {
        self.peek() == Some(b'n') && self.eat("null")
    }

    /// Passes over a `[]`, if one is next.
    #[inline(always)]
    pub fn eat_empty_array(&mut self) -> bool {
        self.peek() == Some(b'[') && self.eat("[]")
    }

    /// Passes over a string that is next, if it is in ASCII and has no escapes.
    #[inline(always)]
    pub(super) fn eat_plain_string(&mut self) -> Option<&'t str> {
        let inside = self.rest().strip_prefix(b"\"")?;
        let length =
            scan::length_before(inside, |block| block.is(b'"') | block.is(b'\\') | !block.is_between(b' ', 0x7f));
        let text =
            self.text.get(self.offset + 1..self.offset + 1 + length).filter(|_| inside.get(length) == Some(&b'"'))?;
        self.offset += length + 2;
        Some(text)
    }

    /// After [`Token::Array`], calls `item` to read each item.
    #[inline]
    pub fn items(&mut self, item: impl FnMut(&mut Self) -> Result<(), EvalError>) -> Result<(), EvalError> {
        self.separated(b']', item)
    }

    /// After [`Token::Object`], calls `entry` to read the value of each key.
    #[inline]
    pub fn entries(
        &mut self,
        mut entry: impl FnMut(&mut Self, &str) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        self.separated(b'}', |reader| {
            let key = reader.key()?;
            entry(reader, &key)
        })
    }

    /// What `read` makes of the next value, and that value's text.
    #[inline]
    pub fn with_piece<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, EvalError>,
    ) -> Result<(T, Piece<'t>), EvalError> {
        self.peek();
        let start = self.offset;
        read(self).map(|found| (found, Piece { text: &self.text[start..self.offset], depth: self.depth }))
    }

    /// Passes over the next value if it is `piece` once more. Comparing bytes is far quicker than reading them.
    #[inline]
    pub fn eat_repeat(&mut self, piece: Piece<'_>) -> bool {
        // A number could go on past the end of the piece.
        let is_closed = !piece.text.as_bytes().last().is_some_and(u8::is_ascii_digit);
        self.peek().is_some() && self.depth == piece.depth && is_closed && self.eat(piece.text)
    }

    /// A guess at where the value of the next `key` starts, if that is within `distance`. `key` has quotes and a colon.
    pub(super) fn ahead_at(&self, key: &Finder<'_>, distance: usize) -> Option<Self> {
        let rest = self.rest();
        let found = key.find(&rest[..distance.min(rest.len())])?;
        Some(Self { offset: self.offset + found + key.needle().len(), ..*self })
    }

    /// Checks the syntax of the next value, however deep it is, and passes over it.
    pub fn skip_value(&mut self) -> Result<Piece<'t>, EvalError> {
        self.with_piece(Self::skip).map(|((), piece)| piece)
    }

    /// Lets `read` take the next value as if it were a text of its own, with other limits on its depth.
    pub(super) fn apart<T>(
        &mut self,
        like: Self,
        read: impl FnOnce(&mut Self) -> Result<T, EvalError>,
    ) -> Result<T, EvalError> {
        let mut inner = Self { text: self.text, offset: self.offset, ..like };
        read(&mut inner).inspect(|_| self.offset = inner.offset)
    }

    fn skip(&mut self) -> Result<(), EvalError> {
        let mut unclosed = SmallVec::<[u8; 32]>::new();
        loop {
            let opened = match self.peek() {
                Some(b'"') => self.skip_string().map(|()| None)?,
                _ => match self.token()? {
                    Token::Array if !self.punctuation(b']') => Some(b']'),
                    Token::Object if !self.punctuation(b'}') => Some(b'}'),
                    _ => None,
                },
            };
            if let Some(close) = opened {
                unclosed.push(close);
            } else {
                while unclosed.last().is_some_and(|&close| self.punctuation(close)) {
                    unclosed.pop();
                }
                let Some(&close) = unclosed.last() else { return Ok(()) };
                self.comma(close)?;
            }
            if unclosed.last() == Some(&b'}') {
                self.key()?;
            }
        }
    }

    #[inline]
    fn separated(
        &mut self,
        close: u8,
        mut read: impl FnMut(&mut Self) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        self.depth += 1;
        if self.depth > self.nesting_limit * self.levels_for_one {
            return Err(Limit::Nesting.passed(self.nesting_limit));
        }
        let mut has_more = !self.punctuation(close);
        while has_more {
            read(self)?;
            has_more = self.eat(",") || !self.punctuation(close) && self.comma(close).map(|()| true)?;
        }
        self.depth -= 1;
        Ok(())
    }

    #[inline(always)]
    fn comma(&mut self, close: u8) -> Result<(), EvalError> {
        if self.punctuation(b',') { Ok(()) } else { Err(self.no_comma(close)) }
    }

    #[cold]
    fn no_comma(&self, close: u8) -> EvalError {
        self.error(&format!("a comma or {} is expected", char::from(close)))
    }

    /// A key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Result<Cow<'t, str>, EvalError> {
        if self.peek() == Some(b'"') {
            let key = self.string()?;
            if self.eat(": ") || self.punctuation(b':') {
                return Ok(key);
            }
        } else {
            self.token()?;
        }
        Err(self.error("a quoted key and a colon are expected"))
    }

    fn number(&mut self) -> Result<&'t str, EvalError> {
        let start = self.offset;
        self.eat("-");
        let mut is_valid = self.eat("0") || self.digits();
        if self.eat(".") {
            is_valid &= self.digits();
        }
        if self.eat("e") || self.eat("E") {
            let _signed = self.eat("+") || self.eat("-");
            is_valid &= self.digits();
        }
        if is_valid { Ok(&self.text[start..self.offset]) } else { Err(self.error("a digit is expected")) }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Cow<'t, str>, EvalError> {
        self.offset += 1;
        let start = self.plain_text();
        if self.eat("\"") { Ok(Cow::Borrowed(start)) } else { self.rest_of_string(start).map(Cow::Owned) }
    }

    #[inline(never)]
    fn rest_of_string(&mut self, start: &str) -> Result<String, EvalError> {
        let mut text = String::with_capacity(start.len() + 256);
        text.push_str(start);
        while !self.eat("\"") {
            text.push(if self.eat("\\\"") { '"' } else { self.escaped()? });
            text.push_str(self.plain_text());
        }
        Ok(text)
    }

    #[inline]
    fn skip_string(&mut self) -> Result<(), EvalError> {
        self.offset += 1;
        loop {
            self.offset += plain_length(self.rest());
            if self.eat("\"") {
                return Ok(());
            }
            self.escaped()?;
        }
    }

    #[inline(always)]
    fn plain_text(&mut self) -> &'t str {
        let start = self.offset;
        self.offset += plain_length(self.rest());
        &self.text[start..self.offset]
    }

    fn escaped(&mut self) -> Result<char, EvalError> {
        self.escape().ok_or_else(|| self.error("a string is cut short or wrongly escaped"))
    }

    fn escape(&mut self) -> Option<char> {
        if let Some(first) = self.code_unit() {
            let mut ahead = *self;
            let pair = ahead.code_unit().and_then(|second| char::decode_utf16([first, second]).next()?.ok());
            if pair.is_some_and(|c| c.len_utf16() == 2) {
                *self = ahead;
                return pair;
            }
            return Some(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        let [b'\\', letter, ..] = self.rest() else { return None };
        let index = br#""\/bfnrt"#.iter().position(|known| known == letter)?;
        self.offset += 2;
        Some(char::from(b"\"\\/\x08\x0c\n\r\t"[index]))
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.rest().strip_prefix(b"\\u")?.get(..4)?;
        let unit = digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))?;
        self.offset += 6;
        Some(unit as u16)
    }

    #[inline]
    fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Whether there were any.
    #[inline]
    fn digits(&mut self) -> bool {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.offset += count;
        count > 0
    }

    #[inline(always)]
    fn eat(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected.as_bytes());
        self.offset += if is_next { expected.len() } else { 0 };
        is_next
    }

    #[inline(always)]
    fn punctuation(&mut self, expected: u8) -> bool {
        let is_next = self.peek() == Some(expected);
        self.offset += usize::from(is_next);
        is_next
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> usize {
    scan::length_before(bytes, |block| block.is(b'"') | block.is(b'\\') | block.is_between(0, 0x1f))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_ends_at_a_quote_a_backslash_or_a_control_character_alone() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..20).map(move |place| (byte, place))) {
            let mut bytes = [b' '; 20];
            bytes[place] = byte;
            let stops = byte < b' ' || byte == b'"' || byte == b'\\';
            assert_eq!(plain_length(&bytes), if stops { place } else { 20 }, "{byte} at {place}");
        }
    }

    #[test]
    fn skipping_accepts_what_reading_does() {
        let arenas = crate::arena::Arenas::default();
        let sample = "{\n          \"a\\n\": [1.5e3, {}, [], [[null]], {\"b\": \"\\u00e9\"}],\r\n \"c\": true}";
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut text = sample.to_owned();
            let place = rng.usize(..text.len());
            text.replace_range(place..=place, ["", ",", ":", "\"", "[", "]", "{", "}", " ", "\\"][rng.usize(..10)]);
            let mut reader = Reader::new(&text, 256);
            let skipped = reader.skip_value().map(|piece| piece.text);
            let read = super::super::decode_implied(&arenas.lend(), skipped.as_ref().map_or(&text, |text| text));
            assert_eq!(skipped.err(), read.err(), "{text}");
        }
    }
}
