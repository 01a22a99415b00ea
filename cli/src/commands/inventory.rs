//! `tfwave inventory`.

use clap::{Args, ValueEnum};
use tfwave_core::diagnostic::Code;
use tfwave_report::{inventory, text};
use tfwave_run::{Error, InventoryOf, InventoryOptions};

use super::Context;
use crate::api::RootInventory;
use crate::args::{Format, Selecting, Variables};
use crate::exit::Exit;

/// List every resource with its values, or every module call or provider, with no credentials or state
#[derive(Args)]
pub struct Inventory {
    #[command(flatten)]
    selecting: Selecting,
    #[command(flatten)]
    variables: Variables,
    /// What a row stands for
    #[arg(long, default_value = "resources")]
    of: Of,
    /// Keep only the resources of this type, or the modules or providers of this source. `*` matches any text
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,
    /// Show this value of each resource, such as tags.Name, in place of them all
    #[arg(long = "column", value_name = "PATH")]
    columns: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Of {
    Resources,
    Modules,
    Providers,
}

impl Inventory {
    pub(super) fn run(&self, context: &Context<'_, '_>) -> Result<Exit, Error> {
        let of = match self.of {
            Of::Resources => InventoryOf::Resources,
            Of::Modules => InventoryOf::Modules,
            Of::Providers => InventoryOf::Providers,
        };
        let options = InventoryOptions { of, types: self.types.clone(), columns: self.columns.clone() };
        let format = context.common.format();
        match format {
            Format::Text => {}
            Format::Json => context.console.expect_lines(),
            Format::Csv => {
                context.console.expect_lines();
                inventory::write_csv_header(&mut *context.console.out(), &options)?;
            }
            _ => return Err(Error::refused(Code::UnsupportedFormat, "This command prints text, JSON or CSV.")),
        }
        let roots =
            context.repository.inventory(&self.selecting.to_selection(), &options, |RootInventory(mut root)| {
                let mut rows = Vec::new();
                match format {
                    Format::Json => inventory::write_json(&mut root)?,
                    Format::Csv => inventory::write_csv(&mut root, &options.columns)?,
                    _ => rows = text::inventory_rows(&root, &options.columns),
                }
                Ok((rows, (root.root.name.clone(), root.diagnostics)))
            })?;
        let (rows, gaps): (Vec<_>, Vec<_>) = roots.into_iter().unzip();
        if format == Format::Text {
            context.console.print(|page| text::write_inventory(page, &options, rows))?;
        }
        let gaps = || gaps.iter().flat_map(|(root, all)| all.iter().map(move |each| (&**root, each)));
        context.console.out().flush()?;
        context.console.tell(|page| text::write_inventory_gaps(page, gaps()))?;
        Ok(Exit::success_if(!gaps().any(|(_, diagnostic)| diagnostic.is_error())))
    }
}
