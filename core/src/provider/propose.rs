//! The proposed new state: the configuration, with the computed values of the prior object filled in.

use super::edit::edit_children;
use super::{BlockSchema, Field, Nested, Nesting};
use crate::arena::Arena;
use crate::value::Value;

impl<'a> BlockSchema<'a> {
    /// `config`, but that each computed attribute left null takes its value from `prior`.
    pub(crate) fn propose(&self, arena: &Arena<'a>, prior: Value<'a>, config: Value<'a>) -> Value<'a> {
        if prior.is_null() || prior.is_same_handle(config) {
            return config;
        }
        edit_children(arena, config, |index, config| match self.fields.get(index) {
            Some(field) => field.propose(arena, child(prior, index), config),
            None => config,
        })
    }

    /// The value of a data source that is read during apply: each computed attribute left null is unknown.
    pub(crate) fn planned_read(&self, arena: &Arena<'a>, config: Value<'a>) -> Value<'a> {
        self.propose(arena, Value::DYNAMIC, config)
    }

    /// Whether `prior` could have come from `config`, differing only in computed attributes left null.
    fn could_yield(&self, prior: Value<'a>, config: Value<'a>) -> bool {
        let (Value::Object(priors), Value::Object(configs)) = (prior, config) else {
            return equivalent(prior, config);
        };
        let values = priors.values.iter().zip(configs.values);
        self.fields.iter().zip(values).all(|(field, (&prior, &config))| field.could_yield(prior, config))
    }

    /// Whether an object holds a value that only a configuration can have set.
    fn holds_configured(&self, object: Value<'a>) -> bool {
        let mut set = self.fields.iter().zip(object.children()).filter(|(_, value)| !value.is_null());
        set.any(|(field, &value)| !field.flags.computed || field.holds_configured(value))
    }
}

impl<'a> Field<'a> {
    fn propose(&self, arena: &Arena<'a>, prior: Value<'a>, config: Value<'a>) -> Value<'a> {
        match self.nested() {
            _ if self.flags.computed && config.is_null() => match prior {
                Value::Unknown(_) => arena.unknown(self.ty),
                // The configuration once set this attribute, and no longer does.
                _ if self.flags.optional && self.holds_configured(prior) => config,
                _ => prior,
            },
            Some(nested) if !prior.is_null() && !prior.is_same_handle(config) => nested.propose(arena, prior, config),
            _ => config,
        }
    }

    fn could_yield(&self, prior: Value<'a>, config: Value<'a>) -> bool {
        match self.nested() {
            None => (self.flags.computed && config.is_null()) || equivalent(prior, config),
            Some(nested) if nested.nesting == Nesting::Set => equivalent(prior, config),
            Some(_) if prior.is_null() => true,
            Some(nested) if nested.is_one_object() => nested.block.could_yield(prior, config),
            Some(nested) => prior.children().iter().enumerate().all(|(index, &object)| {
                counterpart(prior, index, config).is_some_and(|config| nested.block.could_yield(object, config))
            }),
        }
    }

    fn holds_configured(&self, value: Value<'a>) -> bool {
        self.nested().is_some_and(|nested| match nested.is_one_object() {
            true => nested.block.holds_configured(value),
            false => value.children().iter().any(|&object| nested.block.holds_configured(object)),
        })
    }
}

impl<'a> Nested<'a> {
    fn propose(&self, arena: &Arena<'a>, prior: Value<'a>, config: Value<'a>) -> Value<'a> {
        let mut unpaired = if self.nesting == Nesting::Set { prior.children().to_vec() } else { Vec::new() };
        self.edit_objects(arena, config, |index, object| {
            let partner = match self.nesting {
                Nesting::Single | Nesting::Group => Some(prior),
                Nesting::List | Nesting::Map if !prior.is_known() => Some(prior),
                Nesting::List | Nesting::Map => counterpart(config, index, prior),
                Nesting::Set => {
                    let found = unpaired.iter().position(|&prior| self.block.could_yield(prior, object));
                    found.map(|position| unpaired.remove(position))
                }
            };
            partner.map_or(object, |prior| self.block.propose(arena, prior, object))
        })
    }
}

/// A field of an object. Every field of a null is null, and of an unknown, unknown.
pub(super) fn child(object: Value<'_>, index: usize) -> Value<'_> {
    object.children().get(index).copied().unwrap_or(object)
}

/// What `other` holds under the index or key of `collection`'s child at `position`.
pub(super) fn counterpart<'a>(collection: Value<'a>, position: usize, other: Value<'a>) -> Option<Value<'a>> {
    match collection.as_record() {
        Some(record) => other.as_record()?.get(record.keys[position]),
        None => other.as_items()?.get(position).copied(),
    }
}

/// Equality in which all unknowns are alike, since providers drop refinements.
pub(super) fn equivalent<'a>(a: Value<'a>, b: Value<'a>) -> bool {
    match (a, b) {
        (Value::Null(_), Value::Null(_)) | (Value::Unknown(_), Value::Unknown(_)) => true,
        _ if a.is_same_handle(b) => true,
        _ if !a.holds_unknown() || !b.holds_unknown() => a.raw_equals(b),
        _ => {
            std::mem::discriminant(&a) == std::mem::discriminant(&b)
                && a.as_record().map(|record| record.keys) == b.as_record().map(|record| record.keys)
                && a.children().len() == b.children().len()
                && a.children().iter().zip(b.children()).all(|(&a, &b)| equivalent(a, b))
        }
    }
}
