//! The folder that Terragrunt would run Terraform in, without making it: generated files, over the unit's own,
//! over those of its source.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use path_clean::PathClean;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::host::Files;
use tfwave_core::limits::Limits;
use walkdir::WalkDir;

use crate::disk::{Entry, Folder, Kind, Watch, is_terraform_name, read_source};
use crate::load::{LOCK_FILE, MODULES_FOLDER, RootFiles};

#[derive(Clone, Copy)]
pub(crate) struct Workdir<'a> {
    /// Where it would be.
    pub path: &'a Path,
    pub unit: &'a Path,
    /// The root module's folder, and how far below the top of the copied package that lies.
    pub source: &'a Path,
    pub depth: usize,
    /// A later file wins. One with no text is removed.
    pub generated: &'a [(&'a str, Option<&'a str>)],
    pub watch: Option<&'a Watch>,
    pub limits: &'a Limits,
}

enum Found<'a> {
    Generated(&'a str),
    Disk(PathBuf),
}

impl<'a> Workdir<'a> {
    /// One at `path` with only the unit's own files.
    pub fn unsourced(path: &'a Path, unit: &'a Path, limits: &'a Limits) -> Self {
        Self { path, unit, source: unit, depth: 0, generated: &[], watch: None, limits }
    }

    /// `path` from the working folder, if it lies in the package.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let path = self.path.join(path).clean();
        path.starts_with(self.path.ancestors().nth(self.depth)?).then(|| pathdiff::diff_paths(path, self.path))?
    }

    /// The folder on disk from which the relative `path` leads to its file.
    pub fn base_of(&self, path: &Path) -> &'a Path {
        if path.starts_with("..") || self.unit == self.source {
            return self.source;
        }
        let own = self.unit.join(path);
        self.watch.into_iter().for_each(|watch| watch.file(&own));
        if own.symlink_metadata().is_ok() { self.unit } else { self.source }
    }

    fn find(&self, path: &Path) -> Found<'a> {
        let found = match self.relative(path) {
            None => self.path.join(path).clean(),
            Some(path) => match self.generated.iter().rfind(|(name, _)| Path::new(name) == path) {
                Some((_, Some(text))) => return Found::Generated(text),
                Some((_, None)) => self.path.join(".removed").join(path),
                None => self.base_of(&path).join(path).clean(),
            },
        };
        self.watch.into_iter().for_each(|watch| watch.file(&found));
        Found::Disk(found)
    }

    pub fn has(&self, path: &Path) -> bool {
        !matches!(self.find(path), Found::Disk(path) if !path.exists())
    }

    pub fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>> {
        match self.find(path) {
            Found::Generated(text) => Ok(text.to_owned()),
            Found::Disk(path) => read_source(&path, name, self.limits),
        }
    }

    pub fn listing(&self) -> io::Result<Folder> {
        let mut kinds = BTreeMap::new();
        for folder in [self.source, self.unit] {
            let copied = Folder::list(folder.to_owned(), self.limits)?.entries.into_iter();
            let copied = copied.filter(|entry| !entry.is_hidden() || entry.name == LOCK_FILE);
            kinds.extend(copied.map(|entry| (entry.name, entry.kind)));
        }
        Ok(self.with_generated(kinds))
    }

    /// The generated files alone.
    pub fn generated_listing(&self) -> Folder {
        self.with_generated(BTreeMap::new())
    }

    fn with_generated(&self, mut kinds: BTreeMap<OsString, Kind>) -> Folder {
        for (name, text) in self.generated.iter().filter(|(name, _)| !name.contains('/')) {
            _ = if text.is_some() {
                kinds.insert(name.into(), Kind::File)
            } else {
                kinds.remove(Path::new(name).as_os_str())
            };
        }
        let entries = kinds.into_iter().map(|(name, kind)| Entry { name, kind }).collect();
        Folder::assembled(self.source.to_owned(), entries, |name| self.read_text(Path::new(name), name))
    }

    /// Where the local state at `path` lies. Terragrunt would copy one in the unit's folder over any other.
    pub fn state_path(&self, path: &Path) -> PathBuf {
        let own = self.unit.join(path).clean();
        if own.starts_with(self.unit) && own.exists() { own } else { self.path.join(path).clean() }
    }

    /// The folder of the lock file, if there is one.
    pub fn lock_folder(&self) -> Option<&'a Path> {
        Some(self.base_of(Path::new(LOCK_FILE))).filter(|_| self.has(Path::new(LOCK_FILE)))
    }

    pub fn stage(&self) -> Stage {
        // Generated configuration may hold credentials, and no provider reads it.
        let generated = self.generated.iter().filter(|(name, _)| !is_terraform_name(name));
        Stage {
            unit: self.unit.to_owned(),
            source: self.source.to_owned(),
            depth: self.depth,
            generated: generated.filter_map(|&(name, text)| Some((name.into(), text?.to_owned()))).collect(),
        }
    }
}

