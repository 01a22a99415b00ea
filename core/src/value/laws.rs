//! Laws that numbers, conversion, sets and JSON obey.

use super::arbitrary::Arbitrary;
use super::{Notation, Number, ObjectType, Type, Value, json};
use crate::arena::Arenas;
use crate::ops::are_equal;

fn for_many(law: impl Fn(&mut Arbitrary<'_, '_>)) {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    (0..1000).for_each(|seed| law(&mut Arbitrary::new(&arena, seed)));
}

fn finite_float(any: &mut Arbitrary<'_, '_>) -> f64 {
    (any.rng.f64() - 0.5) * 10f64.powi(any.rng.i32(-30..30))
}

#[test]
fn a_printed_number_reads_back_as_itself() {
    for_many(|any| {
        let number = any.number().checked_div(Number::Int(any.pick(&[1, 7, 1000]))).unwrap();
        assert_eq!(Number::parse(&number.to_string()), Some(number));
    });
}

#[test]
fn whole_arithmetic_is_exact_past_64_bits() {
    for_many(|any| {
        let (a, b) = (any.int(), any.int());
        let x = Number::Int(a);
        let y = Number::Int(b);
        let a = i128::from(a);
        let b = i128::from(b);
        let exactly = |whole: i128| Number::parse(&whole.to_string());
        assert_eq!(x.checked_add(y), exactly(a + b));
        assert_eq!(x.checked_sub(y), exactly(a - b));
        assert_eq!(x.checked_mul(y), exactly(a * b));
        assert_eq!(x.checked_rem(y), exactly(a.checked_rem(b).unwrap_or(a)));
    });
}

#[test]
fn numbers_of_53_bits_round_and_print_as_floats_do() {
    for_many(|any| {
        let (a, b) = (finite_float(any), finite_float(any));
        let [x, y] = [a, b].map(|float| Number::from_f64(float).unwrap());
        assert_eq!(x.to_f64(), a);
        assert_eq!(x.cmp(&y), a.total_cmp(&b));
        assert_eq!((x.floor().to_f64(), x.ceil().to_f64()), (a.floor(), a.ceil()));
        assert_eq!(x.text(Notation::Plain, Some(3)), format!("{a:.3}"));
        // A whole number that fits has become an `i64`, which has the full precision.
        if let (Number::Big(_), Number::Big(_)) = (x, y) {
            assert_eq!(x.to_string().parse(), Ok(a));
            assert_eq!(x.checked_add(y), Number::from_f64(a + b));
            assert_eq!(x.checked_div(y), Number::from_f64(a / b));
        }
    });
}

#[test]
fn absurd_numbers_are_refused() {
    for text in ["1e999999999", "1e-999999999", "1e99999999999999999999", &"9".repeat(1_000_000)] {
        assert_eq!(Number::parse(text), None);
    }
    let huge = Number::parse("1e300000").unwrap();
    assert_eq!(huge.checked_mul(huge), None);
}

#[test]
fn a_value_converts_to_its_own_type_as_the_same_handle() {
    for_many(|any| {
        let ty = any.ty(3);
        let value = any.value(ty, 40);
        assert!(value.has_type(ty) && any.arena.type_of(value) == ty);
        assert!(any.arena.convert(value, ty).unwrap().is_same_handle(value));
    });
}

#[test]
fn conversion_yields_the_type_and_only_where_the_types_allow() {
    for_many(|any| {
        let arena = any.arena;
        let from = any.ty(2);
        let value = any.value(from, 20);
        for to in [(); 20].map(|()| any.ty(2)) {
            if let Ok(converted) = arena.convert(value, to) {
                assert!(arena.converts(from, to), "{from} to {to}");
                assert!(converted.has_type(to) || converted.holds_unknown(), "{from} to {to}");
            }
        }
    });
}

#[test]
fn constraining_is_filling_in_the_defaults_and_then_converting() {
    for_many(|any| {
        let arena = any.arena;
        let keys = &["a", "b", "c"];
        let types = &*arena.collect(keys.iter().map(|_| any.ty(1)));
        let optional = arena.collect(types.iter().map(|ty| {
            let default = any.value(ty, 0);
            any.pick(&[None, Some(Value::NULL), Some(default), Some(default)])
        }));
        let ty = arena.alloc(Type::Object(ObjectType { keys, types, optional }));
        let mut entries = Vec::new();
        for (key, ty) in [("a", types[0]), ("ab", types[0]), ("b", types[1]), ("c", types[2])] {
            let own = if any.rng.u8(..8) == 0 { any.ty(1) } else { ty };
            let value = if any.rng.u8(..6) == 0 { Value::NULL } else { any.value(own, 5) };
            entries.extend((any.rng.u8(..8) < if key == "ab" { 1 } else { 6 }).then_some((key, value)));
        }
        let value = arena.object_from(&mut entries);
        let expected = arena.convert(arena.fill_defaults(value, ty), ty);
        assert_eq!(format!("{:?}", arena.constrain(value, ty)), format!("{expected:?}"), "{value:?} as {ty}");
    });
}

