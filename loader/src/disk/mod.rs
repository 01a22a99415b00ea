//! Reading the user's folders and files, with as few system calls as will do.

mod folder;
mod links;
mod mounts;
mod text;
mod view;
mod watch;

use std::path::Path;

pub use folder::{Entry, Folder, Kind, Sources, is_terraform_name};
pub use links::{Links, Location};
pub use mounts::MODULES_FOLDER;
pub(crate) use mounts::Mount;
pub use text::{check_regular, place_after, private_place};
pub use view::Disk;
pub use watch::{Watch, Watched};

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A relative path as messages and `path.module` give it: the empty path is `.`.
pub fn show(path: &Path) -> String {
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.to_string_lossy().into_owned() }
}
