//! The outputs in state formats 2 and 3, which Terraform wrote from 0.7 to 0.11.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::{EncodedOutput, Outputs};

#[derive(Deserialize)]
struct Document {
    version: u64,
    modules: Option<Vec<Module>>,
}

#[derive(Deserialize)]
struct Module {
    path: Vec<String>,
    outputs: Option<BTreeMap<String, Output>>,
}

#[derive(Deserialize)]
struct Output {
    #[serde(default)]
    value: Json,
    sensitive: Option<bool>,
}

/// `None` unless `state` is in one of those formats.
pub(crate) fn legacy_outputs(state: &[u8]) -> Option<Outputs> {
    let document = serde_json::from_slice::<Document>(state).ok().filter(|it| matches!(it.version, 2 | 3))?;
    let root = document.modules.into_iter().flatten().filter(|module| module.path == ["root"]);
    let outputs = root.flat_map(|module| module.outputs.unwrap_or_default()).map(|(name, output)| EncodedOutput {
        name,
        value: output.value.to_string().into(),
        ty: collection_type(&output.value).to_string().into(),
        sensitive: output.sensitive.unwrap_or_default(),
    });
    Some(Outputs(outputs.collect()))
}

/// Those releases had only lists and maps, so that is what a value is if its members are all of one type.
fn collection_type(value: &Json) -> Json {
    let (kind, members): (_, Vec<_>) = match value {
        Json::Array(items) => ("list", items.iter().collect()),
        Json::Object(entries) => ("map", entries.values().collect()),
        _ => return implied_type(value),
    };
    let mut types = members.iter().map(|member| implied_type(member));
    match types.next() {
        Some(first) if types.all(|other| other == first) => json!([kind, collection_type(members[0])]),
        _ => implied_type(value),
    }
}

fn implied_type(value: &Json) -> Json {
    match value {
        Json::Null => json!("dynamic"),
        Json::Bool(_) => json!("bool"),
        Json::Number(_) => json!("number"),
        Json::String(_) => json!("string"),
        Json::Array(items) => json!(["tuple", Json::from_iter(items.iter().map(implied_type))]),
        Json::Object(entries) => {
            json!(["object", Map::from_iter(entries.iter().map(|(key, value)| (key.clone(), implied_type(value))))])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_of_one_type_make_a_collection() {
        assert_eq!(collection_type(&json!({"a": ["x"], "b": ["y"]})), json!(["map", ["list", "string"]]));
        assert_eq!(collection_type(&json!(["x", ["y"]])), json!(["tuple", ["string", ["tuple", ["string"]]]]));
        assert_eq!(collection_type(&json!([])), json!(["tuple", []]));
    }
}
