//! The repository as it was at the merge base. Only the files that have changed are read from git.

use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_fetch::WorkTree;
use tfwave_loader::disk::Disk;
use tfwave_loader::{Inputs, Repository, Root};
use tfwave_terragrunt::{Permissions, Terragrunt};

use crate::links::Changes;
use crate::options::Settings;

pub(super) struct Base {
    pub repository: Repository,
    /// Holds the earlier contents of the changed files.
    _copies: TempDir,
}

/// A submodule counts as one changed file, and what it held before is not read.
pub(super) fn is_submodule(path: &Path) -> bool {
    !path.is_symlink() && path.join(".git").exists()
}

impl Base {
    pub fn open(now: &Repository, settings: &Settings, changes: &Changes) -> Result<Self, Box<Diagnostic>> {
        let folder = tempfile::Builder::new().prefix("tfwave-base").tempdir().map_err(unreadable)?;
        let mut copies = Vec::new();
        for (number, base) in changes.bases.iter().enumerate() {
            let copy = folder.path().join(number.to_string());
            let work_tree = WorkTree::open(&now.environment, base.top.clone()).map_err(unreadable)?;
            let has_changed = |path: &Path| changes.paths.contains(&base.top.join(path));
            work_tree.export(&base.commit, &copy, has_changed).map_err(unreadable)?;
            copies.push((base.top.clone(), copy));
        }
        let config = settings.config.as_deref();
        let mut changed: Vec<_> = changes.paths.iter().filter(|path| !is_submodule(path)).cloned().collect();
        // A file that `--config` names may be new, and is then taken to have been there all along.
        if let Some(file) = config.and_then(|file| now.environment.current_folder.join(file).canonicalize().ok()) {
            let was_there =
                |(top, copy): &(PathBuf, PathBuf)| file.strip_prefix(top).is_ok_and(|it| copy.join(it).exists());
            changed.retain(|path| *path != file || copies.iter().any(was_there));
        }
        let reopened = now.reopen_on(Disk::before(changed, copies), config);
        let mut repository = reopened.map_err(|error| Box::new(at_base(*error)))?;
        let permissions = Permissions { is_offline: settings.offline, ..Permissions::default() };
        repository.set_wrapper(Terragrunt::new(&repository, permissions));
        Ok(Self { repository, _copies: folder })
    }

    /// The roots at and under those of `paths` that it has. None means the current folder.
    pub fn roots(
        &self,
        paths: &[PathBuf],
        workspace: Option<&str>,
        inputs: &Inputs,
    ) -> Result<Vec<Root>, Box<Diagnostic>> {
        let present: Vec<_> = paths.iter().filter(|path| self.repository.has_folder(path)).cloned().collect();
        if present.is_empty() && !(paths.is_empty() && self.repository.has_folder(Path::new("."))) {
            return Ok(Vec::new());
        }
        // Only a search that lists workspaces needs the inputs, and it also looks for folders that are left out.
        match inputs.expand {
            true => self.repository.discover(&present, workspace),
            false => Ok(self.repository.search(&present, workspace, inputs)?.roots),
        }
    }
}

/// Says of `diagnostic` that it is about the base revision.
pub(super) fn at_base(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.detail = format!("In the base revision: {}", diagnostic.detail);
    diagnostic
}

fn unreadable(error: impl std::fmt::Display) -> Box<Diagnostic> {
    Diagnostic::error(Code::CannotFindChanges, format!("The base revision cannot be read: {error}")).into()
}
