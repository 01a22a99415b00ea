//! Expressions, as one flat array of ops for each module.

use super::{CallId, LocalId, ResourceId, Span, VariableId};
use crate::id::{Id, Table, define_id};
use crate::value::{Shape, Value};

define_id!(pub OpId, "o");
define_id!(pub ConstId, "k");
define_id!(pub LoopId, "loop");

/// The ops `first..=result`.
///
/// Invariant: operands come before their users, and every sub-expression is a contiguous range too,
/// so running the ops in order evaluates the expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expr {
    pub first: OpId,
    pub result: OpId,
}

/// A range of [`Bytecode::operands`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operands {
    pub start: u32,
    pub len: u32,
}

/// Names are string constants, so that they are interned along with the other strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Const(ConstId),

    Variable(VariableId),
    Local(LocalId),
    /// All of a resource: an object, or a tuple or object of its instances.
    Resource(ResourceId),
    /// All of a module call, which waits for everything in the module.
    Module(CallId),
    /// `module.call.name`, of a call with neither `count` nor `for_each`.
    Output {
        call: CallId,
        name: ConstId,
    },
    /// `module.call[key].name` with a literal key.
    /// The key is null for a call that has `enabled`.
    KeyedOutput {
        call: CallId,
        key: ConstId,
        name: ConstId,
    },
    /// `count.index` and `each.key` are the key, and `each.value` the value.
    Each(Part),
    /// `self`.
    This,
    Path(PathKind),
    Workspace,
    /// `terraform.applying`.
    Applying,
    /// The current item of an enclosing `dynamic` block, `for` or splat. Level 0 is the outermost.
    Item {
        level: u16,
        part: Part,
    },

    Attribute {
        of: OpId,
        name: ConstId,
    },
    Index {
        of: OpId,
        key: OpId,
    },
    Unary(UnaryOp, OpId),
    Binary(BinaryOp, OpId, OpId),
    Conditional {
        condition: OpId,
        then: OpId,
        otherwise: OpId,
    },
    Tuple(Operands),
    /// An object with literal keys. `shape` is a constant object with those keys, and `values` are in their order.
    Object {
        shape: ConstId,
        values: Operands,
    },
    /// An object with computed keys. Keys and values alternate, in source order.
    ComputedObject(Operands),
    /// Joins its parts as strings. A template that is one bare interpolation is lowered to that expression.
    Template(Operands),
    /// Joins the tuple of strings that a `%{ for }` directive yields.
    JoinTemplate(OpId),
    /// A built-in function, by its place in the function table. With `spread`, the last argument has `...`.
    Call {
        function: u16,
        spread: bool,
        arguments: Operands,
    },
    Try(Operands),
    Can(OpId),
    /// `try` or `can`, with `...` after the last argument.
    SpreadAttempts {
        is_can: bool,
        arguments: Operands,
    },
    /// `name` is a constant tuple of two strings: the provider's source address, and the function.
    ProviderCall {
        name: ConstId,
        spread: bool,
        arguments: Operands,
    },
    /// A function of the tool whose file this is, such as Terragrunt. No module has one.
    HostCall {
        name: ConstId,
        spread: bool,
        arguments: Operands,
    },

    /// The ops from here up to `owner` are its body, which it runs over a child batch.
    Body {
        owner: OpId,
    },
    For(LoopId),
    /// `of[*]...`, where `each` is the traversal of one item, at a new level.
    Splat {
        of: OpId,
        each: Expr,
    },

    /// Fails when evaluated, so `try` can catch it. `message` is a constant tuple of a summary and a detail.
    Invalid {
        message: ConstId,
    },
}
const _: () = assert!(size_of::<Op>() <= 16);

impl Op {
    /// Whether the op reads something from outside its expression, other than a loop's item.
    #[inline]
    pub fn is_read(self) -> bool {
        matches!(
            self,
            Op::Variable(_)
                | Op::Local(_)
                | Op::Resource(_)
                | Op::Module(_)
                | Op::Output { .. }
                | Op::KeyedOutput { .. }
                | Op::Each(_)
                | Op::This
                | Op::Path(_)
                | Op::Workspace
                | Op::Applying
        )
    }

