//! Reduces a result line to what was recorded, and judges it.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::cases::Case;
use crate::exact_json::compare;

const RESOURCE_KEYS: &[&str] =
    &["previous_address", "module_address", "mode", "type", "name", "index", "provider_name", "action_reason"];
const CHANGE_KEYS: &[&str] = &[
    "actions",
    "before",
    "after",
    "after_unknown",
    "before_sensitive",
    "after_sensitive",
    "replace_paths",
    "importing",
];

/// An error says how the result `line` differs from the answer of `case`.
pub fn judge(case: &Case, line: &Value) -> Result<(), String> {
    let want = &case.expected;
    let plan = &line["plan"];
    let errors: Vec<_> = items(&line["diagnostics"]).iter().filter(|it| it["severity"] == "error").collect();
    let outcome = match text(&line["status"]) {
        "clean" | "changes" => "planned",
        status => status,
    };
    if want["outcome"] != outcome {
        return Err(format!("want {}, got {outcome} {}", want["outcome"], json!(errors.first())));
    }
    match outcome {
        "planned" if case.is_expression => compare(want, &expression_answer(plan), ""),
        "planned" if want["document"].is_object() => compare(&settled(&want["document"]), &settled(plan), ""),
        "planned" => compare(want, &plan_answer(plan), ""),
        _ => judge_errors(case, &errors).and_then(|()| judge_explanation(case, line)),
    }
}

/// Whether tfwave planned a destroy that Terraform refuses only because it cannot evaluate the configuration.
pub fn is_rescued_destroy(case: &Case, line: &Value) -> bool {
    let Some(errors) = case.expected["errors"].as_object().filter(|errors| !errors.is_empty()) else { return false };
    // Terraform's diagnostics have no codes.
    let is_prevented = errors.values().any(|summary| summary == "Instance cannot be destroyed");
    case.args.iter().any(|arg| arg == "-destroy")
        && !is_prevented
        && matches!(text(&line["status"]), "clean" | "changes")
}

/// The parts of a plan that are recorded.
pub fn plan_answer(plan: &Value) -> Value {
    let outputs = plan["output_changes"].as_object().into_iter().flatten();
    let outputs: Value = outputs.map(|(name, change)| (name, pick(change, CHANGE_KEYS).collect::<Value>())).collect();
    let status = |check: &Value| (text(&check["address"]["to_display"]).to_owned(), check["status"].clone());
    json!({
        "outcome": "planned",
        "resource_changes": by_address(&plan["resource_changes"]),
        "resource_drift": by_address(&plan["resource_drift"]),
        "output_changes": outputs,
        "checks": items(&plan["checks"]).iter().map(status).collect::<Value>(),
    })
}

fn by_address(changes: &Value) -> Map<String, Value> {
    let mut found = Map::new();
    for change in items(changes) {
        let mut key = text(&change["address"]).to_owned();
        key.extend(change["deposed"].as_str().map(|deposed| format!(" deposed {deposed}")));
        while found.contains_key(&key) {
            key.push_str(" again");
        }
        found.insert(key, pick(change, RESOURCE_KEYS).chain(pick(&change["change"], CHANGE_KEYS)).collect());
    }
    found
}

fn expression_answer(plan: &Value) -> Value {
    let entry = items(&plan["resource_changes"]).iter().find(|entry| entry["name"] == "e");
    let change = entry.map_or(&Value::Null, |entry| &entry["change"]);
    let known = [("value", &change["after"]["input"]), ("type", &plan["planned_values"]["outputs"]["e"]["type"])];
    let masks = [("unknown", &change["after_unknown"]["input"]), ("sensitive", &change["after_sensitive"]["input"])];
    let kept = known.into_iter().filter(|it| !it.1.is_null()).chain(masks.into_iter().filter(|it| any_true(it.1)));
    kept.map(|(key, value)| (key, value.clone())).chain([("outcome", "planned".into())]).collect()
}

/// The document without its time, and with the lists sorted whose order Terraform leaves to chance.
fn settled(document: &Value) -> Value {
    fn sort_children(module: &mut Value) {
        if let Some(Value::Array(children)) = module.get_mut("child_modules") {
            children.sort_by_cached_key(|child| child["address"].to_string());
            children.iter_mut().for_each(sort_children);
        }
    }
    let mut document = document.clone();
    document["timestamp"].take();
    for name in ["relevant_attributes", "action_invocations"] {
        if let Some(Value::Array(entries)) = document.get_mut(name) {
            entries.sort_by_cached_key(Value::to_string);
        }
    }
    if let Some(Value::Array(modules)) = document.pointer_mut("/planned_values/root_module/child_modules") {
        modules.iter_mut().for_each(sort_children);
    }
    document
}

fn judge_errors(case: &Case, errors: &[&Value]) -> Result<(), String> {
    let place = |error: &&Value| format!("{}:{}", text(&error["range"]["filename"]), error["range"]["start"]["line"]);
    let got: BTreeSet<_> = errors.iter().map(place).collect();
    let Some(want) = case.expected["errors"].as_object() else {
        return require(got.iter().any(|at| at.starts_with("e.tf:")), format!("want an error in e.tf, got {got:?}"));
    };
    let places: BTreeSet<_> = want.keys().filter(|at| !at.is_empty()).cloned().collect();
    let is_placed = !errors.is_empty() && (places.is_empty() || !places.is_disjoint(&got));
    require(is_placed, format!("want an error at one of {places:?}, got {got:?}"))?;
    let names_cycle = errors.iter().any(|error| text(&error["summary"]).to_lowercase().contains("cycle"));
    require(names_cycle || want.values().all(|summary| summary != "Cycle"), "want a cycle reported".to_owned())
}

fn judge_explanation(case: &Case, line: &Value) -> Result<(), String> {
    if case.unblock.is_empty() {
        return Ok(());
    }
    let told = |key: &str| -> BTreeSet<_> {
        items(&line["deferred"]).iter().flat_map(|block| items(&block[key])).map(|it| without_keys(text(it))).collect()
    };
    let origins = told("origins");
    let unblock = told("unblock");
    let has_origins = case.origins.iter().all(|origin| origins.contains(origin));
    require(has_origins, format!("want origins {:?}, got {origins:?}", case.origins))?;
    require(
        unblock == case.unblock.iter().cloned().collect(),
        format!("want unblock {:?}, got {unblock:?}", case.unblock),
    )
}

fn without_keys(address: &str) -> String {
    address.split('[').map(|part| part.split_once(']').map_or(part, |(_, after)| after)).collect()
}

fn require(holds: bool, difference: String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(difference) }
}

fn pick<'k>(source: &Value, keys: &[&'k str]) -> impl Iterator<Item = (&'k str, Value)> {
    keys.iter().map(|&key| (key, source[key].clone())).filter(|(_, value)| !value.is_null())
}

fn any_true(mask: &Value) -> bool {
    match mask {
        Value::Object(entries) => entries.values().any(any_true),
        Value::Array(items) => items.iter().any(any_true),
        _ => mask == true,
    }
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}
