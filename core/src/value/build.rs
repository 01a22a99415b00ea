//! Constructors of values.

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::{Contents, Record, Seq, Shape, Type, Value};
use crate::arena::Arena;

impl<'a> Arena<'a> {
    /// Copies `text` into the arena in normal form C, as Terraform keeps all strings and keys.
    #[inline]
    pub fn normalized(&self, text: &str) -> &'a str {
        if text.is_ascii() || is_nfc(text) { self.str(text) } else { self.str(&text.nfc().collect::<String>()) }
    }

    #[inline]
    pub fn string(&self, text: &str) -> Value<'a> {
        self.shared_string(self.normalized(text))
    }

    /// A string that borrows `text`, which must be in normal form C already.
    #[inline]
    pub fn shared_string(&self, text: &'a str) -> Value<'a> {
        Value::Str(self.alloc(text))
    }

    #[inline]
    pub fn tuple(&self, items: &'a [Value<'a>]) -> Value<'a> {
        Value::Tuple(self.seq(&Type::Any, items))
    }

    /// Every item must have the type `element`.
    #[inline]
    pub fn list(&self, element: &'a Type<'a>, items: &'a [Value<'a>]) -> Value<'a> {
        Value::List(self.seq(element, items))
    }

    #[inline]
    pub fn object(&self, keys: Shape<'a>, values: &'a [Value<'a>]) -> Value<'a> {
        Value::Object(self.record(&Type::Any, keys, values))
    }

    /// Many objects of one shape, whose values lie one after another in `rows`, and whose `contents` are known.
    pub(crate) fn objects(&self, keys: Shape<'a>, rows: &'a [Value<'a>], contents: &[Contents]) -> &'a [Record<'a>] {
        self.collect(contents.iter().enumerate().map(|(row, &contents)| Record {
            keys,
            values: &rows[row * keys.len()..][..keys.len()],
            element: &Type::Any,
            contents,
        }))
    }

    /// Every value must have the type `element`.
    #[inline]
    pub fn map(&self, element: &'a Type<'a>, keys: Shape<'a>, values: &'a [Value<'a>]) -> Value<'a> {
        Value::Map(self.record(element, keys, values))
    }

    /// Sorts `entries` into a shape and its values. Of equal keys, the last wins.
    pub fn sorted_entries(&self, entries: &mut [(&'a str, Value<'a>)]) -> (Shape<'a>, &'a [Value<'a>]) {
        entries.sort_by_key(|entry| entry.0);
        let mut distinct = 0;
        for index in 0..entries.len() {
            if entries.get(index + 1).is_none_or(|next| next.0 != entries[index].0) {
                entries[distinct] = entries[index];
                distinct += 1;
            }
        }
        let entries = entries[..distinct].iter();
        let keys = entries.clone().map(|entry| entry.0);
        let last = self.last_shape.get();
        if last.len() != distinct || !keys.clone().zip(last).all(|(key, &last)| std::ptr::eq(key, last) || key == last)
        {
            self.last_shape.set(self.collect(keys));
        }
        (self.last_shape.get(), self.collect(entries.map(|entry| entry.1)))
    }

    /// An object of `entries`, in any order. Of equal keys, the last wins.
    pub fn object_from(&self, entries: &mut [(&'a str, Value<'a>)]) -> Value<'a> {
        let (keys, values) = self.sorted_entries(entries);
        self.object(keys, values)
    }

    /// The unmarked collection `like`, holding `children` in place of its own.
    ///
    /// The children keep their positions, so for a set they must keep their order too.
    pub(crate) fn with_children(&self, like: Value<'a>, children: &'a [Value<'a>]) -> Value<'a> {
        match like {
            Value::List(seq) => self.list(seq.element, children),
            Value::Set(seq) => Value::Set(self.seq(seq.element, children)),
            Value::Tuple(_) => self.tuple(children),
            Value::Map(record) => self.map(record.element, record.keys, children),
            Value::Object(record) => self.object(record.keys, children),
            _ => like,
        }
    }

    /// Rebuilds the unmarked collection `value` with each child mapped, as `with_children` does.
    pub fn map_children(&self, value: Value<'a>, map: impl FnMut(Value<'a>) -> Value<'a>) -> Value<'a> {
        self.with_children(value, self.collect(value.children().iter().copied().map(map)))
    }

    #[inline]
    pub(super) fn seq(&self, element: &'a Type<'a>, items: &'a [Value<'a>]) -> &'a Seq<'a> {
        self.alloc(Seq { items, element, contents: Contents::of_all(items) })
    }

    #[inline]
    fn record(&self, element: &'a Type<'a>, keys: Shape<'a>, values: &'a [Value<'a>]) -> &'a Record<'a> {
        debug_assert!(keys.len() == values.len() && keys.is_sorted_by(|a, b| a < b));
        self.alloc(Record { keys, values, element, contents: Contents::of_all(values) })
    }
}
