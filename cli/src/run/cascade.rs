//! `--cascade`: roots run in rounds, and each reads the planned outputs of those before it.
//!
//! The links that can be told from the configuration give the first order. A root that turns out to read one that
//! is not planned yet, because the state's name came from another state, runs again after that one.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;
use tempfile::SpooledTempFile;
use tfwave_backends::StateAddress;
use tfwave_core::arena::Arena;
use tfwave_core::cascade::Exports;
use tfwave_core::diagnostic::Fault;
use tfwave_core::value::Value;
use tfwave_loader::{Cycle, Graph, Root};

use super::{Reporter, RootResult};

/// A root's lines wait for their turn in memory up to this size, and past it in a file.
const HELD_BYTES: usize = 4 << 20;

pub struct Cascade<'run> {
    graph: Graph<'run>,
    positions: HashMap<(String, String), usize>,
    /// Whether another root may read each.
    is_read: Vec<bool>,
    /// Set between rounds, so that no answer depends on which thread was first. `None` for a root that failed.
    planned: Vec<OnceLock<Option<Arc<Exports>>>>,
    /// Each root of this round that asked for one that is not planned yet, and that one.
    too_early: Mutex<Vec<(usize, usize)>>,
}

/// Runs some roots and gives what was reported for each, in order.
pub type Round<'r, T> = dyn FnMut(
        &[Root],
        &(dyn Fn(&RootResult<'_, '_>, &mut dyn Write) -> io::Result<Held<T>> + Sync),
    ) -> io::Result<Vec<Held<T>>>
    + 'r;

/// A root's report, which may yet be thrown away.
pub struct Held<T> {
    value: T,
    lines: SpooledTempFile,
    exports: Option<Arc<Exports>>,
}

impl<'run> Cascade<'run> {
    pub fn new(graph: Graph<'run>) -> Self {
        let positions = graph.roots.iter().map(|root| (root.name.clone(), root.workspace.clone())).zip(0..).collect();
        let mut is_read = vec![graph.has_gaps(); graph.roots.len()];
        graph.links.iter().flatten().for_each(|link| is_read[link.upstream] = true);
        let planned = graph.roots.iter().map(|_| OnceLock::new()).collect();
        Self { graph, positions, is_read, planned, too_early: Mutex::default() }
    }

    pub fn groups(&self) -> Vec<Vec<usize>> {
        self.graph.groups()
    }

