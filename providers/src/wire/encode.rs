//! Values to msgpack, in the shape that a schema's type gives them.

use rmp::encode::{self as put, ByteBuf};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Code;
use tfwave_core::value::{Number, Refinement, Type, Unknown, Value, json};

use super::messages::DynamicValue;
use super::{PluginError, refined};

/// The longest string prefix that servers accept.
const MAX_PREFIX: usize = 256;

pub fn encode<'a>(arena: &Arena<'a>, value: Value<'a>, ty: &Type<'a>) -> Result<DynamicValue, PluginError> {
    let mut out = ByteBuf::new();
    match write(&mut out, arena, value, ty) {
        Some(()) => Ok(DynamicValue { msgpack: out.into_vec().into(), ..DynamicValue::default() }),
        None => Err(PluginError::new(Code::ValueDoesNotFitSchema, "This is a bug in tfwave. Please report it.")),
    }
}

fn write<'a>(out: &mut ByteBuf, arena: &Arena<'a>, value: Value<'a>, ty: &Type<'a>) -> Option<()> {
    let value = value.bare();
    if let Type::Any = ty {
        let actual = arena.type_of(value);
        if !matches!(actual, Type::Any) {
            let mut text = Vec::new();
            json::write_type(&mut text, actual);
            put::write_array_len(out, 2).ok()?;
            put::write_bin(out, &text).ok()?;
            return write(out, arena, value, actual);
        }
    }
    match (value, ty) {
        (Value::Null(_), _) => put::write_nil(out).ok(),
        (Value::Unknown(unknown), _) => write_unknown(out, unknown),
        (Value::Bool(flag), Type::Bool) => put::write_bool(out, flag).ok(),
        (Value::Int(_) | Value::Big(_), Type::Number) => write_number(out, value),
        (Value::Str(text), Type::String) => put::write_str(out, text).ok(),
        (_, Type::List(element) | Type::Set(element)) => {
            let items = value.as_items()?;
            put::write_array_len(out, items.len() as u32).ok()?;
            items.iter().try_for_each(|&item| write(out, arena, item, element))
        }
        (_, Type::Tuple(types)) => {
            let items = value.as_items().filter(|items| items.len() == types.len())?;
            put::write_array_len(out, items.len() as u32).ok()?;
            items.iter().zip(*types).try_for_each(|(&item, ty)| write(out, arena, item, ty))
        }
        (_, Type::Map(element)) => write_entries(out, arena, value, |_| element),
        (Value::Object(record), Type::Object(object)) if record.keys == object.keys => {
            write_entries(out, arena, value, |index| object.types[index])
        }
        _ => None,
    }
}

fn write_entries<'a>(
    out: &mut ByteBuf,
    arena: &Arena<'a>,
    value: Value<'a>,
    type_at: impl Fn(usize) -> &'a Type<'a>,
) -> Option<()> {
    let entries = value.as_record()?.entries();
    put::write_map_len(out, entries.len() as u32).ok()?;
    entries.enumerate().try_for_each(|(index, (key, value))| {
        put::write_str(out, key).ok()?;
        write(out, arena, value, type_at(index))
    })
}

fn write_number(out: &mut ByteBuf, value: Value<'_>) -> Option<()> {
    if let Value::Int(whole) = value {
        return put::write_sint(out, whole).ok().map(drop);
    }
    let number = Number::of(value)?;
    let float = number.to_f64();
    let is_exact = Number::from_f64(float).is_some_and(|rounded| rounded.cmp(&number).is_eq());
    if is_exact && (float.is_infinite() || float.fract() != 0.0) {
        put::write_f64(out, float).ok()
    } else {
        put::write_str(out, &number.to_string()).ok()
    }
}

fn write_unknown(out: &mut ByteBuf, unknown: &Unknown<'_>) -> Option<()> {
    let mut entries = ByteBuf::new();
    let mut count = 0;
    let mut key = |entries: &mut ByteBuf, key| {
        count += 1;
        put::write_uint(entries, key).ok()
    };
    if unknown.not_null && !matches!(unknown.ty, Type::Any) {
        key(&mut entries, refined::IS_NULL)?;
        put::write_bool(&mut entries, false).ok()?;
    }
    match unknown.refinement {
        Refinement::Prefix(prefix) if prefix.len() <= MAX_PREFIX => {
            key(&mut entries, refined::PREFIX)?;
            put::write_str(&mut entries, prefix).ok()?;
        }
        Refinement::Between(bounds) => {
            for (name, bound) in [refined::LOWER_BOUND, refined::UPPER_BOUND].into_iter().zip(bounds) {
                // A bound of many digits would make the extension longer than servers accept.
                let Some(bound) = bound.filter(|bound| matches!(bound.number, Value::Int(_))) else { continue };
                key(&mut entries, name)?;
                put::write_array_len(&mut entries, 2).ok()?;
                write_number(&mut entries, bound.number)?;
                put::write_bool(&mut entries, bound.inclusive).ok()?;
            }
        }
        Refinement::Length { min, max } => {
            for (name, length, unbounded) in [(refined::MIN_LENGTH, min, 0), (refined::MAX_LENGTH, max, u32::MAX)] {
                if length != unbounded {
                    key(&mut entries, name)?;
                    put::write_uint(&mut entries, length.into()).ok()?;
                }
            }
        }
        _ => {}
    }
    if count == 0 {
        put::write_ext_meta(out, 1, 0).ok()?;
        out.as_mut_vec().push(0);
    } else {
        put::write_ext_meta(out, 1 + entries.as_slice().len() as u32, refined::EXTENSION).ok()?;
        put::write_map_len(out, count).ok()?;
        out.as_mut_vec().extend(entries.as_slice());
    }
    Some(())
}
