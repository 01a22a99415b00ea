//! Scalars, texts, lists and sets.

use std::fmt::Write;
use std::ops::Range;

use hashbrown::HashMap;
use tfwave_core::address::Quoted;
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{Action, Change};
use tfwave_core::value::json::needs_no_escapes;
use tfwave_core::value::{Number, Path, PathStep, Value, json};

use super::align::{self, Link};
use super::label::Labels;
use super::{Diff, Label, Pair, Row, Shape, Sign};

/// How many unchanged lines of a text are shown on each side of a change.
const TEXT_CONTEXT: usize = 3;

/// Past this much text, a writer starts afresh with the next change.
const MOST_KEPT: usize = 256 << 10;

/// Writes one diff after another, and keeps their lines, so that what they share is built once.
pub struct Writer<'w, 'a> {
    pub(super) arena: &'w Arena<'a>,
    pub(super) unknown: &'static str,
    pub(super) replace_paths: &'a [Path<'a>],
    path: Vec<PathStep<'a>>,
    pub(super) depth: u16,
    /// Inside a set or a string, whose parts have no paths.
    pub(super) pathless: bool,
    /// Whether attributes that are null or empty are left out, as they are of a destroyed object.
    pub(super) hides_empty: bool,
    /// The depth of the attributes of a set's element that has changed, where the unchanged ones say which it is.
    pub(super) identifying_depth: Option<u16>,
    pub(super) diff: Diff,
    pub(super) labels: Labels<'a>,
    written: HashMap<Identity, Stretch>,
}

/// The two sides of a map or object and its schema, by where they lie in memory.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Identity {
    pub before: usize,
    pub after: usize,
    /// With whether it describes each entry, and not the whole.
    pub schema: Option<(usize, bool)>,
}

/// Some lines of [`Writer::diff`], and the depth that they were written at.
struct Stretch {
    text: Range<usize>,
    rows: Range<usize>,
    depth: u16,
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(arena: &'w Arena<'a>, unknown: &'static str) -> Self {
        Self {
            arena,
            unknown,
            replace_paths: &[],
            path: Vec::new(),
            depth: 0,
            pathless: false,
            hides_empty: false,
            identifying_depth: None,
            diff: Diff::default(),
            labels: Labels::default(),
            written: HashMap::new(),
        }
    }

    /// The attributes and blocks of a resource instance.
    pub fn change(&mut self, change: &Change<'a>) -> Diff {
        if self.diff.text.len() > MOST_KEPT {
            self.diff.text.clear();
            self.diff.rows.clear();
            self.written.clear();
        }
        self.replace_paths = change.details.replace_paths;
        self.hides_empty = change.action == Action::Delete;
        let pair = Pair { before: Some(change.before), after: Some(change.after) }.without_nulls();
        let remembered = self.written.len();
        let Stretch { text, rows, .. } = self.stretch(|this| {
            let schema = &change.resource_type.schema.block;
            if pair.before.is_none() && this.replace_paths.is_empty() && this.created(change.after, schema) {
                return;
            }
            if pair.both(|value| value.as_record().is_some()) {
                this.members(pair, Some(Shape::Object(schema)));
            } else {
                this.value(Label::NONE, pair, "", None);
            }
        });
        let diff = Diff { text: self.diff.text[text.clone()].to_owned(), rows: self.diff.rows[rows.clone()].to_vec() };
        if self.written.len() == remembered {
            self.diff.text.truncate(text.start);
            self.diff.rows.truncate(rows.start);
        }
        diff
    }

    /// Calls `write`, or repeats what it wrote for the same `identity` if nothing else bears on the lines.
    pub(super) fn once(&mut self, identity: Identity, write: impl FnOnce(&mut Self)) {
        // Which lines force a replacement depends on where a value stands.
        if !self.replace_paths.is_empty() || self.hides_empty || self.identifying_depth.is_some() {
            return write(self);
        }
        if let Some(Stretch { text, rows, depth }) = self.written.get(&identity) {
            let start = self.diff.rows.len();
            self.diff.text.extend_from_within(text.clone());
            self.diff.rows.extend_from_within(rows.clone());
            for row in &mut self.diff.rows[start..] {
                row.depth = (row.depth - depth).saturating_add(self.depth);
            }
        } else {
            let stretch = self.stretch(write);
            self.written.insert(identity, stretch);
        }
    }

