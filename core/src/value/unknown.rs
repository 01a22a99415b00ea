//! Values that are not known yet: what is known about them, and where they came from.

use serde::{Deserialize, Serialize};

use super::{Outside, Record, Type, Value};
use crate::arena::Arena;
use crate::compare::Term;
use crate::graph::NodeId;
use crate::ir::OpId;

#[derive(Clone, Copy, Debug)]
pub struct Unknown<'a> {
    pub ty: &'a Type<'a>,
    pub not_null: bool,
    pub refinement: Refinement<'a>,
    /// Operators and functions leave this `None` on the unknowns that they make, and the engine fills it in.
    /// A conversion, which yields the same value in another type, keeps it.
    pub trace: Option<&'a Trace<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Refinement<'a> {
    None,
    Prefix(&'a &'a str),
    /// The lower and upper bound of a number.
    Between(&'a [Option<Bound<'a>>; 2]),
    /// Inclusive bounds on a collection's length. `u32::MAX` is no bound.
    Length {
        min: u32,
        max: u32,
    },
    /// A resource whose schema is missing: an object with these attributes, and others that only its provider knows.
    Attributes(&'a Record<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Bound<'a> {
    pub number: Value<'a>,
    pub inclusive: bool,
}

/// One step back towards an unknown's origin. Recording it costs one allocation and no search:
/// the steps are followed only when someone asks why.
#[derive(Clone, Copy, Debug)]
pub enum Trace<'a> {
    Born(Birth<'a>),
    /// Made by `op` of the engine's node `node`, out of unknowns somewhere in `inputs`.
    Derived {
        node: NodeId,
        op: Option<OpId>,
        inputs: &'a [Value<'a>],
    },
    /// Given to the root. The engine fills in the node where it enters.
    Outside {
        entry: NodeId,
        from: &'a Outside<'a>,
    },
    /// Made while two revisions are [compared](crate::compare). The engine never sees one.
    Term(&'a Term<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Birth<'a> {
    pub cause: Cause,
    /// The engine's node, and the lane of that node.
    pub node: NodeId,
    pub lane: u32,
    /// Empty if the whole value is unknown.
    pub attribute: &'a str,
}

/// Why something cannot be decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// No workspace was chosen.
    Workspace,
    /// A root variable has no value.
    Variable,
    /// A module's source could not be fetched.
    Module,
    /// A data source was not read.
    Data,
    /// Only the provider can tell.
    Schema,
    /// Terraform would not know it before apply either.
    Apply,
    /// The block is held back by another that is deferred.
    Dependency,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Cause::Workspace => "workspace",
            Cause::Variable => "variable",
            Cause::Module => "module",
            Cause::Data => "data",
            Cause::Schema => "schema",
            Cause::Apply => "apply",
            Cause::Dependency => "dependency",
        }
    }
}

impl<'a> Unknown<'a> {
    pub const fn of(ty: &'a Type<'a>) -> Self {
        Self { ty, not_null: false, refinement: Refinement::None, trace: None }
    }

    pub const fn not_null(self) -> Self {
        Self { not_null: true, ..self }
    }
}

impl<'a> Arena<'a> {
    /// An unknown about which nothing but its type is known.
    pub fn unknown(&self, ty: &'a Type<'a>) -> Value<'a> {
        match ty {
            Type::Any => Value::DYNAMIC,
            _ => Value::Unknown(self.alloc(Unknown::of(ty))),
        }
    }

    /// An unknown of the same type as `value`.
    pub(crate) fn unknown_like(&self, value: Value<'a>) -> Value<'a> {
        if !matches!(self.last_unknown.get(), Value::Unknown(last) if value.has_type(last.ty)) {
            self.last_unknown.set(self.unknown(self.type_of(value)));
        }
        self.last_unknown.get()
    }

    /// Gives `trace` to each unknown in `value` that has none.
    pub(crate) fn traced(&self, value: Value<'a>, trace: &'a Trace<'a>) -> Value<'a> {
        match value {
            _ if !value.holds_untraced() => value,
            Value::Unknown(unknown) => Value::Unknown(self.alloc(Unknown { trace: Some(trace), ..*unknown })),
            Value::Marked(marked) => self.mark(self.traced(marked.value, trace), marked.marks),
            _ => self.map_children(value, |child| self.traced(child, trace)),
        }
    }
}
