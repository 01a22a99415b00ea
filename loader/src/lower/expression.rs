//! Expressions to ops.

use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::ir::{self, Loop, Op, OpId, Part, Span};
use tfwave_core::value::Value;

use super::constant::error_at;
use super::lowerer::{Binding, Lowerer, Names};
use crate::syntax::{self, Expr, For, Kind, Name, Operations, Parsed, Source, SourceError, Step, StepKind, Traversal};

impl<'a, 's> Lowerer<'a, 's> {
    pub fn expr(&mut self, expr: &Expr<'s>) -> ir::Expr {
        ir::Expr { first: self.code.next(), result: self.op(expr) }
    }

    pub fn ops(&mut self, exprs: &[Expr<'s>]) -> &'s mut [OpId] {
        self.bump.alloc_slice_fill_iter(exprs.iter().map(|expr| self.op(expr)))
    }

    /// Pushes the ops of `expr`, and gives the last.
    pub fn op(&mut self, expr: &Expr<'s>) -> OpId {
        let span = expr.span;
        match expr.kind {
            Kind::Null | Kind::Bool(_) | Kind::Number(_) | Kind::String(_) => {
                let value = self.literal(expr);
                self.code.constant(value, span)
            }
            Kind::JsonString(text) => self.json_string(text, span),
            Kind::Interpolated(inner) | Kind::Parenthesized(inner) => self.op(inner),
            Kind::Name(text) => self.reference(Name { text, span }, &[]).0,
            Kind::Traversal(traversal) => self.traversal(traversal),
            Kind::Template(parts) => {
                let parts = self.ops(parts);
                self.code.template(parts, span)
            }
            Kind::Joined(each) => {
                let strings = self.op(each);
                self.code.push(Op::JoinTemplate(strings), span)
            }
            Kind::Unary(operator, operand) => {
                let operand = self.op(operand);
                self.code.unary(operator, operand, span)
            }
            Kind::Operations(operations) => self.operations(operations),
            Kind::Conditional(parts) => self.conditional(parts, span),
            Kind::Tuple(items) | Kind::JsonArray(items) => {
                let items = self.ops(items);
                self.code.tuple(items, span)
            }
            Kind::Object(parts) => self.object(parts.as_chunks().0, span),
            Kind::JsonObject(parts) => self.json_object(parts.as_chunks().0, span),
            Kind::Call(call) => self.function_call(call, span),
            Kind::For(each) => self.for_expression(each, span),
        }
    }

    /// The value of a null, bool, number or string.
    pub fn literal(&mut self, expr: &Expr<'_>) -> Value<'a> {
        match expr.kind {
            Kind::Bool(value) => Value::Bool(value),
            Kind::String(text) => self.code.string(text),
            Kind::Number(digits) => {
                let malformed = || EvalError::new(Code::InvalidNumber, "This is not a number.");
                let number = self.arena.parse_number(digits).and_then(|number| number.ok_or_else(malformed));
                self.report.ok(number.map_err(|error| error_at(expr.span, &error))).unwrap_or(Value::Int(0))
            }
            _ => Value::NULL,
        }
    }

    fn is_plain_json(&self, text: &str) -> bool {
        self.scope.names == Names::Forbidden
            || !(text.contains("${") || text.contains("%{") || text.starts_with('\u{feff}'))
    }

    fn json_string(&mut self, text: &'s str, span: Span) -> OpId {
        if self.is_plain_json(text) {
            return self.op(&Expr { kind: Kind::String(text), span });
        }
        match syntax::parse_template(self.bump, Source::json_string(text, span, self.arena.limits())) {
            Ok(template) => {
                let op = self.op(&template);
                self.code.widen(op, span)
            }
            Err(error) => self.refuse(*error),
        }
    }

    fn operations(&mut self, operations: &Operations<'s>) -> OpId {
        let mut left = self.op(&operations.first);
        for (operator, operand) in operations.rest {
            let right = self.op(operand);
            let span = Span { end: operand.span.end, ..operations.first.span };
            left = self.code.push(Op::Binary(*operator, left, right), span);
        }
        left
    }

    fn conditional(&mut self, parts: &[Expr<'s>], span: Span) -> OpId {
        let ops = self.ops(parts);
        let arms = ops.as_chunks().0.iter().zip(parts.iter().step_by(2)).enumerate();
        arms.rfold(ops[ops.len() - 1], |otherwise, (index, (&[condition, then], test))| {
            let span = if index == 0 { span } else { Span { start: test.span.start, ..span } };
            self.code.push(Op::Conditional { condition, then, otherwise }, span)
        })
    }

    fn literal_key(&self, key: &Expr<'s>) -> Option<&'s str> {
        match key.kind {
            Kind::String(text) => Some(text),
            Kind::JsonString(text) => self.is_plain_json(text).then_some(text),
            _ => key.keyword(),
        }
    }

    fn object(&mut self, entries: &[[Expr<'s>; 2]], span: Span) -> OpId {
        if entries.iter().any(|[key, _]| self.literal_key(key).is_none()) {
            return self.computed_object(entries, span);
        }
        let entries = self.bump.alloc_slice_fill_iter(entries.iter().map(|[key, value]| {
            let key = self.literal_key(key).unwrap_or_default();
            (self.code.text(key), self.op(value))
        }));
        self.code.object(entries, span)
    }

    fn computed_object(&mut self, entries: &[[Expr<'s>; 2]], span: Span) -> OpId {
        let parts =
            self.bump.alloc_slice_fill_iter(entries.iter().map(|[key, value]| [self.object_key(key), self.op(value)]));
        self.code.computed_object(parts.as_flattened(), span)
    }

    fn object_key(&mut self, key: &Expr<'s>) -> OpId {
        if let Some(text) = self.literal_key(key) {
            return self.op(&Expr { kind: Kind::String(text), ..*key });
        }
        let op = self.op(key);
        if key.rooted().is_some_and(|(_, steps)| steps.iter().all(Step::is_static)) {
            let detail = "Put this key in parentheses if it is a reference, or in quotes if it is text.";
            return self.invalid(key.span, Code::AmbiguousKey, detail);
        }
        op
    }

    /// Unlike the native syntax, JSON refuses a repeated key in a value.
    fn json_object(&mut self, entries: &[[Expr<'s>; 2]], span: Span) -> OpId {
        let keys = self.bump.alloc_slice_fill_iter(entries.iter().map(|[key, _]| (self.literal_key(key), key.span)));
        keys.sort_unstable();
        match keys.array_windows().find(|[first, again]| first.0.is_some() && first.0 == again.0) {
            Some([_, again]) => {
                self.refuse(*SourceError::new(again.1, Code::KeySetTwice, "This object already has this key."))
            }
            None => self.object(entries, span),
        }
    }

    fn for_expression(&mut self, each: &For<'s>, span: Span) -> OpId {
        let collection = self.op(&each.clause.collection);
        let body = self.code.begin_body(span);
        let parts =
            self.binding(Binding::For { key: each.clause.key_name, value: each.clause.value_name }, |this| Loop {
                collection,
                condition: each.condition.as_ref().map(|condition| this.expr(condition)),
                key: each.key.as_ref().map(|key| this.expr(key)),
                value: this.expr(&each.value),
                grouped: each.grouped,
            });
        self.code.end_for(body, parts, span)
    }

    fn traversal(&mut self, &Traversal { ref of, steps }: &Traversal<'s>) -> OpId {
        let (start, steps) = match of.kind {
            Kind::Name(text) => self.reference(Name { text, span: of.span }, steps),
            _ => (self.op(of), steps),
        };
        self.steps(start, steps, of.span)
    }

    /// Each op's span starts where `from` does.
    pub fn steps(&mut self, mut of: OpId, steps: &[Step<'s>], from: Span) -> OpId {
        for step in steps {
            let span = Span { end: step.end, ..from };
            let op = match step.kind {
                StepKind::Attribute(name) => Op::Attribute { of, name: self.code.name(name) },
                StepKind::Index(key) => Op::Index { of, key: self.op(key) },
                StepKind::Splat(each) => {
                    of = self.splat(of, each, span);
                    continue;
                }
            };
            of = self.code.push(op, span);
        }
        of
    }

    fn splat(&mut self, of: OpId, steps: &[Step<'s>], span: Span) -> OpId {
        let body = self.code.begin_body(span);
        let first = self.code.push(Op::Item { level: self.bindings.len() as u16, part: Part::Value }, span);
        let result = self.binding(Binding::Splat, |this| this.steps(first, steps, span));
        self.code.end_splat(body, of, ir::Expr { first, result }, span)
    }

    /// Where Terraform reads an expression without evaluating it, a JSON string holds it in the native syntax.
    pub fn unwrap_json(&self, expr: &Expr<'s>) -> Parsed<Expr<'s>> {
        match expr.kind {
            Kind::JsonString(text) => {
                syntax::parse_expression(self.bump, Source::json_string(text, expr.span, self.arena.limits()))
            }
            _ => Ok(*expr),
        }
    }
}
