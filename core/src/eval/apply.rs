//! What each op does in one lane, and which of its operands' failures it passes on.

use smallvec::SmallVec;

use super::spending::VOID;
use super::standalone::Around;
use super::{ErrorId, Evaluator, Recorded, Slot};
use crate::diagnostic::{Code, EvalError};
use crate::ir::{BinaryOp, Op, OpId, UnaryOp};
use crate::value::{Type, Unknown, Value};
use crate::{functions, ops};

const UNKNOWN_BOOL: Value<'static> = Value::Unknown(&Unknown::of(&Type::Bool));
const UNKNOWN_NUMBER: Value<'static> = Value::Unknown(&Unknown::of(&Type::Number));
const UNKNOWN_STRING: Value<'static> = Value::Unknown(&Unknown::of(&Type::String));

/// Whether equal operands give `op` an equal result, whichever root the lane belongs to.
pub(super) fn is_pure(op: Op) -> bool {
    match op {
        Op::Call { function, .. } => !functions::reads_surroundings(function),
        Op::KeyedOutput { .. } | Op::ProviderCall { .. } | Op::HostCall { .. } => false,
        _ => true,
    }
}

/// `of[key]` in the plainest cases, where it is `Some(None)` if there is no such element.
#[inline]
fn plain_element<'a>(of: Value<'a>, key: Value<'a>) -> Option<Option<Value<'a>>> {
    match (of, key) {
        (Value::Object(record) | Value::Map(record), Value::Str(key)) => Some(record.get(key)),
        (Value::List(seq) | Value::Tuple(seq), Value::Int(index @ 0..)) => Some(seq.items.get(index as usize).copied()),
        (Value::Null(_), _) => Some(None),
        _ => None,
    }
}

