//! `checks`.

use std::io;

use tfwave_core::address::{Address, Key, ModulePath};
use tfwave_core::outcome::{CheckResult, CheckStatus, Checked, CheckedInstance};

use super::address::Addresses;
use super::json::Json;
use super::sink::Sink;

pub(super) fn write<'a>(sink: &mut Sink<'_, 'a>, checks: &[CheckResult<'a>]) -> io::Result<()> {
    if checks.is_empty() {
        return Ok(());
    }
    sink.json.field("checks").raw("[");
    for (address, check) in by_address(checks, |check| address_text(check.module, check.subject, Key::None)) {
        let json = sink.json.member().raw(r#"{"address":{"#);
        match check.subject {
            Checked::Resource(resource) => json.field("kind").string("resource").resource_name(&resource),
            Checked::Output(name) => json.field("kind").string("output_value").field("name").string(name),
            Checked::Check(name) => json.field("kind").string("check").field("name").string(name),
            Checked::Variable(name) => json.field("kind").string("var").field("name").string(name),
        };
        write_status(json, &mut sink.memo.addresses, check.module, &address, check.status);
        let instances =
            by_address(&check.instances, |instance| address_text(instance.module, check.subject, instance.key));
        sink.optional_array("instances", &instances, |json, memo, (address, instance)| {
            write_instance(json, &mut memo.addresses, address, instance);
        })?;
        sink.json.raw("}");
    }
    sink.json.raw("]");
    Ok(())
}

fn write_instance<'a>(json: &mut Json, addresses: &mut Addresses<'a>, address: &str, instance: &CheckedInstance<'a>) {
    json.raw(r#"{"address":{"#).instance_key("instance_key", instance.key);
    write_status(json, addresses, instance.module, address, instance.status);
    let mut problems = instance.problems.to_vec();
    problems.sort_unstable();
    json.optional_array("problems", problems, |json, problem| _ = json.raw(r#"{"message":"#).string(problem).raw("}"));
    json.raw("}");
}

/// Ends the open `address` object, and adds the status.
fn write_status<'a>(
    json: &mut Json,
    addresses: &mut Addresses<'a>,
    module: ModulePath<'a>,
    address: &str,
    status: CheckStatus,
) {
    if !module.is_empty() {
        addresses.write_module(json.field("module"), module);
    }
    json.field("to_display").string(address).raw("}").field("status").string(match status {
        CheckStatus::Pass => "pass",
        CheckStatus::Unknown => "unknown",
        CheckStatus::Fail => "fail",
        CheckStatus::Error => "error",
    });
}

fn by_address<T>(items: &[T], address_of: impl Fn(&T) -> String) -> Vec<(String, &T)> {
    let mut sorted: Vec<_> = items.iter().map(|item| (address_of(item), item)).collect();
    sorted.sort_by(|a, b| a.0.cmp(&b.0));
    sorted
}

fn address_text(module: ModulePath<'_>, subject: Checked<'_>, key: Key<'_>) -> String {
    let mut text = String::with_capacity(64);
    _ = Address { module, resource: None }.write_to(&mut text);
    if !module.is_empty() {
        text.push('.');
    }
    match subject {
        Checked::Resource(resource) => _ = resource.write_to(&mut text).and_then(|()| key.write_to(&mut text)),
        Checked::Output(name) => text.extend(["output.", name]),
        Checked::Check(name) => text.extend(["check.", name]),
        Checked::Variable(name) => text.extend(["var.", name]),
    }
    text
}
