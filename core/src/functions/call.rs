//! The path that every call takes.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Surroundings;
use super::declaration::{Function, Param, Returns};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::limits::Limits;
use crate::value::{Marks, Type, Value};

pub(super) type Answer<'a> = Result<Value<'a>, EvalError>;

/// What a body works with. The arguments have their parameters' types.
#[derive(Clone, Copy)]
pub(super) struct Call<'c, 'a> {
    pub arena: &'c Arena<'a>,
    pub around: &'c dyn Surroundings<'a>,
    pub arguments: &'c [Value<'a>],
}

impl<'a> Call<'_, 'a> {
    #[inline]
    pub fn limits(&self) -> &'a Limits {
        self.arena.limits()
    }

    /// The argument of a string parameter that allows nothing else.
    #[inline]
    pub fn str(&self, index: usize) -> &'a str {
        self.arguments[index].as_str().expect("the call path passes a plain string")
    }

    /// The argument of a number parameter, which must be whole and fit 64 bits.
    #[inline]
    pub fn int(&self, index: usize) -> Result<i64, EvalError> {
        self.arguments[index]
            .as_i64()
            .ok_or_else(|| bad_argument(index, "It must be a whole number that fits in 64 bits."))
    }
}

/// An error in one argument. The call path adds the names of the function and the parameter.
///
/// It also withholds any `detail` that was built at run time, if an argument is sensitive.
pub(super) fn bad_argument(index: usize, detail: impl Into<Cow<'static, str>>) -> EvalError {
    failure(detail).at_operand(index)
}

/// An error of the call as a whole.
pub(super) fn failure(detail: impl Into<Cow<'static, str>>) -> EvalError {
    EvalError::new(Code::FunctionCallFailed, detail)
}

impl Param {
    /// Whether the body can take `argument` as it is. False only means that the long way must decide.
    #[inline]
    fn takes_as_is(&self, argument: Value<'_>) -> bool {
        match (self.ty, argument) {
            (Type::String | Type::Any, Value::Str(_))
            | (Type::Number | Type::Any, Value::Int(_) | Value::Big(_))
            | (Type::Bool | Type::Any, Value::Bool(_)) => true,
            (_, Value::Null(_) | Value::Unknown(_) | Value::Marked(_)) => false,
            (Type::Any, _) => self.marked || argument.deep_marks().is_empty(),
            _ => false,
        }
    }
}

impl Function {
    #[inline]
    pub(super) fn call<'a>(&self, call: &Call<'_, 'a>) -> Answer<'a> {
        let given = call.arguments.len();
        if given < self.params.len() || (given > self.params.len() && self.rest.is_none()) {
            return Err(self.wrong_count(given));
        }
        let plain = self.all_params().zip(call.arguments).all(|(param, &argument)| param.takes_as_is(argument));
        let answer = if plain { self.run(call) } else { self.prepare_and_run(call) };
        answer.map_err(|error| error.or_reworded(|error| self.explain(error, call.arguments)))
    }

    #[inline]
    fn all_params(&self) -> impl Iterator<Item = &Param> {
        (0..).map_while(|index| self.param(index))
    }

    #[inline]
    fn run<'a>(&self, call: &Call<'_, 'a>) -> Answer<'a> {
        (self.body)(call).map(|result| self.refine(call.arena, result))
    }

    fn prepare_and_run<'a>(&self, call: &Call<'_, 'a>) -> Answer<'a> {
        let arena = call.arena;
        let arguments = &mut SmallVec::<[Value<'a>; 8]>::from_slice(call.arguments)[..];
        let mut marks = Marks::NONE;
        for (index, (param, argument)) in self.all_params().zip(arguments.iter_mut()).enumerate() {
            if !matches!(param.ty, Type::Any) {
                *argument = arena.convert(*argument, param.ty).map_err(|error| error.at_operand(index))?;
            }
            if !param.marked {
                marks |= argument.deep_marks();
                *argument = arena.unmark_deep(*argument);
            }
        }

        let mut known = true;
        for (index, (param, argument)) in self.all_params().zip(arguments.iter()).enumerate() {
            if argument.is_null() && !param.null {
                return Err(bad_argument(index, "It must not be null."));
            }
            if !param.dynamic && argument.is_untyped() {
                return Ok(arena.mark(Value::DYNAMIC, marks));
            }
            known &= param.unknown || argument.is_known();
        }

        let call = Call { arguments, ..*call };
        let result = match self.returns {
            _ if known => self.run(&call)?,
            Returns::Fixed(ty) => self.refine(arena, arena.unknown(ty)),
            Returns::Computed(ty) => self.refine(arena, arena.unknown(ty(&call)?)),
        };
        Ok(arena.mark(result, marks))
    }

    #[inline]
    fn refine<'a>(&self, arena: &Arena<'a>, result: Value<'a>) -> Value<'a> {
        if self.not_null && !result.is_known() && !result.is_untyped() { arena.not_null(result) } else { result }
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> EvalError {
        let name = self.name;
        let wanted = self.params.len();
        let at_least = if self.rest.is_some() { "at least " } else { "" };
        let plural = if wanted == 1 { "" } else { "s" };
        let takes = format!("{name} takes {at_least}{wanted} argument{plural}, and this call has {given}");
        match self.params.get(given) {
            Some(missing) => {
                EvalError::new(Code::MissingFunctionArgument, format!("{takes}: add \"{}\".", missing.name))
            }
            None => EvalError::new(Code::ExtraFunctionArgument, format!("{takes}.")).at_operand(wanted),
        }
    }

    /// Names the function and parameter in `error`, and keeps secrets out of it.
    #[cold]
    fn explain(&self, error: &EvalError, arguments: &[Value<'_>]) -> EvalError {
        let secret = arguments.iter().any(|argument| !argument.deep_marks().is_empty());
        let detail = match secret && !error.has_fixed_detail() {
            true => "The reason is not shown, because it could reveal a sensitive or ephemeral value.",
            false => error.detail(),
        };
        let name = self.name;
        match error.operand().filter(|&index| index < arguments.len()).and_then(|at| Some((at, self.param(at)?))) {
            Some((index, param)) => {
                let detail = format!("{name} cannot use this as its \"{}\" argument. {detail}", param.name);
                EvalError::new(Code::UnsuitableFunctionArgument, detail).at_operand(index)
            }
            None => failure(format!("The call to {name} failed. {detail}")),
        }
    }
}
