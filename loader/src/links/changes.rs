//! The files that differ from a git commit.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tfwave_core::diagnostic::Diagnostic;

use crate::Repository;

/// Absolute paths, in which only the last name may be a link. A submodule counts as one file.
#[derive(Default)]
pub struct Changes(pub(super) BTreeSet<PathBuf>);

impl Changes {
    /// What was added, edited or deleted since the merge base of `reference` and `HEAD`, committed or not, in the git
    /// repositories that hold `folders`.
    pub fn since(repository: &Repository, reference: &str, folders: &[PathBuf]) -> Result<Self, Box<Diagnostic>> {
        let tops = folders.iter().map(|folder| {
            let top = git(repository, folder, &["rev-parse", "--show-toplevel"])
                .map_err(|said| refusal(format!("{} is not in a git work tree: {said}", repository.name_of(folder))))?;
            Ok(PathBuf::from(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top))))
        });
        let mut changes = Self::default();
        for top in tops.collect::<Result<BTreeSet<_>, Box<Diagnostic>>>()? {
            let base =
                git(repository, &top, &["merge-base", "--end-of-options", reference, "HEAD"]).map_err(|said| {
                    let hint = "A shallow clone may need more history, as from `git fetch --unshallow`.";
                    refusal(
                        format!("git finds no merge base of {reference} and HEAD. {said} {hint}").replace("  ", " "),
                    )
                })?;
            let base = String::from_utf8_lossy(base.trim_ascii());
            let tracked = ["diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", &base, "--"];
            for arguments in [&tracked[..], &["ls-files", "-z", "--others", "--exclude-standard"]] {
                let names = git(repository, &top, arguments)
                    .map_err(|said| refusal(format!("git cannot list the changes: {said}")))?;
                let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
                changes.0.extend(names.map(|name| top.join(OsStr::from_bytes(name))));
            }
        }
        Ok(changes)
    }

    /// The changed paths at or below `folder`.
    pub(super) fn under<'c>(&'c self, folder: &'c Path) -> impl Iterator<Item = &'c Path> {
        self.0.range(folder.to_owned()..).map(PathBuf::as_path).take_while(move |path| path.starts_with(folder))
    }
}

fn refusal(detail: String) -> Box<Diagnostic> {
    Diagnostic::error("Cannot find the changes", detail).into()
}

/// What git prints, or else its complaint.
fn git(repository: &Repository, folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    // A hook's variables are relative to another folder, and its index may hold only part of the work.
    let is_kept = |(name, _): &(&String, _)| !matches!(name.as_str(), "GIT_DIR" | "GIT_WORK_TREE" | "GIT_INDEX_FILE");
    let mut command = Command::new("git");
    command.current_dir(folder).env_clear().envs(repository.environment.variables.iter().filter(is_kept));
    let output = command.arg("--no-optional-locks").args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("git cannot be run: {error}."))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
    }
}
