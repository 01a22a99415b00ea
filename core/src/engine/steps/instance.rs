//! One instance of a resource of any mode.

use super::remote::{self, Topic, Whose};
use crate::address::InstanceAddress;
use crate::engine::lane::LaneContext;
use crate::engine::module_answers::Question;
use crate::graph::Binding;
use crate::ir::{Resource, ResourceId};
use crate::plan::{Remote, Stored};
use crate::provider::{BUILT_IN, BlockSchema, Reply};
use crate::results::ImportRequest;
use crate::value::{Cause, Value};

/// The context of a step that plans, reads or refreshes one instance.
pub(in crate::engine) struct ResourceInstance<'c, 'a> {
    pub lane: LaneContext<'c, 'a>,
    pub id: ResourceId,
    pub resource: &'a Resource<'a>,
    pub binding: &'c Binding<'a>,
    pub address: InstanceAddress<'a>,
}

impl<'c, 'a> ResourceInstance<'c, 'a> {
    #[inline]
    pub fn new(lane: LaneContext<'c, 'a>, id: ResourceId) -> Self {
        let resource = lane.module().declared.resources.at(id);
        let address = InstanceAddress { module: lane.module_path(), resource: &resource.name, key: lane.own().key() };
        Self { lane, id, resource, binding: &lane.site().bindings[id], address }
    }

    pub fn schema(&self) -> Option<&'a BlockSchema<'a>> {
        self.binding.typed.map(|(_, schema)| &schema.block)
    }

    /// False if `--target` names other instances of the resource.
    pub fn is_selected(&self) -> bool {
        self.lane.graph().is_selected(self.lane.node(), self.address)
    }

    /// The instance's current object in the state.
    pub fn stored(&self) -> Option<&'a Stored<'a>> {
        Stored::current(self.lane.graph().stored(self.lane.node()), self.address, self.lane.own().ordinal as usize)
    }

    pub fn import(&self) -> Option<&'a ImportRequest<'a>> {
        self.lane.results().imports.get(&(self.lane.site().root, self.address)).copied()
    }

    /// Whether a read must wait for the changes of what it depends on.
    pub fn awaits_changes(&self) -> bool {
        let lane = self.lane;
        let awaits = || !lane.results().awaited_by(lane.node(), lane.module_instance(), lane.mode()).is_empty();
        lane.once_in_module(Question::AwaitsChanges, awaits)
    }

    pub fn can_call_provider(&self) -> bool {
        self.binding.typed.is_some() && (self.lane.mode().starts_plugins() || self.binding.source == BUILT_IN)
    }

    pub fn topic(&self, config: Value<'a>) -> Topic<'a, 'a> {
        Topic { body: Some(&self.resource.body), address: Some(self.address), config }
    }

    /// Makes `calls` to the instance's provider. `None` means that the lane has failed or must wait.
    pub fn ask<T>(&self, config: Value<'a>, calls: impl FnOnce(&mut Remote<'_, 'a>) -> Reply<'a, T>) -> Option<T> {
        remote::ask(self.lane, Whose::Lane, self.binding, self.topic(config), calls)
    }

    /// Records that the unknowns which a provider left in `planned` are born in its attributes.
    pub fn trace_attributes(&self, planned: Value<'a>, config: Value<'a>, cause: Cause) -> Value<'a> {
        let (object, marks) = planned.unmark();
        let Some(record) = object.as_record().filter(|_| planned.holds_untraced()) else { return planned };
        let unknown_arguments = config.bare().as_record().filter(|_| config.holds_unknown());
        let traced = record.entries().map(|(name, value)| {
            if !value.holds_untraced() {
                return value;
            }
            self.lane.trace_attribute(name, value, unknown_arguments.and_then(|config| config.get(name)), cause)
        });
        let arena = self.lane.arena();
        arena.mark(arena.with_children(object, arena.collect(traced)), marks)
    }

    /// Whether anything may read its value. If not, that needs no traces, which are a third of an instance's memory.
    pub fn is_read(&self) -> bool {
        self.lane.chunk.settings.is_read(self.lane.module(), self.id)
    }
}
