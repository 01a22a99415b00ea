//! What the working tree changes in each root, found by evaluating both revisions with no provider, state or credentials.
//!
//! Only the roots that a changed file reaches are compared: if a plan differs from the old one, then the first thing
//! that it reads differently is something that it still reads, or still looks for.

mod base;
mod downstream;
mod files;
mod results;
mod revisions;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use base::Base;
use files::ChangedFiles;
use path_clean::PathClean;
use rayon::prelude::*;
pub use results::{Diff, DiffStatus, RootDiff};
use revisions::{Comparer, Finding, Pair};
use tfwave_core::arena::Arenas;
use tfwave_core::engine::Engine;
use tfwave_loader::{Accounted, Affected, Inputs, Loader, Root, Route};
use tfwave_terragrunt::CACHE_FOLDER;

use crate::clock;
use crate::error::{Error, internal_error};
use crate::key::RootKey;
use crate::links::{Changes, Extent, Tracer};
use crate::options::DiffOptions;
use crate::session::Session;
use crate::sweep::RunPlugins;

/// So many roots share their arenas, and are expanded together.
const COHORT: usize = 16;

/// Enough to see why a root is in.
const REASONS_KEPT: usize = 20;

/// A root's result, and which of the changes in its plan the branch may account for. `None` stands for all.
pub(crate) struct Verdict {
    pub diff: RootDiff,
    accounted: Option<Accounted>,
}

impl Verdict {
    /// `root` with the reasons for taking it, unless it is the same in both revisions.
    pub fn choose(self, root: &Root) -> Option<Root> {
        let RootDiff { status, changes, doubts, .. } = self.diff;
        let change = |cause: &str| Affected { route: Route::Change, cause: cause.to_owned() };
        let doubt = |cause: String| Affected { route: Route::Doubt, cause };
        let reasons = match status {
            DiffStatus::Same => return None,
            DiffStatus::Error => vec![doubt("one of its revisions has an error".to_owned())],
            DiffStatus::Added | DiffStatus::Removed => vec![change("everything, as it is new")],
            DiffStatus::Changed => {
                let changes = changes.iter().map(|it| change(&it.address));
                changes.chain(doubts.into_iter().map(doubt)).take(REASONS_KEPT).collect()
            }
        };
        Some(Root { accounted: self.accounted.map(Arc::new), ..root.clone().affected_by(reasons) })
    }
}

/// States, and what `init` has made, are the same for both revisions, whether or not git ignores them.
fn is_local_data(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".tfstate")
        || name.ends_with(".tfstate.backup")
        || path.iter().any(|folder| folder == ".terraform" || folder == CACHE_FOLDER)
}

