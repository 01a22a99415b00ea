//! What a resource reads as when the plan does not cover it: in a refresh, in a destroy, and beside a target.
//!
//! Its value is then made of the objects that exist, whatever its `count` or `for_each` says.

use super::ResourceInstance;
use super::remote::{self, Topic, Whose};
use crate::address::{InstanceAddress, Key};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::LaneContext;
use crate::ir::{Op, ResourceId};
use crate::plan::{Refreshed, Stored};
use crate::results::{Expanded, Instance, Repetition};
use crate::value::{Cause, Value};

/// The most instances that a stored index can make up, which keeps a damaged one from filling the memory.
const MAX_GAP: i64 = 1 << 20;

/// The value of the resource in the lane's module instance.
pub(super) fn whole_resource<'a>(
    lane: LaneContext<'_, 'a>,
    id: ResourceId,
    instances: &Expanded<'a, Instance<'a>>,
) -> Value<'a> {
    let whole = ResourceInstance::new(lane, id);
    let at = lane.module_instance();
    let configured = instances.of(at);
    let is_planned = |key| {
        !lane.mode().only_refreshes(whole.resource.name.mode)
            && lane.graph().is_selected(lane.node(), InstanceAddress { key, ..whole.address })
    };
    let exists = |instance: &&Instance<'a>| instance.value.is_known() || is_planned(instance.key);
    let mut objects: Vec<_> = configured.iter().filter(exists).map(|found| (found.key, found.value)).collect();
    let orphans = lane.results().orphans(lane.node(), at, *instances);
    let staying = orphans.filter(|stored| !is_planned(stored.object.address.key));
    objects.extend(staying.filter_map(|stored| Some((stored.object.address.key, orphan_value(&whole, stored)?))));
    match instances.repetitions[at] {
        Repetition::Count(_) => by_index(lane, &objects),
        Repetition::ForEach(_) => {
            let named = |&(key, value)| if let Key::Name(name) = key { Some((name, value)) } else { None };
            lane.arena().object_from(&mut objects.iter().filter_map(named).collect::<Vec<_>>())
        }
        Repetition::Disabled => objects.iter().find(|object| object.0 == Key::None).map_or(Value::NULL, |it| it.1),
        repetition => repetition.collect(lane.arena(), configured.iter().map(|instance| instance.value)),
    }
}

/// An index that no object has is unknown.
fn by_index<'a>(lane: LaneContext<'_, 'a>, objects: &[(Key<'a>, Value<'a>)]) -> Value<'a> {
    let indexed = objects.iter().filter_map(|&(key, value)| match key {
        Key::Index(index) if (0..objects.len() as i64 + MAX_GAP).contains(&index) => Some((index as usize, value)),
        _ => None,
    });
    let length = indexed.clone().map(|(index, _)| index + 1).max().unwrap_or(0);
    let items = lane.arena().collect(std::iter::repeat_n(not_created(lane), length));
    indexed.for_each(|(index, value)| items[index] = value);
    lane.arena().tuple(items)
}

/// To Terraform, `self` is an index into that value, and so fails for an instance past those that exist.
pub(super) fn refuse_missing_self<'a>(chunk: &Chunk<'_, 'a>, id: ResourceId, instances: &[Instance<'a>]) {
    let postconditions = chunk.module.declared.resources[id].lifecycle.postconditions;
    let tests = postconditions.iter().flat_map(|condition| [condition.test, condition.message]);
    let mut references = tests.flat_map(|expr| chunk.module.references(expr));
    let Some(own) = references.find(|reference| reference.op == Op::This) else { return };
    for lane in chunk.live_lanes() {
        let address = ResourceInstance::new(lane, id).address;
        let stored = lane.graph().stored(lane.node());
        let next = stored.get(stored.partition_point(|stored| stored.object.address <= address));
        let is_gap = next.map(|next| next.object.address).is_some_and(|next| {
            next.module == address.module && matches!((address.key, next.key), (Key::Index(_), Key::Index(_)))
        });
        if !instances[lane.index].value.is_known() && address.key != Key::None && !is_gap {
            let detail = format!("{address} does not exist yet, so a refresh has no `self` to check.");
            lane.fail(own.span, &EvalError::new(Code::InvalidIndex, detail));
        }
    }
}

fn orphan_value<'a>(whole: &ResourceInstance<'_, 'a>, stored: &Stored<'a>) -> Option<Value<'a>> {
    let lane = whole.lane;
    if !lane.graph().is_selected(lane.node(), stored.object.address) {
        return stored.decode(lane.arena(), whole.binding.typed?.1);
    }
    Some(refresh(whole, stored, Whose::Stored)?.current.value).filter(|value| !value.is_null())
}

/// With no plan to make, an instance reads as its refreshed object.
pub(super) fn refreshed_value<'a>(instance: &ResourceInstance<'_, 'a>) -> Value<'a> {
    let lane = instance.lane;
    let value = instance.stored().zip(instance.binding.resource_type()).and_then(|(stored, resource_type)| {
        let refreshed = refresh(instance, stored, Whose::Lane)?;
        if lane.mode().only_updates_state() {
            remote::note_refreshed(lane, stored, resource_type, &refreshed, true);
        }
        Some(refreshed.current.value).filter(|value| !value.is_null())
    });
    value.unwrap_or_else(|| not_created(lane))
}

/// An instance outside the targets reads as it was stored.
pub(super) fn stored_value<'a>(instance: &ResourceInstance<'_, 'a>) -> Value<'a> {
    let decoded = instance.stored().and_then(|stored| stored.decode(instance.lane.arena(), instance.binding.typed?.1));
    decoded.unwrap_or_else(|| not_created(instance.lane))
}

fn refresh<'a>(instance: &ResourceInstance<'_, 'a>, stored: &Stored<'a>, whose: Whose) -> Option<Refreshed<'a>> {
    let lane = instance.lane;
    let topic = Topic::stored(stored.object.address);
    remote::ask(lane, whose, instance.binding, topic, |remote| {
        remote.upgrade_and_refresh(stored, lane.options().refresh)
    })
}

fn not_created<'a>(lane: LaneContext<'_, 'a>) -> Value<'a> {
    lane.born(Cause::Apply, "", Value::DYNAMIC)
}
