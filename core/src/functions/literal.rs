//! Values as HCL source, laid out as `terraform fmt` would.

use super::grapheme;
use crate::address::Quoted;
use crate::value::{Number, Record, Value};

/// Appends an expression for `value`, which must be wholly known. Marks are ignored.
pub fn write(out: &mut String, value: Value<'_>) {
    let mut source = Source::default();
    source.value(value);
    source.lay_out(out);
}

/// Appends a line `name = value` for each entry, as in a `.tfvars` file.
pub(crate) fn write_attributes(out: &mut String, record: &Record<'_>) {
    let mut source = Source::default();
    source.attributes(record);
    source.lay_out(out);
}

pub fn is_identifier(text: &str) -> bool {
    let mut chars = text.chars();
    chars.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && chars.all(|c| c == '-' || unicode_ident::is_xid_continue(c))
}

#[derive(Default)]
struct Line {
    /// Empty unless the line starts an attribute.
    name: String,
    text: String,
    /// How many more brackets the line opens than it closes.
    opened: isize,
}

impl Line {
    /// Whether the line's `=` lines up with those of its neighbours.
    fn aligns(&self) -> bool {
        !self.name.is_empty() && self.opened == 0
    }
}

#[derive(Default)]
struct Source {
    finished: Vec<Line>,
    line: Line,
}

impl Source {
    fn push(&mut self, text: &str, opened: isize) {
        self.line.text += text;
        self.line.opened += opened;
    }

    fn end_line(&mut self) {
        self.finished.push(std::mem::take(&mut self.line));
    }

    fn value(&mut self, value: Value<'_>) {
        match value.bare() {
            Value::Bool(truth) => self.push(&truth.to_string(), 0),
            Value::Str(text) => self.push(&Quoted(text).to_string(), 0),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
                self.push("[", 1);
                for (index, &item) in seq.items.iter().enumerate() {
                    self.push(if index == 0 { "" } else { ", " }, 0);
                    self.value(item);
                }
                self.push("]", -1);
            }
            Value::Map(record) | Value::Object(record) => {
                self.push("{", 1);
                if !record.keys.is_empty() {
                    self.end_line();
                    self.attributes(record);
                }
                self.push("}", -1);
            }
            other => self.push(&Number::of(other).map_or_else(|| "null".into(), |number| number.to_string()), 0),
        }
    }

    fn attributes(&mut self, record: &Record<'_>) {
        for (name, value) in record.entries() {
            self.line.name = if is_identifier(name) { name.to_owned() } else { Quoted(name).to_string() };
            self.value(value);
            self.end_line();
        }
    }

    fn lay_out(self, out: &mut String) {
        // A line that opens brackets indents what follows by one level, however many it opens.
        let mut levels: Vec<isize> = Vec::new();
        for run in self.finished.chunk_by(|a, b| a.aligns() && b.aligns()) {
            let width = run.iter().map(|line| grapheme::count(&line.name)).max().unwrap_or(0);
            for line in run {
                close(&mut levels, -line.opened);
                *out += &"  ".repeat(levels.len());
                if !line.name.is_empty() {
                    out.extend([&line.name, &*" ".repeat(width - grapheme::count(&line.name)), " = "]);
                }
                out.extend([&line.text, "\n"]);
                levels.extend((line.opened > 0).then_some(line.opened));
            }
        }
        *out += &self.line.text;
    }
}

/// Closes `count` brackets, and drops each level that has none left open.
fn close(levels: &mut Vec<isize>, mut count: isize) {
    while count > 0
        && let Some(open) = levels.pop()
    {
        levels.extend((open > count).then_some(open - count));
        count -= open;
    }
}
