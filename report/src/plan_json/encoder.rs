//! Encodes a resource's values, each with its two masks, in one walk and only once.
//!
//! A document shows an object up to four times, and objects share their shapes and many of their parts. Values that
//! are shared have one address, so the text of each collection, and the keys of each shape, are kept by address.

use std::marker::PhantomData;
use std::ptr;

use hashbrown::HashMap;
use tfwave_core::value::json::needs_no_escapes;
use tfwave_core::value::{Record, Shape, Type, Value};

use super::json::Json;

/// Past this much text, or so many keys, all is forgotten. It keeps the encoder near the processor's cache.
const MOST_BYTES: usize = 512 << 10;
const MOST_KEYS: usize = 8 << 10;

/// The three texts of one value.
#[derive(Clone, Copy, Default)]
pub(super) struct Encoded<'e> {
    /// What [`Json::value`] writes.
    pub known: &'e [u8],
    /// Has the shape of the value, with `true` for each sensitive part.
    pub sensitive: &'e [u8],
    /// The same for each unknown.
    pub unknown: &'e [u8],
}

pub(super) struct Encoder<'a> {
    known: Json,
    sensitive: Json,
    unknown: Json,
    /// Where the texts of each collection start and end.
    collections: HashMap<usize, [Offsets; 2]>,
    /// Where in `keys` each shape starts.
    shapes: HashMap<(usize, usize), usize>,
    keys: Vec<Key>,
    /// Inside a sensitive value, whose parts lose their sensitive masks.
    is_masked: bool,
    /// No address is reused while this lasts.
    values: PhantomData<Value<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Offsets {
    known: usize,
    sensitive: usize,
    unknown: usize,
}

