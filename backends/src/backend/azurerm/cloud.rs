//! The addresses of one Azure cloud.

use serde_json::Value as Json;
use tfwave_fetch::http::{Client, Request};

use crate::access::{RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::backend::names::server_url;
use crate::error::Error;

/// No URL ends with `/`.
#[derive(Clone)]
pub(super) struct Cloud {
    pub login: String,
    pub management: String,
    /// The resource for which the management API's tokens are issued.
    pub audience: String,
    pub storage_domain: String,
}

impl Cloud {
    pub fn named(arguments: Arguments<'_>, env: &RootEnv) -> Result<Self, Error> {
        let name = arguments.text_or("environment", env, "ARM_ENVIRONMENT")?.map(|name| name.to_lowercase());
        let (login, management, storage) = match name.as_deref() {
            None | Some("public" | "global") => ("microsoftonline.com", "azure.com", "windows.net"),
            Some("usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod") => {
                ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net")
            }
            Some("china") => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            Some(_) => return Err(arguments.invalid("environment", "must be public, usgovernment or china")),
        };
        let management = format!("https://management.{management}");
        let login = format!("https://login.{login}");
        let storage_domain = format!("core.{storage}");
        Ok(Self { login, audience: management.clone(), management, storage_domain })
    }

    pub fn discover(client: &Client, host: &str) -> Result<Self, Error> {
        let origin = server_url("`metadata_host`", host)?.origin().ascii_serialization();
        let reply = client.send(Request::get(&format!("{origin}/metadata/endpoints?api-version=2022-09-01")))?;
        let metadata: Json = reply.json()?;
        let field = |pointer| {
            let text = metadata.pointer(pointer).and_then(Json::as_str).ok_or_else(|| reply.malformed())?;
            Ok::<_, Error>(text.trim_end_matches('/').to_owned())
        };
        let management = field("/resourceManager")?;
        Ok(Self {
            login: field("/authentication/loginEndpoint")?,
            audience: field("/authentication/audiences/0").unwrap_or_else(|_| management.clone()),
            management,
            storage_domain: field("/suffixes/storage")?,
        })
    }
}
