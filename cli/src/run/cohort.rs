//! One cohort's way from files to reports.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tfwave_backends::{RootStates, Stopwatch};
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::host::Cascade;
use tfwave_core::job::{Goal, Job, Workspace};
use tfwave_core::outcome::{Deferred, Outcome, Plan, Verdict};
use tfwave_core::value::Value;
use tfwave_fetch::side_by_side;
use tfwave_loader::{Cohort, Reason, Root, UnitRun, WorkspaceChoice};
use tfwave_providers::Clock;

use super::footprint::{Footprint, digest_configuration};
use super::ordered::Slot;
use super::own_state::{OwnState, StateReader, ask_for_workspace};
use super::plugins::{CohortPlugins, ProviderLog, RootPlugins, RunPlugins};
use super::remote_states::{GatheredStates, Gathering};
use super::upstream::{CascadingStates, UnitOutputs};
use super::{LOCAL_BACKEND, Reporter, RootResult, Sweep, Timings};
use crate::apply::{Basis, FileLog};
use crate::report::plan_json::PlanWriter;
use crate::saved::RootKey;
use crate::status::Status;

/// Runs one cohort after another on one thread, in the same arenas.
pub struct Worker<'w, 'run, R> {
    sweep: &'w Sweep<'run>,
    plugins: &'w RunPlugins<'run>,
    reporter: &'w R,
    /// Called whenever the cohort is about to wait for providers.
    before_wait: &'w dyn Fn(),
    arenas: Arenas,
    pub timings: Timings,
}

impl<'w, 'run, R> Worker<'w, 'run, R> {
    pub fn new(
        sweep: &'w Sweep<'run>,
        plugins: &'w RunPlugins<'run>,
        reporter: &'w R,
        before_wait: &'w dyn Fn(),
    ) -> Self {
        Self {
            sweep,
            plugins,
            reporter,
            before_wait,
            arenas: Arenas::new(*sweep.arenas.limits()),
            timings: Timings::default(),
        }
    }

    /// Reports each of `roots`. A panic becomes an error on the root that causes it, and spares the others.
    pub fn run<T>(&mut self, roots: &[Root], slot: &mut Slot<'_, '_>) -> io::Result<Vec<T>>
    where
        R: Reporter<T>,
    {
        let mut reported: Vec<Option<T>> = roots.iter().map(|_| None).collect();
        self.attempt(roots, slot, &mut reported)?;
        for (root, value) in roots.iter().zip(&mut reported) {
            if value.is_none() && roots.len() > 1 {
                self.attempt(std::slice::from_ref(root), slot, std::slice::from_mut(value))?;
            }
            if value.is_none() {
                let outcome = &failed(vec![super::internal_error()]);
                let (options, arenas) = (&self.sweep.options, &self.arenas);
                let plan_writer = &PlanWriter::new(options);
                let (status, time) = (Status::Error, Duration::ZERO);
                let result = RootResult {
                    root,
                    status,
                    job: None,
                    state: None,
                    outcome,
                    options,
                    arenas,
                    plan_writer,
                    time,
                    secrets: None,
                    basis: None,
                    footprint: None,
                };
                *value = Some((self.reporter)(&result, slot)?);
            }
        }
        Ok(reported.into_iter().flatten().collect())
    }

    /// Fills in `reported`. A panic leaves it with the roots that were done before that.
    fn attempt<T>(&mut self, roots: &[Root], slot: &mut Slot<'_, '_>, reported: &mut [Option<T>]) -> io::Result<()>
    where
        R: Reporter<T>,
    {
        self.arenas.reset();
        let mut report = |at: usize, result: &RootResult<'_, '_>| {
            (self.reporter)(result, slot).map(|value| reported[at] = Some(value))
        };
        let attempt = Attempt { plugins: self.plugins, before_wait: self.before_wait, number: 1 };
        let run = || self.sweep.cohort(&self.arenas, roots, attempt, &mut self.timings, &mut report);
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| slot.abandon_line())
    }
}

/// One go at some roots. A Terragrunt unit's `errors` block can ask for another.
#[derive(Clone, Copy)]
struct Attempt<'w, 'run> {
    plugins: &'w RunPlugins<'run>,
    before_wait: &'w dyn Fn(),
    /// From 1.
    number: u64,
}

