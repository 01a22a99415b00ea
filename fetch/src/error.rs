//! Why something could not be fetched.

use std::path::Path;
use std::{fmt, io};

/// Full sentences for the user, with no secret in them. It is cloned for each root that the failure touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    /// The server answered, and has no such thing.
    pub(crate) is_not_found: bool,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_not_found: false }
    }

    pub(crate) fn not_found(message: String) -> Self {
        Self { message, is_not_found: true }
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
