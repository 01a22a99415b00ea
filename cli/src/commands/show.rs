//! `tfwave show`.

use std::path::PathBuf;

use clap::Args;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_run::{Error, Kind, Observer, Purpose};

use super::Context;
use crate::args::Format;
use crate::exit::Exit;

/// Print a saved sweep, or its shards as one
#[derive(Args)]
pub struct Show {
    /// What --out wrote, or a folder of such folders
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Tell new, continuing and resolved drift apart, against this saved sweep
    #[arg(long, value_name = "DIR")]
    baseline: Vec<PathBuf>,
    /// Do not count a deferred root as a failure
    #[arg(long)]
    allow_deferred: bool,
    /// Exit with status 2 if a drift sweep has drift, or a plan has changes
    #[arg(long)]
    detailed_exitcode: bool,
}

impl Show {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let (saved, report) =
            context.repository.session(Purpose::Show, |session| session.show(&self.folders, &self.baseline))?;
        context.print(&report, Some(&saved))?;
        if context.common.format() == Format::Json && !saved.has_parts() {
            let detail = "The sweep's `private` folder is gone, so lines lack `plan`.";
            context.console.warn(&Diagnostic::warning(Code::NoPlans, detail));
        }
        if let Some(error) = report.error() {
            return Err(Error::Refused(error.into()));
        }
        let allow_deferred = self.allow_deferred || saved.allows_deferred();
        Ok(match Exit::of(&report.statuses(), allow_deferred, report.kind != Kind::Drift) {
            Exit::Changes if !self.detailed_exitcode => Exit::Success,
            exit => exit,
        })
    }
}
