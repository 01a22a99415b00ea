//! The data source of a `check` block is read after every other change, so no change can wait for its module.

use hashbrown::HashMap;

use super::Gatherer;
use crate::diagnostic::Code;
use crate::graph::NodeId;
use crate::ir::Node;
use crate::raw_diagnostic::{At, RawDiagnostic};

impl<'a> Gatherer<'_, 'a> {
    pub(super) fn check_reads_come_last(&self) -> Option<RawDiagnostic<'a>> {
        let graph = &self.graph;
        let is_in_check = |node: NodeId| match graph.nodes[node].node {
            Node::Resource(id) => graph.site_of(node).declared().resources[id].check.is_some(),
            _ => false,
        };
        let is_changing = |node: NodeId| self.results.resource(node).all.iter().any(|it| it.is_changing(self.mode));
        // For each node that waits for such a data source: that data source.
        let mut waiting = HashMap::new();
        for site in graph.roots[self.root].site_ids().map(|id| &graph.sites[id]) {
            if let Some((caller, call)) = site.caller.filter(|_| !site.declared().checks.is_empty()) {
                let read = site.nodes().map(|(node, _)| node).find(|&node| is_in_check(node) && is_changing(node));
                waiting.extend(read.map(|read| (graph.sites[caller].node(Node::Join(call)), read)));
            }
        }
        if waiting.is_empty() {
            return None;
        }
        graph.roots[self.root].schedule.iter().find_map(|&node| {
            let read = *graph.dependencies(node).iter().find_map(|dependency| waiting.get(dependency))?;
            waiting.insert(node, read);
            (is_changing(node) && !is_in_check(node)).then(|| {
                let detail = format!(
                    "{} waits for the whole module of {}, which is in a check and so waits for every change. \
                     Refer to the module's outputs instead.",
                    graph.name(node),
                    graph.name(read)
                );
                RawDiagnostic::error(At::Nowhere, Code::CycleOfChanges, detail)
            })
        })
    }
}
