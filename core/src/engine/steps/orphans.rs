//! Stored objects that the configuration no longer has: orphans, deposed objects, and everything in a destroy.

use super::managed::protected;
use super::remote::{self, Topic, Whose};
use crate::address::Key;
use crate::engine::lane::LaneContext;
use crate::graph::{Binding, SiteId};
use crate::ir::{Repeat, ResourceId};
use crate::outcome::{Action, Change, ChangeDetails, Reason};
use crate::plan::Stored;
use crate::raw_diagnostic::At;
use crate::results::{Detail, Expanded, Finding, Instance, Presence, Repetition};
use crate::value::Value;

/// Objects of one resource that are on their way out.
struct Removal<'c, 'a> {
    lane: LaneContext<'c, 'a>,
    binding: &'c Binding<'a>,
    declaration: Option<(SiteId, ResourceId)>,
    /// `Delete` or `Forget`.
    action: Action,
}

/// Plans the objects of a declared resource that are not among its `instances`. Returns whether any goes.
pub(super) fn plan_beside<'a>(
    lane: LaneContext<'_, 'a>,
    id: ResourceId,
    instances: &Expanded<'a, Instance<'a>>,
) -> bool {
    // Such an instance has claimed an object of its own, so if there are enough of them none is left.
    let had_object = |instance: &&Instance<'a>| {
        instance.change.is_some_and(|change| change.action == Action::NoOp && change.details.importing.is_none())
    };
    let are_all_claimed = || instances.all.iter().filter(had_object).count() == lane.graph().stored(lane.node()).len();
    if lane.mode().destroys_everything() || lane.is_held_back() || are_all_claimed() {
        return false;
    }
    let binding = &lane.site().bindings[id];
    let removal = Removal { lane, binding, declaration: Some((lane.own().site, id)), action: Action::Delete };
    let repeat = lane.module().declared.resources[id].repeat;
    let mut has_changes = false;
    for stored in lane.graph().stored(lane.node()) {
        let address = stored.object.address;
        let reason = match lane.results().find_module(lane.site().root, address.module) {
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
        has_changes |= removal.plan(stored, reason);
    }
    has_changes
}

/// Plans the objects of a resource that is no longer declared, or of any resource in a destroy.
pub(super) fn plan_all<'a>(lane: LaneContext<'_, 'a>) -> Detail<'a> {
    let orphans = &lane.graph().orphans[&lane.node()];
    let is_destroy = lane.mode().destroys_everything();
    let action = if orphans.forget && !is_destroy { Action::Forget } else { Action::Delete };
    let removal = Removal { lane, binding: &orphans.binding, declaration: orphans.declaration, action };
    let mut has_changes = false;
    for stored in lane.graph().stored(lane.node()).iter().filter(|_| !lane.is_held_back()) {
        let reason = match stored.previous {
            _ if is_destroy || stored.object.deposed.is_some() => None,
            Some(_) => Some(Reason::DeleteBecauseNoMoveTarget),
            None => Some(Reason::DeleteBecauseNoResourceConfig),
        };
        has_changes |= removal.plan(stored, reason);
    }
    Detail::Resource { instances: Expanded::EMPTY, has_changes }
}

impl<'a> Removal<'_, 'a> {
    /// Returns whether an instance goes. A deposed object is none, so no read waits for it.
    fn plan(&self, stored: &'a Stored<'a>, reason: Option<Reason>) -> bool {
        let Self { lane, binding, action, .. } = *self;
        let address = stored.object.address;
        let Some(resource_type) = binding.resource_type().filter(|_| self.is_selected(stored, reason)) else {
            return false;
        };
        let is_planned = !lane.mode().only_updates_state();
        let refreshed = remote::ask(lane, Whose::Stored, binding, Topic::stored(address), |remote| {
            let refreshed = remote.upgrade_and_refresh(stored, lane.options().refresh && action == Action::Delete)?;
            if is_planned && action == Action::Delete && !refreshed.current.value.is_null() {
                remote.plan_deletion(refreshed.current)?;
            }
            Ok(refreshed)
        });
        let Some(refreshed) = refreshed else { return false };
        let before = refreshed.current.value;
        let shows_drift = !(lane.mode().destroys_everything() || is_planned && before.is_null());
        remote::note_refreshed(lane, stored, resource_type, &refreshed, shows_drift);
        if !is_planned || before.is_null() {
            return false;
        }
        if let Some((site, id)) = self.declaration.filter(|_| stored.object.deposed.is_none()) {
            let resource = &lane.graph().sites[site].declared().resources[id];
            if resource.lifecycle.prevent_destroy {
                lane.report(protected(At::Span(site, resource.span), address));
            }
        }
        let details = lane.arena().alloc(ChangeDetails {
            previous_address: stored.previous.copied(),
            deposed: stored.object.deposed,
            before_identity: refreshed.current.identity,
            ..ChangeDetails::NONE
        });
        let after = Value::Null(resource_type.schema.block.ty);
        let change = Change { address, resource_type, action, reason, before, after, details };
        lane.note(Finding::Orphan(lane.arena().alloc(change)));
        stored.object.deposed.is_none()
    }

    fn is_selected(&self, stored: &Stored<'a>, reason: Option<Reason>) -> bool {
        let graph = self.lane.graph();
        let address = stored.object.address;
        match reason {
            // Terraform plans these whenever it plans their resource.
            Some(Reason::DeleteBecauseNoModule) => true,
            _ if stored.object.deposed.is_some() => {
                self.lane.options().targets.is_empty() || graph.is_asked_for(self.lane.node(), address)
            }
            _ => graph.is_selected(self.lane.node(), address),
        }
    }
}
