use super::*;
use crate::arena::Arenas;
use crate::value::{Type, json};

const OPTIONAL: FieldFlags =
    FieldFlags { required: false, optional: true, computed: false, sensitive: false, write_only: false };
const COMPUTED: FieldFlags = FieldFlags { optional: false, computed: true, ..OPTIONAL };
const EITHER: FieldFlags = FieldFlags { computed: true, ..OPTIONAL };

fn string(name: &str, flags: FieldFlags) -> Field<'_> {
    Field { name, ty: &Type::String, kind: FieldKind::Attribute, flags }
}

/// A schema of one field, `rule`, whose objects have a computed `id` and a `name`. With `flags` it is an attribute.
fn rules<'a>(arena: &Arena<'a>, nesting: Nesting, name: FieldFlags, flags: Option<FieldFlags>) -> BlockSchema<'a> {
    let block = arena.alloc(BlockSchema::new(arena, &[string("id", COMPUTED), string("name", name)]));
    let nested = Nested { nesting, block, min_items: 0, max_items: 0 };
    let field = match flags {
        Some(flags) => Field::nested_attribute(arena, "rule", nested, flags),
        None => Field::block(arena, "rule", nested),
    };
    BlockSchema::new(arena, &[field])
}

fn value<'a>(arena: &Arena<'a>, schema: &BlockSchema<'a>, rule: &str) -> Value<'a> {
    json::decode(arena, &format!(r#"{{"rule":{rule}}}"#), schema.ty).unwrap()
}

#[track_caller]
fn check_proposal(nesting: Nesting, flags: Option<FieldFlags>, prior: &str, config: &str, expected: &str) {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let schema = rules(&arena, nesting, OPTIONAL, flags);
    let [prior, config, expected] = [prior, config, expected].map(|text| value(&arena, &schema, text));
    let proposed = schema.propose(&arena, prior, config);
    assert!(proposed.raw_equals(expected), "{proposed:?}");
    assert_eq!(schema.check_plan(prior, config, proposed), Ok(()));
}

#[test]
fn nested_objects_pair_by_index_key_or_configured_values() {
    let prior = r#"[{"id":"1","name":"a"},{"id":"2","name":"b"}]"#;
    check_proposal(Nesting::List, None, prior, r#"[{"name":"b"}]"#, r#"[{"id":"1","name":"b"}]"#);
    let config = r#"[{"name":"b"},{"name":"c"}]"#;
    check_proposal(Nesting::Set, None, prior, config, r#"[{"id":"2","name":"b"},{"name":"c"}]"#);
    check_proposal(Nesting::Map, None, r#"{"b":{"id":"1"}}"#, r#"{"a":{},"b":{}}"#, r#"{"a":{},"b":{"id":"1"}}"#);
    check_proposal(Nesting::Single, None, r#"{"id":"1"}"#, "null", "null");
}

#[test]
fn a_nested_attribute_that_is_no_longer_configured_is_dropped() {
    check_proposal(Nesting::Single, Some(EITHER), r#"{"id":"1","name":"a"}"#, "null", "null");
    check_proposal(Nesting::Single, Some(EITHER), r#"{"id":"1"}"#, "null", r#"{"id":"1"}"#);
}

#[test]
fn a_value_that_needs_no_change_keeps_its_handle() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let schema = rules(&arena, Nesting::Set, OPTIONAL, None);
    let [prior, config] = [0, 1].map(|_| value(&arena, &schema, r#"[{"name":"a"}]"#));
    for same in [
        schema.propose(&arena, prior, config),
        schema.propose(&arena, Value::NULL, config),
        schema.normalize_blocks(&arena, config),
        schema.without_computed(&arena, config),
        schema.without_write_only(&arena, config),
        schema.mark_sensitive(&arena, config),
    ] {
        assert!(same.is_same_handle(config));
    }
}

#[test]
fn a_deferred_read_has_unknown_computed_attributes() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let schema = rules(&arena, Nesting::List, OPTIONAL, None);
    let planned = schema.planned_read(&arena, value(&arena, &schema, "[{}]"));
    let rule = planned.children()[0].children()[0].children();
    assert!(matches!(rule, [Value::Unknown(id), Value::Null(_)] if *id.ty == Type::String));
}

#[test]
fn a_plan_that_departs_from_the_configuration_is_refused() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let schema = rules(&arena, Nesting::List, OPTIONAL, None);
    let check = |config, planned| {
        let [prior, config, planned] = [r#"[{"name":"A"}]"#, config, planned].map(|text| value(&arena, &schema, text));
        schema.check_plan(prior, config, planned).err().unwrap_or_default()
    };
    assert_eq!(check(r#"[{"name":"a"}]"#, r#"[{"id":"1","name":"A"}]"#), "");
    assert_eq!(
        check(r#"[{"name":"a"}]"#, r#"[{"name":"b"}]"#),
        "The plan for rule[0].name is neither the configured value nor the prior one."
    );
    assert!(check("[{}]", r#"[{"name":"A"}]"#).contains("neither configured nor computed"));
    assert!(check("[{}]", "[]").contains("does not have the items"));
    assert!(check("[]", "null").contains("is null"));
}

#[test]
fn null_and_unknown_blocks_are_normalized() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let schema = rules(&arena, Nesting::List, OPTIONAL, None);
    let null = value(&arena, &schema, "null");
    assert!(schema.normalize_blocks(&arena, null).raw_equals(schema.empty_value(&arena)));
    let unknown = arena.map_children(null, |_| arena.unknown(schema.fields[0].ty));
    let stubs = schema.normalize_blocks(&arena, unknown).children()[0].children();
    assert!(matches!(stubs, [stub] if stub.is_known() && stub.holds_unknown()));
}

#[test]
fn computed_and_write_only_attributes_are_nulled() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let schema = rules(&arena, Nesting::List, FieldFlags { write_only: true, ..OPTIONAL }, None);
    let full = value(&arena, &schema, r#"[{"id":"1","name":"a"}]"#);
    assert!(schema.without_computed(&arena, full).raw_equals(value(&arena, &schema, r#"[{"name":"a"}]"#)));
    assert!(schema.without_write_only(&arena, full).raw_equals(value(&arena, &schema, r#"[{"id":"1"}]"#)));
}

#[test]
fn a_sensitive_attribute_marks_itself_or_the_set_around_it() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let marked = |nesting| {
        let schema = rules(&arena, nesting, FieldFlags { sensitive: true, ..OPTIONAL }, None);
        schema.mark_sensitive(&arena, value(&arena, &schema, "[{}]")).children()[0]
    };
    assert!(marked(Nesting::Set).marks().is_sensitive());
    assert!(marked(Nesting::List).children()[0].children()[1].marks().is_sensitive());
}
