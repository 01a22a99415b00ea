//! Gives each node its level, or finds the cycle that prevents it.

use super::{Graph, NodeId, RootId};
use crate::diagnostic::Code;
use crate::id::Id;
use crate::ir::Node;
use crate::order::dependencies_first;
use crate::raw_diagnostic::{At, RawDiagnostic};

impl<'a> Graph<'a> {
    /// Returns the root's nodes with dependencies first, or reports a cycle.
    pub(super) fn assign_levels(&mut self, root: RootId) -> Option<Vec<NodeId>> {
        let nodes = self.roots[root].nodes.clone();
        let id = |offset: usize| NodeId::new(nodes.start + offset);
        let edges = |offset| self.dependencies(id(offset)).iter().map(|node| node.index() - nodes.start);
        match dependencies_first(nodes.len(), edges) {
            Ok(order) => {
                let order: Vec<_> = order.into_iter().map(id).collect();
                for &node in &order {
                    let deepest = self.dependencies(node).iter().map(|&other| self.nodes[other].level + 1).max();
                    self.nodes[node].level = deepest.unwrap_or(0);
                }
                Some(order)
            }
            Err(cycle) => {
                let diagnostic = self.describe_cycle(&cycle.into_iter().map(id).collect::<Vec<_>>());
                self.roots[root].diagnostics.push(diagnostic);
                None
            }
        }
    }

    /// `wanted` is indexed from the root's first node.
    pub(super) fn schedule(&mut self, root: RootId, mut order: Vec<NodeId>, wanted: &[bool]) {
        let first = self.roots[root].nodes.start;
        order.retain(|node| wanted[node.index() - first]);
        let mut starts = vec![0; order.iter().map(|&node| self.nodes[node].level as usize + 2).max().unwrap_or(0)];
        order.iter().for_each(|&node| starts[self.nodes[node].level as usize + 1] += 1);
        (1..starts.len()).for_each(|level| starts[level] += starts[level - 1]);
        let mut schedule = order.clone();
        for node in order {
            let next = &mut starts[self.nodes[node].level as usize];
            schedule[*next] = node;
            *next += 1;
        }
        self.roots[root].schedule = schedule;
    }

    /// Each node of `cycle` depends on the next, and the last on the first.
    fn describe_cycle(&self, cycle: &[NodeId]) -> RawDiagnostic<'a> {
        const SHOWN: usize = 40;
        let is_shown = |node: &&NodeId| !matches!(self.nodes[**node].node, Node::Argument(..));
        let mut names: Vec<_> = cycle.iter().filter(is_shown).take(SHOWN).map(|&node| self.name(node)).collect();
        names.extend((cycle.len() > SHOWN).then(|| "...".to_owned()));
        names.extend(names.first().cloned());
        let links = cycle.iter().zip(cycle.iter().cycle().skip(1));
        let place =
            links.filter_map(|(&from, &to)| Some(At::Span(self.nodes[from].site, self.reference(from, to)?))).next();
        let detail = format!("Each of these needs the next, so none can come first: {}.", names.join(" -> "));
        RawDiagnostic::error(place.unwrap_or(At::Nowhere), Code::DependencyCycle, detail)
    }
}
