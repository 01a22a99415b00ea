//! Locking and writing a state in S3: a lock file beside it, an item in a DynamoDB table, both or neither.

use std::cell::Cell;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use tfwave_fetch::http::Retry;
use tfwave_fetch::http::{Reply, Request, escape};

use super::Object;
use crate::access::ServiceReply;
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};
use crate::lock::Claim;

const LOCK_SUFFIX: &str = ".tflock";

/// The settings that only a writer needs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Writing {
    uses_lock_file: bool,
    sends_checksum: bool,
    headers: Vec<(&'static str, String)>,
    /// As a URL's query.
    state_tags: String,
    lock_tags: String,
}

impl Writing {
    pub fn new(arguments: Arguments<'_>, has_customer_key: bool) -> Result<Self, Error> {
        const ENCRYPTION: &str = "x-amz-server-side-encryption";
        let mut headers = Vec::from_iter(arguments.text("acl")?.map(|acl| ("x-amz-acl", acl)));
        match arguments.text("kms_key_id")? {
            _ if has_customer_key || arguments.flag("encrypt")? != Some(true) => {}
            Some(key) => {
                headers.extend([(ENCRYPTION, "aws:kms".into()), ("x-amz-server-side-encryption-aws-kms-key-id", key)]);
            }
            None => headers.push((ENCRYPTION, "AES256".into())),
        }
        let skips_checksum = arguments.flag("skip_s3_checksum")?.unwrap_or_default();
        let tags = |name| {
            let tags =
                arguments.map(name)?.into_iter().map(|(key, value)| format!("{}={}", escape(key), escape(&value)));
            Ok::<_, Error>(tags.collect::<Vec<_>>().join("&"))
        };
        Ok(Self {
            state_tags: tags("state_tags")?,
            lock_tags: tags("lock_tags")?,
            uses_lock_file: arguments.flag("use_lockfile")? == Some(true),
            sends_checksum: !skips_checksum,
            headers,
        })
    }
}

pub(crate) struct Hold {
    id: String,
    /// The digest of the last write, once the table's has been removed.
    unrecorded: Cell<Option<Written>>,
    /// Set on asking for a lock to be deleted. From then on it is no surprise if it is gone, or another's.
    gave_up_file: Cell<bool>,
    gave_up_item: Cell<bool>,
}

#[derive(Clone, Copy)]
enum Written {
    Whole([u8; 16]),
    /// A write failed, and may or may not have arrived.
    Doubtful,
}

impl Hold {
    /// Safe to repeat after a reply was lost: a lock that already has this claim's ID is taken.
    pub fn take(object: &Object, claim: &Claim) -> Result<Self, Error> {
        let hold = Self {
            id: claim.id.clone(),
            unrecorded: Cell::new(None),
            gave_up_file: Cell::new(false),
            gave_up_item: Cell::new(false),
        };
        let info = claim.json(&object.lock_id());
        if object.writing.uses_lock_file {
            let reply = object.bucket.send(object.upload(LOCK_SUFFIX, info.as_bytes()).header("if-none-match", "*"))?;
            match reply.status {
                200 => {}
                409 | 412 => hold.recognize(object.download(LOCK_SUFFIX))?,
                _ => return Err(object.bucket.error(&reply)),
            }
        }
        let item = json!({"LockID": {"S": object.lock_id()}, "Info": {"S": info}});
        let taken = match object
            .ask_table("PutItem", json!({"Item": item, "ConditionExpression": "attribute_not_exists(LockID)"}))
        {
            Err(error) if error.kind() == ErrorKind::Locked => hold.recognize(object.lock_item()),
            other => other.map(drop),
        };
        taken.inspect_err(|_| _ = hold.release_file(object))?;
        Ok(hold)
    }

    fn recognize(&self, info: Result<Option<Vec<u8>>, Error>) -> Result<(), Error> {
        let holder = match info {
            Err(error) if error.is_transient() => return Err(error),
            info => Claim::parse(&info.unwrap_or_default().unwrap_or_default()),
        };
        let advice = "If its holder is gone, release it with `terraform force-unlock` and that ID.";
        if holder.id == self.id { Ok(()) } else { Err(holder.refusal().followed_by(advice)) }
    }

    /// Terraform refuses a state that does not match its digest, but takes one that has none. So the digest is removed
    /// before the first write and restored on unlocking, and no kill can come between a state and its digest.
    pub fn write(&self, object: &Object, bytes: &[u8]) -> Result<(), Error> {
        if self.unrecorded.get().is_none() {
            object.ask_table("DeleteItem", json!({"Key": {"LockID": {"S": object.digest_id()}}}))?;
        }
        self.unrecorded.set(Some(Written::Doubtful));
        object.expect_success(object.upload("", bytes))?;
        self.unrecorded.set(Some(Written::Whole(Md5::digest(bytes).into())));
        Ok(())
    }

