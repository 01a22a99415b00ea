//! The `cloud` block and the `remote` backend: a workspace of HCP Terraform or Terraform Enterprise.

mod api;
mod listing;
mod lock;
mod pace;
mod variables;

use std::fmt;
use std::sync::Arc;

use serde_json::Value as Json;
use tfwave_fetch::http::{Redirects, Transport, escape};
use tfwave_fetch::{Fetcher, Memo};

use self::api::Api;
use self::lock::Progress;
use self::pace::Pace;
pub use self::variables::{VariableCategory, WorkspaceVariable};
use super::names::or_unknown;
use super::{Backend, Config, Lock, Parts, Snapshot, Version, Workspace};
use crate::access::{Expiring, Keyring, RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "hostname organization token workspaces";

/// The API's answers, by path. It limits the rate of requests, so none is made twice.
#[derive(Default)]
struct Answers {
    records: Keyring<(Api, String), Record>,
    lists: Keyring<(Api, String), Arc<Vec<Json>>>,
    /// By the server's origin.
    paces: Memo<url::Origin, Arc<Pace>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Hosted {
    api: Api,
    /// The workspace's, in the API.
    path: String,
    record: Record,
    /// `ORGANIZATION/NAME`.
    full_name: String,
    shown: String,
}

/// What the server says of a workspace.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Record {
    id: String,
    project: Option<String>,
    has_state: bool,
    runs_locally: bool,
}

impl Record {
    fn fetch(api: &Api, path: &str) -> Result<Self, Error> {
        // The API answers 404 both for what is missing and for what the token may not see.
        let reply = api.get(path)?;
        if reply.status == 404 {
            return Err(Error::new(ErrorKind::NoStore, "The workspace does not exist, or the token may not see it."));
        }
        let workspace = &reply.json::<Json>()?["data"];
        let attributes = &workspace["attributes"];
        let relationships = &workspace["relationships"];
        Ok(Self {
            id: workspace["id"].as_str().ok_or_else(|| reply.malformed())?.to_owned(),
            project: relationships["project"]["data"]["id"].as_str().map(str::to_owned),
            has_state: relationships["current-state-version"]["data"].is_object(),
            // Older servers have only `operations`.
            runs_locally: attributes["execution-mode"] == "local" || attributes["operations"] == false,
        })
    }
}

/// The workspace that a `cloud` block names, if it names just one.
pub(crate) fn named_workspace(arguments: Arguments<'_>) -> Result<Option<String>, Error> {
    arguments.nested("workspaces", "name tags project")?.text("name")
}

impl Backend for Hosted {
    const NAMES: &[&str] = &["cloud", "remote"];

    type Progress = Progress;

    fn address(config: &Config<'_>) -> Parts {
        let server = host(config).ok();
        let container = organization(config).ok();
        let name = name(config).ok();
        let shown = show(or_unknown(&container), or_unknown(&name), or_unknown(&server));
        // The server takes no notice of case in names.
        let [server, container, name] = [server, container, name].map(|part| Some(part?.to_lowercase()));
        Parts { server, container, name, shown: Some(shown), file: None }
    }

    fn workspaces(config: &Config<'_>, fetcher: &Fetcher) -> Result<Vec<String>, Error> {
        listing::workspaces(config, fetcher)
    }

    fn open(config: &Config<'_>, fetcher: &Fetcher) -> Result<Self, Error> {
        config.arguments.expect(ARGUMENTS)?;
        let organization = organization(config)?;
        let name = name(config)?;
        let host = host(config)?;
        let api = connect(config, fetcher, &host)?;
        let shown = show(&organization, &name, &host);
        let path = format!("organizations/{}/workspaces/{}", escape(&organization), escape(&name));
        let ask = || Record::fetch(&api, &path).map(Expiring::never);
        let record = config.shared.get::<Answers>().records.get(&config.env, (api.clone(), path.clone()), ask);
        let record = record.map_err(|error| error.at(&shown))?;
        Ok(Self { api, path, record, full_name: format!("{organization}/{name}"), shown })
    }

    fn read(&self) -> Result<Snapshot, Error> {
        let CurrentVersion { version, download_url } = self.current_version()?;
        if version == Version::Absent {
            return Ok(Snapshot { bytes: Vec::new(), version });
        }
        let not_ready = || Error::new(ErrorKind::Unavailable, "The newest state is not ready to be downloaded.");
        let reply = self.api.get(&download_url.ok_or_else(not_ready)?)?;
        if reply.status == 200 { Ok(Snapshot { bytes: reply.body, version }) } else { Err(reply.error(None)) }
    }

    fn lock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        self.take_lock(lock)
    }

    fn write(&self, lock: &mut Lock<Progress>, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        self.store(lock, bytes, replaces)
    }

    fn unlock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        self.release_lock(lock)
    }
}