/// A root as loading left it. With no job, the diagnostics hold an error.
struct Ready<'a> {
    job: Option<Job<'a>>,
    backend: (&'a str, Value<'a>),
    state: Option<OwnState<'a>>,
    states: Option<&'a RootStates<'a>>,
    diagnostics: Vec<Diagnostic>,
    /// The parts of a Terragrunt unit that `expand` cannot tell.
    gaps: Vec<Deferred>,
    clock: Arc<Clock>,
}

/// What a root's job borrows that cannot live in an arena.
#[derive(Default)]
struct Handle<'p> {
    plugins: OnceLock<RootPlugins<'p>>,
    unit: OnceLock<Arc<UnitRun>>,
    /// Its digest, in a sweep that is saved.
    configuration: OnceLock<String>,
    files: FileLog,
    providers: ProviderLog,
}

impl Sweep<'_> {
    fn cohort(
        &self,
        arenas: &Arenas,
        roots: &[Root],
        attempt: Attempt<'_, '_>,
        timings: &mut Timings,
        report: &mut dyn FnMut(usize, &RootResult<'_, '_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let plugins = &attempt.plugins.cohort();
        let mut clock = Instant::now();
        let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed();

        let handles: Vec<_> = roots.iter().map(|_| Handle::default()).collect();
        let gathering = Gathering::default();
        let cohort = Cohort::new(arenas);
        let load = |(root, handle)| self.load(arenas, &cohort, root, plugins, handle, &gathering);
        // Loading such a root is mostly waiting: for its state, its dependencies' states and its workspace's variables.
        let loaded: Vec<_> = if roots.iter().any(|root| self.shared_states.is_on_server(root)) {
            side_by_side(&Vec::from_iter(roots.iter().zip(&handles)), |&each| load(each))
        } else {
            roots.par_iter().zip(&handles).map(load).collect()
        };
        let (positions, jobs): (Vec<usize>, Vec<Job<'_>>) =
            loaded.iter().enumerate().filter_map(|(at, ready)| Some((at, ready.job?))).unzip();
        timings.load += lap();

        let (options, plan_writer) = (&self.options, &PlanWriter::new(&self.options));
        let mut deliver = |at: usize, mut outcome| {
            let (root, ready) = (&roots[at], &loaded[at]);
            ready.complete(&mut outcome);
            if let Some(job) = &ready.job {
                self.loader.explain_unknowns(root, job.tree, &mut outcome.diagnostics);
            }
            let unit = handles[at].unit.get();
            if let Some(unit) = unit {
                finish(unit, &mut outcome);
                if let Some(pause) = unit.pause_before_retry(&outcome.diagnostics, attempt.number) {
                    std::thread::sleep(pause);
                    let (arenas, next) =
                        (Arenas::new(*arenas.limits()), Attempt { number: attempt.number + 1, ..attempt });
                    let mut report = |_, result: &RootResult<'_, '_>| report(at, result);
                    return self.cohort(&arenas, &roots[at..=at], next, &mut Timings::default(), &mut report);
                }
            }
            let secrets = unit.map(|unit| &*unit.secrets).filter(|secrets| !secrets.is_empty());
            let (job, status, time) = (ready.job.as_ref(), Status::of(&outcome, options.goal), ready.clock.spent());
            let basis = job.filter(|_| self.is_for_apply).map(|job| {
                let is_input = |name: &str| root.reason == Reason::Terragrunt && !self.is_flagged(name);
                let Handle { files, providers, .. } = &handles[at];
                Basis::new(&arenas.lend(), job, ready.backend, files, plugins.provided(providers), is_input)
            });
            let footprint = handles[at].configuration.get().map(|digest| Footprint::new(digest, &handles[at].files));
            let (outcome, basis, footprint) = (&outcome, basis.as_ref(), footprint.as_ref());
            let state = ready.state.as_ref();
            report(
                at,
                &RootResult {
                    root,
                    status,
                    job,
                    state,
                    outcome,
                    options,
                    arenas,
                    plan_writer,
                    time,
                    secrets,
                    basis,
                    footprint,
                },
            )
        };
        let wait = || {
            (attempt.before_wait)();
            plugins.wait();
        };
        let mut held: Vec<_> = loaded.iter().map(|ready| ready.job.is_none().then(|| failed(Vec::new()))).collect();
        let mut delivered = Ok(());
        let statistics = self.engine.run_each(arenas, &jobs, options, &wait, &mut |job, outcome| {
            if !self.is_saved {
                held[positions[job]] = Some(outcome);
            } else if delivered.is_ok() {
                delivered = deliver(positions[job], outcome);
            }
        });
        delivered?;
        timings.cohorts += 1;
        timings.waves.absorb(&statistics);
        timings.evaluate += lap();

        held.into_iter().enumerate().try_for_each(|(at, outcome)| outcome.map_or(Ok(()), |it| deliver(at, it)))?;
        timings.report += lap();
        Ok(())
    }

    /// Reads a root's configuration and state.
    fn load<'a, 'p>(
        &'a self,
        arenas: &'a Arenas,
        cohort: &Cohort<'a>,
        root: &'a Root,
        plugins: &CohortPlugins<'p, '_>,
        handle: &'a Handle<'p>,
        gathering: &'a Gathering<'a>,
    ) -> Ready<'a> {
        let refused = |diagnostics: &[Diagnostic]| Ready {
            job: None,
            backend: LOCAL_BACKEND,
            state: None,
            states: None,
            diagnostics: [&self.flag_errors, diagnostics].concat(),
            gaps: Vec::new(),
            clock: Arc::default(),
        };
        if let Some(error) = self.shared_states.error_of(root) {
            return refused(&[error]);
        }
        let arena = arenas.lend();
        let reader = self.cascade.and_then(|cascade| cascade.reader(root));
        let dependencies = arena.alloc(UnitOutputs {
            command: "plan",
            running: Some("plan"),
            store: &self.store,
            time_limit: self.root_time,
            reader,
        });
        let mut loaded = match self.loader.load(cohort, root, Some(dependencies)) {
            Ok(loaded) if self.flag_errors.is_empty() => loaded,
            Ok(loaded) => return refused(&loaded.warnings),
            Err(diagnostics) => return refused(&diagnostics),
        };
        let env = loaded.unit.clone().map_or(&root.env, |unit| &handle.unit.get_or_init(|| unit).root.env);
        let started = Stopwatch::start();
        let states = self.store.root(loaded.folder, env).in_dialect(loaded.tree.dialect());
        let states = arena.alloc(states.within(self.root_time));
        let cascade = reader.map(|reader| arena.alloc(CascadingStates { stored: *states, reader }) as &dyn Cascade);
        let remote_states = arena.alloc(GatheredStates { root, stored: *states, gathering, cascade });
        let (backend, config) = loaded.backend.unwrap_or(LOCAL_BACKEND);
        let workspace = states.workspace(backend, config).map_or(&*root.workspace, |name| arena.str(&name));
        let state_reader = StateReader { repository: self.loader.repository(), states, arena: &arena, workspace };
        let read = (self.options.goal != Goal::Expand).then(|| state_reader.read(&loaded, self.keeps_backends));
        let clock = Arc::new(Clock::new(started.elapsed(), self.root_time));
        let own_state = match read.transpose() {
            Ok(own_state) => own_state,
            Err(error) => {
                loaded.warnings.push(*error);
                return Ready { clock, ..refused(&loaded.warnings) };
            }
        };
        let state = own_state.as_ref().and_then(|own| own.stored).unwrap_or_default();
        if root.learn_engine(loaded.tree, state.objects.iter().map(|object| object.provider.source)) {
            return self.load(arenas, cohort, root, plugins, handle, gathering);
        }
        if self.is_saved {
            handle.configuration.get_or_init(|| digest_configuration(root, &loaded));
        }
        loaded.warnings.extend(reader.iter().flat_map(|reader| reader.warnings()));
        let ready = plugins.root(root, &loaded, state, &clock, &handle.providers);
        let job = ready.map(|plugins| Job {
            tree: loaded.tree,
            workspace: match (workspace, root.workspace_choice) {
                ("default", WorkspaceChoice::Implied) => Workspace::Implied,
                ("default", WorkspaceChoice::Unknown) => Workspace::Unknown,
                (name, _) => Workspace::Chosen(name),
            },
            variables: self
                .earlier
                .get(&RootKey::of(root))
                .map_or(loaded.variables, |basis| basis.restore_variables(&arena, loaded.tree, loaded.variables)),
            state,
            files: if self.is_for_apply || self.is_saved {
                arena.alloc(handle.files.watch(loaded.files))
            } else {
                loaded.files
            },
            syntax: loaded.syntax,
            remote_states,
            plugins: &**handle.plugins.get_or_init(|| plugins),
        });
        Ready {
            job: job.map_err(|error| loaded.warnings.push(*error)).ok(),
            backend: (backend, config),
            state: own_state,
            states: Some(states),
            diagnostics: loaded.warnings,
            gaps: loaded.gaps,
            clock,
        }
    }
}

