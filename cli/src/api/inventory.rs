//! The inventory of a repository.

use std::io;

use serde_json::Value as Json;
use tfwave_core::diagnostic::{Diagnostic, Place};
use tfwave_core::value::Value;
use tfwave_run::inventory::{Inventory, ModuleRow, ProviderRow, ResourceRow};
use tfwave_run::summary::Redacted;
use tfwave_run::{Error, InventoryOptions, Purpose, Selection};

use super::Repository;

impl Repository<'_> {
    /// Lists each root's resources, module calls or providers, with no provider, credentials or state.
    ///
    /// `each` is called on several threads at once. What it returns is kept, in root order.
    ///
    /// ```
    /// # use tfwave::{InventoryOptions, Repository, Selection};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path();
    /// std::fs::write(path.join("main.tf"), r#"resource "aws_db_instance" "orders" { storage_encrypted = 1 > 2 }"#)?;
    /// let options = InventoryOptions { types: vec!["aws_db_instance".into()], ..Default::default() };
    /// let roots = Repository::open(path)?.inventory(&Selection::default(), &options, |root| {
    ///     let exposed = root.resources().filter(|resource| resource.values()["storage_encrypted"] != true);
    ///     Ok(exposed.map(|resource| resource.address().to_owned()).collect::<Vec<_>>())
    /// })?;
    /// assert_eq!(roots, [["aws_db_instance.orders"]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn inventory<T: Send>(
        &self,
        selection: &Selection,
        options: &InventoryOptions,
        each: impl Fn(RootInventory<'_, '_>) -> io::Result<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.session_with_lines(Purpose::Expand, |session, lines| {
            session.inventory(selection, options, lines, |root| each(RootInventory(root)))
        })
    }
}

/// The rows of one root. Only the kind that [`InventoryOptions::of`] asks for has any.
pub struct RootInventory<'r, 'a>(pub(crate) Inventory<'r, 'a>);

impl RootInventory<'_, '_> {
    /// The path of the root's folder, from the folder that was opened.
    pub fn name(&self) -> &str {
        &self.0.root.name
    }

    /// `default`, unless another workspace was chosen.
    pub fn workspace(&self) -> &str {
        &self.0.root.workspace
    }

    /// The errors of a root that failed and so has no rows, or a warning for each part that could not be seen.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    /// The instances of its managed resources, in address order.
    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        self.0.resources.iter().map(Resource)
    }

    /// Its module calls, at any depth.
    pub fn modules(&self) -> &[ModuleRow] {
        &self.0.modules
    }

    /// The providers that each of its modules requires.
    pub fn providers(&self) -> &[ProviderRow] {
        &self.0.providers
    }
}

/// One instance of a managed resource, or a block whose instances are unknown.
#[derive(Clone, Copy)]
pub struct Resource<'r>(&'r ResourceRow<'r, 'r>);

impl<'r> Resource<'r> {
    /// Such as `module.net.aws_subnet.private["a"]`.
    pub fn address(self) -> &'r str {
        &self.0.address
    }

    /// Such as `aws_subnet`.
    pub fn resource_type(self) -> &'r str {
        self.0.type_name
    }

    /// Where its block is.
    pub fn place(self) -> &'r Place {
        self.0.place
    }

    /// Whether this stands for a whole block, which may turn out to have any number of instances.
    pub fn has_unknown_instances(self) -> bool {
        self.0.has_unknown_instances
    }

    /// The arguments and blocks that are set, or the columns that were asked for. Null stands in place of each part
    /// that is sensitive or unknown.
    pub fn values(self) -> Json {
        serde_json::to_value(Redacted(self.0.values)).unwrap_or_default()
    }

    /// Whether some part of the argument, block or column `name` is unknown.
    pub fn is_unknown(self, name: &str) -> bool {
        self.0.values.as_record().and_then(|values| values.get(name)).is_some_and(Value::holds_unknown)
    }
}
