//! The evaluated configuration of each managed instance, for an inventory.
//!
//! The bodies are evaluated again once the waves are over, so that no other run pays for keeping them.

use std::collections::VecDeque;
use std::sync::Arc;

use hashbrown::HashMap;

use super::Cohort;
use super::chunk::overrun_of;
use super::lane::Lane;
use super::worker::{WaveOutput, Worker};
use crate::address::{InstanceAddress, Key, Mode, ModulePath, ModuleStep};
use crate::diagnostic::Place;
use crate::eval::Batch;
use crate::graph::{NodeId, RootId, SiteId};
use crate::ir::{Node, ResourceId};
use crate::outcome::{Configured, Outcome, Verdict};
use crate::plan::{Decoder, constants_of, mark_secrets};
use crate::results::Repetition;
use crate::value::Value;

/// One resource block, in all the instances of its module that are known.
struct Evaluated<'a> {
    place: Arc<Place>,
    /// In the order of the module's instances.
    lanes: Vec<Lane<'a>>,
    values: &'a [Value<'a>],
}

pub(super) fn add_configurations<'a>(cohort: &Cohort<'a>, root: RootId, outcome: &mut Outcome<'a>) {
    if outcome.verdict == Verdict::Failed {
        return;
    }
    let mut lister =
        Lister { worker: Worker::new(cohort, WaveOutput::default()), blocks: HashMap::new(), listed: Vec::new() };
    let graph = &cohort.results.graph;
    // A level of modules at a time, which is address order. A call whose instances are unknown has one with no number.
    let mut modules: VecDeque<(SiteId, Option<usize>, ModulePath<'a>)> =
        [(graph.roots[root].site(), Some(0), &[][..])].into();
    while let Some((id, instance, path)) = modules.pop_front() {
        let site = &graph.sites[id];
        for (resource, _) in site.declared().resources.iter().filter(|(_, it)| it.name.mode == Mode::Managed) {
            lister.list(site.node(Node::Resource(resource)), resource, instance, path);
        }
        for (call, child) in site.children.iter().filter_map(|(call, child)| Some((call, (*child)?))) {
            let called = cohort.results.call(site.node(Node::Expansion(call)));
            match instance.filter(|&instance| is_decided(called.repetitions.get(instance))) {
                Some(instance) => {
                    modules.extend(called.range(instance).map(|at| (child, Some(at), called.all[at].path)))
                }
                None => {
                    let step = ModuleStep { name: site.declared().calls[call].name, key: Key::None };
                    modules.push_back((child, None, lister.worker.arena.appended(path, step)));
                }
            }
        }
    }
    lister.worker.finish();
    match overrun_of(graph, &cohort.ledger, root) {
        None => outcome.configured = lister.listed,
        Some(error) => {
            outcome.diagnostics.push(error.resolve(graph));
            outcome.verdict = Verdict::Failed;
        }
    }
}

fn is_decided(repetition: Option<&Repetition<'_>>) -> bool {
    !matches!(repetition, None | Some(Repetition::Undecided(_)))
}

struct Lister<'c, 'a> {
    worker: Worker<'c, 'a>,
    blocks: HashMap<NodeId, Evaluated<'a>>,
    listed: Vec<Configured<'a>>,
}

impl<'a> Lister<'_, 'a> {
    /// Adds what the block at `node` has in the module instance at `module`.
    fn list(&mut self, node: NodeId, id: ResourceId, instance: Option<usize>, module: ModulePath<'a>) {
        let site = self.worker.graph().site_of(node);
        let resource = site.declared().resources.at(id);
        let repetitions = self.worker.results().resource(node).repetitions;
        let block = &*self.blocks.entry(node).or_insert_with(|| evaluate(&mut self.worker, node, id));
        let arena = &self.worker.arena;
        let schema = site.bindings[id].typed.map(|(_, schema)| &schema.block);
        let has_unknown_instances = !instance.is_some_and(|instance| is_decided(repetitions.get(instance)));
        let configured = |key, values| Configured {
            address: InstanceAddress { module, resource: &resource.name, key },
            place: block.place.clone(),
            has_unknown_instances,
            values: mark_secrets(arena, resource.name.type_name, schema, values),
        };
        let Some(instance) = instance else {
            return self
                .listed
                .push(configured(Key::None, constants_of(arena, &site.tree.module.code, &resource.body)));
        };
        let first = block.lanes.partition_point(|lane| (lane.instance as usize) < instance);
        let lanes = block.lanes[first..].iter().take_while(|lane| lane.instance as usize == instance);
        self.listed.extend(lanes.zip(&block.values[first..]).map(|(lane, &values)| configured(lane.key(), values)));
    }
}

/// Where the block's instances are unknown it gets one lane, in which `count` and `each` are unknown too.
fn evaluate<'a>(worker: &mut Worker<'_, 'a>, node: NodeId, id: ResourceId) -> Evaluated<'a> {
    let site = worker.graph().site_of(node);
    let resource = site.declared().resources.at(id);
    let repetitions = worker.results().resource(node).repetitions;
    let mut lanes = Vec::new();
    for (instance, lane) in worker.module_lanes(&[node]).into_iter().enumerate() {
        match repetitions.get(instance) {
            None | Some(Repetition::Undecided(_)) => lanes.push(Lane { each: [Value::DYNAMIC; 2], ..lane }),
            Some(known) => lanes.extend((0..known.len() as usize).map(|at| Lane { each: known.each(at), ..lane })),
        }
    }
    let values = worker.map_lanes(&lanes, Value::DYNAMIC, |chunk, out| {
        let evaluator = &chunk.evaluator();
        let decoder = Decoder { evaluator, arena: chunk.arena, scratch: chunk.scratch, code: &chunk.module.code };
        let objects = decoder.as_written(&resource.body, &Batch::new(chunk.len()));
        for (lane, value) in out.iter_mut().enumerate() {
            *value = objects.value(lane);
        }
    });
    Evaluated { place: Arc::new(site.tree.place(resource.span)), lanes, values }
}
