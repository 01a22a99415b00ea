//! What loading has settled about a root, as entries to compare: its backend, its versions and its environment.

use std::collections::{BTreeMap, BTreeSet};

use tfwave_core::address::Quoted;
use tfwave_core::arena::Arena;
use tfwave_core::compare::Kind;
use tfwave_core::value::{Marks, Value};
use tfwave_loader::{Loaded, Root, lower};

use crate::links::is_public_setting;
use crate::sweep::LOCAL_BACKEND;

type Setting<'a> = (Kind, &'a str, Value<'a>);

/// `root` has the environment that Terraform would have. If it `is_alone`, with no other revision, what goes without
/// saying is left out.
pub(super) fn of<'a>(arena: &Arena<'a>, root: &Root, loaded: &Loaded<'a>, is_alone: bool) -> &'a [Setting<'a>] {
    let mut settings = vec![
        (Kind::Backend, "terraform.backend", backend(arena, loaded)),
        (Kind::Version, "terraform", tool(arena, loaded)),
        (Kind::Environment, "environment", environment(arena, root)),
    ];
    if is_alone {
        let is_usual = |value: &Value<'_>| matches!(value.as_str(), Some("local" | "Terraform"));
        settings.retain(|(_, _, object)| !object.children().iter().all(is_usual));
    }
    for (source, mut attributes) in providers(arena, loaded) {
        let address = arena.str(&format!("terraform.required_providers[{}]", Quoted(&source)));
        settings.push((Kind::Version, address, arena.object_from(&mut attributes)));
    }
    arena.slice(&settings)
}

fn backend<'a>(arena: &Arena<'a>, loaded: &Loaded<'a>) -> Value<'a> {
    let (kind, settings) = loaded.backend.unwrap_or(LOCAL_BACKEND);
    let mut entries = with_secrets_marked(arena, settings);
    entries.push(("type", arena.string(kind)));
    arena.object_from(&mut entries)
}

fn with_secrets_marked<'a>(arena: &Arena<'a>, settings: Value<'a>) -> Vec<(&'a str, Value<'a>)> {
    let entries = settings.as_record().into_iter().flat_map(|record| record.entries());
    let mark = |(name, value): (&'a str, Value<'a>)| match value {
        Value::Bool(_) => (name, value),
        _ if !is_public_setting(name, value.as_str()) => (name, arena.mark(value, Marks::SENSITIVE)),
        Value::Object(_) | Value::Map(_) => (name, arena.object_from(&mut with_secrets_marked(arena, value))),
        _ => (name, value),
    };
    entries.filter(|(_, value)| !value.is_null()).map(mark).collect()
}

fn tool<'a>(arena: &Arena<'a>, loaded: &Loaded<'a>) -> Value<'a> {
    let pins = lower::required_versions(arena, loaded.tree.module.files.rows);
    let mut entries = vec![("engine", arena.string(loaded.tree.dialect().name()))];
    let pins = pins.iter().map(|(constraints, _)| constraints.to_string());
    entries.extend(constraints(arena, pins).map(|text| ("required_version", text)));
    arena.object_from(&mut entries)
}

/// Each of the constraints in `lists` once, whichever module states it. `None` if there are none.
fn constraints<'a>(arena: &Arena<'a>, lists: impl Iterator<Item = String>) -> Option<Value<'a>> {
    let lists: Vec<_> = lists.collect();
    let each: BTreeSet<_> = lists.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    (!each.is_empty()).then(|| arena.string(&Vec::from_iter(each).join(", ")))
}

/// Variables count where they are read.
fn environment<'a>(arena: &Arena<'a>, root: &Root) -> Value<'a> {
    let own = root.env.iter().filter(|(name, _)| !name.starts_with("TF_VAR_"));
    let hidden = own.map(|(name, text)| (arena.normalized(name), arena.mark(arena.string(text), Marks::SENSITIVE)));
    arena.object_from(&mut hidden.collect::<Vec<_>>())
}

/// By each provider's address. The lock file also decides for the providers that only the state needs.
fn providers<'a>(arena: &Arena<'a>, loaded: &Loaded<'a>) -> BTreeMap<String, Vec<(&'a str, Value<'a>)>> {
    let mut providers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (source, mut locked) in loaded.locks().unwrap_or_default() {
        locked.hashes.sort_unstable();
        let hashes = arena.tuple(arena.collect(locked.hashes.iter().map(|hash| arena.string(hash))));
        providers.insert(source, vec![("locked", arena.string(&locked.version.to_string())), ("hashes", hashes)]);
    }
    match loaded.providers(&[]) {
        Ok(needs) => {
            for needed in needs.into_iter().filter(|needed| needed.constraints != Default::default()) {
                let version = constraints(arena, [needed.constraints.to_string()].into_iter());
                providers.entry(needed.source).or_default().extend(version.map(|text| ("version", text)));
            }
        }
        // No plan can be made of this revision, which `expand` does not mind.
        Err(error) => providers.entry(String::new()).or_default().push(("error", arena.string(&error.detail))),
    }
    providers
}
