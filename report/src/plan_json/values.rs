//! Values that a document shows once and without masks, and paths.

use tfwave_core::value::{Number, Path, PathStep, Value};

use super::json::Json;

impl Json {
    /// The known parts of `value`. An unknown is left out of an object, and is `null` elsewhere.
    pub fn value(&mut self, value: Value<'_>) -> &mut Self {
        match value {
            Value::Marked(marked) => self.value(marked.value),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
                self.raw("[");
                for &item in seq.items {
                    self.member().value(item);
                }
                self.raw("]")
            }
            Value::Map(record) | Value::Object(record) => {
                self.raw("{");
                for (key, value) in record.entries().filter(|(_, value)| value.is_known()) {
                    self.key(key).value(value);
                }
                self.raw("}")
            }
            _ => self.leaf(value),
        }
    }

    /// An unmarked value that is no collection.
    #[inline(always)]
    pub fn leaf(&mut self, value: Value<'_>) -> &mut Self {
        match value {
            Value::Str(text) => self.string(text),
            Value::Int(number) => self.integer(number),
            Value::Bool(value) => self.bool(value),
            Value::Big(_) => self.big_number(value),
            _ => self.raw("null"),
        }
    }

    pub fn path(&mut self, path: Path<'_>) -> &mut Self {
        self.raw("[");
        for step in path {
            match *step {
                PathStep::Attribute(name) | PathStep::Key(name) => self.member().string(name),
                PathStep::Index(index) => self.member().integer(index),
            };
        }
        self.raw("]")
    }

    /// JSON has no infinity, so one is written as a string. Terraform cannot show such a plan at all.
    #[cold]
    fn big_number(&mut self, value: Value<'_>) -> &mut Self {
        let text = Number::of(value).map(|number| number.to_string()).unwrap_or_default();
        if text.ends_with(|last: char| last.is_ascii_digit()) { self.raw(&text) } else { self.string(&text) }
    }
}
