//! Files of another tool: blocks of any name, whose references and functions its host resolves as it evaluates them.

use tfwave_core::arena::Arena;
use tfwave_core::id::{Id, Table};
use tfwave_core::ir::{Attribute, Bytecode, FileId, Loop, SourceFile, Span, VariableId};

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

impl Document<'_> {
    /// Whether the two differ at most in their comments and layout.
    pub fn means_the_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [&self.code, &other.code];
        let parts = |it: &Loop| (it.collection, it.condition, it.key, it.value, it.grouped);
        let mut constants = ours.constants.rows.iter().zip(theirs.constants.rows);
        ours.ops.rows == theirs.ops.rows
            && ours.operands == theirs.operands
            && ours.loops.rows.iter().map(parts).eq(theirs.loops.rows.iter().map(parts))
            && ours.constants.len() == theirs.constants.len()
            && constants.all(|(ours, theirs)| ours.raw_equals(*theirs))
            && self.references.rows == other.references.rows
            && self.top.has_outline_of(&other.top)
    }
}

impl<'a> Section<'a> {
    fn has_outline_of(&self, other: &Self) -> bool {
        let argument = |attribute: &Attribute<'a>| (attribute.name, attribute.value);
        self.name == other.name
            && self.labels == other.labels
            && self.attributes.iter().map(argument).eq(other.attributes.iter().map(argument))
            && self.blocks.len() == other.blocks.len()
            && self.blocks.iter().zip(other.blocks).all(|(ours, theirs)| ours.has_outline_of(theirs))
    }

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
        let source = Source::file(FileId::new(0), file.text, arena.limits());
        let body = if file.name.ends_with(".json") {
            (grammar.json_body)(bump, source)?
        } else {
            syntax::parse_body(bump, source)?
        };
        lower_body(arena, bump, file, &body, grammar.redefined_functions)
    })
}

/// `body` is all of `file`, or a part of it.
pub(super) fn lower_body<'a, 's>(
    arena: &Arena<'a>,
    bump: &'s Bump,
    file: SourceFile<'a>,
    body: &Body<'s>,
    redefined_functions: &'static [&'static str],
) -> Parsed<&'a Document<'a>> {
    let start = Span { file: FileId::new(0), start: 0, end: 0 };
    let nothing = Gathered::default();
    let mut lowerer = Lowerer::new(arena, bump, &nothing, file.text.len());
    let top = lowerer.within(Scope::hosted(redefined_functions), |lowerer| lowerer.section("", &[], start, body));
    if let Some(error) = lowerer.report.errors.into_iter().next() {
        return Err(Box::new(error));
    }
    let references = Table::new(arena.slice(&lowerer.inputs.names));
    Ok(arena.alloc(Document { file, code: lowerer.code.finish(), references, top }))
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
