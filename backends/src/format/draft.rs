//! A state that is being changed. Whatever no edit touches is written back as it was read.

use std::collections::BTreeMap;

use serde::Deserialize;
use tfwave_core::address::{InstanceAddress, Key, ResourceName};
use tfwave_core::arena::Arena;
use tfwave_core::ir::Dialect;
use tfwave_core::outcome::CheckResult;
use tfwave_core::state::{State, StoredObject, StoredOutput, StoredProvider};
use tfwave_core::value::json::write_string;

use super::fields::{Fields, indented, string, write_each, written};
use super::{damaged, encode};
use crate::error::Error;
use crate::uuid::new_uuid;

const STATE_FIELDS: [&str; 7] =
    ["version", "terraform_version", "serial", "lineage", "outputs", "resources", "check_results"];
const OUTPUT_FIELDS: [&str; 3] = ["value", "type", "sensitive"];
const RESOURCE_FIELDS: [&str; 6] = ["module", "mode", "type", "name", "provider", "instances"];
#[rustfmt::skip]
const OBJECT_FIELDS: [&str; 13] = [
    "index_key", "status", "deposed", "provider", "schema_version", "attributes", "attributes_flat",
    "sensitive_attributes", "identity_schema_version", "identity", "private", "dependencies", "create_before_destroy",
];

#[derive(Default)]
pub struct Draft<'a> {
    fields: Fields,
    serial: u64,
    outputs: BTreeMap<String, Fields>,
    resources: BTreeMap<(String, ResourceName<'a>), Resource<'a>>,
    is_changed: bool,
}

#[derive(Default)]
struct Resource<'a> {
    fields: Fields,
    /// What the field `provider` means, without a key. Its text may name the provider in another way, which is kept.
    provider: Option<StoredProvider<'a>>,
    /// By instance key and deposed key.
    objects: BTreeMap<(Key<'a>, Option<&'a str>), Object<'a>>,
}

#[derive(Default)]
struct Object<'a> {
    fields: Fields,
    provider_key: Option<&'a str>,
}

impl<'a> Draft<'a> {
    /// Reads `bytes`, which may be empty, both for editing and as planning sees them.
    pub fn open(arena: &Arena<'a>, bytes: &[u8]) -> Result<(Self, State<'a>), Error> {
        if bytes.is_empty() {
            return Ok(Default::default());
        }
        let (state, _) = super::decode(arena, bytes)?;
        let mut fields: Fields = parse(super::text(bytes).as_bytes())?;
        let mut draft = Self { serial: state.serial, outputs: take(&mut fields, "outputs")?, ..Self::default() };
        // Decoding lists the objects in the order of the text.
        let mut decoded = state.objects.iter();
        for mut own in take::<Vec<Fields>>(&mut fields, "resources")? {
            for (fields, stored) in take::<Vec<Fields>>(&mut own, "instances")?.into_iter().zip(decoded.by_ref()) {
                let resource = draft.resource(stored.address);
                if resource.provider.replace(StoredProvider { key: None, ..stored.provider }).is_none() {
                    resource.fields = own.clone();
                }
                resource
                    .objects
                    .insert((stored.address.key, stored.deposed), Object { fields, provider_key: stored.provider.key });
            }
        }
        Ok((Self { fields, ..draft }, state))
    }

    /// Whether any edit since the last [`Self::revise`] made a difference.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// Has it written again, though nothing in it has changed.
    pub fn touch(&mut self) {
        self.is_changed = true;
    }

    pub fn put(&mut self, object: &StoredObject<'a>) {
        let resource = self.resource(object.address);
        let provider = StoredProvider { key: None, ..object.provider };
        let meaning = |it: StoredProvider<'a>| (it.module, Dialect::Terraform.rehome(it.source), it.alias);
        let has_new_provider = resource.provider.map(meaning) != Some(meaning(provider));
        if has_new_provider {
            resource.provider = Some(provider);
            resource.fields.set("provider", encode::provider(provider));
        }
        let Object { fields, provider_key } = resource.objects.entry((object.address.key, object.deposed)).or_default();
        let has_new_key = std::mem::replace(provider_key, object.provider.key) != object.provider.key;
        self.is_changed |= edit(fields, |fields| encode::object(fields, object)) || has_new_provider || has_new_key;
    }

    /// Puts every object and output of `state`.
    pub fn absorb(&mut self, arena: &Arena<'a>, state: State<'a>) {
        state.objects.iter().for_each(|object| self.put(object));
        state.outputs.iter().for_each(|&output| self.put_output(arena, output));
    }

    pub fn remove(&mut self, address: InstanceAddress<'a>, deposed: Option<&'a str>) {
        self.is_changed |= self.resource(address).objects.remove(&(address.key, deposed)).is_some();
    }

    /// Sets the current object of an instance aside, under `key`.
    pub fn depose(&mut self, address: InstanceAddress<'a>, key: &'a str) {
        let objects = &mut self.resource(address).objects;
        if let Some(object) = objects.remove(&(address.key, None)) {
            objects.insert((address.key, Some(key)), object);
            self.is_changed = true;
        }
    }

