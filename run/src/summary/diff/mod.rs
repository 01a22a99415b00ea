//! The lines that show how one value becomes another, with whatever is sensitive on either side left out.

mod align;
mod created;
mod label;
mod members;
mod pair;
mod secrets;
mod writer;

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{Action, OutputChange};
use tfwave_core::value::{Marks, Value};

pub(super) use align::{fingerprint, keys};
use label::Label;
pub(super) use label::is_identifier;
use members::Shape;
pub(super) use pair::Pair;
pub(super) use secrets::Secrets;
pub(super) use writer::Writer;

pub const AFTER_APPLY: &str = "(known after apply)";

/// All the lines share one string, since a sweep can hold millions of them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Diff {
    text: String,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Row {
    length: u32,
    depth: u16,
    sign: Sign,
    forces_replacement: bool,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub sign: Sign,
    pub depth: usize,
    pub text: &'a str,
    pub forces_replacement: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sign {
    #[serde(rename = " ")]
    Same,
    #[serde(rename = "+")]
    Add,
    #[serde(rename = "-")]
    Remove,
    #[serde(rename = "~")]
    Change,
    /// A remark, such as how many unchanged items were left out.
    #[serde(rename = "#")]
    Note,
}

impl Sign {
    pub fn symbol(self) -> &'static str {
        match self {
            Sign::Same | Sign::Note => " ",
            Sign::Add => "+",
            Sign::Remove => "-",
            Sign::Change => "~",
        }
    }
}

impl Diff {
    pub(super) fn of_output<'a>(arena: &Arena<'a>, label: &str, change: &OutputChange<'a>) -> Self {
        let side = |value, absent_in| {
            (change.action != absent_in).then(|| arena.mark(value, Marks::SENSITIVE.when(change.sensitive)))
        };
        let pair = Pair { before: side(change.before, Action::Create), after: side(change.after, Action::Delete) };
        let mut writer = Writer::new(arena, AFTER_APPLY);
        writer.value(Label::assigning(label), pair, "", None);
        // An output can change in its sensitivity alone.
        if let Some(first @ Row { sign: Sign::Same, .. }) = writer.diff.rows.first_mut() {
            first.sign = Sign::Change;
        }
        writer.diff
    }

    /// Parts of an object, each under its path.
    pub(super) fn of_parts<'p, 'a>(arena: &Arena<'a>, parts: impl Iterator<Item = (&'p str, Pair<'a>)>) -> Self {
        let mut writer = Writer::new(arena, AFTER_APPLY);
        parts.for_each(|(path, pair)| writer.value(Label::assigning(path), pair.without_nulls(), "", None));
        writer.diff
    }

    /// The bytes of text in all the lines.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// One value in full, with `unknown` in place of each part that is not known.
    pub(super) fn of_value<'a>(arena: &Arena<'a>, label: &str, value: Value<'a>, unknown: &'static str) -> Self {
        let mut writer = Writer::new(arena, unknown);
        writer.value(Label::assigning(label), Pair { before: None, after: Some(value) }, "", None);
        writer.diff.rows.iter_mut().for_each(|row| row.sign = Sign::Same);
        writer.diff
    }

    /// The same lines, each with the text that `reword` makes of it.
    pub(super) fn reworded<'d>(&'d self, reword: impl Fn(&'d str) -> Cow<'d, str>) -> Self {
        let mut diff = Self::default();
        for (line, row) in self.lines().zip(&self.rows) {
            let text = reword(line.text);
            diff.rows.push(Row { length: text.len() as u32, ..*row });
            diff.text.push_str(&text);
        }
        diff
    }

    pub fn push(&mut self, &Line { sign, depth, text, forces_replacement }: &Line<'_>) {
        self.text.push_str(text);
        self.rows.push(Row { length: text.len() as u32, depth: depth as u16, sign, forces_replacement });
    }

    /// The lines that are not indented.
    pub fn outermost_lines(&self) -> impl Iterator<Item = Line<'_>> + Clone {
        let starts =
            self.rows.iter().scan(0, |end, row| Some((std::mem::replace(end, *end + row.length as usize), row)));
        starts.filter(|(_, row)| row.depth == 0).map(|(start, row)| Line {
            sign: row.sign,
            depth: 0,
            text: &self.text[start..start + row.length as usize],
            forces_replacement: row.forces_replacement,
        })
    }

    /// Whether any line has the sign [`Sign::Change`].
    pub fn edits_in_place(&self) -> bool {
        self.rows.iter().any(|row| row.sign == Sign::Change)
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.rows.iter().scan(self.text.as_str(), |rest, row| {
            let text;
            (text, *rest) = rest.split_at(row.length as usize);
            Some(Line { sign: row.sign, depth: row.depth.into(), text, forces_replacement: row.forces_replacement })
        })
    }
}

/// A list of lines, each `[sign, depth, text, forces replacement]`.
impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.lines().map(|line| (line.sign, line.depth, line.text, line.forces_replacement)))
    }
}

impl<'de> Deserialize<'de> for Diff {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut diff = Self::default();
        for (sign, depth, text, forces_replacement) in Vec::<(_, _, String, _)>::deserialize(deserializer)? {
            let length = text.len().try_into().map_err(serde::de::Error::custom)?;
            diff.text.push_str(&text);
            diff.rows.push(Row { length, depth, sign, forces_replacement });
        }
        Ok(diff)
    }
}
