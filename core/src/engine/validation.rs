//! The validation lane: each distinct module is evaluated once a run with all its inputs unknown.
//!
//! It finds the errors that Terraform raises even in a block with no instances, or outside `--target`.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock};

use hashbrown::{DefaultHashBuilder, HashMap};

use super::Engine;
use crate::arena::Arenas;
use crate::diagnostic::Code;
use crate::graph::{Graph, RootId, Site, SiteId};
use crate::ir::{Op, Repeat, Span};
use crate::job::Options;
use crate::mode::RunMode;
use crate::outcome::Statistics;
use crate::plan;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::Note;
use crate::value::PathStep;

/// A module's diagnostics, without the site that they were found at.
type Found = Arc<[(Option<Span>, RawDiagnostic<'static>)]>;

/// A module's fingerprint, and a hash of everything outside it that its validation depends on.
type Subject = (u128, u64);

#[derive(Default)]
pub(super) struct Validated {
    known: RwLock<HashMap<Subject, Found>>,
    hasher: DefaultHashBuilder,
}

impl Validated {
    fn subject(&self, graph: &Graph<'_>, site: &Site<'_>, mode: RunMode) -> Subject {
        let job = &graph.roots[site.root].job;
        let module = site.tree.module;
        let mut hasher = self.hasher.build_hasher();
        (site.caller.is_none(), job.workspace.name(), mode).hash(&mut hasher);
        site.bindings.rows.iter().for_each(|binding| binding.schema_address().hash(&mut hasher));
        site.tree
            .children
            .rows
            .iter()
            .for_each(|child| child.ok().map(|tree| tree.module.fingerprint).hash(&mut hasher));
        if module.nodes.reads_surroundings {
            (job.files.folder(), site.tree.path).hash(&mut hasher);
        }
        (module.fingerprint, hasher.finish())
    }
}

impl Engine {
    /// Adds to each root the diagnostics of the modules that it calls.
    pub(super) fn validate<'a>(
        &self,
        arenas: &'a Arenas,
        graph: &mut Graph<'a>,
        options: &Options<'a>,
        wait: &dyn Fn(),
        statistics: &mut Statistics,
    ) {
        let mode = options.mode().validation();
        let sites = graph.roots.iter().filter(|root| !root.has_failed()).flat_map(|root| root.site_ids());
        let subjects: Vec<(SiteId, Subject)> =
            sites.map(|id| (id, self.validated.subject(graph, &graph.sites[id], mode))).collect();
        let mut modules = Graph::default();
        let mut fresh = HashMap::new();
        {
            let arena = arenas.lend();
            let known = self.validated.known.read().unwrap_or_else(PoisonError::into_inner);
            for (site, subject) in subjects.iter().filter(|(_, subject)| !known.contains_key(subject)) {
                let site = &graph.sites[*site];
                fresh
                    .entry(*subject)
                    .or_insert_with(|| modules.add_validation(&arena, &graph.roots[site.root].job, site));
            }
        }
        let mut cohort = self.cohort(arenas, modules, options, mode);
        cohort.run_waves(&mut |_, _| wait(), statistics);
        let found_in = |root| detach(&cohort.results.graph, root, &cohort.notes[root]);
        let found: Vec<_> = fresh.into_iter().map(|(subject, root)| (subject, found_in(root))).collect();

        let mut known = self.validated.known.write().unwrap_or_else(PoisonError::into_inner);
        known.extend(found);
        for (site, subject) in subjects {
            let diagnostics = known[&subject].iter().map(|(span, diagnostic)| RawDiagnostic {
                at: span.map_or(At::Nowhere, |span| At::Span(site, span)),
                ..diagnostic.clone()
            });
            graph.roots[graph.sites[site].root].diagnostics.extend(diagnostics);
        }
    }
}

/// All that is wrong in the module that `root` stands for.
fn detach<'a>(graph: &Graph<'a>, root: RootId, notes: &[Note<'a>]) -> Found {
    let mut notes: Vec<_> = notes.iter().collect();
    notes.sort_by_key(|note| note.node);
    let found = notes.into_iter().filter_map(Note::diagnostic).cloned();
    let detached = found.chain(check_traversals(graph, graph.roots[root].site())).map(|diagnostic| {
        let RawDiagnostic { severity, at, code, summary, detail, .. } = diagnostic;
        let span = if let At::Span(_, span) = at { Some(span) } else { None };
        (span, RawDiagnostic { severity, at: At::Nowhere, code, summary, detail, address: None })
    });
    detached.collect()
}

/// Holds each reference to a resource to its schema, even one inside `try` or an arm that is never taken.
fn check_traversals<'a>(graph: &Graph<'a>, id: SiteId) -> Vec<RawDiagnostic<'a>> {
    let site = &graph.sites[id];
    let module = site.tree.module;
    let mut diagnostics = Vec::new();
    for (first, &op) in module.code.ops.iter() {
        let Op::Resource(resource) = op else { continue };
        let declared = &module.declared.resources[resource];
        let schema = site.bindings[resource].typed;
        if schema.is_none() && matches!(declared.repeat, Repeat::Once) {
            continue;
        }
        let reference = module.reference_at(first);
        let mistake = match (declared.repeat, &reference.path[..]) {
            (Repeat::Count(_) | Repeat::ForEach(_), [PathStep::Attribute(name), ..]) => {
                Some(format!("{0} has many instances. Pick one by its key, as in {0}[key].{name}.", declared.name))
            }
            (Repeat::Once | Repeat::Enabled(_), path) | (_, [_, path @ ..]) => {
                schema.and_then(|(_, schema)| plan::check_traversal(&schema.block, path).err())
            }
            _ => None,
        };
        diagnostics.extend(
            mistake.map(|detail| RawDiagnostic::error(At::Span(id, reference.span), Code::InvalidReference, detail)),
        );
    }
    diagnostics
}
