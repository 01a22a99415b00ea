//! Reading values and types.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use smallvec::SmallVec;

use super::Recent;
use super::reader::{Piece, Reader, Token};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::limits::Limit;
use crate::value::{ObjectType, Type, Value};

type Few<T> = SmallVec<[T; 8]>;

/// How far a [`Decoder`] looks ahead for the type that follows a value.
const FARTHEST_TYPE: usize = 16 << 10;

/// Reads a value of type `ty`. Attributes that the text leaves out are null.
pub fn decode<'a>(arena: &Arena<'a>, text: &str, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
    Decoder::new(arena).whole(text, ty)
}

/// As [`decode`], for a value stored under an older schema: attributes that its type has lost are skipped.
pub fn decode_stored<'a>(arena: &Arena<'a>, text: &str, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
    Decoder { skips_extra_attributes: true, ..Decoder::new(arena) }.whole(text, ty)
}

/// Reads any JSON, with arrays as tuples and objects as objects.
pub fn decode_implied<'a>(arena: &Arena<'a>, text: &str) -> Result<Value<'a>, EvalError> {
    let mut reader = Reader::new(text, arena.limits()[Limit::Nesting]);
    let value = implied(arena, &mut reader)?;
    // Terraform stops reading at a stray closing bracket.
    if matches!(reader.peek(), Some(b']' | b'}')) { Ok(value) } else { reader.end().map(|()| value) }
}

pub fn decode_type<'a>(arena: &Arena<'a>, text: &str) -> Result<&'a Type<'a>, EvalError> {
    let mut reader = typed_reader(arena, text);
    let ty = read_type(arena, &mut reader)?;
    reader.end().map(|()| ty)
}

/// A type takes two levels of JSON for each of its own, and lies inside the object that holds its value.
fn typed_reader<'t>(arena: &Arena<'_>, text: &'t str) -> Reader<'t> {
    let mut reader = Reader::new(text, arena.limits()[Limit::Nesting]);
    reader.levels_for_one = 3;
    reader
}

fn items<'t, T>(
    reader: &mut Reader<'t>,
    mut read: impl FnMut(&mut Reader<'t>) -> Result<T, EvalError>,
) -> Result<Few<T>, EvalError> {
    let mut items = Few::new();
    reader.items(|reader| read(reader).map(|item| items.push(item)))?;
    Ok(items)
}

/// The entries of an object, sorted by key.
fn entries<'a, 't, T>(
    arena: &Arena<'a>,
    reader: &mut Reader<'t>,
    mut read: impl FnMut(&mut Reader<'t>) -> Result<T, EvalError>,
) -> Result<Few<(&'a str, T)>, EvalError> {
    let mut entries = Few::new();
    reader.entries(|reader, key| {
        // A map mostly has the keys of the one before it, which then need no copy.
        let known = arena.last_shape.get().get(entries.len()).copied().filter(|&known| known == key);
        let key = known.unwrap_or_else(|| arena.normalized(key));
        read(reader).map(|item| entries.push((key, item)))
    })?;
    entries.sort_by_key(|entry| entry.0);
    Ok(entries)
}

fn number<'a>(arena: &Arena<'a>, reader: &Reader<'_>, text: &str) -> Result<Value<'a>, EvalError> {
    arena.parse_number(text)?.ok_or_else(|| reader.error("a number is expected"))
}

fn implied<'a>(arena: &Arena<'a>, reader: &mut Reader<'_>) -> Result<Value<'a>, EvalError> {
    Ok(match reader.token()? {
        Token::Null => Value::NULL,
        Token::Bool(flag) => Value::Bool(flag),
        Token::Number(text) => number(arena, reader, text)?,
        Token::String(text) => arena.string(&text),
        Token::Array => {
            let mut size = 0;
            let item = |reader: &mut Reader<'_>| {
                let item = implied(arena, reader)?;
                size += item.size();
                arena.limits().check(Limit::ValueSize, size).map(|()| item)
            };
            arena.tuple(arena.slice(&items(reader, item)?))
        }
        Token::Object => {
            let mut entries = entries(arena, reader, |reader| implied(arena, reader))?;
            if entries.array_windows().any(|[a, b]| a.0 == b.0 && !a.1.has_type_of(b.1)) {
                return Err(reader.error("an object has the same key twice, with values of different types"));
            }
            arena.object_from(&mut entries)
        }
    })
}

/// Reads values by their types. The values of one text share the types, and the neighbours, that they repeat.
pub struct Decoder<'d, 't, 'a> {
    arena: &'d Arena<'a>,
    skips_extra_attributes: bool,
    /// Of the values that state their own types: the latest types, each with whether it holds `any`, and the latest value.
    types: Recent<'t, (&'a Type<'a>, bool)>,
    last_described: Option<(Piece<'t>, Value<'a>)>,
    /// Until a guess fails, which is costly.
    guesses_types: bool,
}

