//! `provider_config`: each provider configuration that no module inherits from its caller.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tfwave_core::arena::Arenas;
use tfwave_core::ir::{Body, Module, ModuleTree, ProviderName};
use tfwave_core::provider::Plugins;
use tfwave_fetch::version::Constraints;

use super::child_address;
use super::expressions::Expressions;
use crate::plan_json::json::Json;

/// By key: `aws`, `aws.west` or `module.net:aws`.
pub(super) struct ProviderConfigs<'a>(BTreeMap<String, Config<'a>>);

struct Config<'a> {
    name: ProviderName<'a>,
    module: &'a Module<'a>,
    /// `None` for a configuration that is only implied.
    body: Option<&'a Body<'a>>,
    /// The key of the configuration that this one stands for.
    inherits: Option<String>,
}

impl<'a> ProviderConfigs<'a> {
    pub fn of(root: &ModuleTree<'a>) -> Self {
        let mut configs = Self(BTreeMap::new());
        configs.add_module(root, "", None);
        configs
    }

    /// The key of the configuration that `name` means in the module at `address`.
    pub fn key_in_use(&self, address: &str, name: ProviderName<'_>) -> &str {
        let found = self.0.get_key_value(&key(address, name.local_name, name.alias));
        found.map_or("", |(key, config)| config.inherits.as_ref().unwrap_or(key))
    }

    fn add_module(&mut self, tree: &ModuleTree<'a>, address: &str, parent: Option<&str>) {
        let module = tree.module;
        let declared = &tree.module.declared;
        for block in declared.providers.rows {
            let config = Config { name: block.name, module, body: Some(&block.body), inherits: None };
            self.0.insert(key(address, block.name.local_name, block.name.alias), config);
        }
        for (name, may_inherit) in implied_names(module) {
            let own_key = key(address, name.local_name, name.alias);
            if !self.0.contains_key(&own_key) {
                let inherits = parent.filter(|_| may_inherit).and_then(|parent| self.origin(parent, name));
                self.0.insert(own_key, Config { name, module, body: None, inherits });
            }
        }
        for (call, child) in declared.calls.rows.iter().zip(tree.children.rows) {
            let Ok(child) = child else { continue };
            let below = child_address(address, call.name);
            for passed in call.providers {
                let name = ProviderName { local_name: passed.child_name, alias: passed.child_alias, ..passed.parent };
                let inherits = self.origin(address, passed.parent);
                let config = Config { name, module: child.module, body: None, inherits };
                self.0.insert(key(&below, name.local_name, name.alias), config);
            }
            self.add_module(child, &below, Some(address));
        }
    }

    /// The key of what `name` stands for in the module at `address`, if that module knows it as the same provider.
    fn origin(&self, address: &str, name: ProviderName<'_>) -> Option<String> {
        let key = key(address, name.local_name, name.alias);
        let config = self.0.get(&key).filter(|config| config.name.source == name.source)?;
        Some(config.inherits.clone().unwrap_or(key))
    }

    pub fn write(&self, json: &mut Json, scratch: &Arenas, plugins: &dyn Plugins) {
        let arena = scratch.lend();
        let listed = self.0.iter().filter(|(_, config)| config.inherits.is_none());
        let entries = listed.map(|(key, config)| (key.as_str(), (key, config)));
        // A module may have many configurations of one provider, and each constraint is made from all of them.
        let mut constraints = HashMap::new();
        json.optional_object("provider_config", entries, |json, (key, &Config { name, module, body, .. })| {
            json.raw(r#"{"name":"#).string(name.local_name).field("full_name").string(name.source);
            json.optional_string("alias", body.and(name.alias));
            let constraint = constraints.entry((module.fingerprint, name.local_name, name.source));
            json.optional_string(
                "version_constraint",
                Some(constraint.or_insert_with(|| version_constraint(module, name))),
            );
            json.optional_string("module_address", key.split_once(':').map(|(address, _)| address));
            if let Some(body) = body {
                // Asking for a provider may start it, so one is asked for only if it has blocks to explain.
                let has_blocks = !body.blocks.is_empty() || body.attributes.iter().any(|it| it.as_blocks.is_some());
                let provider = has_blocks.then(|| plugins.provider(name.source).ok()?).flatten();
                let schema = provider.and_then(|provider| provider.config_schema().ok());
                json.unless_empty("expressions", |json| {
                    Expressions::new(&arena, module).write_body(json, body, schema)
                });
            }
            json.raw("}");
        });
    }
}

/// The names that have a configuration even with no block, each with whether it can come from the caller unasked.
fn implied_names<'a>(module: &Module<'a>) -> Vec<(ProviderName<'a>, bool)> {
    let declared = &module.declared;
    let mut names = Vec::new();
    for required in declared.requirements {
        let name = ProviderName { local_name: required.local_name, alias: None, source: required.source };
        names.extend(required.aliases.iter().map(|&alias| (ProviderName { alias: Some(alias), ..name }, false)));
        names.push((name, true));
    }
    let mut sources: Vec<_> = declared.requirements.iter().map(|required| required.source).collect();
    sources.extend(declared.providers.rows.iter().map(|block| block.name.source));
    sources.extend(declared.resources.rows.iter().map(|resource| resource.provider.source));
    sources.sort_unstable();
    sources.dedup();
    // Terraform lists every provider under its own type name too, whatever the module calls it.
    names.extend(sources.into_iter().map(|source| {
        (ProviderName { local_name: source.rsplit('/').next().unwrap_or(source), alias: None, source }, true)
    }));
    names
}

fn version_constraint(module: &Module<'_>, ProviderName { local_name, source, .. }: ProviderName<'_>) -> String {
    let mut names = module.declared.requirements.iter().filter(|required| required.source == source).peekable();
    // The extra entry of a provider that the module calls something else has none.
    if names.peek().is_some() && names.all(|required| required.local_name != local_name) {
        return String::new();
    }
    let required = module.declared.requirements.iter().map(|required| (required.source, required.version));
    let in_blocks = module.declared.providers.rows.iter().map(|block| (block.name.source, block.version));
    let given = required.chain(in_blocks).filter(|given| given.0 == source).filter_map(|given| given.1);
    let mut merged = Constraints::default();
    given.filter_map(|text| Constraints::parse_for_provider(text).ok()).for_each(|more| merged.merge(more));
    merged.canonical()
}

pub(super) fn key(module_address: &str, local_name: &str, alias: Option<&str>) -> String {
    let colon = if module_address.is_empty() { "" } else { ":" };
    [module_address, colon, local_name, alias.map_or("", |_| "."), alias.unwrap_or_default()].concat()
}