    pub(super) fn reader(&self, root: &Root) -> Option<Reader<'_>> {
        Some(Reader { cascade: self, root: self.position(root)? })
    }

    fn position(&self, root: &Root) -> Option<usize> {
        self.positions.get(&(root.name.clone(), root.workspace.clone())).copied()
    }

    /// Reports `roots` in order. Those of the graph's other roots that they read are planned too, in silence.
    pub(super) fn run<T: Send>(
        &self,
        roots: &[Root],
        out: &mut dyn Write,
        reporter: &impl Reporter<T>,
        round: &mut Round<'_, T>,
    ) -> io::Result<Vec<T>> {
        let wanted: Vec<_> = roots.iter().filter_map(|root| self.position(root)).collect();
        let hold = |result: &RootResult<'_, '_>, _: &mut dyn Write| {
            let mut lines = SpooledTempFile::new(HELD_BYTES);
            let value = reporter(result, &mut lines)?;
            Ok(Held { value, lines, exports: result.outcome.exports.clone() })
        };
        let mut held: Vec<Option<Held<T>>> = self.planned.iter().map(|_| None).collect();
        let (mut before, mut left) = (self.graph.certain_upstreams(), self.graph.with_upstream(wanted.iter().copied()));
        while !left.is_empty() {
            let (positions, roots) = self.next_round(&left, &before);
            let reports = round(&roots, &hold)?;
            let too_early = std::mem::take(&mut *self.too_early.lock().unwrap_or_else(PoisonError::into_inner));
            for (root, mut report) in positions.into_iter().zip(reports) {
                if too_early.iter().all(|&(reader, _)| reader != root) {
                    _ = self.planned[root].set(report.exports.take());
                    held[root] = Some(report);
                }
            }
            too_early.iter().for_each(|&(reader, upstream)| before[reader].push(upstream));
            left.extend(self.graph.with_upstream(too_early.iter().map(|&(_, upstream)| upstream)));
            left.retain(|&root| held[root].is_none());
            left.sort_unstable();
            left.dedup();
        }
        let write = |mut report: Held<T>| {
            report.lines.rewind()?;
            io::copy(&mut report.lines, out).map(|_| report.value)
        };
        // A deleted root is in no graph, and has only its error to report.
        let deleted: Vec<_> = roots.iter().filter(|root| self.position(root).is_none()).cloned().collect();
        let mut deleted = round(&deleted, &hold)?.into_iter();
        let report_of = |root| self.position(root).map_or_else(|| deleted.next(), |at| held[at].take());
        roots.iter().filter_map(report_of).map(write).collect()
    }

    /// Those of `left` that wait for nothing or, if all do wait, those in cycles, each with its error.
    fn next_round(&self, left: &[usize], before: &[Vec<usize>]) -> (Vec<usize>, Vec<Root>) {
        let is_ready = |root: &&usize| before[**root].iter().all(|&upstream| self.planned[upstream].get().is_some());
        let mut round: Vec<_> =
            left.iter().filter(is_ready).map(|&root| (root, self.graph.roots[root].clone())).collect();
        if round.is_empty() {
            for cycle in Cycle::find_all(before) {
                let error = cycle.error(|root| self.graph.roots[root].label());
                let members = cycle.members.into_iter().filter(|root| left.binary_search(root).is_ok());
                round.extend(members.map(|root| (root, self.graph.roots[root].clone().failing(error.clone()))));
            }
        }
        round.into_iter().unzip()
    }
}

/// The cascade as one root sees it.
#[derive(Clone, Copy)]
pub struct Reader<'c> {
    cascade: &'c Cascade<'c>,
    root: usize,
}

impl<'c> Reader<'c> {
    pub fn exported_as(self) -> Option<&'c str> {
        self.cascade.is_read[self.root].then(|| &*self.cascade.graph.roots[self.root].name)
    }

    pub fn unit_outputs(self, arena: &Arena<'c>, folder: &Path) -> Result<Option<Value<'c>>, Fault> {
        self.cascade.graph.unit(folder, self.root).map(|unit| self.outputs(arena, unit)).transpose()
    }

    pub fn state_outputs(self, arena: &Arena<'c>, state: &StateAddress) -> Result<Option<Value<'c>>, Fault> {
        match self.cascade.graph.owners_of(state)[..] {
            [] => Ok(None),
            // A root that reads its own state means the stored one.
            [owner] => (owner != self.root).then(|| self.outputs(arena, owner)).transpose(),
            [first, second, ..] => {
                let [first, second] = [first, second].map(|root| self.cascade.graph.roots[root].label());
                Err(Fault::new(
                    "Ambiguous remote state",
                    format!("Both {first} and {second} may keep their state here."),
                ))
            }
        }
    }

    fn outputs(self, arena: &Arena<'c>, upstream: usize) -> Result<Value<'c>, Fault> {
        let Self { cascade, root } = self;
        match cascade.planned[upstream].get() {
            Some(Some(exports)) => {
                let [from, to] = [root, upstream].map(|root| &cascade.graph.roots[root].folder);
                exports.outputs(arena, arena.str(&pathdiff::diff_paths(to, from).unwrap_or_default().to_string_lossy()))
            }
            planned => {
                if planned.is_none() {
                    cascade.too_early.lock().unwrap_or_else(PoisonError::into_inner).push((root, upstream));
                }
                let detail = format!(
                    "This reads the outputs of {}, which could not be planned.",
                    cascade.graph.roots[upstream].label()
                );
                Err(Fault::new("Upstream root failed", detail))
            }
        }
    }
}
