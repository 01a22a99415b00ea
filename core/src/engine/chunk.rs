//! Workers, and the chunks of lanes that they cut a batch into.

use std::cell::{Cell, RefCell};
use std::sync::PoisonError;

use bumpalo::Bump;
use rayon::prelude::*;

use super::steps::{Paused, Stopped};
use super::{Batching, CHUNK_LANES, Cohort, Detail, Finding, Note};
use crate::address::{Key, ModulePath};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::eval::{Batch, Column, Evaluator, Lanes};
use crate::graph::{NodeId, Site, SiteId};
use crate::ir::{Expr, Module, ResourceId, Span};
use crate::job::Job;
use crate::outcome::Statistics;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::{Birth, Cause, Trace, Value};

/// One instance of one node.
#[derive(Clone, Copy)]
pub(super) struct Lane<'a> {
    pub node: NodeId,
    pub site: SiteId,
    /// The instance of the node's module.
    pub instance: u32,
    /// The lane's place among those of its node.
    pub ordinal: u32,
    /// `count.index` or `each.key`, and `each.value`.
    pub each: [Value<'a>; 2],
}

impl<'a> Lane<'a> {
    pub fn key(&self) -> Key<'a> {
        Key::of(self.each[0]).unwrap_or_default()
    }
}

/// What a worker hands to the commit.
#[derive(Default)]
pub(super) struct Output<'a> {
    pub results: Vec<(NodeId, &'a [Value<'a>], &'a Detail<'a>)>,
    pub notes: Vec<Note<'a>>,
    pub paused: Vec<(NodeId, Paused<'a>)>,
    /// Those of the batch that is running, from which [`Worker::pause`] picks the ones that wait.
    pub stopped: Vec<Stopped<'a>>,
    pub statistics: Statistics,
}

impl Output<'_> {
    pub fn absorb(&mut self, mut other: Self) {
        self.results.append(&mut other.results);
        self.notes.append(&mut other.notes);
        self.paused.append(&mut other.paused);
        self.stopped.append(&mut other.stopped);
        self.statistics.absorb(&other.statistics);
    }
}

/// One thread's share of a wave.
pub(super) struct Worker<'c, 'a> {
    pub cohort: &'c Cohort<'a>,
    pub arena: Arena<'a>,
    scratch: Bump,
    pub output: RefCell<Output<'a>>,
    /// Kept between batches for its capacity.
    pub spare_lanes: Vec<Lane<'a>>,
}

impl<'c, 'a> Worker<'c, 'a> {
    pub fn new(cohort: &'c Cohort<'a>, output: Output<'a>) -> Self {
        let scratch = cohort.spare_scratch.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        Self { cohort, arena: cohort.arenas.lend(), scratch, output: RefCell::new(output), spare_lanes: Vec::new() }
    }

    pub fn finish(self) -> Output<'a> {
        self.cohort.spare_scratch.lock().unwrap_or_else(PoisonError::into_inner).push(self.scratch);
        self.output.into_inner()
    }

    pub fn set_result(&self, node: NodeId, values: &'a [Value<'a>], detail: &'a Detail<'a>) {
        self.output.borrow_mut().results.push((node, values, detail));
    }

    /// Computes one `T` for each of `lanes`, a chunk at a time, and on all threads if there are many chunks.
    pub fn map_lanes<T: Copy + Send>(
        &mut self,
        lanes: &[Lane<'a>],
        filler: T,
        compute: impl Fn(&Chunk<'_, 'a>, &mut [T]) + Sync,
    ) -> &'a [T] {
        let (cohort, size) = (self.cohort, if self.cohort.batching == Batching::OneLane { 1 } else { CHUNK_LANES });
        self.count(lanes);
        let results = self.arena.collect(lanes.iter().map(|_| filler));
        if lanes.len() <= CHUNK_LANES || rayon::current_num_threads() == 1 {
            for (lanes, results) in lanes.chunks(size).zip(results.chunks_mut(size)) {
                self.with_chunk(lanes, |chunk| compute(chunk, results));
            }
        } else {
            let chunks = lanes.par_chunks(size).zip(results.par_chunks_mut(size));
            let workers = chunks.fold(
                || Worker::new(cohort, Output::default()),
                |mut worker, (lanes, results)| {
                    worker.with_chunk(lanes, |chunk| compute(chunk, results));
                    worker
                },
            );
            workers
                .map(Worker::finish)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|more| self.output.get_mut().absorb(more));
        }
        results
    }

    /// `lanes` are not empty, and belong to one module.
    pub fn with_chunk<R>(&mut self, lanes: &[Lane<'a>], run: impl FnOnce(&Chunk<'_, 'a>) -> R) -> R {
        self.scratch.reset();
        run(&Chunk {
            cohort: self.cohort,
            arena: &self.arena,
            scratch: &self.scratch,
            output: &self.output,
            module: self.cohort.graph.sites[lanes[0].site].tree.module,
            lanes,
            stopped: self.scratch.alloc_slice_fill_default(lanes.len()),
            own: None,
            own_resource: None,
        })
    }

    fn count(&mut self, lanes: &[Lane<'a>]) {
        let root_of = |lane: &Lane<'a>| self.cohort.graph.sites[lane.site].root;
        let statistics = &mut self.output.get_mut().statistics;
        let width = lanes.len() as u64;
        statistics.batches += u64::from(width > 0);
        statistics.lanes += width;
        statistics.widest_batch = statistics.widest_batch.max(width);
        if lanes.first().map(root_of) != lanes.last().map(root_of) {
            statistics.shared_batches += 1;
            statistics.shared_lanes += width;
            statistics.shared_roots +=
                lanes.chunk_by(|a, b| a.site == b.site || root_of(a) == root_of(b)).count() as u64;
        }
    }
}

/// Some lanes of one node of one module, evaluated together.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'s, 'a> {
    pub cohort: &'s Cohort<'a>,
    pub arena: &'s Arena<'a>,
    pub scratch: &'s Bump,
    pub output: &'s RefCell<Output<'a>>,
    pub module: &'a Module<'a>,
    pub lanes: &'s [Lane<'a>],
    /// The lanes that have failed or are pending, whose further errors would only mislead.
    pub stopped: &'s [Cell<bool>],
    /// The node's own value, while its conditions are checked: `self`, or the variable being validated.
    pub own: Option<Lanes<'s, 'a>>,
    /// For a provisioner that names its own resource, which has no result yet.
    pub own_resource: Option<(ResourceId, Value<'a>)>,
}