    /// Makes all the moves at once, since one may end where another starts. Deposed objects go along.
    pub fn relocate(&mut self, moves: &[(InstanceAddress<'a>, InstanceAddress<'a>)]) {
        let mut lifted = Vec::new();
        for &(from, to) in moves {
            let resource = self.resource(from);
            let own = resource.objects.range((from.key, None)..).take_while(|((key, _), _)| *key == from.key);
            for place in own.map(|(place, _)| *place).collect::<Vec<_>>() {
                let objects = resource.objects.remove(&place).map(|object| ((to.key, place.1), object));
                let fields = resource.fields.clone();
                let provider = resource.provider;
                lifted.push((to, Resource { fields, provider, objects: objects.into_iter().collect() }));
            }
        }
        self.is_changed |= !lifted.is_empty();
        for (to, moved) in lifted {
            match self.resource(to) {
                resource if resource.objects.is_empty() => *resource = moved,
                resource => resource.objects.extend(moved.objects),
            }
        }
    }

    pub fn put_output(&mut self, arena: &Arena<'a>, output: StoredOutput<'a>) {
        let fields = self.outputs.entry(output.name.to_owned()).or_default();
        self.is_changed |= edit(fields, |fields| encode::output(fields, arena, output));
    }

    pub fn remove_output(&mut self, name: &str) {
        self.is_changed |= self.outputs.remove(name).is_some();
    }

    /// Nothing reads these back, so they are no reason for a new revision.
    pub fn set_checks(&mut self, checks: &[CheckResult<'_>]) {
        self.fields.set("check_results", encode::checks(checks));
    }

    /// The text of the next revision: its serial is one higher, and a first one gets its lineage.
    pub fn revise(&mut self) -> Vec<u8> {
        self.serial = self.serial.saturating_add(1);
        self.is_changed = false;
        if matches!(self.fields.get("lineage"), None | Some(b"\"\"" | b"null")) {
            self.fields.set("lineage", string(&new_uuid()));
        }
        indented(&self.compact())
    }

    /// The state as it is now, on one line.
    pub fn compact(&self) -> Vec<u8> {
        let outputs = written(|out| {
            write_each(out, b"{}", &self.outputs, |out, (name, output)| {
                write_string(out, name);
                out.push(b':');
                output.write(out, &OUTPUT_FIELDS, &[]);
            });
        });
        let resources = self.resources.iter().filter(|(_, resource)| !resource.objects.is_empty());
        let resources = written(|out| {
            write_each(out, b"[]", resources, |out, ((module, name), resource)| resource.write(out, module, name));
        });
        let version = string(Dialect::Terraform.version());
        let serial = encode::number(self.serial);
        let supplied = [
            ("version", Some(&b"4"[..])),
            ("terraform_version", Some(&version)),
            ("serial", Some(&serial)),
            ("outputs", Some(&outputs)),
            ("resources", Some(&resources)),
            ("check_results", self.fields.get("check_results").or(Some(b"null"))),
        ];
        // Room that goes unused costs nothing, and growing would copy the whole state.
        let mut out = Vec::with_capacity(2 * (outputs.len() + resources.len()));
        self.fields.write(&mut out, &STATE_FIELDS, &supplied);
        out
    }

    fn resource(&mut self, address: InstanceAddress<'a>) -> &mut Resource<'a> {
        self.resources.entry((encode::module(address.module), *address.resource)).or_default()
    }
}

impl Resource<'_> {
    fn write(&self, out: &mut Vec<u8>, module: &str, name: &ResourceName<'_>) {
        // Once an object has a provider's key, OpenTofu names the provider in every object and not in the resource.
        let keyed = self.provider.filter(|_| self.objects.values().any(|object| object.provider_key.is_some()));
        let shared = self.fields.get("provider").map(<[u8]>::to_vec).or_else(|| self.provider.map(encode::provider));
        let instances = written(|out| {
            write_each(out, b"[]", &self.objects, |out, (&(key, deposed), object)| {
                let key = encode::key(key);
                let deposed = deposed.map(string);
                let provider = keyed.map(|it| encode::provider(StoredProvider { key: object.provider_key, ..it }));
                let supplied =
                    [("index_key", key.as_deref()), ("deposed", deposed.as_deref()), ("provider", provider.as_deref())];
                object.fields.write(out, &OBJECT_FIELDS, &supplied);
            });
        });
        let [path, mode, type_name, name] = [module, name.mode.name(), name.type_name, name.name].map(string);
        let supplied = [
            ("module", (!module.is_empty()).then_some(&path[..])),
            ("mode", Some(&mode)),
            ("type", Some(&type_name)),
            ("name", Some(&name)),
            ("provider", shared.as_deref().filter(|_| keyed.is_none())),
            ("instances", Some(&instances)),
        ];
        self.fields.write(out, &RESOURCE_FIELDS, &supplied);
    }
}

/// Returns whether `change` made a difference.
fn edit(fields: &mut Fields, change: impl FnOnce(&mut Fields)) -> bool {
    let before = fields.clone();
    change(fields);
    before != *fields
}

fn take<T: for<'t> Deserialize<'t> + Default>(fields: &mut Fields, name: &str) -> Result<T, Error> {
    let taken: Option<T> = parse(fields.get(name).unwrap_or(b"null"))?;
    fields.set(name, None);
    Ok(taken.unwrap_or_default())
}

fn parse<'t, T: Deserialize<'t>>(json: &'t [u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|_| damaged("It has an array where an object belongs."))
}
