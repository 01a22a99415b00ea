//! HTTP for registries, mirrors and archives.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, ResponseExt};
use url::{Host, Url};

use crate::module::source::{scrub, without_secrets};
use crate::{Environment, Error, Fetcher, Result};

const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

/// The pause before each further try of a request that met a passing fault.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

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

/// A successful response.
pub(crate) struct Reply {
    /// After redirects.
    pub url: Url,
    response: ureq::http::Response<Body>,
}

impl Fetcher {
    /// `token` goes to `url` alone, and not to where it redirects.
    pub(crate) fn get(&self, url: &Url, token: Option<&str>) -> Result<Reply> {
        self.require_online(url.as_str())?;
        self.get_even_offline(url, token)
    }

    /// For finding a state store, which `--offline` does not cut off.
    pub(crate) fn get_even_offline(&self, url: &Url, token: Option<&str>) -> Result<Reply> {
        let agent = self.agent.get_or_init(|| agent(&self.environment)).as_ref().map_err(Error::clone)?;
        let send = || {
            let mut request = agent.get(url.as_str());
            if let Some(token) = token {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            if is_loopback(url) { request.config().proxy(None).build().call() } else { request.call() }
        };
        let mut result = send();
        for pause in RETRY_PAUSES {
            if !result.as_ref().is_ok_and(|response| matches!(response.status().as_u16(), 429 | 500 | 502..=504)) {
                break;
            }
            sleep(pause);
            result = send();
        }
        let response = result.map_err(|error| failure(url, &error))?;
        let status = response.status();
        if !status.is_success() {
            let advice =
                if matches!(status.as_u16(), 401 | 403) { " Check your credentials for this host." } else { "" };
            return Err(Error::new(format!("{} answered {status}.{advice}", show(url))));
        }
        Ok(Reply { url: Url::parse(&response.get_uri().to_string()).unwrap_or_else(|_| url.clone()), response })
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

fn failure(url: &Url, error: &dyn std::error::Error) -> Error {
    Error::new(format!("Cannot fetch {}: {}.", show(url), scrub(&error.to_string())))
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let body = self.response.body_mut().with_config().limit(MAX_DOCUMENT_BYTES);
        body.read_to_vec().map_err(|error| failure(&self.url, &error))
    }

    /// The parser's own message is left out, as it may quote a signed address.
    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_slice(&self.bytes()?).map_err(|_| {
            Error::new(format!("The answer from {} is not the JSON that its protocol requires.", show(&self.url)))
        })
    }

    /// The body, in a file of `folder` that has no name.
    pub fn save(&mut self, folder: &Path) -> Result<File> {
        let mut file = tempfile::tempfile_in(folder).map_err(Error::of_io("write to", folder))?;
        let mut body = self.response.body_mut().with_config().limit(MAX_DOWNLOAD_BYTES).reader();
        io::copy(&mut body, &mut file).and_then(|_| file.rewind()).map_err(|error| failure(&self.url, &error))?;
        Ok(file)
    }
}
