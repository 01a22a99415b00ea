//! A root's changes and prior state, in address order.

use hashbrown::{HashMap, HashSet};

use crate::address::{Address, InstanceAddress, Mode, ModulePath};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::engine::{Cohort, Finding, Instance, Note};
use crate::graph::{NodeId, RootId};
use crate::ir::{Node, Resource};
use crate::job::Goal;
use crate::limits::Limit;
use crate::outcome::{Action, Change, PriorObject};

impl<'a> Cohort<'a> {
    /// Visits the instances in address order without sorting them: a level of modules at a time, each by name and key.
    fn for_each_instance(
        &self,
        root: RootId,
        mut visit: impl FnMut(NodeId, ModulePath<'a>, &'a Resource<'a>, &'a [Instance<'a>]),
    ) {
        let mut modules = std::collections::VecDeque::from([(self.graph.roots[root].site(), 0)]);
        while let Some((id, instance)) = modules.pop_front() {
            let site = &self.graph.sites[id];
            for (resource, declared) in site.declared().resources.iter() {
                let node = site.node(Node::Resource(resource));
                visit(node, self.instances[id][instance].path, declared, self.resource_result(node).of(instance));
            }
            for (call, child) in site.children.iter().filter_map(|(call, child)| Some((call, (*child)?))) {
                modules.extend(
                    self.call_result(site.node(Node::Expansion(call))).range(instance).map(|called| (child, called)),
                );
            }
        }
    }

    pub(super) fn instance_addresses(&self, root: RootId) -> Vec<InstanceAddress<'a>> {
        let mut addresses = Vec::new();
        self.for_each_instance(root, |node, module, resource, instances| {
            let all = instances.iter().map(|instance| InstanceAddress {
                module,
                resource: &resource.name,
                key: instance.key,
            });
            addresses
                .extend(all.filter(|&address| resource.name.mode == Mode::Managed && self.is_selected(node, address)));
        });
        addresses
    }

    /// False for an instance that `--target` leaves out by naming others of its resource.
    pub(in crate::engine) fn is_selected(&self, node: NodeId, address: InstanceAddress<'a>) -> bool {
        !self.graph.nodes[node].is_targeted || self.is_asked_for(node, address)
    }

    /// Whether `--target` asks for the instance itself, and not merely as a dependency.
    pub(in crate::engine) fn is_asked_for(&self, node: NodeId, address: InstanceAddress<'a>) -> bool {
        self.options.targets_cover(address) || self.graph.roots[self.graph.site_of(node).root].doomed.contains(&address)
    }

    pub(super) fn changes(&self, root: RootId, notes: &[&Note<'a>]) -> Vec<&'a Change<'a>> {
        let mut changes: Vec<&Change<'a>> = Vec::new();
        self.for_each_instance(root, |_, _, _, instances| {
            changes.extend(instances.iter().filter_map(|instance| instance.change))
        });
        let configured = changes.len();
        changes.extend(
            notes
                .iter()
                .filter_map(|note| if let Finding::Departure(change) = note.finding { Some(change) } else { None }),
        );
        if changes.len() > configured {
            changes.sort_by_key(|change| (change.address, change.details.deposed));
        }
        changes
    }

    pub(super) fn prior_objects(
        &self,
        arena: &Arena<'a>,
        root: RootId,
        notes: &[&Note<'a>],
    ) -> Result<Vec<PriorObject<'a>>, EvalError> {
        let (mut configured, mut configured_bytes) = (HashMap::new(), 0);
        let mut objects = Vec::new();
        for note in notes {
            let Finding::Prior(&object) = note.finding else { continue };
            let instances = self.resource_result(note.node);
            let planned = instances.all.get(note.ordinal as usize).filter(|planned| {
                object.address.resource.mode == Mode::Managed
                    && object.deposed.is_none()
                    && planned.key == object.address.key
                    && self.instances[self.graph.nodes[note.node].site][note.instance as usize].path
                        == object.address.module
            });
            // Refreshing adds what the configuration depends on now. An object that will not change keeps only that.
            let dependencies = planned.map_or(object.dependencies, |planned| {
                let is_settled = planned.change.is_some_and(|change| change.action == Action::NoOp);
                let is_imported = planned.change.is_some_and(|change| change.details.importing.is_some());
                let now = *configured.entry(note.node).or_insert_with(|| {
                    let now = Address::in_written_order(arena, self.resources_behind(note.node));
                    configured_bytes += size_of_val(now);
                    now
                });
                let added = if self.options.refresh && !is_imported { now } else { &[] };
                match object.dependencies {
                    stored if is_settled || stored == now => now,
                    stored => Address::in_written_order(arena, [added, stored].concat()),
                }
            });
            // Each lists all that lies behind it, so a chain of resources grows with the square of its length.
            arena.limits().check(Limit::Memory, configured_bytes)?;
            objects.push(PriorObject { dependencies, ..object });
        }
        self.push_untouched(arena, root, &mut objects);
        objects.retain(|object| !object.value.is_null());
        objects.sort_by_key(|object| (object.address, object.deposed));
        Ok(objects)
    }

    pub(in crate::engine) fn resources_behind(&self, node: NodeId) -> Vec<Address<'a>> {
        self.graph
            .ancestors([node])
            .into_iter()
            .skip(1)
            .filter_map(|ancestor| self.graph.resource_address(ancestor))
            .collect()
    }

    /// Adds the stored objects that the plan leaves alone: those outside the targets, or under a deferred block.
    fn push_untouched(&self, arena: &Arena<'a>, root: RootId, objects: &mut Vec<PriorObject<'a>>) {
        let touched: HashSet<_> = objects.iter().map(|object| (object.address, object.deposed)).collect();
        for node in self.graph.roots[root].node_ids().filter(|_| !self.graph.roots[root].stored.is_empty()) {
            // The objects of a declared resource are also held by its own node.
            let is_twin = self.graph.leftovers.get(&node).is_some_and(|leftover| leftover.declaration.is_some());
            let binding = self.graph.binding(node).filter(|_| !is_twin);
            let Some(resource_type) = binding.and_then(|binding| binding.resource_type()) else { continue };
            for stored in self.graph.stored(node).iter().filter(|stored| !touched.contains(&stored.rank())) {
                let (address, deposed) = stored.rank();
                let is_dropped = address.resource.mode == Mode::Data
                    && self.options.goal != Goal::Destroy
                    && self.has_instance(root, address) == Some(false);
                if let Some(value) = stored.decode(arena, resource_type.schema).filter(|_| !is_dropped) {
                    let (tainted, dependencies) = (stored.object.tainted, stored.object.dependencies);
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
