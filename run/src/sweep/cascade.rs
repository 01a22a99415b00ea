//! `--cascade`: roots run in rounds, and each reads the planned outputs of those before it.
//!
//! The links that can be told from the configuration give the first order. A root that turns out to read one that
//! is not planned yet, because the state's name came from another state, runs again after that one.
//!
//! Roots that read each other have no order, so they get each other's stored outputs, as does `tfe_outputs`.

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use hashbrown::HashMap;
use tempfile::SpooledTempFile;
use tfwave_backends::StateAddress;
use tfwave_core::arena::Arena;
use tfwave_core::cascade::Exports;
use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::outcome::Action;
use tfwave_core::value::Value;
use tfwave_loader::{Cycle, Root};

use super::{FinishedRoot, Reporter};
use crate::links::{Graph, LinkKind};

/// A root's lines wait for their turn in memory up to this size, and past it in a file.
const HELD_BYTES: usize = 4 << 20;

pub struct Cascade<'run> {
    graph: Graph<'run>,
    positions: HashMap<(String, String), usize>,
    /// Whether another root may read each.
    is_read: Vec<bool>,
    /// Set between rounds, so that no answer depends on which thread was first.
    planned: Vec<OnceLock<Planned>>,
    /// For each root, the others of its cycle that it reads.
    peers: Vec<Mutex<Vec<usize>>>,
    /// Each root of this round that asked for one that is not planned yet, and that one.
    too_early: Mutex<Vec<(usize, usize)>>,
}

/// What a root's plan means for its readers.
#[derive(Default)]
struct Planned {
    /// `None` for a root that failed.
    exports: Option<Arc<Exports>>,
    changed_outputs: Vec<String>,
}

/// Runs some roots and gives what was reported for each, in order.
pub type Round<'r, T> = dyn FnMut(
        &[Root],
        &(dyn Fn(&FinishedRoot<'_, '_>, &mut dyn Write) -> io::Result<Held<T>> + Sync),
    ) -> io::Result<Vec<Held<T>>>
    + 'r;

/// A root's report, which may yet be thrown away.
pub struct Held<T> {
    value: T,
    lines: SpooledTempFile,
    planned: Planned,
    /// How many warnings of [`Reader::warnings`] it has.
    warnings: usize,
}

