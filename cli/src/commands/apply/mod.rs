//! `tfwave apply`.

mod converge;
mod round;

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use tfwave_core::job::Goal;
use tfwave_loader::{PlanningFlags, Root};

use self::converge::History;
use super::{Failure, Session, refusal};
use crate::apply::{Applied, Ending, Flags, Interrupt, RootPlan};
use crate::args::Variables;
use crate::report::text::{self, Page, Style};
use crate::report::{Kind, Report, json};
use crate::saved::{Merged, RootKey};
use crate::status::{Exit, Status};

const USUAL_PARALLELISM: usize = 10;

/// Carry out a saved plan, exactly
#[derive(Args)]
pub struct Apply {
    /// What `tfwave plan --out` wrote, or a folder of its shards
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Do not ask before making changes
    #[arg(long)]
    auto_approve: bool,
    /// Plan and apply again until nothing is deferred or outdated
    #[arg(long)]
    converge: bool,
    /// Change at most N objects of a root at once [default: 10]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZero<usize>>,
    #[command(flatten)]
    variables: Variables,
}

/// The plans of some roots, made together.
struct Round {
    report: Report,
    /// One for each summary. `None` for a root whose plan failed.
    plans: Vec<Option<RootPlan>>,
    flags: Flags,
    /// Whether a deferred root may be applied as far as it goes.
    allows_deferred: bool,
}

impl Apply {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        let wants_json = session.wants_json()?;
        let mut round = self.open()?;
        let cli_args = &session.repository.cli_args;
        round.check_flags(&cli_args.planning)?;
        let parallelism = self.parallelism.or(cli_args.parallelism).map_or(USUAL_PARALLELISM, NonZero::get);
        let roots = find_roots(session, &round)?;
        let interrupt = &Interrupt::new(session.console.ends_process)?;
        let (mut results, mut history) = (BTreeMap::<RootKey, Applied>::new(), History::default());
        loop {
            if !self.approve(session, &round, wants_json)? {
                if results.is_empty() {
                    return Err(refusal("Not approved", "Nothing was changed. Answer `yes`, or give --auto-approve."));
                }
                break;
            }
            let applied = interrupt.guard(|| round.apply(session, &roots, interrupt, parallelism))?;
            for (summary, mut now) in round.report.summaries.iter().zip(applied) {
                if let Some(earlier) = results.remove(&summary.into()) {
                    now.done.splice(..0, earlier.done);
                    if earlier.ending != Ending::Outdated || !now.done.is_empty() {
                        now.ending = now.ending.min(Ending::Applied);
                    }
                }
                results.insert(summary.into(), now);
            }
            let next = match self.converge && !interrupt.is_asked() {
                true => history.plan_again(session, round, &roots, &results)?,
                false => None,
            };
            let Some(next) = next else { break };
            round = next;
        }
        match wants_json {
            true => json::write_applied(session.console.out, &results)?,
            false => {
                writeln!(session.console.out)?;
                Page::print(session.console.out, session.style, |page| text::write_applied(page, &results))?;
            }
        }
        Ok(if results.values().all(|root| root.ending >= Ending::Applied) { Exit::Success } else { Exit::Failure })
    }

    /// Reads the whole plan, so that any damage is found before anything changes.
    fn open(&self) -> Result<Round, Failure> {
        let saved = Merged::open(std::slice::from_ref(&self.folder))?;
        let report = saved.report();
        if report.kind == Kind::Drift {
            return Err(refusal("Not a plan", "A drift sweep cannot be applied. Save one with `tfwave plan --out`."));
        }
        if !report.gaps.is_empty() {
            return Err(refusal("The plan is incomplete", report.gaps.join("\n")));
        }
        let mut plans = Vec::new();
        for summary in &report.summaries {
            let plan = (summary.status != Status::Error).then(|| RootPlan::read(&saved, summary)).transpose();
            let damaged = |why| refusal("Damaged plan", format!("The files for {} {why}. Plan again.", summary.name()));
            plans.push(plan.map_err(damaged)?);
        }
        let flags = plans.iter().flatten().next().map(|plan| plan.flags.clone()).unwrap_or_default();
        Ok(Round { report, plans, flags, allows_deferred: saved.allows_deferred() })
    }

    /// Shows the round's plans and, if they change anything, asks.
    fn approve(&self, session: &mut Session<'_, '_>, round: &Round, wants_json: bool) -> Result<bool, Failure> {
        let auto_approve = self.auto_approve || session.repository.cli_args.auto_approve;
        let show = |page: &mut Page<'_>| text::write_sweep(page, &round.report);
        match wants_json {
            false => Page::print(session.console.out, session.style, show)?,
            true if auto_approve => {}
            true => Page::print(session.console.err, Style { color: false, ..session.style }, show)?,
        }
        let has_changes = |status| status == Status::Changes || status == Status::Deferred && round.allows_deferred;
        if auto_approve || !round.report.summaries.iter().any(|summary| has_changes(summary.status)) {
            return Ok(true);
        }
        session.console.out.flush()?;
        write!(session.console.err, "\nMake these changes? Only `yes` will: ")?;
        session.console.err.flush()?;
        Ok(io::stdin().lock().lines().next().is_some_and(|answer| answer.is_ok_and(|answer| answer.trim() == "yes")))
    }
}

impl Round {
    /// Refuses a plan that was not made with the flags which `TF_CLI_ARGS` now asks for.
    fn check_flags(&self, asked: &PlanningFlags) -> Result<(), Failure> {
        let among = |asked: &[String], used: &[String]| asked.iter().filter(|it| used.contains(it)).cloned().collect();
        let met = PlanningFlags {
            target: among(&asked.target, &self.flags.target),
            replace: among(&asked.replace, &self.flags.replace),
            destroy: asked.destroy && self.goal() == Goal::Destroy,
            refresh_only: asked.refresh_only && self.goal() == Goal::RefreshOnly,
            // Applying a plan refreshes nothing anyway.
            skip_refresh: asked.skip_refresh,
        };
        asked.differences(&met).next().map_or(Ok(()), |flag| {
            let detail = format!("A TF_CLI_ARGS variable has a {flag} that this plan was not made with. Plan again.");
            Err(refusal("Unsupported Terraform flags", detail))
        })
    }

    fn goal(&self) -> Goal {
        match self.report.kind {
            Kind::Destroy => Goal::Destroy,
            Kind::RefreshOnly => Goal::RefreshOnly,
            _ => Goal::Plan,
        }
    }
}

/// The roots that have a plan, as they are now.
fn find_roots(session: &mut Session<'_, '_>, round: &Round) -> Result<BTreeMap<RootKey, Root>, Failure> {
    let planned = round.report.summaries.iter().filter(|summary| summary.status != Status::Error);
    let mut folders: BTreeMap<&str, Vec<PathBuf>> = BTreeMap::new();
    for summary in planned {
        if !session.repository.has_folder(summary.root.as_ref()) {
            let detail = format!("There is no folder {}. Apply in the folder where the plan was made.", summary.root);
            return Err(refusal("Root not found", detail));
        }
        folders.entry(&summary.workspace).or_default().push(summary.root.clone().into());
    }
    let mut roots = BTreeMap::new();
    for (workspace, folders) in folders {
        let found = session.repository.discover(&folders, Some(workspace))?;
        roots.extend(found.into_iter().map(|root| (RootKey::of(&root), root)));
    }
    roots.retain(|key, _| round.report.summaries.binary_search_by_key(key, RootKey::from).is_ok());
    Ok(roots)
}
