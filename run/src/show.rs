//! Opening a saved sweep for people to read.

use std::path::PathBuf;

use tfwave_core::diagnostic::Code;

use crate::error::Error;
use crate::options::PolicyOptions;
use crate::saved::{Merged, open_baseline};
use crate::session::Session;
use crate::status::Kind;
use crate::summary::Report;

impl Session<'_> {
    /// The sweep in `folders` and its report, set against the sweep in `baseline` if there is one.
    pub fn show(
        &self,
        folders: &[PathBuf],
        baseline: &[PathBuf],
        policy: &PolicyOptions,
    ) -> Result<(Merged, Report), Error> {
        let mut saved = Merged::open(folders)?;
        let mut report = saved.report();
        if let Some(baseline) = open_baseline(baseline, None)? {
            if report.kind != Kind::Drift {
                return Err(Error::refused(
                    Code::NotADriftSweep,
                    "Only what `tfwave drift` saved has drift to compare.",
                ));
            }
            report.compare_with(&baseline);
        }
        saved.check(&mut report, self, policy)?;
        Ok((saved, report))
    }
}
