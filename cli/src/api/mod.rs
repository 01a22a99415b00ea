//! The typed interface, which the commands use too. It joins `run`, which does the work, to `report`.

pub mod diff;
mod inventory;
mod repository;
mod results;

pub use inventory::{Resource, RootInventory};
pub use repository::Repository;
pub use results::{Change, Proposal, RootResult, Sweep};
