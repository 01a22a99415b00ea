//! `try` and conditionals, whose later operands run only in the lanes that need them.

use bumpalo::collections::Vec as BumpVec;
use smallvec::{SmallVec, smallvec};

use super::{Batch, Column, Evaluator, Lanes};
use crate::id::Id;
use crate::ir::{Expr, Op, OpId};
use crate::value::{Type, Value};

/// What an arm is taken to be where it did not run. Beside it, a conditional is simply its other arm.
const SKIPPED: Value<'static> = Value::NULL;

/// The operand that follows the operand `previous`.
fn operand_after(previous: OpId, result: OpId) -> Expr {
    Expr { first: OpId::new(previous.index() + 1), result }
}

impl<'s, 'a> Evaluator<'s, 'a> {
    /// Runs the `try` or conditional `id`, of whose operands only the `first` has been evaluated.
    pub(super) fn run_with_arms(&self, id: OpId, first: Column<'s, 'a>, batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        let op = self.code.ops[id];
        let operands = match op {
            Op::Conditional { condition, then, otherwise } => {
                self.choose(first, operand_after(condition, then), operand_after(then, otherwise), batch)
            }
            Op::Try(attempts) => self.attempt(first, self.code.operands(attempts), batch),
            _ => unreachable!("only these ops have arms"),
        };
        self.run_on_operands(id, op, operands.iter(), batch)
    }

    /// A success that holds an unknown settles nothing, since the result is then traced to all the attempts.
    fn attempt(
        &self,
        first: Column<'s, 'a>,
        attempts: &[OpId],
        batch: &Batch<'s, 'a>,
    ) -> SmallVec<[Column<'s, 'a>; 3]> {
        let mut columns: SmallVec<[_; 3]> = smallvec![first];
        for &[previous, result] in attempts.array_windows() {
            let is_open = |lane| {
                let success = columns.iter().find(|column| column.error_id(lane).is_none());
                success.is_none_or(|column| column.value(lane).holds_unknown())
            };
            columns.push(self.evaluate_where(operand_after(previous, result), batch, Column::same(SKIPPED), is_open));
        }
        columns
    }

    /// The arm that is not taken still gives the result its type and marks. So it is skipped only where it is sure to
    /// have no mark, and the type that the other arm turns out to have.
    fn choose(
        &self,
        condition: Column<'s, 'a>,
        then: Expr,
        otherwise: Expr,
        batch: &Batch<'s, 'a>,
    ) -> SmallVec<[Column<'s, 'a>; 3]> {
        let is = |wanted: bool, lane| {
            condition.error_id(lane).is_none() && matches!(condition.value(lane), Value::Bool(holds) if holds == wanted)
        };
        let [then_type, otherwise_type] =
            [then, otherwise].map(|arm| self.code.skippable_type(arm).filter(|_| !self.reads_marks(arm, batch)));
        let is_put_off = |lane| then_type.is_some() && is(false, lane);
        let skipped = Column::same(SKIPPED);

        let first = self.evaluate_where(then, batch, skipped, |lane| !is_put_off(lane));
        let second = self.evaluate_where(otherwise, batch, skipped, |lane| {
            !(is(true, lane) && is_plain(&first, lane, otherwise_type))
        });
        let first =
            self.evaluate_where(then, batch, first, |lane| is_put_off(lane) && !is_plain(&second, lane, then_type));
        smallvec![condition, first, second]
    }

    fn reads_marks(&self, arm: Expr, batch: &Batch<'s, 'a>) -> bool {
        self.code.ops_of(arm).iter().any(|&op| {
            let lanes = match op {
                Op::Item { level, part } => batch.item(level, part, self.scratch),
                _ if op.is_read() => self.scope.read(op, self.scratch).unwrap_or(Lanes::Same(SKIPPED)),
                _ => return false,
            };
            lanes.holds_marks()
        })
    }

    /// `expr` in the lanes where it `is_needed`, and `others` in the rest.
    fn evaluate_where(
        &self,
        expr: Expr,
        batch: &Batch<'s, 'a>,
        others: Column<'s, 'a>,
        is_needed: impl Fn(usize) -> bool,
    ) -> Column<'s, 'a> {
        let Some(first) = (0..batch.len()).find(|&lane| is_needed(lane)) else { return others };
        if batch.len() == 1 {
            return self.evaluate(expr, batch);
        }
        let mut lanes = BumpVec::with_capacity_in(batch.len() - first, self.scratch);
        lanes.extend((first..batch.len()).filter(|&lane| is_needed(lane)).map(|lane| lane as u32));
        let lanes = lanes.into_bump_slice();
        let computed = self.evaluate(expr, &batch.narrow(lanes, self.scratch));
        if lanes.len() == batch.len() {
            return computed;
        }
        let mut next = 0;
        Column::from_fn(self.scratch, batch.len(), |lane| {
            if lanes.get(next) != Some(&(lane as u32)) {
                return others.slot(lane);
            }
            next += 1;
            computed.slot(next - 1)
        })
    }
}

/// Whether the lane has a known, unmarked value of the primitive type `ty`.
fn is_plain(column: &Column<'_, '_>, lane: usize, ty: Option<&Type<'_>>) -> bool {
    column.error_id(lane).is_none()
        && matches!(
            (column.value(lane), ty),
            (Value::Str(_), Some(Type::String))
                | (Value::Int(_) | Value::Big(_), Some(Type::Number))
                | (Value::Bool(_), Some(Type::Bool))
        )
}
