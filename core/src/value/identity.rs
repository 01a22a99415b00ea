//! A quick test of whether one value can stand in for another, for finding the lanes of a column that repeat.

use std::hash::{Hash, Hasher};
use std::ptr;

use super::Value;

/// Longer strings and lists seldom repeat unless they are one handle, and would be slow to hash.
const LONGEST_TEXT: usize = 64;
const LONGEST_LIST: usize = 8;

impl Value<'_> {
    /// Whether the two are one handle, or equal short strings, or short lists of such. False says nothing.
    ///
    /// Two unknowns that are not one handle never are, since each has its own origin.
    pub(crate) fn is_interchangeable(self, other: Self) -> bool {
        match (self, other) {
            (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) if a.items.len() <= LONGEST_LIST => {
                a.items.len() == b.items.len()
                    && a.element == b.element
                    && a.items.iter().zip(b.items).all(|(a, b)| a.is_same_item(*b))
            }
            _ => self.is_same_item(other),
        }
    }

    /// A hash that agrees with [`Self::is_interchangeable`].
    pub(crate) fn hash_shallow(self, state: &mut impl Hasher) {
        match self {
            Value::List(seq) | Value::Tuple(seq) if seq.items.len() <= LONGEST_LIST => {
                seq.items.iter().for_each(|item| item.hash_item(state));
            }
            _ => self.hash_item(state),
        }
    }

    #[inline]
    fn is_same_item(self, other: Self) -> bool {
        self.is_same_handle(other)
            || matches!((self, other), (Value::Str(a), Value::Str(b)) if a.len() <= LONGEST_TEXT && a == b)
    }

    #[inline]
    fn hash_item(self, state: &mut impl Hasher) {
        match self {
            Value::Null(_) => {}
            Value::Bool(flag) => flag.hash(state),
            Value::Int(int) => int.hash(state),
            Value::Str(text) if text.len() <= LONGEST_TEXT => state.write(text.as_bytes()),
            Value::Str(text) => ptr::hash(text.as_ptr(), state),
            Value::Big(big) => ptr::hash(big, state),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => ptr::hash(seq, state),
            Value::Map(record) | Value::Object(record) => ptr::hash(record, state),
            Value::Unknown(unknown) => ptr::hash(unknown, state),
            Value::Marked(marked) => ptr::hash(marked, state),
        }
    }
}
