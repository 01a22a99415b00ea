//! Tonight's findings against an earlier sweep's.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use tfwave_core::diagnostic::{Code, Diagnostic};

use super::{Drift, Earlier};
use crate::key::RootKey;
use crate::status::Status;
use crate::summary::{SeenState, Summary, Totals};

/// What was known of each root after an earlier sweep.
pub struct Baseline {
    pub started: String,
    roots: BTreeMap<RootKey, Known>,
}

struct Known {
    open: Vec<Earlier>,
    state: Option<SeenState>,
    /// The index of the shard that had the root.
    shard: usize,
}

impl Baseline {
    pub fn new(started: String, summaries: Vec<Summary>, shard_of: impl Fn(&RootKey) -> usize) -> Self {
        let mut roots = BTreeMap::new();
        for Summary { root, workspace, drift, seen_state, .. } in summaries {
            // What could not be checked then stays open, so that one failed night does not make it new again.
            let Some(Drift { findings, mut unchecked, .. }) = drift else { continue };
            unchecked.extend(findings.into_iter().map(|finding| Earlier {
                paths: finding.paths().map(str::to_owned).collect(),
                since: finding.since.unwrap_or_else(|| started.clone()),
                address: finding.address,
                action: finding.action,
            }));
            let key = RootKey(root, workspace);
            let known = Known { open: unchecked, state: seen_state, shard: shard_of(&key) };
            roots.insert(key, known);
        }
        Self { started, roots }
    }

    /// The roots that had a state, each with the index of its shard.
    pub fn states(&self) -> impl Iterator<Item = (&RootKey, &SeenState, usize)> {
        self.roots.iter().filter_map(|(key, known)| Some((key, known.state.as_ref()?, known.shard)))
    }

    /// Marks each of a root's findings as new or continuing, and lists the earlier ones that are no longer found.
    pub fn compare(&self, summary: &mut Summary) {
        let known = self.roots.get(&RootKey::from(&*summary));
        if let Some(known) = known {
            known.check_state(summary);
        }
        let Some(drift) = &mut summary.drift else { return };
        let earlier = known.map_or(&[][..], |known| &known.open);
        let mut by_address: HashMap<&str, &Earlier> = earlier.iter().map(|it| (it.address.as_str(), it)).collect();
        for finding in &mut drift.findings {
            let is_same = |earlier: &&Earlier| {
                let known: HashSet<&str> = earlier.paths.iter().map(String::as_str).collect();
                earlier.action == finding.action && finding.paths().all(|path| known.contains(path))
            };
            let same = by_address.remove(finding.address.as_str()).filter(is_same);
            finding.since = same.map(|earlier| earlier.since.clone());
        }
        // A rule that now hides a finding has not resolved it.
        drift.ignored_objects.iter().for_each(|address| _ = by_address.remove(address.as_str()));
        let gone = earlier.iter().filter(|it| by_address.contains_key(it.address.as_str())).cloned().collect();
        (drift.resolved, drift.unchecked) = if drift.is_whole { (gone, Vec::new()) } else { (Vec::new(), gone) };
        summary.totals.count_against_baseline(drift);
    }
}

impl Known {
    /// Fails a root whose state is gone, since nothing of it was checked. What was last seen is handed on.
    fn check_state(&self, summary: &mut Summary) {
        // Only a root with a state has findings, which is all that the oldest sweeps tell of it.
        let had_state = self.state.is_some() || !self.open.is_empty();
        let is_replaced =
            self.state.as_ref().zip(summary.seen_state.as_ref()).is_some_and(|(then, now)| then.is_replaced_by(now));
        let lost = summary.state.as_ref().filter(|now| had_state && !now.exists || is_replaced);
        if lost.is_some() || summary.seen_state.is_none() {
            summary.seen_state = self.state.clone();
        }
        let Some(lost) = lost else { return };
        let detail = format!(
            "This root had a state in the baseline, and {} at {}. Restore the state. If it was removed on purpose, \
             run one sweep without --baseline.",
            if lost.exists { "now has only a new, empty one" } else { "now has none" },
            lost.location
        );
        let error = Diagnostic::error(Code::StateIsGone, detail);
        if !summary.diagnostics.contains(&error) {
            summary.diagnostics.insert(0, error);
        }
        summary.status = Status::Error;
        summary.totals = Totals::default();
        summary.drift = Some(Drift::default());
        summary.entries.clear();
        summary.deferred.clear();
    }
}
