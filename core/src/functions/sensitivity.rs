//! Functions on the sensitive and ephemeral marks.

use super::{Answer, Call, Function, Param, any};
use crate::arena::Arena;
use crate::value::{Marks, Type, Value};

const VALUE: &[Param] = &[any("value").allow_null().allow_unknown().allow_dynamic().allow_marked()];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("ephemeralasnull", VALUE, &Type::Any, |call| Ok(without_ephemeral(call.arena, call.arguments[0]))),
    Function::new("issensitive", VALUE, &Type::Bool, issensitive),
    Function::new("nonsensitive", VALUE, &Type::Any, nonsensitive),
    Function::new("sensitive", VALUE, &Type::Any, |call| Ok(call.arena.mark(call.arguments[0], Marks::SENSITIVE))),
];

fn issensitive<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let value = call.arguments[0];
    let sensitive = value.marks().is_sensitive();
    // An unknown may yet turn out to be sensitive.
    Ok(if sensitive || value.is_known() { Value::Bool(sensitive) } else { call.arena.unknown(&Type::Bool) })
}

fn nonsensitive<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (value, marks) = call.arguments[0].unmark();
    Ok(call.arena.mark(value, marks.without(Marks::SENSITIVE)))
}

fn without_ephemeral<'a>(arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
    if !value.deep_marks().is_ephemeral() {
        return value;
    }
    let (bare, marks) = value.unmark();
    let kept = match bare {
        Value::Unknown(unknown) => arena.unknown(unknown.ty),
        _ if marks.is_ephemeral() => Value::Null(arena.type_of(bare)),
        _ => arena.map_children(bare, |child| without_ephemeral(arena, child)),
    };
    arena.mark(kept, marks.without(Marks::EPHEMERAL))
}
