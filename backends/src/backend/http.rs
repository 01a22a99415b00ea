//! The `http` backend: a URL that answers GET with the state.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use tfwave_fetch::http::{Client, Redirects, Request, Transport};
use url::{Position, Url};

use super::{Backends, Parts, Workspace, authority, server_url};
use crate::access::{RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "address username password skip_cert_verification \
    client_ca_certificate_pem client_certificate_pem client_private_key_pem \
    update_method lock_address lock_method unlock_address unlock_method retry_max retry_wait_min retry_wait_max";

pub(super) const TOFU_ARGUMENTS: &str = "headers";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    /// `user:password`.
    login: Option<String>,
    headers: Vec<(String, String)>,
}

impl Endpoint {
    pub fn locate(
        backends: &Backends,
        arguments: Arguments<'_>,
        workspace: Workspace<'_>,
        env: &RootEnv,
    ) -> Result<Self, Error> {
        arguments.expect(&[ARGUMENTS, TOFU_ARGUMENTS].join(" "))?;
        if workspace != Workspace::Default {
            return Err(Error::new(ErrorKind::Workspace, "The http backend has only the workspace `default`."));
        }
        let setting = |name: &str| arguments.text_or(name, env, &format!("TF_HTTP_{}", name.to_uppercase()));
        let url = address(arguments, env)?;
        let headers = headers(arguments, setting("username")?.is_some())?;
        let login = match setting("username")? {
            Some(user) => Some(format!("{user}:{}", setting("password")?.unwrap_or_default())),
            None if url.username().is_empty() || headers.iter().any(|(name, _)| name == "authorization") => None,
            None => {
                let escaped = format!("{}:{}", url.username(), url.password().unwrap_or_default());
                Some(percent_decode_str(&escaped).decode_utf8_lossy().into_owned())
            }
        };
        let identity = match (setting("client_certificate_pem")?, setting("client_private_key_pem")?) {
            (Some(_), None) => return Err(arguments.missing("client_private_key_pem")),
            (None, Some(_)) => return Err(arguments.missing("client_certificate_pem")),
            (certificate, key) => certificate.zip(key),
        };
        let client = backends.client(
            env,
            &Transport {
                authorities: setting("client_ca_certificate_pem")?,
                identity,
                insecure: arguments.flag("skip_cert_verification")?.unwrap_or_default(),
                redirects: Redirects::Authorized,
                ..env.transport()
            },
        )?;
        Ok(Self { client, url, login, headers })
    }

    pub fn fetch(&self) -> Result<Option<Vec<u8>>, Error> {
        let scheme = self.url.scheme();
        let rest = &self.url[Position::BeforeHost..Position::AfterQuery];
        let mut request = Request::get(&format!("{scheme}://{rest}"));
        if let Some(login) = &self.login {
            request = request.header("authorization", &format!("Basic {}", BASE64_STANDARD.encode(login)));
        }
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let reply = self.client.send(request)?;
        match reply.status {
            200 => Ok(Some(reply.body)),
            204 | 404 => Ok(None),
            _ => Err(reply.error(None)),
        }
    }
}

/// With names in lower case.
fn headers(arguments: Arguments<'_>, has_username: bool) -> Result<Vec<(String, String)>, Error> {
    let check = |(name, value): (&str, String)| {
        let name = name.to_lowercase();
        match name.as_str() {
            "content-type" | "content-md5" => Err(arguments.invalid("headers", &format!("cannot set {name}"))),
            "authorization" if has_username => {
                Err(arguments.invalid("headers", "cannot set authorization beside `username`"))
            }
            _ => Ok((name, value)),
        }
    };
    arguments.map("headers")?.into_iter().map(check).collect()
}

fn address(arguments: Arguments<'_>, env: &RootEnv) -> Result<Url, Error> {
    server_url("`address`", &arguments.required_or("address", env, "TF_HTTP_ADDRESS")?)
}

pub fn parts(arguments: Arguments<'_>, env: &RootEnv) -> Parts {
    let Ok(url) = address(arguments, env) else { return Parts::default() };
    let name = percent_decode_str(&url[Position::BeforePath..Position::AfterQuery]).decode_utf8_lossy().into_owned();
    Parts { server: Some(authority(&url)), container: Some(String::new()), name: Some(name), shown: Some(show(&url)) }
}

/// Leaves out the login and the query, which may be secret.
fn show(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&show(&self.url))
    }
}
