//! `tfwave init`.

use clap::Args;
use tfwave_report::{json, text};
use tfwave_run::{Error, Prepared, Purpose};

use super::Context;
use crate::args::{Selecting, Variables};
use crate::exit::Exit;

/// Fetch modules and providers ahead of time. No other command needs it
#[derive(Args)]
pub struct Init {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    variables: Variables,
}

impl Init {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let wants_json = context.wants_json()?;
        let print = |prepared: &[Prepared<'_>]| {
            match wants_json {
                true => json::write_prepared(&mut *context.console.out(), prepared)?,
                false => context.console.print(|page| text::write_prepared(page, prepared))?,
            }
            Ok(Exit::success_if(prepared.iter().all(|root| root.errors.is_empty())))
        };
        context.repository.session(Purpose::List, |session| session.init(&self.selecting.to_selection(), print)?)
    }
}
