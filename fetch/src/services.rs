//! Credentials for a Terraform host, and where it offers each service.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use serde_json::{Map, Value};
use url::Url;

use crate::provider::platform;
use crate::{Error, Fetcher, Memo, Result, http, process};

/// Long enough for a person to unlock a keychain.
const HELPER_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(crate) struct Hosts {
    tokens: Memo<String, Result<Option<String>>>,
    documents: Memo<String, Result<Arc<Document>>>,
}

/// The address of a discovery document, and the services in it.
type Document = (Url, HashMap<String, String>);

/// In lower case and punycode, without the default port.
pub(crate) fn normal_host(host: &str) -> String {
    let url = Url::parse(&format!("https://{host}/")).ok();
    url.map_or_else(|| host.to_lowercase(), |url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
}

impl Fetcher {
    /// From `TF_TOKEN_*`, or else the CLI configuration, or else its credentials helper.
    pub fn token(&self, host: &str) -> Result<Option<String>> {
        let host = normal_host(host);
        self.hosts.tokens.get(&host, || {
            let mut variables = self.environment.with_prefix("TF_TOKEN_");
            let is_for_host = |name: &str| normal_host(&name.replace("__", "-").replace('_', ".")) == host;
            if let Some((_, token)) = variables.find(|(name, token)| is_for_host(name) && !token.is_empty()) {
                return Ok(Some(token.to_owned()));
            }
            let settings = self.settings()?;
            match (settings.tokens.get(&host), &settings.helper) {
                (None, Some((name, arguments))) => self.ask_helper(name, arguments, &host),
                (token, _) => Ok(token.cloned()),
            }
        })
    }

    /// Like Terraform, passes over a helper that is not installed.
    fn ask_helper(&self, name: &str, arguments: &[String], host: &str) -> Result<Option<String>> {
        let name = format!("terraform-credentials-{name}");
        let folders = self.tool.plugin_folders(&self.environment);
        let mut programs = folders.flat_map(|folder| [folder.join(&name), folder.join(platform()).join(&name)]);
        let Some(program) = &programs.find(|path| path.is_file()) else { return Ok(None) };
        let mut command = Command::new(program);
        command.args(arguments).args(["get", host]).env_clear().envs(&self.environment.variables).stdin(Stdio::null());
        let output = process::output(&mut command, HELPER_PATIENCE).map_err(Error::of_io("run", program))?;
        let answer = serde_json::from_slice::<Value>(&output.stdout).ok().filter(|_| output.status.success());
        let answer = answer.ok_or_else(|| Error::new(format!("{name} failed to give credentials for {host}.")))?;
        Ok(answer["token"].as_str().map(str::to_owned))
    }

    /// The base address, ending in `/`, of the service `id` (such as `modules.v1`) on `host`.
    ///
    /// `token` is sent with the request for the host's list of services.
    pub fn service(&self, host: &str, id: &str, token: Option<&str>) -> Result<Url> {
        let host = normal_host(host);
        let document = self.hosts.documents.get(&host, || self.discover(&host, token).map(Arc::new))?;
        let (base, services) = &*document;
        let location =
            services.get(id).ok_or_else(|| Error::new(format!("{host} does not offer the service {id}.")))?;
        http::resolve(base, &format!("{}/", location.trim_end_matches('/')))
    }

    fn discover(&self, host: &str, token: Option<&str>) -> Result<(Url, HashMap<String, String>)> {
        let url = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .map_err(|_| Error::new(format!("{host:?} is not a host name.")))?;
        if let Some(services) = self.settings()?.services.get(host) {
            return Ok((url, services.clone()));
        }
        let reply = self.get_even_offline(&url, token)?;
        let services = reply.json::<Map<String, Value>>()?.into_iter();
        Ok((reply.url, services.filter_map(|(id, url)| Some((id, url.as_str()?.to_owned()))).collect()))
    }

    /// Gets `path` under the service `id` of `host`, with that host's credentials.
    pub(crate) fn ask_service(&self, host: &str, id: &str, path: &str) -> Result<http::Reply> {
        self.require_online(host)?;
        let token = self.token(host)?;
        self.get(&http::resolve(&self.service(host, id, token.as_deref())?, path)?, token.as_deref())
    }
}
