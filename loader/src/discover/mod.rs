//! Finding roots.

mod evidence;
mod generated;
mod ignored;
mod unmatched;
mod walk;
mod workspace_patterns;
mod workspaces;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use path_clean::PathClean;
use rayon::prelude::*;
use tfwave_core::diagnostic::{Code, Diagnostic};
use unmatched::Search;
use walk::Candidate;
use workspaces::{Entries, List, Workspace};

use crate::disk::Folder;
use crate::load::{Inputs, Loader, Repository, WrappedRoot, WrappedRoots};
use crate::root::{Hints, Reason, Root, WorkspaceChoice};

pub struct Found {
    /// In root order.
    pub roots: Vec<Root>,
    /// About `tfwave.toml`.
    pub warnings: Vec<Diagnostic>,
}

impl Repository {
    /// The roots at and under `paths` (none means `.`), in root order. Uses the current rayon pool.
    ///
    /// It asks no backend, so one root stands for all the workspaces of a pattern. Fails only for a wrong path or
    /// workspace name.
    pub fn discover(&self, paths: &[PathBuf], workspace: Option<&str>) -> Result<Vec<Root>, Box<Diagnostic>> {
        Ok(self.find(paths, workspace, None)?.roots)
    }

    /// Like [`Self::discover`], with warnings. Unless `inputs` are for `expand`, it lists a pattern's workspaces.
    pub fn search(
        &self,
        paths: &[PathBuf],
        workspace: Option<&str>,
        inputs: &Inputs,
    ) -> Result<Found, Box<Diagnostic>> {
        self.find(paths, workspace, Some(inputs))
    }

    fn find(
        &self,
        paths: &[PathBuf],
        workspace: Option<&str>,
        inputs: Option<&Inputs>,
    ) -> Result<Found, Box<Diagnostic>> {
        let workspace = workspace.or(self.environment.get("TF_WORKSPACE"));
        if let Some(error) = workspace.and_then(workspaces::invalid_name) {
            return Err(error.into());
        }
        let are_named = !paths.is_empty();
        let here = [PathBuf::from(".")];
        let starts = if are_named { paths } else { &here }.iter().map(|path| self.start(path));
        let starts: Vec<_> = starts.collect::<Result<_, _>>()?;
        let mut candidates = walk::candidates(self, starts.clone());
        let mut wrapped = WrappedRoots::default();
        if let Some(wrapper) = self.wrapper() {
            generated::add(self, wrapper, &starts, &mut candidates);
            wrapped = wrapper.outline(self, &starts, &candidates.iter().map(|it| &*it.folder).collect::<Vec<_>>());
        }
        let reasons = self.reasons(&candidates, &wrapped, are_named);
        let mut warnings = Vec::new();
        if inputs.is_some() && self.config.folder.is_some() {
            let is_taken = |(it, reason): &(&Candidate, &Option<_>)| reason.is_some() || !it.entries.is_empty();
            let taken: Vec<_> = candidates.iter().zip(&reasons).filter(is_taken).map(|(it, _)| it).collect();
            let search = Search { repository: self, starts: &starts, taken: &taken };
            warnings.extend(search.idle_entries().into_iter().chain(search.left_out()));
        }
        let arenas = self.arenas();
        let lister = inputs
            .filter(|it| !it.expand && self.config.folder.is_some())
            .map(|it| Loader::new(&arenas, self, it.clone()));
        let judged: Vec<_> = candidates.into_iter().zip(reasons).collect();
        let roots_in = |(candidate, reason): &(Candidate, Option<Reason>)| match *reason {
            Some(reason) => {
                self.roots_of(candidate, reason, workspace, wrapped.roots.get(&candidate.folder.path), lister.as_ref())
            }
            None => {
                self.keep_module(Arc::clone(&candidate.folder));
                Vec::new()
            }
        };
        let mut roots: Vec<Root> = if lister.is_some() && self.has_workspace_patterns() {
            tfwave_fetch::side_by_side(&judged, roots_in).into_iter().flatten().collect()
        } else {
            judged.into_par_iter().flat_map_iter(|folder| roots_in(&folder)).collect()
        };
        roots.sort_by(|a, b| (&a.name, &a.workspace).cmp(&(&b.name, &b.workspace)));
        let is_barren = |root: &mut Root| {
            lister.is_some() && root.workspace_choice == WorkspaceChoice::Unknown && root.error.is_none()
        };
        warnings.extend(unmatched::without_workspaces(&roots.extract_if(.., is_barren).collect::<Vec<_>>()));
        warnings.extend(unmatched::missing_predecessors(self, &roots));
        Ok(Found { roots, warnings })
    }

    /// Whether `root` has neither a backend nor a provider block, and no `[[roots]]` entry vouches for it.
    /// May read its files.
    pub fn is_guessed(&self, root: &Root) -> bool {
        matches!(root.reason, Reason::Named | Reason::LockFile | Reason::StateFile | Reason::Uncalled) && {
            let outline = evidence::outline(&root.listing, &self.config.limits);
            !outline.has_backend && !outline.has_provider
        }
    }

    /// Whether `path` names a folder, or one that the wrapper would generate.
    pub fn has_folder(&self, path: &Path) -> bool {
        self.start(path).is_ok()
    }

