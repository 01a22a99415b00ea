//! The resource instances of a state.

use std::borrow::Cow;
use std::ptr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hashbrown::{HashMap, HashSet};
use serde_json::Value as Json;
use tfwave_core::address::{Address, InstanceAddress, Key, Mode, ModulePath, ModuleStep, Quoted, ResourceName};
use tfwave_core::arena::Arena;
use tfwave_core::state::{StoredAttributes, StoredObject, StoredProvider};
use tfwave_core::value::json::{Reader, Token};
use tfwave_core::value::{Path, PathStep};

use super::document::{Instance, Resource, Step};
use super::{damaged, provider};
use crate::error::Error;

/// `instances` are those of all the `resources`, in order.
pub(super) fn decode<'a>(
    arena: &Arena<'a>,
    resources: &[Resource<'_>],
    instances: &[Instance<'_, 'a>],
) -> Result<&'a [StoredObject<'a>], Error> {
    let mut decoder = Decoder::new(arena);
    let mut objects = Vec::with_capacity(instances.len());
    let mut instances = instances.iter();
    let mut resources_seen = HashSet::with_capacity(resources.len());
    // As Terraform writes a state, each resource comes once and its keys rise, so no object can be there twice.
    let mut is_in_order = true;
    for resource in resources {
        let address = decoder.address(resource)?;
        let shared = resource.provider.as_deref().map(|text| decoder.provider(address, text)).transpose()?;
        is_in_order &= resources_seen.insert((address.module, ptr::from_ref(address.resource)));
        let mut last_key = None;
        for instance in instances.by_ref().take(resource.instance_count) {
            let own = instance.provider.as_deref().map(|text| decoder.provider(address, text)).transpose()?;
            let provider = own.or(shared).ok_or_else(|| invalid(address, "provider"))?;
            let key = decoder.key(instance).ok_or_else(|| invalid(address, "index_key"))?;
            let address = InstanceAddress { key, ..address };
            objects.push(decoder.object(address, provider, instance).map_err(|field| invalid(address, field))?);
            is_in_order &= last_key.replace(key) < Some(key);
        }
    }
    let mut seen = HashSet::new();
    match objects.iter().find(|object| !is_in_order && !seen.insert((object.address, object.deposed))) {
        Some(object) => Err(damaged(format!("It holds {} more than once.", object.address))),
        None => Ok(arena.slice(&objects)),
    }
}

fn invalid(address: InstanceAddress<'_>, field: &str) -> Error {
    damaged(format!("The `{field}` of {address} is not valid."))
}

/// Decodes each distinct name, address and list of dependencies once, so that the objects share them.
struct Decoder<'d, 'a> {
    arena: &'d Arena<'a>,
    names: HashMap<ResourceName<'d>, &'a ResourceName<'a>>,
    /// The resources of one module instance lie together.
    last_module: (&'d str, ModulePath<'a>),
    providers: HashMap<&'d str, StoredProvider<'a>>,
    /// By where their text lies. The document gives the same piece for a list that it has just seen.
    dependency_lists: HashMap<usize, &'a [Address<'a>]>,
    dependencies: HashMap<Cow<'d, str>, Address<'a>>,
}

impl<'d, 'a> Decoder<'d, 'a> {
    fn new(arena: &'d Arena<'a>) -> Self {
        Self {
            arena,
            names: HashMap::new(),
            last_module: ("", &[]),
            providers: HashMap::new(),
            dependency_lists: HashMap::new(),
            dependencies: HashMap::new(),
        }
    }

