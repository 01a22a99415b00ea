//! Git repositories on this machine.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use url::Url;

use crate::{Error, Result};

pub(super) enum Local {
    /// The `.git` of a clone.
    Clone(PathBuf),
    /// Plain files, which another repository may track. Their `config` is never given to git.
    Bare(PathBuf),
}

impl Local {
    /// The repository that git would find at a `file://` address.
    pub fn at(url: &str) -> Result<Self> {
        let written = url.strip_prefix("file://").map(PathBuf::from).filter(|path| path.is_absolute());
        let decoded = || Url::parse(url).ok()?.to_file_path().ok();
        let found = written.and_then(|path| Self::near(&path)).or_else(|| Self::near(&decoded()?));
        found.ok_or_else(|| Error::new(format!("There is no git repository at {url}.")))
    }

    fn near(path: &Path) -> Option<Self> {
        [path.to_owned(), path.with_added_extension("git")].into_iter().find_map(|folder| {
            if folder.join(".git").exists() {
                return Some(Self::Clone(folder.join(".git")));
            }
            folder.join("HEAD").is_file().then_some(Self::Bare(folder))
        })
    }

    pub fn git_folder(&self) -> &Path {
        let (Self::Clone(folder) | Self::Bare(folder)) = self;
        folder
    }
}

/// A repository that has the objects and refs of the one at `bare`, and none of its settings or hooks.
pub(super) fn stand_in(bare: &Path) -> io::Result<TempDir> {
    let folder = TempDir::new()?;
    for name in ["objects", "refs", "packed-refs", "reftable", "shallow"] {
        if bare.join(name).exists() {
            symlink(bare.join(name), folder.path().join(name))?;
        }
    }
    // A copy that was checked out or unpacked has lost its empty folders.
    fs::create_dir_all(folder.path().join("refs"))?;
    fs::copy(bare.join("HEAD"), folder.path().join("HEAD"))?;

    let theirs = fs::read_to_string(bare.join("config")).unwrap_or_default().to_lowercase();
    let mut ours = "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\n".to_owned();
    for format in ["objectformat = sha256\n", "refstorage = reftable\n"] {
        if theirs.contains(format) {
            ours += format;
        }
    }
    fs::write(folder.path().join("config"), ours)?;
    Ok(folder)
}
