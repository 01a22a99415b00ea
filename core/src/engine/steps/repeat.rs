//! `count` and `for_each`: from the lanes of a module to the lanes of a block's instances.

use std::ops::Range;

use super::ranges_by_node;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::{Chunk, Lane, Worker};
use crate::engine::{Cohort, Expanded, Finding, Repetition};
use crate::eval::Overrun;
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{Node, Repeat};
use crate::limits::Limit;
use crate::value::{Cause, Number, Type, Unknown, Value};

impl<'a> Repetition<'a> {
    pub fn len(self) -> u32 {
        match self {
            Repetition::Once => 1,
            Repetition::Count(count) => count,
            Repetition::ForEach(collection) => collection.children().len() as u32,
            Repetition::Disabled | Repetition::Undecided(_) => 0,
        }
    }

    /// `count.index` or `each.key`, and `each.value`.
    #[inline]
    pub(super) fn each(self, index: usize) -> [Value<'a>; 2] {
        match self {
            Repetition::Count(_) => [Value::Int(index as i64), Value::NULL],
            Repetition::ForEach(Value::Map(record) | Value::Object(record)) => {
                [Value::Str(&record.keys[index]), record.values[index]]
            }
            Repetition::ForEach(set) => [set.children()[index]; 2],
            _ => [Value::NULL; 2],
        }
    }

    /// The value of the whole block, from those of its instances.
    pub fn collect(self, arena: &Arena<'a>, mut values: impl ExactSizeIterator<Item = Value<'a>>) -> Value<'a> {
        match self {
            Repetition::Once => values.next().unwrap_or(Value::DYNAMIC),
            Repetition::Disabled => Value::NULL,
            Repetition::Count(0) => Value::EMPTY_TUPLE,
            Repetition::Count(_) => arena.tuple(arena.collect(values)),
            Repetition::ForEach(Value::Map(record) | Value::Object(record)) => {
                arena.object(record.keys, arena.collect(values))
            }
            Repetition::ForEach(set) => {
                let keys = set.children().iter().map(|member| member.as_str().unwrap_or_default());
                arena.object(arena.collect(keys), arena.collect(values))
            }
            Repetition::Undecided(unknown) => unknown,
        }
    }
}

/// A batch of one block, expanded.
pub(in crate::engine) struct Expansion<'a> {
    /// The lanes of the module, and how the block repeats in each.
    pub module_lanes: Vec<Lane<'a>>,
    pub repetitions: &'a [Repetition<'a>],
    offsets: &'a [u32],
    /// The lanes of the block's instances.
    pub lanes: Vec<Lane<'a>>,
}

impl<'a> Expansion<'a> {
    /// For each node, its module lanes and its part of `all`, which has one item for each instance lane.
    pub fn by_node<'e, T>(
        &'e self,
        batch: &'e [NodeId],
        all: &'a [T],
    ) -> impl Iterator<Item = (NodeId, Range<usize>, Expanded<'a, T>)> + 'e {
        ranges_by_node(batch, &self.module_lanes).map(move |(node, range)| {
            let offsets = &self.offsets[range.start..=range.end];
            let all = &all[offsets[0] as usize..offsets[range.len()] as usize];
            (node, range.clone(), Expanded { repetitions: &self.repetitions[range], offsets, all })
        })
    }
}