impl<'d, 't, 'a> Decoder<'d, 't, 'a> {
    pub fn new(arena: &'d Arena<'a>) -> Self {
        Self {
            arena,
            skips_extra_attributes: false,
            types: Recent::default(),
            last_described: None,
            guesses_types: true,
        }
    }

    /// Reads the next value as [`decode`] would read its text. After an error, `reader` has not moved.
    pub fn next(&mut self, reader: &mut Reader<'t>, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
        reader.apart(typed_reader(self.arena, ""), |reader| self.typed(reader, ty))
    }

    fn whole(mut self, text: &'t str, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
        let mut reader = typed_reader(self.arena, text);
        let value = self.typed(&mut reader, ty)?;
        reader.end().map(|()| value)
    }

    #[inline(always)]
    fn typed(&mut self, reader: &mut Reader<'t>, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
        match ty {
            Type::String if let Some(text) = reader.eat_plain_string() => {
                Ok(self.arena.shared_string(self.arena.str(text)))
            }
            _ => self.any_typed(reader, ty),
        }
    }

    fn any_typed(&mut self, reader: &mut Reader<'t>, ty: &'a Type<'a>) -> Result<Value<'a>, EvalError> {
        let arena = self.arena;
        match (reader.token()?, ty) {
            (Token::Null, _) => Ok(Value::Null(ty)),
            (Token::Bool(flag), Type::Bool | Type::String) => arena.convert(Value::Bool(flag), ty),
            (Token::Number(text), Type::Number) => number(arena, reader, text),
            (Token::Number(text), Type::String) => Ok(arena.string(text)),
            (Token::String(text), Type::String) => Ok(arena.string(&text)),
            (Token::String(text), Type::Bool | Type::Number) => arena.convert(arena.string(&text), ty),
            (Token::Array, Type::List(element) | Type::Set(element)) => {
                let items = items(reader, |reader| self.typed(reader, element))?;
                match ty {
                    _ if element.holds_any() => arena.convert(arena.tuple(arena.slice(&items)), ty),
                    Type::Set(_) => Ok(arena.set(element, &items)),
                    _ => Ok(arena.list(element, arena.slice(&items))),
                }
            }
            (Token::Array, Type::Tuple(types)) => {
                let wrong_length = |reader: &Reader<'_>| reader.error("a tuple has the wrong length");
                let mut rest = types.iter();
                let items = items(reader, |reader| {
                    let ty = rest.next().ok_or_else(|| wrong_length(reader))?;
                    self.typed(reader, ty)
                })?;
                if items.len() == types.len() {
                    Ok(arena.tuple(arena.slice(&items)))
                } else {
                    Err(wrong_length(reader))
                }
            }
            (Token::Object, Type::Map(element)) => {
                let (keys, values) =
                    arena.sorted_entries(&mut entries(arena, reader, |reader| self.typed(reader, element))?);
                if element.holds_any() {
                    arena.convert(arena.object(keys, values), ty)
                } else {
                    Ok(arena.map(element, keys, values))
                }
            }
            (Token::Object, Type::Object(object)) => self.attributes(reader, object),
            (Token::Object, Type::Any) => self.self_described(reader),
            _ => Err(reader
                .error(&format!("{} is expected", if ty.is_any() { "a value with its type" } else { ty.kind_name() }))),
        }
    }

    fn attributes(&mut self, reader: &mut Reader<'t>, ty: &ObjectType<'a>) -> Result<Value<'a>, EvalError> {
        let values = self.arena.collect(ty.types.iter().map(|ty| Value::Null(ty)));
        let mut next = 0;
        reader.entries(|reader, key| {
            // Terraform writes the attributes in order.
            let found = if ty.keys.get(next) == Some(&key) { Ok(next) } else { ty.keys.binary_search(&key) };
            let index = match found {
                Ok(index) => index,
                Err(_) if self.skips_extra_attributes => return reader.skip_value().map(drop),
                Err(_) => return Err(reader.error("an object has an attribute that its type lacks")),
            };
            values[index] = self.typed(reader, ty.types[index])?;
            next = index + 1;
            Ok(())
        })?;
        Ok(self.arena.object(ty.keys, values))
    }

