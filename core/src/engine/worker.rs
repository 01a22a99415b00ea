//! One thread's share of a wave: it turns a batch into lanes, and cuts those into chunks.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::PoisonError;

use bumpalo::Bump;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::chunk::{Chunk, Runs};
use super::lane::Lane;
use super::module_answers::ModuleAnswers;
use super::steps::{Paused, Stopped};
use super::{Batching, CHUNK_LANES, Cohort, Settings};
use crate::arena::Arena;
use crate::eval::{Lanes, Ledger};
use crate::graph::{Graph, NodeId};
use crate::outcome::Statistics;
use crate::results::{Detail, Note, Results};
use crate::value::Value;

/// What a worker hands to the commit.
#[derive(Default)]
pub(super) struct WaveOutput<'a> {
    pub results: Vec<(NodeId, &'a [Value<'a>], &'a Detail<'a>)>,
    pub notes: Vec<Note<'a>>,
    pub paused: Vec<(NodeId, Paused<'a>)>,
    /// Those of the batch that is running, among which are the ones that wait for a provider.
    pub stopped: Vec<Stopped<'a>>,
    pub module_answers: ModuleAnswers,
    pub statistics: Statistics,
}

impl WaveOutput<'_> {
    pub fn absorb(&mut self, mut other: Self) {
        self.results.append(&mut other.results);
        self.notes.append(&mut other.notes);
        self.paused.append(&mut other.paused);
        self.stopped.append(&mut other.stopped);
        self.statistics.absorb(&other.statistics);
    }
}

/// The context of a step that works on a whole batch.
pub(super) struct Worker<'c, 'a> {
    cohort: &'c Cohort<'a>,
    pub arena: Arena<'a>,
    scratch: Bump,
    pub output: RefCell<WaveOutput<'a>>,
    /// Kept between batches for its capacity.
    spare_lanes: Vec<Lane<'a>>,
}

impl<'c, 'a> Worker<'c, 'a> {
    pub fn new(cohort: &'c Cohort<'a>, output: WaveOutput<'a>) -> Self {
        let scratch = cohort.spare_scratch.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        Self { cohort, arena: cohort.arenas.lend(), scratch, output: RefCell::new(output), spare_lanes: Vec::new() }
    }

