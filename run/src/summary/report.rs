//! The summaries of a whole sweep.

use tfwave_core::diagnostic::{Code, Diagnostic};

use super::{Baseline, Summary};
use crate::shard::Shard;
use crate::status::{Kind, Status};

/// A sweep as people are told of it, whether it has just run or was saved.
pub struct Report {
    pub kind: Kind,
    /// In root order.
    pub summaries: Vec<Summary>,
    pub started: String,
    pub seconds: Option<u64>,
    /// When the baseline's sweep started.
    pub baseline: Option<String>,
    pub shard: Shard,
    /// Why the sweep is not whole, in sentences.
    pub gaps: Vec<String>,
    /// How many roots of the sweep the filters of `show` left out.
    pub filtered_out: usize,
}

impl Report {
    pub fn statuses(&self) -> Vec<Status> {
        self.summaries.iter().flat_map(Summary::statuses).collect()
    }

    /// Adds `summaries` to those that it has, keeping root order.
    pub fn extend(&mut self, summaries: impl IntoIterator<Item = Summary>) {
        self.summaries.extend(summaries);
        self.summaries.sort_by(|a, b| (&a.root, &a.workspace).cmp(&(&b.root, &b.workspace)));
    }

    /// Why a saved sweep as a whole cannot be trusted, whatever its roots say.
    pub fn error(&self) -> Option<Diagnostic> {
        if !self.gaps.is_empty() {
            return Some(Diagnostic::error(Code::IncompleteSweep, self.gaps.join("\n")));
        }
        self.error_for_no_state(self.summaries.iter().map(Summary::has_state))
    }

    /// A whole drift sweep that found no state has checked nothing. Each root gives [`Summary::has_state`].
    pub(crate) fn error_for_no_state(&self, roots: impl Iterator<Item = Option<bool>>) -> Option<Diagnostic> {
        let detail = "Nothing was checked for drift. Look at the workspace and the backend settings.";
        (self.kind == Kind::Drift && self.shard == Shard::WHOLE && roots.flatten().max() == Some(false))
            .then(|| Diagnostic::error(Code::NoRootHasAState, detail))
    }

    pub(crate) fn compare_with(&mut self, baseline: &Baseline) {
        self.summaries.iter_mut().for_each(|summary| baseline.compare(summary));
        self.baseline = Some(baseline.started.clone());
    }
}
