//! The scheduler. A wave is the next level of every root that is not waiting for a provider.

use std::cell::LazyCell;

use rayon::prelude::*;

use super::chunk::{Output, Worker};
use super::{Cohort, Detail, Finding, NodeResult, Status};
use crate::graph::{NodeId, RootId, SiteId};
use crate::id::Id;
use crate::ir::Node;
use crate::outcome::Statistics;
use crate::value::Cause;

/// A wave with fewer lanes runs inline: handing it to other threads would cost more than it saves.
const PARALLEL_LANES: usize = 2048;

/// How far a root has come.
struct Progress {
    root: RootId,
    /// The next node of the root's schedule.
    next: usize,
    /// Nodes of the current level that met a pending provider call.
    retry: Vec<NodeId>,
}

impl<'a> Cohort<'a> {
    /// `wait` is told which roots have finished since it was last called.
    pub(super) fn run_waves(&mut self, wait: &mut dyn FnMut(&Self, &[RootId]), statistics: &mut Statistics) {
        let mut roots: Vec<_> =
            self.graph.roots.ids().map(|root| Progress { root, next: 0, retry: Vec::new() }).collect();
        let failed = roots.extract_if(.., |at| self.graph.roots[at.root].has_failed());
        let mut finished: Vec<RootId> = failed.map(|at| at.root).collect();
        let (mut wave, mut keyed) = (Vec::new(), Vec::new());
        let mut output = Output::default();
        loop {
            let is_done =
                |at: &mut Progress| at.retry.is_empty() && at.next == self.graph.roots[at.root].schedule.len();
            finished.extend(roots.extract_if(.., is_done).map(|at| at.root));
            if roots.is_empty() {
                return;
            }
            wave.clear();
            let mut has_ready_root = false;
            for progress in &mut roots {
                has_ready_root |= self.advance(progress, &mut wave);
            }
            if !has_ready_root {
                wait(self, &std::mem::take(&mut finished));
                continue;
            }
            self.group_into_batches(&mut wave, &mut keyed);
            self.run_wave(&wave, &mut output, statistics);
            for node in self.commit(&mut output) {
                let root = self.graph.site_of(node).root;
                let at = roots.partition_point(|progress| progress.root < root);
                roots[at].retry.push(node);
            }
        }
    }

    /// Adds the root's next nodes to `wave`. Returns false if it sits this wave out.
    fn advance(&mut self, progress: &mut Progress, wave: &mut Vec<NodeId>) -> bool {
        if !progress.retry.is_empty() {
            let is_ready = !self.graph.roots[progress.root].job.plugins.is_waiting();
            if is_ready {
                wave.append(&mut progress.retry);
            }
            return is_ready;
        }
        let level_of = |cohort: &Self, at: usize| {
            let node = *cohort.graph.roots[progress.root].schedule.get(at)?;
            Some((node, cohort.graph.nodes[node].level))
        };
        let level = level_of(self, progress.next).map(|next| next.1);
        while let Some((node, _)) = level_of(self, progress.next).filter(|next| Some(next.1) == level) {
            progress.next += 1;
            if self.inherit(node) {
                wave.push(node);
            }
        }
        true
    }

    /// Carries failures, deferrals and pending changes over from the node's dependencies. Returns whether to run it.
    pub(super) fn inherit(&mut self, node: NodeId) -> bool {
        let site = self.graph.site_of(node);
        let vertex = &self.graph.nodes[node];
        // The instances of a call that are known go ahead, even if the call is deferred somewhere else.
        let own_call =
            if let Node::Argument(call, _) = vertex.node { Some(site.node(Node::Expansion(call))) } else { None };
        let own_module = self.graph.expansion_of(site);
        let mut result = self.results[node];
        for &dependency in self.graph.dependencies(node) {
            let upstream = &self.results[dependency];
            if upstream.status == Status::Failed {
                result.status = Status::Failed;
            }
            let blocks = upstream.blocks && ![own_module, own_call].contains(&Some(dependency));
            result.waits_for = result.waits_for.or(upstream.waits_for).or(blocks.then_some(dependency));
            result.follows_changes |= upstream.follows_changes || self.has_changes(dependency);
        }
        self.results[node] = result;
        result.status != Status::Failed
    }

    /// Puts the same node of the same module side by side, whichever root it belongs to.
    fn group_into_batches(&self, wave: &mut [NodeId], keyed: &mut Vec<u64>) {
        keyed.clear();
        keyed.extend(wave.iter().map(|&node| u64::from(self.graph.nodes[node].batch_key) << 32 | node.index() as u64));
        keyed.sort_unstable();
        wave.iter_mut().zip(keyed.iter()).for_each(|(node, &key)| *node = NodeId::new(key as u32 as usize));
    }

