//! Times, which Rego holds as nanoseconds since 1970. They are all in UTC.

use anyhow::{Result, bail, ensure};
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, Timestamp};
use regorus::Value;

use super::{defined, text};

/// Go writes a layout as one particular moment. These are its parts, with what `strptime` calls each.
const LAYOUT_PARTS: [(&str, &str); 10] = [
    ("2006", "%Y"),
    ("January", "%B"),
    ("Jan", "%b"),
    ("01", "%m"),
    ("02", "%d"),
    ("15", "%H"),
    ("04", "%M"),
    ("05", "%S%.f"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
];

pub fn nanoseconds(moment: Timestamp) -> Option<i64> {
    moment.as_nanosecond().try_into().ok()
}

pub fn parse_rfc3339(given: &Value) -> Option<i64> {
    nanoseconds(text(given)?.parse().ok()?)
}

pub fn parse_duration(given: &Value) -> Option<i64> {
    text(given)?.parse::<SignedDuration>().ok()?.as_nanos().try_into().ok()
}

pub fn parse(layout: &Value, given: &Value) -> Result<Value> {
    let format = match text(layout) {
        None => return Ok(Value::Undefined),
        Some("RFC3339" | "RFC3339Nano" | "2006-01-02T15:04:05Z07:00") => return defined(parse_rfc3339(given)),
        Some(layout) => strptime_format(layout)?,
    };
    let moment = || {
        let parts = strtime::parse(format, text(given)?).ok()?;
        nanoseconds(parts.offset().unwrap_or(Offset::UTC).to_timestamp(parts.to_datetime().ok()?).ok()?)
    };
    defined(moment())
}

fn strptime_format(layout: &str) -> Result<String> {
    let mut format = String::new();
    let mut rest = layout;
    while let Some(first) = rest.chars().next() {
        if let Some((part, directive)) = LAYOUT_PARTS.into_iter().find(|(part, _)| rest.starts_with(part)) {
            format.push_str(directive);
            rest = &rest[part.len()..];
        } else {
            ensure!("-/:., TZ".contains(first), "time.parse_ns cannot read the layout {layout:?}");
            format.push(first);
            rest = &rest[1..];
        }
    }
    ensure!(format.contains("%Y") && format.contains("%d"), "time.parse_ns needs a layout with a whole date");
    Ok(format)
}

/// `given` is nanoseconds, or a list of those and a time zone.
pub fn describe<T: Into<Value>>(given: &Value, describe: impl FnOnce(DateTime) -> Option<T>) -> Result<Value> {
    let moment = match given {
        Value::Array(_) if !matches!(text(&given[1]), None | Some("" | "UTC")) => bail!("the only time zone is UTC"),
        Value::Array(_) => &given[0],
        _ => given,
    };
    let moment = moment.as_i64().ok().and_then(|moment| Timestamp::from_nanosecond(moment.into()).ok());
    defined(moment.and_then(|moment| describe(Offset::UTC.to_datetime(moment))))
}

pub fn numbers(numbers: [i16; 3]) -> Option<Vec<Value>> {
    Some(numbers.map(|number| Value::from(i64::from(number))).into())
}

/// As in Go, a day that the month does not have runs over into the next.
pub fn add_date(start: DateTime, amounts: &[Value]) -> Option<i64> {
    let amount = |at: usize| amounts[at].as_i64().ok();
    let months = Span::new().try_months(amount(0)?.checked_mul(12)?.checked_add(amount(1)?)?).ok()?;
    let days = Span::new().try_days(amount(2)?.checked_add(i64::from(start.day()) - 1)?).ok()?;
    let date: Date = start.date().first_of_month().checked_add(months).ok()?.checked_add(days).ok()?;
    nanoseconds(Offset::UTC.to_timestamp(date.to_datetime(start.time())).ok()?)
}