    pub fn finish(self) -> WaveOutput<'a> {
        self.cohort.spare_scratch.lock().unwrap_or_else(PoisonError::into_inner).push(self.scratch);
        self.output.into_inner()
    }

    pub fn results(&self) -> &'c Results<'a> {
        &self.cohort.results
    }

    pub fn graph(&self) -> &'c Graph<'a> {
        &self.cohort.results.graph
    }

    pub fn settings(&self) -> &'c Settings<'a> {
        &self.cohort.settings
    }

    pub fn ledger(&self) -> &'c Ledger {
        &self.cohort.ledger
    }

    /// What `node` had done when some of its lanes had to wait for a provider.
    pub fn paused(&self, node: NodeId) -> Option<&'c Paused<'a>> {
        self.cohort.paused.get(&node)
    }

    #[inline]
    pub fn set_result(&self, node: NodeId, values: &'a [Value<'a>], detail: &'a Detail<'a>) {
        self.output.borrow_mut().results.push((node, values, detail));
    }

    pub fn notes_made(&mut self) -> usize {
        self.output.get_mut().notes.len()
    }

    /// The lane of `node` in one instance of its module.
    #[inline]
    pub fn lane(&self, node: NodeId, instance: u32) -> Lane<'a> {
        Lane { node, site: self.graph().nodes[node].site, instance, ordinal: instance, each: [Value::NULL; 2] }
    }

    /// An empty list, which [`Self::recycle`] takes back.
    pub fn no_lanes(&mut self) -> Vec<Lane<'a>> {
        let mut lanes = std::mem::take(&mut self.spare_lanes);
        lanes.clear();
        lanes
    }

    pub fn recycle(&mut self, lanes: Vec<Lane<'a>>) {
        self.spare_lanes = lanes;
    }

    /// One lane for each instance of each node's module.
    pub fn module_lanes(&mut self, batch: &[NodeId]) -> Vec<Lane<'a>> {
        let mut lanes = self.no_lanes();
        lanes.reserve(batch.iter().map(|&node| self.results().modules_of(node).len()).sum());
        for &node in batch {
            let first = self.lane(node, 0);
            let count = self.results().instances[first.site].len() as u32;
            lanes.extend((0..count).map(|instance| Lane { instance, ordinal: instance, ..first }));
        }
        lanes
    }

    /// Runs nodes that have one value for each instance of their module.
    pub fn run_values(&mut self, batch: &[NodeId], compute: impl Fn(&Chunk<'_, 'a>, &mut [Value<'a>]) + Sync) {
        let lanes = self.module_lanes(batch);
        self.run_values_in(batch, lanes, compute);
    }

    /// Runs nodes that have one value for each of `lanes`, which are in the order of `batch`.
    pub fn run_values_in(
        &mut self,
        batch: &[NodeId],
        lanes: Vec<Lane<'a>>,
        compute: impl Fn(&Chunk<'_, 'a>, &mut [Value<'a>]) + Sync,
    ) {
        // The commonest batch in real repositories.
        if let ([node], [_]) = (batch, &lanes[..]) {
            self.count(&lanes);
            let value = self.arena.collect([Value::DYNAMIC]);
            self.with_chunk(&lanes, |chunk| compute(chunk, value));
            self.set_result(*node, value, &Detail::None);
            return self.recycle(lanes);
        }
        let values = &mut SmallVec::<[_; 4]>::from_elem(Value::DYNAMIC, lanes.len())[..];
        self.fill_lanes(&lanes, values, compute);
        for (node, range) in ranges_by_node(batch, &lanes) {
            let values = &values[range];
            let distinct = if let Lanes::Same(_) = Lanes::compact(values) { &values[..1] } else { values };
            self.set_result(node, self.arena.collect(distinct.iter().copied()), &Detail::None);
        }
        self.recycle(lanes);
    }

    /// Computes one `T` for each of `lanes`, a chunk at a time, and on all threads if there are many chunks.
    pub fn map_lanes<T: Copy + Send>(
        &mut self,
        lanes: &[Lane<'a>],
        filler: T,
        compute: impl Fn(&Chunk<'_, 'a>, &mut [T]) + Sync,
    ) -> &'a [T] {
        let results = self.arena.collect(lanes.iter().map(|_| filler));
        self.fill_lanes(lanes, results, compute);
        results
    }

    fn fill_lanes<T: Send>(
        &mut self,
        lanes: &[Lane<'a>],
        results: &mut [T],
        compute: impl Fn(&Chunk<'_, 'a>, &mut [T]) + Sync,
    ) {
        let cohort = self.cohort;
        let size = if cohort.settings.batching == Batching::OneLane { 1 } else { CHUNK_LANES };
        self.count(lanes);
        if lanes.len() <= CHUNK_LANES || rayon::current_num_threads() == 1 {
            for (lanes, results) in lanes.chunks(size).zip(results.chunks_mut(size)) {
                self.with_chunk(lanes, |chunk| compute(chunk, results));
            }
        } else {
            let chunks = lanes.par_chunks(size).zip(results.par_chunks_mut(size));
            let workers = chunks.fold(
                || Worker::new(cohort, WaveOutput::default()),
                |mut worker, (lanes, results)| {
                    worker.with_chunk(lanes, |chunk| compute(chunk, results));
                    worker
                },
            );
            for output in workers.map(Worker::finish).collect::<Vec<_>>() {
                self.output.get_mut().absorb(output);
            }
        }
    }

    /// `lanes` are not empty, and belong to one module.
    pub fn with_chunk<R>(&mut self, lanes: &[Lane<'a>], run: impl FnOnce(&Chunk<'_, 'a>) -> R) -> R {
        self.scratch.reset();
        let has_runs = lanes.len() > 1 && self.settings().batching != Batching::NoDictionaries;
        let runs = if has_runs { Runs::of(&self.scratch, lanes) } else { Runs::default() };
        run(&Chunk {
            results: &self.cohort.results,
            settings: &self.cohort.settings,
            ledger: &self.cohort.ledger,
            arena: &self.arena,
            scratch: &self.scratch,
            output: &self.output,
            module: self.graph().sites[lanes[0].site].tree.module,
            lanes,
            stopped: self.scratch.alloc_slice_fill_default(lanes.len()),
            runs,
            own: None,
            own_resource: None,
        })
    }

    #[inline]
    fn count(&mut self, lanes: &[Lane<'a>]) {
        let sites = &self.graph().sites;
        let root_of = |lane: &Lane<'a>| sites[lane.site].root;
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

/// Where each node's lanes lie among `lanes`, which are in the order of `batch`.
pub(super) fn ranges_by_node<'l>(
    batch: &'l [NodeId],
    lanes: &'l [Lane<'_>],
) -> impl Iterator<Item = (NodeId, Range<usize>)> + 'l {
    batch.iter().scan(0, |next, &node| {
        let start = *next;
        *next += lanes[start..].iter().take_while(|lane| lane.node == node).count();
        Some((node, start..*next))
    })
}
