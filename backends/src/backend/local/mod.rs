//! The `local` backend: a file.

mod locked_file;

use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs, io};

use tfwave_fetch::{Fetcher, Memo};

use self::locked_file::LockedFile;
use super::{Backend, Config, Lock, Parts, Snapshot, Version};
use crate::error::{Error, ErrorKind};

const FILE_NAME: &str = "terraform.tfstate";
const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";
const MOST_LINKS: u32 = 40;

/// Files are equal if their real paths are, however they were named. All that do not exist are equal too.
pub(crate) struct File {
    path: PathBuf,
    /// `None` if there is no such file.
    real: Option<PathBuf>,
}

impl Backend for File {
    const NAMES: &[&str] = &["local"];
    const IS_ON_SERVER: bool = false;

    type Progress = Option<LockedFile>;

    fn address(config: &Config<'_>) -> Parts {
        let file = path(config).ok();
        let real = file.as_deref().and_then(|path| config.shared.get::<RealPaths>().get(path));
        let name = real.map(|path| path.to_string_lossy().into_owned());
        Parts { server: Some(String::new()), container: Some(String::new()), shown: name.clone(), name, file }
    }

    /// Each folder is a workspace, even before it holds a state.
    fn workspaces(config: &Config<'_>, _: &Fetcher) -> Result<Vec<String>, Error> {
        let parent = setting(config, "workspace_dir", WORKSPACES_FOLDER)?;
        let entries = match fs::read_dir(&parent).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(|error| io_error(&error, ErrorKind::Unreadable).at(&parent.display()))?,
        };
        let folders = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        Ok(folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
    }

    /// It takes one system call to learn that there is no such file.
    fn open(config: &Config<'_>, _: &Fetcher) -> Result<Self, Error> {
        let path = path(config)?;
        let real = match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            // Opening a pipe would wait for ever.
            Ok(metadata) if !metadata.is_file() => Err(io::Error::other("not a regular file")),
            found => found.and_then(|_| fs::canonicalize(&path)).map(Some),
        };
        let real = real.map_err(|error| io_error(&error, ErrorKind::Unreadable).at(&path.display()))?;
        Ok(Self { path, real })
    }

    fn read(&self) -> Result<Snapshot, Error> {
        let bytes = self.real.as_ref().map(fs::read).transpose();
        let bytes = bytes.map_err(|error| io_error(&error, ErrorKind::Unreadable))?;
        Ok(Snapshot { bytes: bytes.unwrap_or_default(), version: Version::Unknown })
    }

    fn lock(&self, lock: &mut Lock<Self::Progress>) -> Result<(), Error> {
        lock.progress = Some(LockedFile::take(&self.path, &lock.info)?);
        Ok(())
    }

    fn write(&self, lock: &mut Lock<Self::Progress>, bytes: &[u8], _: &Version) -> Result<Version, Error> {
        let file = lock.progress.as_mut().ok_or_else(|| Error::lock_lost("is gone"))?;
        if let Some(backup) = lock.backup.take() {
            file.back_up_as(backup);
        }
        file.write(bytes)?;
        Ok(Version::Unknown)
    }

    fn unlock(&self, lock: &mut Lock<Self::Progress>) -> Result<(), Error> {
        lock.progress = None;
        Ok(())
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.real == other.real
    }
}

impl Eq for File {}

impl Hash for File {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.real.hash(hasher);
    }
}

fn path(config: &Config<'_>) -> Result<PathBuf, Error> {
    match config.workspace.name()? {
        None => setting(config, "path", FILE_NAME),
        Some(name) => Ok(setting(config, "workspace_dir", WORKSPACES_FOLDER)?.join(name).join(FILE_NAME)),
    }
}

fn setting(config: &Config<'_>, name: &str, default: &str) -> Result<PathBuf, Error> {
    let Config { arguments, env, .. } = config;
    arguments.expect("path workspace_dir")?;
    match arguments.exact_text(name)? {
        Some(text) if text.is_empty() => Err(arguments.invalid(name, "cannot be empty")),
        text => Ok(env.folder.join(text.as_deref().unwrap_or(default))),
    }
}

/// Resolves symbolic links, also on the way to a file that is yet to be written.
#[derive(Default)]
struct RealPaths {
    targets: Memo<OsString, Option<PathBuf>>,
    /// Where the folders lead that hold the roots, which many of them share.
    shared: Memo<OsString, Option<PathBuf>>,
}

impl RealPaths {
    /// `None` if the links lead round in a loop.
    fn get(&self, path: &Path) -> Option<PathBuf> {
        let mut components = path.components();
        let last_two = [components.next_back(), components.next_back()];
        let above = components.as_path();
        let mut real =
            self.shared.get(above.as_os_str(), || self.follow(PathBuf::new(), above, &mut { MOST_LINKS }))?;
        real.reserve(path.as_os_str().len() - above.as_os_str().len());
        let mut rest = last_two.into_iter().rev().flatten();
        rest.try_fold(real, |real, component| self.follow(real, component.as_ref(), &mut { MOST_LINKS }))
    }

    fn follow(&self, mut real: PathBuf, path: &Path, links_left: &mut u32) -> Option<PathBuf> {
        for component in path.components().filter(|component| *component != Component::CurDir) {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            if let Some(target) = self.targets.get(real.as_os_str(), || fs::read_link(&real).ok()) {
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
        self.real.as_ref().unwrap_or(&self.path).display().fmt(f)
    }
}
