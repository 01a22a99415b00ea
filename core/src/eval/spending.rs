//! Holding an evaluation to the limits: what its values take, and how many turns its loops make.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::column::ColumnWriter;
use super::{Batch, Column, Evaluator, Lanes, Overrun, Slot};
use crate::diagnostic::EvalError;
use crate::id::Id;
use crate::ir::{Op, OpId, Span};
use crate::limits::Limit;
use crate::value::Value;

/// A loop with fewer turns, over all the lanes of its batch, is not worth counting.
const COUNTED_TURNS: usize = 4096;

/// The columns of a loop that would take more are computed for a slice of its lanes at a time.
const SLICE_BYTES: usize = 8 << 20;

/// What a block that `dynamic` generates is taken to cost.
const BLOCK_BYTES: usize = 128;

/// What the lanes of a closed account compute. It costs nothing to work on, and is never reported.
pub(super) const VOID: Slot<'static> = Slot { value: Value::EMPTY_TUPLE, error_id: None };

impl<'s, 'a> Evaluator<'s, 'a> {
    /// Whether the root of a lane of the outermost batch has passed a limit.
    #[inline]
    pub(super) fn is_over(&self, outermost: usize) -> bool {
        self.ledger.has_overrun() && self.ledger.overrun(self.scope.account(outermost)).is_some()
    }

    #[cold]
    pub(super) fn overrun(&self, outermost: usize, error: EvalError, span: Span) -> Slot<'a> {
        self.ledger.close(self.scope.account(outermost), Overrun { error, span, node: self.scope.node(outermost) });
        VOID
    }

    fn spend(&self, outermost: usize, limit: Limit, amount: usize, span: Span) {
        if let Err(error) = self.ledger.spend(self.scope.account(outermost), self.arena.limits(), limit, amount) {
            self.overrun(outermost, error, span);
        }
    }

    /// Each time that the arena has grown by the allowance, one lane pays for it, as in a sampling profiler.
    #[inline]
    pub(crate) fn bill(&self, span: impl FnOnce() -> Span, outermost: impl FnOnce(usize) -> usize) {
        let unbilled = self.arena.used() - self.billed.get();
        if unbilled > self.allowance {
            self.billed.set(self.arena.used());
            self.spend(outermost(unbilled), Limit::Memory, unbilled, span());
        }
    }

    /// Enters `each` of `limit` for each of the `turns` of each lane.
    fn count(&self, batch: &Batch<'s, 'a>, turns: impl Fn(usize) -> usize, limit: Limit, each: usize, span: Span) {
        let mut sum = 0;
        for lane in 0..batch.len() {
            sum += turns(lane);
            let outermost = batch.outermost(lane);
            let is_shared = |next| next == outermost || self.scope.account(next) == self.scope.account(outermost);
            if lane + 1 == batch.len() || !is_shared(batch.outermost(lane + 1)) {
                self.spend(outermost, limit, std::mem::take(&mut sum) * each, span);
            }
        }
    }

    /// The collections of a `dynamic` block, without those of the roots that they would take past a limit.
    pub(crate) fn admit_blocks(&self, sources: Column<'s, 'a>, batch: &Batch<'s, 'a>, span: Span) -> Column<'s, 'a> {
        let turns = |lane| sources.value(lane).bare().children().len();
        if (0..batch.len()).map(turns).sum::<usize>() >= COUNTED_TURNS {
            self.count(batch, turns, Limit::Memory, BLOCK_BYTES, span);
        }
        if !self.ledger.has_overrun() {
            return sources;
        }
        let admitted = |lane| if self.is_over(batch.outermost(lane)) { VOID } else { sources.slot(lane) };
        Column::from_fn(self.scratch, batch.len(), admitted)
    }

    /// Runs a `for` or a splat over the column of its operand `source`.
    pub(super) fn run_loop(
        &self,
        id: OpId,
        source: OpId,
        sources: Column<'s, 'a>,
        batch: &Batch<'s, 'a>,
    ) -> Column<'s, 'a> {
        let turns = |lane| match self.code.ops[id] {
            Op::Splat { each, .. } if self.repeats_splat(&sources, each, batch, lane) => 0,
            _ => sources.value(lane).bare().children().len(),
        };
        let total: usize = (0..batch.len()).map(turns).sum();
        let span = || self.code.spans[id];
        let turn_bytes = size_of::<Value<'_>>() * (id.index() - source.index() + 2);
        if total >= COUNTED_TURNS {
            self.count(batch, turns, Limit::Iterations, 1, span());
        }
        if total * turn_bytes <= SLICE_BYTES && !self.ledger.has_overrun() {
            return self.run_whole_loop(id, sources, batch, total);
        }
        for lane in 0..batch.len() {
            if let Err(error) = self.arena.limits().check(Limit::Memory, turns(lane) * turn_bytes) {
                self.overrun(batch.outermost(lane), error, span());
            }
        }
        self.run_in_slices(id, sources, batch, &turns, SLICE_BYTES / turn_bytes)
    }

    fn run_whole_loop(&self, id: OpId, sources: Column<'s, 'a>, batch: &Batch<'s, 'a>, turns: usize) -> Column<'s, 'a> {
        match self.code.ops[id] {
            Op::For(the_loop) => self.run_for(id, self.code.loops.at(the_loop), sources, batch, turns),
            Op::Splat { each, .. } => self.run_splat(id, sources, each, batch, turns),
            _ => unreachable!("only these ops are loops"),
        }
    }

    /// Each slice has about `width` turns, and columns and errors of its own that are freed before the next.
    #[cold]
    fn run_in_slices(
        &self,
        id: OpId,
        sources: Column<'s, 'a>,
        batch: &Batch<'s, 'a>,
        turns: &dyn Fn(usize) -> usize,
        width: usize,
    ) -> Column<'s, 'a> {
        let mut results = ColumnWriter::new(self.scratch, batch.len(), Lanes::Same(VOID.value));
        let mut left = (0..batch.len()).filter(|&lane| !self.is_over(batch.outermost(lane))).peekable();
        let mut scratch = Bump::new();
        while left.peek().is_some() {
            scratch.reset();
            let mut lanes = BumpVec::new_in(&scratch);
            let mut total = 0;
            while let Some(lane) = left.next_if(|&lane| total == 0 || total + turns(lane) <= width.max(total)) {
                total += turns(lane);
                lanes.push(lane as u32);
            }
            let lanes = lanes.into_bump_slice();
            let inner = Evaluator {
                scratch: &scratch,
                has_traced: self.has_traced.clone(),
                errors: Default::default(),
                billed: self.billed.clone(),
                ..*self
            };
            let sliced =
                Column::from_fn(&scratch, lanes.len(), |at| inner.take_over(self, sources.slot(lanes[at] as usize)));
            let column = inner.run_whole_loop(id, sliced, &batch.narrow(lanes, &scratch), total);
            for (at, &lane) in lanes.iter().enumerate() {
                results.set(lane as usize, self.take_over(&inner, column.slot(at)));
            }
            self.billed.set(inner.billed.get());
            self.has_traced.set(inner.has_traced.get());
        }
        results.finish()
    }

    /// `slot` with its failure, which `other` recorded, made this evaluator's.
    fn take_over(&self, other: &Evaluator<'_, 'a>, slot: Slot<'a>) -> Slot<'a> {
        Slot {
            error_id: slot.error_id.map(|error_id| self.record(other.errors.borrow()[error_id.index()].clone())),
            ..slot
        }
    }
}
