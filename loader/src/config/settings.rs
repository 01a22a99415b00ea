//! What `[[roots]]` and `[[settings]]` entries give to a root.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use tfwave_core::arena::Arena;
use tfwave_core::ir::Dialect;
use tfwave_core::value::{Number, Value};
use toml::Spanned;

use super::pattern::placeholder;

/// Stands in a root's settings for a workspace that is not known. No real name can have its braces.
pub(crate) const UNKNOWN_WORKSPACE: &str = "{unknown workspace}";

/// One entry, as written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    #[serde(rename = "match")]
    pub pattern: Spanned<String>,
    pub skip_if_exists: Option<String>,
    engine: Option<Dialect>,
    pub workspaces: Option<Vec<String>>,
    #[serde(default)]
    vars: toml::Table,
    #[serde(default)]
    var_files: Vec<String>,
    #[serde(default)]
    backend: toml::Table,
    #[serde(default)]
    backend_files: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    after: Vec<String>,
    owners: Option<Vec<String>>,
}

/// The entries that match one root, with placeholders filled in. Later items win.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub engine: Option<Dialect>,
    pub vars: Vec<(String, toml::Value)>,
    pub var_files: Vec<String>,
    pub backend: Vec<(String, toml::Value)>,
    pub backend_files: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub after: Vec<String>,
    /// They take the place of those in `CODEOWNERS`.
    pub owners: Option<Vec<String>>,
    /// The paths of `skip_if_exists`.
    pub markers: Vec<PathBuf>,
}

impl Settings {
    pub(crate) fn add(&mut self, entry: &Entry, fill: &dyn Fn(&str) -> String) {
        self.engine = entry.engine.or(self.engine);
        self.vars.extend(fill_table(&entry.vars, fill));
        self.var_files.extend(entry.var_files.iter().map(|path| fill(path)));
        self.backend.extend(fill_table(&entry.backend, fill));
        self.backend_files.extend(entry.backend_files.iter().map(|path| fill(path)));
        self.env.extend(entry.env.iter().map(|(name, value)| (name.clone(), fill(value))));
        self.after.extend(entry.after.iter().map(|path| fill(path)));
        if let Some(owners) = &entry.owners {
            self.owners = Some(owners.iter().map(|owner| fill(owner)).collect());
        }
    }

    /// Whether the way to the backend depends on a workspace that is not known.
    pub fn backend_needs_workspace(&self) -> bool {
        let env = self.env.iter().filter(|(name, _)| !name.starts_with("TF_VAR_")).map(|(_, value)| value);
        self.backend.iter().any(|(_, value)| needs_workspace(value))
            || env.chain(&self.backend_files).any(|text| text.contains(UNKNOWN_WORKSPACE))
    }
}

/// Whether `value` holds the name of a workspace that is not known.
pub(crate) fn needs_workspace(value: &toml::Value) -> bool {
    match value {
        toml::Value::String(text) => text.contains(UNKNOWN_WORKSPACE),
        toml::Value::Array(items) => items.iter().any(needs_workspace),
        toml::Value::Table(table) => table.values().any(needs_workspace),
        _ => false,
    }
}

fn fill_table(table: &toml::Table, fill: &dyn Fn(&str) -> String) -> impl Iterator<Item = (String, toml::Value)> {
    table.iter().map(move |(name, value)| (name.clone(), fill_value(value, fill)))
}

fn fill_value(value: &toml::Value, fill: &dyn Fn(&str) -> String) -> toml::Value {
    match value {
        toml::Value::String(text) => fill(text).into(),
        toml::Value::Array(items) => toml::Value::Array(items.iter().map(|item| fill_value(item, fill)).collect()),
        toml::Value::Table(table) => toml::Value::Table(fill_table(table, fill).collect()),
        other => other.clone(),
    }
}

/// Replaces each `{name}` in `text`. `{{name}}` stands for the text `{name}`, and `${name}` for itself.
pub(crate) fn fill<'v>(mut text: &str, value_of: impl Fn(&str) -> Option<&'v str>) -> String {
    let mut filled = String::new();
    while let Some(at) = text.find('{') {
        let (before, from_brace) = text.split_at(at);
        filled.push_str(before);
        let escaped = placeholder(&from_brace[1..]).and_then(|(_, rest)| rest.strip_prefix('}'));
        let (replacement, rest) = match (escaped, placeholder(from_brace).filter(|_| !before.ends_with('$'))) {
            (Some(rest), _) => (&from_brace[1..from_brace.len() - rest.len() - 1], rest),
            (None, Some((name, rest))) => (value_of(name).unwrap_or_default(), rest),
            (None, None) => from_brace.split_at(1),
        };
        filled.push_str(replacement);
        text = rest;
    }
    filled + text
}

/// A date, like a number that Terraform lacks (`nan`), becomes its text.
pub(crate) fn to_value<'a>(arena: &Arena<'a>, value: &toml::Value) -> Value<'a> {
    match value {
        toml::Value::String(text) => arena.string(text),
        toml::Value::Integer(number) => Value::Int(*number),
        toml::Value::Float(number) => {
            let text = number.to_string();
            Number::parse(&text).map_or_else(|| arena.string(&text), |number| arena.number(number))
        }
        toml::Value::Boolean(flag) => Value::Bool(*flag),
        toml::Value::Datetime(date) => arena.string(&date.to_string()),
        toml::Value::Array(items) => arena.tuple(arena.collect(items.iter().map(|item| to_value(arena, item)))),
        toml::Value::Table(table) => {
            let entries = table.iter().map(|(name, value)| (arena.normalized(name), to_value(arena, value)));
            arena.object_from(&mut entries.collect::<Vec<_>>())
        }
    }
}
