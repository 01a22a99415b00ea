//! A provider's msgpack to values, checked against a schema's type.

use rmp::Marker;
use rmp::decode as get;
use tfwave_core::arena::Arena;
use tfwave_core::value::{Bound, Number, ObjectType, Refinement, Type, Unknown, Value, json};

use super::messages::DynamicValue;
use super::{PluginError, refined};

const MAX_DEPTH: u32 = 256;

/// An absent value is null.
pub fn decode<'a>(arena: &Arena<'a>, wire: Option<&DynamicValue>, ty: &'a Type<'a>) -> Result<Value<'a>, PluginError> {
    let value = match wire {
        Some(wire) if !wire.msgpack.is_empty() => Reader { arena, rest: &wire.msgpack, depth: 0 }.value(ty),
        Some(wire) if !wire.json.is_empty() => {
            str::from_utf8(&wire.json).ok().and_then(|text| json::decode(arena, text, ty).ok())
        }
        _ => Some(Value::Null(ty)),
    };
    value.ok_or_else(|| PluginError::malformed("a value in it does not have the type that the provider's schema gives"))
}

struct Reader<'r, 'a> {
    arena: &'r Arena<'a>,
    rest: &'r [u8],
    depth: u32,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn value(&mut self, ty: &'a Type<'a>) -> Option<Value<'a>> {
        use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
        match self.peek()? {
            Marker::Null => self.take(1).map(|_| Value::Null(ty)),
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => self.unknown(ty),
            _ if self.depth == MAX_DEPTH => None,
            _ => {
                self.depth += 1;
                let value = self.known(ty);
                self.depth -= 1;
                value
            }
        }
    }

    fn known(&mut self, ty: &'a Type<'a>) -> Option<Value<'a>> {
        let arena = self.arena;
        match ty {
            Type::Any => {
                self.expect_items(2)?;
                let actual = json::decode_type(arena, self.text()?).ok()?;
                self.value(actual)
            }
            Type::Bool => self.flag().map(Value::Bool),
            Type::Number => self.number(),
            Type::String => self.text().map(|text| arena.string(text)),
            Type::List(element) | Type::Set(element) => {
                let count = get::read_array_len(&mut self.rest).ok()?;
                let items = (0..count).map(|_| self.value(element)).collect::<Option<Vec<_>>>()?;
                let element = self.element_type(element, &items)?;
                let is_set = matches!(ty, Type::Set(_));
                Some(if is_set { arena.set(element, &items) } else { arena.list(element, arena.slice(&items)) })
            }
            Type::Tuple(types) => {
                self.expect_items(types.len())?;
                let items = types.iter().map(|ty| self.value(ty)).collect::<Option<Vec<_>>>()?;
                Some(arena.tuple(arena.slice(&items)))
            }
            Type::Map(element) => {
                let count = get::read_map_len(&mut self.rest).ok()?;
                let entries = (0..count).map(|_| Some((arena.normalized(self.text()?), self.value(element)?)));
                let (keys, values) = arena.sorted_entries(&mut entries.collect::<Option<Vec<_>>>()?);
                Some(arena.map(self.element_type(element, values)?, keys, values))
            }
            Type::Object(object) => self.object(object),
        }
    }

    fn object(&mut self, object: &ObjectType<'a>) -> Option<Value<'a>> {
        get::read_map_len(&mut self.rest).ok().filter(|&count| count as usize == object.keys.len())?;
        let values = self.arena.collect(object.types.iter().map(|ty| Value::Null(ty)));
        for _ in object.keys {
            let index = object.keys.binary_search(&self.text()?).ok()?;
            values[index] = self.value(object.types[index])?;
        }
        Some(self.arena.object(object.keys, values))
    }

    /// Where the schema leaves a type open, the items decide it, and must agree.
    fn element_type(&self, declared: &'a Type<'a>, items: &[Value<'a>]) -> Option<&'a Type<'a>> {
        if !declared.holds_any() {
            return Some(declared);
        }
        let mut types = items.iter().map(|&item| self.arena.type_of(item)).filter(|ty| !ty.holds_any());
        let Some(first) = types.next() else { return Some(declared) };
        types.all(|ty| ty == first).then_some(first)
    }

    fn number(&mut self) -> Option<Value<'a>> {
        let number = match self.peek()? {
            Marker::F32 => Number::from_f64(get::read_f32(&mut self.rest).ok()?.into()),
            Marker::F64 => Number::from_f64(get::read_f64(&mut self.rest).ok()?),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => Number::parse(self.text()?),
            _ => {
                let whole: i128 = get::read_int(&mut self.rest).ok()?;
                match i64::try_from(whole) {
                    Ok(small) => return Some(Value::Int(small)),
                    Err(_) => Number::parse(&whole.to_string()),
                }
            }
        };
        Some(self.arena.number(number?))
    }

    fn unknown(&mut self, ty: &'a Type<'a>) -> Option<Value<'a>> {
        let extension = get::read_ext_meta(&mut self.rest).ok()?;
        let payload = self.take(extension.size)?;
        if extension.typeid != refined::EXTENSION || matches!(ty, Type::Any) {
            return Some(self.arena.unknown(ty));
        }
        // Refinements are only hints, so any that are not understood can be let go.
        let refined = Reader { rest: payload, ..*self }.refinements(ty);
        Some(refined.unwrap_or_else(|| self.arena.unknown(ty)))
    }

    fn refinements(&mut self, ty: &'a Type<'a>) -> Option<Value<'a>> {
        let mut unknown = Unknown::of(ty);
        let mut bounds = [None; 2];
        let mut lengths = [0, u32::MAX];
        for _ in 0..get::read_map_len(&mut self.rest).ok()? {
            match (get::read_int(&mut self.rest).ok()?, ty) {
                (refined::IS_NULL, _) if self.flag()? => return Some(Value::Null(ty)),
                (refined::IS_NULL, _) => unknown.not_null = true,
                (refined::PREFIX, Type::String) => {
                    unknown.refinement = Refinement::Prefix(self.arena.alloc(self.arena.normalized(self.text()?)));
                }
                (key @ (refined::LOWER_BOUND | refined::UPPER_BOUND), Type::Number) => {
                    self.expect_items(2)?;
                    let bound = Bound { number: self.number()?, inclusive: self.flag()? };
                    bounds[usize::from(key == refined::UPPER_BOUND)] = Some(bound);
                    unknown.refinement = Refinement::Between(self.arena.alloc(bounds));
                }
                (key @ (refined::MIN_LENGTH | refined::MAX_LENGTH), Type::List(_) | Type::Set(_) | Type::Map(_)) => {
                    let length: u64 = get::read_int(&mut self.rest).ok()?;
                    lengths[usize::from(key == refined::MAX_LENGTH)] = length.try_into().unwrap_or(u32::MAX);
                    unknown.refinement = Refinement::Length { min: lengths[0], max: lengths[1] };
                }
                _ => return None,
            }
        }
        Some(self.arena.refined(unknown))
    }

    fn text(&mut self) -> Option<&'r str> {
        let length = match self.peek()? {
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => get::read_bin_len(&mut self.rest).ok()?,
            _ => get::read_str_len(&mut self.rest).ok()?,
        };
        let bytes = self.take(length)?;
        // Go strings may hold any bytes, as when a data source returns a binary file.
        Some(str::from_utf8(bytes).unwrap_or_else(|_| self.arena.str(&String::from_utf8_lossy(bytes))))
    }

    fn flag(&mut self) -> Option<bool> {
        get::read_bool(&mut self.rest).ok()
    }

    fn expect_items(&mut self, count: usize) -> Option<()> {
        (get::read_array_len(&mut self.rest).ok()? as usize == count).then_some(())
    }

    fn peek(&self) -> Option<Marker> {
        self.rest.first().copied().map(Marker::from_u8)
    }

    fn take(&mut self, length: u32) -> Option<&'r [u8]> {
        self.rest.split_off(..length as usize)
    }
}
