//! The defaults of `optional()` attributes.

use smallvec::SmallVec;

use super::convert::are_same;
use super::{ObjectType, Type, Value};
use crate::arena::Arena;
use crate::diagnostic::EvalError;

impl<'a> Arena<'a> {
    /// Fills in the defaults that the constraint `ty` gives, and converts to it.
    #[inline]
    pub fn constrain(&self, value: Value<'a>, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
        match self.constrain_plain_object(value, ty) {
            Some(object) => Ok(object),
            None => self.convert(self.fill_defaults(value, ty), ty),
        }
    }

    /// [`Self::constrain`] in one pass, for an object that is known, unmarked and fits. `None` for anything else.
    fn constrain_plain_object(&self, value: Value<'a>, ty: &'a Type<'a>) -> Option<Value<'a>> {
        let (Value::Object(record), Type::Object(object)) = (value, ty) else { return None };
        if !has_default(object) || value.holds_unknown() || !value.deep_marks().is_empty() {
            return None;
        }
        let mut entries = record.entries().peekable();
        let mut values = SmallVec::<[Value<'a>; 16]>::new();
        for ((&key, &part), &default) in object.keys.iter().zip(object.types).zip(object.optional) {
            let given = entries.next_if(|entry| entry.0 == key).map(|entry| entry.1);
            let value = match (given, default) {
                (Some(given), _) if !given.is_null() => given,
                (_, Some(default)) if !default.is_null() => default,
                (Some(null), _) => null,
                (None, Some(_)) => Value::Null(self.without_optional(part)),
                (None, None) => return None,
            };
            values.push(self.convert(self.fill_defaults(value, part), part).ok()?);
        }
        // An attribute that the type lacks would have hidden those after it.
        entries.next().is_none().then(|| self.object(object.keys, self.slice(&values)))
    }

    #[inline]
    pub(crate) fn fill_defaults(&self, value: Value<'a>, ty: &'a Type<'a>) -> Value<'a> {
        if holds_default(ty) { self.with_defaults(value, ty) } else { value }
    }

    /// A value that does not fit `ty` is left for the conversion to refuse.
    fn with_defaults(&self, value: Value<'a>, ty: &'a Type<'a>) -> Value<'a> {
        let (bare, marks) = value.unmark();
        let mut children = SmallVec::<[Value<'a>; 16]>::from_slice(bare.children());
        for (index, child) in children.iter_mut().enumerate() {
            let part = match (ty, bare.as_record()) {
                (Type::Object(object), Some(record)) => object.get(record.keys[index]),
                (Type::Tuple(types), None) => types.get(index).copied(),
                _ => ty.element(),
            };
            if let Some(part) = part.filter(|part| holds_default(part)) {
                *child = self.with_defaults(*child, part);
            }
        }
        let filled = match (bare, ty) {
            (Value::Object(record) | Value::Map(record), Type::Object(object)) if has_default(object) => {
                self.fill_attributes(bare, record.keys, &children, object)
            }
            _ if are_same(&children, bare.children()) => return value,
            _ => self.rebuilt(bare, bare.as_record().map_or(&[], |record| record.keys), self.slice(&children)),
        };
        self.mark(filled, marks)
    }

    fn fill_attributes(
        &self,
        like: Value<'a>,
        keys: &[&'a str],
        values: &[Value<'a>],
        ty: &ObjectType<'a>,
    ) -> Value<'a> {
        let mut entries: SmallVec<[_; 16]> = keys.iter().copied().zip(values.iter().copied()).collect();
        for ((&key, &part), default) in ty.keys.iter().zip(ty.types).zip(ty.optional) {
            let Some(default) = default.filter(|default| !default.is_null()) else { continue };
            match keys.binary_search(&key).map(|index| &mut entries[index].1) {
                Ok(given) if given.is_null() => *given = self.with_defaults(default, part),
                Ok(given) => *given = self.not_null(*given),
                Err(_) => entries.push((key, self.with_defaults(default, part))),
            }
        }
        if entries.len() == keys.len()
            && entries.iter().zip(like.children()).all(|(new, old)| new.1.is_same_handle(*old))
        {
            return like;
        }
        let (keys, values) = self.sorted_entries(&mut entries);
        self.rebuilt(like, keys, values)
    }

    /// A collection of the same kind as `like` if `children` have a common type, else a tuple or object.
    fn rebuilt(&self, like: Value<'a>, keys: &'a [&'a str], children: &'a [Value<'a>]) -> Value<'a> {
        let loose = if like.as_record().is_some() { self.object(keys, children) } else { self.tuple(children) };
        let collection = match like {
            Value::List(_) => &Type::List(&Type::Any),
            Value::Set(_) => &Type::Set(&Type::Any),
            Value::Map(_) => &Type::Map(&Type::Any),
            _ => return loose,
        };
        self.convert(loose, collection).unwrap_or(loose)
    }
}

fn has_default(object: &ObjectType<'_>) -> bool {
    object.optional.iter().flatten().any(|default| !default.is_null())
}

#[inline]
fn holds_default(ty: &Type<'_>) -> bool {
    matches!(ty, Type::Object(object) if has_default(object)) || ty.parts().iter().any(|part| holds_default(part))
}
