//! `planned_values` and `prior_state`.

use std::io;

use tfwave_core::address::InstanceAddress;
use tfwave_core::arena::Arenas;
use tfwave_core::outcome::{Action, OutputChange, Plan, PriorObject, ResourceType};
use tfwave_core::value::Value;
use tfwave_core::value::json::write_type;

use super::changes::Row;
use super::json::Json;
use super::module_tree::{self, Order};
use super::sink::{Memo, Sink};

pub(super) fn write_planned<'a>(
    sink: &mut Sink<'_, 'a>,
    scratch: &Arenas,
    outputs: &[OutputChange<'a>],
    mut changes: Vec<Row<'_, 'a>>,
) -> io::Result<()> {
    let outputs = outputs.iter().filter(|output| output.action != Action::Delete);
    sink.json.field("planned_values").raw("{");
    write_outputs(&mut sink.json, scratch, outputs.map(|output| (output.name, output.after, output.sensitive)));
    changes.retain(|row| row.change().action != Action::Delete && row.change().details.deposed.is_none());
    module_tree::write(sink, changes, Order::ByText, Row::address, |json, memo, row| {
        let change = row.change();
        open_resource(json, memo, change.address, change.resource_type, change.after);
        write_identity(json, change.resource_type, change.details.after_identity);
        json.raw("}");
    })?;
    sink.json.raw("}");
    Ok(())
}

pub(super) fn write_prior<'a>(
    sink: &mut Sink<'_, 'a>,
    scratch: &Arenas,
    plan: &Plan<'a>,
    version: &str,
) -> io::Result<()> {
    if plan.prior_objects.is_empty() && plan.prior_outputs.is_empty() {
        return Ok(());
    }
    sink.json.field("prior_state").raw(r#"{"format_version":"1.0""#);
    sink.json.field("terraform_version").string(version).field("values").raw("{");
    write_outputs(&mut sink.json, scratch, plan.prior_outputs.iter().copied());
    module_tree::write(
        sink,
        plan.prior_objects.iter().collect(),
        Order::AsGiven,
        |object| object.address,
        write_prior_object,
    )?;
    sink.json.raw("}}");
    Ok(())
}

fn write_prior_object<'a>(json: &mut Json, memo: &mut Memo<'a>, object: &PriorObject<'a>) {
    open_resource(json, memo, object.address, object.resource_type, object.value);
    memo.addresses.write_dependencies(json, object.dependencies);
    json.flag("tainted", object.tainted).optional_string("deposed_key", object.deposed);
    write_identity(json, object.resource_type, object.identity);
    json.raw("}");
}

fn write_outputs<'a>(json: &mut Json, scratch: &Arenas, outputs: impl Iterator<Item = (&'a str, Value<'a>, bool)>) {
    let arena = scratch.lend();
    let outputs = outputs.map(|(name, value, sensitive)| (name, (value, sensitive)));
    json.optional_object("outputs", outputs, |json, (value, sensitive)| {
        json.raw(r#"{"sensitive":"#).bool(sensitive);
        if !value.holds_unknown() {
            // A saved plan does not keep the type of a null.
            let ty = arena.type_of(if value.is_null() { Value::NULL } else { value });
            write_type(&mut json.field("type").bytes, ty);
            json.field("value").value(value);
        }
        json.raw("}");
    });
}

/// Writes a resource as far as `sensitive_values`.
#[inline]
fn open_resource<'a>(
    json: &mut Json,
    memo: &mut Memo<'a>,
    address: InstanceAddress<'a>,
    resource_type: ResourceType<'a>,
    value: Value<'a>,
) {
    memo.addresses.write_instance(json.raw(r#"{"address":"#), address);
    memo.addresses.write_parts(json, address, resource_type.provider);
    json.raw(r#","schema_version":"#).integer(resource_type.schema.version);
    let [encoded] = memo.values.encode([value]);
    if value.bare().children().iter().any(|attribute| attribute.is_known()) {
        json.raw(r#","values":"#).encoded(encoded.known);
    }
    json.raw(r#","sensitive_values":"#).encoded(encoded.sensitive);
}

#[inline]
fn write_identity(json: &mut Json, resource_type: ResourceType<'_>, identity: Option<Value<'_>>) {
    if let (Some(schema), Some(identity)) = (resource_type.schema.identity, identity.filter(|value| !value.is_null())) {
        json.field("identity_schema_version").integer(schema.version).field("identity").value(identity);
    }
}
