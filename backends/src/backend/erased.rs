//! Backends whose kind is known only at run time.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use tfwave_fetch::Fetcher;

use super::{Backend, Config, Lock, LockInfo, Parts, Snapshot, Version};
use crate::error::Error;

/// The constants and functions of one [`Backend`].
pub(crate) struct BackendType {
    pub names: &'static [&'static str],
    pub tofu_arguments: &'static str,
    pub is_on_server: bool,
    pub address: fn(&Config<'_>) -> Parts,
    pub retries: fn(&Config<'_>) -> Result<Option<u32>, Error>,
    pub workspaces: Opening<Vec<String>>,
    pub open: Opening<Location>,
    pub writer: fn() -> Box<dyn Writer>,
}

type Opening<T> = fn(&Config<'_>, &Fetcher) -> Result<T, Error>;

impl BackendType {
    pub(super) const fn of<B: Backend>() -> Self {
        Self {
            names: B::NAMES,
            tofu_arguments: B::TOFU_ARGUMENTS,
            is_on_server: B::IS_ON_SERVER,
            address: B::address,
            retries: B::retries,
            workspaces: B::workspaces,
            open: |config, fetcher| Ok(Location(Arc::new(B::open(config, fetcher)?))),
            writer: || Box::new(Writing::<B>(Lock::new(LockInfo::for_apply()))),
        }
    }
}

/// A value of any [`Backend`]: one workspace's state, to be read.
#[derive(Clone)]
pub(crate) struct Location(Arc<dyn Readable>);

trait Readable: Any + fmt::Display + Send + Sync {
    fn snapshot(&self) -> Result<Snapshot, Error>;
    fn is_on_server(&self) -> bool;
    fn is_never_missing(&self) -> bool;
    fn equals(&self, other: &dyn Any) -> bool;
    fn hash_into(&self, hasher: &mut dyn Hasher);
}

impl<B: Backend> Readable for B {
    fn snapshot(&self) -> Result<Snapshot, Error> {
        self.read()
    }

    fn is_on_server(&self) -> bool {
        B::IS_ON_SERVER
    }

    fn is_never_missing(&self) -> bool {
        self.is_created_on_reading()
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn hash_into(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}

impl Location {
    pub fn read(&self) -> Result<Snapshot, Error> {
        self.0.snapshot()
    }

    /// The stored bytes, or `None` if there is no state.
    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        Ok(Some(self.read()?.bytes).filter(|bytes| !bytes.is_empty()))
    }

    pub fn is_on_server(&self) -> bool {
        self.0.is_on_server()
    }

    pub fn is_created_on_reading(&self) -> bool {
        self.0.is_never_missing()
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Eq for Location {}

impl Hash for Location {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash_into(hasher);
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The lock of any [`Backend`]. Each method opens the state anew, since an apply can outlast its first credentials.
pub(crate) trait Writer {
    fn lock(&mut self, config: &Config<'_>, fetcher: &Fetcher) -> Result<(), Error>;
    fn write(
        &mut self,
        config: &Config<'_>,
        fetcher: &Fetcher,
        bytes: &[u8],
        replaces: &Version,
    ) -> Result<Version, Error>;
    fn unlock(&mut self, config: &Config<'_>, fetcher: &Fetcher) -> Result<(), Error>;
    fn force_unlock_id(&self) -> Option<&str>;
    fn set_backup(&mut self, bytes: Vec<u8>);
}

struct Writing<B: Backend>(Lock<B::Progress>);

impl<B: Backend> Writer for Writing<B> {
    fn lock(&mut self, config: &Config<'_>, fetcher: &Fetcher) -> Result<(), Error> {
        let state = B::open(config, fetcher)?;
        state.lock(&mut self.0).map_err(|error| error.during("Locking", &state))
    }

    fn write(
        &mut self,
        config: &Config<'_>,
        fetcher: &Fetcher,
        bytes: &[u8],
        replaces: &Version,
    ) -> Result<Version, Error> {
        let state = B::open(config, fetcher)?;
        state.write(&mut self.0, bytes, replaces).map_err(|error| error.during("Writing", &state))
    }

    fn unlock(&mut self, config: &Config<'_>, fetcher: &Fetcher) -> Result<(), Error> {
        let state = B::open(config, fetcher)?;
        state.unlock(&mut self.0).map_err(|error| error.during("Unlocking", &state))
    }

    fn set_backup(&mut self, bytes: Vec<u8>) {
        self.0.backup = Some(bytes);
    }

    fn force_unlock_id(&self) -> Option<&str> {
        self.0.force_unlock_id.as_deref()
    }
}
