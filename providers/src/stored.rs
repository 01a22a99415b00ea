//! Stored objects, as a provider is given them to upgrade.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::value::{RawValue, to_raw_value};
use tfwave_core::state::StoredAttributes;
use tfwave_core::value::Type;

use crate::wire::messages::RawState;

pub fn raw_json(text: &str) -> RawState {
    RawState { json: Bytes::copy_from_slice(text.as_bytes()), ..RawState::default() }
}

/// Providers drop attributes without raising their schema's version, and some then refuse to read them.
/// So where the object is `current`, what that type lacks is removed.
pub fn raw_state(attributes: StoredAttributes<'_>, current: Option<&Type<'_>>) -> RawState {
    match attributes {
        StoredAttributes::Json(text) => {
            raw_json(current.and_then(|ty| pruned(text, ty)).as_ref().map_or(text, |pruned| pruned.get()))
        }
        StoredAttributes::Flat(entries) => {
            let flatmap = entries.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
            RawState { flatmap, ..RawState::default() }
        }
    }
}

/// `None` if the JSON does not have the shape of `ty`, or cannot hold an attribute. Numbers keep their digits.
fn pruned(text: &str, ty: &Type<'_>) -> Option<Box<RawValue>> {
    let child = |raw: &RawValue, ty| pruned(raw.get(), ty).unwrap_or_else(|| raw.to_owned());
    let entries = || serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok();
    match ty {
        Type::Object(object) => {
            let kept = entries()?.into_iter().filter_map(|(key, raw)| object.get(&key).map(|ty| (key, child(raw, ty))));
            to_raw_value(&kept.collect::<BTreeMap<_, _>>()).ok()
        }
        Type::Map(element) => {
            let kept = entries()?.into_iter().map(|(key, raw)| (key, child(raw, element)));
            to_raw_value(&kept.collect::<BTreeMap<_, _>>()).ok()
        }
        Type::List(element) | Type::Set(element) => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            to_raw_value(&items.into_iter().map(|raw| child(raw, element)).collect::<Vec<_>>()).ok()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use tfwave_core::arena::Arenas;
    use tfwave_core::value::json;

    use super::*;

    #[test]
    fn attributes_that_the_schema_has_lost_are_removed() {
        let arenas = Arenas::default();
        let ty = r#"["object",{"any":"dynamic","rule":["list",["object",{"n":"number"}]]}]"#;
        let ty = json::decode_type(&arenas.lend(), ty).unwrap();
        let stored =
            StoredAttributes::Json(r#"{"any":{"x":1},"old":1,"rule":[{"n":0.10000000000000000001,"old":2},null]}"#);
        assert_eq!(raw_state(stored, Some(ty)).json, r#"{"any":{"x":1},"rule":[{"n":0.10000000000000000001},null]}"#);
    }
}
