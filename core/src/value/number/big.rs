//! Binary floats that round as Go's `big.Float` does: once for each operation, to nearest, ties to even.
//!
//! `dashu-float` 0.6 does not give Go's results. Its subtraction may keep one bit more than the precision, so bringing
//! a difference to 512 bits rounds it twice, and the last bit can be wrong. Nor would it save much: its numbers own heap
//! memory and so cannot lie in an arena, and it refuses an infinity as an operand, so all of [`Big`] would stay.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

/// The bits of a number that was written in decimal.
pub(super) const PRECISION: u16 = 512;

/// Numbers lie between 2 to the minus this and 2 to this, which holds the product of any two that a limit admits.
const MAX_MAGNITUDE: i64 = 1 << 20;

/// A number that is not a plain `i64`: a fraction, a large whole number, negative zero or an infinity.
///
/// `==` says whether two have the same bits and precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Big {
    /// Little-endian, and odd unless it is zero.
    mantissa: [u8; PRECISION as usize / 8],
    exponent: i32,
    precision: u16,
    negative: bool,
    infinite: bool,
}

/// `mantissa` times 2 to the `exponent`, with as many bits as that takes.
#[derive(Clone)]
pub(super) struct Exact {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
}

impl Exact {
    pub fn whole(mantissa: UBig) -> Self {
        Self { negative: false, mantissa, exponent: 0 }
    }

    /// The power of two just above the number.
    fn magnitude(&self) -> i64 {
        self.exponent + self.mantissa.bit_len() as i64
    }

    pub fn rounded(mut self, precision: u16) -> Self {
        let excess = self.mantissa.bit_len().saturating_sub(precision.into());
        if excess > 0 {
            let is_tie = self.mantissa.trailing_zeros() == Some(excess - 1);
            let round_up = self.mantissa.bit(excess - 1) && (!is_tie || self.mantissa.bit(excess));
            self.mantissa = (self.mantissa >> excess) + u8::from(round_up);
            self.exponent += excess as i64;
        }
        match self.mantissa.trailing_zeros() {
            Some(zeros) => Self { mantissa: self.mantissa >> zeros, exponent: self.exponent + zeros as i64, ..self },
            None => Self { exponent: 0, ..self },
        }
    }

    /// `None` past [`MAX_MAGNITUDE`].
    pub fn into_big(self, precision: u16) -> Option<Big> {
        let rounded = self.rounded(precision);
        (rounded.magnitude().abs() <= MAX_MAGNITUDE).then(|| {
            let mut big = Big { negative: rounded.negative, exponent: rounded.exponent as i32, precision, ..Big::ZERO };
            let bytes = rounded.mantissa.to_le_bytes();
            big.mantissa[..bytes.len()].copy_from_slice(&bytes);
            big
        })
    }

    /// The size of the whole part.
    pub fn truncated(self) -> UBig {
        let shift = self.exponent.unsigned_abs() as usize;
        if self.exponent < 0 { self.mantissa >> shift } else { self.mantissa << shift }
    }

    /// The number in units of 2 to the `exponent`, which is no larger than its own.
    fn in_units(self, exponent: i64) -> IBig {
        let sign = if self.negative { Sign::Negative } else { Sign::Positive };
        IBig::from_parts(sign, self.mantissa << (self.exponent - exponent) as usize)
    }

    fn plus(self, other: Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let both_negative = self.negative && other.negative;
        let sum = self.in_units(exponent) + other.in_units(exponent);
        Self { negative: both_negative || sum.sign() == Sign::Negative, mantissa: sum.unsigned_abs(), exponent }
    }

    pub fn times(&self, other: &Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            mantissa: &self.mantissa * &other.mantissa,
            exponent: self.exponent + other.exponent,
        }
    }

    /// The quotient, with enough bits to round correctly to [`PRECISION`] or less. `other` is not zero.
    pub fn over(self, other: &Self) -> Self {
        let shift = (usize::from(PRECISION) + 2 + other.mantissa.bit_len()).saturating_sub(self.mantissa.bit_len());
        let (quotient, remainder) = (self.mantissa << shift).div_rem(&other.mantissa);
        Self {
            negative: self.negative != other.negative,
            // The last bit stands for the remainder, so that an inexact quotient is never taken for a tie.
            mantissa: (quotient << 1) + u8::from(!remainder.is_zero()),
            exponent: self.exponent - other.exponent - shift as i64 - 1,
        }
    }
}

impl Big {
    const ZERO: Self = Self { mantissa: [0; _], exponent: 0, precision: PRECISION, negative: false, infinite: false };

    pub(super) fn infinity(negative: bool) -> Self {
        Self { negative, infinite: true, ..Self::ZERO }
    }

    pub(super) fn from_whole(negative: bool, magnitude: u128) -> Self {
        let zeros = magnitude.trailing_zeros() % u128::BITS;
        let mut big = Self { negative, exponent: zeros as i32, ..Self::ZERO };
        big.mantissa[..16].copy_from_slice(&(magnitude >> zeros).to_le_bytes());
        big
    }

