//! Addresses, written without the formatting machinery.

use std::ops::Range;
use std::ptr;

use hashbrown::HashMap;
use tfwave_core::address::{Address, InstanceAddress, Key, Mode, ModulePath, ResourceName};
use tfwave_core::scan;
use tfwave_core::value::json::needs_no_escapes;

use super::json::Json;

/// How many resources' names, and how many lists of dependencies, are kept at a time, and how much text.
const MOST_KEPT: usize = 1024;
const MOST_BYTES: usize = 1 << 20;

/// Keeps as JSON the parts of addresses that entries share, by where those parts lie in memory.
pub(super) struct Addresses<'a> {
    /// The last one, since the entries of a module instance lie together.
    module: ModulePath<'a>,
    /// A JSON string.
    module_address: Json,
    /// The last one too. The others are kept since the instances of a module repeat its resources.
    resource: (usize, Names),
    resources: HashMap<usize, Names>,
    provider: &'a str,
    /// The property `provider_name`, after a comma.
    provider_field: Json,
    /// Each is the property `depends_on`, after a comma.
    dependencies: HashMap<(usize, usize), Range<usize>>,
    /// What the names and the dependencies are ranges of.
    kept: Json,
}

/// Where a resource's address starts, without quotes. Then come the properties `mode`, `type` and `name`.
#[derive(Clone, Copy, Default)]
struct Names {
    address: usize,
    properties: usize,
    end: usize,
}

impl Default for Addresses<'_> {
    fn default() -> Self {
        Self {
            module: &[],
            module_address: Json::with_capacity(128),
            resource: Default::default(),
            resources: HashMap::with_capacity(24),
            provider: "",
            provider_field: Json::with_capacity(80),
            dependencies: HashMap::new(),
            kept: Json::with_capacity(4 << 10),
        }
    }
}

impl<'a> Addresses<'a> {
    #[inline]
    pub fn write_module(&mut self, json: &mut Json, module: ModulePath<'a>) {
        if !ptr::eq(self.module, module) {
            self.module = module;
            self.module_address.cleared().raw("\"").module_text(module).raw("\"");
        }
        json.encoded(&self.module_address.bytes);
    }

    /// Opens the address of something in `module`. The caller adds its name and the closing quote.
    #[inline]
    pub fn open_in_module<'j>(&mut self, json: &'j mut Json, module: ModulePath<'a>) -> &'j mut Json {
        if module.is_empty() {
            return json.raw("\"");
        }
        self.write_module(json, module);
        json.reopen_string().raw(".")
    }

    #[inline]
    pub fn write_instance(&mut self, json: &mut Json, address: InstanceAddress<'a>) {
        let names = self.names(address.resource);
        self.open_in_module(json, address.module).encoded(&self.kept.bytes[names.address..names.properties]);
        json.key_text(address.key).raw("\"");
    }

    /// The properties from `mode` to `provider_name`.
    #[inline]
    pub fn write_parts(&mut self, json: &mut Json, address: InstanceAddress<'a>, provider: &'a str) {
        if !ptr::eq(self.provider, provider) {
            self.provider = provider;
            self.provider_field.cleared().field("provider_name").string(provider);
        }
        let names = self.names(address.resource);
        json.encoded(&self.kept.bytes[names.properties..names.end]);
        json.instance_key("index", address.key).encoded(&self.provider_field.bytes);
    }

    /// The property `depends_on`, unless there are no `dependencies`.
    pub fn write_dependencies(&mut self, json: &mut Json, dependencies: &'a [Address<'a>]) {
        if self.dependencies.len() == MOST_KEPT || self.kept.bytes.len() > MOST_BYTES {
            self.forget();
        }
        let kept = &mut self.kept;
        let range = self.dependencies.entry((dependencies.as_ptr().addr(), dependencies.len())).or_insert_with(|| {
            let start = kept.bytes.len();
            kept.optional_array("depends_on", dependencies, |json, dependency| _ = json.address(dependency));
            start..kept.bytes.len()
        });
        json.encoded(&kept.bytes[range.clone()]);
    }

    #[inline]
    fn names(&mut self, resource: &'a ResourceName<'a>) -> Names {
        if self.resource.0 != ptr::from_ref(resource).addr() {
            self.turn_to(resource);
        }
        self.resource.1
    }

    fn turn_to(&mut self, resource: &'a ResourceName<'a>) {
        if self.resources.len() == MOST_KEPT {
            self.forget();
        }
        let place = ptr::from_ref(resource).addr();
        let names = self.resources.entry(place).or_insert_with(|| {
            let address = self.kept.bytes.len();
            let properties = self.kept.resource_text(resource).bytes.len();
            Names { address, properties, end: self.kept.resource_name(resource).bytes.len() }
        });
        self.resource = (place, *names);
    }

    fn forget(&mut self) {
        self.resource = Default::default();
        self.resources.clear();
        self.dependencies.clear();
        self.kept.bytes.clear();
    }
}

/// A quick test that a key needs no escape, either in an address or in JSON.
#[inline]
pub(super) fn is_plain(key: &[u8]) -> bool {
    !scan::holds_any(key, |block| {
        let is_markup = block.is(b'&') | block.is(b'<') | block.is(b'>');
        !block.is_between(b' ', b'z') | block.is(b'"') | block.is(b'\\') | is_markup
    })
}

/// The parts of an address, as they stand inside a JSON string.
impl Json {
    fn module_text(&mut self, module: ModulePath<'_>) -> &mut Self {
        for (depth, step) in module.iter().enumerate() {
            if depth > 0 {
                self.raw(".");
            }
            self.raw("module.").text(step.name).key_text(step.key);
        }
        self
    }

    pub fn resource_text(&mut self, resource: &ResourceName<'_>) -> &mut Self {
        if resource.mode != Mode::Managed {
            self.raw(resource.mode.name()).raw(".");
        }
        self.text(resource.type_name).raw(".").text(resource.name)
    }

    #[inline]
    pub fn key_text(&mut self, key: Key<'_>) -> &mut Self {
        match key {
            Key::None => self,
            Key::Index(index) => self.raw("[").integer(index).raw("]"),
            Key::Name(name) if is_plain(name.as_bytes()) => self.raw(r#"[\""#).raw(name).raw(r#"\"]"#),
            Key::Name(_) => self.text(&key.to_string()),
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        if needs_no_escapes(text) {
            return self.raw(text);
        }
        let quote = self.bytes.len();
        self.string(text).reopen_string().bytes.remove(quote);
        self
    }
}

impl Json {
    fn address(&mut self, address: &Address<'_>) -> &mut Self {
        self.raw("\"").module_text(address.module);
        if let Some((resource, key)) = address.resource {
            self.raw(if address.module.is_empty() { "" } else { "." }).resource_text(&resource).key_text(key);
        }
        self.raw("\"")
    }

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

    /// Three properties, after a comma.
    pub fn resource_name(&mut self, resource: &ResourceName<'_>) -> &mut Self {
        self.raw(r#","mode":""#).raw(resource.mode.name());
        self.raw(r#"","type":"#).string(resource.type_name).raw(r#","name":"#).string(resource.name)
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
