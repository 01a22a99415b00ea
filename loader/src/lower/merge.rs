//! Applies override files, on the syntax tree.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use hashbrown::HashSet;
use tfwave_core::diagnostic::Code;
use tfwave_core::ir::Span;

use super::gather::{Gathered, Named, Stage};
use super::report::Report;
use crate::syntax::{Attribute, Block, Body};

impl<'s> Gathered<'s> {
    /// Applies the blocks of one override file.
    pub fn merge(&mut self, bump: &'s Bump, changes: Self, report: &mut Report) {
        for change in changes.variables {
            let Some([original, merged]) = merge_named(bump, &mut self.variables, change, report) else { continue };
            let stages = self.overridden_variables.entry(change.name());
            stages
                .or_insert_with(|| vec![Stage { written: original, merged: original }])
                .push(Stage { written: change.block, merged });
        }
        let kinds = [
            (&mut self.outputs, changes.outputs),
            (&mut self.resources, changes.resources),
            (&mut self.calls, changes.calls),
            (&mut self.providers, changes.providers),
        ];
        for (originals, changes) in kinds {
            for change in changes.into_iter().filter(|change| change.check.is_none()) {
                merge_named(bump, originals, change, report);
            }
        }
        for local in changes.locals {
            match self.locals.binary_search_by_key(&local.name.text, |original| original.name.text) {
                Ok(at) => self.locals[at] = local,
                Err(_) => nothing_to_override(&format!("local value `{}`", local.name.text), local.name.span, report),
            }
        }
        let checks = changes.checks.iter().map(|check| check.block);
        // Terraform passes over a `removed` block here without a word.
        for block in checks.chain(changes.moves).chain(changes.imports) {
            cannot_override(block.name.text, block.header, report);
        }

        self.backend = changes.backend.or(self.backend);
        if !changes.required_versions.is_empty() {
            self.required_versions = changes.required_versions;
        }
        self.requirements.splice(..0, changes.requirements);
        keep_first_of_each_name(&mut self.requirements);
    }
}

fn keep_first_of_each_name(attributes: &mut Vec<&Attribute<'_>>) {
    attributes.sort_by_key(|attribute| attribute.name.text);
    attributes.dedup_by_key(|attribute| attribute.name.text);
}

fn nothing_to_override(what: &str, span: Span, report: &mut Report) {
    let detail = format!("An override file only changes what other files declare, and none declares the {what}.");
    report.error(span, Code::NothingToOverride, detail);
}

fn cannot_override(what: &str, span: Span, report: &mut Report) {
    report.error(span, Code::CannotBeOverridden, format!("`{what}` is not allowed in an override file."));
}

/// Gives the block before and after, if there was one to change.
fn merge_named<'s>(
    bump: &'s Bump,
    originals: &mut Vec<Named<'s>>,
    change: Named<'s>,
    report: &mut Report,
) -> Option<[&'s Block<'s>; 2]> {
    match (originals.binary_search_by_key(&change.key, |original| original.key), change.key) {
        (Ok(at), _) => {
            let merged = bump.alloc(merge_declaration(bump, originals[at].block, change.block, report));
            return Some([std::mem::replace(&mut originals[at].block, merged), originals[at].block]);
        }
        // A provider's default configuration exists even where no block declares it.
        (Err(at), ["provider", _, ""]) => originals.insert(at, change),
        (Err(_), _) => nothing_to_override(&change.describe(), change.block.header, report),
    }
    None
}

