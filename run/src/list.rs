//! Listing the roots and their links, with nothing evaluated that needs the network.

use std::path::PathBuf;

use rayon::prelude::*;
use tfwave_core::diagnostic::{Diagnostic, Severity};
use tfwave_loader::{Inputs, Root};

use crate::error::Error;
use crate::key::RootKey;
use crate::links::{Extent, Link};
use crate::options::Selection;
use crate::session::Session;

/// What `tfwave roots` tells of one root.
pub struct Listed<'r> {
    pub root: &'r Root,
    pub is_guessed: bool,
    /// Each with the root that it leads to.
    pub links: Vec<(&'r Link, &'r Root)>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Session<'_> {
    pub fn roots(&mut self, selection: &Selection) -> Result<Vec<RootKey>, Error> {
        let chosen = self.select(selection, &[])?;
        self.tell_deleted(&chosen);
        Ok(chosen.roots().iter().map(RootKey::of).collect())
    }

    /// Shows `consumer` the roots with their links.
    pub fn list<T>(
        &mut self,
        selection: &Selection,
        backend_config: &[String],
        consumer: impl FnOnce(&[Listed<'_>]) -> T,
    ) -> Result<T, Error> {
        let chosen = self.select(selection, backend_config)?;
        self.tell_deleted(&chosen);
        let repository = self.repository;
        // A list of roots needs no network, so only the modules that are at hand are searched for links.
        let inputs = Inputs { offline: true, ..self.inputs(backend_config) };
        let graph = self.graph(chosen.roots(), inputs.clone(), Extent::Upstream);
        if let Some(doubt) = graph.doubt() {
            self.observer.warn(&doubt);
        }
        let shared = graph.shared_states(inputs, chosen.found());
        let list = |(position, root): (usize, _)| {
            let links: &Vec<Link> = &graph.links[position];
            let links = links.iter().map(|link| (link, &graph.roots[link.upstream])).collect();
            let warning = shared.error_of(root).map(|error| Diagnostic { severity: Severity::Warning, ..error });
            let diagnostics = root.error.iter().cloned().chain(warning).collect();
            Listed { root, is_guessed: repository.is_guessed(root), links, diagnostics }
        };
        let listed: Vec<_> = chosen.roots().par_iter().enumerate().map(list).collect();
        Ok(consumer(&listed))
    }

    /// A `tfwave.toml` that gives the roots under `paths` what they lack.
    pub fn suggest(&mut self, paths: &[PathBuf]) -> Result<String, Error> {
        let roots = self.discover(paths, &Inputs { expand: true, offline: true, ..self.inputs(&[]) })?;
        Ok(self.repository.suggest(&roots)?)
    }
}