impl<'a> Worker<'_, 'a> {
    /// With `holds_back`, a block that depends on a deferred one is deferred even where its own keys are known.
    pub(in crate::engine) fn expand(&mut self, batch: &[NodeId], repeat: Repeat, holds_back: bool) -> Expansion<'a> {
        let module_lanes = self.module_lanes(batch);
        let failed = Repetition::Undecided(Value::DYNAMIC);
        let mut repetitions =
            self.map_lanes(&module_lanes, failed, |chunk, out| chunk.repetitions(repeat, holds_back, out));
        let mut refused = Vec::new();
        for (node, range) in ranges_by_node(batch, &module_lanes) {
            let count = repetitions[range.clone()].iter().map(|each| each.len() as usize).sum();
            if count > 0 && !self.admits(node, &module_lanes[range.start], repeat, count) {
                refused.push(range);
            }
        }
        if !refused.is_empty() {
            let cut = self.arena.slice(repetitions);
            refused.into_iter().for_each(|range| cut[range].fill(failed));
            repetitions = cut;
        }
        let mut lanes = Vec::with_capacity(repetitions.iter().map(|each| each.len() as usize).sum());
        let offsets = self.arena.collect(std::iter::repeat_n(0, module_lanes.len() + 1));
        for (index, (lane, repetition)) in module_lanes.iter().zip(repetitions).enumerate() {
            let first =
                lanes.last().filter(|last: &&Lane<'a>| last.node == lane.node).map_or(0, |last| last.ordinal + 1);
            let each =
                |at: u32| if self.cohort.validating { unknown_each(repeat) } else { repetition.each(at as usize) };
            lanes.extend((0..repetition.len()).map(|at| Lane { ordinal: first + at, each: each(at), ..*lane }));
            offsets[index + 1] = lanes.len() as u32;
        }
        Expansion { module_lanes, repetitions, offsets, lanes }
    }

    /// Adds `count` instances to those of the node's root. If the root has passed a limit, the node fails.
    fn admits(&mut self, node: NodeId, first: &Lane<'a>, repeat: Repeat, count: usize) -> bool {
        let cohort @ Cohort { graph, ledger, .. } = self.cohort;
        let (root, limits) = (graph.site_of(node).root.index(), cohort.arenas.limits());
        let limit =
            if let Node::Expansion(_) = graph.nodes[node].node { Limit::ModuleInstances } else { Limit::Instances };
        let spent = match cohort.results[node].has_waited {
            true => limits.check(limit, count),
            false => ledger.spend(root, limits, limit, count),
        };
        let span = || repeat.expr().map(|expr| graph.site_of(node).tree.module.code.span(expr)).or(graph.span(node));
        if let Err(error) = spent
            && let Some(span) = span()
        {
            ledger.close(root, Overrun { error, span, node: Some(node).filter(|_| !cohort.validating) });
        }
        let is_over = ledger.has_overrun() && ledger.overrun(root).is_some();
        if is_over {
            self.with_chunk(std::slice::from_ref(first), |chunk| chunk.stop_overrun());
        }
        !is_over
    }
}

fn unknown_each(repeat: Repeat) -> [Value<'static>; 2] {
    const NUMBER: Value<'static> = Value::Unknown(&Unknown::of(&Type::Number));
    const STRING: Value<'static> = Value::Unknown(&Unknown::of(&Type::String));
    [if matches!(repeat, Repeat::Count(_)) { NUMBER } else { STRING }, Value::DYNAMIC]
}

