//! Telling the files that were made in a working folder from mere copies, which may be out of date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use memchr::memmem;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use tfwave_loader::disk::check_regular;

/// Terragrunt leaves one of these in each folder that it copies.
const MANIFESTS: [&str; 3] =
    [".terragrunt-module-manifest", ".terragrunt-source-manifest", ".terragrunt-stack-manifest"];

/// The copies that tfwave has put in one folder. Between runs, only those that were since overwritten or deleted.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// By the path from the top of the folder.
    pub copies: BTreeMap<String, Copied>,
    /// Whether hooks have prepared the folder.
    pub is_prepared: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Copied {
    /// Of what was copied.
    pub digest: u64,
    /// Whether there was no such file before.
    pub is_new: bool,
}

impl Ledger {
    /// It lies out of the way of a module that reads or archives its whole folder.
    fn path(top: &Path) -> PathBuf {
        top.with_added_extension("tfwave")
    }

    /// Without one, every file that the source has is copied afresh.
    pub fn of(top: &Path) -> Self {
        fs::read(Self::path(top)).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    pub fn save(&self, top: &Path) -> io::Result<()> {
        let path = Self::path(top);
        if self.copies.is_empty() && !self.is_prepared {
            return remove(&path);
        }
        // Those who read it take no lock.
        let next = path.with_added_extension("next");
        fs::write(&next, serde_json::to_vec(self)?)?;
        fs::rename(next, path)
    }

    /// Whether the file at `name` in `top`, which the source does not have, was made there.
    pub fn is_made(&self, top: &Path, name: &Path) -> bool {
        let path = top.join(name);
        let is_bookkeeping = |part: &str| part == ".git" || part == ".terraform" || part.starts_with(".terragrunt-");
        match self.copies.get(&*name.to_string_lossy()) {
            _ if name.iter().any(|part| part.to_str().is_some_and(is_bookkeeping)) => false,
            Some(copied) => digest_of(&path).is_some_and(|digest| digest != copied.digest),
            None => !is_in_manifest(&path) && !is_checked_out(top, name),
        }
    }

    /// Whether the copy of `original` at `name` in `top` has been written over, while the original stayed as it was.
    pub fn is_overwritten(top: &Path, name: &Path, original: &Path) -> bool {
        let path = top.join(name);
        let stamp = |path: &Path| fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
        if stamp(&path).is_none_or(|copy| Some(copy) == stamp(original)) {
            return false;
        }
        let ledger = Self::of(top);
        let copied = ledger.copies.get(&*name.to_string_lossy()).filter(|_| !ledger.is_prepared);
        copied.is_some_and(|it| digest_of(original) == Some(it.digest) && digest_of(&path) != Some(it.digest))
    }
}

/// Whether Terragrunt's list of what it copied into a folder has the file at `path`.
pub(crate) fn is_in_manifest(path: &Path) -> bool {
    // The list is binary, and ends each path with a zero.
    let entry = [b"/", path.file_name().unwrap_or_default().as_encoded_bytes(), b"\0"].concat();
    MANIFESTS.iter().any(|manifest| holds(&path.with_file_name(manifest), &entry))
}

/// Whether `top` is a source that Terragrunt cloned, with a file at `name`.
fn is_checked_out(top: &Path, name: &Path) -> bool {
    // Git's index has each path between its length and a zero.
    let name = name.as_os_str().as_encoded_bytes();
    holds(&top.join(".git/index"), &[&(name.len() as u16).to_be_bytes(), name, b"\0"].concat())
}

fn holds(file: &Path, entry: &[u8]) -> bool {
    check_regular(file).and_then(|_| fs::read(file)).is_ok_and(|bytes| memmem::find(&bytes, entry).is_some())
}

pub(crate) fn digest(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

pub(crate) fn digest_of(path: &Path) -> Option<u64> {
    check_regular(path).and_then(|_| fs::read(path)).ok().map(|bytes| digest(&bytes))
}

/// Removes the file at `path`, if there is one.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
