//! Scalars, texts, lists and sets.

use std::fmt::{self, Display, Write};

use tfwave_core::address::Quoted;
use tfwave_core::arena::Arena;
use tfwave_core::value::{Number, Path, PathStep, Value, json};

use super::align::{self, Link};
use super::{Diff, Pair, Row, Shape, Sign};

/// How many unchanged lines of a text are shown on each side of a change.
const TEXT_CONTEXT: usize = 3;

pub struct Writer<'w, 'a> {
    pub arena: &'w Arena<'a>,
    unknown: &'static str,
    replace_paths: &'a [Path<'a>],
    path: Vec<PathStep<'a>>,
    pub depth: u16,
    /// Inside a set or a string, whose parts have no paths.
    pub pathless: bool,
    pub diff: Diff,
}

impl<'w, 'a> Writer<'w, 'a> {
    pub fn new(arena: &'w Arena<'a>, unknown: &'static str, replace_paths: &'a [Path<'a>]) -> Self {
        Self { arena, unknown, replace_paths, path: Vec::new(), depth: 0, pathless: false, diff: Diff::default() }
    }

    fn line(&mut self, sign: Sign, text: fmt::Arguments<'_>) {
        let start = self.diff.text.len();
        _ = self.diff.text.write_fmt(text);
        let length = (self.diff.text.len() - start) as u32;
        self.diff.rows.push(Row { length, depth: self.depth, sign, forces_replacement: false });
    }

    /// A value's first line. If `is_last_stop`, no line below it has a longer path, so it answers for those too.
    fn first_line(&mut self, sign: Sign, is_last_stop: bool, text: fmt::Arguments<'_>) {
        self.line(sign, text);
        let forces = sign != Sign::Same && self.forces_replacement(is_last_stop);
        if let Some(row) = self.diff.rows.last_mut() {
            row.forces_replacement = forces;
        }
    }

    pub fn forces_replacement(&self, is_last_stop: bool) -> bool {
        let is_here = |path: &Path<'_>| {
            (path.len() == self.path.len() || is_last_stop && path.len() > self.path.len())
                && path.iter().zip(&self.path).all(|(a, b)| a == b || a.name().is_some() && a.name() == b.name())
        };
        !self.pathless && self.replace_paths.iter().any(is_here)
    }

    fn indented(&mut self, pathless: bool, write: impl FnOnce(&mut Self)) {
        let outer = (self.depth, self.pathless);
        (self.depth, self.pathless) = (self.depth.saturating_add(1), self.pathless || pathless);
        write(self);
        (self.depth, self.pathless) = outer;
    }

    pub fn at(&mut self, step: PathStep<'a>, write: impl FnOnce(&mut Self)) {
        self.path.push(step);
        write(self);
        self.path.pop();
    }

    pub fn hidden(&mut self, count: usize, noun: &str) {
        if count > 0 {
            self.line(Sign::Note, format_args!("# {count} unchanged {noun}{}", if count == 1 { "" } else { "s" }));
        }
    }

    /// Writes a value between `label` and `tail`. `schema` describes the objects of a nested attribute.
    pub fn value(&mut self, label: &str, pair: Pair<'a>, tail: &str, schema: Option<Shape<'a>>) {
        let (sign, unknown) = (pair.sign(), self.unknown);
        let is_scalar = |value: Value<'_>| value.children().is_empty() && !is_text(value);
        match (pair.before, pair.after) {
            _ if pair.is_marked() => {
                let is_sensitive = pair.sides().any(|value| value.marks().is_sensitive());
                let kind = if is_sensitive { "sensitive" } else { "ephemeral" };
                self.first_line(sign, true, format_args!("{label}({kind} value){tail}"));
            }
            _ if self.json(label, pair, tail) => {}
            (Some(before), Some(after)) if sign == Sign::Change && pair.both(is_scalar) => {
                let (before, after) = (Scalar(before, unknown), Scalar(after, unknown));
                self.first_line(sign, true, format_args!("{label}{before} -> {after}{tail}"));
            }
            (_, Some(value)) | (Some(value), None) if pair.both(is_scalar) => {
                self.first_line(sign, true, format_args!("{label}{}{tail}", Scalar(value, unknown)));
            }
            _ if pair.both(|value| value.as_str().is_some()) => self.text(label, pair, tail),
            _ if pair.both(|value| value.as_record().is_some()) => {
                self.first_line(sign, false, format_args!("{label}{{"));
                self.indented(false, |this| this.members(pair, schema));
                self.line(Sign::Same, format_args!("}}{tail}"));
            }
            _ if pair.both(|value| value.as_items().is_some()) => {
                self.first_line(sign, pair.is_set(), format_args!("{label}["));
                self.indented(pair.is_set(), |this| {
                    this.items(pair, "element", |this, item| this.value("", item, ",", schema));
                });
                self.line(Sign::Same, format_args!("]{tail}"));
            }
            (Some(before), Some(after)) => {
                // The two sides share no structure, so a mark inside the new one could cover any part of the old.
                let before = self.arena.mark(before, after.deep_marks());
                let start = self.diff.rows.len();
                if is_scalar(after) {
                    let tail = format!(" -> {}{tail}", Scalar(after, unknown));
                    self.value(label, Pair { before: Some(before), after: None }, &tail, schema);
                    self.diff.rows[start].sign = Sign::Change;
                } else {
                    self.value(label, Pair { before: Some(before), after: None }, tail, schema);
                    self.value(label, Pair { before: None, after: Some(after) }, tail, schema);
                }
            }
            _ => {}
        }
    }

