//! Plans a whole Terraform monorepo in one process.
//!
//! The library is the command line: [`run()`] takes the arguments of the `tfwave` binary and writes what it prints.
//!
//! ```no_run
//! let mut lines = Vec::new();
//! let exit = tfwave::run(["plan", "--json", "--detailed-exitcode", "live"], &mut lines, &mut std::io::stderr());
//! if exit == tfwave::Exit::Changes {
//!     println!("{}", String::from_utf8_lossy(&lines));
//! }
//! ```

mod apply;
mod args;
mod commands;
mod console;
mod report;
mod run;
mod saved;
mod shard;
mod status;
mod summary;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use console::Console;
pub use status::Exit;

/// Runs one command, in the process's current folder and environment. `arguments` leaves out the program's name.
///
/// Results go to `out` and messages to `err`, with no colour and no progress bar.
pub fn run(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    out: &mut (dyn Write + Send),
    err: &mut (dyn Write + Send),
) -> Exit {
    let console = Console { out, err, out_is_terminal: false, err_is_terminal: false, ends_process: false };
    commands::execute(arguments.into_iter().map(Into::into).collect(), console)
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
    let (out, err) = (&mut File::from(out), &mut io::stderr());
    let (out_is_terminal, err_is_terminal) = (out.is_terminal(), err.is_terminal());
    let console = Console { out, err, out_is_terminal, err_is_terminal, ends_process: true };
    commands::execute(std::env::args_os().skip(1).collect(), console)
}
