//! From a command line to its output and exit status. Each command has a file, with its flags and its work.

mod apply;
mod drift;
mod expand;
mod explain;
mod help;
mod init;
mod plan;
mod roots;
mod saving;
mod selecting;
mod session;
mod show;
mod sweep;

use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Instant;

use clap::Subcommand;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::{Environment, Repository, TerraformCommand};

use crate::args::{Arguments, Format};
use crate::console::Console;
use crate::report;
use crate::report::text::{self, Page, Style};
use crate::run::{self, Timings};
use crate::status::Exit;
use selecting::Chosen;
use session::Session;

#[derive(Subcommand)]
pub enum Command {
    Roots(roots::Roots),
    Expand(expand::Expand),
    Plan(plan::Plan),
    Drift(drift::Drift),
    Show(show::Show),
    Apply(apply::Apply),
    Init(init::Init),
    Explain(explain::Explain),
    Completions(help::Completions),
    Man(help::Man),
}

impl Command {
    fn only_expands(&self) -> bool {
        matches!(self, Command::Expand(_) | Command::Explain(explain::Explain { expand: true, .. }))
    }

    fn uses_credentials(&self) -> bool {
        matches!(self, Command::Plan(_) | Command::Drift(_) | Command::Apply(_) | Command::Explain(_))
            && !self.only_expands()
    }

    /// The Terraform commands that it stands for, whose `TF_CLI_ARGS` it therefore obeys.
    fn stands_for(&self) -> Option<&'static [TerraformCommand]> {
        match self {
            Command::Show(_) | Command::Completions(_) | Command::Man(_) => None,
            Command::Apply(_) => Some(&[TerraformCommand::Init, TerraformCommand::Plan, TerraformCommand::Apply]),
            _ => Some(&[TerraformCommand::Init, TerraformCommand::Plan]),
        }
    }

    fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        match self {
            Command::Roots(command) => command.run(session),
            Command::Expand(command) => command.run(session),
            Command::Plan(command) => command.run(session),
            Command::Drift(command) => command.run(session),
            Command::Show(command) => command.run(session),
            Command::Apply(command) => command.run(session),
            Command::Init(command) => command.run(session),
            Command::Explain(command) => command.run(session),
            Command::Completions(command) => Ok(command.run(session.console.out).map(|()| Exit::Success)?),
            Command::Man(command) => Ok(command.run().map(|()| Exit::Success)?),
        }
    }
}

/// What stops a command as a whole, unlike an error in one root.
enum Failure {
    Refused(Box<Diagnostic>),
    Output(io::Error),
}

impl From<Box<Diagnostic>> for Failure {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        Failure::Refused(diagnostic)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Output(error)
    }
}

fn refusal(summary: &str, detail: impl Into<String>) -> Failure {
    Failure::Refused(Box::new(Diagnostic::error(summary, detail)))
}

pub fn execute(words: Vec<OsString>, mut console: Console<'_>) -> Exit {
    let started = Instant::now();
    let arguments = match Arguments::parse_words(words) {
        Ok(arguments) => arguments,
        Err(error) => return print_usage(&error, &mut console),
    };
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let color = !arguments.common.no_color && !is_set("NO_COLOR");
    let diagnostic = match dispatch(&arguments, &mut console, color, started) {
        Ok(exit) => return exit,
        // The reader has what it wanted, as with `| head`.
        Err(Failure::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => return Exit::Failure,
        Err(Failure::Output(error)) => Diagnostic::error("Cannot write the results", format!("{error}.")),
        Err(Failure::Refused(diagnostic)) => *diagnostic,
    };
    let style = Style { color: color && console.err_is_terminal, verbose: false };
    _ = Page::print(console.err, style, |page| text::write_diagnostic(page, &diagnostic));
    Exit::Failure
}

fn print_usage(error: &clap::Error, console: &mut Console<'_>) -> Exit {
    let (stream, exit) =
        if error.use_stderr() { (&mut console.err, Exit::Failure) } else { (&mut console.out, Exit::Success) };
    let printed = error.to_string().lines().try_for_each(|line| writeln!(stream, "{}", text::Plain(line)));
    printed.map_or(Exit::Failure, |()| exit)
}

fn dispatch(arguments: &Arguments, console: &mut Console<'_>, color: bool, started: Instant) -> Result<Exit, Failure> {
    let Arguments { command, common, variables } = arguments;
    if common.format() == Format::Mermaid && !matches!(command, Command::Roots(_)) {
        return Err(refusal("Unsupported format", "Only `tfwave roots` prints a Mermaid graph."));
    }
    let environment =
        Environment::of_process().map_err(|error| refusal("Cannot find the current folder", format!("{error}.")))?;
    let pool = run::thread_pool(common.jobs()).map_err(|error| refusal("Cannot start threads", format!("{error}.")))?;
    let style = Style { color: color && console.out_is_terminal, verbose: common.verbose };
    let mut repository = Repository::open(environment, common.config.as_deref())?;
    if common.allow_run_cmd && !command.only_expands() {
        repository.allow_commands(common.jobs());
    }
    if common.offline {
        repository.discover_offline();
    }
    if command.uses_credentials() {
        repository.allow_credentials();
    }
    if let Some(commands) = command.stands_for() {
        repository.obey_cli_args(commands)?;
    }
    let timings = Timings::default();
    let mut session = Session {
        common,
        variables,
        console,
        style,
        repository: &repository,
        timings,
        only_expands: command.only_expands(),
    };
    let exit = pool.install(|| command.run(&mut session))?;
    session.console.out.flush()?;
    if common.timings {
        report::timings::write(session.console.err, &session.timings, started.elapsed())?;
    }
    Ok(exit)
}
