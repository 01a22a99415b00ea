//! Values for a reader: an unknown is written as the expression that makes it, and a secret is left out.

use std::fmt::{self, Write};

use super::Shown;
use super::differences::is_plain_name;
use super::secrets::is_secret_name;
use super::terms::{Form, Identity, Term};
use crate::address::Quoted;
use crate::arena::Arena;
use crate::ir::Part;
use crate::value::{Type, Value, json};

/// Terms share their operands, so one that is written out can be far larger than the configuration.
const LONGEST_TEXT: usize = 16 << 10;
const DEEPEST_TERM: usize = 64;

const HIDDEN: &str = "(sensitive value)";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Plain,
    /// With conversions, defaults and the types of collections, for two values that would otherwise look alike.
    Types,
}

pub(super) fn show<'a>(arena: &Arena<'a>, value: Value<'a>, detail: Detail) -> Shown {
    let mut json = Vec::new();
    write_json(&mut json, arena, value, detail);
    let json = String::from_utf8_lossy(&json).into_owned();
    Shown { text: text_of(arena, value, detail), json, is_known: !value.holds_unknown() }
}

fn text_of<'a>(arena: &Arena<'a>, value: Value<'a>, detail: Detail) -> String {
    let mut writer = Writer { arena, detail, text: String::new(), depth: 0, loops: Vec::new() };
    if writer.value(value).is_err() {
        writer.text.push('…');
    }
    writer.text
}

fn is_hidden(key: &str, value: Value<'_>) -> bool {
    !matches!(value, Value::Bool(_) | Value::Null(_)) && is_secret_name(key)
}

fn write_json<'a>(out: &mut Vec<u8>, arena: &Arena<'a>, value: Value<'a>, detail: Detail) {
    match value {
        Value::Marked(_) => json::write_string(out, HIDDEN),
        Value::Unknown(_) => json::write_string(out, &text_of(arena, value, detail)),
        Value::Null(_) => out.extend(b"null"),
        Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
            out.push(b'[');
            for (at, &item) in seq.items.iter().enumerate() {
                out.extend((at > 0).then_some(b','));
                write_json(out, arena, item, detail);
            }
            out.push(b']');
        }
        Value::Map(record) | Value::Object(record) => {
            out.push(b'{');
            for (at, (key, member)) in record.entries().enumerate() {
                out.extend((at > 0).then_some(b','));
                json::write_string(out, key);
                out.push(b':');
                write_json(out, arena, if is_hidden(key, member) { Value::Str(&HIDDEN) } else { member }, detail);
            }
            out.push(b'}');
        }
        Value::Big(_) if text_of(arena, value, detail).ends_with("Inf") => {
            json::write_string(out, &text_of(arena, value, detail));
        }
        _ => json::write_typed(out, arena, value, arena.type_of(value)),
    }
}

/// Writing fails once the text is too long.
struct Writer<'w, 'a> {
    arena: &'w Arena<'a>,
    detail: Detail,
    text: String,
    depth: usize,
    /// The collection of each loop that is being written, outermost first.
    loops: Vec<Option<Identity>>,
}

impl Write for Writer<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = LONGEST_TEXT - self.text.len();
        self.text.push_str(&text[..text.floor_char_boundary(room)]);
        if text.len() > room { Err(fmt::Error) } else { Ok(()) }
    }
}

