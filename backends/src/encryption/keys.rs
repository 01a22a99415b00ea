//! Key providers, and getting each of their keys once a run.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tfwave_core::value::Value;

use super::aes::SecretKey;
use super::envelope::{Bytes, KeyWithMetadata, Metadata};
use super::pbkdf2::{self, Derivation, SHORTEST_PASSPHRASE};
use super::unsupported;
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const KMS_ARGUMENTS: &str = "encrypted_metadata_alias kms_key_id key_spec encryption_context region \
    access_key secret_key token profile shared_config_files shared_credentials_files \
    assume_role assume_role_with_web_identity allowed_account_ids forbidden_account_ids \
    skip_metadata_api_check ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode \
    endpoints sts_region use_dualstack_endpoint use_fips_endpoint custom_ca_bundle insecure \
    http_proxy https_proxy no_proxy max_retries retry_mode skip_credentials_validation skip_requesting_account_id";

/// What getting a key takes from one root's surroundings.
pub(crate) trait KeySource {
    fn cache(&self) -> &KeyCache;

    /// The root's own environment variables, which can make it another AWS identity.
    fn own_variables(&self) -> Vec<(String, String)>;

    /// Calls AWS KMS once. `settings` are those of the key provider.
    fn call_kms(&self, settings: &Json, action: &str, request: &Json) -> Result<Json, Error>;
}

