//! Values, IR, waves and planning for tfwave.
//!
//! This crate sees no disk, socket or clock: it asks through the traits in [`host`] and [`provider`].
//! It is internal to the `tfwave` crate, and its items may change in any release.

pub mod address;
pub mod apply;
pub mod arena;
pub mod cascade;
pub mod compare;
pub mod diagnostic;
pub mod engine;
pub mod eval;
mod explain;
pub mod functions;
mod graph;
pub mod host;
pub mod id;
pub mod ir;
pub mod job;
pub mod limits;
pub mod mishap;
mod mode;
pub mod ops;
mod order;
pub mod outcome;
mod plan;
pub mod provider;
mod raw_diagnostic;
mod results;
pub mod scan;
pub mod state;
pub mod value;
