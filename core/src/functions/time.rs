//! Dates and times.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};

use super::crypto::unpredictable;
use super::text::Text;
use super::{Answer, Call, Function, bad_argument, string};
use crate::diagnostic::EvalError;
use crate::value::{Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("formatdate", &[string("format"), string("time")], &Type::String, formatdate).not_null(),
    Function::new("plantimestamp", &[], &Type::String, plantimestamp).reads_surroundings(),
    Function::new("timeadd", &[string("timestamp"), string("duration")], &Type::String, timeadd),
    Function::new("timecmp", &[string("timestamp_a"), string("timestamp_b")], &Type::Number, timecmp).not_null(),
    Function::new("timestamp", &[], &Type::String, timestamp).not_null(),
];

const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

/// The calendar repeats itself after this long.
const CALENDAR_CYCLE: SignedDuration = SignedDuration::from_hours(146_097 * 24);
const CALENDAR_CYCLE_YEARS: i16 = 400;

/// Reads the fields of a timestamp from the front of a text.
pub(super) struct Fields<'t> {
    pub rest: &'t str,
    /// Whether fields may lack their leading zero, and the other liberties of Go's lenient parser.
    pub lenient: bool,
}

impl Fields<'_> {
    pub fn eat(&mut self, any_of: &[char]) -> Option<()> {
        self.rest.strip_prefix(any_of).map(|rest| self.rest = rest)
    }

    fn digits(&mut self, min: usize, max: usize) -> Option<u32> {
        let digits;
        (digits, self.rest) = self.rest.split_at(self.rest.bytes().take(max).take_while(u8::is_ascii_digit).count());
        digits.parse().ok().filter(|_| digits.len() >= min)
    }

    fn field(&mut self) -> Option<i8> {
        self.digits(if self.lenient { 1 } else { 2 }, 2).map(|field| field as i8)
    }

    fn field_after(&mut self, separator: char) -> Option<i8> {
        self.eat(&[separator]).and_then(|()| self.field())
    }

    pub fn date(&mut self) -> Option<Date> {
        Date::new(self.digits(4, 4)? as i16, self.field_after('-')?, self.field_after('-')?).ok()
    }

    pub fn time_on(&mut self, date: Date) -> Option<DateTime> {
        let hour = self.field()?;
        let minute = self.field_after(':')?;
        let second = self.field_after(':')?;
        let mut nanoseconds = 0;
        if self.eat(if self.lenient { &['.', ','] } else { &['.'] }).is_some() {
            let before = self.rest.len();
            nanoseconds = self.digits(1, 9)? * 10u32.pow(9 - (before - self.rest.len()) as u32);
            self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        }
        Some(date.to_datetime(Time::new(hour, minute, second, nanoseconds as i32).ok()?))
    }

    /// The offset from UTC in minutes.
    pub fn offset(&mut self) -> Option<i32> {
        if self.eat(&['Z']).is_some() {
            return Some(0);
        }
        let sign = if self.rest.starts_with('-') { -1 } else { 1 };
        let hours = self.eat(&['+', '-']).and_then(|()| self.digits(2, 2))?;
        let minutes = self.eat(&[':']).and_then(|()| self.digits(2, 2))?;
        let slack = u32::from(self.lenient);
        (hours < 24 + slack && minutes < 60 + slack).then_some(sign * (hours * 60 + minutes) as i32)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Timestamp {
    pub local: DateTime,
    /// Minutes east of UTC.
    pub offset: i32,
}

impl Timestamp {
    fn parse(text: &str) -> Option<Self> {
        let mut fields = Fields { rest: text, lenient: false };
        let date = fields.date()?;
        fields.eat(&['T'])?;
        Some(Self { local: fields.time_on(date)?, offset: fields.offset()? }).filter(|_| fields.rest.is_empty())
    }

    fn of_argument(call: &Call<'_, '_>, index: usize) -> Result<Self, EvalError> {
        Self::parse(call.str(index))
            .ok_or_else(|| bad_argument(index, "It must be an RFC 3339 timestamp, such as \"2024-01-31T08:30:00Z\"."))
    }

    /// The time since a fixed moment, whatever the offset.
    fn instant(self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset.into())
    }

    /// Writes the timestamp as RFC 3339 does, to the second.
    pub fn write(self, out: &mut Text) {
        self.write_in_year(out, self.local.year());
    }

    fn write_in_year(self, out: &mut Text, year: i16) {
        let time = self.local;
        out.push(if year < 0 { "-" } else { "" });
        write!(out, "{:04}-{:02}-{:02}", year.abs(), time.month(), time.day());
        write!(out, "T{:02}:{:02}:{:02}", time.hour(), time.minute(), time.second());
        if self.offset == 0 { out.push("Z") } else { self.write_offset(out, ":") }
    }

    fn write_offset(self, out: &mut Text, separator: &str) {
        let sign = if self.offset < 0 { '-' } else { '+' };
        let minutes = self.offset.abs();
        write!(out, "{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60);
    }

    /// Writes one run of a letter from the format of `formatdate`. `None` if it means nothing.
    fn write_verb(self, out: &mut Text, verb: &str) -> Option<()> {
        let time = self.local;
        let width = verb.len();
        let name = |names: &'static str, index: i8| {
            names.split(' ').nth(index as usize).map(|name| if width == 3 { &name[..3] } else { name })
        };
        match verb {
            "YYYY" => write!(out, "{:04}", time.year()),
            "YY" => write!(out, "{:02}", time.year() % 100),
            "MMMM" | "MMM" => out.push(name(MONTHS, time.month() - 1)?),
            "MM" | "M" => write!(out, "{:0width$}", time.month()),
            "DD" | "D" => write!(out, "{:0width$}", time.day()),
            "EEEE" | "EEE" => out.push(name(WEEKDAYS, time.weekday().to_monday_zero_offset())?),
            "hh" | "h" => write!(out, "{:0width$}", time.hour()),
            "HH" | "H" => write!(out, "{:0width$}", (time.hour() + 11) % 12 + 1),
            "AA" => out.push(if time.hour() < 12 { "AM" } else { "PM" }),
            "aa" => out.push(if time.hour() < 12 { "am" } else { "pm" }),
            "mm" | "m" => write!(out, "{:0width$}", time.minute()),
            "ss" | "s" => write!(out, "{:0width$}", time.second()),
            "Z" if self.offset == 0 => out.push("Z"),
            "ZZZ" if self.offset == 0 => out.push("UTC"),
            "ZZZ" | "ZZZZ" => self.write_offset(out, ""),
            "Z" | "ZZZZZ" => self.write_offset(out, ":"),
            _ => return None,
        }
        Some(())
    }
}

