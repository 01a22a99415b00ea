//! `tfwave roots`.

use clap::Args;
use tfwave_core::diagnostic::Code;
use tfwave_report::{json, mermaid, text};
use tfwave_run::{Error, Listed, Purpose};

use super::Context;
use crate::args::{Format, Selecting, Variables};
use crate::exit::Exit;

/// List the roots, say why each is one, and show the links between them
#[derive(Args)]
pub struct Roots {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    variables: Variables,
    /// Add a setting to each root's backend, or a file of them
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    backend_config: Vec<String>,
    /// Print a tfwave.toml that gives the roots what they lack, from the repository's own files
    #[arg(long, conflicts_with_all = ["affected", "changed", "cascade", "shard", "backend_config"])]
    suggest: bool,
}

impl Roots {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        if self.suggest {
            return self.suggest(context);
        }
        let wants_graph = context.common.format() == Format::Mermaid;
        let wants_json = !wants_graph && context.wants_json()?;
        let print = |listed: &[Listed<'_>]| {
            match (wants_graph, wants_json) {
                (true, _) => mermaid::write(&mut *context.console.out(), listed)?,
                (_, true) => json::write_roots(&mut *context.console.out(), listed)?,
                _ => context.console.print(|page| text::write_roots(page, listed))?,
            }
            Ok(Exit::success_if(listed.iter().all(|each| each.root.error.is_none())))
        };
        let selection = self.selecting.to_selection();
        context.repository.session(Purpose::List, |session| session.list(&selection, &self.backend_config, print)?)
    }

    fn suggest(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        if context.common.format() != Format::Text {
            return Err(Error::refused(Code::UnsupportedFormat, "--suggest prints TOML, and takes no format."));
        }
        let toml = context.repository.session(Purpose::List, |session| session.suggest(&self.selecting.paths))?;
        context.console.out().write_all(toml.as_bytes())?;
        Ok(Exit::Success)
    }
}
