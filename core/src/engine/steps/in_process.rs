//! Plans new and unchanged instances straight from the columns of their bodies, if their provider runs in process.
//!
//! [`managed::plan`](super::managed::plan) defines what is planned. This does the same for the plainest instances. It
//! builds one object for a new one, where that builds three, and none for one that has not changed.

use super::ResourceInstance;
use crate::engine::lane::LaneContext;
use crate::eval::StructColumn;
use crate::ir::ResourceId;
use crate::outcome::{PriorObject, ResourceType, Transition};
use crate::plan::Stored;
use crate::provider::InProcess;
use crate::results::{Detail, Finding, Instance};
use crate::value::{Cause, Value};

/// What holds for all the instances of one node.
pub(super) struct Planner<'a> {
    id: ResourceId,
    provider: &'a InProcess,
    resource_type: ResourceType<'a>,
    stored: &'a [Stored<'a>],
    needs_traces: bool,
}

impl<'a> Planner<'a> {
    /// `None` if every instance of the lane's node must be planned the long way.
    pub fn of(lane: LaneContext<'_, 'a>, id: ResourceId) -> Option<Self> {
        let instance = ResourceInstance::new(lane, id);
        let ResourceInstance { resource, binding, .. } = instance;
        let provider = binding.typed?.0.in_process(&resource.name)?;
        let has_many_providers =
            binding.configuration.is_some_and(|node| matches!(lane.results()[node].detail, Detail::Providers(_)));
        let is_plain = !lane.mode().isolates_modules()
            && !has_many_providers
            && resource.lifecycle.replace_triggered_by.is_empty()
            && lane.options().replace.is_empty()
            && lane.job().tree.module.declared.imports.is_empty();
        is_plain.then_some(Self {
            id,
            provider,
            resource_type: binding.resource_type()?,
            stored: lane.graph().stored(lane.node()),
            needs_traces: instance.is_read(),
        })
    }

    /// Returns false if the instance must be planned the long way.
    #[inline]
    pub fn plan(&self, lane: LaneContext<'_, 'a>, configs: &StructColumn<'_, 'a>, out: &mut Instance<'a>) -> bool {
        let stored = match self.stored {
            [] => None,
            all => Stored::current(all, ResourceInstance::new(lane, self.id).address, lane.own().ordinal as usize),
        };
        let planned = match stored {
            _ if !configs.contents[lane.index].marks().is_empty() => None,
            Some(stored) => self.unchanged(lane, configs, stored).zip(Some(Transition::NO_OP)),
            None => self.created(lane, configs).zip(Some(Transition::CREATION)),
        };
        let Some((value, change)) = planned else { return false };
        (out.value, out.change) = (value, lane.mode().makes_plan().then_some(change));
        true
    }

    #[inline]
    fn created(&self, lane: LaneContext<'_, 'a>, configs: &StructColumn<'_, 'a>) -> Option<Value<'a>> {
        let attributes = configs.attributes(lane.index);
        if !(self.provider.plan_creation)(lane.arena(), attributes) {
            return None;
        }
        if self.needs_traces {
            for (position, value) in attributes.iter_mut().enumerate().filter(|(_, value)| value.holds_untraced()) {
                let configured = configs.fields[position].get(lane.index);
                *value = lane.trace_attribute(configs.shape[position], *value, Some(configured), Cause::Apply);
            }
        }
        Some(lane.arena().object(configs.shape, attributes))
    }

    fn unchanged(
        &self,
        lane: LaneContext<'_, 'a>,
        configs: &StructColumn<'_, 'a>,
        stored: &Stored<'a>,
    ) -> Option<Value<'a>> {
        let object = stored.object;
        let is_plain = stored.previous.is_none() && !object.tainted && object.sensitive.is_empty();
        let value =
            object.decoded.filter(|_| is_plain && object.schema_version == self.resource_type.schema.version)?;
        let attributes = configs.fields.iter().zip(value.as_record()?.values);
        let mut attributes = self.resource_type.schema.block.fields.iter().zip(attributes);
        let is_kept = attributes.all(|(field, (configured, &stored))| match field.flags.computed {
            true => configured.get(lane.index).is_null(),
            false => configured.is_identical_to(lane.index, stored),
        });
        is_kept.then(|| {
            let prior = PriorObject { value, private: &[], ..stored.as_prior(self.resource_type) };
            lane.note(Finding::Prior(lane.arena().alloc(prior)));
            value
        })
    }
}
