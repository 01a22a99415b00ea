//! Blocking HTTP, with the TLS and proxy settings of one backend.

use std::hash::{Hash, Hasher};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tfwave_fetch::Memo;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{self, Method, Uri};
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy, Timeout};

use super::proxy::{exempts, is_near};
use super::{Deadline, Site};
use crate::error::{Error, ErrorKind};

const LARGEST_REPLY: u64 = 1 << 30;

/// A request fails when nothing has moved for this long. One that keeps moving may take as long as it needs.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// How many times longer a silence may be once a server has been slow to begin a reply, which may be its way.
const SLOW_SERVER_ALLOWANCE: u32 = 3;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Transport {
    /// PEM, to trust in place of the system's authorities.
    pub authorities: Option<String>,
    /// A certificate and its private key, as PEM.
    pub identity: Option<(String, String)>,
    pub insecure: bool,
    pub follow_redirects: bool,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
    pub deadline: Option<Deadline>,
}

impl Transport {
    pub fn of(site: &Site) -> Self {
        Self {
            http_proxy: site.var("HTTP_PROXY http_proxy"),
            https_proxy: site.var("HTTPS_PROXY https_proxy"),
            no_proxy: site.var("NO_PROXY no_proxy"),
            deadline: site.deadline,
            ..Self::default()
        }
    }

    fn agent(&self) -> Result<Agent, Error> {
        let roots = match &self.authorities {
            Some(pem) => RootCerts::new_with_certs(&certificates(pem)?),
            None => RootCerts::PlatformVerifier,
        };
        let identity = self.identity.as_ref().map(|(certificate, key)| {
            let key = PrivateKey::from_pem(key.as_bytes());
            let key = key.map_err(|_| Error::configuration("The client's private key is not valid PEM."))?;
            Ok::<_, Error>(ClientCert::new_with_certs(&certificates(certificate)?, key))
        });
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(cryptography)
            .root_certs(roots)
            .client_cert(identity.transpose()?)
            .disable_verification(self.insecure);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("tfwave/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(if self.follow_redirects { 10 } else { 0 })
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .max_idle_connections(96)
            .max_idle_connections_per_host(64);
        Ok(config.build().new_agent())
    }

    fn proxy(&self, uri: &Uri) -> Result<Option<Proxy>, Error> {
        let host = uri.host().unwrap_or_default();
        let mut exemptions = self.no_proxy.iter().flat_map(|list| list.split(',')).map(str::trim);
        let direct = is_near(host) || exemptions.any(|entry| exempts(entry, uri));
        let proxy = if uri.scheme_str() == Some("https") { &self.https_proxy } else { &self.http_proxy };
        let proxy = proxy.as_deref().filter(|_| !direct).map(Proxy::new).transpose();
        proxy.map_err(|_| Error::configuration("The proxy's address is not valid."))
    }
}

fn certificates(pem: &str) -> Result<Vec<Certificate<'static>>, Error> {
    let found = parse_pem(pem.as_bytes()).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    let found = Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::configuration("A certificate or CA bundle holds no certificate in PEM."))
}

/// A pool of connections for each distinct transport.
#[derive(Default)]
pub(crate) struct Agents(Memo<Transport, Result<Client, Error>>);

impl Agents {
    pub fn client(&self, mut transport: Transport) -> Result<Client, Error> {
        // Connections are shared whatever the deadline.
        let deadline = transport.deadline.take();
        let new = || {
            let agent = transport.agent()?;
            let transport = Arc::new(transport.clone());
            Ok(Client {
                agent,
                transport,
                deadline: None,
                time_limit: None,
                longest_silence: LONGEST_SILENCE,
                has_met_slow_server: Arc::default(),
            })
        };
        Ok(Client { deadline, ..self.0.get(&transport, new)? })
    }
}

