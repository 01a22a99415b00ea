//! A record of what a root looks at on disk, whether or not it is there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Watch(Mutex<Watched>);

/// Paths are absolute, and may pass through links.
#[derive(Default)]
pub struct Watched {
    pub files: BTreeSet<PathBuf>,
    /// Folders whose files are listed, each with how many levels down.
    pub trees: BTreeSet<(PathBuf, usize)>,
    /// Folders whose Terraform files are read.
    pub modules: BTreeSet<PathBuf>,
    /// The wrapped roots whose outputs are read, each with the block that does so.
    pub dependencies: BTreeMap<PathBuf, String>,
    /// Why the root may read any other file.
    pub doubt: Option<String>,
}

impl Watch {
    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn file(&self, path: &Path) {
        self.watched().files.insert(path.to_owned());
    }

    pub fn tree(&self, folder: &Path, depth: usize) {
        self.watched().trees.insert((folder.to_owned(), depth));
    }

    pub fn module(&self, folder: &Path) {
        self.watched().modules.insert(folder.to_owned());
    }

    pub fn dependency(&self, folder: &Path, block: String) {
        self.watched().dependencies.entry(folder.to_owned()).or_insert(block);
    }

    pub fn doubt(&self, why: String) {
        self.watched().doubt.get_or_insert(why);
    }

    pub fn take(&self) -> Watched {
        std::mem::take(&mut self.watched())
    }
}
