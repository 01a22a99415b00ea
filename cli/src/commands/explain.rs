//! `tfwave explain`.

use std::path::PathBuf;

use clap::Args;
use tfwave_report::text;
use tfwave_run::{Error, Purpose};

use super::Context;
use crate::api::RootResult;
use crate::args::{Evaluation, Planning};
use crate::exit::Exit;

/// Show a value, or the chain that makes it unknown
#[derive(Args)]
pub struct Explain {
    /// The root's folder
    root: PathBuf,
    /// A variable, local, output or resource, such as module.net.local.zones
    address: String,
    /// Evaluate as `expand` does, with no provider or state
    #[arg(long, conflicts_with = "Planning")]
    expand: bool,
    /// Plan the roots that this one reads too, and follow unknown values into them
    #[arg(long)]
    cascade: bool,
    #[command(flatten)]
    evaluation: Evaluation,
    #[command(flatten)]
    planning: Planning,
}

impl Explain {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let wants_json = context.wants_json()?;
        let printer = context.printer(false);
        let options = self.planning.to_options();
        let purpose = if self.expand { Purpose::Expand } else { Purpose::Plan };
        let sweep = context.repository.sweep(purpose, |session, lines| {
            session.explain(&self.root, &self.address, self.cascade, &options, lines, |root| printer(RootResult(root)))
        })?;
        let statuses = context.conclude_with(sweep, |report, _| match wants_json {
            true => Ok(()),
            false => context.console.print(|page| text::write_explained(page, &report.summaries)),
        })?;
        Ok(Exit::of(&statuses, self.evaluation.allow_deferred, false))
    }
}
