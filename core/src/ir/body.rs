//! The contents of a block whose schema belongs to a provider or backend.

use super::{Expr, Span};

#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    /// Sorted by name. Meta-arguments such as `count` are not here.
    pub attributes: &'a [Attribute<'a>],
    /// In source order.
    pub blocks: &'a [Block<'a>],
    /// The header of the block that this is the body of.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name: &'a str,
    pub name_span: Span,
    pub value: Expr,
    /// In JSON syntax only the schema tells an argument from blocks, so a property is lowered both ways.
    /// This is its reading as blocks without labels, if it has one.
    pub as_blocks: Option<&'a [Block<'a>]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// For a `dynamic` block, its label.
    pub name: &'a str,
    /// Constants, unless the block is dynamic.
    pub labels: &'a [Expr],
    /// For a `dynamic` block, its `content`.
    pub body: Body<'a>,
    pub dynamic: Option<Dynamic>,
}

/// The labels and content of a `dynamic` block see its iterator as the next [`Op::Item`](super::Op::Item) level.
#[derive(Clone, Copy, Debug)]
pub struct Dynamic {
    pub for_each: Expr,
}

impl<'a> Body<'a> {
    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty() && self.blocks.is_empty()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a Attribute<'a>> {
        self.attributes.binary_search_by_key(&name, |attribute| attribute.name).ok().map(|at| &self.attributes[at])
    }

    /// Visits every expression in the body, at any depth.
    pub fn for_each_expr(&self, visit: &mut impl FnMut(Expr)) {
        self.attributes.iter().for_each(|attribute| visit(attribute.value));
        for block in self.attributes.iter().filter_map(|attribute| attribute.as_blocks).flatten().chain(self.blocks) {
            block.dynamic.iter().map(|dynamic| &dynamic.for_each).chain(block.labels).for_each(|&expr| visit(expr));
            block.body.for_each_expr(visit);
        }
    }
}
