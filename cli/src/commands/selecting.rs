//! From the command line to the roots that a command works on.

use std::path::PathBuf;
use std::time::Instant;

use tfwave_loader::{Changes, Extent, Graph, Inputs, Root};

use super::{Failure, Session};
use crate::args::Selection;
use crate::report::text::{self, Page, Style};
use crate::run::Cascade;
use crate::shard::Shard;

/// The roots that the command line picks, in root order.
pub struct Chosen<'s> {
    /// Those of every shard.
    pub all: Vec<Root>,
    pub shard: Shard,
    share: Option<Vec<Root>>,
    pub cascade: Option<Cascade<'s>>,
}

impl<'s> Chosen<'s> {
    pub fn whole(all: Vec<Root>, cascade: Option<Cascade<'s>>) -> Self {
        Self { all, shard: Shard::WHOLE, share: None, cascade }
    }

    /// The roots to work on here.
    pub fn roots(&self) -> &[Root] {
        self.share.as_ref().unwrap_or(&self.all)
    }
}

impl<'s> Session<'s, '_> {
    /// `backend_config` is the command's flag, which may say whose state is whose.
    pub(super) fn select(&mut self, selection: &Selection, backend_config: &[String]) -> Result<Chosen<'s>, Failure> {
        let mut all = self.discover(&selection.paths)?;
        let (started, inputs) = (Instant::now(), self.inputs(backend_config));
        if let Some(reference) = &selection.affected {
            all = self.affected(all, reference, &selection.paths, inputs.clone())?;
        }
        let cascade = selection.cascade.then(|| Cascade::new(self.graph(&all, inputs, Extent::Given)));
        let share = selection.shard.map(|shard| {
            let groups =
                cascade.as_ref().map_or_else(|| (0..all.len()).map(|root| vec![root]).collect(), Cascade::groups);
            shard.choose(groups).into_iter().map(|root| all[root].clone()).collect()
        });
        let chosen = Chosen { all, shard: selection.shard.unwrap_or(Shard::WHOLE), share, cascade };
        self.timings.discover += started.elapsed();
        self.timings.roots = chosen.roots().len();
        Ok(chosen)
    }

    pub(super) fn inputs(&self, backend_config: &[String]) -> Inputs {
        let (variables, backend_config) = (self.variables.to_vec(), backend_config.to_vec());
        Inputs { variables, backend_config, offline: self.common.offline, expand: false }
    }

    pub(super) fn graph(&self, roots: &[Root], inputs: Inputs, extent: Extent) -> Graph<'s> {
        Graph::new(self.repository, inputs, roots, self.common.workspace.as_deref(), extent)
    }

    /// Those of `roots` that the changes since `reference` reach, each with its reasons.
    fn affected(
        &self,
        roots: Vec<Root>,
        reference: &str,
        paths: &[PathBuf],
        inputs: Inputs,
    ) -> Result<Vec<Root>, Failure> {
        let here = &self.repository.environment.current_folder;
        let folders =
            if paths.is_empty() { vec![here.clone()] } else { paths.iter().map(|path| here.join(path)).collect() };
        let changes = Changes::since(self.repository, reference, &folders)?;
        let reasons = self.graph(&roots, inputs, Extent::Files).affected(&changes);
        let reached = roots.into_iter().zip(reasons).filter(|(_, reasons)| !reasons.is_empty());
        Ok(reached.map(|(root, reasons)| root.affected_by(reasons)).collect())
    }

    /// Says on stderr why each root was chosen, if a change chose them.
    pub(super) fn tell_affected(&mut self, chosen: &Chosen<'_>) -> Result<(), Failure> {
        if chosen.all.first().is_none_or(|root| !root.affected.is_empty()) {
            let style = Style { color: false, ..self.style };
            Page::print(self.console.err, style, |page| text::write_affected(page, chosen.roots()))?;
        }
        Ok(())
    }
}
