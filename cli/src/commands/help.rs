//! `tfwave completions` and `tfwave man`, which describe the command line to other programs.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Arguments;

/// Prints a script that completes tfwave's commands and flags in a shell.
#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

/// Writes a man page for tfwave and for each command.
#[derive(Args)]
pub struct Man {
    /// Such as /usr/local/share/man/man1. It is made if it is missing.
    folder: PathBuf,
}

impl Completions {
    pub(super) fn run(&self, out: &mut dyn Write) -> io::Result<()> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "tfwave", &mut script);
        out.write_all(&script)
    }
}

impl Man {
    pub(super) fn run(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        clap_mangen::generate_to(Arguments::command(), &self.folder)
    }
}