fn timestamp<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.around.moment().map_or_else(|| unpredictable(call), |moment| call.part(moment.time))
}

fn plantimestamp<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.around.plan_timestamp().map_or_else(|| unpredictable(call), |time| call.part(time))
}

fn timecmp<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let a = Timestamp::of_argument(call, 0)?;
    let b = Timestamp::of_argument(call, 1)?;
    Ok(Value::Int(a.instant().cmp(&b.instant()) as i64))
}

fn timeadd<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let start = Timestamp::of_argument(call, 0)?;
    let nanoseconds = parse_duration(call.str(1)).ok_or_else(|| {
        bad_argument(1, "It must be a duration under 292 years, in h, m, s, ms, us or ns, such as \"1h30m\".")
    })?;
    // The sum may pass the year 9999, where the library's dates end, so it is worked out one cycle earlier.
    let local = start.local - CALENDAR_CYCLE + SignedDuration::from_nanos(nanoseconds);
    call.build(|out| {
        Timestamp { local, ..start }.write_in_year(out, local.year() + CALENDAR_CYCLE_YEARS);
        Ok(())
    })
}

/// A duration in Go's notation, as nanoseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0i128;
    loop {
        let (amount, after) = rest.split_at(rest.find(|c| !in_number(c))?);
        let unit;
        (unit, rest) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        total += nanoseconds_in(amount, unit)?;
        if rest.is_empty() {
            return (sign * total).try_into().ok();
        }
    }
}

fn nanoseconds_in(amount: &str, unit: &str) -> Option<i128> {
    let unit: i64 = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let whole: i128 = if whole.is_empty() { 0 } else { whole.parse::<u64>().ok()?.into() };
    // Go scales as many digits of the fraction as fit 63 bits in floating point, and the rounding shows.
    let extend = |(digits, scale): (i64, f64), digit: u8| {
        Some((digits.checked_mul(10)?.checked_add((digit - b'0').into())?, scale * 10.0))
    };
    let (digits, scale) =
        fraction.bytes().try_fold((0, 1.0), |kept, digit| extend(kept, digit).ok_or(kept)).unwrap_or_else(|kept| kept);
    let part = digits as f64 * (unit as f64 / scale);
    Some(whole * i128::from(unit) + part as i128)
}

fn formatdate<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let mut rest = call.str(0);
    let time = Timestamp::of_argument(call, 1)?;
    call.build(|out| {
        while let Some(first) = rest.chars().next() {
            if first == '\'' {
                rest = write_quoted(out, &rest[1..]).ok_or_else(|| bad_argument(0, "A quote is never closed."))?;
                continue;
            }
            let run;
            (run, rest) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
            if !first.is_ascii_alphabetic() {
                out.push(run);
            } else if time.write_verb(out, run).is_none() {
                return Err(bad_argument(
                    0,
                    format!("{run:?} is no part of a date. Put literal text in single quotes."),
                ));
            }
        }
        Ok(())
    })
}

/// Writes the literal text after an opening quote, and returns what follows it. Two quotes stand for one.
fn write_quoted<'t>(out: &mut Text, mut rest: &'t str) -> Option<&'t str> {
    if let Some(rest) = rest.strip_prefix('\'') {
        out.push("'");
        return Some(rest);
    }
    loop {
        let (piece, after) = rest.split_once('\'')?;
        out.push(piece);
        let Some(after) = after.strip_prefix('\'') else { return Some(after) };
        out.push("'");
        // Terraform lets a doubled quote at the very end close the text too.
        if after.is_empty() {
            return Some(after);
        }
        rest = after;
    }
}
