//! The `s3` backend: an object in a bucket, and perhaps its digest in a DynamoDB table.

mod bucket;
mod credentials;
mod instance;
mod kms;
mod lock;
mod profiles;
mod service;
mod session;
mod sts;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::{Reply, Request};

pub(crate) use self::bucket::Bucket;
use self::lock::{Progress, Writing};
use self::profiles::SharedFiles;
use self::service::{Endpoints, Service};
pub(crate) use self::session::Session;
pub use self::sts::AwsCaller;
use super::names::{Listed, join_name, names_between, or_unknown};
use super::{Backend, Config, Lock, OnlyForWriting, Parts, Snapshot, Version, Workspace};
use crate::access::{Expiring, Keyring, RootEnv};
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

/// A writer stores the state and then its digest, so a mismatch may only mean that one is at work.
const DIGEST_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

/// By the bucket and the prefix. Many roots often keep their workspaces under one.
type Listings = Keyring<(Bucket, String), Arc<Vec<Listed>>>;

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Object {
    bucket: Bucket,
    name: String,
    customer_key: Option<Vec<u8>>,
    table: Option<(Service, String)>,
    writing: OnlyForWriting<Writing>,
    in_named_workspace: bool,
}

impl Backend for Object {
    const NAMES: &[&str] = &["s3"];
    const TOFU_ARGUMENTS: &str = "state_tags lock_tags";

    type Progress = Progress;

    fn address(config: &Config<'_>) -> Parts {
        let &Config { arguments, workspace, ref env, shared, .. } = config;
        let container = arguments.required("bucket").ok();
        let name = object_name(arguments, workspace).ok();
        let mut shown = format!("s3://{}/{}", or_unknown(&container), or_unknown(&name));
        let server = shared.get::<SharedFiles>().profiles(arguments, env).and_then(|profiles| {
            let endpoints = Endpoints { arguments, env, profiles: &profiles };
            match endpoints.third_party_s3()? {
                Some(server) => {
                    shown += &format!(" at {server}");
                    Ok(server)
                }
                None => Ok(service::partition(&endpoints.region()?).name.to_owned()),
            }
        });
        Parts { server: server.ok(), container, name, shown: Some(shown), file: None }
    }

    fn retries(config: &Config<'_>) -> Result<Option<u32>, Error> {
        config.arguments.count_or("max_retries", &config.env, "")
    }

    fn workspaces(config: &Config<'_>, _: &Fetcher) -> Result<Vec<String>, Error> {
        let arguments = config.arguments;
        check_names(arguments)?;
        let suffix = format!("/{}", object_name(arguments, Workspace::Default)?);
        let mut prefix = workspace_prefix(arguments)?;
        if !prefix.is_empty() {
            prefix.push('/');
        }
        let bucket = Bucket::new(&Session::new(config)?, arguments)?;
        let list = || bucket.list(&prefix).map(Arc::new).map(Expiring::never);
        let listings = config.shared.get::<Listings>();
        let objects = listings.get(&config.env.without_overrides(), (bucket.clone(), prefix.clone()), list)?;
        Ok(names_between(&objects, &prefix, &suffix))
    }

    fn open(config: &Config<'_>, _: &Fetcher) -> Result<Self, Error> {
        let arguments = config.arguments;
        check_names(arguments)?;
        let name = object_name(arguments, config.workspace)?;
        workspace_prefix(arguments)?;
        let customer_key = customer_key(arguments, &config.env)?;
        let writing = OnlyForWriting(Writing::new(arguments, customer_key.is_some())?);
        let session = Session::new(config)?;
        let bucket = Bucket::new(&session, arguments)?;
        let table = arguments.text("dynamodb_table")?.map(|table| (session.services.dynamodb, table));
        let in_named_workspace = config.workspace != Workspace::Default;
        Ok(Self { bucket, name, customer_key, table, writing, in_named_workspace })
    }

    fn read(&self) -> Result<Snapshot, Error> {
        let mut pauses = DIGEST_PAUSES.into_iter();
        loop {
            let reply = self.download("")?;
            let digest = || reply.as_ref().map(|reply| hex::encode(Md5::digest(&reply.body)));
            if self.recorded_digest().is_none_or(|recorded| Some(recorded) == digest()) {
                return Ok(Snapshot::of_object(reply, "etag"));
            }
            thread::sleep(pauses.next().ok_or_else(|| {
                let detail = "It does not match the digest in the DynamoDB table. Either it is being written, or it \
                    was changed without Terraform, and the table's `Digest` needs correcting.";
                Error::new(ErrorKind::Unavailable, detail)
            })?);
        }
    }

    fn is_created_on_reading(&self) -> bool {
        self.in_named_workspace
    }

    fn lock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        self.take_locks(lock)
    }

    fn write(&self, lock: &mut Lock<Progress>, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        self.store(&mut lock.progress, bytes, replaces)
    }

    fn unlock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        self.release_locks(lock)
    }
}

impl Object {
    /// The object whose name is the state's followed by `suffix`.
    fn download(&self, suffix: &str) -> Result<Option<Reply>, Error> {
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
    arguments.expect(&[ARGUMENTS, FORMER_ARGUMENTS, Object::TOFU_ARGUMENTS].join(" "))?;
    arguments.required("bucket").map(drop)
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
