//! Runs a cohort of roots: links them, validates their modules, evaluates their nodes in waves, and gathers
//! what each root found.

mod apply;
mod change_order;
mod chunk;
mod gather;
mod lane;
mod listing;
mod module_answers;
mod scope;
mod steps;
mod validation;
mod waves;
mod worker;
mod workspace;

use std::borrow::Cow;

use crate::apply::Moment;
use crate::arena::Arenas;
use crate::graph::{Graph, RootId};
use crate::id::Id;
use crate::ir::{Module, ResourceId};
use crate::job::{Goal, Job, Options};
use crate::mode::RunMode;
use crate::outcome::{Outcome, Statistics};
use crate::provider::Ending;
use crate::state::StoredOutput;
use gather::Gatherer;
use validation::Validated;
use waves::Cohort;

/// One for each run. It remembers which modules have been validated, and may run many cohorts at once.
#[derive(Default)]
pub struct Engine {
    validated: Validated,
    batching: Batching,
    saves: bool,
    lists: bool,
}

/// How much of the engine is used. Each lesser setting leaves one part out, to measure what that gives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Batching {
    /// No batches, and so next to nothing for dictionaries and kernels to work on.
    OneLane,
    NoDictionaries,
    /// No typed kernels, and no struct columns.
    NoKernels,
    #[default]
    Full,
}

impl Batching {
    /// All of the engine but `part`, if that is `batches`, `dictionaries` or `kernels`.
    pub fn without(part: Option<&str>) -> Self {
        match part {
            Some("batches") => Self::OneLane,
            Some("dictionaries") => Self::NoDictionaries,
            Some("kernels") => Self::NoKernels,
            _ => Self::Full,
        }
    }
}

/// What holds for every lane of a cohort.
struct Settings<'a> {
    options: Options<'a>,
    mode: RunMode,
    /// Present while a saved plan is being applied.
    moment: Option<&'a Moment<'a>>,
    batching: Batching,
}

impl Settings<'_> {
    /// Whether anything may read the value of a resource of `module`.
    fn is_read(&self, module: &Module<'_>, resource: ResourceId) -> bool {
        module.nodes.read[resource.index()] || self.options.explain.is_some()
    }
}

/// Enough lanes to pay for an op's set-up, and few enough that their columns stay in the cache.
const CHUNK_LANES: usize = 1024;

impl Engine {
    pub fn new(batching: Batching) -> Self {
        Self { batching, ..Self::default() }
    }

    /// Only links `jobs`, to measure that, and counts their nodes. Their plugins must never keep them waiting.
    pub fn link<'a>(arenas: &'a Arenas, jobs: &[Job<'a>], options: &Options<'a>) -> usize {
        link(arenas, jobs, options, &|| {}).nodes.len()
    }

    /// An engine whose plans hold what [`Self::apply`] needs.
    pub fn saving() -> Self {
        Self { saves: true, ..Self::default() }
    }

    /// An engine whose outcomes hold each instance's evaluated configuration.
    pub fn listing() -> Self {
        Self { lists: true, ..Self::default() }
    }

    /// Gives one outcome for each job. Large waves use the current rayon pool.
    ///
    /// `wait` is called when every unfinished root is waiting for a plugin, and returns once one may not be.
    pub fn run<'a>(
        &self,
        arenas: &'a Arenas,
        jobs: &[Job<'a>],
        options: &Options<'a>,
        wait: &dyn Fn(),
    ) -> (Vec<Outcome<'a>>, Statistics) {
        let mut outcomes: Vec<_> = jobs.iter().map(|_| None).collect();
        let statistics = self.run_each(arenas, jobs, options, wait, &mut |job, outcome| outcomes[job] = Some(outcome));
        (outcomes.into_iter().flatten().collect(), statistics)
    }

