//! What a sweep does, and how each root ends.

use serde::{Deserialize, Serialize};
use tfwave_core::job::Goal;
use tfwave_core::outcome::{Action, Change, Outcome, Verdict};

/// What a sweep was asked to do.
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

/// A root's status, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The root failed, and its diagnostics say why.
    Error,
    /// A policy denies the plan.
    Denied,
    /// Some `count` or `for_each` is unknown until other objects have been applied.
    Deferred,
    /// Expanding lacked an input, such as a data source, for some blocks.
    Partial,
    /// Some object was changed outside Terraform.
    Drifted,
    /// The plan changes something.
    Changes,
    /// Expanding found every instance.
    Complete,
    /// The plan changes nothing.
    Clean,
}

impl Status {
    /// Those that a root of a saved sweep can have.
    #[doc(hidden)]
    pub const SAVED: [Self; 6] = [Self::Error, Self::Denied, Self::Deferred, Self::Drifted, Self::Changes, Self::Clean];

    pub(crate) fn of(outcome: &Outcome<'_>, goal: Goal) -> Self {
        let plan = &outcome.plan;
        let has_changes = || {
            plan.changes.iter().any(|change| has_effect(&change))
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

    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Status::Error => "error",
            Status::Denied => "denied",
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
