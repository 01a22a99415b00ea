//! What is known about a value that may be unknown.

use std::iter::repeat_n;

use unicode_segmentation::UnicodeSegmentation;

use super::{Bound, Refinement, Trace, Type, Unknown, Value};
use crate::arena::Arena;

/// A list of unknowns longer than this stays one unknown with a known length.
const MAX_SPELLED_OUT: u32 = 1 << 20;

impl Unknown<'_> {
    /// Inclusive bounds on the length of a collection. `u32::MAX` is no bound.
    pub(crate) fn length_bounds(&self) -> (u32, u32) {
        if let Refinement::Length { min, max } = self.refinement { (min, max) } else { (0, u32::MAX) }
    }
}

impl<'a> Value<'a> {
    /// Whether the value is not null, and cannot turn out to be.
    #[inline]
    pub(crate) fn is_never_null(self) -> bool {
        match self.bare() {
            Value::Unknown(unknown) => unknown.not_null,
            value => !value.is_null(),
        }
    }

    /// False for an unknown, and for a set whose unknown items may turn out to be equal to others.
    #[inline]
    pub(crate) fn has_known_length(self) -> bool {
        match self.bare() {
            Value::Set(seq) => seq.items.len() == 1 || !self.holds_unknown(),
            value => value.is_known(),
        }
    }

    /// Inclusive bounds on the length of an unmarked collection. `u32::MAX` is no bound.
    pub(crate) fn length_bounds(self) -> (u32, u32) {
        let stored = self.children().len() as u32;
        match self {
            Value::Unknown(unknown) => unknown.length_bounds(),
            _ if self.has_known_length() => (stored, stored),
            _ => (1, stored),
        }
    }

    /// The lower and upper bound of an unmarked number.
    pub(crate) fn number_bounds(self) -> [Option<Bound<'a>>; 2] {
        match self {
            Value::Int(_) | Value::Big(_) => [Some(Bound { number: self, inclusive: true }); 2],
            Value::Unknown(Unknown { refinement: Refinement::Between(bounds), .. }) => **bounds,
            _ => [None; 2],
        }
    }

    /// The trace of the first unknown inside the value.
    pub(crate) fn first_trace(self) -> Option<&'a Trace<'a>> {
        match self.bare() {
            Value::Unknown(unknown) => unknown.trace,
            value => value.children().iter().find(|child| child.holds_unknown())?.first_trace(),
        }
    }
}

impl<'a> Arena<'a> {
    /// The value that `unknown` describes, which is known if the refinements leave only one possibility.
    pub fn refined(&self, mut unknown: Unknown<'a>) -> Value<'a> {
        match unknown.refinement {
            Refinement::Attributes(_) => {}
            _ if unknown.ty.is_any() => unknown = Unknown { trace: unknown.trace, ..Unknown::of(&Type::Any) },
            Refinement::Prefix(&"")
            | Refinement::Between([None, None])
            | Refinement::Length { min: 0, max: u32::MAX } => {
                unknown.refinement = Refinement::None;
            }
            Refinement::Between([Some(low), Some(high)])
                if unknown.not_null && low.inclusive && high.inclusive && low.number.raw_equals(high.number) =>
            {
                return low.number;
            }
            Refinement::Length { min, max } if unknown.not_null && min == max && min <= MAX_SPELLED_OUT => {
                let items = |ty| {
                    let item = self.refined(Unknown { trace: unknown.trace, ..Unknown::of(ty) });
                    &*self.collect(repeat_n(item, min as usize))
                };
                match (*unknown.ty, min) {
                    (Type::List(element), _) => return self.list(element, items(element)),
                    (Type::Set(element), 0 | 1) => return self.set(element, items(element)),
                    (Type::Map(element), 0) => return self.map(element, &[], &[]),
                    _ => {}
                }
            }
            _ => {}
        }
        Value::Unknown(self.alloc(unknown))
    }

    /// An unknown collection that is not null and has from `min` to `max` items.
    pub(crate) fn unknown_with_length(&self, ty: &'a Type<'a>, (min, max): (u32, u32)) -> Value<'a> {
        self.refined(Unknown { refinement: Refinement::Length { min, max }, ..Unknown::of(ty).not_null() })
    }

    /// An unknown string, not null, that is `start` followed by more text.
    pub(crate) fn unknown_starting_with(&self, start: &str) -> Value<'a> {
        const DELIMITERS: &str = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'";
        // The text that follows may combine with the last character, unless that is a delimiter.
        let start = self.normalized(start);
        let last = start.graphemes(true).next_back().unwrap_or_default();
        let is_closed = last.len() == 1 && DELIMITERS.contains(last);
        let prefix = if is_closed { start } else { &start[..start.len() - last.len()] };
        self.refined(Unknown {
            refinement: Refinement::Prefix(self.alloc(prefix)),
            ..Unknown::of(&Type::String).not_null()
        })
    }

    /// `value`, and if it is unknown, the promise that it is not null.
    pub fn not_null(&self, value: Value<'a>) -> Value<'a> {
        match value.unmark() {
            (Value::Unknown(unknown), marks) if !unknown.not_null => self.mark(self.refined(unknown.not_null()), marks),
            _ => value,
        }
    }
}
