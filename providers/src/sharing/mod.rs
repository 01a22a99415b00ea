//! Whether a provider must run in its root's folder, as it does under Terraform, or can serve roots in any folder.

mod logins;
pub mod reads;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

use tfwave_core::value::Value;

use self::logins::Login;

/// What is known of a provider that can be shared.
pub struct Profile {
    /// Each is a namespace and a name.
    addresses: &'static [&'static str],
    logins: &'static [&'static Login],
    /// Whether the configuration starts a session that is never renewed, and so could expire before a later root is done.
    has_session: fn(Value<'_>, &Surroundings<'_>) -> bool,
    ties: &'static [Tie],
}

/// Ties some calls about resources or data sources to a process of the root's own.
struct Tie {
    /// Here and in `arguments`, a `*` at either end stands for any text.
    types: &'static [&'static str],
    /// They count at any depth.
    arguments: &'static [&'static str],
    when: When,
}

enum When {
    /// The argument is always a path, and is relative.
    Relative,
    /// The argument may be a path or something else, and leads into the root's folder.
    Present,
    /// The argument has any text.
    Set,
    Always,
}

/// Where a root's own process would run.
pub struct Surroundings<'s> {
    pub folder: &'s Path,
    /// Added to tfwave's own environment.
    pub env: &'s [(String, String)],
    /// Whether there will be something at an absolute path once a process of the root's own starts.
    pub is_unwritten: &'s dyn Fn(&Path) -> bool,
}

impl Profile {
    /// `None` for a provider that is never shared.
    pub fn of(source: &str) -> Option<&'static Self> {
        let address =
            ["registry.terraform.io/", "registry.opentofu.org/"].iter().find_map(|host| source.strip_prefix(host))?;
        let is_named = |known: &&str| known.eq_ignore_ascii_case(address);
        table::PROFILES.iter().find(|profile| profile.addresses.iter().any(is_named))
    }

    /// Whether a process with this configuration must be the root's own. `config` is null for one that has none.
    pub fn ties_process(&self, config: Value<'_>, around: &Surroundings<'_>) -> bool {
        !config.is_null()
            && ((self.has_session)(config, around)
                || self.logins.iter().any(|login| login.needs_folder(config, around)))
    }

    /// Whether a call that sends `values` of the type `type_name` must go to a process of the root's own.
    pub fn ties_call(&self, type_name: &str, values: &[Value<'_>], around: &Surroundings<'_>) -> bool {
        self.ties.iter().filter(|tie| matches(tie.types, type_name)).any(|tie| {
            let mut texts = values.iter().flat_map(|&value| strings_in(value, tie.arguments));
            match tie.when {
                When::Relative => texts.any(|text| around.is_tied_path(text)),
                When::Present => texts.any(|text| around.leads_to_folder(text)),
                When::Set => texts.any(|text| !text.is_empty()),
                When::Always => true,
            }
        })
    }
}

impl Surroundings<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        let own = self.env.iter().find(|entry| entry.0 == name);
        own.map(|entry| entry.1.clone()).or_else(|| std::env::var(name).ok()).filter(|value| !value.is_empty())
    }

    /// Whether `text`, if it were opened as a path, could mean something else here than in an empty folder.
    fn leads_to_folder(&self, text: &str) -> bool {
        let first = text.split('/').next().unwrap_or_default();
        // A fetched module is copied into `.terraform` only once a call has been sent to the root's folder.
        let is_there = |path: &Path| path.symlink_metadata().is_ok() || (self.is_unwritten)(path);
        match is_relative(text) {
            true => first == ".terraform" || is_there(&self.folder.join(first)),
            false => self.is_tied_path(text),
        }
    }

    /// Whether only a process of the root's own would find the file at `path`.
    fn is_tied_path(&self, path: &str) -> bool {
        is_relative(path) || path.starts_with('/') && (self.is_unwritten)(Path::new(path))
    }
}

fn is_relative(path: &str) -> bool {
    !path.is_empty() && !path.starts_with(['/', '~'])
}

fn matches(patterns: &[&str], name: &str) -> bool {
    patterns.iter().any(|&pattern| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(suffix), _) => name.ends_with(suffix),
        (_, Some(prefix)) => name.starts_with(prefix),
        _ => name == pattern,
    })
}

/// The strings in the arguments that match `patterns`, at any depth.
fn strings_in<'a>(value: Value<'a>, patterns: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut unvisited = vec![(value, false)];
    while let Some((value, is_inside)) = unvisited.pop() {
        found.extend(value.as_str().filter(|_| is_inside));
        for (index, &child) in value.children().iter().enumerate() {
            let is_named = matches!(value, Value::Object(object) if matches(patterns, object.keys[index]));
            unvisited.push((child, is_inside || is_named));
        }
    }
    found
}
