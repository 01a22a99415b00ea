//! Takes the sensitive values of a plan out of a message.
//!
//! A policy reads the plan's document, which holds them in the clear. They are found by that document's own masks, so
//! a plan that was saved is treated like one that was just made.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use regorus::Value;

use super::rego::children;

const HIDDEN: &str = "(sensitive value)";

/// A shorter secret is hidden only where it is a whole word, or it would blot out parts of other words.
const SHORTEST_PART: usize = 4;

/// Each way in which a message could spell a secret of one plan.
#[derive(Default)]
pub struct SensitiveTexts(BTreeSet<String>);

impl SensitiveTexts {
    pub fn of(plan: &Value, decrypted: &[String]) -> Self {
        let mut texts = Self(decrypted.iter().cloned().collect());
        let resources = children(&plan["resource_changes"]).chain(children(&plan["resource_drift"]));
        for change in resources.map(|resource| &resource["change"]).chain(children(&plan["output_changes"])) {
            texts.add_masked(&change["before"], &change["before_sensitive"]);
            texts.add_masked(&change["after"], &change["after_sensitive"]);
        }
        for invocation in children(&plan["action_invocations"]) {
            texts.add_masked(&invocation["config_values"], &invocation["config_sensitive"]);
        }
        for values in [&plan["planned_values"], &plan["prior_state"]["values"]] {
            for output in children(&values["outputs"]) {
                texts.add_masked(&output["value"], &output["sensitive"]);
            }
            texts.add_resources(&values["root_module"]);
        }
        texts.add_variables(&plan["configuration"]["root_module"], &plan["variables"], "value");
        texts
    }

    fn add_resources(&mut self, module: &Value) {
        for resource in children(&module["resources"]) {
            self.add_masked(&resource["values"], &resource["sensitive_values"]);
        }
        children(&module["child_modules"]).for_each(|child| self.add_resources(child));
    }

    /// `given` has an object for each variable of `module` that is set, with its value under `key`.
    fn add_variables(&mut self, module: &Value, given: &Value, key: &str) {
        for (name, variable) in module["variables"].as_object().into_iter().flat_map(|all| all.iter()) {
            self.add_masked(&variable["default"], &variable["sensitive"]);
            self.add_masked(&given[name][key], &variable["sensitive"]);
        }
        for output in children(&module["outputs"]) {
            self.add_masked(&output["expression"]["constant_value"], &output["sensitive"]);
        }
        for call in children(&module["module_calls"]) {
            self.add_variables(&call["module"], &call["expressions"], "constant_value");
        }
    }

    fn add_masked(&mut self, value: &Value, mask: &Value) {
        match mask {
            Value::Bool(true) => self.add_value(value),
            Value::Array(masks) => {
                children(value).zip(masks.iter()).for_each(|(item, mask)| self.add_masked(item, mask))
            }
            Value::Object(masks) => masks.iter().for_each(|(key, mask)| self.add_masked(&value[key], mask)),
            _ => {}
        }
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Number(_) => self.add_text(&value.to_string()),
            // A key is hidden only in quotes, since it is often a word such as "password", which messages need.
            Value::Object(entries) => self.0.extend(entries.keys().map(Value::to_string)),
            _ => {}
        }
        children(value).for_each(|child| self.add_value(child));
    }

    fn add_text(&mut self, secret: &str) {
        let escaped = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_PART);
        for text in lines.chain([secret, secret.trim()]).filter(|text| !text.trim().is_empty()) {
            let once = escaped(text);
            self.0.extend([text.to_owned(), escaped(&once), once]);
        }
        // A policy may decode a secret that is JSON, and quote a part of it.
        if let Ok(document @ (Value::Object(_) | Value::Array(_))) = Value::from_json_str(secret) {
            self.add_value(&document);
        }
    }

    /// Secrets that overlap are hidden as one, so that no part of either is left. `upper` and `lower` hide none.
    pub fn hide_in<'m>(&self, messages: impl IntoIterator<Item = &'m mut String>) {
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(&self.0);
        for message in messages {
            let Ok(finder) = &finder else {
                *message = HIDDEN.to_owned();
                continue;
            };
            let is_word = |range: &std::ops::Range<usize>| {
                !message[..range.start].ends_with(char::is_alphanumeric)
                    && !message[range.end..].starts_with(char::is_alphanumeric)
            };
            let found = finder.find_overlapping_iter(message.as_str()).map(|found| found.range());
            let mut ranges: Vec<_> = found.filter(|range| range.len() >= SHORTEST_PART || is_word(range)).collect();
            ranges.sort_by_key(|range| range.start);
            let mut shown = String::new();
            let mut end = 0;
            for range in ranges {
                if range.start >= end {
                    shown.extend([&message[end..range.start], HIDDEN]);
                }
                end = end.max(range.end);
            }
            *message = shown + &message[end..];
        }
    }
}
