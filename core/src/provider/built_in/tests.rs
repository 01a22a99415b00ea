//! The expected answers are Terraform 1.15.5's.

use super::*;
use crate::address::{InstanceAddress, Key, ResourceName};
use crate::arena::Arenas;
use crate::diagnostic::Code;
use crate::state::StoredProvider;
use crate::value::{Refinement, Unknown};

fn value<'a>(arena: &Arena<'a>, text: &str) -> Value<'a> {
    json::decode_implied(arena, text).unwrap()
}

fn data_object<'a>(arena: &Arena<'a>, input: Value<'a>, triggers: Value<'a>) -> Value<'a> {
    let id = arena.string("old");
    arena.object_from(&mut [("id", id), ("input", input), ("output", input), ("triggers_replace", triggers)])
}

fn stored<'a>(arena: &Arena<'a>, type_name: &'a str, attributes: &'a str) -> StoredObject<'a> {
    let resource = arena.alloc(ResourceName { mode: Mode::Managed, type_name, name: "a" });
    StoredObject {
        address: InstanceAddress { module: &[], resource, key: Key::None },
        deposed: None,
        provider: StoredProvider {
            module: &[],
            source: "registry.terraform.io/hashicorp/null",
            alias: None,
            key: None,
        },
        tainted: false,
        schema_version: 0,
        attributes: StoredAttributes::Json(attributes),
        decoded: None,
        sensitive: &[],
        identity_schema_version: 0,
        identity: None,
        private: &[],
        dependencies: &[],
        create_before_destroy: false,
    }
}

/// Holds one state, in the workspace `default`.
struct Upstream;

impl RemoteStates for Upstream {
    fn outputs<'a>(
        &self,
        arena: &Arena<'a>,
        _: &str,
        _: Value<'a>,
        name: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        Ok((name == "default").then(|| value(arena, r#"{"a": 1}"#)))
    }
}

impl Syntax for Upstream {
    fn template<'a>(&'a self, _: &str) -> Result<&'a crate::ir::Snippet<'a>, EvalError> {
        Err(EvalError::new(Code::InvalidTemplate, "These tests parse nothing."))
    }

    fn variables<'a>(&self, _: &Arena<'a>, _: &str) -> Result<Value<'a>, EvalError> {
        Err(EvalError::new(Code::InvalidTemplate, "These tests parse nothing."))
    }
}

#[test]
fn the_static_schemas_agree_with_their_fields() {
    let arenas = Arenas::default();
    for block in [data::SCHEMA.block, data::SCHEMA.identity.unwrap().block, remote_state::SCHEMA.block] {
        assert_eq!(BlockSchema::new(&arenas.lend(), block.fields).ty, block.ty);
    }
}

#[test]
fn a_creation_passes_input_through_and_leaves_its_unknowns_untraced() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let input = value(arena, r#"{"a": [1]}"#);
    let (planned, _) = data::plan(arena, Value::NULL, data_object(arena, input, Value::NULL));
    let [Value::Unknown(id), passed, Value::Unknown(output), _] = *planned.children() else { panic!("{planned:?}") };
    assert!(passed.is_same_handle(input));
    assert!(id.not_null && id.trace.is_none());
    assert!(output.ty == arena.type_of(input) && !output.not_null && output.trace.is_none());
}

#[test]
fn input_updates_and_triggers_replace() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let one = Value::Int(1);
    let null = Value::NULL;
    let plan = |input, triggers| {
        let (planned, paths) = data::plan(arena, data_object(arena, one, null), data_object(arena, input, triggers));
        (planned.children()[0].is_known(), planned.children()[2].is_known(), paths.len())
    };
    assert_eq!(plan(one, null), (true, true, 0));
    assert_eq!(plan(arena.string("1"), null), (true, false, 0));
    assert_eq!(plan(null, null), (true, false, 0));
    assert_eq!(plan(one, one), (false, false, 1));
    assert_eq!(plan(null, one), (false, true, 1));
}

#[test]
fn only_a_null_resource_can_be_moved() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let attributes = r#"{"id": "old", "triggers": {"k": "v"}}"#;
    let moved = data::move_state(arena, &stored(arena, "null_resource", attributes)).unwrap();
    assert!(moved.raw_equals(data_object(arena, Value::NULL, value(arena, r#"{"k": "v"}"#))));
    assert!(data::move_state(arena, &stored(arena, "random_id", attributes)).is_err());
}

#[test]
fn a_stored_object_may_lack_attributes_and_hold_others() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let object = stored(arena, "terraform_data", r#"{"id": "old", "gone": 2}"#);
    let decoded = decode(arena, &object, data::SCHEMA.block.ty).unwrap();
    assert!(decoded.raw_equals(data_object(arena, Value::NULL, Value::NULL)));
    assert!(decode(arena, &StoredObject { schema_version: 1, ..object }, data::SCHEMA.block.ty).is_err());
}

#[test]
fn defaults_fill_in_outputs_but_not_for_a_missing_state() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let read = |defaults: &str, workspace: &str| {
        let rest = r#""backend": "local", "config": null, "outputs": null"#;
        let block = value(arena, &format!(r#"{{"defaults": {defaults}, "workspace": {workspace}, {rest}}}"#));
        let reader = crate::address::Address::parse(arena, "data.terraform_remote_state.x").unwrap();
        remote_state::read(arena, &Upstream, reader.instance(arena).unwrap(), block).map(|read| read.children()[3])
    };
    assert!(read(r#"{"a": 0, "b": 2}"#, "null").unwrap().raw_equals(value(arena, r#"{"a": 1, "b": 2}"#)));
    assert!(read(r#"{"a": 0}"#, r#""prod""#).is_err());
    assert!(read("[1]", "null").is_err());
}

#[test]
fn encode_tfvars_aligns_neighbouring_lines() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let encode = |text| functions::call(arena, &Upstream, "encode_tfvars", &[value(arena, text)]);
    let encoded = encode(r#"{"a": 1, "bbb": {"x": 1}, "cc": 2, "dddd": [], "e": {}, "for": null}"#).unwrap();
    assert_eq!(encoded.as_str(), Some("a = 1\nbbb = {\n  x = 1\n}\ncc   = 2\ndddd = []\ne    = {}\nfor  = null\n"));
    assert!(["null", "[1]", r#"{"a b": 1}"#].into_iter().all(|text| encode(text).is_err()));
}

#[test]
fn encode_expr_knows_how_an_unknown_starts_unless_it_may_be_null() {
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let prefix = |argument| match functions::call(arena, &Upstream, "encode_expr", &[argument]).unwrap() {
        Value::Unknown(Unknown { not_null: true, refinement: Refinement::Prefix(prefix), .. }) => **prefix,
        _ => "",
    };
    let maybe_null = arena.unknown(&Type::String);
    assert_eq!((prefix(maybe_null), prefix(arena.tuple(arena.slice(&[maybe_null])))), ("", "["));
}
