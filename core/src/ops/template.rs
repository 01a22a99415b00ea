//! Joining the parts of a template.

use smallvec::SmallVec;

use super::operand;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::limits::Limit;
use crate::value::{Marks, Type, Value};

/// How much of an unknown string's known start Terraform remembers.
const MAX_PREFIX: usize = 128;

#[derive(Default)]
struct Text(SmallVec<[u8; 256]>);

impl Text {
    /// Adds the part at `position`, which is known.
    #[inline]
    fn push<'a>(&mut self, arena: &Arena<'a>, part: Value<'a>, position: usize) -> Result<(), EvalError> {
        let mut digits = itoa::Buffer::new();
        let text = match part.bare() {
            Value::Str(text) => text,
            Value::Int(int) => digits.format(int),
            _ => operand(arena, part, &Type::String, Code::InvalidTemplateInterpolationValue, position)?
                .bare()
                .as_str()
                .ok_or_else(|| {
                    EvalError::new(
                        Code::InvalidTemplateInterpolationValue,
                        "This value is null, so it cannot be put in a string.",
                    )
                    .at_operand(position)
                })?,
        };
        arena.limits().check(Limit::ValueSize, self.0.len() + text.len())?;
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }

    #[inline]
    fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

/// `"a${b}c"`
pub fn template<'a>(arena: &Arena<'a>, parts: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
    let mut text = Text::default();
    let mut marks = Marks::NONE;
    let mut first_unknown = None;
    for (position, &part) in parts.iter().enumerate() {
        marks |= part.marks();
        if part.is_known() {
            text.push(arena, part, position)?;
        } else {
            first_unknown.get_or_insert(text.0.len());
        }
    }
    let text = text.as_str();
    let joined = match first_unknown {
        Some(offset) => arena.unknown_starting_with(&text[..text.floor_char_boundary(offset.min(MAX_PREFIX))]),
        None => arena.string(text),
    };
    Ok(arena.mark(joined, marks))
}

/// Joins what a `%{ for }` directive yields.
pub(crate) fn join_template<'a>(arena: &Arena<'a>, tuple: Value<'a>) -> Result<Value<'a>, EvalError> {
    let Some(parts) = tuple.bare().as_items() else { return Ok(arena.unknown(&Type::String)) };
    let mut text = Text::default();
    let mut marks = tuple.marks();
    for &part in parts {
        if !part.is_known() {
            operand(arena, part, &Type::String, Code::InvalidTemplateInterpolationValue, 0)?;
            return Ok(arena.mark(arena.unknown(&Type::String), tuple.marks()));
        }
        marks |= part.marks();
        text.push(arena, part, 0)?;
    }
    Ok(arena.mark(arena.string(text.as_str()), marks))
}