/// The disk as a unit's Terraform sees it.
#[derive(Clone, Copy)]
pub(crate) struct UnitFiles<'a> {
    pub workdir: Workdir<'a>,
    /// Its folder is the working folder.
    pub disk: RootFiles<'a>,
}

impl<'a> UnitFiles<'a> {
    /// Whether `path` is left to the plain rules: it is in the home folder, or in a fetched module.
    fn is_elsewhere(&self, path: &str) -> bool {
        path.starts_with('~')
            || self.workdir.relative(Path::new(path)).is_some_and(|path| path.starts_with(MODULES_FOLDER))
    }

    fn find(&self, path: &str) -> Found<'a> {
        if self.is_elsewhere(path) { Found::Disk(path.into()) } else { self.workdir.find(Path::new(path)) }
    }
}

impl Files for UnitFiles<'_> {
    fn folder(&self) -> &str {
        self.disk.folder()
    }

    fn home(&self) -> Option<&str> {
        self.disk.home()
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        match self.find(path) {
            Found::Generated(text) => Ok(text.into()),
            Found::Disk(path) => self.disk.read(&path.to_string_lossy()),
        }
    }

    fn exists(&self, path: &str) -> io::Result<bool> {
        match self.find(path) {
            Found::Generated(_) => Ok(true),
            Found::Disk(path) => self.disk.exists(&path.to_string_lossy()),
        }
    }

    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>> {
        let Workdir { unit, source, generated, .. } = self.workdir;
        let Some(inside) = self.workdir.relative(Path::new(folder)).filter(|_| !self.is_elsewhere(folder)) else {
            return self.disk.list(folder, max_depth);
        };
        let mut names = Vec::new();
        for base in [source, unit].into_iter().take(if inside.starts_with("..") { 1 } else { 2 }) {
            names.extend(self.disk.list(&base.join(&inside).to_string_lossy(), max_depth)?);
        }
        // Terragrunt copies no hidden file.
        names.retain(|name| !name.split('/').any(|part| part.starts_with('.')));
        for (name, text) in generated {
            let Some(name) = Path::new(name).strip_prefix(&inside).ok().and_then(Path::to_str) else { continue };
            names.retain(|other| other != name);
            names.extend(text.map(|_| name.to_owned()));
        }
        Ok(names)
    }
}

/// What it takes to make a unit's working folder, for a provider that opens files.
pub struct Stage {
    unit: PathBuf,
    source: PathBuf,
    depth: usize,
    generated: Vec<(PathBuf, String)>,
}

impl Stage {
    /// The working folder, if the top of the package is at `top`.
    pub fn folder_in(&self, top: &Path) -> PathBuf {
        let names = self.source.iter().count();
        top.iter().chain(self.source.iter().skip(names.saturating_sub(self.depth))).collect()
    }

    /// Copies the root module, into which a provider may write, and links to the rest of the package.
    pub fn write(&self, top: &Path) -> io::Result<()> {
        let folder = self.folder_in(top);
        fs::create_dir_all(&folder)?;
        for from in [&self.source, &self.unit] {
            let is_copied = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
            for entry in
                WalkDir::new(from).follow_links(true).min_depth(1).into_iter().filter_entry(is_copied).flatten()
            {
                let to = folder.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
                match entry.file_type() {
                    kind if kind.is_dir() => fs::create_dir_all(to)?,
                    kind if kind.is_file() => _ = fs::copy(entry.path(), to)?,
                    _ => {}
                }
            }
        }
        for (name, text) in &self.generated {
            fs::create_dir_all(folder.join(name.parent().unwrap_or(name)))?;
            fs::write(folder.join(name), text)?;
        }
        for (real, staged) in self.source.ancestors().zip(folder.ancestors()).skip(1).take(self.depth) {
            for entry in fs::read_dir(real)?.flatten().filter(|entry| !staged.join(entry.file_name()).exists()) {
                symlink(entry.path(), staged.join(entry.file_name()))?;
            }
        }
        Ok(())
    }
}
