//! The folder that runs share. An entry appears whole or not at all, and is replaced only if it is damaged or out of date.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{Error, Result};

pub(crate) struct Cache(pub Option<PathBuf>);

/// A file name that stands for `text`, which may hold secrets or any characters.
pub(crate) fn key(text: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

impl Cache {
    pub fn path(&self, entry: &str) -> Result<PathBuf> {
        let folder =
            self.0.as_ref().ok_or_else(|| Error::new("There is no cache folder: set TFWAVE_CACHE_DIR or HOME."))?;
        Ok(folder.join(entry))
    }

    /// The folder `entry`. If it is not whole, one run alone calls `fill` on an empty folder that then takes its place.
    pub fn folder(&self, entry: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.current_folder(entry, |_| true, fill)
    }

    /// Like [`Self::folder`], but one that is whole is filled again unless it `is_current`.
    pub fn current_folder(
        &self,
        entry: &str,
        is_current: impl Fn(&Path) -> bool,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let path = self.path(entry)?;
        let is_fit = || is_whole(&path) && is_current(&path);
        if is_fit() {
            return Ok(path);
        }
        let _lock = self.lock(entry)?;
        if !is_fit() {
            // Its name is fixed, so what a killed run left behind is cleared by the next.
            let partial = path.with_added_extension("partial");
            let _ = fs::remove_dir_all(&partial);
            fs::create_dir(&partial).map_err(Error::of_io("create", &partial))?;
            let filled = fill(&partial).and_then(|()| install(&partial, &path).map_err(Error::of_io("create", &path)));
            filled.inspect_err(|_| drop(fs::remove_dir_all(&partial)))?;
        }
        Ok(path)
    }

    /// Waits until no other thread or run is working on `entry`, and keeps them out until the file is dropped.
    pub fn lock(&self, entry: &str) -> Result<File> {
        let path = self.path(entry)?.with_added_extension("lock");
        create_parent(&path)?;
        let file = File::create(&path).map_err(Error::of_io("write to the cache at", &path))?;
        file.lock().map_err(Error::of_io("lock", &path))?;
        Ok(file)
    }

    /// A folder for files that have no name.
    pub fn scratch(&self) -> Result<PathBuf> {
        create_parent(&self.path("unnamed")?).map(Path::to_owned)
    }

    /// The inverse of [`Self::path`].
    pub fn entry_at<'p>(&self, path: &'p Path) -> Option<&'p str> {
        path.strip_prefix(self.0.as_ref()?).ok()?.to_str()
    }

    /// A small record that a later run may replace. One that is missing or unreadable is worked out again.
    pub fn recall(&self, entry: &str) -> Option<String> {
        fs::read_to_string(self.path(entry).ok()?).ok()
    }

    /// Stores a record if it can: a read-only cache costs time, and nothing else.
    pub fn remember(&self, entry: &str, text: &str) {
        let write = || {
            let path = self.path(entry).ok()?;
            let mut file = tempfile::NamedTempFile::new_in(create_parent(&path).ok()?).ok()?;
            file.write_all(text.as_bytes()).ok()?;
            file.persist(path).ok()
        };
        write();
    }
}

/// The size and path of each file in a folder.
type Inventory = Vec<(u64, String)>;

/// Whether `folder` still has its files. After a crash or a cleaner of old files it may not, and a module that had
/// lost one would be planned as if those resources were to go.
pub(crate) fn is_whole(folder: &Path) -> bool {
    let text = fs::read(folder.with_added_extension("files")).unwrap_or_default();
    let is_kept = |(size, name): &(u64, String)| folder.join(name).metadata().is_ok_and(|file| file.len() == *size);
    serde_json::from_slice(&text).is_ok_and(|files: Inventory| folder.is_dir() && files.iter().all(is_kept))
}

/// Puts `partial` in the place of `folder`, with an inventory beside it.
fn install(partial: &Path, folder: &Path) -> io::Result<()> {
    let mut files = Inventory::new();
    for entry in WalkDir::new(partial) {
        let entry = entry?;
        // The archive provider writes zips into a module's folder, perhaps over ones that came with it.
        let name =
            entry.path().strip_prefix(partial).ok().and_then(Path::to_str).filter(|name| !name.ends_with(".zip"));
        if let Some(name) = name.filter(|_| entry.file_type().is_file()) {
            files.push((entry.metadata()?.len(), name.to_owned()));
        }
    }
    _ = (fs::remove_dir_all(folder), fs::remove_file(folder));
    fs::write(folder.with_added_extension("files"), serde_json::to_vec(&files)?)?;
    fs::rename(partial, folder)
}

/// Private modules lie below, so the folders are for their owner alone.
fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(parent)
        .map_err(Error::of_io("write to the cache at", parent))?;
    Ok(parent)
}
