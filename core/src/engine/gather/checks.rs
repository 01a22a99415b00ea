//! The status of every declaration that has conditions.

use super::Gatherer;
use crate::address::Key;
use crate::graph::{NodeId, SiteId};
use crate::ir::{Declarations, Node};
use crate::outcome::{CheckResult, CheckStatus, Checked, CheckedInstance};
use crate::results::{Finding, Note, Repetition, Status};

impl<'a> Gatherer<'_, 'a> {
    pub(in crate::engine) fn checks(&self) -> Vec<CheckResult<'a>> {
        let mut results = Vec::new();
        for id in self.graph.roots[self.root].site_ids() {
            let site = &self.graph.sites[id];
            let checked = site.tree.module.nodes.checked.iter();
            for (node, subject) in checked.filter_map(|&node| Some((site.node(node), subject(site.declared(), node)?)))
            {
                let is_reported = !self.mode.destroys_everything();
                let instances =
                    if is_reported { self.checked_instances(node, self.notes_of(node)) } else { Vec::new() };
                let least = if is_reported && self.is_fully_expanded(id, node) {
                    CheckStatus::Pass
                } else {
                    CheckStatus::Unknown
                };
                let status = instances.iter().map(|instance| instance.status).fold(least, CheckStatus::max);
                results.push(CheckResult { module: site.path, subject, status, instances });
            }
        }
        results
    }

    fn checked_instances(&self, node: NodeId, notes: &[&Note<'a>]) -> Vec<CheckedInstance<'a>> {
        let modules = self.results.instances[self.graph.nodes[node].site];
        let checked: Vec<_> = notes.iter().filter(|note| matches!(note.finding, Finding::Checked { .. })).collect();
        let merge = |same_lane: &[&&Note<'a>]| {
            let module = modules[same_lane[0].instance as usize].path;
            let passed = CheckedInstance { module, key: Key::None, status: CheckStatus::Pass, problems: &[] };
            same_lane.iter().fold(passed, |all, note| match note.finding {
                Finding::Checked { key, status, problems } => CheckedInstance {
                    module,
                    key,
                    status: all.status.max(status),
                    problems: self.arena.slice(&[all.problems, problems].concat()),
                },
                _ => all,
            })
        };
        checked.chunk_by(|a, b| a.ordinal == b.ordinal).map(merge).collect()
    }

    /// Whether the node ran, and all its instances and those of the modules around it are known.
    fn is_fully_expanded(&self, site: SiteId, node: NodeId) -> bool {
        let is_decided =
            |repetitions: &[Repetition<'a>]| !repetitions.iter().any(|each| matches!(each, Repetition::Undecided(_)));
        let mut calls = std::iter::successors(Some(site), |&site| Some(self.graph.sites[site].caller?.0))
            .filter_map(|site| self.graph.expansion_of(&self.graph.sites[site]));
        self.results[node].status == Status::Done
            && is_decided(self.results.resource(node).repetitions)
            && calls.all(|call| is_decided(self.results.call(call).repetitions))
    }
}

fn subject<'a>(declared: &Declarations<'a>, node: Node) -> Option<Checked<'a>> {
    match node {
        Node::Variable(id) => Some(Checked::Variable(declared.variables[id].name)),
        Node::Output(id) => Some(Checked::Output(declared.outputs[id].name)),
        Node::Check(id) => Some(Checked::Check(declared.checks[id].name)),
        Node::Resource(id) => Some(Checked::Resource(declared.resources[id].name)),
        _ => None,
    }
}