    fn start(&self, path: &Path) -> Result<PathBuf, Box<Diagnostic>> {
        let current = &self.environment.current_folder;
        let resolve = || {
            let absolute = current.join(path).clean();
            let is_generated = || self.wrapper().is_some_and(|wrapper| wrapper.generates(self, &absolute));
            if (self.disk.exists(&absolute) || !is_generated()) && !fs::metadata(self.disk.locate(&absolute)?)?.is_dir()
            {
                return Err(io::Error::other("it is not a folder"));
            }
            // A path that comes in from outside may do so through a link, and must still match tfwave.toml.
            if absolute.starts_with(current) { Ok(absolute) } else { self.links.real(&absolute) }
        };
        resolve().map_err(|error| {
            Diagnostic::error(Code::InvalidPath, format!("{} cannot be searched for roots: {error}.", path.display()))
                .into()
        })
    }

    /// `are_named` says whether the user chose the paths that were searched.
    fn reasons(&self, candidates: &[Candidate], wrapped: &WrappedRoots, are_named: bool) -> Vec<Option<Reason>> {
        let is_configured = !self.config.roots.is_empty();
        let judged = if is_configured { vec![None; candidates.len()] } else { evidence::judge(self, candidates) };
        let reason = |(candidate, judged): (&Candidate, Option<Reason>)| {
            let folder = &candidate.folder;
            let is_matched = !candidate.entries.is_empty();
            if candidate.failure.is_some() {
                Some(Reason::Unreadable)
            } else if let Some(wrapper) = self.wrapper().filter(|wrapper| wrapper.marks(folder)) {
                let outline = wrapped.roots.get(&folder.path)?;
                let is_wanted = match candidate.depth {
                    0 => are_named || !outline.is_filtered,
                    _ => (is_matched || !is_configured) && !outline.is_excluded && !outline.is_filtered,
                };
                is_wanted.then(|| wrapper.reason())
            } else if !folder.has_terraform_files() {
                None
            } else if is_matched {
                Some(Reason::Configured)
            } else if candidate.depth == 0 {
                judged.filter(|reason| *reason != Reason::Uncalled).or(Some(Reason::Named))
            } else {
                judged.filter(|&reason| !wrapped.is_source(&folder.path, reason == Reason::Uncalled))
            }
        };
        candidates.iter().zip(judged).map(reason).collect()
    }

    /// The root that has the files of `listing`, found with no search.
    pub fn root_in(&self, listing: Folder, reason: Reason, workspace: &str) -> Root {
        let root = self.roots_of(&walk::unsearched(self, listing), reason, Some(workspace), None, None).pop();
        root.expect("a folder that is named has the chosen workspace")
    }

    /// The root that would be in `folder`, if that had files.
    pub fn absent_root(&self, folder: &Path, workspace: &str) -> Root {
        self.root_in(Folder::unlisted(folder.to_owned()), Reason::Named, workspace)
    }

    fn roots_of(
        &self,
        candidate: &Candidate,
        reason: Reason,
        chosen: Option<&str>,
        outline: Option<&WrappedRoot>,
        lister: Option<&Loader<'_>>,
    ) -> Vec<Root> {
        let folder = &candidate.folder;
        let name = self.name_of(&folder.path);
        let error = match &candidate.failure {
            Some(error) => Some(unreadable(&name, error)),
            None => outline.and_then(|outline| outline.error.clone()),
        };
        let root = |mut workspace: Workspace| {
            let mut env = workspace.settings.env.clone();
            env.extend(outline.iter().flat_map(|outline| outline.env.iter().cloned()));
            workspace.settings.engine =
                workspace.settings.engine.or(self.config.engine).or(outline.and_then(|it| it.dialect));
            Root {
                name: name.clone(),
                folder: folder.path.clone(),
                has_own_workspace: outline.is_some_and(|outline| outline.has_workspace(&workspace.name)),
                workspace: workspace.name,
                workspace_choice: workspace.choice,
                after: workspace.settings.after.iter().map(|path| self.predecessor(&folder.path, path)).collect(),
                reason,
                env: env.into_iter().collect(),
                error: error.clone().or(workspace.error),
                owners: workspace.settings.owners.take().unwrap_or_else(|| {
                    self.owner_files.owners_of(folder, &self.environment.current_folder, self.config.folder.as_deref())
                }),
                affected: Vec::new(),
                accounted: None,
                listing: Arc::clone(folder),
                settings: workspace.settings,
                hints: Hints::new(&self.version_files, &self.disk, &self.environment, folder),
                package: outline.and_then(|outline| outline.package.clone()).map(Arc::new),
                predecessors: outline.map(|outline| outline.predecessors.clone()).unwrap_or_default(),
            }
        };
        let entries = Entries::of(self, candidate);
        let selected =
            outline.and_then(|outline| outline.selected_workspace.as_deref()).filter(|_| !entries.list_workspaces());
        let chosen = outline.and_then(|outline| outline.fixed_workspace.as_deref()).or(chosen).or(selected);
        let list = lister.map(|loader| |unknown| loader.workspaces_of(&root(unknown)));
        entries.workspaces(chosen, list.as_ref().map(|list| list as List<'_>)).into_iter().map(root).collect()
    }

    /// A `path` in `after` starts at the root's `folder` or, if nothing is there, at the folder of `tfwave.toml`.
    fn predecessor(&self, folder: &Path, path: &str) -> PathBuf {
        let from_root = folder.join(path).clean();
        let from_top = self.config.folder.as_ref().map(|top| top.join(path).clean());
        from_top.filter(|it| !self.has_folder(&from_root) && self.has_folder(it)).unwrap_or(from_root)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(Code::UnreadableFolder, format!("{name} cannot be listed: {error}."))
}
