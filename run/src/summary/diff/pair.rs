//! The two sides of a change.

use tfwave_core::value::Value;

use super::Sign;
use super::align::Link;

/// A value before and after. `None` means that it is not there at all.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub before: Option<Value<'a>>,
    pub after: Option<Value<'a>>,
}

impl<'a> Pair<'a> {
    #[inline]
    pub fn sides(self) -> impl Iterator<Item = Value<'a>> {
        self.before.into_iter().chain(self.after)
    }

    #[inline]
    pub fn both(self, test: impl Fn(Value<'a>) -> bool) -> bool {
        self.before.is_none_or(&test) && self.after.is_none_or(&test)
    }

    #[inline]
    pub fn map(self, map: impl Fn(Value<'a>) -> Option<Value<'a>>) -> Self {
        Self { before: self.before.and_then(&map), after: self.after.and_then(&map) }
    }

    #[inline]
    pub fn without_nulls(self) -> Self {
        self.map(|value| (!value.is_null()).then_some(value))
    }

    #[inline]
    pub fn is_marked(self) -> bool {
        !self.both(|value| value.marks().is_empty())
    }

    #[inline]
    pub fn is_set(self) -> bool {
        self.sides().any(|value| matches!(value, Value::Set(_)))
    }

    #[inline]
    pub fn children(self) -> (&'a [Value<'a>], &'a [Value<'a>]) {
        (self.before.map_or(&[], Value::children), self.after.map_or(&[], Value::children))
    }

    #[inline]
    pub fn child(self, (a, b): Link) -> Self {
        let (old, new) = self.children();
        Self { before: a.map(|a| old[a]), after: b.map(|b| new[b]) }
    }

    #[inline]
    pub fn sign(self) -> Sign {
        match (self.before, self.after) {
            (None, _) => Sign::Add,
            (_, None) => Sign::Remove,
            (Some(a), Some(b)) if a.deep_marks() == b.deep_marks() && a.raw_equals(b) => Sign::Same,
            _ => Sign::Change,
        }
    }
}