impl Ready<'_> {
    /// Adds what loading found. Of a root that ran out of time, only the calls that took it are worth an error.
    fn complete(&self, outcome: &mut Outcome<'_>) {
        let is_knock_on = |diagnostic: &Diagnostic| diagnostic.summary == Clock::NOT_ASKED;
        if outcome.diagnostics.iter().any(|diagnostic| diagnostic.is_error() && !is_knock_on(diagnostic)) {
            outcome.diagnostics.retain(|diagnostic| !is_knock_on(diagnostic));
        }
        outcome.diagnostics.splice(..0, self.diagnostics.iter().cloned());
        if let Some(states) = self.states.filter(|_| outcome.needs_workspace) {
            outcome.diagnostics.insert(0, ask_for_workspace(states, self.backend));
        }
        if !self.gaps.is_empty() {
            outcome.deferred.extend_from_slice(&self.gaps);
            outcome.deferred.sort_by(|a, b| a.address.cmp(&b.address));
            outcome.verdict = outcome.verdict.max(Verdict::Partial);
        }
    }
}

/// Runs the hooks that follow a unit's plan, which may yet fail it. In `expand`, hooks may excuse its errors.
fn finish(unit: &UnitRun, outcome: &mut Outcome<'_>) {
    let has_errors = |outcome: &Outcome<'_>| outcome.diagnostics.iter().any(Diagnostic::is_error);
    let had_errors = has_errors(outcome);
    unit.finish(&mut outcome.diagnostics);
    match (had_errors, has_errors(outcome)) {
        (false, true) => outcome.verdict = Verdict::Failed,
        (true, false) => outcome.verdict = Verdict::Partial,
        _ => {}
    }
}

