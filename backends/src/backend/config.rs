//! What a backend is given to find a state with.

use std::any::{Any, TypeId};
use std::sync::Arc;

use tfwave_fetch::Memo;
use tfwave_fetch::http::{Client, Clients, Transport};

use crate::access::{Bridge, RootEnv};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

pub(crate) const DEFAULT_WORKSPACE: &str = "default";

pub(crate) struct Config<'c> {
    /// The label of the `backend` block, or `cloud`.
    pub backend: &'c str,
    pub arguments: Arguments<'c>,
    pub workspace: Workspace<'c>,
    pub env: RootEnv,
    pub shared: &'c Shared,
}

impl Config<'_> {
    /// A client that keeps to the root's deadline.
    pub fn client(&self, transport: &Transport) -> Result<Client, Error> {
        Ok(self.shared.clients.get(transport)?.until(self.env.deadline))
    }

    pub fn bridge(&self, transport: &Transport) -> Result<Bridge, Error> {
        Ok(Bridge { env: self.env.clone(), client: self.client(transport)? })
    }
}

/// The connections, credentials and answers that all the roots of a run share.
#[derive(Default)]
pub(crate) struct Shared {
    clients: Clients,
    by_type: Memo<TypeId, Arc<dyn Any + Send + Sync>>,
}

impl Shared {
    /// The run's one `T`, in which a backend keeps what it likes.
    pub fn get<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        self.by_type.get(&TypeId::of::<T>(), || Arc::new(T::default())).downcast().unwrap_or_default()
    }
}

/// The workspace that a root has selected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workspace<'w> {
    Default,
    Named(&'w str),
    Unknown,
}

impl<'w> Workspace<'w> {
    pub fn new(name: Option<&'w str>) -> Self {
        match name {
            Some("" | DEFAULT_WORKSPACE) => Self::Default,
            Some(name) => Self::Named(name),
            None => Self::Unknown,
        }
    }

    /// `None` for the default workspace.
    pub fn name(self) -> Result<Option<&'w str>, Error> {
        match self {
            Self::Default => Ok(None),
            Self::Named(name) => Ok(Some(name)),
            Self::Unknown => Err(Error::new(ErrorKind::Workspace, "The workspace is unknown.")),
        }
    }
}
