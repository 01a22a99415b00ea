//! Addresses, written without the formatting machinery.

use std::fmt::Write;
use std::ptr;

use tfwave_core::address::{Address, InstanceAddress, Key, Mode, ModulePath, ModuleStep, Quoted, ResourceName};
use tfwave_core::value::json::needs_no_escapes;

use super::json::Json;

/// Neighbouring entries mostly share a module and a resource, so the last of each is kept as JSON.
#[derive(Default)]
pub(super) struct Addresses<'a> {
    module: ModulePath<'a>,
    /// A JSON string.
    module_address: Json,
    resource: Option<&'a ResourceName<'a>>,
    /// A JSON string.
    resource_address: Json,
    /// The properties `mode`, `type` and `name`, after a comma.
    resource_fields: Json,
    provider: &'a str,
    /// The property `provider_name`, after a comma.
    provider_field: Json,
    text: String,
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
        self.turn_to(address.resource);
        if address.module.is_empty() {
            json.bytes.extend_from_slice(&self.resource_address.bytes);
        } else {
            self.write_module(json, address.module);
            json.reopen_string().raw(".").bytes.extend_from_slice(&self.resource_address.bytes[1..]);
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

    pub fn write(&mut self, json: &mut Json, address: Address<'a>) {
        self.text.clear();
        push_module(&mut self.text, address.module, '.');
        if let Some((resource, key)) = address.resource {
            self.text.extend((!address.module.is_empty()).then_some('.'));
            push_resource(&mut self.text, &resource, key);
        }
        json.string(&self.text);
    }

    /// The properties from `mode` to `provider_name`.
    pub fn write_parts(&mut self, json: &mut Json, address: InstanceAddress<'a>, provider: &'a str) {
        self.turn_to(address.resource);
        if !ptr::eq(self.provider, provider) {
            self.provider = provider;
            self.provider_field.cleared().field("provider_name").string(provider);
        }
        json.bytes.extend_from_slice(&self.resource_fields.bytes);
        json.instance_key("index", address.key).bytes.extend_from_slice(&self.provider_field.bytes);
    }

    #[inline]
    fn turn_to(&mut self, resource: &'a ResourceName<'a>) {
        if !self.resource.is_some_and(|last| ptr::eq(last, resource)) {
            self.resource = Some(resource);
            self.text.clear();
            push_resource(&mut self.text, resource, Key::None);
            self.resource_address.cleared().string(&self.text);
            self.resource_fields.cleared().resource_name(resource);
        }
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
    for (depth, &ModuleStep { name, key }) in module.iter().enumerate() {
        if depth > 0 {
            text.push(separator);
        }
        text.push_str("module.");
        text.push_str(name);
        push_key(text, key);
    }
}

pub(super) fn push_resource(text: &mut String, resource: &ResourceName<'_>, key: Key<'_>) {
    if resource.mode != Mode::Managed {
        text.push_str(resource.mode.name());
        text.push('.');
    }
    text.push_str(resource.type_name);
    text.push('.');
    text.push_str(resource.name);
    push_key(text, key);
}

fn push_key(text: &mut String, key: Key<'_>) {
    match key {
        Key::None => {}
        Key::Index(index) => push_between(text, "[", itoa::Buffer::new().format(index), "]"),
        Key::Name(name) if Quoted(name).is_verbatim() => push_between(text, "[\"", name, "\"]"),
        Key::Name(_) => _ = write!(text, "{key}"),
    }
}

#[inline(always)]
fn push_between(text: &mut String, open: &str, inside: &str, close: &str) {
    text.push_str(open);
    text.push_str(inside);
    text.push_str(close);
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
            let (address, expected) =
                (Address::parse(&arena, text).unwrap(), Json::default().string(text).bytes.clone());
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
