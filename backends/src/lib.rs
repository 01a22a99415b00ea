//! Terraform state and the backends that store it.
//!
//! A run has one [`Store`]. Each root reads through its own [`RootStates`], which knows the root's folder and
//! environment. Reading takes no lock and writes nothing. Applying edits a [`Draft`], and writes it through
//! [`Locked`].

mod access;
mod address;
mod arguments;
mod aws;
mod backend;
mod encrypting;
mod encryption;
mod error;
mod format;
mod intake;
mod lock;
mod modules;
mod store;
mod uuid;
mod workspaces;

pub use address::{Locator, StateAddress};
pub use aws::AwsRole;
pub use backend::cloud::{VariableCategory, WorkspaceVariable};
pub use backend::s3::AwsCaller;
pub use encryption::{Encryption, KeyCache, KeyProvider, Method, Methods, Sealer, SecretKey};
pub use error::{Error, ErrorKind};
pub use format::Draft;
pub use intake::Traffic;
pub use lock::{LockOptions, Locked};
pub use modules::ModuleBuckets;
pub use store::{RootStates, Store};
pub use tfwave_fetch::http::Stopwatch;
pub use workspaces::Workspaces;