    /// A lock that was forced open is an error, and is left alone if it is now another's. Safe to repeat.
    pub fn release(&self, object: &Object) -> Result<(), Error> {
        match (self.release_item(object), self.release_file(object)) {
            // A lock that is still held matters more.
            (Err(lost), Err(other)) if lost.kind() == ErrorKind::LockLost => Err(other),
            (item, file) => item.and(file),
        }
    }

    fn release_item(&self, object: &Object) -> Result<(), Error> {
        if object.table.is_none() || !self.still_holds(object.lock_item()?, &self.gave_up_item)? {
            return Ok(());
        }
        if let Some(Written::Whole(digest)) = self.unrecorded.get() {
            let item = json!({"LockID": {"S": object.digest_id()}, "Digest": {"S": hex::encode(digest)}});
            object.ask_table("PutItem", json!({"Item": item}))?;
        }
        self.gave_up_item.set(true);
        object.ask_table("DeleteItem", json!({"Key": {"LockID": {"S": object.lock_id()}}})).map(drop)
    }

    fn release_file(&self, object: &Object) -> Result<(), Error> {
        if !object.writing.uses_lock_file || !self.still_holds(object.download(LOCK_SUFFIX)?, &self.gave_up_file)? {
            return Ok(());
        }
        self.gave_up_file.set(true);
        object.expect_success(Request::delete(&object.url(LOCK_SUFFIX)))
    }

    fn still_holds(&self, info: Option<Vec<u8>>, gave_up: &Cell<bool>) -> Result<bool, Error> {
        let holder = Claim::parse(&info.unwrap_or_default());
        let is_own = holder.id == self.id;
        if is_own || gave_up.get() { Ok(is_own) } else { Err(holder.usurpation()) }
    }
}

impl Object {
    fn lock_id(&self) -> String {
        format!("{}/{}", self.bucket.name, self.name)
    }

    pub(super) fn digest_id(&self) -> String {
        format!("{}-md5", self.lock_id())
    }

    fn upload(&self, suffix: &str, bytes: &[u8]) -> Request {
        let request = self.with_customer_key(Request::put(&self.url(suffix), "application/json", bytes));
        let request = self.writing.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let tags = if suffix == LOCK_SUFFIX { &self.writing.lock_tags } else { &self.writing.state_tags };
        let request = if tags.is_empty() { request } else { request.header("x-amz-tagging", tags) };
        if !self.writing.sends_checksum {
            return request;
        }
        let checksum = BASE64_STANDARD.encode(Sha256::digest(bytes));
        request.header("x-amz-sdk-checksum-algorithm", "SHA256").header("x-amz-checksum-sha256", &checksum)
    }

    fn expect_success(&self, request: Request) -> Result<(), Error> {
        let reply = self.bucket.send(request)?;
        if matches!(reply.status, 200 | 204) { Ok(()) } else { Err(self.bucket.error(&reply)) }
    }

    fn lock_item(&self) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.table_item(&self.lock_id(), "Info")?.map(String::into_bytes))
    }

    pub(super) fn table_item(&self, id: &str, attribute: &str) -> Result<Option<String>, Error> {
        let found = self.ask_table("GetItem", json!({"Key": {"LockID": {"S": id}}, "ConsistentRead": true}))?;
        Ok(found["Item"][attribute]["S"].as_str().map(str::to_owned))
    }

    /// With no table, does nothing and finds nothing.
    fn ask_table(&self, action: &str, mut query: Json) -> Result<Json, Error> {
        let Some((dynamodb, table)) = &self.table else { return Ok(Json::Null) };
        query["TableName"] = table.as_str().into();
        let request = Request::post(&format!("{}/", dynamodb.url), "application/x-amz-json-1.0", query.to_string());
        let reply =
            dynamodb.send(request.header("x-amz-target", &format!("DynamoDB_20120810.{action}")), &self.bucket.keys)?;
        if reply.status == 200 { reply.json() } else { Err(table_error(&reply)) }
    }
}

fn table_error(reply: &Reply) -> Error {
    let body: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
    match body["__type"].as_str().and_then(|name| name.rsplit('#').next()) {
        Some("ConditionalCheckFailedException") => Claim::default().refusal(),
        Some("ResourceNotFoundException") => Error::new(ErrorKind::NoStore, "The DynamoDB table does not exist."),
        Some("ThrottlingException" | "ProvisionedThroughputExceededException") => reply.error(Some("Throttling")),
        code => reply.error(code),
    }
}
