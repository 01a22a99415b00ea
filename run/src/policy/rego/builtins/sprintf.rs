//! `sprintf`, which words nearly every message. As in Go, a verb that does not suit its value is noted in the text.

use anyhow::{Result, bail, ensure};
use regorus::Value;
use tfwave_core::value::{Notation, Number};

const WIDEST: usize = 10_000;

/// What OPA hands to Go for a value.
enum Operand {
    Whole(i64),
    Float(f64),
    /// Also a Boolean, null or a collection, written as in Rego.
    Text(String),
}

/// What stands between `%` and the verb.
struct Layout<'f> {
    flags: &'f str,
    width: usize,
    precision: Option<usize>,
}

pub fn sprintf<'v>(format: &str, values: impl Iterator<Item = &'v Value>) -> Result<String> {
    let operands: Vec<_> = values.map(Operand::of).collect();
    let mut out = String::new();
    let mut rest = format;
    let mut next = 0;
    let mut is_reordered = false;
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        let layout = Layout::take(&mut rest)?;
        if let Some((position, after)) = rest.strip_prefix('[').and_then(|inner| inner.split_once(']')) {
            next = position.parse::<usize>()?.saturating_sub(1);
            is_reordered = true;
            rest = after;
        }
        let Some(verb) = rest.chars().next() else {
            out.push_str("%!(NOVERB)");
            break;
        };
        rest = &rest[verb.len_utf8()..];
        match operands.get(next) {
            _ if verb == '%' => out.push('%'),
            None => out.push_str(&format!("%!{verb}({})", if is_reordered { "BADINDEX" } else { "MISSING" })),
            Some(operand) => {
                out.push_str(&operand.format(verb, &layout)?);
                next += 1;
            }
        }
    }
    out.push_str(rest);
    if !is_reordered && next < operands.len() {
        let extra: Vec<_> = operands[next..].iter().map(Operand::with_type).collect();
        out.push_str(&format!("%!(EXTRA {})", extra.join(", ")));
    }
    Ok(out)
}

impl<'f> Layout<'f> {
    fn take(rest: &mut &'f str) -> Result<Self> {
        let flags = take_while(rest, |c| "+-# 0".contains(c));
        let width = take_number(rest)?;
        let precision = if take_while(rest, |c| c == '.').is_empty() { None } else { Some(take_number(rest)?) };
        Ok(Self { flags, width, precision })
    }

    fn pad(&self, sign: &str, text: &str) -> String {
        let missing = self.width.saturating_sub(sign.len() + text.chars().count());
        if self.flags.contains('-') {
            [sign, text, &" ".repeat(missing)].concat()
        } else if self.flags.contains('0') {
            [sign, &"0".repeat(missing), text].concat()
        } else {
            [&" ".repeat(missing), sign, text].concat()
        }
    }
}

fn take_while<'f>(rest: &mut &'f str, test: impl Fn(char) -> bool) -> &'f str {
    let (taken, after) = rest.split_at(rest.find(|c| !test(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn take_number(rest: &mut &str) -> Result<usize> {
    let digits = take_while(rest, |c| c.is_ascii_digit());
    let number = if digits.is_empty() { 0 } else { digits.parse()? };
    ensure!(number <= WIDEST, "a width or precision in sprintf is at most {WIDEST}");
    Ok(number)
}

impl Operand {
    fn of(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.to_string()),
            _ if let Ok(whole) = value.as_i64() => Self::Whole(whole),
            _ if let Ok(float) = value.as_f64() => Self::Float(float),
            _ => Self::Text(literal(value)),
        }
    }

    fn format(&self, verb: char, layout: &Layout<'_>) -> Result<String> {
        let precision = layout.precision;
        let plus = if layout.flags.contains('+') && verb != 'v' { "+" } else { "" };
        Ok(match *self {
            Self::Text(ref text) if matches!(verb, 's' | 'v' | 'q') => {
                let text: String = text.chars().take(precision.unwrap_or(usize::MAX)).collect();
                layout.pad("", &if verb == 'q' { quoted(&text) } else { text })
            }
            Self::Text(ref text) if verb == 'x' => layout.pad("", &hex::encode(text)),
            Self::Whole(whole) if "dvxXob".contains(verb) => {
                let size = whole.unsigned_abs();
                let digits = match verb {
                    'x' => format!("{size:x}"),
                    'X' => format!("{size:X}"),
                    'o' => format!("{size:o}"),
                    'b' => format!("{size:b}"),
                    _ => size.to_string(),
                };
                layout.pad(if whole < 0 { "-" } else { plus }, &format!("{digits:0>0$}", precision.unwrap_or(0)))
            }
            Self::Float(float) if "fFegv".contains(verb) => {
                let digits = match verb {
                    'f' | 'F' => go_float(float.abs(), Notation::Plain, precision.or(Some(6))),
                    'e' => go_float(float.abs(), Notation::Scientific, precision.or(Some(6))),
                    _ => go_float(float.abs(), Notation::General, precision),
                };
                layout.pad(if float < 0.0 { "-" } else { plus }, &digits)
            }
            _ if "sqdtfFeg".contains(verb) || !verb.is_ascii_alphabetic() => format!("%!{verb}({})", self.with_type()),
            _ => bail!("sprintf has no %{verb} for this type of value"),
        })
    }

    fn with_type(&self) -> String {
        match *self {
            Self::Whole(whole) => format!("int={whole}"),
            Self::Float(float) => format!("float64={}", go_float(float, Notation::General, None)),
            Self::Text(ref text) => format!("string={text}"),
        }
    }
}

fn go_float(float: f64, notation: Notation, precision: Option<usize>) -> String {
    Number::from_f64(float).map(|number| number.text(notation, precision)).unwrap_or_default()
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A value as it is written in Rego.
fn literal(value: &Value) -> String {
    let list = |items: &mut dyn Iterator<Item = &Value>| items.map(literal).collect::<Vec<_>>().join(", ");
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", list(&mut items.iter())),
        Value::Set(items) if items.is_empty() => "set()".to_owned(),
        Value::Set(items) => format!("{{{}}}", list(&mut items.iter_sorted())),
        Value::Object(entries) => {
            let entries = entries.iter_sorted().map(|(key, value)| format!("{}: {}", literal(key), literal(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}
