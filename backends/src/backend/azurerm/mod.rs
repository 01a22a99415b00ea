//! The `azurerm` backend: a blob in a storage account.

mod cloud;
mod identity;
mod management;

use std::fmt;

use reqsign_azure_storage::{Credential, RequestSigner};

use self::cloud::Cloud;
use self::identity::{Identity, Token};
use self::management::Account;
use super::{Backends, Parts, Workspace, authority, or_unknown, server_url};
use crate::access::{Bridge, Client, Expiring, Keyring, Request, Site, Transport, escape, escape_path};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "storage_account_name container_name key resource_group_name subscription_id \
    environment metadata_host lookup_blob_endpoint access_key sas_token use_azuread_auth \
    tenant_id client_id client_id_file_path client_secret client_secret_file_path \
    client_certificate client_certificate_path client_certificate_password \
    use_oidc oidc_token oidc_token_file_path oidc_request_url oidc_request_token ado_pipeline_service_connection_id \
    use_aks_workload_identity use_msi msi_endpoint use_cli snapshot endpoint";

#[derive(Default)]
pub(crate) struct Keyrings {
    /// By the metadata host.
    clouds: Keyring<String, Cloud>,
    /// By who asks, of which login server, for which resource.
    tokens: Keyring<(Identity, String, String), Token>,
    endpoints: Keyring<Account, String>,
    keys: Keyring<Account, String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Blob {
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

impl Blob {
    pub fn locate(
        backends: &Backends,
        arguments: Arguments<'_>,
        workspace: Workspace<'_>,
        site: Site,
    ) -> Result<Self, Error> {
        arguments.expect(ARGUMENTS)?;
        let (account, container) = (arguments.required("storage_account_name")?, arguments.required("container_name")?);
        if !account.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(arguments.invalid("storage_account_name", "can hold only letters and digits"));
        }
        let name = blob_name(arguments, workspace)?;
        let bridge = Bridge { client: backends.agents.client(Transport::of(&site))?, site };
        let (endpoint, access) = backends.azure.reach(arguments, &bridge, &account)?;
        let url = format!("{}/{}/{}", endpoint.trim_end_matches('/'), escape(&container), escape_path(&name));
        Ok(Self { client: bridge.client, account, url, access })
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        let credential = match &self.access {
            Access::Key(key) => Credential::with_shared_key(&self.account, key),
            Access::Signature(query) => Credential::with_sas_token(query.trim().trim_start_matches('?')),
            Access::Token(token) => Credential::with_bearer_token(token, None),
        };
        let request = Request::get(&self.url).header("x-ms-version", "2023-11-03");
        let reply = self.client.send_signed(request, RequestSigner::new(), &credential)?;
        match (reply.status, reply.header("x-ms-error-code")) {
            (200, _) => Ok(Some(reply.body)),
            (404, Some("BlobNotFound")) => Ok(None),
            (404, Some("ContainerNotFound")) => Err(Error::new(ErrorKind::NoStore, "The container does not exist.")),
            (_, code) => Err(reply.failure(code)),
        }
    }
}

pub fn parts(arguments: Arguments<'_>, workspace: Workspace<'_>, site: &Site) -> Parts {
    let account = arguments.required("storage_account_name").ok().map(|name| name.to_lowercase());
    let container = arguments.required("container_name").ok();
    let name = blob_name(arguments, workspace).ok();
    let shown =
        format!("{}/{} in the storage account {}", or_unknown(&container), or_unknown(&name), or_unknown(&account));
    let container = account.zip(container).map(|(account, container)| format!("{account}/{container}"));
    Parts { server: cloud_host(arguments, site).ok(), container, name, shown: Some(shown) }
}

fn blob_name(arguments: Arguments<'_>, workspace: Workspace<'_>) -> Result<String, Error> {
    let key = arguments.required("key")?;
    Ok(workspace.name()?.map(|name| format!("{key}env:{name}")).unwrap_or(key))
}

fn metadata_host(arguments: Arguments<'_>, site: &Site) -> Result<Option<String>, Error> {
    arguments.text_or("metadata_host", site, "ARM_METADATA_HOSTNAME ARM_METADATA_HOST")
}

/// A cloud goes by its management host, which also serves its metadata.
fn cloud_host(arguments: Arguments<'_>, site: &Site) -> Result<String, Error> {
    let host = match metadata_host(arguments, site)? {
        Some(host) => host,
        None => Cloud::named(arguments, site)?.management,
    };
    Ok(authority(&server_url("`metadata_host`", &host)?))
}

impl Keyrings {
    /// The account's blob endpoint, and what lets us in there.
    fn reach(&self, arguments: Arguments<'_>, bridge: &Bridge, name: &str) -> Result<(String, Access), Error> {
        let (site, client) = (&bridge.site, &bridge.client);
        let cloud = match metadata_host(arguments, site)? {
            Some(host) => {
                self.clouds.get(site, host.clone(), || Cloud::discover(client, &host).map(Expiring::never))?
            }
            None => Cloud::named(arguments, site)?,
        };
        let token = |resource: &str| {
            let identity = Identity::new(arguments, site)?;
            let key = (identity.clone(), cloud.login.clone(), resource.to_owned());
            self.tokens.get(site, key, || identity.token(bridge, &cloud.login, resource))
        };
        let account = || Account::new(arguments, site, &cloud, name, || token(&cloud.audience));
        let mut look_up = arguments.flag_or("lookup_blob_endpoint", site, "ARM_USE_DNS_ZONE_ENDPOINT")? == Some(true);
        let access = if let Some(key) = arguments.text_or("access_key", site, "ARM_ACCESS_KEY")? {
            Access::Key(key)
        } else if let Some(query) = arguments.text_or("sas_token", site, "ARM_SAS_TOKEN")? {
            Access::Signature(query)
        } else if arguments.flag_or("use_azuread_auth", site, "ARM_USE_AZUREAD")? == Some(true) {
            Access::Token(token("https://storage.azure.com")?.text)
        } else {
            look_up = true;
            let account = account()?;
            Access::Key(self.keys.get(site, account.clone(), || account.key(client).map(Expiring::never))?)
        };
        if !look_up {
            return Ok((format!("https://{name}.blob.{}", cloud.storage_domain), access));
        }
        let account = account()?;
        Ok((self.endpoints.get(site, account.clone(), || account.blob_endpoint(client).map(Expiring::never))?, access))
    }
}

impl fmt::Display for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}
