//! Functions on sets.

use smallvec::SmallVec;

use super::collection_lists::Items;
use super::{Answer, Call, Function, Param, any, bad_argument, failure};
use crate::diagnostic::EvalError;
use crate::value::{Distinct, Type, Value};

const fn set(name: &'static str) -> Param {
    Param::new(name, &Type::Set(&Type::Any)).allow_dynamic()
}

pub(super) const FUNCTIONS: &[Function] = &[
    Function::generic("setintersection", &[set("first_set")], common_type, setintersection)
        .variadic(set("other_sets"))
        .not_null(),
    Function::new("setproduct", &[], &Type::Any, setproduct).variadic(any("sets").allow_unknown().allow_marked()),
    Function::generic("setsubtract", &[set("a"), set("b")], common_type, setsubtract).not_null(),
    Function::generic("setunion", &[set("first_set")], common_type, setunion).variadic(set("other_sets")).not_null(),
];

/// An empty set of no particular type has no say.
fn common_element<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    let has_say = |set: &&Value<'a>| !matches!(set, Value::Set(seq) if seq.items.is_empty() && seq.element.is_any());
    let elements: SmallVec<[_; 4]> =
        call.arguments.iter().filter(has_say).filter_map(|set| set.outer_type().element()).collect();
    let common = if elements.is_empty() { Some(&Type::Any) } else { call.arena.unify(&elements) };
    common.ok_or_else(|| failure("The items of the sets must have a type in common."))
}

fn common_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    Ok(call.arena.alloc(Type::Set(common_element(call)?)))
}

fn converted_items<'a>(call: &Call<'_, 'a>, index: usize, ty: &'a Type<'a>) -> Result<&'a [Value<'a>], EvalError> {
    call.arena.convert(call.arguments[index], ty).map(Value::children).map_err(|error| error.at_operand(index))
}

fn setunion<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let ty = common_type(call)?;
    let mut items = Items::new();
    for index in 0..call.arguments.len() {
        items.extend_from_slice(converted_items(call, index, ty)?);
        call.limits().check_items(items.len())?;
    }
    call.arena.convert(call.arena.tuple(call.arena.slice(&items)), ty)
}

fn setintersection<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    narrowed(call, true)
}

fn setsubtract<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    narrowed(call, false)
}

/// The items of the first set that each of the others holds, or that none does.
fn narrowed<'a>(call: &Call<'_, 'a>, keep_shared: bool) -> Answer<'a> {
    let arena = call.arena;
    let ty = common_type(call)?;
    if call.arguments.iter().any(|set| set.holds_unknown()) {
        return Ok(arena.unknown(ty));
    }
    let first = arena.convert(call.arguments[0], ty).map_err(|error| error.at_operand(0))?;
    let mut items = Items::from_slice(first.children());
    for index in 1..call.arguments.len() {
        let other: Distinct<'a> = converted_items(call, index, ty)?.iter().copied().collect();
        items.retain(|item| other.contains(*item) == keep_shared);
    }
    Ok(arena.with_children(first, arena.slice(&items)))
}

fn factor_type<'a>(call: &Call<'_, 'a>, index: usize) -> Result<&'a Type<'a>, EvalError> {
    match call.type_of(index) {
        Type::List(element) | Type::Set(element) => Ok(element),
        Type::Tuple([]) => Ok(&Type::Any),
        Type::Tuple(types) => {
            call.arena.unify(types).ok_or_else(|| bad_argument(index, "Its items must have a type in common."))
        }
        _ => Err(call.wrong_kind(index, "a list, a set or a tuple")),
    }
}

fn setproduct<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let factors = call.arguments;
    if factors.len() < 2 {
        return Err(failure("It needs at least two arguments."));
    }
    let types = (0..factors.len()).map(|index| factor_type(call, index)).collect::<Result<SmallVec<[_; 4]>, _>>()?;
    let row_type = arena.alloc(Type::Tuple(arena.slice(&types)));
    let is_set = factors.iter().any(|factor| matches!(factor.outer_type(), Type::Set(_)));
    let ty = arena.alloc(if is_set { Type::Set(row_type) } else { Type::List(row_type) });
    let product = if factors.iter().all(|factor| factor.has_known_length()) {
        let rows = combinations(call, &types)?;
        match is_set {
            _ if row_type.holds_any() => arena.convert(arena.tuple(rows), ty)?,
            true => arena.set(row_type, rows),
            false => arena.list(row_type, rows),
        }
    } else {
        arena.unknown_with_length(ty, product_length_bounds(factors).unwrap_or((0, u32::MAX)))
    };
    Ok(arena.mark(product, call.outer_marks()))
}

/// Every way to take one item of each argument. The last varies fastest.
fn combinations<'a>(call: &Call<'_, 'a>, types: &[&'a Type<'a>]) -> Result<&'a [Value<'a>], EvalError> {
    let arena = call.arena;
    let count =
        call.arguments.iter().fold(1usize, |count, factor| count.saturating_mul(factor.bare().children().len()));
    call.limits().check_items(count.saturating_mul(types.len() + 1))?;
    let converted =
        |(factor, &ty): (&Value<'a>, _)| arena.try_map(factor.bare().children(), |item| arena.convert(item, ty));
    let factors = call.arguments.iter().zip(types).map(converted).collect::<Result<SmallVec<[_; 4]>, _>>()?;
    Ok(arena.collect((0..count).map(|mut number| {
        let row = arena.slice(call.arguments);
        for (cell, factor) in row.iter_mut().zip(&factors).rev() {
            *cell = factor[number % factor.len()];
            number /= factor.len();
        }
        arena.tuple(row)
    })))
}

/// Terraform keeps bounds only while they are small.
fn product_length_bounds(factors: &[Value<'_>]) -> Option<(u32, u32)> {
    let max = factors.iter().try_fold(1, |product: u32, factor| {
        let max = match factor.bare() {
            Value::Unknown(unknown) if matches!(unknown.ty, Type::Tuple(_)) => unknown.ty.parts().len() as u32,
            Value::Set(_) if !factor.has_known_length() => return None,
            factor => factor.length_bounds().1,
        };
        (max <= 1024).then(|| product * max).filter(|&product| product <= 2048)
    })?;
    Some((max.min(1), max))
}
