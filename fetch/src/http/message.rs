//! Requests and replies.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{self, HeaderMap, Uri};

use super::error::HttpError;

pub struct Request {
    head: http::request::Builder,
    body: Vec<u8>,
}

impl Request {
    /// One with no body.
    pub fn new(method: &str, url: &str) -> Self {
        Self { head: http::Request::builder().method(method).uri(url), body: Vec::new() }
    }

    pub fn get(url: &str) -> Self {
        Self::new("GET", url)
    }

    pub fn post(url: &str, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new("POST", url).with_body(content_type, body)
    }

    pub fn put(url: &str, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new("PUT", url).with_body(content_type, body)
    }

    pub fn delete(url: &str) -> Self {
        Self::new("DELETE", url)
    }

    pub fn form(url: &str, fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::post(url, "application/x-www-form-urlencoded", body)
    }

    /// The length is a header from the start, so that a signature covers it.
    pub fn with_body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let body = body.into();
        Self { head: self.head.header("content-type", content_type).header("content-length", body.len()), body }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.header(name, value), ..self }
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn body(&self) -> &[u8] {
        &self.body
    }

    pub fn into_parts(self) -> Result<(http::request::Parts, Vec<u8>), HttpError> {
        let invalid =
            |_| HttpError::configuration("An address or a credential holds a character that HTTP cannot carry.");
        self.head.body(self.body).map(http::Request::into_parts).map_err(invalid)
    }
}

/// A response of any status, with the whole of its body.
pub struct Reply<B = Vec<u8>> {
    /// After redirects.
    pub uri: Uri,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: B,
}

impl<B> Reply<B> {
    pub fn host(&self) -> &str {
        self.uri.host().unwrap_or_default()
    }

    /// A header that is present and not empty.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    /// Whether the status says that the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=504)
    }

    /// How long the server asks us to stay away.
    pub fn retry_after(&self) -> Duration {
        Duration::from_secs(self.header("retry-after").and_then(|seconds| seconds.parse().ok()).unwrap_or_default())
    }
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Escapes one segment of a URL's path, or one value of its query.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn escape_path(text: &str) -> String {
    text.split('/').map(escape).collect::<Vec<_>>().join("/")
}
