//! Which instance of a provider block with OpenTofu's `for_each` serves an object.

use crate::address::InstanceAddress;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::{Chunk, Lane};
use crate::engine::{Finding, Presence};
use crate::graph::SiteId;
use crate::ir::{Expr, ResourceId};
use crate::provider::Connection;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::{Type, Value};

/// The object that a call to a provider is about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Whose {
    /// The lane's own instance.
    Lane,
    /// One that the configuration need not have.
    Stored,
}

impl<'a> Chunk<'_, 'a> {
    /// `None` if the lane has failed.
    #[cold]
    pub(super) fn pick_provider(
        &self,
        whose: Whose,
        lane: usize,
        address: InstanceAddress<'a>,
        instances: &[(&'a str, Connection)],
    ) -> Option<Connection> {
        let key = match self.cohort.moment.and_then(|moment| moment.provider_keys.get(&address.to_string())) {
            Some(planned) => Some(&**planned),
            None => self.configured_key(whose, lane, address).or_else(|| self.stored_key(lane, address)),
        };
        self.is_live(lane).then_some(())?;
        let Some(found) = key.and_then(|key| instances.binary_search_by_key(&key, |instance| instance.0).ok()) else {
            let detail = match key {
                Some(key) => format!(
                    "{address} needs the instance {key:?} of its provider, which that block's for_each does not have. \
                     Keep a key there until its objects are destroyed."
                ),
                None => format!("{address} was created by a provider with no for_each, so no instance can destroy it."),
            };
            let node = self.lanes[lane].node;
            let at = self.cohort.graph.span(node).map_or(At::Nowhere, |span| self.at(lane, span));
            self.report(lane, RawDiagnostic::error(at, Code::ProviderInstanceIsMissing, detail).about(address));
            return None;
        };
        self.note(lane, Finding::ProviderKey(self.arena.alloc((address, instances[found].0))));
        Some(instances[found].1)
    }

    fn configured_key(&self, whose: Whose, lane: usize, address: InstanceAddress<'a>) -> Option<&'a str> {
        let (graph, root) = (&self.cohort.graph, self.site(lane).root);
        let (site, id) = graph.declaration(root, address.into())?;
        if let Some(key) = graph.sites[site].declared().resources[id].provider_key {
            return (whose == Whose::Lane).then(|| self.part(lane..lane + 1).evaluate_key(key))?;
        }
        let (called, key) = self.passed_key(site, id)?;
        let path = &address.module[..graph.sites[called].path.len()];
        let Presence::Present(_, at) = self.cohort.find_module(root, path) else { return None };
        let (instance, (site, _)) = (self.cohort.instances[called][at], graph.sites[called].caller?);
        let lanes = &[Lane { site, instance: instance.parent, each: instance.each, ..self.lanes[lane] }];
        Chunk { lanes, module: graph.sites[site].tree.module, ..self.part(lane..lane + 1) }.evaluate_key(key)
    }

    /// The nearest module around a resource that is passed one instance of its provider, and the key in that call.
    fn passed_key(&self, mut site: SiteId, id: ResourceId) -> Option<(SiteId, Expr)> {
        let sites = &self.cohort.graph.sites;
        let mut name = sites[site].declared().resources[id].provider;
        loop {
            let (caller, call) = sites[site].caller?;
            if let Some(passed) = sites[caller].declared().calls[call].passed(name.source, name.alias) {
                if let Some(key) = passed.key {
                    return Some((site, key));
                }
                name = passed.parent;
            }
            site = caller;
        }
    }

    fn evaluate_key(&self, key: Expr) -> Option<&'a str> {
        let value = self.evaluate(key).get(0);
        self.live_lanes().next()?;
        let detail = match self.arena.convert(value, &Type::String) {
            Ok(Value::Str(key)) => return Some(key),
            Ok(Value::Unknown(_)) => "It is unknown until apply, but a provider is needed to plan.",
            Ok(Value::Marked(_)) => "It is stored in the state, so it cannot be sensitive or ephemeral.",
            _ => "It must be a string.",
        };
        self.fail(0, self.module.code.span(key), &EvalError::new(Code::InvalidProviderKey, detail));
        None
    }

    fn stored_key(&self, lane: usize, address: InstanceAddress<'a>) -> Option<&'a str> {
        let graph = &self.cohort.graph;
        let node = self.lanes[lane].node;
        let stored = graph.stored(node);
        let first = stored.get(stored.partition_point(|stored| stored.object.address < address))?;
        let provider = first.object.provider;
        let key = provider.key.filter(|_| first.object.address == address)?;
        // The same key in another block may well be another account.
        if graph.declaration(self.site(lane).root, address.into()).is_some()
            && !graph.is_stored_as(graph.binding(node)?.configuration?, &provider)
        {
            let detail = format!(
                "{address} was created with {provider}, but its resource now has another provider. \
                 Destroy the object before you change that."
            );
            self.report(
                lane,
                RawDiagnostic::error(At::Nowhere, Code::ProviderConfigurationHasChanged, detail).about(address),
            );
        }
        Some(key)
    }
}
