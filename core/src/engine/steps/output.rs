//! Output values.

use super::conditions::{self, Rule};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::ir::{Dialect, Module, Output, Span};
use crate::value::{Marks, Value};

pub(super) fn export<'a>(chunk: &Chunk<'_, 'a>, output: &Output<'a>, out: &mut [Value<'a>]) {
    conditions::check(chunk, output.preconditions, Rule::Precondition);
    let values = chunk.evaluate(output.value);
    for lane in chunk.live_lanes() {
        let given = values.get(lane.index);
        match accept(chunk.arena, chunk.module, output, given, lane.site().path.is_empty()) {
            Ok(value) => out[lane.index] = lane.derived(given, value),
            Err((error, span)) => lane.fail(span, &error),
        }
    }
}

fn accept<'a>(
    arena: &Arena<'a>,
    module: &Module<'a>,
    output: &Output<'a>,
    value: Value<'a>,
    is_root: bool,
) -> Result<Value<'a>, (EvalError, Span)> {
    let value_span = || module.code.span(output.value);
    let marks = value.deep_marks();
    if is_root && output.ephemeral {
        let detail = "Only the outputs of a called module can be ephemeral.";
        return Err((EvalError::new(Code::EphemeralRootOutput, detail), output.span));
    }
    if let Some(span) = output.deprecation.filter(|_| is_root && module.declared.dialect == Dialect::Terraform) {
        let detail = "Only the outputs of a called module can be deprecated.";
        return Err((EvalError::new(Code::DeprecatedRootOutput, detail), span));
    }
    if marks.is_ephemeral() && !output.ephemeral {
        let detail = "The output is not declared with `ephemeral = true`.";
        return Err((EvalError::new(Code::EphemeralValueInOutput, detail), value_span()));
    }
    if is_root && marks.is_sensitive() && !output.sensitive {
        let advice = "To show that this is meant, add `sensitive = true` to the output.";
        return Err((EvalError::new(Code::SensitiveValueInOutput, advice), output.span));
    }
    let converted = output.constraint.map_or(Ok(value), |ty| arena.constrain(value, ty));
    let converted = converted
        .map_err(|error| (EvalError::new(Code::InvalidOutputValue, error.detail().to_owned()), value_span()))?;
    Ok(arena.mark(converted, Marks::SENSITIVE.when(output.sensitive) | Marks::EPHEMERAL.when(output.ephemeral)))
}
