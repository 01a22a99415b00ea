//! The units that Terragrunt's stacks stand for, as candidates beside those on disk.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::walk::{self, Candidate};
use crate::Repository;
use crate::config::Progress;
use crate::terragrunt::{STACK_FILE, Stacks};

/// Adds the units of the stacks at, below and above `starts`, and takes out the templates that those are copies of.
pub(super) fn generate(repository: &Repository, starts: &[PathBuf], candidates: &mut Vec<Candidate>) {
    let stacks = &repository.terragrunt.stacks;
    let above: HashSet<&Path> = starts.iter().flat_map(|start| start.ancestors().skip(1)).collect();
    let above = above.into_iter().filter(|folder| folder.join(STACK_FILE).is_file());
    let found = candidates.iter().filter(|it| it.folder.has(STACK_FILE)).map(|it| &*it.folder.path);
    let mut folders: Vec<_> = found.chain(above).filter(|folder| !Stacks::is_left_over(folder)).collect();
    if folders.is_empty() {
        return;
    }
    folders.sort_unstable();
    folders.dedup();
    let expansions: Vec<_> = folders.par_iter().map(|&it| (it.to_owned(), stacks.read(repository, it))).collect();

    let starts: HashSet<&Path> = starts.iter().map(|start| &**start).collect();
    let templates: HashSet<&Path> = (expansions.iter())
        .flat_map(|(stack, expansion)| expansion.templates.iter().filter(move |template| !stack.starts_with(template)))
        .map(|template| &**template)
        .collect();
    let is_template = |folder: &Path| !starts.contains(folder) && folder.ancestors().any(|it| templates.contains(it));
    let by_path: HashMap<&Path, &Candidate> = candidates.iter().map(|it| (&*it.folder.path, it)).collect();
    let mut generated: Vec<Candidate> = Vec::new();
    for (stack, expansion) in expansions.iter().filter(|(stack, _)| !is_template(stack)) {
        for folder in &expansion.roots {
            let Some(depth) = folder.ancestors().position(|above| starts.contains(above)) else { continue };
            let is_excluded = |it: &Path| Progress::at(&repository.config.excludes, it).matches().next().is_some();
            if folder.ancestors().take(depth).any(is_excluded) {
                continue;
            }
            let mut candidate = Candidate { depth, ..walk::generated_candidate(repository, folder) };
            // An entry for a stack is one for its units.
            if let Some(of_stack) = by_path.get(&**stack).filter(|_| candidate.entries.is_empty()) {
                candidate.entries.clone_from(&of_stack.entries);
            }
            generated.push(candidate);
        }
    }
    drop(by_path);
    let taken: HashSet<&Path> = generated.iter().map(|it| &*it.folder.path).collect();
    candidates.retain(|it| !taken.contains(&*it.folder.path) && !is_template(&it.folder.path));
    drop(taken);
    candidates.extend(generated);
    candidates.sort_by(|a, b| a.folder.path.as_os_str().cmp(b.folder.path.as_os_str()));
    candidates.dedup_by(|a, b| a.folder.path == b.folder.path);
}
