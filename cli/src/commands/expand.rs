//! `tfwave expand`.

use clap::Args;
use tfwave_core::job::Goal;

use super::sweep::{Request, exit_for};
use super::{Failure, Session};
use crate::args::{Evaluation, Planning, Selection};
use crate::status::Exit;

/// List the instances of a first plan, with no provider, credentials or state
#[derive(Args)]
pub struct Expand {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    evaluation: Evaluation,
}

impl Expand {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        let chosen = session.select(&self.selection, &[])?;
        session.tell_deleted(&chosen)?;
        let planning = Planning::default();
        let request = Request::new(Goal::Expand, &planning, &self.evaluation);
        Ok(exit_for(&session.sweep(&chosen, &request)?, self.evaluation.allow_deferred, false))
    }
}
