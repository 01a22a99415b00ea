//! Fetched modules in a root's `.terraform/modules`.
//!
//! Their `path.module` lies there, yet they are read from the cache, and so are *mounted*. A program knows nothing of
//! that and may write beside the module's files, so a module is copied to its place before a program is given its path.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Where Terraform would have put fetched modules, and so what their `path.module` starts with.
pub const MODULES_FOLDER: &str = ".terraform/modules";

/// What `terraform init` has installed.
const MANIFEST: &str = "modules.json";

/// Holds a file for each copy, which names its package. It is apart, so that no archive of the module has it.
const ORIGINS: &str = ".tfwave";

#[derive(Clone, Copy)]
pub(crate) struct Mount<'m> {
    /// The folder that providers run in.
    pub root: &'m Path,
    pub key: &'m str,
    /// In the cache.
    pub package: &'m Path,
}

impl Mount<'_> {
    /// Where the module's files are now.
    pub fn folder(&self) -> PathBuf {
        if self.is_copied() { self.at(self.key) } else { self.package.to_owned() }
    }

    /// Copies the module to its place, instead of any other version. A copy of this version keeps what it has gained.
    pub fn copy(&self) -> io::Result<()> {
        if self.is_copied() {
            return Ok(());
        }
        fs::create_dir_all(self.at(ORIGINS))?;
        // The workspaces of a root share its folder, and so may other runs.
        let lock = File::create(self.at(ORIGINS).join(".lock"))?;
        lock.lock()?;
        if self.is_copied() {
            return Ok(());
        }
        let mut origin = File::create(self.at(ORIGINS).join(self.key))?;
        // The manifest would go on naming the old version. Without the entry, Terraform asks for `init`.
        if let Some(manifest) = self.manifest_without_entry() {
            fs::write(self.at(MANIFEST), manifest.to_string())?;
        }
        let target = self.at(self.key);
        if target.symlink_metadata().is_ok() {
            fs::remove_dir_all(&target)?;
        }
        copy_tree(self.package, &target)?;
        origin.write_all(self.origin())
    }

    /// An entry in the manifest means that Terraform has since put its own copy there.
    fn is_copied(&self) -> bool {
        fs::read(self.at(ORIGINS).join(self.key)).is_ok_and(|origin| origin == self.origin())
            && self.at(self.key).is_dir()
            && self.manifest_without_entry().is_none()
    }

    /// The cache names a package by its commit or checksum, so this is the same on every machine.
    fn origin(&self) -> &[u8] {
        self.package.file_name().unwrap_or_default().as_encoded_bytes()
    }

    /// `None` if it has no entry for this module.
    fn manifest_without_entry(&self) -> Option<Value> {
        let mut manifest: Value = serde_json::from_slice(&fs::read(self.at(MANIFEST)).ok()?).ok()?;
        let entries = manifest.get_mut("Modules")?.as_array_mut()?;
        entries.remove(entries.iter().position(|entry| entry["Key"] == self.key)?);
        Some(manifest)
    }

    fn at(&self, name: &str) -> PathBuf {
        self.root.join(MODULES_FOLDER).join(name)
    }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let target = to.join(entry.file_name());
        if kind.is_dir() {
            copy_tree(&entry.path(), &target)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_what_is_written_there_until_another_version_takes_its_place() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path| folder.path().join(path);
        let copy = |package| {
            fs::create_dir_all(at(package)).unwrap();
            Mount { root: &at("root"), key: "m", package: &at(package) }.copy().unwrap();
        };
        let zip = at("root/.terraform/modules/m/built.zip");
        let manifest = at("root/.terraform/modules/modules.json");
        copy("cache/v1");
        fs::write(&zip, "").unwrap();
        copy("another-cache/v1");
        assert!(zip.exists());
        copy("cache/v2");
        assert!(!zip.exists());

        fs::write(&zip, "").unwrap();
        fs::write(&manifest, r#"{"Modules":[{"Key":"m"},{"Key":"other"}]}"#).unwrap();
        copy("cache/v2");
        assert!(!zip.exists());
        assert_eq!(fs::read_to_string(manifest).unwrap(), r#"{"Modules":[{"Key":"other"}]}"#);
    }
}
