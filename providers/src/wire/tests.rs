use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::value::{Refinement, Type, Unknown, Value, json};

use super::decode::decode;
use super::encode::encode;
use super::messages::DynamicValue;

fn read<'a>(arena: &Arena<'a>, msgpack: &[u8], ty: &'a Type<'a>) -> Option<Value<'a>> {
    decode(arena, Some(&DynamicValue { msgpack: msgpack.to_vec().into(), ..DynamicValue::default() }), ty).ok()
}

#[track_caller]
fn check<'a>(arena: &Arena<'a>, value: Value<'a>, ty: &'a Type<'a>, msgpack: &[u8]) {
    assert_eq!(encode(arena, value, ty).unwrap().msgpack, msgpack);
    assert!(read(arena, msgpack, ty).unwrap().raw_equals(value));
    for length in 1..msgpack.len() {
        assert!(read(arena, &msgpack[..length], ty).is_none(), "a value cut short at {length} was accepted");
    }
}

#[test]
fn known_values_have_their_wire_form() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let cases: [(&str, &str, &[u8]); 8] = [
        (r#""number""#, "-200", b"\xd1\xff\x38"),
        (r#""number""#, "0.5", b"\xcb\x3f\xe0\0\0\0\0\0\0"),
        (r#""number""#, "0.1", b"\xa30.1"),
        (r#""number""#, "18446744073709551616", b"\xb418446744073709551616"),
        (r#"["set","string"]"#, r#"["b","a"]"#, b"\x92\xa1a\xa1b"),
        (r#"["map",["tuple",["bool"]]]"#, r#"{"k":[true]}"#, b"\x81\xa1k\x91\xc3"),
        (r#"["object",{"a":"string","b":"dynamic"}]"#, "{}", b"\x82\xa1a\xc0\xa1b\xc0"),
        (r#""dynamic""#, r#"{"type":"bool","value":null}"#, b"\x92\xc4\x06\"bool\"\xc0"),
    ];
    for (ty, value, msgpack) in cases {
        let ty = json::decode_type(&arena, ty).unwrap();
        check(&arena, json::decode(&arena, value, ty).unwrap(), ty, msgpack);
    }
}

#[test]
fn unknowns_keep_their_refinements() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    check(&arena, Value::DYNAMIC, &Type::Any, b"\xd4\0\0");
    let prefixed = Unknown { refinement: Refinement::Prefix(&"a-"), ..Unknown::of(&Type::String).not_null() };
    check(&arena, arena.refined(prefixed), &Type::String, b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2a-");
    let list = &Type::List(&Type::String);
    let long = Unknown { refinement: Refinement::Length { min: 2, max: u32::MAX }, ..Unknown::of(list) };
    check(&arena, arena.refined(long), list, b"\xc7\x03\x0c\x81\x05\x02");
}

#[test]
fn a_value_of_the_wrong_type_or_nested_without_end_is_refused() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    assert!(read(&arena, b"\xc3", &Type::String).is_none());
    assert!(read(&arena, b"\xdd\xff\xff\xff\xff", &Type::List(&Type::Bool)).is_none());
    assert!(read(&arena, &b"\x92\xc4\x09\"dynamic\"".repeat(100_000), &Type::Any).is_none());
    assert!(encode(&arena, Value::Bool(true), &Type::String).is_err());
}
