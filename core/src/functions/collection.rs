//! Functions that measure, search or pick from collections.

use super::{Answer, Call, Function, Param, any, bad_argument, failure, number};
use crate::diagnostic::EvalError;
use crate::ops::{UNKNOWN_BOOL, UNKNOWN_NUMBER, are_equal, truth};
use crate::value::{Bound, Refinement, Type, Unknown, Value};

const BOOLS: &[Param] = &[Param::new("list", &Type::List(&Type::Bool))];
const CANDIDATES: Param = any("vals").allow_null().allow_unknown().allow_dynamic();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("alltrue", BOOLS, &Type::Bool, alltrue).not_null(),
    Function::new("anytrue", BOOLS, &Type::Bool, anytrue).not_null(),
    Function::new("coalesce", &[], &Type::Any, coalesce).variadic(CANDIDATES).not_null(),
    Function::new("coalescelist", &[], &Type::Any, coalescelist).variadic(CANDIDATES).not_null(),
    Function::new("contains", &[any("list"), any("value")], &Type::Bool, contains).not_null(),
    Function::generic("element", &[any("list").allow_marked(), number("index")], element_type, element),
    Function::new("index", &[any("list"), any("value")], &Type::Number, index).not_null(),
    Function::new("length", &[any("value").allow_unknown().allow_dynamic().allow_marked()], &Type::Number, length),
    Function::generic("one", &[any("list")], one_type, one),
];

impl Call<'_, '_> {
    /// The error for an argument that is not `wanted`, such as "a list".
    #[cold]
    pub(super) fn wrong_kind(&self, index: usize, wanted: &str) -> EvalError {
        bad_argument(index, format!("It must be {wanted}, not {}.", self.arguments[index].outer_type().kind_name()))
    }
}

fn alltrue<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let first_doubt = call.arguments[0].children().iter().find(|item| !matches!(item, Value::Bool(true)));
    Ok(first_doubt.map_or(Value::Bool(true), |item| truth(item.is_known().then_some(false))))
}

fn anytrue<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let list = call.arguments[0];
    let found = list.children().iter().any(|item| matches!(item, Value::Bool(true)));
    Ok(truth((found || !list.holds_unknown()).then_some(found)))
}

fn coalesce<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let ty = arena.unify_values(call.arguments).ok_or_else(|| failure("It needs arguments with a type in common."))?;
    for candidate in call.arguments.iter().filter_map(|&argument| arena.convert(argument, ty).ok()) {
        match candidate {
            Value::Unknown(_) => return Ok(arena.unknown(ty)),
            Value::Null(_) => {}
            Value::Str(&"") if matches!(ty, Type::String) => {}
            _ => return Ok(candidate),
        }
    }
    Err(failure("Every argument is null or an empty string."))
}

fn coalescelist<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    // Terraform checks the arguments only as far as the first unknown.
    let known = call.arguments.iter().take_while(|argument| argument.is_known());
    if let Some(index) = known.clone().position(|list| !matches!(list.outer_type(), Type::List(_) | Type::Tuple(_))) {
        return Err(call.wrong_kind(index, "a list or a tuple"));
    }
    match known.clone().find(|list| !list.children().is_empty()) {
        Some(&list) => Ok(list),
        None if known.count() < call.arguments.len() => Ok(Value::DYNAMIC),
        None => Err(failure("It needs at least one list that is not empty.")),
    }
}

fn contains<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let list = call.arguments[0];
    let wanted = call.arguments[1];
    let items = list.as_items().ok_or_else(|| call.wrong_kind(0, "a list, a set or a tuple"))?;
    if let (Value::Set(set), Value::Str(text)) = (list, wanted)
        && matches!(set.element, Type::String)
        && !list.holds_unknown()
    {
        let place = items.partition_point(|item| item.as_str().is_some_and(|item| item < *text));
        return Ok(Value::Bool(items.get(place).is_some_and(|item| item.raw_equals(wanted))));
    }
    let mut answer = Value::Bool(false);
    for &item in items {
        match are_equal(call.arena, wanted, item) {
            Some(true) => return Ok(Value::Bool(true)),
            Some(false) => {}
            None => answer = UNKNOWN_BOOL,
        }
    }
    Ok(answer)
}

