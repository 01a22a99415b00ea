//! The unit of work.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tfwave_core::diagnostic::Diagnostic;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use crate::Affected;
use crate::config::Settings;
use crate::disk::Folder;
use crate::engine::Hints;

/// A folder in one workspace.
#[derive(Clone)]
pub struct Root {
    /// The path from the current folder.
    pub name: String,
    /// Absolute.
    pub folder: PathBuf,
    pub workspace: String,
    pub workspace_choice: WorkspaceChoice,
    /// Whether it is a Terragrunt unit that has its workspace from its own `env_vars` or working folder.
    pub(crate) has_own_workspace: bool,
    pub reason: Reason,
    /// For this root's backend and providers.
    pub env: Vec<(String, String)>,
    /// Why the root cannot be loaded, if discovery already knows. [`Loader::load`](crate::Loader::load) returns it too.
    pub error: Option<Diagnostic>,
    /// Why a change reaches the root, if that is how it was chosen.
    pub affected: Vec<Affected>,
    pub(crate) listing: Arc<Folder>,
    pub(crate) settings: Settings,
    pub(crate) hints: Hints,
    /// The source of a Terragrunt unit, if discovery could tell that it has to be fetched.
    pub(crate) package: Option<Arc<(Source, Constraints)>>,
    /// The folders of the Terragrunt units that this one says come before it.
    pub(crate) predecessors: Vec<PathBuf>,
    /// The folders that `after` in `tfwave.toml` names.
    pub(crate) after: Vec<PathBuf>,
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

    pub(crate) fn known_workspace(&self) -> Option<&str> {
        (self.workspace_choice != WorkspaceChoice::Unknown).then_some(&self.workspace)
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
    Terragrunt,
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
            Reason::Terragrunt => ("terragrunt", "has a terragrunt.hcl"),
            Reason::Unreadable => ("unreadable", "cannot be read, and may hold roots"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key_and_phrase().1)
    }
}
