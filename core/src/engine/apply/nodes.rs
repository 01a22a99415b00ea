//! Evaluates the configuration's nodes again with final values, and holds their instances and outputs to the plan.

use hashbrown::HashMap;

use super::{Applier, TaskResult, Unfinished};
use crate::address::{Address, InstanceAddress, Key, Mode};
use crate::apply::{Edit, InstanceKeys};
use crate::arena::Arena;
use crate::diagnostic::{Code, Severity};
use crate::engine::gather::saving::instance_keys;
use crate::engine::lane::Lane;
use crate::engine::steps::repeat::{self, Expansion};
use crate::engine::steps::resource::{self, ResourceNode};
use crate::engine::steps::{self, conditions};
use crate::engine::worker::{WaveOutput, Worker};
use crate::eval::Lanes;
use crate::graph::NodeId;
use crate::ir::{Node, OutputId, Resource, ResourceId};
use crate::plan::Stored;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Detail, Instance, Repetition, Status};
use crate::state::StoredOutput;
use crate::value::{Cause, Value};

/// A resource whose instances are being applied.
pub(super) struct Opened<'a> {
    pub id: ResourceId,
    pub resource: &'a Resource<'a>,
    expansion: Expansion<'a>,
    ordinals: HashMap<InstanceAddress<'a>, usize>,
    /// `None` until an instance has its final value.
    instances: Vec<Option<Instance<'a>>>,
    /// What its objects are stored with, once one has needed it.
    pub dependencies: Option<&'a [Address<'a>]>,
}

impl<'a> Opened<'a> {
    pub fn lane(&self, address: InstanceAddress<'a>) -> Option<Lane<'a>> {
        Some(self.expansion.lanes[*self.ordinals.get(&address)?])
    }

    pub fn settle(&mut self, lane: Lane<'a>, instance: Instance<'a>) {
        self.instances[lane.ordinal as usize] = Some(instance);
    }

    /// The resource in one instance of its module. `value` is given each key, and the final value if there is one.
    pub fn value_so_far(
        &self,
        arena: &Arena<'a>,
        module_instance: u32,
        value: impl Fn(Key<'a>, Option<Value<'a>>) -> Value<'a>,
    ) -> Value<'a> {
        let Expansion { lanes, repetitions, .. } = &self.expansion;
        let first_of = |instance| lanes.partition_point(|lane| lane.instance < instance);
        let values = (first_of(module_instance)..first_of(module_instance + 1))
            .map(|at| value(lanes[at].key(), self.instances[at].map(|instance| instance.value)));
        repetitions[module_instance as usize].collect(arena, values)
    }
}

