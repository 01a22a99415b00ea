//! Tonight's findings against an earlier sweep's.

use hashbrown::{HashMap, HashSet};

use super::{Drift, Earlier};
use crate::summary::Summary;

/// The findings that were open after an earlier sweep, by root and workspace.
pub struct Baseline {
    pub started: String,
    open: HashMap<(String, String), Vec<Earlier>>,
}

impl Baseline {
    pub fn new(started: String, summaries: Vec<Summary>) -> Self {
        let mut open = HashMap::new();
        for Summary { root, workspace, drift, .. } in summaries {
            // What could not be checked then stays open, so that one failed night does not make it new again.
            let Some(Drift { findings, mut unchecked, .. }) = drift else { continue };
            unchecked.extend(findings.into_iter().map(|finding| Earlier {
                paths: finding.paths().map(str::to_owned).collect(),
                since: finding.since.unwrap_or_else(|| started.clone()),
                address: finding.address,
                action: finding.action,
            }));
            open.insert((root, workspace), unchecked);
        }
        Self { started, open }
    }

    /// Marks each of a root's findings as new or continuing, and lists the earlier ones that are no longer found.
    pub fn compare(&self, summary: &mut Summary) {
        let Some(drift) = &mut summary.drift else { return };
        let earlier = self.open.get(&(summary.root.clone(), summary.workspace.clone())).map_or(&[][..], Vec::as_slice);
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
