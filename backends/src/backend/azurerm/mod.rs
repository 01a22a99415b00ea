//! The `azurerm` backend: a blob in a storage account.

mod certificate;
mod cloud;
mod identity;
mod lease;
mod management;

use std::fmt;
use std::time::Duration;

use reqsign_azure_storage::{Credential, RequestSigner};
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::{Client, Reply, Request, escape, escape_path};

use self::cloud::Cloud;
use self::identity::{Identity, Token};
use self::lease::Progress;
use self::management::Account;
use super::names::{all_pages, authority, or_unknown, server_url};
use super::{Backend, Config, Lock, Parts, Snapshot, Version, Workspace};
use crate::access::{Bridge, Expiring, Keyring, RootEnv, ServiceReply, send_signed, xml_text, xml_texts};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "storage_account_name container_name key resource_group_name subscription_id \
    environment metadata_host lookup_blob_endpoint access_key sas_token use_azuread_auth \
    tenant_id client_id client_id_file_path client_secret client_secret_file_path \
    client_certificate client_certificate_path client_certificate_password \
    use_oidc oidc_token oidc_token_file_path oidc_request_url oidc_request_token ado_pipeline_service_connection_id \
    use_aks_workload_identity use_msi msi_endpoint use_cli snapshot endpoint use_microsoft_graph";

const ERROR_CODE: &str = "x-ms-error-code";

#[derive(Default)]
struct Keyrings {
    /// By the metadata host.
    clouds: Keyring<String, Cloud>,
    /// By who asks, of which login server, for which resource.
    tokens: Keyring<(Identity, String, String), Token>,
    endpoints: Keyring<Account, String>,
    keys: Keyring<Account, String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Blob {
    container: Container,
    url: String,
    takes_snapshots: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Container {
    client: Client,
    account: String,
    url: String,
    access: Access,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Access {
    Key(String),
    Signature(String),
    Token(String),
}

impl Container {
    fn new(config: &Config<'_>) -> Result<Self, Error> {
        let &Config { arguments, ref env, shared, .. } = config;
        arguments.expect(&[ARGUMENTS, Blob::TOFU_ARGUMENTS].join(" "))?;
        let account = arguments.required("storage_account_name")?;
        let container = arguments.required("container_name")?;
        if !account.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(arguments.invalid("storage_account_name", "can hold only letters and digits"));
        }
        let timeout = arguments.count_or("timeout_seconds", env, "ARM_TIMEOUT_SECONDS")?;
        let bridge = config.bridge(&env.transport())?;
        let (endpoint, access) = shared.get::<Keyrings>().reach(arguments, &bridge, &account)?;
        let client = match timeout {
            None | Some(0) => bridge.client,
            Some(seconds) => bridge.client.within(Duration::from_secs(seconds.into())),
        };
        Ok(Self { client, account, url: format!("{}/{}", endpoint.trim_end_matches('/'), escape(&container)), access })
    }

    fn send(&self, request: Request) -> Result<Reply, Error> {
        let credential = match &self.access {
            Access::Key(key) => Credential::with_shared_key(&self.account, key),
            Access::Signature(query) => Credential::with_sas_token(query.trim().trim_start_matches('?')),
            Access::Token(token) => Credential::with_bearer_token(token, None),
        };
        send_signed(&self.client, request.header("x-ms-version", "2023-11-03"), RequestSigner::new(), &credential)
    }

    /// `None` if there is no such blob.
    fn find(&self, request: Request) -> Result<Option<Reply>, Error> {
        let reply = self.send(request)?;
        match (reply.status, reply.header(ERROR_CODE)) {
            (200, _) => Ok(Some(reply)),
            (404, Some("BlobNotFound")) => Ok(None),
            _ => Err(blob_error(&reply)),
        }
    }
}

fn blob_error(reply: &Reply) -> Error {
    match reply.header(ERROR_CODE) {
        Some("ContainerNotFound") => Error::new(ErrorKind::NoStore, "The container does not exist."),
        code => reply.error(code),
    }
}

impl Backend for Blob {
    const NAMES: &[&str] = &["azurerm"];
    const TOFU_ARGUMENTS: &str = "timeout_seconds";

    type Progress = Progress;

    fn address(config: &Config<'_>) -> Parts {
        let &Config { arguments, workspace, ref env, .. } = config;
        let account = arguments.required("storage_account_name").ok().map(|name| name.to_lowercase());
        let container = arguments.required("container_name").ok();
        let name = blob_name(arguments, workspace).ok();
        let shown =
            format!("{}/{} in the storage account {}", or_unknown(&container), or_unknown(&name), or_unknown(&account));
        let container = account.zip(container).map(|(account, container)| format!("{account}/{container}"));
        Parts { server: cloud_host(arguments, env).ok(), container, name, shown: Some(shown), file: None }
    }

    fn workspaces(config: &Config<'_>, _: &Fetcher) -> Result<Vec<String>, Error> {
        let prefix = blob_name(config.arguments, Workspace::Named(""))?;
        let container = Container::new(config)?;
        let names = all_pages(|marker| {
            let resume = marker.map(|marker| format!("&marker={}", escape(marker))).unwrap_or_default();
            let url = format!("{}?restype=container&comp=list&prefix={}{resume}", container.url, escape(&prefix));
            let reply = container.find(Request::get(&url))?.filter(|reply| reply.holds_element("EnumerationResults"));
            let page =
                reply.and_then(|reply| Some((xml_texts(&reply.body, "Name")?, xml_text(&reply.body, "NextMarker"))));
            page.ok_or_else(|| {
                Error::new(ErrorKind::Unreadable, "The list of blobs is not in the form that the API has.")
            })
        })?;
        Ok(names.iter().filter_map(|name| Some(name.strip_prefix(&prefix)?.to_owned())).collect())
    }

    fn open(config: &Config<'_>, _: &Fetcher) -> Result<Self, Error> {
        let name = blob_name(config.arguments, config.workspace)?;
        let takes_snapshots = config.arguments.flag_or("snapshot", &config.env, "ARM_SNAPSHOT")? == Some(true);
        let container = Container::new(config)?;
        Ok(Self { url: format!("{}/{}", container.url, escape_path(&name)), container, takes_snapshots })
    }

    fn read(&self) -> Result<Snapshot, Error> {
        Ok(Snapshot::of_object(self.container.find(Request::get(&self.url))?, "etag"))
    }

    fn is_created_on_reading(&self) -> bool {
        true
    }

    fn lock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        self.take_lease(lock)
    }

    fn write(&self, lock: &mut Lock<Progress>, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
        self.store(lock, bytes, replaces)
    }

    fn unlock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        self.release_lease(lock)
    }
}

