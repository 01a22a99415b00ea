//! The `cloud` block and the `remote` backend: a workspace of HCP Terraform or Terraform Enterprise.

use std::fmt;

use serde_json::Value as Json;
use url::Url;

use super::{Backends, DEFAULT_WORKSPACE};
use crate::access::{Client, Reply, Request, Site, Transport, escape};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Workspace {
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

impl Workspace {
    pub fn locate(
        backends: &Backends,
        backend: &str,
        arguments: Arguments<'_>,
        workspace: &str,
        site: &Site,
    ) -> Result<Self, Error> {
        arguments.expect("hostname organization token workspaces")?;
        let (host, organization, name) = if backend == "cloud" {
            let organization = arguments.required_or("organization", site, "TF_CLOUD_ORGANIZATION")?;
            (arguments.text_or("hostname", site, "TF_CLOUD_HOSTNAME")?, organization, cloud_name(arguments, workspace)?)
        } else {
            (arguments.text("hostname")?, arguments.required("organization")?, remote_name(arguments, workspace)?)
        };
        let host = host.as_deref().unwrap_or("app.terraform.io");
        let token = arguments.text("token")?.map_or_else(|| stored_token(site, host), Ok)?;
        let api = site.fetcher.service(host, "tfe.v2", Some(&token));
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

fn cloud_name(arguments: Arguments<'_>, workspace: &str) -> Result<String, Error> {
    match named_workspace(arguments)? {
        Some(name) if workspace == name || workspace == DEFAULT_WORKSPACE => Ok(name),
        Some(name) => Err(unusable(format!("The cloud block has only the workspace `{name}`."))),
        None if workspace == DEFAULT_WORKSPACE => Err(unusable("The cloud block names no workspace, so choose one.")),
        None => Ok(workspace.to_owned()),
    }
}

fn remote_name(arguments: Arguments<'_>, workspace: &str) -> Result<String, Error> {
    let mapping = arguments.nested("workspaces", "name prefix")?;
    match (mapping.text("name")?, mapping.text("prefix")?, workspace == DEFAULT_WORKSPACE) {
        (Some(name), None, true) => Ok(name),
        (Some(_), None, false) => Err(unusable("With `name`, the remote backend has only the workspace `default`.")),
        (None, Some(_), true) => Err(unusable("With `prefix`, the remote backend has no workspace `default`.")),
        (None, Some(prefix), false) => Ok(format!("{prefix}{}", workspace.strip_prefix(&prefix).unwrap_or(workspace))),
        _ => Err(arguments.invalid("workspaces", "must have either `name` or `prefix`")),
    }
}

fn unusable(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::Workspace, detail)
}

/// The token for `host` from the root's own variables, or else from wherever the Terraform CLI would find one.
fn stored_token(site: &Site, host: &str) -> Result<String, Error> {
    let names_host = |suffix: &str| suffix.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host);
    if let Some((_, token)) =
        site.overrides.iter().rfind(|(name, _)| name.strip_prefix("TF_TOKEN_").is_some_and(names_host))
    {
        return Ok(token.clone());
    }
    let token = site.fetcher.token(host).map_err(|error| Error::credentials(error.to_string()))?;
    token.ok_or_else(|| Error::credentials(format!("There is no token for {host}. Run `terraform login {host}`.")))
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the workspace {}/{} on {}", self.organization, self.name, self.api.host_str().unwrap_or_default())
    }
}
