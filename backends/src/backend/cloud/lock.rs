//! Locking a workspace, and adding a version of its state.
//!
//! A workspace's lock belongs to a user, and has no ID. The reason that is given for it tells one apply's from another's.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};
use tfwave_core::address::Quoted;
use tfwave_fetch::http::{Reply, Retry, escape};

use super::Hosted;
use crate::access::ServiceReply;
use crate::backend::{Lock, LockInfo, Version};
use crate::error::{Error, ErrorKind};

#[derive(Default)]
pub(crate) struct Progress {
    /// The reason for our lock as the server tells it, if it does.
    reason: Option<String>,
}

/// What the server says of a workspace's lock.
struct Status {
    is_unlocked: bool,
    reason: Option<String>,
}

impl Status {
    fn of(reply: &Reply) -> Result<Self, Error> {
        let attributes = &reply.json::<Json>()?["data"]["attributes"];
        let reason = attributes["locked-reason"].as_str().filter(|reason| !reason.is_empty()).map(str::to_owned);
        Ok(Self { is_unlocked: attributes["locked"] == false, reason })
    }

    /// The error to give, if the lock is no longer the one that was taken.
    fn lost(&self, progress: &Progress) -> Option<Error> {
        match &self.reason {
            _ if self.is_unlocked => Some(Error::lock_lost("is gone")),
            _ if progress.reason.is_none() || progress.reason == self.reason => None,
            Some(reason) => Some(Error::lock_lost(&format!("is now held for the reason {}", Quoted(reason)))),
            None => Some(Error::lock_lost("is now another's")),
        }
    }
}

/// What the API wants to be told of a state. An encrypted one shows its serial and lineage, but no outputs.
#[derive(Deserialize)]
struct Summary<'s> {
    serial: u64,
    lineage: String,
    #[serde(borrow)]
    outputs: Option<BTreeMap<String, Output<'s>>>,
}

#[derive(Deserialize, Serialize)]
struct Output<'s> {
    #[serde(default)]
    sensitive: bool,
    #[serde(borrow)]
    value: &'s RawValue,
    #[serde(borrow)]
    r#type: &'s RawValue,
}

impl Hosted {
    pub(super) fn take_lock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        if !self.record.runs_locally {
            let detail = "Its runs are remote, and tfwave applies only where the execution mode is local.";
            return Err(Error::new(ErrorKind::RunsRemotely, detail));
        }
        lock.force_unlock_id = Some(self.full_name.clone());
        let reason = format!("Locked by tfwave for {} ({})", lock.info.who, lock.info.id);
        let reply = self.post("actions/lock", Some(&json!({"reason": reason})), "lock it")?;
        if reply.status != 409 {
            lock.progress.reason = Status::of(&reply)?.reason;
            return Ok(());
        }
        let status = self.lock_status()?;
        let mut error = LockInfo::default().held();
        match status.reason {
            _ if status.is_unlocked => return Err(Error::lock_changing_hands()),
            Some(found) if found == reason => {
                lock.progress.reason = Some(found);
                return Ok(());
            }
            Some(found) => error = error.followed_by(&format!("The reason given is {}.", Quoted(&found))),
            None => {}
        }
        Err(error.followed_by(&format!(
            "If its holder is gone, release it with `terraform force-unlock {}`.",
            self.full_name
        )))
    }

    /// The state goes in the request itself, so the version is never left pending, which would prevent unlocking.
    pub(super) fn store(&self, lock: &Lock<Progress>, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        // The API takes no condition, and refuses only a serial that is too low.
        if *replaces != Version::Unknown && self.current_version()?.version != *replaces {
            return Err(Error::new(ErrorKind::Conflict, "It has a newer version."));
        }
        let reply = self.post("state-versions", Some(&new_version(bytes)?), "write its state")?;
        match reply.status {
            200 | 201 => {
                let created: Json = serde_json::from_slice(&reply.body).map_err(|_| reply.malformed())?;
                Ok(Version::tagged(created["data"]["id"].as_str()))
            }
            409 | 412 => Err((self.lock_status()?.lost(&lock.progress))
                .unwrap_or_else(|| reply.error(None).of_kind(ErrorKind::Conflict))),
            _ => Err(reply.error(None)),
        }
    }

    pub(super) fn release_lock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        if let Some(lost) = self.lock_status()?.lost(&lock.progress) {
            return if lock.is_given_up { Ok(()) } else { Err(lost) };
        }
        let was_given_up = std::mem::replace(&mut lock.is_given_up, true);
        let reply = self.post("actions/unlock", None, "unlock it")?;
        match reply.status {
            200 => Ok(()),
            409 if was_given_up => Ok(()),
            409 => Err(Error::lock_lost("is gone or is another's")),
            _ => Err(reply.error(None)),
        }
    }

    fn lock_status(&self) -> Result<Status, Error> {
        Status::of(&self.api.get(&self.path)?)
    }

    /// The API answers 404 for what the token may not do, which is to `action`.
    fn post(&self, path: &str, body: Option<&Json>, action: &str) -> Result<Reply, Error> {
        let reply = self.api.post(&format!("workspaces/{}/{path}", escape(&self.record.id)), body)?;
        match reply.status {
            404 => Err(Error::new(ErrorKind::Denied, format!("The token may not {action}."))),
            _ => Ok(reply),
        }
    }
}

fn new_version(state: &[u8]) -> Result<Json, Error> {
    let unfit = |_| Error::new(ErrorKind::Unwritable, "The state has no serial or no lineage.");
    let Summary { serial, lineage, outputs } = serde_json::from_slice(state).map_err(unfit)?;
    let mut attributes = json!({
        "serial": serial,
        "lineage": lineage,
        "md5": hex::encode(Md5::digest(state)),
        "state": BASE64_STANDARD.encode(state),
    });
    if let Some(outputs) = outputs {
        attributes["json-state-outputs"] = BASE64_STANDARD.encode(serde_json::to_vec(&outputs).map_err(unfit)?).into();
    }
    Ok(json!({"data": {"type": "state-versions", "attributes": attributes}}))
}
