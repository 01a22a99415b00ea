//! The names of Terragrunt's files and folders.

use std::ffi::OsStr;

use tfwave_loader::disk::Folder;

pub const FILE: &str = "terragrunt.hcl";
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
pub const CACHE_FOLDER: &str = ".terragrunt-cache";
pub(crate) const JSON_FILE: &str = "terragrunt.hcl.json";
pub(crate) const VALUES_FILE: &str = "terragrunt.values.hcl";

pub(crate) fn is_unit(folder: &Folder) -> bool {
    folder.has(FILE) || folder.has(JSON_FILE)
}

pub fn is_unit_file(name: &OsStr) -> bool {
    name == FILE || name == JSON_FILE
}
