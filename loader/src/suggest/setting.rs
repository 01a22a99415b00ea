//! What one piece of evidence gives a root.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Where a setting comes from. Entries are written in this order, and later ones win.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Basis {
    #[default]
    Files,
    Atlantis,
    Digger,
    Terramate,
    ReadsWorkspace,
    NeedsTofu,
}

/// The keys of a `[[settings]]` entry, but for `match`. Texts are as they will be written, with their placeholders.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting {
    pub basis: Basis,
    /// It is commented out, for the user to choose.
    pub is_optional: bool,
    /// How far from the top its files' folder is, so that the files nearest to a root win.
    pub layer: usize,
    /// Among the files of one folder, the shared ones come first.
    pub is_specific: bool,
    /// How many of the first names of the root's path its texts use, by way of [`level`].
    pub captures: usize,
    pub workspaces: Vec<String>,
    pub is_tofu: bool,
    pub var_files: Vec<String>,
    pub vars: BTreeMap<String, String>,
    pub backend_files: Vec<String>,
    pub backend: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
    pub after: BTreeSet<String>,
}

impl Setting {
    pub fn new(basis: Basis) -> Self {
        Self { basis, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::new(self.basis)
    }

    /// Adds the keys of an entry that would come next, and has the same patterns and workspaces.
    pub fn absorb(&mut self, later: Self) {
        self.is_tofu |= later.is_tofu;
        self.var_files.extend(later.var_files);
        self.vars.extend(later.vars);
        self.backend_files.extend(later.backend_files);
        self.backend.extend(later.backend);
        self.env.extend(later.env);
        self.after.extend(later.after);
    }
}

/// The placeholder for the name at `depth` in a root's path.
pub(super) fn level(depth: usize) -> String {
    format!("{{level{}}}", depth + 1)
}

/// `text`, written so that nothing in it is taken for a placeholder.
pub(super) fn literal(text: &str) -> String {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$?\{[A-Za-z][A-Za-z0-9_]*\}").expect("the pattern is valid"));
    let escape = |found: &regex::Captures<'_>| match &found[0] {
        kept if kept.starts_with('$') => kept.to_owned(),
        braced => format!("{{{braced}}}"),
    };
    PLACEHOLDER.replace_all(text, escape).into_owned()
}

/// The text for `path`, which starts at the top.
pub(super) fn from_top(path: &Path) -> String {
    format!("{{top}}/{}", literal(&path.to_string_lossy()))
}

/// The text for `path`, with a placeholder wherever `workspace` is a whole name or a part of one between dots.
pub(super) fn for_any_workspace(path: &str, workspace: &str) -> String {
    let general = |piece: &str| match piece.strip_prefix(workspace) {
        Some(end @ ("" | "/" | ".")) => format!("{{workspace}}{end}"),
        _ => literal(piece),
    };
    path.split_inclusive(['/', '.']).map(general).collect()
}

/// Joins the settings that differ only in their workspaces.
pub(super) fn across_workspaces(settings: impl IntoIterator<Item = Setting>) -> impl Iterator<Item = Setting> {
    let mut joined: BTreeMap<Setting, BTreeSet<String>> = BTreeMap::new();
    for mut setting in settings {
        let workspaces = std::mem::take(&mut setting.workspaces);
        joined.entry(setting).or_default().extend(workspaces);
    }
    joined.into_iter().map(|(setting, names)| Setting { workspaces: names.into_iter().collect(), ..setting })
}
