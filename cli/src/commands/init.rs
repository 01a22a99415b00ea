//! `tfwave init`.

use clap::Args;
use tfwave_loader::Inputs;

use super::{Failure, Session};
use crate::args::{Selection, Variables};
use crate::report::json;
use crate::report::text::{self, Page};
use crate::run::{self, Progress};
use crate::status::Exit;

/// Fetch modules and providers ahead of time. No other command needs it
#[derive(Args)]
pub struct Init {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    variables: Variables,
}

impl Init {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        let (wants_json, chosen) = (session.wants_json()?, session.select(&self.selection, &[])?);
        let roots = chosen.roots();
        let inputs =
            Inputs { variables: session.variables.to_vec(), offline: session.common.offline, ..Inputs::default() };
        let (limits, progress) =
            (session.common.provider_limits(), Progress::new(roots.len(), session.console.err_is_terminal));
        let prepared = run::init::prepare(session.repository, roots, inputs, limits, progress, &mut session.timings);
        if wants_json {
            json::write_prepared(session.console.out, &prepared)?;
        } else {
            Page::print(session.console.out, session.style, |page| text::write_prepared(page, &prepared))?;
        }
        Ok(if prepared.iter().all(|root| root.errors.is_empty()) { Exit::Success } else { Exit::Failure })
    }
}
