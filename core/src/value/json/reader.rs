//! JSON's syntax. Numbers stay as text, since they may have any number of digits.

use std::borrow::Cow;

use crate::diagnostic::{Code, EvalError};
use crate::limits::{Limit, Limits};
use crate::mishap::Mishap;

/// A scalar, or the opening of an array or object.
pub(super) enum Token<'t> {
    Null,
    Bool(bool),
    Number(&'t str),
    String(Cow<'t, str>),
    Array,
    Object,
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'t> {
    text: &'t str,
    offset: usize,
    depth: usize,
    /// How many levels of the text make one level of nesting.
    pub levels_for_one: usize,
    limits: &'t Limits,
    pub skips_extra_attributes: bool,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str, limits: &'t Limits) -> Self {
        Self { text, offset: 0, depth: 0, levels_for_one: 1, limits, skips_extra_attributes: false }
    }

    /// Never quotes the text, which may be secret.
    #[cold]
    pub fn error(&self, diagnostic: &str) -> EvalError {
        let line = memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.offset]).count() + 1;
        let detail = format!("At byte {}, on line {line} of the JSON, {diagnostic}.", self.offset);
        EvalError::new(Code::InvalidJson, Mishap::explain(detail, self.text, self.offset))
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.rest().first().copied()
    }

    pub fn end(&mut self) -> Result<(), EvalError> {
        self.peek().map_or(Ok(()), |_| Err(self.error("there is more text after the value")))
    }

    pub fn token(&mut self) -> Result<Token<'t>, EvalError> {
        match self.peek() {
            Some(b'"') => self.string().map(Token::String),
            Some(b'-' | b'0'..=b'9') => self.number().map(Token::Number),
            _ if self.eat("{") => Ok(Token::Object),
            _ if self.eat("[") => Ok(Token::Array),
            _ if self.eat("null") => Ok(Token::Null),
            _ if self.eat("true") => Ok(Token::Bool(true)),
            _ if self.eat("false") => Ok(Token::Bool(false)),
            _ => Err(self.error("a value is expected")),
        }
    }

    /// After [`Token::Array`], calls `item` to read each item.
    pub fn items(&mut self, item: impl FnMut(&mut Self) -> Result<(), EvalError>) -> Result<(), EvalError> {
        self.separated("]", item)
    }

    /// After [`Token::Object`], calls `entry` to read the value of each key.
    pub fn entries(
        &mut self,
        mut entry: impl FnMut(&mut Self, &str) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        self.separated("}", |reader| match reader.token()? {
            Token::String(key) if reader.punctuation(":") => entry(reader, &key),
            _ => Err(reader.error("a quoted key and a colon are expected")),
        })
    }

    pub fn skip_value(&mut self) -> Result<(), EvalError> {
        match self.token()? {
            Token::Array => self.items(Self::skip_value),
            Token::Object => self.entries(|reader, _| reader.skip_value()),
            _ => Ok(()),
        }
    }

    fn separated(
        &mut self,
        close: &str,
        mut read: impl FnMut(&mut Self) -> Result<(), EvalError>,
    ) -> Result<(), EvalError> {
        self.depth += 1;
        if self.depth > self.limits[Limit::Nesting] * self.levels_for_one {
            return Err(self.limits.passed(Limit::Nesting));
        }
        let mut is_first = true;
        while !self.punctuation(close) {
            if !std::mem::take(&mut is_first) && !self.punctuation(",") {
                return Err(self.error(&format!("a comma or {close} is expected")));
            }
            read(self)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn number(&mut self) -> Result<&'t str, EvalError> {
        let digits = |reader: &mut Self| !reader.take_while(|byte| byte.is_ascii_digit()).is_empty();
        let start = self.offset;
        self.eat("-");
        let mut is_valid = self.eat("0") || digits(self);
        if self.eat(".") {
            is_valid &= digits(self);
        }
        if self.eat("e") || self.eat("E") {
            let _signed = self.eat("+") || self.eat("-");
            is_valid &= digits(self);
        }
        if is_valid { Ok(&self.text[start..self.offset]) } else { Err(self.error("a digit is expected")) }
    }

    fn string(&mut self) -> Result<Cow<'t, str>, EvalError> {
        let is_plain = |byte| byte >= b' ' && byte != b'"' && byte != b'\\';
        self.offset += 1;
        let mut text = Cow::Borrowed(self.take_while(is_plain));
        while !self.eat("\"") {
            let escaped = self.escape().ok_or_else(|| self.error("a string is cut short or wrongly escaped"))?;
            text.to_mut().push(escaped);
            text.to_mut().push_str(self.take_while(is_plain));
        }
        Ok(text)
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

    /// `accept` must treat all the bytes outside ASCII alike.
    #[inline]
    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t str {
        let start = self.offset;
        self.offset += self.rest().iter().take_while(|&&byte| accept(byte)).count();
        &self.text[start..self.offset]
    }

    #[inline]
    fn eat(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected.as_bytes());
        self.offset += if is_next { expected.len() } else { 0 };
        is_next
    }

    #[inline]
    fn punctuation(&mut self, expected: &str) -> bool {
        self.peek();
        self.eat(expected)
    }
}
