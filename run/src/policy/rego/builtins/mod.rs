//! The built-ins that take the place of the interpreter's.
//!
//! A built-in that fails is undefined, and a rule then denies nothing. The interpreter's own fail on input that OPA's
//! accept, or answer differently, so these follow OPA. Its times would also slow the start of every run, by their table
//! of zones. A wrong type is undefined here too, and an `Err` fails the whole policy.

mod patterns;
mod sprintf;
mod time;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use regorus::Value;
use tfwave_core::arena::Arenas;
use tfwave_core::eval::hosted::yamldecode;

use crate::summary::Redacted;

type Builtin = fn(&[Value]) -> Result<Value>;

/// Each one's name, and the number of its parameters.
pub const ALL: &[(&str, u8, Builtin)] = &[
    ("base64.decode", 1, |given| defined(decode_base64(&given[0]))),
    ("glob.match", 3, |given| defined(patterns::matches_glob(given))),
    ("numbers.range", 2, |given| range(&given[0], &given[1], &Value::from(1))),
    ("numbers.range_step", 3, |given| range(&given[0], &given[1], &given[2])),
    ("regex.find_all_string_submatch_n", 3, |given| defined(patterns::find_submatches(given))),
    ("regex.find_n", 3, |given| defined(patterns::find(given))),
    ("regex.is_valid", 1, |given| Ok(patterns::pattern(&given[0]).is_some().into())),
    ("regex.match", 2, |given| defined(patterns::is_match(given))),
    ("regex.replace", 3, |given| defined(patterns::replace(given))),
    ("regex.split", 2, |given| defined(patterns::split(given))),
    ("semver.compare", 2, |given| defined(compare_versions(given))),
    ("semver.is_valid", 1, |given| Ok(version(&given[0]).is_some().into())),
    ("sprintf", 2, |given| match (text(&given[0]), &given[1]) {
        (Some(format), Value::Array(values)) => sprintf::sprintf(format, values.iter()).map(Value::from),
        _ => Ok(Value::Undefined),
    }),
    ("strings.replace_n", 2, |given| defined(replace_each(given))),
    ("time.add_date", 4, |given| time::describe(&given[0], |start| time::add_date(start, &given[1..]))),
    ("time.clock", 1, |given| {
        time::describe(&given[0], |at| time::numbers([at.hour(), at.minute(), at.second()].map(i16::from)))
    }),
    ("time.date", 1, |given| {
        time::describe(&given[0], |at| time::numbers([at.year(), at.month().into(), at.day().into()]))
    }),
    ("time.now_ns", 0, |_| defined(time::nanoseconds(Timestamp::now()))),
    ("time.parse_duration_ns", 1, |given| defined(time::parse_duration(&given[0]))),
    ("time.parse_ns", 2, |given| time::parse(&given[0], &given[1])),
    ("time.parse_rfc3339_ns", 1, |given| defined(time::parse_rfc3339(&given[0]))),
    ("time.weekday", 1, |given| time::describe(&given[0], |at| Some(at.strftime("%A").to_string()))),
    ("to_number", 1, |given| defined(to_number(&given[0]))),
    ("yaml.is_valid", 1, |given| Ok(decode_yaml(&given[0]).is_some().into())),
    ("yaml.unmarshal", 1, |given| defined(decode_yaml(&given[0]))),
    // `operands` calls these.
    ("tfwave_collection", 1, |given| {
        only(given, |it| matches!(it, Value::Array(_) | Value::Set(_) | Value::Object(_)))
    }),
    ("tfwave_number", 1, |given| only(given, |it| matches!(it, Value::Number(_)))),
    ("tfwave_number_or_set", 1, |given| only(given, |it| matches!(it, Value::Number(_) | Value::Set(_)))),
    ("tfwave_set", 1, |given| only(given, |it| matches!(it, Value::Set(_)))),
];

/// The time limit cannot end a built-in, so those that could fill the memory from a few bytes are bounded or withheld.
const LONGEST_RANGE: u64 = 10_000_000;
pub const WITHHELD: &str = "net.cidr_expand";

fn defined(value: Option<impl Into<Value>>) -> Result<Value> {
    Ok(value.map_or(Value::Undefined, Into::into))
}

fn only(given: &[Value], has_type: fn(&Value) -> bool) -> Result<Value> {
    defined(given.first().filter(|value| has_type(value)).cloned())
}

fn text(value: &Value) -> Option<&str> {
    value.as_string().ok().map(|text| &**text)
}

fn range(first: &Value, last: &Value, step: &Value) -> Result<Value> {
    let (Ok(first), Ok(last), Ok(step @ 1..)) = (first.as_i64(), last.as_i64(), step.as_u64()) else {
        return Ok(Value::Undefined);
    };
    let steps = first.abs_diff(last) / step;
    ensure!(steps < LONGEST_RANGE, "a range holds at most {LONGEST_RANGE} numbers");
    let nth =
        |n| if first <= last { first.wrapping_add_unsigned(n * step) } else { first.wrapping_sub_unsigned(n * step) };
    Ok((0..=steps).map(|n| Value::from(nth(n))).collect::<Vec<_>>().into())
}

fn to_number(value: &Value) -> Option<Value> {
    match value {
        Value::Null => Some(0.into()),
        Value::Bool(truth) => Some(i64::from(*truth).into()),
        Value::Number(_) => Some(value.clone()),
        _ if let Ok(whole) = text(value)?.parse::<i64>() => Some(whole.into()),
        _ => text(value)?.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from),
    }
}

/// All the replacements are made in one pass, so none is made in the result of another.
fn replace_each(given: &[Value]) -> Option<String> {
    let pairs = given[0].as_object().ok()?.iter_sorted().map(|(old, new)| text(old).zip(text(new)));
    let (old, new): (Vec<_>, Vec<_>) = pairs.collect::<Option<_>>()?;
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(old).ok()?;
    Some(finder.replace_all(text(&given[1])?, &new))
}

fn decode_base64(value: &Value) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text(value)?.replace(['\r', '\n'], "")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Only the first of several documents is read.
fn decode_yaml(value: &Value) -> Option<Value> {
    let text = text(value)?;
    let has_content = |start: &&str| start.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let first = text.match_indices("\n---").map(|(end, _)| &text[..=end]).find(has_content).unwrap_or(text);
    let arenas = Arenas::default();
    let json = serde_json::to_string(&Redacted(yamldecode(&arenas.lend(), first).ok()?)).ok()?;
    Value::from_json_str(&json).ok()
}

fn version(value: &Value) -> Option<semver::Version> {
    let text = text(value)?;
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}

fn compare_versions(given: &[Value]) -> Option<i64> {
    Some(version(&given[0])?.cmp_precedence(&version(&given[1])?) as i64)
}