/// It starts with room for a root of a hundred instances.
impl Default for Encoder<'_> {
    fn default() -> Self {
        Self {
            known: Json::with_capacity(96 << 10),
            sensitive: Json::with_capacity(8 << 10),
            unknown: Json::with_capacity(8 << 10),
            collections: HashMap::with_capacity(400),
            shapes: HashMap::with_capacity(24),
            keys: Vec::with_capacity(128),
            is_masked: false,
            values: PhantomData,
        }
    }
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    pub fn encode<const N: usize>(&mut self, values: [Value<'a>; N]) -> [Encoded<'_>; N] {
        if self.known.bytes.len() + self.unknown.bytes.len() > MOST_BYTES || self.keys.len() > MOST_KEYS {
            self.forget();
        }
        let mut spans = [[Offsets::default(); 2]; N];
        for (span, value) in spans.iter_mut().zip(values) {
            *span = self.find(value).unwrap_or_else(|| self.write_new(value));
        }
        let mut encoded = [Encoded::default(); N];
        for (texts, [start, end]) in encoded.iter_mut().zip(spans) {
            texts.known = &self.known.bytes[start.known..end.known];
            texts.sensitive = &self.sensitive.bytes[start.sensitive..end.sensitive];
            texts.unknown = &self.unknown.bytes[start.unknown..end.unknown];
        }
        encoded
    }

    #[cold]
    fn forget(&mut self) {
        for json in [&mut self.known, &mut self.sensitive, &mut self.unknown] {
            json.bytes.clear();
        }
        self.collections.clear();
        self.shapes.clear();
        self.keys.clear();
    }

    #[inline]
    fn offsets(&self) -> Offsets {
        Offsets {
            known: self.known.bytes.len(),
            sensitive: self.sensitive.bytes.len(),
            unknown: self.unknown.bytes.len(),
        }
    }

    #[inline]
    fn find(&self, value: Value<'a>) -> Option<[Offsets; 2]> {
        self.collections.get(&address_of(value)?).copied()
    }

    #[inline]
    fn write(&mut self, value: Value<'a>) {
        let Some([start, end]) = self.find(value) else {
            self.write_new(value);
            return;
        };
        self.known.bytes.extend_from_within(start.known..end.known);
        self.sensitive.bytes.extend_from_within(start.sensitive..end.sensitive);
        self.unknown.bytes.extend_from_within(start.unknown..end.unknown);
    }

    fn write_new(&mut self, value: Value<'a>) -> [Offsets; 2] {
        let start = self.offsets();
        match value {
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => self.write_items(seq.items),
            Value::Map(record) | Value::Object(record) => self.write_entries(record),
            Value::Marked(marked) if marked.marks.is_sensitive() => {
                let was_masked = std::mem::replace(&mut self.is_masked, true);
                self.write(marked.value);
                self.is_masked = was_masked;
                self.sensitive.bytes.truncate(start.sensitive);
                self.sensitive.raw("true");
            }
            Value::Marked(marked) => self.write(marked.value),
            Value::Unknown(unknown) => {
                self.known.raw("null");
                self.sensitive.raw(empty_mask(unknown.ty).unwrap_or("false"));
                self.unknown.raw("true");
            }
            _ => self.write_leaf(value),
        }
        let span = [start, self.offsets()];
        if let Some(address) = address_of(value).filter(|_| !self.is_masked) {
            self.collections.insert(address, span);
        }
        span
    }

    #[inline]
    fn write_leaf(&mut self, value: Value<'a>) {
        self.known.leaf(value);
        self.sensitive.raw("false");
        self.unknown.raw("false");
    }

    fn write_items(&mut self, items: &[Value<'a>]) {
        let start = self.offsets();
        for &item in items {
            self.known.raw(",");
            self.sensitive.raw(",");
            self.unknown.raw(",");
            if is_leaf(item) { self.write_leaf(item) } else { self.write(item) }
        }
        self.enclose(start, *b"[]");
    }

    /// An object leaves out its unknowns, and each mask leaves out the attributes whose own mask is `false`.
    fn write_entries(&mut self, record: &Record<'a>) {
        let start = self.offsets();
        let first_key = self.first_key(record.keys);
        for (index, (name, value)) in record.entries().enumerate() {
            let key = &self.keys[first_key + index];
            match value {
                _ if is_leaf(value) => _ = key.write(&mut self.known, name).leaf(value),
                Value::Unknown(unknown) => {
                    key.write(&mut self.unknown, name).raw("true");
                    if let Some(mask) = empty_mask(unknown.ty) {
                        key.write(&mut self.sensitive, name).raw(mask);
                    }
                }
                _ => self.write_entry(*key, name, value),
            }
        }
        self.enclose(start, *b"{}");
    }

    #[inline]
    fn write_entry(&mut self, key: Key, name: &str, value: Value<'a>) {
        let start = self.offsets();
        key.write(&mut self.known, name);
        key.write(&mut self.sensitive, name);
        key.write(&mut self.unknown, name);
        self.write(value);
        // A leaf or an unknown is seen for what it is only under its mark.
        if let Value::Marked(marked) = value {
            if !value.is_known() {
                self.known.bytes.truncate(start.known);
            }
            if self.sensitive.bytes.ends_with(b":false") {
                self.sensitive.bytes.truncate(start.sensitive);
            }
            if is_leaf(marked.value) {
                self.unknown.bytes.truncate(start.unknown);
            }
        }
    }

    /// Every member since `start` has a comma before it. The first comma becomes the opening bracket.
    #[inline(always)]
    fn enclose(&mut self, start: Offsets, [open, close]: [u8; 2]) {
        let enclose = |json: &mut Json, start: usize| match json.bytes.get_mut(start) {
            Some(comma) => {
                *comma = open;
                json.bytes.push(close);
            }
            None => json.bytes.extend_from_slice(&[open, close]),
        };
        enclose(&mut self.known, start.known);
        enclose(&mut self.sensitive, start.sensitive);
        enclose(&mut self.unknown, start.unknown);
    }

    #[inline]
    fn first_key(&mut self, shape: Shape<'a>) -> usize {
        *self.shapes.entry((shape.as_ptr().addr(), shape.len())).or_insert_with(|| {
            self.keys.extend(shape.iter().map(|name| Key::new(name)));
            self.keys.len() - shape.len()
        })
    }
}

/// `,"name":` in a block of one size, which is copied with no call to `memcpy`.
#[derive(Clone, Copy)]
struct Key {
    block: [u8; 32],
    /// Zero if the name is too long for the block, or may need escapes.
    length: u8,
}

impl Key {
    fn new(name: &str) -> Self {
        let mut block = [0; 32];
        let length = name.len() + 4;
        if length > block.len() || !needs_no_escapes(name) {
            return Self { block, length: 0 };
        }
        block[..2].copy_from_slice(b",\"");
        block[2..length - 2].copy_from_slice(name.as_bytes());
        block[length - 2..length].copy_from_slice(b"\":");
        Self { block, length: length as u8 }
    }

    #[inline(always)]
    fn write<'j>(&self, json: &'j mut Json, name: &str) -> &'j mut Json {
        if self.length == 0 {
            return json.raw(",").string(name).raw(":");
        }
        let end = json.bytes.len() + usize::from(self.length);
        json.bytes.extend_from_slice(&self.block);
        json.bytes.truncate(end);
        json
    }
}

