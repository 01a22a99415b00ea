//! What every remote backend needs to reach its server: a root's environment, and credentials that are kept.

mod bridge;
mod crypto;
mod keyring;
mod reply;
mod root_env;
mod xml;

pub(crate) use bridge::{Bridge, send_signed};
pub(crate) use crypto::sign_with_rsa;
pub(crate) use keyring::{Expiring, Keyring};
pub(crate) use reply::ServiceReply;
pub(crate) use root_env::RootEnv;
pub(crate) use xml::{xml_text, xml_texts};
