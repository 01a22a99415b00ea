//! Splat expressions, such as `subnets[*].id`.

use super::{Batch, Column, Evaluator, Items, Slot};
use crate::diagnostic::{Code, EvalError};
use crate::ir::{Expr, OpId};
use crate::value::{Refinement, Type, Unknown, Value};

/// How a splat treats its source. Where there are no real items, unknown ones stand in to give the result's type.
enum Source<'a> {
    Tuple(&'a [Value<'a>]),
    List(&'a [Value<'a>]),
    /// Anything but a sequence counts as a tuple of one.
    Single,
    Nothing,
    EmptyList(&'a Type<'a>),
    UnknownList(&'a Type<'a>, Refinement<'a>),
    UnknownTuple(&'a [&'a Type<'a>]),
    /// An unknown that may be null, and so may give no item or one.
    MaybeSingle,
    Dynamic,
    NullSequence,
}

impl<'a> Source<'a> {
    fn of(value: Value<'a>) -> Self {
        match value {
            Value::Tuple(seq) => Source::Tuple(seq.items),
            Value::List(seq) | Value::Set(seq) if seq.items.is_empty() => Source::EmptyList(seq.element),
            Value::List(seq) | Value::Set(seq) => Source::List(seq.items),
            Value::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => Source::NullSequence,
            Value::Null(_) => Source::Nothing,
            Value::Unknown(unknown) => match (unknown.ty, unknown.refinement) {
                (_, Refinement::Attributes(_)) => Source::Single,
                (Type::Any, _) => Source::Dynamic,
                (Type::List(element) | Type::Set(element), length) => Source::UnknownList(element, length),
                (Type::Tuple(types), _) => Source::UnknownTuple(types),
                _ if unknown.not_null => Source::Single,
                _ => Source::MaybeSingle,
            },
            _ => Source::Single,
        }
    }
}

impl<'s, 'a> Evaluator<'s, 'a> {
    /// Instances of one block often splat the same list: each run of them in one root does so once.
    pub(super) fn repeats_splat(
        &self,
        sources: &Column<'s, 'a>,
        each: Expr,
        batch: &Batch<'s, 'a>,
        lane: usize,
    ) -> bool {
        lane > 0
            && sources.value(lane).is_same_handle(sources.value(lane - 1))
            && sources.error_id(lane) == sources.error_id(lane - 1)
            && self.scope.account(batch.outermost(lane)) == self.scope.account(batch.outermost(lane - 1))
            && self.code.ops_of(each).iter().all(|op| op.is_literal_traversal(batch.levels()))
    }

    pub(super) fn run_splat(
        &self,
        id: OpId,
        sources: Column<'s, 'a>,
        each: Expr,
        batch: &Batch<'s, 'a>,
        turns: usize,
    ) -> Column<'s, 'a> {
        let arena = self.arena;
        let mut items = Items::with_capacity(batch.len(), turns + batch.len(), self.scratch);
        let repeats = |lane: usize| self.repeats_splat(&sources, each, batch, lane);
        for lane in 0..batch.len() {
            let source = sources.value(lane);
            let mut push = |item| items.push(Value::NULL, item);
            match Source::of(source.bare()) {
                _ if sources.error_id(lane).is_some() || repeats(lane) => {}
                Source::Tuple(values) | Source::List(values) => values.iter().copied().for_each(push),
                Source::Single | Source::MaybeSingle => push(source),
                Source::EmptyList(element) | Source::UnknownList(element, _) => push(arena.unknown(element)),
                Source::UnknownTuple(types) => types.iter().for_each(|ty| push(arena.unknown(ty))),
                Source::Nothing | Source::Dynamic | Source::NullSequence => {}
            }
            items.end_parent();
        }
        let (children, offsets) = items.open(batch, self.scratch);
        let results = self.evaluate(each, &children);

        let mut previous = Slot::of(Value::DYNAMIC);
        Column::from_fn(self.scratch, batch.len(), |lane| {
            let (source, marks) = sources.value(lane).unmark();
            let lanes = offsets.of(lane);
            if !repeats(lane) {
                let error_id = sources.error_id(lane).or_else(|| lanes.clone().find_map(|lane| results.error_id(lane)));
                previous = match error_id {
                    Some(_) if lanes.is_empty() => Slot { value: Value::DYNAMIC, error_id },
                    Some(_) => {
                        Slot { value: self.failed_splat(source, lanes.map(|lane| results.value(lane))), error_id }
                    }
                    None => match self.splat_result(source, arena.collect(lanes.map(|lane| results.value(lane)))) {
                        Ok(value) => Slot::of(arena.mark(value, marks)),
                        Err(error) => self.failed(id, batch.outermost(lane), error, Value::DYNAMIC),
                    },
                };
            }
            self.finish(id, batch.outermost(lane), previous, &[source])
        })
    }

    /// An unknown of the type that the splat would have had.
    #[cold]
    fn failed_splat(&self, source: Value<'a>, results: impl ExactSizeIterator<Item = Value<'a>>) -> Value<'a> {
        let types = self.arena.collect(results.map(|result| self.arena.type_of(result)));
        self.arena.unknown(self.arena.alloc(match Source::of(source) {
            Source::List(_) | Source::EmptyList(_) | Source::UnknownList(..) => Type::List(types[0]),
            Source::MaybeSingle => Type::Any,
            _ => Type::Tuple(types),
        }))
    }

    fn splat_result(&self, source: Value<'a>, results: &'a [Value<'a>]) -> Result<Value<'a>, EvalError> {
        let arena = self.arena;
        let types = || results.iter().map(|&result| arena.type_of(result));
        Ok(match Source::of(source) {
            Source::Tuple(_) | Source::Single | Source::Nothing => arena.tuple(results),
            Source::List(_) => arena.list_of(results).ok_or_else(|| {
                EvalError::new(Code::InvalidSplat, "The results differ in type, so they cannot form a list.")
            })?,
            Source::EmptyList(_) => arena.list(arena.type_of(results[0]), &[]),
            Source::UnknownList(_, refinement) => {
                let ty = arena.alloc(Type::List(arena.type_of(results[0])));
                arena.refined(Unknown { refinement, ..Unknown::of(ty).not_null() })
            }
            Source::UnknownTuple(_) => {
                arena.refined(Unknown::of(arena.alloc(Type::Tuple(arena.collect(types())))).not_null())
            }
            Source::MaybeSingle | Source::Dynamic => Value::DYNAMIC,
            Source::NullSequence => {
                return Err(EvalError::new(
                    Code::SplatOfNull,
                    "`[*]` cannot be applied to a list, set or tuple that is null.",
                ));
            }
        })
    }
}
