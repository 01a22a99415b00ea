//! The `s3` backend: an object in a bucket, and perhaps its digest in a DynamoDB table.

mod bucket;
mod credentials;
mod hold;
mod instance;
mod profiles;
mod service;
mod session;
mod sts;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use tfwave_fetch::http::Request;

pub(crate) use self::bucket::Bucket;
pub(super) use self::credentials::Keyrings;
pub(crate) use self::hold::Hold;
use self::hold::Writing;
pub(crate) use self::profiles::SharedFiles;
use self::service::{Endpoints, Service};
pub(crate) use self::session::Session;
pub use self::sts::AwsCaller;
use super::{Backends, Parts, Workspace, join_name, names_between, or_unknown};
use crate::access::{Expiring, RootEnv};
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

/// Those that Terraform 1.15 has dropped. Earlier releases have them, and OpenTofu has most.
const FORMER_ARGUMENTS: &str = "role_arn session_name external_id assume_role_duration_seconds assume_role_policy \
    assume_role_policy_arns assume_role_tags assume_role_transitive_tag_keys use_legacy_workflow";

pub(super) const TOFU_ARGUMENTS: &str = "state_tags lock_tags";

/// A writer stores the state and then its digest, so a mismatch may only mean that one is at work.
const DIGEST_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    bucket: Bucket,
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
        env: RootEnv,
    ) -> Result<Self, Error> {
        check_names(arguments)?;
        let name = object_name(arguments, workspace)?;
        workspace_prefix(arguments)?;
        let customer_key = customer_key(arguments, &env)?;
        let writing = Writing::new(arguments, customer_key.is_some())?;
        let session = Session::new(backends, arguments, env)?;
        let bucket = Bucket::new(&session, arguments)?;
        let table = arguments.text("dynamodb_table")?.map(|table| (session.services.dynamodb, table));
        let in_named_workspace = workspace != Workspace::Default;
        Ok(Self { bucket, name, customer_key, table, writing, in_named_workspace })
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
        self.bucket.download(self.with_customer_key(Request::get(&self.url(suffix))))
    }

    fn url(&self, suffix: &str) -> String {
        self.bucket.url(&self.name) + suffix
    }

    fn with_customer_key(&self, request: Request) -> Request {
        let Some(key) = &self.customer_key else { return request };
        (request.header("x-amz-server-side-encryption-customer-algorithm", "AES256"))
            .header("x-amz-server-side-encryption-customer-key", &BASE64_STANDARD.encode(key))
            .header("x-amz-server-side-encryption-customer-key-md5", &BASE64_STANDARD.encode(Md5::digest(key)))
    }

    /// Like Terraform, this goes on without a digest that it cannot get: readers often have no access to the table.
    fn recorded_digest(&self) -> Option<String> {
        let digest = self.table_item(&self.digest_id(), "Digest").ok()??.to_lowercase();
        (digest.len() == 32).then_some(digest)
    }
}

fn check_names(arguments: Arguments<'_>) -> Result<(), Error> {
    arguments.expect(&[ARGUMENTS, FORMER_ARGUMENTS, TOFU_ARGUMENTS].join(" "))?;
    arguments.required("bucket").map(drop)
}

pub fn workspaces(backends: &Backends, arguments: Arguments<'_>, env: RootEnv) -> Result<Vec<String>, Error> {
    check_names(arguments)?;
    let suffix = format!("/{}", object_name(arguments, Workspace::Default)?);
    let mut prefix = workspace_prefix(arguments)?;
    if !prefix.is_empty() {
        prefix.push('/');
    }
    let bucket = Bucket::new(&Session::new(backends, arguments, env.clone())?, arguments)?;
    // Many roots often keep their workspaces under one prefix.
    let list = || bucket.list(&prefix).map(Arc::new).map(Expiring::never);
    let objects = backends.s3_listings.get(&env.without_overrides(), (bucket.clone(), prefix.clone()), list)?;
    Ok(names_between(&objects, &prefix, &suffix))
}

pub fn parts(arguments: Arguments<'_>, workspace: Workspace<'_>, env: &RootEnv, files: &SharedFiles) -> Parts {
    let container = arguments.required("bucket").ok();
    let name = object_name(arguments, workspace).ok();
    let mut shown = format!("s3://{}/{}", or_unknown(&container), or_unknown(&name));
    let server = files.profiles(arguments, env).and_then(|profiles| {
        let endpoints = Endpoints { arguments, env, profiles: &profiles };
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
fn customer_key(arguments: Arguments<'_>, env: &RootEnv) -> Result<Option<Vec<u8>>, Error> {
    let Some(text) = arguments.text_or("sse_customer_key", env, "AWS_SSE_CUSTOMER_KEY")? else { return Ok(None) };
    let key = BASE64_STANDARD.decode(text).ok().filter(|key| key.len() == 32);
    let key = key.ok_or_else(|| arguments.invalid("sse_customer_key", "must be 32 bytes in base64"))?;
    Ok(arguments.flag("encrypt")?.unwrap_or_default().then_some(key))
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket.name, self.name)
    }
}
