//! The `gcs` backend: an object in Google Cloud Storage.

mod credentials;

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

pub(super) use self::credentials::Keyrings;
use super::{Backends, DEFAULT_WORKSPACE, Parts, Workspace, authority, join_name, or_unknown, server_url};
use crate::access::{Bridge, Client, Request, Site, Transport, escape};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "bucket prefix credentials access_token impersonate_service_account \
    impersonate_service_account_delegates encryption_key kms_encryption_key storage_custom_endpoint";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    client: Client,
    origin: String,
    /// `None` for an emulator.
    token: Option<String>,
    bucket: String,
    name: String,
    customer_key: Option<Vec<u8>>,
}

impl Object {
    pub fn locate(
        backends: &Backends,
        arguments: Arguments<'_>,
        workspace: Workspace<'_>,
        site: Site,
    ) -> Result<Self, Error> {
        arguments.expect(ARGUMENTS)?;
        let bucket = arguments.required("bucket")?;
        let name = object_name(arguments, workspace)?;
        let customer_key = customer_key(arguments, &site)?;
        let endpoint = endpoint(arguments, &site)?;
        let client = backends.agents.client(Transport { follow_redirects: true, ..Transport::of(&site) })?;
        let bridge = Bridge { site, client };
        let token = emulator(&bridge.site).is_none().then(|| backends.google.token(arguments, &bridge)).transpose()?;
        let origin = endpoint.origin().ascii_serialization();
        Ok(Self { client: bridge.client, origin, token, bucket, name, customer_key })
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        let mut request = self.request(&format!("/{}?alt=media", escape(&self.name)));
        if let Some(key) = &self.customer_key {
            request = (request.header("x-goog-encryption-algorithm", "AES256"))
                .header("x-goog-encryption-key", &BASE64_STANDARD.encode(key))
                .header("x-goog-encryption-key-sha256", &BASE64_STANDARD.encode(Sha256::digest(key)));
        }
        let reply = self.client.send(request)?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            404 => self.require_bucket().map(|()| None),
            _ => Err(reply.failure(None)),
        }
    }

    /// A missing object and a missing bucket get the same status. Listing tells them apart, and needs no
    /// permission that Terraform does not need too.
    fn require_bucket(&self) -> Result<(), Error> {
        let reply = self.client.send(self.request(&format!("?maxResults=1&prefix={}", escape(&self.name))))?;
        match reply.status {
            200 => Ok(()),
            404 => Err(Error::new(ErrorKind::NoStore, "The bucket does not exist.")),
            _ => Err(reply.failure(None)),
        }
    }

    fn request(&self, rest: &str) -> Request {
        let request = Request::get(&format!("{}/storage/v1/b/{}/o{rest}", self.origin, escape(&self.bucket)));
        self.token.iter().fold(request, |request, token| request.bearer(token))
    }
}

pub fn parts(arguments: Arguments<'_>, workspace: Workspace<'_>, site: &Site) -> Parts {
    let container = arguments.required("bucket").ok();
    // Without a bucket either, the prefix is surely given elsewhere too.
    let name = object_name(arguments, workspace).ok().filter(|_| container.is_some() || arguments.has("prefix"));
    let mut shown = format!("gs://{}/{}", or_unknown(&container), or_unknown(&name));
    let mut server = endpoint(arguments, site).ok().map(|url| authority(&url));
    match &mut server {
        Some(host) if host.ends_with(".googleapis.com") => host.clear(),
        Some(host) => shown += &format!(" at {host}"),
        None => {}
    }
    Parts { server, container, name, shown: Some(shown) }
}

fn object_name(arguments: Arguments<'_>, workspace: Workspace<'_>) -> Result<String, Error> {
    let file = format!("{}.tfstate", workspace.name()?.unwrap_or(DEFAULT_WORKSPACE));
    Ok(join_name(&[&arguments.text("prefix")?.unwrap_or_default(), &file]))
}

fn emulator(site: &Site) -> Option<String> {
    site.var("STORAGE_EMULATOR_HOST").map(|host| if host.contains("://") { host } else { format!("http://{host}") })
}

fn endpoint(arguments: Arguments<'_>, site: &Site) -> Result<url::Url, Error> {
    let variables = "GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT GOOGLE_STORAGE_CUSTOM_ENDPOINT";
    let given = arguments.text_or("storage_custom_endpoint", site, variables)?.or_else(|| emulator(site));
    server_url("the storage endpoint", given.as_deref().unwrap_or("storage.googleapis.com"))
}

fn customer_key(arguments: Arguments<'_>, site: &Site) -> Result<Option<Vec<u8>>, Error> {
    let Some(given) = arguments.text_or("encryption_key", site, "GOOGLE_ENCRYPTION_KEY")? else { return Ok(None) };
    let text = if site.path(&given).is_file() { site.read("`encryption_key`", &given)? } else { given };
    let key = BASE64_STANDARD.decode(text.trim()).ok().filter(|key| key.len() == 32);
    key.map(Some).ok_or_else(|| arguments.invalid("encryption_key", "must be 32 bytes in base64, or a file of that"))
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gs://{}/{}", self.bucket, self.name)
    }
}
