//! `tfwave expand`.

use clap::Args;
use tfwave_run::Error;

use super::Context;
use crate::args::{Evaluation, Selecting};
use crate::exit::Exit;

/// List the instances of a first plan, with no provider, credentials or state
#[derive(Args)]
pub struct Expand {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    evaluation: Evaluation,
}

impl Expand {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let sweep = context.repository.expand(&self.selecting.to_selection(), context.printer(false))?;
        Ok(Exit::of(&context.conclude(sweep)?, self.evaluation.allow_deferred, false))
    }
}
