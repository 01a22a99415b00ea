//! Keys that are derived from a passphrase.

use std::num::NonZero;

use ring::pbkdf2::{PBKDF2_HMAC_SHA256, PBKDF2_HMAC_SHA512, derive};
use serde::{Deserialize, Serialize};

use super::aes::{SecretKey, random_bytes};
use super::envelope::Bytes;
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

pub(super) const SHORTEST_PASSPHRASE: usize = 16;
const FEWEST_ITERATIONS: u32 = 200_000;

/// A stored state names its own parameters, so these bound the work that a damaged one can cause.
const MOST_ITERATIONS: u32 = 50_000_000;
const MOST_BYTES: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum HashFunction {
    Sha256,
    Sha512,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Settings {
    salt_length: u32,
    iterations: u32,
    hash_function: HashFunction,
    pub key_length: u32,
}

/// All that goes into one key besides the passphrase. It is stored beside the state.
#[derive(Serialize, Deserialize)]
pub(super) struct Derivation {
    salt: Bytes,
    iterations: u32,
    hash_function: HashFunction,
    key_length: u32,
}

impl Settings {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, Error> {
        let number = |name, usual, least, most| {
            let number = arguments.text(name)?.map_or(Some(usual), |text| text.parse().ok());
            let range = || arguments.invalid(name, &format!("must be a whole number from {least} to {most}"));
            number.filter(|number| (least..=most).contains(number)).ok_or_else(range)
        };
        Ok(Self {
            salt_length: number("salt_length", 32, 1, MOST_BYTES)?,
            iterations: number("iterations", 600_000, FEWEST_ITERATIONS, MOST_ITERATIONS)?,
            hash_function: match arguments.exact_text("hash_function")?.as_deref() {
                Some("sha256") => HashFunction::Sha256,
                Some("sha512") | None => HashFunction::Sha512,
                Some(_) => return Err(arguments.invalid("hash_function", "must be sha256 or sha512")),
            },
            key_length: number("key_length", 32, 1, MOST_BYTES)?,
        })
    }

    pub fn with_new_salt(&self) -> Result<Derivation, Error> {
        let Self { salt_length, iterations, hash_function, key_length } = *self;
        Ok(Derivation { salt: Bytes(random_bytes(salt_length as usize)?), iterations, hash_function, key_length })
    }
}

impl Derivation {
    pub fn key(&self, passphrase: &SecretKey) -> Result<SecretKey, Error> {
        let iterations = NonZero::new(self.iterations).filter(|iterations| iterations.get() <= MOST_ITERATIONS);
        let iterations = iterations.filter(|_| self.key_length <= MOST_BYTES).ok_or_else(|| {
            let detail =
                format!("Its key must take 1 to {MOST_ITERATIONS} iterations, and {MOST_BYTES} bytes at most.");
            Error::new(ErrorKind::Damaged, detail)
        })?;
        let algorithm = match self.hash_function {
            HashFunction::Sha256 => PBKDF2_HMAC_SHA256,
            HashFunction::Sha512 => PBKDF2_HMAC_SHA512,
        };
        let mut key = vec![0; self.key_length as usize];
        derive(algorithm, iterations, &self.salt.0, &passphrase.0, &mut key);
        Ok(SecretKey(key))
    }
}
