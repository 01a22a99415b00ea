//! Encrypting and decrypting with one root's credentials.

use serde_json::Value as Json;
use tfwave_fetch::http::Retry;

use crate::arguments::Arguments;
use crate::backend::s3::Session;
use crate::encryption::{KeyCache, KeySource, Methods, Opened, Sealer, SecretKey};
use crate::error::Error;
use crate::store::RootStates;

impl RootStates<'_> {
    /// Takes a file that was encrypted as the root's own state is, such as a rescued one, out of its envelope.
    pub fn decrypt(&self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        self.open(self.methods(), bytes).map(|opened| opened.bytes)
    }

    /// A new key for files, and the same in an envelope that only `methods` open. `None` if they do not encrypt.
    pub fn new_file_key(&self, methods: &Methods) -> Result<Option<(SecretKey, Vec<u8>)>, Error> {
        let Some(sealer) = self.sealer(methods)? else { return Ok(None) };
        let key = SecretKey::random()?;
        let envelope = sealer.seal(&key.0)?;
        Ok(Some((key, envelope)))
    }

    pub fn open_file_key(&self, methods: &Methods, envelope: &[u8]) -> Result<SecretKey, Error> {
        self.open(methods, envelope).map(|opened| SecretKey(opened.bytes))
    }

    pub(crate) fn sealer(&self, methods: &Methods) -> Result<Option<Sealer>, Error> {
        self.reading(None, |timed| methods.sealer(timed))
    }

    pub(crate) fn open(&self, methods: &Methods, bytes: &[u8]) -> Result<Opened, Error> {
        self.reading(None, |timed| methods.open(timed, bytes.to_vec()))
    }
}

impl KeySource for RootStates<'_> {
    fn cache(&self) -> &KeyCache {
        self.keys()
    }

    fn own_variables(&self) -> Vec<(String, String)> {
        self.env().overrides
    }

    fn call_kms(&self, settings: &Json, action: &str, request: &Json) -> Result<Json, Error> {
        let reply = Arguments::with_json("aws_kms", settings, |arguments| {
            Session::new(&self.config_of("s3", arguments))?.call_kms(action, request)
        });
        reply.map_err(|error| error.followed_by(&format!("The call was {action}, for the state's key in AWS KMS.")))
    }
}