    fn run_wave(&self, wave: &[NodeId], output: &mut Output<'a>, statistics: &mut Statistics) {
        let same_batch = |a: &NodeId, b: &NodeId| self.graph.nodes[*a].batch_key == self.graph.nodes[*b].batch_key;
        let lanes: usize = wave.iter().map(|&node| self.instances[self.graph.nodes[node].site].len()).sum();
        statistics.waves += 1;
        statistics.nodes += wave.len() as u64;
        if lanes < PARALLEL_LANES || rayon::current_num_threads() == 1 {
            let mut worker = Worker::new(self, std::mem::take(output));
            wave.chunk_by(same_batch).for_each(|batch| worker.run_batch(batch));
            *output = worker.finish();
        } else {
            let start = || Worker::new(self, Output::default());
            let outputs = wave.par_chunk_by(same_batch).fold(start, |mut worker, batch| {
                worker.run_batch(batch);
                worker
            });
            outputs.map(Worker::finish).collect::<Vec<_>>().into_iter().for_each(|more| output.absorb(more));
        }
        statistics.absorb(&std::mem::take(&mut output.statistics));
    }

    /// Records a wave's results, and returns the nodes that must run again.
    pub(super) fn commit(&mut self, output: &mut Output<'a>) -> Vec<NodeId> {
        let is_pending = |finding: &Finding<'_>| matches!(finding, Finding::Pending);
        let mut pending: Vec<_> =
            output.notes.iter().filter(|note| is_pending(&note.finding)).map(|note| note.node).collect();
        pending.sort_unstable();
        pending.dedup();
        pending.iter().for_each(|&node| self.results[node].has_waited = true);
        if !(self.paused.is_empty() && output.paused.is_empty()) {
            self.commit_paused(output, &pending);
        }
        for (node, values, detail) in
            output.results.drain(..).filter(|result| pending.binary_search(&result.0).is_err())
        {
            self.results[node] = NodeResult { values, detail, status: Status::Done, ..self.results[node] };
            if let (Node::Expansion(call), Detail::Call(expanded)) = (self.graph.nodes[node].node, detail)
                && let Some(child) = self.graph.site_of(node).children[call]
            {
                self.instances[child] = expanded.all;
                self.give_defaults(child);
            } else if let Detail::Imports(requests) = *detail {
                let root = self.graph.site_of(node).root;
                for request in requests {
                    // Of two imports to one address, the one that is written later wins.
                    let winner = self.imports.entry((root, request.to)).or_insert(request);
                    *winner = if request.span >= winner.span { request } else { winner };
                }
            }
        }
        for note in output.notes.drain(..).filter(|note| pending.binary_search(&note.node).is_err()) {
            let result = &mut self.results[note.node];
            match &note.finding {
                // Terraform never gets this far, so the root stays merely deferred.
                Finding::RawDiagnostic(_) if result.waits_for.is_some() => continue,
                Finding::RawDiagnostic(diagnostic) if diagnostic.is_error() => result.status = Status::Failed,
                Finding::Deferred { cause: Cause::Apply, .. } => result.blocks = true,
                _ => {}
            }
            self.findings[self.graph.site_of(note.node).root].push(note);
        }
        pending
    }

    /// Holds the notes of the paused nodes, and gives back those of the nodes that are now done.
    fn commit_paused(&mut self, output: &mut Output<'a>, pending: &[NodeId]) {
        for (node, mut paused) in output.paused.drain(..) {
            if let Some(earlier) = self.paused.remove(&node) {
                paused.notes.splice(..0, earlier.notes);
            }
            self.paused.insert(node, paused);
        }
        let done = output.results.iter().map(|result| result.0).filter(|node| pending.binary_search(node).is_err());
        let held = done.filter_map(|node| self.paused.remove(&node)).flat_map(|paused| paused.notes);
        output.notes.splice(..0, held);
    }

    /// Settles the variables that keep their defaults, once the instances of `site` are known.
    fn give_defaults(&mut self, site: SiteId) {
        let (instances, site) = (self.instances[site].len(), &self.graph.sites[site]);
        let arena = LazyCell::new(|| self.arenas.lend());
        for (id, variable) in site.declared().variables.iter() {
            let node = site.node(Node::Variable(id));
            let Some(default) = variable.default.as_ref().filter(|_| self.graph.nodes[node].keeps_default) else {
                continue;
            };
            let values = match instances {
                0 | 1 => &std::slice::from_ref(default)[..instances],
                _ => arena.collect(std::iter::repeat_n(*default, instances)),
            };
            self.results[node] = NodeResult { values, status: Status::Done, ..NodeResult::UNVISITED };
        }
    }
}
