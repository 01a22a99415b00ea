//! Git's ignore rules, as they stand in one folder of a walk.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use tfwave_fetch::Memo;

use crate::disk::Folder;

/// The nearest file's rules first.
#[derive(Clone, Default)]
pub(super) struct Ignored(Option<Arc<(Gitignore, Ignored)>>);

impl Ignored {
    pub fn covers(&self, folder: &Path) -> bool {
        std::iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref())
            .map(|(rules, _)| rules.matched(folder, true))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }

    /// The rules inside `folder`, given those around it.
    pub fn inside(&self, folder: &Folder) -> Self {
        self.enter(&folder.path, |name| folder.has(name))
    }

    fn enter(&self, folder: &Path, has: impl Fn(&str) -> bool) -> Self {
        let outer = if has(".git") { Self::default().with(folder, ".git/info/exclude") } else { self.clone() };
        if has(".gitignore") { outer.with(folder, ".gitignore") } else { outer }
    }

    /// Like git, passes over a file that cannot be read and lines that mean nothing.
    fn with(self, folder: &Path, file: &str) -> Self {
        let path = folder.join(file);
        let mut builder = GitignoreBuilder::new(folder);
        if path.is_file() {
            builder.add(path);
        }
        match builder.build() {
            Ok(rules) if !rules.is_empty() => Self(Some(Arc::new((rules, self)))),
            _ => self,
        }
    }
}

/// The rules that folders above a walk's start impose on it.
#[derive(Default)]
pub(super) struct Ancestors(Memo<OsString, Option<Ignored>>);

impl Ancestors {
    /// Rules count from the top of the git work tree or, outside one, from `current_folder`.
    pub fn rules_around(&self, folder: &Path, current_folder: &Path) -> Option<Ignored> {
        let parent = folder.parent()?;
        self.0.get(parent.as_os_str(), || {
            let has = |name: &str| parent.join(name).exists();
            let outer = if has(".git") { Some(Ignored::default()) } else { self.rules_around(parent, current_folder) };
            Some(outer.or_else(|| (parent == current_folder).then(Ignored::default))?.enter(parent, has))
        })
    }
}
