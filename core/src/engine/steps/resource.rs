//! What resources of every mode share: expansion, decoding the body, and the conditions around planning.

use super::resume::{self, Stages, Stopped};
use super::{
    ResourceInstance, action, conditions, data, existing, in_process, managed, orphans, repeat, schemaless, siblings,
};
use crate::address::Mode;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::Lane;
use crate::engine::worker::Worker;
use crate::eval::Lanes;
use crate::graph::{Binding, NodeId};
use crate::ir::{Repeat, Resource, ResourceId};
use crate::outcome::CheckStatus;
use crate::plan;
use crate::results::{Detail, Expanded, Instance, Repetition};
use crate::value::{Marks, PathStep, Value};

/// A resource node whose lanes have run.
#[derive(Clone, Copy)]
pub(in crate::engine) struct ResourceNode<'l, 'a> {
    pub node: NodeId,
    pub module_lanes: &'l [Lane<'a>],
    pub instances: Expanded<'a, Instance<'a>>,
}

pub(super) fn run(worker: &mut Worker<'_, '_>, batch: &[NodeId], id: ResourceId) {
    if batch.iter().all(|&node| worker.paused(node).is_none()) {
        return start(worker, batch, id);
    }
    let mut fresh = Vec::new();
    for &node in batch {
        match worker.paused(node) {
            Some(paused) => resume::resume(worker, node, id, paused),
            None => fresh.push(node),
        }
    }
    if !fresh.is_empty() {
        start(worker, &fresh, id);
    }
}

fn start(worker: &mut Worker<'_, '_>, batch: &[NodeId], id: ResourceId) {
    let resource = worker.graph().site_of(batch[0]).declared().resources.at(id);
    let first_note = worker.notes_made();
    let expansion = repeat::expand(worker, batch, resource.repeat, true);
    let expanded = worker.notes_made();
    let instances = worker.map_lanes(&expansion.lanes, Instance::UNPLANNED, |chunk, out| {
        // Roots that pin different versions of a provider have different schemas for one block.
        let schema_of = |lane: &Lane<'_>| chunk.results.graph.sites[lane.site].bindings[id].schema_address();
        let mut start = 0;
        for same_schema in chunk.lanes.chunk_by(|a, b| a.site == b.site || schema_of(a) == schema_of(b)) {
            let end = start + same_schema.len();
            plan_instances(&chunk.part(start..end), id, None, &mut out[start..end]);
            start = end;
        }
    });
    let stages = Stages { expansion: first_note..expanded, lanes: expanded..worker.notes_made() };
    let nodes = || {
        expansion.by_node(batch, instances).map(|(node, lanes, instances)| ResourceNode {
            node,
            module_lanes: &expansion.module_lanes[lanes],
            instances,
        })
    };
    for node in nodes() {
        finish(worker, id, node);
    }
    resume::pause(worker, &stages, nodes());
    worker.recycle(expansion.module_lanes);
}

/// Does what concerns a node as a whole, and sets its result.
pub(super) fn finish<'a>(worker: &mut Worker<'_, 'a>, id: ResourceId, planned: ResourceNode<'_, 'a>) {
    let ResourceNode { node, instances, .. } = planned;
    let resource = worker.graph().site_of(node).declared().resources.at(id);
    let values = whole_values(worker, id, planned);
    let first_lane = [worker.lane(node, 0)];
    if !resource.provisioners.is_empty() && instances.all.len() > 1 {
        worker.with_chunk(&first_lane, |chunk| siblings::refuse_cycle(chunk.lane(0), id, &instances));
    }
    let has_changes = resource.name.mode == Mode::Managed && {
        let has_orphans = !worker.graph().stored(node).is_empty()
            && worker.with_chunk(&first_lane, |chunk| orphans::plan_beside(chunk.lane(0), id, &instances));
        has_orphans || instances.all.iter().any(|instance| instance.is_changing(worker.settings().mode))
    };
    worker.set_result(node, values, worker.arena.alloc(Detail::Resource { instances, has_changes }));
}