impl<'a> Writer<'_, 'a> {
    fn value(&mut self, value: Value<'a>) -> fmt::Result {
        match value {
            Value::List(_) | Value::Set(_) | Value::Map(_) | Value::Null(_)
                if self.detail == Detail::Types && !value.is_untyped() =>
            {
                self.converted(|this| this.plain_value(value), self.arena.type_of(value))
            }
            _ => self.plain_value(value),
        }
    }

    fn converted(&mut self, write: impl FnOnce(&mut Self) -> fmt::Result, ty: &Type<'a>) -> fmt::Result {
        self.write_str("convert(")?;
        write(self)?;
        write!(self, ", {ty}")?;
        self.defaults(ty)?;
        self.write_str(")")
    }

    fn plain_value(&mut self, value: Value<'a>) -> fmt::Result {
        match value {
            Value::Marked(_) => self.write_str(HIDDEN),
            Value::Null(_) => self.write_str("null"),
            Value::Str(text) => write!(self, "{}", Quoted(text)),
            Value::Bool(_) | Value::Int(_) | Value::Big(_) => {
                self.write_str(self.arena.convert(value, &Type::String).ok().and_then(Value::as_str).unwrap_or("?"))
            }
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => self.separated("[", seq.items, ", ", "]"),
            Value::Map(record) | Value::Object(record) => {
                self.write_str("{")?;
                for (at, (key, member)) in record.entries().enumerate() {
                    self.write_str(if at > 0 { ", " } else { " " })?;
                    if is_plain_name(key) { write!(self, "{key} = ") } else { write!(self, "{} = ", Quoted(key)) }?;
                    if is_hidden(key, member) { self.write_str(HIDDEN) } else { self.value(member) }?;
                }
                self.write_str(if record.keys.is_empty() { "}" } else { " }" })
            }
            Value::Unknown(_) => match Term::of(value).filter(|_| self.depth < DEEPEST_TERM) {
                Some(term) => {
                    self.depth += 1;
                    let written = self.term(term);
                    self.depth -= 1;
                    written
                }
                None => self.write_str("…"),
            },
        }
    }

    fn separated(&mut self, open: &str, values: &[Value<'a>], separator: &str, close: &str) -> fmt::Result {
        self.write_str(open)?;
        for (at, &value) in values.iter().enumerate() {
            self.write_str(if at > 0 { separator } else { "" })?;
            self.value(value)?;
        }
        self.write_str(close)
    }

    /// In parentheses, if it would otherwise bind less tightly than what it is in.
    fn operand(&mut self, value: Value<'a>) -> fmt::Result {
        match Term::of(value).map(|term| term.form) {
            Some(Form::Operator(_) | Form::Conditional) => self.separated("(", &[value], "", ")"),
            _ => self.value(value),
        }
    }

    fn term(&mut self, term: &Term<'a>) -> fmt::Result {
        match (term.form, term.operands) {
            (Form::Object(address), _) => write!(self, "{address}"),
            (Form::Input(name), []) => self.write_str(name),
            (Form::Input(name), unless_set) => self.separated(&format!("coalesce({name}, "), unless_set, ", ", ")"),
            (Form::Each(_, Part::Key), _) => self.write_str("each.key"),
            (Form::Each(_, Part::Value), _) => self.write_str("each.value"),
            (Form::Item(around, part), collection) => {
                let of = collection.first().copied().and_then(Term::of).map(|term| term.identity);
                let level =
                    self.loops.iter().enumerate().filter(|(_, over)| **over == of).nth(around).map_or(0, |it| it.0);
                self.item_name(part, level)
            }
            (Form::Attribute(name), &[of]) => {
                self.operand(of)?;
                if is_plain_name(name) { write!(self, ".{name}") } else { write!(self, "[{}]", Quoted(name)) }
            }
            (Form::Index, &[of, key]) => {
                self.operand(of)?;
                self.separated("[", &[key], "", "]")
            }
            (Form::Operator(symbol), &[only]) => {
                self.write_str(symbol)?;
                self.operand(only)
            }
            (Form::Operator(symbol), &[left, right]) => {
                self.operand(left)?;
                write!(self, " {symbol} ")?;
                self.operand(right)
            }
            (Form::Conditional, &[condition, then, otherwise]) => {
                self.value(condition)?;
                self.separated(" ? ", &[then, otherwise], " : ", "")
            }
            (Form::Template, parts) => self.template(parts),
            (Form::Call { name, spread }, arguments) => {
                self.separated(&format!("{name}("), arguments, ", ", if spread { "...)" } else { ")" })
            }
            (Form::Impure { name, holder, ordinal }, arguments) => {
                self.separated(&format!("{name}("), arguments, ", ", ")")?;
                if self.detail == Detail::Types { write!(self, " /* call {ordinal} in {holder} */") } else { Ok(()) }
            }
            (Form::For { grouped }, &[collection, condition, key, value]) => {
                self.write_str(if key.is_null() { "[" } else { "{" })?;
                self.in_loop(collection, |this| this.turn(&[condition, key, value], grouped))?;
                self.write_str(if key.is_null() { "]" } else { "}" })
            }
            (Form::Turns { grouped }, turns) => {
                self.write_str("[")?;
                for (at, turn) in turns.iter().enumerate() {
                    self.write_str(if at > 0 { ", " } else { "" })?;
                    self.turn(turn.children(), grouped)?;
                }
                self.write_str("]")
            }
            (Form::Splat, &[source, each]) => {
                self.write_str("[")?;
                self.in_loop(source, |this| this.value(each))?;
                self.write_str("]")
            }
            (Form::Convert | Form::Default, &[original, _]) if self.detail == Detail::Plain => self.value(original),
            (Form::Convert, &[original, Value::Null(ty)]) => self.converted(|this| this.value(original), ty),
            (Form::Default, operands) => self.separated("coalesce(", operands, ", ", ")"),
            _ => self.write_str("(an error)"),
        }
    }

    fn item_name(&mut self, part: Part, level: usize) -> fmt::Result {
        self.write_str(if part == Part::Key { "key" } else { "item" })?;
        if level > 0 { write!(self, "{}", level + 1) } else { Ok(()) }
    }

    fn in_loop(&mut self, collection: Value<'a>, body: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        self.write_str("for ")?;
        self.item_name(Part::Key, self.loops.len())?;
        self.write_str(", ")?;
        self.item_name(Part::Value, self.loops.len())?;
        self.separated(" in ", &[collection], "", " : ")?;
        self.loops.push(Term::of(collection).map(|term| term.identity));
        let written = body(self);
        self.loops.pop();
        written
    }

    /// The defaults that `ty` gives its optional attributes, which a type's own text leaves out.
    fn defaults(&mut self, ty: &Type<'a>) -> fmt::Result {
        if let Type::Object(object) = ty {
            let defaults =
                object.keys.iter().zip(object.optional).filter_map(|(&key, default)| Some((key, (*default)?)));
            for (key, default) in defaults.filter(|(_, default)| !default.is_null()) {
                write!(self, ", {key} = ")?;
                if is_hidden(key, default) { self.write_str(HIDDEN) } else { self.value(default) }?;
            }
        }
        ty.parts().iter().try_for_each(|part| self.defaults(part))
    }

    fn turn(&mut self, turn: &[Value<'a>], grouped: bool) -> fmt::Result {
        let &[condition, key, value] = turn else { return Ok(()) };
        if !key.is_null() {
            self.separated("", &[key], "", " => ")?;
        }
        self.separated("", &[value], "", if grouped { "..." } else { "" })?;
        if matches!(condition, Value::Bool(true)) { Ok(()) } else { self.separated(" if ", &[condition], "", "") }
    }

    fn template(&mut self, parts: &[Value<'a>]) -> fmt::Result {
        self.write_str("\"")?;
        for &part in parts {
            match part.as_str().map(|text| Quoted(text).to_string()) {
                Some(quoted) => self.write_str(&quoted[1..quoted.len() - 1])?,
                None => self.separated("${", &[part], "", "}")?,
            }
        }
        self.write_str("\"")
    }
}
