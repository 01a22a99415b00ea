//! Bodies, arguments and blocks.

use tfwave_core::diagnostic::Code;

use super::scanner::{END, Parser};
use super::{Attribute, Block, Body, Kind, Name, Parsed, SourceError};

impl<'s> Parser<'s> {
    pub(super) fn file(&mut self) -> Parsed<Body<'s>> {
        self.newlines_matter = true;
        self.body(None)
    }

    /// Reads up to the end of the text, or through the brace that matches the one at `open`.
    fn body(&mut self, open: Option<usize>) -> Parsed<Body<'s>> {
        const ITEM: &str = "the name of an argument or block";
        let attributes = self.attributes.mark();
        let blocks = self.blocks.mark();
        loop {
            match (self.peek_past_newlines(), open) {
                (END, None) => break,
                (END | b'}', Some(open)) => break self.close(open, "}", ITEM)?,
                _ => {}
            }
            let name = self.identifier().ok_or_else(|| self.unexpected(ITEM))?;
            let ending = if self.eat_equals() {
                let value = self.expression()?;
                self.attributes.push(Attribute { name, value });
                "a new line after the argument"
            } else {
                let block = self.block(name)?;
                self.blocks.push(block);
                "a new line after the block"
            };
            if !matches!(self.peek(), b'\n' | END) {
                return Err(self.unexpected(ending));
            }
        }
        Ok(Body { attributes: sorted(self.attributes.take(attributes))?, blocks: self.blocks.take(blocks) })
    }

    #[inline]
    pub(super) fn eat_equals(&mut self) -> bool {
        let found = self.peek() == b'=' && !matches!(self.byte(1), b'=' | b'>');
        self.at += usize::from(found);
        found
    }

    fn block(&mut self, name: Name<'s>) -> Parsed<Block<'s>> {
        let labels = self.labels.mark();
        let mut header = name.span;
        while self.peek() != b'{' {
            let label = self.label(self.labels.mark() == labels)?;
            header.end = label.span.end;
            self.labels.push(label);
        }
        let labels = self.labels.take(labels);
        let open = self.at;
        self.at += 1;
        let body = self.nested(true, |parser| match parser.peek() {
            b'\n' | b'}' | END => parser.body(Some(open)),
            _ => parser.one_line_body(open),
        })?;
        Ok(Block { name, labels, body, header })
    }

    fn label(&mut self, is_first: bool) -> Parsed<Name<'s>> {
        if self.byte(0) != b'"' {
            let expected = if is_first { "`=` for an argument, or `{` for a block" } else { "a label or `{`" };
            return self.expect_identifier(expected);
        }
        let label = self.quoted()?;
        match label.kind {
            Kind::String(text) => Ok(Name { text, span: label.span }),
            _ => Err(SourceError::new(
                label.span,
                Code::InvalidBlockLabel,
                "A label is plain text, with no `${` or `%{`.",
            )),
        }
    }

    fn one_line_body(&mut self, open: usize) -> Parsed<Body<'s>> {
        let name = self.expect_identifier("the name of an argument")?;
        if !self.eat_equals() {
            return Err(self.unexpected("`=`, as a block on one line can hold only one argument and no block"));
        }
        let value = self.expression()?;
        self.close(open, "}", "`}`, as a block that starts its argument on its first line must end there too")?;
        Ok(Body { attributes: self.bump.alloc([Attribute { name, value }]), blocks: &[] })
    }
}

/// Sorts a body's arguments by name, and refuses one that is set twice.
pub(super) fn sorted<'s>(attributes: &'s mut [Attribute<'s>]) -> Parsed<&'s [Attribute<'s>]> {
    attributes.sort_unstable_by(|a, b| a.name.text.cmp(b.name.text).then(a.name.span.start.cmp(&b.name.span.start)));
    match attributes.array_windows().find(|[first, second]| first.name.text == second.name.text) {
        Some([_, Attribute { name, .. }]) => {
            let detail = format!("`{}` is already set above. Keep one of the two.", name.text);
            Err(SourceError::new(name.span, Code::ArgumentSetTwice, detail))
        }
        None => Ok(attributes),
    }
}
