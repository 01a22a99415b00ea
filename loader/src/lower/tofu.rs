//! What OpenTofu's language adds to Terraform's, and what it lacks.

use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{self, Dialect, ProviderName};

use super::lowerer::{Lowerer, Scope};
use crate::syntax::{Attribute, Block, Expr, Name, Step, StepKind};

impl<'a, 's> Lowerer<'a, 's> {
    pub fn is_tofu(&self) -> bool {
        self.dialect == Dialect::Tofu
    }

    /// Refuses what only the other dialect has, where nothing else would.
    pub fn check_dialect(&mut self) {
        let gathered = self.gathered;
        let encryption = gathered.settings.iter().flat_map(|settings| settings.body.blocks_named("encryption"));
        if !self.is_tofu() {
            return encryption.for_each(|block| self.refuse_foreign(block.name));
        }
        self.has_encryption = encryption.count() > 0;
        let arguments = [(&gathered.variables, "const"), (&gathered.outputs, "type")];
        for (blocks, name) in arguments {
            let set = blocks.iter().filter_map(|named| named.block.body.attribute(name));
            set.for_each(|attribute| self.refuse_foreign(attribute.name));
        }
        let actions = gathered.resources.iter().filter(|named| named.key[0] == "action");
        actions.for_each(|action| self.refuse_foreign(action.block.name));
    }

    fn refuse_foreign(&mut self, name: Name<'_>) {
        let (own, other) = if self.is_tofu() { ("OpenTofu", "terraform") } else { ("Terraform", "tofu") };
        let detail = format!(
            "{own} has no `{}` here. For a root that needs it, set `engine = \"{other}\"` in tfwave.toml.",
            name.text
        );
        self.report.error(name.span, Code::NotInThisDialect, detail);
    }

    /// The `enabled` in the `lifecycle` of a resource or module call.
    pub fn enabled(&self, block: &Block<'s>) -> Option<&'s Attribute<'s>> {
        self.is_tofu().then(|| block.body.blocks_named("lifecycle").next()?.body.attribute("enabled"))?
    }

    /// The name, alias and key in `aws.by_region[each.key]`.
    pub fn keyed_provider(&self, expr: &Expr<'s>) -> Option<(Name<'s>, &'s [Step<'s>], Expr<'s>)> {
        match self.is_tofu().then(|| self.unwrap_json(expr).ok()?.rooted())?? {
            (name, steps @ [_, Step { kind: StepKind::Index(key), .. }]) => Some((name, &steps[..1], Expr::clone(key))),
            _ => None,
        }
    }

    /// The key in `expr`, which names `provider`. Only a provider block with `for_each` takes one, and it needs one.
    pub fn provider_key(&mut self, expr: &Expr<'s>, provider: ProviderName<'a>, scope: Scope<'s>) -> Option<ir::Expr> {
        let alias = provider.alias.filter(|_| self.is_tofu())?;
        let blocks = &self.gathered.providers;
        let found = blocks.binary_search_by(|named| named.key[1..].cmp(&[provider.local_name, alias]));
        let is_repeated = found.is_ok_and(|at| blocks[at].block.body.attribute("for_each").is_some());
        let detail = match (is_repeated, self.keyed_provider(expr)) {
            (true, Some((.., key))) => return Some(self.within(scope, |this| this.expr(&key))),
            (false, None) => return None,
            (true, None) => "That provider block has `for_each`, so pick one instance, with a key in brackets.",
            (false, Some(_)) => "Only a provider block of this module that has `for_each` takes a key.",
        };
        self.report.error(expr.span, Code::InvalidProviderReference, detail);
        None
    }
}
