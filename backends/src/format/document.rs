//! The JSON of state format 4, borrowed from its text.
//!
//! Terraform reads a null as an absent field and passes over fields that it does not know, and so does this.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;
use serde_json::value::RawValue;
use tfwave_core::mishap::Mishap;

use crate::error::{Error, ErrorKind};

#[derive(Deserialize)]
pub(super) struct Document<'t> {
    version: u64,
    pub serial: Option<u64>,
    pub lineage: Option<String>,
    #[serde(borrow)]
    pub outputs: Option<BTreeMap<String, Output<'t>>>,
    #[serde(borrow)]
    pub resources: Option<Vec<Resource<'t>>>,
}

#[derive(Deserialize)]
pub(super) struct Output<'t> {
    #[serde(borrow)]
    pub value: &'t RawValue,
    #[serde(borrow, rename = "type")]
    pub ty: &'t RawValue,
    pub sensitive: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Resource<'t> {
    pub module: Option<String>,
    #[serde(borrow)]
    pub mode: Cow<'t, str>,
    #[serde(borrow, rename = "type")]
    pub type_name: Cow<'t, str>,
    #[serde(borrow)]
    pub name: Cow<'t, str>,
    pub provider: Option<String>,
    #[serde(borrow)]
    pub instances: Option<Vec<Instance<'t>>>,
}

#[derive(Deserialize)]
pub(super) struct Instance<'t> {
    pub index_key: Option<serde_json::Value>,
    pub status: Option<String>,
    pub deposed: Option<String>,
    /// Set by OpenTofu when the provider block has `for_each`.
    pub provider: Option<String>,
    pub schema_version: Option<u64>,
    #[serde(borrow)]
    pub attributes: Option<&'t RawValue>,
    pub attributes_flat: Option<BTreeMap<String, String>>,
    pub sensitive_attributes: Option<Vec<Vec<Step>>>,
    pub identity_schema_version: Option<u64>,
    #[serde(borrow)]
    pub identity: Option<&'t RawValue>,
    pub private: Option<String>,
    /// Left as text, since the instances of a resource repeat one list.
    #[serde(borrow)]
    pub dependencies: Option<&'t RawValue>,
    pub create_before_destroy: Option<bool>,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub(super) enum Step {
    GetAttr(String),
    Index { value: serde_json::Value },
}

/// What tells one kind of state file from another.
#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    encryption_version: Option<IgnoredAny>,
}

impl<'t> Document<'t> {
    pub fn parse(text: &'t str) -> Result<Self, Error> {
        if !text.trim_start().starts_with('{') {
            return Err(super::damaged(Mishap::explain("It is not a JSON object in UTF-8.".into(), text, 0)));
        }
        match serde_json::from_str::<Self>(text) {
            Ok(document) if document.version == 4 => Ok(document),
            Ok(document) => Err(other_version(document.version)),
            Err(error) => Err(match serde_json::from_str(text) {
                Ok(Header { version: Some(4), .. }) => malformed(text, &error),
                Ok(Header { version: Some(version), .. }) => other_version(version),
                Ok(Header { encryption_version: Some(_), .. }) => {
                    Error::new(ErrorKind::Encrypted, "OpenTofu encrypted it, and tfwave cannot decrypt state.")
                }
                Ok(_) => super::damaged("It has no `version`, so it may not be a state at all."),
                Err(error) => malformed(text, &error),
            }),
        }
    }
}

fn other_version(version: u64) -> Error {
    let advice = if version < 4 { " Apply it once with Terraform 0.13 or later to convert it." } else { "" };
    Error::new(ErrorKind::UnsupportedFormat, format!("It is in format {version}, and tfwave reads format 4.{advice}"))
}

/// The parser's own message is left out, because it quotes values.
fn malformed(text: &str, error: &serde_json::Error) -> Error {
    let problem = match error.classify() {
        Category::Eof => "Its JSON is cut short",
        Category::Syntax | Category::Io => "Its JSON has a syntax error",
        Category::Data => "A field is missing, repeated or of the wrong type",
    };
    let (line, column) = (error.line(), error.column());
    let line_start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let detail = format!("{problem} at line {line}, column {column}.");
    super::damaged(Mishap::explain(detail, text, line_start + column.saturating_sub(1)))
}
