//! Where `tfwave.toml` and the repository do not meet, which is most often a slip.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use rayon::prelude::*;
use tfwave_core::diagnostic::{Code, Diagnostic};

use super::evidence;
use super::walk::{self, Candidate};
use crate::config::{Entry, Pattern};
use crate::load::Repository;
use crate::root::{Root, some_of};

/// One search, and the folders that it took for roots.
pub(super) struct Search<'s> {
    pub repository: &'s Repository,
    pub starts: &'s [PathBuf],
    pub taken: &'s [&'s Candidate],
}

impl Search<'_> {
    /// The entries that match no root, though all that they could match was searched.
    pub fn idle_entries(&self) -> Vec<Diagnostic> {
        let config = &self.repository.config;
        let used_roots = self.taken.iter().flat_map(|it| &it.entries).map(|(entry, _)| *entry).collect();
        let used_settings =
            self.taken.iter().flat_map(|it| config.settings_at(&it.folder.path)).map(|it| it.0).collect();
        let idle = |table: &str, entries: &[(Pattern, Entry)], used: HashSet<usize>| {
            let was_searched =
                |pattern: &Pattern| self.starts.iter().any(|start| pattern.fixed_part().starts_with(start));
            let idle =
                entries.iter().enumerate().filter(|(at, (pattern, _))| !used.contains(at) && was_searched(pattern));
            let warn = |(_, (_, entry)): (_, &(_, Entry))| {
                let detail =
                    format!("In tfwave.toml, the [[{table}]] entry {:?} matches no root.", entry.pattern.get_ref());
                Diagnostic::warning(Code::EntryMatchesNothing, detail)
            };
            idle.map(warn).collect::<Vec<_>>()
        };
        [idle("roots", &config.roots, used_roots), idle("settings", &config.settings, used_settings)].concat()
    }

    /// The folders with a backend that `[[roots]]` does not match and `exclude` does not cover.
    pub fn left_out(&self) -> Option<Diagnostic> {
        let repository = self.repository;
        let limits = &self.repository.config.limits;
        if repository.config.roots.is_empty() {
            return None;
        }
        let taken: HashSet<&Path> = self.taken.iter().map(|it| &*it.folder.path).collect();
        let others = walk::candidates_beside(repository, self.starts.to_vec(), &taken);
        // A module that Terragrunt uses has an empty backend block.
        let is_left_out = |it: &&Candidate| {
            !evidence::is_under_modules(it, &repository.environment.current_folder)
                && evidence::outline(&it.folder, limits).has_backend
        };
        let names: Vec<_> =
            others.par_iter().filter(is_left_out).map(|it| repository.name_of(&it.folder.path)).collect();
        let advice = "If they are roots, add an entry that matches them. If not, list them under `exclude`.";
        let detail = format!(
            "These folders have a backend, but no [[roots]] entry matches them: {}. {advice}",
            some_of(&names)?
        );
        Some(Diagnostic::warning(Code::FoldersLeftOut, detail))
    }
}

/// `roots` are those whose backends have no workspace that their patterns match.
pub(super) fn without_workspaces(roots: &[Root]) -> Option<Diagnostic> {
    let names = some_of(&roots.iter().map(|root| root.name.clone()).collect::<Vec<_>>())?;
    let detail =
        format!("These folders are left out, since no workspace in their backends matches `workspaces`: {names}.");
    Some(Diagnostic::warning(Code::PatternMatchesNoWorkspace, detail))
}

/// The paths in `after` that lead to no folder.
pub(super) fn missing_predecessors(repository: &Repository, roots: &[Root]) -> Option<Diagnostic> {
    let mut missing: Vec<_> = roots.iter().flat_map(|root| &root.after).collect();
    missing.sort_unstable();
    missing.dedup();
    missing.retain(|folder| !repository.has_folder(folder));
    let names = some_of(&missing.iter().map(|folder| repository.name_of(folder)).collect::<Vec<_>>())?;
    Some(Diagnostic::warning(
        Code::NoSuchRoot,
        format!("In tfwave.toml, `after` names folders that do not exist: {names}."),
    ))
}