    fn stretch(&mut self, write: impl FnOnce(&mut Self)) -> Stretch {
        let text_start = self.diff.text.len();
        let first_row = self.diff.rows.len();
        write(self);
        Stretch { text: text_start..self.diff.text.len(), rows: first_row..self.diff.rows.len(), depth: self.depth }
    }

    #[inline]
    pub(super) fn line(&mut self, sign: Sign, write: impl FnOnce(&mut String)) {
        let start = self.diff.text.len();
        write(&mut self.diff.text);
        let length = (self.diff.text.len() - start) as u32;
        self.diff.rows.push(Row { length, depth: self.depth, sign, forces_replacement: false });
    }

    /// A value's first line. If `is_last_stop`, no line below it has a longer path, so it answers for those too.
    #[inline]
    fn first_line(&mut self, sign: Sign, is_last_stop: bool, label: Label<'_>, write: impl FnOnce(&mut String)) {
        self.line(sign, |text| {
            label.push_to(text);
            write(text);
        });
        let forces = sign != Sign::Same && self.forces_replacement(is_last_stop);
        if let Some(row) = self.diff.rows.last_mut() {
            row.forces_replacement = forces;
        }
    }

    /// The line that ends a value of several lines.
    fn last_line(&mut self, end: &str, tail: &str) {
        self.line(Sign::Same, |text| text.extend([end, tail]));
    }