fn failed<'a>(diagnostics: Vec<Diagnostic>) -> Outcome<'a> {
    let (deferred, instances) = (Vec::new(), Vec::new());
    Outcome {
        verdict: Verdict::Failed,
        diagnostics,
        needs_workspace: false,
        deferred,
        instances,
        plan: Plan::default(),
        explained: None,
        exports: None,
    }
}

#[cfg(test)]
mod tests {
    use tfwave_core::job::Options;
    use tfwave_loader::{Environment, Inputs, Repository};

    use super::*;
    use crate::run::{Progress, thread_pool};

    #[test]
    fn a_panic_fails_its_own_root_alone() {
        let folder = tempfile::Builder::new().prefix("tfwave-test").tempdir().unwrap();
        for name in ["a", "b", "c"] {
            std::fs::create_dir(folder.path().join(name)).unwrap();
            std::fs::write(folder.path().join(name).join("main.tf"), "locals {}").unwrap();
        }
        let environment = Environment { current_folder: folder.path().to_owned(), ..Environment::default() };
        let repository = Repository::open(environment, None).unwrap();
        let (roots, arenas) = (repository.discover(&[], None).unwrap(), Arenas::default());
        let options =
            Options { goal: Goal::Plan, refresh: true, targets: &[], replace: &[], timestamp: "", explain: None };
        let sweep = Sweep::new(&arenas, &repository, &roots, Inputs::default(), options, Default::default());

        let mut out = Vec::new();
        let run = || {
            sweep.run(&mut out, Progress::new(0, false), &mut Timings::default(), |result, line| {
                write!(line, "{}: ", result.root.name)?;
                assert!(result.root.name != "b" || result.status == Status::Error, "a bug");
                writeln!(line, "{}", result.status.name())
            })
        };
        thread_pool(1).unwrap().install(run).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "a: clean\nb: error\nc: clean\n");
    }
}
