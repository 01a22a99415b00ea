//! Functions that convert between types.

use super::{Answer, Call, Function, Param, any, bad_argument, failure};
use crate::diagnostic::EvalError;
use crate::value::Type;

const VALUE: Param = any("v").allow_null().allow_unknown().allow_dynamic().allow_marked();

/// The type arrives as a null of that type.
const CONVERT: &[Param] = &[any("value").allow_null().allow_dynamic(), any("type").allow_null().allow_dynamic()];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::generic("convert", CONVERT, convert_type, convert),
    Function::new("tobool", &[VALUE], &Type::Bool, |call| to(call, &Type::Bool)),
    Function::new("tolist", &[VALUE], &Type::List(&Type::Any), |call| to(call, &Type::List(&Type::Any))),
    Function::new("tomap", &[VALUE], &Type::Map(&Type::Any), |call| to(call, &Type::Map(&Type::Any))),
    Function::new("tonumber", &[VALUE], &Type::Number, |call| to(call, &Type::Number)),
    Function::new("toset", &[VALUE], &Type::Set(&Type::Any), |call| to(call, &Type::Set(&Type::Any))),
    Function::new("tostring", &[VALUE], &Type::String, |call| to(call, &Type::String)),
    Function::new("list", &[], &Type::Any, |_| Err(failure("Terraform has removed it: write tolist([...]).")))
        .variadic(VALUE),
    Function::new("map", &[], &Type::Any, |_| Err(failure("Terraform has removed it: write tomap({...}).")))
        .variadic(VALUE),
];

fn to<'a>(call: &Call<'_, 'a>, ty: &'a Type<'a>) -> Answer<'a> {
    match call.arguments[0] {
        value if value.is_known() => call.arena.convert(value, ty).map_err(|error| error.at_operand(0)),
        // Terraform keeps none of an unknown's refinements.
        value if call.arena.converts(call.type_of(0), ty) => Ok(call.arena.mark(call.arena.unknown(ty), value.marks())),
        value => Err(bad_argument(0, format!("It is {}, which does not convert to {ty}.", value.kind_name()))),
    }
}

fn convert_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    Ok(call.arena.without_optional(call.type_of(1)))
}

/// Unlike a variable, this converts before it fills in the defaults.
fn convert<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let arena = call.arena;
    let ty = call.type_of(1);
    arena
        .convert(call.arguments[0], ty)
        .and_then(|value| arena.constrain(value, ty))
        .map_err(|error| error.at_operand(0))
}
