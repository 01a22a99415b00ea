//! Equality of values as they stand. Terraform's `==`, which may be unknown, is [`crate::ops::are_equal`].

use std::hash::{Hash, Hasher};

use hashbrown::HashSet;

use super::types::same_shape;
use super::{Bound, Number, Refinement, Unknown, Value};

impl Value<'_> {
    /// Whether the two have the same type and content. Marks and traces make no difference,
    /// and unknowns are equal if the same is known about both.
    #[inline]
    pub fn raw_equals(self, other: Self) -> bool {
        let (a, b) = (self.bare(), other.bare());
        a.is_same_handle(b)
            || match (a, b) {
                (Value::Str(a), Value::Str(b)) => a == b,
                (Value::Int(_), Value::Int(_)) => false,
                _ => have_same_content(a, b),
            }
    }

    /// Whether nothing can tell the two apart. Marks and unknowns do, and so does the precision or sign of equal numbers.
    #[inline]
    pub(crate) fn is_identical_to(self, other: Self) -> bool {
        match (self, other) {
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            _ => are_identical(self, other),
        }
    }
}

fn have_same_content<'a>(a: Value<'a>, b: Value<'a>) -> bool {
    match (a, b) {
        (Value::Null(a), Value::Null(b)) => a == b,
        (Value::List(a), Value::List(b)) | (Value::Set(a), Value::Set(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            a.element == b.element && all_equal(a.items, b.items)
        }
        (Value::Map(a), Value::Map(b)) | (Value::Object(a), Value::Object(b)) => {
            a.element == b.element && same_shape(a.keys, b.keys) && all_equal(a.values, b.values)
        }
        (Value::Unknown(a), Value::Unknown(b)) => are_known_alike(a, b),
        _ => Number::of(a).zip(Number::of(b)).is_some_and(|(a, b)| a.equals(b)),
    }
}

fn are_identical<'a>(a: Value<'a>, b: Value<'a>) -> bool {
    let all =
        |a: &[Value<'a>], b: &[Value<'a>]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_identical_to(*b));
    match (a, b) {
        (Value::Null(a), Value::Null(b)) => a == b,
        (Value::List(a), Value::List(b)) | (Value::Set(a), Value::Set(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            a.element == b.element && all(a.items, b.items)
        }
        (Value::Map(a), Value::Map(b)) | (Value::Object(a), Value::Object(b)) => {
            a.element == b.element && same_shape(a.keys, b.keys) && all(a.values, b.values)
        }
        _ => false,
    }
}

fn all_equal<'a>(a: &[Value<'a>], b: &[Value<'a>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.raw_equals(*b))
}

fn are_known_alike<'a>(a: &Unknown<'a>, b: &Unknown<'a>) -> bool {
    let same_bound = |pair: (&Option<Bound<'a>>, &Option<Bound<'a>>)| match pair {
        (Some(a), Some(b)) => a.inclusive == b.inclusive && a.number.raw_equals(b.number),
        (a, b) => a.is_none() && b.is_none(),
    };
    a.ty == b.ty
        && a.not_null == b.not_null
        && match (a.refinement, b.refinement) {
            (Refinement::None, Refinement::None) => true,
            (Refinement::Prefix(a), Refinement::Prefix(b)) => a == b,
            (Refinement::Between(a), Refinement::Between(b)) => a.iter().zip(b).all(same_bound),
            (Refinement::Length { .. }, Refinement::Length { .. }) => a.length_bounds() == b.length_bounds(),
            (Refinement::Attributes(a), Refinement::Attributes(b)) => Value::Object(a).raw_equals(Value::Object(b)),
            _ => false,
        }
}

/// The values seen so far, for finding repeats in linear time. A value that holds an unknown equals no other.
#[derive(Default)]
pub(crate) struct Distinct<'a>(HashSet<Known<'a>>);

impl<'a> Distinct<'a> {
    /// Whether `value` is new.
    pub fn insert(&mut self, value: Value<'a>) -> bool {
        value.holds_unknown() || self.0.insert(Known(value))
    }

    pub fn contains(&self, value: Value<'a>) -> bool {
        self.0.contains(&Known(value))
    }
}

impl<'a> FromIterator<Value<'a>> for Distinct<'a> {
    fn from_iter<I: IntoIterator<Item = Value<'a>>>(values: I) -> Self {
        Self(values.into_iter().filter(|value| !value.holds_unknown()).map(Known).collect())
    }
}

struct Known<'a>(Value<'a>);

impl PartialEq for Known<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.raw_equals(other.0)
    }
}

impl Eq for Known<'_> {}

impl Hash for Known<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0.bare() {
            Value::Bool(flag) => flag.hash(state),
            Value::Int(int) => int.hash(state),
            Value::Big(big) => match Number::Big(*big) {
                number if let Some(int) = number.to_i64() => int.hash(state),
                number if number.is_whole() => number.whole_magnitude().hash(state),
                number => number.to_string().hash(state),
            },
            Value::Str(text) => text.hash(state),
            value => {
                value.as_record().map(|record| record.keys).hash(state);
                value.children().len().hash(state);
                value.children().iter().for_each(|&child| Known(child).hash(state));
            }
        }
    }
}
