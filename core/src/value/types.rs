//! Types and type constraints.

use std::{fmt, ptr};

use super::{Seq, Shape, Value};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::limits::{Limit, Limits};

/// Always handled as `&'a Type<'a>`; `&Type::String` and its like are static.
#[derive(Clone, Copy, Debug)]
pub enum Type<'a> {
    /// `any` in a constraint; in a value's type, a type that is not known.
    Any,
    Bool,
    Number,
    String,
    List(&'a Type<'a>),
    Set(&'a Type<'a>),
    Map(&'a Type<'a>),
    Tuple(&'a [&'a Type<'a>]),
    Object(ObjectType<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct ObjectType<'a> {
    pub keys: Shape<'a>,
    pub types: &'a [&'a Type<'a>],
    /// Empty but in a constraint with `optional()`. There, each optional attribute has its default, or a null.
    pub optional: &'a [Option<Value<'a>>],
}

impl<'a> ObjectType<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Type<'a>> {
        self.keys.binary_search(&key).ok().map(|index| self.types[index])
    }

    pub fn is_optional(&self, index: usize) -> bool {
        self.optional.get(index).is_some_and(Option::is_some)
    }
}

/// Shapes are usually shared, so most comparisons end at the pointers.
#[inline]
pub(crate) fn same_shape(a: Shape<'_>, b: Shape<'_>) -> bool {
    ptr::eq(a, b) || a == b
}

/// Which attributes are optional makes no difference: that is no part of any value's type.
impl PartialEq for Type<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Type::String, Type::String) | (Type::Number, Type::Number) => true,
            _ => ptr::eq(self, other) || self.is_same_kind(other) && self.parts() == other.parts(),
        }
    }
}

impl<'a> Type<'a> {
    /// The element type of a list, set or map.
    #[inline]
    pub fn element(&self) -> Option<&'a Type<'a>> {
        if let Type::List(element) | Type::Set(element) | Type::Map(element) = self { Some(element) } else { None }
    }

    #[inline]
    pub(crate) fn is_any(&self) -> bool {
        matches!(self, Type::Any)
    }

    #[inline]
    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// The types directly inside this one.
    #[inline]
    pub fn parts(&self) -> &[&'a Type<'a>] {
        match self {
            Type::Any | Type::Bool | Type::Number | Type::String => &[],
            Type::List(element) | Type::Set(element) | Type::Map(element) => std::slice::from_ref(element),
            Type::Tuple(types) | Type::Object(ObjectType { types, .. }) => types,
        }
    }

