//! `module` blocks.

use hashbrown::HashSet;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{Call, PassedProvider, Span};

use super::body::Meta;
use super::gather::Named;
use super::lowerer::{Lowerer, Scope};
use crate::syntax::Block;

pub const META: Meta = Meta {
    arguments: &["source", "version", "count", "for_each", "depends_on", "providers", "ignore_nested_deprecations"],
    blocks: &["lifecycle", "locals", "provider"],
};

impl<'a, 's> Lowerer<'a, 's> {
    pub fn module_call(&mut self, named: &Named<'s>) -> Option<Call<'a>> {
        let block = named.block;
        self.refuse_reserved_blocks(block, &META.blocks[usize::from(self.is_tofu())..]);
        if let Some(lifecycle) = self.is_tofu().then(|| self.report.single(block, "lifecycle")).flatten() {
            self.report.allow_only(lifecycle, &["enabled"], &[]);
        }
        self.flag(block, "ignore_nested_deprecations");
        let repeat = self.repeat(block);
        let body = self.without_meta(block, &META);
        body.blocks.iter().for_each(|nested| self.report.block_for_argument(nested));
        let source = self.report.required(block, "source")?;
        Some(Call {
            name: self.arena.str(named.name()),
            span: block.header,
            source: self.expr(source),
            version: block.body.value("version").map(|version| self.expr(version)),
            repeat,
            arguments: self.within(Scope::MODULE.repeated(repeat), |this| {
                this.arena.collect(body.attributes.iter().map(|attribute| this.argument(attribute)))
            }),
            providers: self.passed_providers(block, Scope::MODULE.repeated(repeat)),
            depends_on: self.depends_on(block, Scope::MODULE),
        })
    }

    fn passed_providers(&mut self, block: &Block<'s>, scope: Scope<'s>) -> &'a [PassedProvider<'a>] {
        let Some(map) = block.body.value("providers") else { return &[] };
        let Some(entries) = map.entries() else {
            let detail = "`providers` must be written out, as in `{ aws = aws.west }`.";
            self.report.error(map.span, Code::ExpectedObject, detail);
            return &[];
        };
        let mut seen = HashSet::new();
        let written = self.each(entries, |this, [key, value]| {
            let child = this.provider_reference(key)?;
            let parent = this.provider_reference(value)?;
            if !seen.insert((child.local_name, child.alias)) {
                this.report.error(key.span, Code::ProviderPassedTwice, "An earlier entry has the same key.");
            }
            let span = Span { end: value.span.end, ..key.span };
            let key = this.provider_key(value, parent, scope);
            Some(PassedProvider { span, child_name: child.local_name, child_alias: child.alias, parent, key })
        });
        let sorted = self.arena.slice(written);
        sorted.sort_by_key(PassedProvider::key_in_child);
        sorted
    }
}
