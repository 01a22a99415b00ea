//! Plans a whole Terraform monorepo in one process.
//!
//! Open a [`Repository`], say which roots with a [`Selection`], and then expand, plan, look for drift or apply. Each
//! root's result comes to a closure as soon as the root is finished.
//!
//! ```
//! use tfwave::{PlanOptions, Repository, Selection, Status};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path();
//! # std::fs::create_dir_all(path.join("live/dev"))?;
//! # std::fs::write(path.join("live/dev/main.tf"), r#"resource "terraform_data" "web" { input = "small" }"#)?;
//! let repository = Repository::open(path)?;
//! let sweep = repository.plan(&Selection::under(["live/dev"]), &PlanOptions::default(), |root| {
//!     Ok(root.changes().map(|change| format!("{}: {}", root.name(), change.address())).collect::<Vec<_>>())
//! })?;
//! assert_eq!(sweep.values(), [["live/dev: terraform_data.web"]]);
//! assert_eq!(sweep.status(), Status::Changes);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Later releases add fields to the structs of options, so build them with `..Default::default()`.
//!
//! [`run()`] is the command line as a function: it takes the arguments of the `tfwave` binary and writes what that prints.

#![warn(missing_docs)]

mod api;
mod args;
mod commands;
mod console;
mod exit;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

pub use api::diff;
pub use api::{Change, Proposal, Repository, Resource, RootInventory, RootResult, Sweep};
use console::Streams;
pub use exit::Exit;
pub use tfwave_core::apply::Verb;
pub use tfwave_core::diagnostic::{Code, Diagnostic, Place, Position, Severity};
pub use tfwave_core::outcome::{Action, Deferred};
pub use tfwave_loader::VariableFlag;
pub use tfwave_run::apply::{Applied, ApplyStatus, Done};
pub use tfwave_run::inventory::{InventoryOf, InventoryOptions, ModuleRow, ProviderRow};
pub use tfwave_run::summary::{Finding, NextApply, PolicyLevel, PolicyResult};
pub use tfwave_run::{
    ApplyOptions, DriftOptions, Error, PlanOptions, PolicyOptions, RootKey, SaveOptions, Selection, Settings, Shard,
    Status,
};

/// Runs one command, in the process's current folder and environment. `arguments` leaves out the program's name.
///
/// Results go to `out` and messages to `err`, with no colour and no progress bar.
pub fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    out: &mut (dyn Write + Send),
    err: &mut (dyn Write + Send),
) -> Exit {
    let streams = Streams { out, err, out_is_terminal: false, err_is_terminal: false, ends_process: false };
    commands::execute(arguments.into_iter().map(Into::into).collect(), streams)
}

/// The whole of the `tfwave` binary. It sets the panic hook and leaves memory unfreed, so the process should then end.
pub fn main() -> Exit {
    // A panic's message can quote the value that caused it, so it is printed only on request.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|setting| setting == "0") {
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            _ = writeln!(io::stderr(), "tfwave: internal error at {place}");
        }));
    }
    // `Stdout` would search every chunk of a plan for a newline.
    let Ok(out) = io::stdout().as_fd().try_clone_to_owned() else { return Exit::Failure };
    let out = &mut File::from(out);
    let err = &mut io::stderr();
    let streams = Streams {
        out_is_terminal: out.is_terminal(),
        err_is_terminal: err.is_terminal(),
        out,
        err,
        ends_process: true,
    };
    commands::execute(std::env::args_os().skip(1).collect(), streams)
}
