//! Exact numbers.
//!
//! Terraform's numbers are binary floats of up to 512 bits. Nearly all that occur are small and whole,
//! so those are plain `i64`s, and the float takes over only when a result leaves that range.

mod big;
mod decimal;
mod parse;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Neg;

use dashu_int::UBig;

pub use big::Big;
use big::{Exact, PRECISION};
pub use decimal::Notation;

use super::Value;
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::limits::Limit;

/// A number outside any arena. `==` and `<` compare exactly; `equals` is Terraform's `==`.
///
/// Arithmetic yields `None` where there is no answer (as for `0 / 0`), or where it is absurdly large or small.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i64),
    Big(Big),
}

impl<'a> Arena<'a> {
    #[inline]
    pub fn number(&self, number: Number) -> Value<'a> {
        match number {
            Number::Int(int) => Value::Int(int),
            Number::Big(big) => Value::Big(self.alloc(big)),
        }
    }

    /// As [`Self::number`], for one that may be past the limit.
    #[inline]
    pub(crate) fn checked_number(&self, number: Number) -> Result<Value<'a>, EvalError> {
        if let Number::Big(big) = number {
            self.limits().check(Limit::NumberDigits, big.decimal_magnitude())?;
        }
        Ok(self.number(number))
    }

    /// As [`Number::parse`]. `None` if `text` spells no number, and an error if it spells one past the limit.
    #[inline]
    pub fn parse_number(&self, text: &str) -> Result<Option<Value<'a>>, EvalError> {
        match Number::parse(text) {
            Some(number) => self.checked_number(number).map(Some),
            None if text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() => {
                Err(self.limits().passed(Limit::NumberDigits))
            }
            None => Ok(None),
        }
    }
}

impl From<i64> for Number {
    fn from(int: i64) -> Self {
        Number::Int(int)
    }
}

impl From<Big> for Number {
    fn from(big: Big) -> Self {
        // A float64 too large to count in ones prints with its last digits rounded, which an `i64` would not.
        let prints_exactly = |int: &i64| int.unsigned_abs().checked_shr(big.precision().into()).unwrap_or(0) == 0;
        match big.to_i64().filter(prints_exactly) {
            Some(int) if int != 0 || !big.is_sign_negative() => Number::Int(int),
            _ => Number::Big(big),
        }
    }
}

impl Number {
    pub const ZERO: Self = Number::Int(0);