impl<'a> Applier<'_, 'a> {
    pub(super) fn start(&mut self, node: NodeId) -> TaskResult {
        self.cohort.inherit(node);
        let site = *self.cohort.results.graph.site_of(node);
        match self.cohort.results.graph.nodes[node].node {
            Node::Resource(id) => return self.open(node, id),
            _ => self.evaluate(node, |worker| steps::run_batch(worker, &[node]))?,
        }
        match self.cohort.results.graph.nodes[node].node {
            Node::Expansion(_) => self.check_instance_keys(node, self.cohort.results.call(node).repetitions),
            Node::Output(id) if site.caller.is_none() => self.store_output(node, id),
            _ => Ok(()),
        }
    }

    /// Runs `work` as a wave of its own.
    fn evaluate<T>(&mut self, node: NodeId, work: impl FnOnce(&mut Worker<'_, 'a>) -> T) -> TaskResult<T> {
        let mut worker = Worker::new(&self.cohort, WaveOutput::default());
        let result = work(&mut worker);
        let mut output = worker.finish();
        match self.cohort.commit(&mut output).is_empty() {
            false => Err(Unfinished::Pending),
            true if self.cohort.results[node].status == Status::Failed => Err(Unfinished::Failed),
            true => Ok(result),
        }
    }

    fn open(&mut self, node: NodeId, id: ResourceId) -> TaskResult {
        let resource = self.cohort.results.graph.site_of(node).declared().resources.at(id);
        if resource.name.mode == Mode::Ephemeral {
            return self.evaluate(node, |worker| steps::run_batch(worker, &[node]));
        }
        let expansion = self.evaluate(node, |worker| repeat::expand(worker, &[node], resource.repeat, true))?;
        self.check_instance_keys(node, expansion.repetitions)?;
        let modules = self.cohort.results.instances[self.cohort.results.graph.nodes[node].site];
        let address = |lane: &Lane<'a>| InstanceAddress {
            module: modules[lane.instance as usize].path,
            resource: &resource.name,
            key: lane.key(),
        };
        let ordinals = expansion.lanes.iter().map(address).zip(0..).collect();
        let instances = vec![None; expansion.lanes.len()];
        self.opened.insert(node, Opened { id, resource, expansion, ordinals, instances, dependencies: None });
        Ok(())
    }

    /// Gives the resource its value. Its changes are made by now, and its other instances are as the plan found them.
    pub(super) fn end(&mut self, node: NodeId) -> TaskResult {
        let Some(mut opened) = self.opened.remove(&node) else { return Ok(()) };
        let mut progress = Ok(());
        for index in (0..opened.instances.len()).filter(|&index| opened.instances[index].is_none()).collect::<Vec<_>>()
        {
            let lane = opened.expansion.lanes[index];
            match self.unchanged(lane, opened.resource) {
                Ok(value) => opened.settle(lane, Instance { key: lane.key(), value, change: None }),
                Err(Unfinished::Failed) => progress = Err(Unfinished::Failed),
                Err(Unfinished::Pending) if progress.is_ok() => {
                    self.opened.insert(node, opened);
                    return Err(Unfinished::Pending);
                }
                Err(Unfinished::Pending) => {}
            }
        }
        progress?;
        let Opened { id, expansion, .. } = &opened;
        let all = self.arena.slice(&opened.instances.iter().flatten().copied().collect::<Vec<_>>());
        let ended = self.evaluate(node, |worker| {
            for (node, module_lanes, instances) in expansion.by_node(&[node], all) {
                let module_lanes = &expansion.module_lanes[module_lanes];
                let values = resource::whole_values(worker, *id, ResourceNode { node, module_lanes, instances });
                worker.set_result(node, values, worker.arena.alloc(Detail::Resource { instances, has_changes: false }));
            }
        });
        if let Err(Unfinished::Pending) = ended {
            self.opened.insert(node, opened);
        }
        ended
    }

    fn unchanged(&mut self, lane: Lane<'a>, resource: &'a Resource<'a>) -> TaskResult<Value<'a>> {
        let module = self.cohort.results.instances[lane.site][lane.instance as usize].path;
        let address = InstanceAddress { module, resource: &resource.name, key: lane.key() };
        let stored = self.prior.get(&(address, None)).map(|&object| Stored { object, previous: None });
        self.attempt(lane, |lane| {
            let schema = lane.graph().binding(lane.node())?.typed?.1;
            let value = stored.and_then(|stored| stored.decode(lane.arena(), schema));
            let value = value.unwrap_or_else(|| lane.born(Cause::Apply, "", Value::DYNAMIC));
            if lane.graph().is_selected(lane.node(), address) && lane.mode().enforces_lifecycle() {
                conditions::check_preconditions(lane.chunk, resource);
                conditions::check_postconditions(lane.chunk, resource, Lanes::Same(value));
            }
            Some(value)
        })
    }

    fn check_instance_keys(&mut self, node: NodeId, repetitions: &[Repetition<'a>]) -> TaskResult {
        let planned = &self.assignment.saved.expansions;
        let differs = |(name, keys): &(String, InstanceKeys)| planned.get(name) != Some(keys);
        let Some((name, _)) = instance_keys(&self.cohort.results, node, repetitions).find(differs) else {
            return Ok(());
        };
        let detail =
            format!("{name} no longer has the instances that the plan showed, so it was left alone. Plan again.");
        self.report_diagnostic(RawDiagnostic::error(self.place_of(node), Code::InstancesContradictPlan, detail))
    }

    fn store_output(&mut self, node: NodeId, id: OutputId) -> TaskResult {
        let output = self.cohort.results.graph.site_of(node).declared().outputs.at(id);
        let value = self.cohort.results[node].value(0);
        // It rests on a block that is deferred, or outside the targets.
        let Some(planned) = self.assignment.saved.outputs.get(output.name).filter(|_| !value.holds_unknown()) else {
            return Ok(());
        };
        if let Err(place) = planned.check(&self.arena, value, None) {
            let detail = format!("output.{}{place} has another value than the plan showed.", output.name);
            let severity = if self.has_tolerated { Severity::Warning } else { Severity::Error };
            self.report_diagnostic(
                RawDiagnostic::error(self.place_of(node), Code::ValueContradictsPlan, detail).with_severity(severity),
            )?;
        }
        let value = self.arena.unmark_deep(value);
        self.stage.edit(Edit::Output(StoredOutput { name: output.name, value, sensitive: output.sensitive }));
        Ok(())
    }

    pub(super) fn place_of(&self, node: NodeId) -> At<'a> {
        let graph = &self.cohort.results.graph;
        graph.span(node).map_or(At::Nowhere, |span| At::Span(graph.nodes[node].site, span))
    }
}
