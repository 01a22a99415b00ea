//! A value as JSON that people may see.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use tfwave_core::value::{Number, Value};

/// A value with null in place of each part that is unknown or marked.
pub struct Redacted<'a>(pub Value<'a>);

impl Serialize for Redacted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null(_) | Value::Unknown(_) | Value::Marked(_) => serializer.serialize_none(),
            Value::Bool(truth) => serializer.serialize_bool(truth),
            Value::Str(text) => serializer.serialize_str(text),
            Value::Int(_) | Value::Big(_) => {
                let digits = Number::of(self.0).ok_or_else(|| S::Error::custom("not a number"))?.to_string();
                // JSON has no number for an infinity.
                match serde_json::from_str::<&RawValue>(&digits) {
                    Ok(number) => number.serialize(serializer),
                    Err(_) => serializer.serialize_str(&digits),
                }
            }
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
                serializer.collect_seq(seq.items.iter().copied().map(Redacted))
            }
            Value::Map(record) | Value::Object(record) => {
                serializer.collect_map(record.entries().map(|(key, value)| (key, Redacted(value))))
            }
        }
    }
}
