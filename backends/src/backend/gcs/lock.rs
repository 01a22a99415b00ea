//! Locking and writing a state in Google Cloud Storage.
//!
//! The lock is an object beside the state. The ID that Terraform knows it by is that object's generation.

use serde::Deserialize;
use tfwave_fetch::http::{Reply, escape};

use super::{GENERATION, Object};
use crate::access::ServiceReply;
use crate::backend::{Lock, LockInfo, Version};
use crate::error::{Error, ErrorKind};

/// The generation of an object that does not exist, in a condition.
const ABSENT: &str = "0";

#[derive(Deserialize)]
struct Uploaded {
    generation: Option<String>,
}

#[derive(Default)]
struct Holder {
    info: LockInfo,
    generation: String,
}

impl Holder {
    /// With the ID that `terraform force-unlock` takes.
    fn into_shown(mut self) -> LockInfo {
        // An emulator may not say.
        if !self.generation.is_empty() {
            self.info.id = self.generation;
        }
        self.info
    }
}

impl Object {
    pub(super) fn take_lock(&self, lock: &mut Lock<()>) -> Result<(), Error> {
        let holder = match self.holder()? {
            Some(holder) => holder,
            None => {
                let name = self.lock_name();
                let info = lock.info.json(&format!("gs://{}/{name}", self.bucket.name));
                let reply = self.bucket.send(self.bucket.upload(
                    &name,
                    &format!("&ifGenerationMatch={ABSENT}"),
                    info.as_bytes(),
                ))?;
                if reply.status != 412 {
                    lock.force_unlock_id = generation(&reply)?;
                    return Ok(());
                }
                self.holder()?.ok_or_else(Error::lock_changing_hands)?
            }
        };
        if holder.info.id != lock.info.id {
            return Err(holder.into_shown().held_on_server());
        }
        lock.force_unlock_id = Some(holder.generation);
        Ok(())
    }

    pub(super) fn store(&self, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        let mut query = match replaces {
            Version::Unknown => String::new(),
            Version::Absent => format!("&ifGenerationMatch={ABSENT}"),
            Version::Tag(generation) => format!("&ifGenerationMatch={}", escape(generation)),
        };
        if let Some(key) = &self.kms_key {
            query += &format!("&kmsKeyName={}", escape(key));
        }
        let reply = self.bucket.send(self.with_customer_key(self.bucket.upload(&self.name, &query, bytes)))?;
        if reply.status == 412 {
            return Err(reply.error(None).of_kind(ErrorKind::Conflict));
        }
        Ok(Version::tagged(generation(&reply)?.as_deref()))
    }

    pub(super) fn release_lock(&self, lock: &mut Lock<()>) -> Result<(), Error> {
        let holder = self.holder()?.unwrap_or_default();
        if holder.info.id != lock.info.id {
            return if lock.is_given_up { Ok(()) } else { Err(holder.into_shown().lost()) };
        }
        lock.is_given_up = true;
        let reply = self.bucket.send(self.bucket.deletion(&self.lock_name(), &holder.generation))?;
        if matches!(reply.status, 200 | 204 | 404 | 412) { Ok(()) } else { Err(reply.error(None)) }
    }

    fn lock_name(&self) -> String {
        format!("{}.tflock", self.name.strip_suffix(".tfstate").unwrap_or(&self.name))
    }

    fn holder(&self) -> Result<Option<Holder>, Error> {
        let reply = self.bucket.download(self.bucket.request_for(&self.lock_name(), ""))?;
        Ok(reply.map(|reply| Holder {
            info: LockInfo::parse(&reply.body),
            generation: reply.header(GENERATION).unwrap_or_default().to_owned(),
        }))
    }
}

fn generation(reply: &Reply) -> Result<Option<String>, Error> {
    if reply.status == 404 {
        return Err(Error::new(ErrorKind::NoStore, "The bucket does not exist."));
    }
    Ok(reply.json::<Uploaded>()?.generation)
}
