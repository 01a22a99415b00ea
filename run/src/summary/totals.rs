//! The numbers in a root's row.

use std::collections::BTreeMap;
use std::iter::Sum;

use serde::{Deserialize, Serialize};
use tfwave_core::outcome::{Action, Change, CheckStatus, Outcome};

use super::Drift;

/// Something that is counted in each root, in the order in which reports list them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tally {
    Instances,
    Drift,
    New,
    Resolved,
    Unchecked,
    Ignored,
    Add,
    Change,
    Replace,
    Destroy,
    Import,
    Move,
    Forget,
    Read,
    Invoke,
    Outputs,
    FailedChecks,
    Deferred,
}

impl Tally {
    pub const ALL: [Self; Self::Deferred as usize + 1] = {
        use Tally::*;
        [
            Instances,
            Drift,
            New,
            Resolved,
            Unchecked,
            Ignored,
            Add,
            Change,
            Replace,
            Destroy,
            Import,
            Move,
            Forget,
            Read,
            Invoke,
            Outputs,
            FailedChecks,
            Deferred,
        ]
    };
}

/// Stored as a map that leaves out the zeros.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<Tally, usize>", into = "BTreeMap<Tally, usize>")]
pub struct Totals([usize; Tally::ALL.len()]);

impl Totals {
    pub fn get(&self, tally: Tally) -> usize {
        self.0[tally as usize]
    }

    pub(super) fn set(&mut self, tally: Tally, count: usize) {
        self.0[tally as usize] = count;
    }

    /// `refreshed` and `changes` are those of the plan's that are to be told.
    pub(super) fn of(outcome: &Outcome<'_>, refreshed: &[&Change<'_>], changes: &[Change<'_>]) -> Self {
        let plan = &outcome.plan;
        let mut totals = Self::default();
        let mut add = |tally: Tally, count: usize| totals.0[tally as usize] += count;
        for change in changes {
            match change.action {
                Action::NoOp => {}
                Action::Create => add(Tally::Add, 1),
                Action::Read => add(Tally::Read, 1),
                Action::Update => add(Tally::Change, 1),
                Action::DeleteThenCreate | Action::CreateThenDelete => add(Tally::Replace, 1),
                Action::Delete => add(Tally::Destroy, 1),
                Action::Forget => add(Tally::Forget, 1),
            }
            add(Tally::Import, change.details.importing.is_some().into());
            add(Tally::Move, change.details.previous_address.is_some().into());
        }
        add(Tally::Invoke, plan.invocations.len());
        add(Tally::Outputs, plan.outputs.iter().filter(|output| output.action != Action::NoOp).count());
        add(Tally::Drift, refreshed.iter().filter(|drift| drift.action != Action::NoOp).count());
        let checked = plan.checks.iter().flat_map(|check| &check.instances);
        add(Tally::FailedChecks, checked.filter(|instance| instance.status >= CheckStatus::Fail).count());
        add(Tally::Instances, outcome.instances.len());
        add(Tally::Deferred, outcome.deferred.len());
        totals
    }

    pub(super) fn count_against_baseline(&mut self, drift: &Drift) {
        self.set(Tally::New, drift.findings.iter().filter(|finding| finding.since.is_none()).count());
        self.set(Tally::Resolved, drift.resolved.len());
        self.set(Tally::Unchecked, drift.unchecked.len());
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let add = |sum: Self, more: Self| Self(std::array::from_fn(|tally| sum.0[tally].saturating_add(more.0[tally])));
        all.fold(Self::default(), add)
    }
}

impl From<BTreeMap<Tally, usize>> for Totals {
    fn from(counts: BTreeMap<Tally, usize>) -> Self {
        Self(Tally::ALL.map(|tally| counts.get(&tally).copied().unwrap_or_default()))
    }
}

impl From<Totals> for BTreeMap<Tally, usize> {
    fn from(totals: Totals) -> Self {
        Tally::ALL.into_iter().zip(totals.0).filter(|&(_, count)| count > 0).collect()
    }
}
