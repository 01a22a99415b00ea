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
    /// A footprint holds only digests, but one could test guesses at the passphrase against them, and cheaply.
    pub(super) fn is_encrypted_with_key(self) -> bool {
        self != Part::Key
    }

    pub(super) fn encrypt(self, key: &SecretKey, content: &[u8]) -> io::Result<Vec<u8>> {
        key.encrypt(content, self.ending().as_bytes()).map_err(io::Error::other)
    }

    pub(crate) fn decrypt(self, key: &SecretKey, stored: &[u8]) -> io::Result<Vec<u8>> {
        key.decrypt(stored, self.ending().as_bytes()).ok_or_else(|| io::Error::other("an encrypted file is damaged"))
    }
}
