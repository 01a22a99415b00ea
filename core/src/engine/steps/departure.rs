//! Stored objects that the configuration no longer has: orphans, deposed objects, and everything in a destroy.

use super::managed::protected;
use super::remote::Topic;
use crate::address::Key;
use crate::engine::chunk::Chunk;
use crate::engine::{Detail, Expanded, Finding, Instance, Presence, Repetition};
use crate::graph::{Binding, SiteId};
use crate::ir::{Repeat, ResourceId};
use crate::job::Goal;
use crate::outcome::{Action, Change, ChangeDetails, Reason};
use crate::plan::Stored;
use crate::raw_diagnostic::At;
use crate::value::Value;

impl<'a> Chunk<'_, 'a> {
    /// Plans the objects of a declared resource that are not among its `instances`. Returns whether any goes.
    pub(super) fn departures(&self, id: ResourceId, instances: &Expanded<'a, Instance<'a>>) -> bool {
        if self.cohort.options.goal == Goal::Destroy {
            return false;
        }
        let (lane, site) = (self.lanes[0], self.site(0));
        let repeat = self.module.declared.resources[id].repeat;
        let mut has_departures = false;
        for stored in self.cohort.graph.stored(lane.node) {
            let address = stored.object.address;
            let reason = match self.cohort.find_module(site.root, address.module) {
                // Nothing is deleted on the strength of a count that is not known.
                Presence::Undecided => continue,
                Presence::Present(_, at) if matches!(instances.repetitions[at], Repetition::Undecided(_)) => continue,
                _ if stored.object.deposed.is_some() => None,
                Presence::Absent => Some(Reason::DeleteBecauseNoModule),
                Presence::Present(_, at) if instances.find(at, address.key, |found| found.key).is_some() => continue,
                Presence::Present(..) => Some(match (repeat, address.key) {
                    (Repeat::Count(_), Key::Index(_)) => Reason::DeleteBecauseCountIndex,
                    (Repeat::ForEach(_), Key::Name(_)) => Reason::DeleteBecauseEachKey,
                    (Repeat::Enabled(_), Key::None) => Reason::DeleteBecauseEnabledFalse,
                    _ => Reason::DeleteBecauseWrongRepetition,
                }),
            };
            if !self.is_held_back(0) {
                has_departures |=
                    self.depart(stored, &site.bindings[id], Some((lane.site, id)), Action::Delete, reason);
            }
        }
        has_departures
    }

    pub(super) fn leftover(&self) -> Detail<'a> {
        let (node, graph) = (self.lanes[0].node, &self.cohort.graph);
        let leftover = &graph.leftovers[&node];
        let is_destroy = self.cohort.options.goal == Goal::Destroy;
        let mut has_changes = false;
        for stored in graph.stored(node).iter().filter(|_| !self.is_held_back(0)) {
            let reason = match stored.previous {
                _ if is_destroy || stored.object.deposed.is_some() => None,
                Some(_) => Some(Reason::DeleteBecauseNoMoveTarget),
                None => Some(Reason::DeleteBecauseNoResourceConfig),
            };
            let action = if leftover.forget && !is_destroy { Action::Forget } else { Action::Delete };
            has_changes |= self.depart(stored, &leftover.binding, leftover.declaration, action, reason);
        }
        Detail::Resource { instances: Expanded::EMPTY, has_changes }
    }

    /// Returns whether an instance goes. A deposed object is none, so no read waits for it.
    fn depart(
        &self,
        stored: &'a Stored<'a>,
        binding: &Binding<'a>,
        declaration: Option<(SiteId, ResourceId)>,
        action: Action,
        reason: Option<Reason>,
    ) -> bool {
        let (options, address) = (&self.cohort.options, stored.object.address);
        let is_selected = match reason {
            // Terraform plans these whenever it plans their resource.
            Some(Reason::DeleteBecauseNoModule) => true,
            _ if stored.object.deposed.is_some() => {
                options.targets.is_empty() || self.cohort.is_asked_for(self.lanes[0].node, address)
            }
            _ => self.cohort.is_selected(self.lanes[0].node, address),
        };
        let Some(resource_type) = binding.resource_type().filter(|_| is_selected) else { return false };
        let is_planned = options.goal != Goal::RefreshOnly;
        let recalled =
            self.ask_about(0, binding, Topic { body: None, address: Some(address), config: Value::NULL }, |remote| {
                let recalled = remote.recall(stored, options.refresh && action == Action::Delete)?;
                if is_planned && action == Action::Delete && !recalled.current.value.is_null() {
                    remote.plan_deletion(recalled.current)?;
                }
                Ok(recalled)
            });
        let Some(recalled) = recalled else { return false };
        let before = recalled.current.value;
        self.note_refreshed(
            0,
            stored,
            resource_type,
            &recalled,
            options.goal != Goal::Destroy && !(is_planned && before.is_null()),
        );
        if !is_planned || before.is_null() {
            return false;
        }
        if let Some((site, id)) = declaration.filter(|_| stored.object.deposed.is_none()) {
            let resource = &self.cohort.graph.sites[site].declared().resources[id];
            if resource.lifecycle.prevent_destroy {
                self.report(0, protected(At::Span(site, resource.span), address));
            }
        }
        let details = self.arena.alloc(ChangeDetails {
            previous_address: stored.previous,
            deposed: stored.object.deposed,
            before_identity: recalled.current.identity,
            ..ChangeDetails::NONE
        });
        let after = Value::Null(resource_type.schema.block.ty);
        self.note(
            0,
            Finding::Departure(self.arena.alloc(Change {
                address,
                resource_type,
                action,
                reason,
                before,
                after,
                details,
            })),
        );
        stored.object.deposed.is_none()
    }
}
