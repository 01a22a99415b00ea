//! Copies of secrets that have lost their mark, as when the AWS provider copies a sensitive tag into `tags_all`.

use hashbrown::HashSet;
use tfwave_core::arena::Arena;
use tfwave_core::value::{Marks, Value};

/// The marked strings of an object.
#[derive(Default)]
pub struct Secrets<'a>(HashSet<&'a str>);

impl<'a> Secrets<'a> {
    pub fn of(values: impl IntoIterator<Item = Value<'a>>) -> Self {
        let mut secrets = Self::default();
        values.into_iter().for_each(|value| secrets.collect(value, false));
        secrets
    }

    fn collect(&mut self, value: Value<'a>, is_inside_mark: bool) {
        let is_secret = is_inside_mark || !value.marks().is_empty();
        match value.bare() {
            Value::Str(text) if is_secret && !text.is_empty() => _ = self.0.insert(text),
            other if is_secret || !other.deep_marks().is_empty() => {
                other.children().iter().for_each(|&child| self.collect(child, is_secret));
            }
            _ => {}
        }
    }

    pub fn are_in(&self, value: Value<'a>) -> bool {
        match value.bare() {
            _ if self.0.is_empty() => false,
            Value::Str(text) => self.0.contains(text),
            other => other.children().iter().any(|&child| self.are_in(child)),
        }
    }

    /// Marks each map entry or attribute of `value` that holds one of these, or else all of it.
    pub fn hide(&self, arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
        match value.as_record() {
            _ if !self.are_in(value) => value,
            Some(_) => arena.map_children(value, |child| self.hide(arena, child)),
            None => arena.mark(value, Marks::SENSITIVE),
        }
    }
}
