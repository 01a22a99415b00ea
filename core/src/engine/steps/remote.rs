//! Calls a lane's provider, and turns what it says into notes.

use super::provider_instance::Whose;
use crate::address::InstanceAddress;
use crate::diagnostic::Severity;
use crate::engine::chunk::Chunk;
use crate::engine::{Detail, Finding};
use crate::graph::Binding;
use crate::ir::{Body, ResourceId};
use crate::job::Goal;
use crate::outcome::{Action, Change, ChangeDetails, PriorObject, ResourceType};
use crate::plan::{self, Recalled, Remote, Stored};
use crate::provider::{BUILT_IN, Connection, ProviderDiagnostic, ProviderError, Reply, Request};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::{Cause, Value};

/// What a provider's complaints are about.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Topic<'t, 'a> {
    pub body: Option<&'t Body<'a>>,
    pub address: Option<InstanceAddress<'a>>,
    /// The sensitive strings in this must not show in a complaint.
    pub config: Value<'a>,
}

impl<'a> Chunk<'_, 'a> {
    /// `expand` starts no plugin.
    pub(super) fn can_call(&self, binding: &Binding<'a>) -> bool {
        binding.typed.is_some() && (self.cohort.options.goal != Goal::Expand || binding.source == BUILT_IN)
    }

    /// Makes `calls` about the lane's own instance. `None` means that the lane has failed or must wait.
    pub(super) fn ask<T>(
        &self,
        lane: usize,
        id: ResourceId,
        config: Value<'a>,
        calls: impl FnOnce(&mut Remote<'_, 'a>) -> Reply<'a, T>,
    ) -> Option<T> {
        let resource = self.module.declared.resources.at(id);
        let topic = Topic { body: Some(&resource.body), address: Some(self.address(lane, resource)), config };
        self.ask_for(Whose::Lane, lane, &self.site(lane).bindings[id], topic, calls)
    }

    pub(in crate::engine) fn ask_about<T>(
        &self,
        lane: usize,
        binding: &Binding<'a>,
        topic: Topic<'_, 'a>,
        calls: impl FnOnce(&mut Remote<'_, 'a>) -> Reply<'a, T>,
    ) -> Option<T> {
        self.ask_for(Whose::Stored, lane, binding, topic, calls)
    }

    pub(super) fn ask_for<T>(
        &self,
        whose: Whose,
        lane: usize,
        binding: &Binding<'a>,
        topic: Topic<'_, 'a>,
        calls: impl FnOnce(&mut Remote<'_, 'a>) -> Reply<'a, T>,
    ) -> Option<T> {
        let mut warnings = Vec::new();
        let connection = match binding.configuration.map(|node| self.cohort.results[node].detail) {
            Some(Detail::Provider(connection)) => *connection,
            Some(Detail::Providers(instances)) => self.pick_provider(whose, lane, topic.address?, instances)?,
            _ => Connection::default(),
        };
        let reply = calls(&mut self.remote(binding, connection, topic.address?, &mut warnings)?);
        self.hear(lane, topic, warnings, reply)
    }

    pub(super) fn remote<'r>(
        &'r self,
        binding: &Binding<'a>,
        connection: Connection,
        address: InstanceAddress<'a>,
        warnings: &'r mut Vec<ProviderDiagnostic<'a>>,
    ) -> Option<Remote<'r, 'a>> {
        let (provider, schema) = binding.typed?;
        let meta = self.provider_meta(binding);
        Some(Remote {
            provider,
            request: Request { arena: self.arena, connection, address, schema, meta, prefetch: false, warnings },
        })
    }

    /// The module's `provider_meta` block for the provider. It holds only constants.
    fn provider_meta(&self, binding: &Binding<'a>) -> Option<Value<'a>> {
        let declared = &self.module.declared;
        let is_for_provider =
            |name: &str| match declared.requirements.iter().find(|required| required.local_name == name) {
                Some(required) => required.source == binding.source,
                None => binding.source.rsplit('/').next() == Some(name),
            };
        let (_, body) = declared.provider_meta.iter().find(|(name, _)| is_for_provider(name))?;
        let schema = binding.typed?.0.meta_schema().ok()??;
        Some(self.part(0..1).decode(body, Some(schema)).get(0))
    }

    pub(in crate::engine) fn hear<T>(
        &self,
        lane: usize,
        topic: Topic<'_, 'a>,
        warnings: Vec<ProviderDiagnostic<'a>>,
        reply: Reply<'a, T>,
    ) -> Option<T> {
        for warning in warnings {
            self.report(lane, self.place_diagnostic(lane, topic, warning).with_severity(Severity::Warning));
        }
        match reply {
            Ok(answer) => return Some(answer),
            Err(ProviderError::Pending) => self.suspend(lane),
            Err(ProviderError::Refused(errors)) => {
                errors.into_iter().for_each(|error| self.report(lane, self.place_diagnostic(lane, topic, error)))
            }
        }
        None
    }

    pub(super) fn place_diagnostic(
        &self,
        lane: usize,
        topic: Topic<'_, 'a>,
        said: ProviderDiagnostic<'a>,
    ) -> RawDiagnostic<'a> {
        let at =
            topic.body.map_or(At::Nowhere, |body| self.at(lane, plan::span_of(&self.module.code, body, &said.path)));
        let [summary, detail] = [said.summary, said.detail].map(|text| topic.config.redact(text));
        let said = ProviderDiagnostic { summary, detail, ..said };
        RawDiagnostic { address: topic.address, ..RawDiagnostic::of_provider(at, said) }
    }

    /// Records that the unknowns which a provider left in `planned` are born in its attributes.
    ///
    /// One that was configured as unknown is traced on through the configuration.
    pub(super) fn trace_attributes(
        &self,
        lane: usize,
        planned: Value<'a>,
        config: Value<'a>,
        cause: Cause,
    ) -> Value<'a> {
        let (object, marks) = planned.unmark();
        let Some(record) = object.as_record().filter(|_| planned.holds_untraced()) else { return planned };
        let unknown_arguments = config.bare().as_record().filter(|_| config.holds_unknown());
        let traced = record.entries().map(|(name, value)| {
            if !value.holds_untraced() {
                return value;
            }
            match unknown_arguments.and_then(|config| config.get(name)) {
                Some(configured) if configured.holds_unknown() => self.derived(lane, configured, value),
                _ => self.born(lane, cause, name, value),
            }
        });
        self.arena.mark(self.arena.with_children(object, self.arena.collect(traced)), marks)
    }

    /// The current stored object of the lane's instance.
    pub(super) fn stored(&self, lane: usize, address: InstanceAddress<'a>) -> Option<&'a Stored<'a>> {
        self.cohort.graph.stored_object(self.lanes[lane].node, address)
    }

    /// Notes what refreshing found, for the plan's prior state and, with `shows_drift`, for its drift.
    pub(super) fn note_refreshed(
        &self,
        lane: usize,
        stored: &Stored<'a>,
        resource_type: ResourceType<'a>,
        recalled: &Recalled<'a>,
        shows_drift: bool,
    ) {
        let (address, deposed) = (stored.object.address, stored.object.deposed);
        let (before, after) = (recalled.stored.value, recalled.current.value);
        let identity = recalled.current.identity;
        let prior = PriorObject {
            address,
            deposed,
            resource_type,
            value: after,
            identity,
            private: recalled.current.private,
            tainted: stored.object.tainted,
            dependencies: stored.object.dependencies,
        };
        self.note(lane, Finding::Prior(self.arena.alloc(prior)));
        let action = match after {
            _ if after.is_null() => Action::Delete,
            _ if !before.raw_equals(after) => Action::Update,
            _ => Action::NoOp,
        };
        let is_news =
            action != Action::NoOp || stored.previous.is_some() && self.cohort.options.goal == Goal::RefreshOnly;
        if shows_drift && is_news && deposed.is_none() {
            let details = ChangeDetails {
                previous_address: stored.previous,
                before_identity: recalled.stored.identity,
                after_identity: identity,
                ..ChangeDetails::NONE
            };
            let change = Change {
                address,
                resource_type,
                action,
                reason: None,
                before,
                after,
                details: self.arena.alloc(details),
            };
            self.note(lane, Finding::Drift(self.arena.alloc(change)));
        }
    }
}
