//! From a selection to the roots that an operation works on.

mod deleted;
mod from_sweep;
mod named;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use hashbrown::HashSet;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::{Inputs, Root};

use crate::error::Error;
use crate::key::RootKey;
use crate::links::{Changes, DeletedRoot, Extent, Tracer};
use crate::options::Selection;
use crate::session::Session;
use crate::shard::Shard;
use crate::summary::Baseline;
use crate::sweep::Cascade;

/// The roots that a selection picks, in root order.
pub struct Chosen<'s> {
    /// Those of every shard.
    pub all: Vec<Root>,
    pub shard: Shard,
    share: Option<Vec<Root>>,
    pub cascade: Option<Cascade<'s>>,
    /// What there was before `--affected` or `--changed` narrowed it.
    found: Option<Vec<Root>>,
    /// The roots that the base revision of either has besides.
    deleted: Vec<DeletedRoot>,
    /// Absolute.
    searched: Vec<PathBuf>,
}

impl<'s> Chosen<'s> {
    pub fn whole(all: Vec<Root>, cascade: Option<Cascade<'s>>) -> Self {
        Self { all, shard: Shard::WHOLE, share: None, cascade, found: None, deleted: Vec::new(), searched: Vec::new() }
    }

    /// The roots to work on here.
    pub fn roots(&self) -> &[Root] {
        self.share.as_ref().unwrap_or(&self.all)
    }

    /// Every root that the search found, chosen or not.
    pub fn found(&self) -> &[Root] {
        self.found.as_ref().unwrap_or(&self.all)
    }
}

impl<'s> Session<'s> {
    /// `backend_config` may say whose state is whose.
    pub(crate) fn select(&mut self, selection: &Selection, backend_config: &[String]) -> Result<Chosen<'s>, Error> {
        let inputs = self.inputs(backend_config);
        let mut chosen = Chosen::whole(self.discover(&selection.paths, &inputs)?, None);
        let started = Instant::now();
        let here = &self.repository.environment.current_folder;
        chosen.searched = match &selection.paths[..] {
            [] => vec![here.clone()],
            paths => paths.iter().map(|path| here.join(path)).collect(),
        };
        match (&selection.affected, &selection.changed) {
            (Some(_), Some(_)) => {
                return Err(Error::refused(Code::ConflictingFlags, "Give either --affected or --changed."));
            }
            (Some(reference), None) => self.keep_affected(&mut chosen, reference, &inputs)?,
            (None, Some(reference)) => self.keep_changed(&mut chosen, reference, &selection.paths, &inputs)?,
            (None, None) => {}
        }
        if let Some(folder) = &selection.from {
            self.keep_found_by(&mut chosen, folder)?;
        }
        chosen.cascade = selection.cascade.then(|| Cascade::new(self.graph(&chosen.all, inputs, Extent::Given)));
        if let Some(shard) = selection.shard {
            let alone = || (0..chosen.all.len()).map(|root| vec![root]).collect();
            let groups = chosen.cascade.as_ref().map_or_else(alone, Cascade::groups);
            chosen.share = Some(shard.choose(groups).into_iter().map(|root| chosen.all[root].clone()).collect());
            chosen.shard = shard;
        }
        self.timings.discover += started.elapsed();
        self.timings.roots = chosen.roots().len();
        Ok(chosen)
    }

    /// Adds, as failed roots, the deleted ones whose objects still exist. Each is reported by one shard.
    pub(crate) fn add_deleted(&self, chosen: &mut Chosen<'_>, backend_config: &[String], baseline: Option<&Baseline>) {
        let found: HashSet<&str> = chosen.found().iter().map(|root| &*root.name).collect();
        let vanished = baseline.iter().flat_map(|it| it.states()).filter(|(key, ..)| !found.contains(&*key.0));
        let of_baseline = vanished.filter_map(|(RootKey(name, workspace), state, shard)| {
            let deleted =
                DeletedRoot::named(self.repository, &chosen.searched, name, workspace, Some(state.backend.clone()))?;
            Some((RootKey::of(&deleted.root), (deleted, shard % chosen.shard.count)))
        });
        let mut deleted: BTreeMap<_, _> = of_baseline.collect();
        drop(found);
        for root in std::mem::take(&mut chosen.deleted) {
            deleted.entry(RootKey::of(&root.root)).or_insert((root, 0));
        }
        let own = deleted.into_values().filter(|(_, shard)| *shard == chosen.shard.index);
        let own: Vec<_> = own.map(|(root, _)| root).collect();
        if own.is_empty() {
            return;
        }
        let inputs = self.inputs(backend_config);
        let mut roots = deleted::abandoned(self.repository, inputs, self.workspace(), chosen.found(), &own);
        roots.extend_from_slice(chosen.roots());
        roots.sort_by_cached_key(RootKey::of);
        chosen.share = Some(roots);
    }

    /// Names the deleted roots in a warning, for an operation that reads no state.
    pub(crate) fn tell_deleted(&self, chosen: &Chosen<'_>) {
        if chosen.deleted.is_empty() {
            return;
        }
        let names: Vec<_> = chosen.deleted.iter().map(|deleted| deleted.root.label()).collect();
        let detail = format!(
            "These roots are no longer in the repository, and `tfwave plan` tells whether they still have objects: {}.",
            names.join(", ")
        );
        self.observer.warn(&Diagnostic::warning(Code::RootsWereDeleted, detail));
    }

    /// Keeps the roots that the changes since `reference` reach, each with its reasons.
    fn keep_affected(&self, chosen: &mut Chosen<'_>, reference: &str, inputs: &Inputs) -> Result<(), Error> {
        let changes = Changes::since(self.repository, reference, &chosen.searched)?;
        let found = std::mem::take(&mut chosen.all);
        let reasons = Tracer::new(&self.graph(&found, inputs.clone(), Extent::Files), &changes).affected();
        let reached = found.iter().zip(reasons).filter(|(_, reasons)| !reasons.is_empty());
        chosen.all = reached.map(|(root, reasons)| root.clone().affected_by(reasons)).collect();
        chosen.deleted = changes.deleted_roots(self.repository, inputs, self.workspace(), &chosen.searched, &found)?;
        chosen.found = Some(found);
        Ok(())
    }

    /// Keeps the roots that may plan differently than at the merge base with `reference`, each with its reasons.
    fn keep_changed(
        &self,
        chosen: &mut Chosen<'_>,
        reference: &str,
        paths: &[PathBuf],
        inputs: &Inputs,
    ) -> Result<(), Error> {
        let changes = self.changes_since(reference, paths)?;
        let found = std::mem::take(&mut chosen.all);
        let mut verdicts = self.compare(&changes, paths, &found, inputs)?;
        chosen.all = found.iter().filter_map(|root| verdicts.remove(&RootKey::of(root))?.choose(root)).collect();
        chosen.deleted = changes.deleted_roots(self.repository, inputs, self.workspace(), &chosen.searched, &found)?;
        chosen.found = Some(found);
        Ok(())
    }

    /// Tells the observer why each root was chosen, if a change chose them.
    pub(crate) fn tell_affected(&self, chosen: &Chosen<'_>) {
        if chosen.found.is_some() {
            self.observer.affected(chosen.roots());
        }
    }
}
