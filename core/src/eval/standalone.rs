//! Evaluation outside the waves: constants while loading, and templates inside a function call.

use bumpalo::Bump;

use super::{Batch, Evaluator, Lanes, Ledger, Scope, World};
use crate::apply::Moment;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError, Place};
use crate::functions::Surroundings;
use crate::host::Files;
use crate::ir::{Bytecode, Dialect, Expr, Op, SourceFile, Span};
use crate::limits::Limit;
use crate::value::{Record, Value};

/// The scope and lane of the expression that calls a function.
type Caller<'r, 'a> = Option<(&'r dyn Scope<'a>, usize)>;

type Reader<'r, 'a> = &'r dyn Fn(Op) -> Result<Value<'a>, EvalError>;

/// Evaluates `expr` in one lane, with no files. `read` answers each op that reads from outside the expression.
pub fn evaluate<'a>(
    arena: &Arena<'a>,
    code: &Bytecode<'a>,
    expr: Expr,
    functions: bool,
    read: Reader<'_, 'a>,
) -> Result<Value<'a>, (EvalError, Span)> {
    OneLane { read, world: functions.then(World::default), caller: None }.evaluate(arena, code, expr)
}

/// What `op` gives for the values of its operands, if it needs nothing else and does not fail.
pub(crate) fn compute_alone<'a>(
    arena: &Arena<'a>,
    code: &Bytecode<'a>,
    op: Op,
    operands: &[Value<'a>],
) -> Option<Value<'a>> {
    let scope = OneLane { read: &|_| Ok(Value::DYNAMIC), world: Some(World::default()), caller: None };
    Evaluator::new(arena, &Bump::new(), code, &scope, &Ledger::new(1), 1).compute(op, 0, operands).ok()
}

struct OneLane<'r, 'a> {
    read: Reader<'r, 'a>,
    world: Option<World<'a>>,
    caller: Caller<'r, 'a>,
}

impl<'a> OneLane<'_, 'a> {
    fn evaluate(&self, arena: &Arena<'a>, code: &Bytecode<'a>, expr: Expr) -> Result<Value<'a>, (EvalError, Span)> {
        if let Some(constant) = code.constant(expr) {
            return Ok(constant);
        }
        Evaluator::new(arena, &Bump::new(), code, self, &Ledger::new(1), 1).evaluate_alone(expr, &Batch::new(1))
    }
}

impl<'a> Scope<'a> for OneLane<'_, 'a> {
    fn read<'s>(&self, op: Op, _: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        (self.read)(op).map(Lanes::Same)
    }

    fn call_provider(
        &self,
        _: usize,
        [provider, name]: [&'a str; 2],
        arguments: &[Value<'a>],
    ) -> Result<Value<'a>, EvalError> {
        let source = self.caller.and_then(|(scope, _)| scope.provider_source(provider));
        let Some(((scope, lane), source)) = self.caller.zip(source) else {
            let detail = "A provider's functions can be called only where `required_providers` lists it.";
            return Err(EvalError::new(Code::UnknownProviderFunction, detail));
        };
        scope.call_provider(lane, [source, name], arguments)
    }

    /// A template inside this one passes the name on as it is, to be looked up once.
    fn provider_source(&self, local_name: &'a str) -> Option<&'a str> {
        Some(local_name)
    }

    fn world(&self, _: usize) -> Option<World<'a>> {
        self.world
    }
}

/// What a function call sees.
pub(super) struct Around<'s, 'a> {
    pub arena: &'s Arena<'a>,
    pub world: World<'a>,
    pub caller: Caller<'s, 'a>,
}

impl<'a> Surroundings<'a> for Around<'_, 'a> {
    fn files(&self) -> Option<&'a dyn Files> {
        self.world.disk.map(|(files, _)| files)
    }

    fn plan_timestamp(&self) -> Option<&'a str> {
        self.world.timestamp
    }

    fn moment(&self) -> Option<&'a Moment<'a>> {
        self.world.moment
    }

    fn render(&self, template: &str, variables: &'a Record<'a>) -> Result<Value<'a>, EvalError> {
        let Some((_, syntax)) = self.world.disk else {
            return Err(EvalError::new(Code::FunctionNotAllowed, "Templates cannot be rendered here."));
        };
        if self.world.template_depth > 0 && syntax.dialect() == Dialect::Terraform {
            return Err(EvalError::new(
                Code::TemplateInsideTemplate,
                "A template cannot render another template, or itself: Terraform's limit is one level.",
            ));
        }
        self.arena.limits().check(Limit::TemplateDepth, usize::from(self.world.template_depth) + 1)?;
        let snippet = syntax.template(template)?;
        if let Some(missing) = snippet.inputs.rows.iter().find(|name| variables.get(name).is_none()) {
            let detail = format!("The template uses {missing:?}, which is not among its variables.");
            return Err(EvalError::new(Code::MissingTemplateVariable, detail).at_operand(1));
        }
        let read = |op| match op {
            Op::Variable(input) => Ok(variables.get(snippet.inputs[input]).unwrap_or(Value::NULL)),
            _ => Err(EvalError::new(Code::ReferenceNotAllowed, "A template sees only the variables that it is given.")),
        };
        let world = World { template_depth: self.world.template_depth + 1, ..self.world };
        let scope = OneLane { read: &read, world: Some(world), caller: self.caller };
        scope.evaluate(self.arena, &snippet.code, snippet.expr).map_err(|(error, span)| {
            let line = Place::new(".", &SourceFile { name: "", text: snippet.text }, span).start.line;
            let detail = format!("On line {line} of the template: {}", error.detail());
            if error.is_limit() {
                EvalError::of_limit(error.code(), detail)
            } else {
                EvalError::new(error.code(), detail)
            }
        })
    }
}
