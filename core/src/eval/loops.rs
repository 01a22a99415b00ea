//! `for` expressions: every item of every lane becomes a lane of one child batch.

use std::ops::Range;

use bumpalo::collections::Vec as BumpVec;

use super::{Batch, Column, ErrorId, Evaluator, Items, Lanes, Offsets, Slot, mask};
use crate::diagnostic::{Code, EvalError};
use crate::ir::{Expr, Loop, OpId};
use crate::value::{Marks, Type, Value};

/// A loop's `if` or key in each lane where it ran, converted to `ty` if it can be.
#[derive(Clone, Copy)]
struct Clause<'s, 'a> {
    expr: Expr,
    ty: &'a Type<'a>,
    column: Column<'s, 'a>,
    /// The lanes that went on to the next clause.
    passed: &'s [u32],
}

impl<'a> Clause<'_, 'a> {
    #[inline]
    fn accepts(&self, value: Value<'a>) -> bool {
        !value.is_null() && value.outer_type() == *self.ty
    }

    /// Where the lanes `before` lie once the others are dropped.
    fn narrow(&self, before: Range<usize>) -> Range<usize> {
        let position = |lane: usize| self.passed.partition_point(|&passed| (passed as usize) < lane);
        position(before.start)..position(before.end)
    }
}

/// What one parent lane has learnt from its clauses.
struct Tally<'s, 'a> {
    marks: Marks,
    error_id: Option<ErrorId>,
    undecided: BumpVec<'s, Value<'a>>,
}

pub(crate) fn can_iterate(collection: Value<'_>) -> bool {
    match collection {
        Value::Unknown(unknown) => !unknown.ty.is_primitive(),
        _ => collection.as_items().is_some() || collection.as_record().is_some(),
    }
}

/// A loop's parts, evaluated for the items of every parent lane.
struct Iterations<'s, 'a> {
    offsets: Offsets<'s>,
    condition: Option<Clause<'s, 'a>>,
    key: Option<Clause<'s, 'a>>,
    values: Column<'s, 'a>,
    /// The condition on an unknown item, for the parents that needed it.
    probes: Option<(Clause<'s, 'a>, Offsets<'s>)>,
}

impl<'s, 'a> Evaluator<'s, 'a> {
    pub(super) fn run_for(
        &self,
        id: OpId,
        the_loop: &Loop,
        collections: Column<'s, 'a>,
        batch: &Batch<'s, 'a>,
        turns: usize,
    ) -> Column<'s, 'a> {
        let iterations = self.iterate(the_loop, collections.lanes, batch, turns);
        Column::from_fn(self.scratch, batch.len(), |lane| {
            let Slot { value: collection, error_id } = collections.slot(lane);
            let mut tally = Tally { marks: collection.marks(), error_id, undecided: BumpVec::new_in(self.scratch) };
            let value = self.gather(the_loop, &iterations, lane, collection.bare(), &mut tally);
            let slot = Slot { value: self.arena.mark(value, tally.marks), error_id: tally.error_id };
            self.finish(id, batch.outermost(lane), slot, &tally.undecided)
        })
    }

    fn iterate(
        &self,
        the_loop: &Loop,
        collections: Lanes<'s, 'a>,
        batch: &Batch<'s, 'a>,
        turns: usize,
    ) -> Iterations<'s, 'a> {
        let mut items = Items::with_capacity(batch.len(), turns, self.scratch);
        for lane in 0..batch.len() {
            Items::entries(collections.get(lane).bare()).for_each(|[key, value]| items.push(key, value));
            items.end_parent();
        }
        let (mut children, offsets) = items.open(batch, self.scratch);

        let errors_before = self.errors.borrow().len();
        let condition = the_loop.condition.map(|expr| self.run_clause(expr, &Type::Bool, &mut children));
        // HCL first tries the condition on an unknown item. Real items that raise nothing show that it would pass.
        let is_suspect = self.errors.borrow().len() > errors_before;
        let needs_probe = |lane: usize| {
            let collection = collections.get(lane).bare();
            (is_suspect || collection.children().is_empty()) && can_iterate(collection) && !collection.is_untyped()
        };
        let probes = the_loop.condition.filter(|_| (0..batch.len()).any(needs_probe)).map(|expr| {
            let mut items = Items::with_capacity(batch.len(), batch.len(), self.scratch);
            for lane in 0..batch.len() {
                if needs_probe(lane) {
                    items.push(Value::DYNAMIC, Value::DYNAMIC);
                }
                items.end_parent();
            }
            let (mut probes, offsets) = items.open(batch, self.scratch);
            (self.run_clause(expr, &Type::Bool, &mut probes), offsets)
        });

        let key = the_loop.key.map(|expr| self.run_clause(expr, &Type::String, &mut children));
        Iterations { offsets, condition, key, values: self.evaluate(the_loop.value, &children), probes }
    }

