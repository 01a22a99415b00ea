//! The private files of a root whose state is encrypted.
//!
//! They are encrypted with a random key of their own, which is saved in an envelope that only the root's settings open.

use std::io;

use serde::{Deserialize, Serialize};
use tfwave_backends::SecretKey;

use super::Part;

/// What [`Part::Key`] holds.
#[derive(Serialize, Deserialize)]
pub struct WrappedKey {
    pub envelope: String,
    /// It takes these to load the root, and so to find its settings.
    pub backend_config: Vec<String>,
}

impl Part {
    /// The other parts hold only digests.
    pub(super) fn holds_state(self) -> bool {
        matches!(self, Part::Plan | Part::Apply | Part::Decrypted)
    }

    pub(super) fn encrypt(self, key: &SecretKey, content: &[u8]) -> io::Result<Vec<u8>> {
        key.encrypt(content, self.ending().as_bytes()).map_err(io::Error::other)
    }

    pub(super) fn decrypt(self, key: &SecretKey, stored: &[u8]) -> io::Result<Vec<u8>> {
        key.decrypt(stored, self.ending().as_bytes()).ok_or_else(|| io::Error::other("an encrypted file is damaged"))
    }
}