    pub(super) fn from_f64(float: f64) -> Option<Self> {
        let negative = float.is_sign_negative();
        if !float.is_finite() {
            return float.is_infinite().then(|| Self::infinity(negative));
        }
        let biased = (float.to_bits() >> 52 & 0x7ff) as i64;
        let fraction = float.to_bits() & ((1 << 52) - 1);
        let mantissa = UBig::from(fraction | u64::from(biased != 0) << 52);
        Exact { negative, mantissa, exponent: biased.max(1) - 1075 }.into_big(f64::MANTISSA_DIGITS as u16)
    }

    pub(super) fn to_f64(self) -> f64 {
        let size = if self.infinite {
            f64::INFINITY
        } else {
            // A subnormal float has fewer bits.
            let exact = self.exact();
            let bits = (exact.magnitude() + 1074).clamp(0, f64::MANTISSA_DIGITS.into());
            let Exact { mantissa, exponent, .. } = exact.rounded(bits as u16);
            // In two steps, since the power alone may be out of range when the product is not.
            let half = exponent as i32 / 2;
            mantissa.to_f64().value() * 2f64.powi(half) * 2f64.powi(exponent as i32 - half)
        };
        if self.negative { -size } else { size }
    }

    pub(super) fn to_i64(self) -> Option<i64> {
        let (low, high) = self.mantissa.split_first_chunk::<8>()?;
        if self.infinite || !(0..64).contains(&self.exponent) || high.iter().any(|&byte| byte != 0) {
            return None;
        }
        let size = i128::from(u64::from_le_bytes(*low)) << self.exponent;
        i64::try_from(if self.negative { -size } else { size }).ok()
    }

    /// Meaningless for an infinity.
    pub(super) fn exact(self) -> Exact {
        Exact { negative: self.negative, mantissa: UBig::from_le_bytes(&self.mantissa), exponent: self.exponent.into() }
    }

    /// How many places from the point the first digit is, on either side, or one fewer.
    pub(super) fn decimal_magnitude(self) -> usize {
        let zeros = self.mantissa.iter().rev().take_while(|&&byte| byte == 0).count();
        let bits = self.mantissa.iter().rev().nth(zeros).map_or(0, |top| top.ilog2() as usize);
        let bytes = (self.mantissa.len() - zeros).saturating_sub(1);
        ((f64::from(self.exponent) + (8 * bytes + bits) as f64).abs() * std::f64::consts::LOG10_2) as usize
    }

    pub(super) fn precision(self) -> u16 {
        self.precision
    }

    pub(super) fn is_infinite(self) -> bool {
        self.infinite
    }

    pub(super) fn is_sign_negative(self) -> bool {
        self.negative
    }

    pub(super) fn is_whole(self) -> bool {
        !self.infinite && self.exponent >= 0
    }

    fn is_zero(self) -> bool {
        !self.infinite && self.mantissa[0] == 0
    }

    pub(super) fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        let class = |big: Self| (i8::from(!big.is_zero()) + i8::from(big.infinite)) * if big.negative { -1 } else { 1 };
        if class(self) != class(other) || class(self).abs() != 1 {
            return class(self).cmp(&class(other));
        }
        let (a, b) = (self.exact(), other.exact());
        let exponent = a.exponent.min(b.exponent);
        a.in_units(exponent).cmp(&b.in_units(exponent))
    }

    pub(super) fn sum(self, other: Self) -> Option<Self> {
        match (self.infinite, other.infinite) {
            (true, true) => (self.negative == other.negative).then_some(self),
            (true, false) => Some(self),
            (false, true) => Some(other),
            (false, false) => self.exact().plus(other.exact()).into_big(self.precision.max(other.precision)),
        }
    }

    pub(super) fn product(self, other: Self) -> Option<Self> {
        if self.infinite || other.infinite {
            return (!self.is_zero() && !other.is_zero()).then(|| Self::infinity(self.negative != other.negative));
        }
        // Alone among the operators, multiplication widens the precision to hold its result.
        let product = self.exact().times(&other.exact()).rounded(PRECISION);
        let precision = self.precision.max(other.precision).max(product.mantissa.bit_len() as u16);
        product.into_big(precision)
    }

    pub(super) fn quotient(self, other: Self) -> Option<Self> {
        let negative = self.negative != other.negative;
        if self.infinite && other.infinite || self.is_zero() && other.is_zero() {
            None
        } else if self.infinite || other.is_zero() {
            Some(Self::infinity(negative))
        } else if other.infinite {
            Some(Self { negative, ..Self::ZERO })
        } else {
            self.exact().over(&other.exact()).into_big(self.precision.max(other.precision))
        }
    }

    pub(super) fn remainder(self, other: Self) -> Option<Self> {
        if other.is_zero() {
            return Some(self);
        }
        if self.infinite || other.infinite {
            return None;
        }
        let quotient = self.quotient(other)?;
        let times = quotient.exact().truncated();
        let times = Exact { negative: quotient.negative && !times.is_zero(), mantissa: times, exponent: 0 };
        let taken = other.negated().exact().times(&times.rounded(self.precision)).rounded(self.precision);
        self.exact().plus(taken).into_big(self.precision)
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse::decimal;

    #[test]
    fn the_nearest_float_is_found_among_the_subnormal_ones_too() {
        for text in ["28494786519e-334", "2.4703282292062328e-324", "2.47032822920623e-324", "1.4833825723381342e-308"]
        {
            assert_eq!(decimal(text).unwrap().to_f64(), text.parse::<f64>().unwrap(), "{text}");
        }
    }
}
