//! Roots that are no longer in the repository, and whose objects may still exist.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hashbrown::HashSet;
use path_clean::PathClean;
use serde::Deserialize;
use tempfile::TempDir;
use tfwave_backends::StateAddress;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_fetch::{Environment, WorkTree};
use tfwave_loader::disk::is_terraform_name;
use tfwave_loader::{Affected, Cohort, Inputs, Loader, Repository, Root, Route};
use tfwave_terragrunt::{Permissions, STACK_FILE, Terragrunt, is_unit_file};

use super::changes::Base;
use super::ownership::states_of;
use super::{Changes, KeptBackend, show_state};

/// The endings of the files that may say where a root's state is.
const CONFIGURATION: [&str; 10] = ["conf", "hcl", "json", "tf", "tfbackend", "tfvars", "tofu", "toml", "yaml", "yml"];

pub struct DeletedRoot {
    /// Its folder has no files, but it has the settings that `tfwave.toml` would give it.
    pub root: Root,
    /// `None` if it cannot be told.
    pub backend: Option<KeptBackend>,
    /// The copy of the base revision, which holds the state if that was deleted with the root.
    copy: Option<Arc<TempDir>>,
}

impl DeletedRoot {
    /// `state` is where its backend leads.
    pub fn show_state(&self, repository: &Repository, state: &StateAddress) -> String {
        let copy = self.copy.as_ref().and_then(|copy| copy.path().canonicalize().ok());
        match state.name().zip(copy) {
            Some((path, copy)) if Path::new(path).starts_with(&copy) => "the base revision".to_owned(),
            _ => show_state(repository, state),
        }
    }

    /// The root that an earlier run called `name`, if it was under one of the `searched` folders and is gone.
    pub fn named(
        repository: &Repository,
        searched: &[PathBuf],
        name: &str,
        workspace: &str,
        backend: Option<KeptBackend>,
    ) -> Option<Self> {
        let folder = repository.environment.current_folder.join(name).clean();
        let is_deleted =
            searched.iter().any(|it| folder.starts_with(it.clean())) && !has_configuration(repository, &folder);
        is_deleted.then(|| Self { root: repository.absent_root(&folder, workspace), backend, copy: None })
    }
}

fn has_configuration(repository: &Repository, folder: &Path) -> bool {
    match repository.list(folder) {
        Ok(listing) => repository.has_configuration(&listing),
        Err(_) => repository.has_folder(folder),
    }
}

/// Whether one of the repository's roots keeps its state at each of `states`. Uses the current rayon pool.
pub fn are_owned(
    repository: &Repository,
    inputs: Inputs,
    workspace: Option<&str>,
    found: &[Root],
    states: &[StateAddress],
) -> Vec<bool> {
    if states.is_empty() {
        return Vec::new();
    }
    let arenas = repository.arenas();
    let loader = Loader::new(&arenas, repository, Inputs { expand: true, ..inputs });
    let others = repository.top().and_then(|top| repository.discover(&[top], workspace).ok()).unwrap_or_default();
    let owned = states_of(&loader, &[found, &others].concat(), None);
    let is_owned = |state: &StateAddress| owned.iter().any(|it| it.name() == state.name() && it.may_be(state));
    states.iter().map(|state| state.name().is_some() && is_owned(state)).collect()
}

impl Changes {
    /// The roots under the `searched` folders that the base revision has, and that are not among those `found` now.
    pub fn deleted_roots(
        &self,
        repository: &Repository,
        inputs: &Inputs,
        workspace: Option<&str>,
        searched: &[PathBuf],
        found: &[Root],
    ) -> Result<Vec<DeletedRoot>, Box<Diagnostic>> {
        let is_configuration = |path: &&PathBuf| {
            path.file_name().is_some_and(|name| {
                is_terraform_name(name.as_encoded_bytes()) || name == STACK_FILE || is_unit_file(name)
            })
        };
        let mut suspects: HashSet<&Path> =
            self.paths.iter().filter(is_configuration).filter_map(|it| it.parent()).collect();
        // A stack's units have no folder of their own, so any edit of a stack may delete one.
        suspects
            .retain(|folder| self.paths.contains(&folder.join(STACK_FILE)) || !has_configuration(repository, folder));
        suspects.retain(|folder| searched.iter().any(|it| folder.starts_with(it.clean())));
        let mut deleted = Vec::new();
        for base in self.bases.iter().filter(|base| suspects.iter().any(|folder| folder.starts_with(&base.top))) {
            let revision = Revision::copy(repository, base, &suspects)?;
            deleted.extend(revision.deleted_roots(self, inputs, workspace, searched, found)?);
        }
        Ok(deleted)
    }
}

/// The configuration of the base revision, in a temporary folder.
struct Revision<'r> {
    now: &'r Repository,
    top: &'r Path,
    copy: Arc<TempDir>,
    /// The real path of `copy`.
    copy_top: PathBuf,
}

