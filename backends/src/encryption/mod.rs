//! OpenTofu's state encryption. docs/encryption.md describes it.
//!
//! It is a layer between a backend's bytes and the state: a [`Sealer`] puts a state in an envelope, and
//! [`Methods::open`] takes it out.

mod aes;
mod envelope;
mod keys;
mod pbkdf2;

use std::sync::Arc;

use tfwave_core::address::InstanceAddress;
use tfwave_core::value::Value;

pub use aes::SecretKey;
pub use envelope::Sealer;
use envelope::{Envelope, Stored};
pub(crate) use keys::KeySource;
pub use keys::{KeyCache, KeyProvider};

use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

/// A root's `encryption` block, together with `TF_ENCRYPTION`.
#[derive(Default)]
pub struct Encryption {
    pub state: Methods,
    pub plan: Methods,
    /// For each `terraform_remote_state` that `remote` does not name.
    pub remote_default: Methods,
    pub remote: Vec<(String, Methods)>,
}

/// The method that writes, and then the fallbacks that may only read. With none, a state is stored as it is.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Methods(Option<Arc<[Method]>>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Method {
    Unencrypted,
    AesGcm {
        keys: KeyProvider,
        aad: Vec<u8>,
    },
    /// A fallback with this error in its settings. As in OpenTofu, that matters only once it is needed.
    Unusable(String),
}

/// A state out of its envelope.
pub(crate) struct Opened {
    pub bytes: Vec<u8>,
    /// Only a fallback could read it, so the next apply writes it again even if nothing has changed.
    pub needs_migration: bool,
}

impl Encryption {
    /// For the `terraform_remote_state` at `reader`.
    pub(crate) fn for_reader(&self, reader: InstanceAddress<'_>) -> &Methods {
        if self.remote.is_empty() {
            return &self.remote_default;
        }
        let name = reader.to_string().replacen("data.terraform_remote_state.", "", 1);
        let name = name.strip_prefix("module.").unwrap_or(&name);
        self.remote.iter().find(|(named, _)| named == name).map_or(&self.remote_default, |(_, methods)| methods)
    }

    /// What protects a saved plan, which holds parts of every state that the root reads: each method that encrypts.
    pub fn for_saved_plan(&self) -> Methods {
        let remote = self.remote.iter().map(|(_, methods)| methods);
        let all = [&self.plan, &self.state, &self.remote_default].into_iter().chain(remote).flat_map(Methods::all);
        all.filter(|method| matches!(method, Method::AesGcm { .. })).cloned().collect()
    }
}

impl Method {
    /// `settings` are the arguments of the `method` block. Its `keys` has led to `keys`.
    pub fn new(kind: &str, settings: Value<'_>, keys: Option<KeyProvider>) -> Result<Self, Error> {
        let arguments = Arguments::new(kind, settings)?;
        match kind {
            "unencrypted" => Ok(Self::Unencrypted),
            "aes_gcm" => {
                arguments.expect("keys aad")?;
                let keys = keys.ok_or_else(|| arguments.missing("keys"))?;
                if !SecretKey::LENGTHS.contains(&keys.key_length()) {
                    return Err(arguments.invalid("keys", "must give a key of 16, 24 or 32 bytes"));
                }
                let aad = arguments.list("aad")?.iter().map(|byte| byte.parse()).collect::<Result<_, _>>();
                Ok(Self::AesGcm { keys, aad: aad.map_err(|_| arguments.invalid("aad", "must be a list of bytes"))? })
            }
            _ => Err(unsupported("method", kind, "aes_gcm and unencrypted")),
        }
    }
}

impl FromIterator<Method> for Methods {
    fn from_iter<I: IntoIterator<Item = Method>>(methods: I) -> Self {
        Self(Some(Arc::from_iter(methods)).filter(|methods| !methods.is_empty()))
    }
}

impl Methods {
    pub(crate) const NONE: &'static Self = &Self(None);

    fn all(&self) -> &[Method] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// `None` if states are written in the clear.
    pub(crate) fn sealer(&self, source: &impl KeySource) -> Result<Option<Sealer>, Error> {
        match self.all().first() {
            None | Some(Method::Unencrypted) => Ok(None),
            Some(Method::AesGcm { keys, aad }) => Sealer::new(keys.key_for_writing(source)?, aad).map(Some),
            Some(Method::Unusable(why)) => Err(Error::configuration(why)),
        }
    }

    pub(crate) fn open(&self, source: &impl KeySource, bytes: Vec<u8>) -> Result<Opened, Error> {
        if self.is_empty() || bytes.is_empty() {
            return Ok(Opened { bytes, needs_migration: false });
        }
        let Stored::Sealed(envelope) = Stored::of(&bytes)? else {
            let position = self.all().iter().position(|method| *method == Method::Unencrypted).ok_or_else(|| {
                let detail = "It is not encrypted, and the root's settings accept only encrypted states. To migrate \
                              it, add a `fallback` with the method `unencrypted`.";
                Error::new(ErrorKind::Encrypted, detail)
            })?;
            return Ok(Opened { bytes, needs_migration: position > 0 });
        };
        self.open_envelope(source, &envelope)
    }

    fn open_envelope(&self, source: &impl KeySource, envelope: &Envelope) -> Result<Opened, Error> {
        let mut has_tried = false;
        for (position, method) in self.all().iter().enumerate() {
            match method {
                Method::Unencrypted => {}
                Method::Unusable(why) => return Err(Error::configuration(why)),
                Method::AesGcm { keys, aad } => {
                    let Some(key) = keys.key_for_reading(source, &envelope.meta)? else { continue };
                    has_tried = true;
                    if let Some(bytes) = envelope.open(&key, aad)? {
                        return Ok(Opened { bytes, needs_migration: position > 0 });
                    }
                }
            }
        }
        let detail = if has_tried {
            "It cannot be decrypted: the passphrase or key is wrong, or else the file is damaged.".to_owned()
        } else {
            let names: Vec<_> = envelope.meta.keys().map(|name| format!("{name:?}")).collect();
            format!(
                "It was encrypted with a key from {}, and none of the root's methods has a key provider of that name. \
                 If one was renamed, give it the old name as its `encrypted_metadata_alias`.",
                names.join(" and ")
            )
        };
        Err(Error::new(ErrorKind::Encrypted, detail))
    }
}

fn unsupported(what: &str, kind: &str, supported: &str) -> Error {
    let detail = format!("tfwave does not have the encryption {what} {kind:?}. It has {supported}.");
    Error::new(ErrorKind::Encrypted, detail)
}
