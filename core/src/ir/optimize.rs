//! The pass that finds the ops which need not run: constant expressions, and arms that are not taken.
//!
//! It changes no op, since reports and explanations must see an expression as it was written. It gives a side table
//! of jumps, which only the engine's evaluator follows.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{BinaryOp, Bytecode, Expr, Op, OpId};
use crate::arena::Arena;
use crate::id::Id;
use crate::limits::Limit;
use crate::value::{Type, Value};
use crate::{eval, functions};

/// A module's constants belong to no root, and so are held to these sizes: each one, and all together.
const LARGEST_CONSTANT: usize = 16 << 10;
const ALL_CONSTANTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Jump<'a> {
    None,
    /// The ops from this one up to `result` always give `value`.
    Folded {
        result: OpId,
        value: &'a Value<'a>,
    },
    /// This op is the first operand of `owner`, which runs its other operands only where it needs them.
    ToArms {
        owner: OpId,
    },
}

/// One jump for each op, or none at all.
pub(crate) fn find_jumps<'a>(arena: &Arena<'a>, code: &Bytecode<'a>) -> &'a [Jump<'a>] {
    let mut folder = Folder { arena, code, folded: HashMap::new(), used_before: arena.used() };
    let mut found = Vec::new();
    for (id, &op) in code.ops.iter() {
        if let Some((first, value)) = folder.fold(id, op) {
            found.push((first, Jump::Folded { result: id, value: arena.alloc(value) }));
        } else if let Some(first_operand) = lazy_from(code, id, op) {
            found.push((first_operand, Jump::ToArms { owner: id }));
        }
    }
    if found.is_empty() {
        return &[];
    }
    let jumps = arena.collect(code.ops.rows.iter().map(|_| Jump::None));
    // Of the constant expressions that start at one op, the largest comes last.
    for (from, jump) in found {
        jumps[from.index()] = jump;
    }
    jumps
}

struct Folder<'f, 'a> {
    arena: &'f Arena<'a>,
    code: &'f Bytecode<'a>,
    /// For each op that has been folded, the first op of its expression and its value.
    folded: HashMap<OpId, (OpId, Value<'a>)>,
    used_before: usize,
}

impl<'a> Folder<'_, 'a> {
    /// An op that fails, or gives an unknown, is left for evaluation, which knows the lane to blame.
    fn fold(&mut self, id: OpId, op: Op) -> Option<(OpId, Value<'a>)> {
        if !is_computed_from_operands(op) {
            return None;
        }
        let mut buffer = [id; 3];
        let mut first = id;
        let mut values = SmallVec::<[_; 8]>::new();
        for &operand in self.code.operands_of(op, &mut buffer) {
            let (start, value) = match self.code.ops[operand] {
                Op::Const(constant) => (operand, self.code.constants[constant]),
                _ => *self.folded.get(&operand)?,
            };
            first = first.min(start);
            values.push(value);
        }
        if first == id || self.arena.used() - self.used_before > ALL_CONSTANTS {
            return None;
        }
        let limits = self.arena.limits();
        let limits = self.arena.alloc(limits.with(Limit::ValueSize, limits[Limit::ValueSize].min(LARGEST_CONSTANT)));
        let value = self.arena.within(limits, || eval::compute_alone(self.arena, self.code, op, &values))?;
        (!value.holds_unknown() && value.check_size(limits).is_ok()).then(|| {
            self.folded.insert(id, (first, value));
            (first, value)
        })
    }
}

/// Whether `op` needs nothing but the values of its operands.
fn is_computed_from_operands(op: Op) -> bool {
    match op {
        Op::Call { function, .. } => !functions::reads_surroundings(function),
        Op::Attribute { .. }
        | Op::Index { .. }
        | Op::Unary(..)
        | Op::Binary(..)
        | Op::Conditional { .. }
        | Op::Tuple(_)
        | Op::Object { .. }
        | Op::ComputedObject(_)
        | Op::Template(_)
        | Op::Try(_)
        | Op::Can(_) => true,
        _ => false,
    }
}

/// The first operand of a `try` or conditional, if one of the others is worth skipping.
fn lazy_from(code: &Bytecode<'_>, id: OpId, op: Op) -> Option<OpId> {
    let after = |previous: OpId, result| Expr { first: OpId::new(previous.index() + 1), result };
    let mut buffer = [id; 3];
    let is_worthwhile = |[previous, result]: &[OpId; 2]| match op {
        Op::Try(_) => result.index() > previous.index() + 1,
        _ => code.skippable_type(after(*previous, *result)).is_some(),
    };
    let operands = matches!(op, Op::Try(_) | Op::Conditional { .. }).then(|| code.operands_of(op, &mut buffer))?;
    (operands.is_sorted() && operands.array_windows().any(is_worthwhile)).then(|| operands[0])
}

impl Bytecode<'_> {
    /// The primitive type that `arm` has unless it is an unknown of no type, if it has only the marks that it reads.
    pub(crate) fn skippable_type(&self, arm: Expr) -> Option<&'static Type<'static>> {
        use BinaryOp::{Add, Divide, Modulo, Multiply, Subtract};
        let ty = match self.ops[arm.result] {
            Op::Template(_) => &Type::String,
            Op::Call { function, .. } => functions::primitive_result(function)?,
            Op::Binary(Add | Subtract | Multiply | Divide | Modulo, ..) => &Type::Number,
            _ => return None,
        };
        let adds_no_mark = |op: &Op| match *op {
            Op::Call { function, .. } if functions::name(function) == "sensitive" => false,
            Op::Const(constant) => self.constants[constant].deep_marks().is_empty(),
            Op::KeyedOutput { .. } => false,
            op => is_computed_from_operands(op) || op.is_read() || matches!(op, Op::Item { .. }),
        };
        // With no text to build and no call to make, skipping an arm costs more than running it.
        let is_costly = |op: &Op| matches!(op, Op::Template(_) | Op::Call { .. });
        let ops = self.ops_of(arm);
        (ops.iter().all(adds_no_mark) && ops.iter().any(is_costly)).then_some(ty)
    }
}
