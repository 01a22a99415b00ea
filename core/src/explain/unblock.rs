//! The smallest set of `--target` addresses that makes an unknown known.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashSet;

use super::Explainer;
use super::search::Search;
use crate::address::Mode;
use crate::graph::NodeId;
use crate::value::{Cause, Trace};

impl<'a> Explainer<'_, 'a> {
    pub(super) fn unblock(&self, search: &Search<'a>) -> Vec<String> {
        // For each resource, the lanes to apply; `None` is all of them.
        let mut needed: BTreeMap<NodeId, Option<BTreeSet<usize>>> = BTreeMap::new();
        let mut awaited = Vec::new();
        for link in &search.links {
            let node = link.trace.node();
            match (self.mode_of(node), *link.trace) {
                (Some(Mode::Managed), Trace::Born(birth)) if birth.cause == Cause::Apply => {
                    if let Some(lanes) = needed.entry(node).or_insert(Some(BTreeSet::new())) {
                        lanes.insert(birth.lane as usize);
                    }
                }
                (_, Trace::Born(birth)) if birth.cause == Cause::Dependency => awaited.push(node),
                (Some(Mode::Data | Mode::Ephemeral), Trace::Born(birth)) => {
                    awaited.extend(self.results.awaited_by(
                        node,
                        self.results.resource(node).owner(birth.lane as usize),
                        self.options.mode(),
                    ));
                }
                (Some(Mode::Data | Mode::Ephemeral), Trace::Derived { op: None, .. }) => {
                    awaited.extend(self.results.awaited_by(node, 0, self.options.mode()))
                }
                _ => {}
            }
        }
        for node in self.graph.ancestors(awaited).into_iter().filter(|&node| self.results.has_changes(node)) {
            needed.entry(node).or_insert(None);
        }
        // A target brings along everything that it depends on.
        let brought = needed.keys().flat_map(|&node| self.graph.dependencies(node)).copied();
        let brought: HashSet<_> = self.graph.ancestors(brought).into_iter().collect();
        let mut targets = Vec::new();
        for (node, lanes) in needed.into_iter().filter(|(node, _)| !brought.contains(node)) {
            let instances = self.results.resource(node);
            let lanes: Vec<_> = lanes.map_or_else(|| (0..instances.all.len()).collect(), Vec::from_iter);
            for same_module in lanes.chunk_by(|a, b| instances.owner(*a) == instances.owner(*b)) {
                let owner = instances.owner(same_module[0]);
                if same_module.len() == instances.of(owner).len() {
                    targets.push(self.name_at(node, owner));
                } else {
                    targets
                        .extend(same_module.iter().filter_map(|&lane| Some(self.instance_at(node, lane)?.to_string())));
                }
            }
            targets.extend(lanes.is_empty().then(|| self.graph.name(node)));
        }
        targets.sort();
        targets
    }

    pub(super) fn mode_of(&self, node: NodeId) -> Option<Mode> {
        Some(self.graph.resource_address(node)?.resource?.0.mode)
    }
}
