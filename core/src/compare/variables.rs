//! The values of variables. An unknown's term takes in whatever its variable would do to it once it is known.

use super::expressions::{Evaluated, Failed};
use super::instances::{Evaluation, InstanceId, Trust};
use super::terms::Form;
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::ir::{Variable, VariableId};
use crate::value::{Marks, Type, Unknown, Value};

impl<'a> Evaluation<'_, '_, 'a> {
    pub fn variable(&mut self, instance: InstanceId, id: VariableId) -> Evaluated<'a> {
        let module = self.instances[instance];
        let variable = module.tree.module.declared.variables.at(id);
        let given = match module.caller {
            None => self.given_to_root(id, variable),
            Some((caller, call, each)) => {
                let mut frame = self.frame(caller, each);
                let arguments = frame.module.declared.calls[call].arguments;
                let argument = arguments.binary_search_by_key(&variable.name, |argument| argument.name).ok();
                argument.map(|at| self.evaluate(&mut frame, arguments[at].value.result)).transpose()?
            }
        };
        let value = match given {
            Some(given) => {
                let given = self.or_default(given, variable.default.filter(|_| !variable.nullable));
                let ty = variable.defaults_from.or(variable.constraint).unwrap_or(&Type::Any);
                self.convert(given, ty, |arena, given| variable.accept(arena, given))?
            }
            None => variable.default.ok_or(Failed)?,
        };
        let marks = Marks::SENSITIVE.when(variable.sensitive) | Marks::EPHEMERAL.when(variable.ephemeral);
        Ok(self.arena.mark(value, marks))
    }

    /// A root's variable goes by its name, since that is how it will be given a value.
    fn given_to_root(&mut self, id: VariableId, variable: &Variable<'a>) -> Option<Value<'a>> {
        let input = Form::Input(self.arena.str(&format!("var.{}", variable.name)));
        let given = self.revision.variables[id].map(|given| given.value);
        self.has_trusted |= self.revision.has_server_variables;
        if self.revision.has_server_variables && self.trust == Trust::Nothing {
            let unless_set = given.or(variable.default);
            return Some(self.terms.unknown(input, unless_set.as_slice()));
        }
        match given {
            Some(given) => Some(self.terms.label(given, input, &[])),
            None if variable.default.is_some() => None,
            None => {
                let primitive = variable.constraint.filter(|ty| ty.is_primitive());
                Some(self.terms.make(Unknown::of(primitive.unwrap_or(&Type::Any)), input, &[]))
            }
        }
    }

    /// What `conversion` makes of `value`, which it converts to the constraint `ty`.
    pub fn convert(
        &mut self,
        value: Value<'a>,
        ty: &'a Type<'a>,
        conversion: impl FnOnce(&Arena<'a>, Value<'a>) -> Result<Value<'a>, EvalError>,
    ) -> Evaluated<'a> {
        let value = self.with_defaults(value, ty);
        let converted = self.checked(conversion(self.arena, value))?;
        Ok(self.terms.label_new(converted, Form::Convert, &[value, Value::Null(ty)]))
    }

    /// Puts the defaults of the optional attributes of `ty` into the terms of the unknowns that they may fill.
    fn with_defaults(&mut self, value: Value<'a>, ty: &'a Type<'a>) -> Value<'a> {
        let (bare, marks) = value.unmark();
        let filled = match bare {
            _ if !value.holds_unknown() || ty.parts().is_empty() => return value,
            Value::Unknown(&unknown) => self.terms.make(unknown, Form::Convert, &[bare, Value::Null(ty)]),
            _ => {
                let children = bare.children().iter().enumerate().map(|(at, &child)| {
                    let (part, default) = match (ty, bare.as_record()) {
                        (Type::Object(object), Some(record)) => match object.keys.binary_search(&record.keys[at]) {
                            Ok(at) => (Some(object.types[at]), object.optional.get(at).copied().flatten()),
                            Err(_) => (None, None),
                        },
                        (Type::Tuple(types), None) => (types.get(at).copied(), None),
                        _ => (ty.element(), None),
                    };
                    let child = self.or_default(child, default);
                    part.map_or(child, |part| self.with_defaults(child, part))
                });
                let children: Vec<_> = children.collect();
                self.arena.with_children(bare, self.arena.slice(&children))
            }
        };
        self.arena.mark(filled, marks)
    }

    /// An unknown `value` that may turn out null, and then give way to `default`.
    fn or_default(&mut self, value: Value<'a>, default: Option<Value<'a>>) -> Value<'a> {
        match (value.bare(), default) {
            (bare @ Value::Unknown(&unknown), Some(default)) if !unknown.not_null && !default.is_null() => {
                let like = Unknown::of(unknown.ty);
                self.arena.mark(self.terms.make(like, Form::Default, &[bare, default]), value.marks())
            }
            _ => value,
        }
    }
}
