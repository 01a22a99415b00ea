//! The unit of work.

mod affected;
mod cycle;
pub(crate) mod engine;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

pub use affected::{Accounted, Affected, Route};
pub use cycle::{Cycle, reach};
pub use engine::Hints;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use crate::config::Settings;
use crate::disk::Folder;

/// A message names no more folders than this.
const NAMES_SHOWN: usize = 12;

/// A folder in one workspace.
#[derive(Clone)]
pub struct Root {
    /// The path from the current folder.
    pub name: String,
    /// Absolute.
    pub folder: PathBuf,
    pub workspace: String,
    pub workspace_choice: WorkspaceChoice,
    /// Whether its [wrapper](crate::Wrapper) has chosen its workspace, whatever the run chooses.
    pub has_own_workspace: bool,
    pub reason: Reason,
    /// For this root's backend and providers.
    pub env: Vec<(String, String)>,
    /// Why the root cannot be loaded, if discovery already knows. [`Loader::load`](crate::Loader::load) returns it too.
    pub error: Option<Diagnostic>,
    /// From `tfwave.toml`, or else from `CODEOWNERS`.
    pub owners: Vec<String>,
    /// Why a change reaches the root, if that is how it was chosen.
    pub affected: Vec<Affected>,
    /// If it was chosen for what a branch changes in it, and that cannot account for every change in its plan.
    pub accounted: Option<Arc<Accounted>>,
    pub listing: Arc<Folder>,
    pub settings: Settings,
    pub hints: Hints,
    /// The source of a wrapped root, if discovery could tell that it has to be fetched.
    pub package: Option<Arc<(Source, Constraints)>>,
    /// The folders of the wrapped roots that its wrapper puts before it.
    pub predecessors: Vec<PathBuf>,
    /// The folders that `after` in `tfwave.toml` names.
    pub after: Vec<PathBuf>,
}

/// How a root came by its workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkspaceChoice {
    Chosen,
    /// It is `default` only because nothing names one.
    Implied,
    /// It is called `default`, but stands for whichever ones a pattern would match in the backend.
    Unknown,
}

impl Root {
    /// The name, with the workspace unless that is the default one.
    pub fn label(&self) -> String {
        if self.workspace == "default" { self.name.clone() } else { format!("{}@{}", self.name, self.workspace) }
    }

    pub fn known_workspace(&self) -> Option<&str> {
        (self.workspace_choice != WorkspaceChoice::Unknown).then_some(&self.workspace)
    }

    pub fn is_wrapped(&self) -> bool {
        matches!(self.reason, Reason::Wrapped { .. })
    }

    pub fn affected_by(self, affected: Vec<Affected>) -> Self {
        Self { affected, ..self }
    }

    /// The root with an `error` that keeps it from being loaded.
    pub fn failing(self, error: Diagnostic) -> Self {
        Self { error: Some(error), ..self }
    }
}

/// Leaves out the settings, which may hold secrets.
impl fmt::Debug for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Root").field("name", &self.name).field("workspace", &self.workspace).finish_non_exhaustive()
    }
}

/// Why a folder is a root. It displays as a short phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Named,
    Configured,
    Backend,
    LockFile,
    StateFile,
    Uncalled,
    /// A [wrapper](crate::Wrapper) runs Terraform for it, and words the reason.
    Wrapped {
        key: &'static str,
        phrase: &'static str,
    },
    Unreadable,
}

impl Reason {
    /// The name in JSON.
    pub fn key(self) -> &'static str {
        self.key_and_phrase().0
    }

    fn key_and_phrase(self) -> (&'static str, &'static str) {
        match self {
            Reason::Named => ("named", "named as a path"),
            Reason::Configured => ("configured", "matches [[roots]] in tfwave.toml"),
            Reason::Backend => ("backend", "has a backend or cloud block"),
            Reason::LockFile => ("lock_file", "has a lock file"),
            Reason::StateFile => ("state_file", "has a state file"),
            Reason::Uncalled => ("uncalled", "nothing calls it"),
            Reason::Wrapped { key, phrase } => (key, phrase),
            Reason::Unreadable => ("unreadable", "cannot be read, and may hold roots"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key_and_phrase().1)
    }
}

/// The names of some roots or folders, for a message. `None` if there are no `names`.
pub fn some_of(names: &[String]) -> Option<String> {
    match names.split_at(names.len().min(NAMES_SHOWN)) {
        ([], _) => None,
        (shown, []) => Some(shown.join(", ")),
        (shown, rest) => Some(format!("{}, and {} more", shown.join(", "), rest.len())),
    }
}
