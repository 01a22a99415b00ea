//! One sweep over the chosen roots: evaluated, saved if asked, and handed to a consumer.

use std::io::{self, Write};
use std::num::NonZero;
use std::time::Instant;

use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::engine::Engine;
use tfwave_core::job::{Goal, Options};
use tfwave_loader::Root;

use super::Lines;
use super::saver::Saver;
use crate::choose::Chosen;
use crate::clock;
use crate::error::Error;
use crate::key::RootKey;
use crate::options::PlanOptions;
use crate::policy::{PlanDocument, Policies};
use crate::saved::{Flags, Merged};
use crate::session::Session;
use crate::status::{Kind, Status};
use crate::summary::{Baseline, Report, Rules, Summary};
use crate::sweep::{FinishedRoot, Sweep};

/// What is asked of each root.
pub(super) struct Request<'r> {
    pub goal: Goal,
    pub options: &'r PlanOptions,
    pub explain: Option<&'r str>,
    /// Whether each outcome is to hold its instances' evaluated configurations.
    pub lists_configurations: bool,
    pub policies: Option<&'r Policies>,
    /// Only `drift` has these.
    pub drift_rules: Option<&'r Rules>,
    pub baseline: Option<&'r Baseline>,
}

/// One finished root, on its way to a consumer.
pub struct Delivery<'d, 'a> {
    pub finished: &'d FinishedRoot<'d, 'a>,
    /// Made already in a drift sweep, and in one that is saved or has policies. It then has the last word on the root's status.
    pub summary: Option<Summary>,
    /// Takes whole lines, which leave in root order.
    pub lines: &'d mut dyn Write,
}

/// Is given each root while its values live, on whichever thread finished it.
///
/// In a cascade a root may be planned more than once, and only the last of its values is kept.
pub trait Consumer<T>: Fn(Delivery<'_, '_>) -> io::Result<T> + Sync {}

impl<T, F: Fn(Delivery<'_, '_>) -> io::Result<T> + Sync> Consumer<T> for F {}

/// A sweep that is over.
pub struct Swept<T> {
    /// What the consumer made of each root, in root order.
    pub values: Vec<T>,
    /// Its summaries are only those that a resumed sweep kept, which the consumer was not given.
    pub report: Report,
    /// Every status that some root has, from worst to best.
    pub statuses: Vec<Status>,
    /// Whether some root has drift that the baseline lacks.
    pub has_new_drift: bool,
    pub saved: Option<Merged>,
    /// What to say of the roots that pin another release than tfwave follows.
    pub other_releases: Option<String>,
    /// Why the sweep as a whole cannot be trusted, whatever its roots say.
    pub error: Option<Diagnostic>,
    /// Whether `TF_CLI_ARGS` has `-detailed-exitcode`.
    pub asks_detailed_exitcode: bool,
}

/// What the sweep as a whole needs to know of one root.
struct Standing {
    status: Status,
    has_drift: bool,
    has_new_drift: bool,
    /// `None` if its state was not read.
    has_state: Option<bool>,
}

impl Standing {
    fn of_summary(summary: &Summary) -> Self {
        Self {
            status: summary.status,
            has_drift: !summary.findings().is_empty(),
            has_new_drift: summary.has_new_drift(),
            has_state: summary.has_state(),
        }
    }

    fn of_finished(root: &FinishedRoot<'_, '_>) -> Self {
        Self {
            status: root.status,
            has_drift: false,
            has_new_drift: false,
            has_state: root.state.map(|state| state.stored.is_some()),
        }
    }
}

impl Delivery<'_, '_> {
    pub fn into_summary(self) -> Summary {
        self.summary.unwrap_or_else(|| Summary::of(self.finished, None))
    }
}

impl<'r> Request<'r> {
    pub fn new(goal: Goal, options: &'r PlanOptions) -> Self {
        Self {
            goal,
            options,
            explain: None,
            lists_configurations: false,
            policies: None,
            drift_rules: None,
            baseline: None,
        }
    }

    fn summarise(&self, root: &FinishedRoot<'_, '_>) -> Summary {
        let mut summary = Summary::of(root, self.drift_rules);
        if let Some(baseline) = self.baseline {
            baseline.compare(&mut summary);
        }
        if let Some(policies) = self.policies {
            policies.check(&mut summary, || PlanDocument::of(root));
        }
        summary
    }

