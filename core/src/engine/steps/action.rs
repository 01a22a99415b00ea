//! `action` blocks, and the invocations that the changes of a plan trigger.

use super::provider_instance::Whose;
use super::remote::Topic;
use crate::address::{InstanceAddress, Key};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::{Chunk, Lane, Worker};
use crate::engine::{Detail, Finding, Repetition};
use crate::graph::NodeId;
use crate::ir::{ActionTrigger, Body, Event, Expr, Node, ResourceId, TriggeredAction};
use crate::outcome::{Action, Invocation};
use crate::value::{Type, Value};

impl<'a> Worker<'_, 'a> {
    /// A trigger has one lane for each instance of its resource.
    pub(super) fn run_action_trigger(&mut self, batch: &[NodeId], trigger: &'a ActionTrigger<'a>) {
        let mut lanes = Vec::new();
        for &node in batch {
            let resource = self.cohort.graph.site_of(node).node(Node::Resource(trigger.resource));
            let instances = self.cohort.resource_result(resource);
            for (module_instance, repetition) in instances.repetitions.iter().enumerate() {
                lanes.extend(instances.range(module_instance).enumerate().map(|(index, ordinal)| Lane {
                    ordinal: ordinal as u32,
                    each: repetition.each(index),
                    ..self.lane(node, module_instance as u32)
                }));
            }
            self.set_result(node, &[], &Detail::None);
        }
        if !self.cohort.validating {
            self.map_lanes(&lanes, (), |chunk, _| {
                (0..chunk.len()).for_each(|lane| chunk.part(lane..lane + 1).action_trigger(trigger));
            });
        }
    }
}

impl<'a> Chunk<'_, 'a> {
    /// An action reads as its arguments. Its provider plans it only when something triggers it.
    pub(super) fn action_config(&self, lane: usize, id: ResourceId, config: Value<'a>) -> Value<'a> {
        self.ask(lane, id, config, |remote| remote.validate(config));
        config
    }

    /// The chunk has one lane.
    fn action_trigger(&self, trigger: &ActionTrigger<'a>) {
        let resource = self.site(0).node(Node::Resource(trigger.resource));
        let change = self.cohort.resource_result(resource).all[self.lanes[0].ordinal as usize].change;
        let fires_on = |event: &Event| match change.map(|change| change.action) {
            Some(Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete) => event.is_creation(),
            Some(Action::Update) => !event.is_creation(),
            _ => false,
        };
        let is_firing = trigger.events.iter().any(fires_on) && trigger.condition.is_none_or(|test| self.allows(test));
        for (action_index, triggered) in trigger.actions.iter().enumerate() {
            let Some((action, config)) = self.triggered_instance(triggered).filter(|_| is_firing) else { continue };
            let Some(action_type) = self.site(0).bindings[triggered.action].resource_type() else { continue };
            let Some(config) = self.plan_action(triggered, action, config) else { continue };
            for event in trigger.events.iter().copied().filter(fires_on) {
                if event.is_before() {
                    self.refuse_reading_trigger(triggered, resource);
                }
                let invocation = Invocation {
                    action,
                    action_type,
                    config,
                    resource: self.address(0, self.module.declared.resources.at(trigger.resource)),
                    event,
                    trigger_index: trigger.position,
                    action_index,
                };
                self.note(0, Finding::Invocation(self.arena.alloc(invocation)));
            }
        }
    }

    fn allows(&self, condition: Expr) -> bool {
        let detail = match self.arena.convert(self.evaluate(condition).get(0).bare(), &Type::Bool) {
            _ if !self.is_live(0) => return false,
            Ok(Value::Bool(holds)) => return holds,
            Ok(Value::Null(_)) => return false,
            // It may hold once the deferred block is planned, and an apply must not pass over the action then.
            Ok(_) if self.is_held_back(0) => return true,
            Ok(_) => "It is unknown until apply, but a plan must list the actions that it invokes.",
            Err(_) => "It must be true or false.",
        };
        self.fail(0, self.module.code.span(condition), &EvalError::new(Code::InvalidCondition, detail));
        false
    }

    /// The address and the arguments of the instance that `triggered` names. Those of a deferred action are unknown.
    fn triggered_instance(&self, triggered: &TriggeredAction) -> Option<(InstanceAddress<'a>, Value<'a>)> {
        let key = triggered.key.map_or(Some(Key::None), |key| Key::of(self.evaluate(key).get(0).bare()));
        self.live_lanes().next()?;
        let resource = &self.module.declared.resources.at(triggered.action).name;
        let address = InstanceAddress { module: self.module_path(0), resource, key: key.unwrap_or_default() };
        let instances = self.cohort.resource_result(self.site(0).node(Node::Resource(triggered.action)));
        let module_instance = self.lanes[0].instance as usize;
        if let Some(&Repetition::Undecided(unknown)) = instances.repetitions.get(module_instance) {
            return Some((address, unknown));
        }
        let found = key.and_then(|key| instances.find(module_instance, key, |instance| instance.key));
        if found.is_none() {
            let detail = format!("The instances of {resource} do not include {address}.");
            self.fail(0, triggered.span, &EvalError::new(Code::UnknownActionInstance, detail));
        }
        Some((address, instances.all[found?].value))
    }

    /// The arguments as a plan shows them.
    fn plan_action(
        &self,
        triggered: &TriggeredAction,
        action: InstanceAddress<'a>,
        config: Value<'a>,
    ) -> Option<Value<'a>> {
        if !config.is_known() {
            return Some(config);
        }
        let place = Body { attributes: &[], blocks: &[], span: triggered.span };
        let topic = Topic { body: Some(&place), address: Some(action), config };
        let binding = &self.site(0).bindings[triggered.action];
        self.ask_for(Whose::Lane, 0, binding, topic, |remote| remote.plan_action(config))
    }

    fn refuse_reading_trigger(&self, triggered: &TriggeredAction, resource: NodeId) {
        let graph = &self.cohort.graph;
        let action = self.site(0).node(Node::Resource(triggered.action));
        if graph.ancestors([action]).contains(&resource) {
            let detail = format!("{} needs {}, so it cannot come before it.", graph.name(action), graph.name(resource));
            self.fail(0, triggered.span, &EvalError::new(Code::DependencyCycle, detail));
        }
    }
}
