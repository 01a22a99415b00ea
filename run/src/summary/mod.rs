//! What people are told about one root: owned, so that it outlives its cohort, and with nothing sensitive in it.
//!
//! Its text is still the user's own, so each format must escape it.

mod decrypted;
mod diff;
mod drift;
mod entries;
mod modules;
mod policy;
mod redacted;
mod report;
mod state;
mod totals;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::job::Goal;
use tfwave_core::outcome::{Deferred, Explanation, Verdict};

use crate::key::{RootKey, root_name};
use crate::status::{Status, has_effect};
use crate::sweep::FinishedRoot;
pub use diff::{AFTER_APPLY, Diff, Line, Sign};
pub use drift::{Attribute, Baseline, Drift, Earlier, Finding, NextApply, Rules};
pub use entries::{Entry, Subject};
pub use policy::{PolicyLevel, PolicyResult};
pub use redacted::Redacted;
pub use report::Report;
pub use state::{SeenState, StateNote};
pub use totals::{Tally, Totals};

/// Saved sweeps store it, so a change to it or its parts is a change to their format.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub root: String,
    pub workspace: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,
    pub status: Status,
    /// See [`FinishedRoot::time`].
    pub milliseconds: u64,
    pub diagnostics: Vec<Diagnostic>,
    pub deferred: Vec<Deferred>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub affected: Vec<tfwave_loader::Affected>,
    /// See [`FinishedRoot::already_pending`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub already_pending: Vec<String>,
    /// Denials first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policy: Vec<PolicyResult>,
    /// In a saved plan, the roots that this one is applied after.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upstream: Vec<RootKey>,
    /// Absent in `expand`, and if the root failed before its state was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<StateNote>,
    /// `drift` alone. If this sweep found no state, it is what the baseline had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_state: Option<SeenState>,
    pub totals: Totals,
    /// `drift` alone.
    pub drift: Option<Drift>,
    /// `plan`: drift, then changes to resources and outputs, then the checks that do not pass.
    /// `drift`: the same, without the drift and the changes that only undo it.
    pub entries: Vec<Entry>,
    /// For each path of module calls, a number that equal modules share. Reports find one block in many roots by it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub modules: BTreeMap<String, u64>,
    /// `expand`: the managed instances, and how many there are of each resource type.
    #[serde(skip)]
    pub instances: Vec<String>,
    #[serde(skip)]
    pub instance_types: Vec<(String, usize)>,
    /// `explain`: each value that the address covers.
    #[serde(skip)]
    pub explained: Vec<Shown>,
}

pub struct Shown {
    /// The address and its value.
    pub value: Diff,
    pub why: Option<Explanation>,
}

impl Summary {
    /// With `drift_rules`, it is the summary for `drift`.
    pub fn of(result: &FinishedRoot<'_, '_>, drift_rules: Option<&Rules>) -> Self {
        let FinishedRoot { root, mut status, outcome, options, arenas, .. } = *result;
        let arena = &arenas.lend();
        let mut types = BTreeMap::new();
        for instance in &outcome.instances {
            *types.entry(instance.resource.type_name).or_default() += 1;
        }
        let unknown = if options.goal == Goal::Expand { "(unknown)" } else { diff::AFTER_APPLY };
        let explained = outcome.explained.iter().flat_map(|explained| &explained.values).map(|explained| Shown {
            value: Diff::of_value(arena, &explained.address, explained.value, unknown),
            why: explained.why.clone(),
        });
        let plan = &outcome.plan;
        let is_whole = outcome.verdict == Verdict::Complete && options.targets.is_empty();
        let drift_rules = drift_rules.map(|rules| rules.in_folder(&root.folder));
        let (drift, unapplied) = drift_rules.as_ref().map(|rules| Drift::of(arena, plan, rules, is_whole)).unzip();
        let changes = &unapplied.unwrap_or_else(|| plan.changes.iter().filter(has_effect).collect());
        let refreshed = match drift {
            Some(_) => Vec::new(),
            // A refresh would store even a null that turned empty, so there it is worth telling.
            None if options.goal == Goal::RefreshOnly => plan.drift.iter().collect(),
            None => drift::real(arena, plan),
        };
        let mut totals = Totals::of(outcome, &refreshed, changes);
        if let Some(drift) = &drift {
            totals.set(Tally::Drift, drift.findings.len());
            totals.set(Tally::Ignored, drift.ignored);
            if !drift.findings.is_empty() {
                status = status.min(Status::Drifted);
            }
        }
        let mut summary = Self {
            root: root.name.clone(),
            workspace: root.workspace.clone(),
            owners: root.owners.clone(),
            affected: root.affected.clone(),
            already_pending: result.already_pending(),
            modules: result.job.map(|job| modules::by_call(job.tree)).unwrap_or_default(),
            policy: Vec::new(),
            upstream: Vec::new(),
            status,
            milliseconds: result.time.as_millis() as u64,
            diagnostics: outcome.diagnostics.clone(),
            deferred: outcome.deferred.clone(),
            state: result.state.map(StateNote::of),
            seen_state: result.state.and_then(SeenState::of),
            totals,
            drift,
            entries: if options.explain.is_none() { entries::of(arena, plan, &refreshed, changes) } else { Vec::new() },
            instances: outcome.instances.iter().map(|instance| instance.text()).collect(),
            instance_types: types.into_iter().map(|(name, count)| (name.to_owned(), count)).collect(),
            explained: explained.collect(),
        };
        let is_planned = |entry: &&mut Entry| matches!(entry.subject, Subject::Resource(_));
        for entry in summary.entries.iter_mut().filter(is_planned) {
            if summary.already_pending.binary_search(&entry.address).is_ok() {
                *entry.headline.to_mut() += " (already pending)";
            }
        }
        if let Some(rules) = drift_rules {
            summary.diagnostics.extend(rules.expiry_warnings(summary.findings()));
        }
        if let Some(secrets) = result.secrets {
            summary.hide(secrets);
        }
        summary
    }

    /// The root, and its workspace unless that is the default one.
    pub fn name(&self) -> String {
        root_name(&self.root, &self.workspace)
    }

    /// `None` if its state was not read.
    pub fn has_state(&self) -> Option<bool> {
        self.state.as_ref().map(|state| state.exists)
    }

    /// Where tfwave looked, if it found that the root has no state.
    pub fn missing_state(&self) -> Option<&str> {
        self.state.as_ref().filter(|state| !state.exists).map(|state| &*state.location)
    }

    pub fn findings(&self) -> &[Finding] {
        self.drift.as_ref().map_or(&[], |drift| &drift.findings)
    }

    /// Without a baseline, all drift is new.
    pub fn has_new_drift(&self) -> bool {
        self.findings().iter().any(|finding| finding.since.is_none())
    }

    /// Its status, and `Drifted` if a worse one covers that up.
    pub fn statuses(&self) -> impl Iterator<Item = Status> + use<> {
        [self.status].into_iter().chain((!self.findings().is_empty()).then_some(Status::Drifted))
    }
}

impl From<&Summary> for RootKey {
    fn from(summary: &Summary) -> Self {
        Self(summary.root.clone(), summary.workspace.clone())
    }
}
