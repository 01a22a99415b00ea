//! A stand-in for a root's folder as `terraform init` would have left it.
//!
//! `path.module` of a fetched module is `.terraform/modules/KEY`, which planning never writes. A provider that is given
//! such a path runs in a view: links to everything in and above the root, and a copy of the module. What applying writes
//! must last, so it puts the module in the root's own folder instead.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use memchr::memmem;
use parking_lot::Mutex;

const MODULES: &str = ".terraform/modules";

/// A file in an installed module, which names the folder that it is a copy of.
const ORIGIN: &str = ".tfwave-origin";

/// A `KEY` under `.terraform/modules`, and the folder that it stands for.
pub type Mount = (String, PathBuf);

/// The mounts whose paths occur in a request.
pub fn mentioned(mounts: &[Mount], request: &[u8]) -> Vec<Mount> {
    let is_mentioned = |(key, _): &&Mount| memmem::find(request, format!("{MODULES}/{key}").as_bytes()).is_some();
    mounts.iter().filter(is_mentioned).cloned().collect()
}

/// Builds the view of the absolute `root` under `base`, unless it is there, and returns the root's place in it.
pub fn build(base: &Path, root: &Path, mounts: &[Mount]) -> io::Result<PathBuf> {
    let root = root.canonicalize()?;
    let inside = |real: &Path| base.join(real.strip_prefix("/").unwrap_or(real));
    if base.exists() {
        return Ok(inside(&root));
    }
    let modules = root.join(MODULES);
    fs::create_dir_all(inside(&modules))?;
    // Copied, because providers write there too, and other roots use the same module.
    let mut missing = mounts.iter().filter(|mount| !is_installed(&root, mount));
    missing.try_for_each(|(key, folder)| copy(folder, &inside(&modules).join(key)))?;
    let entries = modules.ancestors().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    for real in entries.map(|entry| entry.path()).filter(|real| !inside(real).exists()) {
        symlink(&real, inside(&real))?;
    }
    Ok(inside(&root))
}

/// Copies `mounts` into the root's own `.terraform/modules`, in place of any other versions.
pub fn install(root: &Path, mounts: &[Mount]) -> io::Result<()> {
    // The workspaces of one root share its folder.
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _installing = INSTALLING.lock();
    for (key, folder) in mounts.iter().filter(|mount| !is_installed(root, mount)) {
        let target = root.join(MODULES).join(key);
        if target.symlink_metadata().is_ok() {
            // Terraform's list would go on naming the old version. Without it, Terraform asks for `init`.
            _ = fs::remove_file(target.with_file_name("modules.json"));
            fs::remove_dir_all(&target)?;
        }
        copy(folder, &target)?;
        fs::write(target.join(ORIGIN), folder.as_os_str().as_encoded_bytes())?;
    }
    Ok(())
}

fn is_installed(root: &Path, (key, folder): &Mount) -> bool {
    fs::read(root.join(MODULES).join(key).join(ORIGIN))
        .is_ok_and(|origin| origin == folder.as_os_str().as_encoded_bytes())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, target) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            copy(&entry.path(), &target)?;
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
    fn an_installed_module_keeps_what_is_written_there_until_its_version_changes() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path| folder.path().join(path);
        ["v1", "v2"].into_iter().for_each(|version| fs::create_dir(at(version)).unwrap());
        let install = |version| install(&at("root"), &[("m".into(), at(version))]).unwrap();
        let files = ["root/.terraform/modules/m/built.zip", "root/.terraform/modules/modules.json"].map(at);
        install("v1");
        files.iter().for_each(|file| fs::write(file, "").unwrap());
        install("v1");
        assert!(files.iter().all(|file| file.exists()));
        install("v2");
        assert!(!files.iter().any(|file| file.exists()));
    }

    #[test]
    fn a_view_has_the_modules_and_the_roots_surroundings() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path| folder.path().join(path);
        for path in ["repo/root/own", "repo/shared/file", "cache/m/script"] {
            fs::create_dir_all(at(path).parent().unwrap()).unwrap();
            fs::write(at(path), path).unwrap();
        }
        let mounts = [("m".into(), at("cache/m")), ("other".into(), at("missing"))];
        let view = build(&at("view"), &at("repo/root"), &mentioned(&mounts, b".terraform/modules/m/script")).unwrap();
        let read = |path| fs::read_to_string(view.join(path)).unwrap();
        assert_eq!(
            ["own", "../shared/file", ".terraform/modules/m/script"].map(read),
            ["repo/root/own", "repo/shared/file", "cache/m/script"]
        );
        fs::write(view.join(".terraform/modules/m/built.zip"), "").unwrap();
        assert!(!at("cache/m/built.zip").exists() && !at("repo/root/.terraform").exists());
    }
}
