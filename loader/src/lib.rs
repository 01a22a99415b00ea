//! Root discovery, HCL parsing and lowering for tfwave.
//!
//! A run opens a [`Repository`], discovers its [`Root`]s, and has one [`Loader`] load them a [`Cohort`] at a time.

mod config;
mod discover;
mod disk;
mod engine;
mod links;
mod load;
pub mod lower;
mod repository;
mod root;
mod suggest;
pub mod syntax;
mod terraform_flags;
mod terragrunt;

pub use config::{Config, DriftIgnore};
pub use discover::Found;
pub use links::{
    Affected, Changes, Cycle, DeletedRoot, Extent, Graph, KeptBackend, Link, LinkKind, Route, SharedStates,
};
pub use load::{Cohort, Dependencies, Inputs, Loaded, Loader, Needed, VariableFlag};
pub use repository::Repository;
pub use root::{Reason, Root, WorkspaceChoice};
pub use terraform_flags::{PlanningFlags, TerraformCommand, TerraformFlags};
pub use terragrunt::{Secrets, Stage, UnitRun};
pub use tfwave_fetch::Environment;
