//! The disk as a unit's Terraform sees it, and as the functions in Terragrunt's own files do.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use tfwave_core::host::Files;

use super::stack::Stacks;
use super::workdir::{Found, Workdir};
use crate::stage::Ledger;
use tfwave_loader::RootFiles;
use tfwave_loader::disk::{MODULES_FOLDER, Watch};

/// What Terragrunt would put in the working folder, and whatever has been made there.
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
        if self.is_elsewhere(path) {
            return Found::Outside(path.into());
        }
        let top = self.workdir.top;
        let path = self.workdir.path.join(path).clean();
        let found = self.workdir.find(&path);
        let is_made = path.strip_prefix(top).is_ok_and(|name| match &found {
            Found::Copied(original) => Ledger::is_overwritten(top, name, original),
            Found::Absent => path.exists() && Ledger::of(top).is_made(top, name),
            Found::Generated(_) | Found::Outside(_) => false,
        });
        if is_made { Found::Outside(path) } else { found }
    }

    /// The files that were made under the absolute `folder`, bar those that are `known`.
    fn made_under(&self, folder: &Path, max_depth: usize, known: &BTreeSet<String>) -> io::Result<Vec<String>> {
        let top = self.workdir.top;
        let mut names = self.disk.list(&folder.to_string_lossy(), max_depth)?;
        names.retain(|name| !known.contains(name));
        if let Some(inside) = folder.strip_prefix(top).ok().filter(|_| !names.is_empty()) {
            let ledger = Ledger::of(top);
            names.retain(|name| ledger.is_made(top, &inside.join(name)));
        }
        Ok(names)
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
            Found::Copied(path) | Found::Outside(path) => self.disk.read(&path.to_string_lossy()),
            Found::Absent => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn exists(&self, path: &str) -> io::Result<bool> {
        match self.find(path) {
            Found::Generated(_) => Ok(true),
            Found::Copied(path) | Found::Outside(path) => self.disk.exists(&path.to_string_lossy()),
            Found::Absent => Ok(false),
        }
    }

    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>> {
        if self.is_elsewhere(folder) {
            return self.disk.list(folder, max_depth);
        }
        let Workdir { path, top, sources, stacks, watch, .. } = self.workdir;
        let folder = path.join(folder).clean();
        if !folder.starts_with(top) {
            return self.disk.list(&stacks.real(&folder, watch).to_string_lossy(), max_depth);
        }
        let mut names = BTreeSet::new();
        for source in sources {
            // A source may be copied to a folder above the one that is listed, or below it.
            let start = if source.to.starts_with(&folder) { source.to } else { &folder };
            let (Some(original), Ok(way)) = (source.original(start), start.strip_prefix(&folder)) else { continue };
            let Some(depth) = max_depth.checked_sub(way.iter().count()).filter(|&depth| depth > 0) else { continue };
            let listed = self.disk.list(&original.to_string_lossy(), depth)?.into_iter();
            let copied = listed.filter(|name| source.original(&start.join(name)).is_some());
            names.extend(copied.map(|name| way.join(name).to_string_lossy().into_owned()));
        }
        names.extend(self.made_under(&folder, max_depth, &names)?);
        for (file, text) in self.workdir.generated_files() {
            let Some(name) = file.strip_prefix(&folder).ok().and_then(Path::to_str) else { continue };
            match text {
                Some(_) => names.insert(name.to_owned()),
                None => names.remove(name),
            };
        }
        Ok(names.into_iter().collect())
    }
}

/// The disk as it would be if every stack were generated.
#[derive(Clone, Copy)]
pub(crate) struct ConfigFiles<'a> {
    /// Its folder is that of the file whose functions read.
    pub disk: RootFiles<'a>,
    pub stacks: &'a Stacks,
    pub watch: Option<&'a Watch>,
}

impl ConfigFiles<'_> {
    fn real(&self, path: &str) -> String {
        let real = match path.starts_with('~') {
            true => PathBuf::from(path),
            false => self.stacks.real(&Path::new(self.folder()).join(path).clean(), self.watch),
        };
        real.to_string_lossy().into_owned()
    }
}

impl Files for ConfigFiles<'_> {
    fn folder(&self) -> &str {
        self.disk.folder()
    }

    fn home(&self) -> Option<&str> {
        self.disk.home()
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.disk.read(&self.real(path))
    }

    fn exists(&self, path: &str) -> io::Result<bool> {
        self.disk.exists(&self.real(path))
    }

    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>> {
        self.disk.list(&self.real(folder), max_depth)
    }
}
