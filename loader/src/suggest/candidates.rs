//! The files of variables and of backend settings that lie in and above the roots.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use walkdir::{DirEntry, WalkDir};

use super::needs::{is_automatic, names_in};

/// As in `env/prod/eu/terraform.tfvars`.
const DEEPEST: usize = 4;

const VARIABLE_ENDINGS: [&str; 2] = [".tfvars", ".tfvars.json"];
const BACKEND_ENDINGS: [&str; 4] = [".tfbackend", ".hcl", ".conf", ".config"];
/// What marks a file that is kept in place of one that git ignores.
const EXAMPLE_MARKS: [&str; 5] = ["example", "sample", "dist", "template", "tmpl"];
const PASSED_OVER: [&str; 8] =
    ["modules", "_modules", "example", "examples", "test", "tests", "vendor", "node_modules"];

/// Words for a file that is meant for every environment.
const SHARED_WORDS: [&str; 7] = ["all", "base", "common", "default", "defaults", "global", "globals"];
/// Words that say what kind of file it is, and not whose.
const PLAIN_WORDS: [&str; 17] = [
    "auto",
    "backend",
    "backends",
    "conf",
    "config",
    "env",
    "environments",
    "envs",
    "hcl",
    "json",
    "state",
    "terraform",
    "tfbackend",
    "tfvars",
    "variables",
    "vars",
    "workspaces",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Variables,
    Backend,
}

pub(super) struct Candidate {
    /// The folder that it was found from, which is a root or lies above one. From the top.
    pub layer: PathBuf,
    /// From `layer`.
    pub path: String,
    /// The example that stands for the file, if only that exists. From `layer`.
    pub example: Option<String>,
    pub names: BTreeSet<String>,
}

impl Candidate {
    pub fn is(&self, kind: Kind) -> bool {
        let has_variables = VARIABLE_ENDINGS.iter().any(|ending| self.path.ends_with(ending));
        match kind {
            Kind::Variables => has_variables,
            Kind::Backend => !has_variables || self.path.contains("backend") || self.path.contains("state"),
        }
    }

    /// The parts of its path that may name an environment or a root.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let words = self.path.split(['/', '.']).map(|word| {
            let bare = ["backend-", "backend_"].iter().find_map(|start| word.strip_prefix(start));
            bare.or_else(|| ["-backend", "_backend"].iter().find_map(|end| word.strip_suffix(end))).unwrap_or(word)
        });
        words.filter(|word| !PLAIN_WORDS.contains(word) && !SHARED_WORDS.contains(word))
    }

    /// Whether its name says nothing of where it applies, so that others may be laid over it.
    pub fn is_shared(&self) -> bool {
        self.words().next().is_none()
    }

    pub fn is_common(&self) -> bool {
        self.path.split(['/', '.']).any(|word| SHARED_WORDS.contains(&word))
    }
}

/// Searches each folder once. Paths start at the top.
pub(super) struct Finder<'f> {
    top: &'f Path,
    roots: HashSet<PathBuf>,
    /// The roots, and the folders above them.
    layers: HashSet<PathBuf>,
    found: HashMap<PathBuf, Vec<Rc<Candidate>>>,
}

impl<'f> Finder<'f> {
    pub fn new(top: &'f Path, roots: HashSet<PathBuf>) -> Self {
        let layers = roots.iter().flat_map(|root| root.ancestors()).map(Path::to_owned).collect();
        Self { top, roots, layers, found: HashMap::new() }
    }

    /// The files in `layer`, and in those of its subfolders that lead to no root.
    pub fn in_layer(&mut self, layer: &Path) -> Vec<Rc<Candidate>> {
        if !self.found.contains_key(layer) {
            self.found.insert(layer.to_owned(), self.search(layer));
        }
        self.found[layer].clone()
    }

    fn search(&self, layer: &Path) -> Vec<Rc<Candidate>> {
        let folder = self.top.join(layer);
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_layer = || entry.path().strip_prefix(self.top).is_ok_and(|path| self.layers.contains(path));
            // Further down, `test` is more likely an environment.
            let is_unrelated = entry.depth() == 1 && PASSED_OVER.contains(&&*name);
            !name.starts_with('.') && !(entry.file_type().is_dir() && (is_unrelated || is_layer()))
        };
        let entries = WalkDir::new(&folder).min_depth(1).max_depth(DEEPEST).sort_by_file_name().into_iter();
        let candidate = |entry: DirEntry| {
            let found = entry.path().strip_prefix(&folder).ok()?.to_str()?;
            let path = without_example_mark(found);
            let is_values = VARIABLE_ENDINGS.iter().chain(&BACKEND_ENDINGS).any(|ending| path.ends_with(ending));
            let is_read_already = self.roots.contains(layer) && entry.depth() == 1 && is_automatic(found);
            let example = (path != found).then(|| found.to_owned());
            let is_outdone = example.is_some() && folder.join(&path).exists();
            (is_values && !is_read_already && !is_outdone && entry.path().is_file())
                .then(|| Rc::new(Candidate { layer: layer.to_owned(), path, example, names: names_in(entry.path()) }))
        };
        entries.filter_entry(is_searched).flatten().filter_map(candidate).collect()
    }
}

/// `common.tfvars` for `common.tfvars.example` or `common.example.tfvars`.
fn without_example_mark(path: &str) -> String {
    let parts = path.split('.').enumerate().filter(|(at, part)| *at == 0 || !EXAMPLE_MARKS.contains(part));
    parts.map(|(_, part)| part).collect::<Vec<_>>().join(".")
}
