//! The tags of an AWS configuration, which are all that may change in a running process.

use std::collections::BTreeMap;

use tfwave_core::arena::Arena;
use tfwave_core::value::Value;

const SOURCES: [&str; 2] = ["registry.terraform.io/hashicorp/aws", "registry.opentofu.org/hashicorp/aws"];
pub const DEFAULT_BLOCK: &str = "default_tags";
pub const IGNORE_BLOCK: &str = "ignore_tags";
/// The data source that tells the default tags.
pub const DEFAULTS_SOURCE: &str = "aws_default_tags";
/// AWS keeps such keys for itself, and the provider leaves them out in some places.
const RESERVED_PREFIX: &str = "aws:";

pub fn has_tags(source: &str) -> bool {
    SOURCES.contains(&source)
}

#[derive(Debug, Default)]
pub struct Tags {
    defaults: BTreeMap<String, String>,
    ignored_keys: Vec<String>,
    ignored_prefixes: Vec<String>,
    /// Whether they keep to the rules that AWS services have in common, so that validation has nothing to find.
    pub are_ordinary: bool,
}

impl Tags {
    /// `variables` is the provider's environment, which can add to `config`. Of two with one name, the later counts.
    pub fn of(config: Value<'_>, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut tags = Self::default();
        let list = |text: &str| text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect();
        for (name, value) in variables {
            match name.as_str() {
                "TF_AWS_IGNORE_TAGS_KEYS" => tags.ignored_keys = list(&value),
                "TF_AWS_IGNORE_TAGS_KEY_PREFIXES" => tags.ignored_prefixes = list(&value),
                _ => tags.defaults.extend(name.strip_prefix("TF_AWS_DEFAULT_TAGS_").map(|key| (key.into(), value))),
            }
        }
        let [defaults, ignored] = [DEFAULT_BLOCK, IGNORE_BLOCK].map(|name| field(config, name).children());
        for block in defaults {
            tags.defaults.extend(texts(field(*block, "tags")).map(|(key, value)| (key.into(), value.into())));
        }
        for block in ignored {
            let items = |name| field(*block, name).children().iter().filter_map(|item| item.as_str()).map(Into::into);
            tags.ignored_keys.extend(items("keys"));
            tags.ignored_prefixes.extend(items("key_prefixes"));
        }
        tags.are_ordinary = are_ordinary(defaults, &["tags"]) && are_ordinary(ignored, &["keys", "key_prefixes"]);
        tags
    }

    /// Whether a `planned` object's `tags_all` is what these tags and its own give, as far as it is known.
    pub fn fit_plan(&self, planned: Value<'_>) -> bool {
        let Some(all) = planned.as_record().and_then(|object| object.get("tags_all")) else { return true };
        let own = field(planned, "tags");
        own.holds_unknown() || all.holds_unknown() || self.give(own, all)
    }

    /// Whether these are the tags in a `result` of [`DEFAULTS_SOURCE`].
    pub fn fit_defaults(&self, result: Value<'_>) -> bool {
        self.give(Value::NULL, field(result, "tags"))
    }

    /// Empty values are left out, since resource types differ in what they make of one.
    fn give(&self, own: Value<'_>, all: Value<'_>) -> bool {
        let mut expected: BTreeMap<_, _> = self.defaults.iter().map(|(key, value)| (&**key, &**value)).collect();
        expected.extend(texts(own));
        let counts = |&(key, value): &(&str, &str)| !value.is_empty() && !key.starts_with(RESERVED_PREFIX);
        expected.into_iter().filter(|(key, _)| !self.ignores(key)).filter(counts).eq(texts(all).filter(counts))
    }

    fn ignores(&self, key: &str) -> bool {
        self.ignored_keys.iter().any(|ignored| ignored == key)
            || self.ignored_prefixes.iter().any(|prefix| key.starts_with(prefix))
    }
}

/// What all the configurations of one family have in common.
pub fn without_tags<'a>(arena: &Arena<'a>, config: Value<'a>) -> Value<'a> {
    with_fields(arena, config, &[(DEFAULT_BLOCK, Value::NULL), (IGNORE_BLOCK, Value::NULL)])
}

/// Replaces those of `fields` that `object` has.
pub fn with_fields<'a>(arena: &Arena<'a>, object: Value<'a>, fields: &[(&str, Value<'a>)]) -> Value<'a> {
    let Some(record) = object.as_record() else { return object };
    let choose = |(key, old)| fields.iter().find(|field| field.0 == key).map_or(old, |field| field.1);
    arena.object(record.keys, arena.collect(record.entries().map(choose)))
}

