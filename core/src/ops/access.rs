//! Attributes, indexes and computed keys.

use smallvec::SmallVec;

use super::operand;
use crate::address::Quoted;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::value::{Marks, Refinement, Type, Unknown, Value};

/// `of.name`
#[inline]
pub fn attribute<'a>(arena: &Arena<'a>, of: Value<'a>, name: &'a str) -> Result<Value<'a>, EvalError> {
    let (bare, marks) = of.unmark();
    by_name(arena, bare, name).map(|found| arena.mark(found, marks)).ok_or_else(|| no_attribute(of, name))
}

#[inline]
fn by_name<'a>(arena: &Arena<'a>, of: Value<'a>, name: &str) -> Option<Value<'a>> {
    match of {
        Value::Object(record) | Value::Map(record) => record.get(name),
        Value::Unknown(Unknown { refinement: Refinement::Attributes(listed), .. }) => {
            Some(listed.get(name).unwrap_or(Value::DYNAMIC))
        }
        Value::Unknown(unknown) => match unknown.ty {
            Type::Any => Some(Value::DYNAMIC),
            Type::Map(element) => Some(arena.unknown(element)),
            Type::Object(object) => object.get(name).map(|ty| arena.unknown(ty)),
            _ => None,
        },
        _ => None,
    }
}

#[cold]
fn no_attribute(of: Value<'_>, name: &str) -> EvalError {
    let name = Quoted(name);
    let detail = match of.outer_type() {
        _ if of.is_null() => format!("This value is null, so it has no attribute {name}."),
        Type::Object(_) => format!("This object has no attribute {name}."),
        Type::Map(_) => format!("This map has no key {name}."),
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => {
            format!(
                "This is {}, which has no attributes. To read {name} from every item, put [*] before it.",
                of.kind_name()
            )
        }
        _ => format!("This is {}, so it has no attribute {name}.", of.kind_name()),
    };
    EvalError::new(Code::UnsupportedAttribute, detail)
}

/// `of[key]`
pub fn index<'a>(arena: &Arena<'a>, of: Value<'a>, key: Value<'a>) -> Result<Value<'a>, EvalError> {
    let (collection, marks) = of.unmark();
    if collection.is_null() {
        return Err(EvalError::new(Code::InvalidIndex, "This value is null, so it has no elements."));
    }
    if key.is_null() {
        return Err(EvalError::new(Code::InvalidIndex, "A key cannot be null.").at_operand(1));
    }
    let ty = collection.outer_type();
    let lists_attributes = matches!(collection, Value::Unknown(Unknown { refinement: Refinement::Attributes(_), .. }));
    let wanted = match ty {
        _ if key.is_untyped() || ty.is_any() && !lists_attributes => return Ok(arena.mark(Value::DYNAMIC, marks)),
        Type::List(_) | Type::Tuple(_) => &Type::Number,
        Type::Map(_) | Type::Object(_) | Type::Any => &Type::String,
        Type::Set(_) => {
            return Err(EvalError::new(
                Code::InvalidIndex,
                "The items of a set have no index. Go through them with a for expression, or convert the set with tolist.",
            ));
        }
        _ => {
            return Err(EvalError::new(
                Code::InvalidIndex,
                format!("This is {}, so it has no elements.", ty.kind_name()),
            ));
        }
    };
    let (key, key_marks) = operand(arena, key, wanted, Code::InvalidIndex, 1)?.unmark();
    if !key.is_known() || !collection.is_known() && ty.element().is_some() {
        return Ok(arena.mark(arena.unknown(ty.element().unwrap_or(&Type::Any)), marks));
    }
    let position = || usize::try_from(key.as_i64()?).ok();
    let found = match key {
        Value::Str(name) => by_name(arena, collection, name),
        _ if collection.is_known() => position().and_then(|position| collection.children().get(position).copied()),
        _ => position().and_then(|position| ty.parts().get(position)).map(|ty| arena.unknown(ty)),
    };
    let found = found.ok_or_else(|| no_element(collection, key, (marks | key_marks).is_empty()))?;
    // In Terraform the key's marks pass to an element, but not to an attribute.
    Ok(arena.mark(found, marks | key_marks.when(!matches!(ty, Type::Object(_) | Type::Any))))
}

#[cold]
fn no_element(collection: Value<'_>, key: Value<'_>, may_quote: bool) -> EvalError {
    let kind = collection.kind_name();
    let detail = match (key, collection.as_items()) {
        (Value::Str(name), _) if may_quote => format!("This is {kind} with no key {}.", Quoted(name)),
        (Value::Int(index), Some(items)) if may_quote => {
            format!("This is {kind} of length {}, so it has no index {index}.", items.len())
        }
        _ => format!("This is {kind} with no element at the given key."),
    };
    EvalError::new(Code::InvalidIndex, detail)
}

/// `{ (key) = value, ... }`. Keys and values alternate, and of equal keys the last wins.
pub fn computed_object<'a>(arena: &Arena<'a>, keys_and_values: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
    let (pairs, _) = keys_and_values.as_chunks();
    let mut entries = SmallVec::<[_; 16]>::with_capacity(pairs.len());
    let mut marks = Marks::NONE;
    for (index, &[key, value]) in pairs.iter().enumerate() {
        marks |= key.marks();
        match operand(arena, key, &Type::String, Code::InvalidKey, 2 * index)?.bare() {
            Value::Str(key) => entries.push((*key, value)),
            Value::Null(_) => {
                return Err(EvalError::new(Code::InvalidKey, "A key cannot be null.").at_operand(2 * index));
            }
            _ => {}
        }
    }
    Ok(if entries.len() == pairs.len() { arena.mark(arena.object_from(&mut entries), marks) } else { Value::DYNAMIC })
}
