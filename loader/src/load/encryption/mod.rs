//! A root's state encryption: OpenTofu's `encryption` block, and `TF_ENCRYPTION` over it.

mod layers;

use std::cell::Cell;
use std::sync::Arc;

use tfwave_backends::{Encryption, KeyProvider, Method, Methods};
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::ir::{Dialect, Module, SourceFile};
use tfwave_core::value::{Type, Value};

use super::constants::{Scope, Variables};
use super::{Handover, LoadRequest, Loading};
use crate::disk::{Folder, private_place};
use crate::lower::{self, is_override};
use crate::root::engine::ENCRYPTION_VARIABLE;
use layers::{Checked, Layer};

/// How many key providers may be chained, which also ends a cycle.
const LONGEST_CHAIN: usize = 8;

/// Whether the module in `listing`, though its files are named as Terraform's are, has an `encryption` block.
pub(super) fn has_encryption_block(arena: &Arena<'_>, listing: &Folder) -> bool {
    let has_block = |file: &SourceFile<'_>| {
        let file = SourceFile { name: arena.str(file.name), text: arena.str(file.text) };
        lower::encryption_in_file(arena, file).is_ok_and(|document| !document.top.blocks.is_empty())
    };
    listing.sources().files_in(Dialect::Tofu).is_ok_and(|files| files.iter().any(has_block))
}

impl<'a> LoadRequest<'_, '_, 'a> {
    /// Whether a `handover` and its `module` have settings for encryption.
    pub fn has_encryption(&self, handover: &dyn Handover<'a>, module: &Module<'_>) -> bool {
        Loading::new(self.loader, &self.cohort.arenas().lend(), self.root, Some(handover)).has_encryption(module)
    }

    /// Those settings, or the first error in them.
    pub fn encryption(
        &self,
        handover: &dyn Handover<'a>,
        module: &'a Module<'a>,
    ) -> Result<Option<Arc<Encryption>>, Box<Diagnostic>> {
        let variables = self.variables(handover, module)?;
        let arena = self.cohort.arenas().lend();
        let mut loading = Loading::new(self.loader, &arena, self.root, Some(handover));
        let encryption = loading.encryption(module, variables);
        loading.diagnostics.pop().map_or(Ok(encryption), |error| Err(error.into()))
    }
}

impl<'a> Loading<'_, '_, 'a> {
    /// Whether the root whose module this is has settings for encryption.
    fn has_encryption(&self, module: &Module<'_>) -> bool {
        module.declared.dialect == Dialect::Tofu && (module.declared.has_encryption || self.overriding_text().is_some())
    }

    pub(super) fn encryption(&mut self, module: &'a Module<'a>, given: Variables<'a>) -> Option<Arc<Encryption>> {
        if !self.has_encryption(module) {
            return None;
        }
        let hops = Cell::new(0);
        let scope = &self.scope(module, given, &hops);
        let encryption = self.layers(module).and_then(|layers| Settings { layers, scope }.resolve());
        encryption.map(Arc::new).map_err(|error| self.diagnostics.push(*error)).ok()
    }

    fn overriding_text(&self) -> Option<&str> {
        let own = self.root.env.iter().rfind(|(name, _)| name == ENCRYPTION_VARIABLE).map(|(_, text)| text.as_str());
        own.or_else(|| self.loader.repository.environment.get(ENCRYPTION_VARIABLE))
            .filter(|text| !text.trim().is_empty())
    }

    /// From the weakest to the strongest.
    fn layers(&self, module: &'a Module<'a>) -> Checked<Vec<Layer<'a>>> {
        let parsed = |file: SourceFile<'a>, lower: fn(&_, _) -> crate::syntax::Parsed<_>| {
            lower(self.arena, file).map_err(|error| {
                Box::new(Diagnostic::error(error.code, error.detail).at(private_place(&file, error.span)))
            })
        };
        let files = if module.declared.has_encryption { module.files.rows } else { &[] };
        let mut layers = Vec::new();
        for is_overriding in [false, true] {
            for &file in files.iter().filter(|file| is_override(file.name) == is_overriding) {
                let document = parsed(file, lower::encryption_in_file)?;
                layers.extend(document.top.blocks.iter().map(|section| Layer { document, section }));
            }
            if let (false, [_, second, ..]) = (is_overriding, &layers[..]) {
                return Err(second.error("A module has one `encryption` block."));
            }
        }
        if let Some(text) = self.overriding_text() {
            let file = SourceFile { name: "<TF_ENCRYPTION>", text: self.arena.str(&format!("{text}\n")) };
            let document = parsed(file, lower::encryption_in_variable)?;
            layers.push(Layer { document, section: &document.top });
        }
        Ok(layers)
    }
}

struct Settings<'s, 'a> {
    /// The `encryption` blocks.
    layers: Vec<Layer<'a>>,
    scope: &'s Scope<'s, 'a>,
}

/// The block of that name and labels in each of `layers` that has one.
fn nested<'a>(layers: &[Layer<'a>], name: &str, labels: &[&str]) -> Checked<Vec<Layer<'a>>> {
    layers.iter().filter_map(|layer| layer.block(name, labels).transpose()).collect()
}

