//! HCL's JSON syntax.
//!
//! JSON does not say which properties are blocks, so a [`Layout`] does. With one, a value reads as the same
//! [`Body`] that the native syntax gives.

use bumpalo::Bump;
use bumpalo::collections::{String, Vec};
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::Span;

use super::body::sorted;
use super::scanner::{END, Parser, byte_set};
use super::{Attribute, Block, Body, Expr, Kind, Name, Parsed, Source, SourceError};

static STRING_STOPS: [bool; 256] = byte_set!(b'"' | b'\\' | 0..0x20);

/// A kind of block. In its body, each property that `nested` does not name is an argument.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub name: &'static str,
    pub labels: usize,
    pub nested: &'static [&'static Layout],
}

/// Parses a JSON document.
pub fn parse<'s>(bump: &'s Bump, source: Source<'s>) -> Parsed<Expr<'s>> {
    let mut parser = Parser::new(bump, source)?;
    // Unlike the native syntax, JSON has no byte order mark to pass over.
    parser.at = 0;
    let value = parser.json_value()?;
    if parser.json_peek() == END { Ok(value) } else { Err(parser.unexpected("the end of the JSON text")) }
}

/// Reads `value` as a body that can hold the blocks in `layouts`.
pub fn body<'s>(bump: &'s Bump, value: &Expr<'s>, layouts: &[&Layout]) -> Parsed<Body<'s>> {
    let mut attributes = Vec::new_in(bump);
    let mut blocks = Vec::new_in(bump);
    for_each_property(value, &mut |name, value| {
        match layouts.iter().find(|layout| layout.name == name.text) {
            Some(layout) => unpack(bump, name, &[], value, layout, &mut blocks)?,
            None if name.text == "//" => {}
            None => attributes.push(Attribute { name, value: *value }),
        }
        Ok(())
    })?;
    Ok(Body { attributes: sorted(attributes.into_bump_slice_mut())?, blocks: blocks.into_bump_slice() })
}

/// Reads a property that was taken for an argument as blocks instead.
pub fn blocks<'s>(bump: &'s Bump, property: &Attribute<'s>, layout: &Layout) -> Parsed<&'s [Block<'s>]> {
    let mut blocks = Vec::new_in(bump);
    unpack(bump, property.name, &[], &property.value, layout, &mut blocks)?;
    Ok(blocks.into_bump_slice())
}

/// Each level of objects gives one label, and the level below the labels gives the bodies.
fn unpack<'s>(
    bump: &'s Bump,
    name: Name<'s>,
    labels: &'s [Name<'s>],
    value: &Expr<'s>,
    layout: &Layout,
    blocks: &mut Vec<'s, Block<'s>>,
) -> Parsed<()> {
    let header = Span { end: value.span.start + 1, ..value.span };
    if labels.len() == layout.labels {
        let bodies =
            if let Kind::Null = value.kind { &[] } else { value.items().unwrap_or(std::slice::from_ref(value)) };
        for each in bodies {
            blocks.push(Block { name, labels, body: body(bump, each, layout.nested)?, header });
        }
        return Ok(());
    }
    let mut is_empty = true;
    for_each_property(value, &mut |label, inner| {
        is_empty = false;
        let longer = bump.alloc_slice_fill_with(labels.len() + 1, |at| *labels.get(at).unwrap_or(&label));
        unpack(bump, name, longer, inner, layout, blocks)
    })?;
    if is_empty {
        let detail = format!("This needs at least one property, whose name is a label of the `{}` block.", name.text);
        return Err(SourceError::new(header, Code::MissingBlockLabel, detail));
    }
    Ok(())
}

/// Visits the properties of an object, or of each object in an array.
fn for_each_property<'s>(value: &Expr<'s>, visit: &mut dyn FnMut(Name<'s>, &'s Expr<'s>) -> Parsed<()>) -> Parsed<()> {
    if let Kind::Null = value.kind {
        return Ok(());
    }
    for object in value.items().unwrap_or(std::slice::from_ref(value)) {
        let wrong =
            || SourceError::new(object.span, Code::ExpectedJsonObject, "Arguments and blocks are given as an object.");
        for [key, value] in object.entries().ok_or_else(wrong)? {
            if let Kind::JsonString(text) = key.kind {
                visit(Name { text, span: key.span }, value)?;
            }
        }
    }
    Ok(())
}

impl<'s> Parser<'s> {
    fn json_peek(&mut self) -> u8 {
        while matches!(self.byte(0), b' ' | b'\t' | b'\n' | b'\r') {
            self.at += 1;
        }
        self.byte(0)
    }

    fn json_eat(&mut self, byte: u8) -> bool {
        let found = self.json_peek() == byte;
        self.at += usize::from(found);
        found
    }

