//! A row for each instance of a managed resource.

use tfwave_core::address::Address;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Place;
use tfwave_core::value::{Marks, Number, Value};
use tfwave_terragrunt::Secrets;

use super::column::Column;
use super::{Filter, Inventory};
use crate::status::Status;
use crate::sweep::FinishedRoot;

/// One instance, or a block whose instances are unknown.
pub struct ResourceRow<'r, 'a> {
    pub address: String,
    pub type_name: &'a str,
    /// The address of the module instance, unless that is the root.
    pub module: Option<String>,
    pub place: &'r Place,
    pub has_unknown_instances: bool,
    /// An object: of the arguments and blocks that are set, or of the columns by their paths. Every secret is marked.
    pub values: Value<'a>,
}

impl<'r, 'a> Inventory<'r, 'a> {
    pub(super) fn add_resources(&mut self, root: &'r FinishedRoot<'_, 'a>, filter: &Filter, columns: &[Column<'_>]) {
        let Some(job) = root.job.filter(|_| root.status != Status::Error) else {
            return self.diagnostics.extend(root.outcome.diagnostics.iter().filter(|it| it.is_error()).cloned());
        };
        self.warn_of_unseen_parts(job.tree, root.gaps);
        let arena = &root.arenas.lend();
        let shown = |text: String| root.secrets.map(|secrets| secrets.hide(&text).into_owned()).unwrap_or(text);
        for instance in root.outcome.configured.iter().filter(|it| filter.admits(&[it.address.resource.type_name])) {
            let address = instance.address;
            let mut values = instance.values;
            if let Some(secrets) = root.secrets {
                values = mark_decrypted(arena, secrets, values);
            }
            if !columns.is_empty() {
                let picked = columns.iter().map(|column| (arena.str(column.path), column.pick(arena, values)));
                values = arena.object_from(arena.collect(picked));
            }
            let module = Address { module: address.module, resource: None };
            self.resources.push(ResourceRow {
                address: shown(address.to_string()),
                type_name: address.resource.type_name,
                module: (!address.module.is_empty()).then(|| shown(module.to_string())),
                place: &instance.place,
                has_unknown_instances: instance.has_unknown_instances,
                values,
            });
        }
    }
}

/// What a Terragrunt unit has decrypted is a secret, whether or not its module calls it sensitive.
fn mark_decrypted<'a>(arena: &Arena<'a>, secrets: &Secrets, value: Value<'a>) -> Value<'a> {
    let is_secret = |text: &str| [text, &format!("{text:?}")].into_iter().any(|form| secrets.hide(form) != form);
    let reveals = match value {
        Value::Str(text) => is_secret(text),
        Value::Map(record) | Value::Object(record) => record.keys.iter().any(|key| is_secret(key)),
        _ => Number::of(value).is_some_and(|number| is_secret(&number.to_string())),
    };
    match value {
        _ if reveals => arena.mark(value, Marks::SENSITIVE),
        Value::Marked(_) => value,
        _ if value.children().is_empty() => value,
        _ => arena.map_children(value, |child| mark_decrypted(arena, secrets, child)),
    }
}
