//! Applies the roots of one round, several at once and each after those that it must follow.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};

use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::job::Goal;
use tfwave_loader::Root;

use super::Round;
use crate::apply::{Applied, Ending, Interrupt, Order, Progress, RootPlan, Teller, Turn};
use crate::commands::sweep::parse_options;
use crate::commands::{Failure, Session, refusal};
use crate::run::{self, Applying, Sweep};
use crate::saved::RootKey;
use crate::status::Status;

/// Roots mostly wait for their providers, so more run at once than there are cores.
const ROOTS_FOR_EACH_JOB: usize = 4;

/// Each takes a large stack, and providers of its own, of which only so many run at once.
const MOST_ROOTS: usize = 32;

impl Round {
    /// One result for each summary.
    pub(super) fn apply(
        &self,
        session: &mut Session<'_, '_>,
        roots: &BTreeMap<RootKey, Root>,
        interrupt: &Interrupt,
        parallelism: usize,
    ) -> Result<Vec<Applied>, Failure> {
        let (arenas, all) = (session.repository.arenas(), roots.values().cloned().collect::<Vec<_>>());
        let options = parse_options(&arenas.lend(), self.goal(), &self.flags, &self.report.started)?;
        let (inputs, limits) = (session.inputs(&self.flags.backend_config), session.common.provider_limits());
        let sweep = Sweep::new(&arenas, session.repository, &all, inputs, options, limits);
        let applying = &Applying::new(&sweep, interrupt, parallelism);
        let (mut order, (sender, receiver)) = (self.order(), mpsc::channel());
        let mut results: Vec<Option<Applied>> = self.plans.iter().map(|_| None).collect();
        let at_once = (ROOTS_FOR_EACH_JOB.saturating_mul(session.common.jobs())).min(MOST_ROOTS).min(self.plans.len());
        let mut is_acknowledged = false;
        let ran = std::thread::scope(|scope| {
            let (mut idle, mut busy) = (applying.start(scope, at_once)?, BTreeMap::new());
            loop {
                while let Some(worker) = idle.pop() {
                    let Some(turn) = order.next() else {
                        idle.push(worker);
                        break;
                    };
                    let (at, summary) = (turn.root, &self.report.summaries[turn.root]);
                    let teller =
                        Teller { root: summary.name().into(), sender: sender.clone(), secrets: Default::default() };
                    match self.admit(&turn, roots, interrupt) {
                        Ok((root, plan)) => worker.give(move || {
                            let apply = AssertUnwindSafe(|| applying.root(root, plan, summary.status, &teller));
                            let applied = catch_unwind(apply)
                                .unwrap_or_else(|_| Applied::untouched(Ending::Error, [run::internal_error()]));
                            _ = teller.sender.send(Progress::Ended(at, applied));
                        }),
                        Err(left_alone) => _ = sender.send(Progress::Ended(at, left_alone)),
                    }
                    busy.insert(at, worker);
                }
                if busy.is_empty() {
                    return Ok(());
                }
                // A console that has gone away must not stop the work, so its errors are let go.
                if interrupt.is_asked() && !std::mem::replace(&mut is_acknowledged, true) {
                    applying.stop();
                    _ = writeln!(
                        session.console.err,
                        "Stopping, and saving the state. Interrupt again to end at once."
                    );
                }
                match receiver.recv_timeout(Interrupt::GLANCE) {
                    Ok(Progress::Line(line)) => _ = session.console.err.write_all(format!("{line}\n").as_bytes()),
                    Ok(Progress::Ended(at, applied)) => {
                        order.end(at, applied.ending);
                        results[at] = Some(applied);
                        idle.extend(busy.remove(&at));
                    }
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {}
                }
            }
        });
        ran.map_err(|error: io::Error| refusal("Cannot start threads", format!("{error}.")))?;
        let results = results.into_iter().zip(&self.report.summaries).map(|(applied, summary)| {
            let applied = applied.unwrap_or_else(|| Applied::untouched(Ending::Error, [run::internal_error()]));
            Applied { deferred: summary.deferred.clone(), ..applied }
        });
        Ok(results.collect())
    }

    /// A destroy takes a root before those that it links to.
    fn order(&self) -> Order {
        let position = |key: &RootKey| self.report.summaries.binary_search_by_key(key, RootKey::from).ok();
        let edges = self.report.summaries.iter().enumerate().flat_map(|(root, summary)| {
            let upstream = summary.upstream.iter().filter_map(position);
            upstream.map(move |upstream| if self.goal() == Goal::Destroy { (root, upstream) } else { (upstream, root) })
        });
        Order::new(self.plans.len(), edges)
    }

    /// The root whose turn it is and its plan, or why it is left alone.
    fn admit<'r>(
        &'r self,
        turn: &Turn,
        roots: &'r BTreeMap<RootKey, Root>,
        interrupt: &Interrupt,
    ) -> Result<(&'r Root, &'r RootPlan), Applied> {
        let summary = &self.report.summaries[turn.root];
        let refuse =
            |ending, title: &str, detail: String| Err(Applied::untouched(ending, [Diagnostic::error(title, detail)]));
        let Some(plan) = &self.plans[turn.root] else {
            return Err(Applied::untouched(Ending::Error, summary.diagnostics.clone()));
        };
        let worst = turn.worst.map(|(ending, root)| (ending, self.report.summaries[root].name()));
        match (worst, roots.get(&summary.into())) {
            _ if interrupt.is_asked() => Err(Applied::not_started()),
            (Some((Ending::Error | Ending::Skipped, other)), _) => refuse(
                Ending::Skipped,
                "Skipped",
                format!("This root has to follow {other}, which was not applied in full."),
            ),
            _ if summary.status == Status::Deferred && !self.allows_deferred => {
                let detail = "To apply the part that is known, plan with --allow-deferred, and apply with --converge.";
                refuse(Ending::Error, "The plan is deferred", detail.into())
            }
            (Some((Ending::Outdated, other)), _) => {
                Err(Applied::outdated(&format!("This root has to follow {other}, which has to be planned again.")))
            }
            // Its plan rests on outputs that the other root does not have yet, or that it still needs.
            (Some((Ending::Deferred, other)), _) if self.flags.cascade || self.goal() == Goal::Destroy => {
                let waiting = Diagnostic::warning(
                    "Waiting for another root",
                    format!("This root has to follow {other}, which is deferred."),
                );
                Err(Applied { has_waited: true, ..Applied::untouched(Ending::Deferred, [waiting]) })
            }
            (_, Some(root)) => Ok((root, plan)),
            (_, None) => {
                refuse(Ending::Error, "Configuration changed since the plan", "The folder is no longer a root.".into())
            }
        }
    }
}
