//! What every command has at hand, and printing a sweep in the format that was asked for.

use std::io;

use tfwave_core::diagnostic::Code;
use tfwave_report::{html, json, markdown, slack, text};
use tfwave_run::summary::{Report, Summary};
use tfwave_run::{Error, Merged, Status};

use crate::api::{Repository, RootResult, Sweep};
use crate::args::{Common, Format};
use crate::console::Console;

pub struct Context<'c, 's> {
    pub common: &'c Common,
    pub console: &'c Console<'s>,
    pub repository: Repository<'c>,
}

/// What is kept of a root for the report at the end. `None` if its line has been printed already.
pub type Kept = Option<Summary>;

impl Context<'_, '_> {
    /// For the commands that have only two formats.
    pub fn wants_json(&self) -> Result<bool, Error> {
        match self.common.format() {
            Format::Text => Ok(false),
            Format::Json => Ok(true),
            _ => Err(Error::refused(Code::UnsupportedFormat, "This command prints text or JSON.")),
        }
    }

    /// What takes each root of a sweep. JSON is printed as the roots finish, unless it can be copied from a saved sweep.
    pub fn printer(&self, is_saved: bool) -> fn(RootResult<'_, '_>) -> io::Result<Kept> {
        if is_saved || self.common.format() != Format::Json {
            return |RootResult(root)| Ok(Some(root.into_summary()));
        }
        self.console.expect_lines();
        |RootResult(root)| json::write_delivery(root).map(|()| None)
    }

    /// Prints what [`Self::printer`] has kept, and gives the statuses that the roots have among them.
    pub fn conclude(&self, sweep: Sweep<Kept>) -> Result<Vec<Status>, Error> {
        self.conclude_with(sweep, |report, saved| self.print(report, saved))
    }

    pub fn conclude_with(
        &self,
        Sweep(mut swept): Sweep<Kept>,
        print: impl FnOnce(&Report, Option<&Merged>) -> io::Result<()>,
    ) -> Result<Vec<Status>, Error> {
        swept.report.extend(swept.values.into_iter().flatten());
        print(&swept.report, swept.saved.as_ref())?;
        if self.repository.owns_process() {
            std::mem::forget(swept.report);
        }
        if let Some(sentence) = swept.other_releases {
            writeln!(self.console.err(), "{sentence}")?;
        }
        swept.error.map_or(Ok(swept.statuses), |error| Err(Error::Refused(error.into())))
    }

    /// JSON is printed only of a sweep that is `saved`, which has the plans.
    pub fn print(&self, report: &Report, saved: Option<&Merged>) -> io::Result<()> {
        let verbose = self.common.verbose;
        let threads = tfwave_run::thread_pool(self.common.jobs.unwrap_or_default()).map_err(io::Error::other)?;
        threads.install(|| match self.common.format() {
            Format::Json => saved.map_or(Ok(()), |saved| json::write_saved(&mut *self.console.out(), report, saved)),
            Format::Markdown => markdown::write(&mut *self.console.out(), report, verbose),
            Format::Html => html::write(&mut *self.console.out(), report, verbose),
            Format::Slack => slack::write(&mut *self.console.out(), report),
            Format::Text | Format::Mermaid | Format::Csv => self.console.print(|page| text::write_sweep(page, report)),
        })
    }
}
