//! `count` and `for_each`: from the lanes of a module to the lanes of a block's instances.

use std::ops::Range;

use crate::apply::InstanceKeys;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::{Lane, LaneContext};
use crate::engine::worker::{Worker, ranges_by_node};
use crate::eval::Overrun;
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{Node, Repeat};
use crate::limits::Limit;
use crate::mode::RunMode;
use crate::results::{Expanded, Finding, Repetition};
use crate::value::{Cause, Number, Type, Unknown, Value};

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

/// With `holds_back`, a block that depends on a deferred one is deferred even where its own keys are known.
pub(in crate::engine) fn expand<'a>(
    worker: &mut Worker<'_, 'a>,
    batch: &[NodeId],
    repeat: Repeat,
    holds_back: bool,
) -> Expansion<'a> {
    let module_lanes = worker.module_lanes(batch);
    let failed = Repetition::Undecided(Value::DYNAMIC);
    let mut repetitions = worker.map_lanes(&module_lanes, failed, |chunk, out| decide(chunk, repeat, holds_back, out));
    let mut refused = Vec::new();
    for (_, range) in ranges_by_node(batch, &module_lanes) {
        let count = repetitions[range.clone()].iter().map(|each| each.len() as usize).sum();
        if count > 0 && !admit(worker, &module_lanes[range.start], repeat, count) {
            refused.push(range);
        }
    }
    if !refused.is_empty() {
        let cut = worker.arena.slice(repetitions);
        refused.into_iter().for_each(|range| cut[range].fill(failed));
        repetitions = cut;
    }
    let is_isolated = worker.settings().mode.isolates_modules();
    let mut lanes = Vec::with_capacity(repetitions.iter().map(|each| each.len() as usize).sum());
    let offsets = worker.arena.collect(std::iter::repeat_n(0, module_lanes.len() + 1));
    for (index, (lane, repetition)) in module_lanes.iter().zip(repetitions).enumerate() {
        let first = lanes.last().filter(|last: &&Lane<'a>| last.node == lane.node).map_or(0, |last| last.ordinal + 1);
        let each = |at: u32| if is_isolated { unknown_each(repeat) } else { repetition.each(at as usize) };
        for at in 0..repetition.len() {
            lanes.push(Lane { ordinal: first + at, each: each(at), ..*lane });
        }
        offsets[index + 1] = lanes.len() as u32;
    }
    Expansion { module_lanes, repetitions, offsets, lanes }
}

/// Adds `count` instances to those of the root of `first`, a node's first lane. If that passes a limit, the node fails.
fn admit<'a>(worker: &mut Worker<'_, 'a>, first: &Lane<'a>, repeat: Repeat, count: usize) -> bool {
    let graph = worker.graph();
    let ledger = worker.ledger();
    let limits = worker.arena.limits();
    let node = first.node;
    let root = graph.site_of(node).root.index();
    let limit = if let Node::Expansion(_) = graph.nodes[node].node { Limit::ModuleInstances } else { Limit::Instances };
    let spent = match worker.results()[node].has_waited {
        true => limits.check(limit, count),
        false => ledger.spend(root, limits, limit, count),
    };
    let span = || repeat.expr().map(|expr| graph.site_of(node).tree.module.code.span(expr)).or(graph.span(node));
    if let Err(error) = spent
        && let Some(span) = span()
    {
        ledger.close(root, Overrun { error, span, node: worker.settings().mode.traces_unknowns().then_some(node) });
    }
    let is_over = ledger.has_overrun() && ledger.overrun(root).is_some();
    if is_over {
        worker.with_chunk(std::slice::from_ref(first), |chunk| chunk.stop_overrun());
    }
    !is_over
}

fn unknown_each(repeat: Repeat) -> [Value<'static>; 2] {
    const NUMBER: Value<'static> = Value::Unknown(&Unknown::of(&Type::Number));
    const STRING: Value<'static> = Value::Unknown(&Unknown::of(&Type::String));
    [if matches!(repeat, Repeat::Count(_)) { NUMBER } else { STRING }, Value::DYNAMIC]
}

