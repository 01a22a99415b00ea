//! Input variables, and the arguments that feed them.

use super::conditions::{self, Rule};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::Chunk;
use crate::engine::lane::{Lane, LaneContext};
use crate::engine::worker::Worker;
use crate::eval::{self, Lanes};
use crate::graph::NodeId;
use crate::ir::{Attribute, CallId, Module, Node, Op, Variable, VariableId};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::Detail;
use crate::value::{Cause, Marks, Type, Unknown, Value};

/// An argument is the caller's expression, evaluated once for each instance of the call.
pub(super) fn run_argument(worker: &mut Worker<'_, '_>, batch: &[NodeId], call: CallId, index: u32) {
    let graph = worker.graph();
    let argument = &graph.site_of(batch[0]).declared().calls.at(call).arguments[index as usize];
    let results = worker.results();
    let instances_of = |node| results.call(graph.site_of(node).node(Node::Expansion(call))).all;
    // Most arguments in real repositories are literals, which need no lanes.
    if let Some(constant) = graph.site_of(batch[0]).tree.module.code.constant(argument.value)
        && !worker.settings().mode.isolates_modules()
        && !worker.ledger().has_overrun()
    {
        let values = &*worker.arena.slice(&[constant]);
        for &node in batch {
            worker.set_result(node, &values[..instances_of(node).len().min(1)], &Detail::None);
        }
        return;
    }
    let mut lanes = worker.no_lanes();
    for &node in batch {
        let first = worker.lane(node, 0);
        lanes.extend(instances_of(node).iter().enumerate().map(|(ordinal, called)| Lane {
            instance: called.parent,
            ordinal: ordinal as u32,
            each: called.each,
            ..first
        }));
    }
    worker.run_values_in(batch, lanes, |chunk, out| {
        chunk.evaluate(argument.value).copy_to(out);
        if chunk.mode().isolates_modules() {
            chunk.live_lanes().for_each(|lane| validate_argument(lane, call, argument, out[lane.index]));
        }
    });
}

pub(super) fn resolve<'a>(chunk: &Chunk<'_, 'a>, id: VariableId, out: &mut [Value<'a>]) {
    let arena = chunk.arena;
    let variable = chunk.module.declared.variables.at(id);
    let marks = Marks::SENSITIVE.when(variable.sensitive) | Marks::EPHEMERAL.when(variable.ephemeral);
    let mut site = None;
    let mut argument = None;
    let mut previous = None::<(Value<'a>, Value<'a>)>;
    for lane in chunk.live_lanes() {
        let used = arena.used();
        if site.replace(lane.own().site) != Some(lane.own().site) {
            argument = lane.graph().argument_of(lane.node());
        }
        let given = match argument {
            Some(argument) => Some(chunk.results[argument].value(lane.module_instance())),
            None if chunk.mode().isolates_modules() => Some(arena.unknown(type_of(arena, variable))),
            None if lane.site().caller.is_none() => {
                lane.job().variables[id].map(|given| arena.entered(given.value, lane.node()))
            }
            None => None,
        };
        out[lane.index] = match (given, variable.default, previous) {
            (Some(given), _, Some((before, accepted))) if before.is_same_handle(given) => accepted,
            (Some(given), ..) => match variable.accept(arena, given) {
                Ok(accepted) => previous.insert((given, arena.mark(lane.derived(given, accepted), marks))).1,
                Err(error) => {
                    lane.report(RawDiagnostic::of_error(given_at(lane, id), &error));
                    Value::DYNAMIC
                }
            },
            (None, Some(default), _) => arena.mark(default, marks),
            (None, None, _) => arena.mark(missing(lane, variable), marks),
        };
        lane.hold(arena.used() - used, variable.span);
    }
    if !variable.validations.is_empty() {
        let with_values = Chunk { own: Some(Lanes::Values(out)), ..*chunk };
        conditions::check(&with_values, variable.validations, Rule::Validation(id));
    }
}

fn type_of<'a>(arena: &Arena<'a>, variable: &Variable<'a>) -> &'a Type<'a> {
    variable.constraint.map_or(&Type::Any, |ty| arena.without_optional(ty))
}

fn missing<'a>(lane: LaneContext<'_, 'a>, variable: &Variable<'a>) -> Value<'a> {
    if lane.mode().tolerates_missing_inputs() {
        let ty = type_of(lane.arena(), variable);
        let unknown = Unknown { not_null: !variable.nullable && !ty.is_any(), ..Unknown::of(ty) };
        return lane.born(Cause::Variable, "", Value::Unknown(lane.arena().alloc(unknown)));
    }
    let detail = format!("var.{0} has no default. Set it with --var, --var-file or TF_VAR_{0}.", variable.name);
    lane.report(RawDiagnostic::error(lane.at(variable.span), Code::NoValueForVariable, detail));
    Value::DYNAMIC
}

/// Where the variable gets its value, or else where it is declared.
pub(super) fn given_at<'a>(lane: LaneContext<'_, 'a>, id: VariableId) -> At<'a> {
    let graph = lane.graph();
    let variable = &lane.module().declared.variables[id];
    if let Some(argument) = graph.argument_of(lane.site().node(Node::Variable(id)))
        && let Node::Argument(call, index) = graph.nodes[argument].node
    {
        let caller = graph.site_of(argument).tree.module;
        let expr = caller.declared.calls[call].arguments[index as usize].value;
        return At::Span(graph.nodes[argument].site, caller.code.span(expr));
    }
    if lane.site().caller.is_none()
        && let Some(place) = lane.job().variables[id].and_then(|given| given.place)
    {
        return At::Given(place);
    }
    lane.at(variable.span)
}

/// Holds an argument to its variable's type and rules, so that it is checked even if the call has no instances.
fn validate_argument<'a>(lane: LaneContext<'_, 'a>, call: CallId, argument: &Attribute<'a>, given: Value<'a>) {
    let Ok(child) = &lane.site().tree.children[call] else { return };
    let Some(id) = child.module.declared.variables.find(argument.name, |variable| variable.name) else { return };
    let accepted = child.module.declared.variables[id].accept(lane.arena(), given);
    if let Err(error) = accepted.and_then(|value| check_rules(lane.arena(), child.module, id, value)) {
        lane.fail_at(argument.value, &error);
    }
}

/// Fails if `value` breaks a validation of the variable `id`, whatever else the module is given.
fn check_rules<'a>(arena: &Arena<'a>, module: &Module<'a>, id: VariableId, value: Value<'a>) -> Result<(), EvalError> {
    let variable = &module.declared.variables[id];
    let value = arena.mark(value, Marks::SENSITIVE.when(variable.sensitive || variable.ephemeral));
    let read = |op| Ok(if op == Op::Variable(id) { value } else { Value::DYNAMIC });
    let evaluate = |expr| eval::evaluate(arena, &module.code, expr, true, &read).ok();
    let mut rules = variable.validations.iter().filter(|_| value.is_known());
    let Some(broken) = rules.find(|rule| matches!(evaluate(rule.test).map(Value::bare), Some(Value::Bool(false))))
    else {
        return Ok(());
    };
    let message = conditions::message_text(arena, evaluate(broken.message).unwrap_or(Value::DYNAMIC));
    Err(EvalError::new(Code::InvalidValueForVariable, format!("var.{}: {message}", variable.name)))
}
