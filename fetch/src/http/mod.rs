//! The one HTTP client, which downloads and backends both use, and its policy for retries.

mod client;
mod error;
mod message;
mod proxy;
mod retry;
mod stopwatch;
mod transport;

pub use client::{Client, Clients};
pub use error::{HttpError, HttpErrorKind};
pub use message::{Reply, Request, escape, escape_path};
pub use retry::{LAST_START, Retrier, Retry, back_off};
pub use stopwatch::{Deadline, Stopwatch};
pub use transport::{Redirects, Transport};
/// The types of the `http` crate, in which requests are signed.
pub use ureq::http as types;
