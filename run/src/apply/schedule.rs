//! Applies the roots of one round, several at once and each after those that it must follow.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::job::Goal;
use tfwave_loader::Root;

use super::applied::{Applied, ApplyStatus};
use super::interrupt::Interrupt;
use super::order::{Order, Turn};
use super::progress::{News, Teller};
use super::root::Applying;
use super::round::Round;
use crate::error::{Error, internal_error};
use crate::key::RootKey;
use crate::saved::SavedPlan;
use crate::session::Session;
use crate::status::Status;
use crate::summary::PolicyLevel;

/// Roots mostly wait for their providers, so more run at once than there are cores.
const ROOTS_FOR_EACH_JOB: usize = 4;

/// Each takes a large stack, and providers of its own, of which only so many run at once.
const MOST_ROOTS: usize = 32;

/// One round, ready to be applied.
pub struct Schedule<'s> {
    pub round: &'s Round,
    /// The roots that have a plan, as they are now.
    pub roots: &'s BTreeMap<RootKey, Root>,
    pub interrupt: &'s Interrupt,
    pub parallelism: usize,
    pub lock_timeout: Duration,
}

impl<'s> Schedule<'s> {
    /// One result for each summary, which `consumer` is also given as soon as it is known.
    pub fn run(
        &self,
        session: &Session<'_>,
        consumer: &mut dyn FnMut(&RootKey, &Applied),
    ) -> Result<Vec<Applied>, Error> {
        let Round { report, flags, .. } = self.round;
        let arenas = session.repository.arenas();
        let all: Vec<Root> = self.roots.values().cloned().collect();
        let options = flags.to_options(&arenas.lend(), self.round.goal(), &report.started)?;
        let sweep = session.new_sweep(&arenas, &all, &flags.backend_config, options);
        let applying = &Applying::new(&sweep, self.interrupt, self.parallelism, self.lock_timeout);
        let mut order = self.order();
        let (sender, receiver) = mpsc::channel();
        let mut results: Vec<Option<Applied>> = report.summaries.iter().map(|_| None).collect();
        let at_once = ROOTS_FOR_EACH_JOB.saturating_mul(session.settings.threads()).min(MOST_ROOTS).min(results.len());
        let mut is_acknowledged = false;
        let ran = std::thread::scope(|scope| {
            let mut idle = applying.start(scope, at_once)?;
            let mut busy = BTreeMap::new();
            loop {
                while let Some(thread) = idle.pop() {
                    let Some(turn) = order.next() else {
                        idle.push(thread);
                        break;
                    };
                    let at = turn.root;
                    let summary = &report.summaries[at];
                    let teller =
                        Teller { root: summary.name().into(), sender: sender.clone(), secrets: Default::default() };
                    match self.admit(&turn) {
                        Ok((root, plan)) => thread.give(move || {
                            let apply = AssertUnwindSafe(|| applying.root(root, plan, summary.status, &teller));
                            let applied = catch_unwind(apply).unwrap_or_else(|_| failed_internally());
                            _ = teller.sender.send(News::Ended(at, applied));
                        }),
                        Err(left_alone) => _ = sender.send(News::Ended(at, left_alone)),
                    }
                    busy.insert(at, thread);
                }
                if busy.is_empty() {
                    return Ok(());
                }
                if self.interrupt.is_asked() && !std::mem::replace(&mut is_acknowledged, true) {
                    applying.stop();
                    session.observer.stopping();
                }
                match receiver.recv_timeout(Interrupt::GLANCE) {
                    Ok(News::Line(line)) => session.observer.applying(&line),
                    Ok(News::Ended(at, mut applied)) => {
                        let summary = &report.summaries[at];
                        applied.deferred.clone_from(&summary.deferred);
                        consumer(&summary.into(), &applied);
                        order.end(at, applied.status);
                        results[at] = Some(applied);
                        idle.extend(busy.remove(&at));
                    }
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {}
                }
            }
        });
        ran.map_err(|error: io::Error| Error::refused(Code::CannotStartThreads, format!("{error}.")))?;
        Ok(results.into_iter().map(|applied| applied.unwrap_or_else(failed_internally)).collect())
    }

    /// A destroy takes a root before those that it links to.
    fn order(&self) -> Order {
        let position = |key: &RootKey| self.round.report.summaries.binary_search_by_key(key, RootKey::from).ok();
        let edges = self.round.report.summaries.iter().enumerate().flat_map(|(root, summary)| {
            let upstream = summary.upstream.iter().filter_map(position);
            upstream.map(
                move |upstream| if self.round.goal() == Goal::Destroy { (root, upstream) } else { (upstream, root) },
            )
        });
        Order::new(self.round.plans.len(), edges)
    }

    /// The root whose turn it is and its plan, or why it is left alone.
    fn admit(&self, turn: &Turn) -> Result<(&'s Root, &'s SavedPlan), Applied> {
        let summary = &self.round.report.summaries[turn.root];
        let refuse = |status, code, detail: String| Err(Applied::untouched(status, [Diagnostic::error(code, detail)]));
        let Some(plan) = &self.round.plans[turn.root] else {
            return Err(Applied::untouched(ApplyStatus::Error, summary.diagnostics.clone()));
        };
        if summary.status == Status::Denied {
            let denials = summary.policy.iter().filter(|result| result.level == PolicyLevel::Deny);
            let errors = denials.map(|denial| Diagnostic::error(Code::DeniedByPolicy, &denial.message));
            return Err(Applied::untouched(ApplyStatus::Error, errors));
        }
        let worst = turn.worst.map(|(status, root)| (status, self.round.report.summaries[root].name()));
        match (worst, self.roots.get(&summary.into())) {
            _ if self.interrupt.is_asked() => Err(Applied::not_started()),
            (Some((ApplyStatus::Error | ApplyStatus::Skipped, other)), _) => refuse(
                ApplyStatus::Skipped,
                Code::Skipped,
                format!("This root has to follow {other}, which was not applied in full."),
            ),
            _ if summary.status == Status::Deferred && !self.round.allows_deferred => {
                let detail = "To apply the part that is known, plan with --allow-deferred, and apply with --converge.";
                refuse(ApplyStatus::Error, Code::PlanIsDeferred, detail.into())
            }
            (Some((ApplyStatus::Outdated, other)), _) => {
                Err(Applied::outdated(&format!("This root has to follow {other}, which has to be planned again.")))
            }
            // Its plan rests on outputs that the other root does not have yet, or that it still needs.
            (Some((ApplyStatus::Deferred, other)), _)
                if self.round.flags.cascade || self.round.goal() == Goal::Destroy =>
            {
                let waiting = Diagnostic::warning(
                    Code::WaitingForAnotherRoot,
                    format!("This root has to follow {other}, which is deferred."),
                );
                Err(Applied { has_waited: true, ..Applied::untouched(ApplyStatus::Deferred, [waiting]) })
            }
            (_, Some(root)) => Ok((root, plan)),
            (_, None) => {
                let error = Diagnostic::error(Code::ChangedSincePlan, "The folder is no longer a root.");
                Err(Applied::untouched(
                    ApplyStatus::Error,
                    [error.with_summary("Configuration changed since the plan")],
                ))
            }
        }
    }
}

fn failed_internally() -> Applied {
    Applied::untouched(ApplyStatus::Error, [internal_error()])
}
