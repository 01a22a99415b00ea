//! Terragrunt's files: blocks of any name, whose references and functions are resolved as they are evaluated.

use tfwave_core::arena::Arena;
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{Attribute, Bytecode, FileId, SourceFile, Span, VariableId};

use super::gather::Gathered;
use super::lowerer::{Lowerer, Scope};
use super::with_syntax_arena;
use crate::syntax::json::{self, Layout};
use crate::syntax::{self, Body, Bump, Expr, Kind, Parsed, Source};

/// Terraform's functions that give other answers in Terragrunt.
pub(super) const REDEFINED: [&str; 4] = ["abspath", "tobool", "tonumber", "tostring"];

const fn block(name: &'static str, labels: usize, nested: &'static [&'static Layout]) -> Layout {
    Layout { name, labels, nested }
}

/// The properties of a file in JSON that are blocks, bar `include`.
static BLOCKS: &[&Layout] = &[
    &block("catalog", 0, &[]),
    &block("dependencies", 0, &[]),
    &block("dependency", 1, &[]),
    &block("engine", 0, &[]),
    &block("errors", 0, &[&block("ignore", 1, &[]), &block("retry", 1, &[])]),
    &block("exclude", 0, &[]),
    &block("feature", 1, &[]),
    &block("generate", 1, &[]),
    &block("locals", 0, &[]),
    &block("remote_state", 0, &[]),
    &block(
        "terraform",
        0,
        &[
            &block("after_hook", 1, &[]),
            &block("before_hook", 1, &[]),
            &block("error_hook", 1, &[]),
            &block("extra_arguments", 1, &[]),
        ],
    ),
];

#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    /// Its name is its absolute path.
    pub file: SourceFile<'a>,
    /// Terragrunt's own functions are provider calls with no provider.
    pub code: Bytecode<'a>,
    /// What each `Op::Variable` reads: a name and the attributes after it, joined with dots.
    pub references: Table<'a, VariableId, &'a str>,
    pub top: Section<'a>,
}

/// A block, or the whole file.
#[derive(Clone, Copy)]
pub(crate) struct Section<'a> {
    pub name: &'a str,
    pub labels: &'a [&'a str],
    pub span: Span,
    pub attributes: &'a [Attribute<'a>],
    /// Sorted by name, and then in the order written.
    pub blocks: &'a [Section<'a>],
}

impl<'a> Section<'a> {
    /// Empty if it has none.
    pub fn label(&self) -> &'a str {
        self.labels.first().copied().unwrap_or_default()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a Attribute<'a>> {
        self.attributes.binary_search_by_key(&name, |attribute| attribute.name).ok().map(|at| &self.attributes[at])
    }

    pub fn blocks_named(&self, name: &str) -> std::slice::Iter<'a, Section<'a>> {
        let rest = &self.blocks[self.blocks.partition_point(|block| block.name < name)..];
        rest[..rest.partition_point(|block| block.name == name)].iter()
    }
}

pub(crate) fn document<'a>(arena: &Arena<'a>, file: SourceFile<'a>) -> Parsed<&'a Document<'a>> {
    with_syntax_arena(|bump| {
        let start = Span { file: FileId::new(0), start: 0, end: 0 };
        let source = Source::file(start.file, file.text, arena.limits());
        let body =
            if file.name.ends_with(".json") { json_body(bump, source)? } else { syntax::parse_body(bump, source)? };
        let nothing = Gathered::default();
        let mut lowerer = Lowerer::new(arena, bump, &nothing, file.text.len());
        let top = lowerer.within(Scope::TERRAGRUNT, |lowerer| lowerer.section("", &[], start, &body));
        if let Some(error) = lowerer.report.errors.into_iter().next() {
            return Err(Box::new(error));
        }
        let references = Table::new(arena.slice(&lowerer.inputs.names));
        Ok(arena.alloc(Document { file, code: lowerer.code.finish(), references, top }))
    })
}

/// JSON does not say whether an `include` has a label. One with a `path` of its own has none.
fn json_body<'s>(bump: &'s Bump, source: Source<'s>) -> Parsed<Body<'s>> {
    let value = json::parse(bump, source)?;
    let mut body = json::body(bump, &value, BLOCKS)?;
    let Some(include) = body.attribute("include") else { return Ok(body) };
    let first = include.value.items().map_or(Some(&include.value), <[_]>::first);
    let is_path = |[key, value]: &[Expr<'_>; 2]| {
        matches!((key.kind, value.kind), (Kind::JsonString("path"), Kind::JsonString(_)))
    };
    let is_bare = first.and_then(Expr::entries).is_some_and(|entries| entries.iter().any(is_path));
    let includes = json::blocks(bump, include, &block("include", usize::from(!is_bare), &[]))?;
    let others: Vec<_> = body.attributes.iter().filter(|it| it.name.text != "include").copied().collect();
    body.attributes = bump.alloc_slice_copy(&others);
    body.blocks = bump.alloc_slice_copy(&[includes, body.blocks].concat());
    Ok(body)
}

impl<'a, 's> Lowerer<'a, 's> {
    fn section(&mut self, name: &'a str, labels: &'a [&'a str], span: Span, body: &Body<'s>) -> Section<'a> {
        let attributes = self.each(body.attributes, |this, attribute| Some(this.argument(attribute)));
        let blocks = self.each(body.blocks, |this, block| {
            let labels = this.arena.collect(block.labels.iter().map(|label| this.arena.normalized(label.text)));
            Some(this.section(this.arena.str(block.name.text), labels, block.header, &block.body))
        });
        let blocks = self.arena.slice(blocks);
        blocks.sort_by_key(|block| block.name);
        Section { name, labels, span, attributes, blocks }
    }
}
