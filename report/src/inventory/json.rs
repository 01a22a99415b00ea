//! A line of JSON for each row.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use tfwave_run::inventory::Inventory;
use tfwave_run::summary::Redacted;

use crate::json::{FORMAT_VERSION, Mask, RangeJson};

#[derive(Serialize)]
struct Line<'a, R> {
    format_version: &'static str,
    root: &'a str,
    workspace: &'a str,
    #[serde(flatten)]
    row: R,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Row<'r, 'a> {
    Resource {
        address: &'r str,
        r#type: &'r str,
        module: Option<&'r str>,
        range: RangeJson<'r>,
        instances_unknown: bool,
        values: Redacted<'a>,
        unknown: Mask<'a>,
        sensitive: Mask<'a>,
    },
    Module {
        address: &'r str,
        module: Option<&'r str>,
        range: RangeJson<'r>,
        source: &'r str,
        constraint: Option<&'r str>,
        version: Option<&'r str>,
    },
    Provider {
        name: &'r str,
        module: Option<&'r str>,
        range: RangeJson<'r>,
        source: &'r str,
        constraint: Option<&'r str>,
        version: Option<&'r str>,
        locked: bool,
    },
}

pub fn write_json(inventory: &mut Inventory<'_, '_>) -> io::Result<()> {
    let resources = inventory.resources.iter().map(|row| Row::Resource {
        address: &row.address,
        r#type: row.type_name,
        module: row.module.as_deref(),
        range: RangeJson::new(row.place),
        instances_unknown: row.has_unknown_instances,
        values: Redacted(row.values),
        unknown: Mask::unknown(row.values),
        sensitive: Mask::sensitive(row.values),
    });
    let modules = inventory.modules.iter().map(|row| Row::Module {
        address: &row.address,
        module: row.module.as_deref(),
        range: RangeJson::new(&row.place),
        source: &row.source,
        constraint: row.constraint.as_deref(),
        version: row.version.as_deref(),
    });
    let providers = inventory.providers.iter().map(|row| Row::Provider {
        name: &row.name,
        module: row.module.as_deref(),
        range: RangeJson::new(&row.place),
        source: &row.source,
        constraint: row.constraint.as_deref(),
        version: row.version.as_deref(),
        locked: row.is_locked,
    });
    let root = inventory.root;
    let mut out = BufWriter::with_capacity(64 << 10, &mut *inventory.lines);
    for row in resources.chain(modules).chain(providers) {
        let line = Line { format_version: FORMAT_VERSION, root: &root.name, workspace: &root.workspace, row };
        serde_json::to_writer(&mut out, &line)?;
        out.write_all(b"\n")?;
    }
    out.into_inner().map(drop).map_err(Into::into)
}
