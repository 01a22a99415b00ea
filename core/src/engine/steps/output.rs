//! Output values.

use super::conditions::Rule;
use crate::diagnostic::Fault;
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
                Err((fault, span)) => self.fail(lane, span, &fault),
            }
        }
    }

    fn export(&self, output: &Output<'a>, value: Value<'a>, is_root: bool) -> Result<Value<'a>, (Fault, Span)> {
        let value_span = self.module.code.span(output.value);
        let refuse = |summary, detail: &'static str, span| Err((Fault::new(summary, detail), span));
        let marks = value.deep_marks();
        if is_root && output.ephemeral {
            return refuse(
                "Ephemeral root output",
                "Only the outputs of a called module can be ephemeral.",
                output.span,
            );
        }
        if let Some(span) = output.deprecation.filter(|_| is_root && self.module.declared.dialect == Dialect::Terraform)
        {
            return refuse("Deprecated root output", "Only the outputs of a called module can be deprecated.", span);
        }
        if marks.is_ephemeral() && !output.ephemeral {
            return refuse(
                "Ephemeral value in an output",
                "The output is not declared with `ephemeral = true`.",
                value_span,
            );
        }
        if is_root && marks.is_sensitive() && !output.sensitive {
            let advice = "To show that this is meant, add `sensitive = true` to the output.";
            return refuse("Sensitive value in an output", advice, output.span);
        }
        let converted = output.constraint.map_or(Ok(value), |ty| self.arena.constrain(value, ty));
        let converted =
            converted.map_err(|fault| (Fault::new("Invalid output value", fault.detail().to_owned()), value_span))?;
        Ok(self
            .arena
            .mark(converted, Marks::SENSITIVE.when(output.sensitive) | Marks::EPHEMERAL.when(output.ephemeral)))
    }
}
