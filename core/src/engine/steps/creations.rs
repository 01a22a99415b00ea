//! Plans the new instances of a batch straight from the columns of their bodies, if their provider runs in process.
//!
//! [`managed::plan`](super::managed::plan) defines what is planned. This does the same for the plainest instances,
//! and builds one object for each where that builds three.

use super::ResourceInstance;
use crate::eval::Lanes;
use crate::outcome::{Action, Change, ChangeDetails};
use crate::results::{Detail, Instance};
use crate::value::{Cause, Value};

/// `None` if the instance must be planned the long way.
#[inline]
pub(super) fn plan<'a>(instance: &ResourceInstance<'_, 'a>, configs: Lanes<'_, 'a>) -> Option<Instance<'a>> {
    let ResourceInstance { lane, resource, binding, address, .. } = *instance;
    let configs = configs.as_struct()?;
    let (provider, schema) = binding.typed?;
    let planner = provider.creation_planner(&resource.name)?;
    let has_many_providers =
        binding.configuration.is_some_and(|node| matches!(lane.results()[node].detail, Detail::Providers(_)));
    if has_many_providers
        || !configs.contents[lane.index].marks().is_empty()
        || !resource.lifecycle.replace_triggered_by.is_empty()
        || instance.stored().is_some()
        || instance.import().is_some()
    {
        return None;
    }
    let arena = lane.arena();
    let attributes = configs.attributes(lane.index);
    if !planner(arena, attributes) {
        return None;
    }
    if instance.needs_traces() {
        for (position, value) in attributes.iter_mut().enumerate().filter(|(_, value)| value.holds_untraced()) {
            let configured = configs.fields[position].get(lane.index);
            *value = instance.trace_attribute(configs.shape[position], *value, Some(configured), Cause::Apply);
        }
    }
    let after = arena.object(configs.shape, attributes);
    let change = Change {
        address,
        resource_type: binding.resource_type()?,
        action: Action::Create,
        reason: None,
        before: Value::Null(schema.block.ty),
        after,
        details: &ChangeDetails::NONE,
    };
    Some(Instance { key: address.key, value: after, change: lane.mode().makes_plan().then(|| arena.alloc(change)) })
}
