//! Carrying out a saved plan, in one round or, to converge, in several. docs/apply.md describes it.

mod applied;
mod converge;
mod interrupt;
mod journal;
mod order;
mod outdated;
mod progress;
mod rescue;
mod root;
mod round;
mod schedule;
mod threads;

use std::collections::BTreeMap;
use std::io;
use std::num::NonZero;
use std::path::Path;

use tfwave_core::diagnostic::Code;

use crate::error::Error;
use crate::key::RootKey;
use crate::options::ApplyOptions;
use crate::session::Session;
use crate::summary::Report;
pub use applied::{Applied, ApplyStatus, Done, Words};
use converge::History;
use interrupt::Interrupt;
use round::Round;
use schedule::Schedule;

const USUAL_PARALLELISM: usize = 10;

/// The plans of one round, before anything of them is done.
pub struct Proposal<'p> {
    pub report: &'p Report,
    pub has_changes: bool,
    /// Whether `TF_CLI_ARGS` has `-auto-approve`.
    pub asks_auto_approve: bool,
}

impl Session<'_> {
    /// Applies the plan that is saved in `folder`, and gives what came of each root over all the rounds.
    ///
    /// A round starts only if `approve` says so. `consumer` is given each root as its part of a round ends.
    pub fn apply(
        &mut self,
        folder: &Path,
        options: &ApplyOptions,
        approve: &mut dyn FnMut(&Proposal<'_>) -> io::Result<bool>,
        consumer: &mut dyn FnMut(&RootKey, &Applied),
    ) -> Result<BTreeMap<RootKey, Applied>, Error> {
        let mut round = Round::open(self, folder)?;
        let cli_args = &self.repository.cli_args;
        round.check_flags(&cli_args.planning)?;
        let roots = &round.find_roots(self)?;
        let interrupt = &Interrupt::new(self.settings.owns_process)?;
        let parallelism = options.parallelism.or(cli_args.parallelism).map_or(USUAL_PARALLELISM, NonZero::get);
        let lock_timeout = options.lock_timeout.or(cli_args.lock_timeout).unwrap_or_default();
        let mut results = BTreeMap::<RootKey, Applied>::new();
        let mut history = History::default();
        loop {
            let has_changes = round.has_changes();
            if !approve(&Proposal { report: &round.report, has_changes, asks_auto_approve: cli_args.auto_approve })? {
                if results.is_empty() {
                    let detail = "Nothing was changed. Answer `yes`, or give --auto-approve.";
                    return Err(Error::refused(Code::NotApproved, detail));
                }
                break;
            }
            let schedule = Schedule { round: &round, roots, interrupt, parallelism, lock_timeout };
            let applied = interrupt.guard(|| schedule.run(self, consumer))?;
            for (summary, mut now) in round.report.summaries.iter().zip(applied) {
                if let Some(earlier) = results.remove(&summary.into()) {
                    now.follow(earlier);
                }
                results.insert(summary.into(), now);
            }
            if !options.converge || interrupt.is_asked() {
                break;
            }
            let Some(next) = history.plan_again(self, round, roots, &results)? else { break };
            round = next;
        }
        Ok(results)
    }
}