    pub(super) fn forces_replacement(&self, is_last_stop: bool) -> bool {
        let is_here = |path: &Path<'_>| {
            (path.len() == self.path.len() || is_last_stop && path.len() > self.path.len())
                && path.iter().zip(&self.path).all(|(a, b)| a == b || a.name().is_some() && a.name() == b.name())
        };
        !self.pathless && self.replace_paths.iter().any(is_here)
    }

    #[inline]
    pub(super) fn indented(&mut self, pathless: bool, write: impl FnOnce(&mut Self)) {
        let outer = (self.depth, self.pathless);
        self.depth = self.depth.saturating_add(1);
        self.pathless = self.pathless || pathless;
        write(self);
        (self.depth, self.pathless) = outer;
    }

    pub(super) fn at(&mut self, step: PathStep<'a>, write: impl FnOnce(&mut Self)) {
        self.path.push(step);
        write(self);
        self.path.pop();
    }

    pub(super) fn hidden(&mut self, count: usize, noun: &str) {
        if count > 0 {
            let plural = if count == 1 { "" } else { "s" };
            self.line(Sign::Note, |text| _ = write!(text, "# {count} unchanged {noun}{plural}"));
        }
    }

    /// Writes a value between `label` and `tail`. `schema` describes the objects of a nested attribute.
    pub(super) fn value(&mut self, label: Label<'_>, pair: Pair<'a>, tail: &str, schema: Option<Shape<'a>>) {
        let sign = pair.sign();
        let unknown = self.unknown;
        if let (None, Some(only)) | (Some(only), None) = (pair.before, pair.after)
            && is_plain(only)
        {
            return self.scalar(sign, label, only, tail);
        }
        let is_scalar = |value: Value<'_>| value.children().is_empty() && !is_text(value);
        match (pair.before, pair.after) {
            _ if pair.is_marked() => {
                let is_sensitive = pair.sides().any(|value| value.marks().is_sensitive());
                let kind = if is_sensitive { "sensitive" } else { "ephemeral" };
                self.first_line(sign, true, label, |text| text.extend(["(", kind, " value)", tail]));
            }
            _ if self.json(label, pair, tail) => {}
            (Some(before), Some(after)) if sign == Sign::Change && pair.both(is_scalar) => {
                self.first_line(sign, true, label, |text| {
                    push_scalar(text, before, unknown);
                    text.push_str(" -> ");
                    push_scalar(text, after, unknown);
                    text.push_str(tail);
                });
            }
            (_, Some(value)) | (Some(value), None) if pair.both(is_scalar) => {
                self.scalar(sign, label, value, tail);
            }
            _ if pair.both(|value| value.as_str().is_some()) => self.text(label, pair, tail),
            _ if pair.both(|value| value.as_record().is_some()) => {
                self.first_line(sign, false, label, |text| text.push('{'));
                self.indented(false, |this| this.members(pair, schema));
                self.last_line("}", tail);
            }
            _ if pair.both(|value| value.as_items().is_some()) => {
                self.first_line(sign, pair.is_set(), label, |text| text.push('['));
                self.indented(pair.is_set(), |this| {
                    this.items(pair, "element", |this, item| this.value(Label::NONE, item, ",", schema));
                });
                self.last_line("]", tail);
            }
            (Some(before), Some(after)) => {
                // The two sides share no structure, so a mark inside the new one could cover any part of the old.
                let before = self.arena.mark(before, after.deep_marks());
                let start = self.diff.rows.len();
                if is_scalar(after) {
                    let mut ending = " -> ".to_owned();
                    push_scalar(&mut ending, after, unknown);
                    self.value(label, Pair { before: Some(before), after: None }, &(ending + tail), schema);
                    self.diff.rows[start].sign = Sign::Change;
                } else {
                    self.value(label, Pair { before: Some(before), after: None }, tail, schema);
                    self.value(label, Pair { before: None, after: Some(after) }, tail, schema);
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn scalar(&mut self, sign: Sign, label: Label<'_>, value: Value<'_>, tail: &str) {
        let unknown = self.unknown;
        self.first_line(sign, true, label, |text| {
            push_scalar(text, value, unknown);
            if !tail.is_empty() {
                text.push_str(tail);
            }
        });
    }

    /// Shows strings that hold JSON by their structure. False if they do not, or differ only in their spacing.
    fn json(&mut self, label: Label<'_>, pair: Pair<'a>, tail: &str) -> bool {
        let decoded = pair.map(|value| {
            let text = value.as_str().filter(|text| text.starts_with(['{', '[']))?;
            json::decode_implied(self.arena, text).ok().filter(|value| !value.children().is_empty())
        });
        if decoded.sides().count() < pair.sides().count() || decoded.sign() != pair.sign() {
            return false;
        }
        self.first_line(pair.sign(), true, label, |text| text.push_str("jsonencode("));
        self.indented(true, |this| this.value(Label::NONE, decoded, "", None));
        self.last_line(")", tail);
        true
    }

    /// Shows strings of several lines, line by line.
    fn text(&mut self, label: Label<'_>, pair: Pair<'a>, tail: &str) {
        let is_closed = pair.both(|value| value.as_str().is_some_and(|text| text.ends_with('\n')));
        let [old, new] = [pair.before, pair.after].map(|side| {
            let text = side.and_then(Value::as_str).map(|text| &text[..text.len() - usize::from(is_closed)]);
            text.map(|text| text.split('\n').collect::<Vec<_>>()).unwrap_or_default()
        });
        let links = align::sequences(&old, &new, |_, _| false);
        self.first_line(pair.sign(), true, label, |text| text.push_str("<<-EOT"));
        let is_same = |(a, b): Link| a.is_some() && b.is_some();
        self.indented(true, |this| {
            this.with_context(&links, TEXT_CONTEXT, "line", is_same, |this, link| match link {
                (Some(a), None) => this.line(Sign::Remove, |text| text.push_str(old[a])),
                (a, Some(b)) => this.line(a.map_or(Sign::Add, |_| Sign::Same), |text| text.push_str(new[b])),
                (None, None) => {}
            });
        });
        self.last_line("EOT", tail);
    }

    /// Writes the links that are changes or lie within `context` of one, and counts the others.
    fn with_context(
        &mut self,
        links: &[Link],
        context: usize,
        noun: &str,
        is_same: impl Fn(Link) -> bool,
        mut write: impl FnMut(&mut Self, Link),
    ) {
        let same: Vec<bool> = links.iter().map(|&link| is_same(link)).collect();
        let mut skipped = 0;
        for (index, &link) in links.iter().enumerate() {
            if same[index.saturating_sub(context)..same.len().min(index + context + 1)].contains(&false) {
                self.hidden(std::mem::take(&mut skipped), noun);
                write(self, link);
            } else {
                skipped += 1;
            }
        }
        self.hidden(skipped, noun);
    }

    pub(super) fn items(&mut self, pair: Pair<'a>, noun: &str, mut write: impl FnMut(&mut Self, Pair<'a>)) {
        let (old, new) = pair.children();
        // With one side empty there is nothing to align.
        if old.is_empty() || new.is_empty() {
            for index in 0..old.len().max(new.len()) {
                let item = Pair { before: old.get(index).copied(), after: new.get(index).copied() };
                self.at(PathStep::Index(index as i64), |this| write(this, item));
            }
            return;
        }
        let [old_keys, new_keys] =
            [old, new].map(|items| items.iter().map(|&item| align::fingerprint(item)).collect::<Vec<_>>());
        if pair.is_set() {
            let (links, kept) = align::sets(&old_keys, &new_keys);
            let outer = self.identifying_depth.replace(self.depth.saturating_add(1));
            align::pair_near_twins(links, old, new).into_iter().for_each(|link| write(self, pair.child(link)));
            self.identifying_depth = outer;
            return self.hidden(kept, noun);
        }
        // An item that turns sensitive is linked to its old value, which is then hidden too.
        let are_alike = |a: usize, b: usize| {
            let item = pair.child((Some(a), Some(b)));
            old.len() == new.len() || item.both(|value| value.as_record().is_some()) || !new[b].deep_marks().is_empty()
        };
        let links = align::sequences(&old_keys, &new_keys, are_alike);
        let context = usize::from(old.iter().chain(new).all(|item| item.children().is_empty()));
        let is_same = |link| pair.child(link).sign() == Sign::Same;
        self.with_context(&links, context, noun, is_same, |this, link @ (a, b)| {
            this.at(PathStep::Index(b.or(a).unwrap_or_default() as i64), |this| write(this, pair.child(link)));
        });
    }
}

/// A quick test for the commonest values: unmarked, and certain to take one line.
#[inline]
pub(super) fn is_plain(value: Value<'_>) -> bool {
    match value {
        Value::Null(_) | Value::Bool(_) | Value::Int(_) | Value::Unknown(_) => true,
        Value::Str(text) => !text.starts_with(['{', '[']) && needs_no_escapes(text),
        _ => false,
    }
}

fn is_text(value: Value<'_>) -> bool {
    value.as_str().is_some_and(|text| text.trim_end_matches('\n').contains('\n'))
}

/// `value` is unmarked and has nothing inside it. `unknown` are the words for an unknown.
#[inline]
pub(super) fn push_scalar(text: &mut String, value: Value<'_>, unknown: &str) {
    match value {
        Value::Null(_) => text.push_str("null"),
        Value::Bool(truth) => text.push_str(if truth { "true" } else { "false" }),
        Value::Int(number) => text.push_str(itoa::Buffer::new().format(number)),
        Value::Big(_) => text.extend(Number::of(value).map(|number| number.to_string())),
        Value::Str(string) => _ = Quoted(string).write_to(text),
        Value::List(_) | Value::Set(_) | Value::Tuple(_) => text.push_str("[]"),
        Value::Map(_) | Value::Object(_) => text.push_str("{}"),
        Value::Unknown(_) => text.push_str(unknown),
        Value::Marked(_) => text.push_str("(sensitive value)"),
    }
}
