//! Functions on numbers.

use super::{Answer, Call, Function, any, bad_argument, failure, number};
use crate::diagnostic::EvalError;
use crate::limits::Limit;
use crate::ops::UNKNOWN_NUMBER;
use crate::value::{Number, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abs", &[number("num").allow_marked()], &Type::Number, abs).not_null(),
    Function::new("ceil", &[number("num")], &Type::Number, ceil).not_null(),
    Function::new("floor", &[number("num")], &Type::Number, floor).not_null(),
    Function::new("log", &[number("num"), number("base")], &Type::Number, log).not_null(),
    Function::new("max", &[number("numbers")], &Type::Number, max).variadic(number("numbers")).not_null(),
    Function::new("min", &[number("numbers")], &Type::Number, min).variadic(number("numbers")).not_null(),
    Function::generic("parseint", &[any("number"), number("base")], parseint_type, parseint).not_null(),
    Function::new("pow", &[number("num"), number("power")], &Type::Number, pow).not_null(),
    Function::new("signum", &[number("num")], &Type::Number, signum).not_null(),
    Function::new("sum", &[any("list")], &Type::Number, sum).not_null(),
];

impl<'a> Call<'_, 'a> {
    /// The argument of a number parameter that allows neither null nor unknown.
    #[inline]
    pub(super) fn number(&self, index: usize) -> Number {
        Number::of(self.arguments[index].bare()).expect("the call path passes a number")
    }

    fn float(&self, index: usize) -> Result<f64, EvalError> {
        let number = self.number(index);
        let float = self.number(index).to_f64();
        if float.is_finite() || number.is_infinite() { Ok(float) } else { Err(bad_argument(index, "It is too large.")) }
    }

    fn float_answer(&self, float: f64) -> Answer<'a> {
        Number::from_f64(float)
            .map(|number| self.arena.number(number))
            .ok_or_else(|| failure("The result is not a real number."))
    }
}

fn abs<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call.arena.mark(call.arena.number(call.number(0).abs()), call.outer_marks()))
}

fn ceil<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call.arena.number(call.number(0).ceil()))
}

fn floor<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call.arena.number(call.number(0).floor()))
}

fn max<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call
        .arguments
        .iter()
        .fold(call.arguments[0], |best, &next| if Number::of(next) > Number::of(best) { next } else { best }))
}

fn min<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(call
        .arguments
        .iter()
        .fold(call.arguments[0], |best, &next| if Number::of(next) < Number::of(best) { next } else { best }))
}

/// `libm` rounds as Go does, and alike on every platform.
fn log<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    call.float_answer(libm::log(call.float(0)?) / libm::log(call.float(1)?))
}

fn pow<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (base, power) = (call.float(0)?, call.float(1)?);
    let stepwise = Some(power_by_squaring(base, power)).filter(|result| result.is_normal());
    call.float_answer(stepwise.unwrap_or_else(|| libm::pow(base, power)))
}

/// Go rounds after each multiplication, which shows in the last digit.
fn power_by_squaring(base: f64, power: f64) -> f64 {
    let size = power.abs();
    let whole = if size.fract() > 0.5 { size.ceil() } else { size.floor() };
    let mut result = match size {
        0.5 => base.sqrt(),
        _ if size == whole => 1.0,
        _ => libm::exp((size - whole) * libm::log(base)),
    };
    let mut square = base;
    let mut rest = whole as u64;
    while rest > 0 {
        result *= if rest % 2 == 1 { square } else { 1.0 };
        (square, rest) = (square * square, rest / 2);
    }
    if power < 0.0 { result.recip() } else { result }
}

fn parseint_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    if call.arguments[0].has_type(&Type::String) { Ok(&Type::Number) } else { Err(call.wrong_kind(0, "a string")) }
}

fn parseint<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    parseint_type(call)?;
    let base @ 2..=62 = call.int(1)? else { return Err(bad_argument(1, "It must be from 2 to 62.")) };
    let number = Number::parse_whole(call.str(0), base as u32);
    if number.is_none() {
        call.limits().check(Limit::NumberDigits, call.str(0).bytes().take_while(u8::is_ascii_digit).count())?;
    }
    call.arena.checked_number(number.ok_or_else(|| bad_argument(0, "It is not a whole number in that base."))?)
}

fn signum<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    Ok(Value::Int(call.int(0)?.signum()))
}

fn sum<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let list = call.arguments[0];
    let items = list.as_items().ok_or_else(|| call.wrong_kind(0, "a list, a set or a tuple"))?;
    let (&first, rest) = items.split_first().ok_or_else(|| bad_argument(0, "It must not be empty."))?;
    if list.holds_unknown() {
        return Ok(UNKNOWN_NUMBER);
    }
    let term = |item| {
        let refusal = || bad_argument(0, "It must hold only numbers.");
        let number = call.arena.convert(item, &Type::Number).map_err(|error| error.or_reworded(|_| refusal()))?;
        Number::of(number).ok_or_else(refusal)
    };
    let total = rest.iter().try_fold(term(first)?, |total, &item| {
        total.checked_add(term(item)?).ok_or_else(|| failure("The sum is undefined."))
    })?;
    call.arena.checked_number(total)
}
