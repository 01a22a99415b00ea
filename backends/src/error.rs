//! Why a state could not be read, locked or written.

use std::fmt;
use std::time::Duration;

use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_fetch::http::{HttpError, HttpErrorKind, Retry};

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
    /// An error that may pass: a broken connection, a timeout, throttling or a server's own error.
    Unavailable,
    /// Any other failure of the disk or the server.
    Unreadable,
    /// Another process holds the lock.
    Locked,
    /// The lock was forced open while it was held.
    LockLost,
    /// What is stored is not what a write was meant to replace.
    Conflict,
    /// A `cloud` or `remote` workspace is applied on its server.
    RunsRemotely,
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

    /// `fate` says what the lock is now.
    pub(crate) fn lock_lost(fate: &str) -> Self {
        let detail = format!(
            "The lock was forced open during the apply, and {fate}. If another process wrote the state meanwhile, \
             that state may lack some of this apply's changes."
        );
        Self::new(ErrorKind::LockLost, detail)
    }

    /// Another try will find the lock either free or taken.
    pub(crate) fn lock_changing_hands() -> Self {
        Self::new(ErrorKind::Unavailable, "Another process is taking or releasing its lock.")
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Puts `step` before the detail, and blames the credentials unless the error may pass.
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
        Self { detail: format!("Reading {location} failed. {}", self.detail), ..self }
    }

    /// Says what was being locked, written or unlocked.
    pub(crate) fn during(self, verb: &str, location: &impl fmt::Display) -> Self {
        let kind = if self.kind == ErrorKind::Unreadable { ErrorKind::Unwritable } else { self.kind };
        Self { kind, detail: format!("{verb} {location} failed. {}", self.detail), ..self }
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

    /// Whether another process has written the state during an apply, or may have.
    pub fn is_contested(&self) -> bool {
        matches!(self.kind, ErrorKind::Conflict | ErrorKind::LockLost)
    }

    /// Whether the same request may succeed later.
    pub(crate) fn is_transient(&self) -> bool {
        self.kind == ErrorKind::Unavailable
    }

    fn code(&self) -> Code {
        match self.kind {
            ErrorKind::UnsupportedBackend => Code::UnsupportedBackend,
            ErrorKind::Configuration => Code::InvalidBackendSettings,
            ErrorKind::Workspace => Code::UnusableWorkspace,
            ErrorKind::Credentials => Code::NoBackendCredentials,
            ErrorKind::Denied => Code::StateAccessDenied,
            ErrorKind::NoStore => Code::StateStorageNotFound,
            ErrorKind::Unavailable => Code::BackendUnavailable,
            ErrorKind::Unreadable => Code::CannotReadState,
            ErrorKind::Locked => Code::StateIsLocked,
            ErrorKind::LockLost => Code::StateLockWasLost,
            ErrorKind::Conflict => Code::StateWrittenByAnother,
            ErrorKind::RunsRemotely => Code::WorkspaceRunsRemotely,
            ErrorKind::Unwritable => Code::CannotWriteState,
            ErrorKind::Damaged => Code::DamagedState,
            ErrorKind::Encrypted => Code::EncryptedState,
            ErrorKind::UnsupportedFormat => Code::UnsupportedStateFormat,
        }
    }
}

impl Retry for Error {
    fn least_wait(&self) -> Option<Duration> {
        self.is_transient().then_some(self.retry_after)
    }

    fn followed_by(self, sentence: &str) -> Self {
        Self { detail: format!("{} {sentence}", self.detail), ..self }
    }
}

impl From<HttpError> for Error {
    fn from(error: HttpError) -> Self {
        let kind = match error.kind {
            HttpErrorKind::Configuration => ErrorKind::Configuration,
            HttpErrorKind::Transient => ErrorKind::Unavailable,
            HttpErrorKind::Permanent => ErrorKind::Unreadable,
        };
        Self::new(kind, error.to_string())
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
        Diagnostic::error(error.code(), error.detail)
    }
}

/// The operand to blame is the backend's type (0), its configuration (1) or the workspace (2).
impl From<Error> for EvalError {
    fn from(error: Error) -> Self {
        let kind = error.kind;
        let error = EvalError::new(error.code(), error.detail);
        match kind {
            ErrorKind::UnsupportedBackend => error.at_operand(0),
            ErrorKind::Configuration => error.at_operand(1),
            ErrorKind::Workspace => error.at_operand(2),
            _ => error,
        }
    }
}
