//! What every remote backend needs to reach its server: a root's surroundings, HTTP, and credentials that are kept.

mod bridge;
mod client;
mod crypto;
mod keyring;
mod proxy;
mod retry;
mod site;
mod stopwatch;
mod xml;

pub(crate) use bridge::Bridge;
pub(crate) use client::{Agents, Client, Reply, Request, Transport, escape, escape_path};
pub(crate) use keyring::{Expiring, Keyring};
pub(crate) use retry::{Patience, Retrier, WRITE_RETRIES};
pub(crate) use site::Site;
pub(crate) use stopwatch::Deadline;
pub use stopwatch::Stopwatch;
pub(crate) use xml::{xml_text, xml_texts};
