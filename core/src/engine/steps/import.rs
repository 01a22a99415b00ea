//! `import` blocks: which instances they name, and how the provider finds each object.

use crate::address::{InstanceAddress, Key, ModuleStep};
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::{Chunk, Lane};
use crate::engine::{Detail, ImportRequest};
use crate::eval::Items;
use crate::ir::{Dialect, Expr, Import, Locator};
use crate::job::Goal;
use crate::provider::ImportKey;
use crate::value::{Cause, Type, Value};

impl<'a> Chunk<'_, 'a> {
    pub(super) fn import(&self, import: &'a Import<'a>) -> Detail<'a> {
        let requests: Vec<_> = self
            .import_items(import)
            .into_iter()
            .filter_map(|each| Chunk { lanes: &[Lane { each, ..self.lanes[0] }], ..*self }.import_request(import))
            .collect();
        Detail::Imports(self.arena.slice(&requests))
    }

    /// `each.key` and `each.value` for each import that the block asks for.
    fn import_items(&self, import: &Import<'a>) -> Vec<[Value<'a>; 2]> {
        let Some(expr) = import.for_each else { return vec![[Value::NULL; 2]] };
        match self.known(expr) {
            Some(collection) if collection.as_items().is_some() || collection.as_record().is_some() => {
                Items::entries(collection).collect()
            }
            Some(other) => {
                self.refuse(expr, format!("for_each needs a collection, but this is {}.", other.kind_name()));
                Vec::new()
            }
            None => vec![[Value::DYNAMIC; 2]; usize::from(self.cohort.validating)],
        }
    }

    fn import_request(&self, import: &'a Import<'a>) -> Option<ImportRequest<'a>> {
        let key_of = |expr: Option<Expr>| match expr {
            Some(expr) => Key::of(self.known(expr)?).or_else(|| {
                self.refuse(expr, "An instance key must be a string or a whole number.".to_owned());
                None
            }),
            None => Some(Key::None),
        };
        let steps = import.to_module.iter().map(|&(name, key)| Some(ModuleStep { name, key: key_of(key)? }));
        let module = self.arena.slice(&steps.collect::<Option<Vec<_>>>()?);
        let to = InstanceAddress { module, resource: &import.to_resource, key: key_of(import.to_key)? };
        let (Locator::Id(expr) | Locator::Identity(expr)) = import.locator;
        let given = self.evaluate(expr).get(0);
        // Terraform lets an id be sensitive, though its plan then holds that id.
        let may_be_sensitive = self.module.declared.dialect == Dialect::Terraform;
        let plain = if may_be_sensitive && !given.marks().is_ephemeral() { given.bare() } else { given };
        let key = match (self.require_known(expr, plain, |value| !value.holds_unknown()), import.locator) {
            // `expand` needs only the fact that the instance is imported.
            (None, _) if self.cohort.options.goal == Goal::Expand => ImportKey::Id(""),
            (None, _) => return None,
            (Some(identity), Locator::Identity(_)) => ImportKey::Identity(self.arena.unmark_deep(identity)),
            (Some(id), Locator::Id(_)) => match self.arena.convert(id, &Type::String) {
                Ok(Value::Str(id)) if !id.is_empty() => ImportKey::Id(id),
                _ => {
                    self.refuse(expr, "An import's id must be a string that is not empty.".to_owned());
                    return None;
                }
            },
        };
        Some(ImportRequest { to, key, given, span: import.to_span })
    }

    /// The unmarked value of `expr`, which an import needs while planning.
    fn known(&self, expr: Expr) -> Option<Value<'a>> {
        self.require_known(expr, self.evaluate(expr).get(0), Value::is_known)
    }

    fn require_known(&self, expr: Expr, value: Value<'a>, is_known: impl Fn(Value<'a>) -> bool) -> Option<Value<'a>> {
        self.live_lanes().next()?;
        // `expand` reads no state, which may well hold what is unknown to it.
        let is_final = !self.cohort.validating && self.cohort.options.goal != Goal::Expand;
        if !value.marks().is_empty() {
            self.refuse(expr, "This shows in the plan, so it cannot be sensitive or ephemeral.".to_owned());
        } else if is_known(value) {
            return Some(value);
        } else if is_final && self.cohort.graph.cause_of(value) == Cause::Apply {
            self.refuse(expr, "This is unknown until apply, but an import happens while planning.".to_owned());
        }
        None
    }

    fn refuse(&self, expr: Expr, detail: String) {
        self.fail(0, self.module.code.span(expr), &EvalError::new(Code::InvalidImport, detail));
    }
}
