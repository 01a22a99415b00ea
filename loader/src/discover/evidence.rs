//! Telling roots from modules when `tfwave.toml` does not.

use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use path_clean::PathClean;
use rayon::prelude::*;
use tfwave_fetch::module::Source;

use tfwave_core::limits::Limits;

use super::walk::Candidate;
use crate::disk::{Folder, Kind, LOCK_FILE};
use crate::load::Repository;
use crate::lower::{self, Outline};
use crate::root::Reason;

pub(super) fn outline(folder: &Folder, limits: &Limits) -> Outline {
    let mut all = Outline::default();
    for file in folder.kept_sources().files() {
        let outline = lower::outline(&file, limits);
        all.has_backend |= outline.has_backend;
        all.has_provider |= outline.has_provider;
        all.module_sources.extend(outline.module_sources);
    }
    all
}

/// What one folder says of itself and of others. Its paths pass through no link.
struct Evidence {
    path: PathBuf,
    has_backend: bool,
    calls: Vec<PathBuf>,
    link_targets: Vec<PathBuf>,
}

impl Evidence {
    fn gather(repository @ Repository { links, .. }: &Repository, folder: &Folder) -> Self {
        let path = links.real(&folder.path).unwrap_or_else(|_| folder.path.clone());
        let Outline { has_backend, mut module_sources, .. } = outline(folder, &repository.config.limits);
        module_sources.sort_unstable();
        module_sources.dedup();
        let sources = module_sources.iter().filter(|source| Source::is_local(source));
        let calls = sources.filter_map(|source| links.real(&path.join(source.replace('\\', "/")).clean()).ok());
        let linked = folder.terraform_files().filter(|entry| entry.kind == Kind::Link);
        Self {
            has_backend,
            calls: calls.filter(|called| *called != path).collect(),
            link_targets: linked.filter_map(|entry| links.real(&path.join(&entry.name)).ok()).collect(),
            path,
        }
    }
}

/// For each candidate, why it is a root, if it is one.
pub(super) fn judge(repository: &Repository, candidates: &[Candidate]) -> Vec<Option<Reason>> {
    let evidence: Vec<_> = candidates.par_iter().map(|found| Evidence::gather(repository, &found.folder)).collect();
    let called: HashSet<_> = evidence.iter().flat_map(|each| &each.calls).collect();
    let link_targets: HashSet<_> = evidence.iter().flat_map(|each| &each.link_targets).collect();
    let reason = |(candidate, evidence): (&Candidate, &Evidence)| {
        let folder = &candidate.folder;
        if folder.terraform_files().all(|entry| link_targets.contains(&evidence.path.join(&entry.name))) {
            None
        } else if evidence.has_backend {
            Some(Reason::Backend)
        } else if folder.has(LOCK_FILE) {
            Some(Reason::LockFile)
        } else if folder.has("terraform.tfstate") || folder.has("terraform.tfstate.d") {
            Some(Reason::StateFile)
        } else {
            let is_module =
                called.contains(&evidence.path) || is_under_modules(candidate, &repository.environment.current_folder);
            (!is_module).then_some(Reason::Uncalled)
        }
    };
    candidates.iter().zip(&evidence).map(reason).collect()
}

/// Names count from the current folder or, outside it, from the path that was searched.
pub(super) fn is_under_modules(candidate: &Candidate, current_folder: &Path) -> bool {
    let path = &candidate.folder.path;
    let levels = path.strip_prefix(current_folder).map_or(candidate.depth, |inside| inside.iter().count());
    path.iter().rev().take(levels).any(|name| name == "modules" || name == "_modules")
}