fn merge_declaration<'s>(bump: &'s Bump, original: &Block<'s>, change: &Block<'s>, report: &mut Report) -> Block<'s> {
    let keyword = original.name.text;
    let dependencies = change.body.value("depends_on").and_then(|list| list.items()).unwrap_or_default();
    if let Some(first) = dependencies.first() {
        cannot_override("depends_on", first.span, report);
    }
    refuse_conditions(keyword, change.body, report);
    // The original must be whole by itself.
    match keyword {
        "output" => _ = report.required(original, "value"),
        "module" => _ = report.required(original, "source"),
        _ => {}
    }
    let mut blocks = replace_blocks(bump, original.body, change.body);
    if change.body.blocks_named("lifecycle").next().is_some() {
        let before = original.body.blocks_named("lifecycle").next().map(|block| block.body).unwrap_or_default();
        for lifecycle in blocks.iter_mut().filter(|block| block.name.text == "lifecycle") {
            refuse_conditions("lifecycle", lifecycle.body, report);
            lifecycle.body = merge_lifecycle(bump, before, lifecycle.body);
        }
    }
    if let ("action", Some(before)) = (keyword, original.body.blocks_named("config").next()) {
        for config in blocks.iter_mut().filter(|block| block.name.text == "config") {
            config.body = merge_body(bump, before.body, config.body, |_| true);
        }
    }
    let mut attributes = replace_attributes(original.body, change.body, |attribute| match attribute.name.text {
        "depends_on" => false,
        "deprecated" if keyword == "output" => false,
        "providers" if keyword == "module" => attribute.value.entries().is_none_or(|entries| !entries.is_empty()),
        _ => true,
    });
    // `count` beats a `for_each` from the other file, whichever came first.
    let has = |block: &Block<'_>, name| block.body.attribute(name).is_some();
    let counts = |block| has(block, "count") && !has(block, "for_each");
    if (counts(original) && !has(change, "count")) || (counts(change) && !has(original, "count")) {
        attributes.retain(|attribute| attribute.name.text != "for_each");
    }
    Block {
        body: Body { attributes: bump.alloc_slice_copy(&attributes), blocks: blocks.into_bump_slice() },
        ..*original
    }
}

fn refuse_conditions(keyword: &str, body: Body<'_>, report: &mut Report) {
    for block in body.blocks {
        if let ("variable", "validation") | ("output" | "lifecycle", "precondition" | "postcondition") =
            (keyword, block.name.text)
        {
            cannot_override(block.name.text, block.header, report);
        }
    }
}

/// Unlike other nested blocks, `lifecycle` is merged one argument at a time.
fn merge_lifecycle<'s>(bump: &'s Bump, original: Body<'s>, change: Body<'s>) -> Body<'s> {
    let applies = |attribute: &Attribute<'_>| match attribute.name.text {
        "replace_triggered_by" | "enabled" => false,
        "ignore_changes" => {
            let ignores_all = original.value("ignore_changes").is_some_and(|paths| paths.items().is_none());
            !ignores_all && attribute.value.items().is_none_or(|paths| !paths.is_empty())
        }
        _ => true,
    };
    merge_body(bump, original, change, applies)
}

fn merge_body<'s>(
    bump: &'s Bump,
    original: Body<'s>,
    change: Body<'s>,
    applies: impl Fn(&Attribute<'s>) -> bool,
) -> Body<'s> {
    let blocks = replace_blocks(bump, original, change).into_bump_slice();
    Body { attributes: bump.alloc_slice_copy(&replace_attributes(original, change, applies)), blocks }
}

/// The kind of block that `block` is or generates.
fn kind_of<'s>(block: &Block<'s>) -> &'s str {
    if let ("dynamic", [label]) = (block.name.text, block.labels) { label.text } else { block.name.text }
}

fn replace_attributes<'s>(
    original: Body<'s>,
    change: Body<'s>,
    applies: impl Fn(&Attribute<'s>) -> bool,
) -> Vec<Attribute<'s>> {
    // In JSON, a provider's blocks look like arguments, so either replaces the other.
    let replaced: HashSet<&str> = change.blocks.iter().map(kind_of).collect();
    let kept = original.attributes.iter().filter(|attribute| !replaced.contains(attribute.name.text));
    let mut merged: Vec<_> = change.attributes.iter().filter(|attribute| applies(attribute)).chain(kept).collect();
    keep_first_of_each_name(&mut merged);
    merged.into_iter().copied().collect()
}

/// Any block in `change` replaces all the original blocks of its kind.
fn replace_blocks<'s>(bump: &'s Bump, original: Body<'s>, change: Body<'s>) -> BumpVec<'s, Block<'s>> {
    let arguments = change.attributes.iter().map(|attribute| attribute.name.text);
    let replaced: HashSet<&str> = change.blocks.iter().map(kind_of).chain(arguments).collect();
    let kept = original.blocks.iter().filter(|block| !replaced.contains(kind_of(block)));
    BumpVec::from_iter_in(kept.chain(change.blocks).copied(), bump)
}
