//! Validations, preconditions, postconditions and the assertions of `check` blocks.

use bumpalo::collections::Vec as BumpVec;

use crate::diagnostic::{Code, EvalError, Severity};
use crate::engine::Finding;
use crate::engine::chunk::Chunk;
use crate::eval::{Batch, Column, Evaluator};
use crate::ir::{CheckId, Condition, Node, Span, VariableId};
use crate::job::Goal;
use crate::outcome::CheckStatus;
use crate::raw_diagnostic::RawDiagnostic;
use crate::value::{Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Rule {
    Validation(VariableId),
    Precondition,
    Postcondition,
    Assertion,
}

impl<'a> Chunk<'_, 'a> {
    /// Checks `conditions` in the live lanes, and notes each lane's status.
    pub(in crate::engine) fn check(&self, conditions: &[Condition], rule: Rule) {
        if conditions.is_empty() {
            return;
        }
        let (evaluator, batch) = (self.evaluator(), Batch::new(self.len()));
        let evaluate =
            |condition: &Condition| [condition.test, condition.message].map(|expr| evaluator.evaluate(expr, &batch));
        let columns = self.scratch.alloc_slice_fill_iter(conditions.iter().map(evaluate));
        self.stop_overrun();
        let mut problems = BumpVec::new_in(self.scratch);
        for lane in self.live_lanes() {
            let mut status = CheckStatus::Pass;
            for (condition, [test, message]) in conditions.iter().zip(columns.iter()) {
                let holds = self.holds(&evaluator, lane, condition, [test, message]);
                status = status.max(match holds {
                    Ok(Some(true)) => CheckStatus::Pass,
                    Ok(None) => CheckStatus::Unknown,
                    Ok(Some(false)) if self.cohort.validating => CheckStatus::Unknown,
                    Ok(Some(false)) => {
                        let message = self.condition_message(message.value(lane));
                        self.report_broken(lane, condition, rule, message);
                        problems.push(message);
                        CheckStatus::Fail
                    }
                    Err((error, span)) => {
                        self.fail(lane, span, &error);
                        CheckStatus::Error
                    }
                });
            }
            self.note_check(lane, status, self.arena.slice(&problems));
            problems.clear();
        }
    }

    pub(super) fn note_check(&self, lane: usize, status: CheckStatus, problems: &'a [&'a str]) {
        if !self.cohort.validating && self.cohort.options.goal != Goal::Expand {
            self.note(lane, Finding::Checked { key: self.lanes[lane].key(), status, problems });
        }
    }

    /// `None` if the condition is unknown.
    fn holds(
        &self,
        evaluator: &Evaluator<'_, 'a>,
        lane: usize,
        condition: &Condition,
        [test, message]: [&Column<'_, 'a>; 2],
    ) -> Result<Option<bool>, (EvalError, Span)> {
        if let Some(error_id) = test.error_id(lane).or(message.error_id(lane)) {
            return Err(evaluator.error(error_id));
        }
        let wrong = |what: &str, column: &Column<'_, 'a>, expr| {
            let detail = format!("This must be {what}, but it is {}.", column.value(lane).kind_name());
            (EvalError::new(Code::InvalidCondition, detail), self.module.code.span(expr))
        };
        match self.arena.convert(test.value(lane).bare(), &Type::Bool) {
            Ok(Value::Bool(false)) if self.arena.convert(message.value(lane), &Type::String).is_err() => {
                Err(wrong("a string", message, condition.message))
            }
            Ok(Value::Bool(holds)) => Ok(Some(holds)),
            _ if !test.value(lane).is_known() => Ok(None),
            _ => Err(wrong("true or false", test, condition.test)),
        }
    }

    pub(super) fn condition_message(&self, message: Value<'a>) -> &'a str {
        match self.arena.convert(message, &Type::String) {
            Ok(Value::Str(text)) => text.trim(),
            Ok(Value::Marked(_)) => "The condition's message is hidden, since it holds a sensitive value.",
            _ => "The condition's message is not known yet.",
        }
    }

    fn report_broken(&self, lane: usize, condition: &Condition, rule: Rule, message: &str) {
        let at = self.at(lane, self.module.code.span(condition.test));
        let diagnostic = match rule {
            Rule::Validation(id) => {
                let detail = format!("var.{}: {message}", self.module.declared.variables[id].name);
                return self.report(
                    lane,
                    RawDiagnostic::error(self.given_at(lane, id), Code::InvalidValueForVariable, detail),
                );
            }
            Rule::Precondition => RawDiagnostic::error(at, Code::PreconditionFailed, message),
            Rule::Postcondition => RawDiagnostic::error(at, Code::PostconditionFailed, message),
            Rule::Assertion => RawDiagnostic::warning(at, Code::CheckFailed, message),
        };
        self.report(
            lane,
            if self.cohort.is_lenient { diagnostic.with_severity(Severity::Warning) } else { diagnostic },
        );
    }

    pub(super) fn check_block(&self, id: CheckId) {
        let scoped = self.module.declared.resources.iter().filter(|(_, resource)| resource.check == Some(id));
        for (resource, _) in scoped {
            for lane in 0..self.len() {
                let read = self.cohort.resource_result(self.site(lane).node(Node::Resource(resource)));
                if read.of(self.lanes[lane].instance as usize).iter().any(|instance| instance.failed_to_read()) {
                    self.note_check(lane, CheckStatus::Fail, &["The check's data source could not be read."]);
                }
            }
        }
        self.check(self.module.declared.checks[id].assertions, Rule::Assertion);
    }
}