impl<'a> Settings<'_, 'a> {
    fn resolve(&self) -> Checked<Encryption> {
        const REMOTE: &str = "remote_state_data_source";
        let blocks = [("key_provider", 2), ("method", 2), ("state", 0), ("plan", 0), ("remote_state_data_sources", 0)];
        self.layers.iter().try_for_each(|layer| layer.allow_only(&[], &blocks))?;
        let sources = nested(&self.layers, "remote_state_data_sources", &[])?;
        sources.iter().try_for_each(|layer| layer.allow_only(&[], &[("default", 0), (REMOTE, 1)]))?;
        let names = sources.iter().flat_map(|layer| layer.blocks(REMOTE)).map(|block| block.section.label());
        let remote = names.map(|name| Ok((name.to_owned(), self.methods(&nested(&sources, REMOTE, &[name])?, &[])?)));
        let own = |target| self.methods(&nested(&self.layers, target, &[])?, &["enforced"]);
        Ok(Encryption {
            state: own("state")?,
            plan: own("plan")?,
            remote_default: self.methods(&nested(&sources, "default", &[])?, &[])?,
            remote: remote.collect::<Checked<_>>()?,
        })
    }

    /// The method of a block such as `state`, and then its fallbacks. It may also have the arguments `others`.
    fn methods(&self, target: &[Layer<'a>], others: &[&str]) -> Checked<Methods> {
        let Some(&strongest) = target.last() else { return Ok(Methods::default()) };
        let mut is_enforced = false;
        for layer in target {
            layer.allow_only(&[&["method"], others].concat(), &[("fallback", 0)])?;
            if let Some(enforced) = layer.argument(self.scope, "enforced")? {
                let enforced = self.scope.arena().convert(enforced, &Type::Bool);
                is_enforced |=
                    matches!(enforced.map_err(|_| layer.error("`enforced` must be a bool."))?, Value::Bool(true));
            }
        }
        let (kind, blocks) = self.referent(strongest, "method", "method")?;
        let mut methods = vec![self.method(kind, &blocks)?];
        let mut fallback = nested(target, "fallback", &[])?.pop();
        while let Some(layer) = fallback {
            layer.allow_only(&["method"], &[("fallback", 0)])?;
            let (kind, blocks) = self.referent(layer, "method", "method")?;
            let unusable =
                |error: Box<Diagnostic>| Method::Unusable(format!("A fallback is invalid. {}", error.detail));
            methods.push(self.method(kind, &blocks).unwrap_or_else(unusable));
            fallback = layer.block("fallback", &[])?;
        }
        if is_enforced && methods.contains(&Method::Unencrypted) {
            return Err(strongest.error("Encryption is `enforced` here, so no method may be `unencrypted`."));
        }
        Ok(methods.into_iter().collect())
    }

    /// The type of the `block` that the `argument` of `layer` refers to, and that block in each layer. There is one.
    fn referent(&self, layer: Layer<'a>, argument: &str, block: &str) -> Checked<(&'a str, Vec<Layer<'a>>)> {
        let address = layer.argument(self.scope, argument)?.and_then(Value::as_str).unwrap_or_default();
        let (kind, name) = match address.split('.').collect::<Vec<_>>()[..] {
            [keyword, kind, name] if keyword == block => (kind, name),
            _ => return Err(layer.error(format!("`{argument}` must refer to a block, as {block}.TYPE.NAME."))),
        };
        let blocks = nested(&self.layers, block, &[kind, name])?;
        if blocks.is_empty() {
            return Err(layer.error(format!("`{argument}` refers to {address}, which is not declared.")));
        }
        Ok((kind, blocks))
    }

    fn method(&self, kind: &str, blocks: &[Layer<'a>]) -> Checked<Method> {
        let keys = self.key_provider(blocks, "keys", 0)?;
        Method::new(kind, self.arguments(blocks)?, keys).map_err(|error| blocks[0].error(error.to_string()))
    }

    /// The key provider that the `argument` of `user` refers to, if it has that argument.
    fn key_provider(&self, user: &[Layer<'a>], argument: &str, depth: usize) -> Checked<Option<KeyProvider>> {
        let Some(&layer) = user.iter().rfind(|layer| layer.section.attribute(argument).is_some()) else {
            return Ok(None);
        };
        if depth == LONGEST_CHAIN {
            return Err(
                layer.error(format!("These key providers form a cycle, or a chain of more than {LONGEST_CHAIN}."))
            );
        }
        let (kind, blocks) = self.referent(layer, argument, "key_provider")?;
        let chain = self.key_provider(&blocks, "chain", depth + 1)?;
        let provider = KeyProvider::new(kind, blocks[0].section.labels[1], self.arguments(&blocks)?, chain);
        provider.map(Some).map_err(|error| blocks[0].error(error.to_string()))
    }

    /// An object of all that `blocks` set. A later one wins, except that the first alone can give an alias.
    fn arguments(&self, blocks: &[Layer<'a>]) -> Checked<Value<'a>> {
        let mut entries = Vec::new();
        for (position, layer) in blocks.iter().enumerate() {
            let own = layer.entries(self.scope)?.into_iter();
            entries.extend(own.filter(|(name, _)| position == 0 || *name != "encrypted_metadata_alias"));
        }
        Ok(self.scope.arena().object_from(&mut entries))
    }
}
