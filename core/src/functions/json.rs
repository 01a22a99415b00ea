//! `jsonencode` and `jsondecode`.

use super::string::known_prefix;
use super::text::Text;
use super::{Answer, Call, Function, Param, any, bad_argument, failure, string};
use crate::diagnostic::EvalError;
use crate::value::{Number, Type, Value, json};

const VALUE: Param = any("val").allow_null().allow_unknown().allow_dynamic();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::generic("jsondecode", &[string("str")], decoded_type, |call| {
        json::decode_implied(call.arena, call.str(0))
    }),
    Function::new("jsonencode", &[VALUE], &Type::String, jsonencode).not_null(),
];

/// The first character of an unknown text can settle its type.
fn decoded_type<'a>(call: &Call<'_, 'a>) -> Result<&'a Type<'a>, EvalError> {
    match known_prefix(call.arguments[0]).trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(&Type::Any),
        Some('"') => Ok(&Type::String),
        Some('t' | 'f') => Ok(&Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(&Type::Number),
        Some(_) => Err(bad_argument(0, "It starts with a character that no JSON value starts with.")),
    }
}

fn jsonencode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let value = call.arguments[0];
    if !value.holds_unknown() {
        return call.build(|out| write(out, value));
    }
    Ok(call.arena.unknown_starting_with(match value.outer_type() {
        _ if !value.is_never_null() => "",
        Type::String => "\"",
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
        Type::Map(_) | Type::Object(_) => "{",
        Type::Any | Type::Bool | Type::Number => "",
    }))
}

/// Writes a value that is wholly known and has no marks.
pub(super) fn write(out: &mut Text, value: Value<'_>) -> Result<(), EvalError> {
    match value {
        Value::Bool(truth) => out.push(if truth { "true" } else { "false" }),
        Value::Int(whole) => out.push_int(whole),
        Value::Big(&big) if Number::Big(big).is_infinite() => return Err(failure("JSON has no infinity.")),
        Value::Big(&big) => write!(out, "{}", Number::Big(big)),
        Value::Str(text) => json::write_string(&mut out.bytes, text),
        Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
            out.push("[");
            for (index, &item) in seq.items.iter().enumerate() {
                out.push(if index == 0 { "" } else { "," });
                write(out, item)?;
            }
            out.push("]");
        }
        Value::Map(record) | Value::Object(record) => {
            out.push("{");
            for (index, (key, item)) in record.entries().enumerate() {
                out.push(if index == 0 { "" } else { "," });
                json::write_string(&mut out.bytes, key);
                out.push(":");
                write(out, item)?;
            }
            out.push("}");
        }
        Value::Null(_) | Value::Unknown(_) | Value::Marked(_) => out.push("null"),
    }
    out.check_length()
}
