//! Locking and writing a state in Azure Blob Storage.
//!
//! The lock is an endless lease on the blob, whose metadata describes the holder. `terraform force-unlock` finds the
//! lease's ID there. So the description is written before the lease is taken and removed after it is released, and
//! wherever the process is killed, it leaves no lease that the command cannot release.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use tfwave_fetch::http::{Reply, Request, Retry};

use super::{Blob, ERROR_CODE, blob_error};
use crate::backend::{Lock, LockInfo, Version};
use crate::error::{Error, ErrorKind};

const HOLDER: &str = "x-ms-meta-terraformlockid";
const LEASE_ID: &str = "x-ms-lease-id";

#[derive(Default)]
pub(crate) struct Progress {
    /// As headers, with the holder's among them. Each write must repeat them, or they are lost.
    metadata: Vec<(String, String)>,
    has_snapshot: bool,
}

/// What the service says of a blob.
struct Properties {
    etag: String,
    is_leased: bool,
    /// It may be left over from an earlier lease.
    holder: LockInfo,
    /// The rest of its metadata, as headers.
    metadata: Vec<(String, String)>,
}

impl Blob {
    pub(super) fn take_lease(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        lock.force_unlock_id = Some(lock.info.id.clone());
        let found = self.properties()?;
        lock.progress.metadata = found.as_ref().map(|found| found.metadata.clone()).unwrap_or_default();
        lock.progress.metadata.push((HOLDER.to_owned(), BASE64_STANDARD.encode(lock.info.json(&self.url))));
        let acquire = (self.operation("lease").header("x-ms-lease-action", "acquire"))
            .header("x-ms-lease-duration", "-1")
            .header("x-ms-proposed-lease-id", &lock.info.id);
        let describe = match found {
            Some(Properties { is_leased: true, holder, .. }) => return self.recognize_lease(lock, &holder, acquire),
            Some(found) => self.operation("metadata").header("if-match", &found.etag),
            None => self.upload(&[]).header("if-none-match", "*"),
        };
        let described = self.unless_contested(with_headers(describe, &lock.progress.metadata))?;
        // The condition keeps the lease from being taken under another's description.
        self.unless_contested(acquire.header("if-match", described.header("etag").unwrap_or("*"))).map(drop)
    }

    /// Only a lease's holder can acquire it again, which tells whether a try whose reply was lost has got it.
    fn recognize_lease(&self, lock: &Lock<Progress>, holder: &LockInfo, acquire: Request) -> Result<(), Error> {
        if !holder.id.is_empty() {
            lock.recognize(holder)?;
            let reply = self.container.send(acquire)?;
            if reply.status != 409 {
                return expect_success(reply).map(drop);
            }
        }
        let advice = "The blob does not say who. If its holder is gone, run `az storage blob lease break` on the blob.";
        Err(LockInfo::default().held().followed_by(advice))
    }

    fn unless_contested(&self, request: Request) -> Result<Reply, Error> {
        let reply = self.container.send(request)?;
        let code = reply.header(ERROR_CODE).unwrap_or_default();
        let is_contested = code.starts_with("Lease") || matches!(code, "ConditionNotMet" | "BlobAlreadyExists");
        if is_contested { Err(Error::lock_changing_hands()) } else { expect_success(reply) }
    }

    pub(super) fn store(&self, lock: &mut Lock<Progress>, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        if self.takes_snapshots && !lock.progress.has_snapshot {
            self.under_lease(lock, self.operation("snapshot"))?;
            lock.progress.has_snapshot = true;
        }
        let request = with_headers(self.upload(bytes), &lock.progress.metadata);
        Ok(Version::tagged(self.under_lease(lock, replaces.as_header_of(request))?.header("etag")))
    }

    fn under_lease(&self, lock: &Lock<Progress>, request: Request) -> Result<Reply, Error> {
        let reply = self.container.send(request.header(LEASE_ID, &lock.info.id))?;
        match reply.header(ERROR_CODE) {
            Some("ConditionNotMet" | "BlobAlreadyExists") => Err(blob_error(&reply).of_kind(ErrorKind::Conflict)),
            Some(code) if code.starts_with("Lease") => Err(self.leaseholder()?.lost()),
            _ => expect_success(reply),
        }
    }

    pub(super) fn release_lease(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        let was_given_up = std::mem::replace(&mut lock.is_given_up, true);
        let release = self.operation("lease").header("x-ms-lease-action", "release").header(LEASE_ID, &lock.info.id);
        let reply = self.container.send(release)?;
        match reply.status {
            404 | 409 if was_given_up => {}
            404 | 409 => return Err(self.leaseholder().unwrap_or_default().lost()),
            _ => drop(expect_success(reply)?),
        }
        // A description without a lease stops nobody.
        _ = self.remove_description(&lock.info);
        Ok(())
    }

    fn remove_description(&self, ours: &LockInfo) -> Result<(), Error> {
        if let Some(found) = self.properties()?.filter(|found| found.holder.id == ours.id) {
            let request = self.operation("metadata").header("if-match", &found.etag);
            self.container.send(with_headers(request, &found.metadata))?;
        }
        Ok(())
    }

    fn leaseholder(&self) -> Result<LockInfo, Error> {
        Ok(self.properties()?.filter(|found| found.is_leased).map(|found| found.holder).unwrap_or_default())
    }

    /// `None` if there is no such blob.
    fn properties(&self) -> Result<Option<Properties>, Error> {
        let Some(reply) = self.container.find(Request::new("HEAD", &self.url))? else { return Ok(None) };
        let metadata =
            reply.headers.iter().filter(|(name, _)| name.as_str().starts_with("x-ms-meta-") && *name != HOLDER);
        let metadata = metadata.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
        let holder = BASE64_STANDARD.decode(reply.header(HOLDER).unwrap_or_default()).unwrap_or_default();
        Ok(Some(Properties {
            etag: reply.header("etag").unwrap_or("*").to_owned(),
            is_leased: reply.header("x-ms-lease-status") == Some("locked"),
            holder: LockInfo::parse(&holder),
            metadata: metadata.collect(),
        }))
    }

    fn operation(&self, name: &str) -> Request {
        Request::new("PUT", &format!("{}?comp={name}", self.url)).header("content-length", "0")
    }

    fn upload(&self, bytes: &[u8]) -> Request {
        (Request::put(&self.url, "application/json", bytes).header("x-ms-blob-type", "BlockBlob"))
            .header("content-md5", &BASE64_STANDARD.encode(Md5::digest(bytes)))
    }
}

fn with_headers(request: Request, headers: &[(String, String)]) -> Request {
    headers.iter().fold(request, |request, (name, value)| request.header(name, value))
}

fn expect_success(reply: Reply) -> Result<Reply, Error> {
    if matches!(reply.status, 200 | 201) { Ok(reply) } else { Err(blob_error(&reply)) }
}
