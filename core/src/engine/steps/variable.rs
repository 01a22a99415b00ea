//! Input variables, and the arguments that feed them.

use super::conditions::Rule;
use crate::diagnostic::{Code, EvalError};
use crate::engine::chunk::{Chunk, Lane, Worker};
use crate::eval::{self, Lanes};
use crate::graph::NodeId;
use crate::ir::{Attribute, CallId, Module, Node, Op, Variable, VariableId};
use crate::job::Goal;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::{Cause, Marks, Type, Unknown, Value};

impl<'a> Worker<'_, 'a> {
    /// An argument is the caller's expression, evaluated once for each instance of the call.
    pub(super) fn run_argument(&mut self, batch: &[NodeId], call: CallId, index: u32) {
        let cohort = self.cohort;
        let argument = &cohort.graph.site_of(batch[0]).declared().calls.at(call).arguments[index as usize];
        let mut lanes = std::mem::take(&mut self.spare_lanes);
        lanes.clear();
        for &node in batch {
            let instances = cohort.call_result(cohort.graph.site_of(node).node(Node::Expansion(call))).all;
            lanes.extend((0..).zip(instances).map(|(ordinal, called)| Lane {
                ordinal,
                each: called.each,
                ..self.lane(node, called.parent)
            }));
        }
        self.finish_values(batch, lanes, |chunk, out| {
            let values = chunk.evaluate(argument.value);
            out.iter_mut().enumerate().for_each(|(lane, value)| *value = values.get(lane));
            if cohort.validating {
                chunk.live_lanes().for_each(|lane| chunk.validate_argument(lane, call, argument, out[lane]));
            }
        });
    }
}

impl<'a> Chunk<'_, 'a> {
    pub(super) fn variable(&self, id: VariableId, out: &mut [Value<'a>]) {
        let variable = self.module.declared.variables.at(id);
        let marks = Marks::SENSITIVE.when(variable.sensitive) | Marks::EPHEMERAL.when(variable.ephemeral);
        let mut source = (None, None);
        let mut previous = None::<(Value<'a>, Value<'a>)>;
        for (lane, value) in out.iter_mut().enumerate() {
            if !self.is_live(lane) {
                continue;
            }
            let (Lane { site, instance, .. }, used) = (self.lanes[lane], self.arena.used());
            if source.0 != Some(site) {
                source = (Some(site), self.cohort.graph.argument_for(self.site(lane), variable.name));
            }
            let given = match source.1 {
                Some(argument) => Some(self.cohort.results[argument].value(instance as usize)),
                None if self.cohort.validating => Some(self.any_value_of(variable)),
                None if self.site(lane).caller.is_none() => {
                    self.job(lane).variables[id].map(|given| self.arena.entered(given.value, self.lanes[lane].node))
                }
                None => None,
            };
            *value = match (given, variable.default, previous) {
                (Some(given), _, Some((before, accepted))) if before.is_same_handle(given) => accepted,
                (Some(given), ..) => match variable.accept(self.arena, given) {
                    Ok(accepted) => {
                        previous.insert((given, self.arena.mark(self.derived(lane, given, accepted), marks))).1
                    }
                    Err(error) => {
                        self.report(lane, RawDiagnostic::of_error(self.given_at(lane, id), &error));
                        Value::DYNAMIC
                    }
                },
                (None, Some(default), _) => self.arena.mark(default, marks),
                (None, None, _) => self.arena.mark(self.missing(lane, variable), marks),
            };
            self.hold(lane, self.arena.used() - used, variable.span);
        }
        if !variable.validations.is_empty() {
            let validating = Chunk { own: Some(Lanes::Values(out)), ..*self };
            validating.check(variable.validations, Rule::Validation(id));
        }
    }

    fn any_value_of(&self, variable: &Variable<'a>) -> Value<'a> {
        self.arena.unknown(variable.constraint.map_or(&Type::Any, |ty| self.arena.without_optional(ty)))
    }

    fn missing(&self, lane: usize, variable: &Variable<'a>) -> Value<'a> {
        if self.cohort.options.goal == Goal::Expand {
            let ty = self.arena.type_of(self.any_value_of(variable));
            let unknown = Unknown { not_null: !variable.nullable && !ty.is_any(), ..Unknown::of(ty) };
            return self.born(lane, Cause::Variable, "", Value::Unknown(self.arena.alloc(unknown)));
        }
        let detail = format!("var.{0} has no default. Set it with --var, --var-file or TF_VAR_{0}.", variable.name);
        self.report(lane, RawDiagnostic::error(self.at(lane, variable.span), Code::NoValueForVariable, detail));
        Value::DYNAMIC
    }

    /// Where the variable gets its value, or else where it is declared.
    pub(super) fn given_at(&self, lane: usize, id: VariableId) -> At<'a> {
        let (graph, site) = (&self.cohort.graph, self.site(lane));
        let variable = &self.module.declared.variables[id];
        let argument = graph.argument_for(site, variable.name).map(|argument| (argument, graph.nodes[argument]));
        match (argument, site.caller) {
            (Some((argument, vertex)), _) if let Node::Argument(call, index) = vertex.node => {
                let caller = graph.site_of(argument).tree.module;
                At::Span(vertex.site, caller.code.span(caller.declared.calls[call].arguments[index as usize].value))
            }
            (_, None) if let Some(place) = self.job(lane).variables[id].and_then(|given| given.place) => {
                At::Given(place)
            }
            _ => self.at(lane, variable.span),
        }
    }

    /// Holds an argument to its variable's type and rules, so that it is checked even if the call has no instances.
    fn validate_argument(&self, lane: usize, call: CallId, argument: &Attribute<'a>, given: Value<'a>) {
        let Ok(child) = &self.site(lane).tree.children[call] else { return };
        let Some(id) = child.module.declared.variables.find(argument.name, |variable| variable.name) else { return };
        let variable = child.module.declared.variables.at(id);
        let checked = variable
            .accept(self.arena, given)
            .and_then(|value| self.broken_rule(child.module, id, value).map_or(Ok(()), Err));
        if let Err(error) = checked {
            self.fail(lane, self.module.code.span(argument.value), &error);
        }
    }

    /// A validation of the variable `id` that `value` fails, whatever else the module is given.
    fn broken_rule(&self, module: &Module<'a>, id: VariableId, value: Value<'a>) -> Option<EvalError> {
        let variable = &module.declared.variables[id];
        let value = self.arena.mark(value, Marks::SENSITIVE.when(variable.sensitive || variable.ephemeral));
        let read = |op| Ok(if op == Op::Variable(id) { value } else { Value::DYNAMIC });
        let evaluate = |expr| eval::evaluate(self.arena, &module.code, expr, true, &read).ok();
        let mut rules = variable.validations.iter().filter(|_| value.is_known());
        let broken = rules.find(|rule| matches!(evaluate(rule.test).map(Value::bare), Some(Value::Bool(false))))?;
        let message = self.condition_message(evaluate(broken.message).unwrap_or(Value::DYNAMIC));
        Some(EvalError::new(Code::InvalidValueForVariable, format!("var.{}: {message}", variable.name)))
    }
}
