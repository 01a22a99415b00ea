//! The commonest ops on the plainest values, for operands that are the same in every lane.

use crate::ir::BinaryOp;
use crate::value::{Number, Value};

/// `None` where the definition must decide.
#[inline]
pub(in crate::eval) fn binary<'a>(op: BinaryOp, a: Value<'a>, b: Value<'a>) -> Option<Value<'a>> {
    match (op, a, b) {
        (_, Value::Int(a), Value::Int(b)) => on_ints(op, a, b),
        (BinaryOp::Equal, Value::Str(a), Value::Str(b)) => Some(Value::Bool(a == b)),
        (BinaryOp::NotEqual, Value::Str(a), Value::Str(b)) => Some(Value::Bool(a != b)),
        (BinaryOp::And, Value::Bool(a), Value::Bool(b)) => Some(Value::Bool(a && b)),
        (BinaryOp::Or, Value::Bool(a), Value::Bool(b)) => Some(Value::Bool(a || b)),
        _ => None,
    }
}

#[inline]
fn on_ints(op: BinaryOp, a: i64, b: i64) -> Option<Value<'static>> {
    match op {
        BinaryOp::Add => a.checked_add(b).map(Value::Int),
        BinaryOp::Subtract => a.checked_sub(b).map(Value::Int),
        BinaryOp::Multiply => Number::int_product(a, b).map(Value::Int),
        BinaryOp::Divide => Number::int_quotient(a, b).map(Value::Int),
        BinaryOp::Modulo => a.checked_rem(b).map(Value::Int),
        BinaryOp::Equal => Some(Value::Bool(a == b)),
        BinaryOp::NotEqual => Some(Value::Bool(a != b)),
        BinaryOp::Less => Some(Value::Bool(a < b)),
        BinaryOp::LessOrEqual => Some(Value::Bool(a <= b)),
        BinaryOp::Greater => Some(Value::Bool(a > b)),
        BinaryOp::GreaterOrEqual => Some(Value::Bool(a >= b)),
        BinaryOp::And | BinaryOp::Or => None,
    }
}

/// `of.name`. An unknown that has no trace yet is left for the definition to give it one.
#[inline]
pub(in crate::eval) fn attribute<'a>(of: Value<'a>, name: &str) -> Option<Value<'a>> {
    of.as_record()?.get(name).filter(|value| !value.holds_untraced())
}
