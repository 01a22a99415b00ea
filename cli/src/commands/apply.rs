//! `tfwave apply`.

use std::io::{self, BufRead};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use tfwave_loader::TerraformFlags;
use tfwave_report::text::Page;
use tfwave_report::{json, text};
use tfwave_run::apply::ApplyStatus;
use tfwave_run::{ApplyOptions, Error};

use super::Context;
use crate::api::Proposal;
use crate::args::Variables;
use crate::console::Console;
use crate::exit::Exit;

/// Carry out a saved plan, exactly
#[derive(Args)]
pub struct Apply {
    /// What `tfwave plan --out` wrote, or a folder of its shards
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Do not ask before making changes
    #[arg(long)]
    auto_approve: bool,
    /// Plan and apply again until nothing is deferred or outdated
    #[arg(long)]
    converge: bool,
    /// Change at most N objects of a root at once [default: 10]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZero<usize>>,
    /// Wait this long, such as 30s or 5m, for a lock that another holds [default: 0s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    lock_timeout: Option<Duration>,
    #[command(flatten)]
    variables: Variables,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    TerraformFlags::parse_timeout(text).ok_or("it must be a number with a unit, such as 30s or 1h30m")
}

impl Apply {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let wants_json = context.wants_json()?;
        let console = context.console;
        let options =
            ApplyOptions { converge: self.converge, parallelism: self.parallelism, lock_timeout: self.lock_timeout };
        let approve = |proposal: Proposal<'_>| self.approve(console, proposal, wants_json);
        let results = context.repository.apply(&self.folder, &options, approve, |_, _| {})?;
        if wants_json {
            json::write_applied(&mut *console.out(), &results)?;
        } else {
            writeln!(console.out())?;
            console.print(|page| text::write_applied(page, &results))?;
        }
        Ok(Exit::success_if(results.values().all(|root| root.status >= ApplyStatus::Applied)))
    }

    /// Shows a round's plans and, if they change anything, asks.
    fn approve(&self, console: &Console<'_>, Proposal(proposal): Proposal<'_>, wants_json: bool) -> io::Result<bool> {
        let auto_approve = self.auto_approve || proposal.asks_auto_approve;
        let show = |page: &mut Page<'_>| text::write_sweep(page, proposal.report);
        match wants_json {
            false => console.print(show)?,
            true if auto_approve => {}
            true => console.tell(show)?,
        }
        if auto_approve || !proposal.has_changes {
            return Ok(true);
        }
        console.out().flush()?;
        write!(console.err(), "\nMake these changes? Only `yes` will: ")?;
        console.err().flush()?;
        Ok(io::stdin().lock().lines().next().is_some_and(|answer| answer.is_ok_and(|answer| answer.trim() == "yes")))
    }
}
