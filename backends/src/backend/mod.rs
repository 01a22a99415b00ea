//! Where each kind of backend keeps a state, and how to get it.
//!
//! Each backend names the [`Parts`] of a state's address. With the same functions it makes a handle on that state,
//! credentials included, and fetches through that.

pub(crate) mod azurerm;
pub(crate) mod cloud;
pub(crate) mod gcs;
pub(crate) mod http;
pub(crate) mod local;
pub(crate) mod s3;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use tfwave_core::address::Quoted;
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::{Client, Clients, Transport};

use crate::access::{Keyring, RootEnv};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

pub(crate) const DEFAULT_WORKSPACE: &str = "default";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Local,
    S3,
    Gcs,
    Azure,
    Http,
    Cloud,
    Remote,
}

impl Kind {
    pub fn of(backend: &str) -> Result<Self, Error> {
        Ok(match backend {
            "local" => Self::Local,
            "s3" => Self::S3,
            "gcs" => Self::Gcs,
            "azurerm" => Self::Azure,
            "http" => Self::Http,
            "cloud" => Self::Cloud,
            "remote" => Self::Remote,
            _ => {
                let supported = "It reads local, s3, gcs, azurerm, http, cloud and remote.";
                let detail = format!("tfwave cannot read state from the backend {}. {supported}", Quoted(backend));
                return Err(Error::new(ErrorKind::UnsupportedBackend, detail));
            }
        })
    }

    /// The space-separated arguments that OpenTofu has, and no release of Terraform.
    pub fn tofu_arguments(self) -> &'static str {
        match self {
            Self::S3 => s3::TOFU_ARGUMENTS,
            Self::Gcs => gcs::TOFU_ARGUMENTS,
            Self::Azure => azurerm::TOFU_ARGUMENTS,
            Self::Http => http::TOFU_ARGUMENTS,
            Self::Local | Self::Cloud | Self::Remote => "",
        }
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
    fn name(self) -> Result<Option<&'w str>, Error> {
        match self {
            Self::Default => Ok(None),
            Self::Named(name) => Ok(Some(name)),
            Self::Unknown => Err(Error::new(ErrorKind::Workspace, "The workspace is unknown.")),
        }
    }
}

/// What can be told of a state's address, with one spelling for each place. A part that a backend lacks is empty.
#[derive(Default)]
pub(crate) struct Parts {
    /// The servers among which a container's name is unique.
    pub server: Option<String>,
    /// The bucket, or its like.
    pub container: Option<String>,
    pub name: Option<String>,
    /// The whole, for people.
    pub shown: Option<String>,
}

fn or_unknown(part: &Option<String>) -> &str {
    part.as_deref().unwrap_or("?")
}

/// The connections and credentials that all the roots of a run share.
#[derive(Default)]
pub(crate) struct Backends {
    clients: Clients,
    aws: s3::Keyrings,
    s3_listings: Keyring<(s3::Bucket, String), Arc<Vec<Listed>>>,
    google: gcs::Keyrings,
    azure: azurerm::Keyrings,
    cloud: cloud::Answers,
}

impl Backends {
    /// A client that keeps to the deadline in `env`.
    pub fn client(&self, env: &RootEnv, transport: &Transport) -> Result<Client, Error> {
        Ok(self.clients.get(transport)?.until(env.deadline))
    }

    /// `None` if it is plain, without fetching anything, that no state is there.
    pub fn locate(
        &self,
        fetcher: &Fetcher,
        kind: Kind,
        arguments: Arguments<'_>,
        workspace: &str,
        folder: &Path,
        env: impl Fn() -> RootEnv,
    ) -> Result<Option<Location>, Error> {
        let workspace = Workspace::new(Some(workspace));
        Ok(Some(match kind {
            Kind::Local => return Ok(local::File::locate(arguments, workspace, folder)?.map(Location::Local)),
            Kind::S3 => Location::S3(Box::new(s3::Object::locate(self, arguments, workspace, env())?)),
            Kind::Gcs => Location::Gcs(gcs::Object::locate(self, arguments, workspace, env())?),
            Kind::Azure => Location::Azure(azurerm::Blob::locate(self, arguments, workspace, env())?),
            Kind::Http => Location::Http(http::Endpoint::locate(self, arguments, workspace, &env())?),
            Kind::Cloud | Kind::Remote => {
                Location::Cloud(cloud::Hosted::locate(self, fetcher, kind, arguments, workspace, &env())?)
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
    Cloud(cloud::Hosted),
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

/// An object in a bucket's listing.
pub(crate) struct Listed {
    pub name: String,
    /// It changes whenever the content does.
    pub tag: Option<String>,
}

/// Gathers a listing. `page` takes the token that the last page gave, and gives its items and the next token.
fn all_pages<T>(page: impl Fn(Option<&str>) -> Result<(Vec<T>, Option<String>), Error>) -> Result<Vec<T>, Error> {
    let (mut all, mut next) = page(None)?;
    let mut used = HashSet::new();
    while let Some(token) = next.filter(|token| !token.is_empty()) {
        let items;
        (items, next) = page(Some(&token))?;
        all.extend(items);
        if !used.insert(token) {
            return Err(Error::new(ErrorKind::Unreadable, "The server gives the same page again and again."));
        }
    }
    Ok(all)
}

/// The single path segments that stand between `prefix` and `suffix` in the names of `objects`.
fn names_between(objects: &[Listed], prefix: &str, suffix: &str) -> Vec<String> {
    let names = objects.iter().filter_map(|object| object.name.strip_prefix(prefix)?.strip_suffix(suffix));
    names.filter(|name| !name.contains('/')).map(str::to_owned).collect()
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

/// One spelling for a URL's host and port. It leaves out the scheme, since one server often answers to both.
fn authority(url: &url::Url) -> String {
    let host = match url.host_str().unwrap_or_default().trim_end_matches('.') {
        "127.0.0.1" | "[::1]" => "localhost",
        host => host,
    };
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}
