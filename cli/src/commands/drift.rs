//! `tfwave drift`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use tfwave_core::job::Goal;
use tfwave_loader::PlanningFlags;

use super::saving::open_baseline;
use super::sweep::{Request, exit_for};
use super::{Failure, Session, refusal};
use crate::args::{Evaluation, Keeping, Planning, Selection};
use crate::status::Exit;
use crate::summary::Rules;

/// Find what changed outside Terraform, apart from what is merely unapplied
#[derive(Args)]
pub struct Drift {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    evaluation: Evaluation,
    /// Check only this module or resource, and what it depends on
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<String>,
    /// Add a setting to each root's backend, or a file of them
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    backend_config: Vec<String>,
    /// Fail a root whose state and providers take longer than this
    #[arg(long, value_name = "SECONDS")]
    root_timeout: Option<NonZero<u32>>,
    /// Have at most N calls to providers in flight for each account [default: 32]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZero<usize>>,
    #[command(flatten)]
    keeping: Keeping,
    /// Tell new, continuing and resolved drift apart, against this saved sweep
    #[arg(long, value_name = "DIR")]
    baseline: Vec<PathBuf>,
    /// Has no effect, as drift always gives status 2. Jobs that ran `terraform plan` pass it
    #[arg(long, hide = true)]
    detailed_exitcode: bool,
}

impl Drift {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        let planning = self.planning(&session.repository.cli_args.planning)?;
        let rules = Rules::new(&session.repository.config.drift_ignores)?;
        let baseline = open_baseline(&self.baseline, self.keeping.out.as_deref())?;
        let mut chosen = session.select(&self.selection, &self.backend_config)?;
        session.add_deleted(&mut chosen, &self.backend_config, baseline.as_ref());
        let plan = Request::new(Goal::Plan, &planning, &self.evaluation).keeping(&self.keeping);
        let request = Request { drift_rules: Some(&rules), baseline: baseline.as_ref(), ..plan };
        Ok(exit_for(&session.sweep(&chosen, &request)?, self.evaluation.allow_deferred, false))
    }

    /// Of the flags in `TF_CLI_ARGS`, only `-target` leaves a plan fit to find drift.
    fn planning(&self, earlier: &PlanningFlags) -> Result<Planning, Failure> {
        let usable = PlanningFlags { target: earlier.target.clone(), ..PlanningFlags::default() };
        if let Some(flag) = earlier.differences(&usable).next() {
            let detail = format!("TF_CLI_ARGS or TF_CLI_ARGS_plan has {flag}, but `drift` needs an ordinary plan.");
            return Err(refusal("Unsupported Terraform flags", detail));
        }
        let mut own = Planning::ordinary(self.target.clone(), self.backend_config.clone(), self.root_timeout);
        own.parallelism = self.parallelism;
        Ok(own.after(&usable, self.selection.cascade)?)
    }
}
