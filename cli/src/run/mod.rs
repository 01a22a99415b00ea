//! Takes roots through loading, the waves and reporting, a cohort at a time on each thread.

mod applying;
mod cascade;
mod cohort;
mod crew;
pub mod deleted;
mod footprint;
pub mod init;
mod ordered;
mod own_state;
mod plugins;
mod progress;
mod ready;
mod remote_states;
mod upstream;
mod worker;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tfwave_backends::{Store, Traffic};
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::engine::Engine;
use tfwave_core::job::{Goal, Job, Options};
use tfwave_core::outcome::{Outcome, Statistics};
use tfwave_core::value::Value;
use tfwave_loader::{Inputs, Loader, Repository, Root, Secrets, SharedStates, VariableFlag};
use tfwave_providers::{Counters, Limits};

use crate::apply::Basis;
use crate::report::plan_json::PlanWriter;
use crate::saved::RootKey;
use crate::status::Status;
pub use applying::Applying;
pub use cascade::Cascade;
use crew::Crew;
pub use footprint::Footprint;
use ordered::Ordered;
pub use own_state::{OwnState, managed_objects};
use plugins::RunPlugins;
pub use progress::Progress;

/// Room for the deepest nesting that the limits admit. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 64 << 20;

/// Enough roots to fill the batches of a shared module, and few enough to keep a cohort's values near the cache.
const LARGEST_COHORT: usize = 32;
const SMALLEST_COHORT: usize = 4;

/// What a root with no `backend` block has.
const LOCAL_BACKEND: (&str, Value<'static>) = ("local", Value::EMPTY_OBJECT);

pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build()
}

/// What a root is told of a panic.
pub fn internal_error() -> Diagnostic {
    let detail = "This is a bug in tfwave, and no fault of the root. Please report it, with what the same command \
                  prints when RUST_BACKTRACE=1 is set; that can include sensitive values.";
    Diagnostic::error("Internal error", detail)
}

/// One finished root. Its values live only until its cohort's arenas are reset.
pub struct RootResult<'r, 'a> {
    pub root: &'r Root,
    pub status: Status,
    /// `None` if the root failed before it reached the engine.
    pub job: Option<&'r Job<'a>>,
    /// `None` in `expand`, and if the root failed before its state was read.
    pub state: Option<&'r OwnState<'a>>,
    pub outcome: &'r Outcome<'a>,
    pub options: &'r Options<'a>,
    pub arenas: &'a Arenas,
    pub plan_writer: &'r PlanWriter<'a>,
    /// How long it took to read the root's state, and how long providers worked for it.
    pub time: Duration,
    /// What a Terragrunt unit has decrypted, which people must not be shown.
    pub secrets: Option<&'r Secrets>,
    /// Only in a sweep that is prepared for `apply`.
    pub basis: Option<&'r Basis>,
    /// Only in a sweep that is saved.
    pub footprint: Option<&'r Footprint>,
}

/// Turns a finished root into whole lines of output, a value that outlives its cohort, or both.
pub trait Reporter<T>: Fn(&RootResult<'_, '_>, &mut dyn Write) -> io::Result<T> + Sync {}

impl<T, F: Fn(&RootResult<'_, '_>, &mut dyn Write) -> io::Result<T> + Sync> Reporter<T> for F {}

/// Where the time went. The phases after `discover` are summed over the cohorts, which overlap.
#[derive(Default)]
pub struct Timings {
    pub roots: usize,
    pub cohorts: usize,
    pub discover: Duration,
    pub load: Duration,
    pub evaluate: Duration,
    pub report: Duration,
    pub waves: Statistics,
    pub providers: Counters,
    pub states: Traffic,
}

impl Timings {
    fn add(&mut self, other: &Self) {
        self.cohorts += other.cohorts;
        self.load += other.load;
        self.evaluate += other.evaluate;
        self.report += other.report;
        self.waves.absorb(&other.waves);
    }
}

/// What all the cohorts of a run share.
pub struct Sweep<'run> {
    arenas: &'run Arenas,
    /// The roots to run. They may be narrowed to some of those that were chosen, as for a shard.
    pub roots: &'run [Root],
    /// The limit on each root's [`RootResult::time`].
    root_time: Option<Duration>,
    /// Whether the results are saved. A root is then reported before the slower ones of its cohort, and with a footprint.
    pub is_saved: bool,
    /// With one, each root reads the planned outputs of the others in it.
    pub cascade: Option<&'run Cascade<'run>>,
    /// The roots that get the variables of an earlier plan.
    pub earlier: BTreeMap<RootKey, &'run Basis>,
    /// Whether each result says how to read its root's state again, for a later sweep.
    pub keeps_backends: bool,
    shared_states: SharedStates,
    is_for_apply: bool,
    /// The variables that `--var` sets.
    flagged: Vec<String>,
    options: Options<'run>,
    limits: Limits,
    loader: Loader<'run>,
    store: Arc<Store>,
    engine: Engine,
    /// Mistakes in the flags, which fail every root.
    flag_errors: Vec<Diagnostic>,
}

