//! Why a state could not be read, locked or written.

use std::fmt;
use std::time::Duration;

use tfwave_core::diagnostic::{Diagnostic, Fault};

/// Its text never quotes a credential or a value from the state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    detail: String,
    /// How long the server asked us to stay away.
    retry_after: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    UnsupportedBackend,
    /// An argument of the backend is missing, unknown, unsupported or of the wrong type.
    Configuration,
    /// The backend cannot hold a workspace of this name.
    Workspace,
    /// No credentials could be found or exchanged.
    Credentials,
    Denied,
    /// The bucket, container or organization is missing, so nothing can be said about the state.
    NoStore,
    /// A fault that may pass: a broken connection, a timeout, throttling or a server's own error.
    Unavailable,
    /// Any other failure of the disk or the server.
    Unreadable,
    /// Another process holds the lock.
    Locked,
    /// The lock was forced open while it was held.
    LockLost,
    Unwritable,
    Damaged,
    Encrypted,
    UnsupportedFormat,
}

impl Error {
    /// `detail` is a full sentence.
    pub(crate) fn new(kind: ErrorKind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), retry_after: Duration::ZERO }
    }

    pub(crate) fn configuration(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Configuration, detail)
    }

    pub(crate) fn credentials(detail: impl Into<String>) -> Self {
        Self::new(ErrorKind::Credentials, detail)
    }

    /// Puts `step` before the detail, and blames the credentials unless the fault may pass.
    pub(crate) fn while_signing_in(self, step: &str) -> Self {
        let kind = if self.is_transient() { self.kind } else { ErrorKind::Credentials };
        Self { kind, detail: format!("{step} {}", self.detail), ..self }
    }

    /// What has worked before may work again.
    pub(crate) fn while_renewing(self) -> Self {
        let detail = format!("The credentials have expired, and renewing them failed. {}", self.detail);
        Self { kind: ErrorKind::Unavailable, detail, ..self }
    }

    /// Says what was being read.
    pub(crate) fn at(self, location: &impl fmt::Display) -> Self {
        self.during("Reading", location)
    }

    pub(crate) fn during(self, verb: &str, location: &impl fmt::Display) -> Self {
        let kind =
            if self.kind == ErrorKind::Unreadable && verb != "Reading" { ErrorKind::Unwritable } else { self.kind };
        Self { kind, detail: format!("{verb} {location} failed. {}", self.detail), ..self }
    }

    pub(crate) fn followed_by(self, advice: &str) -> Self {
        Self { detail: format!("{} {advice}", self.detail), ..self }
    }

    pub(crate) fn after_tries(self, tries: u32) -> Self {
        if tries == 1 { self } else { Self { detail: format!("{} It was tried {tries} times.", self.detail), ..self } }
    }

    pub(crate) fn with_retry_after(self, retry_after: Duration) -> Self {
        Self { retry_after, ..self }
    }

    pub(crate) fn retry_after(&self) -> Duration {
        self.retry_after
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        self.kind == ErrorKind::Unavailable
    }

    fn summary(&self) -> &'static str {
        match self.kind {
            ErrorKind::UnsupportedBackend => "Unsupported backend",
            ErrorKind::Configuration => "Invalid backend settings",
            ErrorKind::Workspace => "Unusable workspace",
            ErrorKind::Credentials => "No credentials for the backend",
            ErrorKind::Denied => "Access to the state denied",
            ErrorKind::NoStore => "State storage not found",
            ErrorKind::Unavailable => "Backend unavailable",
            ErrorKind::Unreadable => "Cannot read the state",
            ErrorKind::Locked => "State is locked",
            ErrorKind::LockLost => "State lock was lost",
            ErrorKind::Unwritable => "Cannot write the state",
            ErrorKind::Damaged => "Damaged state",
            ErrorKind::Encrypted => "Encrypted state",
            ErrorKind::UnsupportedFormat => "Unsupported state format",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Error {}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Diagnostic::error(error.summary(), error.detail)
    }
}

/// The operand to blame is the backend's type (0), its configuration (1) or the workspace (2).
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let fault = Fault::new(error.summary(), error.detail);
        match error.kind {
            ErrorKind::UnsupportedBackend => fault.at_operand(0),
            ErrorKind::Configuration => fault.at_operand(1),
            ErrorKind::Workspace => fault.at_operand(2),
            _ => fault,
        }
    }
}
