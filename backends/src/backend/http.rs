//! The `http` backend: a URL that answers GET with the state, and perhaps two more that lock and unlock it.
//!
//! The protocol has no versions, so a write has no condition but the lock's ID.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;
use tfwave_fetch::Fetcher;
use tfwave_fetch::http::{Client, Redirects, Reply, Request, Retry, Transport};
use url::{Position, Url};

use super::names::{authority, server_url};
use super::{Backend, Config, Lock, LockInfo, OnlyForWriting, Parts, Snapshot, Version, Workspace};
use crate::access::ServiceReply;
use crate::arguments::Arguments;
use crate::error::{Error, ErrorKind};

const ARGUMENTS: &str = "address username password skip_cert_verification \
    client_ca_certificate_pem client_certificate_pem client_private_key_pem \
    update_method lock_address lock_method unlock_address unlock_method retry_max retry_wait_min retry_wait_max";

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Endpoint {
    client: Client,
    url: Url,
    /// `user:password`.
    login: Option<String>,
    headers: Vec<(String, String)>,
    writing: OnlyForWriting<Writing>,
}

struct Writing {
    method: String,
    lock: Option<Route>,
    unlock: Option<Route>,
}

struct Route {
    method: String,
    address: String,
}

#[derive(Default)]
pub(crate) struct Progress {
    has_asked_for_lock: bool,
}

impl Backend for Endpoint {
    const NAMES: &[&str] = &["http"];
    const TOFU_ARGUMENTS: &str = "headers";

    type Progress = Progress;

    fn address(config: &Config<'_>) -> Parts {
        let Ok(url) = address(config) else { return Parts::default() };
        let name =
            percent_decode_str(&url[Position::BeforePath..Position::AfterQuery]).decode_utf8_lossy().into_owned();
        Parts {
            server: Some(authority(&url)),
            container: Some(String::new()),
            name: Some(name),
            shown: Some(show(&url)),
            file: None,
        }
    }

    fn retries(config: &Config<'_>) -> Result<Option<u32>, Error> {
        config.arguments.count_or("retry_max", &config.env, "TF_HTTP_RETRY_MAX")
    }

    fn workspaces(_: &Config<'_>, _: &Fetcher) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }

    fn open(config: &Config<'_>, _: &Fetcher) -> Result<Self, Error> {
        let Config { arguments, env, .. } = config;
        arguments.expect(&[ARGUMENTS, Self::TOFU_ARGUMENTS].join(" "))?;
        if config.workspace != Workspace::Default {
            return Err(Error::new(ErrorKind::Workspace, "The http backend has only the workspace `default`."));
        }
        let setting = |name: &str| arguments.text_or(name, env, &format!("TF_HTTP_{}", name.to_uppercase()));
        let url = address(config)?;
        let headers = headers(*arguments, setting("username")?.is_some())?;
        let password = setting("password")?.unwrap_or_default();
        let login = setting("username")?.map(|user| format!("{user}:{password}"));
        let identity = match (setting("client_certificate_pem")?, setting("client_private_key_pem")?) {
            (Some(_), None) => return Err(arguments.missing("client_private_key_pem")),
            (None, Some(_)) => return Err(arguments.missing("client_certificate_pem")),
            (certificate, key) => certificate.zip(key),
        };
        let client = config.client(&Transport {
            authorities: setting("client_ca_certificate_pem")?,
            identity,
            insecure: arguments.flag("skip_cert_verification")?.unwrap_or_default(),
            redirects: Redirects::Authorized,
            ..env.transport()
        })?;
        let route = |action: &str| {
            let method = setting(&format!("{action}_method"))?.unwrap_or_else(|| action.to_uppercase());
            Ok::<_, Error>(setting(&format!("{action}_address"))?.map(|address| Route { method, address }))
        };
        let method = setting("update_method")?.unwrap_or_else(|| "POST".to_owned());
        let writing = OnlyForWriting(Writing { method, lock: route("lock")?, unlock: route("unlock")? });
        Ok(Self { client, url, login, headers, writing })
    }

    fn read(&self) -> Result<Snapshot, Error> {
        let reply = self.client.send(self.request("GET", &self.url))?;
        match reply.status {
            200 => Ok(Snapshot { bytes: reply.body, version: Version::Unknown }),
            204 | 404 => Ok(Snapshot::default()),
            _ => Err(reply.error(None)),
        }
    }

    fn lock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        let Some(route) = &self.writing.0.lock else { return Ok(()) };
        let url = server_url("`lock_address`", &route.address)?;
        if let Some(unlock) = &self.writing.0.unlock {
            server_url("`unlock_address`", &unlock.address)?;
        }
        lock.force_unlock_id = Some(lock.info.id.clone());
        let is_repeat = std::mem::replace(&mut lock.progress.has_asked_for_lock, true);
        let reply = self.send(&route.method, &url, lock.info.json("").as_bytes())?;
        match (reply.status, LockInfo::parse(&reply.body)) {
            (200, _) => Ok(()),
            (409 | 423, holder) if holder.id.is_empty() && is_repeat => {
                let id = &lock.info.id;
                let advice =
                    format!("It may be this one, whose reply was lost. If so, run `terraform force-unlock {id}`.");
                Err(holder.held().followed_by(&advice))
            }
            (409 | 423, holder) => lock.recognize(&holder),
            _ => Err(reply.error(None)),
        }
    }

