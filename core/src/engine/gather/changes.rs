//! A root's changes and prior state, in address order.

use hashbrown::{HashMap, HashSet};

use super::Gatherer;
use crate::address::{Address, InstanceAddress, Mode, ModulePath, sorted_by_resource};
use crate::diagnostic::EvalError;
use crate::engine::change_order::{ChangeGraph, Step};
use crate::graph::NodeId;
use crate::ir::{Node, Resource};
use crate::limits::Limit;
use crate::outcome::{Action, Change, PriorObject};
use crate::raw_diagnostic::RawDiagnostic;
use crate::results::{Finding, Instance};

impl<'a> Gatherer<'_, 'a> {
    /// Visits the instances in address order without sorting them: a level of modules at a time, each by name and key.
    fn for_each_instance(&self, mut visit: impl FnMut(NodeId, ModulePath<'a>, &'a Resource<'a>, &'a [Instance<'a>])) {
        let mut modules = std::collections::VecDeque::from([(self.graph.roots[self.root].site(), 0)]);
        while let Some((id, instance)) = modules.pop_front() {
            let site = &self.graph.sites[id];
            for (resource, declared) in site.declared().resources.iter() {
                let node = site.node(Node::Resource(resource));
                visit(
                    node,
                    self.results.instances[id][instance].path,
                    declared,
                    self.results.resource(node).of(instance),
                );
            }
            for (call, child) in site.children.iter().filter_map(|(call, child)| Some((call, (*child)?))) {
                modules.extend(
                    self.results.call(site.node(Node::Expansion(call))).range(instance).map(|called| (child, called)),
                );
            }
        }
    }

    pub(super) fn instance_addresses(&self) -> Vec<InstanceAddress<'a>> {
        let mut addresses = Vec::new();
        self.for_each_instance(|node, module, resource, instances| {
            let all = instances.iter().map(|instance| InstanceAddress {
                module,
                resource: &resource.name,
                key: instance.key,
            });
            addresses.extend(
                all.filter(|&address| resource.name.mode == Mode::Managed && self.graph.is_selected(node, address)),
            );
        });
        addresses
    }

    pub(super) fn changes(&self) -> Vec<&'a Change<'a>> {
        let mut changes: Vec<&Change<'a>> = Vec::new();
        self.for_each_instance(|_, _, _, instances| {
            changes.extend(instances.iter().filter_map(|instance| instance.change))
        });
        let configured = changes.len();
        changes.extend(
            self.notes
                .iter()
                .filter_map(|note| if let Finding::Orphan(change) = note.finding { Some(change) } else { None }),
        );
        if changes.len() > configured {
            changes.sort_by_key(|change| (change.address, change.details.deposed));
        }
        changes
    }

    pub(super) fn prior_objects(&self) -> Result<Vec<PriorObject<'a>>, EvalError> {
        let mut configured = HashMap::new();
        let mut configured_bytes = 0;
        let mut objects = Vec::new();
        for note in &self.notes {
            let Finding::Prior(&object) = note.finding else { continue };
            let instances = self.results.resource(note.node);
            let planned = instances.all.get(note.ordinal as usize).filter(|planned| {
                object.address.resource.mode == Mode::Managed
                    && object.deposed.is_none()
                    && planned.key == object.address.key
                    && self.results.instances[self.graph.nodes[note.node].site][note.instance as usize].path
                        == object.address.module
            });
            // Refreshing adds what the configuration depends on now. An object that will not change keeps only that.
            let dependencies = planned.map_or(object.dependencies, |planned| {
                let is_settled = planned.change.is_some_and(|change| change.action == Action::NoOp);
                let is_imported = planned.change.is_some_and(|change| change.details.importing.is_some());
                let now = *configured.entry(note.node).or_insert_with(|| {
                    let now = Address::in_written_order(&self.arena, self.graph.resources_behind(note.node));
                    configured_bytes += size_of_val(now);
                    now
                });
                let added = if self.options.refresh && !is_imported { now } else { &[] };
                match object.dependencies {
                    stored if is_settled || stored == now => now,
                    stored => Address::in_written_order(&self.arena, [added, stored].concat()),
                }
            });
            // Each lists all that lies behind it, so a chain of resources grows with the square of its length.
            self.arena.limits().check(Limit::Memory, configured_bytes)?;
            objects.push(PriorObject { dependencies, ..object });
        }
        self.push_untouched(&mut objects);
        objects.retain(|object| !object.value.is_null());
        let rank = |object: &PriorObject<'a>| (object.address, object.deposed);
        Ok(sorted_by_resource(&objects, |object| object.address, |a, b| rank(a).cmp(&rank(b))))
    }

    pub(super) fn check_change_order(&self, prior: &[PriorObject<'a>]) -> Option<RawDiagnostic<'a>> {
        let is_destructive = |change: &Change<'_>| change.action.is_replace() || change.action == Action::Delete;
        prior.first()?;
        let planned = self.graph.roots[self.root].node_ids().flat_map(|node| {
            self.results.resource(node).all.iter().filter_map(move |instance| Some((node, instance.change?)))
        });
        let orphaned = self.notes.iter().filter_map(|note| match note.finding {
            Finding::Orphan(change) => Some((note.node, change)),
            _ => None,
        });
        let mut changes: Vec<_> = planned.chain(orphaned).collect();
        changes.iter().find(|(_, change)| is_destructive(change))?;
        changes.sort_by_key(|(_, change)| change.address);
        let graph = ChangeGraph { graph: self.graph, root: self.root };
        let steps = changes.into_iter().flat_map(|(node, &Change { address, action, details, .. })| {
            let current = prior.binary_search_by_key(&(address, None), |object| (object.address, object.deposed));
            let dependencies = current.map_or(&[][..], |found| prior[found].dependencies);
            let kinds = graph.kinds(node, (address, details.deposed), action);
            kinds.iter().map(move |&kind| Step { node, address, kind, dependencies })
        });
        graph.order(&steps.collect::<Vec<_>>(), false).err().map(|cycle| *cycle)
    }

    /// Adds the stored objects that the plan leaves alone: those outside the targets, or under a deferred block.
    fn push_untouched(&self, objects: &mut Vec<PriorObject<'a>>) {
        let touched: HashSet<_> = objects.iter().map(|object| (object.address, object.deposed)).collect();
        for node in self.graph.roots[self.root].node_ids().filter(|_| !self.graph.roots[self.root].stored.is_empty()) {
            // The objects of a declared resource are also held by its own node.
            let is_twin = self.graph.orphans.get(&node).is_some_and(|orphans| orphans.declaration.is_some());
            let binding = self.graph.binding(node).filter(|_| !is_twin);
            let Some(resource_type) = binding.and_then(|binding| binding.resource_type()) else { continue };
            for stored in self.graph.stored(node).iter().filter(|stored| !touched.contains(&stored.rank())) {
                let (address, deposed) = stored.rank();
                let is_dropped = address.resource.mode == Mode::Data
                    && !self.mode.destroys_everything()
                    && self.results.has_instance(self.root, address) == Some(false);
                if let Some(value) = stored.decode(&self.arena, resource_type.schema).filter(|_| !is_dropped) {
                    let tainted = stored.object.tainted;
                    let dependencies = stored.object.dependencies;
                    objects.push(PriorObject {
                        address,
                        deposed,
                        resource_type,
                        value,
                        identity: None,
                        private: stored.object.private,
                        tainted,
                        dependencies,
                    });
                }
            }
        }
    }
}
