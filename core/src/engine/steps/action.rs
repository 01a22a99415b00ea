//! `action` blocks, and the invocations that the changes of a plan trigger.

use super::ResourceInstance;
use super::remote::{self, Topic, Whose};
use crate::address::{InstanceAddress, Key};
use crate::diagnostic::{Code, EvalError};
use crate::engine::lane::{Lane, LaneContext};
use crate::engine::worker::Worker;
use crate::graph::NodeId;
use crate::ir::{ActionTrigger, Body, Event, Expr, Node, TriggeredAction};
use crate::outcome::{Action, Invocation};
use crate::results::{Detail, Finding, Repetition};
use crate::value::{Type, Value};

/// An action reads as its arguments. Its provider plans it only when something triggers it.
pub(super) fn validate<'a>(action: &ResourceInstance<'_, 'a>, config: Value<'a>) -> Value<'a> {
    action.ask(config, |remote| remote.validate(config));
    config
}

/// A trigger has one lane for each instance of its resource.
pub(super) fn run_trigger<'a>(worker: &mut Worker<'_, 'a>, batch: &[NodeId], trigger: &'a ActionTrigger<'a>) {
    let mut lanes = Vec::new();
    for &node in batch {
        let instances = worker.results().resource(worker.graph().site_of(node).node(Node::Resource(trigger.resource)));
        for (module_instance, repetition) in instances.repetitions.iter().enumerate() {
            lanes.extend(instances.range(module_instance).enumerate().map(|(index, ordinal)| Lane {
                ordinal: ordinal as u32,
                each: repetition.each(index),
                ..worker.lane(node, module_instance as u32)
            }));
        }
        worker.set_result(node, &[], &Detail::None);
    }
    if !worker.settings().mode.isolates_modules() {
        worker.map_lanes(&lanes, (), |chunk, _| chunk.all_lanes().for_each(|lane| invoke(lane, trigger)));
    }
}

fn invoke<'a>(lane: LaneContext<'_, 'a>, trigger: &ActionTrigger<'a>) {
    let resource = lane.site().node(Node::Resource(trigger.resource));
    let change = lane.results().resource(resource).all[lane.own().ordinal as usize].change;
    let fires_on = |event: &Event| match change.map(|change| change.action) {
        Some(Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete) => event.is_creation(),
        Some(Action::Update) => !event.is_creation(),
        _ => false,
    };
    let is_firing = trigger.events.iter().any(fires_on) && trigger.condition.is_none_or(|test| allows(lane, test));
    for (action_index, triggered) in trigger.actions.iter().enumerate() {
        let Some((action, config)) = triggered_instance(lane, triggered).filter(|_| is_firing) else { continue };
        let Some(action_type) = lane.site().bindings[triggered.action].resource_type() else { continue };
        let Some(config) = plan(lane, triggered, action, config) else { continue };
        for event in trigger.events.iter().copied().filter(fires_on) {
            if event.is_before() {
                refuse_reading_trigger(lane, triggered, resource);
            }
            let invocation = Invocation {
                action,
                action_type,
                config,
                resource: ResourceInstance::new(lane, trigger.resource).address,
                event,
                trigger_index: trigger.position,
                action_index,
            };
            lane.note(Finding::Invocation(lane.arena().alloc(invocation)));
        }
    }
}

fn allows(lane: LaneContext<'_, '_>, condition: Expr) -> bool {
    let Some(value) = lane.try_evaluate(condition) else { return false };
    let detail = match lane.arena().convert(value.bare(), &Type::Bool) {
        Ok(Value::Bool(holds)) => return holds,
        Ok(Value::Null(_)) => return false,
        // It may hold once the deferred block is planned, and an apply must not pass over the action then.
        Ok(_) if lane.is_held_back() => return true,
        Ok(_) => "It is unknown until apply, but a plan must list the actions that it invokes.",
        Err(_) => "It must be true or false.",
    };
    lane.fail_at(condition, &EvalError::new(Code::InvalidCondition, detail));
    false
}

/// The address and the arguments of the instance that `triggered` names. Those of a deferred action are unknown.
fn triggered_instance<'a>(
    lane: LaneContext<'_, 'a>,
    triggered: &TriggeredAction,
) -> Option<(InstanceAddress<'a>, Value<'a>)> {
    let key = triggered.key.map_or(Some(Key::None), |key| Key::of(lane.evaluate(key).bare()));
    if !lane.is_live() {
        return None;
    }
    let resource = &lane.module().declared.resources.at(triggered.action).name;
    let address = InstanceAddress { module: lane.module_path(), resource, key: key.unwrap_or_default() };
    let instances = lane.results().resource(lane.site().node(Node::Resource(triggered.action)));
    if let Some(&Repetition::Undecided(unknown)) = instances.repetitions.get(lane.module_instance()) {
        return Some((address, unknown));
    }
    let found = key.and_then(|key| instances.find(lane.module_instance(), key, |instance| instance.key));
    if found.is_none() {
        let detail = format!("The instances of {resource} do not include {address}.");
        lane.fail(triggered.span, &EvalError::new(Code::UnknownActionInstance, detail));
    }
    Some((address, instances.all[found?].value))
}

/// The arguments as a plan shows them.
fn plan<'a>(
    lane: LaneContext<'_, 'a>,
    triggered: &TriggeredAction,
    action: InstanceAddress<'a>,
    config: Value<'a>,
) -> Option<Value<'a>> {
    if !config.is_known() {
        return Some(config);
    }
    let place = Body { attributes: &[], blocks: &[], span: triggered.span };
    let topic = Topic { body: Some(&place), address: Some(action), config };
    remote::ask(lane, Whose::Lane, &lane.site().bindings[triggered.action], topic, |remote| remote.plan_action(config))
}

fn refuse_reading_trigger(lane: LaneContext<'_, '_>, triggered: &TriggeredAction, resource: NodeId) {
    let graph = lane.graph();
    let action = lane.site().node(Node::Resource(triggered.action));
    if graph.ancestors([action]).contains(&resource) {
        let detail = format!("{} needs {}, so it cannot come before it.", graph.name(action), graph.name(resource));
        lane.fail(triggered.span, &EvalError::new(Code::DependencyCycle, detail));
    }
}
