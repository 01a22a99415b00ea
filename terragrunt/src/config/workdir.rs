//! The folder that Terragrunt would run Terraform in, without making it: generated files, over the unit's own,
//! over those of its source.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use path_clean::PathClean;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::limits::Limits;

use super::stack::Stacks;
use crate::stage::{CopyRules, Ledger, Stage, StagedSource, is_in_manifest};
use tfwave_loader::disk::{Entry, Folder, Kind, LOCK_FILE, Watch, is_terraform_name, place_after};

#[derive(Clone, Copy)]
pub(crate) struct Workdir<'a> {
    /// Where it would be.
    pub path: &'a Path,
    /// The top of the copied package: `path`, or a folder above it.
    pub top: &'a Path,
    pub unit: &'a Path,
    /// A later one wins.
    pub sources: &'a [Source<'a>],
    /// By the path from the working folder. A later file wins. One with no text is removed.
    pub generated: &'a [(&'a str, Option<&'a str>)],
    pub stacks: &'a Stacks,
    pub watch: Option<&'a Watch>,
    pub limits: &'a Limits,
}

/// A folder that Terragrunt would copy.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub folder: &'a Path,
    pub to: &'a Path,
    /// Without them, all of it.
    pub rules: Option<CopyRules<&'a [&'a str]>>,
    /// For a folder into which a stack was once generated, whose files of that time no longer count.
    pub skips_copies: bool,
}

pub(crate) enum Found<'a> {
    Generated(&'a str),
    /// The original of a file that would be copied.
    Copied(PathBuf),
    Absent,
    /// It lies outside the package, whether or not it exists.
    Outside(PathBuf),
}

impl Source<'_> {
    /// The original of what would be at the absolute `path`, if that would come from here. It need not exist.
    pub fn original(&self, path: &Path) -> Option<PathBuf> {
        let name = path.strip_prefix(self.to).ok()?;
        let original: PathBuf = self.folder.iter().chain(name).collect();
        let is_stale = self.skips_copies && original.is_file() && is_in_manifest(&original);
        (self.rules.is_none_or(|rules| rules.admit(name)) && !is_stale).then_some(original)
    }
}

impl<'a> Workdir<'a> {
    /// One at `path` with no files.
    pub fn empty(path: &'a Path, unit: &'a Path, stacks: &'a Stacks, limits: &'a Limits) -> Self {
        Self { path, top: path, unit, sources: &[], generated: &[], stacks, watch: None, limits }
    }

    /// The folder as it is on disk, once hooks have had their way with it.
    pub fn on_disk(self, arena: &Arena<'a>) -> Self {
        let whole = Source { folder: self.top, to: self.top, rules: None, skips_copies: false };
        Self { sources: arena.slice(&[whole]), generated: &[], ..self }
    }