fn blob_name(arguments: Arguments<'_>, workspace: Workspace<'_>) -> Result<String, Error> {
    let key = arguments.required("key")?;
    Ok(workspace.name()?.map(|name| format!("{key}env:{name}")).unwrap_or(key))
}

fn metadata_host(arguments: Arguments<'_>, env: &RootEnv) -> Result<Option<String>, Error> {
    arguments.text_or("metadata_host", env, "ARM_METADATA_HOSTNAME ARM_METADATA_HOST")
}

/// A cloud goes by its management host, which also serves its metadata.
fn cloud_host(arguments: Arguments<'_>, env: &RootEnv) -> Result<String, Error> {
    let host = match metadata_host(arguments, env)? {
        Some(host) => host,
        None => Cloud::named(arguments, env)?.management,
    };
    Ok(authority(&server_url("`metadata_host`", &host)?))
}

impl Keyrings {
    /// The account's blob endpoint, and what lets us in there.
    fn reach(&self, arguments: Arguments<'_>, bridge: &Bridge, name: &str) -> Result<(String, Access), Error> {
        let env = &bridge.env;
        let client = &bridge.client;
        let cloud = match metadata_host(arguments, env)? {
            Some(host) => self.clouds.get(env, host.clone(), || Cloud::discover(client, &host).map(Expiring::never))?,
            None => Cloud::named(arguments, env)?,
        };
        let token = |resource: &str| {
            let identity = Identity::new(arguments, env)?;
            let key = (identity.clone(), cloud.login.clone(), resource.to_owned());
            self.tokens.get(env, key, || identity.token(bridge, &cloud.login, resource))
        };
        let account = || Account::new(arguments, env, &cloud, name, || token(&cloud.audience));
        let mut look_up = arguments.flag_or("lookup_blob_endpoint", env, "ARM_USE_DNS_ZONE_ENDPOINT")? == Some(true);
        let access = if let Some(key) = arguments.text_or("access_key", env, "ARM_ACCESS_KEY")? {
            Access::Key(key)
        } else if let Some(query) = arguments.text_or("sas_token", env, "ARM_SAS_TOKEN")? {
            Access::Signature(query)
        } else if arguments.flag_or("use_azuread_auth", env, "ARM_USE_AZUREAD")? == Some(true) {
            Access::Token(token("https://storage.azure.com")?.text)
        } else {
            look_up = true;
            let account = account()?;
            Access::Key(self.keys.get(env, account.clone(), || account.key(client).map(Expiring::never))?)
        };
        if !look_up {
            return Ok((format!("https://{name}.blob.{}", cloud.storage_domain), access));
        }
        let account = account()?;
        Ok((self.endpoints.get(env, account.clone(), || account.blob_endpoint(client).map(Expiring::never))?, access))
    }
}

impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}
