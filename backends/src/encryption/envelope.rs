//! The JSON in which OpenTofu stores an encrypted state.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::aes::SecretKey;
use crate::error::{Error, ErrorKind};

const VERSION: &str = "v0";

/// What each key provider needs to find its key again, by the provider's address or alias.
pub(super) type Metadata = BTreeMap<String, Bytes>;

/// A key, with what is stored beside the data that it encrypts.
#[derive(Clone)]
pub(super) struct KeyWithMetadata {
    pub key: SecretKey,
    pub metadata: Metadata,
}

/// Bytes as Go puts them in JSON.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Envelope {
    /// In the clear too, since some backends' servers read them.
    serial: Option<u64>,
    lineage: String,
    pub meta: Metadata,
    encrypted_data: Bytes,
    encryption_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identity {
    serial: Option<u64>,
    lineage: String,
}

pub(super) enum Stored {
    Clear,
    Sealed(Envelope),
}

impl Stored {
    pub fn of(bytes: &[u8]) -> Result<Self, Error> {
        // The parser's message could quote the state.
        let envelope: Envelope = serde_json::from_slice(bytes)
            .map_err(|_| Error::new(ErrorKind::Damaged, "It is neither a state nor an encrypted one."))?;
        match &*envelope.encryption_version {
            "" => Ok(Self::Clear),
            VERSION => Ok(Self::Sealed(envelope)),
            _ => Err(Error::new(ErrorKind::UnsupportedFormat, format!("Its encryption is not of version {VERSION}."))),
        }
    }
}

impl Envelope {
    /// `None` if this is not its key.
    pub fn open(&self, key: &SecretKey, aad: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let Some(content) = key.decrypt(&self.encrypted_data.0, aad) else { return Ok(None) };
        let inner = Identity::of(&content);
        let has_other_serial = self.serial.zip(inner.serial).is_some_and(|(outer, inner)| outer != inner);
        if has_other_serial || !self.lineage.is_empty() && self.lineage != inner.lineage {
            let detail = "The serial or lineage outside its encryption differs from the one inside.";
            return Err(Error::new(ErrorKind::Damaged, detail));
        }
        Ok(Some(content))
    }
}

impl Identity {
    fn of(state: &[u8]) -> Self {
        serde_json::from_slice(state).unwrap_or_default()
    }
}

/// Encrypts states. It has its key already, so it needs no network when a state has to be rescued.
#[derive(Clone)]
pub struct Sealer {
    key: KeyWithMetadata,
    aad: Vec<u8>,
}

impl Sealer {
    /// Tries the key, so that one which does not work is found before anything is changed.
    pub(super) fn new(key: KeyWithMetadata, aad: &[u8]) -> Result<Self, Error> {
        key.key.encrypt(&[], aad)?;
        Ok(Self { key, aad: aad.to_vec() })
    }

    pub fn seal(&self, state: &[u8]) -> Result<Vec<u8>, Error> {
        let Identity { serial, lineage } = Identity::of(state);
        let envelope = Envelope {
            serial,
            lineage,
            meta: self.key.metadata.clone(),
            encrypted_data: Bytes(self.key.key.encrypt(state, &self.aad)?),
            encryption_version: VERSION.to_owned(),
        };
        serde_json::to_vec(&envelope).map_err(|error| Error::new(ErrorKind::Unwritable, format!("{error}.")))
    }
}
