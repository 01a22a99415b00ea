//! The sensitive and ephemeral marks.

use std::ops::{BitOr, BitOrAssign};

use super::{Contents, Value};
use crate::arena::Arena;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    pub(crate) const EPHEMERAL: Self = Self(2);

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn is_sensitive(self) -> bool {
        self.0 & Self::SENSITIVE.0 != 0
    }

    pub(crate) fn is_ephemeral(self) -> bool {
        self.0 & Self::EPHEMERAL.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// These marks if `condition` holds, else none.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Marked<'a> {
    pub value: Value<'a>,
    pub marks: Marks,
    pub(super) contents: Contents,
}

impl Value<'_> {
    /// The value without its own marks, and those marks. Marks inside it stay.
    #[inline]
    pub fn unmark(self) -> (Self, Marks) {
        if let Value::Marked(marked) = self { (marked.value, marked.marks) } else { (self, Marks::NONE) }
    }

    /// The value without its own marks.
    #[inline]
    pub fn bare(self) -> Self {
        self.unmark().0
    }

    #[inline]
    pub fn marks(self) -> Marks {
        self.unmark().1
    }

    /// Whether two values of one shape are marked in the same places.
    pub(crate) fn has_marks_of(self, other: Self) -> bool {
        let mut children = self.bare().children().iter().zip(other.bare().children());
        self.deep_marks() == other.deep_marks()
            && (self.deep_marks().is_empty()
                || self.marks() == other.marks() && children.all(|(a, b)| a.has_marks_of(*b)))
    }

    /// `text` without the marked strings of this value, which a provider may have quoted in a message.
    pub(crate) fn redact(self, text: String) -> String {
        fn hide(value: Value<'_>, is_secret: bool, text: String) -> String {
            let is_secret = is_secret || !value.marks().is_empty();
            match value.bare() {
                Value::Str(secret) if is_secret && !secret.is_empty() => text.replace(secret, "(sensitive value)"),
                other if is_secret || !other.deep_marks().is_empty() => {
                    other.children().iter().fold(text, |text, &child| hide(child, is_secret, text))
                }
                _ => text,
            }
        }
        hide(self, false, text)
    }

    /// Every mark on the value or inside it.
    #[inline]
    pub fn deep_marks(self) -> Marks {
        self.contents().marks
    }
}

impl<'a> Arena<'a> {
    /// Adds `marks` to those that `value` has.
    #[inline]
    pub fn mark(&self, value: Value<'a>, marks: Marks) -> Value<'a> {
        if marks.without(value.marks()).is_empty() {
            return value;
        }
        let (value, own) = value.unmark();
        let inner = value.contents();
        let marks = own | marks;
        Value::Marked(self.alloc(Marked { value, marks, contents: Contents { marks: inner.marks | marks, ..inner } }))
    }

    /// Marks as sensitive each part of `onto` that is so in `from`.
    #[inline]
    pub(crate) fn copy_marks(&self, from: Value<'a>, onto: Value<'a>) -> Value<'a> {
        if !from.deep_marks().is_sensitive() {
            return onto;
        }
        let (source, (target, own)) = (from.bare(), onto.unmark());
        let counterpart = |index: usize| match (source.as_record(), target.as_record()) {
            (Some(source), Some(target)) => source.get(target.keys[index]),
            _ => source.as_items()?.get(index).copied().filter(|_| matches!(target, Value::List(_) | Value::Tuple(_))),
        };
        let children = target.children().iter().enumerate();
        let children =
            children.map(|(index, &child)| counterpart(index).map_or(child, |from| self.copy_marks(from, child)));
        self.mark(self.with_children(target, self.collect(children)), own | from.marks().without(Marks::EPHEMERAL))
    }

    /// Removes every mark, at any depth.
    #[inline]
    pub fn unmark_deep(&self, value: Value<'a>) -> Value<'a> {
        if value.deep_marks().is_empty() {
            return value;
        }
        self.map_children(value.bare(), |child| self.unmark_deep(child))
    }
}
