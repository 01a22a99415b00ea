//! Calls a lane's provider, and turns what it says into notes.

use super::provider_instance;
use crate::address::InstanceAddress;
use crate::diagnostic::Severity;
use crate::engine::lane::LaneContext;
use crate::graph::Binding;
use crate::ir::Body;
use crate::outcome::{Action, Change, ChangeDetails, PriorObject, ResourceType};
use crate::plan::{self, Refreshed, Remote, Stored};
use crate::provider::{Connection, Object, ProviderDiagnostic, ProviderError, Reply, Request};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Detail, Finding};
use crate::value::Value;

/// What a provider's diagnostics are about.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Topic<'t, 'a> {
    pub body: Option<&'t Body<'a>>,
    pub address: Option<InstanceAddress<'a>>,
    /// The sensitive strings in this must not show in a diagnostic.
    pub config: Value<'a>,
}

impl<'a> Topic<'_, 'a> {
    /// An object that the configuration says nothing of.
    pub fn stored(address: InstanceAddress<'a>) -> Self {
        Self { body: None, address: Some(address), config: Value::NULL }
    }
}

/// The object that a call to a provider is about.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Whose {
    /// The lane's own instance.
    Lane,
    /// One that the configuration need not have.
    Stored,
}

/// Makes `calls` to the provider of `binding`. `None` means that the lane has failed or must wait.
pub(in crate::engine) fn ask<'a, T>(
    lane: LaneContext<'_, 'a>,
    whose: Whose,
    binding: &Binding<'a>,
    topic: Topic<'_, 'a>,
    calls: impl FnOnce(&mut Remote<'_, 'a>) -> Reply<'a, T>,
) -> Option<T> {
    let address = topic.address?;
    let connection = match binding.configuration.map(|node| lane.results()[node].detail) {
        Some(Detail::Provider(connection)) => *connection,
        Some(Detail::Providers(instances)) => provider_instance::pick(lane, whose, address, instances)?,
        _ => Connection::default(),
    };
    let mut warnings = Vec::new();
    let reply = calls(&mut connect(lane, binding, connection, address, &mut warnings)?);
    warn(lane, topic, warnings);
    hear(lane, topic, reply)
}

pub(super) fn connect<'r, 'a>(
    lane: LaneContext<'r, 'a>,
    binding: &Binding<'a>,
    connection: Connection,
    address: InstanceAddress<'a>,
    warnings: &'r mut Vec<ProviderDiagnostic<'a>>,
) -> Option<Remote<'r, 'a>> {
    let (provider, schema) = binding.typed?;
    let meta = provider_meta(lane, binding);
    let request = Request { arena: lane.arena(), connection, address, schema, meta, prefetch: false, warnings };
    Some(Remote { provider, request })
}

/// The module's `provider_meta` block for the provider. It holds only constants.
fn provider_meta<'a>(lane: LaneContext<'_, 'a>, binding: &Binding<'a>) -> Option<Value<'a>> {
    let declared = &lane.module().declared;
    let is_for_provider = |name: &str| match declared.requirements.iter().find(|required| required.local_name == name) {
        Some(required) => required.source == binding.source,
        None => binding.source.rsplit('/').next() == Some(name),
    };
    let (_, body) = declared.provider_meta.iter().find(|(name, _)| is_for_provider(name))?;
    let schema = binding.typed?.0.meta_schema().ok()??;
    Some(lane.chunk.lane(0).decode(body, Some(schema)))
}

/// The answer in `reply`. Without one, the lane fails or waits.
pub(in crate::engine) fn hear<'a, T>(
    lane: LaneContext<'_, 'a>,
    topic: Topic<'_, 'a>,
    reply: Reply<'a, T>,
) -> Option<T> {
    match reply {
        Ok(answer) => return Some(answer),
        Err(ProviderError::Pending) => lane.suspend(),
        Err(ProviderError::Refused(errors)) => {
            errors.into_iter().for_each(|error| lane.report(locate(lane, topic, error)))
        }
    }
    None
}

#[inline]
pub(super) fn warn<'a>(lane: LaneContext<'_, 'a>, topic: Topic<'_, 'a>, warnings: Vec<ProviderDiagnostic<'a>>) {
    for warning in warnings {
        lane.report(locate(lane, topic, warning).with_severity(Severity::Warning));
    }
}

#[cold]
fn locate<'a>(lane: LaneContext<'_, 'a>, topic: Topic<'_, 'a>, said: ProviderDiagnostic<'a>) -> RawDiagnostic<'a> {
    let at = topic.body.map_or(At::Nowhere, |body| lane.at(plan::span_of(&lane.module().code, body, &said.path)));
    let [summary, detail] = [said.summary, said.detail].map(|text| topic.config.redact(text));
    let said = ProviderDiagnostic { summary, detail, ..said };
    RawDiagnostic { address: topic.address, ..RawDiagnostic::of_provider(at, said) }
}

/// Notes what refreshing found, for the plan's prior state and, with `shows_drift`, for its drift.
pub(super) fn note_refreshed<'a>(
    lane: LaneContext<'_, 'a>,
    stored: &Stored<'a>,
    resource_type: ResourceType<'a>,
    Refreshed { upgraded, current }: &Refreshed<'a>,
    shows_drift: bool,
) {
    let arena = lane.arena();
    let (address, deposed) = stored.rank();
    let Object { value, identity, private } = *current;
    lane.note(Finding::Prior(arena.alloc(PriorObject { value, identity, private, ..stored.as_prior(resource_type) })));
    let action = match current.value {
        value if value.is_null() => Action::Delete,
        value if !upgraded.value.raw_equals(value) => Action::Update,
        _ => Action::NoOp,
    };
    let is_news = action != Action::NoOp || stored.previous.is_some() && lane.mode().only_updates_state();
    if shows_drift && is_news && deposed.is_none() {
        let details = arena.alloc(ChangeDetails {
            previous_address: stored.previous.copied(),
            before_identity: upgraded.identity,
            after_identity: current.identity,
            ..ChangeDetails::NONE
        });
        let change = Change {
            address,
            resource_type,
            action,
            reason: None,
            before: upgraded.value,
            after: current.value,
            details,
        };
        lane.note(Finding::Drift(arena.alloc(change)));
    }
}
