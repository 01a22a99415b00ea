//! `tfwave plan`.

use std::path::PathBuf;

use clap::Args;
use tfwave_run::{Error, PlanOptions, Selection};

use super::Context;
use crate::args::{Evaluation, Planning, Policing, Saving, Selecting};
use crate::exit::Exit;

/// Make Terraform's plan, for every root at once
#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    evaluation: Evaluation,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    policing: Policing,
    #[command(flatten)]
    saving: Saving,
    /// Take only the roots that drifted or have changes in this saved sweep
    #[arg(long, value_name = "SWEEP")]
    from: Option<PathBuf>,
    /// Exit with status 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
}

impl Plan {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let options = PlanOptions {
            policy: self.policing.to_options(),
            save: self.saving.to_options(&self.evaluation),
            ..self.planning.to_options()
        };
        let printer = context.printer(options.save.is_some());
        let selection = Selection { from: self.from.clone(), ..self.selecting.to_selection() };
        let sweep = context.repository.plan(&selection, &options, printer)?;
        let detailed = self.detailed_exitcode || sweep.0.asks_detailed_exitcode;
        Ok(Exit::of(&context.conclude(sweep)?, self.evaluation.allow_deferred, detailed))
    }
}
