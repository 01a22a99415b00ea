//! Typed kernels: an op over a whole column at once.
//!
//! A kernel never defines what an op means. It computes the lanes whose operands are plain and skips the rest,
//! which then go through the op's definition on values. So no kernel deals with marks, unknowns or errors.

mod access;
mod functions;
mod objects;
mod operators;
pub(super) mod scalar;
mod template;
#[cfg(test)]
mod tests;
mod vector;

use bumpalo::Bump;

pub(super) use self::functions::covers;
use super::{Column, Lanes, mask};
use crate::arena::Arena;
use crate::ir::{Bytecode, Op};
use crate::value::Value;

/// In a smaller batch, setting a kernel up costs more than it saves.
pub(super) const MIN_LANES: usize = 4;

/// One op's run over one batch.
pub(super) struct Kernel<'s, 'a> {
    arena: &'s Arena<'a>,
    scratch: &'s Bump,
    len: usize,
    /// The lanes left to the definition. The result holds filler there.
    skipped: &'s mut [u64],
}

impl<'s, 'a> Kernel<'s, 'a> {
    pub fn new(arena: &'s Arena<'a>, scratch: &'s Bump, len: usize) -> Self {
        Self { arena, scratch, len, skipped: mask::cleared(scratch, len) }
    }

    /// The result, and the mask of the lanes that it does not cover. `None` if there is no kernel for the case.
    pub fn run(
        mut self,
        code: &Bytecode<'a>,
        op: Op,
        operands: &[Column<'s, 'a>],
    ) -> Option<(Lanes<'s, 'a>, &'s [u64])> {
        if !matches!(op, Op::Try(_) | Op::Can(_)) {
            for operand in operands.iter().filter(|operand| operand.has_errors()) {
                (0..self.len)
                    .filter(|&lane| operand.error_id(lane).is_some())
                    .for_each(|lane| mask::set(self.skipped, lane));
            }
        }
        let lanes = |index: usize| operands[index].lanes;
        let result = match op {
            Op::Attribute { name, .. } => self.index(lanes(0), Lanes::Same(code.constants[name])),
            Op::Index { .. } => self.index(lanes(0), lanes(1)),
            Op::Unary(operator, _) => self.unary(operator, lanes(0)),
            Op::Binary(operator, ..) => self.binary(operator, lanes(0), lanes(1)),
            Op::Conditional { .. } => self.conditional(lanes(0), lanes(1), lanes(2)),
            Op::Object { shape, .. } => self.object(code.shape(shape), operands)?,
            Op::Template(_) => self.template(operands),
            Op::Try(_) => self.first_success(operands),
            Op::Can(_) => self.success(operands[0]),
            Op::Call { function, spread: false, .. } => self.call(function, operands)?,
            _ => return None,
        };
        Some((result, self.skipped))
    }

    /// What `compute` gives in each lane. Where it gives nothing, the lane is skipped.
    #[inline]
    fn each<T: Copy>(&mut self, filler: T, mut compute: impl FnMut(usize) -> Option<T>) -> &'s [T] {
        self.scratch.alloc_slice_fill_with(self.len, |lane| {
            compute(lane).unwrap_or_else(|| {
                mask::set(self.skipped, lane);
                filler
            })
        })
    }

    /// As [`Self::each`]. An unknown that has no trace yet is left for the definition to give it one.
    #[inline]
    fn each_value(&mut self, mut compute: impl FnMut(usize) -> Option<Value<'a>>) -> Lanes<'s, 'a> {
        Lanes::compact(self.each(Value::NULL, |lane| compute(lane).filter(|value| !value.holds_untraced())))
    }

    /// As [`Self::each`], for a mask.
    #[inline]
    fn each_bit(&mut self, mut compute: impl FnMut(usize) -> Option<bool>) -> &'s [u64] {
        let bits = mask::cleared(self.scratch, self.len);
        for lane in 0..self.len {
            match compute(lane) {
                Some(bit) => bits[lane / 64] |= u64::from(bit) << (lane % 64),
                None => mask::set(self.skipped, lane),
            }
        }
        bits
    }

    /// `lanes` as whole numbers, skipping those that are not.
    fn ints(&mut self, lanes: Lanes<'s, 'a>) -> &'s [i64] {
        match lanes {
            Lanes::Ints(ints) => ints,
            Lanes::Same(Value::Int(int)) => self.scratch.alloc_slice_fill_copy(self.len, int),
            _ => self.each(0, |lane| if let Value::Int(int) = lanes.get(lane) { Some(int) } else { None }),
        }
    }

    /// `lanes` as a mask, skipping those that are not booleans.
    fn bools(&mut self, lanes: Lanes<'s, 'a>) -> &'s [u64] {
        match lanes {
            Lanes::Bools(bits) => bits,
            Lanes::Same(Value::Bool(bit)) => {
                self.scratch.alloc_slice_fill_copy(self.skipped.len(), u64::MAX * u64::from(bit))
            }
            _ => self.each_bit(|lane| if let Value::Bool(bit) = lanes.get(lane) { Some(bit) } else { None }),
        }
    }
}
