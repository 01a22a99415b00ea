//! Evaluation for a caller that supplies everything around an expression: names, files and functions of its own.

use bumpalo::Bump;

use super::standalone::Around;
use super::{Batch, Evaluator, Items, Lanes, Ledger, Scope, World};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::functions;
use crate::host::{Files, Syntax};
use crate::ir::{Bytecode, CallId, Expr, Op, OpId, Span};
use crate::value::Value;

pub trait Host<'a> {
    /// Answers each op for which [`Op::is_read`] holds, but a keyed output.
    fn read(&self, op: Op) -> Result<Value<'a>, EvalError>;

    fn keyed_output(&self, _call: CallId, _key: Value<'a>, _name: &str) -> Result<Value<'a>, EvalError> {
        Ok(Value::DYNAMIC)
    }

    /// Answers an [`Op::ProviderCall`]. No provider is at hand, so the result is unknown.
    fn call_provider(&self) -> Result<Value<'a>, EvalError> {
        Ok(Value::DYNAMIC)
    }

    /// Answers an [`Op::HostCall`].
    fn call(&self, _function: &str, _arguments: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
        Ok(Value::DYNAMIC)
    }

    fn disk(&self) -> (&'a dyn Files, &'a dyn Syntax);
}

/// Evaluates `expr` in one lane. `items` are the key and value of each loop around it, outermost first.
///
/// An unknown that is computed from others takes on the trace of the first.
pub fn evaluate_for<'a>(
    host: &dyn Host<'a>,
    arena: &Arena<'a>,
    code: &Bytecode<'a>,
    expr: Expr,
    items: &[[Value<'a>; 2]],
) -> Result<Value<'a>, (EvalError, Span)> {
    if let Some(constant) = code.constant(expr) {
        return Ok(constant);
    }
    let scratch = Bump::new();
    let scope = Hosted(host);
    let batch = items.iter().fold(Batch::new(1), |outer, &[key, value]| {
        let mut item = Items::with_capacity(1, 1, &scratch);
        item.push(key, value);
        item.end_parent();
        item.open(&outer, &scratch).0
    });
    Evaluator::new(arena, &scratch, code, &scope, &Ledger::new(1), 1).evaluate_alone(expr, &batch)
}

/// The result of an `op` of `code` that is computed from the values of its `operands` alone.
pub fn apply<'a>(
    host: &dyn Host<'a>,
    arena: &Arena<'a>,
    code: &Bytecode<'a>,
    op: Op,
    operands: &[Value<'a>],
) -> Result<Value<'a>, EvalError> {
    Evaluator::new(arena, &Bump::new(), code, &Hosted(host), &Ledger::new(1), 1).compute(op, 0, operands)
}

/// The key and value of each turn of a loop over the unmarked `collection`.
pub fn entries<'a>(collection: Value<'a>) -> impl Iterator<Item = [Value<'a>; 2]> {
    Items::entries(collection)
}

/// `jsonencode(value)`.
pub fn jsonencode<'a>(arena: &Arena<'a>, value: Value<'a>) -> Result<Value<'a>, EvalError> {
    call_built_in("jsonencode", arena, value)
}

/// `yamldecode(text)`.
pub fn yamldecode<'a>(arena: &Arena<'a>, text: &str) -> Result<Value<'a>, EvalError> {
    call_built_in("yamldecode", arena, arena.string(text))
}

fn call_built_in<'a>(name: &str, arena: &Arena<'a>, value: Value<'a>) -> Result<Value<'a>, EvalError> {
    let function = functions::find(name).expect("the function is built in");
    functions::call(function, arena, &Around { arena, world: World::default(), caller: None }, &[value])
}

impl Bytecode<'_> {
    /// The sub-expression whose last op is `result`.
    pub fn ending_at(&self, result: OpId) -> Expr {
        let mut first = result;
        loop {
            let earliest = match self.ops[first] {
                Op::For(id) => Some(self.loops[id].collection),
                op => self.operands_of(op, &mut [first; 3]).iter().copied().min(),
            };
            let Some(earliest) = earliest else { return Expr { first, result } };
            first = earliest;
        }
    }
}

struct Hosted<'h, 'a>(&'h dyn Host<'a>);

impl<'a> Scope<'a> for Hosted<'_, 'a> {
    fn read<'s>(&self, op: Op, _: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        self.0.read(op).map(Lanes::Same)
    }

    fn keyed_output(&self, _: usize, call: CallId, key: Value<'a>, name: &'a str) -> Result<Value<'a>, EvalError> {
        self.0.keyed_output(call, key, name)
    }

    fn call_provider(&self, _: usize, _: [&'a str; 2], _: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
        self.0.call_provider()
    }

    fn call_host(&self, name: &str, arguments: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
        self.0.call(name, arguments)
    }

    fn world(&self, _: usize) -> Option<World<'a>> {
        Some(World { disk: Some(self.0.disk()), ..World::default() })
    }

    fn passes_on_traces(&self) -> bool {
        true
    }
}
