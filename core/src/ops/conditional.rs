//! `condition ? then : otherwise`

use std::cmp::Ordering;

use super::operand;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::value::{Bound, Number, Refinement, Type, Unknown, Value};

/// The result takes its type and its marks from both arms.
pub fn conditional<'a>(
    arena: &Arena<'a>,
    condition: Value<'a>,
    then: Value<'a>,
    otherwise: Value<'a>,
) -> Result<Value<'a>, EvalError> {
    let common = common_type(arena, then, otherwise)?;
    if condition.is_null() {
        return Err(
            EvalError::new(Code::InvalidCondition, "The condition is null, and must be true or false.").at_operand(0)
        );
    }
    let result = if condition.is_known() {
        let holds =
            matches!(operand(arena, condition, &Type::Bool, Code::InvalidCondition, 0)?.bare(), Value::Bool(true));
        let (chosen, other, position) = if holds { (then, otherwise, 1) } else { (otherwise, then, 2) };
        match common {
            Common::Same => chosen,
            Common::Of(_) if !chosen.is_untyped() => chosen,
            Common::Unified(Type::List(Type::Any) | Type::Map(Type::Any)) if mixes_types(arena, chosen, other) => {
                return Err(inconsistent(then, otherwise).at_operand(position));
            }
            _ => operand(arena, chosen, common.ty(arena, then)?, Code::InconsistentConditionalResultTypes, position)?,
        }
    } else {
        either(arena, common.ty(arena, then)?, then.bare(), otherwise.bare())
    };
    Ok(arena.mark(result, condition.marks() | then.marks() | otherwise.marks()))
}

/// Against a list or map of no particular type, Terraform leaves the elements of a tuple or object unconverted.
fn mixes_types<'a>(arena: &Arena<'a>, chosen: Value<'a>, other: Value<'a>) -> bool {
    matches!(chosen.bare(), Value::Tuple(_) | Value::Object(_))
        && other.outer_type().element().is_some()
        && arena.list_of(chosen.bare().children()).is_none()
}

/// The type of the result. Walking an arm for its type is put off, since it is seldom needed.
#[derive(Clone, Copy)]
enum Common<'a> {
    Same,
    /// The other arm is a bare `null`.
    Of(Value<'a>),
    Unified(&'a Type<'a>),
}

impl<'a> Common<'a> {
    fn ty(self, arena: &Arena<'a>, then: Value<'a>) -> Result<&'a Type<'a>, EvalError> {
        let ty = match self {
            Common::Same => arena.type_of(then),
            Common::Of(arm) => arena.type_of(arm),
            Common::Unified(ty) => ty,
        };
        ty.check_size(arena.limits()).map(|()| ty)
    }
}

#[inline]
fn common_type<'a>(arena: &Arena<'a>, then: Value<'a>, otherwise: Value<'a>) -> Result<Common<'a>, EvalError> {
    match (then, otherwise) {
        (Value::Null(Type::Any), arm) | (arm, Value::Null(Type::Any)) => Ok(Common::Of(arm)),
        _ if then.is_untyped() || otherwise.is_untyped() => Ok(Common::Unified(&Type::Any)),
        _ if then.has_type_of(otherwise) => Ok(Common::Same),
        _ => arena
            .unify(&[arena.type_of(then), arena.type_of(otherwise)])
            .map(Common::Unified)
            .ok_or_else(|| inconsistent(then, otherwise)),
    }
}

#[cold]
fn inconsistent(then: Value<'_>, otherwise: Value<'_>) -> EvalError {
    let [then, otherwise] = [then, otherwise].map(|arm| arm.outer_type().kind_name());
    let detail = if then == otherwise {
        format!("Each result is {then}, but what they hold has no type in common.")
    } else {
        format!("The results have no type in common: the first is {then}, and the second is {otherwise}.")
    };
    EvalError::new(Code::InconsistentConditionalResultTypes, detail)
}

/// All that can be said of a value that is one of two.
fn either<'a>(arena: &Arena<'a>, ty: &'a Type<'a>, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let refinement = match (a.outer_type(), b.outer_type()) {
        _ if a.is_null() && b.is_null() => return Value::Null(ty),
        (Type::Number, Type::Number) => {
            let ([a_low, a_high], [b_low, b_high]) = (a.number_bounds(), b.number_bounds());
            Refinement::Between(
                arena.alloc([looser(a_low, b_low, Ordering::Less), looser(a_high, b_high, Ordering::Greater)]),
            )
        }
        (a_type, b_type) if a_type.element().is_some() && a_type == b_type => {
            let [a, b] = [a, b].map(|arm| match arm {
                Value::Unknown(unknown) => unknown.length_bounds(),
                _ if arm.is_null() || !arm.has_known_length() => (0, u32::MAX),
                _ => arm.length_bounds(),
            });
            Refinement::Length { min: a.0.min(b.0), max: a.1.max(b.1) }
        }
        _ => Refinement::None,
    };
    arena.refined(Unknown { not_null: a.is_never_null() && b.is_never_null(), refinement, ..Unknown::of(ty) })
}

fn looser<'a>(a: Option<Bound<'a>>, b: Option<Bound<'a>>, outwards: Ordering) -> Option<Bound<'a>> {
    let (a, b) = (a?, b?);
    Some(match Number::of(a.number).cmp(&Number::of(b.number)) {
        Ordering::Equal => Bound { inclusive: a.inclusive || b.inclusive, ..b },
        order if order == outwards => a,
        _ => b,
    })
}
