//! What a resource reads as when the plan does not cover it: in a refresh, in a destroy, and beside a target.
//!
//! Its value is then made of the objects that exist, whatever its `count` or `for_each` says.

use super::provider_instance::Whose;
use super::remote::Topic;
use crate::address::{InstanceAddress, Key, Mode};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::{Cohort, Expanded, Instance, Repetition};
use crate::graph::NodeId;
use crate::ir::{Op, Resource, ResourceId};
use crate::job::Goal;
use crate::plan::{Recalled, Stored};
use crate::value::{Cause, Value};

/// The most instances that a stored index can make up, which keeps a damaged one from filling the memory.
const MAX_GAP: i64 = 1 << 20;

impl<'a> Cohort<'a> {
    /// The current objects that `node` holds in one instance of its module, but that are not among its `instances`.
    pub(super) fn orphans(
        &self,
        node: NodeId,
        module_instance: usize,
        instances: Expanded<'a, Instance<'a>>,
    ) -> impl Iterator<Item = &'a Stored<'a>> {
        let (module, stored) =
            (self.instances[self.graph.nodes[node].site][module_instance].path, self.graph.stored(node));
        let start = stored.partition_point(|stored| stored.object.address.module < module);
        stored[start..].iter().take_while(move |stored| stored.object.address.module == module).filter(move |stored| {
            let key = stored.object.address.key;
            stored.object.deposed.is_none() && instances.find(module_instance, key, |found| found.key).is_none()
        })
    }

    /// Whether some instances of the resource at `node` may be left unplanned.
    pub(super) fn plans_only_some(&self, node: NodeId, resource: &Resource<'_>) -> bool {
        self.only_refreshes(resource) || self.graph.nodes[node].is_targeted
    }

    pub(super) fn only_refreshes(&self, resource: &Resource<'_>) -> bool {
        matches!(self.options.goal, Goal::RefreshOnly | Goal::Destroy)
            && resource.name.mode == Mode::Managed
            && !self.validating
    }
}

