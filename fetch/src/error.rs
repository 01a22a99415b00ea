//! Why something could not be fetched.

use std::path::Path;
use std::{fmt, io};

/// Full sentences for the user, with no secret in them. It is cloned for each root that the failure touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// For `map_err`: the failure to `action` the file or folder at `path`.
    pub(crate) fn of_io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self(format!("Cannot {action} {}: {error}.", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
