//! The digests that tell whether two things are the same. Saved sweeps and plans store them.

use std::io::{self, Write};

use sha2::{Digest, Sha256};

/// SHA-256 in hexadecimal, of a list of texts.
pub fn digest(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for text in texts {
        hasher.update((text.as_ref().len() as u64).to_le_bytes());
        hasher.update(text);
    }
    hex::encode(hasher.finalize())
}

/// Hashes what passes through it.
pub struct Digesting<'w> {
    inner: &'w mut dyn Write,
    hasher: Sha256,
}

impl<'w> Digesting<'w> {
    /// The digest of all that `fill` writes to `inner`.
    pub fn digest(
        inner: &'w mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Vec<u8>> {
        let mut digesting = Self { inner, hasher: Sha256::new() };
        fill(&mut digesting).map(|()| digesting.hasher.finalize().to_vec())
    }
}

impl Write for Digesting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&written| self.hasher.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
