//! The references in an expression, recovered from its ops.

use super::{Expr, Module, Op, OpId, Span};
use crate::id::Id;
use crate::value::{PathStep, Value};

/// A read from outside an expression, such as `aws_vpc.main`, and the literal traversal after it.
#[derive(Clone, Debug)]
pub struct Reference<'a> {
    pub op: Op,
    /// The read and its traversal.
    pub span: Span,
    pub path: Vec<PathStep<'a>>,
}

impl<'a> Module<'a> {
    /// In source order.
    pub fn references(&self, expr: Expr) -> Vec<Reference<'a>> {
        let reads = (expr.first.index()..=expr.result.index()).map(OpId::new).filter(|&op| self.code.ops[op].is_read());
        let mut references: Vec<_> = reads.map(|op| self.reference_at(op)).collect();
        references.sort_by_key(|reference| reference.span.start);
        references
    }

    /// The reference that starts with the op `read`.
    pub(crate) fn reference_at(&self, read: OpId) -> Reference<'a> {
        let mut end = read;
        let mut path = Vec::new();
        loop {
            let (step, width) = match self.code.ops.rows[end.index() + 1..] {
                [Op::Attribute { of, name }, ..] if of == end => (PathStep::Attribute(self.code.name(name)), 1),
                [Op::Const(key), Op::Index { of, .. }, ..] if of == end => match self.code.constants[key] {
                    Value::Int(index @ 0..) => (PathStep::Index(index), 2),
                    Value::Str(key) => (PathStep::Key(key), 2),
                    _ => break,
                },
                _ => break,
            };
            let next = OpId::new(end.index() + width);
            // A parenthesis ends the reference, as in `(var.v).a`. In JSON the last step spans the quotes too.
            if self.code.spans[next].start != self.code.spans[read].start && !self.is_followed_by_step(end) {
                break;
            }
            path.push(step);
            end = next;
        }
        Reference { op: self.code.ops[read], span: self.code.spans[end], path }
    }

    fn is_followed_by_step(&self, op: OpId) -> bool {
        let span = self.code.spans[op];
        self.files[span.file].text.get(span.end as usize..).is_some_and(|rest| rest.starts_with(['.', '[']))
    }
}
