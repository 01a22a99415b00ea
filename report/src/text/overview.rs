//! The table of roots, and the sentences that sum a report up.

use std::io;

use tfwave_run::Status;
use tfwave_run::summary::{Report, Tally, Totals};
use tfwave_run::wording::{Count, Grouped};

use super::page::{Ink, Page, Painted};
use super::table::{Align, Table};
use crate::overview::{self, sum};

/// Up to this many roots, each has a row.
const ALL_ROWS: usize = 40;

/// With more, this many of each status that needs attention do.
const ROWS_OF_A_STATUS: usize = 10;

fn tally_ink(tally: Tally) -> Ink {
    match tally {
        Tally::Instances | Tally::Outputs | Tally::Ignored => Ink::Plain,
        Tally::Add | Tally::Resolved => Ink::Good,
        Tally::Change | Tally::Drift | Tally::Unchecked | Tally::Deferred => Ink::Warning,
        Tally::Replace | Tally::Destroy | Tally::New | Tally::FailedChecks => Ink::Bad,
        Tally::Import | Tally::Move | Tally::Forget | Tally::Read | Tally::Invoke => Ink::Notice,
    }
}

fn status_ink(status: Status) -> Ink {
    match status {
        Status::Error | Status::Denied => Ink::Bad,
        Status::Deferred | Status::Partial | Status::Drifted => Ink::Warning,
        Status::Changes => Ink::Notice,
        Status::Complete | Status::Clean => Ink::Good,
    }
}

pub fn write_table(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    let summaries = &report.summaries;
    let columns = overview::columns(report);
    if summaries.is_empty() {
        return Ok(());
    }
    let numbers = columns.iter().map(|&tally| (overview::title(tally), Align::Right));
    let mut table = Table::new([("Root", Align::Left), ("Status", Align::Left)].into_iter().chain(numbers));
    let mut add_row = |name: Painted<String>, status: Option<Status>, totals: Totals| {
        let numbers = columns.iter().map(|&tally| match totals.get(tally) {
            // Nothing is known of a failed root, which is not the same as nothing to do.
            0 if status == Some(Status::Error) => Painted(Ink::Faint, "?".to_owned()),
            0 => Painted(Ink::Faint, "-".to_owned()),
            count => Painted(tally_ink(tally), Grouped(count).to_string()),
        });
        let status = Painted(status.map_or(Ink::Plain, status_ink), status.map_or("", Status::name).to_owned());
        table.row([name, status].into_iter().chain(numbers));
    };

    let lists_all = page.room_for(summaries.len(), ALL_ROWS) == summaries.len();
    for group in if lists_all { vec![summaries.iter().collect()] } else { overview::by_status(report) } {
        let usual = if overview::is_quiet(group[0]) { 0 } else { ROWS_OF_A_STATUS };
        let (listed, rest) = group.split_at(if lists_all { group.len() } else { page.room_for(group.len(), usual) });
        for summary in listed {
            add_row(Painted(Ink::Plain, summary.name()), Some(summary.status), summary.totals);
        }
        if let Some(first) = rest.first() {
            let name = format!("({})", Count(rest.len(), if listed.is_empty() { "root" } else { "more root" }));
            add_row(Painted(Ink::Faint, name), Some(first.status), sum(rest.iter().copied()));
        }
    }
    if summaries.len() > 1 {
        add_row(Painted(Ink::Strong, "Total".to_owned()), None, sum(summaries));
    }
    table.write(page)
}

pub fn write_conclusion(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    page.paragraph();
    if page.is_abridged() {
        page.line(format_args!("{}", page.paint(Ink::Faint, "Some lists are cut short; --verbose shows them whole.")))?;
    }
    write_totals(page, report)
}

pub fn write_totals(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    let statuses = overview::by_status(report).into_iter().map(|group| {
        let status = group[0].status;
        page.paint(status_ink(status), &overview::status_phrase(status, group.len())).to_string()
    });
    let statuses = statuses.collect::<Vec<_>>().join(", ");
    let roots = format!("{}{}", Count(report.summaries.len(), "root"), overview::scope(report));
    let colon = if statuses.is_empty() { "" } else { ": " };
    page.line(format_args!("{}{colon}{statuses}.", page.paint(Ink::Strong, &roots)))?;
    for (label, sentence) in overview::sentences(report) {
        page.line(format_args!("{}: {sentence}", page.paint(Ink::Strong, label)))?;
    }
    Ok(())
}
