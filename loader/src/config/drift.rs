//! The `[[drift.ignore]]` entries.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;
use toml::value::Datetime;

use super::{FolderPattern, Mistake};

/// A `[[drift.ignore]]` entry.
#[derive(Clone, Default)]
pub struct DriftIgnore {
    pub address: String,
    pub paths: Vec<String>,
    pub root: Option<FolderPattern>,
    pub reason: Option<String>,
    /// The last day on which it applies, as `2026-03-31`.
    pub until: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    ignore: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    address: Option<String>,
    #[serde(default)]
    paths: Vec<String>,
    root: Option<Spanned<String>>,
    reason: Option<String>,
    until: Option<Spanned<toml::Value>>,
}

/// Patterns of roots start at `base`.
pub(super) fn parse(table: Table, base: &Path) -> Result<Vec<DriftIgnore>, Mistake> {
    let rule = |entry: Spanned<Entry>| {
        let start = entry.span().start;
        let Entry { address, paths, root, reason, until } = entry.into_inner();
        if address.is_none() && root.is_none() {
            return Err(("this entry needs an `address`, a `root`, or both".to_owned(), start));
        }
        let pattern = |text: Spanned<String>| {
            FolderPattern::new(base, text.get_ref()).map_err(|error| (error, text.span().start))
        };
        Ok(DriftIgnore {
            address: address.unwrap_or_else(|| "*".to_owned()),
            paths,
            root: root.map(pattern).transpose()?,
            reason,
            until: until.as_ref().map(day).transpose()?,
        })
    };
    table.ignore.into_iter().map(rule).collect()
}

/// A date may be written with quotes or without.
fn day(value: &Spanned<toml::Value>) -> Result<String, Mistake> {
    let moment = match value.get_ref() {
        toml::Value::String(text) => text.parse().ok(),
        other => other.as_datetime().copied(),
    };
    match moment {
        Some(Datetime { date: Some(date), time: None, .. }) => Ok(date.to_string()),
        _ => Err(("`until` must be a date, such as 2026-03-31".to_owned(), value.span().start)),
    }
}