impl<'a> Chunk<'_, 'a> {
    /// The value of the resource in the lane's module instance.
    pub(super) fn existing(&self, lane: usize, id: ResourceId, instances: &Expanded<'a, Instance<'a>>) -> Value<'a> {
        let at = self.lanes[lane].instance as usize;
        let (repetition, configured) = (instances.repetitions[at], instances.of(at));
        let resource = self.module.declared.resources.at(id);
        let address = InstanceAddress { key: Key::None, ..self.address(lane, resource) };
        let is_planned = |key| {
            !self.cohort.only_refreshes(resource)
                && self.cohort.is_selected(self.lanes[lane].node, InstanceAddress { key, ..address })
        };
        let exists = |instance: &&Instance<'a>| instance.value.is_known() || is_planned(instance.key);
        let mut objects: Vec<_> = configured.iter().filter(exists).map(|found| (found.key, found.value)).collect();
        let orphans = self.cohort.orphans(self.lanes[lane].node, at, *instances);
        let staying = orphans.filter(|stored| !is_planned(stored.object.address.key));
        objects.extend(
            staying.filter_map(|stored| Some((stored.object.address.key, self.orphan_value(lane, id, stored)?))),
        );
        match repetition {
            Repetition::Count(_) => self.by_index(lane, &objects),
            Repetition::ForEach(_) => {
                let named = |&(key, value)| if let Key::Name(name) = key { Some((name, value)) } else { None };
                self.arena.object_from(&mut objects.iter().filter_map(named).collect::<Vec<_>>())
            }
            Repetition::Disabled => objects.iter().find(|object| object.0 == Key::None).map_or(Value::NULL, |it| it.1),
            _ => repetition.collect(self.arena, configured.iter().map(|instance| instance.value)),
        }
    }

    /// An index that no object has is unknown.
    fn by_index(&self, lane: usize, objects: &[(Key<'a>, Value<'a>)]) -> Value<'a> {
        let indexed = objects.iter().filter_map(|&(key, value)| match key {
            Key::Index(index) if (0..objects.len() as i64 + MAX_GAP).contains(&index) => Some((index as usize, value)),
            _ => None,
        });
        let length = indexed.clone().map(|(index, _)| index + 1).max().unwrap_or(0);
        let items = self.arena.collect(std::iter::repeat_n(self.not_created(lane), length));
        indexed.for_each(|(index, value)| items[index] = value);
        self.arena.tuple(items)
    }

    /// To Terraform, `self` is an index into that value, and so fails for an instance past those that exist.
    pub(super) fn refuse_missing_self(&self, resource: &'a Resource<'a>, instances: &[Instance<'a>]) {
        let tests = resource.lifecycle.postconditions.iter().flat_map(|condition| [condition.test, condition.message]);
        let mut references = tests.flat_map(|expr| self.module.references(expr));
        let Some(own) = references.find(|reference| reference.op == Op::This) else { return };
        for lane in self.live_lanes().filter(|_| self.cohort.options.goal == Goal::RefreshOnly) {
            let address = self.address(lane, resource);
            let stored = self.cohort.graph.stored(self.lanes[lane].node);
            let next = stored.get(stored.partition_point(|stored| stored.object.address <= address));
            let is_gap = next.map(|next| next.object.address).is_some_and(|next| {
                next.module == address.module && matches!((address.key, next.key), (Key::Index(_), Key::Index(_)))
            });
            if !instances[lane].value.is_known() && address.key != Key::None && !is_gap {
                let detail = format!("{address} does not exist yet, so a refresh has no `self` to check.");
                self.fail(lane, own.span, &EvalError::new(Code::InvalidIndex, detail));
            }
        }
    }

    fn orphan_value(&self, lane: usize, id: ResourceId, stored: &Stored<'a>) -> Option<Value<'a>> {
        if !self.cohort.is_selected(self.lanes[lane].node, stored.object.address) {
            return stored.decode(self.arena, self.site(lane).bindings[id].typed?.1);
        }
        let recalled = self.recall(lane, id, stored, Whose::Stored)?;
        Some(recalled.current.value).filter(|value| !value.is_null())
    }

    /// With no plan to make, an instance reads as its refreshed object.
    pub(super) fn refreshed_value(&self, lane: usize, id: ResourceId) -> Value<'a> {
        let stored = self.stored(lane, self.address(lane, self.module.declared.resources.at(id)));
        let refreshed = stored.zip(self.site(lane).bindings[id].resource_type()).and_then(|(stored, resource_type)| {
            let recalled = self.recall(lane, id, stored, Whose::Lane)?;
            if self.cohort.options.goal == Goal::RefreshOnly {
                self.note_refreshed(lane, stored, resource_type, &recalled, true);
            }
            Some(recalled.current.value).filter(|value| !value.is_null())
        });
        refreshed.unwrap_or_else(|| self.not_created(lane))
    }

    /// An instance outside the targets reads as it was stored.
    pub(super) fn stored_value(&self, lane: usize, id: ResourceId) -> Value<'a> {
        let stored = self.stored(lane, self.address(lane, self.module.declared.resources.at(id)));
        let decoded = stored
            .zip(self.site(lane).bindings[id].typed)
            .and_then(|(stored, (_, schema))| stored.decode(self.arena, schema));
        decoded.unwrap_or_else(|| self.not_created(lane))
    }

    fn recall(&self, lane: usize, id: ResourceId, stored: &Stored<'a>, whose: Whose) -> Option<Recalled<'a>> {
        let topic = Topic { body: None, address: Some(stored.object.address), config: Value::NULL };
        let refresh = self.cohort.options.refresh;
        self.ask_for(whose, lane, &self.site(lane).bindings[id], topic, |remote| remote.recall(stored, refresh))
    }

    fn not_created(&self, lane: usize) -> Value<'a> {
        self.born(lane, Cause::Apply, "", Value::DYNAMIC)
    }
}
