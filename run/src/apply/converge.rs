//! `--converge`: the roots that are deferred or outdated are planned again, for as long as that gets anywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use tfwave_core::address::Address;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::Root;

use super::applied::{Applied, ApplyStatus};
use super::round::Round;
use crate::clock;
use crate::error::Error;
use crate::key::RootKey;
use crate::links::Extent;
use crate::policy::PlanDocument;
use crate::saved::SavedPlan;
use crate::session::Session;
use crate::status::Status;
use crate::summary::{Report, Summary};
use crate::sweep::Cascade;

/// For each root, the lists of blocks that were deferred in the rounds that it was applied in.
#[derive(Default)]
pub struct History(BTreeMap<RootKey, BTreeSet<Vec<String>>>);

impl History {
    /// The round after `last`, unless no root is left to go on with. In it, a root that is stuck has an error.
    pub(super) fn plan_again(
        &mut self,
        session: &mut Session<'_>,
        last: Round,
        roots: &BTreeMap<RootKey, Root>,
        results: &BTreeMap<RootKey, Applied>,
    ) -> Result<Option<Round>, Error> {
        let can_go_on = |root: &Applied| matches!(root.status, ApplyStatus::Deferred | ApplyStatus::Outdated);
        let unfinished: Vec<Root> = roots
            .iter()
            .filter(|(key, _)| results.get(key).is_some_and(can_go_on))
            .map(|(_, root)| root.clone())
            .collect();
        if unfinished.is_empty() {
            return Ok(None);
        }
        // A root that only waited for another has had no chance to get anywhere.
        let has_waited = |key: &RootKey| results[key].has_waited;
        for summary in last.report.summaries.iter().filter(|summary| !has_waited(&(*summary).into())) {
            self.0.entry(summary.into()).or_default().insert(blocks(summary));
        }
        let mut next = last.plan_next(session, roots, &unfinished, results)?;
        for (summary, plan) in next.report.summaries.iter_mut().zip(&mut next.plans) {
            let key = RootKey::from(&*summary);
            let is_repeat = summary.status == Status::Deferred
                && self.0.get(&key).is_some_and(|seen| seen.contains(&blocks(summary)));
            let is_new = |address: &String| results[&key].done.iter().all(|done| done.address != *address);
            let mut changes = plan.iter().flat_map(|plan| &plan.saved.changes);
            let may_yet_move = has_waited(&key) || changes.any(|change| is_new(&change.object.0));
            if is_repeat && !may_yet_move {
                summary.diagnostics.insert(0, stuck(summary));
                summary.status = Status::Error;
                *plan = None;
                summary.entries.clear();
            }
        }
        Ok(Some(next))
    }
}

fn blocks(summary: &Summary) -> Vec<String> {
    summary.deferred.iter().map(|block| block.address.clone()).collect()
}

fn stuck(summary: &Summary) -> Diagnostic {
    let causes = summary.deferred.iter().filter(|block| block.argument.is_some() && !block.why.origins.is_empty());
    let causes: String = causes
        .take(3)
        .map(|block| format!("\n{} waits for {}.", block.address, block.why.origins.join(", ")))
        .collect();
    let detail = format!(
        "The last round left the same blocks deferred, since what they wait for is unknown in every plan.{causes}"
    );
    Diagnostic::error(Code::NoProgress, detail)
}

impl Round {
    /// Plans `unfinished` with the flags and the variables of this round.
    fn plan_next(
        mut self,
        session: &mut Session<'_>,
        all: &BTreeMap<RootKey, Root>,
        unfinished: &[Root],
        results: &BTreeMap<RootKey, Applied>,
    ) -> Result<Self, Error> {
        let arenas = session.repository.arenas();
        let started = clock::now();
        let all: Vec<Root> = all.values().cloned().collect();
        let mut flags = self.flags.clone();
        let is_new = |address: &str| unfinished.iter().any(|root| results[&RootKey::of(root)].has_created(address));
        flags
            .replace
            .retain(|address| Address::parse(&arenas.lend(), address).is_none_or(|it| !is_new(&it.to_string())));
        let options = flags.to_options(&arenas.lend(), self.goal(), &started)?;
        let inputs = session.inputs(&self.flags.backend_config);
        let cascade = self.flags.cascade.then(|| Cascade::new(session.graph(unfinished, inputs, Extent::Given)));
        for (summary, plan) in self.report.summaries.iter().zip(&mut self.plans) {
            if let (Some(plan), Some(result)) = (plan, results.get(&summary.into())) {
                plan.basis.let_vary(&result.outdated_variables);
            }
        }
        let earlier = self.report.summaries.iter().map(RootKey::from).zip(&self.plans);
        let earlier = earlier.filter_map(|(key, plan)| Some((key, &plan.as_ref()?.basis))).collect();
        let mut sweep = session.new_sweep(&arenas, &all, &flags.backend_config, options);
        sweep.prepare_for_apply();
        sweep.roots = unfinished;
        sweep.cascade = cascade.as_ref();
        sweep.earlier = earlier;
        let planned = sweep.run(&mut io::sink(), session.observer, &mut session.timings, |result, _| {
            let mut summary = Summary::of(result, None);
            let before = self.report.summaries.binary_search_by_key(&RootKey::of(result.root), RootKey::from);
            summary.upstream = before.map(|at| self.report.summaries[at].upstream.clone()).unwrap_or_default();
            if let Some(policies) = &self.policies {
                policies.check(&mut summary, || PlanDocument::of(result));
            }
            let plan = SavedPlan::of(result, &flags).filter(|_| summary.status != Status::Error);
            Ok((summary, plan))
        })?;
        let (summaries, plans) = planned.into_iter().unzip();
        let report = Report { summaries, started, seconds: None, baseline: None, gaps: Vec::new(), ..self.report };
        Ok(Self { report, plans, flags, allows_deferred: true, policies: self.policies })
    }
}
