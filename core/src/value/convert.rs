//! Converting a value to a type.

use smallvec::SmallVec;

use super::types::same_shape;
use super::{Number, ObjectType, PathStep, Record, Refinement, Seq, Type, Unknown, Value};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};

/// Why a conversion failed, and where in the value.
struct Mismatch {
    path: String,
    /// Or the limit that was passed.
    reason: Result<String, EvalError>,
}

type Converted<T> = Result<T, Box<Mismatch>>;
type Items<'a> = SmallVec<[Value<'a>; 16]>;

#[cold]
fn mismatch(reason: impl Into<String>) -> Box<Mismatch> {
    Box::new(Mismatch { path: String::new(), reason: Ok(reason.into()) })
}

#[cold]
fn wrong_kind(found: &Type<'_>, wanted: &Type<'_>) -> Box<Mismatch> {
    if found.kind_name() == wanted.kind_name() || found.element().is_some() && wanted.element().is_some() {
        return mismatch(format!("{wanted} is required, not {found}"));
    }
    mismatch(format!("{} is required, not {}", wanted.kind_name(), found.kind_name()))
}

#[cold]
fn no_common_type() -> Box<Mismatch> {
    mismatch("all the elements must have the same type")
}

impl Mismatch {
    #[cold]
    fn inside(mut self: Box<Self>, collection: Value<'_>, index: usize) -> Box<Self> {
        let step =
            collection.as_record().map_or(PathStep::Index(index as i64), |record| PathStep::Key(record.keys[index]));
        self.path.insert_str(0, &step.to_string());
        self
    }

    #[cold]
    fn into_error(self) -> EvalError {
        let Self { path, reason } = self;
        let place = if path.is_empty() { "The value".to_owned() } else { format!("The element at {path}") };
        reason.map_or_else(
            |limit| limit,
            |why| EvalError::new(Code::UnsuitableValue, format!("{place} does not fit: {why}.")),
        )
    }
}

impl<'a> Arena<'a> {
    /// Converts `value` to `ty`, keeping marks and traces. If nothing changes, the result is the same handle.
    #[inline]
    pub fn convert(&self, value: Value<'a>, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
        self.converted(value, ty).map_err(|mismatch| mismatch.into_error())
    }

