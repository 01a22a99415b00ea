//! `tfwave plan`.

use clap::Args;

use super::sweep::{Request, exit_for};
use super::{Failure, Session};
use crate::args::{Evaluation, Keeping, Planning, Selection};
use crate::status::Exit;

/// Make Terraform's plan, for every root at once
#[derive(Args)]
pub struct Plan {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    evaluation: Evaluation,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    keeping: Keeping,
    /// Exit with status 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
}

impl Plan {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        let cli_args = &session.repository.cli_args;
        let planning = self.planning.after(&cli_args.planning, self.selection.cascade)?;
        let detailed_exitcode = self.detailed_exitcode || cli_args.detailed_exitcode;
        let mut chosen = session.select(&self.selection, &planning.backend_config)?;
        session.add_deleted(&mut chosen, &planning.backend_config, None);
        let request = Request::new(planning.goal(), &planning, &self.evaluation).keeping(&self.keeping);
        Ok(exit_for(&session.sweep(&chosen, &request)?, self.evaluation.allow_deferred, detailed_exitcode))
    }
}