/// Equal to any other client with the same transport.
#[derive(Clone)]
pub(crate) struct Client {
    agent: Agent,
    transport: Arc<Transport>,
    deadline: Option<Deadline>,
    /// For each request.
    time_limit: Option<Duration>,
    longest_silence: Duration,
    has_met_slow_server: Arc<AtomicBool>,
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        self.transport == other.transport
    }
}

impl Eq for Client {}

impl Hash for Client {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.transport.hash(state);
    }
}

impl Client {
    /// Gives up on each request after `time_limit`.
    pub fn within(&self, time_limit: Duration) -> Self {
        Self { time_limit: Some(time_limit), ..self.clone() }
    }

    pub fn send(&self, request: Request) -> Result<Reply, Error> {
        let (parts, body) = request.into_parts()?;
        self.send_parts(parts, &body)
    }

    pub fn send_parts(&self, parts: http::request::Parts, body: &[u8]) -> Result<Reply, Error> {
        let host = parts.uri.host().unwrap_or_default().to_owned();
        let proxy = self.transport.proxy(&parts.uri)?;
        let patience = Duration::from_secs(if is_near(&host) { 1 } else { 20 });
        let is_bare = matches!(parts.method, Method::GET | Method::DELETE);
        let request = self.agent.configure_request(http::Request::from_parts(parts, body));
        let left = self.deadline.map(Deadline::left);
        let silence =
            self.longest_silence * if self.has_met_slow_server.load(Relaxed) { SLOW_SERVER_ALLOWANCE } else { 1 };
        let request =
            request.proxy(proxy).timeout_connect(Some(patience)).timeout_global(left).timeout_per_call(self.time_limit);
        let request = request.timeout_per_read(Some(silence)).timeout_per_write(Some(silence)).build();
        let unanswered = |error| match error {
            ureq::Error::Timeout(Timeout::PerRead | Timeout::PerWrite) => {
                Error::new(ErrorKind::Unavailable, format!("{host} fell silent for {} seconds.", silence.as_secs()))
            }
            ureq::Error::Timeout(Timeout::Global) => {
                Error::new(ErrorKind::Unavailable, format!("{host} had not answered when --root-timeout was reached."))
            }
            ureq::Error::Timeout(Timeout::PerCall) => {
                Error::new(ErrorKind::Unavailable, format!("{host} did not answer in time."))
            }
            other => unanswered(&host, other),
        };
        let response = if is_bare { self.agent.run(request.map(|_| ())) } else { self.agent.run(request) };
        if matches!(response, Err(ureq::Error::Timeout(Timeout::PerRead))) {
            self.has_met_slow_server.store(true, Relaxed);
        }
        let (parts, body) = response.map_err(unanswered)?.into_parts();
        let body = body.into_with_config().limit(LARGEST_REPLY).read_to_vec();
        let body = body.map_err(unanswered)?;
        Ok(Reply { host, status: parts.status.as_u16(), headers: parts.headers, body })
    }
}

/// Only some of the library's messages are shown, since others quote URLs, and those may hold secrets.
fn unanswered(host: &str, error: ureq::Error) -> Error {
    use ErrorKind::{Unavailable, Unreadable};
    let (kind, reason) = match error {
        // This is how a certificate that is not trusted shows up.
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => (Unreadable, error.to_string()),
        ureq::Error::Io(error) => (Unavailable, error.to_string()),
        ureq::Error::Timeout(_) | ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => {
            (Unavailable, error.to_string())
        }
        ureq::Error::Rustls(_) | ureq::Error::TooManyRedirects | ureq::Error::ConnectProxyFailed(_) => {
            (Unreadable, error.to_string())
        }
        ureq::Error::BodyExceedsLimit(_) => (Unreadable, "the reply is larger than 1 GiB".to_owned()),
        _ => (Unreadable, "the address or the reply is not valid HTTP".to_owned()),
    };
    Error::new(kind, format!("The request to {host} failed: {reason}."))
}

pub(crate) struct Request {
    head: http::request::Builder,
    body: Vec<u8>,
}

