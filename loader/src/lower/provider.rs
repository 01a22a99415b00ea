//! Providers: their requirements, their blocks, and the names that refer to them.

use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{ProviderBlock, ProviderName, Requirement, Span};
use tfwave_core::provider::BUILT_IN;
use tfwave_core::value::Value;
use tfwave_fetch::version::Constraints;

use super::body::Meta;
use super::constant::static_reference;
use super::gather::Named;
use super::lowerer::{Lowerer, Scope};
use crate::syntax::{Attribute, Block, Expr, Kind, Name};

const RESERVED_ARGUMENTS: [&str; 4] = ["for_each", "count", "depends_on", "source"];
const META: Meta = Meta { arguments: &["alias", "version", "for_each"], blocks: &["lifecycle", "locals"] };

impl<'a, 's> Lowerer<'a, 's> {
    /// An entry of `required_providers`.
    pub fn requirement(&mut self, Attribute { name, value }: &Attribute<'s>) -> Option<Requirement<'a>> {
        self.check_local_name(*name);
        let mut source = None;
        let mut version = None;
        let mut aliases = &[][..];
        let Some(entries) = value.entries() else {
            let version = Some(self.version_constraint(value)?);
            let source = self.implied_source(name.text);
            return Some(Requirement {
                span: name.span,
                local_name: self.arena.str(name.text),
                source,
                version,
                aliases,
            });
        };
        for [key, value] in entries {
            match key.keyword().or_else(|| self.evaluate(key).ok().and_then(Value::as_str)) {
                Some("source") => source = self.source_address(value),
                Some("version") if matches!(value.kind, Kind::Number(_)) => {
                    self.report.error(value.span, Code::InvalidVersionConstraint, "Put the constraint in quotes.");
                }
                Some("version") => version = self.version_constraint(value),
                Some("configuration_aliases") => aliases = self.aliases(name.text, value),
                _ => {
                    let detail = "An entry can set only `source`, `version` and `configuration_aliases`.";
                    self.report.error(key.span, Code::InvalidProviderRequirement, detail);
                }
            }
        }
        let source = source.unwrap_or_else(|| self.implied_source(name.text));
        Some(Requirement { span: name.span, local_name: self.arena.str(name.text), source, version, aliases })
    }

    fn version_constraint(&mut self, expr: &Expr<'s>) -> Option<&'a str> {
        let text = self.text(expr)?;
        if let Err(error) = Constraints::parse_for_provider(text) {
            self.report.error(expr.span, Code::InvalidVersionConstraint, error.to_string());
        }
        Some(text)
    }

    fn source_address(&mut self, expr: &Expr<'s>) -> Option<&'a str> {
        let address = full_address(self.text(expr)?, self.dialect.registry());
        if address.is_none() {
            let detail = "Write `namespace/type` or `host/namespace/type`. The namespace and type hold only letters, \
                          digits and single dashes, and the type does not start with `terraform-`.";
            self.report.error(expr.span, Code::InvalidProviderSource, detail);
        }
        Some(self.arena.str(&address?))
    }

    fn aliases(&mut self, local_name: &str, list: &Expr<'s>) -> &'a [&'a str] {
        let refuse = |this: &mut Self, span: Span| {
            let detail = format!("`configuration_aliases` is a list of bare names, as in `[{local_name}.west]`.");
            this.report.error(span, Code::InvalidProviderRequirement, detail);
        };
        let Some(entries) = list.items() else {
            refuse(self, list.span);
            return &[];
        };
        self.each(entries, |this, entry| {
            match this.unwrap_json(entry).and_then(|entry| static_reference(&entry)) {
                Ok((root, [])) if root.text == local_name => {}
                Ok((root, [alias]))
                    if root.text == local_name
                        && let Some(alias) = alias.attribute() =>
                {
                    return Some(this.arena.str(alias));
                }
                _ => refuse(this, entry.span),
            }
            None
        })
    }

    pub fn provider_blocks(&mut self) -> &'a [ProviderBlock<'a>] {
        let gathered = self.gathered;
        let mut blocks: Vec<_> = gathered.providers.iter().filter_map(|named| self.provider_block(named)).collect();
        blocks.sort_by_key(ProviderBlock::key);
        self.arena.slice(&blocks)
    }

    fn provider_block(&mut self, named: &Named<'s>) -> Option<ProviderBlock<'a>> {
        let block = named.block;
        self.check_local_name(block.labels[0]);
        self.refuse_reserved_blocks(block, META.blocks);
        let reserved = &RESERVED_ARGUMENTS[usize::from(self.is_tofu())..];
        for Attribute { name, .. } in reserved.iter().filter_map(|name| block.body.attribute(name)) {
            self.report.error(name.span, Code::ReservedName, format!("A `provider` block cannot set `{}`.", name.text));
        }
        let alias = block.body.value("alias").and_then(|expr| {
            let text = self.text(expr)?;
            self.report.check_name(Name { text, span: expr.span });
            Some(text)
        });
        let version = block.body.attribute("version").and_then(|Attribute { name, value }| {
            self.report.warning(
                name.span,
                Code::OutdatedVersionArgument,
                "Move this constraint to `required_providers`.",
            );
            self.version_constraint(value)
        });
        let name = ProviderName { alias, ..self.default_provider(named.name()) };
        let for_each = block.body.value("for_each").filter(|_| self.is_tofu()).map(|expr| self.expr(expr));
        if let (Some(for_each), None) = (for_each, alias) {
            let detail = "A provider block with `for_each` needs an `alias`.";
            self.report.error(self.code.span(for_each), Code::MissingAlias, detail);
        }
        // Terraform drops a configuration that nothing uses before it looks inside.
        let scope = Scope { has_each: for_each.is_some(), ..Scope::MODULE.lazy() };
        Some(ProviderBlock { name, version, for_each, body: self.foreign_body(block, &META, scope)? })
    }

    /// The provider that `block` names, or else the one that the first word of its type implies.
    pub fn provider_of(&mut self, block: &Block<'s>, type_name: &'s str) -> Option<ProviderName<'a>> {
        match block.body.value("provider") {
            Some(expr) => self.provider_reference(expr),
            None => Some(self.default_provider(type_name.split('_').next().unwrap_or(type_name))),
        }
    }

    pub fn provider_reference(&mut self, expr: &Expr<'s>) -> Option<ProviderName<'a>> {
        let keyed = self.keyed_provider(expr).map(|(root, steps, _)| (root, steps));
        let (root, steps) = keyed.or_else(|| self.bare_reference(expr))?;
        self.check_local_name(root);
        let alias = match steps {
            [] => None,
            [alias] if let Some(alias) = alias.attribute() => Some(self.code.text(alias)),
            _ => {
                let detail = "Name a provider, and perhaps one of its aliases, as in `aws` or `aws.west`.";
                self.report.error(expr.span, Code::InvalidProviderReference, detail);
                return None;
            }
        };
        Some(ProviderName { alias, ..self.default_provider(root.text) })
    }

    fn default_provider(&mut self, local_name: &'s str) -> ProviderName<'a> {
        let source = self.required_source(local_name).unwrap_or_else(|| self.implied_source(local_name));
        ProviderName { local_name: self.code.text(local_name), alias: None, source }
    }

    pub fn required_source(&self, local_name: &str) -> Option<&'a str> {
        let found = self.requirements.binary_search_by_key(&local_name, |requirement| requirement.local_name);
        found.ok().map(|index| self.requirements[index].source)
    }

    fn implied_source(&mut self, local_name: &'s str) -> &'a str {
        if local_name == "terraform" {
            return BUILT_IN;
        }
        let address =
            || self.arena.str(&format!("{}/hashicorp/{}", self.dialect.registry(), local_name.to_lowercase()));
        self.implied_sources.entry(local_name).or_insert_with(address)
    }

    pub fn check_local_name(&mut self, name: Name<'_>) {
        if !is_address_part(name.text) || name.text.chars().any(char::is_uppercase) {
            let detail = "A provider's name holds only lower-case letters, digits, and single dashes between them.";
            self.report.error(name.span, Code::InvalidProviderName, detail);
        }
    }
}

fn is_address_part(text: &str) -> bool {
    text.split('-').all(|word| !word.is_empty() && word.chars().all(char::is_alphanumeric))
}

/// `host/namespace/type`, in lower case.
fn full_address(source: &str, registry: &str) -> Option<String> {
    let mut parts = source.rsplit('/');
    let name = parts.next()?;
    let namespace = parts.next().unwrap_or("hashicorp");
    let host = parts.next().unwrap_or(registry);
    let (domain, port) = host.split_once(':').unwrap_or((host, "443"));
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c == '-' || c.is_alphanumeric());
    let is_valid = parts.next().is_none()
        && domain.split('.').all(is_label)
        && port.parse::<u16>().is_ok()
        && (namespace == "-" || is_address_part(namespace))
        && is_address_part(name)
        && !name.starts_with("terraform-");
    is_valid.then(|| format!("{}/{namespace}/{name}", if port == "443" { domain } else { host }).to_lowercase())
}
