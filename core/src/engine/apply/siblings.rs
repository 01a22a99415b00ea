//! A provisioner may name its own resource in full, and so the other instances of it too.

use super::Applier;
use crate::address::InstanceAddress;
use crate::engine::lane::Lane;
use crate::ir::ResourceId;
use crate::plan::Stored;
use crate::value::Value;

impl<'a> Applier<'_, 'a> {
    /// The resource of `lane` as its provisioners see it, if they name it. `own` is the lane's object.
    pub(super) fn own_resource(&self, lane: Lane<'a>, own: Value<'a>) -> Option<(ResourceId, Value<'a>)> {
        let named = Some(self.cohort.results.graph.named_siblings(lane.node)).filter(|named| !named.is_empty())?;
        let opened = self.opened.get(&lane.node)?;
        let module = self.cohort.results.instances[lane.site].get(lane.instance as usize)?.path;
        let schema = self.cohort.results.graph.binding(lane.node)?.typed?.1;
        // Those that are named and have a change have had it by now.
        let unchanged = |key| {
            let address = InstanceAddress { module, resource: &opened.resource.name, key };
            Stored { object: self.prior.get(&(address, None))?, previous: None }.decode(&self.arena, schema)
        };
        let value = opened.value_so_far(&self.arena, lane.instance, |key, settled| match settled {
            _ if key == lane.key() => own,
            Some(value) => value,
            None if named.contains(&None) || named.contains(&Some(key)) => unchanged(key).unwrap_or(Value::DYNAMIC),
            None => Value::DYNAMIC,
        });
        Some((opened.id, value))
    }
}
