//! The roots that a change reaches.
//!
//! Only the repository as it is now is surveyed. That is enough: if a plan differs from the old one, then the first
//! thing that it reads differently is something that it still reads, or still looks for.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hashbrown::HashSet;
use rayon::prelude::*;
use tfwave_fetch::Memo;
use tfwave_loader::disk::{LOCK_FILE, Watched, is_terraform_name};
use tfwave_loader::{Affected, Route};
use walkdir::WalkDir;

use super::{Changes, Graph, PLACING_ADVICE};

/// Enough to see why a root is in.
const REASONS_KEPT: usize = 20;

/// Follows changed files to the roots that read them.
pub struct Tracer<'t> {
    graph: &'t Graph<'t>,
    changes: &'t Changes,
    /// The same paths, since nearly every path that is looked up is not among them.
    changed: HashSet<&'t OsStr>,
    /// For each root.
    files: Vec<OnceLock<Vec<(Route, PathBuf)>>>,
    /// What [`Self::in_tree`] finds, since many roots share a module.
    trees: Memo<(PathBuf, usize), Vec<(PathBuf, PathBuf)>>,
}

impl<'t> Tracer<'t> {
    pub fn new(graph: &'t Graph<'t>, changes: &'t Changes) -> Self {
        let changed = changes.paths.iter().map(|path| path.components().as_path().as_os_str()).collect();
        Self { graph, changes, changed, files: vec![OnceLock::new(); graph.roots.len()], trees: Memo::default() }
    }

    /// For each root, why the changes reach it. Uses the current rayon pool.
    pub fn affected(&self) -> Vec<Vec<Affected>> {
        let graph = self.graph;
        let mut reasons: Vec<_> = (0..graph.roots.len()).into_par_iter().map(|root| self.direct(root)).collect();
        let mut downstream = vec![Vec::new(); reasons.len()];
        for (root, links) in graph.links.iter().enumerate() {
            links.iter().for_each(|link| downstream[link.upstream].push(root));
        }
        let mut reached: VecDeque<_> = (0..reasons.len()).filter(|&root| !reasons[root].is_empty()).collect();
        let mut blank_reads: Vec<_> = graph.blank_reads.iter().collect();
        let mut blank_owners = HashSet::new();
        let cause = format!("it may read the state of an affected root. {PLACING_ADVICE}");
        while let Some(upstream) = reached.pop_front() {
            let state = &graph.surveys[upstream].state;
            let met = blank_reads.extract_if(.., |(read, _)| read.may_be(state));
            let mut in_doubt: Vec<usize> = met.flat_map(|(_, readers)| readers).copied().collect();
            if state.is_blank() && blank_owners.insert(state) {
                in_doubt.extend(graph.possible_readers(state));
            }
            for root in in_doubt {
                if reasons[root].is_empty() {
                    reasons[root].push(Affected { route: Route::Doubt, cause: cause.clone() });
                    reached.push_back(root);
                }
            }
            for &root in &downstream[upstream] {
                reached.extend(reasons[root].is_empty().then_some(root));
                reasons[root].push(Affected { route: Route::Link, cause: graph.roots[upstream].label() });
            }
        }
        for reasons in &mut reasons {
            reasons.sort_unstable();
            reasons.dedup();
            reasons.truncate(REASONS_KEPT);
        }
        reasons
    }

    fn direct(&self, root: usize) -> Vec<Affected> {
        let found = self.files_of(root);
        let doubt = self.graph.surveys[root]
            .watched
            .doubt
            .clone()
            .filter(|_| found.is_empty() && !self.changes.paths.is_empty());
        let reasons =
            found.iter().map(|(route, path)| Affected { route: *route, cause: self.graph.repository.name_of(path) });
        reasons.chain(doubt.map(|cause| Affected { route: Route::Doubt, cause })).collect()
    }

    /// The changed files that the root at a position is known to read, sorted, each with the first way in which it does.
    pub fn files_of(&self, root: usize) -> &[(Route, PathBuf)] {
        self.files[root].get_or_init(|| self.find_files(root))
    }