impl Session<'_> {
    /// Compares the working tree with its merge base with `reference`.
    pub fn diff(&mut self, reference: &str, options: &DiffOptions) -> Result<Diff, Error> {
        let started = Instant::now();
        let repository = self.repository;
        let inputs = self.inputs(&options.backend_config);
        let paths = &options.paths;
        // A path may name a folder that only the base revision has.
        let present: Vec<_> = paths.iter().filter(|path| repository.has_folder(path)).cloned().collect();
        let search = || match present.is_empty() && !paths.is_empty() {
            true => Ok(Vec::new()),
            false => repository.search(&present, self.workspace(), &inputs).map(|found| {
                found.warnings.iter().for_each(|warning| self.observer.warn(warning));
                found.roots
            }),
        };
        let (changes, found) = rayon::join(|| self.changes_since(reference, paths), search);
        let verdicts = self.compare(&changes?, paths, &found?, &inputs)?;
        if verdicts.is_empty() {
            self.discover(paths, &inputs)?;
        }
        self.timings.roots = verdicts.len();
        self.timings.evaluate = started.elapsed();
        Ok(Diff { reference: reference.to_owned(), roots: verdicts.into_values().map(|it| it.diff).collect() })
    }

    /// The files that differ from the merge base, in the git repositories that hold `paths`.
    pub(crate) fn changes_since(&self, reference: &str, paths: &[PathBuf]) -> Result<Changes, Error> {
        let here = &self.repository.environment.current_folder;
        let on_disk = |path: &PathBuf| here.join(path).clean().ancestors().find(|it| it.is_dir()).map(Path::to_owned);
        let folders = if paths.is_empty() { vec![here.clone()] } else { paths.iter().filter_map(on_disk).collect() };
        let mut changes = Changes::since(self.repository, reference, &folders)?;
        let tops: Vec<_> = changes.bases.iter().map(|base| base.top.clone()).collect();
        changes.paths.retain(|path| !tops.iter().filter_map(|top| path.strip_prefix(top).ok()).any(is_local_data));
        Ok(changes)
    }

    /// The verdict on each root at or under `paths` in either revision. The working tree has those that were `found`.
    pub(crate) fn compare(
        &self,
        changes: &Changes,
        paths: &[PathBuf],
        found: &[Root],
        inputs: &Inputs,
    ) -> Result<BTreeMap<RootKey, Verdict>, Error> {
        if changes.paths.is_empty() {
            let same =
                |key: RootKey| (key.clone(), Verdict { diff: RootDiff::new(key, DiffStatus::Same), accounted: None });
            return Ok(found.iter().map(RootKey::of).map(same).collect());
        }
        let open_base = || {
            let base = Base::open(self.repository, self.settings, changes)?;
            let roots = base.roots(paths, self.workspace(), inputs)?;
            Ok::<_, Error>((base, roots))
        };
        let (base, graph) = rayon::join(open_base, || self.graph(found, inputs.clone(), Extent::Files));
        let (base, earlier) = base?;
        let mut earlier: BTreeMap<_, _> = earlier.into_iter().map(|root| (RootKey::of(&root), root)).collect();
        let keys: Vec<_> = graph.roots.iter().map(RootKey::of).collect();
        let kept: BTreeSet<_> = keys.iter().collect();
        let removed: Vec<_> = earlier.keys().filter(|key| !kept.contains(key)).cloned().collect();
        // The graph has taken in the rest of the repository, since some of the roots read others there.
        if let Some(top) = self.repository.top().filter(|_| graph.roots.len() > found.len()) {
            for root in base.repository.discover(&[top], self.workspace()).unwrap_or_default() {
                earlier.entry(RootKey::of(&root)).or_insert(root);
            }
        }

        let files = ChangedFiles::new(self.repository, changes, Tracer::new(&graph, changes));
        let reasons = files.tracer.affected();
        let is_wanted = graph.leads_to(0..found.len());
        let pair_at = |position: usize| {
            let key = &keys[position];
            let root = &graph.roots[position];
            let before = earlier.get(key);
            let is_touched =
                before.is_none() || !reasons[position].is_empty() && !files.tracer.files_of(position).is_empty();
            // Any argument of a provider may name a file.
            let needs_look = is_touched || !reasons[position].is_empty() || files.has_others();
            let pair = Pair {
                key,
                before,
                after: Some((position, root)),
                is_touched,
                has_upstream: graph.has_upstream(position),
            };
            (is_wanted[position] && needs_look).then_some(pair)
        };
        let mut pairs: Vec<_> = (0..keys.len()).into_par_iter().filter_map(pair_at).collect();
        pairs.extend(removed.iter().map(|key| Pair {
            key,
            before: earlier.get(key),
            after: None,
            is_touched: true,
            has_upstream: false,
        }));

        let arenas = self.repository.arenas();
        let inputs = Inputs { expand: true, ..inputs.clone() };
        let before = Loader::new(&arenas, &base.repository, inputs.clone());
        let after = Loader::new(&arenas, self.repository, inputs);
        if let Some(error) = after.undeclared_flags(found).into_iter().next().filter(|_| !found.is_empty()) {
            return Err(Error::Refused(error.into()));
        }
        let plugins = RunPlugins::cached(&arenas, after.fetcher());
        let comparer = Comparer {
            before: &before,
            after: &after,
            engine: &Engine::default(),
            plugins: &plugins,
            files: &files,
            timestamp: &clock::now(),
        };
        let compared: Vec<_> = (pairs.par_chunks(COHORT))
            .map_init(|| self.repository.arenas(), |arenas, pairs| compare_apart(&comparer, arenas, pairs))
            .flatten_iter()
            .collect();

        let mut findings: Vec<_> = keys.iter().map(|key| Finding::new(key, DiffStatus::Same)).collect();
        let mut verdicts = Vec::new();
        for (pair, finding) in pairs.iter().zip(compared) {
            match pair.after {
                Some((position, _)) => findings[position] = finding,
                None => verdicts.push(Verdict { diff: finding.diff, accounted: None }),
            }
        }
        let reaches = downstream::follow(&graph, &mut findings);
        let own = findings.into_par_iter().zip(reaches).take(found.len());
        verdicts.par_extend(
            own.map(|(finding, reach)| Verdict { accounted: reach.accounted(&finding), diff: finding.diff }),
        );
        self.release((plugins, before));
        self.release(files);
        self.release((graph, earlier));
        Ok(verdicts.into_iter().map(|verdict| (verdict.diff.root.clone(), verdict)).collect())
    }
}

/// A panic becomes an error on the root that causes it, and spares the others.
fn compare_apart(comparer: &Comparer<'_, '_>, arenas: &mut Arenas, pairs: &[Pair<'_>]) -> Vec<Finding> {
    arenas.reset();
    match (catch_unwind(AssertUnwindSafe(|| comparer.cohort(arenas, pairs))), pairs) {
        (Ok(findings), _) => findings,
        (Err(_), [only]) => {
            let mut finding = Finding::new(only.key, DiffStatus::Error);
            finding.diff.diagnostics.push(internal_error());
            vec![finding]
        }
        (Err(_), _) => pairs.chunks(1).flat_map(|pair| compare_apart(comparer, arenas, pair)).collect(),
    }
}
