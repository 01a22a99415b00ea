//! The changed files that may sway a root's plan in a way that evaluating it does not show.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;
use tfwave_core::compare::Contacts;
use tfwave_core::host::Files;
use tfwave_core::value::{Refinement, Unknown, Value};
use tfwave_loader::disk::{LOCK_FILE, MODULES_FOLDER, Watch, Watched, is_terraform_name};
use tfwave_loader::{Loaded, Repository, Route, VERSION_FILES};

use super::base::is_submodule;
use crate::digest::digest;
use crate::links::{Changes, Tracer, is_path_argument, may_be_any_path, may_be_in_repository};

/// The files that only tools other than providers read, by how their names end.
const FOR_OTHER_TOOLS: [&str; 12] = [
    ".gitattributes",
    ".gitignore",
    ".tfbackend",
    ".tflint.hcl",
    ".tftest.hcl",
    ".tfvars",
    ".tfvars.json",
    "CODEOWNERS",
    LOCK_FILE,
    "terragrunt.hcl",
    "terragrunt.stack.hcl",
    "tfwave.toml",
];

pub(super) struct ChangedFiles<'c> {
    pub tracer: Tracer<'c>,
    now: &'c Repository,
    /// Those that are not Terraform's code.
    others: Vec<&'c Path>,
    /// Every name on the way to one of `others`.
    names: HashSet<&'c OsStr>,
}

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

pub(super) fn is_code(path: &Path) -> bool {
    is_terraform_name(name_of(path))
}

/// Whether a provider might open `path` without being told of it.
fn is_fit_to_open(path: &Path) -> bool {
    let name = name_of(path);
    !name.ends_with(b".md") && !FOR_OTHER_TOOLS.iter().any(|ending| name.ends_with(ending.as_bytes()))
}

impl<'c> ChangedFiles<'c> {
    pub fn new(now: &'c Repository, changes: &'c Changes, tracer: Tracer<'c>) -> Self {
        let others: Vec<_> = changes.paths.iter().map(PathBuf::as_path).filter(|path| !is_code(path)).collect();
        Self { tracer, now, names: others.iter().flat_map(|path| path.iter()).collect(), others }
    }

    /// Whether anything has changed but Terraform's code.
    pub fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    /// `first`, and how many more there are of `count`.
    fn some(&self, first: &Path, count: usize) -> String {
        match count {
            0 | 1 => self.now.name_of(first),
            _ => format!("{} and {} more", self.now.name_of(first), count - 1),
        }
    }

    /// Some of the changed files that are not Terraform's code and are `wanted`, if there are any.
    pub fn some_others(&self, wanted: impl Fn(&Path) -> bool) -> Option<String> {
        let mut matching = self.others.iter().filter(|path| wanted(path));
        let first = matching.next()?;
        Some(self.some(first, 1 + matching.count()))
    }

    /// The doubts about the files by which a change reaches the root at a position, but for each that `was_read`,
    /// whose effect has been compared.
    pub fn unread(&self, root: usize, was_read: impl Fn(&PathBuf) -> bool) -> Vec<String> {
        let mut doubts = Vec::new();
        let mut beside = Vec::new();
        for (route, path) in self.tracer.files_of(root) {
            let name = || self.now.name_of(path);
            match route {
                _ if is_submodule(path) => doubts.push(format!("the submodule {} has changed", name())),
                _ if VERSION_FILES.iter().any(|(name, _)| path.ends_with(name)) => {
                    doubts.push(format!("{} has changed, which may choose another release", name()));
                }
                Route::Own | Route::Module | Route::Config => {}
                _ if was_read(path) => {}
                Route::Beside => beside.extend(is_fit_to_open(path).then_some(path)),
                Route::Link => doubts.push(format!("it reads a state beside {}, which has changed", name())),
                _ => doubts.push(opened(&name())),
            }
        }
        doubts.extend(beside.first().map(|first| opened(&self.some(first, beside.len()))));
        doubts
    }