impl<'s, 'a> Chunk<'s, 'a> {
    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    /// The lanes `range` alone.
    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self { lanes: &self.lanes[range.clone()], stopped: &self.stopped[range], own: None, ..*self }
    }

    #[inline]
    pub fn site(&self, lane: usize) -> &'s Site<'a> {
        &self.cohort.graph.sites[self.lanes[lane].site]
    }

    pub fn job(&self, lane: usize) -> &'s Job<'a> {
        &self.cohort.graph.roots[self.site(lane).root].job
    }

    pub fn module_path(&self, lane: usize) -> ModulePath<'a> {
        let Lane { site, instance, .. } = self.lanes[lane];
        self.cohort.instances[site].get(instance as usize).map_or(&[], |instance| instance.path)
    }

    /// Whether the lane's node depends on a block that is deferred until apply.
    pub fn is_held_back(&self, lane: usize) -> bool {
        self.cohort.results[self.lanes[lane].node].waits_for.is_some()
    }

    pub fn evaluator(&self) -> Evaluator<'_, 'a> {
        Evaluator::new(self.arena, self.scratch, &self.module.code, self, &self.cohort.ledger, self.len())
    }

    /// Evaluates `expr` in every lane, and reports the failures of the live ones.
    pub fn evaluate(&self, expr: Expr) -> Lanes<'_, 'a> {
        let evaluator = self.evaluator();
        self.settle(&evaluator, evaluator.evaluate(expr, &Batch::new(self.len())))
    }

    pub fn settle<'e>(&self, evaluator: &Evaluator<'e, 'a>, column: Column<'e, 'a>) -> Lanes<'e, 'a> {
        self.stop_overrun();
        for lane in (0..self.len()).take_while(|_| column.has_errors()) {
            if let Some(error_id) = column.error_id(lane).filter(|_| self.is_live(lane)) {
                let (error, span) = evaluator.error(error_id);
                self.fail(lane, span, &error);
            }
        }
        column.lanes
    }

    #[inline]
    pub fn is_live(&self, lane: usize) -> bool {
        !self.stopped[lane].get()
    }

    pub fn live_lanes(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&lane| self.is_live(lane))
    }

    pub fn stop(&self, lane: usize) {
        self.stopped[lane].set(true);
    }

    pub fn at(&self, lane: usize, span: Span) -> At<'a> {
        At::Span(self.lanes[lane].site, span)
    }

    pub fn note(&self, lane: usize, finding: Finding<'a>) {
        let Lane { node, instance, ordinal, .. } = self.lanes[lane];
        self.output.borrow_mut().notes.push(Note { node, instance, ordinal, finding });
    }

    /// An error also stops the lane.
    #[cold]
    pub fn report(&self, lane: usize, diagnostic: RawDiagnostic<'a>) {
        if diagnostic.is_error() {
            self.stop(lane);
        }
        self.note(lane, Finding::RawDiagnostic(Box::new(diagnostic)));
    }

    #[cold]
    pub fn fail(&self, lane: usize, span: Span, error: &EvalError) {
        self.report(lane, RawDiagnostic::of_error(self.at(lane, span), error));
    }

    pub fn suspend(&self, lane: usize) {
        self.stop(lane);
        self.note(lane, Finding::Pending);
    }

    /// Records that the untraced unknowns in `value` are born in this lane.
    pub fn born(&self, lane: usize, cause: Cause, attribute: &'a str, value: Value<'a>) -> Value<'a> {
        let Lane { node, ordinal, .. } = self.lanes[lane];
        self.arena.traced(value, self.arena.alloc(Trace::Born(Birth { cause, node, lane: ordinal, attribute })))
    }

    /// Records that the untraced unknowns in `value` are unknown because `input` is.
    pub fn derived(&self, lane: usize, input: Value<'a>, value: Value<'a>) -> Value<'a> {
        if !value.holds_untraced() || self.cohort.validating {
            return value;
        }
        let trace = Trace::Derived { node: self.lanes[lane].node, op: None, inputs: self.arena.slice(&[input]) };
        self.arena.traced(value, self.arena.alloc(trace))
    }
}