    fn empty_report(&self, chosen: &Chosen<'_>) -> Report {
        Report {
            kind: if self.drift_rules.is_some() { Kind::Drift } else { self.goal.into() },
            summaries: Vec::new(),
            started: clock::now(),
            seconds: None,
            baseline: self.baseline.map(|baseline| baseline.started.clone()),
            shard: chosen.shard,
            gaps: Vec::new(),
            filtered_out: 0,
        }
    }
}

impl Session<'_> {
    pub(super) fn sweep<T: Send>(
        &mut self,
        chosen: &Chosen<'_>,
        request: &Request<'_>,
        lines: Lines<'_>,
        consumer: impl Consumer<T>,
    ) -> Result<Swept<T>, Error> {
        self.tell_affected(chosen);
        let started = Instant::now();
        let arenas = self.repository.arenas();
        let mut report = request.empty_report(chosen);
        let flags = Flags::of(request.options, chosen.cascade.is_some());
        let options = flags.to_options(&arenas.lend(), request.goal, &report.started)?;
        let save = request.options.save.as_ref();
        let saver = save.map(|save| self.start_saving(save, chosen, request, &mut report)).transpose()?;
        let options = Options {
            // A sweep that is resumed keeps its first start.
            timestamp: arenas.lend().str(&report.started),
            explain: request.explain.map(|address| arenas.lend().str(address)),
            ..options
        };

        let unfinished: Vec<Root>;
        let mut sweep = self.new_sweep(&arenas, &chosen.all, &request.options.backend_config, options);
        self.configure(&mut sweep, chosen, request);
        if let Some(saver) = &saver {
            saver.prepare(&mut sweep, &mut report.summaries)?;
        }
        if !report.summaries.is_empty() {
            let is_done =
                |root: &&Root| report.summaries.binary_search_by_key(&RootKey::of(root), RootKey::from).is_ok();
            unfinished = chosen.roots().iter().filter(|root| !is_done(root)).cloned().collect();
            sweep.roots = &unfinished;
        }

        let needs_summaries = saver.is_some() || request.drift_rules.is_some() || request.policies.is_some();
        let delivered = sweep.run(lines, self.observer, &mut self.timings, |finished, lines| {
            let mut summary = needs_summaries.then(|| request.summarise(finished));
            if let (Some(saver), Some(summary)) = (&saver, &mut summary) {
                saver.save(finished, summary)?;
            }
            let standing = summary.as_ref().map_or_else(|| Standing::of_finished(finished), Standing::of_summary);
            Ok((consumer(Delivery { finished, summary, lines })?, standing))
        })?;
        report.seconds = Some(started.elapsed().as_secs());
        let mut saved = saver.map(Saver::finish).transpose()?;
        if let Some(saved) = &mut saved {
            self.unlock(saved, &report.summaries)?;
        }
        let other_releases = sweep.other_releases();
        self.release(sweep);
        self.release(arenas);

        let (values, mut standings): (Vec<T>, Vec<Standing>) = delivered.into_iter().unzip();
        standings.extend(report.summaries.iter().map(Standing::of_summary));
        Ok(Swept {
            values,
            statuses: statuses_among(&standings),
            has_new_drift: standings.iter().any(|standing| standing.has_new_drift),
            error: report.error_for_no_state(standings.iter().map(|standing| standing.has_state)),
            report,
            saved,
            other_releases,
            asks_detailed_exitcode: self.repository.cli_args.detailed_exitcode,
        })
    }

    fn configure<'run>(&self, sweep: &mut Sweep<'run>, chosen: &'run Chosen<'run>, request: &Request<'_>) {
        if let Some(count) = request.options.parallelism.or(self.repository.cli_args.plan_parallelism) {
            sweep.limits.calls_in_flight = count.try_into().unwrap_or(NonZero::<u32>::MAX);
        }
        if request.lists_configurations {
            sweep.engine = Engine::listing();
        }
        sweep.roots = chosen.roots();
        sweep.limit_root_time(request.options.root_timeout);
        sweep.cascade = chosen.cascade.as_ref();
        sweep.keeps_backends = request.drift_rules.is_some();
        if request.goal != Goal::Expand {
            sweep.compare_states(chosen.found());
        }
    }
}

fn statuses_among(standings: &[Standing]) -> Vec<Status> {
    let mut statuses: Vec<_> = standings.iter().map(|standing| standing.status).collect();
    // A worse status can cover up a root's drift.
    if standings.iter().any(|standing| standing.has_drift) {
        statuses.push(Status::Drifted);
    }
    statuses.sort_unstable();
    statuses.dedup();
    statuses
}
