//! `resource_changes`, `resource_drift` and `output_changes`.

use std::io;

use tfwave_core::address::InstanceAddress;
use tfwave_core::outcome::{Action, Change, ChangeBatch, ChangeDetails, Changes, Instance, OutputChange, Reason};
use tfwave_core::provider::ImportKey;
use tfwave_core::value::Value;

use super::encoder::Encoded;
use super::json::Json;
use super::sink::{Memo, Sink};

/// A change by where it is kept, which is small enough to list and sort.
#[derive(Clone, Copy)]
pub(super) struct Row<'p, 'a> {
    batch: &'p ChangeBatch<'a>,
    instance: &'a Instance<'a>,
}

impl<'a> Row<'_, 'a> {
    #[inline]
    pub fn address(self) -> InstanceAddress<'a> {
        self.batch.address(self.instance)
    }

    #[inline]
    pub fn change(self) -> Change<'a> {
        self.batch.change(self.instance)
    }
}

pub(super) fn rows<'p, 'a>(changes: &'p Changes<'a>) -> Vec<Row<'p, 'a>> {
    let mut rows = Vec::with_capacity(changes.count());
    for batch in changes.batches() {
        rows.extend(batch.instances.iter().map(|instance| Row { batch, instance }));
    }
    rows
}

pub(super) fn write_resources<'a, T: Sync>(
    sink: &mut Sink<'_, 'a>,
    name: &'static str,
    items: &[T],
    change_of: impl Fn(&T) -> Change<'a> + Sync,
    shows_moves: bool,
) -> io::Result<()> {
    sink.optional_array(name, items, |json, memo, item| write_resource(json, memo, &change_of(item), shows_moves))
}

fn write_resource<'a>(
    json: &mut Json,
    Memo { addresses, values }: &mut Memo<'a>,
    change: &Change<'a>,
    shows_moves: bool,
) {
    let Change { address, details, .. } = *change;
    addresses.write_instance(json.raw(r#"{"address":"#), address);
    if let Some(previous) = details.previous_address.filter(|_| shows_moves) {
        addresses.write_instance(json.field("previous_address"), previous);
    }
    if !address.module.is_empty() {
        addresses.write_module(json.raw(r#","module_address":"#), address.module);
    }
    addresses.write_parts(json, address, change.resource_type.provider);
    json.optional_string("deposed", details.deposed);
    // The usual creation, in fewer pieces.
    if let (Action::Create, Value::Null(_), Value::Object(_)) = (change.action, change.before, change.after)
        && change.after.holds_unknown()
    {
        let [after] = values.encode([change.after]);
        json.raw(r#","change":{"actions":["create"],"before":null,"after":"#).encoded(after.known);
        json.raw(r#","after_unknown":"#).encoded(after.unknown);
        json.raw(r#","before_sensitive":false,"after_sensitive":"#).encoded(after.sensitive);
    } else {
        let [before, after] = values.encode([change.before, change.after]);
        open_change(json.raw(r#","change":"#), change.action, [before, after], change.after, "{}");
        json.raw(r#","before_sensitive":"#).encoded(before.sensitive);
        json.raw(r#","after_sensitive":"#).encoded(after.sensitive);
    }
    write_details(json, details);
    json.raw("}").optional_string("action_reason", change.reason.map(reason_name)).raw("}");
}

#[inline]
fn write_details(json: &mut Json, details: &ChangeDetails<'_>) {
    json.optional_array("replace_paths", details.replace_paths, |json, path| _ = json.path(path));
    if let Some(key) = details.importing {
        json.field("importing").raw("{");
        match key {
            ImportKey::Id(id) => json.field("id").string(id),
            ImportKey::Identity(identity) => json.field("identity").value(identity),
        };
        json.raw("}");
    }
    for (name, identity) in [("before_identity", details.before_identity), ("after_identity", details.after_identity)] {
        if let Some(identity) = identity.filter(|identity| !identity.is_null()) {
            json.field(name).value(identity);
        }
    }
}

pub(super) fn write_outputs<'a>(Sink { json, memo, .. }: &mut Sink<'_, 'a>, outputs: &[OutputChange<'a>]) {
    json.optional_object("output_changes", outputs.iter().map(|output| (output.name, output)), |json, output| {
        open_change(json, output.action, memo.values.encode([output.before, output.after]), output.after, "false");
        json.field("before_sensitive").bool(output.sensitive).field("after_sensitive").bool(output.sensitive).raw("}");
    });
}

/// Writes a change as far as `after_unknown`, which is `all_known` if nothing is unknown.
#[inline]
fn open_change(
    json: &mut Json,
    action: Action,
    [before, after]: [Encoded<'_>; 2],
    planned: Value<'_>,
    all_known: &str,
) {
    json.raw(r#"{"actions":"#).raw(actions(action)).raw(r#","before":"#).encoded(before.known);
    if planned.is_known() {
        json.raw(r#","after":"#).encoded(after.known);
    }
    json.raw(r#","after_unknown":"#);
    if planned.holds_unknown() {
        json.encoded(after.unknown);
    } else {
        json.raw(all_known);
    }
}

fn actions(action: Action) -> &'static str {
    match action {
        Action::NoOp => r#"["no-op"]"#,
        Action::Create => r#"["create"]"#,
        Action::Read => r#"["read"]"#,
        Action::Update => r#"["update"]"#,
        Action::DeleteThenCreate => r#"["delete","create"]"#,
        Action::CreateThenDelete => r#"["create","delete"]"#,
        Action::Delete => r#"["delete"]"#,
        Action::Forget => r#"["forget"]"#,
    }
}

fn reason_name(reason: Reason) -> &'static str {
    match reason {
        Reason::ReplaceBecauseTainted => "replace_because_tainted",
        Reason::ReplaceByRequest => "replace_by_request",
        Reason::ReplaceByTriggers => "replace_by_triggers",
        Reason::ReplaceBecauseCannotUpdate => "replace_because_cannot_update",
        Reason::DeleteBecauseNoResourceConfig => "delete_because_no_resource_config",
        Reason::DeleteBecauseWrongRepetition => "delete_because_wrong_repetition",
        Reason::DeleteBecauseCountIndex => "delete_because_count_index",
        Reason::DeleteBecauseEnabledFalse => "delete_because_enabled_false",
        Reason::DeleteBecauseEachKey => "delete_because_each_key",
        Reason::DeleteBecauseNoModule => "delete_because_no_module",
        Reason::DeleteBecauseNoMoveTarget => "delete_because_no_move_target",
        Reason::ReadBecauseConfigUnknown => "read_because_config_unknown",
        Reason::ReadBecauseDependencyPending => "read_because_dependency_pending",
        Reason::ReadBecauseCheckNested => "read_because_check_nested",
    }
}
