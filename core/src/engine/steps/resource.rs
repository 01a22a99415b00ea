//! What resources of every mode share: expansion, decoding the body, and the conditions around planning.

use super::conditions::Rule;
use super::resume::{Stages, Stopped};
use crate::address::{InstanceAddress, Mode};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::{Chunk, Lane, Worker};
use crate::engine::{Detail, Expanded, Instance};
use crate::eval::{Batch, Lanes};
use crate::graph::{Binding, NodeId};
use crate::ir::{Body, Repeat, Resource, ResourceId};
use crate::job::Goal;
use crate::outcome::{Action, CheckStatus};
use crate::plan::{self, Decoder};
use crate::provider::BlockSchema;
use crate::value::{Marks, Value};

/// A resource node whose lanes have run.
#[derive(Clone, Copy)]
pub(super) struct Planned<'l, 'a> {
    pub node: NodeId,
    pub module_lanes: &'l [Lane<'a>],
    pub instances: Expanded<'a, Instance<'a>>,
}

impl<'a> Worker<'_, 'a> {
    pub(super) fn run_resource(&mut self, batch: &[NodeId], id: ResourceId) {
        let paused = &self.cohort.paused;
        if paused.is_empty() {
            return self.start_resource(batch, id);
        }
        let mut fresh = Vec::new();
        for &node in batch {
            match paused.get(&node) {
                Some(paused) => self.resume(node, id, paused),
                None => fresh.push(node),
            }
        }
        if !fresh.is_empty() {
            self.start_resource(&fresh, id);
        }
    }

    fn start_resource(&mut self, batch: &[NodeId], id: ResourceId) {
        let resource = self.cohort.graph.site_of(batch[0]).declared().resources.at(id);
        let start = self.notes_made();
        let expansion = self.expand(batch, resource.repeat, true);
        let expanded = self.notes_made();
        let instances = self.map_lanes(&expansion.lanes, Instance::UNPLANNED, |chunk, out| {
            // Roots that pin different versions of a provider have different schemas for one block.
            let schema_of = |lane: usize| chunk.site(lane).bindings[id].schema_address();
            let mut start = 0;
            while start < chunk.len() {
                let end =
                    (start + 1..chunk.len()).find(|&lane| schema_of(lane) != schema_of(start)).unwrap_or(chunk.len());
                chunk.part(start..end).resource(id, None, &mut out[start..end]);
                start = end;
            }
        });
        let stages = Stages { expansion: start..expanded, lanes: expanded..self.notes_made() };
        let nodes = || {
            let nodes = expansion.by_node(batch, instances);
            nodes.map(|(node, lanes, instances)| Planned {
                node,
                module_lanes: &expansion.module_lanes[lanes],
                instances,
            })
        };
        for planned in nodes() {
            self.finish_resource(id, planned);
        }
        self.pause(&stages, nodes());
        self.spare_lanes = expansion.module_lanes;
    }

    pub(super) fn finish_resource(
        &mut self,
        id: ResourceId,
        Planned { node, module_lanes, instances }: Planned<'_, 'a>,
    ) {
        let resource = self.cohort.graph.site_of(node).declared().resources.at(id);
        let values = self.resource_values(node, (id, resource), module_lanes, instances);
        if !resource.provisioners.is_empty() && instances.all.len() > 1 {
            self.with_chunk(&[self.lane(node, 0)], |chunk| chunk.refuse_sibling_cycle(id, &instances));
        }
        let is_managed = resource.name.mode == Mode::Managed;
        let has_departures = is_managed
            && !self.cohort.graph.stored(node).is_empty()
            && self.with_chunk(&[self.lane(node, 0)], |chunk| chunk.departures(id, &instances));
        let has_changes =
            has_departures || is_managed && instances.all.iter().any(|instance| self.cohort.is_changing(instance));
        self.set_result(node, values, self.arena.alloc(Detail::Resource { instances, has_changes }));
    }

    /// What the resource reads as in each instance of its module.
    pub(in crate::engine) fn resource_values(
        &mut self,
        node: NodeId,
        (id, resource): (ResourceId, &Resource<'a>),
        module_lanes: &[Lane<'a>],
        instances: Expanded<'a, Instance<'a>>,
    ) -> &'a [Value<'a>] {
        let value_in = |(module_instance, repetition): (usize, &crate::engine::Repetition<'a>)| {
            repetition.collect(&self.arena, instances.of(module_instance).iter().map(|instance| instance.value))
        };
        match resource.repeat {
            Repeat::Count(_) | Repeat::ForEach(_) if self.cohort.validating => {
                let marks = Marks::EPHEMERAL.when(resource.name.mode == Mode::Ephemeral);
                self.arena.slice(&[self.arena.mark(Value::DYNAMIC, marks)])
            }
            Repeat::Count(_) | Repeat::ForEach(_) | Repeat::Enabled(_)
                if self.cohort.plans_only_some(node, resource) =>
            {
                self.map_lanes(module_lanes, Value::DYNAMIC, |chunk, out| {
                    (0..).zip(out).for_each(|(lane, value)| *value = chunk.existing(lane, id, &instances));
                })
            }
            _ => self.arena.collect(instances.repetitions.iter().enumerate().map(value_in)),
        }
    }
}

impl crate::engine::Cohort<'_> {
    /// Whether a managed instance has a change. To `expand`, every one is new.
    pub(crate) fn is_changing(&self, instance: &Instance<'_>) -> bool {
        self.options.goal == Goal::Expand || instance.change.is_some_and(|change| change.action != Action::NoOp)
    }
}

