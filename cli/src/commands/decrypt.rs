//! `tfwave decrypt`.

use std::path::PathBuf;

use clap::Args;
use tfwave_run::{Error, Purpose};

use super::Context;
use crate::args::Variables;
use crate::exit::Exit;

/// Print an encrypted state of the root in the current folder, such as one that `apply` rescued
#[derive(Args)]
pub struct Decrypt {
    file: PathBuf,
    #[command(flatten)]
    variables: Variables,
}

impl Decrypt {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let state = context.repository.session(Purpose::Plan, |session| session.decrypt(&self.file))?;
        context.console.out().write_all(&state)?;
        Ok(Exit::Success)
    }
}
