//! What a comparison of two revisions finds.

use tfwave_core::compare::Change;
use tfwave_core::diagnostic::Diagnostic;

use crate::key::RootKey;

/// What the working tree changes in each root, since its merge base with another commit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The commit, as it was named.
    pub reference: String,
    /// The roots of both revisions, in root order.
    pub roots: Vec<RootDiff>,
}

impl Diff {
    /// How many roots have `status`.
    pub fn count(&self, status: DiffStatus) -> usize {
        self.roots.iter().filter(|root| root.status == status).count()
    }
}

/// What differs in one root. It holds no sensitive value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RootDiff {
    /// Its name and workspace.
    pub root: RootKey,
    /// The verdict on it.
    pub status: DiffStatus,
    /// Removals first, and then changes, moves and additions.
    pub changes: Vec<Change>,
    /// Each is a reason why the root may plan differently, in a way that `changes` do not show.
    pub doubts: Vec<String>,
    /// The blocks and outputs that read something which changes, and whose plans may therefore differ too.
    pub dependents: Vec<String>,
    /// The errors of either revision, and the warnings of the working tree.
    pub diagnostics: Vec<Diagnostic>,
}

impl RootDiff {
    pub(super) fn new(root: RootKey, status: DiffStatus) -> Self {
        Self { root, status, changes: Vec::new(), doubts: Vec::new(), dependents: Vec::new(), diagnostics: Vec::new() }
    }
}

/// The verdict on one root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DiffStatus {
    /// One of the revisions cannot be evaluated.
    Error,
    /// Only the base revision has it.
    Removed,
    /// It has changes, or it cannot be shown to have none.
    Changed,
    /// Only the working tree has it.
    Added,
    /// Given the same state, data and inputs, both revisions plan the same.
    Same,
}

impl DiffStatus {
    /// Those that need attention first.
    pub const ALL: [Self; 5] = [Self::Error, Self::Removed, Self::Changed, Self::Added, Self::Same];

    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Same => "same",
        }
    }
}