/// What the resource reads as in each instance of its module.
pub(in crate::engine) fn whole_values<'a>(
    worker: &mut Worker<'_, 'a>,
    id: ResourceId,
    ResourceNode { node, module_lanes, instances }: ResourceNode<'_, 'a>,
) -> &'a [Value<'a>] {
    let resource = worker.graph().site_of(node).declared().resources.at(id);
    let mode = worker.settings().mode;
    let plans_only_some = mode.only_refreshes(resource.name.mode) || worker.graph().nodes[node].is_targeted;
    match resource.repeat {
        Repeat::Count(_) | Repeat::ForEach(_) if mode.isolates_modules() => {
            worker.arena.slice(&[worker.arena.mark(Value::DYNAMIC, marks_of(resource))])
        }
        Repeat::Count(_) | Repeat::ForEach(_) | Repeat::Enabled(_) if plans_only_some => {
            worker.map_lanes(module_lanes, Value::DYNAMIC, |chunk, out| {
                for (lane, value) in chunk.all_lanes().zip(out) {
                    *value = existing::whole_resource(lane, id, &instances);
                }
            })
        }
        _ if !worker.settings().is_read(worker.graph().site_of(node).tree.module, id) => &[],
        _ => {
            let value_in = |(module_instance, repetition): (usize, &Repetition<'a>)| {
                repetition.collect(&worker.arena, instances.of(module_instance).iter().map(|instance| instance.value))
            };
            worker.arena.collect(instances.repetitions.iter().enumerate().map(value_in))
        }
    }
}

/// Every lane has the same schema. Lanes that are resumed have their bodies `evaluated` already.
pub(super) fn plan_instances<'a>(
    chunk: &Chunk<'_, 'a>,
    id: ResourceId,
    evaluated: Option<Lanes<'_, 'a>>,
    out: &mut [Instance<'a>],
) {
    let resource = chunk.module.declared.resources.at(id);
    let mode = chunk.mode();
    for (lane, planned) in chunk.all_lanes().zip(out.iter_mut()) {
        planned.key = lane.own().key();
        if !chunk.settings.options.targets.is_empty() {
            leave_if_not_targeted(&ResourceInstance::new(lane, id), planned);
        }
    }
    conditions::check_preconditions(chunk, resource);
    let is_only_refreshed = mode.only_refreshes(resource.name.mode);
    let configs = match evaluated {
        Some(configs) => configs,
        None if is_only_refreshed => Lanes::Same(Value::NULL),
        None => {
            let configs = configs(chunk, resource, &chunk.lane(0).site().bindings[id]);
            chunk.live_lanes().for_each(|lane| lane.hold(configs.contents(lane.index).size(), resource.body.span));
            configs
        }
    };
    let mut in_process = (None, None);
    for lane in chunk.live_lanes() {
        if let Some(configs) = configs.as_struct() {
            if in_process.0 != Some(lane.node()) {
                in_process = (Some(lane.node()), in_process::Planner::of(lane, id));
            }
            if in_process.1.as_ref().is_some_and(|planner| planner.plan(lane, configs, &mut out[lane.index])) {
                continue;
            }
        }
        let instance = ResourceInstance::new(lane, id);
        let config = configs.get(lane.index);
        plan_instance(&instance, config, &mut out[lane.index]);
        if !lane.is_live() {
            chunk.output.borrow_mut().stopped.push(Stopped { lane: *lane.own(), config });
        }
    }
    check_planned(chunk, id, out);
}

fn leave_if_not_targeted<'a>(instance: &ResourceInstance<'_, 'a>, out: &mut Instance<'a>) {
    if !instance.is_selected() {
        instance.lane.stop();
        conditions::note_status(instance.lane, CheckStatus::Unknown, &[]);
        out.value = existing::stored_value(instance);
    }
}

