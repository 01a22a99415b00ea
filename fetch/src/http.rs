//! HTTP for registries, mirrors and archives.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::config::RedirectAuthHeaders;
use ureq::http::StatusCode;
use ureq::http::response::Parts;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, ResponseExt, Timeout};
use url::{Host, Url};

use crate::logins::Logins;
use crate::module::source::{scrub, without_secrets};
use crate::{Environment, Error, Fetcher, Result};

const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

/// One try of a request: the pause before it, and how long the server may then go without sending a byte.
struct Attempt {
    pause: Duration,
    patience: Duration,
}

/// A stalled connection is soon given up for a new one, and a server that is only slow gets longer each time.
const ATTEMPTS: [Attempt; 3] = [
    Attempt { pause: Duration::ZERO, patience: Duration::from_secs(15) },
    Attempt { pause: Duration::from_millis(200), patience: Duration::from_secs(30) },
    Attempt { pause: Duration::from_secs(1), patience: Duration::from_secs(60) },
];

/// A client that trusts the system's authorities, or those in `SSL_CERT_FILE`, and takes no status for an error.
pub fn agent(environment: &Environment) -> Result<Agent> {
    let authorities = match environment.get("SSL_CERT_FILE").map(Path::new) {
        Some(path) => authorities(&fs::read(path).map_err(Error::of_io("read SSL_CERT_FILE", path))?),
        None => RootCerts::PlatformVerifier,
    };
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly with a C compiler alone")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(authorities).unversioned_rustls_crypto_provider(cryptography);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("tfwave/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::Never)
        .timeout_resolve(Some(Duration::from_secs(20)))
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_per_write(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(60)))
        .timeout_recv_body(Some(Duration::from_secs(1800)));
    Ok(config.build().into())
}

fn authorities(pem: &[u8]) -> RootCerts {
    let certificates = ureq::tls::parse_pem(pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    RootCerts::Specific(Arc::new(certificates.collect()))
}

/// `reference`, which a server gave, as seen from `base`.
pub(crate) fn resolve(base: &Url, reference: &str) -> Result<Url> {
    base.join(reference).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::new(format!("{} names {:?}, which is not a web address.", show(base), without_secrets(reference)))
    })
}

pub(crate) fn show(url: &Url) -> String {
    without_secrets(url.as_str())
}

/// A response, with the whole of its body.
pub(crate) struct Reply<B = Vec<u8>> {
    /// After redirects.
    pub url: Url,
    head: Parts,
    pub body: B,
}

/// A GET.
struct Request<'r> {
    url: &'r Url,
    credentials: Credentials<'r>,
    /// The ETag of a copy that we have.
    unless: Option<&'r str>,
}

enum Credentials<'c> {
    None,
    /// It goes to the URL alone, and not to where that redirects.
    Token(&'c str),
    /// The header for a login of `.netrc`, which is good for all of its host.
    Login(String),
}

type Answer<T> = std::result::Result<T, ureq::Error>;

impl Fetcher {
    pub(crate) fn get(&self, url: &Url, token: Option<&str>) -> Result<Reply> {
        self.require_online(url.as_str())?;
        self.get_even_offline(url, token)
    }

    /// For finding a state store, which `--offline` does not cut off.
    pub(crate) fn get_even_offline(&self, url: &Url, token: Option<&str>) -> Result<Reply> {
        let credentials = token.map_or(Credentials::None, Credentials::Token);
        Request { url, credentials, unless: None }.send(self.agent()?, &ATTEMPTS, &read_document)
    }

    /// A small file, as opposed to the answer of a registry.
    pub(crate) fn get_file(&self, url: &Url) -> Result<Reply> {
        self.file_request(url, None)?.send(self.agent()?, &ATTEMPTS, &read_document)
    }

    /// The body, in a file of `folder` that has no name.
    pub(crate) fn download(&self, url: &Url, token: Option<&str>, folder: &Path) -> Result<File> {
        Ok(self.save(&self.file_request(url, token)?, folder)?.body)
    }

    /// Like [`Self::download`], but the reply may say that `etag` still stands.
    pub(crate) fn download_if_changed(&self, url: &Url, etag: Option<&str>, folder: &Path) -> Result<Reply<File>> {
        self.save(&Request { unless: etag, ..self.file_request(url, None)? }, folder)
    }

    fn file_request<'r>(&self, url: &'r Url, token: Option<&'r str>) -> Result<Request<'r>> {
        self.require_online(url.as_str())?;
        let credentials = match token {
            Some(token) => Credentials::Token(token),
            None => {
                let logins = self.logins.get_or_init(|| Logins::read(&self.environment));
                logins.as_ref().map_err(Error::clone)?.authorization(url).map_or(Credentials::None, Credentials::Login)
            }
        };
        Ok(Request { url, credentials, unless: None })
    }

