//! `a == b`, which unknowns may leave open.

use std::cmp::Ordering;

use crate::arena::Arena;
use crate::value::{Bound, Number, Refinement, Unknown, Value};

/// `None` if it depends on an unknown.
#[inline]
pub(crate) fn are_equal<'a>(arena: &Arena<'a>, a: Value<'a>, b: Value<'a>) -> Option<bool> {
    match (a.bare(), b.bare()) {
        (Value::Null(_), Value::Null(_)) => Some(true),
        (Value::Null(_), other) | (other, Value::Null(_)) => other.is_never_null().then_some(false),
        (a, b) if !a.holds_unknown() && !b.holds_unknown() => Some(a.raw_equals(b)),
        (Value::Unknown(_), Value::Unknown(_)) => None,
        (Value::Unknown(unknown), known) | (known, Value::Unknown(unknown)) => {
            (!could_be(arena, unknown, known)).then_some(false)
        }
        (a, b) => are_collections_equal(arena, a, b),
    }
}

fn could_be<'a>(arena: &Arena<'a>, unknown: &Unknown<'a>, known: Value<'a>) -> bool {
    let is_within = |bound: Option<Bound<'a>>, inwards: Ordering| {
        bound.is_none_or(|bound| {
            Number::of(known).cmp(&Number::of(bound.number)) == inwards
                || bound.inclusive && known.raw_equals(bound.number)
        })
    };
    (unknown.ty.is_any() || arena.type_of(known).conforms_to(unknown.ty))
        && match unknown.refinement {
            Refinement::None | Refinement::Attributes(_) => true,
            Refinement::Prefix(prefix) => known.as_str().is_some_and(|text| text.starts_with(prefix)),
            Refinement::Between(&[low, high]) => is_within(low, Ordering::Greater) && is_within(high, Ordering::Less),
            Refinement::Length { min, max } => {
                let (least, most) = known.length_bounds();
                most >= min && least <= max
            }
        }
}

/// Both are known, and one holds an unknown.
fn are_collections_equal<'a>(arena: &Arena<'a>, a: Value<'a>, b: Value<'a>) -> Option<bool> {
    if holds_unknown_type(a) || holds_unknown_type(b) {
        let (a, b) = (arena.type_of(a), arena.type_of(b));
        return (!a.conforms_to(b) && !b.conforms_to(a)).then_some(false);
    }
    if !a.has_type_of(b) {
        return Some(false);
    }
    let mut answers = a.children().iter().zip(b.children()).map(|(&a, &b)| are_equal(arena, a, b));
    match (a, b) {
        // Terraform looks for unknowns only among a set's own items, and finds no match for one that holds an unknown.
        (Value::Set(a), Value::Set(b)) => a.items.iter().chain(b.items).all(|item| item.is_known()).then_some(false),
        _ if a.children().len() != b.children().len() => Some(false),
        (Value::Map(a), Value::Map(b)) if a.keys != b.keys => Some(false),
        (Value::Map(_) | Value::Object(_), _) => answers.any(|answer| answer == Some(false)).then_some(false),
        _ => answers.find(|&answer| answer != Some(true)).flatten(),
    }
}

fn holds_unknown_type(value: Value<'_>) -> bool {
    match value.bare() {
        Value::Unknown(unknown) => unknown.ty.holds_any(),
        value => value.holds_unknown() && value.children().iter().any(|&child| holds_unknown_type(child)),
    }
}
