//! Turns a root's results and notes into its [`Outcome`].

mod changes;
mod check_reads;
mod checks;
mod outputs;
mod prior;
mod refactoring;
pub(super) mod saving;

use super::Cohort;
use super::chunk::overrun_of;
use crate::arena::Arena;
use crate::diagnostic::{Code, Diagnostic, EvalError};
use crate::eval::Ledger;
use crate::explain::Explainer;
use crate::graph::{Graph, NodeId, RootId};
use crate::job::Options;
use crate::mode::RunMode;
use crate::outcome::{Deferred, Invocation, Outcome, Plan, Verdict};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Finding, Note, Results};
use crate::value::Cause;

/// A block that fails in a thousand instances is reported for this many.
const DIAGNOSTICS_SHOWN_FOR_A_NODE: usize = 10;

/// All that is left of one root once its waves have run.
pub(super) struct Gatherer<'r, 'a> {
    root: RootId,
    graph: &'r Graph<'a>,
    results: &'r Results<'a>,
    /// In the order of their nodes and lanes.
    notes: Vec<&'r Note<'a>>,
    ledger: &'r Ledger,
    options: &'r Options<'a>,
    mode: RunMode,
    arena: Arena<'a>,
}

impl<'r, 'a> Gatherer<'r, 'a> {
    pub fn new(cohort: &'r Cohort<'a>, root: RootId) -> Self {
        let mut notes: Vec<_> = cohort.notes[root].iter().collect();
        notes.sort_by_key(|note| (note.node, note.instance, note.ordinal));
        Self {
            root,
            graph: &cohort.results.graph,
            results: &cohort.results,
            notes,
            ledger: &cohort.ledger,
            options: &cohort.settings.options,
            mode: cohort.settings.mode,
            arena: cohort.arenas.lend(),
        }
    }

    /// With `saves`, the plan holds what applying it needs.
    pub fn outcome(&self, saves: bool) -> Outcome<'a> {
        let has_errors = |diagnostics: &[RawDiagnostic<'a>]| diagnostics.iter().any(RawDiagnostic::is_error);
        let explainer = Explainer::new(self.results, self.options);
        let mut diagnostics = self.first_diagnostics();
        let has_run = !self.graph.roots[self.root].has_failed();
        if has_run {
            self.check_refactoring(&mut diagnostics);
        }
        // The address to explain is meant for one root of a cascade, so the others need not have it.
        let exports = if has_errors(&diagnostics) { None } else { explainer.exports(&self.arena, self.root) };
        let explained = self.options.explain.filter(|_| has_run).and_then(|address| {
            explainer.explain_address(&self.arena, self.root, address).map_err(|error| diagnostics.push(*error)).ok()
        });
        // A destroy needs no count but those that a provider's configuration rests on.
        let mut deferred = if self.mode.destroys_everything() && !self.holds_back_orphans() {
            Vec::new()
        } else {
            explainer.deferred_blocks(&self.notes)
        };
        let mut plan = Plan::default();
        if self.mode.makes_plan() && !has_errors(&diagnostics) {
            match self.plan() {
                Ok(made) => plan = Plan { saved: saves.then(|| self.save(&made)), ..made },
                Err(error) => diagnostics.push(RawDiagnostic::of_error(At::Nowhere, &error)),
            }
            if deferred.is_empty() {
                diagnostics.extend(self.check_change_order(&plan));
                diagnostics.extend(self.check_reads_come_last());
            }
        }
        let verdict = match deferred.iter().map(|block| block.why.cause).max() {
            _ if has_errors(&diagnostics) => Verdict::Failed,
            Some(Cause::Apply | Cause::Dependency) => Verdict::Deferred,
            Some(_) => Verdict::Partial,
            None => Verdict::Complete,
        };
        let mut diagnostics: Vec<_> = diagnostics.into_iter().map(|raw| raw.resolve(self.graph)).collect();
        diagnostics
            .extend(deferred.chunk_by(|a, b| a.place == b.place).filter_map(|same_block| refusal(&same_block[0])));
        diagnostics.sort();
        diagnostics.dedup_by(|a, b| (&a.place, &a.summary, &a.detail) == (&b.place, &b.summary, &b.detail));
        deferred.sort_by(|a, b| a.address.cmp(&b.address));
        let has_failed = verdict == Verdict::Failed;
        Outcome {
            verdict,
            diagnostics,
            needs_workspace: false,
            deferred,
            instances: if has_failed || self.mode.makes_plan() { Vec::new() } else { self.instance_addresses() },
            configured: Vec::new(),
            plan: if has_failed { Plan::default() } else { plan },
            explained,
            exports: exports.map(Into::into),
        }
    }

    /// What linking and the waves found, with only the first few of each node.
    fn first_diagnostics(&self) -> Vec<RawDiagnostic<'a>> {
        let mut diagnostics = self.graph.roots[self.root].diagnostics.clone();
        for same_node in self.notes.chunk_by(|a, b| a.node == b.node) {
            let found = same_node.iter().filter_map(|note| note.diagnostic());
            let (errors, warnings): (Vec<_>, Vec<_>) = found.partition(|diagnostic| diagnostic.is_error());
            diagnostics.extend(errors.into_iter().chain(warnings).take(DIAGNOSTICS_SHOWN_FOR_A_NODE).cloned());
        }
        diagnostics.extend(overrun_of(self.graph, self.ledger, self.root));
        diagnostics
    }

    fn notes_of(&self, node: NodeId) -> &[&'r Note<'a>] {
        let from = &self.notes[self.notes.partition_point(|note| note.node < node)..];
        &from[..from.partition_point(|note| note.node == node)]
    }

    fn holds_back_orphans(&self) -> bool {
        self.graph.orphan_nodes(self.root).any(|node| self.results[node].waits_for.is_some())
    }

    fn plan(&self) -> Result<Plan<'a>, EvalError> {
        let job = &self.graph.roots[self.root].job;
        let site = &self.graph.sites[self.graph.roots[self.root].site()];
        let variables = site.declared().variables.iter().filter_map(|(id, variable)| {
            let given = job.variables[id].filter(|_| !variable.ephemeral);
            Some((variable.name, given.map(|given| given.value).or(variable.default)?))
        });
        let mut schemas = Vec::new();
        for site in self.graph.roots[self.root].site_ids().map(|site| &self.graph.sites[site]) {
            let resources = site.declared().resources.rows.iter().zip(site.bindings.rows);
            schemas.extend(resources.filter_map(|(resource, bound)| {
                Some((bound.source, resource.name.mode, resource.name.type_name, bound.typed?.1))
            }));
        }
        schemas.sort_unstable_by_key(|&(provider, mode, type_name, _)| (provider, mode, type_name));
        schemas.dedup_by_key(|&mut (provider, mode, type_name, _)| (provider, mode, type_name));
        let mut drift: Vec<_> = self
            .notes
            .iter()
            .filter_map(|note| if let Finding::Drift(change) = note.finding { Some(*change) } else { None })
            .collect();
        drift.sort_by_key(|change| change.address);
        let (outputs, prior_outputs) = self.outputs();
        Ok(Plan {
            variables: variables.collect(),
            changes: self.changes(),
            invocations: invocations(&self.notes),
            drift,
            outputs,
            prior_objects: self.prior_objects()?,
            prior_outputs,
            checks: self.checks(),
            module_outputs: self.module_outputs(),
            schemas,
            saved: None,
        })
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
