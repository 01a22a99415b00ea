//! Terragrunt units, read without Terragrunt.
//!
//! A [`Config`] is one file with those that it includes. Nothing in it is evaluated until it is asked for, so
//! discovery reads little, and a unit's state can be found without the outputs of the units that it depends on.

mod applying;
mod arguments;
mod block;
mod commands;
mod config;
mod copying;
mod credentials;
mod dependency;
mod errors;
mod exposed;
mod features;
mod files;
mod filter;
mod functions;
mod generate;
mod glob;
pub(crate) mod hooks;
mod inputs;
mod ledger;
mod outline;
mod parents;
mod reading;
mod run;
mod schema;
mod secrets;
mod source;
mod stack;
mod stage;
mod variables;
mod workdir;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use commands::Commands;
pub(crate) use config::Config;
pub(crate) use files::UnitFiles;
pub(crate) use generate::RemoteState;
pub(crate) use inputs::{UnitInputs, as_variable};
pub(crate) use outline::{Outline, Outlines};
pub(crate) use reading::{Documents, Reading, Upstreams};
pub use run::UnitRun;
pub use secrets::Secrets;
pub(crate) use source::{Origin, Package};
pub(crate) use stack::Stacks;
pub use stage::Stage;
use tfwave_backends::Store;
use tfwave_core::diagnostic::{Code, Diagnostic, Place};
use tfwave_core::outcome::{Deferred, Explanation};
use tfwave_core::value::Cause;
use tfwave_fetch::{Memo, Turnstile};
pub(crate) use workdir::{Source, Workdir};

use crate::disk::Folder;

pub(crate) const FILE: &str = "terragrunt.hcl";
pub(crate) const STACK_FILE: &str = "terragrunt.stack.hcl";
const JSON_FILE: &str = "terragrunt.hcl.json";
const VALUES_FILE: &str = "terragrunt.values.hcl";
const CACHE_FOLDER: &str = ".terragrunt-cache";

/// What all the units of a run share.
#[derive(Default)]
pub(crate) struct Shared {
    /// `None` unless the programs that the repository names may be run.
    pub commands: Option<Commands>,
    /// Many more units may be loading than there are cores, but their programs take turns.
    pub programs: Arc<Turnstile>,
    /// Through which to ask AWS. `None` for a command that uses no credentials.
    pub credentials: Option<Store>,
    pub is_offline: bool,
    pub stacks: Stacks,
    /// By file. They are held in memory alone.
    decrypted: Memo<PathBuf, Result<String, String>>,
}

/// Whether Terragrunt would have work to do in `folder`.
pub(crate) fn marks(folder: &Folder) -> bool {
    is_unit(folder) || folder.has(STACK_FILE)
}

pub(crate) fn is_unit(folder: &Folder) -> bool {
    folder.has(FILE) || folder.has(JSON_FILE)
}

pub(crate) fn is_unit_file(name: &OsStr) -> bool {
    name == FILE || name == JSON_FILE
}

/// Why part of a unit cannot be read.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Error(Box<Diagnostic>),
    /// An error that Terragrunt might not have, so `try` must not hide it.
    Refusal(Box<Diagnostic>),
    /// Something is unknown that says which files Terraform would see.
    Unknown(Box<Deferred>),
}

pub(crate) type Checked<T> = Result<T, Stop>;

impl Stop {
    pub fn error(code: Code, detail: impl Into<String>) -> Self {
        Stop::Error(Box::new(Diagnostic::error(code, detail)))
    }

    pub fn refused(code: Code, detail: impl Into<String>) -> Self {
        Stop::Refusal(Box::new(Diagnostic::error(code, detail)))
    }

    /// A construct of Terragrunt's that tfwave refuses.
    pub fn unsupported(what: &str) -> Self {
        let detail = format!("tfwave cannot run a Terragrunt unit that uses {what}.");
        let error = Diagnostic::error(Code::UnsupportedTerragruntConstruct, detail);
        Stop::Refusal(Box::new(error.with_summary(format!("Unsupported: {what}"))))
    }

    /// A function, block or argument that only another release of Terragrunt may have.
    pub fn unheard_of(kind: &str, name: &str) -> Self {
        let detail = format!("Terragrunt 1.0, whose rules tfwave follows, has no {kind} `{name}` here.");
        let error = Diagnostic::error(Code::UnknownToTerragrunt, detail);
        Stop::Refusal(Box::new(error.with_summary(format!("Unknown {kind}"))))
    }

    pub fn not_applied(why: &str) -> Self {
        Stop::refused(Code::UnitCannotBeApplied, format!("{why} Nothing was changed."))
    }

    /// The same, but out of the reach of `try`.
    pub fn uncaught(self) -> Self {
        if let Stop::Error(error) = self { Stop::Refusal(error) } else { self }
    }

    pub fn unknown(address: String, place: Place, cause: Cause, origins: Vec<String>) -> Self {
        let why = Explanation { cause, origins, chain: Vec::new(), unblock: Vec::new(), rewrite: None };
        Stop::Unknown(Box::new(Deferred { address, argument: None, place, waits_for: None, detail: None, why }))
    }

    /// Gives an error its place, unless it has one.
    pub fn at(mut self, place: Place) -> Self {
        if let Stop::Error(error) | Stop::Refusal(error) = &mut self {
            error.place.get_or_insert(place);
        }
        self
    }

    pub fn into_gap(self) -> Option<Deferred> {
        if let Stop::Unknown(gap) = self { Some(*gap) } else { None }
    }

    pub fn into_diagnostic(self) -> Diagnostic {
        match self {
            Stop::Error(error) | Stop::Refusal(error) => *error,
            Stop::Unknown(gap) => {
                let (address, origins) = (gap.address, gap.why.origins.join(", "));
                let detail = format!("{address} is needed before planning can start, but {origins} is not known yet.");
                Diagnostic::error(Code::UnknownTerragruntSetting, detail).at(gap.place)
            }
        }
    }
}

impl From<Box<Diagnostic>> for Stop {
    fn from(error: Box<Diagnostic>) -> Self {
        Stop::Error(error)
    }
}