    /// The number in an unmarked value.
    #[inline]
    pub fn of(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Int(int) => Some(Number::Int(int)),
            Value::Big(big) => Some(Number::Big(*big)),
            _ => None,
        }
    }

    /// Reads a decimal number, or `Inf`, as Terraform reads a string that should be a number.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(int) if int != 0 || !text.starts_with('-') => Some(Number::Int(int)),
            _ => parse::decimal(text).map(Self::from),
        }
    }

    /// Reads a whole number in a base from 2 to 62.
    pub(crate) fn parse_whole(text: &str, base: u32) -> Option<Self> {
        parse::whole(text, base).map(Self::from)
    }

    /// `None` for NaN. The number keeps the float's 53 bits of precision, and prints accordingly.
    pub fn from_f64(float: f64) -> Option<Self> {
        Big::from_f64(float).map(Self::from)
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Int(int) => int as f64,
            Number::Big(big) => big.to_f64(),
        }
    }

    /// The number, if it is whole and fits.
    #[inline]
    pub(crate) fn to_i64(self) -> Option<i64> {
        match self {
            Number::Int(int) => Some(int),
            Number::Big(big) => big.to_i64(),
        }
    }

    /// The size of a whole number, without its sign.
    pub(crate) fn whole_magnitude(self) -> Option<UBig> {
        self.is_whole().then(|| self.big().exact().truncated())
    }

    pub fn is_whole(self) -> bool {
        self.big().is_whole()
    }

    pub fn is_infinite(self) -> bool {
        matches!(self, Number::Big(big) if big.is_infinite())
    }

    /// True of negative zero too.
    pub(crate) fn is_sign_negative(self) -> bool {
        self.big().is_sign_negative()
    }

    /// Terraform's equality, under which fractions are equal if they print alike.
    pub(crate) fn equals(self, other: Self) -> bool {
        match (self, other) {
            (Number::Big(a), Number::Big(b)) if !a.is_whole() && !b.is_whole() => {
                let are_close = || (a.to_f64() / b.to_f64() - 1.0).abs().partial_cmp(&1e-9) != Some(Ordering::Greater);
                a == b || are_close() && self.to_string() == other.to_string()
            }
            _ => self == other,
        }
    }

    #[inline]
    pub(crate) fn checked_add(self, other: Self) -> Option<Self> {
        self.combine(other, i64::checked_add, Big::sum)
    }

    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.combine(other, i64::checked_sub, |a, b| a.sum(b.negated()))
    }

    #[inline]
    pub(crate) fn checked_mul(self, other: Self) -> Option<Self> {
        self.combine(other, Self::int_product, Big::product)
    }

    #[inline]
    pub(crate) fn checked_div(self, other: Self) -> Option<Self> {
        self.combine(other, Self::int_quotient, Big::quotient)
    }

    /// The remainder has the sign of `self`, and is `self` when `other` is zero.
    #[inline]
    pub(crate) fn checked_rem(self, other: Self) -> Option<Self> {
        self.combine(other, i64::checked_rem, Big::remainder)
    }

    /// The product, unless it overflows or is negative zero.
    #[inline]
    pub(crate) fn int_product(a: i64, b: i64) -> Option<i64> {
        a.checked_mul(b).filter(|&product| product != 0 || (a | b) >= 0)
    }

    /// The quotient, if it is whole and not negative zero.
    #[inline]
    pub(crate) fn int_quotient(a: i64, b: i64) -> Option<i64> {
        (a.checked_rem(b)? == 0 && (a != 0 || b > 0)).then(|| a / b)
    }

    pub(crate) fn abs(self) -> Self {
        if self.is_sign_negative() { -self } else { self }
    }

    pub fn floor(self) -> Self {
        self.to_whole(self.is_sign_negative())
    }

    pub(crate) fn ceil(self) -> Self {
        self.to_whole(!self.is_sign_negative())
    }

    fn to_whole(self, away_from_zero: bool) -> Self {
        let Number::Big(big) = self else { return self };
        if big.is_infinite() {
            return self;
        }
        let magnitude = big.exact().truncated() + u8::from(away_from_zero && !big.is_whole());
        let negative = big.is_sign_negative() && !magnitude.is_zero();
        Exact { negative, mantissa: magnitude, exponent: 0 }.into_big(big.precision()).map_or(self, Self::from)
    }

    #[inline]
    fn combine(
        self,
        other: Self,
        small: impl Fn(i64, i64) -> Option<i64>,
        large: impl Fn(Big, Big) -> Option<Big>,
    ) -> Option<Self> {
        if let (Number::Int(a), Number::Int(b)) = (self, other)
            && let Some(result) = small(a, b)
        {
            return Some(Number::Int(result));
        }
        large(self.big(), other.big()).map(Self::from)
    }

    fn big(self) -> Big {
        match self {
            Number::Int(int) => Big::from_whole(int < 0, int.unsigned_abs().into()),
            Number::Big(big) => big,
        }
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Number::Int(int) if int != 0 && int != i64::MIN => Number::Int(-int),
            _ => self.big().negated().into(),
        }
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Number::Int(a), Number::Int(b)) => a.cmp(b),
            _ => self.big().compare(other.big()),
        }
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Int(int) => f.write_str(itoa::Buffer::new().format(*int)),
            Number::Big(_) => f.write_str(&self.text(Notation::Plain, None)),
        }
    }
}
