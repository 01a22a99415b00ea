//! The kinds of backend.
//!
//! To add one, implement [`Backend`] in a file of its own, and list it in [`BACKENDS`]. Retries, caching, waiting for a
//! lock and making sense of a lost reply are all done for it.

mod azurerm;
pub(crate) mod cloud;
mod config;
mod erased;
pub(crate) mod gcs;
mod http;
mod local;
mod lock_info;
mod names;
pub(crate) mod s3;

use std::fmt::Display;
use std::hash::{Hash, Hasher};

use tfwave_core::address::Quoted;
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::{Reply, Request};

pub(crate) use self::config::{Config, DEFAULT_WORKSPACE, Shared, Workspace};
pub(crate) use self::erased::{BackendType, Location, Writer};
pub(crate) use self::lock_info::{Lock, LockInfo};
pub(crate) use self::names::Parts;
use crate::error::{Error, ErrorKind};

const BACKENDS: &[BackendType] = &[
    BackendType::of::<local::File>(),
    BackendType::of::<s3::Object>(),
    BackendType::of::<gcs::Object>(),
    BackendType::of::<azurerm::Blob>(),
    BackendType::of::<http::Endpoint>(),
    BackendType::of::<cloud::Hosted>(),
];

/// A kind of backend. A value is one workspace's state and the means to reach it, credentials included, so equal values
/// give the same answers. It displays as the state's place, without secrets.
///
/// Each method makes one try. It is called again, on a newly opened value, after an error that may pass. The request
/// that failed may have been carried out all the same, so each must be safe to repeat.
pub(crate) trait Backend: Sized + Eq + Hash + Display + Send + Sync + 'static {
    /// The labels that select it. They all reach the same states.
    const NAMES: &[&str];

    /// The space-separated arguments that OpenTofu has, and no release of Terraform.
    const TOFU_ARGUMENTS: &str = "";

    const IS_ON_SERVER: bool = true;

    /// What it has to remember from locking to unlocking.
    type Progress: Default;

    /// Where the state is, worked out with no credentials and no request. Any argument may be unknown.
    fn address(config: &Config<'_>) -> Parts;

    /// How often the arguments say to repeat a request.
    fn retries(_config: &Config<'_>) -> Result<Option<u32>, Error> {
        Ok(None)
    }

    /// In any order, with or without `default`.
    fn workspaces(config: &Config<'_>, fetcher: &Fetcher) -> Result<Vec<String>, Error>;

    /// Checks the arguments, and signs in.
    fn open(config: &Config<'_>, fetcher: &Fetcher) -> Result<Self, Error>;

    fn read(&self) -> Result<Snapshot, Error>;

    /// Whether Terraform writes an empty state here when it finds none, so that its readers never see one missing.
    fn is_created_on_reading(&self) -> bool {
        false
    }

    /// Takes the lock that Terraform takes. One that is another's is [`ErrorKind::Locked`].
    fn lock(&self, lock: &mut Lock<Self::Progress>) -> Result<(), Error>;

    /// Stores `bytes`, and gives their version. If what is stored is not the version that this `replaces`, it stores
    /// nothing and fails with [`ErrorKind::Conflict`].
    fn write(&self, lock: &mut Lock<Self::Progress>, bytes: &[u8], replaces: &Version) -> Result<Version, Error>;

    /// A lock that was forced open is [`ErrorKind::LockLost`], and is left alone if it is now another's.
    fn unlock(&self, lock: &mut Lock<Self::Progress>) -> Result<(), Error>;
}

/// What a backend holds at one moment.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// Empty if there is no state.
    pub bytes: Vec<u8>,
    pub version: Version,
}

/// The condition for a write.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum Version {
    /// The store names no versions, so a write has no condition.
    #[default]
    Unknown,
    Absent,
    /// An ETag, or its like.
    Tag(String),
}

impl Snapshot {
    /// The download of an object, if it exists. Its version is in the header called `version`.
    fn of_object(reply: Option<Reply>, version: &str) -> Self {
        match reply {
            Some(reply) => Self { version: Version::tagged(reply.header(version)), bytes: reply.body },
            None => Self { bytes: Vec::new(), version: Version::Absent },
        }
    }
}

impl Version {
    fn tagged(tag: Option<&str>) -> Self {
        tag.map_or(Self::Unknown, |tag| Self::Tag(tag.to_owned()))
    }

    /// Makes `request` conditional, in HTTP's own way.
    fn as_header_of(&self, request: Request) -> Request {
        match self {
            Self::Unknown => request,
            Self::Absent => request.header("if-none-match", "*"),
            Self::Tag(tag) => request.header("if-match", tag),
        }
    }
}

/// Settings that make no difference to a read, and so none to whether two values of a [`Backend`] are equal.
struct OnlyForWriting<T>(T);

impl<T> PartialEq for OnlyForWriting<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for OnlyForWriting<T> {}

impl<T> Hash for OnlyForWriting<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl BackendType {
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        BACKENDS.iter().find(|backend| backend.names.contains(&name)).ok_or_else(|| {
            let mut names: Vec<_> = BACKENDS.iter().flat_map(|backend| backend.names).copied().collect();
            let last = names.pop().unwrap_or_default();
            let supported = format!("It reads {} and {last}.", names.join(", "));
            let detail = format!("tfwave cannot read state from the backend {}. {supported}", Quoted(name));
            Error::new(ErrorKind::UnsupportedBackend, detail)
        })
    }
}
