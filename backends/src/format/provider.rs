//! The addresses of provider configurations in a state.

use tfwave_core::address::{Key, parse_parts};
use tfwave_core::arena::Arena;
use tfwave_core::provider::BUILT_IN;
use tfwave_core::state::StoredProvider;

const REGISTRY: &str = "registry.terraform.io";

/// Parses `module.m.provider["host/namespace/type"].alias["key"]`, or Terraform 0.12's `module.m.provider.type.alias`.
pub(super) fn parse<'a>(arena: &Arena<'a>, text: &str) -> Option<StoredProvider<'a>> {
    let parts = parse_parts(arena, text)?;
    let mut rest = parts.as_slice();
    let mut module = Vec::new();
    while let [("module", Key::None), (name, Key::None), after @ ..] = rest {
        module.push(*name);
        rest = after;
    }
    let (source, rest) = match rest {
        [("provider", Key::Name(source)), rest @ ..] => (full_source(&source.to_lowercase())?, rest),
        [("provider", Key::None), (name, Key::None), rest @ ..] => (implied_source(name), rest),
        _ => return None,
    };
    let (alias, key) = match rest {
        [] => (None, None),
        [(alias, Key::None)] => (Some(*alias), None),
        [(alias, Key::Name(key))] => (Some(*alias), Some(*key)),
        _ => return None,
    };
    Some(StoredProvider { module: arena.slice(&module), source: arena.str(&source), alias, key })
}

/// The address under which a configuration finds the provider today.
fn full_source(source: &str) -> Option<String> {
    match source.split('/').collect::<Vec<_>>()[..] {
        ref parts if parts.contains(&"") => None,
        // Terraform 0.13 wrote `-` for a namespace that it had yet to look up.
        [name] | ["-", name] | [REGISTRY, "-", name] => Some(implied_source(name)),
        [namespace, name] => Some(format!("{REGISTRY}/{namespace}/{name}")),
        [_, _, _] => Some(source.to_owned()),
        _ => None,
    }
}

fn implied_source(name: &str) -> String {
    if name == "terraform" { BUILT_IN.to_owned() } else { format!("{REGISTRY}/hashicorp/{name}") }
}
