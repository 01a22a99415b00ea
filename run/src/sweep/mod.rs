//! Takes roots through loading, the waves and reporting, a cohort at a time on each thread.

mod cascade;
mod cohort;
mod crew;
mod encryption;
mod finished;
mod footprint;
mod ordered;
mod own_state;
mod plugins;
mod ready;
mod remote_states;
mod upstream;
mod worker;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tfwave_backends::Store;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::engine::{Batching, Engine};
use tfwave_core::job::{Goal, Options};
use tfwave_core::value::Value;
use tfwave_loader::{Loader, Root, VariableFlag};
use tfwave_providers::Limits;

use crate::basis::Basis;
use crate::key::RootKey;
use crate::links::SharedStates;
use crate::observer::{Observer, Progress};
use crate::timings::Timings;
pub use cascade::Cascade;
use crew::Crew;
pub use encryption::with_encryption;
pub use finished::{FinishedRoot, PlanFormat, WritePlan};
use ordered::Ordered;
pub use own_state::{OwnState, managed_objects};
pub use plugins::{CohortPlugins, RootPlugins, RunPlugins, Workshop};
pub use upstream::UnitOutputs;

/// Room for the deepest nesting that the limits admit. Only the pages that are touched cost memory.
pub const STACK_SIZE: usize = 64 << 20;

/// Enough roots to fill the batches of a shared module, and few enough to keep a cohort's values near the cache.
const LARGEST_COHORT: usize = 32;
const SMALLEST_COHORT: usize = 4;

/// What a root with no `backend` block has.
pub const LOCAL_BACKEND: (&str, Value<'static>) = ("local", Value::EMPTY_OBJECT);

pub fn thread_pool(threads: usize) -> Result<rayon::ThreadPool, rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build()
}

/// Turns a finished root into whole lines of output, a value that outlives its cohort, or both.
pub trait Reporter<T>: Fn(&FinishedRoot<'_, '_>, &mut dyn Write) -> io::Result<T> + Sync {}

impl<T, F: Fn(&FinishedRoot<'_, '_>, &mut dyn Write) -> io::Result<T> + Sync> Reporter<T> for F {}

/// What all the cohorts of a run share.
pub struct Sweep<'run> {
    pub arenas: &'run Arenas,
    /// The roots to run. They may be narrowed to some of those that were chosen, as for a shard.
    pub roots: &'run [Root],
    /// The limit on each root's [`FinishedRoot::time`].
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
    pub options: Options<'run>,
    pub limits: Limits,
    pub loader: Loader<'run>,
    pub store: Arc<Store>,
    pub engine: Engine,
    plan_format: PlanFormat,
    /// Mistakes in the flags, which fail every root.
    pub flag_errors: Vec<Diagnostic>,
}

impl<'run> Sweep<'run> {
    pub fn new(
        arenas: &'run Arenas,
        loader: Loader<'run>,
        roots: &'run [Root],
        variables: &[VariableFlag],
        options: Options<'run>,
        limits: Limits,
        plan_format: PlanFormat,
    ) -> Self {
        let flags = loader.repository().cli_args.variables.iter().chain(variables);
        let flagged = flags.filter_map(|flag| match flag {
            VariableFlag::Value { name, .. } => Some(name.clone()),
            VariableFlag::File(_) => None,
        });
        let flagged = flagged.collect();
        let flag_errors = loader.undeclared_flags(roots);
        let store = Arc::clone(loader.store());
        let engine = Engine::new(Batching::without(loader.repository().environment.get("TFWAVE_BENCH_WITHOUT")));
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
            plan_format,
            flag_errors,
        }
    }

    pub fn limit_root_time(&mut self, limit: Option<Duration>) {
        self.root_time = limit;
        self.loader.time_limit = limit;
    }

    /// Has each result hold all that applying it needs.
    pub fn prepare_for_apply(&mut self) {
        self.is_for_apply = true;
        self.engine = Engine::saving();
    }

    /// Has each root fail that keeps its state in the same place as another of those `found`.
    pub fn compare_states(&mut self, found: &[Root]) {
        self.shared_states = SharedStates::among(&self.loader, found, Some(&self.stored_outputs()));
    }

    /// What Terragrunt units are given as the outputs of others when they are only looked at.
    fn stored_outputs(&self) -> UnitOutputs<'_> {
        UnitOutputs::as_stored(&self.store, self.root_time)
    }

    /// What to say of the roots that pin another release than tfwave follows.
    pub fn other_releases(&self) -> Option<String> {
        self.loader.other_releases()
    }

    pub fn is_flagged(&self, variable: &str) -> bool {
        self.flagged.iter().any(|name| name == variable)
    }

    /// Reports every root, on the current thread pool. Both the output and the returned values are in root order.
    pub fn run<T: Send>(
        &self,
        out: &mut (dyn Write + Send),
        observer: &dyn Observer,
        timings: &mut Timings,
        reporter: impl Fn(&FinishedRoot<'_, '_>, &mut dyn Write) -> io::Result<T> + Sync,
    ) -> io::Result<Vec<T>> {
        let progress = Progress::start(observer, self.roots.len());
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
        progress: &Progress<'_>,
        timings: &mut Timings,
        reporter: &impl Reporter<T>,
    ) -> io::Result<Vec<T>> {
        let cohorts = &cohorts(roots.len(), rayon::current_num_threads());
        let ordered = &Ordered::new(out);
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
