//! The 0.12 sample follows that release's format. The others were written by the releases that they are named for.

use std::fmt::Write;

use expect_test::expect;
use serde_json::{Value as Json, json};
use tfwave_backends::ErrorKind;
use tfwave_core::state::{State, StoredAttributes, StoredObject};

use crate::support::Root;

const TERRAFORM_1_15: &str = include_str!("samples/terraform-1.15.json");

fn describe(state: State<'_>) -> String {
    let mut text: String = state.objects.iter().map(describe_object).collect();
    for output in state.outputs {
        writeln!(text, "output.{}: {}, sensitive {}", output.name, output.value.kind_name(), output.sensitive).unwrap();
    }
    text
}

fn describe_object(object: &StoredObject<'_>) -> String {
    let provider = object.provider;
    let mut facts = vec![format!("{}: {} v{}", object.address, provider.source, object.schema_version)];
    facts.extend(provider.module.iter().map(|name| format!("provider in {name}")));
    facts.extend(provider.alias.map(|alias| format!("alias {alias}")));
    facts.extend(object.deposed.map(|key| format!("deposed {key}")));
    facts.extend(object.tainted.then(|| "tainted".to_owned()));
    facts.extend(object.create_before_destroy.then(|| "create first".to_owned()));
    facts.extend((!object.private.is_empty()).then(|| format!("private {}", object.private.escape_ascii())));
    facts.extend(object.identity.map(|json| format!("identity v{} {json}", object.identity_schema_version)));
    facts.extend(object.dependencies.iter().map(|address| format!("after {address}")));
    for path in object.sensitive {
        facts.push(format!("hides {}", path.iter().map(ToString::to_string).collect::<String>()));
    }
    if let StoredAttributes::Flat(entries) = object.attributes {
        facts.push(format!("flat {entries:?}"));
    }
    facts.join(", ") + "\n"
}

fn read(text: &str) -> String {
    Root::new().write("terraform.tfstate", text).with_state("local", &json!({}), "default", describe).unwrap()
}

#[track_caller]
fn check_refused(contents: impl AsRef<[u8]>, kind: ErrorKind, cause: &str) {
    let root = Root::new();
    root.write("terraform.tfstate", contents).check_error("local", &json!({}), "default", kind, cause);
    assert!(root.remote_name("local", &json!({}), "default").is_err());
}

/// A state of one resource, `a.b`, with `fields` in place of its own.
fn with_resource(fields: Json) -> String {
    let mut resource =
        json!({"mode": "managed", "type": "a", "name": "b", "provider": "provider.a", "instances": [{}]});
    resource.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"version": 4, "resources": [resource]}).to_string()
}

