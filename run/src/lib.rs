//! Takes many roots through expand, plan, drift or apply, and hands each root's result to a consumer.
//!
//! Every operation is a method of [`Session`]. The modules are listed from the top down: each imports only those after
//! it. Only the `tfwave` crate has a stable interface.

// The operations.
pub mod apply;
mod filter;
mod init;
pub mod inventory;
mod list;
mod planning;
mod show;

// What they are made of.
mod choose;
mod decrypt;

mod diff;

mod session;

mod saved;

mod policy;

pub mod summary;

mod sweep;

mod basis;
mod links;

// The words that all of them share.
mod clock;
mod digest;
mod error;
mod key;
mod observer;
mod options;
mod shard;
mod status;
mod timings;
pub mod wording;

pub use diff::{Diff, DiffStatus, RootDiff};
pub use error::Error;
pub use filter::Filter;
pub use init::Prepared;
pub use inventory::{InventoryOf, InventoryOptions};
pub use key::RootKey;
pub use links::{Link, LinkKind};
pub use list::Listed;
pub use observer::{Observer, Unobserved};
pub use options::{
    ApplyOptions, DiffOptions, DriftOptions, PlanOptions, PolicyOptions, SaveOptions, Selection, Settings,
};
pub use planning::{Consumer, Delivery, Swept};
pub use saved::{Merged, Part};
pub use session::{Purpose, Session};
pub use shard::Shard;
pub use status::{Kind, Status, has_effect};
pub use sweep::{FinishedRoot, PlanFormat, WritePlan, thread_pool};
pub use tfwave_terragrunt::Secrets;
pub use timings::Timings;
