//! Building a value from YAML's tokens.

use hashbrown::HashMap;

use super::error;
use super::resolve::Scalar;
use super::token::{Kind, STANDARD_TAGS, Style, Token};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::limits::Limit;
use crate::value::{Type, Value};

type Entries<'a> = Vec<(&'a str, Value<'a>)>;

pub(super) fn document<'a>(arena: &Arena<'a>, tokens: Vec<Token<'_>>) -> Result<Value<'a>, EvalError> {
    let mut composer = Composer { arena, tokens: &tokens, anchors: HashMap::new(), aliased: 0, depth: 0 };
    if matches!(composer.peek(), Kind::End | Kind::DocumentEnd) {
        return Err(composer.error("the text ends with no document in it"));
    }
    while composer.eat(Kind::Directive).is_some() {}
    if composer.eat(Kind::DocumentStart).is_none() && tokens[0].kind == Kind::Directive {
        return Err(composer.error("\"---\" must follow a directive"));
    }
    let value = composer.value(false)?;
    while composer.eat(Kind::DocumentEnd).is_some() {}
    match composer.peek() {
        Kind::End => Ok(value),
        Kind::DocumentStart | Kind::Directive => {
            Err(composer.error("a second document starts, and only one is allowed"))
        }
        _ => Err(composer.error("more text follows the end of the document")),
    }
}

struct Composer<'c, 'a> {
    arena: &'c Arena<'a>,
    /// Those not yet read. [`Kind::End`] is never taken.
    tokens: &'c [Token<'c>],
    /// `None` while the anchor's own value is being read.
    anchors: HashMap<&'c str, Option<Value<'a>>>,
    /// The size of all that the aliases so far stand for.
    aliased: usize,
    depth: usize,
}

impl<'c, 'a> Composer<'c, 'a> {
    fn peek(&self) -> Kind {
        self.tokens[0].kind
    }

