//! Objects as the state keeps them.

use crate::address::{Address, InstanceAddress};
use crate::apply::SavedChanges;
use crate::arena::Arena;
use crate::graph::{Binding, Graph, NodeId};
use crate::provider::{Object, ResourceSchema};
use crate::state::{StoredAttributes, StoredObject, StoredProvider};
use crate::value::{Path, PathStep, Type, Value, json};

impl<'a> Graph<'a> {
    /// A healthy current object of the resource at `node`, which has a schema.
    pub(in crate::engine) fn record(
        &self,
        arena: &Arena<'a>,
        (node, schema): (NodeId, &ResourceSchema<'a>),
        address: InstanceAddress<'a>,
        object: Object<'a>,
        dependencies: &'a [Address<'a>],
    ) -> StoredObject<'a> {
        let identity = object.identity.zip(schema.identity);
        StoredObject {
            address,
            deposed: None,
            provider: self.binding(node).map(|binding| self.stored_provider(arena, binding)).unwrap_or_default(),
            tainted: false,
            schema_version: schema.version,
            attributes: StoredAttributes::Json(encode(arena, object.value, schema.block.ty)),
            decoded: None,
            sensitive: sensitive_paths(arena, object.value),
            identity_schema_version: identity.map_or(0, |(_, schema)| schema.version),
            identity: identity.map(|(value, schema)| encode(arena, value, schema.block.ty)),
            private: object.private,
            dependencies,
            create_before_destroy: self.nodes[node].create_before_destroy,
        }
    }

    fn stored_provider(&self, arena: &Arena<'a>, binding: &Binding<'a>) -> StoredProvider<'a> {
        let origin = binding.configuration.and_then(|node| self.provider_origin(node));
        let (module, alias) = origin.map(|origin| (self.sites[origin.site].path, origin.alias)).unwrap_or_default();
        StoredProvider {
            module: arena.collect(module.iter().map(|step| step.name)),
            source: binding.source,
            alias,
            key: None,
        }
    }
}

impl SavedChanges {
    /// `object` with the instance of its provider, if that has any.
    pub(in crate::engine) fn keyed<'a>(&self, arena: &Arena<'a>, mut object: StoredObject<'a>) -> StoredObject<'a> {
        if !self.provider_keys.is_empty() {
            object.provider.key = self.provider_keys.get(&object.address.to_string()).map(|key| arena.str(key));
        }
        object
    }
}

fn encode<'a>(arena: &Arena<'a>, value: Value<'a>, ty: &'a Type<'a>) -> &'a str {
    let mut text = Vec::new();
    json::write_typed(&mut text, arena, value, ty);
    arena.str(&String::from_utf8_lossy(&text))
}

pub(super) fn sensitive_paths<'a>(arena: &Arena<'a>, value: Value<'a>) -> &'a [Path<'a>] {
    let mut found = Vec::new();
    find_sensitive(arena, value, &mut Vec::new(), &mut found);
    arena.slice(&found)
}

fn find_sensitive<'a>(arena: &Arena<'a>, value: Value<'a>, path: &mut Vec<PathStep<'a>>, found: &mut Vec<Path<'a>>) {
    let (bare, marks) = value.unmark();
    found.extend(marks.is_sensitive().then(|| &*arena.slice(path)));
    for (index, &child) in bare.children().iter().enumerate().filter(|(_, child)| child.deep_marks().is_sensitive()) {
        path.push(match bare {
            Value::Object(record) => PathStep::Attribute(record.keys[index]),
            Value::Map(record) => PathStep::Key(record.keys[index]),
            _ => PathStep::Index(index as i64),
        });
        find_sensitive(arena, child, path, found);
        path.pop();
    }
}
