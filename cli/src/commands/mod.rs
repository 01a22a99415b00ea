//! From a command line to its output and exit status. Each command has a file, with its flags and what it prints.

mod apply;
mod context;
mod decrypt;
mod diff;
mod drift;
mod expand;
mod explain;
mod help;
mod init;
mod inventory;
mod plan;
mod roots;
mod show;

use std::ffi::OsString;
use std::io;
use std::time::Instant;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tfwave_core::diagnostic::Code;
use tfwave_loader::VariableFlag;
use tfwave_report::{text, timings};
use tfwave_run::{Error, Settings};

use crate::api::Repository;
use crate::args::{self, Common, Format, Planning, Variables};
use crate::console::{Console, Streams};
use crate::exit::Exit;
use context::Context;

/// Plans a whole Terraform monorepo in one process.
#[derive(Parser)]
#[command(name = "tfwave", version, no_binary_name = true, bin_name = "tfwave", args_override_self = true)]
#[command(after_help = "Flags can also be written as Terraform writes them: -var, -target=ADDRESS, -refresh=false.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
    /// `--var` and `--var-file` in the order given, which decides their precedence.
    #[arg(skip)]
    variables: Vec<VariableFlag>,
}

#[derive(Subcommand)]
enum Command {
    Roots(roots::Roots),
    Expand(expand::Expand),
    Diff(diff::Diff),
    Inventory(inventory::Inventory),
    Plan(plan::Plan),
    Drift(drift::Drift),
    Show(show::Show),
    Apply(apply::Apply),
    Init(init::Init),
    Explain(explain::Explain),
    Decrypt(decrypt::Decrypt),
    Completions(help::Completions),
    Man(help::Man),
}

impl Arguments {
    fn parse_words(mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut grammar = Self::command();
        args::respell(&grammar, &mut words);
        let matches = grammar.try_get_matches_from_mut(words)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        if let Some((_, matches)) = matches.subcommand() {
            Planning::check(matches).map_err(|error| error.format(&mut grammar))?;
            arguments.variables = Variables::in_order(matches).map_err(|error| error.format(&mut grammar))?;
        }
        Ok(arguments)
    }
}

impl Command {
    fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        match self {
            Command::Roots(command) => command.run(context),
            Command::Expand(command) => command.run(context),
            Command::Diff(command) => command.run(context),
            Command::Inventory(command) => command.run(context),
            Command::Plan(command) => command.run(context),
            Command::Drift(command) => command.run(context),
            Command::Show(command) => command.run(context),
            Command::Apply(command) => command.run(context),
            Command::Init(command) => command.run(context),
            Command::Explain(command) => command.run(context),
            Command::Decrypt(command) => command.run(context),
            Command::Completions(command) => Ok(command.run(&mut *context.console.out()).map(|()| Exit::Success)?),
            Command::Man(command) => Ok(command.run().map(|()| Exit::Success)?),
        }
    }
}

pub fn execute(words: Vec<OsString>, streams: Streams<'_>) -> Exit {
    let started = Instant::now();
    let Arguments { command, common, variables } = match Arguments::parse_words(words) {
        Ok(arguments) => arguments,
        Err(error) => return print_usage(&error, streams),
    };
    let settings = common.settings(variables, streams.ends_process);
    let console = Console::new(streams, &common);
    match dispatch(&command, &common, settings, &console, started) {
        Ok(exit) => exit,
        // The reader has what it wanted, as with `| head`.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Exit::Failure,
        Err(error) => {
            _ = console.out().flush();
            _ = console.fail(&error.to_diagnostic());
            Exit::Failure
        }
    }
}

fn print_usage(error: &clap::Error, streams: Streams<'_>) -> Exit {
    let stream = if error.use_stderr() { streams.err } else { streams.out };
    let printed = error.to_string().lines().try_for_each(|line| writeln!(stream, "{}", text::Plain(line)));
    Exit::success_if(printed.is_ok() && !error.use_stderr())
}

fn dispatch(
    command: &Command,
    common: &Common,
    settings: Settings,
    console: &Console<'_>,
    started: Instant,
) -> Result<Exit, Error> {
    if common.format() == Format::Mermaid && !matches!(command, Command::Roots(_)) {
        return Err(Error::refused(Code::UnsupportedFormat, "Only `tfwave roots` prints a Mermaid graph."));
    }
    if common.format() == Format::Csv && !matches!(command, Command::Inventory(_)) {
        return Err(Error::refused(Code::UnsupportedFormat, "Only `tfwave inventory` prints CSV."));
    }
    let repository = Repository::here()?.with(settings).attach(console, &console.out);
    let exit = command.run(&Context { common, console, repository })?;
    console.out().flush()?;
    if let Some(times) = console.timings.get().filter(|_| common.timings) {
        timings::write(&mut *console.err(), times, started.elapsed())?;
    }
    Ok(exit)
}