    /// The doubts about the files that the root's arguments name, or may name. `watch` is that of `loaded`.
    pub fn named(&self, folder: &Path, loaded: &Loaded<'_>, watch: &Watch, contacts: &Contacts<'_>) -> Vec<String> {
        let mut has_unknown_path = false;
        for &(name, value) in &contacts.handed_on {
            let value = value.bare();
            if is_path_argument(name) {
                for path in [value].into_iter().chain(value.children().iter().map(|child| child.bare())) {
                    has_unknown_path |= may_be_any_path(path);
                    if let Some(path) = path.as_str().filter(|path| may_be_in_repository(self.now, path)) {
                        _ = loaded.files.list(path, usize::MAX);
                    }
                }
            }
            if self.has_others() {
                self.look_at_words(loaded, value);
            }
        }
        let mut doubts: Vec<_> = self.changed(&watch.take()).iter().map(|it| opened(&self.now.name_of(it))).collect();
        if let Some(files) = self.some_others(|_| contacts.reads_unknown_file) {
            doubts.push(format!("it reads a file whose path is unknown, which may be {files}"));
        } else if let Some(files) = self.some_others(|path| has_unknown_path && is_fit_to_open(path)) {
            doubts.push(format!("a provider is given a path that is unknown, which may be {files}"));
        }
        if let Some(module) = contacts.missing_modules.first()
            && let Some(files) = self.some_others(|path| path.starts_with(folder) && is_fit_to_open(path))
        {
            doubts.push(format!("the source of {module} is not to be had, and it may read {files}"));
        }
        doubts
    }

    /// Looks for each word in `value` that may be the path of a changed file, such as a script's in a command.
    fn look_at_words(&self, loaded: &Loaded<'_>, value: Value<'_>) {
        for_each_word(value, &mut |word| {
            let is_changed_name = Path::new(word).file_name().is_some_and(|name| self.names.contains(name));
            if is_changed_name && may_be_in_repository(self.now, word) {
                _ = loaded.files.list(word, usize::MAX);
            }
        });
    }

    /// The doubts about the files that the root's arguments name in a fetched module or a unit's working folder, which
    /// may differ though git has seen no change to them.
    pub fn in_packages(&self, revisions: [&Loaded<'_>; 2], is_unit: bool, contacts: &Contacts<'_>) -> Vec<String> {
        if !is_unit && revisions[0].mounts == revisions[1].mounts {
            return Vec::new();
        }
        let is_in_package =
            |path: &str| path.contains(MODULES_FOLDER) || is_unit && may_be_in_repository(self.now, path);
        let mut paths = BTreeSet::new();
        for &(name, value) in &contacts.handed_on {
            let is_path = is_path_argument(name);
            paths.extend(value.bare().as_str().filter(|path| is_path && is_in_package(path)).map(|path| (path, true)));
            for_each_word(value, &mut |word| {
                // A script may read what lies beside it.
                let folder = word.rsplit_once('/').filter(|(folder, _)| !is_path && folder.contains(MODULES_FOLDER));
                paths.extend(is_in_package(word).then_some((folder.map_or(word, |it| it.0), is_path)));
            });
        }
        let differs = |&(path, with_code): &(&str, bool)| {
            let [before, after] = revisions.map(|loaded| contents(loaded.files, path, with_code));
            before != after
        };
        paths.into_iter().filter(differs).map(|(path, _)| opened(path)).collect()
    }

    /// The changed files among those that were looked at.
    pub fn changed(&self, watched: &Watched) -> BTreeSet<PathBuf> {
        self.tracer.files_among(watched)
    }
}

/// Visits each text in `value`, and each word of one, that may be a path. An unknown text counts as far as it is known.
fn for_each_word<'a>(value: Value<'a>, visit: &mut dyn FnMut(&'a str)) {
    let text = match value.bare() {
        Value::Str(text) => *text,
        Value::Unknown(Unknown { refinement: Refinement::Prefix(start), .. }) => {
            start.rsplit_once('/').map_or("", |it| it.0)
        }
        other => return other.children().iter().for_each(|&child| for_each_word(child, visit)),
    };
    let words = text.split(|it: char| it.is_whitespace() || "\"'=;,()<>|&".contains(it));
    [text].into_iter().chain(words).filter(|word| word.contains(['/', '.'])).for_each(visit);
}

/// The name and digest of the file at `path`, or of each file under it. Terraform's own count only `with_code`.
fn contents(files: &dyn Files, path: &str, with_code: bool) -> BTreeSet<(String, String)> {
    let mut names = files.list(path, usize::MAX).unwrap_or_default();
    names.retain(|name| with_code || !is_code(Path::new(name)) && is_fit_to_open(Path::new(name)));
    let paths = names.iter().map(|name| format!("{path}/{name}")).chain([path.to_owned()]);
    let digest_of = |path: String| match files.read(&path) {
        Ok(bytes) => Some((path, digest([bytes]))),
        // One that is too large to read is taken to differ.
        Err(error) if error.kind() == ErrorKind::FileTooLarge => Some((path, format!("{files:p}"))),
        Err(_) => None,
    };
    paths.filter_map(digest_of).collect()
}

fn opened(files: &str) -> String {
    format!("a provider may open {files}, which has changed")
}
