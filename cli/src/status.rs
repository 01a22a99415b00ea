//! How a root ended, and how the run did.

use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use tfwave_core::job::Goal;
use tfwave_core::outcome::{Action, Change, Outcome, Verdict};

/// A command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Exit {
    Success = 0,
    /// A root failed or is deferred, the command line is wrong, or the results could not be written.
    Failure = 1,
    /// `drift` found drift, or `plan --detailed-exitcode` found changes.
    Changes = 2,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A root's status, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Error,
    Deferred,
    Partial,
    Drifted,
    Changes,
    Complete,
    Clean,
}

impl Status {
    pub fn of(outcome: &Outcome<'_>, goal: Goal) -> Self {
        let plan = &outcome.plan;
        let has_changes = || {
            plan.changes.iter().any(|change| has_effect(change))
                || plan.outputs.iter().any(|output| output.action != Action::NoOp)
                || goal == Goal::RefreshOnly && !plan.drift.is_empty()
        };
        match outcome.verdict {
            Verdict::Failed => Status::Error,
            Verdict::Deferred => Status::Deferred,
            Verdict::Partial => Status::Partial,
            Verdict::Complete if goal == Goal::Expand => Status::Complete,
            Verdict::Complete if has_changes() => Status::Changes,
            Verdict::Complete => Status::Clean,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Status::Error => "error",
            Status::Deferred => "deferred",
            Status::Partial => "partial",
            Status::Drifted => "drifted",
            Status::Changes => "changes",
            Status::Complete => "complete",
            Status::Clean => "clean",
        }
    }
}

/// Whether applying `change` does anything. A move or an import alters the state even when its action is a no-op.
pub fn has_effect(change: &Change<'_>) -> bool {
    change.action != Action::NoOp || change.details.previous_address.is_some() || change.details.importing.is_some()
}
