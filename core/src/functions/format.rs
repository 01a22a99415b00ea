//! `format` and `formatlist`.

use super::text::Text;
use super::{Answer, Call, Function, Param, STRINGS, any, bad_argument, failure, grapheme, json, string};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::limits::Limit;
use crate::value::{Notation, Number, Type, Unknown, Value};

const FORMAT: &[Param] = &[string("format")];
const ARGS: Param = any("args").allow_null().allow_unknown().allow_dynamic();
const UNKNOWN_STRING: Value = Value::Unknown(&Unknown::of(&Type::String).not_null());

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("format", FORMAT, &Type::String, format).variadic(ARGS).not_null(),
    Function::new("formatlist", FORMAT, STRINGS, formatlist).variadic(ARGS).not_null(),
];

fn format<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let template = call.str(0);
    let values = &call.arguments[1..];
    if values.iter().any(|value| value.holds_unknown()) {
        return Ok(call.arena.unknown_starting_with(template.split_once('%').map_or("", |(start, _)| start)));
    }
    call.build(|out| write_all(out, call.arena, template, values))
}

fn formatlist<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let template = call.str(0);
    let values = &call.arguments[1..];
    let Some(length) = common_length(values)? else { return Ok(arena.unknown(STRINGS)) };
    let row = arena.slice(values);
    let results = arena.collect(std::iter::repeat_n(UNKNOWN_STRING, length));
    let mut total = 0;
    for (index, result) in results.iter_mut().enumerate() {
        for (cell, &value) in row.iter_mut().zip(values) {
            *cell = value.as_items().map_or(value, |items| items[index]);
        }
        if !row.iter().any(|value| value.holds_unknown()) {
            *result = call.build(|out| write_all(out, arena, template, row))?;
            total += result.as_str().map_or(0, str::len);
            call.limits().check(Limit::ValueSize, total)?;
        }
    }
    Ok(arena.list(&Type::String, results))
}

