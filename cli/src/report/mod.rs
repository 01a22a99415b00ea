//! The formats in which results are written.

mod cards;
pub mod html;
pub mod json;
pub mod listing;
pub mod markdown;
mod overview;
pub mod plan_json;
mod sharing;
pub mod text;
pub mod timings;

use serde::{Deserialize, Serialize};
use tfwave_core::job::Goal;

use crate::shard::Shard;
use crate::status::Status;
use crate::summary::{Baseline, Summary};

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
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Expand,
    Plan,
    Destroy,
    RefreshOnly,
    Drift,
}

impl From<Goal> for Kind {
    fn from(goal: Goal) -> Self {
        match goal {
            Goal::Expand => Kind::Expand,
            Goal::Plan => Kind::Plan,
            Goal::Destroy => Kind::Destroy,
            Goal::RefreshOnly => Kind::RefreshOnly,
        }
    }
}

impl Report {
    pub fn statuses(&self) -> Vec<Status> {
        self.summaries.iter().flat_map(Summary::statuses).collect()
    }

    pub fn compare_with(&mut self, baseline: &Baseline) {
        self.summaries.iter_mut().for_each(|summary| baseline.compare(summary));
        self.baseline = Some(baseline.started.clone());
    }
}
