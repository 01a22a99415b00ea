//! `action_invocations`.

use std::io;

use tfwave_core::ir::Event;
use tfwave_core::outcome::Invocation;

use super::json::Json;
use super::sink::{Memo, Sink};

pub(super) fn write<'a>(sink: &mut Sink<'_, 'a>, invocations: &[&Invocation<'a>]) -> io::Result<()> {
    let mut listed = invocations.to_vec();
    listed.sort_by_key(|it| (it.trigger_index, it.action_index));
    sink.optional_array("action_invocations", &listed, |json, memo, it| write_invocation(json, memo, it))
}

fn write_invocation<'a>(json: &mut Json, Memo { addresses, values }: &mut Memo<'a>, invocation: &Invocation<'a>) {
    let Invocation { action, config, .. } = *invocation;
    addresses.write_instance(json.raw(r#"{"address":"#), action);
    json.field("type").string(action.resource.type_name).field("name").string(action.resource.name);
    let [encoded] = values.encode([config]);
    if config.is_known() {
        json.field("config_values").encoded(encoded.known);
    }
    json.field("config_sensitive").encoded(encoded.sensitive).field("config_unknown");
    if config.holds_unknown() {
        json.encoded(encoded.unknown);
    } else {
        json.raw("{}");
    }
    json.field("provider_name").string(invocation.action_type.provider);
    json.field("lifecycle_action_trigger").raw(r#"{"triggering_resource_address":"#);
    addresses.write_instance(json, invocation.resource);
    json.field("action_trigger_event").string(event_name(invocation.event));
    json.field("action_trigger_block_index").integer(invocation.trigger_index);
    json.field("actions_list_index").integer(invocation.action_index).raw("}}");
}

fn event_name(event: Event) -> &'static str {
    match event {
        Event::BeforeCreate => "BeforeCreate",
        Event::BeforeUpdate => "BeforeUpdate",
        Event::AfterCreate => "AfterCreate",
        Event::AfterUpdate => "AfterUpdate",
    }
}
