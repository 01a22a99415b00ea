//! What each operator means, on single values.
//!
//! These are the definitions: the column kernels only speed up their plain cases.
//! An error's operand is the position of the value to blame.

mod access;
mod conditional;
mod equality;
mod operators;
mod template;

pub use access::{attribute, computed_object, index};
pub use conditional::conditional;
pub(crate) use equality::are_equal;
pub use operators::{binary, unary};
pub(crate) use template::join_template;
pub use template::template;

use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::value::{Type, Unknown, Value};

pub(crate) const UNKNOWN_BOOL: Value<'static> = Value::Unknown(&Unknown::of(&Type::Bool).not_null());
pub(crate) const UNKNOWN_NUMBER: Value<'static> = Value::Unknown(&Unknown::of(&Type::Number).not_null());

/// `None` is an answer that is not known yet.
#[inline]
pub(crate) fn truth(answer: Option<bool>) -> Value<'static> {
    answer.map_or(UNKNOWN_BOOL, Value::Bool)
}

/// Converts the operand at `position`, and blames it under the heading `code` if that fails.
#[inline]
fn operand<'a>(
    arena: &Arena<'a>,
    value: Value<'a>,
    ty: &'a Type<'a>,
    code: Code,
    position: usize,
) -> Result<Value<'a>, EvalError> {
    arena
        .convert(value, ty)
        .map_err(|error| error.or_reworded(|it| EvalError::new(code, it.detail().to_owned())).at_operand(position))
}
