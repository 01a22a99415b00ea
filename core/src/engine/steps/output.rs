//! Output values.

use super::conditions::Rule;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::ir::{Dialect, Output, Span};
use crate::value::{Marks, Value};

impl<'a> Chunk<'_, 'a> {
    pub(super) fn output(&self, output: &Output<'a>, out: &mut [Value<'a>]) {
        self.check(output.preconditions, Rule::Precondition);
        let values = self.evaluate(output.value);
        for lane in self.live_lanes() {
            match self.export(output, values.get(lane), self.site(lane).path.is_empty()) {
                Ok(value) => out[lane] = self.derived(lane, values.get(lane), value),
                Err((error, span)) => self.fail(lane, span, &error),
            }
        }
    }

    fn export(&self, output: &Output<'a>, value: Value<'a>, is_root: bool) -> Result<Value<'a>, (EvalError, Span)> {
        let value_span = self.module.code.span(output.value);
        let refuse = |code, detail: &'static str, span| Err((EvalError::new(code, detail), span));
        let marks = value.deep_marks();
        if is_root && output.ephemeral {
            return refuse(
                Code::EphemeralRootOutput,
                "Only the outputs of a called module can be ephemeral.",
                output.span,
            );
        }
        if let Some(span) = output.deprecation.filter(|_| is_root && self.module.declared.dialect == Dialect::Terraform)
        {
            return refuse(Code::DeprecatedRootOutput, "Only the outputs of a called module can be deprecated.", span);
        }
        if marks.is_ephemeral() && !output.ephemeral {
            return refuse(
                Code::EphemeralValueInOutput,
                "The output is not declared with `ephemeral = true`.",
                value_span,
            );
        }
        if is_root && marks.is_sensitive() && !output.sensitive {
            let advice = "To show that this is meant, add `sensitive = true` to the output.";
            return refuse(Code::SensitiveValueInOutput, advice, output.span);
        }
        let converted = output.constraint.map_or(Ok(value), |ty| self.arena.constrain(value, ty));
        let converted = converted
            .map_err(|error| (EvalError::new(Code::InvalidOutputValue, error.detail().to_owned()), value_span))?;
        Ok(self
            .arena
            .mark(converted, Marks::SENSITIVE.when(output.sensitive) | Marks::EPHEMERAL.when(output.ephemeral)))
    }
}
