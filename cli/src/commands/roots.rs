//! `tfwave roots`.

use clap::Args;
use rayon::prelude::*;
use tfwave_core::diagnostic::{Diagnostic, Severity};
use tfwave_loader::{Extent, Inputs, Link, Loader, SharedStates};

use super::{Failure, Session, refusal};
use crate::args::{Format, Selection, Variables};
use crate::report::json;
use crate::report::listing::{self, Listed};
use crate::report::text::{self, Page};
use crate::status::Exit;

/// List the roots, say why each is one, and show the links between them
#[derive(Args)]
pub struct Roots {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    variables: Variables,
    /// Add a setting to each root's backend, or a file of them
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    backend_config: Vec<String>,
    /// Print a tfwave.toml that gives the roots what they lack, from the repository's own files
    #[arg(long, conflicts_with_all = ["affected", "cascade", "shard", "backend_config"])]
    suggest: bool,
}

impl Roots {
    pub(super) fn run(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        if self.suggest {
            return self.suggest(session);
        }
        let wants_graph = session.common.format() == Format::Mermaid;
        let wants_json = !wants_graph && session.wants_json()?;
        let chosen = session.select(&self.selection, &self.backend_config)?;
        session.tell_deleted(&chosen)?;
        let (roots, repository) = (chosen.roots(), session.repository);
        // A list of roots needs no network, so only the modules that are at hand are searched for links.
        let inputs = Inputs { offline: true, ..session.inputs(&self.backend_config) };
        let graph = session.graph(roots, inputs.clone(), Extent::Upstream);
        if let Some(doubt) = graph.doubt() {
            session.warn(&doubt)?;
        }
        let shared = SharedStates::among(&Loader::new(&repository.arenas(), repository, inputs), chosen.found(), None);
        let list = |(position, root): (usize, _)| {
            let links: &Vec<Link> = &graph.links[position];
            let links = links.iter().map(|link| (link, &graph.roots[link.upstream])).collect();
            let warning = shared.error_of(root).map(|error| Diagnostic { severity: Severity::Warning, ..error });
            let diagnostics = root.error.iter().cloned().chain(warning).collect();
            Listed { root, is_guessed: repository.is_guessed(root), links, diagnostics }
        };
        let listed: Vec<_> = roots.par_iter().enumerate().map(list).collect();
        let out = &mut *session.console.out;
        match (wants_graph, wants_json) {
            (true, _) => listing::write_mermaid(out, &listed)?,
            (_, true) => json::write_roots(out, &listed)?,
            _ => Page::print(out, session.style, |page| text::write_roots(page, &listed))?,
        }
        Ok(if roots.iter().any(|root| root.error.is_some()) { Exit::Failure } else { Exit::Success })
    }

    fn suggest(&self, session: &mut Session<'_, '_>) -> Result<Exit, Failure> {
        if session.common.format() != Format::Text {
            return Err(refusal("Unsupported format", "--suggest prints TOML, and takes no format."));
        }
        let chosen =
            session.discover(&self.selection.paths, &Inputs { expand: true, offline: true, ..session.inputs(&[]) })?;
        session.console.out.write_all(session.repository.suggest(&chosen)?.as_bytes())?;
        Ok(Exit::Success)
    }
}