    fn find_files(&self, root: usize) -> Vec<(Route, PathBuf)> {
        let repository = self.graph.repository;
        let survey = &self.graph.surveys[root];
        let watched = &survey.watched;
        let folder = &self.graph.roots[root].folder;
        let mut found: Vec<(Route, PathBuf)> = Vec::new();
        for module in &watched.modules {
            let route = if module == folder { Route::Own } else { Route::Module };
            found.extend(self.on_the_way(module).into_iter().map(|path| (route, path)));
            for (name, changed) in self.in_tree(module, if survey.has_plugins { usize::MAX } else { 1 }) {
                if name.iter().count() == 1 && is_loaded(&name, route) {
                    found.push((route, changed));
                } else if survey.has_plugins && self.may_be_opened(module, &name) {
                    found.push((Route::Beside, changed));
                }
            }
        }
        for (tree, depth) in &watched.trees {
            found.extend(self.in_tree(tree, *depth).into_iter().map(|(_, changed)| (Route::File, changed)));
        }
        // A local state that no root owns may be that of a root which the change took away.
        let orphans = survey.remote_states.iter().filter(|read| self.graph.owners_of(&read.state).is_empty());
        for folder in orphans.filter_map(|read| read.state.file()?.parent()) {
            found.extend(self.in_tree(folder, 1).into_iter().map(|(_, changed)| (Route::Link, changed)));
        }
        let mut read = |route, file: &Path| found.extend(self.on_the_way(file).into_iter().map(|path| (route, path)));
        watched.files.iter().for_each(|file| read(Route::File, file));
        repository.config.paths.iter().for_each(|file| read(Route::Config, file));

        found.sort_by(|a, b| (&a.1, a.0).cmp(&(&b.1, b.0)));
        found.dedup_by(|a, b| a.1 == b.1);
        found
    }

    /// The changed files among those that were `watched`, bar the Terraform files of modules.
    pub fn files_among(&self, watched: &Watched) -> BTreeSet<PathBuf> {
        let listed =
            watched.trees.iter().flat_map(|(tree, depth)| self.in_tree(tree, *depth)).map(|(_, changed)| changed);
        watched.files.iter().flat_map(|file| self.on_the_way(file)).chain(listed).collect()
    }

    /// The changes to what `path` names, and to each link or submodule that leads to it.
    fn on_the_way(&self, path: &Path) -> Vec<PathBuf> {
        let mut passed = self.graph.repository.links.trail(path);
        passed.retain(|path| self.changed.contains(path.as_os_str()));
        passed
    }

    /// Each change at most `depth` levels below `folder`, through any links, with its path from there.
    fn in_tree(&self, folder: &Path, depth: usize) -> Vec<(PathBuf, PathBuf)> {
        self.trees.get(&(folder.to_owned(), depth), || {
            let mut found = Vec::new();
            let mut add = |name: &Path, is_link: bool| {
                let path = folder.join(name);
                let real = self.graph.real(&path);
                let below = self
                    .changes
                    .under(&real)
                    .filter_map(|changed| Some((name.join(changed.strip_prefix(&real).ok()?), changed.to_owned())));
                found.extend(below.filter(|(name, _)| name.iter().count() <= depth));
                found.extend(
                    self.on_the_way(&path).into_iter().filter(|_| is_link).map(|changed| (name.to_owned(), changed)),
                );
            };
            add(Path::new(""), false);
            let is_ours = |entry: &walkdir::DirEntry| {
                !matches!(entry.file_name().to_str(), Some(".git" | ".terraform" | ".terragrunt-cache"))
            };
            for entry in
                WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(depth).into_iter().filter_entry(is_ours)
            {
                // A link that leads nowhere is an error, and what it led to may be what was deleted.
                let link = match &entry {
                    Ok(entry) => entry.path_is_symlink().then(|| entry.path()),
                    Err(error) => error.path(),
                };
                if let Some(name) = link.and_then(|link| link.strip_prefix(folder).ok()) {
                    add(name, true);
                }
            }
            found
        })
    }

    /// Anything below a module may be, but for prose, Terraform's own files, and what belongs to another root.
    fn may_be_opened(&self, module: &Path, name: &Path) -> bool {
        let folders = name.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let is_in_other_root = |folder| self.graph.by_folder.contains_key(&self.graph.real(&module.join(folder)));
        name.extension().is_none_or(|extension| extension != "md")
            && !name.file_name().is_some_and(|name| is_terraform_name(name.as_encoded_bytes()))
            && !folders.into_iter().any(is_in_other_root)
    }
}

/// Whether a file called `name` counts without being named. Only a root has variables and a lock file, but a
/// Terragrunt unit takes them from its source too.
fn is_loaded(name: &Path, route: Route) -> bool {
    let text = name.to_string_lossy();
    let stem = text.strip_suffix(".json").unwrap_or(&text);
    is_terraform_name(&*text)
        || stem == "terraform.tfvars"
        || stem.ends_with(".auto.tfvars")
        || route == Route::Own && [LOCK_FILE, tfwave_terragrunt::FILE].contains(&stem)
}
