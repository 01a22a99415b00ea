//! Validations, preconditions, postconditions and the assertions of `check` blocks.

use bumpalo::collections::Vec as BumpVec;

use super::variable;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::LaneContext;
use crate::eval::{Batch, Column, Evaluator, Lanes};
use crate::ir::{CheckId, Condition, Node, Resource, Span, VariableId};
use crate::outcome::CheckStatus;
use crate::raw_diagnostic::RawDiagnostic;
use crate::results::{Finding, Instance};
use crate::value::{Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    Validation(VariableId),
    Precondition,
    Postcondition,
    Assertion,
}

pub(in crate::engine) fn check_preconditions(chunk: &Chunk<'_, '_>, resource: &Resource<'_>) {
    check(chunk, resource.lifecycle.preconditions, Rule::Precondition);
}

/// `values` are what `self` reads as.
pub(in crate::engine) fn check_postconditions<'s, 'a>(
    chunk: &Chunk<'s, 'a>,
    resource: &Resource<'_>,
    values: Lanes<'s, 'a>,
) {
    check(&Chunk { own: Some(values), ..*chunk }, resource.lifecycle.postconditions, Rule::Postcondition);
}

pub(super) fn check_block(chunk: &Chunk<'_, '_>, id: CheckId) {
    let scoped = chunk.module.declared.resources.iter().filter(|(_, resource)| resource.check == Some(id));
    for (resource, _) in scoped {
        for lane in chunk.all_lanes() {
            let read = chunk.results.resource(lane.site().node(Node::Resource(resource)));
            if read.of(lane.module_instance()).iter().any(Instance::failed_to_read) {
                note_status(lane, CheckStatus::Fail, &["The check's data source could not be read."]);
            }
        }
    }
    check(chunk, chunk.module.declared.checks[id].assertions, Rule::Assertion);
}

/// Checks `conditions` in the live lanes, and notes each lane's status.
pub(super) fn check(chunk: &Chunk<'_, '_>, conditions: &[Condition], rule: Rule) {
    if conditions.is_empty() {
        return;
    }
    let evaluator = chunk.evaluator();
    let batch = Batch::new(chunk.len());
    let evaluate =
        |condition: &Condition| [condition.test, condition.message].map(|expr| evaluator.evaluate(expr, &batch));
    let columns = chunk.scratch.alloc_slice_fill_iter(conditions.iter().map(evaluate));
    chunk.stop_overrun();
    let mut messages = BumpVec::new_in(chunk.scratch);
    for lane in chunk.live_lanes() {
        let mut status = CheckStatus::Pass;
        for (condition, [test, message]) in conditions.iter().zip(columns.iter()) {
            status = status.max(match holds(lane, &evaluator, condition, [test, message]) {
                Ok(Some(true)) => CheckStatus::Pass,
                Ok(None) => CheckStatus::Unknown,
                // The block may well have no instance.
                Ok(Some(false)) if chunk.mode().isolates_modules() => CheckStatus::Unknown,
                Ok(Some(false)) => {
                    let message = message_text(chunk.arena, message.value(lane.index));
                    lane.report(broken(lane, condition, rule, message));
                    messages.push(message);
                    CheckStatus::Fail
                }
                Err((error, span)) => {
                    lane.fail(span, &error);
                    CheckStatus::Error
                }
            });
        }
        note_status(lane, status, chunk.arena.slice(&messages));
        messages.clear();
    }
}

pub(super) fn note_status<'a>(lane: LaneContext<'_, 'a>, status: CheckStatus, problems: &'a [&'a str]) {
    if lane.mode().makes_plan() {
        lane.note(Finding::Checked { key: lane.own().key(), status, problems });
    }
}

/// `None` if the condition is unknown.
fn holds<'a>(
    lane: LaneContext<'_, 'a>,
    evaluator: &Evaluator<'_, 'a>,
    condition: &Condition,
    [test, message]: [&Column<'_, 'a>; 2],
) -> Result<Option<bool>, (EvalError, Span)> {
    if let Some(error_id) = test.error_id(lane.index).or(message.error_id(lane.index)) {
        return Err(evaluator.error(error_id));
    }
    let [test, message] = [test, message].map(|column| column.value(lane.index));
    let wrong = |what: &str, value: Value<'a>, expr| {
        let detail = format!("This must be {what}, but it is {}.", value.kind_name());
        (EvalError::new(Code::InvalidCondition, detail), lane.module().code.span(expr))
    };
    match lane.arena().convert(test.bare(), &Type::Bool) {
        Ok(Value::Bool(false)) if lane.arena().convert(message, &Type::String).is_err() => {
            Err(wrong("a string", message, condition.message))
        }
        Ok(Value::Bool(holds)) => Ok(Some(holds)),
        _ if !test.is_known() => Ok(None),
        _ => Err(wrong("true or false", test, condition.test)),
    }
}

pub(super) fn message_text<'a>(arena: &Arena<'a>, message: Value<'a>) -> &'a str {
    match arena.convert(message, &Type::String) {
        Ok(Value::Str(text)) => text.trim(),
        Ok(Value::Marked(_)) => "The condition's message is hidden, since it holds a sensitive value.",
        _ => "The condition's message is not known yet.",
    }
}

fn broken<'a>(lane: LaneContext<'_, 'a>, condition: &Condition, rule: Rule, message: &str) -> RawDiagnostic<'a> {
    let at = lane.at(lane.module().code.span(condition.test));
    let severity = lane.mode().broken_condition();
    match rule {
        Rule::Validation(id) => {
            let detail = format!("var.{}: {message}", lane.module().declared.variables[id].name);
            RawDiagnostic::error(variable::given_at(lane, id), Code::InvalidValueForVariable, detail)
        }
        Rule::Precondition => RawDiagnostic::error(at, Code::PreconditionFailed, message).with_severity(severity),
        Rule::Postcondition => RawDiagnostic::error(at, Code::PostconditionFailed, message).with_severity(severity),
        Rule::Assertion => RawDiagnostic::warning(at, Code::CheckFailed, message),
    }
}
