//! Why part of a unit cannot be read.

use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::outcome::{Deferred, Explanation};
use tfwave_core::value::Cause;

#[derive(Clone, Debug)]
pub(crate) enum UnitError {
    Error(Box<Diagnostic>),
    /// An error that Terragrunt might not have, so `try` must not hide it.
    Refusal(Box<Diagnostic>),
    /// Something is unknown that says which files Terraform would see.
    Unknown(Box<Deferred>),
}

pub(crate) type Checked<T> = Result<T, UnitError>;

impl UnitError {
    pub fn error(code: Code, detail: impl Into<String>) -> Self {
        UnitError::Error(Box::new(Diagnostic::error(code, detail)))
    }

    pub fn refused(code: Code, detail: impl Into<String>) -> Self {
        UnitError::Refusal(Box::new(Diagnostic::error(code, detail)))
    }

    /// A construct of Terragrunt's that tfwave refuses.
    pub fn unsupported(what: &str) -> Self {
        let detail = format!("tfwave cannot run a Terragrunt unit that uses {what}.");
        let error = Diagnostic::error(Code::UnsupportedTerragruntConstruct, detail);
        UnitError::Refusal(Box::new(error.with_summary(format!("Unsupported: {what}"))))
    }

    /// A function, block or argument that only another release of Terragrunt may have.
    pub fn unheard_of(kind: &str, name: &str) -> Self {
        let detail = format!("Terragrunt 1.0, whose rules tfwave follows, has no {kind} `{name}` here.");
        let error = Diagnostic::error(Code::UnknownToTerragrunt, detail);
        UnitError::Refusal(Box::new(error.with_summary(format!("Unknown {kind}"))))
    }

    pub fn not_applied(why: &str) -> Self {
        UnitError::refused(Code::UnitCannotBeApplied, format!("{why} Nothing was changed."))
    }

    /// The same, but out of the reach of `try`.
    pub fn uncaught(self) -> Self {
        if let UnitError::Error(error) = self { UnitError::Refusal(error) } else { self }
    }

    pub fn unknown(address: String, place: Place, cause: Cause, origins: Vec<String>) -> Self {
        let why = Explanation { cause, origins, chain: Vec::new(), unblock: Vec::new(), rewrite: None };
        UnitError::Unknown(Box::new(Deferred { address, argument: None, place, waits_for: None, detail: None, why }))
    }

    /// Gives an error its place, unless it has one.
    pub fn at(mut self, place: Place) -> Self {
        if let UnitError::Error(error) | UnitError::Refusal(error) = &mut self {
            error.place.get_or_insert(place);
        }
        self
    }

    pub fn into_gap(self) -> Option<Deferred> {
        if let UnitError::Unknown(gap) = self { Some(*gap) } else { None }
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            UnitError::Error(error) | UnitError::Refusal(error) => *error,
            UnitError::Unknown(gap) => {
                let address = gap.address;
                let origins = gap.why.origins.join(", ");
                let detail = format!("{address} is needed before planning can start, but {origins} is not known yet.");
                Diagnostic::error(Code::UnknownTerragruntSetting, detail).at(gap.place)
            }
        }
    }
}

impl From<Box<Diagnostic>> for UnitError {
    fn from(error: Box<Diagnostic>) -> Self {
        UnitError::Error(error)
    }
}
