//! Configures a provider, and starts the refreshes that will need it.

use std::cell::Cell;

use super::remote::{self, Topic};
use super::repeat;
use crate::address::Mode;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::{Lane, LaneContext};
use crate::ir::{Body, Expr, Node};
use crate::provider::{Connection, ProviderError};
use crate::results::Detail;
use crate::value::Value;

pub(super) fn configure<'a>(lane: LaneContext<'_, 'a>) -> Detail<'a> {
    let block = match lane.graph().nodes[lane.node()].node {
        Node::Provider(id) => Some(lane.module().declared.providers.at(id)),
        _ => None,
    };
    let body = block.map(|block| &block.body);
    match block.and_then(|block| block.for_each) {
        None => configure_one(lane, body).map_or(Detail::None, Detail::Provider),
        Some(for_each) => configure_each(lane, body, for_each).map_or(Detail::None, Detail::Providers),
    }
}

/// Starts on all the instances before it waits for any.
fn configure_each<'a>(
    block: LaneContext<'_, 'a>,
    body: Option<&Body<'a>>,
    for_each: Expr,
) -> Option<&'a [(&'a str, Connection)]> {
    let collection = block.try_evaluate(for_each)?;
    let refuse = |why| block.fail_at(for_each, &EvalError::new(Code::InvalidForEach, why));
    let repetition = repeat::for_each(collection, block.mode()).map_err(refuse).ok()??;
    let configure = |index| {
        let lane = Lane { each: repetition.each(index), ordinal: index as u32, ..*block.own() };
        let chunk = Chunk { lanes: &[lane], stopped: &[Cell::new(false)], ..block.alone() };
        let connection = configure_one(chunk.lane(0), body)?;
        Some((lane.each[0].as_str()?, connection))
    };
    let instances: Vec<_> = (0..repetition.len() as usize).map(configure).collect();
    let instances = instances.into_iter().collect::<Option<Vec<_>>>()?;
    block.mode().starts_plugins().then(|| &*block.arena().slice(&instances))
}

fn configure_one<'a>(lane: LaneContext<'_, 'a>, body: Option<&Body<'a>>) -> Option<Connection> {
    if !lane.mode().makes_plan() || lane.is_held_back() {
        // A module on its own would also check a block that nothing uses, which Terraform lets be.
        if let Some(body) = body.filter(|_| !lane.mode().isolates_modules()) {
            lane.decode(body, None);
        }
        return None;
    }
    let arena = lane.arena();
    let source = lane.graph().provider_source(lane.node());
    let mut topic = Topic { body, address: None, config: Value::NULL };
    let provider = remote::hear(lane, topic, lane.job().provider(arena, source))??;
    let schema = remote::hear(lane, topic, provider.config_schema())?;
    let config = body.map_or_else(|| schema.empty_value(arena), |body| lane.decode(body, Some(schema)));
    if !lane.is_live() {
        return None;
    }
    topic.config = schema.mark_sensitive(arena, config);
    let mut warnings = Vec::new();
    let reply = provider.configure(arena.unmark_deep(topic.config), &mut warnings);
    remote::warn(lane, topic, warnings);
    let connection = remote::hear(lane, topic, reply)?;
    if lane.options().refresh {
        prefetch(lane, connection);
    }
    Some(connection)
}

/// Whatever goes wrong here is left for the node that claims the answer to report.
fn prefetch(lane: LaneContext<'_, '_>, connection: Connection) {
    let graph = lane.graph();
    let key = lane.own().each[0].as_str();
    for (node, binding) in graph.readers(lane.node()) {
        // The request must equal the later one, so it carries the `provider_meta` of the resource's own module.
        let at_resource = Chunk { module: graph.site_of(node).tree.module, ..lane.alone() };
        for stored in graph.stored(node).iter().filter(|stored| stored.object.provider.key == key) {
            let address = stored.object.address;
            let mut warnings = Vec::new();
            if address.resource.mode == Mode::Managed
                && let Some(mut remote) =
                    remote::connect(at_resource.lane(0), binding, connection, address, &mut warnings)
                && graph.is_selected(node, address)
                && let Err(ProviderError::Pending) = remote.prefetch(stored)
            {
                lane.suspend();
            }
        }
    }
}
