//! Results as text for a terminal or a log.

mod applied;
mod changes;
mod deferred;
mod diagnostics;
mod drift;
mod expansion;
mod listing;
mod overview;
mod page;
mod roots;
mod states;
mod table;

use std::collections::BTreeMap;
use std::io;

use tfwave_run::summary::{Report, Summary};
use tfwave_run::wording::{Count, Grouped};
use tfwave_run::{Kind, Prepared, Status};

pub use applied::write_applied;
pub(super) use deferred::{hop_remark, targets, title as deferred_title};
pub(super) use diagnostics::is_deferral;
pub use diagnostics::write_diagnostic;
pub use listing::{write_affected, write_roots};
use page::{Ink, Painted};
pub use page::{Page, Plain, Style};
use table::{Align, Table};

/// The report of `expand`, `plan` or `drift`.
pub fn write_sweep(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    let summaries = &report.summaries;
    overview::write_table(page, report)?;
    states::write_missing(page, summaries)?;
    diagnostics::write_all(page, summaries)?;
    deferred::write_all(page, summaries)?;
    match report.kind {
        Kind::Expand => expansion::write(page, summaries)?,
        Kind::Drift => {
            drift::write(page, report)?;
            changes::write(page, summaries, "Unapplied changes")?;
        }
        Kind::Plan | Kind::Destroy | Kind::RefreshOnly => changes::write(page, summaries, "Changes")?,
    }
    overview::write_conclusion(page, report)
}

/// The report of `explain`, on one root in each of its workspaces.
pub fn write_explained(page: &mut Page<'_>, summaries: &[Summary]) -> io::Result<()> {
    for summary in summaries {
        if summaries.len() > 1 {
            page.heading(&summary.name())?;
        }
        for shown in &summary.explained {
            page.paragraph();
            changes::write_value(page, &shown.value)?;
            if let Some(why) = &shown.why {
                page.field("unknown", deferred::because(why.cause))?;
                deferred::write_explanation(page, &summary.root, why)?;
            }
        }
        if summary.explained.is_empty() && summary.status != Status::Error {
            page.paragraph();
            page.line(format_args!("The address has no instances."))?;
        }
    }
    states::write_missing(page, summaries)?;
    diagnostics::write_all(page, summaries)?;
    deferred::write_notice(page, summaries)
}

/// The report of `init`.
pub fn write_prepared(page: &mut Page<'_>, roots: &[Prepared<'_>]) -> io::Result<()> {
    let mut users = BTreeMap::new();
    for provider in roots.iter().flat_map(|root| &root.providers) {
        *users.entry((&provider.source, &provider.version)).or_insert(0) += 1;
    }
    let mut table = Table::new([("Provider", Align::Left), ("Version", Align::Left), ("Roots", Align::Right)]);
    for ((source, version), &count) in &users {
        table.row(
            [source.to_string(), version.to_string(), Grouped(count).to_string()].map(|cell| Painted(Ink::Plain, cell)),
        );
    }
    if !users.is_empty() {
        table.write(page)?;
    }
    for Prepared { root, errors, .. } in roots {
        errors.iter().try_for_each(|error| diagnostics::write_in_root(page, &root.name, error))?;
    }
    page.paragraph();
    let ready = roots.iter().filter(|root| root.errors.is_empty()).count();
    page.line(format_args!("{} of {} ready.", Grouped(ready), Count(roots.len(), "root")))
}
