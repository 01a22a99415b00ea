//! Files of another tool: blocks of any name, whose references and functions its host resolves as it evaluates them.

use tfwave_core::arena::Arena;
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{Attribute, Bytecode, FileId, SourceFile, Span, VariableId};

use super::gather::Gathered;
use super::lowerer::{Lowerer, Scope};
use super::with_syntax_arena;
use crate::syntax::{self, Body, Bump, Parsed, Source};

/// How a tool's files differ from Terraform's.
pub struct Grammar {
    /// The built-in functions that the host answers itself, as it does any that is not built in.
    pub redefined_functions: &'static [&'static str],
    /// Reads a file in JSON syntax, which does not say by itself which properties are blocks.
    pub json_body: for<'s> fn(&'s Bump, Source<'s>) -> Parsed<Body<'s>>,
}

#[derive(Clone, Copy)]
pub struct Document<'a> {
    /// Its name is its absolute path.
    pub file: SourceFile<'a>,
    pub code: Bytecode<'a>,
    /// What each `Op::Variable` reads: a name and the attributes after it, joined with dots.
    pub references: Table<'a, VariableId, &'a str>,
    pub top: Section<'a>,
}

/// A block, or the whole file.
#[derive(Clone, Copy)]
pub struct Section<'a> {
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

pub(crate) fn document<'a>(arena: &Arena<'a>, file: SourceFile<'a>, grammar: &Grammar) -> Parsed<&'a Document<'a>> {
    with_syntax_arena(|bump| {
        let start = Span { file: FileId::new(0), start: 0, end: 0 };
        let source = Source::file(start.file, file.text, arena.limits());
        let body = if file.name.ends_with(".json") {
            (grammar.json_body)(bump, source)?
        } else {
            syntax::parse_body(bump, source)?
        };
        let nothing = Gathered::default();
        let mut lowerer = Lowerer::new(arena, bump, &nothing, file.text.len());
        let top = lowerer
            .within(Scope::hosted(grammar.redefined_functions), |lowerer| lowerer.section("", &[], start, &body));
        if let Some(error) = lowerer.report.errors.into_iter().next() {
            return Err(Box::new(error));
        }
        let references = Table::new(arena.slice(&lowerer.inputs.names));
        Ok(arena.alloc(Document { file, code: lowerer.code.finish(), references, top }))
    })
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