    /// Reads the inside of `{"value": ..., "type": ...}`. A resource's `output` mostly repeats its `input`.
    fn self_described(&mut self, reader: &mut Reader<'t>) -> Result<Value<'a>, EvalError> {
        if let Some((_, value)) = self.last_described.filter(|&(piece, _)| reader.eat_repeat(piece)) {
            return Ok(value);
        }
        let (value, piece) = reader.with_piece(|reader| self.value_and_type(reader))?;
        self.last_described = Some((piece, value));
        Ok(value)
    }

    fn value_and_type(&mut self, reader: &mut Reader<'t>) -> Result<Value<'a>, EvalError> {
        let mut at_value = None;
        let mut guessed = None;
        let mut ty = None;
        let wrong_keys = |reader: &Reader<'_>| reader.error(r#"exactly the keys "value" and "type" are expected"#);
        reader.entries(|reader, key| match key {
            "value" => {
                at_value = Some(*reader);
                guessed = self.by_guessed_type(reader);
                if guessed.is_some() { Ok(()) } else { reader.skip_value().map(drop) }
            }
            "type" => self.stated_type(reader).map(|stated| ty = Some(stated)),
            _ => Err(wrong_keys(reader)),
        })?;
        let (mut at_value, ty) = at_value.zip(ty).ok_or_else(|| wrong_keys(reader))?;
        match guessed {
            Some((guess, value)) if std::ptr::eq(guess, ty) => Ok(value),
            _ => self.typed(&mut at_value, ty),
        }
    }

    /// A type comes after its value. Finding one that is known already saves going over the value twice.
    fn by_guessed_type(&mut self, reader: &mut Reader<'t>) -> Option<(&'a Type<'a>, Value<'a>)> {
        static TYPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""type":"#));
        let mut at_type = self.guesses_types.then(|| reader.ahead_at(&TYPE, FARTHEST_TYPE))??;
        // With `any` in it there would be guesses within a guess.
        let (_, (ty, false)) = self.types.find(&mut at_type)? else { return None };
        let mut at_value = *reader;
        let value = self.typed(&mut at_value, ty).inspect_err(|_| self.guesses_types = false).ok()?;
        *reader = at_value;
        Some((ty, value))
    }

    fn stated_type(&mut self, reader: &mut Reader<'t>) -> Result<&'a Type<'a>, EvalError> {
        let arena = self.arena;
        let read = |reader: &mut _| read_type(arena, reader).map(|ty| (arena.without_optional(ty), ty.holds_any()));
        self.types.read(reader, read).map(|(_, (ty, _))| ty)
    }
}

fn read_type<'a>(arena: &Arena<'a>, reader: &mut Reader<'_>) -> Result<&'a Type<'a>, EvalError> {
    let ty = match reader.token()? {
        Token::String(name) => match &*name {
            "dynamic" => Some(&Type::Any),
            "bool" => Some(&Type::Bool),
            "number" => Some(&Type::Number),
            "string" => Some(&Type::String),
            _ => None,
        },
        Token::Array => compound_type(arena, reader)?.map(|ty| arena.alloc(ty)),
        _ => None,
    };
    ty.ok_or_else(|| not_a_type(reader))
}

fn not_a_type(reader: &Reader<'_>) -> EvalError {
    reader.error("a type is expected")
}

/// Reads `[kind, parts]`, where an object may have a third item that lists its optional attributes.
fn compound_type<'a>(arena: &Arena<'a>, reader: &mut Reader<'_>) -> Result<Option<Type<'a>>, EvalError> {
    let mut kind = None;
    let mut ty = None;
    reader.items(|reader| {
        match (kind.as_deref(), &mut ty) {
            (None, _) => kind = Some(name(reader)?),
            (Some(kind), None) => ty = Some(type_of_kind(arena, reader, kind)?),
            (_, Some(Type::Object(object))) if matches!(reader.token()?, Token::Array) => {
                let optional = arena.collect(object.keys.iter().map(|_| None));
                for name in items(reader, name)? {
                    let index = object.keys.binary_search(&&*name).map_err(|_| not_a_type(reader))?;
                    optional[index] = Some(Value::NULL);
                }
                object.optional = optional;
            }
            _ => return Err(not_a_type(reader)),
        }
        Ok(())
    })?;
    Ok(ty)
}

fn name<'t>(reader: &mut Reader<'t>) -> Result<std::borrow::Cow<'t, str>, EvalError> {
    if let Token::String(name) = reader.token()? { Ok(name) } else { Err(not_a_type(reader)) }
}

fn type_of_kind<'a>(arena: &Arena<'a>, reader: &mut Reader<'_>, kind: &str) -> Result<Type<'a>, EvalError> {
    Ok(match kind {
        "list" => Type::List(read_type(arena, reader)?),
        "set" => Type::Set(read_type(arena, reader)?),
        "map" => Type::Map(read_type(arena, reader)?),
        _ => match (kind, reader.token()?) {
            ("tuple", Token::Array) => Type::Tuple(arena.slice(&items(reader, |reader| read_type(arena, reader))?)),
            ("object", Token::Object) => {
                let mut entries = entries(arena, reader, |reader| read_type(arena, reader))?;
                entries.dedup_by_key(|entry| entry.0);
                let keys = arena.collect(entries.iter().map(|entry| entry.0));
                let types = arena.collect(entries.iter().map(|entry| entry.1));
                Type::Object(ObjectType { keys, types, optional: &[] })
            }
            _ => return Err(not_a_type(reader)),
        },
    })
}
