//! The `gcs` backend: an object in Google Cloud Storage.

mod bucket;
mod credentials;
mod lock;

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::Request;

pub(crate) use self::bucket::Bucket;
use super::names::{authority, join_name, names_between, or_unknown, server_url};
use super::{Backend, Config, DEFAULT_WORKSPACE, Lock, Parts, Snapshot, Version, Workspace};
use crate::access::RootEnv;
use crate::arguments::Arguments;
use crate::error::Error;

const ARGUMENTS: &str = "bucket prefix credentials access_token impersonate_service_account \
    impersonate_service_account_delegates encryption_key kms_encryption_key storage_custom_endpoint";

/// The header that gives an object's version.
const GENERATION: &str = "x-goog-generation";

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Object {
    bucket: Bucket,
    name: String,
    customer_key: Option<Vec<u8>>,
    kms_key: Option<String>,
}

impl Backend for Object {
    const NAMES: &[&str] = &["gcs"];
    const TOFU_ARGUMENTS: &str = "universe_domain";

    type Progress = ();

    fn address(config: &Config<'_>) -> Parts {
        let &Config { arguments, workspace, ref env, .. } = config;
        let container = arguments.required("bucket").ok();
        // Without a bucket either, the prefix is surely given elsewhere too.
        let name = object_name(arguments, workspace).ok().filter(|_| container.is_some() || arguments.has("prefix"));
        let mut shown = format!("gs://{}/{}", or_unknown(&container), or_unknown(&name));
        let mut server = endpoint(arguments, env).ok().map(|url| authority(&url));
        match &mut server {
            Some(host) if host.ends_with(".googleapis.com") => host.clear(),
            Some(host) => shown += &format!(" at {host}"),
            None => {}
        }
        Parts { server, container, name, shown: Some(shown), file: None }
    }

    fn workspaces(config: &Config<'_>, _: &Fetcher) -> Result<Vec<String>, Error> {
        check(config.arguments, &config.env)?;
        let mut prefix = join_name(&[&config.arguments.text("prefix")?.unwrap_or_default()]);
        if !prefix.is_empty() {
            prefix.push('/');
        }
        let objects = Bucket::new(config)?.list(&prefix, "&delimiter=%2F")?;
        Ok(names_between(&objects, &prefix, ".tfstate"))
    }

    fn open(config: &Config<'_>, _: &Fetcher) -> Result<Self, Error> {
        let &Config { arguments, workspace, ref env, .. } = config;
        check(arguments, env)?;
        let name = object_name(arguments, workspace)?;
        let customer_key = customer_key(arguments, env)?;
        let kms_key = arguments.text_or("kms_encryption_key", env, "GOOGLE_KMS_ENCRYPTION_KEY")?;
        if customer_key.is_some() && kms_key.is_some() {
            return Err(arguments.invalid("kms_encryption_key", "cannot be given together with `encryption_key`"));
        }
        Ok(Self { bucket: Bucket::new(config)?, name, customer_key, kms_key })
    }

    fn read(&self) -> Result<Snapshot, Error> {
        let reply = self.bucket.download(self.with_customer_key(self.bucket.request_for(&self.name, "")))?;
        if reply.is_none() {
            self.bucket.require(&self.name)?;
        }
        Ok(Snapshot::of_object(reply, GENERATION))
    }

    fn is_created_on_reading(&self) -> bool {
        true
    }

    fn lock(&self, lock: &mut Lock<()>) -> Result<(), Error> {
        self.take_lock(lock)
    }

    fn write(&self, _: &mut Lock<()>, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        self.store(bytes, replaces)
    }

    fn unlock(&self, lock: &mut Lock<()>) -> Result<(), Error> {
        self.release_lock(lock)
    }
}

impl Object {
    fn with_customer_key(&self, request: Request) -> Request {
        let Some(key) = &self.customer_key else { return request };
        (request.header("x-goog-encryption-algorithm", "AES256"))
            .header("x-goog-encryption-key", &BASE64_STANDARD.encode(key))
            .header("x-goog-encryption-key-sha256", &BASE64_STANDARD.encode(Sha256::digest(key)))
    }
}

fn check(arguments: Arguments<'_>, env: &RootEnv) -> Result<(), Error> {
    arguments.expect(&[ARGUMENTS, Object::TOFU_ARGUMENTS].join(" "))?;
    match arguments.text_or("universe_domain", env, "GOOGLE_BACKEND_UNIVERSE_DOMAIN")?.as_deref() {
        None | Some("googleapis.com") => Ok(()),
        Some(_) => Err(arguments.invalid("universe_domain", "is not supported by tfwave, unless it is googleapis.com")),
    }
}

fn object_name(arguments: Arguments<'_>, workspace: Workspace<'_>) -> Result<String, Error> {
    let file = format!("{}.tfstate", workspace.name()?.unwrap_or(DEFAULT_WORKSPACE));
    Ok(join_name(&[&arguments.text("prefix")?.unwrap_or_default(), &file]))
}

fn emulator(env: &RootEnv) -> Option<String> {
    env.var("STORAGE_EMULATOR_HOST").map(|host| if host.contains("://") { host } else { format!("http://{host}") })
}

fn endpoint(arguments: Arguments<'_>, env: &RootEnv) -> Result<url::Url, Error> {
    let variables = "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT GOOGLE_STORAGE_CUSTOM_ENDPOINT";
    let given = arguments.text_or("storage_custom_endpoint", env, variables)?.or_else(|| emulator(env));
    server_url("the storage endpoint", given.as_deref().unwrap_or("storage.googleapis.com"))
}

fn customer_key(arguments: Arguments<'_>, env: &RootEnv) -> Result<Option<Vec<u8>>, Error> {
    let Some(given) = arguments.text_or("encryption_key", env, "GOOGLE_ENCRYPTION_KEY")? else { return Ok(None) };
    let text = if env.path(&given).is_file() { env.read("`encryption_key`", &given)? } else { given };
    let key = BASE64_STANDARD.decode(text.trim()).ok().filter(|key| key.len() == 32);
    key.map(Some).ok_or_else(|| arguments.invalid("encryption_key", "must be 32 bytes in base64, or a file of that"))
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gs://{}/{}", self.bucket.name, self.name)
    }
}
