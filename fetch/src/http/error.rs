//! Why a request got no reply.

use std::{fmt, io};

/// A full sentence that quotes no URL, since those may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpError {
    pub kind: HttpErrorKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpErrorKind {
    /// A certificate, a proxy, an address or a header is not valid, so nothing was sent.
    Configuration,
    /// A broken connection or a timeout. The server may have carried the request out.
    Transient,
    Permanent,
}

impl HttpError {
    pub(super) fn configuration(message: &str) -> Self {
        Self { kind: HttpErrorKind::Configuration, message: message.to_owned() }
    }

    pub(super) fn transient(message: String) -> Self {
        Self { kind: HttpErrorKind::Transient, message }
    }

    /// Only some of the library's messages are shown, since others quote URLs.
    pub(super) fn unanswered(host: &str, error: ureq::Error) -> Self {
        use HttpErrorKind::{Permanent, Transient};
        use io::ErrorKind::{InvalidData, QuotaExceeded, StorageFull};
        let (kind, reason) = match error {
            // A certificate that is not trusted shows up as invalid data.
            ureq::Error::Io(error) if matches!(error.kind(), InvalidData | StorageFull | QuotaExceeded) => {
                (Permanent, error.to_string())
            }
            ureq::Error::Io(error) => (Transient, error.to_string()),
            ureq::Error::Timeout(_) | ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => {
                (Transient, error.to_string())
            }
            ureq::Error::Rustls(_) | ureq::Error::TooManyRedirects | ureq::Error::ConnectProxyFailed(_) => {
                (Permanent, error.to_string())
            }
            ureq::Error::BodyExceedsLimit(limit) => {
                (Permanent, format!("the reply is larger than {} MiB", limit >> 20))
            }
            _ => (Permanent, "the address or the reply is not valid HTTP".to_owned()),
        };
        Self { kind, message: format!("The request to {host} failed: {reason}.") }
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for HttpError {}