    /// The result of the loop in the parent lane `lane`, but for the marks and the failure left in `tally`.
    fn gather(
        &self,
        the_loop: &Loop,
        Iterations { offsets, condition, key, values, probes }: &Iterations<'s, 'a>,
        lane: usize,
        collection: Value<'a>,
        tally: &mut Tally<'s, 'a>,
    ) -> Value<'a> {
        if !can_iterate(collection) {
            let detail = format!("`for` needs a collection, but this is {}.", collection.kind_name());
            let fail = || self.fail(EvalError::new(Code::CannotIterate, detail), self.code.spans[the_loop.collection]);
            tally.error_id = Some(tally.error_id.unwrap_or_else(fail));
            return Value::DYNAMIC;
        }
        let probe = probes.and_then(|(clause, offsets)| Some((clause, clause.column.slot(offsets.of(lane).next()?))));
        if let Some(error_id) =
            probe.and_then(|(clause, slot)| slot.error_id.or_else(|| self.refuse(&clause, slot.value)))
        {
            tally.error_id.get_or_insert(error_id);
            return Value::DYNAMIC;
        }
        if !collection.is_known() {
            let probe_marks = probe.map_or(Marks::NONE, |(_, slot)| slot.value.marks());
            tally.marks = tally.marks.when(!collection.is_untyped()) | probe_marks;
            tally.undecided.push(collection);
            return Value::DYNAMIC;
        }
        let mut lanes = offsets.of(lane);
        for clause in [condition, key].into_iter().flatten() {
            self.note(clause, lanes.clone(), tally);
            lanes = clause.narrow(lanes);
        }
        tally.error_id = tally.error_id.or_else(|| lanes.clone().find_map(|lane| values.error_id(lane)));
        let value = match key.as_ref().zip(the_loop.key) {
            Some((key, expr)) => {
                let entries = lanes.map(|lane| (key.column.value(key.passed[lane] as usize), values.value(lane)));
                self.collect_object(entries, the_loop.grouped, tally, expr)
            }
            None => self.arena.tuple(self.arena.collect(lanes.map(|lane| values.value(lane)))),
        };
        if tally.undecided.is_empty() { value } else { Value::DYNAMIC }
    }

    /// Evaluates a clause as a `ty`, and narrows `batch` to the lanes where it is known and not false.
    fn run_clause(&self, expr: Expr, ty: &'a Type<'a>, batch: &mut Batch<'s, 'a>) -> Clause<'s, 'a> {
        let raw = self.evaluate(expr, batch);
        let len = batch.len();
        let mut passed = BumpVec::with_capacity_in(len, self.scratch);
        let column = match (raw.lanes, ty) {
            (Lanes::Bools(bits), Type::Bool) => {
                passed.extend(mask::ones(bits, len).map(|lane| lane as u32));
                raw
            }
            _ => Column::from_fn(self.scratch, len, |lane| {
                let slot = raw.slot(lane);
                let value = self.arena.convert(slot.value, ty).unwrap_or(slot.value);
                let passes =
                    matches!((value.bare(), ty), (Value::Bool(true), Type::Bool) | (Value::Str(_), Type::String));
                passed.extend(passes.then_some(lane as u32));
                Slot { value, ..slot }
            }),
        };
        let passed = passed.into_bump_slice();
        *batch = batch.narrow(passed, self.scratch);
        Clause { expr, ty, column, passed }
    }

    fn note(&self, clause: &Clause<'s, 'a>, lanes: Range<usize>, tally: &mut Tally<'s, 'a>) {
        for Slot { value, error_id } in lanes.map(|lane| clause.column.slot(lane)) {
            tally.marks |= value.marks();
            tally.error_id = tally.error_id.or(error_id);
            if !value.is_known() || !clause.accepts(value) {
                // Once the result is unknown, HCL refuses no more items.
                let is_checked = value.is_known() || *clause.ty == Type::Bool;
                if is_checked && tally.error_id.is_none() && tally.undecided.is_empty() {
                    tally.error_id = self.refuse(clause, value);
                }
                tally.undecided.push(value);
            }
        }
    }

    /// A failure, unless `value` suits the clause.
    fn refuse(&self, clause: &Clause<'s, 'a>, value: Value<'a>) -> Option<ErrorId> {
        (!clause.accepts(value)).then(|| {
            let code = if *clause.ty == Type::Bool { Code::InvalidLoopCondition } else { Code::InvalidObjectKey };
            let detail = format!("This must be a {}, but it is {}.", clause.ty, value.kind_name());
            self.fail(EvalError::new(code, detail), self.code.span(clause.expr))
        })
    }

    fn collect_object(
        &self,
        entries: impl ExactSizeIterator<Item = (Value<'a>, Value<'a>)>,
        grouped: bool,
        tally: &mut Tally<'s, 'a>,
        key_expr: Expr,
    ) -> Value<'a> {
        let arena = self.arena;
        let named = entries.map(|(key, value)| (key.bare().as_str().unwrap_or_default(), value));
        let entries = self.scratch.alloc_slice_fill_iter(named);
        entries.sort_by_key(|entry| entry.0);
        let groups = BumpVec::from_iter_in(entries.chunk_by(|a, b| a.0 == b.0), self.scratch);
        if let Some(repeated) = groups.iter().find(|group| !grouped && tally.error_id.is_none() && group.len() > 1) {
            let key = if tally.marks.is_empty() { format!("the key {:?}", repeated[0].0) } else { "one key".into() };
            let detail = format!("Two items give {key}. To group their values, put `...` after the value.");
            tally.error_id = Some(self.fail(EvalError::new(Code::RepeatedObjectKey, detail), self.code.span(key_expr)));
        }
        let values = groups.iter().map(|group| match grouped {
            true => arena.tuple(arena.collect(group.iter().map(|entry| entry.1))),
            false => group[0].1,
        });
        arena.object(arena.collect(groups.iter().map(|group| group[0].0)), arena.collect(values))
    }
}
