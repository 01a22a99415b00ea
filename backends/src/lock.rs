//! A root's state under Terraform's own lock, which is the only way to write one.

use std::path::Path;

use serde::Deserialize;
use tfwave_core::address::Quoted;
use tfwave_core::ir::Dialect;
use tfwave_core::value::{Value, json};
use tfwave_fetch::http::Retry;

use crate::RootStates;
use crate::access::{Patience, WRITE_RETRIES};
use crate::arguments::Arguments;
use crate::backend::{Location, Workspace, local, s3};
use crate::error::{Error, ErrorKind};

/// After one write has used up its retries, the next gets only these.
const LAST_RETRIES: u32 = 2;

/// Dropping it unlocks too, but only [`Self::unlock`] tells how that went.
pub struct Locked<'s> {
    states: RootStates<'s>,
    config: Value<'s>,
    workspace: &'s str,
    claim: Claim,
    /// The backend's `max_retries`.
    retries: Option<u32>,
    must_hurry: &'s dyn Fn() -> bool,
    /// Whether the last write failed every try.
    is_failing: bool,
    /// `None` once unlocked.
    hold: Option<Hold>,
}

enum Hold {
    Local(local::Hold),
    S3(s3::Hold),
}

/// Refuses a backend that tfwave can only read.
pub fn check_writable(backend: &str) -> Result<(), Error> {
    if matches!(backend, "local" | "s3") {
        return Ok(());
    }
    let detail = format!("tfwave cannot write state to the backend {}. It writes to local and s3.", Quoted(backend));
    Err(Error::new(ErrorKind::UnsupportedBackend, detail))
}

impl<'s> RootStates<'s> {
    /// Locks the root's own state, or fails at once if another holds it.
    pub fn lock(self, backend: &str, config: Value<'s>, workspace: &'s str) -> Result<Locked<'s>, Error> {
        check_writable(backend)?;
        let retries = self.retries(backend, config)?;
        let claim = Claim::new();
        let must_hurry = &|| false;
        let mut locked =
            Locked { states: self, config, workspace, claim, retries, must_hurry, is_failing: false, hold: None };
        locked.hold = Some(match backend {
            "local" => {
                let path =
                    local::path(Arguments::new(backend, config)?, Workspace::new(Some(workspace)), self.folder())?;
                let hold = local::Hold::take(&path, &locked.claim);
                Hold::Local(hold.map_err(|error| error.during("Locking", &path.display()))?)
            }
            _ => Hold::S3(locked.take_in_s3()?),
        });
        Ok(locked)
    }
}

impl<'s> Locked<'s> {
    /// Writing and unlocking wait out a store's faults for about a minute. Once `must_hurry` says so, they give up
    /// within a few tries, so that there is time to keep the state elsewhere.
    pub fn hurry_when(&mut self, must_hurry: &'s dyn Fn() -> bool) {
        self.must_hurry = must_hurry;
    }

    /// Empty if no state is stored.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        match &self.hold {
            Some(Hold::Local(hold)) => Ok(hold.first_content().to_vec()),
            _ => {
                let fetch = |states: &RootStates<'_>| self.with_object(*states, "Reading", s3::Object::fetch);
                Ok(self.states.reading(self.retries, fetch)?.unwrap_or_default())
            }
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        match &mut self.hold {
            Some(Hold::Local(hold)) => {
                hold.write(bytes).map_err(|error| error.during("Writing", &hold.path().display()))
            }
            _ => {
                let retries = self.retries.unwrap_or(WRITE_RETRIES);
                let retries = if self.is_failing { retries.min(LAST_RETRIES) } else { retries };
                let written = self.with_hold("Writing", retries, |hold, object| hold.write(object, bytes));
                self.is_failing = written.is_err();
                written
            }
        }
    }

    pub fn unlock(mut self) -> Result<(), Error> {
        self.release()
    }

    fn take_in_s3(&self) -> Result<s3::Hold, Error> {
        let take = |states: &RootStates<'_>| {
            self.with_object(*states, "Locking", |object| s3::Hold::take(object, &self.claim))
        };
        self.states.reading(self.retries, take).map_err(|error| match error.is_transient() {
            true => error.followed_by(&format!("If the lock was taken even so, its ID is {}.", self.claim.id)),
            false => error,
        })
    }

    fn release(&mut self) -> Result<(), Error> {
        let released = self.with_hold("Unlocking", self.retries.unwrap_or(WRITE_RETRIES), s3::Hold::release);
        if self.hold.take().is_some() {
            self.states.forget_all();
        }
        released.map_err(|error| match error.kind() {
            ErrorKind::LockLost => error,
            _ => error.followed_by(&format!("Release the lock with `terraform force-unlock {}`.", self.claim.id)),
        })
    }

    fn with_hold(
        &self,
        verb: &str,
        retries: u32,
        work: impl Fn(&s3::Hold, &s3::Object) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(Hold::S3(hold)) = &self.hold else { return Ok(()) };
        Patience { retries, must_hurry: self.must_hurry }.run(|wants_fresh_credentials| {
            let states = self.states.with_fresh_credentials(wants_fresh_credentials);
            self.with_object(states, verb, |object| work(hold, object))
        })
    }

    /// Finds the object anew for each request, since an apply can outlast its first credentials.
    fn with_object<T>(
        &self,
        states: RootStates<'_>,
        verb: &str,
        work: impl Fn(&s3::Object) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match states.locate("s3", self.config, self.workspace)? {
            Some(Location::S3(object)) => work(&object).map_err(|error| error.during(verb, &object)),
            _ => Err(Error::configuration("The backend is not s3.")),
        }
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        _ = self.release();
    }
}

/// What a lock says about its holder.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Claim {
    #[serde(rename = "ID")]
    pub id: String,
    operation: String,
    who: String,
    created: String,
}

impl Claim {
    fn new() -> Self {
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

    /// The error for the one whose lock this has replaced. A claim with no ID stands for no lock.
    pub fn usurpation(&self) -> Error {
        let now = match self.id.is_empty() {
            true => "is gone".to_owned(),
            false => format!("is now held by {}, with the ID {}", Quoted(&self.who), Quoted(&self.id)),
        };
        let detail = format!(
            "The lock was forced open during the apply, and {now}. If another process wrote the state meanwhile, one \
             of the two writes is lost. Plan again, and look for objects that the state lacks."
        );
        Error::new(ErrorKind::LockLost, detail)
    }

    /// The error for anyone else.
    pub fn refusal(&self) -> Error {
        let [id, who, created, operation] = [&self.id, &self.who, &self.created, &self.operation].map(|it| Quoted(it));
        let detail = match self.id.is_empty() {
            true => "Another process holds its lock.".to_owned(),
            false => format!("{who} has held its lock since {created}, for {operation}. The lock's ID is {id}."),
        };
        Error::new(ErrorKind::Locked, detail)
    }
}

pub(crate) fn new_uuid() -> String {
    let mut bytes = [0; 16];
    if getrandom::fill(&mut bytes).is_err() {
        fastrand::fill(&mut bytes);
    }
    tfwave_core::apply::format_uuid(bytes)
}
