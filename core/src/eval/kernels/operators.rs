//! Arithmetic, comparison, logic and conditionals.

use super::{Kernel, Lanes, mask, vector};
use crate::ir::{BinaryOp, UnaryOp};
use crate::ops;
use crate::value::{Number, Type, Value};

impl<'s, 'a> Kernel<'s, 'a> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        match op {
            UnaryOp::Not => self.logic([operand; 1], |[a, ..]| !a),
            UnaryOp::Negate => self.binary(BinaryOp::Multiply, operand, Lanes::Same(Value::Int(-1))),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Lanes<'s, 'a>, b: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        match op {
            BinaryOp::And => self.logic([a, b], |[a, b, _]| a & b),
            BinaryOp::Or => self.logic([a, b], |[a, b, _]| a | b),
            BinaryOp::Equal => self.equality(a, b, true),
            BinaryOp::NotEqual => self.equality(a, b, false),
            BinaryOp::Less => self.compare(a, b, |a, b| a < b),
            BinaryOp::LessOrEqual => self.compare(a, b, |a, b| a <= b),
            BinaryOp::Greater => self.compare(a, b, |a, b| a > b),
            BinaryOp::GreaterOrEqual => self.compare(a, b, |a, b| a >= b),
            BinaryOp::Add => self.arithmetic(a, b, sum, i64::checked_add),
            BinaryOp::Subtract => self.arithmetic(a, b, difference, i64::checked_sub),
            BinaryOp::Multiply => self.arithmetic(a, b, small_product, Number::int_product),
            BinaryOp::Divide => self.checked(a, b, Number::int_quotient),
            BinaryOp::Modulo => self.checked(a, b, i64::checked_rem),
        }
    }

    pub(super) fn conditional(
        &mut self,
        condition: Lanes<'s, 'a>,
        then: Lanes<'s, 'a>,
        otherwise: Lanes<'s, 'a>,
    ) -> Lanes<'s, 'a> {
        if are_bools(then) && are_bools(otherwise) {
            return self
                .logic([condition, then, otherwise], |[holds, then, otherwise]| holds & then | !holds & otherwise);
        }
        let holds = self.bools(condition);
        if are_ints(then) && are_ints(otherwise) {
            let out = self.scratch.alloc_slice_fill_copy(self.len, 0);
            vector::select(holds, self.ints(then), self.ints(otherwise), out);
            return Lanes::of_ints(out);
        }
        if let (Lanes::Same(then), Lanes::Same(otherwise)) = (then, otherwise) {
            let results =
                [false, true].map(|holds| ops::conditional(self.arena, Value::Bool(holds), then, otherwise).ok());
            return self.each_value(|lane| results[usize::from(mask::get(holds, lane))]);
        }
        self.each_value(|lane| {
            let (then, otherwise) = (then.get(lane), otherwise.get(lane));
            match if mask::get(holds, lane) { (then, otherwise) } else { (otherwise, then) } {
                (chosen @ Value::Str(_), Value::Str(_))
                | (chosen @ Value::Int(_), Value::Int(_))
                | (chosen @ Value::Bool(_), Value::Bool(_))
                | (chosen, Value::Null(Type::Any)) => Some(chosen),
                _ => None,
            }
        })
    }

    /// Mask logic, a word at a time. `apply` has no use for the words past the first `N`.
    fn logic<const N: usize>(
        &mut self,
        operands: [Lanes<'s, 'a>; N],
        apply: impl Fn([u64; 3]) -> u64,
    ) -> Lanes<'s, 'a> {
        let masks = operands.map(|lanes| self.bools(lanes));
        let out = mask::cleared(self.scratch, self.len);
        vector::logic([0, 1, 2].map(|index| masks[index % N]), out, apply);
        Lanes::of_bools(out, self.len)
    }

    fn equality(&mut self, a: Lanes<'s, 'a>, b: Lanes<'s, 'a>, wanted: bool) -> Lanes<'s, 'a> {
        if are_ints(a) && are_ints(b) {
            return self.compare(a, b, |a, b| (a == b) == wanted);
        }
        let is_plain = |value: Value<'a>| value.deep_marks().is_empty() && !value.holds_unknown();
        let bits = self.each_bit(|lane| match (a.get(lane), b.get(lane)) {
            (Value::Str(a), Value::Str(b)) => Some((a == b) == wanted),
            (Value::Int(a), Value::Int(b)) => Some((a == b) == wanted),
            (Value::Bool(a), Value::Bool(b)) => Some((a == b) == wanted),
            (Value::Null(_), other) | (other, Value::Null(_)) => is_plain(other).then(|| other.is_null() == wanted),
            _ => None,
        });
        Lanes::of_bools(bits, self.len)
    }

    fn compare(&mut self, a: Lanes<'s, 'a>, b: Lanes<'s, 'a>, test: impl Fn(i64, i64) -> bool) -> Lanes<'s, 'a> {
        let out = mask::cleared(self.scratch, self.len);
        vector::compare(self.ints(a), self.ints(b), out, test);
        Lanes::of_bools(out, self.len)
    }

    /// Tries `quick`, as [`vector::combine`] takes it, on all the lanes, and `exact` if it doubts any.
    pub(super) fn arithmetic(
        &mut self,
        a: Lanes<'s, 'a>,
        b: Lanes<'s, 'a>,
        quick: impl Fn(i64, i64) -> (i64, i64),
        exact: impl Fn(i64, i64) -> Option<i64>,
    ) -> Lanes<'s, 'a> {
        let a = self.ints(a);
        let b = self.ints(b);
        let out = self.scratch.alloc_slice_fill_copy(self.len, 0);
        if vector::combine(a, b, out, quick) {
            Lanes::of_ints(out)
        } else {
            self.checked(Lanes::Ints(a), Lanes::Ints(b), exact)
        }
    }

    fn checked(
        &mut self,
        a: Lanes<'s, 'a>,
        b: Lanes<'s, 'a>,
        exact: impl Fn(i64, i64) -> Option<i64>,
    ) -> Lanes<'s, 'a> {
        let (a, b) = (self.ints(a), self.ints(b));
        Lanes::of_ints(self.each(0, |lane| exact(a[lane], b[lane])))
    }
}

fn are_ints(lanes: Lanes<'_, '_>) -> bool {
    matches!(lanes, Lanes::Ints(_) | Lanes::Same(Value::Int(_)))
}

fn are_bools(lanes: Lanes<'_, '_>) -> bool {
    matches!(lanes, Lanes::Bools(_) | Lanes::Same(Value::Bool(_)))
}

/// A sum has overflowed if its sign is that of neither term.
#[inline]
fn sum(a: i64, b: i64) -> (i64, i64) {
    let sum = a.wrapping_add(b);
    (sum, (a ^ sum) & (b ^ sum))
}

#[inline]
fn difference(a: i64, b: i64) -> (i64, i64) {
    let difference = a.wrapping_sub(b);
    (difference, (a ^ b) & (a ^ difference))
}

/// Right if both factors are from 0 to 2^31 - 1, which one instruction multiplies.
#[inline]
fn small_product(a: i64, b: i64) -> (i64, i64) {
    ((u64::from(a as u32) * u64::from(b as u32)) as i64, -i64::from((a | b) >> 31 != 0))
}
