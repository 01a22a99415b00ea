//! Plans one instance of a managed resource.

use super::{ResourceInstance, remote};
use crate::address::{InstanceAddress, Key, Mode};
use crate::diagnostic::{Code, EvalError};
use crate::engine::lane::LaneContext;
use crate::engine::module_answers::Question;
use crate::ir::{Dialect, Node, Trigger};
use crate::outcome::{Action, ChangeDetails, PriorObject, Reason, Transition};
use crate::plan::{Imported, Proposal};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Finding, Instance};
use crate::value::{Cause, PathStep, Value};

pub(super) fn plan<'a>(instance: &ResourceInstance<'_, 'a>, config: Value<'a>, out: &mut Instance<'a>) {
    let ResourceInstance { lane, resource, address, .. } = *instance;
    let Some(resource_type) = instance.binding.resource_type() else { return };
    let options = lane.options();
    let stored = instance.stored();
    let import = if stored.is_none() { instance.import() } else { None };
    let is_triggered = resource.lifecycle.replace_triggered_by.iter().any(|trigger| fires(lane, trigger));
    let proposal = Proposal {
        config,
        lifecycle: &resource.lifecycle,
        is_tainted: stored.is_some_and(|stored| stored.object.tainted),
        is_forced: is_triggered || options.replace.contains(&address.into()),
        create_before_destroy: lane.graph().nodes[lane.node()].create_before_destroy,
    };
    let planned = instance.ask(config, |remote| {
        let refreshed = stored.map(|stored| remote.upgrade_and_refresh(stored, options.refresh)).transpose()?;
        let imported = import.map(|import| remote.import(import.key, import.given)).transpose()?;
        let prior = refreshed.map(|refreshed| refreshed.current).or(imported.map(|imported| imported.object));
        Ok((refreshed, imported, remote.decide(prior, &proposal)?))
    });
    let Some((refreshed, imported, decision)) = planned else { return };
    if let Some((stored, refreshed)) = stored.zip(refreshed) {
        remote::note_refreshed(lane, stored, resource_type, &refreshed, true);
    }
    if let Some(Imported { object, .. }) = imported {
        lane.note(Finding::Prior(lane.arena().alloc(PriorObject {
            address,
            deposed: None,
            resource_type,
            value: object.value,
            identity: object.identity,
            private: object.private,
            tainted: false,
            dependencies: &[],
        })));
    }
    if decision.action.is_replace() && resource.lifecycle.prevent_destroy && lane.mode().enforces_lifecycle() {
        return lane.report(protected(lane.at(resource.span), address));
    }
    out.value = decision.after.value;
    if instance.is_read() {
        out.value = instance.trace_attributes(out.value, config, Cause::Apply);
    }
    if !lane.mode().makes_plan() {
        return;
    }
    let is_plain = stored.is_none() && import.is_none() && decision.after.identity.is_none();
    let details = if is_plain {
        &ChangeDetails::NONE
    } else {
        lane.arena().alloc(ChangeDetails {
            previous_address: stored.and_then(|stored| stored.previous.copied()),
            deposed: None,
            replace_paths: decision.replace_paths,
            importing: imported.map(|imported| imported.key),
            is_import_sensitive: import.is_some_and(|import| import.given.deep_marks().is_sensitive()),
            before_identity: decision.before.identity,
            after_identity: decision.after.identity,
        })
    };
    out.change = Some(lane.arena().alloc(Transition {
        action: decision.action,
        reason: if is_triggered { Some(Reason::ReplaceByTriggers) } else { decision.reason },
        before: Some(decision.before.value),
        details,
    }));
}

/// Whether an entry of `replace_triggered_by` asks for the lane's instance to be replaced.
fn fires<'a>(lane: LaneContext<'_, 'a>, trigger: &Trigger<'a>) -> bool {
    let node = lane.site().node(Node::Resource(trigger.resource));
    let watched = lane.results().resource(node);
    let module_instance = lane.module_instance();
    // Only a resource as a whole stands for all its instances.
    let unkeyed = (!trigger.path.is_empty()).then_some(Some(Key::None));
    let key = trigger.key.map(|expr| Key::of(lane.evaluate(expr).bare())).or(unkeyed);
    let mut path = trigger.path.to_vec();
    for &(position, expr) in trigger.computed {
        let key = lane.evaluate(expr).bare();
        path[position] = key.as_str().map_or(PathStep::Index(key.as_i64().unwrap_or(-1)), PathStep::Key);
    }
    let instances = match key {
        Some(key) => {
            let found = key.and_then(|key| watched.find(module_instance, key, |instance| instance.key));
            found.map_or(&[][..], |found| &watched.all[found..=found])
        }
        None => watched.of(module_instance),
    };
    // This is asked only where the trigger names no instance of the configuration.
    let is_deleted = || match key {
        None => lane.results().orphans(node, module_instance, watched).next().is_some(),
        Some(key) => key.is_some_and(|key| {
            let resource = &lane.module().declared.resources.at(trigger.resource).name;
            lane.graph().stored_object(node, InstanceAddress { module: lane.module_path(), resource, key }).is_some()
        }),
    };
    let ask = |question, answer: &dyn Fn() -> bool| {
        if key.is_none() { lane.once_in_module(question, answer) } else { answer() }
    };
    let declared = &lane.module().declared;
    let why_no_change = match declared.resources[trigger.resource].name.mode {
        _ if !lane.mode().makes_plan() => None,
        Mode::Managed => (instances.is_empty() && !is_deleted()).then_some("This refers to no instance"),
        Mode::Action | Mode::Data | Mode::Ephemeral => {
            ask(Question::IsOnlyRead(node), &|| instances.iter().all(|instance| instance.change.is_none()))
                .then_some("This is only read")
        }
    };
    if let Some(why) = why_no_change {
        let detail = format!("{why}, so no change can be watched.");
        lane.fail(trigger.span, &EvalError::new(Code::InvalidReplaceTriggeredBy, detail));
    }
    let sees_marks = declared.dialect == Dialect::Terraform;
    let is_watched_update = |instance: &Instance<'a>| {
        let update = instance.change.filter(|change| change.action == Action::Update || change.action.is_replace());
        let Some(before) = update.and_then(|update| update.before) else { return false };
        match [before, instance.value].map(|value| lane.arena().strict_part(value, &path)) {
            _ if path.is_empty() => true,
            [Some(before), Some(after)] => !before.raw_equals(after) || sees_marks && !before.has_marks_of(after),
            [before, after] => before.is_some() != after.is_some(),
        }
    };
    ask(Question::IsUpdated(node), &|| instances.iter().any(is_watched_update))
}

pub(super) fn protected<'a>(at: At<'a>, address: InstanceAddress<'a>) -> RawDiagnostic<'a> {
    let detail = format!("The plan would destroy {address}, which has `prevent_destroy = true`.");
    RawDiagnostic::error(at, Code::ProtectedInstanceWouldBeDestroyed, detail).about(address)
}