#[test]
fn types_convert_to_what_they_unify_as() {
    for_many(|any| {
        let arena = any.arena;
        let a = any.ty(2);
        for b in [(); 20].map(|()| any.ty(2)) {
            let common = arena.unify(&[a, b]);
            assert_eq!(common.is_some(), arena.unify(&[b, a]).is_some(), "{a} and {b}");
            assert!(common.is_none_or(|common| arena.converts(a, common) && arena.converts(b, common)), "{a} and {b}");
        }
    });
}

#[test]
fn a_set_does_not_depend_on_order_or_repeats() {
    for_many(|any| {
        let arena = any.arena;
        let element = any.ty(2);
        let mut items: Vec<_> = (0..6).map(|_| any.value(element, 10)).filter(|item| !item.holds_unknown()).collect();
        let set = arena.set(element, &items).bare();
        items.extend_from_within(..);
        any.rng.shuffle(&mut items);
        let again = arena.set(element, &items).bare();
        let holds_once = |set: Value<'_>, item: Value<'_>| {
            set.children().iter().filter(|member| member.raw_equals(item)).count() == 1
        };
        assert!(items.iter().all(|&item| holds_once(set, item) && holds_once(again, item)));
        assert!(set.raw_equals(again), "{set:?} and {again:?}");
    });
}

#[test]
fn equality_is_symmetric() {
    for_many(|any| {
        let ty = any.ty(2);
        let (a, b) = (any.value(ty, 40), any.value(ty, 40));
        assert_eq!(are_equal(any.arena, a, b), are_equal(any.arena, b, a));
        assert!(a.holds_unknown() || are_equal(any.arena, a, a) == Some(true));
    });
}

#[test]
fn known_values_survive_json() {
    for_many(|any| {
        let arena = any.arena;
        let ty = any.ty(3);
        let value = any.value(ty, 10);
        for ty in [ty, &Type::Any].into_iter().filter(|_| !value.holds_unknown()) {
            let mut text = Vec::new();
            json::write_typed(&mut text, arena, value, ty);
            let text = String::from_utf8(text).unwrap();
            assert!(json::decode(arena, &text, ty).unwrap().raw_equals(value), "{text}");
            let cut = text.floor_char_boundary(any.rng.usize(..text.len()));
            assert!(ty.is_primitive() || json::decode(arena, &text[..cut], ty).is_err(), "{text}");
        }
    });
}

/// A decoder guesses each type from those before it, and a value may hold text that looks like its type.
#[test]
fn values_that_state_their_types_read_the_same_together_as_alone() {
    for_many(|any| {
        let arena = any.arena;
        let types = [any.ty(2), any.ty(1), &Type::Map(&Type::String), &Type::String];
        let decoy = arena.map(&Type::String, &["type"], arena.slice(&[arena.string("string")]));
        let nested = arena.object(&["type", "value"], arena.slice(&[arena.string("number"), Value::Int(1)]));
        let mut values: Vec<_> = (0..12).map(|at| any.value(types[at % 4], 10)).chain([decoy, nested]).collect();
        values.retain(|value| !value.holds_unknown());
        any.rng.shuffle(&mut values);
        let ty = arena.alloc(Type::Tuple(arena.slice(&vec![&Type::Any; values.len()])));
        let mut text = Vec::new();
        json::write_typed(&mut text, arena, arena.tuple(arena.slice(&values)), ty);
        let text = String::from_utf8(text).unwrap();
        let read = json::decode(arena, &text, ty).unwrap();
        assert!(read.raw_equals(arena.tuple(arena.slice(&values))), "{text}");
    });
}

#[test]
fn identical_values_are_equal_and_plain() {
    for_many(|any| {
        let ty = any.ty(1);
        let [a, b] = [(); 2].map(|()| any.value(ty, 20));
        for (a, b) in [(a, a), (a, b)].into_iter().filter(|(a, b)| a.is_identical_to(*b)) {
            assert_eq!(format!("{a:?}"), format!("{b:?}"));
            assert!(!a.holds_unknown() && a.deep_marks().is_empty(), "{a:?}");
        }
    });
}

#[test]
fn deep_json_is_refused() {
    let arenas = Arenas::default();
    let error = json::decode_implied(&arenas.lend(), &"[".repeat(100_000)).unwrap_err();
    assert!(error.detail().contains("limits.nesting"));
}

#[test]
fn stored_values_may_have_attributes_that_their_type_has_lost() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let ty = arena.object_type(&["a"], &[&Type::Bool]);
    let text = r#"{"gone": [{}], "a": true}"#;
    assert!(json::decode(&arena, text, ty).is_err());
    assert!(json::decode_stored(&arena, text, ty).unwrap().raw_equals(arena.object(&["a"], &[Value::Bool(true)])));
}
