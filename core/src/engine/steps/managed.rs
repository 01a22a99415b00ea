//! Plans one instance of a managed resource.

use crate::address::{InstanceAddress, Key, Mode};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::{Finding, ImportRequest, Instance};
use crate::id::Id;
use crate::ir::{Dialect, Node, ResourceId, Trigger};
use crate::job::Goal;
use crate::outcome::{Action, Change, ChangeDetails, PriorObject, Reason};
use crate::plan::{Imported, Proposal};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::{Cause, PathStep, Value};

impl<'a> Chunk<'_, 'a> {
    pub(super) fn plan_managed(&self, lane: usize, id: ResourceId, config: Value<'a>, instance: &mut Instance<'a>) {
        let (resource, options) = (self.module.declared.resources.at(id), &self.cohort.options);
        let Some(resource_type) = self.site(lane).bindings[id].resource_type() else { return };
        let address = self.address(lane, resource);
        let stored = self.stored(lane, address);
        let import = if stored.is_none() { self.import_for(lane, address) } else { None };
        let is_triggered = resource.lifecycle.replace_triggered_by.iter().any(|trigger| self.fires(lane, trigger));
        let proposal = Proposal {
            config,
            lifecycle: &resource.lifecycle,
            is_tainted: stored.is_some_and(|stored| stored.object.tainted),
            is_forced: is_triggered || options.replace.contains(&address.into()),
            create_before_destroy: self.cohort.graph.nodes[self.lanes[lane].node].create_before_destroy,
        };
        let planned = self.ask(lane, id, config, |remote| {
            let recalled = stored.map(|stored| remote.recall(stored, options.refresh)).transpose()?;
            let imported = import.map(|import| remote.import(import.key, import.given)).transpose()?;
            let prior = recalled.map(|recalled| recalled.current).or(imported.map(|imported| imported.object));
            Ok((recalled, imported, remote.decide(prior, &proposal)?))
        });
        let Some((recalled, imported, decision)) = planned else { return };
        if let Some((stored, recalled)) = stored.zip(recalled) {
            self.note_refreshed(lane, stored, resource_type, &recalled, true);
        }
        if let Some(Imported { object, .. }) = imported {
            let (value, identity) = (object.value, object.identity);
            let prior = PriorObject {
                address,
                deposed: None,
                resource_type,
                value,
                identity,
                private: object.private,
                tainted: false,
                dependencies: &[],
            };
            self.note(lane, Finding::Prior(self.arena.alloc(prior)));
        }
        if decision.action.is_replace() && resource.lifecycle.prevent_destroy && !self.cohort.is_lenient {
            return self.report(lane, protected(self.at(lane, resource.span), address));
        }
        instance.value = decision.after.value;
        // Traces are a third of an instance's memory, and nothing follows those of a value that is never read.
        if self.module.nodes.read[id.index()] || options.explain.is_some() {
            instance.value = self.trace_attributes(lane, instance.value, config, Cause::Apply);
        }
        if options.goal == Goal::Expand {
            return;
        }
        let is_plain = stored.is_none() && import.is_none() && decision.after.identity.is_none();
        let details = if is_plain {
            &ChangeDetails::NONE
        } else {
            self.arena.alloc(ChangeDetails {
                previous_address: stored.and_then(|stored| stored.previous),
                deposed: None,
                replace_paths: decision.replace_paths,
                importing: imported.map(|imported| imported.key),
                is_import_sensitive: import.is_some_and(|import| import.given.deep_marks().is_sensitive()),
                before_identity: decision.before.identity,
                after_identity: decision.after.identity,
            })
        };
        let reason = if is_triggered { Some(Reason::ReplaceByTriggers) } else { decision.reason };
        let (action, before, after) = (decision.action, decision.before.value, instance.value);
        instance.change =
            Some(self.arena.alloc(Change { address, resource_type, action, reason, before, after, details }));
    }

    pub(super) fn import_for(&self, lane: usize, address: InstanceAddress<'a>) -> Option<&'a ImportRequest<'a>> {
        self.cohort.imports.get(&(self.site(lane).root, address)).copied()
    }

    /// Whether an entry of `replace_triggered_by` asks for the lane's instance to be replaced.
    fn fires(&self, lane: usize, trigger: &Trigger<'a>) -> bool {
        let node = self.site(lane).node(Node::Resource(trigger.resource));
        let (watched, module_instance) = (self.cohort.resource_result(node), self.lanes[lane].instance as usize);
        let evaluate = |expr| self.part(lane..lane + 1).evaluate(expr).get(0).bare();
        // Only a resource as a whole stands for all its instances.
        let unkeyed = (!trigger.path.is_empty()).then_some(Some(Key::None));
        let key = trigger.key.map(|expr| Key::of(evaluate(expr))).or(unkeyed);
        let mut path = trigger.path.to_vec();
        for &(position, expr) in trigger.computed {
            let key = evaluate(expr);
            path[position] = key.as_str().map_or(PathStep::Index(key.as_i64().unwrap_or(-1)), PathStep::Key);
        }
        let instances = match key {
            Some(key) => {
                let found = key.and_then(|key| watched.find(module_instance, key, |instance| instance.key));
                found.map_or(&[][..], |found| &watched.all[found..=found])
            }
            None => watched.of(module_instance),
        };
        let is_deleted = || {
            let mut orphans = self.cohort.orphans(node, module_instance, watched);
            orphans.any(|orphan| key.is_none_or(|key| key == Some(orphan.object.address.key)))
        };
        let why_no_change = match self.module.declared.resources[trigger.resource].name.mode {
            _ if self.cohort.options.goal == Goal::Expand => None,
            Mode::Managed => (instances.is_empty() && !is_deleted()).then_some("This refers to no instance"),
            Mode::Action | Mode::Data | Mode::Ephemeral => {
                instances.iter().all(|instance| instance.change.is_none()).then_some("This is only read")
            }
        };
        if let Some(why) = why_no_change {
            let error = EvalError::new(Code::InvalidReplaceTriggeredBy, format!("{why}, so no change can be watched."));
            self.fail(lane, trigger.span, &error);
        }
        let sees_marks = self.module.declared.dialect == Dialect::Terraform;
        let changes = instances.iter().filter_map(|instance| instance.change);
        changes.filter(|change| change.action == Action::Update || change.action.is_replace()).any(|change| {
            match (self.arena.strict_part(change.before, &path), self.arena.strict_part(change.after, &path)) {
                _ if path.is_empty() => true,
                (Some(before), Some(after)) => !before.raw_equals(after) || sees_marks && !before.has_marks_of(after),
                (before, after) => before.is_some() != after.is_some(),
            }
        })
    }
}

pub(super) fn protected<'a>(at: At<'a>, address: InstanceAddress<'a>) -> RawDiagnostic<'a> {
    let detail = format!("The plan would destroy {address}, which has `prevent_destroy = true`.");
    RawDiagnostic::error(at, Code::ProtectedInstanceWouldBeDestroyed, detail).about(address)
}
