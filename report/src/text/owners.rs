//! The table of owners.

use std::io;

use tfwave_run::summary::Report;
use tfwave_run::wording::Grouped;

use super::page::{Ink, Page, Painted};
use super::table::{Align, Table};
use crate::owners;

/// How many roots a row names.
const LISTED: usize = 3;

pub fn write(page: &mut Page<'_>, report: &Report) -> io::Result<()> {
    let mut table = Table::new([("Owner", Align::Left), ("Roots", Align::Right), ("Need attention", Align::Left)]);
    let mut is_empty = true;
    for owned in owners::all(&report.summaries) {
        let roots = owned.needing_attention();
        if roots.is_empty() && !page.style.verbose {
            continue;
        }
        let names = page.list(roots.iter().map(|root| format!("{} ({})", root.name(), root.status.name())), LISTED);
        let cells = [owned.owner.to_owned(), Grouped(owned.roots.len()).to_string(), names];
        table.row(cells.map(|cell| Painted(Ink::Plain, cell)));
        is_empty = false;
    }
    if is_empty {
        return Ok(());
    }
    page.paragraph();
    table.write(page)
}