/// `None` for all but a collection.
#[inline]
fn address_of(value: Value<'_>) -> Option<usize> {
    match value {
        Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => Some(ptr::from_ref(seq).addr()),
        Value::Map(record) | Value::Object(record) => Some(ptr::from_ref(record).addr()),
        _ => None,
    }
}

#[inline]
fn is_leaf(value: Value<'_>) -> bool {
    matches!(value, Value::Null(_) | Value::Bool(_) | Value::Int(_) | Value::Big(_) | Value::Str(_))
}

/// The sensitive mask of an unknown collection of type `ty`.
#[inline]
fn empty_mask(ty: &Type<'_>) -> Option<&'static str> {
    match ty {
        Type::List(_) | Type::Set(_) | Type::Tuple(_) => Some("[]"),
        Type::Map(_) | Type::Object(_) => Some("{}"),
        Type::Any | Type::Bool | Type::Number | Type::String => None,
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::{Value as Tree, json};
    use tfwave_core::arena::{Arena, Arenas};
    use tfwave_core::value::Marks;

    use super::*;

    /// A mask as its definition gives it. `own` gives that of a value which is not looked into.
    fn mask(value: Value<'_>, own: fn(Value<'_>) -> Option<Tree>) -> Tree {
        own(value).unwrap_or_else(|| match value.bare() {
            Value::Map(record) | Value::Object(record) => record
                .entries()
                .map(|(key, value)| (key, mask(value, own)))
                .filter(|(_, mask)| *mask != false)
                .collect(),
            bare => bare.as_items().map_or(json!(false), |items| items.iter().map(|&item| mask(item, own)).collect()),
        })
    }

    fn sensitive(value: Value<'_>) -> Option<Tree> {
        match value.unmark() {
            (_, marks) if marks.is_sensitive() => Some(json!(true)),
            (Value::Unknown(unknown), _) => empty_mask(unknown.ty).map(|mask| mask.parse().unwrap()),
            _ => None,
        }
    }

    /// A value made of some of the `earlier` ones.
    fn compose<'a>(arena: &Arena<'a>, rng: &mut Rng, earlier: &[Value<'a>]) -> Value<'a> {
        const SHAPE: Shape<'static> = &["a", "b\"<", "one_that_is_too_long_for_a_block", "é"];
        let count = rng.usize(..=SHAPE.len());
        let parts = arena.collect((0..count).map(|_| earlier[rng.usize(..earlier.len())]));
        match rng.u8(..4) {
            0 => arena.mark(earlier[rng.usize(..earlier.len())], Marks::SENSITIVE),
            1 => arena.tuple(parts),
            _ => arena.object(&SHAPE[..count], parts),
        }
    }

    #[test]
    fn shared_values_are_encoded_as_each_would_be_alone() {
        let arenas = Arenas::default();
        let arena = &arenas.lend();
        let mut rng = Rng::with_seed(1);
        let mut encoder = Encoder::default();
        for _ in 0..300 {
            let unknown_list = arena.unknown(&Type::List(&Type::Any));
            let mut values = vec![Value::NULL, Value::Int(1), arena.string(":false"), Value::DYNAMIC, unknown_list];
            for _ in 0..20 {
                values.push(compose(arena, &mut rng, &values));
            }
            rng.shuffle(&mut values);
            for value in values {
                let [encoded] = encoder.encode([value]);
                let parse = |text| serde_json::from_slice::<Tree>(text).unwrap();
                assert_eq!(encoded.known, Json::default().value(value).bytes);
                assert_eq!(parse(encoded.sensitive), mask(value, sensitive));
                assert_eq!(parse(encoded.unknown), mask(value, |value| (!value.is_known()).then_some(true.into())));
            }
        }
    }
}
