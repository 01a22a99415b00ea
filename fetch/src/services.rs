//! Credentials for a Terraform host, and where it offers each service.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use serde_json::{Map, Value};
use url::Url;

use crate::context::Context;
use crate::download::{self, Downloaded, Downloader};
use crate::platform::platform;
use crate::settings::normal_host;
use crate::{Error, Memo, Result, process};

/// Long enough for a person to unlock a keychain.
const HELPER_PATIENCE: Duration = Duration::from_secs(120);

/// What this run has learnt of each host.
pub(crate) struct Hosts {
    context: Arc<Context>,
    downloader: Arc<Downloader>,
    tokens: Memo<String, Result<Option<String>>>,
    documents: Memo<String, Result<Arc<Document>>>,
}

/// The address of a discovery document, and the services in it.
type Document = (Url, HashMap<String, String>);

impl Hosts {
    pub fn new(context: Arc<Context>, downloader: Arc<Downloader>) -> Self {
        Self { context, downloader, tokens: Memo::default(), documents: Memo::default() }
    }

    pub fn token(&self, host: &str) -> Result<Option<String>> {
        let host = normal_host(host);
        self.tokens.get(&host, || {
            let mut variables = self.context.environment.with_prefix("TF_TOKEN_");
            let is_for_host = |name: &str| normal_host(&name.replace("__", "-").replace('_', ".")) == host;
            if let Some((_, token)) = variables.find(|(name, token)| is_for_host(name) && !token.is_empty()) {
                return Ok(Some(token.to_owned()));
            }
            let settings = self.context.settings()?;
            match (settings.tokens.get(&host), &settings.helper) {
                (None, Some((name, arguments))) => self.ask_helper(name, arguments, &host),
                (token, _) => Ok(token.cloned()),
            }
        })
    }

    /// Like Terraform, passes over a helper that is not installed.
    fn ask_helper(&self, name: &str, arguments: &[String], host: &str) -> Result<Option<String>> {
        let name = format!("terraform-credentials-{name}");
        let folders = self.context.tool.plugin_folders(&self.context.environment);
        let mut programs = folders.flat_map(|folder| [folder.join(&name), folder.join(platform()).join(&name)]);
        let Some(program) = &programs.find(|path| path.is_file()) else { return Ok(None) };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .args(["get", host])
            .env_clear()
            .envs(&self.context.environment.variables)
            .stdin(Stdio::null());
        let output = process::output(&mut command, HELPER_PATIENCE).map_err(Error::of_io("run", program))?;
        let answer = serde_json::from_slice::<Value>(&output.stdout).ok().filter(|_| output.status.success());
        let answer = answer.ok_or_else(|| Error::new(format!("{name} failed to give credentials for {host}.")))?;
        Ok(answer["token"].as_str().map(str::to_owned))
    }

    pub fn service(&self, host: &str, id: &str, token: Option<&str>) -> Result<Url> {
        let host = normal_host(host);
        let document = self.documents.get(&host, || self.discover(&host, token).map(Arc::new))?;
        let (base, services) = &*document;
        let location =
            services.get(id).ok_or_else(|| Error::new(format!("{host} does not offer the service {id}.")))?;
        download::resolve(base, &format!("{}/", location.trim_end_matches('/')))
    }

    fn discover(&self, host: &str, token: Option<&str>) -> Result<(Url, HashMap<String, String>)> {
        let url = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .map_err(|_| Error::new(format!("{host:?} is not a host name.")))?;
        if let Some(services) = self.context.settings()?.services.get(host) {
            return Ok((url, services.clone()));
        }
        let reply = self.downloader.get_even_offline(&url, token)?;
        let services = reply.json::<Map<String, Value>>()?.into_iter();
        Ok((reply.url, services.filter_map(|(id, url)| Some((id, url.as_str()?.to_owned()))).collect()))
    }

    /// Gets `path` under the service `id` of `host`, with that host's credentials.
    pub fn ask_service(&self, host: &str, id: &str, path: &str) -> Result<Downloaded> {
        self.context.require_online(host)?;
        let token = self.token(host)?;
        self.downloader.get(&download::resolve(&self.service(host, id, token.as_deref())?, path)?, token.as_deref())
    }
}
