//! OpenTofu's `encryption` blocks, which are evaluated apart from their module since `TF_ENCRYPTION` adds to them.

use tfwave_core::arena::Arena;
use tfwave_core::id::Id;
use tfwave_core::ir::{FileId, SourceFile};

use super::document::{Document, lower_body};
use super::{layout, parse_file, with_syntax_arena};
use crate::syntax::{self, Body, Parsed, Source, json};

/// A document whose blocks are the `encryption` blocks of one of a module's files.
pub(crate) fn encryption_in_file<'a>(arena: &Arena<'a>, file: SourceFile<'a>) -> Parsed<&'a Document<'a>> {
    with_syntax_arena(|bump| {
        let body = parse_file(bump, FileId::new(0), &file, layout::FILE, arena.limits())?;
        let blocks = body.blocks_named("terraform").flat_map(|settings| settings.body.blocks_named("encryption"));
        let blocks = bump.alloc_slice_copy(&blocks.copied().collect::<Vec<_>>());
        lower_body(arena, bump, file, &Body { attributes: &[], blocks }, &[])
    })
}

/// The text of `TF_ENCRYPTION`, which is the inside of such a block in either syntax.
pub(crate) fn encryption_in_variable<'a>(arena: &Arena<'a>, file: SourceFile<'a>) -> Parsed<&'a Document<'a>> {
    with_syntax_arena(|bump| {
        let source = Source::file(FileId::new(0), file.text, arena.limits());
        let body = if file.text.trim_start().starts_with('{') {
            json::body(bump, &json::parse(bump, source)?, layout::ENCRYPTION.nested)?
        } else {
            syntax::parse_body(bump, source)?
        };
        lower_body(arena, bump, file, &body, &[])
    })
}