    fn json_value(&mut self) -> Parsed<Expr<'s>> {
        match self.json_peek() {
            b'"' => self.json_string(),
            b'{' => self.bracketed(false, |parser, open| parser.json_items(open, b'}').map(Kind::JsonObject)),
            b'[' => self.bracketed(false, |parser, open| parser.json_items(open, b']').map(Kind::JsonArray)),
            b'-' | b'0'..=b'9' => self.json_number(),
            _ => {
                let words = [("null", Kind::Null), ("true", Kind::Bool(true)), ("false", Kind::Bool(false))];
                let found = words.into_iter().find(|(word, _)| self.rest().starts_with(word));
                let (word, kind) = found.ok_or_else(|| self.unexpected("a JSON value"))?;
                self.at += word.len();
                Ok(Expr { kind, span: self.span_from(self.at - word.len()) })
            }
        }
    }

    fn json_items(&mut self, open: usize, closer: u8) -> Parsed<&'s [Expr<'s>]> {
        let mark = self.exprs.mark();
        let is_object = closer == b'}';
        let mut is_closed = self.json_eat(closer);
        while !is_closed {
            if is_object {
                self.json_key()?;
            }
            let value = self.json_value()?;
            self.exprs.push(value);
            is_closed = self.json_eat(closer);
            if !is_closed {
                self.json_comma(open, closer)?;
            }
        }
        Ok(self.exprs.take(mark))
    }

    fn json_comma(&mut self, open: usize, closer: u8) -> Parsed<()> {
        let comma = self.span(self.at, self.at + 1);
        if !self.json_eat(b',') {
            return Err(self.unexpected_inside(open, if closer == b'}' { "`,` or `}`" } else { "`,` or `]`" }));
        }
        if self.json_peek() == closer {
            return Err(SourceError::new(comma, Code::TrailingComma, "JSON allows no comma after the last item."));
        }
        Ok(())
    }

    fn json_key(&mut self) -> Parsed<()> {
        if self.json_peek() != b'"' {
            return Err(self.unexpected("a property's name in double quotes"));
        }
        let key = self.json_string()?;
        self.exprs.push(key);
        if self.json_eat(b':') { Ok(()) } else { Err(self.unexpected("`:` after the property's name")) }
    }

    fn json_number(&mut self) -> Parsed<Expr<'s>> {
        let start = self.at;
        self.at += usize::from(self.byte(0) == b'-');
        if matches!(self.number().as_bytes(), [] | [b'0', b'0'..=b'9', ..] | [b'.' | b'e' | b'E', ..]) {
            let detail = "A JSON number starts with a digit, and has no leading zero.";
            return Err(SourceError::new(self.span_from(start), Code::InvalidNumber, detail));
        }
        Ok(Expr { kind: Kind::Number(&self.source.text[start..self.at]), span: self.span_from(start) })
    }

    fn json_string(&mut self) -> Parsed<Expr<'s>> {
        let open = self.at;
        let mut decoded = String::new_in(self.bump);
        self.at += 1;
        loop {
            let rest = self.rest();
            let run = &rest[..rest.bytes().position(|byte| STRING_STOPS[usize::from(byte)]).unwrap_or(rest.len())];
            self.at += run.len();
            if self.byte(0) == b'\\' {
                decoded.push_str(run);
                decoded.push(self.json_escape()?);
                continue;
            }
            if self.byte(0) != b'"' {
                let detail = "A JSON string ends on its own line, and holds tabs and line endings only as escapes.";
                return Err(SourceError::new(self.span_from(open), Code::UnclosedString, detail));
            }
            self.at += 1;
            let text = if decoded.is_empty() { run } else { (decoded + run).into_bump_str() };
            return Ok(Expr { kind: Kind::JsonString(text), span: self.span_from(open) });
        }
    }

    fn json_escape(&mut self) -> Parsed<char> {
        let (decoded, length) = match (self.byte(1), self.hexadecimal(2, 4)) {
            (b'n', _) => ('\n', 2),
            (b'r', _) => ('\r', 2),
            (b't', _) => ('\t', 2),
            (b'b', _) => ('\u{8}', 2),
            (b'f', _) => ('\u{c}', 2),
            (byte @ (b'"' | b'\\' | b'/'), _) => (char::from(byte), 2),
            (b'u', Some(unit)) => {
                let next = self.hexadecimal(8, 4).filter(|_| [self.byte(6), self.byte(7)] == *b"\\u");
                match char::decode_utf16([unit].into_iter().chain(next).map(|unit| unit as u16)).next() {
                    Some(Ok(decoded)) => (decoded, 6 * decoded.len_utf16()),
                    _ => (char::REPLACEMENT_CHARACTER, 6),
                }
            }
            _ => {
                let detail = r"JSON has no such escape. For a backslash itself, write \\.";
                return Err(SourceError::new(self.span(self.at, self.at + 1), Code::InvalidEscape, detail));
            }
        };
        self.at += length;
        Ok(decoded)
    }
}
