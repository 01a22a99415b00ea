//! Writing values and types.

use super::write_string;
use crate::arena::Arena;
use crate::value::{Number, Type, Value};

/// Writes `value`, which conforms to `ty`. Marks are left out, and unknowns and infinities become null.
pub fn write_typed<'a>(out: &mut Vec<u8>, arena: &Arena<'a>, value: Value<'a>, ty: &'a Type<'a>) {
    let value = value.bare();
    if ty.is_any() && !value.is_untyped() {
        let ty = arena.type_of(value);
        out.extend_from_slice(br#"{"value":"#);
        write_typed(out, arena, value, ty);
        out.extend_from_slice(br#","type":"#);
        write_type(out, ty);
        return out.push(b'}');
    }
    let part = |index: usize| ty.element().or_else(|| ty.parts().get(index).copied()).unwrap_or(&Type::Any);
    match value {
        Value::Bool(flag) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
        Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
        Value::Big(&big) if !Number::Big(big).is_infinite() => out.extend(Number::Big(big).to_string().bytes()),
        Value::Str(text) => write_string(out, text),
        Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
            write_each(out, b"[]", seq.items.iter().enumerate(), |out, (index, &item)| {
                write_typed(out, arena, item, part(index))
            });
        }
        Value::Map(record) | Value::Object(record) => {
            write_each(out, b"{}", record.entries().enumerate(), |out, (index, (key, item))| {
                write_string(out, key);
                out.push(b':');
                write_typed(out, arena, item, part(index));
            });
        }
        Value::Null(_) | Value::Big(_) | Value::Unknown(_) | Value::Marked(_) => out.extend_from_slice(b"null"),
    }
}

pub fn write_type(out: &mut Vec<u8>, ty: &Type<'_>) {
    out.extend_from_slice(match ty {
        Type::Any => br#""dynamic""#,
        Type::Bool => br#""bool""#,
        Type::Number => br#""number""#,
        Type::String => br#""string""#,
        Type::List(_) => br#"["list","#,
        Type::Set(_) => br#"["set","#,
        Type::Map(_) => br#"["map","#,
        Type::Tuple(_) => br#"["tuple","#,
        Type::Object(_) => br#"["object","#,
    });
    match ty {
        Type::Any | Type::Bool | Type::Number | Type::String => return,
        Type::List(element) | Type::Set(element) | Type::Map(element) => write_type(out, element),
        Type::Tuple(types) => write_each(out, b"[]", types.iter(), |out, ty| write_type(out, ty)),
        Type::Object(object) => {
            write_each(out, b"{}", object.keys.iter().zip(object.types), |out, (key, ty)| {
                write_string(out, key);
                out.push(b':');
                write_type(out, ty);
            });
            if object.optional.iter().any(Option::is_some) {
                out.push(b',');
                let optional = (0..object.keys.len()).filter(|&index| object.is_optional(index));
                write_each(out, b"[]", optional, |out, index| write_string(out, object.keys[index]));
            }
        }
    }
    out.push(b']');
}

fn write_each<T>(
    out: &mut Vec<u8>,
    brackets: &[u8; 2],
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(brackets[0]);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(brackets[1]);
}
