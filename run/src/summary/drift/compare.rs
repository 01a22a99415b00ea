//! Where two versions of an object really differ. Null against empty, and the order of a set, are no difference.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashMap;
use tfwave_core::address::Quoted;
use tfwave_core::arena::Arena;
use tfwave_core::value::{Marks, PathStep, Value};

use crate::summary::diff::{self, Pair};

/// It ends at a set, at a list whose length changed and at a marked value, as their parts have no path to show.
pub struct Difference<'a> {
    pub path: Vec<PathStep<'a>>,
    pub pair: Pair<'a>,
}

impl Difference<'_> {
    /// Such as `rule[0].tags.Name` or `tags["cost centre"]`.
    pub fn path_text(&self) -> String {
        let mut text = String::new();
        for step in &self.path {
            _ = match step.name() {
                Some(name) if !diff::is_identifier(name) => write!(text, "[{}]", Quoted(name)),
                Some(name) if text.is_empty() => write!(text, "{name}"),
                Some(name) => write!(text, ".{name}"),
                None => write!(text, "{step}"),
            };
        }
        text
    }
}

pub fn differences<'a>(arena: &Arena<'a>, before: Value<'a>, after: Value<'a>) -> Vec<Difference<'a>> {
    let mut walk = Walk { arena, path: Vec::new(), found: Vec::new() };
    walk.visit(Pair { before: Some(before), after: Some(after) }, false);
    walk.found
}

struct Walk<'w, 'a> {
    arena: &'w Arena<'a>,
    path: Vec<PathStep<'a>>,
    found: Vec<Difference<'a>>,
}

impl<'a> Walk<'_, 'a> {
    /// A map entry counts even if it is empty: someone added or removed its key.
    fn visit(&mut self, whole: Pair<'a>, is_map_entry: bool) {
        let pair = whole.without_nulls();
        let is_one_sided = pair.sides().count() == 1;
        if are_alike(pair.before, pair.after) && !(is_map_entry && is_one_sided) {
            return;
        }
        let (old, new) = pair.children();
        let is_map = pair.sides().any(|value| matches!(value, Value::Map(_)));
        let has_members = pair.both(|value| value.as_record().is_some()) && (!is_one_sided || is_map && !is_map_entry);
        if whole.is_marked() {
            self.found.push(Difference { path: self.path.clone(), pair: whole });
        } else if has_members {
            let [old_keys, new_keys] =
                [pair.before, pair.after].map(|side| side.and_then(Value::as_record).map_or(&[][..], |it| it.keys));
            for link in diff::keys(old_keys, new_keys) {
                let key = link.1.map(|b| new_keys[b]).or(link.0.map(|a| old_keys[a])).unwrap_or_default();
                self.descend(PathStep::Attribute(key), pair.child(link), is_map);
            }
        } else if pair.both(|value| matches!(value, Value::List(_) | Value::Tuple(_))) && is_in_step(old, new) {
            for index in 0..old.len() {
                self.descend(PathStep::Index(index as i64), pair.child((Some(index), Some(index))), false);
            }
        } else {
            let pair = Pair { after: pair.after.map(|after| self.without_noise(old, after)), ..pair };
            self.found.push(Difference { path: self.path.clone(), pair });
        }
    }

    fn descend(&mut self, step: PathStep<'a>, pair: Pair<'a>, is_map_entry: bool) {
        self.path.push(step);
        self.visit(pair, is_map_entry);
        self.path.pop();
    }

    /// Puts back each `old` item that `after` holds in all but spelling, so that a diff shows it as unchanged.
    fn without_noise(&self, old: &[Value<'a>], after: Value<'a>) -> Value<'a> {
        if after.as_items().is_none() || !after.deep_marks().is_empty() {
            return after;
        }
        let plain = old.iter().filter(|item| item.deep_marks().is_empty());
        let old: HashMap<_, _> = plain.map(|&item| (essence(item), item)).collect();
        self.arena.map_children(after, |item| old.get(&essence(item)).copied().unwrap_or(item))
    }
}

fn is_in_step(old: &[Value<'_>], new: &[Value<'_>]) -> bool {
    !old.is_empty() && old.len() == new.len()
}

pub fn are_alike<'a>(a: Option<Value<'a>>, b: Option<Value<'a>>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.raw_equals(b)) || a.and_then(essence) == b.and_then(essence)
}

/// A hash that values share if they differ in nothing that counts. `None` for one that is null or empty.
pub fn essence(value: Value<'_>) -> Option<u64> {
    fn of_parts(kind: u8, parts: Vec<impl Hash>) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        (kind, &parts).hash(&mut hasher);
        (!parts.is_empty()).then(|| hasher.finish())
    }
    match value.bare() {
        Value::Null(_) | Value::Str(&"") => None,
        Value::List(seq) | Value::Tuple(seq) => of_parts(0, seq.items.iter().map(|&item| essence(item)).collect()),
        Value::Set(seq) => {
            let mut items: Vec<_> = seq.items.iter().map(|&item| essence(item)).collect();
            items.sort_unstable();
            items.dedup();
            of_parts(0, items)
        }
        Value::Map(record) => {
            let present = record.entries().filter(|(_, value)| !value.is_null());
            of_parts(1, present.map(|(key, value)| (key, essence(value))).collect())
        }
        Value::Object(record) => {
            let filled = record.entries().map(|(key, value)| (key, essence(value))).filter(|(_, it)| it.is_some());
            of_parts(1, filled.collect())
        }
        scalar => Some(diff::fingerprint(scalar)),
    }
}

/// The part of `value` at `path`, and the marks on the way to it. Every part of an unknown is that unknown.
pub fn part_at<'a>(mut value: Value<'a>, path: &[PathStep<'_>]) -> (Option<Value<'a>>, Marks) {
    let mut marks = Marks::NONE;
    for step in path {
        marks |= value.marks();
        let part = match (value.bare(), *step) {
            (Value::Unknown(_), _) => break,
            (list, PathStep::Index(index)) => list.as_items().and_then(|items| items.get(index as usize)).copied(),
            (record, step) => record.as_record().zip(step.name()).and_then(|(record, name)| record.get(name)),
        };
        let Some(part) = part else { return (None, marks) };
        value = part;
    }
    (Some(value), marks | value.deep_marks())
}