impl<'r> Revision<'r> {
    /// Takes every file in and directly above the `suspects`, and the configuration files of the rest.
    fn copy(now: &'r Repository, base: &'r Base, suspects: &HashSet<&Path>) -> Result<Self, Box<Diagnostic>> {
        let above: HashSet<&Path> = suspects.iter().flat_map(|folder| folder.ancestors()).collect();
        let is_wanted = |path: &Path| {
            let whole = base.top.join(path);
            path.extension().is_some_and(|ending| CONFIGURATION.iter().any(|it| ending == *it))
                || whole.parent().is_some_and(|folder| above.contains(folder))
                || whole.ancestors().any(|folder| suspects.contains(folder))
        };
        let copy = tempfile::Builder::new().prefix("tfwave-base").tempdir().map_err(unreadable)?;
        let copy_top = copy.path().canonicalize().map_err(unreadable)?.join(base.top.file_name().unwrap_or_default());
        // Terragrunt's path functions look for the top of the repository.
        fs::create_dir_all(copy_top.join(".git"))
            .and_then(|()| fs::write(copy_top.join(".git/HEAD"), ""))
            .map_err(unreadable)?;
        let work_tree = WorkTree::open(&now.environment, base.top.clone()).map_err(unreadable)?;
        work_tree.export(&base.commit, &copy_top, is_wanted).map_err(unreadable)?;
        Ok(Self { now, top: &base.top, copy: Arc::new(copy), copy_top })
    }

    fn in_copy(&self, path: &Path) -> Option<PathBuf> {
        Some(self.copy_top.join(path.clean().strip_prefix(self.top).ok()?))
    }

    fn in_work_tree(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.copy_top).map_or_else(|_| path.to_owned(), |inside| self.top.join(inside)).clean()
    }

    fn open(&self) -> Result<Repository, Box<Diagnostic>> {
        // A tfwave.toml that git does not track is taken to have been there all along.
        let config = self.now.config.file().and_then(|file| Some((file, self.in_copy(file)?)));
        let config = config.filter(|(file, copied)| copied.exists() || fs::copy(file, copied).is_ok());
        let environment = Environment { current_folder: self.copy_top.clone(), ..self.now.environment.clone() };
        let mut then = Repository::open(environment, config.as_ref().map(|(_, copied)| &**copied))?;
        then.cli_args = self.now.cli_args.clone();
        then.set_wrapper(Terragrunt::new(&then, Permissions::default()));
        Ok(then)
    }

    fn deleted_roots(
        &self,
        changes: &Changes,
        inputs: &Inputs,
        workspace: Option<&str>,
        searched: &[PathBuf],
        found: &[Root],
    ) -> Result<Vec<DeletedRoot>, Box<Diagnostic>> {
        let then = self.open()?;
        let paths: Vec<_> =
            searched.iter().filter_map(|path| self.in_copy(path)).filter(|path| path.is_dir()).collect();
        let roots = if paths.is_empty() { Vec::new() } else { then.search(&paths, workspace, inputs)?.roots };
        let still_there: HashSet<&Path> = found.iter().map(|root| &*root.folder).collect();
        let arenas = then.arenas();
        let loader = Loader::new(&arenas, &then, Inputs { expand: true, ..inputs.clone() });
        let cohort = Cohort::new(&arenas);
        let mut deleted = Vec::new();
        for root in &roots {
            let folder = self.in_work_tree(&root.folder);
            if still_there.contains(&*folder) || has_configuration(self.now, &folder) {
                continue;
            }
            let backend = loader.own_backend(&cohort, root, None).map(|own| {
                let state = own.address(&then, root);
                match state.file() {
                    Some(file) => KeptBackend::of_file(self.now.name_of(&self.local_state(file, changes))),
                    None => KeptBackend::new(&then, &arenas.lend(), own.backend, &root.workspace, &state),
                }
            });
            let cause = changes.under(&folder).next().unwrap_or(&folder);
            let affected = vec![Affected { route: Route::Own, cause: self.now.name_of(cause) }];
            let root = Root { env: root.env.clone(), affected, ..self.now.absent_root(&folder, &root.workspace) };
            deleted.push(DeletedRoot { root, backend, copy: Some(Arc::clone(&self.copy)) });
        }
        Ok(deleted)
    }

    /// Where the local state that the base revision has at `file` is now: in the same place, moved, or only in git.
    /// `file` is as it is written, so that a path which climbs out of the copy climbs out of the work tree.
    fn local_state(&self, file: &Path, changes: &Changes) -> PathBuf {
        let in_place = self.in_work_tree(file);
        let Some(then) = lineage(file).filter(|_| !in_place.exists()) else { return in_place };
        let mut namesakes = changes.paths.iter().filter(|path| path.extension() == file.extension());
        namesakes.find(|path| lineage(path).is_some_and(|now| now == then)).map_or(file, PathBuf::as_path).to_owned()
    }
}

fn lineage(state_file: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Header {
        lineage: String,
    }
    serde_json::from_slice(&fs::read(state_file).ok()?).ok().map(|Header { lineage }| lineage)
}

fn unreadable(error: impl std::fmt::Display) -> Box<Diagnostic> {
    Diagnostic::error(Code::CannotFindChanges, format!("The base revision cannot be read: {error}")).into()
}
