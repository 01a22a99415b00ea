//! The command line, and the groups of flags that commands share. A command's own flags are in its file.

mod common;
mod groups;
mod spelling;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};
use tfwave_loader::VariableFlag;

use crate::commands::Command;
pub use common::{Common, Format};
pub use groups::{Evaluation, Keeping, Planning, Selection, Variables};

/// Plans a whole Terraform monorepo in one process.
#[derive(Parser)]
#[command(name = "tfwave", version, no_binary_name = true, bin_name = "tfwave", args_override_self = true)]
#[command(after_help = "Flags can also be written as Terraform writes them: -var, -target=ADDRESS, -refresh=false.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
    /// `--var` and `--var-file` in the order given, which decides their precedence.
    #[arg(skip)]
    pub variables: Vec<VariableFlag>,
}

impl Arguments {
    pub fn parse_words(mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut grammar = Self::command();
        spelling::respell(&grammar, &mut words);
        let matches = grammar.try_get_matches_from_mut(words)?;
        let mut arguments = Self::from_arg_matches(&matches)?;
        if let Some((_, matches)) = matches.subcommand() {
            Planning::check(matches).map_err(|error| error.format(&mut grammar))?;
            arguments.variables = Variables::in_order(matches).map_err(|error| error.format(&mut grammar))?;
        }
        Ok(arguments)
    }
}