impl<'a> Chunk<'_, 'a> {
    /// Every lane has the same schema. Lanes that are resumed have their bodies `evaluated` already.
    pub(super) fn resource(&self, id: ResourceId, evaluated: Option<Lanes<'_, 'a>>, out: &mut [Instance<'a>]) {
        let resource = self.module.declared.resources.at(id);
        for (lane, instance) in out.iter_mut().enumerate() {
            instance.key = self.lanes[lane].key();
            if !self.cohort.is_selected(self.lanes[lane].node, self.address(lane, resource)) {
                self.stop(lane);
                self.note_check(lane, CheckStatus::Unknown, &[]);
                instance.value = self.stored_value(lane, id);
            }
        }
        self.check(resource.lifecycle.preconditions, Rule::Precondition);
        let binding = &self.site(0).bindings[id];
        let is_only_refreshed = self.cohort.only_refreshes(resource);
        let configs = evaluated.unwrap_or_else(|| {
            let configs = if is_only_refreshed { Lanes::Same(Value::NULL) } else { self.configs(resource, binding) };
            self.live_lanes().for_each(|lane| self.hold(lane, configs.get(lane).size(), resource.body.span));
            configs
        });
        for lane in self.live_lanes() {
            let (config, instance) = (configs.get(lane), &mut out[lane]);
            match resource.name.mode {
                _ if self.cohort.validating => instance.value = self.validate(lane, id, config),
                _ if !self.can_call(binding) => instance.value = self.without_provider(lane, id, config),
                Mode::Managed if is_only_refreshed => instance.value = self.refreshed_value(lane, id),
                Mode::Managed => self.plan_managed(lane, id, config, instance),
                Mode::Action => instance.value = self.action_config(lane, id, config),
                Mode::Data | Mode::Ephemeral => self.read_data(lane, id, config, instance),
            }
            if !self.is_live(lane) {
                self.output.borrow_mut().stopped.push(Stopped { lane: self.lanes[lane], config });
            }
        }
        let is_validated = self.cohort.validating && !resource.provisioners.is_empty();
        if is_validated || !resource.lifecycle.postconditions.is_empty() {
            let values = self.scratch.alloc_slice_fill_iter(out.iter().map(|instance| instance.value));
            let planned = Chunk { own: Some(Lanes::Values(values)), ..*self };
            if is_only_refreshed {
                self.refuse_missing_self(resource, out);
            }
            planned.check(resource.lifecycle.postconditions, Rule::Postcondition);
            let steps = resource.provisioners.iter().flat_map(|step| step.connection.iter().chain([&step.body]));
            steps.chain(&resource.connection).filter(|_| is_validated).for_each(|body| _ = planned.decode(body, None));
        }
    }

    pub(super) fn address(&self, lane: usize, resource: &'a Resource<'a>) -> InstanceAddress<'a> {
        InstanceAddress { module: self.module_path(lane), resource: &resource.name, key: self.lanes[lane].key() }
    }

    /// Decodes `body` in every lane. Without a schema, the result has its arguments alone.
    pub(super) fn decode(&self, body: &Body<'a>, schema: Option<&BlockSchema<'a>>) -> Lanes<'_, 'a> {
        let evaluator = self.evaluator();
        let decoder =
            Decoder { evaluator: &evaluator, arena: self.arena, scratch: self.scratch, code: &self.module.code };
        self.settle(&evaluator, decoder.decode(body, schema, &Batch::new(self.len())))
    }

    pub(in crate::engine) fn configs(&self, resource: &Resource<'a>, binding: &Binding<'a>) -> Lanes<'_, 'a> {
        let schema = binding.typed.map(|(_, schema)| &schema.block);
        let configs = self.decode(&resource.body, schema);
        let Some(schema) = schema.filter(|_| resource.name.mode != Mode::Ephemeral) else { return configs };
        for lane in self.live_lanes().filter(|&lane| configs.get(lane).deep_marks().is_ephemeral()) {
            let stored = schema.without_write_only(self.arena, configs.get(lane));
            let mut arguments = stored.bare().as_record().into_iter().flat_map(|record| record.entries());
            if let Some((name, _)) = arguments.find(|(_, value)| value.deep_marks().is_ephemeral()) {
                let detail = format!("{name} is stored in the state, so it cannot take an ephemeral value.");
                let span = plan::span_of(&self.module.code, &resource.body, &[crate::value::PathStep::Attribute(name)]);
                self.fail(lane, span, &EvalError::new(Code::EphemeralValueInArgument, detail));
            }
        }
        configs
    }

    /// The validation lane's whole treatment of a resource.
    fn validate(&self, lane: usize, id: ResourceId, config: Value<'a>) -> Value<'a> {
        let (resource, binding) = (self.module.declared.resources.at(id), &self.site(lane).bindings[id]);
        let marks = Marks::EPHEMERAL.when(resource.name.mode == Mode::Ephemeral);
        let Some((_, schema)) = binding.typed else { return self.arena.mark(Value::DYNAMIC, marks) };
        for (path, span) in resource.lifecycle.ignore_changes {
            if let Err(detail) = plan::check_traversal(&schema.block, path) {
                self.fail(lane, *span, &EvalError::new(Code::InvalidIgnoreChanges, detail));
            }
        }
        if self.can_call(binding) {
            self.ask(lane, id, config, |remote| remote.validate(config));
        }
        self.arena.mark(self.arena.unknown(schema.block.ty), marks)
    }
}
