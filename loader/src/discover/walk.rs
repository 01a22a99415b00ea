//! The parallel search for folders that might be roots.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashSet;
use rayon::Scope;

use super::ignored::{Ancestors, Ignored};
use crate::config::{self, Captures, Pattern, Progress};
use crate::disk::{Folder, Kind};
use crate::load::Repository;

/// A folder that holds files for Terraform or its wrapper, or that cannot be listed.
pub(super) struct Candidate {
    pub folder: Arc<Folder>,
    pub failure: Option<io::Error>,
    /// How many levels it lies below the path that was searched.
    pub depth: usize,
    /// The `[[roots]]` entries that match it.
    pub entries: Vec<(usize, Captures)>,
}

struct Step<'w> {
    path: PathBuf,
    depth: usize,
    roots: Progress<'w>,
    excludes: Progress<'w>,
    ignored: Ignored,
}

struct Walk<'w> {
    repository: &'w Repository,
    /// The entries that say where to look. With none, the whole tree is searched.
    entries: &'w [(Pattern, config::Entry)],
    /// Folders that are passed over, with all that is below them.
    skipped: &'w HashSet<&'w Path>,
    ancestors: Ancestors,
    found: Mutex<Vec<Candidate>>,
}

/// The candidates at and below `starts`, each once, sorted by path.
pub(super) fn candidates(repository: &Repository, starts: Vec<PathBuf>) -> Vec<Candidate> {
    search(repository, starts, &repository.config.roots, &HashSet::new())
}

/// The candidates that a search with no `[[roots]]` entries finds outside the folders that are `taken`.
pub(super) fn candidates_beside(
    repository: &Repository,
    starts: Vec<PathBuf>,
    taken: &HashSet<&Path>,
) -> Vec<Candidate> {
    let mut found = search(repository, starts, &[], taken);
    found.retain(|candidate| !taken.contains(&*candidate.folder.path));
    found
}

fn search(
    repository: &Repository,
    starts: Vec<PathBuf>,
    entries: &[(Pattern, config::Entry)],
    skipped: &HashSet<&Path>,
) -> Vec<Candidate> {
    let walk = Walk { repository, entries, skipped, ancestors: Ancestors::default(), found: Mutex::default() };
    let config = &repository.config;
    rayon::scope(|scope| {
        for path in starts {
            let walk = &walk;
            scope.spawn(move |scope| {
                let roots = Progress::at(entries.iter().map(|(pattern, _)| pattern), &path);
                let excludes = Progress::at(&config.excludes, &path);
                walk.visit(scope, Step { path, depth: 0, roots, excludes, ignored: Ignored::default() });
            });
        }
    });
    let mut found = walk.found.into_inner().unwrap_or_else(PoisonError::into_inner);
    found.sort_unstable_by(|a, b| (a.folder.path.as_os_str(), a.depth).cmp(&(b.folder.path.as_os_str(), b.depth)));
    found.dedup_by(|a, b| a.folder.path.as_os_str() == b.folder.path.as_os_str());
    found
}

pub(super) fn unsearched(repository: &Repository, folder: Folder) -> Candidate {
    let progress = Progress::at(repository.config.roots.iter().map(|(pattern, _)| pattern), &folder.path);
    let entries = progress.matches().map(|(entry, captures)| (entry, captures.clone())).collect();
    Candidate { folder: Arc::new(folder), failure: None, depth: 0, entries }
}

impl<'w> Walk<'w> {
    fn is_configured(&self) -> bool {
        !self.entries.is_empty()
    }

    fn visit<'s>(&'s self, scope: &Scope<'s>, mut step: Step<'w>) {
        let may_be_root = step.depth == 0 || !self.is_configured() || step.roots.matches().next().is_some();
        let mut literals: Vec<&OsStr> = step.roots.literals().collect();
        literals.sort_unstable();
        literals.dedup();
        literals.iter().for_each(|name| self.descend(scope, &step, name));
        if !may_be_root && !step.roots.has_wildcard() {
            return;
        }
        let folder = match self.repository.list(&step.path) {
            Ok(folder) => folder,
            // A name that a pattern spells out, or a link, need not lead to a folder.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return,
            Err(error) => return self.record(&step, Folder::unlisted(step.path.clone()), Some(error)),
        };
        let follows_links = self.is_configured() && !step.roots.is_unbounded();
        let mut children = (folder.entries.iter())
            .filter(|entry| entry.kind == Kind::Folder || (entry.kind == Kind::Link && follows_links))
            .filter(|entry| !entry.is_hidden() && !literals.contains(&entry.name.as_os_str()))
            .peekable();
        if !self.is_configured() && children.peek().is_some() {
            let around = || self.ancestors.rules_around(&step.path, &self.repository.environment.current_folder);
            step.ignored = (step.depth == 0).then(around).flatten().unwrap_or(step.ignored).inside(&folder);
        }
        children.for_each(|entry| self.descend(scope, &step, &entry.name));
        if may_be_root && self.repository.has_configuration(&folder) {
            self.record(&step, folder, None);
        }
    }

    fn descend<'s>(&'s self, scope: &Scope<'s>, from: &Step<'w>, name: &OsStr) {
        let roots = from.roots.enter(name);
        if self.is_configured() && roots.is_hopeless() {
            return;
        }
        let path = from.path.join(name);
        let excludes = from.excludes.enter(name);
        if excludes.matches().next().is_none() && !from.ignored.covers(&path) && !self.skipped.contains(&*path) {
            let step = Step { path, depth: from.depth + 1, roots, excludes, ignored: from.ignored.clone() };
            scope.spawn(move |scope| self.visit(scope, step));
        }
    }

    fn record(&self, step: &Step<'_>, folder: Folder, failure: Option<io::Error>) {
        let entries = step.roots.matches().map(|(entry, captures)| (entry, captures.clone())).collect();
        let candidate = Candidate { folder: Arc::new(folder), failure, depth: step.depth, entries };
        self.found.lock().unwrap_or_else(PoisonError::into_inner).push(candidate);
    }
}
