//! `encode_expr`, `encode_tfvars` and `decode_tfvars`.

use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::functions::literal;
use crate::host::Syntax;
use crate::provider::{FunctionSchema, Parameter};
use crate::value::{Refinement, Type, Unknown, Value};

static ENCODE: FunctionSchema<'static> = FunctionSchema {
    parameters: &[Parameter { name: "value", ty: &Type::Any, allow_null: false, allow_unknown: true }],
    variadic: None,
    returns: &Type::String,
};

static DECODE: FunctionSchema<'static> = FunctionSchema {
    parameters: &[Parameter { name: "src", ty: &Type::String, allow_null: false, allow_unknown: false }],
    variadic: None,
    returns: &Type::Any,
};

const SOME_TEXT: Unknown<'static> = Unknown::of(&Type::String).not_null();

pub(super) fn schema(name: &str) -> Option<&'static FunctionSchema<'static>> {
    match name {
        "encode_expr" | "encode_tfvars" => Some(&ENCODE),
        "decode_tfvars" => Some(&DECODE),
        _ => None,
    }
}

pub(super) fn call<'a>(
    arena: &Arena<'a>,
    syntax: &dyn Syntax,
    name: &str,
    arguments: &[Value<'a>],
) -> Result<Value<'a>, EvalError> {
    match (name, arguments) {
        ("encode_expr", &[value]) if !value.is_null() => Ok(encode_expr(arena, value)),
        ("encode_tfvars", &[value]) if !value.is_null() => encode_tfvars(arena, value),
        ("decode_tfvars", [Value::Str(text)]) => syntax.variables(arena, text),
        ("decode_tfvars", [Value::Unknown(_)]) => Ok(Value::DYNAMIC),
        _ => Err(invalid(format!("{name} takes one argument, which cannot be null."))),
    }
}

fn encode_expr<'a>(arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
    if !value.holds_unknown() {
        let mut text = String::new();
        literal::write(&mut text, value);
        return arena.string(&text);
    }
    // Unless the value may be null, its type decides the first character.
    let refinement = match arena.type_of(value) {
        _ if matches!(value, Value::Unknown(Unknown { not_null: false, .. })) => Refinement::None,
        Type::String => Refinement::Prefix(&"\""),
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => Refinement::Prefix(&"["),
        Type::Map(_) | Type::Object(_) => Refinement::Prefix(&"{"),
        Type::Any | Type::Bool | Type::Number => Refinement::None,
    };
    Value::Unknown(arena.alloc(Unknown { refinement, ..SOME_TEXT }))
}

fn encode_tfvars<'a>(arena: &Arena<'a>, value: Value<'a>) -> Result<Value<'a>, EvalError> {
    if value.holds_unknown() {
        return Ok(Value::Unknown(&SOME_TEXT));
    }
    let Some(record) = value.as_record() else {
        return Err(invalid(format!("encode_tfvars needs an object or a map, but this is {}.", value.kind_name())));
    };
    if !record.keys.iter().all(|key| literal::is_identifier(key)) {
        return Err(invalid("Each key given to encode_tfvars must be a valid variable name.".to_owned()));
    }
    let mut text = String::new();
    literal::write_attributes(&mut text, record);
    Ok(arena.string(&text))
}

fn invalid(detail: String) -> EvalError {
    EvalError::new(Code::InvalidFunctionArgument, detail)
}
