//! Which instance of a provider block with OpenTofu's `for_each` serves an object.

use super::remote::Whose;
use crate::address::InstanceAddress;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::{Lane, LaneContext};
use crate::graph::{Graph, SiteId};
use crate::ir::{Expr, ResourceId};
use crate::provider::Connection;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Finding, Presence};
use crate::value::{Type, Value};

/// `None` if the lane has failed.
#[cold]
pub(super) fn pick<'a>(
    lane: LaneContext<'_, 'a>,
    whose: Whose,
    address: InstanceAddress<'a>,
    instances: &[(&'a str, Connection)],
) -> Option<Connection> {
    let key = match lane.chunk.settings.moment.and_then(|moment| moment.provider_keys.get(&address.to_string())) {
        Some(planned) => Some(&**planned),
        None => configured_key(lane, whose, address).or_else(|| stored_key(lane, address)),
    };
    if !lane.is_live() {
        return None;
    }
    let Some(found) = key.and_then(|key| instances.binary_search_by_key(&key, |instance| instance.0).ok()) else {
        let detail = match key {
            Some(key) => format!(
                "{address} needs the instance {key:?} of its provider, which that block's for_each does not have. \
                 Keep a key there until its objects are destroyed."
            ),
            None => format!("{address} was created by a provider with no for_each, so no instance can destroy it."),
        };
        let at = lane.graph().span(lane.node()).map_or(At::Nowhere, |span| lane.at(span));
        lane.report(RawDiagnostic::error(at, Code::ProviderInstanceIsMissing, detail).about(address));
        return None;
    };
    let (key, connection) = instances[found];
    lane.note(Finding::ProviderKey(lane.arena().alloc((address, key))));
    Some(connection)
}

fn configured_key<'a>(lane: LaneContext<'_, 'a>, whose: Whose, address: InstanceAddress<'a>) -> Option<&'a str> {
    let graph = lane.graph();
    let root = lane.site().root;
    let (site, id) = graph.declaration(root, address.into())?;
    if let Some(key) = graph.sites[site].declared().resources[id].provider_key {
        return (whose == Whose::Lane).then(|| evaluate_key(lane, key))?;
    }
    let (called, key) = passed_key(graph, site, id)?;
    let path = &address.module[..graph.sites[called].path.len()];
    let Presence::Present(_, at) = lane.results().find_module(root, path) else { return None };
    let instance = lane.results().instances[called][at];
    let (caller, _) = graph.sites[called].caller?;
    let lanes = &[Lane { site: caller, instance: instance.parent, each: instance.each, ..*lane.own() }];
    evaluate_key(Chunk { lanes, module: graph.sites[caller].tree.module, ..lane.alone() }.lane(0), key)
}

/// The nearest module around a resource that is passed one instance of its provider, and the key in that call.
fn passed_key(graph: &Graph<'_>, mut site: SiteId, id: ResourceId) -> Option<(SiteId, Expr)> {
    let mut name = graph.sites[site].declared().resources[id].provider;
    loop {
        let (caller, call) = graph.sites[site].caller?;
        if let Some(passed) = graph.sites[caller].declared().calls[call].passed(name.source, name.alias) {
            if let Some(key) = passed.key {
                return Some((site, key));
            }
            name = passed.parent;
        }
        site = caller;
    }
}

fn evaluate_key<'a>(lane: LaneContext<'_, 'a>, key: Expr) -> Option<&'a str> {
    let detail = match lane.arena().convert(lane.try_evaluate(key)?, &Type::String) {
        Ok(Value::Str(key)) => return Some(key),
        Ok(Value::Unknown(_)) => "It is unknown until apply, but a provider is needed to plan.",
        Ok(Value::Marked(_)) => "It is stored in the state, so it cannot be sensitive or ephemeral.",
        _ => "It must be a string.",
    };
    lane.fail_at(key, &EvalError::new(Code::InvalidProviderKey, detail));
    None
}

fn stored_key<'a>(lane: LaneContext<'_, 'a>, address: InstanceAddress<'a>) -> Option<&'a str> {
    let graph = lane.graph();
    let stored = graph.stored(lane.node());
    let first = stored.get(stored.partition_point(|stored| stored.object.address < address))?;
    let provider = first.object.provider;
    let key = provider.key.filter(|_| first.object.address == address)?;
    // The same key in another block may well be another account.
    if graph.declaration(lane.site().root, address.into()).is_some()
        && !graph.is_stored_as(graph.binding(lane.node())?.configuration?, &provider)
    {
        let detail = format!(
            "{address} was created with {provider}, but its resource now has another provider. \
             Destroy the object before you change that."
        );
        lane.report(RawDiagnostic::error(At::Nowhere, Code::ProviderConfigurationHasChanged, detail).about(address));
    }
    Some(key)
}
