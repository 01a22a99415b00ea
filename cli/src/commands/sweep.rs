//! Evaluating many roots and reporting them, which is most of `expand`, `plan`, `drift` and `explain`.

use std::num::NonZero;
use std::path::Path;
use std::time::Instant;

use tfwave_core::address::{Address, Mode};
use tfwave_core::arena::Arena;
use tfwave_core::job::{Goal, Options};
use tfwave_loader::Root;

use super::saving::Saver;
use super::{Chosen, Failure, Session, refusal};
use crate::apply::Flags;
use crate::args::{Evaluation, Format, Keeping, Planning};
use crate::report::text::{self, Page};
use crate::report::{Kind, Report, json};
use crate::run::{Progress, RootResult, Sweep};
use crate::saved::{self, RootKey};
use crate::shard::Shard;
use crate::status::{Exit, Status};
use crate::summary::{Baseline, Rules, Summary};

/// What is asked of each root.
pub struct Request<'r> {
    pub goal: Goal,
    pub planning: &'r Planning,
    pub allow_deferred: bool,
    pub explain: Option<&'r str>,
    /// Only `drift` has these.
    pub drift_rules: Option<&'r Rules>,
    pub baseline: Option<&'r Baseline>,
    pub out: Option<&'r Path>,
    pub resume: bool,
}

/// What the exit status needs to know of one root.
struct Ending {
    statuses: Vec<Status>,
    /// `None` if its state was not read.
    has_state: Option<bool>,
}

impl Ending {
    fn of(summary: &Summary) -> Self {
        Self { statuses: summary.statuses().collect(), has_state: summary.has_state() }
    }
}

impl Session<'_, '_> {
    /// Evaluates and reports the roots, and returns the statuses that they have among them.
    pub(super) fn sweep(&mut self, chosen: &Chosen, request: &Request<'_>) -> Result<Vec<Status>, Failure> {
        self.tell_affected(chosen)?;
        let (arenas, clock) = (self.repository.arenas(), Instant::now());
        let flags = Flags::of(request.planning, chosen.cascade.is_some());
        let options = parse_options(&arenas.lend(), request.goal, &flags, &saved::now())?;
        let mut report = Report {
            kind: if request.drift_rules.is_some() { Kind::Drift } else { request.goal.into() },
            summaries: Vec::new(),
            started: options.timestamp.to_owned(),
            seconds: None,
            baseline: request.baseline.map(|baseline| baseline.started.clone()),
            shard: chosen.shard,
            gaps: Vec::new(),
        };
        let saving = request.out.map(|folder| self.start_saving(folder, chosen, request, &mut report)).transpose()?;

        let inputs = self.inputs(&request.planning.backend_config);
        // A sweep that is resumed keeps its first start.
        let timestamp = arenas.lend().str(&report.started);
        let options = Options { timestamp, explain: request.explain.map(|it| arenas.lend().str(it)), ..options };
        let unfinished: Vec<Root>;
        let mut limits = self.common.provider_limits();
        if let Some(count) = request.planning.parallelism.or(self.repository.cli_args.plan_parallelism) {
            limits.calls_in_flight = count.try_into().unwrap_or(NonZero::<u32>::MAX);
        }
        let mut sweep = Sweep::new(&arenas, self.repository, &chosen.all, inputs, options, limits);
        sweep.roots = chosen.roots();
        sweep.limit_root_time(request.planning.root_time());
        sweep.cascade = chosen.cascade.as_ref();
        sweep.keeps_backends = request.drift_rules.is_some();
        if request.goal != Goal::Expand {
            sweep.compare_states(chosen.found());
        }
        sweep.is_saved = saving.is_some();
        if let Some(saver) = &saving {
            saver.discard_edited(&sweep, &mut report.summaries)?;
        }
        if request.resume {
            let is_done =
                |root: &&Root| report.summaries.binary_search_by_key(&RootKey::of(root), RootKey::from).is_ok();
            unfinished = chosen.roots().iter().filter(|root| !is_done(root)).cloned().collect();
            sweep.roots = &unfinished;
        }
        if saving.as_ref().is_some_and(Saver::is_for_apply) {
            sweep.prepare_for_apply();
        }

        let endings = if saving.is_none() && self.common.format() == Format::Json {
            self.stream_json(&sweep, request)?
        } else {
            let progress = Progress::new(sweep.roots.len(), self.console.err_is_terminal);
            let summaries = sweep.run(self.console.out, progress, &mut self.timings, |result, _| {
                let mut summary = request.summarise(result);
                saving.iter().try_for_each(|saver| saver.save(result, &mut summary)).map(|()| summary)
            })?;
            report.summaries.extend(summaries);
            report.summaries.sort_by(|a, b| (&a.root, &a.workspace).cmp(&(&b.root, &b.workspace)));
            report.seconds = Some(clock.elapsed().as_secs());
            match saving {
                Some(Saver { saving, .. }) => self.print_saved(&report, &saving.finish()?.into())?,
                None if request.explain.is_none() => self.print(&report)?,
                None => {
                    Page::print(self.console.out, self.style, |page| text::write_explained(page, &report.summaries))?
                }
            }
            report.summaries.iter().map(Ending::of).collect()
        };
        if let Some(sentence) = sweep.other_releases() {
            writeln!(self.console.err, "{sentence}")?;
        }
        self.release(sweep);
        self.release(report);
        self.release(arenas);
        if request.drift_rules.is_some() && chosen.shard == Shard::WHOLE {
            self.console.out.flush()?;
            require_some_state(endings.iter().map(|root| root.has_state))?;
        }
        Ok(endings.into_iter().flat_map(|root| root.statuses).collect())
    }

