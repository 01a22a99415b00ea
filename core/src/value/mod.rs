//! Terraform's values and types.
//!
//! A [`Value`] is a 16-byte handle into an arena. Collections are shared, never copied, and know
//! what they hold, so asking whether a value has an unknown or a mark inside takes constant time.

#[cfg(test)]
pub(crate) mod arbitrary;
mod build;
mod convert;
mod defaults;
mod equality;
mod identity;
pub mod json;
#[cfg(test)]
mod laws;
mod marks;
mod number;
mod outside;
mod path;
mod refine;
mod set;
mod types;
mod unify;
mod unknown;

pub(crate) use equality::Distinct;
pub use marks::{Marked, Marks};
pub use number::{Big, Notation, Number};
pub use outside::Outside;
pub use path::{Path, PathStep};
pub(crate) use types::same_shape;
pub use types::{ObjectType, Type};
pub use unknown::{Birth, Bound, Cause, Refinement, Trace, Unknown};

use crate::diagnostic::EvalError;
use crate::limits::{Limit, Limits};

/// The sorted keys of an object or map. Objects built by one expression share one shape.
pub type Shape<'a> = &'a [&'a str];

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null(&'a Type<'a>),
    Bool(bool),
    /// Every whole number that fits, but for negative zero and floats past 2^53: [`Value::as_i64`] reads those too.
    Int(i64),
    /// Any other number.
    Big(&'a Big),
    /// Always in Unicode normal form C.
    Str(&'a &'a str),
    List(&'a Seq<'a>),
    /// Items are in Terraform's set order, unmarked, and distinct as far as is known.
    Set(&'a Seq<'a>),
    Tuple(&'a Seq<'a>),
    Map(&'a Record<'a>),
    Object(&'a Record<'a>),
    Unknown(&'a Unknown<'a>),
    /// Never wraps another `Marked` directly.
    Marked(&'a Marked<'a>),
}
const _: () = assert!(size_of::<Value<'_>>() == 16);

/// The items of a list, set or tuple.
#[derive(Clone, Copy, Debug)]
pub struct Seq<'a> {
    pub items: &'a [Value<'a>],
    /// [`Type::Any`] for a tuple.
    pub element: &'a Type<'a>,
    contents: Contents,
}

/// The entries of a map or object.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub keys: Shape<'a>,
    pub values: &'a [Value<'a>],
    /// [`Type::Any`] for an object.
    pub element: &'a Type<'a>,
    contents: Contents,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        self.keys.binary_search(&key).ok()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.position(key).map(|index| self.values[index])
    }

    #[inline]
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&'a str, Value<'a>)> + Clone + use<'a> {
        self.keys.iter().copied().zip(self.values.iter().copied())
    }
}

/// What a value holds at any depth, itself included.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contents {
    /// How many values a walk would visit, counting 16 bytes of text as one. Saturates.
    weight: u32,
    depth: u16,
    marks: Marks,
    flags: u8,
}

impl Contents {
    const UNKNOWN: u8 = 1;
    const UNTRACED: u8 = 2;
    /// Those of a primitive, or of an empty collection.
    pub const LEAF: Self = Self { weight: 1, depth: 0, marks: Marks::NONE, flags: 0 };

    /// Those of a collection once `item` is added to it.
    #[inline]
    pub fn with(self, item: Self) -> Self {
        Self {
            weight: self.weight.saturating_add(item.weight),
            depth: self.depth.max(item.depth.saturating_add(1)),
            marks: self.marks | item.marks,
            flags: self.flags | item.flags,
        }
    }

