//! A quick way through the commonest change: a new object with no secrets and no nested blocks.
//!
//! It writes the same lines as the general way, which it leaves each value to that is not small and plain.

use tfwave_core::provider::{BlockSchema, FieldKind};
use tfwave_core::value::{Record, Type, Value};

use super::writer::{is_plain, push_scalar};
use super::{Label, Pair, Sign, Writer};

/// A larger map or object may be shared, and is then better written once.
const MOST_MEMBERS: usize = 8;

impl<'a> Writer<'_, 'a> {
    /// Returns false, having written nothing, if the object is not of that kind.
    pub(super) fn created(&mut self, object: Value<'a>, schema: &'a BlockSchema<'a>) -> bool {
        let Value::Object(record) = object else { return false };
        let is_schemas = matches!(schema.ty, Type::Object(ty) if std::ptr::eq(ty.keys, record.keys));
        if !is_schemas || record.keys.len() > u64::BITS as usize || !object.deep_marks().is_empty() {
            return false;
        }
        let mut shown = 0;
        for (position, (field, value)) in schema.fields.iter().zip(record.values).enumerate() {
            match (field.kind, value) {
                (_, Value::Null(_)) => {}
                (FieldKind::Block(_), _) if value.as_items().is_some_and(<[_]>::is_empty) => {}
                (FieldKind::Attribute, _) if !field.flags.sensitive => shown |= 1 << position,
                _ => return false,
            }
        }
        let labels = self.labels.of_some(self.arena, record.keys, shown);
        let values = record.values.iter().enumerate().filter(|(position, _)| shown >> position & 1 == 1);
        labels.iter().zip(values).for_each(|(label, (_, &value))| self.added(label, value));
        true
    }

    #[inline]
    fn added(&mut self, label: &str, value: Value<'a>) {
        let unknown = self.unknown;
        match value {
            _ if is_plain(value) => self.line(Sign::Add, |text| {
                text.push_str(label);
                push_scalar(text, value, unknown);
            }),
            Value::Map(record) | Value::Object(record) if (1..=MOST_MEMBERS).contains(&record.keys.len()) => {
                self.added_members(label, record, matches!(value, Value::Map(_)));
            }
            _ => self.value(Label::verbatim(label), Pair { before: None, after: Some(value) }, "", None),
        }
    }

    fn added_members(&mut self, label: &str, record: &Record<'a>, is_map: bool) {
        self.line(Sign::Add, |text| {
            text.push_str(label);
            text.push('{');
        });
        let labels = self.labels.of(self.arena, record.keys, is_map);
        self.indented(false, |this| {
            labels.iter().zip(record.values).for_each(|(label, &value)| this.added(label, value))
        });
        self.line(Sign::Same, |text| text.push('}'));
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use tfwave_core::arena::{Arena, Arenas};
    use tfwave_core::provider::{Field, FieldFlags};

    use super::super::{AFTER_APPLY, Shape};
    use super::*;

    fn any_value<'a>(arena: &Arena<'a>, rng: &mut Rng, depth: u8) -> Value<'a> {
        const KEYS: &[&str] = &["a", "a b", "bb", "c", "d", "e", "f", "g", "longer", "é"];
        let keys = &KEYS[..rng.usize(..=KEYS.len())];
        let kind = rng.u8(..if depth == 0 { 4 } else { 7 });
        let mut members = || arena.slice(&Vec::from_iter(keys.iter().map(|_| any_value(arena, rng, depth - 1))));
        match kind {
            0 => Value::NULL,
            1 => Value::Int(rng.i64(-1..100)),
            2 => arena.unknown(&Type::String),
            3 => arena.string(["", "plain", "two\nlines", "\"", r#"{"a":1}"#, "[", "${a}"][rng.usize(..7)]),
            4 => arena.tuple(members()),
            5 => arena.object(keys, members()),
            _ => arena.map(&Type::Any, keys, members()),
        }
    }

    #[test]
    fn the_quick_way_writes_what_the_general_way_does() {
        let arenas = Arenas::default();
        let arena = &arenas.lend();
        let field = |name| Field { name, ty: &Type::Any, kind: FieldKind::Attribute, flags: FieldFlags::default() };
        let schema = arena.alloc(BlockSchema::new(arena, arena.slice(&["id", "input", "long_name"].map(field))));
        let Type::Object(ty) = schema.ty else { panic!("a block is an object") };
        let mut rng = Rng::with_seed(1);
        for _ in 0..500 {
            let object = arena.object(ty.keys, arena.slice(&[0, 1, 2].map(|depth| any_value(arena, &mut rng, depth))));
            let [mut quick, mut general] = [(); 2].map(|()| Writer::new(arena, AFTER_APPLY));
            assert!(quick.created(object, schema));
            general.members(Pair { before: None, after: Some(object) }, Some(Shape::Object(schema)));
            let [quick, general] = [quick, general].map(|writer| serde_json::to_string(&writer.diff).unwrap());
            assert_eq!(quick, general);
        }
    }
}