/// A `key_provider` block.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KeyProvider {
    /// What its metadata is stored under.
    name: String,
    kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Kind {
    Pbkdf2(Passphrase, pbkdf2::Settings),
    AwsKms(Kms),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Passphrase {
    Given(SecretKey),
    Chained(Box<KeyProvider>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Kms {
    key_id: String,
    key_length: usize,
    context: BTreeMap<String, String>,
    /// All of the block, for signing in.
    settings: Json,
}

/// The metadata of `aws_kms`.
#[derive(Serialize, Deserialize)]
struct WrappedKey {
    ciphertext_blob: Bytes,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    encryption_context: BTreeMap<String, String>,
}

/// The keys of one run. All the roots that have equal providers write with one key, and so later read with one.
#[derive(Default)]
pub struct KeyCache {
    for_writing: Once<User, KeyWithMetadata>,
    for_reading: Once<(User, Metadata), Option<SecretKey>>,
}

/// A provider, and the variables that say who asks it.
type User = (KeyProvider, Vec<(String, String)>);

/// Others that want the same answer wait for it. An error is not kept.
struct Once<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Once<K, V> {
    fn get(&self, key: K, make: impl FnOnce() -> Result<V, Error>) -> Result<V, Error> {
        let entry = Arc::clone(self.0.lock().entry(key).or_default());
        let mut entry = entry.lock();
        match &*entry {
            Some(known) => Ok(known.clone()),
            None => Ok(entry.insert(make()?).clone()),
        }
    }
}

impl KeyProvider {
    /// `settings` are the arguments of the block. Its `chain`, if it has one, has led to `chain`.
    pub fn new(kind: &str, name: &str, settings: Value<'_>, chain: Option<Self>) -> Result<Self, Error> {
        let arguments = Arguments::new(kind, settings)?;
        let alias = arguments.text("encrypted_metadata_alias")?;
        let name = alias.unwrap_or_else(|| format!("key_provider.{kind}.{name}"));
        let kind = match kind {
            "pbkdf2" => {
                arguments.expect(
                    "encrypted_metadata_alias passphrase chain key_length iterations hash_function salt_length",
                )?;
                Kind::Pbkdf2(Passphrase::new(arguments, &name, chain)?, pbkdf2::Settings::new(arguments)?)
            }
            "aws_kms" => Kind::AwsKms(Kms::new(arguments)?),
            _ => return Err(unsupported("key provider", kind, "pbkdf2 and aws_kms")),
        };
        Ok(Self { name, kind })
    }

    pub(super) fn key_length(&self) -> usize {
        match &self.kind {
            Kind::Pbkdf2(_, settings) => settings.key_length as usize,
            Kind::AwsKms(kms) => kms.key_length,
        }
    }

    /// This provider, and then those that it is chained to.
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |provider| match &provider.kind {
            Kind::Pbkdf2(Passphrase::Chained(next), _) => Some(next),
            _ => None,
        })
    }

    fn user(&self, source: &impl KeySource) -> User {
        let asks_aws = self.chain().any(|provider| matches!(provider.kind, Kind::AwsKms(_)));
        (self.clone(), if asks_aws { source.own_variables() } else { Vec::new() })
    }

    pub(super) fn key_for_writing(&self, source: &impl KeySource) -> Result<KeyWithMetadata, Error> {
        source.cache().for_writing.get(self.user(source), || {
            let new = self.new_key(source)?;
            // What this run writes, it may read again.
            source.cache().for_reading.get((self.user(source), new.metadata.clone()), || Ok(Some(new.key.clone())))?;
            Ok(new)
        })
    }

    fn new_key(&self, source: &impl KeySource) -> Result<KeyWithMetadata, Error> {
        let mut metadata = Metadata::new();
        let (key, own) = match &self.kind {
            Kind::Pbkdf2(passphrase, settings) => {
                let passphrase = match passphrase {
                    Passphrase::Given(passphrase) => passphrase.clone(),
                    Passphrase::Chained(provider) => {
                        let chained = provider.key_for_writing(source)?;
                        metadata = chained.metadata;
                        chained.key
                    }
                };
                let derivation = settings.with_new_salt()?;
                (derivation.key(&passphrase)?, json!(derivation))
            }
            Kind::AwsKms(kms) => kms.generate(source).map(|(key, wrapped)| (key, json!(wrapped)))?,
        };
        metadata.insert(self.name.clone(), Bytes(own.to_string().into_bytes()));
        Ok(KeyWithMetadata { key, metadata })
    }

    /// `None` if the envelope that has `metadata` was not written through this provider.
    pub(super) fn key_for_reading(
        &self,
        source: &impl KeySource,
        metadata: &Metadata,
    ) -> Result<Option<SecretKey>, Error> {
        let Some(own) = metadata.get(&self.name) else { return Ok(None) };
        source.cache().for_reading.get((self.user(source), metadata.clone()), || match &self.kind {
            Kind::Pbkdf2(passphrase, _) => {
                let passphrase = match passphrase {
                    Passphrase::Given(passphrase) => Some(passphrase.clone()),
                    Passphrase::Chained(provider) => provider.key_for_reading(source, metadata)?,
                };
                passphrase.map(|passphrase| self.parse::<Derivation>(own)?.key(&passphrase)).transpose()
            }
            Kind::AwsKms(kms) => kms.unwrap(source, &self.parse(own)?).map(Some),
        })
    }

    fn parse<T: DeserializeOwned>(&self, metadata: &Bytes) -> Result<T, Error> {
        serde_json::from_slice(&metadata.0).map_err(|_| {
            Error::new(
                ErrorKind::Damaged,
                format!("What it stores for {:?} does not suit that key provider.", self.name),
            )
        })
    }
}

impl Passphrase {
    /// `name` is that of the provider that has it.
    fn new(arguments: Arguments<'_>, name: &str, chain: Option<KeyProvider>) -> Result<Self, Error> {
        let too_short =
            |argument| arguments.invalid(argument, &format!("must have {SHORTEST_PASSPHRASE} bytes or more"));
        match (arguments.text("passphrase")?, chain) {
            (None, None) => Err(arguments.missing("passphrase")),
            (Some(_), Some(_)) => Err(arguments.invalid("chain", "cannot be given together with `passphrase`")),
            (Some(text), None) if text.len() < SHORTEST_PASSPHRASE => Err(too_short("passphrase")),
            (Some(text), None) => Ok(Self::Given(SecretKey(text.into_bytes()))),
            (None, Some(chain)) if chain.key_length() < SHORTEST_PASSPHRASE => Err(too_short("chain")),
            (None, Some(chain)) if chain.chain().any(|other| other.name == name) => {
                Err(arguments.invalid("encrypted_metadata_alias", "is that of another provider in its chain"))
            }
            (None, Some(chain)) => Ok(Self::Chained(Box::new(chain))),
        }
    }
}

impl Kms {
    fn new(arguments: Arguments<'_>) -> Result<Self, Error> {
        arguments.expect(KMS_ARGUMENTS)?;
        arguments.nested("endpoints", "iam sts")?;
        let context = arguments.map("encryption_context")?;
        Ok(Self {
            key_id: arguments.required("kms_key_id")?,
            key_length: match &*arguments.required("key_spec")? {
                "AES_128" => 16,
                "AES_256" => 32,
                _ => return Err(arguments.invalid("key_spec", "must be AES_128 or AES_256")),
            },
            context: context.into_iter().map(|(name, text)| (name.to_owned(), text)).collect(),
            settings: arguments.to_json(),
        })
    }

    fn generate(&self, source: &impl KeySource) -> Result<(SecretKey, WrappedKey), Error> {
        let spec = format!("AES_{}", self.key_length * 8);
        let request = json!({"KeyId": self.key_id, "KeySpec": spec, "EncryptionContext": self.context});
        let reply = source.call_kms(&self.settings, "GenerateDataKey", &request)?;
        let ciphertext_blob = bytes_in(&reply, "CiphertextBlob")?;
        let wrapped = WrappedKey { ciphertext_blob, encryption_context: self.context.clone() };
        Ok((SecretKey(bytes_in(&reply, "Plaintext")?.0), wrapped))
    }

    fn unwrap(&self, source: &impl KeySource, wrapped: &WrappedKey) -> Result<SecretKey, Error> {
        let WrappedKey { ciphertext_blob, encryption_context } = wrapped;
        let request =
            json!({"KeyId": self.key_id, "CiphertextBlob": ciphertext_blob, "EncryptionContext": encryption_context});
        Ok(SecretKey(bytes_in(&source.call_kms(&self.settings, "Decrypt", &request)?, "Plaintext")?.0))
    }
}

fn bytes_in(reply: &Json, field: &str) -> Result<Bytes, Error> {
    Bytes::deserialize(&reply[field])
        .map_err(|_| Error::new(ErrorKind::Unreadable, format!("The reply from AWS KMS has no `{field}`.")))
}
