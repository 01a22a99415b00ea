//! One thread's cohorts, and keeping a panic to the root that causes it.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tfwave_core::arena::Arenas;
use tfwave_loader::Root;

use super::cohort::{Attempt, failed};
use super::ordered::TurnWriter;
use super::plugins::RunPlugins;
use super::{FinishedRoot, Reporter, Sweep};
use crate::error::internal_error;
use crate::status::Status;
use crate::timings::Timings;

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
    pub fn run<T>(&mut self, roots: &[Root], writer: &mut TurnWriter<'_, '_>) -> io::Result<Vec<T>>
    where
        R: Reporter<T>,
    {
        let mut reported: Vec<Option<T>> = roots.iter().map(|_| None).collect();
        self.attempt(roots, writer, &mut reported)?;
        for (root, value) in roots.iter().zip(&mut reported) {
            if value.is_none() && roots.len() > 1 {
                self.attempt(std::slice::from_ref(root), writer, std::slice::from_mut(value))?;
            }
            if value.is_none() {
                let outcome = &failed(vec![internal_error()]);
                let options = &self.sweep.options;
                let plan_writer = &*(self.sweep.plan_format)(options);
                let result = FinishedRoot {
                    root,
                    status: Status::Error,
                    job: None,
                    state: None,
                    outcome,
                    options,
                    arenas: &self.arenas,
                    plan_writer,
                    time: Duration::ZERO,
                    secrets: None,
                    is_encrypted: false,
                    file_key: None,
                    gaps: &[],
                    basis: None,
                    footprint: None,
                };
                *value = Some((self.reporter)(&result, writer)?);
            }
        }
        Ok(reported.into_iter().flatten().collect())
    }

    /// Fills in `reported`. A panic leaves it with the roots that were done before that.
    fn attempt<T>(
        &mut self,
        roots: &[Root],
        writer: &mut TurnWriter<'_, '_>,
        reported: &mut [Option<T>],
    ) -> io::Result<()>
    where
        R: Reporter<T>,
    {
        self.arenas.reset();
        let mut report = |at: usize, result: &FinishedRoot<'_, '_>| {
            if result.is_encrypted {
                writer.keep_off_disk();
            }
            (self.reporter)(result, writer).map(|value| reported[at] = Some(value))
        };
        let attempt = Attempt { plugins: self.plugins, before_wait: self.before_wait, number: 1 };
        let run = || self.sweep.cohort(&self.arenas, roots, attempt, &mut self.timings, &mut report);
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| writer.abandon_line())
    }
}

#[cfg(test)]
mod tests {
    use tfwave_core::job::{Goal, Job, Options};
    use tfwave_core::outcome::Outcome;
    use tfwave_loader::{Environment, Inputs, Loader, Repository};

    use super::*;
    use crate::observer::Unobserved;
    use crate::sweep::{WritePlan, thread_pool};

    struct NoPlans;

    impl<'a> WritePlan<'a> for NoPlans {
        fn write(&self, _: &mut dyn io::Write, _: &Job<'a>, _: &Outcome<'a>) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_panic_fails_its_own_root_alone() {
        let folder = tempfile::Builder::new().prefix("tfwave-test").tempdir().unwrap();
        for name in ["a", "b", "c"] {
            std::fs::create_dir(folder.path().join(name)).unwrap();
            std::fs::write(folder.path().join(name).join("main.tf"), "locals {}").unwrap();
        }
        let environment = Environment { current_folder: folder.path().to_owned(), ..Environment::default() };
        let repository = Repository::open(environment, None).unwrap();
        let roots = repository.discover(&[], None).unwrap();
        let arenas = Arenas::default();
        let options =
            Options { goal: Goal::Plan, refresh: true, targets: &[], replace: &[], timestamp: "", explain: None };
        let loader = Loader::new(&arenas, &repository, Inputs::default());
        let sweep = Sweep::new(&arenas, loader, &roots, &[], options, Default::default(), |_| Box::new(NoPlans));

        let mut out = Vec::new();
        let run = || {
            sweep.run(&mut out, &Unobserved, &mut Timings::default(), |result, line| {
                write!(line, "{}: ", result.root.name)?;
                assert!(result.root.name != "b" || result.status == Status::Error, "a bug");
                writeln!(line, "{}", result.status.name())
            })
        };
        thread_pool(1).unwrap().install(run).unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "a: clean\nb: error\nc: clean\n");
    }
}
