//! Where each kind of backend keeps a state, and how to get it.
//!
//! Each backend turns its arguments into a handle on one state, credentials included, and fetches through that.

mod azurerm;
mod cloud;
mod gcs;
mod http;
pub(crate) mod local;
pub(crate) mod s3;

use std::fmt;
use std::path::Path;

use tfwave_core::address::Quoted;
use tfwave_core::value::Value;

pub(crate) use self::cloud::named_workspace;
use crate::access::{Agents, Site};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const DEFAULT_WORKSPACE: &str = "default";

/// The connections and credentials that all the roots of a run share.
#[derive(Default)]
pub(crate) struct Backends {
    agents: Agents,
    aws: s3::Keyrings,
    google: gcs::Keyrings,
    azure: azurerm::Keyrings,
}

impl Backends {
    /// `None` if it is plain, without fetching anything, that no state is there.
    pub fn locate(
        &self,
        backend: &str,
        config: Value<'_>,
        workspace: &str,
        folder: &Path,
        site: impl Fn() -> Site,
    ) -> Result<Option<Location>, Error> {
        let arguments = Arguments::new(backend, config)?;
        let workspace = if workspace.is_empty() { DEFAULT_WORKSPACE } else { workspace };
        Ok(Some(match backend {
            "local" => return Ok(local::File::locate(arguments, workspace, folder)?.map(Location::Local)),
            "s3" => Location::S3(Box::new(s3::Object::locate(self, arguments, workspace, site())?)),
            "gcs" => Location::Gcs(gcs::Object::locate(self, arguments, workspace, site())?),
            "azurerm" => Location::Azure(azurerm::Blob::locate(self, arguments, workspace, site())?),
            "http" => Location::Http(http::Endpoint::locate(self, arguments, workspace, &site())?),
            "cloud" | "remote" => {
                Location::Cloud(cloud::Workspace::locate(self, backend, arguments, workspace, &site())?)
            }
            _ => {
                let supported = "It reads local, s3, gcs, azurerm, http, cloud and remote.";
                let detail = format!("tfwave cannot read state from the backend {}. {supported}", Quoted(backend));
                return Err(Error::new(ErrorKind::UnsupportedBackend, detail));
            }
        }))
    }
}

/// One workspace's state and the means to reach it. Equal locations give the same answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    Local(local::File),
    S3(Box<s3::Object>),
    Gcs(gcs::Object),
    Azure(azurerm::Blob),
    Http(http::Endpoint),
    Cloud(cloud::Workspace),
}

impl Location {
    /// The stored bytes, or `None` if there is no state.
    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        let bytes = match self {
            Self::Local(file) => file.fetch(),
            Self::S3(object) => object.fetch(),
            Self::Gcs(object) => object.fetch(),
            Self::Azure(blob) => blob.fetch(),
            Self::Http(endpoint) => endpoint.fetch(),
            Self::Cloud(workspace) => workspace.fetch(),
        };
        Ok(bytes?.filter(|bytes| !bytes.is_empty()))
    }

    /// Whether Terraform writes an empty state here when it finds none, so that its readers never see one missing.
    pub fn is_created_on_reading(&self) -> bool {
        match self {
            Self::S3(object) => object.in_named_workspace,
            Self::Gcs(_) | Self::Azure(_) => true,
            Self::Local(_) | Self::Http(_) | Self::Cloud(_) => false,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(file) => file.fmt(f),
            Self::S3(object) => object.fmt(f),
            Self::Gcs(object) => object.fmt(f),
            Self::Azure(blob) => blob.fmt(f),
            Self::Http(endpoint) => endpoint.fmt(f),
            Self::Cloud(workspace) => workspace.fmt(f),
        }
    }
}

/// Joins the parts of an object's name as Terraform does: without empty or `.` segments, and with `..` applied.
fn join_name(parts: &[&str]) -> String {
    let mut segments = Vec::new();
    for segment in parts.iter().flat_map(|part| part.split('/')) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// Parses the address of a server, which `setting` gave. It may leave out `https://`.
fn server_url(setting: &str, address: &str) -> Result<url::Url, Error> {
    let scheme = if address.contains("://") { "" } else { "https://" };
    let url =
        url::Url::parse(&format!("{scheme}{address}")).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::configuration(format!("The address given as {setting} is not an HTTP or HTTPS URL.")))
}
