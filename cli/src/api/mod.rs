//! The typed interface, which the commands use too. It joins `run`, which does the work, to `report`.

pub mod diff;
mod repository;
mod results;

pub use repository::Repository;
pub use results::{Change, Proposal, RootResult, Sweep};
