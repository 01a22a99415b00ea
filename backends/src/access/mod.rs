//! What every remote backend needs to reach its server: a root's environment, and credentials that are kept.

mod bridge;
mod crypto;
mod keyring;
mod patience;
mod reply;
mod root_env;
mod xml;

pub(crate) use bridge::{Bridge, send_signed};
pub(crate) use keyring::{Expiring, Keyring};
pub(crate) use patience::{Patience, WRITE_RETRIES};
pub(crate) use reply::ServiceReply;
pub(crate) use root_env::RootEnv;
pub(crate) use xml::{xml_text, xml_texts};
