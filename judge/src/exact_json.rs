//! JSON that keeps every digit of a number.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

/// A number that is not an `i64` becomes an object that holds its significant digits and its exponent.
pub fn parse(text: &str) -> Value {
    let text = text.trim();
    match text.as_bytes()[0] {
        b'{' => {
            let entries: BTreeMap<String, &RawValue> = serde_json::from_str(text).unwrap();
            entries.into_iter().map(|(key, value)| (key, parse(value.get()))).collect()
        }
        b'[' => serde_json::from_str::<Vec<&RawValue>>(text).unwrap().iter().map(|item| parse(item.get())).collect(),
        b'-' | b'0'..=b'9' => text.parse::<i64>().map_or_else(|_| decimal(text), Value::from),
        _ => serde_json::from_str(text).unwrap(),
    }
}

fn decimal(text: &str) -> Value {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    let exponent = exponent.parse::<i64>().unwrap() + (digits.len() - significant.len()) as i64 - fraction.len() as i64;
    json!({"negative": text.starts_with('-'), "digits": significant.trim_start_matches(['-', '0']), "exponent": exponent})
}

/// Describes the first place where two values differ.
pub fn compare(want: &Value, got: &Value, at: &str) -> Result<(), String> {
    match (want, got) {
        _ if want == got => Ok(()),
        (Value::Object(want), Value::Object(got)) => {
            want.keys().chain(got.keys()).try_for_each(|key| match (want.get(key), got.get(key)) {
                (Some(want), Some(got)) => compare(want, got, &format!("{at}/{key}")),
                (Some(want), None) => Err(format!("{at}/{key}: missing {want}")),
                (None, _) => Err(format!("{at}/{key}: unexpected {}", got[key])),
            })
        }
        (Value::Array(want), Value::Array(got)) if want.len() == got.len() => {
            (0..want.len()).try_for_each(|index| compare(&want[index], &got[index], &format!("{at}/{index}")))
        }
        _ => Err(format!("{at}: want {want}, got {got}")),
    }
}
