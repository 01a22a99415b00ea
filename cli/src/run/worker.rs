//! One thread's cohorts, and keeping a panic to the root that causes it.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tfwave_core::arena::Arenas;
use tfwave_loader::Root;

use super::cohort::{Attempt, failed};
use super::ordered::Slot;
use super::plugins::RunPlugins;
use super::{Reporter, RootResult, Sweep, Timings};
use crate::report::plan_json::PlanWriter;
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

#[cfg(test)]
mod tests {
    use tfwave_core::job::{Goal, Options};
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
