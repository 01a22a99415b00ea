//! What a service's reply means for a state.

use serde::de::DeserializeOwned;
use tfwave_fetch::http::Reply;

use crate::error::{Error, ErrorKind};

pub(crate) trait ServiceReply {
    /// The body of a successful reply.
    fn json<T: DeserializeOwned>(&self) -> Result<T, Error>;

    /// Whether the body seems to be XML with an element called `name`, and not some other server's page.
    fn holds_element(&self, name: &str) -> bool;

    fn malformed(&self) -> Error;

    /// The error that the status stands for. Of the server's words only its error `code` is shown.
    fn error(&self, code: Option<&str>) -> Error;
}

impl ServiceReply for Reply {
    fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if self.status != 200 {
            return Err(self.error(None));
        }
        serde_json::from_slice(&self.body).map_err(|_| self.malformed())
    }

    fn holds_element(&self, name: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(&format!("<{name}"))
    }

    fn malformed(&self) -> Error {
        Error::new(
            ErrorKind::Unreadable,
            format!("The reply from {} is not in the form that its API has.", self.host()),
        )
    }

    fn error(&self, code: Option<&str>) -> Error {
        let code = code.filter(|code| code.len() <= 64 && code.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'));
        let kind = match (self.status, code) {
            _ if self.is_transient() => ErrorKind::Unavailable,
            (_, Some("Throttling" | "RequestTimeout" | "OperationAborted")) => ErrorKind::Unavailable,
            (401 | 403, _) | (_, Some("ExpiredToken" | "InvalidToken")) => ErrorKind::Denied,
            _ => ErrorKind::Unreadable,
        };
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        Error::new(kind, format!("{} answered with HTTP status {}{code}.", self.host(), self.status))
            .with_retry_after(self.retry_after())
    }
}
