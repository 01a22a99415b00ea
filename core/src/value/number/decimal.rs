//! Printing numbers.

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::{Big, Exact, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `%f`: the precision counts the digits after the point.
    Plain,
    /// `%e`: likewise.
    Scientific,
    /// `%g`: whichever suits the exponent. The precision counts significant digits.
    General,
}

impl Number {
    /// The number as Go prints it. With no precision, in the fewest digits that tell it from its neighbours.
    pub fn text(self, notation: Notation, precision: Option<usize>) -> String {
        let big = self.big();
        let mut out = String::from(if big.is_sign_negative() { "-" } else { "" });
        if big.is_infinite() {
            return if out.is_empty() { "+Inf" } else { "-Inf" }.to_owned();
        }
        let mut decimal = if precision.is_none() { Decimal::shortest(big) } else { Decimal::of(big.exact()) };
        let precision = precision.map(|precision| precision as i64);
        if let Some(precision) = precision {
            decimal.round(match notation {
                Notation::Plain => decimal.point + precision,
                Notation::Scientific => 1 + precision,
                Notation::General => precision.max(1),
            });
        }
        let length = decimal.digits.len() as i64;
        let suits_plain = (-4..precision.unwrap_or(6).max(1)).contains(&(decimal.point - 1));
        match notation {
            Notation::Plain => decimal.write_plain(&mut out, precision.unwrap_or(length - decimal.point)),
            Notation::Scientific => decimal.write_scientific(&mut out, precision.unwrap_or(length - 1)),
            Notation::General if suits_plain => decimal.write_plain(&mut out, length - decimal.point),
            Notation::General => decimal.write_scientific(&mut out, length - 1),
        }
        out
    }
}

/// `0.digits` times 10 to the `point`. The digits are ASCII, and neither start nor end with a zero.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    fn of(number: Exact) -> Self {
        let places = (-number.exponent).max(0);
        let scaled =
            if places > 0 { number.mantissa * UBig::from(5u8).pow(places as usize) } else { number.truncated() };
        let digits = scaled.to_string().into_bytes();
        let mut decimal = Self { point: digits.len() as i64 - places, digits };
        decimal.round_down(decimal.digits.len());
        decimal
    }

    /// Keeps digits until the number parts from the midpoints between it and its two neighbours.
    fn shortest(big: Big) -> Self {
        let exact = big.exact();
        let mut decimal = Self::of(exact.clone());
        if decimal.digits.is_empty() {
            return decimal;
        }
        let shift = usize::from(big.precision()) + 1 - exact.mantissa.bit_len();
        let halves = exact.mantissa << shift;
        let [lower, upper] = [&halves - 1u8, &halves + 1u8]
            .map(|mantissa| Self::of(Exact { negative: false, mantissa, exponent: exact.exponent - shift as i64 }));
        let midpoints_round_here = !halves.bit(1);
        for kept in 1..=decimal.digits.len() {
            let [low, own, high] = [&lower, &decimal, &upper].map(|decimal| decimal.digit(kept as i64 - 1));
            let may_go_down = low != own || midpoints_round_here && kept == lower.digits.len();
            let may_go_up = own != high && (midpoints_round_here || own + 1 < high || kept < upper.digits.len());
            match (may_go_down, may_go_up) {
                (true, true) => decimal.round(kept as i64),
                (true, false) => decimal.round_down(kept),
                (false, true) => decimal.round_up(kept),
                (false, false) => continue,
            }
            break;
        }
        decimal
    }

    fn digit(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).copied().unwrap_or(b'0')
    }

    /// Rounds to `kept` digits, ties to even.
    fn round(&mut self, kept: i64) {
        let Some(length) = usize::try_from(kept).ok().filter(|&length| length < self.digits.len()) else { return };
        let is_tie = self.digits[length..] == *b"5";
        if self.digit(kept) >= b'5' && (!is_tie || self.digit(kept - 1) % 2 == 1) {
            self.round_up(length);
        } else {
            self.round_down(length);
        }
    }

    fn round_down(&mut self, kept: usize) {
        let length = self.digits[..kept].iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
        self.digits.truncate(length);
        if length == 0 {
            self.point = 0;
        }
    }

    fn round_up(&mut self, kept: usize) {
        if kept == self.digits.len() {
            return;
        }
        match self.digits[..kept].iter().rposition(|&digit| digit != b'9') {
            Some(last) => {
                self.digits[last] += 1;
                self.digits.truncate(last + 1);
            }
            None => *self = Self { digits: vec![b'1'], point: self.point + 1 },
        }
    }

    fn write_around(&self, out: &mut String, point: i64, places: i64) {
        out.extend(((point - 1).min(0)..point).map(|index| char::from(self.digit(index))));
        if places > 0 {
            out.push('.');
            out.extend((point..point + places).map(|index| char::from(self.digit(index))));
        }
    }

    fn write_plain(&self, out: &mut String, places: i64) {
        self.write_around(out, self.point, places);
    }

    fn write_scientific(&self, out: &mut String, places: i64) {
        self.write_around(out, 1, places);
        out.push_str(&format!("e{:+03}", if self.digits.is_empty() { 0 } else { self.point - 1 }));
    }
}
