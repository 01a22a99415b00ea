//! What the text of a scalar means.

use super::error;
use super::token::{STANDARD_TAGS, Style};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::functions::encoding::decode_base64;
use crate::functions::text::Text;
use crate::functions::time::{Fields, Timestamp};
use crate::value::{Number, Type, Value};

pub(super) struct Scalar<'t> {
    pub text: &'t str,
    pub style: Style,
    pub tag: Option<&'t str>,
    pub line: usize,
}

impl Scalar<'_> {
    pub fn value<'a>(&self, arena: &Arena<'a>) -> Result<Value<'a>, EvalError> {
        let tag = self.tag.map(|tag| tag.strip_prefix(STANDARD_TAGS).unwrap_or_default());
        if !matches!(tag, None | Some("str" | "binary" | "bool" | "int" | "float" | "null" | "timestamp")) {
            return Err(error(self.line, "a value has a tag that Terraform does not know"));
        }
        let value = self.resolve(arena, tag).ok_or_else(|| match tag {
            _ if let Err(limit) = arena.parse_number(self.text) => limit,
            Some(_) => error(self.line, "a value does not suit its tag"),
            None => error(self.line, "a number is NaN or too large. Put it in quotes if it is text"),
        })?;
        // Terraform resolves a block scalar like a plain one, and then makes a string of the result.
        if self.style == Style::Block && tag.is_none() { arena.convert(value, &Type::String) } else { Ok(value) }
    }

    /// A value that looks like a keyword or a number is one, whatever its tag, unless that is `!!str` or `!!binary`.
    fn resolve<'a>(&self, arena: &Arena<'a>, tag: Option<&str>) -> Option<Value<'a>> {
        let text = self.text;
        let looks_special = text.is_empty() || text.starts_with(|c| "0123456789+-.~yYnNtTfFoO".contains(c));
        match tag {
            Some("binary") => decode_base64(text).map(|_| arena.string(text)),
            Some("str") => Some(arena.string(text)),
            None if !looks_special => Some(arena.string(text)),
            _ if self.style == Style::Quoted && looks_special => Some(arena.string(text)),
            _ if let Some(value) = keyword(arena, text) => Some(value),
            None if matches!(text, ".nan" | ".NaN" | ".NAN") => None,
            _ if text.starts_with('.')
                && let Some(number) = Number::parse(text) =>
            {
                arena.checked_number(number).ok()
            }
            None | Some("timestamp") if let Some(time) = timestamp(text) => {
                let mut out = Text::new(arena, Vec::new());
                time.write(&mut out);
                Some(arena.string(out.since(0)))
            }
            _ if is_number(text) || matches!(tag, Some("int" | "float")) => arena.checked_number(number(text)?).ok(),
            Some("null") => Some(Value::NULL),
            Some(_) => None,
            None => Some(arena.string(text)),
        }
    }
}

fn keyword<'a>(arena: &Arena<'a>, text: &str) -> Option<Value<'a>> {
    let float = |float| Number::from_f64(float).map(|number| arena.number(number));
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(Value::Bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Value::Bool(false))
        }
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::NULL),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => float(f64::NEG_INFINITY),
        _ => None,
    }
}

/// Whether `text` is an integer or a float in YAML 1.2's core schema.
fn is_number(text: &str) -> bool {
    let in_radix = |digits: &str, radix| !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
    match text.split_at_checked(2) {
        Some(("0o", digits)) => in_radix(digits, 8),
        Some(("0x", digits)) => in_radix(digits, 16),
        // Rust's grammar of floats is the same, but for its words.
        _ => text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit()),
    }
}

fn number(text: &str) -> Option<Number> {
    let text = text.replace('_', "");
    Number::parse(&text).or_else(|| {
        let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        let (radix, digits) = match unsigned.split_at_checked(2)? {
            ("0b" | "0B", digits) => (2, digits),
            ("0o" | "0O", digits) => (8, digits),
            ("0x" | "0X", digits) => (16, digits),
            _ => return None,
        };
        u64::from_str_radix(digits, radix).ok().and_then(|_| Number::parse_whole(&format!("{sign}{digits}"), radix))
    })
}

/// A date alone, with `T`, a time and a zone, or with spaces and a time.
fn timestamp(text: &str) -> Option<Timestamp> {
    let mut fields = Fields { rest: text, lenient: true };
    let date = fields.date()?;
    let (local, offset) = if fields.eat(&['T', 't']).is_some() {
        (fields.time_on(date)?, fields.offset()?)
    } else if fields.eat(&[' ']).is_some() {
        fields.rest = fields.rest.trim_start_matches(' ');
        (fields.time_on(date)?, 0)
    } else {
        (date.into(), 0)
    };
    fields.rest.is_empty().then_some(Timestamp { local, offset })
}