    /// Writes each root's line as soon as its turn has come.
    fn stream_json(&mut self, sweep: &Sweep<'_>, request: &Request<'_>) -> Result<Vec<Ending>, Failure> {
        // The lines would tear a bar on the same terminal.
        let progress = Progress::new(sweep.roots.len(), self.console.err_is_terminal && !self.console.out_is_terminal);
        let endings = sweep.run(self.console.out, progress, &mut self.timings, |result, line| {
            if request.drift_rules.is_none() {
                let has_state = result.state.map(|state| state.stored.is_some());
                return json::write_result(line, result).map(|()| Ending { statuses: vec![result.status], has_state });
            }
            let summary = request.summarise(result);
            json::write_summary(line, &summary, json::plan_of(result)).map(|()| Ending::of(&summary))
        })?;
        Ok(endings)
    }
}

impl<'r> Request<'r> {
    pub fn new(goal: Goal, planning: &'r Planning, &Evaluation { allow_deferred, .. }: &Evaluation) -> Self {
        Self {
            goal,
            planning,
            allow_deferred,
            explain: None,
            drift_rules: None,
            baseline: None,
            out: None,
            resume: false,
        }
    }

    pub fn keeping(self, keeping: &'r Keeping) -> Self {
        Self { out: keeping.out.as_deref(), resume: keeping.resume, ..self }
    }

    fn summarise(&self, result: &RootResult<'_, '_>) -> Summary {
        let mut summary = Summary::of(result, self.drift_rules);
        self.baseline.iter().for_each(|baseline| baseline.compare(&mut summary));
        summary
    }
}

pub(super) fn parse_options<'a>(
    arena: &Arena<'a>,
    goal: Goal,
    flags: &Flags,
    timestamp: &str,
) -> Result<Options<'a>, Failure> {
    let parse = |texts: &[String], flag: &str, wanted: &str, fits: fn(&Address<'_>) -> bool| {
        let addresses = texts.iter().map(|text| {
            Address::parse(arena, text).filter(fits).ok_or_else(|| {
                let hint = "In a shell, put an address that has a [\"key\"] in single quotes.";
                refusal(&format!("Invalid {flag} address"), format!("`{text}` does not name {wanted}. {hint}"))
            })
        });
        addresses.collect::<Result<Vec<_>, _>>().map(|addresses| &*arena.slice(&addresses))
    };
    let is_managed = |address: &Address<'_>| address.resource.is_some_and(|(name, _)| name.mode == Mode::Managed);
    Ok(Options {
        goal,
        refresh: flags.refresh,
        targets: parse(&flags.target, "--target", "a module or a resource", |_| true)?,
        replace: parse(&flags.replace, "--replace", "a managed resource instance", is_managed)?,
        timestamp: arena.str(timestamp),
        explain: None,
    })
}

/// A whole drift sweep that found no state has checked nothing. Each root gives [`Summary::has_state`].
pub(super) fn require_some_state(roots: impl Iterator<Item = Option<bool>>) -> Result<(), Failure> {
    if roots.flatten().max() == Some(false) {
        let detail = "Nothing was checked for drift. Look at the workspace and the backend settings.";
        return Err(refusal("No root has a state", detail));
    }
    Ok(())
}

pub fn exit_for(statuses: &[Status], allow_deferred: bool, detailed: bool) -> Exit {
    match statuses.iter().min() {
        Some(Status::Error) => Exit::Failure,
        Some(Status::Deferred) if !allow_deferred => Exit::Failure,
        _ if statuses.contains(&Status::Drifted) => Exit::Changes,
        Some(Status::Deferred | Status::Changes) if detailed => Exit::Changes,
        _ => Exit::Success,
    }
}
