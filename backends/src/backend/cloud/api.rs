//! Requests to the API of HCP Terraform or Terraform Enterprise.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value as Json;
use tfwave_fetch::http::{Client, Reply, Request};
use url::Url;

use super::pace::Pace;
use crate::access::ServiceReply;
use crate::error::{Error, ErrorKind};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Api {
    pub client: Client,
    /// Ends with `/`.
    pub url: Url,
    pub token: String,
    pub pace: Arc<Pace>,
}

impl Api {
    pub fn get(&self, reference: &str) -> Result<Reply, Error> {
        self.send(reference, Request::get)
    }

    pub fn post(&self, path: &str, body: Option<&Json>) -> Result<Reply, Error> {
        let body = body.map(Json::to_string).unwrap_or_default();
        self.send(path, |url| Request::post(url, "application/vnd.api+json", body))
    }

    /// The token goes only to the API's own server. A download from another is authorized by its URL.
    fn send(&self, reference: &str, request_to: impl FnOnce(&str) -> Request) -> Result<Reply, Error> {
        let url = self.url.join(reference);
        let url =
            url.map_err(|_| Error::new(ErrorKind::Unreadable, "The server gave an address that is not a URL."))?;
        let request = request_to(url.as_str());
        if url.origin() != self.url.origin() {
            return Ok(self.client.send(request)?);
        }
        self.pace.wait_for_turn();
        let reply = self.client.send(request.bearer(&self.token))?;
        let pause = self.pace.hear(&reply);
        if reply.status == 429 {
            let error = reply.error(None);
            let pause = pause.max(error.retry_after());
            return Err(error.with_retry_after(pause));
        }
        Ok(reply)
    }

    /// The items on all the pages at `path`, which messages call `what`. Each parameter in `filter` starts with `&`.
    pub fn list(&self, what: &str, path: &str, filter: &str) -> Result<Vec<Json>, Error> {
        let first = format!("{path}?page%5Bsize%5D=100{filter}");
        let mut items = Vec::new();
        let mut asked = HashSet::new();
        let mut next = Some(first.clone());
        while let Some(reference) = next {
            let reply = self.get(&reference)?;
            if matches!(reply.status, 403 | 404) {
                return Err(Error::new(ErrorKind::Denied, format!("The token may not read {what}.")));
            }
            let mut page: Json = reply.json()?;
            match page.get_mut("data").and_then(Json::as_array_mut) {
                Some(data) if asked.insert(reference) => items.append(data),
                _ => return Err(reply.malformed()),
            }
            next = match page["meta"]["pagination"]["next-page"].as_u64() {
                Some(number) => Some(format!("{first}&page%5Bnumber%5D={number}")),
                None => page["links"]["next"].as_str().map(str::to_owned),
            };
        }
        Ok(items)
    }
}