    /// A list of `items`, which are not converted: `None` unless all those that have a type have the same one.
    pub(crate) fn list_of(&self, items: &[Value<'a>]) -> Option<Value<'a>> {
        let items = self.slice(items);
        self.settle_element_type(items, false).ok().map(|element| self.list(element, items))
    }

    #[inline]
    fn converted(&self, value: Value<'a>, ty: &'a Type<'a>) -> Converted<Value<'a>> {
        match (value, ty) {
            (_, Type::Any)
            | (Value::Str(_), Type::String)
            | (Value::Int(_) | Value::Big(_), Type::Number)
            | (Value::Bool(_), Type::Bool) => Ok(value),
            _ => self.convert_otherwise(value, ty),
        }
    }

    fn convert_otherwise(&self, value: Value<'a>, ty: &'a Type<'a>) -> Converted<Value<'a>> {
        match (value, ty) {
            (Value::Marked(marked), _) => match self.converted(marked.value, ty) {
                Ok(inner) if inner.is_same_handle(marked.value) => Ok(value),
                Ok(inner) => Ok(self.mark(inner, marked.marks)),
                // The path and the reason could name its keys.
                Err(inner) if inner.reason.is_ok() => Err(mismatch(format!("{ty} is required"))),
                limit => limit,
            },
            (Value::Null(from), _) if from == ty => Ok(value),
            (Value::Null(from), _) => Ok(Value::Null(self.converted_type(from, ty)?)),
            (Value::Unknown(unknown), _) if unknown.ty == ty => Ok(value),
            (Value::Unknown(unknown), _) => self.convert_unknown(unknown, ty),

            (Value::Bool(flag), Type::String) => Ok(Value::Str(if flag { &"true" } else { &"false" })),
            (Value::Int(int), Type::String) => Ok(self.shared_string(self.str(itoa::Buffer::new().format(int)))),
            (Value::Big(big), Type::String) => Ok(self.string(&Number::Big(*big).to_string())),
            (Value::Str(text), Type::Number) => (self.parse_number(text))
                .map_err(|limit| Box::new(Mismatch { path: String::new(), reason: Err(limit) }))?
                .ok_or_else(|| mismatch("a number is required, and this string does not spell one")),
            (Value::Str(&("true" | "1")), Type::Bool) => Ok(Value::Bool(true)),
            (Value::Str(&("false" | "0")), Type::Bool) => Ok(Value::Bool(false)),
            (Value::Str(_), Type::Bool) => Err(mismatch(r#"a bool is required, and this is not "true" or "false""#)),

            (Value::List(seq), Type::List(element)) | (Value::Set(seq), Type::Set(element))
                if seq.element == *element || seq.element.conforms_to(element) && value.deep_marks().is_empty() =>
            {
                Ok(value)
            }
            (Value::Map(record), Type::Map(element)) if record.element.conforms_to(element) => Ok(value),
            (Value::Tuple(seq), Type::List(element)) if are_plain(seq.items, element) => {
                Ok(Value::List(self.alloc(Seq { element, ..*seq })))
            }
            (Value::Object(record), Type::Map(element)) if are_plain(record.values, element) => {
                Ok(Value::Map(self.alloc(Record { element, ..*record })))
            }
            (Value::Set(seq), Type::List(_)) if !value.has_known_length() => {
                self.converted_type(self.type_of(value), ty)?;
                // Terraform leaves the element type as it was, too.
                Ok(self.refined(Unknown {
                    trace: value.first_trace(),
                    ..Unknown::of(self.alloc(Type::List(seq.element)))
                }))
            }
            (Value::List(_) | Value::Set(_) | Value::Tuple(_), Type::List(element) | Type::Set(element))
            | (Value::Map(_) | Value::Object(_), Type::Map(element)) => self.convert_to_collection(value, ty, element),
            (Value::Tuple(seq), Type::Tuple(types)) if seq.items.len() == types.len() => {
                let items = self.convert_children(value, |index| types[index])?;
                Ok(if are_same(&items, seq.items) { value } else { self.tuple(self.slice(&items)) })
            }
            (Value::Tuple(_), Type::Tuple(types)) => {
                Err(mismatch(format!("a tuple of length {} is required", types.len())))
            }
            (Value::Object(record) | Value::Map(record), Type::Object(object)) => {
                if let Value::Map(_) = value {
                    self.converted_type(self.type_of(value), ty)?;
                }
                self.convert_to_object(value, record, object)
            }
            _ => Err(wrong_kind(&value.outer_type(), ty)),
        }
    }

    fn converted_type(&self, from: &'a Type<'a>, to: &'a Type<'a>) -> Converted<&'a Type<'a>> {
        if self.converts(from, to) { Ok(self.resolve_any(from, to)) } else { Err(wrong_kind(from, to)) }
    }

    fn convert_unknown(&self, unknown: &Unknown<'a>, to: &'a Type<'a>) -> Converted<Value<'a>> {
        if let (Refinement::Attributes(listed), Type::Object(object)) = (unknown.refinement, to) {
            let unlisted = self.refined(Unknown { trace: unknown.trace, ..Unknown::of(&Type::Any) });
            let values = self.collect(object.keys.iter().map(|key| listed.get(key).unwrap_or(unlisted)));
            return self.converted(self.object(object.keys, values), to);
        }
        let ty = self.converted_type(unknown.ty, to)?;
        let (min, max) = match unknown.ty {
            Type::Tuple(types) | Type::Object(ObjectType { types, .. }) => (types.len() as u32, types.len() as u32),
            _ => unknown.length_bounds(),
        };
        let refinement = match ty {
            Type::List(_) | Type::Map(_) => Refinement::Length { min, max },
            Type::Set(_) => Refinement::Length { min: min.min(1), max },
            _ => Refinement::None,
        };
        Ok(self.refined(Unknown { ty, refinement, ..*unknown }))
    }

    fn convert_children(&self, value: Value<'a>, type_at: impl Fn(usize) -> &'a Type<'a>) -> Converted<Items<'a>> {
        let mut items = Items::from_slice(value.children());
        for (index, item) in items.iter_mut().enumerate() {
            *item = self.converted(*item, type_at(index)).map_err(|mismatch| mismatch.inside(value, index))?;
        }
        Ok(items)
    }

    fn convert_to_collection(&self, value: Value<'a>, to: &'a Type<'a>, wanted: &'a Type<'a>) -> Converted<Value<'a>> {
        let is_tuple = matches!(value, Value::Tuple(_));
        let wanted = match value.outer_type().element() {
            Some(own) if wanted.is_any() => own,
            Some(own) if !self.converts(own, wanted) => return Err(wrong_kind(&value.outer_type(), to)),
            None if wanted.is_any() && !value.children().is_empty() => self
                .unify_values(value.children())
                .filter(|common| !is_tuple || !common.is_any() || value.children().iter().all(|item| item.is_untyped()))
                .ok_or_else(no_common_type)?,
            _ => wanted,
        };
        let mut items = self.convert_children(value, |_| wanted)?;
        let element = if wanted.holds_any() && !items.is_empty() {
            let may_unify = if let Type::Map(_) = to {
                !wanted.is_any() && !matches!(wanted, Type::Tuple(_))
            } else {
                is_tuple && matches!(to, Type::List(_))
            };
            self.settle_element_type(&mut items, may_unify)?
        } else {
            self.without_optional(wanted)
        };
        if matches!(to, Type::Set(_)) || matches!(value, Value::List(_) | Value::Set(_)) {
            unmark_nulls(&mut items);
        }
        let stored = || if are_same(&items, value.children()) { value.children() } else { self.slice(&items) };
        Ok(match (to, value.as_record()) {
            (_, Some(record)) => self.map(element, record.keys, stored()),
            (Type::Set(_), _) => self.set(element, &items),
            _ => self.list(element, stored()),
        })
    }

    /// Gives one type to items that were converted to a type with `any` in it, and so may still differ.
    fn settle_element_type(&self, items: &mut [Value<'a>], may_unify: bool) -> Converted<&'a Type<'a>> {
        if may_unify {
            let common = self.unify_values(items).ok_or_else(no_common_type)?;
            for item in items.iter_mut() {
                *item = self.converted(*item, common)?;
            }
        }
        let element = items.iter().find(|item| !item.is_untyped()).map_or(&Type::Any, |&item| self.type_of(item));
        for item in items {
            if item.is_untyped() {
                *item = self.converted(*item, element)?;
            }
            if !item.has_type(element) {
                return Err(no_common_type());
            }
        }
        Ok(element)
    }

    fn convert_to_object(&self, value: Value<'a>, record: &Record<'a>, to: &ObjectType<'a>) -> Converted<Value<'a>> {
        let has_shape = same_shape(record.keys, to.keys);
        let mut values = Items::with_capacity(to.keys.len());
        for (index, (key, &ty)) in to.keys.iter().zip(to.types).enumerate() {
            values.push(match if has_shape { Some(index) } else { record.position(key) } {
                Some(at) => self.converted(record.values[at], ty).map_err(|mismatch| mismatch.inside(value, at))?,
                None if to.is_optional(index) => Value::Null(self.without_optional(ty)),
                None => return Err(mismatch(format!("the attribute {key:?} is required"))),
            });
        }
        if has_shape && matches!(value, Value::Object(_)) && are_same(&values, record.values) {
            return Ok(value);
        }
        unmark_nulls(&mut values);
        Ok(self.object(to.keys, self.slice(&values)))
    }
}

/// Whether `items` are all known, unmarked strings or numbers of the type `ty`, as most are that are converted.
fn are_plain(items: &[Value<'_>], ty: &Type<'_>) -> bool {
    match ty {
        Type::String => items.iter().all(|item| matches!(item, Value::Str(_))),
        Type::Number => items.iter().all(|item| matches!(item, Value::Int(_))),
        _ => false,
    }
}

pub(super) fn are_same<'a>(a: &[Value<'a>], b: &[Value<'a>]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.is_same_handle(*b))
}

/// Terraform makes these nulls afresh, and so without their marks.
fn unmark_nulls(values: &mut [Value<'_>]) {
    values.iter_mut().filter(|value| value.is_null()).for_each(|value| *value = value.bare());
}
