//! `tfwave plan`.

use clap::Args;
use tfwave_run::{Error, PlanOptions};

use super::Context;
use crate::args::{Evaluation, Planning, Saving, Selecting};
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
    saving: Saving,
    /// Exit with status 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
}

impl Plan {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let options = PlanOptions { save: self.saving.to_options(&self.evaluation), ..self.planning.to_options() };
        let printer = context.printer(options.save.is_some());
        let sweep = context.repository.plan(&self.selecting.to_selection(), &options, printer)?;
        let detailed = self.detailed_exitcode || sweep.0.asks_detailed_exitcode;
        Ok(Exit::of(&context.conclude(sweep)?, self.evaluation.allow_deferred, detailed))
    }
}
