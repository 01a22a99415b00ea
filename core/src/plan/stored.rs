//! A stored object, at the address that `moved` blocks give it.

use crate::address::InstanceAddress;
use crate::arena::Arena;
use crate::outcome::{PriorObject, ResourceType};
use crate::provider::{Object, ResourceSchema};
use crate::state::{StoredAttributes, StoredObject};
use crate::value::{Value, json};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored<'a> {
    pub object: &'a StoredObject<'a>,
    /// Its address in the state, if it has moved.
    pub previous: Option<&'a InstanceAddress<'a>>,
}

impl<'a> Stored<'a> {
    /// The current object of an instance comes before its deposed ones.
    pub fn rank(&self) -> (InstanceAddress<'a>, Option<&'a str>) {
        (self.object.address, self.object.deposed)
    }

    /// The current object at `address` among those of one resource, in address order. It is mostly the `likely` one.
    #[inline]
    pub fn current(all: &'a [Self], address: InstanceAddress<'a>, likely: usize) -> Option<&'a Self> {
        // They differ only in their keys, so the search compares no names.
        let module_keys = |address: InstanceAddress<'a>| address.module.iter().map(|step| step.key);
        let order = |Self { object, .. }: &Self| {
            let by_module = module_keys(object.address).cmp(module_keys(address));
            by_module.then_with(|| (object.address.key, object.deposed).cmp(&(address.key, None)))
        };
        all.get(likely).filter(|stored| order(stored).is_eq()).or_else(|| all.get(all.binary_search_by(order).ok()?))
    }

    /// The object as it was stored, without asking its provider. `None` if it needs an upgrade.
    pub fn decode(&self, arena: &Arena<'a>, schema: &ResourceSchema<'a>) -> Option<Value<'a>> {
        let StoredAttributes::Json(text) = self.object.attributes else { return None };
        Some(self.with_marks(arena, schema, json::decode(arena, text, schema.block.ty).ok()?))
    }

    /// Like [`Self::decode`], with the identity and the private bytes.
    pub fn decode_whole(&self, arena: &Arena<'a>, schema: &ResourceSchema<'a>) -> Option<Object<'a>> {
        let identity = self.object.identity.zip(schema.identity);
        let identity = identity.map(|(text, schema)| json::decode(arena, text, schema.block.ty)).transpose().ok()?;
        Some(Object { value: self.decode(arena, schema)?, identity, private: self.object.private })
    }

    /// Its entry in a plan's prior state, but for the value and the identity.
    #[inline]
    pub fn as_prior(&self, resource_type: ResourceType<'a>) -> PriorObject<'a> {
        let StoredObject { address, deposed, private, tainted, dependencies, .. } = *self.object;
        PriorObject {
            address,
            deposed,
            resource_type,
            value: Value::NULL,
            identity: None,
            private,
            tainted,
            dependencies,
        }
    }

    /// Marks what the state or the schema calls sensitive.
    pub fn with_marks(&self, arena: &Arena<'a>, schema: &ResourceSchema<'a>, value: Value<'a>) -> Value<'a> {
        schema.block.mark_sensitive(arena, arena.mark_paths(value, self.object.sensitive.to_vec()))
    }
}
