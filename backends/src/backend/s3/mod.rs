//! The `s3` backend: an object in a bucket, and perhaps its digest in a DynamoDB table.

mod credentials;
mod hold;
mod profiles;
mod service;
mod sts;

use std::time::Duration;
use std::{fmt, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};

pub(super) use self::credentials::Keyrings;
pub(crate) use self::hold::Hold;
use self::hold::Writing;
use self::profiles::Profiles;
pub(crate) use self::profiles::SharedFiles;
use self::service::{Endpoints, Keys, Service, Services, xml_text};
use super::{Backends, Parts, Workspace, join_name, or_unknown};
use crate::access::{Bridge, Reply, Request, Site, Transport, escape_path};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "bucket key region workspace_key_prefix sse_customer_key dynamodb_table \
    access_key secret_key token profile shared_config_files shared_credentials_file shared_credentials_files \
    assume_role assume_role_with_web_identity allowed_account_ids forbidden_account_ids \
    skip_metadata_api_check ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode \
    endpoints endpoint dynamodb_endpoint iam_endpoint sts_endpoint sts_region \
    use_path_style force_path_style use_dualstack_endpoint use_fips_endpoint \
    custom_ca_bundle insecure http_proxy https_proxy no_proxy \
    acl encrypt kms_key_id use_lockfile max_retries retry_mode \
    skip_credentials_validation skip_region_validation skip_requesting_account_id skip_s3_checksum";

/// A writer stores the state and then its digest, so a mismatch may only mean that one is at work.
const DIGEST_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    /// Its URL is the bucket's.
    s3: Service,
    keys: Keys,
    bucket: String,
    name: String,
    customer_key: Option<Vec<u8>>,
    table: Option<(Service, String)>,
    writing: Writing,
    pub in_named_workspace: bool,
}

impl Object {
    pub fn locate(
        backends: &Backends,
        arguments: Arguments<'_>,
        workspace: Workspace<'_>,
        site: Site,
    ) -> Result<Self, Error> {
        arguments.expect(ARGUMENTS)?;
        let (bucket, name) = (arguments.required("bucket")?, object_name(arguments, workspace)?);
        workspace_prefix(arguments)?;
        if bucket.starts_with("arn:") || bucket.ends_with("--x-s3") {
            return Err(
                arguments.invalid("bucket", "is an access point or a directory bucket, which tfwave cannot read")
            );
        }
        let customer_key = customer_key(arguments, &site)?;
        let profiles = Profiles::load(arguments, &site)?;
        let client = backends.agents.client(transport(arguments, &site, &profiles)?)?;
        let services = Services::new(Endpoints { arguments, site: &site, profiles: &profiles }, &client)?;
        let path_style = arguments.flag("use_path_style")?.or(arguments.flag("force_path_style")?);
        let s3 = services.s3.for_bucket(&bucket, path_style.unwrap_or_default());
        let keys = backends.aws.resolve(arguments, &Bridge { site, client }, &profiles, &services)?;
        let table = arguments.text("dynamodb_table")?.map(|table| (services.dynamodb, table));
        let writing = Writing::new(arguments, customer_key.is_some())?;
        let in_named_workspace = workspace != Workspace::Default;
        Ok(Self { s3, keys, bucket, name, customer_key, table, writing, in_named_workspace })
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        let mut pauses = DIGEST_PAUSES.into_iter();
        loop {
            let body = self.download("")?;
            let digest = || body.as_ref().map(|body| hex::encode(Md5::digest(body)));
            if self.recorded_digest().is_none_or(|recorded| Some(recorded) == digest()) {
                return Ok(body);
            }
            thread::sleep(pauses.next().ok_or_else(|| {
                let detail = "It does not match the digest in the DynamoDB table. Either it is being written, or it \
                    was changed without Terraform, and the table's `Digest` needs correcting.";
                Error::new(ErrorKind::Unavailable, detail)
            })?);
        }
    }

