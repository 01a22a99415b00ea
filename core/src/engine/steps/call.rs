//! Module calls: their instances, and their value as a whole.

use super::{module_outputs, repeat};
use crate::address::ModuleStep;
use crate::arena::Arena;
use crate::engine::chunk::Chunk;
use crate::engine::lane::LaneContext;
use crate::engine::worker::Worker;
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{CallId, Dialect, Module, Node, Repeat};
use crate::results::{Detail, Finding, ModuleInstance, Repetition};
use crate::value::{Cause, Type, Value};

pub(super) fn run_expansion(worker: &mut Worker<'_, '_>, batch: &[NodeId], call: CallId) {
    let graph = worker.graph();
    let declared = graph.site_of(batch[0]).declared().calls.at(call);
    let expansion = repeat::expand(worker, batch, declared.repeat, false);
    let instances = worker.map_lanes(&expansion.lanes, ModuleInstance::ROOT[0], |chunk, out| {
        for (lane, instance) in chunk.all_lanes().zip(out) {
            let own = lane.own();
            let path = chunk.arena.appended(lane.module_path(), ModuleStep { name: declared.name, key: own.key() });
            *instance = ModuleInstance { path, parent: own.instance, each: own.each };
        }
    });
    for (node, range, expanded) in expansion.by_node(batch, instances) {
        let is_missing = graph.site_of(node).tree.children[call].is_err() && !worker.settings().mode.isolates_modules();
        // The node's values stand for every output of a module that could not be fetched.
        let lanes = if is_missing { &expansion.module_lanes[range] } else { &[] };
        let stand_ins = worker.map_lanes(lanes, Value::DYNAMIC, |chunk, out| {
            for (lane, value) in chunk.all_lanes().zip(out) {
                *value = lane.born(Cause::Module, "", Value::DYNAMIC);
                if !expanded.of(lane.module_instance()).is_empty() {
                    lane.note(Finding::Deferred { cause: Cause::Module, unknown: *value });
                }
            }
        });
        worker.set_result(node, stand_ins, worker.arena.alloc(Detail::Call(expanded)));
    }
    worker.recycle(expansion.module_lanes);
}

/// The value of the call as a whole, if anything reads that.
pub(super) fn join<'a>(chunk: &Chunk<'_, 'a>, call: CallId, out: &mut [Value<'a>]) {
    if !chunk.module.nodes.joined[call.index()] {
        return;
    }
    let value_in = if chunk.mode().isolates_modules() { module_outputs::all_unknown } else { whole_call };
    for (lane, value) in chunk.all_lanes().zip(out) {
        *value = value_in(lane, call);
    }
}

fn whole_call<'a>(lane: LaneContext<'_, 'a>, call: CallId) -> Value<'a> {
    let arena = lane.arena();
    let site = lane.site();
    let outputs_of = |instance: usize| match site.children[call].map(|child| &lane.graph().sites[child]) {
        Some(child) => {
            let outputs = child.declared().outputs.iter();
            let values = outputs.map(|(id, _)| lane.results()[child.node(Node::Output(id))].value(instance));
            arena.object(child.tree.module.nodes.output_shape, arena.collect(values))
        }
        None => module_outputs::of_missing_module(lane, call),
    };
    let parent = lane.module_instance();
    let expanded = lane.results().call(site.node(Node::Expansion(call)));
    let child = site.tree.children[call].as_ref().ok().map(|child| child.module);
    // OpenTofu finds a call's instances by their outputs.
    let seems_empty =
        site.declared().dialect == Dialect::Tofu && child.is_some_and(|module| module.declared.outputs.is_empty());
    let collect = |repetition: Repetition<'a>| repetition.collect(arena, expanded.range(parent).map(outputs_of));
    match (site.declared().calls[call].repeat, expanded.repetitions[parent]) {
        (_, Repetition::Count(_)) if seems_empty => Value::EMPTY_TUPLE,
        (_, Repetition::ForEach(_)) if seems_empty => Value::EMPTY_OBJECT,
        (Repeat::Enabled(_), Repetition::Once) if seems_empty => Value::NULL,
        (_, Repetition::Once) => collect(Repetition::Once),
        (_, repetition) => as_collection(arena, collect(repetition), child),
    }
}

/// The instances of a repeated call as a list or a map, if they are sure to have one type.
fn as_collection<'a>(arena: &Arena<'a>, instances: Value<'a>, child: Option<&Module<'a>>) -> Value<'a> {
    let ty = child.and_then(|module| instance_type(arena, module));
    match (instances, ty.filter(|ty| instances.children().iter().all(|instance| instance.has_type(ty)))) {
        (Value::Tuple(seq), Some(ty)) => arena.list(ty, seq.items),
        (Value::Object(record), Some(ty)) => arena.map(ty, record.keys, instances.children()),
        _ => instances,
    }
}

/// The one type of all a module's instances, if every output declares its own in full.
fn instance_type<'a>(arena: &Arena<'a>, module: &Module<'a>) -> Option<&'a Type<'a>> {
    let types = module.declared.outputs.rows.iter().map(|output| output.constraint.filter(|ty| !ty.holds_any()));
    let types: Vec<_> = types.map(|ty| Some(arena.without_optional(ty?))).collect::<Option<_>>()?;
    Some(arena.object_type(module.nodes.output_shape, arena.slice(&types)))
}
