//! Terragrunt's units and stacks, read without Terragrunt and turned into ordinary roots.
//!
//! Make a [`Terragrunt`] the wrapper of a repository, and discovery and loading take in its units. The modules are
//! listed from the top down: each imports only those after it.

mod wrapper;

mod discover;
mod unit;

mod config;

mod environment;
mod stage;

mod commands;
mod error;
mod glob;
mod grammar;
mod names;

pub use config::{Permissions, Secrets, Terragrunt, says_the_same};
pub use names::{CACHE_FOLDER, FILE, STACK_FILE, is_unit_file};
pub use stage::Stage;
pub use unit::UnitRun;
