//! The disk as one root sees it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use memchr::memmem;
use path_clean::PathClean;
use tfwave_core::arena::Arena;
use tfwave_core::host::Files;
use tfwave_core::limits::Limit;

use super::{Loaded, Repository};
use crate::disk::{Disk, Kind, MODULES_FOLDER, Mount, Watch, check_regular};

#[derive(Clone, Copy)]
pub struct RootFiles<'a> {
    disk: &'a Disk,
    folder: &'a Path,
    folder_text: &'a str,
    home: Option<&'a str>,
    mounts: &'a [(&'a str, &'a str)],
    watch: Option<&'a Watch>,
    largest_file: u64,
}

impl<'a> RootFiles<'a> {
    pub fn new(
        arena: &Arena<'a>,
        repository: &'a Repository,
        folder: &'a Path,
        mounts: &'a [(&'a str, &'a str)],
    ) -> Self {
        let largest_file = arena.limits()[Limit::DataFileSize] as u64;
        Self {
            folder,
            folder_text: arena.normalized(&folder.to_string_lossy()),
            disk: &repository.disk,
            home: repository.environment.home(),
            mounts,
            watch: None,
            largest_file,
        }
    }

    pub fn watched(self, watch: Option<&'a Watch>) -> Self {
        Self { watch, ..self }
    }

    /// Like Terraform, takes `..` out of the text of `path` before the disk sees it.
    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let path = match path.strip_prefix('~') {
            None => PathBuf::from(path),
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                format!("{}{rest}", self.home.ok_or_else(|| io::Error::other("HOME is not set"))?).into()
            }
            Some(_) => return Err(io::Error::other("only your own home folder can be written with ~")),
        };
        let path = self.folder.join(path.clean());
        let path = self.in_package(&path).unwrap_or(path);
        if let Some(watch) = self.watch {
            watch.file(&path);
        }
        Ok(path)
    }

    fn in_package(&self, path: &Path) -> Option<PathBuf> {
        let mut names = path.strip_prefix(self.folder).ok()?.strip_prefix(MODULES_FOLDER).ok()?.iter();
        let mount = self.mounts.binary_search_by_key(&names.next()?.to_str()?, |(key, _)| key).ok()?;
        let (key, package) = self.mounts[mount];
        Some(Mount { root: self.folder, key, package: Path::new(package) }.folder().join(names.as_path()))
    }
}

impl Loaded<'_> {
    /// A function that copies to the working `folder` each fetched module whose path occurs in some bytes.
    pub fn installer(&self, folder: PathBuf) -> impl Fn(&[u8]) -> Result<(), String> + use<> {
        let own = |&(key, package): &(&str, &str)| (key.to_owned(), PathBuf::from(package));
        let mounts: Vec<_> = self.mounts.iter().map(own).collect();
        move |bytes| {
            let paths = memmem::find_iter(bytes, MODULES_FOLDER).take_while(|_| !mounts.is_empty());
            for rest in paths.filter_map(|at| bytes[at + MODULES_FOLDER.len()..].strip_prefix(b"/")) {
                for (key, package) in mounts.iter().filter(|(key, _)| rest.starts_with(key.as_bytes())) {
                    let copied = Mount { root: &folder, key, package }.copy();
                    copied.map_err(|error| format!("{MODULES_FOLDER}/{key} cannot be written: {error}."))?;
                }
            }
            Ok(())
        }
    }
}

impl Files for RootFiles<'_> {
    fn folder(&self) -> &str {
        self.folder_text
    }

    fn home(&self) -> Option<&str> {
        self.home
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let path = self.resolve(path)?;
        let path = self.disk.locate(&path)?;
        if check_regular(&path)? > self.largest_file {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        fs::read(path)
    }

    fn exists(&self, path: &str) -> io::Result<bool> {
        match check_regular(&self.disk.locate(&self.resolve(path)?)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            checked => checked.map(|_| true),
        }
    }

    /// Like Terraform, passes over what cannot be listed.
    fn list(&self, folder: &str, max_depth: usize) -> io::Result<Vec<String>> {
        let folder = self.resolve(folder)?;
        if let Some(watch) = self.watch {
            watch.tree(&folder, max_depth);
        }
        let files = self.disk.walk(&folder, max_depth, |_| true).into_iter().filter(|(_, kind)| *kind == Kind::File);
        Ok(files.map(|(name, _)| name.to_string_lossy().into_owned()).collect())
    }
}
