//! The `local` backend: a file.

mod hold;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

pub(crate) use self::hold::Hold;
use super::DEFAULT_WORKSPACE;
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const FILE_NAME: &str = "terraform.tfstate";

/// A state file that exists, by its real path, so that all the ways to name it are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct File(PathBuf);

impl File {
    /// `None` if there is no such file, which takes one system call to learn.
    pub fn locate(arguments: Arguments<'_>, workspace: &str, folder: &Path) -> Result<Option<Self>, Error> {
        let path = path(arguments, workspace, folder)?;
        let found = match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            // Opening a pipe would wait for ever.
            Ok(metadata) if !metadata.is_file() => Err(io::Error::other("not a regular file")),
            found => found.and_then(|_| fs::canonicalize(&path)),
        };
        found.map(|real| Some(Self(real))).map_err(|error| failure(&error, ErrorKind::Unreadable).at(&path.display()))
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        fs::read(&self.0).map(Some).map_err(|error| failure(&error, ErrorKind::Unreadable))
    }
}

pub fn path(arguments: Arguments<'_>, workspace: &str, folder: &Path) -> Result<PathBuf, Error> {
    arguments.expect("path workspace_dir")?;
    let setting = |name, default: &str| match arguments.exact_text(name)? {
        Some(text) if text.is_empty() => Err(arguments.invalid(name, "cannot be empty")),
        text => Ok(folder.join(text.as_deref().unwrap_or(default))),
    };
    let (path, workspaces) = (setting("path", FILE_NAME)?, setting("workspace_dir", "terraform.tfstate.d")?);
    Ok(if workspace == DEFAULT_WORKSPACE { path } else { workspaces.join(workspace).join(FILE_NAME) })
}

fn failure(error: &io::Error, otherwise: ErrorKind) -> Error {
    let kind = if error.kind() == io::ErrorKind::PermissionDenied { ErrorKind::Denied } else { otherwise };
    Error::new(kind, format!("The system says: {error}."))
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
