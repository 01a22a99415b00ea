//! The two hashes that lock files hold: `zh:` of a release's zip, and `h1:` of the files in it.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::Providers;
use crate::{Error, Result, cache, digest};

/// A smaller file is hashed as quickly as its hash is looked up.
const WORTH_REMEMBERING_BYTES: u64 = 1 << 20;

impl Providers {
    /// Whether `allowed` holds a hash of the package in `folder`, or is empty.
    pub(super) fn is_allowed(&self, folder: &Path, zip_sha256: Option<&str>, allowed: &[String]) -> Result<bool> {
        let has = |scheme: &str, hash: &str| allowed.iter().any(|each| each.strip_prefix(scheme) == Some(hash));
        let package = (folder.to_owned(), zip_sha256.map(str::to_owned));
        Ok(allowed.is_empty()
            || zip_sha256.is_some_and(|hash| has("zh:", hash))
            || has("h1:", &self.folder_hashes.get(&package, || self.folder_hash(folder))?))
    }

    /// Go's `dirhash`: the hash of a sorted list of the files' hashes and names.
    fn folder_hash(&self, folder: &Path) -> Result<String> {
        let mut files = Vec::new();
        for entry in WalkDir::new(folder).min_depth(1) {
            let entry = entry.map_err(io_error(folder))?;
            if !entry.file_type().is_dir() {
                let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().into_owned();
                files.push((name, self.file_hash(entry.path())?));
            }
        }
        files.sort();
        let list: String = files.iter().map(|(name, hash)| format!("{hash}  {name}\n")).collect();
        Ok(BASE64_STANDARD.encode(Sha256::digest(list)))
    }

    /// The SHA-256 of a file. That of a large one is remembered for as long as the file is untouched.
    pub(super) fn file_hash(&self, path: &Path) -> Result<String> {
        let file = fs::metadata(path).map_err(Error::of_io("read", path))?;
        if !file.is_file() {
            return Err(Error::new(format!("{} is not a regular file.", path.display())));
        }
        let hash =
            || File::open(path).and_then(|file| digest::of_file::<Sha256>(&file)).map_err(Error::of_io("read", path));
        if file.len() < WORTH_REMEMBERING_BYTES {
            return hash();
        }
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        let record =
            format!("hashes/{}", cache::key(format!("{} {} {} {times:?}", file.dev(), file.ino(), file.len())));
        self.file_hashes.get(&record, || match self.context.cache.recall(&record).filter(|hash| hash.len() == 64) {
            Some(hash) => Ok(hash),
            None => hash().inspect(|hash| self.context.cache.remember(&record, hash)),
        })
    }
}

fn io_error(folder: &Path) -> impl FnOnce(walkdir::Error) -> Error {
    move |error| Error::of_io("read", folder)(error.into())
}
