//! The `cloud` block and the `remote` backend: a workspace of HCP Terraform or Terraform Enterprise.

use std::fmt;

use serde_json::Value as Json;
use tfwave_fetch::Fetcher;
use url::Url;

use super::{Backends, Kind, Parts, Workspace, or_unknown};
use crate::access::{Client, Reply, Request, Site, Transport, escape};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Hosted {
    client: Client,
    /// Ends with `/`.
    api: Url,
    token: String,
    organization: String,
    name: String,
}

/// The workspace that a `cloud` block names, if it names just one.
pub(crate) fn named_workspace(arguments: Arguments<'_>) -> Result<Option<String>, Error> {
    arguments.nested("workspaces", "name tags project")?.text("name")
}

impl Hosted {
    pub fn locate(
        backends: &Backends,
        kind: Kind,
        arguments: Arguments<'_>,
        workspace: Workspace<'_>,
        site: &Site,
    ) -> Result<Self, Error> {
        arguments.expect("hostname organization token workspaces")?;
        let organization = organization(kind, arguments, site)?;
        let name = name(kind, arguments, workspace, site)?;
        let host = &host(kind, arguments, site)?;
        let token = arguments.text("token")?.map_or_else(|| stored_token(&backends.fetcher, site, host), Ok)?;
        let api = backends.fetcher.service(host, "tfe.v2", Some(&token));
        let api = api.map_err(|error| Error::new(ErrorKind::Unreadable, error.to_string()))?;
        let client = backends.agents.client(Transport { follow_redirects: true, ..Transport::of(site) })?;
        Ok(Self { client, api, token, organization, name })
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        // The API answers 404 both for what is missing and for what the token may not see.
        let reply =
            self.get(&format!("organizations/{}/workspaces/{}", escape(&self.organization), escape(&self.name)))?;
        if reply.status == 404 {
            return Err(Error::new(ErrorKind::NoStore, "The workspace does not exist, or the token may not see it."));
        }
        let workspace = reply.json::<Json>()?["data"].take();
        let id = workspace["id"].as_str().ok_or_else(|| reply.malformed())?;
        let reply = self.get(&format!("workspaces/{}/current-state-version", escape(id)))?;
        if reply.status == 404 {
            let has_state = workspace["relationships"]["current-state-version"]["data"].is_object();
            let denied = Error::new(ErrorKind::Denied, "The workspace has a state, but the token may not read it.");
            return if has_state { Err(denied) } else { Ok(None) };
        }
        let version = reply.json::<Json>()?;
        let Some(download) = version["data"]["attributes"]["hosted-state-download-url"].as_str() else {
            return Err(Error::new(ErrorKind::Unavailable, "The newest state is not ready to be downloaded."));
        };
        let reply = self.get(download)?;
        if reply.status == 200 { Ok(Some(reply.body)) } else { Err(reply.failure(None)) }
    }

    /// The token goes only to the API's own server. A download from another is authorized by its URL.
    fn get(&self, reference: &str) -> Result<Reply, Error> {
        let url = self.api.join(reference);
        let url =
            url.map_err(|_| Error::new(ErrorKind::Unreadable, "The server gave an address that is not a URL."))?;
        let request = Request::get(url.as_str());
        self.client.send(if url.origin() == self.api.origin() { request.bearer(&self.token) } else { request })
    }
}

pub fn parts(kind: Kind, arguments: Arguments<'_>, workspace: Workspace<'_>, site: &Site) -> Parts {
    let server = host(kind, arguments, site).ok();
    let container = organization(kind, arguments, site).ok();
    let name = name(kind, arguments, workspace, site).ok();
    let shown = format!("the workspace {}/{} on {}", or_unknown(&container), or_unknown(&name), or_unknown(&server));
    // The server takes no notice of case in names.
    let [server, container, name] = [server, container, name].map(|part| Some(part?.to_lowercase()));
    Parts { server, container, name, shown: Some(shown) }
}

fn host(kind: Kind, arguments: Arguments<'_>, site: &Site) -> Result<String, Error> {
    let given = arguments.text_or("hostname", site, if kind == Kind::Cloud { "TF_CLOUD_HOSTNAME" } else { "" })?;
    Ok(given.as_deref().map_or("app.terraform.io", |host| host.trim_end_matches(":443")).to_owned())
}

fn organization(kind: Kind, arguments: Arguments<'_>, site: &Site) -> Result<String, Error> {
    arguments.required_or("organization", site, if kind == Kind::Cloud { "TF_CLOUD_ORGANIZATION" } else { "" })
}

/// The workspace's name on the server.
fn name(kind: Kind, arguments: Arguments<'_>, workspace: Workspace<'_>, site: &Site) -> Result<String, Error> {
    if kind == Kind::Cloud { cloud_name(arguments, workspace, site) } else { remote_name(arguments, workspace) }
}

fn cloud_name(arguments: Arguments<'_>, workspace: Workspace<'_>, site: &Site) -> Result<String, Error> {
    match (named_workspace(arguments)?, workspace) {
        (Some(name), Workspace::Named(other)) if other != name => {
            Err(unusable(format!("The cloud block has only the workspace `{name}`.")))
        }
        (Some(name), _) => Ok(name),
        (None, _) => (workspace.name()?.map(str::to_owned).or_else(|| site.var("TF_WORKSPACE")))
            .ok_or_else(|| unusable("The cloud block names no workspace, so choose one.")),
    }
}

fn remote_name(arguments: Arguments<'_>, workspace: Workspace<'_>) -> Result<String, Error> {
    let mapping = arguments.nested("workspaces", "name prefix")?;
    match (mapping.text("name")?, mapping.text("prefix")?) {
        (Some(_), None) if matches!(workspace, Workspace::Named(_)) => {
            Err(unusable("With `name`, the remote backend has only the workspace `default`."))
        }
        (Some(name), None) => Ok(name),
        (None, Some(prefix)) => match workspace.name()? {
            Some(name) => Ok(format!("{prefix}{}", name.strip_prefix(&prefix).unwrap_or(name))),
            None => Err(unusable("With `prefix`, the remote backend has no workspace `default`.")),
        },
        _ => Err(arguments.invalid("workspaces", "must have either `name` or `prefix`")),
    }
}

fn unusable(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::Workspace, detail)
}

/// The token for `host` from the root's own variables, or else from wherever the Terraform CLI would find one.
fn stored_token(fetcher: &Fetcher, site: &Site, host: &str) -> Result<String, Error> {
    let names_host = |suffix: &str| suffix.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host);
    if let Some((_, token)) =
        site.overrides.iter().rfind(|(name, _)| name.strip_prefix("TF_TOKEN_").is_some_and(names_host))
    {
        return Ok(token.clone());
    }
    let token = fetcher.token(host).map_err(|error| Error::credentials(error.to_string()))?;
    token.ok_or_else(|| Error::credentials(format!("There is no token for {host}. Run `terraform login {host}`.")))
}

impl fmt::Display for Hosted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the workspace {}/{} on {}", self.organization, self.name, self.api.host_str().unwrap_or_default())
    }
}
