//! `moved`, `removed` and `import` blocks.

use hashbrown::HashSet;
use tfwave_core::address::{Address, Key, Mode};
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{self, Import, Locator, Move, Op, ProviderName, Removal};
use tfwave_core::value::Value;

use super::constant::static_reference;
use super::lowerer::{Lowerer, Scope};
use crate::syntax::{Block, Expr, Parsed, SourceError, StepKind};

/// Each name in an address, with the key that follows it.
type Parts<'s> = Vec<(&'s str, Option<&'s Expr<'s>>)>;

fn invalid_address(expr: &Expr<'_>) -> Box<SourceError> {
    let detail = "This must be the address of a resource or a module, such as `aws_vpc.main` or `module.network`.";
    SourceError::new(expr.span, Code::InvalidAddress, detail)
}

fn parts_of<'s>(expr: &Expr<'s>) -> Parsed<Parts<'s>> {
    let (root, steps) = expr.rooted().ok_or_else(|| invalid_address(expr))?;
    let mut parts = vec![(root.text, None)];
    for step in steps {
        match (step.kind, parts.last_mut()) {
            (StepKind::Attribute(name), _) => parts.push((name, None)),
            (StepKind::Index(key), Some((_, slot @ None))) => *slot = Some(key),
            _ => return Err(invalid_address(expr)),
        }
    }
    Ok(parts)
}

