//! Downloads, credentials and the shared cache for tfwave.
//!
//! A [`Fetcher`] gets modules and providers. The client in [`http`] serves the backends too.

mod archive;
mod cache;
mod context;
mod digest;
mod download;
mod environment;
mod error;
mod fetcher;
mod git;
pub mod http;
mod logins;
mod memo;
pub mod module;
mod platform;
mod process;
mod provider;
mod provider_address;
mod services;
mod settings;
mod side_by_side;
mod source;
mod tool;
pub mod version;

pub use environment::Environment;
pub use error::{Error, Result};
pub use fetcher::Fetcher;
pub use git::WorkTree;
pub use memo::Memo;
pub use platform::platform;
pub use provider::{Install, InstalledProvider, LockedProvider, ProviderRequest};
pub use side_by_side::{Turnstile, side_by_side};
pub use tool::Tool;
