//! Results as text for a terminal or a log.

mod applied;
mod cards;
mod deferred;
mod diagnostics;
mod diff;
mod expansion;
mod inventory;
mod listing;
mod overview;
mod owners;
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
pub use diagnostics::write_diagnostic;
pub use diff::write_diff;
pub use inventory::{inventory_rows, write_inventory, write_inventory_gaps};
pub use listing::{write_affected, write_roots};
pub(super) use page::shortened;
use page::{Ink, Painted};
pub use page::{Page, Plain, Style};
use table::{Align, Table};

use crate::cards::Topic;
use crate::{deferral, losses};

/// With more roots than this, their table is too long to stand before the errors.
const SHORT_TABLE: usize = 10;

/// The report of `expand`, `plan` or `drift`. The totals are also at the end, which is what a terminal shows.
pub fn write_sweep(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    let summaries = &report.summaries;
    let write_failures = |page: &mut Page<'_>| {
        diagnostics::write_errors(page, summaries)?;
        cards::write_list(page, report, Topic::Denied)
    };
    let write_tables = |page: &mut Page<'_>| {
        overview::write_table(page, report)?;
        owners::write(page, report)?;
        states::write_missing(page, summaries)
    };
    let losses = losses::cards(report);
    if losses.is_empty() && summaries.len() <= SHORT_TABLE {
        write_tables(page)?;
        write_failures(page)?;
    } else {
        overview::write_totals(page, report)?;
        cards::write_losses(page, report, &losses)?;
        write_failures(page)?;
        page.heading("Roots")?;
        write_tables(page)?;
    }
    cards::write_list(page, report, Topic::Chosen)?;
    cards::write_list(page, report, Topic::PolicyWarning)?;
    diagnostics::write_warnings(page, summaries)?;
    deferred::write_all(page, summaries)?;
    if report.kind == Kind::Expand {
        expansion::write(page, summaries)?;
    }
    cards::write_under_roots(page, report, Topic::NewDrift)?;
    cards::write_under_roots(page, report, Topic::Drift)?;
    cards::write_list(page, report, Topic::Unchecked)?;
    cards::write_list(page, report, Topic::Resolved)?;
    cards::write_under_roots(page, report, Topic::Change)?;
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
            cards::write_value(page, &shown.value)?;
            if let Some(why) = &shown.why {
                page.field("unknown", deferral::because(why.cause))?;
                deferred::write_explanation(page, &summary.root, why)?;
            }
        }
        if summary.explained.is_empty() && summary.status != Status::Error {
            page.paragraph();
            page.line(format_args!("The address has no instances."))?;
        }
    }
    states::write_missing(page, summaries)?;
    diagnostics::write_errors(page, summaries)?;
    diagnostics::write_warnings(page, summaries)?;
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
