//! Evaluating one expression in one instance, so that each unknown in the result has a term.
//!
//! What an op means is the engine's own definition. Only the ops that steer evaluation are written again here.

use smallvec::SmallVec;

use super::instances::{Evaluation, Frame};
use super::terms::Form;
use crate::diagnostic::EvalError;
use crate::eval::hosted::{self, Host};
use crate::functions;
use crate::host::{Files, Syntax};
use crate::id::Id;
use crate::ir::{BinaryOp, Bytecode, Expr, Op, OpId, UnaryOp};
use crate::ops;
use crate::value::{Type, Unknown, Value};

/// How many ops may be evaluated one inside another, through any number of locals and modules.
const MAX_DEPTH: usize = 2_000;

/// The functions whose result holds unknowns of their arguments as they are, wherever it is itself known.
const PASSING: [&str; 11] =
    ["chunklist", "concat", "element", "flatten", "lookup", "merge", "one", "reverse", "slice", "values", "zipmap"];

/// The expression has an error. The engine has reported those that a plan would meet.
#[derive(Clone, Copy)]
pub(super) struct Failed;

pub(super) type Evaluated<'a> = Result<Value<'a>, Failed>;

impl<'a> Evaluation<'_, '_, 'a> {
    /// The value of `expr`, in which a failure is a term too.
    pub fn value(&mut self, frame: &mut Frame<'a>, expr: Expr) -> Value<'a> {
        let evaluated = self.evaluate(frame, expr.result);
        self.or_failure(evaluated)
    }

    pub fn or_failure(&mut self, evaluated: Evaluated<'a>) -> Value<'a> {
        evaluated.unwrap_or_else(|Failed| self.terms.unknown(Form::Failure, &[]))
    }

    pub fn evaluate(&mut self, frame: &mut Frame<'a>, id: OpId) -> Evaluated<'a> {
        let code = &frame.module.code;
        if let Op::Const(constant) = code.ops[id] {
            return Ok(code.constants[constant]);
        }
        self.spend(1)?;
        if self.depth == MAX_DEPTH {
            self.is_cut_short = true;
            return Err(Failed);
        }
        self.depth += 1;
        let evaluated = self.run(frame, code.ops[id]);
        self.depth -= 1;
        let value = evaluated?;
        self.checked(value.check_size(self.arena.limits()).map(|()| value))
    }

    pub fn checked(&mut self, result: Result<Value<'a>, EvalError>) -> Evaluated<'a> {
        result.map_err(|error| {
            self.is_cut_short |= error.is_limit();
            Failed
        })
    }

    fn run(&mut self, frame: &mut Frame<'a>, op: Op) -> Evaluated<'a> {
        let code = &frame.module.code;
        match op {
            _ if op.is_read() => self.read(frame, op),
            Op::Item { level, part } => Ok(frame.items.get(usize::from(level)).ok_or(Failed)?.parts[part as usize]),
            Op::Attribute { of, name } => {
                let of = self.evaluate(frame, of)?;
                self.attribute(of, code.name(name))
            }
            Op::Index { of, key } => {
                let of = self.evaluate(frame, of)?;
                let key = self.evaluate(frame, key)?;
                self.index(of, key)
            }
            Op::Conditional { condition, then, otherwise } => self.conditional(frame, condition, [then, otherwise]),
            Op::Binary(operator @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let sides = [self.evaluate(frame, left), self.evaluate(frame, right)];
                self.logic(code, op, operator == BinaryOp::Or, sides)
            }
            Op::Try(attempts) => self.attempts(frame, code.operands(attempts)),
            Op::Can(attempt) => Ok(match self.evaluate(frame, attempt) {
                Ok(value) if value.holds_unknown() => self.terms.label(ops::UNKNOWN_BOOL, call("can"), &[value]),
                evaluated => Value::Bool(evaluated.is_ok()),
            }),
            Op::SpreadAttempts { is_can, arguments } => {
                let attempts = code.operands(arguments).iter().map(|&id| self.value(frame, code.ending_at(id)));
                let attempts: Vec<_> = attempts.collect();
                Ok(self.terms.unknown(Form::Call { name: if is_can { "can" } else { "try" }, spread: true }, &attempts))
            }
            Op::For(id) => self.for_loop(frame, code.loops.at(id)),
            Op::Splat { of, each } => self.splat(frame, of, each),
            _ => {
                let mut buffer = [OpId::new(0); 3];
                let operands = code.operands_of(op, &mut buffer).iter().map(|&operand| self.evaluate(frame, operand));
                let operands: SmallVec<[_; 8]> = operands.collect::<Result<_, _>>()?;
                self.apply(code, op, &operands)
            }
        }
    }

    /// An op that is computed from its `operands` alone.
    fn apply(&mut self, code: &Bytecode<'a>, op: Op, operands: &[Value<'a>]) -> Evaluated<'a> {
        let arena = self.arena;
        let form = match op {
            Op::Tuple(_) => return Ok(arena.tuple(arena.slice(operands))),
            Op::Object { shape, .. } => return Ok(arena.object(code.shape(shape), arena.slice(operands))),
            Op::Unary(UnaryOp::Negate, _) => Form::Operator("-"),
            Op::Unary(UnaryOp::Not, _) => Form::Operator("!"),
            Op::Binary(operator, ..) => Form::Operator(symbol(operator)),
            Op::Template(_) => Form::Template,
            Op::JoinTemplate(_) => call("jointemplate"),
            Op::ComputedObject(_) => call("object"),
            Op::Call { function, spread, .. } => Form::Call { name: functions::name(function), spread },
            Op::ProviderCall { name, spread, .. } => {
                let [provider, function] = code.pair(name);
                Form::Call { name: arena.str(&format!("provider::{provider}::{function}")), spread }
            }
            _ => return Err(Failed),
        };
        let surroundings = Surroundings { files: self.revision.files, syntax: self.revision.syntax };
        let result = self.checked(hosted::apply(&surroundings, arena, code, op, operands))?;
        Ok(match form {
            _ if !result.holds_unknown() => result,
            Form::Template => self.terms.label(result, form, &self.template_parts(operands)),
            Form::Call { name, .. } if result.is_known() && (name == "object" || PASSING.contains(&name)) => {
                self.terms.label_new(result, form, operands)
            }
            Form::Call { name: "sensitive" | "nonsensitive", .. } => self.terms.label_new(result, form, operands),
            Form::Call { name: name @ ("uuid" | "bcrypt"), .. } => {
                self.impure_calls += 1;
                let form = Form::Impure { name, holder: self.holder(), ordinal: self.impure_calls };
                self.terms.label(result, form, operands)
            }
            Form::Call { name, spread } if name.starts_with("file") || name == "templatefile" => {
                let template = if name == "templatefile" && !spread { self.template_text(operands) } else { None };
                self.reads_unknown_file |= template.is_none();
                match template {
                    Some(text) => self.terms.label(result, call("templatestring"), &[text, operands[1]]),
                    None => self.terms.label(result, form, operands),
                }
            }
            _ => self.terms.label(result, form, operands),
        })
    }

    /// The text of the file that a call of `templatefile` renders, which says more than its path.
    fn template_text(&mut self, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let (path, marks) = arguments.first()?.unmark();
        let text = String::from_utf8(self.revision.files.read(path.as_str()?).ok()?).ok()?;
        let reads_files =
            |op: &Op| matches!(*op, Op::Call { function, .. } if functions::name(function).contains("file"));
        self.reads_unknown_file |= self.revision.syntax.template(&text).ok()?.code.ops.rows.iter().any(reads_files);
        Some(self.arena.mark(self.arena.string(&text), marks))
    }

    /// Joins known parts that stand together, and opens templates inside this one, so that it makes no difference
    /// where a text is put together.
    fn template_parts(&self, operands: &[Value<'a>]) -> Vec<Value<'a>> {
        const MOST_OPENED: usize = 64;
        let opened = operands.iter().flat_map(|operand| match super::Term::of(*operand) {
            Some(inner) if inner.form == Form::Template && inner.operands.len() <= MOST_OPENED => inner.operands,
            _ => std::slice::from_ref(operand),
        });
        let parts: Vec<_> = opened.map(|&part| super::differences::without_text_conversion(part)).collect();
        let runs = parts.chunk_by(|a, b| a.is_known() && b.is_known());
        let joined = runs.flat_map(|run| match ops::template(self.arena, run) {
            Ok(text) if text.is_known() => vec![text],
            _ => run.to_vec(),
        });
        joined.filter(|part| part.as_str() != Some("")).collect()
    }

    pub fn attribute(&mut self, of: Value<'a>, name: &'a str) -> Evaluated<'a> {
        if let Some(value) = self.attribute_of_instance(of.bare(), name) {
            return Ok(self.arena.mark(value, of.marks()));
        }
        let result = self.checked(ops::attribute(self.arena, of, name))?;
        Ok(if of.is_known() { result } else { self.terms.label(result, Form::Attribute(name), &[of]) })
    }

    pub fn index(&mut self, of: Value<'a>, key: Value<'a>) -> Evaluated<'a> {
        if let (Value::Unknown(unknown), Value::Str(name)) = (of.bare(), key)
            && matches!(unknown.ty, Type::Any | Type::Map(_) | Type::Object(_))
        {
            return self.attribute(of, name);
        }
        let result = self.checked(ops::index(self.arena, of, key))?;
        Ok(if of.is_known() && key.is_known() { result } else { self.terms.label(result, Form::Index, &[of, key]) })
    }

    fn conditional(&mut self, frame: &mut Frame<'a>, condition: OpId, arms: [OpId; 2]) -> Evaluated<'a> {
        let condition = self.evaluate(frame, condition)?;
        let evaluated = arms.map(|arm| self.evaluate(frame, arm));
        // A template that fails is still a string, which may decide the type of the result.
        let [then, otherwise] = [0, 1].map(|arm| match (evaluated[arm], frame.module.code.ops[arms[arm]]) {
            (Err(Failed), Op::Template(_)) => self.terms.make(Unknown::of(&Type::String), Form::Failure, &[]),
            (evaluated, _) => self.or_failure(evaluated),
        });
        let result = self.checked(ops::conditional(self.arena, condition, then, otherwise))?;
        let operands = [condition, then, otherwise];
        let Some(holds) = self.truth(condition) else {
            return Ok(self.terms.label(result, Form::Conditional, &operands));
        };
        let chosen = evaluated[usize::from(!holds)]?;
        if let Ok(other) = evaluated[usize::from(holds)] {
            self.assume_common_type(chosen, other);
        }
        Ok(self.terms.label_new(result, Form::Conditional, &operands))
    }

    /// `&&` or `||`. A side that is `decisive` settles it, even if the other fails.
    fn logic(&mut self, code: &Bytecode<'a>, op: Op, decisive: bool, sides: [Evaluated<'a>; 2]) -> Evaluated<'a> {
        let may_decide = |side: &Evaluated<'a>| side.is_ok_and(|value| self.truth(value) != Some(!decisive));
        if sides.iter().any(Result::is_err) && !sides.iter().any(may_decide) {
            return Err(Failed);
        }
        let operands = sides.map(|side| self.or_failure(side));
        self.apply(code, op, &operands)
    }

    /// `try`. An attempt that holds an unknown may yet fail, so those after it count too.
    fn attempts(&mut self, frame: &mut Frame<'a>, attempts: &[OpId]) -> Evaluated<'a> {
        let mut open = Vec::new();
        for &attempt in attempts {
            let Ok(value) = self.evaluate(frame, attempt) else { continue };
            open.push(value);
            if !value.holds_unknown() {
                break;
            }
        }
        match *open {
            [] => Err(Failed),
            [only] => Ok(only),
            _ => Ok(self.terms.unknown(call("try"), &open)),
        }
    }

    /// `None` if `value` is unknown, or no boolean.
    pub fn truth(&self, value: Value<'a>) -> Option<bool> {
        if let Ok(Value::Bool(truth)) = self.arena.convert(value.bare(), &Type::Bool) { Some(truth) } else { None }
    }
}

pub(super) fn call(name: &str) -> Form<'_> {
    Form::Call { name, spread: false }
}

fn symbol(operator: BinaryOp) -> &'static str {
    match operator {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Modulo => "%",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "!=",
        BinaryOp::Less => "<",
        BinaryOp::LessOrEqual => "<=",
        BinaryOp::Greater => ">",
        BinaryOp::GreaterOrEqual => ">=",
        BinaryOp::And => "&&",
        BinaryOp::Or => "||",
    }
}

/// What a function sees: the revision's files, and no provider.
struct Surroundings<'a> {
    files: &'a dyn Files,
    syntax: &'a dyn Syntax,
}

impl<'a> Host<'a> for Surroundings<'a> {
    fn read(&self, _: Op) -> Result<Value<'a>, EvalError> {
        Ok(Value::DYNAMIC)
    }

    fn disk(&self) -> (&'a dyn Files, &'a dyn Syntax) {
        (self.files, self.syntax)
    }
}
