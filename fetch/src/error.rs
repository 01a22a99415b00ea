//! Why something could not be fetched.

use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

/// Full sentences for the user, with no secret in them. It is cloned for each root that the failure touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    /// The server answered, and has no such thing.
    pub(crate) is_not_found: bool,
    /// Set if the fault may pass, to how long the server asked us to stay away.
    pub(crate) retry_after: Option<Duration>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_not_found: false, retry_after: None }
    }

    pub(crate) fn not_found(message: String) -> Self {
        Self { is_not_found: true, ..Self::new(message) }
    }

    pub(crate) fn transient(message: String, retry_after: Duration) -> Self {
        Self { retry_after: Some(retry_after), ..Self::new(message) }
    }

    /// For `map_err`: the failure to `action` the file or folder at `path`.
    pub(crate) fn of_io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::new(format!("Cannot {action} {}: {error}.", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
