//! `tfwave explain`.

use std::path::PathBuf;

use clap::Args;
use tfwave_core::job::Goal;
use tfwave_loader::{Extent, Root};

use super::sweep::{Request, exit_for};
use super::{Chosen, Failure, Session, refusal};
use crate::args::{Evaluation, Planning};
use crate::run::Cascade;
use crate::status::Exit;

/// Show a value, or the chain that makes it unknown
#[derive(Args)]
pub struct Explain {
    /// The root's folder
    root: PathBuf,
    /// A variable, local, output or resource, such as module.net.local.zones
    address: String,
    /// Evaluate as `expand` does, with no provider or state
    #[arg(long, conflicts_with = "Planning")]
    pub(super) expand: bool,
    /// Plan the roots that this one reads too, and follow unknown values into them
    #[arg(long)]
    cascade: bool,
    #[command(flatten)]
    evaluation: Evaluation,
    #[command(flatten)]
    planning: Planning,
}

impl Explain {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        session.wants_json()?;
        let (roots, inputs) = (self.workspaces(session)?, session.inputs(&self.planning.backend_config));
        let cascade = self.cascade.then(|| Cascade::new(session.graph(&roots, inputs, Extent::Upstream)));
        let chosen = Chosen::whole(roots, cascade);
        let earlier = if self.expand { &Default::default() } else { &session.repository.cli_args.planning };
        let planning = self.planning.after(earlier, self.cascade)?;
        let goal = if self.expand { Goal::Expand } else { planning.goal() };
        let request = Request { explain: Some(&self.address), ..Request::new(goal, &planning, &self.evaluation) };
        Ok(exit_for(&session.sweep(&chosen, &request)?, self.evaluation.allow_deferred, false))
    }

    /// The root in the folder itself, once for each of its workspaces.
    fn workspaces(&self, session: &mut Session<'_, '_>) -> Result<Vec<Root>, Failure> {
        let mut roots =
            session.discover(std::slice::from_ref(&self.root), &session.inputs(&self.planning.backend_config))?;
        let wanted = self.root.canonicalize().ok();
        roots.retain(|root| root.folder.canonicalize().ok() == wanted);
        if roots.is_empty() {
            let detail = format!("{} holds no Terraform files. `tfwave roots` lists the roots.", self.root.display());
            return Err(refusal("Not a root", detail));
        }
        Ok(roots)
    }
}