    /// `path` from the working folder, if it lies in the package.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let path = self.path.join(path).clean();
        path.starts_with(self.top).then(|| pathdiff::diff_paths(path, self.path))?
    }

    /// The originals that exist of what would be at `path`, strongest first.
    pub fn originals(&self, path: &Path) -> impl Iterator<Item = PathBuf> + use<'a> {
        let Self { watch, stacks, .. } = *self;
        let path = self.path.join(path).clean();
        let candidates = self.sources.iter().rev().filter_map(move |source| source.original(&path));
        candidates.filter(move |original| {
            if let Some(watch) = watch {
                watch.file(original);
            }
            stacks.disk.has_entry(original)
        })
    }

    /// The generated files, each by its absolute path.
    pub(crate) fn generated_files(&self) -> impl DoubleEndedIterator<Item = (PathBuf, Option<&'a str>)> + use<'a> {
        let folder = self.path;
        self.generated.iter().map(move |&(name, text)| (folder.join(name).clean(), text))
    }

    pub(crate) fn find(&self, path: &Path) -> Found<'a> {
        let path = self.path.join(path).clean();
        match self.generated_files().rfind(|(name, _)| *name == path) {
            Some((_, text)) => text.map_or(Found::Absent, Found::Generated),
            None if path.starts_with(self.top) => self.originals(&path).next().map_or(Found::Absent, Found::Copied),
            None => Found::Outside(self.stacks.real(&path, self.watch)),
        }
    }

    pub fn has(&self, path: &Path) -> bool {
        match self.find(path) {
            Found::Generated(_) => true,
            Found::Copied(path) | Found::Outside(path) => self.stacks.disk.exists(&path),
            Found::Absent => false,
        }
    }

    pub fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>> {
        match self.find(path) {
            Found::Generated(text) => Ok(text.to_owned()),
            Found::Copied(path) | Found::Outside(path) => self.stacks.disk.read_source(&path, name, self.limits),
            Found::Absent => {
                let detail = format!("There is no file {name} among those that Terragrunt would copy or generate.");
                Err(Diagnostic::error(Code::UnreadableFile, detail).at(place_after(name, "")).into())
            }
        }
    }

    /// The one folder on disk that has just the Terraform files of the module at `path`, if there is such a one.
    pub fn plain_module(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.path.join(path).clean();
        let mut originals = self.originals(path);
        let original = originals.next().filter(|_| originals.next().is_none())?;
        let is_thinned = |it: &Source<'_>| it.skips_copies || it.rules.is_some_and(|rules| rules.excludes_any());
        // What hooks have prepared may change again within the run.
        let is_plain = original != folder
            && !self.sources.iter().any(is_thinned)
            && !self.generated_files().any(|(name, _)| name.parent() == Some(&folder));
        is_plain.then_some(original)
    }

    /// The files of the module at `path`.
    pub fn listing(&self, path: &Path) -> io::Result<Folder> {
        let folder = self.path.join(path).clean();
        let mut kinds = BTreeMap::new();
        let mut first = None;
        for source in self.sources {
            let Some(original) = source.original(&folder) else { continue };
            if let Some(watch) = self.watch {
                watch.module(&original);
            }
            let entries = match Folder::list(&self.stacks.disk, original.clone(), self.limits) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                listed => listed?.entries,
            };
            first.get_or_insert(original);
            let is_copied = |it: &Entry| it.name != ".terraform" && source.original(&folder.join(&it.name)).is_some();
            kinds.extend(entries.into_iter().filter(is_copied).map(|entry| (entry.name, entry.kind)));
        }
        for (file, text) in self.generated_files().filter(|(file, _)| file.parent() == Some(&folder)) {
            let name = file.file_name().unwrap_or_default();
            match text {
                Some(_) => kinds.insert(name.to_owned(), Kind::File),
                None => kinds.remove(name),
            };
        }
        if first.is_none() && kinds.is_empty() {
            return Err(io::Error::new(io::ErrorKind::NotFound, "there is no such folder"));
        }
        let entries = kinds.into_iter().map(|(name, kind)| Entry { name, kind }).collect();
        Ok(Folder::assembled(first.unwrap_or(folder), entries, |name| self.read_text(&path.join(name), name)))
    }

    /// Where the local state at `path` lies. Terragrunt would copy one in the unit's folder over any other.
    pub fn state_path(&self, path: &Path) -> PathBuf {
        let own = self.unit.join(path).clean();
        if own.starts_with(self.unit) && own.exists() { own } else { self.path.join(path).clean() }
    }

    /// Whether hooks have prepared the folder for a plan, here or on a machine that it was copied from.
    pub fn is_prepared(top: &Path) -> bool {
        Ledger::of(top).is_prepared
    }

    /// The folder of the lock file, if there is one.
    pub fn lock_folder(&self, arena: &Arena<'a>) -> Option<&'a Path> {
        let lock_file = self.originals(Path::new(LOCK_FILE)).next()?;
        Some(Path::new(arena.str(&lock_file.parent()?.to_string_lossy())))
    }

    /// Generated configuration may hold credentials, and no provider reads it, so only one `with_hooks` has it.
    /// One that `is_for_hooks` keeps the changes that they made to the copies.
    pub fn stage(&self, with_hooks: bool, is_for_hooks: bool) -> Stage {
        let inside = |path: &Path| path.strip_prefix(self.top).ok().map(Path::to_owned);
        let sources = self.sources.iter().map(|source| StagedSource {
            folder: source.folder.to_owned(),
            to: inside(source.to).unwrap_or_default(),
            rules: source.rules.map(|rules| rules.to_owned()),
            skips_copies: source.skips_copies,
        });
        let is_wanted =
            |file: &Path| with_hooks || !is_terraform_name(file.file_name().unwrap_or_default().as_encoded_bytes());
        let generated = self.generated_files().filter(|(file, _)| is_wanted(file));
        Stage {
            top: self.top.to_owned(),
            anchor: self.top.to_owned(),
            folder: self.path.to_owned(),
            sources: sources.collect(),
            generated: generated.filter_map(|(file, text)| Some((inside(&file)?, text.map(str::to_owned)))).collect(),
            is_for_hooks,
            unit: self.stacks.stage(self.unit).map(Box::new),
            lease: OnceLock::new(),
        }
    }
}
