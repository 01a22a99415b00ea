//! Roots, grouped by who owns them.

use std::collections::BTreeMap;

use tfwave_run::summary::Summary;

use crate::{overview, sharing};

/// What stands in for the owner of the roots that have none.
pub const NOBODY: &str = "(no owner)";

pub struct Owned<'s> {
    pub owner: &'s str,
    pub roots: Vec<&'s Summary>,
}

impl<'s> Owned<'s> {
    /// The roots that are not simply well, worst first.
    pub fn needing_attention(&self) -> Vec<&'s Summary> {
        overview::worst_first(self.roots.iter().copied().filter(|summary| !overview::is_quiet(summary)))
    }
}

/// Each owner's roots, with those that have no owner last. A root is under each of its owners.
///
/// It is empty if no root has an owner.
pub fn all(summaries: &[Summary]) -> Vec<Owned<'_>> {
    let mut by_owner = BTreeMap::<&str, Vec<_>>::new();
    for summary in summaries {
        for owner in &summary.owners {
            by_owner.entry(owner).or_default().push(summary);
        }
    }
    let mut all: Vec<_> = by_owner.into_iter().map(|(owner, roots)| Owned { owner, roots }).collect();
    let roots: Vec<_> = summaries.iter().filter(|summary| summary.owners.is_empty()).collect();
    if !all.is_empty() && !roots.is_empty() {
        all.push(Owned { owner: NOBODY, roots });
    }
    all
}

/// Each distinct list of owners, and the positions of the roots that have it. The empty list comes last.
pub fn partition(summaries: &[Summary]) -> Vec<(&[String], Vec<usize>)> {
    let groups = sharing::group(0..summaries.len(), |&root| &summaries[root].owners);
    let mut groups: Vec<_> = groups.into_iter().map(|roots| (&summaries[roots[0]].owners[..], roots)).collect();
    groups.sort_by_key(|&(owners, _)| (owners.is_empty(), owners));
    groups
}
