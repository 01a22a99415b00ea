//! The flat form into which every module is lowered, once.
//!
//! Nothing here says where a module lies or who calls it, so equal text in two folders is one [`Module`].

mod actions;
mod body;
mod builder;
mod code;
mod declarations;
mod dialect;
mod nodes;
mod optimize;
mod references;

pub use actions::{ActionTrigger, ActionTriggerId, Event, TriggeredAction};
pub use body::{Attribute, Block, Body, Dynamic};
pub use builder::Builder;
pub use code::{BinaryOp, Bytecode, ConstId, Expr, Loop, LoopId, Op, OpId, Operands, Part, PathKind, Snippet, UnaryOp};
pub use declarations::*;
pub use dialect::Dialect;
pub(crate) use nodes::{Need, Node};
pub(crate) use optimize::{Jump, find_jumps};
pub use references::Reference;

use crate::arena::Arena;
use crate::diagnostic::{Place, Position};
use crate::id::{Table, define_id};

define_id!(pub FileId, "f");

#[derive(Clone, Copy, Debug)]
pub struct SourceFile<'a> {
    /// The name within the module's folder.
    pub name: &'a str,
    pub text: &'a str,
}

/// A range of bytes in one of a module's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    /// A hash of the files' names and text.
    pub fingerprint: u128,
    pub files: Table<'a, FileId, SourceFile<'a>>,
    pub code: Bytecode<'a>,
    pub declared: Declarations<'a>,
    pub(crate) nodes: nodes::Nodes<'a>,
    pub(crate) jumps: &'a [Jump<'a>],
    milestones: Table<'a, FileId, &'a [Position]>,
}

impl<'a> Module<'a> {
    pub fn new(
        arena: &Arena<'a>,
        fingerprint: u128,
        files: Table<'a, FileId, SourceFile<'a>>,
        code: Bytecode<'a>,
        declared: Declarations<'a>,
    ) -> &'a Self {
        let nodes = nodes::Nodes::new(arena, &code, &declared);
        let milestones = files.rows.iter().map(|file| &*arena.collect(Position::milestones(file.text)));
        arena.alloc(Self {
            fingerprint,
            files,
            code,
            declared,
            nodes,
            jumps: find_jumps(arena, &code),
            milestones: Table::new(arena.collect(milestones)),
        })
    }
}

/// A module as one root calls it, with every call below it resolved.
#[derive(Clone, Copy, Debug)]
pub struct ModuleTree<'a> {
    pub module: &'a Module<'a>,
    /// `path.module`: the folder as Terraform would name it, relative to the root.
    pub path: &'a str,
    /// The `source` and `version` of the call that leads here, evaluated. Empty where there is none.
    pub source: &'a str,
    pub version: &'a str,
    /// For each call, its module, or why it could not be fetched. Only `expand` goes on without one.
    pub children: Table<'a, CallId, Result<ModuleTree<'a>, &'a str>>,
}

impl ModuleTree<'_> {
    /// This module and each one under it, a caller before its callees. Saved plans hold a digest in this order.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut unvisited = vec![self];
        std::iter::from_fn(move || {
            let tree = unvisited.pop()?;
            unvisited.extend(tree.children.rows.iter().flatten());
            Some(tree)
        })
    }

    pub fn place(&self, span: Span) -> Place {
        Place::by_milestones(self.path, &self.module.files[span.file], self.module.milestones[span.file], span)
    }
}
