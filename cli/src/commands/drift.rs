//! `tfwave drift`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use tfwave_run::{DriftOptions, Error};

use super::Context;
use crate::args::{Evaluation, Policing, Saving, Selecting, seconds};
use crate::exit::{Exit, FailOn};

/// Find what changed outside Terraform, apart from what is merely unapplied
#[derive(Args)]
pub struct Drift {
    #[command(flatten)]
    selecting: Selecting,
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
    policing: Policing,
    #[command(flatten)]
    saving: Saving,
    /// Tell new, continuing and resolved drift apart, against this saved sweep
    #[arg(long, value_name = "DIR")]
    baseline: Vec<PathBuf>,
    /// Exit with status 2 for this drift
    #[arg(long, value_name = "DRIFT", default_value = "any")]
    fail_on: FailOn,
    /// Has no effect, as drift always gives status 2. Jobs that ran `terraform plan` pass it
    #[arg(long, hide = true)]
    detailed_exitcode: bool,
}

impl Drift {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let options = DriftOptions {
            target: self.target.clone(),
            backend_config: self.backend_config.clone(),
            root_timeout: self.root_timeout.map(seconds),
            parallelism: self.parallelism,
            baseline: self.baseline.clone(),
            policy: self.policing.to_options(),
            save: self.saving.to_options(&self.evaluation),
        };
        let printer = context.printer(options.save.is_some());
        let sweep = context.repository.drift(&self.selecting.to_selection(), &options, printer)?;
        let has_new_drift = sweep.0.has_new_drift;
        let exit = Exit::of(&context.conclude(sweep)?, self.evaluation.allow_deferred, false);
        Ok(self.fail_on.judge(exit, has_new_drift))
    }
}