impl Request {
    pub fn get(url: &str) -> Self {
        Self { head: http::Request::get(url), body: Vec::new() }
    }

    pub fn post(url: &str, content_type: &str, body: String) -> Self {
        Self { head: http::Request::post(url).header("content-type", content_type), body: body.into_bytes() }
    }

    pub fn put(url: &str, content_type: &str, body: &[u8]) -> Self {
        Self { head: http::Request::put(url).header("content-type", content_type), body: body.to_vec() }
    }

    pub fn delete(url: &str) -> Self {
        Self { head: http::Request::delete(url), body: Vec::new() }
    }

    pub fn form(url: &str, fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        Self::post(url, "application/x-www-form-urlencoded", body)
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

    pub fn into_parts(self) -> Result<(http::request::Parts, Vec<u8>), Error> {
        let request = self.head.body(self.body).map(http::Request::into_parts);
        request
            .map_err(|_| Error::configuration("An address or a credential holds a character that HTTP cannot carry."))
    }
}

pub(crate) struct Reply {
    host: String,
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body of a successful reply.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if self.status != 200 {
            return Err(self.failure(None));
        }
        serde_json::from_slice(&self.body).map_err(|_| self.malformed())
    }

    /// Whether the body seems to be XML with an element called `name`, and not some other server's page.
    pub fn holds_element(&self, name: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(&format!("<{name}"))
    }

    pub fn malformed(&self) -> Error {
        Error::new(ErrorKind::Unreadable, format!("The reply from {} is not in the form that its API has.", self.host))
    }

    /// The error that the status stands for. Of the server's words only its error `code` is shown.
    pub fn failure(&self, code: Option<&str>) -> Error {
        let code = code.filter(|code| code.len() <= 64 && code.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'));
        let kind = match (self.status, code) {
            (408 | 429 | 500 | 502..=504, _) | (_, Some("Throttling" | "RequestTimeout" | "OperationAborted")) => {
                ErrorKind::Unavailable
            }
            (401 | 403, _) | (_, Some("ExpiredToken" | "InvalidToken")) => ErrorKind::Denied,
            _ => ErrorKind::Unreadable,
        };
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        let seconds = self.header("retry-after").and_then(|seconds| seconds.parse().ok());
        Error::new(kind, format!("{} answered with HTTP status {}{code}.", self.host, self.status))
            .with_retry_after(Duration::from_secs(seconds.unwrap_or_default()))
    }
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Escapes one segment of a URL's path, or one value of its query.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub(crate) fn escape_path(text: &str) -> String {
    text.split('/').map(escape).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_reply_that_stalls_in_its_body_is_a_fault_that_may_pass() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = Request::get(&format!("http://{}/", listener.local_addr().unwrap()));
        // The connection stays open for as long as the thread's result is held.
        let server = std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
            _ = socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{");
            socket
        });
        let client = Agents::default().client(Transport::default()).unwrap();
        let error = Client { longest_silence: Duration::from_millis(100), ..client }.send(request).err().unwrap();
        assert!(error.is_transient() && error.to_string().contains("fell silent"), "{error}");
        server.join().unwrap();
    }

    #[test]
    fn a_proxy_serves_its_scheme_but_for_exempt_and_near_hosts() {
        let no_proxy = Some(" .inside.test,Other.test,10.0.0.0/8,port.test:8443".to_owned());
        let transport = Transport { https_proxy: Some("proxy.test:3128".to_owned()), no_proxy, ..Transport::default() };
        let is_proxied = |url: &str| transport.proxy(&url.parse().unwrap()).unwrap().is_some();
        assert!(
            ["https://state.test", "https://another.test", "https://11.0.0.1", "https://port.test"]
                .into_iter()
                .all(is_proxied)
        );
        let direct = ["http://state.test", "https://a.inside.test", "https://other.test:8443", "https://[::1]"];
        assert!(!direct.into_iter().chain(["https://10.1.2.3", "https://port.test:8443"]).any(is_proxied));
    }
}
