//! Arithmetic, comparison and logic.

use super::{UNKNOWN_BOOL, UNKNOWN_NUMBER, are_equal, operand, truth};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::ir::{BinaryOp, UnaryOp};
use crate::value::{Number, Type, Value};

pub fn unary<'a>(arena: &Arena<'a>, op: UnaryOp, value: Value<'a>) -> Result<Value<'a>, EvalError> {
    let (ty, unknown) = match op {
        UnaryOp::Negate => (&Type::Number, UNKNOWN_NUMBER),
        UnaryOp::Not => (&Type::Bool, UNKNOWN_BOOL),
    };
    let (value, marks) = operand(arena, value, ty, Code::InvalidOperand, 0)?.unmark();
    refuse_null(&[value])?;
    let result = match value {
        Value::Bool(flag) => Value::Bool(!flag),
        _ => Number::of(value).map_or(unknown, |number| arena.number(-number)),
    };
    // Terraform drops the marks of an unknown operand.
    Ok(arena.mark(result, marks.when(value.is_known())))
}

pub fn binary<'a>(arena: &Arena<'a>, op: BinaryOp, a: Value<'a>, b: Value<'a>) -> Result<Value<'a>, EvalError> {
    let both = |ty| -> Result<[Value<'a>; 2], EvalError> {
        Ok([
            operand(arena, a, ty, Code::InvalidOperand, 0)?.bare(),
            operand(arena, b, ty, Code::InvalidOperand, 1)?.bare(),
        ])
    };
    let numbers = || both(&Type::Number).and_then(|pair| refuse_null(&pair).map(|()| pair));
    let result = match op {
        BinaryOp::Equal | BinaryOp::NotEqual => {
            let answer = are_equal(arena, a, b).map(|equal| equal == (op == BinaryOp::Equal));
            return Ok(arena.mark(truth(answer), a.deep_marks() | b.deep_marks()));
        }
        BinaryOp::And => logic(both(&Type::Bool)?, false)?,
        BinaryOp::Or => logic(both(&Type::Bool)?, true)?,
        BinaryOp::Less => numbers().map(|[a, b]| truth(is_less(a, b)))?,
        BinaryOp::Greater => numbers().map(|[a, b]| truth(is_less(b, a)))?,
        BinaryOp::LessOrEqual => numbers().map(|[a, b]| truth(is_at_most(arena, a, b)))?,
        BinaryOp::GreaterOrEqual => numbers().map(|[a, b]| truth(is_at_most(arena, b, a)))?,
        BinaryOp::Add => arithmetic(arena, numbers()?, Number::checked_add)?,
        BinaryOp::Subtract => arithmetic(arena, numbers()?, Number::checked_sub)?,
        BinaryOp::Multiply => arithmetic(arena, numbers()?, Number::checked_mul)?,
        BinaryOp::Divide => arithmetic(arena, numbers()?, Number::checked_div)?,
        BinaryOp::Modulo => arithmetic(arena, numbers()?, Number::checked_rem)?,
    };
    Ok(arena.mark(result, a.marks() | b.marks()))
}

#[inline]
fn refuse_null(operands: &[Value<'_>]) -> Result<(), EvalError> {
    match operands.iter().position(|operand| operand.is_null()) {
        Some(position) => Err(EvalError::new(Code::InvalidOperand, "This operand is null.").at_operand(position)),
        None => Ok(()),
    }
}

/// `&&` or `||`: either operand settles it by being `decisive`. Until then Terraform reads null as false.
fn logic<'a>(operands: [Value<'a>; 2], decisive: bool) -> Result<Value<'a>, EvalError> {
    let answers = operands.map(|operand| operand.is_known().then_some(matches!(operand, Value::Bool(true))));
    if answers.contains(&Some(decisive)) {
        Ok(Value::Bool(decisive))
    } else if answers.contains(&None) {
        Ok(UNKNOWN_BOOL)
    } else {
        refuse_null(&operands).map(|()| Value::Bool(!decisive))
    }
}

#[inline]
fn is_less<'a>(a: Value<'a>, b: Value<'a>) -> Option<bool> {
    if let (Some(a), Some(b)) = (Number::of(a), Number::of(b)) {
        return Some(a < b);
    }
    let is_wholly_below = |low: Value<'a>, high: Value<'a>| match (low.number_bounds()[1], high.number_bounds()[0]) {
        (Some(top), Some(bottom)) => Number::of(top.number) < Number::of(bottom.number),
        _ => false,
    };
    if is_wholly_below(a, b) { Some(true) } else { is_wholly_below(b, a).then_some(false) }
}

fn is_at_most<'a>(arena: &Arena<'a>, a: Value<'a>, b: Value<'a>) -> Option<bool> {
    match (is_less(a, b), are_equal(arena, a, b)) {
        (Some(true), _) | (_, Some(true)) => Some(true),
        (less, equal) => less.and(equal),
    }
}

#[inline]
fn arithmetic<'a>(
    arena: &Arena<'a>,
    [a, b]: [Value<'a>; 2],
    apply: impl Fn(Number, Number) -> Option<Number>,
) -> Result<Value<'a>, EvalError> {
    let (Some(a), Some(b)) = (Number::of(a), Number::of(b)) else { return Ok(UNKNOWN_NUMBER) };
    let undefined = || EvalError::new(Code::OperationFailed, "The result is undefined, as 0 / 0 is.");
    arena.checked_number(apply(a, b).ok_or_else(undefined)?)
}