    /// Shows strings that hold JSON by their structure. False if they do not, or differ only in their spacing.
    fn json(&mut self, label: &str, pair: Pair<'a>, tail: &str) -> bool {
        let decoded = pair.map(|value| {
            let text = value.as_str().filter(|text| text.starts_with(['{', '[']))?;
            json::decode_implied(self.arena, text).ok().filter(|value| !value.children().is_empty())
        });
        if decoded.sides().count() < pair.sides().count() || decoded.sign() != pair.sign() {
            return false;
        }
        self.first_line(pair.sign(), true, format_args!("{label}jsonencode("));
        self.indented(true, |this| this.value("", decoded, "", None));
        self.line(Sign::Same, format_args!("){tail}"));
        true
    }

    /// Shows strings of several lines, line by line.
    fn text(&mut self, label: &str, pair: Pair<'a>, tail: &str) {
        let is_closed = pair.both(|value| value.as_str().is_some_and(|text| text.ends_with('\n')));
        let [old, new] = [pair.before, pair.after].map(|side| {
            let text = side.and_then(Value::as_str).map(|text| &text[..text.len() - usize::from(is_closed)]);
            text.map(|text| text.split('\n').collect::<Vec<_>>()).unwrap_or_default()
        });
        let links = align::sequences(&old, &new, |_, _| false);
        self.first_line(pair.sign(), true, format_args!("{label}<<-EOT"));
        let is_same = |(a, b): Link| a.is_some() && b.is_some();
        self.indented(true, |this| {
            this.with_context(&links, TEXT_CONTEXT, "line", is_same, |this, link| match link {
                (Some(a), None) => this.line(Sign::Remove, format_args!("{}", old[a])),
                (a, Some(b)) => this.line(a.map_or(Sign::Add, |_| Sign::Same), format_args!("{}", new[b])),
                (None, None) => {}
            });
        });
        self.line(Sign::Same, format_args!("EOT{tail}"));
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

    pub fn items(&mut self, pair: Pair<'a>, noun: &str, mut write: impl FnMut(&mut Self, Pair<'a>)) {
        let (old, new) = pair.children();
        let [old_keys, new_keys] =
            [old, new].map(|items| items.iter().map(|&item| align::fingerprint(item)).collect::<Vec<_>>());
        if pair.is_set() {
            let (links, kept) = align::sets(&old_keys, &new_keys);
            links.into_iter().for_each(|link| write(self, pair.child(link)));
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

fn is_text(value: Value<'_>) -> bool {
    value.as_str().is_some_and(|text| text.trim_end_matches('\n').contains('\n'))
}

/// An unmarked value with nothing inside it, and the words for an unknown.
struct Scalar<'a>(Value<'a>, &'static str);

impl Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null(_) => f.write_str("null"),
            Value::Bool(truth) => truth.fmt(f),
            Value::Int(_) | Value::Big(_) => Number::of(self.0).map_or(Ok(()), |number| number.fmt(f)),
            Value::Str(text) => Quoted(text).fmt(f),
            Value::List(_) | Value::Set(_) | Value::Tuple(_) => f.write_str("[]"),
            Value::Map(_) | Value::Object(_) => f.write_str("{}"),
            Value::Unknown(_) => f.write_str(self.1),
            Value::Marked(_) => f.write_str("(sensitive value)"),
        }
    }
}
