//! Root discovery, HCL parsing and lowering for tfwave.
//!
//! A run opens a [`Repository`], discovers its [`Root`]s, and has one [`Loader`] load them a [`Cohort`] at a time.
//! A tool that runs Terraform for its own folders joins in as a [`Wrapper`].
//!
//! The modules are listed from the top down: each imports only those after it.

mod suggest;

mod discover;

mod load;

mod root;

mod config;
mod owners;
mod terraform_flags;

pub mod disk;
pub mod lower;

pub mod syntax;

pub use config::{Config, DriftIgnore, FolderPattern, Settings};
pub use discover::Found;
pub use load::{
    Cohort, Dependencies, Documents, Generator, Handover, Inputs, LoadOptions, LoadRequest, Loaded, Loader, Lowering,
    ModuleFiles, Needed, OwnBackend, RemoteCall, Repository, RootFiles, Templates, WrappedRoot, WrappedRoots, Wrapper,
};
pub use root::engine::VERSION_FILES;
pub use root::{Accounted, Affected, Cycle, Hints, Reason, Root, Route, WorkspaceChoice, reach, some_of};
pub use terraform_flags::{PlanningFlags, TerraformCommand, TerraformFlags, VariableFlag};
pub use tfwave_fetch::Environment;