struct CurrentVersion {
    version: Version,
    download_url: Option<String>,
}

impl Hosted {
    fn current_version(&self) -> Result<CurrentVersion, Error> {
        let reply = self.api.get(&format!("workspaces/{}/current-state-version", escape(&self.record.id)))?;
        if reply.status == 404 {
            let denied = Error::new(ErrorKind::Denied, "The workspace has a state, but the token may not read it.");
            let absent = CurrentVersion { version: Version::Absent, download_url: None };
            return if self.record.has_state { Err(denied) } else { Ok(absent) };
        }
        let data = &reply.json::<Json>()?["data"];
        let download_url = data["attributes"]["hosted-state-download-url"].as_str().map(str::to_owned);
        Ok(CurrentVersion { version: Version::tagged(data["id"].as_str()), download_url })
    }
}

/// Whether it is a `cloud` block, and not the `remote` backend.
fn is_cloud_block(config: &Config<'_>) -> bool {
    config.backend == "cloud"
}

fn connect(config: &Config<'_>, fetcher: &Fetcher, host: &str) -> Result<Api, Error> {
    let token = config.arguments.text("token")?.map_or_else(|| stored_token(fetcher, &config.env, host), Ok)?;
    let url = fetcher.service(host, "tfe.v2", Some(&token));
    let url = url.map_err(|error| Error::new(ErrorKind::Unreadable, error.to_string()))?;
    let client = config.client(&Transport { redirects: Redirects::Authorized, ..config.env.transport() })?;
    let pace = config.shared.get::<Answers>().paces.get(&url.origin(), Arc::default);
    Ok(Api { client, url, token, pace })
}

fn show(organization: &str, name: &str, host: &str) -> String {
    format!("the workspace {organization}/{name} on {host}")
}

fn host(config: &Config<'_>) -> Result<String, Error> {
    let variable = if is_cloud_block(config) { "TF_CLOUD_HOSTNAME" } else { "" };
    let given = config.arguments.text_or("hostname", &config.env, variable)?;
    Ok(given.as_deref().map_or("app.terraform.io", |host| host.trim_end_matches(":443")).to_owned())
}

fn organization(config: &Config<'_>) -> Result<String, Error> {
    let variable = if is_cloud_block(config) { "TF_CLOUD_ORGANIZATION" } else { "" };
    config.arguments.required_or("organization", &config.env, variable)
}

/// The workspace's name on the server.
fn name(config: &Config<'_>) -> Result<String, Error> {
    let &Config { arguments, workspace, ref env, .. } = config;
    if is_cloud_block(config) { cloud_name(arguments, workspace, env) } else { remote_name(arguments, workspace) }
}

fn cloud_name(arguments: Arguments<'_>, workspace: Workspace<'_>, env: &RootEnv) -> Result<String, Error> {
    match (named_workspace(arguments)?, workspace) {
        (Some(name), Workspace::Named(other)) if other != name => {
            Err(unusable(format!("The cloud block has only the workspace `{name}`.")))
        }
        (Some(name), _) => Ok(name),
        (None, _) => (workspace.name()?.map(str::to_owned).or_else(|| env.var("TF_WORKSPACE")))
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
fn stored_token(fetcher: &Fetcher, env: &RootEnv, host: &str) -> Result<String, Error> {
    let names_host = |suffix: &str| suffix.replace("__", "-").replace('_', ".").eq_ignore_ascii_case(host);
    if let Some((_, token)) =
        env.overrides.iter().rfind(|(name, _)| name.strip_prefix("TF_TOKEN_").is_some_and(names_host))
    {
        return Ok(token.clone());
    }
    let token = fetcher.token(host).map_err(|error| Error::credentials(error.to_string()))?;
    token.ok_or_else(|| Error::credentials(format!("There is no token for {host}. Run `terraform login {host}`.")))
}

impl fmt::Display for Hosted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
