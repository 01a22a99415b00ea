//! The settings of a pool of connections.

use std::sync::Arc;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::Uri;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy};

use super::error::HttpError;
use super::proxy::{exempts, is_near};

/// A request fails when nothing has moved for this long. One that keeps moving may take as long as it needs.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Transport {
    /// PEM, to trust in place of the system's authorities.
    pub authorities: Option<String>,
    /// A certificate and its private key, as PEM.
    pub identity: Option<(String, String)>,
    pub insecure: bool,
    pub redirects: Redirects,
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
    /// Zero is refused.
    pub longest_silence: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Redirects {
    /// A redirect is a reply like any other.
    NotFollowed,
    /// The `Authorization` header is dropped on the way.
    Anonymous,
    /// The `Authorization` header goes along, but only to the same host.
    Authorized,
}

impl Transport {
    /// As the environment has it. `variable` gives one that is set and not empty.
    pub fn of(variable: impl Fn(&str) -> Option<String>) -> Self {
        let in_either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
        Self {
            authorities: None,
            identity: None,
            insecure: false,
            redirects: Redirects::NotFollowed,
            http_proxy: in_either_case("HTTP_PROXY"),
            https_proxy: in_either_case("HTTPS_PROXY"),
            no_proxy: in_either_case("NO_PROXY"),
            longest_silence: variable("TFWAVE_HTTP_TIMEOUT")
                .map_or(LONGEST_SILENCE, |seconds| Duration::from_secs(seconds.parse::<u16>().unwrap_or(0).into())),
        }
    }

    pub(super) fn agent(&self) -> Result<Agent, HttpError> {
        if self.longest_silence.is_zero() {
            return Err(HttpError::configuration(
                "TFWAVE_HTTP_TIMEOUT must be a whole number of seconds, from 1 to 65535.",
            ));
        }
        let roots = match &self.authorities {
            Some(pem) => RootCerts::new_with_certs(&certificates(pem)?),
            None => RootCerts::PlatformVerifier,
        };
        let identity = self.identity.as_ref().map(|(certificate, key)| {
            let key = PrivateKey::from_pem(key.as_bytes());
            let key = key.map_err(|_| HttpError::configuration("The client's private key is not valid PEM."))?;
            Ok(ClientCert::new_with_certs(&certificates(certificate)?, key))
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
            .allow_non_standard_methods(true)
            .redirect_auth_headers(match self.redirects {
                Redirects::Authorized => RedirectAuthHeaders::SameHost,
                Redirects::Anonymous | Redirects::NotFollowed => RedirectAuthHeaders::Never,
            })
            .max_idle_connections(96)
            .max_idle_connections_per_host(64);
        Ok(config.build().new_agent())
    }

    pub(super) fn proxy(&self, uri: &Uri) -> Result<Option<Proxy>, HttpError> {
        let host = uri.host().unwrap_or_default();
        let mut exemptions = self.no_proxy.iter().flat_map(|list| list.split(',')).map(str::trim);
        let direct = is_near(host) || exemptions.any(|entry| exempts(entry, uri));
        let proxy = if uri.scheme_str() == Some("https") { &self.https_proxy } else { &self.http_proxy };
        let proxy = proxy.as_deref().filter(|_| !direct).map(Proxy::new).transpose();
        proxy.map_err(|_| HttpError::configuration("The proxy's address is not valid."))
    }
}

fn certificates(pem: &str) -> Result<Vec<Certificate<'static>>, HttpError> {
    let found = parse_pem(pem.as_bytes()).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    let found = Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty());
    found.ok_or_else(|| HttpError::configuration("A certificate or CA bundle holds no certificate in PEM."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_sets_the_timeout_or_is_refused() {
        let with = |seconds: &str| Transport::of(|name| (name == "TFWAVE_HTTP_TIMEOUT").then(|| seconds.to_owned()));
        assert_eq!(with("90").longest_silence, Duration::from_secs(90));
        assert!(["0", "5s", "-1"].into_iter().all(|seconds| with(seconds).agent().is_err()));
    }

    #[test]
    fn a_proxy_serves_its_scheme_but_for_exempt_and_near_hosts() {
        let no_proxy = Some(" .inside.test,Other.test,10.0.0.0/8,port.test:8443".to_owned());
        let transport =
            Transport { https_proxy: Some("proxy.test:3128".to_owned()), no_proxy, ..Transport::of(|_| None) };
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