    /// Whether the op can be part of a traversal with literal keys that starts at the item of `level`.
    pub(crate) fn is_literal_traversal(self, level: u16) -> bool {
        match self {
            Op::Item { level: read, .. } => read == level,
            _ => matches!(self, Op::Const(_) | Op::Attribute { .. } | Op::Index { .. }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Key,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    Module,
    Root,
    Cwd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
}

/// A `for` expression. `collection` comes before the loop's [`Op::Body`], and the rest lies in the body.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub collection: OpId,
    pub condition: Option<Expr>,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// The value is followed by `...`.
    pub grouped: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bytecode<'a> {
    pub ops: Table<'a, OpId, Op>,
    /// Cold: only diagnostics read it.
    pub spans: Table<'a, OpId, Span>,
    pub operands: &'a [OpId],
    pub constants: Table<'a, ConstId, Value<'a>>,
    pub loops: Table<'a, LoopId, Loop>,
}

impl<'a> Bytecode<'a> {
    #[inline]
    pub fn operands(&self, range: Operands) -> &'a [OpId] {
        &self.operands[range.start as usize..][..range.len as usize]
    }

    /// The operands of `op`, in the order that its definition takes them. Loop bodies are not operands.
    #[inline]
    pub(crate) fn operands_of<'b>(&self, op: Op, buffer: &'b mut [OpId; 3]) -> &'b [OpId]
    where
        'a: 'b,
    {
        let (operands, len) = match op {
            Op::Attribute { of, .. } | Op::Splat { of, .. } | Op::Unary(_, of) | Op::JoinTemplate(of) | Op::Can(of) => {
                ([of; 3], 1)
            }
            Op::Index { of: left, key: right } | Op::Binary(_, left, right) => ([left, right, right], 2),
            Op::Conditional { condition, then, otherwise } => ([condition, then, otherwise], 3),
            Op::Tuple(range) | Op::ComputedObject(range) | Op::Template(range) | Op::Try(range) => {
                return self.operands(range);
            }
            Op::Object { values: range, .. }
            | Op::Call { arguments: range, .. }
            | Op::SpreadAttempts { arguments: range, .. }
            | Op::ProviderCall { arguments: range, .. }
            | Op::HostCall { arguments: range, .. } => return self.operands(range),
            _ => return &[],
        };
        *buffer = operands;
        &buffer[..len]
    }

    /// Every op of `expr`, those of its loop bodies included.
    #[inline]
    pub fn ops_of(&self, expr: Expr) -> &'a [Op] {
        &self.ops.rows[expr.first.index()..=expr.result.index()]
    }

    #[inline]
    pub fn name(&self, id: ConstId) -> &'a str {
        self.constants[id].as_str().unwrap_or_default()
    }

    #[inline]
    pub fn shape(&self, id: ConstId) -> Shape<'a> {
        self.constants[id].as_record().map_or(&[], |record| record.keys)
    }

    /// The two strings of a constant pair.
    pub fn pair(&self, id: ConstId) -> [&'a str; 2] {
        let items = self.constants[id].children();
        [0, 1].map(|index| items.get(index).and_then(|item| item.as_str()).unwrap_or_default())
    }

    /// The value of `expr`, if lowering folded it to a constant.
    pub fn constant(&self, expr: Expr) -> Option<Value<'a>> {
        if let [Op::Const(id)] = self.ops_of(expr) { Some(self.constants[*id]) } else { None }
    }

    pub fn span(&self, expr: Expr) -> Span {
        self.spans[expr.result]
    }
}

/// An expression that stands outside any module, such as a template file.
#[derive(Clone, Copy, Debug)]
pub struct Snippet<'a> {
    /// The text that the spans point into.
    pub text: &'a str,
    pub code: Bytecode<'a>,
    pub expr: Expr,
    /// The free names, which [`Op::Variable`] reads.
    pub inputs: Table<'a, VariableId, &'a str>,
}
