//! A root's state after refreshing, in address order.

use std::cell::LazyCell;

use hashbrown::HashSet;

use super::Gatherer;
use crate::address::{Address, Mode, sorted_by_resource};
use crate::diagnostic::EvalError;
use crate::graph::NodeId;
use crate::limits::Limit;
use crate::outcome::{Action, PriorObject};
use crate::results::{Finding, Instance, Note};

/// An object, and the dependencies that it is listed with.
type Listed<'a> = (&'a PriorObject<'a>, &'a [Address<'a>]);

impl<'a> Gatherer<'_, 'a> {
    pub(super) fn prior_objects(&self) -> Result<Vec<PriorObject<'a>>, EvalError> {
        let mut configured_bytes = 0;
        let mut objects = Vec::with_capacity(self.notes.len());
        for notes in self.notes.chunk_by(|a, b| a.node == b.node) {
            let now =
                LazyCell::new(|| Address::in_written_order(&self.arena, self.graph.resources_behind(notes[0].node)));
            for (note, object) in refreshed(notes) {
                let planned = self.planned(note, object);
                let dependencies = planned.map_or(object.dependencies, |it| self.dependencies(object, it, *now));
                objects.push((object, dependencies));
            }
            // Each lists all that lies behind it, so a chain of resources grows with the square of its length.
            configured_bytes += LazyCell::get(&now).map_or(0, |now| size_of_val(*now));
            self.arena.limits().check(Limit::Memory, configured_bytes)?;
        }
        self.push_untouched(&mut objects);
        objects.retain(|(object, _)| !object.value.is_null());
        let order =
            |(a, _): &Listed<'a>, (b, _): &Listed<'a>| a.address.cmp(&b.address).then(a.deposed.cmp(&b.deposed));
        let sorted = sorted_by_resource(&objects, |(object, _)| object.address, order);
        Ok(sorted.into_iter().map(|(object, dependencies)| PriorObject { dependencies, ..*object }).collect())
    }

    /// The configuration's instance whose current object this is.
    fn planned(&self, note: &Note<'a>, object: &PriorObject<'a>) -> Option<&'a Instance<'a>> {
        self.results.resource(note.node).all.get(note.ordinal as usize).filter(|planned| {
            let module = || self.results.modules_of(note.node)[note.instance as usize].path;
            object.address.resource.mode == Mode::Managed
                && object.deposed.is_none()
                && planned.key == object.address.key
                && module().iter().map(|step| step.key).eq(object.address.module.iter().map(|step| step.key))
        })
    }

    /// Refreshing adds what the configuration depends on `now`. An object that will not change keeps only that.
    fn dependencies(
        &self,
        object: &PriorObject<'a>,
        planned: &Instance<'a>,
        now: &'a [Address<'a>],
    ) -> &'a [Address<'a>] {
        let is_settled = planned.change.is_some_and(|change| change.action == Action::NoOp);
        let is_imported = planned.change.is_some_and(|change| change.details.importing.is_some());
        let added = if self.options.refresh && !is_imported { now } else { &[] };
        match object.dependencies {
            stored if is_settled || stored == now => now,
            stored => Address::in_written_order(&self.arena, [added, stored].concat()),
        }
    }

    /// Adds the stored objects that the plan leaves alone: those outside the targets, or under a deferred block.
    fn push_untouched(&self, objects: &mut Vec<Listed<'a>>) {
        let rank = |(_, object): (_, &PriorObject<'a>)| (object.address, object.deposed);
        let touched = LazyCell::new(|| refreshed(&self.notes).map(rank).collect::<HashSet<_>>());
        for node in self.graph.roots[self.root].node_ids().filter(|_| !self.graph.roots[self.root].stored.is_empty()) {
            // The objects of a declared resource are also held by its own node.
            let is_twin = || self.graph.orphans.get(&node).is_some_and(|orphans| orphans.declaration.is_some());
            let binding = self.graph.binding(node).filter(|_| !is_twin() && !self.has_refreshed_all(node));
            let Some(resource_type) = binding.and_then(|binding| binding.resource_type()) else { continue };
            for stored in self.graph.stored(node).iter().filter(|stored| !touched.contains(&stored.rank())) {
                let address = stored.object.address;
                let is_dropped = address.resource.mode == Mode::Data
                    && !self.mode.destroys_everything()
                    && self.results.has_instance(self.root, address) == Some(false);
                if let Some(value) = stored.decode(&self.arena, resource_type.schema).filter(|_| !is_dropped) {
                    let object = PriorObject { value, identity: None, ..stored.as_prior(resource_type) };
                    objects.push((self.arena.alloc(object), object.dependencies));
                }
            }
        }
    }

    /// A quick test for the usual node, which has refreshed its objects one after another.
    fn has_refreshed_all(&self, node: NodeId) -> bool {
        let mut refreshed = refreshed(self.notes_of(node));
        self.graph.stored(node).iter().all(|stored| {
            refreshed.next().is_some_and(|(_, object)| {
                object.address.cmp(&stored.object.address).is_eq() && object.deposed == stored.object.deposed
            })
        })
    }
}

fn refreshed<'n, 'a>(notes: &[&'n Note<'a>]) -> impl Iterator<Item = (&'n Note<'a>, &'a PriorObject<'a>)> {
    notes.iter().filter_map(|&note| if let Finding::Prior(object) = note.finding { Some((note, object)) } else { None })
}
