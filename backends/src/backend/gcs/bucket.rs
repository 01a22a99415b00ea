//! A bucket in Google Cloud Storage, and the token that opens it.

use serde::Deserialize;
use tfwave_fetch::http::{Client, Redirects, Reply, Request, Transport, escape};

use super::credentials::Keyrings;
use super::{emulator, endpoint};
use crate::access::ServiceReply;
use crate::backend::Config;
use crate::backend::names::{Listed, all_pages};
use crate::error::{Error, ErrorKind};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Bucket {
    pub name: String,
    client: Client,
    origin: String,
    /// `None` for an emulator.
    token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    items: Vec<Item>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    etag: Option<String>,
}

impl Bucket {
    pub fn new(config: &Config<'_>) -> Result<Self, Error> {
        let &Config { arguments, ref env, shared, .. } = config;
        let name = arguments.required("bucket")?;
        let origin = endpoint(arguments, env)?.origin().ascii_serialization();
        let bridge = config.bridge(&Transport { redirects: Redirects::Authorized, ..env.transport() })?;
        let token = emulator(env).is_none().then(|| shared.get::<Keyrings>().token(arguments, &bridge)).transpose()?;
        Ok(Self { name, client: bridge.client, origin, token })
    }

    /// Each parameter in `query` starts with `&`.
    pub fn request_for(&self, object: &str, query: &str) -> Request {
        Request::get(&self.url("", &format!("/{}?alt=media{query}", escape(object))))
    }

    /// Each parameter in `query` starts with `&`. The content type is the one that Terraform's uploads get.
    pub(super) fn upload(&self, object: &str, query: &str, bytes: &[u8]) -> Request {
        let url = self.url("/upload", &format!("?uploadType=media&name={}{query}", escape(object)));
        Request::post(&url, "text/plain; charset=utf-8", bytes)
    }

    /// It applies only to that `generation`, unless that is empty.
    pub(super) fn deletion(&self, object: &str, generation: &str) -> Request {
        let condition = if generation.is_empty() { "" } else { "?ifGenerationMatch=" };
        Request::delete(&self.url("", &format!("/{}{condition}{}", escape(object), escape(generation))))
    }

    pub(super) fn send(&self, request: Request) -> Result<Reply, Error> {
        Ok(self.client.send(match &self.token {
            Some(token) => request.bearer(token),
            None => request,
        })?)
    }

    /// `None` if there is no such object, or no such bucket: both get the same status.
    pub fn download(&self, request: Request) -> Result<Option<Reply>, Error> {
        let reply = self.send(request)?;
        match reply.status {
            200 => Ok(Some(reply)),
            404 => Ok(None),
            _ => Err(reply.error(None)),
        }
    }

    /// Listing needs no permission that Terraform does not need too.
    pub fn require(&self, object: &str) -> Result<(), Error> {
        self.page(&format!("maxResults=1&prefix={}", escape(object))).map(drop)
    }

    /// Each parameter in `query` starts with `&`.
    pub fn list(&self, prefix: &str, query: &str) -> Result<Vec<Listed>, Error> {
        all_pages(|token| {
            let resume = token.map(|token| format!("&pageToken={}", escape(token))).unwrap_or_default();
            let page = self.page(&format!("prefix={}{query}{resume}", escape(prefix)))?;
            let objects = page.items.into_iter().map(|item| Listed { name: item.name, tag: item.etag });
            Ok((objects.collect(), page.next_page_token))
        })
    }

    fn page(&self, query: &str) -> Result<Page, Error> {
        let reply = self.send(Request::get(&self.url("", &format!("?{query}"))))?;
        if reply.status == 404 {
            Err(Error::new(ErrorKind::NoStore, "The bucket does not exist."))
        } else {
            reply.json()
        }
    }

    fn url(&self, api: &str, rest: &str) -> String {
        format!("{}{api}/storage/v1/b/{}/o{rest}", self.origin, escape(&self.name))
    }
}
