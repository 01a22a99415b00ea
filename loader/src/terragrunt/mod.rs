//! Terragrunt units, read without Terragrunt.
//!
//! A [`Config`] is one file with those that it includes. Nothing in it is evaluated until it is asked for, so
//! discovery reads little, and a unit's state can be found without the outputs of the units that it depends on.

mod applying;
mod arguments;
mod block;
mod commands;
mod config;
mod dependency;
mod functions;
mod generate;
mod inputs;
mod outline;
mod reading;
mod schema;
mod source;
mod workdir;

pub(crate) use arguments::Arguments;
pub(crate) use commands::Commands;
pub(crate) use config::Config;
pub(crate) use generate::RemoteState;
pub(crate) use inputs::{UnitInputs, as_variable};
pub(crate) use outline::{Outline, Outlines};
pub(crate) use reading::{Documents, Reading, Upstreams};
pub(crate) use source::{Origin, Package};
use tfwave_core::diagnostic::{Diagnostic, Place};
use tfwave_core::outcome::{Deferred, Explanation};
use tfwave_core::value::Cause;
pub use workdir::Stage;
pub(crate) use workdir::{UnitFiles, Workdir};

use crate::disk::Folder;

pub(crate) const FILE: &str = "terragrunt.hcl";

/// Files that make a folder Terragrunt's, in forms that tfwave does not read.
const UNSUPPORTED_FILES: [&str; 2] = ["terragrunt.hcl.json", "terragrunt.stack.hcl"];

/// Whether Terragrunt would have work to do in `folder`.
pub(crate) fn marks(folder: &Folder) -> bool {
    folder.has(FILE) || UNSUPPORTED_FILES.iter().any(|name| folder.has(name))
}

pub(crate) fn refusal(folder: &Folder) -> Option<Diagnostic> {
    UNSUPPORTED_FILES.iter().find(|name| folder.has(name)).map(|name| Stop::unsupported(name).into_diagnostic())
}

/// Why part of a unit cannot be read.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Error(Box<Diagnostic>),
    /// Something is unknown that says which files Terraform would see.
    Unknown(Box<Deferred>),
}

pub(crate) type Checked<T> = Result<T, Stop>;

impl Stop {
    pub fn error(summary: &str, detail: impl Into<String>) -> Self {
        Stop::Error(Box::new(Diagnostic::error(summary, detail)))
    }

    /// A construct of Terragrunt's that tfwave refuses.
    pub fn unsupported(what: &str) -> Self {
        Stop::error(&format!("Unsupported: {what}"), format!("tfwave cannot plan a Terragrunt unit that uses {what}."))
    }

    pub fn unknown(address: String, place: Place, cause: Cause, origins: Vec<String>) -> Self {
        let why = Explanation { cause, origins, chain: Vec::new(), unblock: Vec::new(), rewrite: None };
        Stop::Unknown(Box::new(Deferred { address, argument: None, place, waits_for: None, detail: None, why }))
    }

    /// Gives an error its place, unless it has one.
    pub fn at(mut self, place: Place) -> Self {
        if let Stop::Error(error) = &mut self {
            error.place.get_or_insert(place);
        }
        self
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Stop::Error(error) => *error,
            Stop::Unknown(gap) => {
                let (address, origins) = (gap.address, gap.why.origins.join(", "));
                let detail = format!("{address} is needed before planning can start, but {origins} is not known yet.");
                Diagnostic::error("Unknown Terragrunt setting", detail).at(gap.place)
            }
        }
    }
}

impl From<Box<Diagnostic>> for Stop {
    fn from(error: Box<Diagnostic>) -> Self {
        Stop::Error(error)
    }
}