    fn address(&mut self, resource: &'d Resource<'_>) -> Result<InstanceAddress<'a>, Error> {
        let Resource { type_name, name, .. } = resource;
        let invalid = |field| damaged(format!("The `{field}` of {} {} is not valid.", Quoted(type_name), Quoted(name)));
        let mode = match &*resource.mode {
            "managed" => Mode::Managed,
            "data" => Mode::Data,
            _ => return Err(invalid("mode")),
        };
        let module = self.module(resource.module.as_deref().unwrap_or_default()).ok_or_else(|| invalid("module"))?;
        let arena = self.arena;
        let copy = || arena.alloc(ResourceName { mode, type_name: arena.str(type_name), name: arena.str(name) });
        let resource = *self.names.entry(ResourceName { mode, type_name, name }).or_insert_with(copy);
        Ok(InstanceAddress { module, resource, key: Key::None })
    }

    fn module(&mut self, text: &'d str) -> Option<ModulePath<'a>> {
        if text.is_empty() {
            return Some(&[]);
        }
        if text != self.last_module.0 {
            let address = Address::parse(self.arena, text).filter(|address| address.resource.is_none())?;
            self.last_module = (text, address.module);
        }
        Some(self.last_module.1)
    }

    fn provider(&mut self, of: InstanceAddress<'_>, text: &'d str) -> Result<StoredProvider<'a>, Error> {
        if let Some(provider) = self.providers.get(text) {
            return Ok(*provider);
        }
        let provider = provider::parse(self.arena, text).ok_or_else(|| invalid(of, "provider"))?;
        self.providers.insert(text, provider);
        Ok(provider)
    }

    fn key(&self, instance: &Instance<'_, 'a>) -> Option<Key<'a>> {
        match &instance.index_key {
            None => Some(Key::None),
            Some(Token::String(name)) => Some(Key::Name(self.arena.normalized(name))),
            Some(Token::Number(digits)) => digits.parse().ok().map(Key::Index),
            Some(_) => None,
        }
    }

    /// Fails with the name of the field that is not valid.
    fn object(
        &mut self,
        address: InstanceAddress<'a>,
        provider: StoredProvider<'a>,
        instance: &'d Instance<'_, 'a>,
    ) -> Result<StoredObject<'a>, &'static str> {
        let arena = self.arena;
        Ok(StoredObject {
            address,
            provider,
            deposed: match instance.deposed.as_deref() {
                None | Some("") => None,
                Some(key) if key.len() == 8 => Some(arena.str(key)),
                Some(_) => return Err("deposed"),
            },
            tainted: match instance.status.as_deref() {
                None | Some("") => false,
                Some("tainted") => true,
                Some(_) => return Err("status"),
            },
            schema_version: instance.schema_version.unwrap_or_default(),
            attributes: self.attributes(instance),
            decoded: instance.attributes.and_then(|(value, _)| value),
            sensitive: match &instance.sensitive_attributes {
                Some(paths) => arena.collect(paths.iter().map(|steps| self.path(steps))),
                None => &[],
            },
            identity_schema_version: instance.identity_schema_version.unwrap_or_default(),
            identity: instance.identity.map(|json| arena.str(json.text)),
            private: match &instance.private {
                Some(text) => arena.slice(&BASE64_STANDARD.decode(&**text).map_err(|_| "private")?),
                None => &[],
            },
            dependencies: match instance.dependencies {
                Some(json) => self.dependencies(json.text).ok_or("dependencies")?,
                None => &[],
            },
            create_before_destroy: instance.create_before_destroy.unwrap_or_default(),
        })
    }

    fn attributes(&self, instance: &Instance<'_, 'a>) -> StoredAttributes<'a> {
        let arena = self.arena;
        match (instance.attributes, &instance.attributes_flat) {
            (Some((_, json)), _) => StoredAttributes::Json(arena.str(json.text)),
            (None, Some(flat)) => {
                StoredAttributes::Flat(arena.collect(flat.iter().map(|(key, text)| (arena.str(key), arena.str(text)))))
            }
            (None, None) => StoredAttributes::Json("{}"),
        }
    }

    /// A path into a set ends at the set, which is where a mark on any of its members lies.
    fn path(&self, steps: &[Step]) -> Path<'a> {
        let steps = steps.iter().map_while(|step| match step {
            Step::GetAttr(name) => Some(PathStep::Attribute(self.arena.normalized(name))),
            Step::Index { value: Json::String(key) } => Some(PathStep::Key(self.arena.normalized(key))),
            Step::Index { value } => value.as_i64().map(PathStep::Index),
        });
        self.arena.slice(&steps.collect::<Vec<_>>())
    }

    fn dependencies(&mut self, json: &'d str) -> Option<&'a [Address<'a>]> {
        if let Some(known) = self.dependency_lists.get(&json.as_ptr().addr()) {
            return Some(known);
        }
        let mut reader = Reader::new(json, 1);
        let Token::Array = reader.token().ok()? else { return None };
        let mut addresses = Vec::with_capacity(json.len() / 32);
        let read = |reader: &mut Reader<'d>| {
            let address = if let Token::String(text) = reader.token()? { self.dependency(text) } else { None };
            address.map(|address| addresses.push(address)).ok_or_else(|| reader.error("an address is expected"))
        };
        reader.items(read).ok()?;
        let addresses = &*self.arena.slice(&addresses);
        self.dependency_lists.insert(json.as_ptr().addr(), addresses);
        Some(addresses)
    }

    fn dependency(&mut self, text: Cow<'d, str>) -> Option<Address<'a>> {
        if let Some(&known) = self.dependencies.get(&text) {
            return Some(known);
        }
        let address = Address::parse(self.arena, &text)?;
        let module = self.arena.collect(address.module.iter().map(|step| ModuleStep { key: Key::None, ..*step }));
        let address = Address { module, resource: Some((address.resource?.0, Key::None)) };
        self.dependencies.insert(text, address);
        Some(address)
    }
}
