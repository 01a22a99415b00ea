//! `tfwave drift`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use tfwave_core::job::Goal;

use super::saving::open_baseline;
use super::sweep::{Request, exit_for};
use super::{Failure, Session};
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
        let rules = Rules::new(&session.repository.config.drift_ignores)?;
        let baseline = open_baseline(&self.baseline, self.keeping.out.as_deref())?;
        let chosen = session.select(&self.selection, &self.backend_config)?;
        let planning = Planning::ordinary(self.target.clone(), self.backend_config.clone(), self.root_timeout);
        let plan = Request::new(Goal::Plan, &planning, &self.evaluation).keeping(&self.keeping);
        let request = Request { drift_rules: Some(&rules), baseline: baseline.as_ref(), ..plan };
        Ok(exit_for(&session.sweep(&chosen, &request)?, self.evaluation.allow_deferred, false))
    }
}
