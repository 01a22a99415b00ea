//! The table of `tfwave inventory`, and what kept roots out of it.

use std::io;

use tfwave_core::diagnostic::Diagnostic;
use tfwave_run::inventory::Inventory;
use tfwave_run::wording::{Count, Grouped};
use tfwave_run::{InventoryOf, InventoryOptions};

use super::diagnostics;
use super::page::{Ink, Page, Painted};
use super::table::{Align, Table};
use crate::inventory::Cell;
use crate::sharing;

/// How many roots are named as having the same diagnostic.
const NAMED: usize = 3;

/// The cells of each of a root's rows. `columns` are the paths of `--column`.
pub fn inventory_rows(inventory: &Inventory<'_, '_>, columns: &[String]) -> Vec<Vec<String>> {
    let root = || inventory.root.label();
    let given = |text: &Option<String>| text.clone().unwrap_or_default();
    let resources = inventory.resources.iter().map(|row| {
        let remark = if row.has_unknown_instances { " (instances unknown)" } else { "" };
        let values = columns.iter().map(|path| match Cell::of_column(row, path) {
            Cell::Empty => String::new(),
            Cell::Text(text) => text.into_owned(),
            Cell::Literal(literal) => literal,
        });
        let place = columns.is_empty().then(|| format!("{}:{}", row.place.filename, row.place.start.line));
        [root(), format!("{}{remark}", row.address)].into_iter().chain(values).chain(place).collect()
    });
    let modules = (inventory.modules.iter())
        .map(|row| vec![root(), row.address.clone(), row.source.clone(), given(&row.constraint), given(&row.version)]);
    let providers = (inventory.providers.iter())
        .map(|row| vec![root(), given(&row.module), row.source.clone(), given(&row.constraint), given(&row.version)]);
    resources.chain(modules).chain(providers).collect()
}

/// `roots` has what [`inventory_rows`] gave for each.
pub fn write_inventory(
    page: &mut Page<'_>,
    options: &InventoryOptions,
    roots: Vec<Vec<Vec<String>>>,
) -> io::Result<()> {
    let (titles, noun): (&[&str], _) = match options.of {
        InventoryOf::Resources if options.columns.is_empty() => (&["Root", "Address", "Declared in"], "resource"),
        InventoryOf::Resources => (&["Root", "Address"], "resource"),
        InventoryOf::Modules => (&["Root", "Address", "Source", "Constraint", "Version"], "module call"),
        InventoryOf::Providers => (&["Root", "Module", "Source", "Constraint", "Version"], "requirement"),
    };
    let rows = Count(roots.iter().map(Vec::len).sum(), noun);
    let with_rows = roots.iter().filter(|rows| !rows.is_empty()).count();
    let all = Count(roots.len(), "root");
    if with_rows > 0 {
        let titles = titles.iter().copied().chain(options.columns.iter().map(String::as_str));
        let mut table = Table::new(titles.map(|title| (title, Align::Left)));
        for cells in roots.into_iter().flatten() {
            table.row(cells.into_iter().map(|cell| Painted(Ink::Plain, cell)));
        }
        table.write(page)?;
    }
    page.paragraph();
    page.line(format_args!("{rows} in {} of {all}.", Grouped(with_rows)))
}

/// Each diagnostic with the name of its root. One that several roots have is shown once.
pub fn write_inventory_gaps<'g>(
    page: &mut Page<'_>,
    all: impl Iterator<Item = (&'g str, &'g Diagnostic)>,
) -> io::Result<()> {
    for same in sharing::group(all, |&(_, each)| (each.code, &each.detail)) {
        diagnostics::write_in_root(page, same[0].0, same[0].1)?;
        let mut roots: Vec<_> = same.iter().map(|&(root, _)| root.to_owned()).collect();
        roots.dedup();
        let roots = page.list(roots.into_iter(), NAMED);
        page.field("Roots", &roots)?;
    }
    Ok(())
}
