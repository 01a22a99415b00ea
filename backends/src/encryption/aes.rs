//! AES-GCM, with a random nonce in front of each message.

use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::aes::Aes192;
use aes_gcm::{Aes128Gcm, Aes256Gcm, AesGcm};

use crate::error::{Error, ErrorKind};

const NONCE_LENGTH: usize = 12;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SecretKey(pub(crate) Vec<u8>);

/// Calls a method of the cipher that the key's length selects.
macro_rules! with_cipher {
    ($key:expr, $method:ident($($argument:expr),*)) => {
        match $key.len() {
            16 => Aes128Gcm::new_from_slice($key).ok()?.$method($($argument),*).ok(),
            24 => AesGcm::<Aes192, U12>::new_from_slice($key).ok()?.$method($($argument),*).ok(),
            _ => Aes256Gcm::new_from_slice($key).ok()?.$method($($argument),*).ok(),
        }
    };
}

impl SecretKey {
    pub(super) const LENGTHS: [usize; 3] = [16, 24, 32];

    pub(crate) fn random() -> Result<Self, Error> {
        random_bytes(32).map(Self)
    }

    /// `aad` is authenticated, but is not part of the result.
    pub fn encrypt(&self, message: &[u8], aad: &[u8]) -> Result<Vec<u8>, Error> {
        let nonce = random_bytes(NONCE_LENGTH)?;
        let encrypt = || with_cipher!(&self.0, encrypt(nonce[..].into(), Payload { msg: message, aad }));
        let encrypted = encrypt().ok_or_else(|| Error::configuration("The key does not suit AES-GCM."))?;
        Ok([nonce, encrypted].concat())
    }

    /// `None` if `sealed` was not made with this key and `aad`, or has been altered.
    pub fn decrypt(&self, sealed: &[u8], aad: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_at_checked(NONCE_LENGTH)?;
        with_cipher!(&self.0, decrypt(nonce.into(), Payload { msg: encrypted, aad }))
    }
}

pub(super) fn random_bytes(count: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::new(ErrorKind::Unwritable, format!("There is no source of randomness: {error}.")))?;
    Ok(bytes)
}
