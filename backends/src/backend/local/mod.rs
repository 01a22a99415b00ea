//! The `local` backend: a file.

mod hold;

use std::path::{Component, Path, PathBuf};
use std::{fmt, fs, io};

use tfwave_fetch::Memo;

pub(crate) use self::hold::Hold;
use super::{Parts, Workspace};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const FILE_NAME: &str = "terraform.tfstate";
const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";
const MOST_LINKS: u32 = 40;

/// A state file that exists, by its real path, so that all the ways to name it are equal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct File(PathBuf);

impl File {
    /// `None` if there is no such file, which takes one system call to learn.
    pub fn locate(arguments: Arguments<'_>, workspace: Workspace<'_>, folder: &Path) -> Result<Option<Self>, Error> {
        let path = path(arguments, workspace, folder)?;
        let found = match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            // Opening a pipe would wait for ever.
            Ok(metadata) if !metadata.is_file() => Err(io::Error::other("not a regular file")),
            found => found.and_then(|_| fs::canonicalize(&path)),
        };
        found.map(|real| Some(Self(real))).map_err(|error| io_error(&error, ErrorKind::Unreadable).at(&path.display()))
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        fs::read(&self.0).map(Some).map_err(|error| io_error(&error, ErrorKind::Unreadable))
    }
}

pub fn path(arguments: Arguments<'_>, workspace: Workspace<'_>, folder: &Path) -> Result<PathBuf, Error> {
    match workspace.name()? {
        None => setting(arguments, "path", FILE_NAME, folder),
        Some(name) => Ok(setting(arguments, "workspace_dir", WORKSPACES_FOLDER, folder)?.join(name).join(FILE_NAME)),
    }
}

/// Each folder is a workspace, even before it holds a state.
pub fn workspaces(arguments: Arguments<'_>, folder: &Path) -> Result<Vec<String>, Error> {
    let parent = setting(arguments, "workspace_dir", WORKSPACES_FOLDER, folder)?;
    let entries = match fs::read_dir(&parent).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(|error| io_error(&error, ErrorKind::Unreadable).at(&parent.display()))?,
    };
    let folders = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Ok(folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

fn setting(arguments: Arguments<'_>, name: &str, default: &str, folder: &Path) -> Result<PathBuf, Error> {
    arguments.expect("path workspace_dir")?;
    match arguments.exact_text(name)? {
        Some(text) if text.is_empty() => Err(arguments.invalid(name, "cannot be empty")),
        text => Ok(folder.join(text.as_deref().unwrap_or(default))),
    }
}

pub fn parts(real_path: Option<PathBuf>) -> Parts {
    let name = real_path.map(|path| path.to_string_lossy().into_owned());
    Parts { server: Some(String::new()), container: Some(String::new()), shown: name.clone(), name }
}

/// Resolves symbolic links, also on the way to a file that is yet to be written.
#[derive(Default)]
pub(crate) struct RealPaths {
    targets: Memo<PathBuf, Option<PathBuf>>,
}

impl RealPaths {
    /// `None` if the links lead round in a loop.
    pub fn get(&self, path: &Path) -> Option<PathBuf> {
        self.follow(PathBuf::new(), path, &mut { MOST_LINKS })
    }

    fn follow(&self, mut real: PathBuf, path: &Path, links_left: &mut u32) -> Option<PathBuf> {
        for component in path.components().filter(|component| *component != Component::CurDir) {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            if let Some(target) = self.targets.get(&real, || fs::read_link(&real).ok()) {
                *links_left = links_left.checked_sub(1)?;
                real.pop();
                real = self.follow(real, &target, links_left)?;
            }
        }
        Some(real)
    }
}

fn io_error(error: &io::Error, otherwise: ErrorKind) -> Error {
    let kind = if error.kind() == io::ErrorKind::PermissionDenied { ErrorKind::Denied } else { otherwise };
    Error::new(kind, format!("The system says: {error}."))
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
