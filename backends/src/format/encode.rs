//! The parts of a state, as Terraform writes them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tfwave_core::address::{Address, Key, ModulePath};
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{CheckResult, CheckStatus, Checked};
use tfwave_core::state::{StoredAttributes, StoredObject, StoredOutput, StoredProvider};
use tfwave_core::value::json::{write_string, write_type, write_typed};
use tfwave_core::value::{Path, PathStep};

use super::fields::{Fields, compact, string, write_each, written};

/// Sets each field that tfwave understands, but for the keys that name the object.
pub(super) fn object(fields: &mut Fields, object: &StoredObject<'_>) {
    let (attributes, flat) = match object.attributes {
        StoredAttributes::Json(text) => (Some(compact(text)), None),
        StoredAttributes::Flat(entries) => (None, Some(serde_json::Value::from_iter(entries.iter().copied()))),
    };
    let dependencies = |out: &mut Vec<u8>| {
        write_each(out, b"[]", object.dependencies, |out, address| write_string(out, &address.to_string()));
    };
    fields.set("status", object.tainted.then(|| string("tainted")));
    fields.set("schema_version", number(object.schema_version));
    fields.set("attributes", attributes);
    fields.set("attributes_flat", flat.map(|flat| flat.to_string().into_bytes()));
    fields.set("sensitive_attributes", written(|out| write_each(out, b"[]", object.sensitive, write_path)));
    fields.set("identity_schema_version", number(object.identity_schema_version));
    fields.set("identity", object.identity.map(compact));
    fields.set("private", (!object.private.is_empty()).then(|| string(&BASE64_STANDARD.encode(object.private))));
    fields.set("dependencies", (!object.dependencies.is_empty()).then(|| written(dependencies)));
    fields.set("depends_on", None);
    fields.set("create_before_destroy", object.create_before_destroy.then(|| b"true".to_vec()));
}

fn write_path(out: &mut Vec<u8>, path: &Path<'_>) {
    write_each(out, b"[]", *path, |out, step| {
        let (before, value, after) = match *step {
            PathStep::Attribute(name) => (r#"{"type":"get_attr","value":"#, string(name), "}"),
            PathStep::Key(key) => (r#"{"type":"index","value":{"value":"#, string(key), r#","type":"string"}}"#),
            PathStep::Index(at) => (r#"{"type":"index","value":{"value":"#, number(at), r#","type":"number"}}"#),
        };
        out.extend([before.as_bytes(), &value, after.as_bytes()].concat());
    });
}

pub(super) fn output<'a>(fields: &mut Fields, arena: &Arena<'a>, output: StoredOutput<'a>) {
    let ty = arena.type_of(output.value);
    fields.set("value", written(|out| write_typed(out, arena, output.value, ty)));
    fields.set("type", written(|out| write_type(out, ty)));
    fields.set("sensitive", output.sensitive.then(|| b"true".to_vec()));
}

pub(super) fn provider(provider: StoredProvider<'_>) -> Vec<u8> {
    string(&provider.to_string())
}

pub(super) fn key(key: Key<'_>) -> Option<Vec<u8>> {
    match key {
        Key::None => None,
        Key::Index(index) => Some(number(index)),
        Key::Name(name) => Some(string(name)),
    }
}

pub(super) fn number(number: impl ToString) -> Vec<u8> {
    number.to_string().into_bytes()
}

pub(super) fn module(module: ModulePath<'_>) -> String {
    Address { module, resource: None }.to_string()
}

/// Without those of variables, for which older releases such as 1.3.9 refuse the whole state.
pub(super) fn checks(checks: &[CheckResult<'_>]) -> Vec<u8> {
    let status = |status| match status {
        CheckStatus::Pass => "pass",
        CheckStatus::Unknown => "unknown",
        CheckStatus::Fail => "fail",
        CheckStatus::Error => "error",
    };
    let results = checks.iter().filter_map(|check| {
        let (kind, name) = match check.subject {
            Checked::Resource(resource) => ("resource", resource.to_string()),
            Checked::Output(name) => ("output", format!("output.{name}")),
            Checked::Check(name) => ("check", format!("check.{name}")),
            Checked::Variable(_) => return None,
        };
        let within = |path: ModulePath<'_>| path.iter().map(|step| format!("{step}.")).collect::<String>() + &name;
        let objects = check.instances.iter().map(|instance| {
            let address = format!("{}{}", within(instance.module), instance.key);
            json!({"object_addr": address, "status": status(instance.status), "failure_messages": instance.problems})
        });
        let objects: Vec<_> = objects.collect();
        let address = within(check.module);
        Some(json!({"object_kind": kind, "config_addr": address, "status": status(check.status), "objects": objects}))
    });
    let results: Vec<_> = results.collect();
    if results.is_empty() { b"null".to_vec() } else { serde_json::Value::from(results).to_string().into_bytes() }
}
