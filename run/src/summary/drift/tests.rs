//! Refreshes that no built-in provider could give, on a made-up resource type.

use std::fmt::Write;

use expect_test::{Expect, expect};
use serde_json::{Value as Json, json};
use tfwave_core::address::{InstanceAddress, Key, Mode, ResourceName};
use tfwave_core::arena::Arenas;
use tfwave_core::outcome::{ChangeDetails, ResourceType};
use tfwave_core::provider::{BlockSchema, Field, FieldFlags, FieldKind, ResourceSchema};
use tfwave_core::value::{Marks, Type, Value};
use tfwave_loader::DriftIgnore;

use super::*;

fn schema<'a>(arena: &Arena<'a>) -> &'a ResourceSchema<'a> {
    let rule = arena.object_type(&["note", "port"], arena.slice(&[&Type::String, &Type::Number]));
    let optional = FieldFlags { optional: true, ..FieldFlags::default() };
    let computed = FieldFlags { computed: true, ..FieldFlags::default() };
    let field = |name, ty, flags| Field { name, ty: arena.alloc(ty), kind: FieldKind::Attribute, flags };
    let fields = [
        field("name", Type::String, optional),
        field("size", Type::Number, optional),
        field("password", Type::String, FieldFlags { sensitive: true, ..optional }),
        field("version", Type::Number, computed),
        field("tags", Type::Map(&Type::String), optional),
        field("tags_all", Type::Map(&Type::String), computed),
        field("rules", Type::Set(rule), optional),
        field("disks", Type::List(rule), optional),
    ];
    arena.alloc(ResourceSchema { version: 0, block: BlockSchema::new(arena, &fields), identity: None })
}

/// The drift of `module.m["a"].thing.it[0]`. A string that starts with `!` is marked as sensitive.
fn describe([stored, real, planned]: &[Json; 3], rules: &[(&str, &[&str])]) -> String {
    fn mark<'a>(arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
        match value.as_str().and_then(|text| text.strip_prefix('!')) {
            Some(secret) => arena.mark(arena.string(secret), Marks::SENSITIVE),
            None if value.children().is_empty() => value,
            None => arena.map_children(value, |child| mark(arena, child)),
        }
    }
    let arenas = Arenas::default();
    let arena = &arenas.lend();
    let schema = schema(arena);
    let decode = |json: &Json| {
        mark(arena, tfwave_core::value::json::decode(arena, arena.str(&json.to_string()), schema.block.ty).unwrap())
    };
    let change = |before: &Json, after: &Json| Change {
        address: InstanceAddress {
            module: tfwave_core::address::Address::parse(arena, r#"module.m["a"]"#).unwrap().module,
            resource: arena.alloc(ResourceName { mode: Mode::Managed, type_name: "thing", name: "it" }),
            key: Key::Index(0),
        },
        resource_type: ResourceType { provider: "", schema },
        action: match (before, after) {
            _ if before == after => Action::NoOp,
            (Json::Null, _) => Action::Create,
            (_, Json::Null) => Action::Delete,
            _ => Action::Update,
        },
        reason: None,
        before: decode(before),
        after: decode(after),
        details: &ChangeDetails::NONE,
    };
    let mut plan = Plan { drift: vec![change(stored, real)], ..Plan::default() };
    plan.changes.merge(arena, [change(real, planned)]);
    let rule = |&(address, paths): &(&str, &[&str])| DriftIgnore {
        address: address.into(),
        paths: paths.iter().map(ToString::to_string).collect(),
        ..DriftIgnore::default()
    };
    let rules = Rules::new(&rules.iter().map(rule).collect::<Vec<_>>(), "").unwrap();
    let (drift, unapplied) = Drift::of(arena, &plan, &rules, true);
    assert!(!serde_json::to_string(&drift).unwrap().contains("hunter"));
    let mut text = String::new();
    for finding in &drift.findings {
        finding
            .diff
            .lines()
            .for_each(|it| _ = writeln!(text, "{}{} {}", "  ".repeat(it.depth), it.sign.symbol(), it.text));
        _ = writeln!(text, "{}", finding.outlook());
    }
    let unapplied = unapplied.iter().filter(|change| change.action != Action::NoOp).count();
    format!("{text}{} ignored, {unapplied} unapplied\n", drift.ignored)
}

/// For an object whose configuration is what the state has.
fn check(stored: Json, real: Json, expected: Expect) {
    expected.assert_eq(&describe(&[stored.clone(), real, stored], &[]));
}

#[test]
fn null_against_empty_and_the_order_of_a_set_are_no_drift() {
    let sparse = json!({"rules": [{"port": 2, "note": null}, {"port": 1, "note": "z"}], "disks": [{"port": 1}]});
    let filled = json!({
        "name": "", "tags": {}, "password": "!",
        "rules": [{"port": 1, "note": "z"}, {"port": 2, "note": ""}], "disks": [{"port": 1, "note": ""}],
    });
    for (stored, real) in [(&sparse, &filled), (&filled, &sparse), (&json!({}), &json!({"rules": [], "disks": []}))] {
        assert_eq!(describe(&[stored.clone(), real.clone(), real.clone()], &[]), "0 ignored, 0 unapplied\n");
    }
}

