//! The rows of `tfwave inventory`, as JSON and as CSV. `text` has the table.

mod csv;
mod json;

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use tfwave_core::value::{Number, Value};
use tfwave_run::inventory::ResourceRow;
use tfwave_run::summary::Redacted;

pub use csv::{write_csv, write_csv_header};
pub use json::write_json;

/// What one of `--column` shows in a row of a table.
pub(crate) enum Cell<'t> {
    Empty,
    Text(Cow<'t, str>),
    /// A number or a Boolean.
    Literal(String),
}

impl<'t> Cell<'t> {
    pub fn of_column(row: &ResourceRow<'_, 't>, path: &str) -> Self {
        match row.values.as_record().and_then(|columns| columns.get(path)).unwrap_or(Value::NULL) {
            Value::Null(_) => Self::Empty,
            Value::Str(text) => Self::Text(Cow::Borrowed(text)),
            Value::Bool(truth) => Self::Literal(truth.to_string()),
            Value::Marked(_) => Self::Text(SENSITIVE.into()),
            Value::Unknown(_) => Self::Text(UNKNOWN.into()),
            value => match Number::of(value) {
                Some(number) => Self::Literal(number.to_string()),
                None => Self::json(Worded(value)),
            },
        }
    }

    fn json(value: impl Serialize) -> Self {
        Self::Text(serde_json::to_string(&value).unwrap_or_default().into())
    }
}

const SENSITIVE: &str = "(sensitive value)";
const UNKNOWN: &str = "(unknown)";

/// A value with words in place of its unknown and sensitive parts, for a cell that has no masks beside it.
struct Worded<'a>(Value<'a>);

impl Serialize for Worded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Marked(_) => serializer.serialize_str(SENSITIVE),
            Value::Unknown(_) => serializer.serialize_str(UNKNOWN),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
                serializer.collect_seq(seq.items.iter().copied().map(Worded))
            }
            Value::Map(record) | Value::Object(record) => {
                serializer.collect_map(record.entries().map(|(key, value)| (key, Worded(value))))
            }
            plain => Redacted(plain).serialize(serializer),
        }
    }
}