fn plan_instance<'a>(instance: &ResourceInstance<'_, 'a>, config: Value<'a>, out: &mut Instance<'a>) {
    let mode = instance.lane.mode();
    match instance.resource.name.mode {
        _ if mode.isolates_modules() => out.value = validate(instance, config),
        _ if !instance.can_call_provider() && !instance.is_read() => {}
        _ if !instance.can_call_provider() => out.value = schemaless::value(instance, config),
        kind if mode.only_refreshes(kind) => out.value = existing::refreshed_value(instance),
        Mode::Managed => managed::plan(instance, config, out),
        Mode::Action => out.value = action::validate(instance, config),
        Mode::Data | Mode::Ephemeral => data::read(instance, config, out),
    }
}

/// Evaluates what may read `self`: the postconditions and, in validation, the provisioners.
fn check_planned<'a>(chunk: &Chunk<'_, 'a>, id: ResourceId, instances: &[Instance<'a>]) {
    let resource = chunk.module.declared.resources.at(id);
    let checks_provisioners = chunk.mode().isolates_modules() && !resource.provisioners.is_empty();
    if !checks_provisioners && resource.lifecycle.postconditions.is_empty() {
        return;
    }
    let values = Lanes::Values(chunk.scratch.alloc_slice_fill_iter(instances.iter().map(|instance| instance.value)));
    if resource.name.mode == Mode::Managed && chunk.mode().only_updates_state() {
        existing::refuse_missing_self(chunk, id, instances);
    }
    conditions::check_postconditions(chunk, resource, values);
    if checks_provisioners {
        let planned = Chunk { own: Some(values), ..*chunk };
        let steps = resource.provisioners.iter().flat_map(|step| step.connection.iter().chain([&step.body]));
        for body in steps.chain(&resource.connection) {
            planned.decode(body, None);
        }
    }
}

/// The resource's body in each lane.
pub(in crate::engine) fn configs<'c, 'a>(
    chunk: &'c Chunk<'_, 'a>,
    resource: &Resource<'a>,
    binding: &Binding<'a>,
) -> Lanes<'c, 'a> {
    let schema = binding.typed.map(|(_, schema)| &schema.block);
    let configs = chunk.decode(&resource.body, schema);
    let Some(schema) = schema.filter(|_| resource.name.mode != Mode::Ephemeral) else { return configs };
    for lane in chunk.live_lanes().filter(|lane| configs.contents(lane.index).marks().is_ephemeral()) {
        let stored = schema.without_write_only(chunk.arena, configs.get(lane.index));
        let mut arguments = stored.bare().as_record().into_iter().flat_map(|record| record.entries());
        if let Some((name, _)) = arguments.find(|(_, value)| value.deep_marks().is_ephemeral()) {
            let detail = format!("{name} is stored in the state, so it cannot take an ephemeral value.");
            let span = plan::span_of(&chunk.module.code, &resource.body, &[PathStep::Attribute(name)]);
            lane.fail(span, &EvalError::new(Code::EphemeralValueInArgument, detail));
        }
    }
    configs
}

/// All that validation does with a resource.
fn validate<'a>(instance: &ResourceInstance<'_, 'a>, config: Value<'a>) -> Value<'a> {
    let arena = instance.lane.arena();
    let marks = marks_of(instance.resource);
    let Some(schema) = instance.schema() else { return arena.mark(Value::DYNAMIC, marks) };
    for (path, span) in instance.resource.lifecycle.ignore_changes {
        if let Err(detail) = plan::check_traversal(schema, path) {
            instance.lane.fail(*span, &EvalError::new(Code::InvalidIgnoreChanges, detail));
        }
    }
    if instance.can_call_provider() {
        instance.ask(config, |remote| remote.validate(config));
    }
    arena.mark(arena.unknown(schema.ty), marks)
}

pub(super) fn marks_of(resource: &Resource<'_>) -> Marks {
    Marks::EPHEMERAL.when(resource.name.mode == Mode::Ephemeral)
}