impl<'run> Cascade<'run> {
    pub fn new(graph: Graph<'run>) -> Self {
        let positions = graph.roots.iter().map(|root| (root.name.clone(), root.workspace.clone())).zip(0..).collect();
        let mut is_read = vec![graph.has_gaps(); graph.roots.len()];
        graph.links.iter().flatten().for_each(|link| is_read[link.upstream] = true);
        let planned = graph.roots.iter().map(|_| OnceLock::new()).collect();
        let peers = graph.roots.iter().map(|_| Mutex::default()).collect();
        Self { graph, positions, is_read, planned, peers, too_early: Mutex::default() }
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
        let hold = |result: &FinishedRoot<'_, '_>, _: &mut dyn Write| {
            let mut lines = SpooledTempFile::new(if result.is_encrypted { usize::MAX } else { HELD_BYTES });
            let value = reporter(result, &mut lines)?;
            let changed = result.outcome.plan.outputs.iter().filter(|output| output.action != Action::NoOp);
            let changed_outputs = changed.map(|output| output.name.to_owned()).collect();
            let planned = Planned { exports: result.outcome.exports.clone(), changed_outputs };
            Ok(Held { value, lines, planned, warnings: self.reader(result.root).map_or(0, |it| it.warnings().len()) })
        };
        let mut held: Vec<Option<Held<T>>> = self.planned.iter().map(|_| None).collect();
        let mut before = self.graph.certain_upstreams();
        let mut left = self.graph.with_upstream(wanted.iter().copied());
        while !left.is_empty() {
            let positions = self.next_round(&left, &mut before);
            let reports = round(&self.roots_at(&positions), &hold)?;
            let too_early = std::mem::take(&mut *self.too_early.lock().unwrap_or_else(PoisonError::into_inner));
            for (root, mut report) in positions.into_iter().zip(reports) {
                if too_early.iter().all(|&(reader, _)| reader != root) {
                    _ = self.planned[root].set(std::mem::take(&mut report.planned));
                    held[root] = Some(report);
                }
            }
            too_early.iter().for_each(|&(reader, upstream)| before[reader].push(upstream));
            left.extend(self.graph.with_upstream(too_early.iter().map(|&(_, upstream)| upstream)));
            left.retain(|&root| held[root].is_none());
            left.sort_unstable();
            left.dedup();
        }
        // Only now is it known what the plans of a cycle change.
        let lacks_warning = |&root: &usize| {
            held[root].as_ref().is_some_and(|it| it.warnings < Reader { cascade: self, root }.warnings().len())
        };
        let again: Vec<_> = wanted.iter().copied().filter(lacks_warning).collect();
        for (&root, report) in again.iter().zip(round(&self.roots_at(&again), &hold)?) {
            held[root] = Some(report);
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

    /// Those of `left` that wait for nothing. If all do wait, the roots of each cycle stop waiting for each other.
    fn next_round(&self, left: &[usize], before: &mut [Vec<usize>]) -> Vec<usize> {
        let ready = |before: &[Vec<usize>]| {
            let is_ready = |root: &usize| before[*root].iter().all(|&upstream| self.planned[upstream].get().is_some());
            left.iter().copied().filter(is_ready).collect::<Vec<_>>()
        };
        if ready(before).is_empty() {
            for Cycle { members } in Cycle::find_all(before) {
                for &root in &members {
                    self.peers_of(root).extend(before[root].extract_if(.., |it| members.binary_search(it).is_ok()));
                }
            }
        }
        ready(before)
    }

    fn peers_of(&self, root: usize) -> MutexGuard<'_, Vec<usize>> {
        self.peers[root].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn roots_at(&self, positions: &[usize]) -> Vec<Root> {
        positions.iter().map(|&root| self.graph.roots[root].clone()).collect()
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

    pub fn unit_outputs(self, arena: &Arena<'c>, folder: &Path) -> Result<Option<Value<'c>>, EvalError> {
        self.cascade.graph.unit(folder, self.root).map_or(Ok(None), |unit| self.outputs(arena, unit))
    }

    pub fn state_outputs(self, arena: &Arena<'c>, state: &StateAddress) -> Result<Option<Value<'c>>, EvalError> {
        match self.cascade.graph.owners_of(state)[..] {
            [] => Ok(None),
            [owner] => self.outputs(arena, owner),
            [first, second, ..] => {
                let [first, second] = [first, second].map(|root| self.cascade.graph.roots[root].label());
                Err(EvalError::new(
                    Code::AmbiguousRemoteState,
                    format!("Both {first} and {second} may keep their state here."),
                ))
            }
        }
    }

    /// One for each root whose stored outputs this one reads, though its plan changes them.
    pub fn warnings(self) -> Vec<Diagnostic> {
        let Self { cascade, root } = self;
        let through_tfe =
            cascade.graph.links[root].iter().filter(|it| it.kind == LinkKind::TfeOutputs && it.is_certain);
        let mut stored: BTreeMap<_, _> =
            through_tfe.map(|link| (link.upstream, "tfe_outputs reads only those")).collect();
        stored.extend(cascade.peers_of(root).iter().map(|&peer| (peer, "the two are in a cycle")));
        let warn = |(upstream, why): (usize, &str)| {
            let changed = Some(&cascade.planned[upstream].get()?.changed_outputs).filter(|it| !it.is_empty())?;
            let detail = format!(
                "This root was planned with the stored outputs of {}, since {why}. The plan of that root changes {}. \
                 Plan this root again once that is applied.",
                cascade.graph.roots[upstream].label(),
                changed.join(", ")
            );
            Some(Diagnostic::warning(Code::PlannedOutputsDiffer, detail))
        };
        stored.into_iter().filter_map(warn).collect()
    }

    /// `None` if the stored ones are to be read, as they are of the root itself.
    fn outputs(self, arena: &Arena<'c>, upstream: usize) -> Result<Option<Value<'c>>, EvalError> {
        let Self { cascade, root } = self;
        if upstream == root || cascade.peers_of(root).contains(&upstream) {
            return Ok(None);
        }
        match cascade.planned[upstream].get() {
            Some(Planned { exports: Some(exports), .. }) => {
                let [from, to] = [root, upstream].map(|root| &cascade.graph.roots[root].folder);
                exports
                    .outputs(arena, arena.str(&pathdiff::diff_paths(to, from).unwrap_or_default().to_string_lossy()))
                    .map(Some)
            }
            planned => {
                if planned.is_none() {
                    cascade.too_early.lock().unwrap_or_else(PoisonError::into_inner).push((root, upstream));
                }
                let detail = format!(
                    "This reads the outputs of {}, which could not be planned.",
                    cascade.graph.roots[upstream].label()
                );
                Err(EvalError::new(Code::UpstreamRootFailed, detail))
            }
        }
    }
}