    /// Like [`Self::run`], but hands each outcome to `finish`, with its job's position, before it waits for the others.
    pub fn run_each<'a>(
        &self,
        arenas: &'a Arenas,
        jobs: &[Job<'a>],
        options: &Options<'a>,
        wait: &dyn Fn(),
        finish: &mut dyn FnMut(usize, Outcome<'a>),
    ) -> Statistics {
        let mut doubted = Vec::new();
        let mut statistics =
            self.attempt(arenas, jobs, options, wait, &mut |job, outcome| match jobs[job].plugins.wind_up() {
                Ending::Final => finish(job, outcome),
                Ending::StartOver => doubted.push(job),
            });
        if !doubted.is_empty() {
            let jobs: Vec<_> = doubted.iter().map(|&job| jobs[job]).collect();
            let mut finish = |job: usize, outcome| finish(doubted[job], outcome);
            statistics.absorb(&self.run_each(arenas, &jobs, options, wait, &mut finish));
        }
        statistics
    }

    fn attempt<'a>(
        &self,
        arenas: &'a Arenas,
        jobs: &[Job<'a>],
        options: &Options<'a>,
        wait: &dyn Fn(),
        finish: &mut dyn FnMut(usize, Outcome<'a>),
    ) -> Statistics {
        let mut statistics = Statistics::default();
        let mut jobs = Cow::Borrowed(jobs);
        if options.mode().destroys_everything() && options.refresh && options.targets.is_empty() {
            self.refresh_outputs(arenas, jobs.to_mut(), options, wait, &mut statistics);
        }
        let mut cohort = self.prepare(arenas, &jobs, options, options.mode(), wait, &mut statistics);
        let mut is_pending = vec![true; jobs.len()];
        let mut hand_over = |cohort: &Cohort<'a>, root: RootId| {
            if std::mem::take(&mut is_pending[root.index()]) {
                let job = &cohort.results.graph.roots[root].job;
                let mut outcome = Gatherer::new(cohort, root).outcome(self.saves);
                if self.lists {
                    listing::add_configurations(cohort, root, &mut outcome);
                }
                finish(root.index(), self.blame_workspace(arenas, job, options, outcome));
            }
        };
        let mut pause = |cohort: &Cohort<'a>, finished: &[RootId]| {
            finished.iter().for_each(|&root| hand_over(cohort, root));
            wait();
        };
        cohort.run_waves(&mut pause, &mut statistics);
        cohort.results.graph.roots.ids().for_each(|root| hand_over(&cohort, root));
        statistics
    }

    /// Links and validates `jobs`.
    fn prepare<'a>(
        &self,
        arenas: &'a Arenas,
        jobs: &[Job<'a>],
        options: &Options<'a>,
        mode: RunMode,
        wait: &dyn Fn(),
        statistics: &mut Statistics,
    ) -> Cohort<'a> {
        let mut graph = link(arenas, jobs, options, wait);
        self.validate(arenas, &mut graph, options, wait, statistics);
        self.cohort(arenas, graph, options, mode)
    }

    /// A destroy deletes the outputs as an ordinary plan would refresh them. Nothing that fails in that plan counts.
    fn refresh_outputs<'a>(
        &self,
        arenas: &'a Arenas,
        jobs: &mut [Job<'a>],
        options: &Options<'a>,
        wait: &dyn Fn(),
        statistics: &mut Statistics,
    ) {
        let is_stored = |job: &Job<'a>| !(job.state.objects.is_empty() && job.state.outputs.is_empty());
        let jobs: Vec<_> =
            jobs.iter_mut().filter(|job| is_stored(job) && !job.tree.module.declared.outputs.is_empty()).collect();
        let rehearsed: Vec<_> = jobs.iter().map(|job| **job).collect();
        let options = &Options { goal: Goal::Plan, ..*options };
        let mut cohort = self.prepare(arenas, &rehearsed, options, RunMode::BeforeDestroy, wait, statistics);
        cohort.run_waves(&mut |_, _| wait(), statistics);
        let arena = arenas.lend();
        for (job, root) in jobs.into_iter().zip(cohort.results.graph.roots.ids()) {
            let outputs = Gatherer::new(&cohort, root).outputs().1.into_iter();
            job.state.outputs =
                arena.collect(outputs.map(|(name, value, sensitive)| StoredOutput { name, value, sensitive }));
        }
    }

    fn cohort<'a>(&self, arenas: &'a Arenas, graph: Graph<'a>, options: &Options<'a>, mode: RunMode) -> Cohort<'a> {
        Cohort::new(arenas, graph, Settings { options: *options, mode, moment: None, batching: self.batching })
    }
}

fn link<'a>(arenas: &'a Arenas, jobs: &[Job<'a>], options: &Options<'a>, wait: &dyn Fn()) -> Graph<'a> {
    let arena = arenas.lend();
    let mut graph = Graph::default();
    jobs.iter().for_each(|job| graph.add_root(&arena, job, options));
    let mut unbound: Vec<_> = graph.roots.ids().filter(|&root| !graph.roots[root].has_failed()).collect();
    loop {
        unbound.retain(|&root| graph.roots[root].job.plugins.is_waiting() || !graph.load_schemas(&arena, root));
        if unbound.is_empty() {
            return graph;
        }
        if unbound.iter().all(|&root| graph.roots[root].job.plugins.is_waiting()) {
            wait();
        }
    }
}
