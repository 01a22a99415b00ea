//! Locking and writing a state in S3: a lock file beside it, an item in a DynamoDB table, both or neither.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use tfwave_fetch::http::{Reply, Request, escape};

use super::Object;
use crate::access::{ServiceReply, xml_text};
use crate::arguments::Arguments;
use crate::backend::{Lock, LockInfo, Version};
use crate::error::{Error, ErrorKind};

const LOCK_SUFFIX: &str = ".tflock";

/// The settings that only a writer needs.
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

#[derive(Default)]
pub(crate) struct Progress {
    has_removed_digest: bool,
    /// That of the last write, unless it failed and so may or may not have arrived.
    digest: Option<[u8; 16]>,
    /// As [`Lock::is_given_up`] is for the lock file.
    is_item_given_up: bool,
}

impl Object {
    pub(super) fn take_locks(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        let uses_lock_file = self.writing.0.uses_lock_file;
        lock.force_unlock_id = (uses_lock_file || self.table.is_some()).then(|| lock.info.id.clone());
        let info = lock.info.json(&self.lock_id());
        if uses_lock_file {
            let reply = self.bucket.send(Version::Absent.as_header_of(self.upload(LOCK_SUFFIX, info.as_bytes())))?;
            match reply.status {
                200 => {}
                409 | 412 => recognize(lock, self.file_holder())?,
                _ => return Err(self.bucket.error(&reply)),
            }
        }
        let item = json!({"LockID": {"S": self.lock_id()}, "Info": {"S": info}});
        let taken = match self.put_item_if_absent(&item) {
            Ok(true) => Ok(()),
            Ok(false) => recognize(lock, self.item_holder()),
            Err(error) => Err(error),
        };
        if taken.as_ref().is_err_and(|error| !error.is_transient()) {
            _ = self.release_file(lock);
            lock.is_given_up = false;
        }
        taken
    }

    /// Terraform refuses a state that does not match its digest, but takes one that has none. So the digest is removed
    /// before the first write and restored on unlocking, and no kill can come between a state and its digest.
    pub(super) fn store(&self, progress: &mut Progress, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        if !progress.has_removed_digest {
            self.delete_item(&self.digest_id())?;
            progress.has_removed_digest = true;
        }
        progress.digest = None;
        let reply = self.bucket.send(replaces.as_header_of(self.upload("", bytes)))?;
        if matches!(reply.status, 200 | 204) {
            progress.digest = Some(Md5::digest(bytes).into());
            return Ok(Version::tagged(reply.header("etag")));
        }
        let error = self.bucket.error(&reply);
        Err(match (reply.status, xml_text(&reply.body, "Code").as_deref()) {
            _ if *replaces == Version::Unknown => error,
            (_, Some("ConditionalRequestConflict")) => error.of_kind(ErrorKind::Unavailable),
            (412, _) | (_, Some("NoSuchKey")) => error.of_kind(ErrorKind::Conflict),
            // This is how a store without conditions may answer. A read then shows whether the condition was true.
            (501, _) | (_, Some("NotImplemented" | "InvalidArgument" | "InvalidRequest")) => {
                error.of_kind(ErrorKind::Conflict)
            }
            _ => error,
        })
    }

    pub(super) fn release_locks(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        match (self.release_item(lock), self.release_file(lock)) {
            // A lock that is still held matters more.
            (Err(lost), Err(other)) if lost.kind() == ErrorKind::LockLost => Err(other),
            (item, file) => item.and(file),
        }
    }

    fn release_item(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        if self.table.is_none() {
            return Ok(());
        }
        let holder = self.item_holder()?.unwrap_or_default();
        if holder.id != lock.info.id {
            return if lock.progress.is_item_given_up { Ok(()) } else { Err(holder.lost()) };
        }
        // A digest that is there by now is that of a later write, by a process that took no lock.
        if let Some(digest) = lock.progress.digest {
            self.put_item_if_absent(&json!({"LockID": {"S": self.digest_id()}, "Digest": {"S": hex::encode(digest)}}))?;
        }
        lock.progress.is_item_given_up = true;
        self.delete_item(&self.lock_id())
    }

    fn release_file(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        if !self.writing.0.uses_lock_file {
            return Ok(());
        }
        let holder = self.file_holder()?.unwrap_or_default();
        if holder.id != lock.info.id {
            return if lock.is_given_up { Ok(()) } else { Err(holder.lost()) };
        }
        lock.is_given_up = true;
        let reply = self.bucket.send(Request::delete(&self.url(LOCK_SUFFIX)))?;
        if matches!(reply.status, 200 | 204) { Ok(()) } else { Err(self.bucket.error(&reply)) }
    }

    fn lock_id(&self) -> String {
        format!("{}/{}", self.bucket.name, self.name)
    }

    pub(super) fn digest_id(&self) -> String {
        format!("{}-md5", self.lock_id())
    }

    fn upload(&self, suffix: &str, bytes: &[u8]) -> Request {
        let request = self.with_customer_key(Request::put(&self.url(suffix), "application/json", bytes));
        let request = self.writing.0.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let tags = if suffix == LOCK_SUFFIX { &self.writing.0.lock_tags } else { &self.writing.0.state_tags };
        let request = if tags.is_empty() { request } else { request.header("x-amz-tagging", tags) };
        if !self.writing.0.sends_checksum {
            return request;
        }
        let checksum = BASE64_STANDARD.encode(Sha256::digest(bytes));
        request.header("x-amz-sdk-checksum-algorithm", "SHA256").header("x-amz-checksum-sha256", &checksum)
    }

    fn file_holder(&self) -> Result<Option<LockInfo>, Error> {
        Ok(self.download(LOCK_SUFFIX)?.map(|reply| LockInfo::parse(&reply.body)))
    }

    fn item_holder(&self) -> Result<Option<LockInfo>, Error> {
        Ok(self.table_item(&self.lock_id(), "Info")?.map(|info| LockInfo::parse(info.as_bytes())))
    }

    /// Returns whether it was absent.
    fn put_item_if_absent(&self, item: &Json) -> Result<bool, Error> {
        match self.ask_table("PutItem", json!({"Item": item, "ConditionExpression": "attribute_not_exists(LockID)"})) {
            Err(error) if error.kind() == ErrorKind::Conflict => Ok(false),
            put => put.map(|_| true),
        }
    }

    fn delete_item(&self, id: &str) -> Result<(), Error> {
        self.ask_table("DeleteItem", json!({"Key": {"LockID": {"S": id}}})).map(drop)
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

/// For a lock that was found taken, and an attempt to read who holds it.
fn recognize(lock: &Lock<Progress>, holder: Result<Option<LockInfo>, Error>) -> Result<(), Error> {
    match holder {
        Ok(Some(holder)) => lock.recognize(&holder),
        Ok(None) => Err(Error::lock_changing_hands()),
        Err(error) if error.is_transient() => Err(error),
        Err(_) => Err(LockInfo::default().held_on_server()),
    }
}

fn table_error(reply: &Reply) -> Error {
    let body: Json = serde_json::from_slice(&reply.body).unwrap_or_default();
    match body["__type"].as_str().and_then(|name| name.rsplit('#').next()) {
        Some("ConditionalCheckFailedException") => reply.error(None).of_kind(ErrorKind::Conflict),
        Some("ResourceNotFoundException") => Error::new(ErrorKind::NoStore, "The DynamoDB table does not exist."),
        Some("ExpiredTokenException") => reply.error(Some("ExpiredToken")),
        Some("ThrottlingException" | "ProvisionedThroughputExceededException") => reply.error(Some("Throttling")),
        code => reply.error(code),
    }
}
