//! Data sources and ephemeral resources: read now if they can be, and otherwise during apply.

use super::{ResourceInstance, remote};
use crate::address::Mode;
use crate::ir::Dialect;
use crate::outcome::{Action, ChangeDetails, PriorObject, Reason, Transition};
use crate::provider::{BUILT_IN, ProviderError, read_planned};
use crate::results::{Finding, Instance};
use crate::value::{Cause, Marks, Value};

pub(in crate::engine) fn read<'a>(source: &ResourceInstance<'_, 'a>, config: Value<'a>, out: &mut Instance<'a>) {
    let ResourceInstance { lane, resource, address, .. } = *source;
    let Some(resource_type) = source.binding.resource_type() else { return };
    let arena = lane.arena();
    let is_waiting = source.awaits_changes();
    let planned = if is_waiting { None } else { planned_upstream(source, config) };
    let read = if planned.is_some() || !lane.is_live() {
        planned
    } else if config.holds_unknown() || is_waiting || !lane.mode().makes_plan() {
        source.ask(config, |remote| remote.validate(config));
        None
    } else {
        read_now(source, config)
    };
    if !lane.is_live() {
        return;
    }
    let value = read.unwrap_or_else(|| unread(source, config, is_waiting));
    if resource.name.mode == Mode::Ephemeral {
        // Terraform does not mark what the schema of an ephemeral resource calls sensitive.
        let value = match lane.module().declared.dialect {
            Dialect::Terraform => arena.copy_marks(config, arena.unmark_deep(value)),
            Dialect::Tofu => value,
        };
        out.value = arena.mark(value, Marks::EPHEMERAL);
        return;
    }
    out.value = value;
    let null = Value::Null(resource_type.schema.block.ty);
    lane.note(Finding::Prior(arena.alloc(PriorObject {
        address,
        deposed: None,
        resource_type,
        value: read.unwrap_or(null),
        identity: None,
        private: &[],
        tainted: false,
        dependencies: &[],
    })));
    let reason = match read {
        _ if !(lane.mode().makes_plan() && lane.mode().plans_configuration()) => return,
        _ if config.holds_unknown() => Reason::ReadBecauseConfigUnknown,
        _ if is_waiting => Reason::ReadBecauseDependencyPending,
        _ if resource.check.is_some() => Reason::ReadBecauseCheckNested,
        _ => return,
    };
    let previous_address = source.stored().and_then(|stored| stored.previous.copied());
    let details = arena.alloc(ChangeDetails { previous_address, ..ChangeDetails::NONE });
    out.change = Some(arena.alloc(Transition { action: Action::Read, reason: Some(reason), before: None, details }));
}

/// A `terraform_remote_state` of a root that the same cascade has planned.
fn planned_upstream<'a>(source: &ResourceInstance<'_, 'a>, config: Value<'a>) -> Option<Value<'a>> {
    let lane = source.lane;
    let cascade = lane.job().remote_states.cascade()?;
    if source.binding.source != BUILT_IN || config.holds_unknown() {
        return None;
    }
    let arena = lane.arena();
    let planned = read_planned(arena, cascade, arena.unmark_deep(config));
    let planned = planned.map_err(|error| lane.fail(source.resource.span, &error)).ok()??;
    Some(arena.copy_marks(config, arena.entered(planned, lane.node())))
}

fn read_now<'a>(source: &ResourceInstance<'_, 'a>, config: Value<'a>) -> Option<Value<'a>> {
    let read = source.ask(config, |remote| match remote.validate(config).map(|()| remote.read(config))? {
        // A read inside a `check` block fails the check, and never the plan.
        Err(ProviderError::Refused(errors)) if source.resource.check.is_some() => Ok(Err(errors)),
        read => read.map(Ok),
    });
    read?.map_err(|errors| remote::warn(source.lane, source.topic(config), errors)).ok()
}

/// The value of a data source that is not read: its configuration, and unknowns for the rest.
pub(super) fn unread<'a>(source: &ResourceInstance<'_, 'a>, config: Value<'a>, is_waiting: bool) -> Value<'a> {
    let Some(schema) = source.schema() else { return Value::DYNAMIC };
    let lane = source.lane;
    let arena = lane.arena();
    let planned = schema.planned_read(arena, arena.unmark_deep(config));
    let planned = schema.mark_sensitive(arena, arena.copy_marks(config, planned));
    if config.holds_unknown() && (!is_waiting || lane.graph().cause_of(config) == Cause::Apply) {
        return lane.derived(config, planned);
    }
    let cause = if is_waiting || lane.mode().makes_plan() { Cause::Apply } else { Cause::Data };
    source.trace_attributes(planned, config, cause)
}
