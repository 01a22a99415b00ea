//! What stops a whole operation.

use std::{fmt, io};

use tfwave_core::diagnostic::{Code, Diagnostic};

/// What stops an operation as a whole. An error in one root is a diagnostic on that root, and stops no other.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The operation cannot be done as it was asked for.
    Refused(Box<Diagnostic>),
    /// The results could not be written or saved.
    Output(io::Error),
}

impl Error {
    #[doc(hidden)]
    pub fn refused(code: Code, detail: impl Into<String>) -> Self {
        Self::Refused(Box::new(Diagnostic::error(code, detail)))
    }

    /// What to tell people.
    pub fn to_diagnostic(&self) -> Diagnostic {
        match self {
            Self::Refused(diagnostic) => (**diagnostic).clone(),
            Self::Output(error) => Diagnostic::error(Code::CannotWriteResults, format!("{error}.")),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let diagnostic = self.to_diagnostic();
        write!(f, "{}: {}", diagnostic.summary, diagnostic.detail)
    }
}

impl std::error::Error for Error {}

impl From<Box<Diagnostic>> for Error {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        Self::Refused(diagnostic)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// What a root is told of a panic.
pub(crate) fn internal_error() -> Diagnostic {
    let detail = "This is a bug in tfwave, and no fault of the root. Please report it, with what the same command \
                  prints when RUST_BACKTRACE=1 is set; that can include sensitive values.";
    Diagnostic::error(Code::InternalError, detail)
}