    /// Most items are primitives, which add nothing but weight.
    #[inline]
    fn of_all(items: &[Value<'_>]) -> Self {
        let mut all = Self { depth: u16::from(!items.is_empty()), ..Self::LEAF };
        let mut primitives = 0;
        for &item in items {
            match item {
                Value::Str(text) => primitives += 1 + text.len() / 16,
                Value::Null(_) | Value::Bool(_) | Value::Int(_) | Value::Big(_) => primitives += 1,
                _ => all = all.with(item.contents()),
            }
        }
        Self { weight: all.weight.saturating_add(primitives.try_into().unwrap_or(u32::MAX)), ..all }
    }

    #[inline]
    pub fn marks(self) -> Marks {
        self.marks
    }

    /// The size in bytes that the value would have if nothing in it were shared.
    #[inline]
    pub fn size(self) -> usize {
        self.weight as usize * size_of::<Value<'_>>()
    }

    /// Whether such a value can be an op's result as it is: it needs no trace, and passes no limit.
    #[inline]
    pub fn is_finished(self, limits: &Limits) -> bool {
        self.flags & Self::UNTRACED == 0
            && self.size() <= limits[Limit::ValueSize]
            && usize::from(self.depth) <= limits[Limit::Nesting]
    }
}

impl<'a> Value<'a> {
    /// The literal `null`, which has no type.
    pub const NULL: Value<'static> = Value::Null(&Type::Any);
    /// An unknown of unknown type.
    pub const DYNAMIC: Value<'static> = Value::Unknown(&Unknown::of(&Type::Any));
    pub const EMPTY_STRING: Value<'static> = Value::Str(&"");
    pub(crate) const EMPTY_TUPLE: Value<'static> =
        Value::Tuple(&Seq { items: &[], element: &Type::Any, contents: Contents::LEAF });
    pub const EMPTY_OBJECT: Value<'static> =
        Value::Object(&Record { keys: &[], values: &[], element: &Type::Any, contents: Contents::LEAF });

    #[inline]
    pub(crate) fn contents(self) -> Contents {
        match self {
            Value::Null(_) | Value::Bool(_) | Value::Int(_) | Value::Big(_) => Contents::LEAF,
            Value::Str(text) => Contents { weight: 1 + (text.len() / 16) as u32, ..Contents::LEAF },
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => seq.contents,
            Value::Map(record) | Value::Object(record) => record.contents,
            Value::Unknown(unknown) => {
                let untraced = if unknown.trace.is_none() { Contents::UNTRACED } else { 0 };
                Contents { flags: Contents::UNKNOWN | untraced, ..Contents::LEAF }
            }
            Value::Marked(marked) => marked.contents,
        }
    }

    /// False only for an unknown at the top level, marked or not.
    #[inline]
    pub fn is_known(self) -> bool {
        !matches!(self.bare(), Value::Unknown(_))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.bare(), Value::Null(_))
    }

    #[inline]
    pub fn holds_unknown(self) -> bool {
        self.contents().flags & Contents::UNKNOWN != 0
    }

    #[inline]
    pub(crate) fn holds_untraced(self) -> bool {
        self.contents().flags & Contents::UNTRACED != 0
    }

    /// The size that the value would have if nothing in it were shared, in units of 16 bytes.
    #[inline]
    pub(crate) fn weight(self) -> u32 {
        self.contents().weight
    }

    /// [`Self::weight`] in bytes.
    #[inline]
    pub(crate) fn size(self) -> usize {
        self.contents().size()
    }

    #[inline]
    pub(crate) fn check_size(self, limits: &Limits) -> Result<(), EvalError> {
        limits.check(Limit::ValueSize, self.size())?;
        limits.check(Limit::Nesting, self.depth().into())
    }

    /// How deeply collections nest in the value; 0 for a primitive.
    #[inline]
    pub fn depth(self) -> u16 {
        self.contents().depth
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    /// An unmarked number that is whole and fits.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        Number::of(self)?.to_i64()
    }

    /// The items of an unmarked list, set or tuple.
    #[inline]
    pub fn as_items(self) -> Option<&'a [Value<'a>]> {
        if let Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) = self { Some(seq.items) } else { None }
    }

    /// The entries of an unmarked map or object.
    #[inline]
    pub fn as_record(self) -> Option<&'a Record<'a>> {
        if let Value::Map(record) | Value::Object(record) = self { Some(record) } else { None }
    }

    /// The values directly inside an unmarked collection; none for anything else.
    #[inline]
    pub fn children(self) -> &'a [Value<'a>] {
        self.as_items().or_else(|| self.as_record().map(|record| record.values)).unwrap_or_default()
    }

    /// Whether two handles are the same value in memory. False says nothing about equality.
    #[inline]
    pub(crate) fn is_same_handle(self, other: Self) -> bool {
        use std::ptr::eq;
        match (self, other) {
            (Value::Null(a), Value::Null(b)) => eq(a, b),
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Big(a), Value::Big(b)) => eq(a, b),
            (Value::Str(a), Value::Str(b)) => eq(*a, *b),
            (Value::List(a), Value::List(b)) | (Value::Set(a), Value::Set(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
                eq(a, b)
            }
            (Value::Map(a), Value::Map(b)) | (Value::Object(a), Value::Object(b)) => eq(a, b),
            (Value::Unknown(a), Value::Unknown(b)) => eq(a, b),
            (Value::Marked(a), Value::Marked(b)) => eq(a, b),
            _ => false,
        }
    }
}