    fn write(&self, lock: &mut Lock<Progress>, bytes: &[u8], _: &Version) -> Result<Version, Error> {
        let mut url = self.url.clone();
        let is_locked = self.writing.0.lock.is_some();
        if is_locked {
            url.query_pairs_mut().append_pair("ID", &lock.info.id);
        }
        let reply = self.send(&self.writing.0.method, &url, bytes)?;
        match reply.status {
            200 | 201 | 204 => Ok(Version::Unknown),
            409 | 423 if is_locked => Err(LockInfo::parse(&reply.body).lost()),
            _ => Err(reply.error(None)),
        }
    }

    fn unlock(&self, lock: &mut Lock<Progress>) -> Result<(), Error> {
        let Writing { lock: Some(_), unlock: Some(route), .. } = &self.writing.0 else { return Ok(()) };
        let was_given_up = std::mem::replace(&mut lock.is_given_up, true);
        let url = server_url("`unlock_address`", &route.address)?;
        let reply = self.send(&route.method, &url, lock.info.json("").as_bytes())?;
        match reply.status {
            200 | 204 => Ok(()),
            404 | 409 | 423 if was_given_up => Ok(()),
            409 | 423 => Err(LockInfo::parse(&reply.body).lost()),
            _ => Err(reply.error(None)),
        }
    }
}

impl Endpoint {
    /// A login in `url` moves to a header, unless the arguments give another.
    fn request(&self, method: &str, url: &Url) -> Request {
        let rest = &url[Position::BeforeHost..Position::AfterQuery];
        let mut request = Request::new(method, &format!("{}://{rest}", url.scheme()));
        let is_authorized = self.headers.iter().any(|(name, _)| name == "authorization");
        let in_url = || {
            let escaped = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            (!is_authorized && !url.username().is_empty())
                .then(|| percent_decode_str(&escaped).decode_utf8_lossy().into_owned())
        };
        if let Some(login) = self.login.clone().or_else(in_url) {
            request = request.header("authorization", &format!("Basic {}", BASE64_STANDARD.encode(login)));
        }
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn send(&self, method: &str, url: &Url, body: &[u8]) -> Result<Reply, Error> {
        let request = self.request(method, url).with_body("application/json", body);
        Ok(self.client.send(request.header("content-md5", &BASE64_STANDARD.encode(Md5::digest(body))))?)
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

fn address(config: &Config<'_>) -> Result<Url, Error> {
    server_url("`address`", &config.arguments.required_or("address", &config.env, "TF_HTTP_ADDRESS")?)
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