impl<'a> Chunk<'_, 'a> {
    /// On the validation lane, every block has one instance.
    fn repetitions(&self, repeat: Repeat, holds_back: bool, out: &mut [Repetition<'a>]) {
        let values = repeat.expr().map(|expr| (self.evaluate(expr), self.module.code.span(expr)));
        for (lane, repetition) in out.iter_mut().enumerate() {
            let value = values.map_or(Value::NULL, |(values, _)| self.as_planned(lane, values.get(lane)));
            let decided = match repeat {
                Repeat::Once => Ok(Some(Repetition::Once)),
                Repeat::Count(_) => self.count(value).map_err(|why| EvalError::new(Code::InvalidCount, why)),
                Repeat::ForEach(_) => self.for_each(value).map_err(|why| EvalError::new(Code::InvalidForEach, why)),
                Repeat::Enabled(_) => self.enabled(value).map_err(|why| EvalError::new(Code::InvalidEnabled, why)),
            };
            let is_held_back = self.is_held_back(lane);
            match decided {
                Ok(Some(known)) if self.is_live(lane) && !(is_held_back && holds_back && known.len() > 0) => {
                    *repetition = if self.cohort.validating { Repetition::Once } else { known };
                }
                _ if is_held_back => {
                    self.note(lane, Finding::Deferred { cause: Cause::Dependency, unknown: value });
                    *repetition = Repetition::Undecided(self.born(lane, Cause::Dependency, "", Value::DYNAMIC));
                }
                _ if !self.is_live(lane) => {}
                Ok(_) if self.cohort.validating => *repetition = Repetition::Once,
                Ok(_) => {
                    self.note(
                        lane,
                        Finding::Deferred { cause: self.cohort.graph.cause_of_keys(value), unknown: value },
                    );
                    *repetition = Repetition::Undecided(self.derived(lane, value, Value::DYNAMIC));
                }
                Err(error) => values.into_iter().for_each(|(_, span)| self.fail(lane, span, &error)),
            }
        }
    }

    /// `None` if the count is unknown.
    fn count(&self, value: Value<'a>) -> Result<Option<Repetition<'a>>, String> {
        if value.deep_marks().is_ephemeral() {
            return Err("A count cannot be ephemeral, since the instances are stored in the plan.".to_owned());
        }
        match self.arena.convert(value.bare(), &Type::Number) {
            Ok(Value::Unknown(_)) => Ok(None),
            Ok(Value::Int(count @ 0..)) => Ok(Some(Repetition::Count(count.try_into().unwrap_or(u32::MAX)))),
            Ok(Value::Big(&big)) if Number::Big(big).is_whole() && Number::Big(big) > Number::ZERO => {
                Ok(Some(Repetition::Count(u32::MAX)))
            }
            Ok(Value::Int(_) | Value::Big(_)) => Err("A count must be a whole number, zero or more.".to_owned()),
            _ => Err(format!("A count must be a number, but this is {}.", value.kind_name())),
        }
    }

    /// `None` if it is unknown.
    fn enabled(&self, value: Value<'a>) -> Result<Option<Repetition<'a>>, String> {
        match self.arena.convert(value, &Type::Bool) {
            Ok(Value::Unknown(_)) => Ok(None),
            Ok(Value::Bool(is_on)) => Ok(Some(if is_on { Repetition::Once } else { Repetition::Disabled })),
            Ok(Value::Marked(_)) => Err("The plan would show it, so it cannot be sensitive or ephemeral.".to_owned()),
            _ => Err(format!("`enabled` must be true or false, but this is {}.", value.bare().kind_name())),
        }
    }

    /// `None` if the keys are unknown.
    pub(super) fn for_each(&self, value: Value<'a>) -> Result<Option<Repetition<'a>>, String> {
        let (collection, marks) = value.unmark();
        match collection {
            _ if marks.is_sensitive() => {
                Err("The keys would show in addresses, so they cannot be sensitive.".to_owned())
            }
            _ if value.deep_marks().is_ephemeral() => {
                Err("for_each cannot be ephemeral, since the instances are stored in the plan.".to_owned())
            }
            Value::Unknown(Unknown { ty: Type::Any | Type::Map(_) | Type::Set(_) | Type::Object(_), .. }) => Ok(None),
            Value::Unknown(_) if !self.cohort.validating => Ok(None),
            Value::Set(_) if collection.holds_unknown() => Ok(None),
            Value::Set(set) if !set.items.is_empty() && *set.element != Type::String => {
                Err(format!("A set for for_each must hold strings, but this is a set({}).", set.element))
            }
            Value::Set(set) if set.items.iter().any(|member| member.is_null()) => {
                Err("A set for for_each cannot hold null.".to_owned())
            }
            Value::Map(_) | Value::Object(_) | Value::Set(_) => Ok(Some(Repetition::ForEach(collection))),
            Value::List(_) | Value::Tuple(_) => {
                Err("for_each needs a map or a set of strings. Wrap this list in toset().".to_owned())
            }
            _ => Err(format!("for_each needs a map or a set of strings, but this is {}.", collection.kind_name())),
        }
    }
}
