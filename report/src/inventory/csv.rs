//! CSV, in which no text becomes a spreadsheet's formula.

use std::io::{self, Write};

use tfwave_core::diagnostic::Place;
use tfwave_run::inventory::Inventory;
use tfwave_run::summary::Redacted;
use tfwave_run::{InventoryOf, InventoryOptions};

use super::Cell;
use crate::json::Mask;

/// What makes a spreadsheet read a cell as a formula. Some take the full-width forms for the same.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn write_csv_header(out: &mut dyn Write, options: &InventoryOptions) -> io::Result<()> {
    let own: &[&str] = match options.of {
        InventoryOf::Resources if options.columns.is_empty() => {
            &["address", "type", "instances_unknown", "values", "unknown", "sensitive"]
        }
        InventoryOf::Resources => &["address", "type", "instances_unknown"],
        InventoryOf::Modules => &["address", "source", "constraint", "version"],
        InventoryOf::Providers => &["name", "source", "constraint", "version", "locked"],
    };
    let titles = ["root", "workspace", "module", "file", "line"].iter().chain(own).copied();
    write_record(out, titles.chain(options.columns.iter().map(String::as_str)).map(text))
}

/// `columns` are the paths of `--column`.
pub fn write_csv(inventory: &mut Inventory<'_, '_>, columns: &[String]) -> io::Result<()> {
    let root = inventory.root;
    let mut write = |module: &Option<String>, place: &Place, own: Vec<Cell<'_>>| {
        let line = Cell::Literal(place.start.line.to_string());
        let common = [text(&root.name), text(&root.workspace), optional(module), text(&place.filename), line];
        write_record(inventory.lines, common.into_iter().chain(own))
    };
    for row in &inventory.resources {
        let mut own =
            vec![text(&row.address), text(row.type_name), Cell::Literal(row.has_unknown_instances.to_string())];
        own.extend(columns.iter().map(|path| Cell::of_column(row, path)));
        if columns.is_empty() {
            own.push(Cell::json(Redacted(row.values)));
            own.extend([Mask::unknown(row.values), Mask::sensitive(row.values)].map(Cell::json));
        }
        write(&row.module, row.place, own)?;
    }
    for row in &inventory.modules {
        write(
            &row.module,
            &row.place,
            vec![text(&row.address), text(&row.source), optional(&row.constraint), optional(&row.version)],
        )?;
    }
    for row in &inventory.providers {
        let locked = Cell::Literal(row.is_locked.to_string());
        write(
            &row.module,
            &row.place,
            vec![text(&row.name), text(&row.source), optional(&row.constraint), optional(&row.version), locked],
        )?;
    }
    Ok(())
}

fn text(text: &str) -> Cell<'_> {
    Cell::Text(text.into())
}

fn optional(given: &Option<String>) -> Cell<'_> {
    given.as_deref().map_or(Cell::Empty, text)
}

/// Text is always in quotes, which also tells an empty one from null.
fn write_record<'t>(out: &mut dyn Write, cells: impl Iterator<Item = Cell<'t>>) -> io::Result<()> {
    let field = |cell| match cell {
        Cell::Empty => String::new(),
        Cell::Literal(literal) => literal,
        Cell::Text(text) => {
            let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(FORMULA_STARTS);
            format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
        }
    };
    out.write_all((cells.map(field).collect::<Vec<_>>().join(",") + "\n").as_bytes())
}
