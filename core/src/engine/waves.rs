//! The scheduler. A wave is the next level of every root that is not waiting for a provider.

use std::sync::Mutex;

use bumpalo::Bump;
use hashbrown::HashMap;
use rayon::prelude::*;

use super::Settings;
use super::steps::{self, Paused};
use super::worker::{WaveOutput, Worker};
use crate::arena::Arenas;
use crate::eval::Ledger;
use crate::graph::{Graph, NodeId, RootId, SiteId};
use crate::id::{Id, IdVec};
use crate::ir::Node;
use crate::outcome::Statistics;
use crate::results::{Detail, Finding, NodeResult, Note, Results, Status};
use crate::value::Cause;

/// A wave with fewer lanes runs inline: handing it to other threads would cost more than it saves.
const PARALLEL_LANES: usize = 2048;

/// How far a root has come.
struct Position {
    root: RootId,
    /// The next node of the root's schedule.
    next: usize,
    /// Nodes of the current level that met a pending provider call.
    retry: Vec<NodeId>,
}

/// A group of roots in flight. A wave reads it, and only the commit between waves writes it.
pub(super) struct Cohort<'a> {
    pub arenas: &'a Arenas,
    pub settings: Settings<'a>,
    pub results: Results<'a>,
    pub notes: IdVec<RootId, Vec<Note<'a>>>,
    pub ledger: Ledger,
    pub paused: HashMap<NodeId, Paused<'a>>,
    pub spare_scratch: Mutex<Vec<Bump>>,
}

impl<'a> Cohort<'a> {
    pub fn new(arenas: &'a Arenas, graph: Graph<'a>, settings: Settings<'a>) -> Self {
        Self {
            arenas,
            settings,
            notes: graph.roots.ids().map(|_| Vec::new()).collect(),
            ledger: Ledger::new(graph.roots.len()),
            results: Results::new(graph),
            paused: HashMap::new(),
            spare_scratch: Mutex::default(),
        }
    }

    /// `wait` is told which roots have finished since it was last called.
    pub fn run_waves(&mut self, wait: &mut dyn FnMut(&Self, &[RootId]), statistics: &mut Statistics) {
        let mut roots: Vec<_> =
            self.results.graph.roots.ids().map(|root| Position { root, next: 0, retry: Vec::new() }).collect();
        let failed = roots.extract_if(.., |at| self.results.graph.roots[at.root].has_failed());
        let mut finished: Vec<RootId> = failed.map(|at| at.root).collect();
        let mut wave = Vec::new();
        let mut keyed = Vec::new();
        let mut output = WaveOutput::default();
        loop {
            let is_done =
                |at: &mut Position| at.retry.is_empty() && at.next == self.results.graph.roots[at.root].schedule.len();
            finished.extend(roots.extract_if(.., is_done).map(|at| at.root));
            if roots.is_empty() {
                return;
            }
            wave.clear();
            let mut has_ready_root = false;
            for position in &mut roots {
                has_ready_root |= self.advance(position, &mut wave);
            }
            if !has_ready_root {
                wait(self, &std::mem::take(&mut finished));
                continue;
            }
            self.group_into_batches(&mut wave, &mut keyed);
            self.run_wave(&wave, &mut output, statistics);
            for node in self.commit(&mut output) {
                let root = self.results.graph.site_of(node).root;
                let at = roots.partition_point(|position| position.root < root);
                roots[at].retry.push(node);
            }
        }
    }

    /// Adds the root's next nodes to `wave`. Returns false if it sits this wave out.
    fn advance(&mut self, position: &mut Position, wave: &mut Vec<NodeId>) -> bool {
        if !position.retry.is_empty() {
            let is_ready = !self.results.graph.roots[position.root].job.plugins.is_waiting();
            if is_ready {
                wave.append(&mut position.retry);
            }
            return is_ready;
        }
        let level_of = |cohort: &Self, at: usize| {
            let node = *cohort.results.graph.roots[position.root].schedule.get(at)?;
            Some((node, cohort.results.graph.nodes[node].level))
        };
        let level = level_of(self, position.next).map(|next| next.1);
        while let Some((node, _)) = level_of(self, position.next).filter(|next| Some(next.1) == level) {
            position.next += 1;
            if self.inherit(node) {
                wave.push(node);
            }
        }
        true
    }

