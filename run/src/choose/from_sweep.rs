//! `--from`: the roots that an earlier sweep found something in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::{Affected, Root, Route};

use super::Chosen;
use crate::error::Error;
use crate::key::RootKey;
use crate::saved::Merged;
use crate::session::Session;
use crate::status::Status;
use crate::summary::Summary;
use crate::wording::some_of;

/// How many roots a warning names.
const NAMED: usize = 8;

impl Session<'_> {
    /// Keeps the roots that drifted or have changes in the sweep that is saved in `folder`.
    pub(super) fn keep_found_by(&self, chosen: &mut Chosen<'_>, folder: &Path) -> Result<(), Error> {
        let report = Merged::open(&[PathBuf::from(folder)])?.report();
        if let Some(error) = report.error() {
            return Err(Error::Refused(error.into()));
        }
        let mut findings: BTreeMap<_, _> =
            report.summaries.iter().filter_map(|summary| Some((RootKey::from(summary), finding(summary)?))).collect();
        let candidates = std::mem::take(&mut chosen.all);
        let keep = |root: &Root| {
            let cause = format!("{} in {}", findings.remove(&RootKey::of(root))?, folder.display());
            let reasons = root.affected.iter().cloned().chain([Affected { route: Route::Sweep, cause }]);
            Some(root.clone().affected_by(reasons.collect()))
        };
        chosen.all = candidates.iter().filter_map(keep).collect();
        let found = chosen.found.get_or_insert(candidates);

        for root in found.iter() {
            findings.remove(&RootKey::of(root));
        }
        let here = &self.repository.environment.current_folder;
        let is_searched = |key: &&RootKey| chosen.searched.iter().any(|path| here.join(&key.0).starts_with(path));
        let absent = findings.keys().filter(is_searched).map(ToString::to_string).collect();
        self.warn_not_planned("had drift or changes in the sweep, but were not found now", absent);
        let failed = report.summaries.iter().filter(|summary| summary.status == Status::Error).map(Summary::name);
        self.warn_not_planned("failed in the sweep, so nothing is known about them", failed.collect());
        Ok(())
    }

    fn warn_not_planned(&self, why: &str, names: Vec<String>) {
        if !names.is_empty() {
            let detail = format!("These roots {why}: {}.", some_of(names.iter(), NAMED));
            self.observer.warn(&Diagnostic::warning(Code::RootsAreNotPlanned, detail));
        }
    }
}

fn finding(summary: &Summary) -> Option<&'static str> {
    match summary.status {
        _ if !summary.findings().is_empty() => Some("drifted"),
        Status::Error | Status::Clean => None,
        Status::Changes | Status::Deferred => Some("has changes"),
        _ => (!summary.entries.is_empty()).then_some("has changes"),
    }
}