    /// Whether the two differ at most in their [parts](Self::parts), which then pair up.
    #[inline]
    pub(super) fn is_same_kind(&self, other: &Self) -> bool {
        match (self, other) {
            (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
            (Type::Object(a), Type::Object(b)) => same_shape(a.keys, b.keys),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether `any` appears at any depth.
    pub fn holds_any(&self) -> bool {
        self.is_any() || self.parts().iter().any(|part| part.holds_any())
    }

    /// Types share their parts as values do, but one that only a null or an unknown has adds nothing to its weight.
    pub(crate) fn check_size(&self, limits: &Limits) -> Result<(), EvalError> {
        fn visit(ty: &Type<'_>, limits: &Limits, depth: usize, visited: &mut usize) -> Result<(), EvalError> {
            *visited += 1;
            limits.check_items(*visited)?;
            limits.check(Limit::Nesting, depth)?;
            ty.parts().iter().try_for_each(|part| visit(part, limits, depth + 1, visited))
        }
        visit(self, limits, 0, &mut 0)
    }

    pub(super) fn holds_optional(&self) -> bool {
        matches!(self, Type::Object(object) if !object.optional.is_empty())
            || self.parts().iter().any(|part| part.holds_optional())
    }

    /// Whether this is `constraint` with each `any` replaced by some type.
    pub(crate) fn conforms_to(&self, constraint: &Self) -> bool {
        constraint.is_any()
            || self.is_same_kind(constraint)
                && self.parts().iter().zip(constraint.parts()).all(|(part, wanted)| part.conforms_to(wanted))
    }

    /// For messages: "a string", "a tuple".
    pub fn kind_name(&self) -> &'static str {
        match self {
            Type::Any => "a value of unknown type",
            Type::Bool => "a bool",
            Type::Number => "a number",
            Type::String => "a string",
            Type::List(_) => "a list",
            Type::Set(_) => "a set",
            Type::Map(_) => "a map",
            Type::Tuple(_) => "a tuple",
            Type::Object(_) => "an object",
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index| if index == 0 { "" } else { ", " };
        match self {
            Type::Any => f.write_str("any"),
            Type::Bool => f.write_str("bool"),
            Type::Number => f.write_str("number"),
            Type::String => f.write_str("string"),
            Type::List(element) => write!(f, "list({element})"),
            Type::Set(element) => write!(f, "set({element})"),
            Type::Map(element) => write!(f, "map({element})"),
            Type::Tuple(types) => {
                f.write_str("tuple([")?;
                types.iter().enumerate().try_for_each(|(index, ty)| write!(f, "{}{ty}", separator(index)))?;
                f.write_str("])")
            }
            Type::Object(object) => {
                f.write_str("object({")?;
                for (index, (key, ty)) in object.keys.iter().zip(object.types).enumerate() {
                    let (open, close) = if object.is_optional(index) { ("optional(", ")") } else { ("", "") };
                    write!(f, "{}{key} = {open}{ty}{close}", separator(index))?;
                }
                f.write_str("})")
            }
        }
    }
}

impl<'a> Value<'a> {
    /// The value's type, but with no parts if it is a known tuple or object. Takes constant time.
    #[inline]
    pub fn outer_type(self) -> Type<'a> {
        match self {
            Value::Null(ty) => *ty,
            Value::Bool(_) => Type::Bool,
            Value::Int(_) | Value::Big(_) => Type::Number,
            Value::Str(_) => Type::String,
            Value::List(seq) => Type::List(seq.element),
            Value::Set(seq) => Type::Set(seq.element),
            Value::Map(record) => Type::Map(record.element),
            Value::Tuple(_) => Type::Tuple(&[]),
            Value::Object(_) => Type::Object(ObjectType { keys: &[], types: &[], optional: &[] }),
            Value::Unknown(unknown) => *unknown.ty,
            Value::Marked(marked) => marked.value.outer_type(),
        }
    }

    /// For messages: "a string", "a tuple", "null".
    pub fn kind_name(self) -> &'static str {
        if self.is_null() { "null" } else { self.outer_type().kind_name() }
    }

    /// Whether this is a bare `null`, or an unknown of unknown type.
    #[inline]
    pub(crate) fn is_untyped(self) -> bool {
        self.outer_type().is_any()
    }

    /// Whether the value's type is exactly `ty`. Unlike [`Arena::type_of`], this allocates nothing.
    #[inline]
    pub(crate) fn has_type(self, ty: &Type<'a>) -> bool {
        match (self, ty) {
            (Value::Str(_), Type::String) | (Value::Int(_), Type::Number) | (Value::Bool(_), Type::Bool) => true,
            _ => self.has_other_type(ty),
        }
    }

    fn has_other_type(self, ty: &Type<'a>) -> bool {
        let all = |values: &[Self]| values.iter().zip(ty.parts()).all(|(value, ty)| value.has_type(ty));
        match (self.bare(), ty) {
            (Value::Tuple(seq), Type::Tuple(types)) => seq.items.len() == types.len() && all(seq.items),
            (Value::Object(record), Type::Object(object)) => same_shape(record.keys, object.keys) && all(record.values),
            (Value::Map(record), Type::Map(element)) => record.element == *element,
            (Value::Unknown(unknown), _) => unknown.ty == ty,
            (value, _) => value.outer_type() == *ty,
        }
    }

    /// Whether the two have the same type. Allocates nothing.
    pub(crate) fn has_type_of(self, other: Self) -> bool {
        let all = |a: &[Self], b: &[Self]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.has_type_of(*b));
        match (self.bare(), other.bare()) {
            (a, b) if a.is_same_handle(b) => true,
            (Value::Tuple(a), Value::Tuple(b)) => all(a.items, b.items),
            (Value::Object(a), Value::Object(b)) => same_shape(a.keys, b.keys) && all(a.values, b.values),
            (whole @ (Value::Tuple(_) | Value::Object(_)), other) | (other, whole) => {
                whole.has_type(&other.outer_type())
            }
        }
    }
}

impl<'a> Arena<'a> {
    pub fn object_type(&self, keys: Shape<'a>, types: &'a [&'a Type<'a>]) -> &'a Type<'a> {
        self.alloc(Type::Object(ObjectType { keys, types, optional: &[] }))
    }

    /// A type of the same kind as `like`, made of `parts`, with no optional attributes of its own.
    pub(super) fn with_parts(&self, like: &'a Type<'a>, parts: &'a [&'a Type<'a>]) -> &'a Type<'a> {
        match like {
            Type::Any | Type::Bool | Type::Number | Type::String => like,
            Type::List(_) => self.alloc(Type::List(parts[0])),
            Type::Set(_) => self.alloc(Type::Set(parts[0])),
            Type::Map(_) => self.alloc(Type::Map(parts[0])),
            Type::Tuple(_) => self.alloc(Type::Tuple(parts)),
            Type::Object(object) => self.object_type(object.keys, parts),
        }
    }

    /// The type of the values that fit the constraint `ty`.
    pub(crate) fn without_optional(&self, ty: &'a Type<'a>) -> &'a Type<'a> {
        if !ty.holds_optional() {
            return ty;
        }
        self.with_parts(ty, self.collect(ty.parts().iter().map(|part| self.without_optional(part))))
    }

    /// Tuples and objects do not store their type, so for them this walks the value.
    pub fn type_of(&self, value: Value<'a>) -> &'a Type<'a> {
        let types_of = |values: &[Value<'a>]| &*self.collect(values.iter().map(|&value| self.type_of(value)));
        match value {
            Value::Null(ty) => ty,
            Value::Bool(_) => &Type::Bool,
            Value::Int(_) | Value::Big(_) => &Type::Number,
            Value::Str(_) => &Type::String,
            Value::List(Seq { element: Type::String, .. }) => &Type::List(&Type::String),
            Value::List(Seq { element: Type::Number, .. }) => &Type::List(&Type::Number),
            Value::List(seq) => self.alloc(Type::List(seq.element)),
            Value::Set(seq) => self.alloc(Type::Set(seq.element)),
            Value::Map(record) => self.alloc(Type::Map(record.element)),
            Value::Tuple(seq) => self.alloc(Type::Tuple(types_of(seq.items))),
            Value::Object(record) => self.object_type(record.keys, types_of(record.values)),
            Value::Unknown(unknown) => unknown.ty,
            Value::Marked(marked) => self.type_of(marked.value),
        }
    }
}
