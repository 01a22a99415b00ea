//! A row for each `module` block.

use tfwave_core::diagnostic::Place;
use tfwave_fetch::module::Source;
use tfwave_loader::Loaded;
use tfwave_terragrunt::UnitRun;

use super::{Filter, Inventory, module_address, walk};

/// One `module` block, however many instances it has, or the `source` of a Terragrunt unit.
#[derive(Clone, Debug)]
pub struct ModuleRow {
    /// Such as `module.net.module.subnets`, or `terraform.source` for a unit's own module.
    pub address: String,
    /// The address of the module that makes the call, unless that is the root.
    pub module: Option<String>,
    /// As it was written, but without any credentials.
    pub source: String,
    /// The `version` argument.
    pub constraint: Option<String>,
    /// The release that the constraint led to, or the `ref` of a git source.
    pub version: Option<String>,
    /// Where the call is.
    pub place: Place,
}

impl Inventory<'_, '_> {
    pub(super) fn add_modules(&mut self, loaded: &Loaded<'_>, filter: &Filter) {
        let row = |address, module, source: &str, place| ModuleRow {
            address,
            module,
            source: Source::without_credentials(source),
            constraint: None,
            version: Source::pinned_version(source).map(str::to_owned),
            place,
        };
        let unit = UnitRun::of(loaded);
        if let Some((source, place)) = unit.as_ref().and_then(|unit| unit.source.as_ref()) {
            self.modules.push(row("terraform.source".to_owned(), None, source, place.clone()));
        }
        walk(loaded.tree, &mut Vec::new(), &mut |tree, calls| {
            for (call, child) in tree.module.declared.calls.rows.iter().zip(tree.children.rows) {
                let path = [calls, &[call.name]].concat();
                let remote = loaded.remote_call(&path.join("."));
                let source = remote.map(|remote| remote.source).or(child.ok().map(|child| child.source));
                let address = module_address(&path).unwrap_or_default();
                let mut row = row(address, module_address(calls), source.unwrap_or_default(), tree.place(call.span));
                if let Some(remote) = remote {
                    row.constraint = remote.constraint.map(str::to_owned);
                    row.version = remote.release.map(str::to_owned).or(row.version);
                }
                self.modules.push(row);
            }
        });
        if let Some(unit) = &unit {
            for row in &mut self.modules {
                row.source = unit.secrets.hide(&row.source).into_owned();
            }
        }
        self.modules.retain(|row| filter.admits(&[&row.source]));
    }
}
