//! The roots that a wrapper would generate, as candidates beside those on disk.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use super::walk::{self, Candidate};
use crate::config::Progress;
use crate::load::{Generator, Repository, Wrapper};

/// Adds those at and below `starts`, and takes out the templates that they are copies of.
pub(super) fn add(repository: &Repository, wrapper: &dyn Wrapper, starts: &[PathBuf], candidates: &mut Vec<Candidate>) {
    let found: Vec<_> = candidates.iter().map(|candidate| &*candidate.folder).collect();
    let generators = wrapper.generators(repository, starts, &found);
    if generators.is_empty() {
        return;
    }
    let starts: HashSet<&Path> = starts.iter().map(|start| &**start).collect();
    let templates: HashSet<&Path> = (generators.iter())
        .flat_map(|it| it.templates.iter().filter(|template| !it.folder.starts_with(template)))
        .map(|template| &**template)
        .collect();
    let is_template = |folder: &Path| !starts.contains(folder) && folder.ancestors().any(|it| templates.contains(it));
    let by_path: HashMap<&Path, &Candidate> = candidates.iter().map(|it| (&*it.folder.path, it)).collect();
    let mut generated: Vec<Candidate> = Vec::new();
    for Generator { folder: generator, roots, .. } in generators.iter().filter(|it| !is_template(&it.folder)) {
        for folder in roots {
            let Some(depth) = folder.ancestors().position(|above| starts.contains(above)) else { continue };
            let is_excluded = |it: &Path| Progress::at(&repository.config.excludes, it).matches().next().is_some();
            if folder.ancestors().take(depth).any(is_excluded) {
                continue;
            }
            let listing = wrapper.generated_listing(repository, folder);
            let mut candidate = Candidate { depth, ..walk::unsearched(repository, listing) };
            // An entry for a generator is one for its roots.
            if let Some(generator) = by_path.get(&**generator).filter(|_| candidate.entries.is_empty()) {
                candidate.entries.clone_from(&generator.entries);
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
