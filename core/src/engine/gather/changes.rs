//! A root's instances and changes, in address order.

use super::Gatherer;
use crate::address::{InstanceAddress, Mode, ModulePath};
use crate::engine::change_order::{ChangeGraph, Step};
use crate::graph::{Binding, NodeId};
use crate::ir::{Node, Resource};
use crate::outcome::{Action, Change, ChangeBatch, Changes, Plan};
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
                let instances = self.results.resource(node).of(instance);
                if !instances.is_empty() {
                    visit(node, self.results.instances[id][instance].path, declared, instances);
                }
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

    pub(super) fn changes(&self) -> Changes<'a> {
        let mut changes = Changes::default();
        self.for_each_instance(|node, module, resource, instances| {
            if let Some(resource_type) = self.graph.binding(node).and_then(Binding::resource_type) {
                changes.push(ChangeBatch { module, resource: &resource.name, resource_type, instances });
            }
        });
        changes.merge(&self.arena, self.orphaned().map(|(_, change)| change));
        changes
    }

    fn orphaned(&self) -> impl Iterator<Item = (NodeId, Change<'a>)> {
        self.notes.iter().filter_map(|note| match note.finding {
            Finding::Orphan(change) => Some((note.node, *change)),
            _ => None,
        })
    }

    pub(super) fn check_change_order(&self, plan: &Plan<'a>) -> Option<RawDiagnostic<'a>> {
        let prior = &plan.prior_objects;
        prior.first()?;
        plan.changes.iter().find(|change| change.action.is_replace() || change.action == Action::Delete)?;
        let mut changes: Vec<_> = self
            .orphaned()
            .map(|(node, change)| (node, change.address, change.action, change.details.deposed))
            .collect();
        let orphans = changes.len();
        self.for_each_instance(|node, module, resource, instances| {
            changes.extend(instances.iter().filter_map(|instance| {
                let address = InstanceAddress { module, resource: &resource.name, key: instance.key };
                Some((node, address, instance.change?.action, None))
            }));
        });
        // The current object of an instance comes before its deposed ones.
        changes.rotate_left(orphans);
        changes.sort_by_key(|&(_, address, ..)| address);
        let graph = ChangeGraph { graph: self.graph, root: self.root };
        let steps = changes.into_iter().flat_map(|(node, address, action, deposed)| {
            let current = prior.binary_search_by_key(&(address, None), |object| (object.address, object.deposed));
            let dependencies = current.map_or(&[][..], |found| prior[found].dependencies);
            let kinds = graph.kinds(node, (address, deposed), action);
            kinds.iter().map(move |&kind| Step { node, address, kind, dependencies })
        });
        graph.order(&steps.collect::<Vec<_>>(), false).err().map(|cycle| *cycle)
    }
}