/// Null if `object` has no such field.
pub fn field<'a>(object: Value<'a>, name: &str) -> Value<'a> {
    object.as_record().and_then(|record| record.get(name)).unwrap_or(Value::NULL)
}

/// The entries of `map` that are strings, in the order of their keys.
fn texts(map: Value<'_>) -> impl Iterator<Item = (&str, &str)> {
    let entries = map.as_record().into_iter().flat_map(|record| record.entries());
    entries.filter_map(|(key, value)| Some((key, value.as_str()?)))
}

/// An argument other than the `known` ones comes from a later release, which may have rules of its own for it.
fn are_ordinary(blocks: &[Value<'_>], known: &[&str]) -> bool {
    const MOST_TAGS: usize = 50;
    let is_text = |text: &str, most: usize| {
        text.chars().count() <= most && text.chars().all(|it| it.is_alphanumeric() || " _.:/=+-@".contains(it))
    };
    let is_key = |key: &str| !key.is_empty() && !key.starts_with(RESERVED_PREFIX) && is_text(key, 128);
    let is_tag = |(key, value): (&str, Value<'_>)| is_key(key) && value.as_str().is_some_and(|it| is_text(it, 256));
    let is_ordinary = |(name, argument): (&str, Value<'_>)| match argument.as_record() {
        _ if !known.contains(&name) => argument.is_null(),
        Some(tags) => tags.keys.len() <= MOST_TAGS && tags.entries().all(is_tag),
        None => argument.children().iter().all(|key| key.as_str().is_some_and(is_key)),
    };
    blocks.len() <= 1 && blocks.iter().all(|block| block.as_record().is_some_and(|it| it.entries().all(is_ordinary)))
}

#[cfg(test)]
mod tests {
    use tfwave_core::arena::Arenas;
    use tfwave_core::value::json;

    use super::*;

    fn tags(config: &str, variables: &[(&str, &str)]) -> Tags {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Tags::of(json::decode_implied(&Arenas::default().lend(), config).unwrap(), variables)
    }

    #[test]
    fn a_plan_fits_only_the_tags_that_give_it() {
        let tags = tags(
            r#"{"default_tags": [{"tags": {"a": "1", "b": "1", "blank": "", "gone": "1", "x-y": "1"}}],
                "ignore_tags": [{"keys": ["gone"]}]}"#,
            &[
                ("TF_AWS_DEFAULT_TAGS_a", "0"),
                ("TF_AWS_DEFAULT_TAGS_c", "3"),
                ("TF_AWS_IGNORE_TAGS_KEY_PREFIXES", "x-"),
            ],
        );
        let fits = |all: &str| {
            let planned = format!(r#"{{"tags": {{"b": "2"}}, "tags_all": {all}}}"#);
            tags.fit_plan(json::decode_implied(&Arenas::default().lend(), &planned).unwrap())
        };
        assert!(fits(r#"{"a": "1", "b": "2", "c": "3"}"#) && fits(r#"{"a": "1", "b": "2", "blank": "", "c": "3"}"#));
        assert!(!fits(r#"{"a": "9", "b": "2", "c": "3"}"#) && !fits(r#"{"b": "2", "c": "3"}"#) && !fits("null"));
        assert!(!fits(r#"{"a": "1", "b": "2", "c": "3", "gone": "1"}"#));
    }

    #[test]
    fn tags_that_validation_could_refuse_are_not_ordinary() {
        assert!(tags(r#"{"default_tags": [{"tags": {"owner": "a@b.org"}}], "ignore_tags": []}"#, &[]).are_ordinary);
        for odd in [
            r#"{"default_tags": [{"tags": {"": "a"}}]}"#,
            r#"{"default_tags": [{"tags": {"aws:a": "a"}}]}"#,
            r#"{"default_tags": [{"tags": {"a": "*"}}]}"#,
            r#"{"default_tags": [{"tags": {"a": null}}]}"#,
            r#"{"default_tags": [{"tags": {}}, {"tags": {}}]}"#,
            r#"{"default_tags": [{"tags": {}, "new": true}]}"#,
            r#"{"ignore_tags": [{"keys": [null]}]}"#,
        ] {
            assert!(!tags(odd, &[]).are_ordinary, "{odd}");
        }
    }
}
