//! Reading numbers.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::{Big, Exact, PRECISION};

/// More digits than any number within a limit needs, in any base. Reading them takes quadratic time.
const MAX_DIGITS: usize = 500_000;

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

pub(super) fn decimal(text: &str) -> Option<Big> {
    let (negative, text) = split_sign(text);
    if matches!(text, "Inf" | "inf") {
        return Some(Big::infinity(negative));
    }
    let (digits, suffix) = text.split_at(text.find(['e', 'E', 'p', 'P']).unwrap_or(text.len()));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = magnitude(whole.bytes().chain(fraction.bytes()), 10)?;
    let written = if suffix.is_empty() { 0 } else { suffix[1..].parse::<i64>().ok()? };
    if mantissa.is_zero() {
        return Exact { negative, mantissa, exponent: 0 }.into_big(PRECISION);
    }
    let written = i64::from(i32::try_from(written).ok()?);
    let places = fraction.len() as i64;
    let fives = if suffix.starts_with(['p', 'P']) { -places } else { written - places };
    let number = Exact { negative, mantissa, exponent: written - places };
    let scale = power_of_five(fives.unsigned_abs());
    if fives < 0 { number.over(&scale) } else { number.times(&scale) }.into_big(PRECISION)
}

pub(super) fn whole(text: &str, base: u32) -> Option<Big> {
    let (negative, digits) = split_sign(text);
    let mantissa = magnitude(digits.bytes(), base)?;
    let precision = mantissa.bit_len().clamp(64, PRECISION.into()) as u16;
    Exact { negative: negative && !mantissa.is_zero(), mantissa, exponent: 0 }.into_big(precision)
}

/// Up to base 36 a letter's case does not matter. Above it, capitals follow the small letters.
fn magnitude(digits: impl Iterator<Item = u8>, base: u32) -> Option<UBig> {
    let base = u64::from(base);
    let mut total = UBig::ZERO;
    let mut group = 0;
    let mut scale = 1u64;
    let mut count = 0;
    for byte in digits {
        let above_small_letters = if base > 36 && byte.is_ascii_uppercase() { 26 } else { 0 };
        let digit = u64::from(char::from(byte).to_digit(36)? + above_small_letters);
        count += 1;
        if digit >= base || count > MAX_DIGITS {
            return None;
        }
        if scale.checked_mul(base).is_none() {
            (total, group, scale) = (total * scale + group, 0, 1);
        }
        (group, scale) = (group * base + digit, scale * base);
    }
    (count > 0).then(|| total * scale + group)
}

/// Rounded at the steps where Go rounds, so that very large and very small numbers get the same last bit.
fn power_of_five(exponent: u64) -> Exact {
    let first = exponent.min(27);
    let mut power = Exact::whole(5u64.pow(first as u32).into());
    let mut square = Exact::whole(5u8.into());
    let mut rest = exponent - first;
    while rest > 0 {
        if rest % 2 == 1 {
            power = power.times(&square).rounded(PRECISION + 64);
        }
        square = square.times(&square).rounded(PRECISION + 128);
        rest /= 2;
    }
    power
}
