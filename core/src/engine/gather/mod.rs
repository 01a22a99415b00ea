//! Turns a root's results and notes into its [`Outcome`].

pub(super) mod change_order;
mod changes;
mod check_reads;
mod checks;
mod outputs;
mod refactoring;

use super::{Cohort, Finding, Note};
use crate::diagnostic::Code;
use crate::diagnostic::{Diagnostic, EvalError};
use crate::graph::RootId;
use crate::job::Goal;
use crate::outcome::{Deferred, Invocation, Outcome, Plan, Verdict};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::Cause;

/// A block that fails in a thousand instances is reported for this many.
const PROBLEMS_SHOWN_FOR_A_NODE: usize = 10;

impl<'a> Cohort<'a> {
    pub(super) fn gather(&self, root: RootId) -> Outcome<'a> {
        let arena = self.arenas.lend();
        let mut notes: Vec<&Note<'a>> = self.findings[root].iter().collect();
        notes.sort_by_key(|note| (note.node, note.instance, note.ordinal));
        let mut diagnostics = self.graph.roots[root].diagnostics.clone();
        for same_node in notes.chunk_by(|a, b| a.node == b.node) {
            let found = same_node.iter().filter_map(|note| {
                if let Finding::RawDiagnostic(diagnostic) = &note.finding { Some(&**diagnostic) } else { None }
            });
            let (errors, warnings): (Vec<_>, Vec<_>) = found.partition(|diagnostic| diagnostic.is_error());
            diagnostics.extend(errors.into_iter().chain(warnings).take(PROBLEMS_SHOWN_FOR_A_NODE).cloned());
        }
        diagnostics.extend(self.overrun(root));
        let has_run = !self.graph.roots[root].has_failed();
        if has_run {
            self.check_refactoring(&arena, root, &mut diagnostics);
        }
        // The address to explain is meant for one root of a cascade, so the others need not have it.
        let exports =
            (!diagnostics.iter().any(RawDiagnostic::is_error)).then(|| self.exports(root)).flatten().map(Into::into);
        let explained = self.options.explain.filter(|_| has_run).and_then(|address| {
            self.explain_address(&arena, root, address).map_err(|diagnostic| diagnostics.push(*diagnostic)).ok()
        });
        // A destroy needs no count but those that a provider's configuration rests on.
        let deferred = if self.options.goal == Goal::Destroy && !self.holds_back_leftovers(root) {
            Vec::new()
        } else {
            self.deferred_blocks(&notes)
        };
        let is_planned = self.options.goal != Goal::Expand && !diagnostics.iter().any(RawDiagnostic::is_error);
        let plan = if is_planned { self.plan(&arena, root, &notes) } else { Ok(Plan::default()) };
        let plan =
            plan.map_err(|error| diagnostics.push(RawDiagnostic::of_error(At::Nowhere, &error))).unwrap_or_default();
        if is_planned && deferred.is_empty() {
            diagnostics.extend(self.check_change_order(root, &notes, &plan.prior_objects));
            diagnostics.extend(self.check_reads_come_last(root));
        }
        let verdict = match deferred.iter().map(|block| block.why.cause).max() {
            _ if diagnostics.iter().any(RawDiagnostic::is_error) => Verdict::Failed,
            Some(Cause::Apply | Cause::Dependency) => Verdict::Deferred,
            Some(_) => Verdict::Partial,
            None => Verdict::Complete,
        };
        let mut diagnostics: Vec<_> =
            diagnostics.into_iter().map(|diagnostic| diagnostic.resolve(&self.graph)).collect();
        diagnostics
            .extend(deferred.chunk_by(|a, b| a.place == b.place).filter_map(|same_block| refusal(&same_block[0])));
        diagnostics.sort();
        diagnostics.dedup_by(|a, b| (&a.place, &a.summary, &a.detail) == (&b.place, &b.summary, &b.detail));

        let mut outcome = Outcome {
            verdict,
            diagnostics,
            needs_workspace: false,
            deferred,
            instances: Vec::new(),
            plan: Plan::default(),
            explained,
            exports,
        };
        outcome.deferred.sort_by(|a, b| a.address.cmp(&b.address));
        match self.options.goal {
            _ if verdict == Verdict::Failed => {}
            Goal::Expand => outcome.instances = self.instance_addresses(root),
            _ => outcome.plan = plan,
        }
        outcome
    }

    fn holds_back_leftovers(&self, root: RootId) -> bool {
        self.graph.leftover_nodes(root).any(|node| self.results[node].waits_for.is_some())
    }

    fn plan(&self, arena: &crate::arena::Arena<'a>, root: RootId, notes: &[&Note<'a>]) -> Result<Plan<'a>, EvalError> {
        let (job, site) = (&self.graph.roots[root].job, &self.graph.sites[self.graph.roots[root].site()]);
        let variables = site.declared().variables.iter().filter_map(|(id, variable)| {
            let given = job.variables[id].filter(|_| !variable.ephemeral);
            Some((variable.name, given.map(|given| given.value).or(variable.default)?))
        });
        let mut schemas = Vec::new();
        for site in self.graph.roots[root].site_ids().map(|site| &self.graph.sites[site]) {
            let resources = site.declared().resources.rows.iter().zip(site.bindings.rows);
            schemas.extend(resources.filter_map(|(resource, bound)| {
                Some((bound.source, resource.name.mode, resource.name.type_name, bound.typed?.1))
            }));
        }
        schemas.sort_unstable_by_key(|&(provider, mode, type_name, _)| (provider, mode, type_name));
        schemas.dedup_by_key(|&mut (provider, mode, type_name, _)| (provider, mode, type_name));
        let mut drift: Vec<_> = notes
            .iter()
            .filter_map(|note| if let Finding::Drift(change) = note.finding { Some(*change) } else { None })
            .collect();
        drift.sort_by_key(|change| change.address);
        let (outputs, prior_outputs) = self.outputs(arena, root);
        let plan = Plan {
            variables: variables.collect(),
            changes: self.changes(root, notes),
            invocations: invocations(notes),
            drift,
            outputs,
            prior_objects: self.prior_objects(arena, root, notes)?,
            prior_outputs,
            checks: self.checks(arena, root, notes),
            module_outputs: self.module_outputs(root),
            schemas,
            saved: None,
        };
        Ok(Plan { saved: self.saves.then(|| self.blueprint(arena, root, notes, &plan)), ..plan })
    }
}

fn invocations<'a>(notes: &[&Note<'a>]) -> Vec<&'a Invocation<'a>> {
    let found =
        notes.iter().filter_map(|note| if let Finding::Invocation(it) = note.finding { Some(it) } else { None });
    let mut invocations: Vec<_> = found.collect();
    invocations.sort_by_key(|it| (it.resource, it.event, it.trigger_index, it.action_index));
    invocations
}

/// The error that Terraform would stop at.
fn refusal(block: &Deferred) -> Option<Diagnostic> {
    let argument = block.argument.as_ref().filter(|_| block.why.cause == Cause::Apply)?;
    let origins = block.why.origins.iter().take(3).map(String::as_str).collect::<Vec<_>>().join(", ");
    let detail = format!("The instances of {} depend on {origins}, which is unknown until apply.", block.address);
    let error = Diagnostic::error(Code::UnknownInstances, detail).with_summary(format!("Unknown {argument}"));
    Some(error.at(block.place.clone()))
}