#[test]
fn a_zero_an_empty_tag_and_the_order_of_a_list_are_drift() {
    check(
        json!({"disks": [{"port": 1}, {"port": 2}]}),
        json!({"size": 0, "tags": {"cost centre": ""}, "disks": [{"port": 2}, {"port": 1}]}),
        expect![[r#"
            ~ disks[0].port = 1 -> 2
            ~ disks[1].port = 2 -> 1
            + size = 0
            + tags["cost centre"] = ""
            The next apply would undo this.
            0 ignored, 0 unapplied
        "#]],
    );
}

#[test]
fn a_set_shows_only_the_members_that_really_changed() {
    check(
        json!({"rules": [{"port": 22}, {"port": 80}]}),
        json!({"rules": [{"port": 22, "note": ""}, {"port": 443, "note": "by hand"}]}),
        expect![[r#"
            ~ rules = [
              - {
                - note = null
                - port = 80
                },
              + {
                + note = "by hand"
                + port = 443
                },
                # 1 unchanged element
              ]
            The next apply would undo this.
            0 ignored, 0 unapplied
        "#]],
    );
}

#[test]
fn a_secret_is_hidden_whoever_says_that_it_is_one() {
    let object = |password, tag: &str, name| json!({"password": password, "tags": {"k": format!("!{tag}")}, "tags_all": {"k": tag}, "name": name});
    let versions = [
        object("hunter1", "hunter2", "hunter3"),
        object("hunter4", "hunter5", "hunter6"),
        object("hunter1", "hunter2", "!hunter7"),
    ];
    expect![[r#"
        ~ name = (sensitive value)
        ~ password = (sensitive value)
        ~ tags.k = (sensitive value)
        ~ tags_all.k = (sensitive value)
        The next apply would undo only password, tags.k, tags_all.k.
        0 ignored, 1 unapplied
    "#]]
    .assert_eq(&describe(&versions, &[]));
}

#[test]
fn the_next_apply_is_judged_by_what_can_be_set() {
    let thing = |name, size, version| json!({"name": name, "size": size, "version": version});
    let plans = [thing("a", 1, 2), thing("a", 2, 2), thing("b", 2, 2), thing("c", 3, 2), Json::Null];
    let changed = plans.map(|planned| [thing("a", 1, 1), thing("b", 2, 2), planned]);
    let gone = [thing("a", 1, 1), Json::Null].map(|planned| [thing("a", 1, 1), Json::Null, planned]);
    let edited_too = [thing("a", 1, 1), thing("b", 1, 1), thing("a", 9, 1)];
    let told = changed.iter().chain(&gone).chain([&edited_too]).map(|versions| {
        let text = describe(versions, &[]);
        text.lines().filter(|line| !line.starts_with('~')).collect::<Vec<_>>().join(" ") + "\n"
    });
    expect![[r#"
        The next apply would undo this. 0 ignored, 0 unapplied
        The next apply would undo only name. 0 ignored, 0 unapplied
        The next apply would keep this, and record it in the state. 0 ignored, 0 unapplied
        The next apply would overwrite this with another value. 0 ignored, 1 unapplied
        The next apply would destroy the object. 0 ignored, 1 unapplied
        The next apply would create it again. 0 ignored, 0 unapplied
        The next apply would not create it again. 0 ignored, 0 unapplied
        The next apply would undo this. 0 ignored, 1 unapplied
    "#]]
    .assert_eq(&told.collect::<String>());
}

#[test]
fn a_rule_hides_its_paths_and_the_providers_copies_of_them() {
    let thing = |tag, port| json!({"tags": {"a.b/c": tag, "a": tag}, "tags_all": {"a.b/c": tag, "a": tag}, "disks": [{"port": port}], "size": port});
    let versions = [thing("x", 1), thing("y", 2), thing("y", 2)];
    let rules: [(_, &[_]); 2] = [("*thing.*", &[r#"tags["a.b/*"]"#, "disks[*].port", "siz"]), ("thing.it", &[])];
    expect![[r#"
        ~ size = 1 -> 2
        ~ tags.a = "x" -> "y"
        ~ tags_all.a = "x" -> "y"
        The next apply would keep this, and record it in the state.
        2 ignored, 0 unapplied
    "#]]
    .assert_eq(&describe(&versions, &rules));
}

#[test]
fn only_a_rule_without_paths_hides_a_deletion() {
    let is_hidden =
        |address, paths| describe(&[json!({}), Json::Null, Json::Null], &[(address, paths)]).starts_with("1 ignored");
    for address in ["*", "module.m", r#"module.m["a"]"#, "module.m[*].thing.it", "*.thing.it[0]"] {
        assert!(is_hidden(address, &[]) && !is_hidden(address, &["*"]), "{address}");
    }
    assert!(["module.m2", "module.m[*].thing.i", "*.it[1]", "thing.it"].iter().all(|address| !is_hidden(address, &[])));
}

#[test]
fn a_rule_lasts_through_its_last_day() {
    let rule = [DriftIgnore { address: "*".into(), until: Some("2027-03-31".into()), ..DriftIgnore::default() }];
    let hides_at = |now| Rules::new(&rule, now).unwrap().cover("thing.it").hides_all();
    assert!(hides_at("2027-03-31T23:59:59Z") && !hides_at("2027-04-01T00:00:00Z"));
}

#[test]
fn a_malformed_path_is_refused() {
    for path in ["", "a.", "a..b", "a[0", r#"a["b]"#, "a[0]b"] {
        let rule = DriftIgnore { address: "*".into(), paths: vec![path.into()], ..DriftIgnore::default() };
        assert!(Rules::new(&[rule], "").is_err(), "{path}");
    }
}
