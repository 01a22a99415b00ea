//! What every command has at hand.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::{Found, Inputs, Repository, Root, VariableFlag};

use super::{Failure, refusal};
use crate::args::{Common, Format};
use crate::console::Console;
use crate::report::text::{self, Page, Style};
use crate::report::{Report, html, markdown};
use crate::run::Timings;

/// One command, on its thread pool.
pub struct Session<'s, 'c> {
    pub common: &'s Common,
    pub variables: &'s [VariableFlag],
    pub console: &'s mut Console<'c>,
    pub style: Style,
    pub repository: &'s Repository,
    pub timings: Timings,
    /// Whether the command goes without backends and providers.
    pub only_expands: bool,
}

impl Session<'_, '_> {
    /// For the commands that have only two formats.
    pub(super) fn wants_json(&self) -> Result<bool, Failure> {
        match self.common.format() {
            Format::Text => Ok(false),
            Format::Json => Ok(true),
            Format::Markdown | Format::Html | Format::Mermaid => {
                Err(refusal("Unsupported format", "This command prints text or JSON."))
            }
        }
    }

    /// Prints a sweep for people, so as text if the format is JSON.
    pub(super) fn print(&mut self, report: &Report) -> io::Result<()> {
        let out = &mut *self.console.out;
        match self.common.format() {
            Format::Markdown => markdown::write(out, report),
            Format::Html => html::write(out, report, self.common.verbose),
            Format::Text | Format::Json | Format::Mermaid => {
                Page::print(out, self.style, |page| text::write_sweep(page, report))
            }
        }
    }

    pub(super) fn discover(&mut self, paths: &[PathBuf], inputs: &Inputs) -> Result<Vec<Root>, Failure> {
        let started = Instant::now();
        let Found { roots, warnings } = self.repository.search(paths, self.common.workspace.as_deref(), inputs)?;
        warnings.iter().try_for_each(|warning| self.warn(warning))?;
        (self.timings.discover, self.timings.roots) = (started.elapsed(), roots.len());
        if roots.is_empty() {
            let detail = "No folder under the given paths is a Terraform root. A folder of .tf files is always one \
                          when it is named on the command line.";
            return Err(refusal("No roots found", detail));
        }
        Ok(roots)
    }

    /// Prints on stderr a warning that belongs to no root.
    pub(super) fn warn(&mut self, warning: &Diagnostic) -> io::Result<()> {
        let style = Style { color: false, ..self.style };
        Page::print(self.console.err, style, |page| text::write_diagnostic(page, warning))
    }

    /// Frees `memory`, unless the process is about to end.
    pub fn release<T>(&self, memory: T) {
        if self.console.ends_process {
            std::mem::forget(memory);
        }
    }
}
