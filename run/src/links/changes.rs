//! The files that differ from a git commit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_fetch::WorkTree;
use tfwave_loader::Repository;

#[derive(Default)]
pub struct Changes {
    /// Absolute paths, in which only the last name may be a link. A submodule counts as one file.
    pub paths: BTreeSet<PathBuf>,
    pub bases: Vec<Base>,
}

/// The merge base in one git repository.
pub struct Base {
    pub top: PathBuf,
    pub commit: String,
}

impl Changes {
    /// What was added, edited or deleted since the merge base of `reference` and `HEAD`, committed or not, in the git
    /// repositories that hold `folders`.
    pub fn since(repository: &Repository, reference: &str, folders: &[PathBuf]) -> Result<Self, Box<Diagnostic>> {
        let tops = folders.iter().map(|folder| {
            WorkTree::top_of(folder)
                .ok_or_else(|| refusal(format!("{} is not in a git work tree.", repository.name_of(folder))))
        });
        let unlisted = |said| refusal(format!("git cannot list the changes: {said}"));
        let mut changes = Self::default();
        for top in tops.collect::<Result<BTreeSet<_>, _>>()? {
            let work_tree = WorkTree::open(&repository.environment, top.clone()).map_err(unlisted)?;
            let commit = merge_base(&work_tree, reference)?;
            changes.paths.extend(work_tree.changed_since(&commit).map_err(unlisted)?);
            changes.bases.push(Base { top, commit });
        }
        Ok(changes)
    }

    /// The changed paths at or below `folder`.
    pub(super) fn under<'c>(&'c self, folder: &'c Path) -> impl Iterator<Item = &'c Path> {
        self.paths.range(folder.to_owned()..).map(PathBuf::as_path).take_while(move |path| path.starts_with(folder))
    }
}

fn merge_base(work_tree: &WorkTree, reference: &str) -> Result<String, Box<Diagnostic>> {
    let base = work_tree.run(&["merge-base", "--end-of-options", reference, "HEAD"]).map_err(|said| {
        let hint = "A shallow clone may need more history, as from `git fetch --unshallow`.";
        refusal(format!("git finds no merge base of {reference} and HEAD. {said} {hint}").replace("  ", " "))
    })?;
    Ok(String::from_utf8_lossy(base.trim_ascii()).into_owned())
}

fn refusal(detail: String) -> Box<Diagnostic> {
    Diagnostic::error(Code::CannotFindChanges, detail).into()
}
