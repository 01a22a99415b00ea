//! One cohort's way from files to reports.

use std::io;
use std::time::Instant;

use rayon::prelude::*;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::job::Job;
use tfwave_core::outcome::{Outcome, Plan, Verdict};
use tfwave_fetch::side_by_side;
use tfwave_loader::{Cohort, Root};
use tfwave_terragrunt::UnitRun;

use super::footprint::Footprint;
use super::plugins::RunPlugins;
use super::ready::Handle;
use super::remote_states::Gathering;
use super::{FinishedRoot, Sweep};
use crate::basis::Basis;
use crate::status::Status;
use crate::timings::Timings;

/// One go at some roots. A Terragrunt unit's `errors` block can ask for another.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'w, 'run> {
    pub plugins: &'w RunPlugins<'run>,
    pub before_wait: &'w dyn Fn(),
    /// From 1.
    pub number: u64,
}

impl Sweep<'_> {
    pub(super) fn cohort(
        &self,
        arenas: &Arenas,
        roots: &[Root],
        attempt: Attempt<'_, '_>,
        timings: &mut Timings,
        report: &mut dyn FnMut(usize, &FinishedRoot<'_, '_>) -> io::Result<()>,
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

        let options = &self.options;
        let plan_writer = &*(self.plan_format)(options);
        let mut deliver = |at: usize, mut outcome| {
            let root = &roots[at];
            let ready = &loaded[at];
            ready.complete(&mut outcome);
            if let Some(job) = &ready.job {
                self.loader.explain_unknowns(root, job.tree, &mut outcome.diagnostics);
            }
            let unit = handles[at].unit.get();
            if let Some(unit) = unit {
                finish(unit, &mut outcome);
                if let Some(pause) = unit.pause_before_retry(&outcome.diagnostics, attempt.number) {
                    std::thread::sleep(pause);
                    let arenas = Arenas::new(*arenas.limits());
                    let next = Attempt { number: attempt.number + 1, ..attempt };
                    let mut report = |_, result: &FinishedRoot<'_, '_>| report(at, result);
                    return self.cohort(&arenas, &roots[at..=at], next, &mut Timings::default(), &mut report);
                }
            }
            let secrets = unit.map(|unit| &*unit.secrets).filter(|secrets| !secrets.is_empty());
            let job = ready.job.as_ref();
            let basis = job.filter(|_| self.is_for_apply).map(|job| {
                let is_input = |name: &str| root.is_wrapped() && !self.is_flagged(name);
                let Handle { files, providers, .. } = &handles[at];
                let address = ready.address(root);
                Basis::new(&arenas.lend(), job, ready.backend, &address, files, plugins.provided(providers), is_input)
            });
            let footprint = handles[at].configuration.get().map(|digest| Footprint::new(digest, &handles[at].files));
            let finished = FinishedRoot {
                root,
                status: Status::of(&outcome, options.goal),
                job,
                state: ready.state.as_ref(),
                outcome: &outcome,
                options,
                arenas,
                plan_writer,
                time: ready.clock.spent(),
                secrets,
                is_encrypted: handles[at].encryption.get().is_some(),
                file_key: handles[at].file_key.get(),
                gaps: &ready.gaps,
                basis: basis.as_ref(),
                footprint: footprint.as_ref(),
            };
            report(at, &finished)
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

pub(super) fn failed<'a>(diagnostics: Vec<Diagnostic>) -> Outcome<'a> {
    Outcome {
        verdict: Verdict::Failed,
        diagnostics,
        needs_workspace: false,
        deferred: Vec::new(),
        instances: Vec::new(),
        configured: Vec::new(),
        plan: Plan::default(),
        explained: None,
        exports: None,
    }
}
