//! The provider plugin host for tfwave.
//!
//! A [`Pool`] runs the plugin processes of one run. Each root talks to it through a [`Root`], which implements the
//! engine's `Plugins`, and the roots that the engine runs together form a [`Cohort`]. [`SchemaCache`] alone
//! serves `expand`, which starts nothing.
//!
//! This crate is internal to the `tfwave` crate, and its items may change in any release.

mod answers;
mod costs;
mod described;
mod host;
mod key;
mod made;
mod plugin;
mod pool;
mod provisioner;
mod redo;
mod schema;
mod sharing;
mod stored;
mod tags;
#[cfg(test)]
mod tests;
mod wire;

pub use costs::{Cost, Costs, Work};
pub use described::CachedPlugins;
pub use host::{Clock, Counters, GRACE, Limits, Throttling};
pub use made::MadeFiles;
pub use pool::{Cohort, Locate, Pool, Prepare, Root, RootSettings};
pub use schema::SchemaCache;