impl<'a, 's> Lowerer<'a, 's> {
    /// The address that `expr` spells. A key that is not a literal reads as the empty string.
    fn address_of(&mut self, expr: &Expr<'s>, parts: &Parts<'s>) -> Parsed<Address<'a>> {
        let mut resolved = Vec::with_capacity(parts.len());
        for &(name, key) in parts {
            let key = match key.map(|key| (key, self.literal(key))) {
                None => Key::None,
                Some((_, Value::Int(index))) => Key::Index(index),
                Some((_, Value::Str(name))) => Key::Name(name),
                Some((key, _)) if !key.is_literal() => Key::Name(""),
                Some((key, _)) => {
                    return Err(SourceError::new(
                        key.span,
                        Code::InvalidAddress,
                        "A key is a whole number or a string.",
                    ));
                }
            };
            resolved.push((self.arena.str(name), key));
        }
        Address::from_parts(self.arena, &resolved).ok_or_else(|| invalid_address(expr))
    }

    fn address_argument(&mut self, block: &Block<'s>, name: &str) -> Option<Address<'a>> {
        let expr = self.report.required(block, name)?;
        let address = self.unwrap_json(expr).and_then(|expr| {
            static_reference(&expr)?;
            self.address_of(&expr, &parts_of(&expr)?)
        });
        self.report.ok(address)
    }

    pub fn moved(&mut self, block: &Block<'s>) -> Option<Move<'a>> {
        self.report.allow_only(block, &["from", "to"], &[]);
        let (from, to) = self.address_argument(block, "from").zip(self.address_argument(block, "to"))?;
        if from.resource.is_some() != to.resource.is_some() {
            let detail = "`from` and `to` must both be resources, or both be modules.";
            self.report.error(block.header, Code::InvalidMove, detail);
        }
        Some(Move { span: block.header, from, to })
    }

    pub fn removed(&mut self, block: &Block<'s>) -> Option<Removal<'a>> {
        self.report.allow_only(block, &["from"], &["lifecycle", "connection", "provisioner"]);
        let (from, from_span) = (self.address_argument(block, "from")?, block.body.value("from")?.span);
        if from.module.iter().map(|step| step.key).chain(from.resource.map(|(_, key)| key)).any(|key| key != Key::None)
        {
            let detail = "A `removed` block names a whole resource or module. Leave out the instance keys.";
            self.report.error(from_span, Code::InvalidAddress, detail);
        }
        if from.resource.is_some_and(|(resource, _)| resource.mode != Mode::Managed) {
            let detail = "Only a managed resource or a module needs a `removed` block. Delete this one.";
            self.report.error(from_span, Code::InvalidAddress, detail);
        }
        let destroy = self.report.single(block, "lifecycle").and_then(|lifecycle| {
            self.report.allow_only(lifecycle, &["destroy"], &[]);
            self.flag(lifecycle, "destroy")
        });
        // The keys are those of whatever instances the state holds.
        let (connection, provisioners) =
            self.provisioners(block, Scope { has_count: true, has_each: true, ..Scope::MODULE });
        for (provisioner, written) in provisioners.iter().zip(block.body.blocks_named("provisioner")) {
            if !provisioner.on_destroy || from.resource.is_none() {
                let detail = "In a `removed` block, a provisioner needs `when = destroy`, and a resource in `from`.";
                self.report.error(written.header, Code::InvalidProvisioner, detail);
            }
        }
        Some(Removal {
            span: block.header,
            from,
            destroy: destroy.unwrap_or(!self.is_tofu()),
            connection,
            provisioners,
        })
    }

    pub fn imports(&mut self) -> &'a [Import<'a>] {
        let blocks = &self.gathered.imports;
        let mut targets = HashSet::new();
        self.each(blocks, |this, block| this.import(block, &mut targets))
    }

    /// `targets` holds the literal addresses of the imports so far.
    fn import(&mut self, block: &Block<'s>, targets: &mut HashSet<Address<'a>>) -> Option<Import<'a>> {
        self.report.allow_only(block, &["to", "id", "identity", "for_each", "provider"], &[]);
        let to = self.report.required(block, "to")?;
        let target = self.unwrap_json(to).and_then(|to| {
            let parts = parts_of(&to)?;
            Ok((self.address_of(&to, &parts)?, parts))
        });
        let (address, parts) = self.report.ok(target)?;
        let Some((to_resource, _)) = address.resource.filter(|(resource, _)| resource.mode == Mode::Managed) else {
            self.report.error(to.span, Code::InvalidAddress, "Only a managed resource can be imported.");
            return None;
        };
        if parts.iter().filter_map(|(_, key)| *key).all(Expr::is_literal) && !targets.insert(address) {
            self.report.error(to.span, Code::DuplicateImport, format!("Another block already imports `{address}`."));
        }
        let provider = block.body.value("provider").and_then(|expr| self.import_provider(expr, address));
        let for_each = block.body.value("for_each").map(|expr| self.expr(expr));
        self.within(Scope { has_each: for_each.is_some(), ..Scope::MODULE }, |this| {
            let calls = address.module.iter().zip(parts.iter().skip(1).step_by(2));
            Some(Import {
                span: block.header,
                for_each,
                to_span: to.span,
                to_module: this
                    .each(calls, |this, (step, (_, key))| Some((step.name, key.map(|key| this.import_key(key))))),
                to_resource,
                to_key: parts.last().and_then(|(_, key)| *key).map(|key| this.import_key(key)),
                locator: this.locator(block)?,
                provider,
            })
        })
    }

    /// Only OpenTofu lets a key in an import's target read more than `each`.
    fn import_key(&mut self, key: &Expr<'s>) -> ir::Expr {
        let lowered = self.expr(key);
        let is_allowed = |op: &Op| match op {
            Op::Each(_) => true,
            Op::Call { .. } | Op::ProviderCall { .. } | Op::Try(_) | Op::Can(_) | Op::SpreadAttempts { .. } => false,
            _ => !op.is_read(),
        };
        let reads_only_each = self.scope.has_each && self.code.ops_of(lowered).iter().all(is_allowed);
        if !(self.is_tofu() || key.is_literal() || reads_only_each) {
            let detail = "A key in `to` is a literal, or is built from `each` with no function. \
                          To use another value, put it in the import's `for_each`.";
            self.report.error(key.span, Code::InvalidAddress, detail);
        }
        lowered
    }

    /// The resource's own block decides its provider, so an import can only repeat that.
    fn import_provider(&mut self, expr: &Expr<'s>, target: Address<'a>) -> Option<ProviderName<'a>> {
        let provider = self.provider_reference(expr)?;
        let (resource, _) = target.resource?;
        let declared = self
            .gathered
            .resource(["resource", resource.type_name, resource.name])
            .map(|index| self.gathered.resources[index].block);
        let is_allowed = target.module.is_empty()
            && declared.is_none_or(|block| {
                block.body.value("provider").and_then(|own| self.provider_reference(own)) == Some(provider)
            });
        if !is_allowed {
            let detail = "Choose the provider in the `resource` or `module` block, and remove this argument.";
            self.report.error(expr.span, Code::InvalidProviderReference, detail);
        }
        Some(provider)
    }

    fn locator(&mut self, block: &Block<'s>) -> Option<Locator> {
        match (block.body.value("id"), block.body.value("identity")) {
            (Some(id), None) => Some(Locator::Id(self.expr(id))),
            (None, Some(identity)) => Some(Locator::Identity(self.expr(identity))),
            _ => {
                self.report.error(
                    block.header,
                    Code::InvalidImport,
                    "An `import` block has either `id` or `identity`.",
                );
                None
            }
        }
    }
}
