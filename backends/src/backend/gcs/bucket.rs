//! A bucket in Google Cloud Storage, and the token that opens it.

use serde::Deserialize;
use tfwave_fetch::http::{Client, Redirects, Request, Transport, escape};

use super::{emulator, endpoint};
use crate::access::{Bridge, RootEnv, ServiceReply};
use crate::arguments::Arguments;
use crate::backend::{Backends, Listed, all_pages};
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
    pub fn new(backends: &Backends, arguments: Arguments<'_>, env: RootEnv) -> Result<Self, Error> {
        let name = arguments.required("bucket")?;
        let origin = endpoint(arguments, &env)?.origin().ascii_serialization();
        let client = backends.client(&env, &Transport { redirects: Redirects::Authorized, ..env.transport() })?;
        let bridge = Bridge { env, client };
        let token = emulator(&bridge.env).is_none().then(|| backends.google.token(arguments, &bridge)).transpose()?;
        Ok(Self { name, client: bridge.client, origin, token })
    }

    /// Each parameter in `query` starts with `&`.
    pub fn request_for(&self, object: &str, query: &str) -> Request {
        self.request(&format!("/{}?alt=media{query}", escape(object)))
    }

    /// `None` if there is no such object, or no such bucket: both get the same status.
    pub fn download(&self, request: Request) -> Result<Option<Vec<u8>>, Error> {
        let reply = self.client.send(request)?;
        match reply.status {
            200 => Ok(Some(reply.body)),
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
        let reply = self.client.send(self.request(&format!("?{query}")))?;
        if reply.status == 404 {
            Err(Error::new(ErrorKind::NoStore, "The bucket does not exist."))
        } else {
            reply.json()
        }
    }

    fn request(&self, rest: &str) -> Request {
        let request = Request::get(&format!("{}/storage/v1/b/{}/o{rest}", self.origin, escape(&self.name)));
        match &self.token {
            Some(token) => request.bearer(token),
            None => request,
        }
    }
}