impl<'a> Evaluator<'_, 'a> {
    /// `lane` is a lane of the outermost batch.
    #[inline]
    pub(super) fn apply(
        &self,
        id: OpId,
        op: Op,
        lane: usize,
        values: &[Value<'a>],
        error_ids: &[Option<ErrorId>],
    ) -> Slot<'a> {
        if self.is_over(lane) {
            return VOID;
        }
        if let Op::SpreadAttempts { is_can, arguments } = op {
            return self.apply_spread(
                id,
                if is_can { Op::Can(id) } else { Op::Try(arguments) },
                lane,
                values,
                error_ids,
            );
        }
        if error_ids.iter().any(Option::is_some) {
            return self.apply_to_failed(id, op, lane, values, error_ids);
        }
        let access = match op {
            Op::Attribute { name, .. } => Some([values[0], self.code.constants[name]]),
            Op::Index { .. } => Some([values[0], values[1]]),
            _ => None,
        };
        if let Some(operands @ [of, key]) = access
            && let Some(element) = plain_element(of, key)
        {
            let absent = || Some(self.record(Recorded::Absent { op: id, operands }));
            return element.map_or_else(|| Slot { value: Value::DYNAMIC, error_id: absent() }, Slot::of);
        }
        self.compute(op, lane, values)
            .map_or_else(|error| self.failed(id, lane, error, self.placeholder(op, values)), Slot::of)
    }

    /// The collection before `...` is evaluated before the call, so neither `try` nor `can` catches its failure.
    #[cold]
    fn apply_spread(
        &self,
        id: OpId,
        op: Op,
        lane: usize,
        values: &[Value<'a>],
        error_ids: &[Option<ErrorId>],
    ) -> Slot<'a> {
        if let Some(&error_id @ Some(_)) = error_ids.get(values.len() - 1) {
            return Slot { value: Value::DYNAMIC, error_id };
        }
        let attempts = self.spread(values).and_then(|attempts| match (op, &attempts) {
            (Op::Can(_), Some(attempts)) if attempts.len() != 1 => {
                Err(EvalError::new(Code::WrongNumberOfArguments, "can() takes exactly one expression."))
            }
            _ => Ok(attempts),
        });
        match attempts {
            Ok(Some(attempts)) => {
                let error_ids: Vec<_> = (0..attempts.len()).map(|at| error_ids.get(at).copied().flatten()).collect();
                self.apply(id, op, lane, &attempts, &error_ids)
            }
            Ok(None) => Slot::of(Value::DYNAMIC),
            Err(error) => self.failed(id, lane, error, Value::DYNAMIC),
        }
    }

    /// The value of a failed op. Its type still counts when it is the arm that a conditional does not take.
    fn placeholder(&self, op: Op, values: &[Value<'a>]) -> Value<'a> {
        use BinaryOp::{Add, Divide, Modulo, Multiply, Subtract};
        let marked = |value| values.iter().fold(value, |value, operand| self.arena.mark(value, operand.marks()));
        match op {
            Op::Unary(UnaryOp::Negate, _) => UNKNOWN_NUMBER,
            Op::Unary(UnaryOp::Not, _) => UNKNOWN_BOOL,
            Op::Binary(Add | Subtract | Multiply | Divide | Modulo, ..) => marked(UNKNOWN_NUMBER),
            Op::Binary(..) => marked(UNKNOWN_BOOL),
            Op::Template(_) | Op::JoinTemplate(_) => marked(UNKNOWN_STRING),
            Op::Conditional { .. } => ops::conditional(self.arena, UNKNOWN_BOOL, values[1], values[2])
                .map_or(Value::DYNAMIC, |either| self.arena.unknown_like(either)),
            _ => Value::DYNAMIC,
        }
    }

    pub(super) fn compute(&self, op: Op, lane: usize, values: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
        let arena = self.arena;
        let code = self.code;
        match op {
            Op::Attribute { name, .. } => ops::attribute(arena, values[0], code.name(name)),
            Op::Index { .. } => ops::index(arena, values[0], values[1]),
            Op::Unary(operator, _) => ops::unary(arena, operator, values[0]),
            Op::Binary(operator, ..) => ops::binary(arena, operator, values[0], values[1]),
            Op::Conditional { .. } => ops::conditional(arena, values[0], values[1], values[2]),
            Op::Tuple(_) => Ok(arena.tuple(arena.slice(values))),
            Op::Object { shape, .. } => Ok(arena.object(code.shape(shape), arena.slice(values))),
            Op::ComputedObject(_) => ops::computed_object(arena, values),
            Op::Template(_) => ops::template(arena, values),
            Op::JoinTemplate(_) => ops::join_template(arena, values[0]),
            Op::Call { function, spread, .. } => self.call(spread, values, |arguments| {
                let world = self.scope.world(lane).ok_or_else(no_functions)?;
                let result = functions::call(
                    function,
                    arena,
                    &Around { arena, world, caller: Some((self.scope, lane)) },
                    arguments,
                )?;
                if result.weight() == 1 {
                    result.outer_type().check_size(arena.limits())?;
                }
                Ok(result)
            }),
            Op::ProviderCall { name, spread, .. } => {
                self.call(spread, values, |arguments| self.scope.call_provider(lane, code.pair(name), arguments))
            }
            Op::HostCall { name, spread, .. } => {
                self.call(spread, values, |arguments| self.scope.call_host(code.name(name), arguments))
            }
            Op::Try(_) | Op::Can(_) if self.scope.world(lane).is_none() => Err(no_functions()),
            // An unknown anywhere in the value might yet turn into a failure.
            Op::Try(_) => match values.first() {
                Some(first) => Ok(if first.holds_unknown() { Value::DYNAMIC } else { *first }),
                None => Err(EvalError::new(Code::TooFewArguments, "try() needs at least one expression.")),
            },
            Op::Can(_) => Ok(if values[0].holds_unknown() { UNKNOWN_BOOL } else { Value::Bool(true) }),
            Op::KeyedOutput { call, key, name } => {
                self.scope.keyed_output(lane, call, code.constants[key], code.name(name))
            }
            Op::Invalid { message } => {
                let [summary, detail] = code.pair(message);
                Err(EvalError::new(Code::InvalidExpression, format!("{summary}. {detail}")))
            }
            _ => Err(EvalError::new(Code::InvalidExpression, "This op is not computed from its operands.")),
        }
    }

    fn apply_to_failed(
        &self,
        id: OpId,
        op: Op,
        lane: usize,
        values: &[Value<'a>],
        error_ids: &[Option<ErrorId>],
    ) -> Slot<'a> {
        let first_error = error_ids.iter().find_map(|error_id| *error_id);
        let passing_on = |error_id: Option<ErrorId>| match (self.compute(op, lane, values), error_id) {
            (Ok(value), _) => Slot { value, error_id },
            (Err(error), Some(_)) if !error.is_limit() => Slot { value: self.placeholder(op, values), error_id },
            (Err(error), _) => self.failed(id, lane, error, self.placeholder(op, values)),
        };
        match op {
            Op::Can(_) if self.scope.world(lane).is_none() => passing_on(None),
            Op::Can(_) => Slot::of(Value::Bool(false)),
            Op::Try(_) => match error_ids.iter().position(Option::is_none) {
                Some(chosen) => self.apply(id, op, lane, &values[chosen..=chosen], &[]),
                None => Slot { value: Value::DYNAMIC, error_id: error_ids[error_ids.len() - 1] },
            },
            Op::Conditional { .. } => passing_on(error_ids[0].or(match self.truth(values[0]) {
                Some(true) => error_ids[1],
                Some(false) => error_ids[2],
                None => None,
            })),
            Op::Binary(operator @ (BinaryOp::And | BinaryOp::Or), ..) => {
                match self.deciding_side(operator == BinaryOp::Or, values, error_ids) {
                    Some(side) => passing_on(error_ids[side]),
                    None => Slot { value: UNKNOWN_BOOL, error_id: first_error },
                }
            }
            Op::Tuple(_) | Op::Object { .. } | Op::ComputedObject(_) => passing_on(first_error),
            _ => Slot { value: self.placeholder(op, values), error_id: first_error },
        }
    }

    /// `None` if `value` is unknown, or no boolean. A null counts as false, as it does in HCL's short circuits.
    fn truth(&self, value: Value<'a>) -> Option<bool> {
        match self.arena.convert(value.bare(), &Type::Bool) {
            Ok(Value::Bool(truth)) => Some(truth),
            Ok(Value::Null(_)) => Some(false),
            _ => None,
        }
    }

    /// The side of `&&` or `||` that settles it, so that a failure on the other side does not count.
    fn deciding_side(&self, decisive: bool, values: &[Value<'a>], error_ids: &[Option<ErrorId>]) -> Option<usize> {
        match [self.truth(values[0]), self.truth(values[1])] {
            [None, None] => error_ids[0].is_none().then_some(0),
            [Some(left), _] if left == decisive => Some(0),
            [_, Some(right)] if right == decisive => Some(1),
            [None, _] => Some(0),
            [_, None] => Some(1),
            _ => None,
        }
    }

    /// Calls `function`, having spread the last argument if it is followed by `...`.
    fn call(
        &self,
        spread: bool,
        values: &[Value<'a>],
        function: impl FnOnce(&[Value<'a>]) -> Result<Value<'a>, EvalError>,
    ) -> Result<Value<'a>, EvalError> {
        if !spread {
            return function(values);
        }
        self.spread(values)?.map_or(Ok(Value::DYNAMIC), |arguments| function(&arguments))
    }

    /// `values` with the items of the last in its place. `None` if those are unknown.
    fn spread(&self, values: &[Value<'a>]) -> Result<Option<SmallVec<[Value<'a>; 16]>>, EvalError> {
        let Some((last, fixed)) = values.split_last() else { return Ok(Some(SmallVec::new())) };
        let (last, marks) = last.unmark();
        match last {
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
                let spread = seq.items.iter().map(|&item| self.arena.mark(item, marks));
                Ok(Some(fixed.iter().copied().chain(spread).collect()))
            }
            Value::Unknown(Unknown { ty: Type::Any | Type::List(_) | Type::Set(_) | Type::Tuple(_), .. }) => Ok(None),
            _ => {
                let detail = format!("`...` needs a list, set or tuple, but this is {}.", last.kind_name());
                Err(EvalError::new(Code::CannotSpreadArgument, detail).at_operand(fixed.len()))
            }
        }
    }
}

fn no_functions() -> EvalError {
    EvalError::new(Code::FunctionNotAllowed, "Only literal values can be used here, so no function can be called.")
}
