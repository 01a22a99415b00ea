//! Writing a value as YAML, in Terraform's exact layout.

use super::{ESCAPES, is_break};
use crate::diagnostic::EvalError;
use crate::functions::text::Text;
use crate::value::{Number, Value};

/// A quoted string is folded at its first space past this column.
const WIDTH: usize = 80;
/// A longer key, in bytes, is written after a `?`.
const MAX_SIMPLE_KEY: usize = 128;

/// `value` is wholly known and has no marks.
pub(super) fn document(out: &mut Text, value: Value<'_>) -> Result<(), EvalError> {
    let mut emitter = Emitter { out, column: 0, only_indentation: true };
    emitter.value(value, 0)?;
    emitter.start_line(0);
    if matches!(value, Value::Null(_) | Value::Bool(_) | Value::Int(_) | Value::Big(_)) {
        out.push("...\n");
    }
    Ok(())
}

struct Emitter<'o> {
    out: &'o mut Text,
    column: usize,
    /// Whether the line holds nothing yet but spaces and the indicators of entries, so that another may follow.
    only_indentation: bool,
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

/// Whether `text` has several lines and survives as a block scalar.
fn suits_block(text: &str) -> bool {
    text.contains('\n') && text.chars().all(is_printable) && !text.split(is_break).any(|line| line.ends_with(' '))
}

impl Emitter<'_> {
    fn push(&mut self, text: &str) {
        self.out.push(text);
        self.column += text.chars().count();
        self.only_indentation = false;
    }

    fn line_break(&mut self, c: char) {
        self.out.push_char(c);
        (self.column, self.only_indentation) = (0, true);
    }

    fn start_line(&mut self, indent: usize) {
        if !self.only_indentation || self.column > indent {
            self.line_break('\n');
        }
        self.out.fill(b' ', indent - self.column);
        self.column = indent;
    }

    fn indicator(&mut self, indent: usize, indicator: &str) {
        self.start_line(indent);
        self.push(indicator);
        self.only_indentation = true;
    }

    /// Starts a scalar, after whatever the line holds.
    fn word(&mut self, text: &str) {
        self.push(if self.column == 0 { "" } else { " " });
        self.push(text);
    }

    /// `indent` is the column at which the value's own lines start.
    fn value(&mut self, value: Value<'_>, indent: usize) -> Result<(), EvalError> {
        match value {
            Value::Bool(truth) => self.word(if truth { "true" } else { "false" }),
            Value::Str(text) => self.string(text, indent.max(2))?,
            _ if let Some(number) = Number::of(value) => self.word(&number.to_string()),
            _ if let Some(items) = value.as_items() => self.sequence(items, indent)?,
            Value::Map(record) | Value::Object(record) if record.keys.is_empty() => self.word("{}"),
            Value::Map(record) | Value::Object(record) => {
                record.entries().try_for_each(|(key, value)| self.entry(key, value, indent))?
            }
            _ => self.word("null"),
        }
        self.out.check_length()
    }

    fn sequence(&mut self, items: &[Value<'_>], indent: usize) -> Result<(), EvalError> {
        if items.is_empty() {
            self.word("[]");
        }
        // After a key, the dashes line up with it.
        let indent = if self.only_indentation { indent } else { indent.saturating_sub(2) };
        items.iter().try_for_each(|&item| {
            self.indicator(indent, "-");
            self.value(item, indent + 2)
        })
    }

    fn entry(&mut self, key: &str, value: Value<'_>, indent: usize) -> Result<(), EvalError> {
        if key.len() <= MAX_SIMPLE_KEY && !key.contains(is_break) {
            self.start_line(indent);
            self.quoted(key, None)?;
            self.push(":");
        } else {
            self.indicator(indent, "?");
            self.string(key, indent + 2)?;
            self.indicator(indent, ":");
        }
        self.value(value, indent + 2)
    }

    fn string(&mut self, text: &str, indent: usize) -> Result<(), EvalError> {
        self.word("");
        if suits_block(text) { self.block(text, indent) } else { self.quoted(text, Some(indent)) }
    }

    fn block(&mut self, text: &str, indent: usize) -> Result<(), EvalError> {
        self.push(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.push(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.line_break('\n');
        for line in text.split_inclusive(is_break) {
            let content = line.trim_end_matches(is_break);
            if !content.is_empty() {
                self.start_line(indent);
                self.push(content);
            }
            line[content.len()..].chars().for_each(|c| self.line_break(c));
            self.out.check_length()?;
        }
        Ok(())
    }

    /// `fold_to` is the indentation of further lines, if the string may have any.
    fn quoted(&mut self, text: &str, fold_to: Option<usize>) -> Result<(), EvalError> {
        // Terraform escapes every character of a string that starts with a byte order mark.
        let escape_all = text.starts_with('\u{feff}');
        self.push("\"");
        for (at, c) in text.char_indices() {
            if escape_all || !is_printable(c) || is_break(c) || c == '"' || c == '\\' {
                self.escape(c);
            } else if let Some(indent) = fold_to
                && c == ' '
                && self.column > WIDTH
                && (1..text.len() - 1).contains(&at)
                && !text[..at].ends_with(' ')
            {
                self.start_line(indent);
                self.push(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
                self.out.check_length()?;
            } else {
                self.push(c.encode_utf8(&mut [0; 4]));
            }
        }
        self.push("\"");
        Ok(())
    }

    fn escape(&mut self, c: char) {
        self.push(&match (ESCAPES.iter().find(|escape| escape.1 == c), u32::from(c)) {
            (Some((letter, _)), _) => format!("\\{letter}"),
            (_, code @ ..=0xff) => format!("\\x{code:02X}"),
            (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
            (_, code) => format!("\\U{code:08X}"),
        });
    }
}
