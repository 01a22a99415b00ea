//! A lock, and what it says about its holder.

use std::path::Path;

use serde::Deserialize;
use tfwave_core::address::Quoted;
use tfwave_core::ir::Dialect;
use tfwave_core::value::json;
use tfwave_fetch::http::Retry;

use crate::error::{Error, ErrorKind};
use crate::uuid::new_uuid;

/// Our side of a lock, from before it is asked for until it is released.
pub(crate) struct Lock<P> {
    pub info: LockInfo,
    /// What `terraform force-unlock` needs to release it. A backend sets it as soon as it knows.
    pub force_unlock_id: Option<String>,
    /// Set just before asking for its release. From then on it is no surprise if it is gone, or another's.
    pub is_given_up: bool,
    /// What a backend that keeps a backup must keep in place of the state that it found, which was in the clear.
    pub backup: Option<Vec<u8>>,
    pub progress: P,
}

impl<P: Default> Lock<P> {
    pub fn new(info: LockInfo) -> Self {
        Self { info, force_unlock_id: None, is_given_up: false, backup: None, progress: P::default() }
    }

    /// For a lock that was found taken. It is ours if an earlier try got it, and the reply was lost.
    pub fn recognize(&self, holder: &LockInfo) -> Result<(), Error> {
        if holder.id == self.info.id { Ok(()) } else { Err(holder.held_on_server()) }
    }
}

/// Terraform's record of who holds a lock. One with no ID stands for no holder, or an unknown one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    operation: String,
    pub who: String,
    created: String,
}

impl LockInfo {
    pub fn for_apply() -> Self {
        let host = nix::unistd::gethostname().unwrap_or_default();
        let who = format!("{}@{}", std::env::var("USER").unwrap_or_default(), Path::new(&host).display());
        Self {
            id: new_uuid(),
            operation: "OperationTypeApply".into(),
            who,
            created: jiff::Timestamp::now().to_string(),
        }
    }

    /// Whatever can be made of `json`.
    pub fn parse(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }

    /// Byte for byte as Go encodes it, since OpenTofu's forced unlock compares the text with its own encoding.
    pub fn json(&self, path: &str) -> String {
        let fields = [
            ("{\"ID\":", &*self.id),
            (",\"Operation\":", &self.operation),
            (",\"Info\":", "tfwave"),
            (",\"Who\":", &self.who),
            (",\"Version\":", Dialect::Terraform.version()),
            (",\"Created\":", &self.created),
            (",\"Path\":", path),
        ];
        let mut out = Vec::new();
        for (label, text) in fields {
            out.extend(label.bytes());
            json::write_string(&mut out, text);
        }
        format!("{}}}", String::from_utf8_lossy(&out))
    }

    /// The error for the one whose lock this has replaced.
    pub fn lost(&self) -> Error {
        match self.id.is_empty() {
            true => Error::lock_lost("is gone"),
            false => {
                Error::lock_lost(&format!("is now held by {}, with the ID {}", Quoted(&self.who), Quoted(&self.id)))
            }
        }
    }

    /// The error for anyone else who wants the lock.
    pub fn held(&self) -> Error {
        let [id, who, created, operation] = [&self.id, &self.who, &self.created, &self.operation].map(|it| Quoted(it));
        let detail = match self.id.is_empty() {
            true => "Another process holds its lock.".to_owned(),
            false => format!("{who} has held its lock since {created}, for {operation}. The lock's ID is {id}."),
        };
        Error::new(ErrorKind::Locked, detail)
    }

    /// The same for a lock that outlives a process which dies.
    pub fn held_on_server(&self) -> Error {
        let id = if self.id.is_empty() { "the lock's ID" } else { "that ID" };
        self.held().followed_by(&format!("If its holder is gone, release it with `terraform force-unlock` and {id}."))
    }
}
