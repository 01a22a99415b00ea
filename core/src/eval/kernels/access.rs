//! Attributes and indexes.

use std::ptr;

use super::{Kernel, Lanes};
use crate::value::{Record, Shape, Value};

/// Remembers where the last key lay in the last shape, since a column's objects usually share one.
#[derive(Default)]
pub(super) struct ShapeCache<'a> {
    shape: Shape<'a>,
    key: &'a str,
    position: Option<usize>,
}

impl<'a> ShapeCache<'a> {
    #[inline]
    pub fn get(&mut self, record: &Record<'a>, key: &'a str) -> Option<Value<'a>> {
        if !ptr::eq(self.shape, record.keys) || !ptr::eq(self.key, key) {
            *self = Self { shape: record.keys, key, position: record.position(key) };
        }
        self.position.map(|position| record.values[position])
    }
}

impl<'s, 'a> Kernel<'s, 'a> {
    /// On a known value, an attribute is the same as an index by its name.
    pub(super) fn index(&mut self, collections: Lanes<'s, 'a>, keys: Lanes<'s, 'a>) -> Lanes<'s, 'a> {
        if let (Lanes::Struct(column), Lanes::Same(Value::Str(key))) = (collections, keys)
            && let Ok(position) = column.shape.binary_search(key)
        {
            return column.fields[position];
        }
        let mut cache = ShapeCache::default();
        self.each_value(|lane| match (collections.get(lane), keys.get(lane)) {
            (Value::Object(record) | Value::Map(record), Value::Str(key)) => cache.get(record, key),
            (Value::List(seq) | Value::Tuple(seq), Value::Int(index)) => {
                seq.items.get(usize::try_from(index).ok()?).copied()
            }
            _ => None,
        })
    }
}
