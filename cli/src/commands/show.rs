//! `tfwave show`.

use std::path::PathBuf;

use clap::Args;
use tfwave_core::diagnostic::Diagnostic;

use super::saving::open_baseline;
use super::sweep::{exit_for, require_some_state};
use super::{Failure, Session, refusal};
use crate::args::Format;
use crate::report::Kind;
use crate::saved::Merged;
use crate::status::Exit;
use crate::summary::Summary;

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
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        let saved = Merged::open(&self.folders)?;
        let mut report = saved.report();
        if let Some(baseline) = open_baseline(&self.baseline, None)? {
            if report.kind != Kind::Drift {
                return Err(refusal("Not a drift sweep", "Only what `tfwave drift` saved has drift to compare."));
            }
            report.compare_with(&baseline);
        }
        session.print_saved(&report, &saved)?;
        if session.common.format() == Format::Json && !saved.has_parts() {
            let warning =
                Diagnostic::warning("No plans", "The sweep's `private` folder is gone, so lines lack `plan`.");
            session.warn(&warning)?;
        }
        if !report.gaps.is_empty() {
            session.console.out.flush()?;
            return Err(refusal("The sweep is incomplete", report.gaps.join("\n")));
        }
        if report.kind == Kind::Drift {
            session.console.out.flush()?;
            require_some_state(report.summaries.iter().map(Summary::has_state))?;
        }
        let allow_deferred = self.allow_deferred || saved.allows_deferred();
        Ok(match exit_for(&report.statuses(), allow_deferred, report.kind != Kind::Drift) {
            Exit::Changes if !self.detailed_exitcode => Exit::Success,
            exit => exit,
        })
    }
}