#[test]
fn reads_terraform_1_15() {
    expect![[r#"
        terraform_data.secret: terraform.io/builtin/terraform v0, create first, after module.m.terraform_data.n, hides .input.keys[1], hides .input.tags["k"]
        module.m["a.b"].terraform_data.n[0]: terraform.io/builtin/terraform v0, create first
        module.m["a.b"].terraform_data.n[1]: terraform.io/builtin/terraform v0, create first
        output.ports: a set, sensitive false
        output.token: a string, sensitive true
    "#]].assert_eq(&read(TERRAFORM_1_15));
    assert_eq!(read(&TERRAFORM_1_15.replace('\n', "\r\n")), read(TERRAFORM_1_15));
}

#[test]
fn reads_terraform_0_12() {
    expect![[r#"
        data.terraform_remote_state.network: terraform.io/builtin/terraform v0
        module.app.aws_instance.web[0]: registry.terraform.io/hashicorp/aws v1, provider in app, alias west, tainted, private {}, flat [("id", "i-1"), ("tags.%", "0")]
        module.app.aws_instance.web[0]: registry.terraform.io/hashicorp/aws v1, provider in app, alias west, deposed 00c0ffee
    "#]].assert_eq(&read(include_str!("samples/terraform-0.12.json")));
}

#[test]
fn reads_opentofu() {
    expect![[r#"
        random_id.a: registry.opentofu.org/hashicorp/random v0, alias other
    "#]]
    .assert_eq(&read(include_str!("samples/opentofu-1.11.json")));
}

#[test]
fn reads_identities_and_the_unresolved_providers_of_0_13() {
    let state = with_resource(json!({
        "provider": r#"provider["registry.terraform.io/-/aws"]"#,
        "instances": [
            {"index_key": "x", "identity_schema_version": 2, "identity": {"id": "i"}, "dependencies": ["module.m[0].c.d"]},
            {"index_key": "y", "identity": null, "sensitive_attributes": null, "added_later": true},
        ],
    }));
    expect![[r#"
        a.b["x"]: registry.terraform.io/hashicorp/aws v0, identity v2 {"id":"i"}, after module.m.c.d
        a.b["y"]: registry.terraform.io/hashicorp/aws v0
    "#]]
    .assert_eq(&read(&state));
}

#[test]
fn what_is_not_format_4_is_refused_with_the_cause() {
    use ErrorKind::{Damaged, Encrypted, UnsupportedFormat};
    check_refused(include_str!("samples/opentofu-encrypted.json"), Encrypted, "OpenTofu encrypted it");
    check_refused(r#"{"version": 1, "modules": []}"#, UnsupportedFormat, "format 1");
    check_refused(r#"{"resources": {"a": "hunter2"}, "version": 5}"#, UnsupportedFormat, "format 5");
    check_refused(format!("\u{feff}{TERRAFORM_1_15}"), Damaged, "byte order mark");
    check_refused(b"\xff\xfe{\0}\0", Damaged, "UTF-8");
    check_refused(" \n", Damaged, "not a JSON object");
    check_refused("[4, {}, []]", Damaged, "not a JSON object");
    check_refused("{}", Damaged, "no `version`");
    check_refused(r#"{"version": "hunter2"}"#, Damaged, "wrong type at line 1");
    check_refused(r#"{"version": 4} hunter2"#, Damaged, "syntax error");
    check_refused(with_resource(json!({"instances": [{"provider": "x"}]})), Damaged, "`provider`");
}

#[test]
fn a_state_cut_short_is_damaged() {
    for length in (1..TERRAFORM_1_15.trim_end().len()).step_by(97) {
        check_refused(&TERRAFORM_1_15[..length], ErrorKind::Damaged, "cut short");
    }
}

#[test]
fn an_invalid_field_is_named_and_not_quoted() {
    for field in ["mode", "module", "provider"] {
        check_refused(with_resource(json!({field: "hunter2"})), ErrorKind::Damaged, &format!("`{field}`"));
    }
    for field in ["status", "deposed", "private", "dependencies"] {
        let state = with_resource(json!({"instances": [{field: "hunter2"}]}));
        check_refused(state, ErrorKind::Damaged, &format!("`{field}` of a.b"));
    }
    check_refused(with_resource(json!({"instances": [{"index_key": ["hunter2"]}]})), ErrorKind::Damaged, "`index_key`");
    let output = json!({"version": 4, "outputs": {"o": {"value": "hunter2", "type": "number"}}});
    check_refused(output.to_string(), ErrorKind::Damaged, "`value` of the output \"o\"");
}

#[test]
fn a_repeated_instance_is_refused() {
    let state = with_resource(json!({"instances": [{"index_key": 1}, {"index_key": 1}]}));
    check_refused(state, ErrorKind::Damaged, "a.b[1] more than once");
    let once: serde_json::Value = serde_json::from_str(&with_resource(json!({"instances": [{}]}))).unwrap();
    let twice = json!({"version": 4, "resources": [once["resources"][0], once["resources"][0]]});
    check_refused(twice.to_string(), ErrorKind::Damaged, "a.b more than once");
}

#[test]
fn format_3_gives_other_roots_its_outputs_whoever_asks_first() {
    let module = |path, name| json!({"path": path, "outputs": {"name": {"type": "string", "value": name}}});
    let state =
        json!({"version": 3, "modules": [module(json!(["root"]), "old"), module(json!(["root", "a"]), "inner")]});
    for owner_first in [true, false] {
        let root = Root::new();
        root.write("terraform.tfstate", state.to_string());
        let read_own = || root.check_error("local", &json!({}), "default", ErrorKind::UnsupportedFormat, "format 3");
        owner_first.then(read_own);
        assert_eq!(root.remote_name("local", &json!({}), "default").unwrap().unwrap(), "old");
        read_own();
    }
}