fn index<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (Value::List(list) | Value::Tuple(list)) = call.arguments[0] else {
        return Err(call.wrong_kind(0, "a list or a tuple"));
    };
    for (position, &item) in list.items.iter().enumerate() {
        match are_equal(call.arena, item, call.arguments[1]) {
            Some(true) => return Ok(Value::Int(position as i64)),
            Some(false) => {}
            None => return Ok(UNKNOWN_NUMBER),
        }
    }
    Err(failure("The list does not hold the value."))
}

/// The item of `items` at the second argument, which wraps around at both ends.
fn wrapped<T: Copy>(call: &Call<'_, '_>, items: &[T]) -> Result<T, EvalError> {
    let position = call.int(1)?.checked_rem_euclid(items.len() as i64);
    position.map(|position| items[position as usize]).ok_or_else(|| bad_argument(0, "It must not be empty."))
}

fn element_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match call.arguments[0].outer_type() {
        Type::List(element) => Ok(element),
        Type::Tuple(types) if call.arguments[1].is_known() => wrapped(call, types),
        Type::Tuple(_) => Ok(&Type::Any),
        _ => Err(call.wrong_kind(0, "a list or a tuple")),
    }
}

fn element<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    match call.arguments[0].unmark() {
        (Value::List(list) | Value::Tuple(list), marks) => Ok(call.arena.mark(wrapped(call, list.items)?, marks)),
        _ => Err(call.wrong_kind(0, "a list or a tuple")),
    }
}

fn length<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (value, marks) = call.arguments[0].unmark();
    let between = |min: usize, max: Option<i64>| {
        let bounds =
            [Some(min as i64), max].map(|end| end.map(|end| Bound { number: Value::Int(end), inclusive: true }));
        let refinement = Refinement::Between(call.arena.alloc(bounds));
        call.arena.refined(Unknown { refinement, ..Unknown::of(&Type::Number).not_null() })
    };
    let length = match (value, value.outer_type()) {
        (_, Type::Bool | Type::Number) => return Err(call.wrong_kind(0, "a string or a collection")),
        (Value::Str(text), _) => Value::Int(super::grapheme::count(text) as i64),
        _ if value.has_known_length() => Value::Int(value.children().len() as i64),
        (_, Type::Any) => UNKNOWN_NUMBER,
        (Value::Unknown(Unknown { refinement: Refinement::Prefix(prefix), .. }), _) => {
            between(super::grapheme::count(prefix), None)
        }
        (_, Type::String) => between(0, None),
        (_, ty @ (Type::Tuple(_) | Type::Object(_))) => Value::Int(ty.parts().len() as i64),
        _ => {
            let (min, max) = value.length_bounds();
            between(min as usize, Some(if max == u32::MAX { i64::MAX } else { max.into() }))
        }
    };
    Ok(call.arena.mark(length, marks))
}

fn not_one() -> EvalError {
    bad_argument(0, "It must be a list, a set or a tuple with no more than one item.")
}

fn one_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match call.arguments[0].outer_type() {
        Type::List(only) | Type::Set(only) | Type::Tuple(&[only]) => Ok(only),
        Type::Tuple([]) => Ok(&Type::Any),
        _ => Err(not_one()),
    }
}

fn one<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let list = call.arguments[0];
    let (Value::List(seq) | Value::Set(seq) | Value::Tuple(seq)) = list else { return Err(not_one()) };
    match seq.items {
        [] => Ok(Value::Null(seq.element)),
        [only] => Ok(*only),
        _ if !list.has_known_length() => Ok(call.arena.unknown(seq.element)),
        _ => Err(not_one()),
    }
}
