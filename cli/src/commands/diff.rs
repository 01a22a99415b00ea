//! `tfwave diff`.

use std::path::PathBuf;

use clap::Args;
use tfwave_core::diagnostic::Code;
use tfwave_report::{html, json, markdown, text};
use tfwave_run::{DiffOptions, DiffStatus, Error};

use super::Context;
use crate::args::{Format, Variables};
use crate::exit::Exit;

/// Show what a branch changes in each root, with no provider, credentials or state
#[derive(Args)]
pub struct Diff {
    /// Compare the working tree with its merge base with this commit
    #[arg(value_name = "GIT_REF")]
    reference: String,
    /// Folders to search for roots [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    variables: Variables,
    /// Add a setting to each root's backend, or a file of them
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    backend_config: Vec<String>,
    /// Exit with 2 if any root is not the same
    #[arg(long)]
    detailed_exitcode: bool,
}

impl Diff {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let format = context.common.format();
        if !matches!(format, Format::Text | Format::Json | Format::Markdown | Format::Html) {
            return Err(Error::refused(Code::UnsupportedFormat, "This command prints text, JSON, Markdown or HTML."));
        }
        let options = DiffOptions { paths: self.paths.clone(), backend_config: self.backend_config.clone() };
        let diff = context.repository.diff(&self.reference, &options)?;
        match format {
            Format::Json => json::write_diff(&mut *context.console.out(), &diff)?,
            Format::Markdown => markdown::write_diff(&mut *context.console.out(), &diff, context.common.verbose)?,
            Format::Html => html::write_diff(&mut *context.console.out(), &diff)?,
            _ => context.console.print(|page| text::write_diff(page, &diff))?,
        }
        Ok(match diff.roots.iter().map(|root| root.status).min() {
            Some(DiffStatus::Error) => Exit::Failure,
            Some(status) if status != DiffStatus::Same && self.detailed_exitcode => Exit::Changes,
            _ => Exit::Success,
        })
    }
}