    /// The object whose name is the state's followed by `suffix`.
    fn download(&self, suffix: &str) -> Result<Option<Vec<u8>>, Error> {
        let reply = self.send(self.with_customer_key(Request::get(&self.url(suffix))))?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            404 if xml_text(&reply.body, "Code").as_deref() == Some("NoSuchKey") => Ok(None),
            _ => Err(self.failure(&reply)),
        }
    }

    fn url(&self, suffix: &str) -> String {
        format!("{}/{}{suffix}", self.s3.url, escape_path(&self.name))
    }

    fn with_customer_key(&self, request: Request) -> Request {
        let Some(key) = &self.customer_key else { return request };
        (request.header("x-amz-server-side-encryption-customer-algorithm", "AES256"))
            .header("x-amz-server-side-encryption-customer-key", &BASE64_STANDARD.encode(key))
            .header("x-amz-server-side-encryption-customer-key-md5", &BASE64_STANDARD.encode(Md5::digest(key)))
    }

    fn send(&self, request: Request) -> Result<Reply, Error> {
        self.s3.send(request, &self.keys)
    }

    fn failure(&self, reply: &Reply) -> Error {
        match (xml_text(&reply.body, "Code").as_deref(), reply.header("x-amz-bucket-region")) {
            (Some("NoSuchBucket"), _) => Error::new(ErrorKind::NoStore, "The bucket does not exist."),
            (_, Some(region)) if region != self.s3.region => {
                Error::configuration(format!("The bucket is in {region}, but `region` is {}.", self.s3.region))
            }
            (code, _) => reply.failure(code),
        }
    }

    /// Like Terraform, this goes on without a digest that it cannot get: readers often have no access to the table.
    fn recorded_digest(&self) -> Option<String> {
        let digest = self.table_item(&self.digest_id(), "Digest").ok()??.to_lowercase();
        (digest.len() == 32).then_some(digest)
    }
}

pub fn parts(arguments: Arguments<'_>, workspace: Workspace<'_>, site: &Site, files: &SharedFiles) -> Parts {
    let container = arguments.required("bucket").ok();
    let name = object_name(arguments, workspace).ok();
    let mut shown = format!("s3://{}/{}", or_unknown(&container), or_unknown(&name));
    let server = files.profiles(arguments, site).and_then(|profiles| {
        let endpoints = Endpoints { arguments, site, profiles: &profiles };
        match endpoints.third_party_s3()? {
            Some(server) => {
                shown += &format!(" at {server}");
                Ok(server)
            }
            None => Ok(service::partition(&endpoints.region()?).name.to_owned()),
        }
    });
    Parts { server: server.ok(), container, name, shown: Some(shown) }
}

fn object_name(arguments: Arguments<'_>, workspace: Workspace<'_>) -> Result<String, Error> {
    let key = without_outer_slash(arguments, "key", arguments.required("key")?)?;
    let Some(name) = workspace.name()? else { return Ok(key) };
    Ok(join_name(&[&workspace_prefix(arguments)?, name, &key]))
}

fn workspace_prefix(arguments: Arguments<'_>) -> Result<String, Error> {
    let prefix = arguments.exact_text("workspace_key_prefix")?.unwrap_or_else(|| "env:".to_owned());
    without_outer_slash(arguments, "workspace_key_prefix", prefix)
}

fn without_outer_slash(arguments: Arguments<'_>, name: &str, path: String) -> Result<String, Error> {
    if path.starts_with('/') || path.ends_with('/') {
        return Err(arguments.invalid(name, "cannot start or end with a slash"));
    }
    Ok(path)
}

/// Terraform uses the key only together with `encrypt`.
fn customer_key(arguments: Arguments<'_>, site: &Site) -> Result<Option<Vec<u8>>, Error> {
    let Some(text) = arguments.text_or("sse_customer_key", site, "AWS_SSE_CUSTOMER_KEY")? else { return Ok(None) };
    let key = BASE64_STANDARD.decode(text).ok().filter(|key| key.len() == 32);
    let key = key.ok_or_else(|| arguments.invalid("sse_customer_key", "must be 32 bytes in base64"))?;
    Ok(arguments.flag("encrypt")?.unwrap_or_default().then_some(key))
}

fn transport(arguments: Arguments<'_>, site: &Site, profiles: &Profiles) -> Result<Transport, Error> {
    let bundle = arguments.text_or("custom_ca_bundle", site, "AWS_CA_BUNDLE")?;
    let bundle = bundle.as_deref().or(profiles.selected().get("ca_bundle"));
    let usual = Transport::of(site);
    Ok(Transport {
        authorities: bundle.map(|path| site.read("the CA bundle", path)).transpose()?,
        insecure: arguments.flag("insecure")?.unwrap_or_default(),
        http_proxy: arguments.text("http_proxy")?.or(usual.http_proxy),
        https_proxy: arguments.text("https_proxy")?.or(usual.https_proxy),
        no_proxy: arguments.text("no_proxy")?.or(usual.no_proxy),
        ..usual
    })
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.name)
    }
}