    /// Carries failures, deferrals and pending changes over from the node's dependencies. Returns whether to run it.
    pub fn inherit(&mut self, node: NodeId) -> bool {
        let NodeResult { mut status, mut waits_for, mut follows_changes, .. } = self.results[node];
        for &dependency in self.results.graph.dependencies(node) {
            let upstream = &self.results[dependency];
            if upstream.status == Status::Failed {
                status = Status::Failed;
            }
            waits_for = waits_for.or(upstream.waits_for);
            if upstream.blocks && !self.is_own_expansion(node, dependency) {
                waits_for.get_or_insert(dependency);
            }
            follows_changes = follows_changes || upstream.follows_changes || self.results.has_changes(dependency);
        }
        let result = &mut self.results[node];
        (result.status, result.waits_for, result.follows_changes) = (status, waits_for, follows_changes);
        status != Status::Failed
    }

    /// The instances of a call that are known go ahead, even if the call is deferred somewhere else.
    #[cold]
    fn is_own_expansion(&self, node: NodeId, dependency: NodeId) -> bool {
        let graph = &self.results.graph;
        let site = graph.site_of(node);
        graph.expansion_of(site) == Some(dependency)
            || matches!(graph.nodes[node].node, Node::Argument(call, _) if site.node(Node::Expansion(call)) == dependency)
    }

    /// Puts the same node of the same module side by side, whichever root it belongs to.
    fn group_into_batches(&self, wave: &mut [NodeId], keyed: &mut Vec<u64>) {
        keyed.clear();
        keyed.extend(
            wave.iter().map(|&node| u64::from(self.results.graph.nodes[node].batch_key) << 32 | node.index() as u64),
        );
        keyed.sort_unstable();
        wave.iter_mut().zip(keyed.iter()).for_each(|(node, &key)| *node = NodeId::new(key as u32 as usize));
    }

    fn run_wave(&self, wave: &[NodeId], output: &mut WaveOutput<'a>, statistics: &mut Statistics) {
        let same_batch =
            |a: &NodeId, b: &NodeId| self.results.graph.nodes[*a].batch_key == self.results.graph.nodes[*b].batch_key;
        let lanes: usize =
            wave.iter().map(|&node| self.results.instances[self.results.graph.nodes[node].site].len()).sum();
        statistics.waves += 1;
        statistics.nodes += wave.len() as u64;
        if lanes < PARALLEL_LANES || rayon::current_num_threads() == 1 {
            let mut worker = Worker::new(self, std::mem::take(output));
            wave.chunk_by(same_batch).for_each(|batch| steps::run_batch(&mut worker, batch));
            *output = worker.finish();
        } else {
            let start = || Worker::new(self, WaveOutput::default());
            let outputs = wave.par_chunk_by(same_batch).fold(start, |mut worker, batch| {
                steps::run_batch(&mut worker, batch);
                worker
            });
            for more in outputs.map(Worker::finish).collect::<Vec<_>>() {
                output.absorb(more);
            }
        }
        statistics.absorb(&std::mem::take(&mut output.statistics));
    }

    /// Records a wave's results, and returns the nodes that must run again.
    pub fn commit(&mut self, output: &mut WaveOutput<'a>) -> Vec<NodeId> {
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
            if let (Node::Expansion(call), Detail::Call(expanded)) = (self.results.graph.nodes[node].node, detail)
                && let Some(child) = self.results.graph.site_of(node).children[call]
            {
                self.results.instances[child] = expanded.all;
                self.give_defaults(child);
            } else if let Detail::Imports(requests) = *detail {
                let root = self.results.graph.site_of(node).root;
                for request in requests {
                    // Of two imports to one address, the one that is written later wins.
                    let winner = self.results.imports.entry((root, request.to)).or_insert(request);
                    *winner = if request.span >= winner.span { request } else { winner };
                }
            }
        }
        for note in output.notes.drain(..).filter(|note| pending.binary_search(&note.node).is_err()) {
            let result = &mut self.results[note.node];
            match &note.finding {
                // Terraform never gets this far, so the root stays merely deferred.
                Finding::Diagnostic(_) if result.waits_for.is_some() => continue,
                Finding::Diagnostic(diagnostic) if diagnostic.is_error() => result.status = Status::Failed,
                Finding::Deferred { cause: Cause::Apply, .. } => result.blocks = true,
                _ => {}
            }
            self.notes[self.results.graph.site_of(note.node).root].push(note);
        }
        pending
    }

    /// Holds the notes of the paused nodes, and gives back those of the nodes that are now done.
    fn commit_paused(&mut self, output: &mut WaveOutput<'a>, pending: &[NodeId]) {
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
        let site = self.results.graph.sites[site];
        for (id, variable) in site.declared().variables.iter() {
            let node = site.node(Node::Variable(id));
            let Some(default) = variable.default.as_ref().filter(|_| self.results.graph.nodes[node].keeps_default)
            else {
                continue;
            };
            let values = std::slice::from_ref(default);
            self.results[node] = NodeResult { values, status: Status::Done, ..NodeResult::UNVISITED };
        }
    }
}