impl<'run> Sweep<'run> {
    pub fn new(
        arenas: &'run Arenas,
        repository: &'run Repository,
        roots: &'run [Root],
        inputs: Inputs,
        options: Options<'run>,
        limits: Limits,
    ) -> Self {
        let flags = repository.cli_args.variables.iter().chain(&inputs.variables);
        let flagged = flags.filter_map(|flag| match flag {
            VariableFlag::Value { name, .. } => Some(name.clone()),
            VariableFlag::File(_) => None,
        });
        let flagged = flagged.collect();
        let loader = Loader::new(arenas, repository, inputs);
        let flag_errors = loader.undeclared_flags(roots);
        let store = Arc::clone(loader.store());
        let engine = Engine::default();
        Self {
            arenas,
            roots,
            root_time: None,
            is_saved: false,
            cascade: None,
            earlier: BTreeMap::new(),
            keeps_backends: false,
            shared_states: SharedStates::default(),
            is_for_apply: false,
            flagged,
            options,
            limits,
            loader,
            store,
            engine,
            flag_errors,
        }
    }

    pub fn limit_root_time(&mut self, limit: Option<Duration>) {
        self.root_time = limit;
        self.loader.time_limit = limit;
    }

    /// Has each result hold all that applying it needs.
    pub fn prepare_for_apply(&mut self) {
        (self.is_for_apply, self.engine) = (true, Engine::saving());
    }

    /// Has each root fail that keeps its state in the same place as another of those `found`.
    pub fn compare_states(&mut self, found: &[Root]) {
        let outputs = upstream::UnitOutputs {
            command: "plan",
            running: None,
            store: &self.store,
            time_limit: self.root_time,
            reader: None,
        };
        self.shared_states = SharedStates::among(&self.loader, found, Some(&outputs));
    }

    /// What to say of the roots that pin another release than tfwave follows.
    pub fn other_releases(&self) -> Option<String> {
        self.loader.other_releases()
    }

    fn is_flagged(&self, variable: &str) -> bool {
        self.flagged.iter().any(|name| name == variable)
    }

    /// Reports every root, on the current thread pool. Both the output and the returned values are in root order.
    pub fn run<T: Send>(
        &self,
        out: &mut (dyn Write + Send),
        progress: Progress,
        timings: &mut Timings,
        reporter: impl Fn(&RootResult<'_, '_>, &mut dyn Write) -> io::Result<T> + Sync,
    ) -> io::Result<Vec<T>> {
        self.loader.expect(self.roots);
        let plugins = &match self.options.goal {
            Goal::Expand => RunPlugins::cached(self.arenas, self.loader.fetcher()),
            _ => RunPlugins::live(self.arenas, self.loader.fetcher(), self.limits),
        };
        let reported = match self.cascade {
            None => self.run_roots(self.roots, plugins, out, &progress, timings, &reporter),
            Some(cascade) => cascade.run(self.roots, out, &reporter, &mut |roots, hold| {
                self.run_roots(roots, plugins, &mut io::sink(), &progress, timings, &hold)
            }),
        };
        timings.providers = plugins.counters();
        timings.states = self.store.traffic();
        reported
    }

    fn run_roots<T: Send>(
        &self,
        roots: &[Root],
        plugins: &RunPlugins<'run>,
        out: &mut (dyn Write + Send),
        progress: &Progress,
        timings: &mut Timings,
        reporter: &impl Reporter<T>,
    ) -> io::Result<Vec<T>> {
        let (cohorts, ordered) = (&cohorts(roots.len(), rayon::current_num_threads()), &Ordered::new(out));
        Crew { sweep: self, plugins, reporter, roots, cohorts, ordered, progress }.run(timings)
    }
}

/// Splits the roots into runs that shrink towards the end, so that the threads finish together.
fn cohorts(roots: usize, threads: usize) -> Vec<Range<usize>> {
    let mut cohorts = Vec::new();
    let mut start = 0;
    while start < roots {
        let left = roots - start;
        let size = (left / (2 * threads - 1)).clamp(SMALLEST_COHORT, LARGEST_COHORT).min(left);
        cohorts.push(start..start + size);
        start += size;
    }
    cohorts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cohorts_cover_the_roots_in_order_and_never_grow() {
        for threads in [1, 2, 7, 64] {
            for roots in 0..300 {
                let cohorts = cohorts(roots, threads);
                assert!(cohorts.iter().cloned().flatten().eq(0..roots));
                assert!(cohorts.is_sorted_by(|earlier, later| earlier.len() >= later.len()));
            }
        }
    }
}
