//! `tfwave show`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tfwave_core::diagnostic::Code;
use tfwave_run::summary::Summary;
use tfwave_run::{Error, Filter, Kind, Purpose, Status};

use super::Context;
use crate::args::{Format, Policing, Variables};
use crate::exit::{Exit, FailOn};

/// Print a saved sweep, or its shards as one
#[derive(Args)]
pub struct Show {
    /// What --out wrote, or a folder of such folders
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Tell new, continuing and resolved drift apart, against this saved sweep
    #[arg(long, value_name = "DIR")]
    baseline: Vec<PathBuf>,
    #[command(flatten)]
    policing: Policing,
    /// Write each root's plan to a file in this folder, for other checkers
    #[arg(long, value_name = "DIR")]
    plans: Option<PathBuf>,
    /// Do not count a deferred root as a failure
    #[arg(long)]
    allow_deferred: bool,
    /// Exit with status 2 if a drift sweep has drift, or a plan has changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Exit with status 2 if a drift sweep has this drift
    #[arg(long, value_name = "DRIFT")]
    fail_on: Option<FailOn>,
    /// Show only the roots of this owner
    #[arg(long, value_name = "NAME")]
    owner: Vec<String>,
    /// Show only the roots whose names match this pattern
    #[arg(long, value_name = "GLOB")]
    root: Vec<String>,
    /// Show only the roots with this status
    #[arg(long, value_delimiter = ',', value_parser = status_parser())]
    status: Vec<Status>,
    #[command(flatten)]
    variables: Variables,
}

fn status_parser() -> impl TypedValueParser<Value = Status> {
    let named = |name: String| Status::SAVED.into_iter().find(|status| status.name() == name).ok_or("not a status");
    PossibleValuesParser::new(Status::SAVED.map(Status::name)).try_map(named)
}

impl Show {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let filter = Filter { owners: self.owner.clone(), roots: self.root.clone(), statuses: self.status.clone() };
        let (saved, report, error) = context.repository.session(Purpose::Show, |session| {
            let (mut saved, mut report) = session.show(&self.folders, &self.baseline, &self.policing.to_options())?;
            // It is about the whole sweep, whichever roots are shown.
            let error = report.error();
            session.narrow(&mut report, &filter)?;
            if self.plans.is_some() || context.common.format() == Format::Json {
                session.unlock(&mut saved, &report.summaries)?;
            }
            Ok((saved, report, error))
        })?;
        if self.fail_on.is_some() && report.kind != Kind::Drift {
            let detail = "--fail-on is about drift. For a plan, use --detailed-exitcode.";
            return Err(Error::refused(Code::NotADriftSweep, detail));
        }
        if let Some(folder) = &self.plans {
            saved.write_plans(&report, folder)?;
        }
        context.print(&report, Some(&saved))?;
        if context.common.format() == Format::Json {
            saved.require_plans()?;
        }
        if let Some(error) = error {
            return Err(Error::Refused(error.into()));
        }
        let allow_deferred = self.allow_deferred || saved.allows_deferred();
        let exit = Exit::of(&report.statuses(), allow_deferred, report.kind != Kind::Drift);
        Ok(match self.fail_on {
            Some(fail_on) => fail_on.judge(exit, report.summaries.iter().any(Summary::has_new_drift)),
            None if exit == Exit::Changes && !self.detailed_exitcode => Exit::Success,
            None => exit,
        })
    }
}