    fn eat(&mut self, kind: Kind) -> Option<&'c str> {
        (self.peek() == kind).then(|| self.tokens.split_off_first()).flatten().map(|token| &*token.text)
    }

    fn error(&self, reason: &str) -> EvalError {
        error(self.tokens[0].line, reason)
    }

    /// The anchor and the tag before a node, in either order.
    fn properties(&mut self) -> (Option<&'c str>, Option<&'c str>) {
        let anchor = self.eat(Kind::Anchor);
        let tag = self.eat(Kind::Tag);
        (anchor.or_else(|| self.eat(Kind::Anchor)), tag)
    }

    /// The next scalar, or the empty one that stands where a node is left out.
    fn scalar(&mut self, tag: Option<&'c str>) -> Scalar<'c> {
        let line = self.tokens[0].line;
        let style = if let Kind::Scalar(style) = self.peek() { style } else { Style::Plain };
        Scalar { text: self.eat(Kind::Scalar(style)).unwrap_or_default(), style, tag, line }
    }

    /// In a block mapping, a sequence need not be indented under its key.
    fn value(&mut self, in_block_mapping: bool) -> Result<Value<'a>, EvalError> {
        if self.peek() == Kind::Alias {
            return self.alias();
        }
        let (anchor, tag) = self.properties();
        self.anchors.extend(anchor.map(|name| (name, None)));
        let value = match self.peek() {
            Kind::Dash if in_block_mapping => self.collection(tag, "seq", Self::dashes)?,
            Kind::BlockSequence => self.collection(tag, "seq", Self::block_sequence)?,
            Kind::FlowSequence => self.collection(tag, "seq", Self::flow_sequence)?,
            Kind::BlockMapping => self.collection(tag, "map", Self::block_mapping)?,
            Kind::FlowMapping => self.collection(tag, "map", Self::flow_mapping)?,
            _ => self.scalar(tag).value(self.arena)?,
        };
        self.anchors.extend(anchor.map(|name| (name, Some(value))));
        Ok(value)
    }

    fn alias(&mut self) -> Result<Value<'a>, EvalError> {
        let value = self.anchors.get(&*self.tokens[0].text).copied().flatten();
        let value = value.ok_or_else(|| self.error("an alias names no anchor that is complete before it"))?;
        self.aliased += value.size();
        self.arena.limits().check(Limit::ValueSize, self.aliased)?;
        self.arena.limits().check(Limit::Nesting, self.depth + usize::from(value.depth()))?;
        self.eat(Kind::Alias);
        Ok(value)
    }

    fn collection(
        &mut self,
        tag: Option<&str>,
        own_tag: &str,
        read: fn(&mut Self) -> Result<Value<'a>, EvalError>,
    ) -> Result<Value<'a>, EvalError> {
        if tag.is_some_and(|tag| tag.strip_prefix(STANDARD_TAGS) != Some(own_tag)) {
            return Err(self.error("a collection has a tag other than its own !!seq or !!map"));
        }
        self.depth += 1;
        self.arena.limits().check(Limit::Nesting, self.depth)?;
        read(self).inspect(|_| self.depth -= 1)
    }

    fn dashes(&mut self) -> Result<Value<'a>, EvalError> {
        let mut items = Vec::new();
        while self.eat(Kind::Dash).is_some() {
            items.push(self.value(false)?);
        }
        Ok(self.arena.tuple(self.arena.slice(&items)))
    }

    fn block_sequence(&mut self) -> Result<Value<'a>, EvalError> {
        self.eat(Kind::BlockSequence);
        let sequence = self.dashes()?;
        self.eat(Kind::BlockEnd).ok_or_else(|| self.error("a \"-\" is missing, or the indentation is wrong"))?;
        Ok(sequence)
    }

    fn block_mapping(&mut self) -> Result<Value<'a>, EvalError> {
        self.eat(Kind::BlockMapping);
        let mut entries = Vec::new();
        while self.eat(Kind::Key).is_some() {
            self.entry(&mut entries, true)?;
        }
        self.eat(Kind::BlockEnd).ok_or_else(|| self.error("a key is missing, or the indentation is wrong"))?;
        Ok(self.arena.object_from(&mut entries))
    }

    /// Calls `read` for each entry between the bracket that is next and `end`.
    fn flow(&mut self, end: Kind, mut read: impl FnMut(&mut Self) -> Result<(), EvalError>) -> Result<(), EvalError> {
        self.eat(self.peek());
        while self.eat(end).is_none() {
            if self.peek() == Kind::Comma {
                return Err(self.error("a comma has no value before it"));
            }
            read(self)?;
            if self.peek() != end {
                self.eat(Kind::Comma).ok_or_else(|| self.error("a comma or a closing bracket is missing"))?;
            }
        }
        Ok(())
    }

    fn flow_sequence(&mut self) -> Result<Value<'a>, EvalError> {
        let mut items = Vec::new();
        self.flow(Kind::FlowSequenceEnd, |composer| {
            let item = match composer.eat(Kind::Key) {
                Some(_) => composer.collection(None, "map", Self::single_pair),
                None => composer.value(false),
            };
            item.map(|item| items.push(item))
        })?;
        Ok(self.arena.tuple(self.arena.slice(&items)))
    }

    fn single_pair(&mut self) -> Result<Value<'a>, EvalError> {
        let mut entries = Vec::new();
        self.entry(&mut entries, false)?;
        Ok(self.arena.object_from(&mut entries))
    }

    fn flow_mapping(&mut self) -> Result<Value<'a>, EvalError> {
        let mut entries = Vec::new();
        self.flow(Kind::FlowMappingEnd, |composer| {
            if composer.eat(Kind::Key).is_some() {
                return composer.entry(&mut entries, false);
            }
            let key = composer.key();
            composer.add(&mut entries, &key, Value::NULL)
        })?;
        Ok(self.arena.object_from(&mut entries))
    }

    /// Terraform ignores an anchor on a key. A key that is no scalar reads as an empty one, which is refused.
    fn key(&mut self) -> Scalar<'c> {
        let (_, tag) = self.properties();
        self.scalar(tag)
    }

    fn entry(&mut self, entries: &mut Entries<'a>, in_block_mapping: bool) -> Result<(), EvalError> {
        let key = self.key();
        let value = if self.eat(Kind::Colon).is_some() { self.value(in_block_mapping)? } else { Value::NULL };
        self.add(entries, &key, value)
    }

    fn add(&self, entries: &mut Entries<'a>, key: &Scalar<'_>, value: Value<'a>) -> Result<(), EvalError> {
        if key.text == "<<" && key.tag.is_none() {
            let merged = value.as_record().ok_or_else(|| error(key.line, "\"<<\" can merge only a single mapping"))?;
            entries.extend(merged.entries());
        } else {
            let name = self.arena.convert(key.value(self.arena)?, &Type::String)?.as_str();
            entries.push((name.ok_or_else(|| error(key.line, "a key is null, an alias or a collection"))?, value));
        }
        Ok(())
    }
}
