//! Reading the user's folders and files, with as few system calls as will do.

mod folder;
mod links;
mod mounts;
mod text;
mod watch;

use std::path::Path;

pub(crate) use folder::{Entry, Folder, Kind, Sources, is_terraform_name};
pub(crate) use links::{Links, Location};
pub(crate) use mounts::{MODULES_FOLDER, Mount};
pub(crate) use text::{check_regular, place_after, private_place, read_source, read_text};
pub(crate) use watch::{Watch, Watched};

/// A relative path as messages and `path.module` give it: the empty path is `.`.
pub(crate) fn show(path: &Path) -> String {
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.to_string_lossy().into_owned() }
}