/// The length that the sequences among `values` share, or 1 if there are none. `None` if it cannot be known.
fn common_length(values: &[Value<'_>]) -> Result<Option<usize>, EvalError> {
    let mut common = None;
    let mut known = true;
    for (index, &value) in values.iter().enumerate() {
        let length = match (value, value.outer_type()) {
            (Value::Unknown(_), Type::Tuple(types)) => {
                known = false;
                types.len()
            }
            (Value::Unknown(_), Type::Any | Type::List(_) | Type::Set(_)) => {
                known = false;
                continue;
            }
            (Value::Set(_), _) if !value.has_known_length() => {
                known = false;
                continue;
            }
            _ if let Some(items) = value.as_items() => items.len(),
            _ => continue,
        };
        if *common.get_or_insert(length) != length {
            return Err(bad_argument(index + 1, "Its length differs from that of an earlier list."));
        }
    }
    Ok(known.then_some(common.unwrap_or(1)))
}

fn write_all<'a>(out: &mut Text, arena: &Arena<'a>, mut template: &str, values: &[Value<'a>]) -> Result<(), EvalError> {
    // Positions count from 1, as they do in `%[1]s` and among the call's arguments.
    let mut position = 0;
    let mut highest = 0;
    while let Some(percent) = template.bytes().position(|byte| byte == b'%') {
        out.push(&template[..percent]);
        template = &template[percent + 1..];
        if let Some(rest) = template.strip_prefix('%') {
            out.push("%");
            template = rest;
            continue;
        }
        let verb = Verb::parse(&mut template).map_err(|reason| bad_argument(0, reason))?;
        arena.limits().check(Limit::FormatWidth, verb.width.max(verb.precision.unwrap_or(0)))?;
        position = verb.position.unwrap_or(position + 1);
        highest = highest.max(position);
        let value =
            values.get(position - 1).ok_or_else(|| failure("The format needs more values than it is given."))?;
        verb.write(out, arena, *value).map_err(|error| error.at_operand(position))?;
        out.check_length()?;
    }
    out.push(template);
    if highest < values.len() { Err(bad_argument(highest + 1, "The format has no verb for it.")) } else { Ok(()) }
}

/// `%`, flags, a width, `.precision`, `[position]` and a letter.
#[derive(Default)]
struct Verb {
    zero: bool,
    alternate: bool,
    left: bool,
    plus: bool,
    space: bool,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: u8,
}

impl Verb {
    /// Takes the verb from the text after a `%`.
    fn parse(template: &mut &str) -> Result<Self, &'static str> {
        const MALFORMED: &str = "A \"%\" starts no valid verb. Write \"%%\" for a percent sign.";
        fn number(text: &[u8]) -> (usize, &[u8]) {
            let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
            let add = |sum: usize, digit: &u8| sum.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
            (digits.iter().fold(0, add), rest)
        }
        let mut verb = Self::default();
        let mut rest = template.as_bytes();
        while let [flag, after @ ..] = rest {
            match flag {
                b'0' => verb.zero = true,
                b'#' => verb.alternate = true,
                b'-' => verb.left = true,
                b'+' => verb.plus = true,
                b' ' => verb.space = true,
                _ => break,
            }
            rest = after;
        }
        (verb.width, rest) = number(rest);
        if let [b'.', after @ ..] = rest {
            let (precision, after) = number(after);
            (verb.precision, rest) = (Some(precision), after);
        }
        if let [b'[', b'1'..=b'9', ..] = rest {
            let (position, after) = number(&rest[1..]);
            (verb.position, rest) = (Some(position), after.strip_prefix(b"]").ok_or(MALFORMED)?);
        }
        verb.letter = *rest.first().filter(|letter| b"vtbdoxXeEfgGsq".contains(letter)).ok_or(MALFORMED)?;
        *template = &template[template.len() - rest.len() + 1..];
        Ok(verb)
    }

    fn write<'a>(&self, out: &mut Text, arena: &Arena<'a>, value: Value<'a>) -> Result<(), EvalError> {
        let value = match self.letter {
            b'v' => value,
            _ if value.is_null() => return Err(failure("Only the verb %v can format a null.")),
            b't' => return json::write(out, arena.convert(value, &Type::Bool)?),
            b's' | b'q' => arena.convert(value, &Type::String)?,
            _ => arena.convert(value, &Type::Number)?,
        };
        let start = out.bytes.len();
        match (self.letter, value.as_str(), Number::of(value)) {
            (b's', Some(text), _) => out.push(self.truncate(text)),
            (b'q', Some(text), _) => crate::value::json::write_string(&mut out.bytes, self.truncate(text)),
            (b'v', ..) if self.alternate || matches!(value, Value::Int(-999_999..=999_999)) => json::write(out, value)?,
            (b'v', Some(text), _) => out.push(text),
            (b'v', _, Some(number)) => out.push(&number.text(Notation::General, None)),
            (b'b' | b'd' | b'o' | b'x' | b'X', _, Some(number)) => return self.write_whole(out, number),
            (_, _, Some(number)) => {
                self.write_float(out, number);
                return Ok(());
            }
            _ => json::write(out, value)?,
        }
        if self.width > 0 {
            let missing = self.width.saturating_sub(grapheme::count(out.since(start)));
            insert(out, if self.left { out.bytes.len() } else { start }, if self.zero { b'0' } else { b' ' }, missing);
        }
        Ok(())
    }

    fn truncate<'t>(&self, text: &'t str) -> &'t str {
        self.precision.filter(|&precision| precision > 0).map_or(text, |count| grapheme::split_at(text, count).0)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn write_whole(&self, out: &mut Text, number: Number) -> Result<(), EvalError> {
        if number.to_i64() == Some(0) && self.precision == Some(0) {
            return Ok(());
        }
        let (radix, prefix) = match self.letter {
            b'b' => (2, "0b"),
            b'o' => (8, "0"),
            b'x' => (16, "0x"),
            b'X' => (16, "0X"),
            _ => (10, ""),
        };
        let start = out.bytes.len();
        out.push(self.sign(number.is_sign_negative() && number.to_i64() != Some(0)));
        out.push(if self.alternate { prefix } else { "" });
        let digits = out.bytes.len();
        match number.to_i64() {
            Some(whole) if radix == 10 => out.push_int(whole.unsigned_abs()),
            _ => {
                let magnitude = number.whole_magnitude().ok_or_else(|| failure("The verb needs a whole number."))?;
                write!(out, "{}", magnitude.in_radix(radix));
            }
        }
        if self.letter == b'X' {
            out.bytes[digits..].make_ascii_uppercase();
        }
        insert(out, digits, b'0', self.precision.unwrap_or(0).saturating_sub(out.bytes.len() - digits));
        self.pad_number(out, start, (self.zero && !self.left && self.precision.is_none()).then_some(digits));
        Ok(())
    }

    fn write_float(&self, out: &mut Text, number: Number) {
        let mut text = match self.letter {
            b'f' => number.text(Notation::Plain, self.precision.or(Some(6))),
            b'e' | b'E' => number.text(Notation::Scientific, self.precision.or(Some(6))),
            _ => number.text(Notation::General, self.precision),
        };
        if self.letter.is_ascii_uppercase() {
            text = text.replace('e', "E");
        }
        let start = out.bytes.len();
        out.push(match text.starts_with('+') {
            true if self.space => " ",
            true => "+",
            false => self.sign(text.starts_with('-')),
        });
        let digits = out.bytes.len();
        out.push(text.trim_start_matches(['+', '-']));
        self.pad_number(out, start, (self.zero && !number.is_infinite()).then_some(digits));
    }

    /// Widens the number written from `start`, with zeros at `zeros_at` or else with spaces.
    fn pad_number(&self, out: &mut Text, start: usize, zeros_at: Option<usize>) {
        let missing = self.width.saturating_sub(out.bytes.len() - start);
        match zeros_at {
            Some(at) => insert(out, at, b'0', missing),
            None => insert(out, if self.left { out.bytes.len() } else { start }, b' ', missing),
        }
    }
}

fn insert(out: &mut Text, at: usize, ascii: u8, count: usize) {
    out.fill(ascii, count);
    out.bytes[at..].rotate_right(count);
}
