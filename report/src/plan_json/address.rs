//! Addresses, written without the formatting machinery.

use std::ptr;

use hashbrown::HashMap;
use tfwave_core::address::{Address, InstanceAddress, Key, ModulePath, Quoted, ResourceName};
use tfwave_core::value::json::needs_no_escapes;

use super::json::Json;

/// How many resources' names, and how many lists of dependencies, are kept at a time.
const MOST_KEPT: usize = 1024;

/// Keeps as JSON the parts of addresses that entries share, by where those parts lie in memory.
#[derive(Default)]
pub(super) struct Addresses<'a> {
    /// The last one, since the entries of a module instance lie together.
    module: ModulePath<'a>,
    /// A JSON string.
    module_address: Json,
    /// The instances of a module repeat its resources.
    resources: HashMap<usize, Names>,
    provider: &'a str,
    /// The property `provider_name`, after a comma.
    provider_field: Json,
    /// Each is the property `depends_on`, after a comma.
    dependencies: HashMap<(usize, usize), Json>,
    text: String,
}

/// A resource's address as a JSON string, and then the properties `mode`, `type` and `name`.
struct Names {
    json: Json,
    address_length: usize,
}

impl Names {
    #[cold]
    fn of(resource: &ResourceName<'_>, text: &mut String) -> Self {
        text.clear();
        push_resource(text, resource, Key::None);
        let mut json = Json { bytes: Vec::with_capacity(2 * text.len() + 80) };
        let address_length = json.string(text).bytes.len();
        json.resource_name(resource);
        Self { json, address_length }
    }
}

impl<'a> Addresses<'a> {
    pub fn write_module(&mut self, json: &mut Json, module: ModulePath<'a>) {
        if !ptr::eq(self.module, module) {
            self.module = module;
            self.text.clear();
            push_module(&mut self.text, module, '.');
            self.module_address.cleared().string(&self.text);
        }
        json.bytes.extend_from_slice(&self.module_address.bytes);
    }

    pub fn write_instance(&mut self, json: &mut Json, address: InstanceAddress<'a>) {
        if address.module.is_empty() {
            json.encoded(self.names(address.resource).0);
        } else {
            self.write_module(json, address.module);
            json.reopen_string().raw(".").encoded(&self.names(address.resource).0[1..]);
        }
        match address.key {
            Key::None => {}
            Key::Index(index) => _ = json.reopen_string().raw("[").integer(index).raw(r#"]""#),
            Key::Name(name) if Quoted(name).is_verbatim() && needs_no_escapes(name) => {
                json.reopen_string().raw(r#"[\""#).raw(name).raw(r#"\"]""#);
            }
            key => {
                let joint = json.reopen_string().bytes.len();
                json.string(&key.to_string()).bytes.remove(joint);
            }
        }
    }

    /// The property `depends_on`, unless there are no `dependencies`.
    pub fn write_dependencies(&mut self, json: &mut Json, dependencies: &'a [Address<'a>]) {
        let place = (dependencies.as_ptr().addr(), dependencies.len());
        if let Some(known) = self.dependencies.get(&place) {
            json.encoded(&known.bytes);
            return;
        }
        let start = json.bytes.len();
        json.optional_array("depends_on", dependencies, |json, &dependency| self.write(json, dependency));
        if self.dependencies.len() == MOST_KEPT {
            self.dependencies.clear();
        }
        self.dependencies.insert(place, Json { bytes: json.bytes[start..].to_vec() });
    }

    fn write(&mut self, json: &mut Json, address: Address<'a>) {
        self.text.clear();
        _ = address.write_to(&mut self.text);
        json.string(&self.text);
    }

    /// The properties from `mode` to `provider_name`.
    pub fn write_parts(&mut self, json: &mut Json, address: InstanceAddress<'a>, provider: &'a str) {
        if !ptr::eq(self.provider, provider) {
            self.provider = provider;
            self.provider_field.cleared().field("provider_name").string(provider);
        }
        json.encoded(self.names(address.resource).1);
        json.instance_key("index", address.key).bytes.extend_from_slice(&self.provider_field.bytes);
    }

    /// The two parts of [`Names`].
    #[inline]
    fn names(&mut self, resource: &'a ResourceName<'a>) -> (&[u8], &[u8]) {
        if self.resources.len() == MOST_KEPT {
            self.resources.clear();
        }
        let place = ptr::from_ref(resource).addr();
        let names = self.resources.entry(place).or_insert_with(|| Names::of(resource, &mut self.text));
        names.json.bytes.split_at(names.address_length)
    }
}

impl Json {
    fn cleared(&mut self) -> &mut Self {
        self.bytes.clear();
        self
    }

    /// Takes back the quote that ends the buffer.
    #[inline]
    fn reopen_string(&mut self) -> &mut Self {
        self.bytes.pop();
        self
    }

    pub fn resource_name(&mut self, resource: &ResourceName<'_>) -> &mut Self {
        self.field("mode").string(resource.mode.name());
        self.field("type").string(resource.type_name).field("name").string(resource.name)
    }

    /// A property that is left out when there is no key.
    #[inline(always)]
    pub fn instance_key(&mut self, name: &'static str, key: Key<'_>) -> &mut Self {
        match key {
            Key::None => self,
            Key::Index(index) => self.field(name).integer(index),
            Key::Name(key) => self.field(name).string(key),
        }
    }
}

pub(super) fn push_module(text: &mut String, module: ModulePath<'_>, separator: char) {
    for (depth, step) in module.iter().enumerate() {
        if depth > 0 {
            text.push(separator);
        }
        _ = step.write_to(text);
    }
}

pub(super) fn push_resource(text: &mut String, resource: &ResourceName<'_>, key: Key<'_>) {
    _ = resource.write_to(text).and_then(|()| key.write_to(text));
}

#[cfg(test)]
mod tests {
    use tfwave_core::arena::Arenas;

    use super::*;

    #[test]
    fn an_address_is_its_display_as_a_json_string() {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let mut addresses = Addresses::default();
        for text in [
            "a.b",
            "module.m.data.a.b[10]",
            r#"module.m["<\"é"].module.n[3].a.b["$${x}\n"]"#,
            r#"a.b["k"]"#,
            r#"a.b["<"]"#,
        ] {
            let address = Address::parse(&arena, text).unwrap();
            let expected = Json::default().string(text).bytes.clone();
            let (resource, key) = address.resource.unwrap();
            let mut written = Json::default();
            addresses.write(&mut written, address);
            assert_eq!(written.bytes, expected, "{text}");
            let instance = InstanceAddress { module: address.module, resource: arena.alloc(resource), key };
            addresses.write_instance(written.cleared(), instance);
            assert_eq!(written.bytes, expected, "{text}");
        }
    }
}
