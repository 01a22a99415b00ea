//! Values, and the masks that say which of their parts are unknown or sensitive.

use tfwave_core::value::{Number, Path, PathStep, Type, Value};

use super::json::Json;

impl Json {
    /// The known parts of `value`. An unknown is left out of an object, and is `null` elsewhere.
    pub fn value(&mut self, value: Value<'_>) -> &mut Self {
        match value {
            Value::Null(_) | Value::Unknown(_) => self.raw("null"),
            Value::Bool(value) => self.bool(value),
            Value::Int(number) => self.integer(number),
            Value::Big(_) => self.big_number(value),
            Value::Str(text) => self.string(text),
            Value::Marked(marked) => self.value(marked.value),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => self.items(seq.items, Self::value),
            Value::Map(record) | Value::Object(record) => {
                self.raw("{");
                for (key, value) in record.entries().filter(|(_, value)| value.is_known()) {
                    self.key(key).value(value);
                }
                self.raw("}")
            }
        }
    }

    /// Has the shape of `value`, with `true` for each unknown.
    pub fn unknown_mask(&mut self, value: Value<'_>) -> &mut Self {
        match value.bare() {
            Value::Unknown(_) => self.raw("true"),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => self.items(seq.items, Self::unknown_mask),
            Value::Map(record) | Value::Object(record) => {
                self.raw("{");
                for (key, value) in record.entries().filter(|&(_, value)| !is_leaf(value.bare())) {
                    self.key(key).unknown_mask(value);
                }
                self.raw("}")
            }
            _ => self.raw("false"),
        }
    }

    /// Has the shape of `value`, with `true` for each sensitive part.
    pub fn sensitive_mask(&mut self, value: Value<'_>) -> &mut Self {
        match value {
            Value::Marked(marked) if marked.marks.is_sensitive() => self.raw("true"),
            Value::Marked(marked) => self.sensitive_mask(marked.value),
            Value::Unknown(unknown) => self.raw(empty_mask(unknown.ty).unwrap_or("false")),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => self.items(seq.items, Self::sensitive_mask),
            Value::Map(record) | Value::Object(record) => {
                self.raw("{");
                for (key, value) in record.entries().filter(|&(_, value)| shows_in_sensitive_mask(value)) {
                    self.key(key).sensitive_mask(value);
                }
                self.raw("}")
            }
            _ => self.raw("false"),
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

    #[inline]
    fn items(
        &mut self,
        items: &[Value<'_>],
        write: impl for<'j> Fn(&'j mut Self, Value<'_>) -> &'j mut Self,
    ) -> &mut Self {
        self.raw("[");
        for &item in items {
            write(self.member(), item);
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

#[inline]
fn is_leaf(value: Value<'_>) -> bool {
    matches!(value, Value::Null(_) | Value::Bool(_) | Value::Int(_) | Value::Big(_) | Value::Str(_))
}

/// An object's mask leaves out the attributes whose own mask is `false`.
#[inline]
fn shows_in_sensitive_mask(value: Value<'_>) -> bool {
    match value.unmark() {
        (_, marks) if marks.is_sensitive() => true,
        (Value::Unknown(unknown), _) => empty_mask(unknown.ty).is_some(),
        (value, _) => !is_leaf(value),
    }
}

/// The sensitive mask of an unknown collection of type `ty`.
#[inline]
fn empty_mask(ty: &Type<'_>) -> Option<&'static str> {
    match ty {
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => Some("[]"),
        Type::Map(_) | Type::Object(_) => Some("{}"),
        Type::Any | Type::Bool | Type::Number | Type::String => None,
    }
}