/// How the block repeats in each instance of its module. In a module on its own, every block has one instance.
fn decide<'a>(chunk: &Chunk<'_, 'a>, repeat: Repeat, holds_back: bool, out: &mut [Repetition<'a>]) {
    let values = repeat.expr().map(|expr| chunk.evaluate(expr));
    let is_isolated = chunk.mode().isolates_modules();
    for (lane, repetition) in chunk.all_lanes().zip(out) {
        let value = values.map_or(Value::NULL, |values| as_planned(lane, values.get(lane.index)));
        let decided = match repeat {
            Repeat::Once => Ok(Some(Repetition::Once)),
            Repeat::Count(_) => count(chunk.arena, value).map_err(|why| EvalError::new(Code::InvalidCount, why)),
            Repeat::ForEach(_) => {
                for_each(value, chunk.mode()).map_err(|why| EvalError::new(Code::InvalidForEach, why))
            }
            Repeat::Enabled(_) => enabled(chunk.arena, value).map_err(|why| EvalError::new(Code::InvalidEnabled, why)),
        };
        let is_held_back = lane.is_held_back();
        match decided {
            Ok(Some(known)) if lane.is_live() && !(is_held_back && holds_back && known.len() > 0) => {
                *repetition = if is_isolated { Repetition::Once } else { known };
            }
            _ if is_held_back => {
                lane.note(Finding::Deferred { cause: Cause::Dependency, unknown: value });
                *repetition = Repetition::Undecided(lane.born(Cause::Dependency, "", Value::DYNAMIC));
            }
            _ if !lane.is_live() => {}
            Ok(_) if is_isolated => *repetition = Repetition::Once,
            Ok(_) => {
                lane.note(Finding::Deferred { cause: lane.graph().cause_of_keys(value), unknown: value });
                *repetition = Repetition::Undecided(lane.derived(value, Value::DYNAMIC));
            }
            Err(error) => {
                if let Some(expr) = repeat.expr() {
                    lane.fail_at(expr, &error);
                }
            }
        }
    }
}

/// During an apply, a `count` or `for_each` that the plan deferred stays unknown, though it may be known by now.
#[inline]
fn as_planned<'a>(lane: LaneContext<'_, 'a>, value: Value<'a>) -> Value<'a> {
    let Some(moment) = lane.chunk.settings.moment else { return value };
    match moment.expansions.get(&lane.graph().name_in(lane.node(), lane.module_path())) {
        Some(InstanceKeys::Deferred) => lane.born(Cause::Apply, "", Value::DYNAMIC),
        _ => value,
    }
}

/// `None` if the count is unknown.
fn count<'a>(arena: &Arena<'a>, value: Value<'a>) -> Result<Option<Repetition<'a>>, String> {
    if value.deep_marks().is_ephemeral() {
        return Err("A count cannot be ephemeral, since the instances are stored in the plan.".to_owned());
    }
    match arena.convert(value.bare(), &Type::Number) {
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
fn enabled<'a>(arena: &Arena<'a>, value: Value<'a>) -> Result<Option<Repetition<'a>>, String> {
    match arena.convert(value, &Type::Bool) {
        Ok(Value::Unknown(_)) => Ok(None),
        Ok(Value::Bool(is_on)) => Ok(Some(if is_on { Repetition::Once } else { Repetition::Disabled })),
        Ok(Value::Marked(_)) => Err("The plan would show it, so it cannot be sensitive or ephemeral.".to_owned()),
        _ => Err(format!("`enabled` must be true or false, but this is {}.", value.bare().kind_name())),
    }
}

/// `None` if the keys are unknown.
pub(super) fn for_each(value: Value<'_>, mode: RunMode) -> Result<Option<Repetition<'_>>, String> {
    let (collection, marks) = value.unmark();
    match collection {
        _ if marks.is_sensitive() => Err("The keys would show in addresses, so they cannot be sensitive.".to_owned()),
        _ if value.deep_marks().is_ephemeral() => {
            Err("for_each cannot be ephemeral, since the instances are stored in the plan.".to_owned())
        }
        Value::Unknown(Unknown { ty: Type::Any | Type::Map(_) | Type::Set(_) | Type::Object(_), .. }) => Ok(None),
        // Only validation holds an unknown to its type.
        Value::Unknown(_) if !mode.isolates_modules() => Ok(None),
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
