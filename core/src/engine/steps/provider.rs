//! Configures a provider, and starts the refreshes that will need it.

use std::cell::Cell;

use super::remote::Topic;
use crate::address::Mode;
use crate::diagnostic::{Code, EvalError};
use crate::engine::Detail;
use crate::engine::chunk::{Chunk, Lane};
use crate::graph::NodeId;
use crate::ir::{Expr, Node};
use crate::job::Goal;
use crate::provider::{Connection, ProviderError};
use crate::value::Value;

impl<'a> Chunk<'_, 'a> {
    pub(super) fn provider(&self) -> Detail<'a> {
        let for_each = match self.cohort.graph.nodes[self.lanes[0].node].node {
            Node::Provider(id) => self.module.declared.providers[id].for_each,
            _ => None,
        };
        match for_each {
            None => self.configure().map_or(Detail::None, Detail::Provider),
            Some(for_each) => self.configure_each(for_each).map_or(Detail::None, Detail::Providers),
        }
    }

    /// Starts on all the instances before it waits for any.
    fn configure_each(&self, for_each: Expr) -> Option<&'a [(&'a str, Connection)]> {
        let collection = self.evaluate(for_each).get(0);
        self.live_lanes().next()?;
        let refuse = |why| self.fail(0, self.module.code.span(for_each), &EvalError::new(Code::InvalidForEach, why));
        let repetition = self.for_each(collection).map_err(refuse).ok()??;
        let configure = |index| {
            let lane = Lane { each: repetition.each(index), ordinal: index as u32, ..self.lanes[0] };
            let connection = Chunk { lanes: &[lane], stopped: &[Cell::new(false)], ..*self }.configure()?;
            Some((lane.each[0].as_str()?, connection))
        };
        let instances: Vec<_> = (0..repetition.len() as usize).map(configure).collect();
        let instances = instances.into_iter().collect::<Option<Vec<_>>>()?;
        Some(&*self.arena.slice(&instances)).filter(|_| self.cohort.options.goal != Goal::Expand)
    }

    fn configure(&self) -> Option<Connection> {
        let (node, graph, goal) = (self.lanes[0].node, &self.cohort.graph, self.cohort.options.goal);
        let body = match graph.nodes[node].node {
            Node::Provider(id) => Some(&self.module.declared.providers.at(id).body),
            _ => None,
        };
        if self.cohort.validating || goal == Goal::Expand || self.is_held_back(0) {
            // The validation lane would also check a block that nothing uses, which Terraform lets be.
            body.into_iter().filter(|_| !self.cohort.validating).for_each(|body| _ = self.decode(body, None));
            return None;
        }
        let source = graph.provider_source(node);
        let mut topic = Topic { body, address: None, config: Value::NULL };
        let provider = self.hear(0, topic, Vec::new(), self.job(0).provider(self.arena, source))??;
        let schema = self.hear(0, topic, Vec::new(), provider.config_schema())?;
        topic.config =
            body.map_or_else(|| schema.empty_value(self.arena), |body| self.decode(body, Some(schema)).get(0));
        self.live_lanes().next()?;
        topic.config = schema.mark_sensitive(self.arena, topic.config);
        let mut warnings = Vec::new();
        let reply = provider.configure(self.arena.unmark_deep(topic.config), &mut warnings);
        let connection = self.hear(0, topic, warnings, reply)?;
        if self.cohort.options.refresh {
            self.prefetch(node, connection);
        }
        Some(connection)
    }

    /// Whatever goes wrong here is left for the node that claims the answer to report.
    fn prefetch(&self, configuration: NodeId, connection: Connection) {
        let graph = &self.cohort.graph;
        for (node, binding) in graph.readers(configuration) {
            // The request must equal the later one, so it carries the `provider_meta` of the resource's own module.
            let at_resource = Chunk { module: graph.site_of(node).tree.module, ..*self };
            let own =
                graph.stored(node).iter().filter(|stored| stored.object.provider.key == self.lanes[0].each[0].as_str());
            for stored in own.filter(|stored| stored.object.address.resource.mode == Mode::Managed) {
                let (address, mut warnings) = (stored.object.address, Vec::new());
                let remote = at_resource.remote(binding, connection, address, &mut warnings);
                if let Some(Err(ProviderError::Pending)) =
                    remote.filter(|_| self.cohort.is_selected(node, address)).map(|mut remote| remote.prefetch(stored))
                {
                    self.suspend(0);
                }
            }
        }
    }
}