    fn save(&self, request: &Request<'_>, folder: &Path) -> Result<Reply<File>> {
        request.send(self.agent()?, &ATTEMPTS, &|body| {
            let mut file = tempfile::tempfile_in(folder)?;
            io::copy(&mut body.with_config().limit(MAX_DOWNLOAD_BYTES).reader(), &mut file)?;
            file.rewind()?;
            Ok(file)
        })
    }

    fn agent(&self) -> Result<&Agent> {
        self.agent.get_or_init(|| agent(&self.environment)).as_ref().map_err(Error::clone)
    }
}

fn read_document(body: &mut Body) -> Answer<Vec<u8>> {
    body.with_config().limit(MAX_DOCUMENT_BYTES).read_to_vec()
}

impl Request<'_> {
    /// Tries again after a passing fault, whether it comes before the body or in the middle of it.
    fn send<B>(&self, agent: &Agent, attempts: &[Attempt], read: &dyn Fn(&mut Body) -> Answer<B>) -> Result<Reply<B>> {
        let mut last = ureq::Error::ConnectionFailed;
        for Attempt { pause, patience } in attempts {
            sleep(*pause);
            last = match self.try_once(agent, *patience, read) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            if !is_passing(&last) {
                break;
            }
        }
        let ureq::Error::StatusCode(code) = last else { return Err(failure(self.url, &last)) };
        let answered = format!("{} answered {}.", show(self.url), StatusCode::from_u16(code).unwrap_or_default());
        Err(match code {
            401 | 403 => Error::new(answered + " Check your credentials for this host."),
            404 => Error::not_found(answered),
            _ => Error::new(answered),
        })
    }

    fn try_once<B>(
        &self,
        agent: &Agent,
        patience: Duration,
        read: &dyn Fn(&mut Body) -> Answer<B>,
    ) -> Answer<Reply<B>> {
        let mut request = agent.get(self.url.as_str());
        let mut redirects = RedirectAuthHeaders::Never;
        match &self.credentials {
            Credentials::None => {}
            Credentials::Token(token) => request = request.header("Authorization", format!("Bearer {token}")),
            Credentials::Login(header) => {
                request = request.header("Authorization", header);
                redirects = RedirectAuthHeaders::SameHost;
            }
        }
        if let Some(etag) = self.unless {
            request = request.header("If-None-Match", etag);
        }
        let config = request.config().timeout_per_read(Some(patience)).redirect_auth_headers(redirects);
        let response = if is_loopback(self.url) { config.proxy(None) } else { config }.build().call()?;
        let status = response.status();
        if !(status.is_success() || status == StatusCode::NOT_MODIFIED && self.unless.is_some()) {
            return Err(ureq::Error::StatusCode(status.as_u16()));
        }
        let url = Url::parse(&response.get_uri().to_string()).unwrap_or_else(|_| self.url.clone());
        let (head, mut body) = response.into_parts();
        Ok(Reply { url, head, body: read(&mut body)? })
    }
}

fn is_passing(error: &ureq::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    match error {
        ureq::Error::StatusCode(code) => matches!(code, 408 | 429 | 500 | 502..=504),
        ureq::Error::Timeout(which) => *which != Timeout::RecvBody,
        ureq::Error::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof)
        }
        _ => false,
    }
}

/// A proxy would take such an address for its own machine.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub(crate) fn failure(url: &Url, error: &dyn std::error::Error) -> Error {
    Error::new(format!("Cannot fetch {}: {}.", show(url), scrub(&error.to_string())))
}

impl<B> Reply<B> {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn is_unchanged(&self) -> bool {
        self.head.status == StatusCode::NOT_MODIFIED
    }
}

impl Reply {
    /// The parser's own message is left out, as it may quote a signed address.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|_| {
            Error::new(format!("The answer from {} is not the JSON that its protocol requires.", show(&self.url)))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_body_that_stalls_or_is_cut_short_is_asked_for_again() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = Url::parse(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
        let serve = move |body: &str| {
            let mut socket = listener.accept().unwrap().0;
            BufReader::new(&socket).lines().map_while(io::Result::ok).find(String::is_empty);
            _ = write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n{body}");
            socket
        };
        std::thread::spawn(move || {
            let _stalled = serve("wh");
            drop(serve("who"));
            serve("whole");
        });
        let attempts = [200, 60_000, 60_000]
            .map(|patience| Attempt { pause: Duration::ZERO, patience: Duration::from_millis(patience) });
        let agent = agent(&Environment::default()).unwrap();
        let reply =
            Request { url: &url, credentials: Credentials::None, unless: None }.send(&agent, &attempts, &read_document);
        assert_eq!(reply.unwrap().body, b"whole");
    }
}
