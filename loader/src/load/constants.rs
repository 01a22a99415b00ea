//! The values that are needed before planning starts, such as a module's `source`.
//!
//! Terraform builds them from `const` variables and locals made of those. OpenTofu allows any variable, the workspace
//! and files too.

use std::cell::{Cell, RefCell};
use std::path::Path;

use hashbrown::HashMap;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, EvalError};
use tfwave_core::eval::{self, hosted};
use tfwave_core::host::{Files, Syntax};
use tfwave_core::id::Table;
use tfwave_core::ir::{Call, Dialect, Expr, Module, Op, PathKind, Span, VariableId};
use tfwave_core::job::Given;
use tfwave_core::value::{Marks, Type, Value};

use super::Loading;

/// How many variables and locals a source may be read through, one inside another.
const MAX_HOPS: usize = 100;

pub(super) type Variables<'a> = Table<'a, VariableId, Option<Given<'a>>>;

/// What only OpenTofu sees this early.
#[derive(Clone, Copy)]
struct Surroundings<'a> {
    workspace: &'a str,
    files: &'a dyn Files,
    syntax: &'a dyn Syntax,
}

enum Arguments<'s, 'a> {
    Root(Variables<'a>),
    Call(&'s Scope<'s, 'a>, &'a Call<'a>),
}

/// One call of a module. Nothing in it is evaluated until a source asks.
pub(super) struct Scope<'s, 'a> {
    arena: &'s Arena<'a>,
    pub module: &'a Module<'a>,
    path: &'a str,
    arguments: Arguments<'s, 'a>,
    tofu: Option<Surroundings<'a>>,
    hops: &'s Cell<usize>,
    /// By the place of each local's or variable's declaration.
    known: RefCell<HashMap<Span, Result<Value<'a>, EvalError>>>,
}

impl<'l, 'a> Loading<'l, '_, 'a> {
    /// The scope of the root's own module.
    pub(super) fn scope<'s>(&self, module: &'a Module<'a>, given: Variables<'a>, hops: &'s Cell<usize>) -> Scope<'s, 'a>
    where
        'l: 's,
    {
        let arena = self.arena;
        let tofu = (module.declared.dialect == Dialect::Tofu).then(|| {
            let folder = self.handover.map_or(&*self.root.folder, |handover| handover.folder());
            let files = self.files(Path::new(arena.str(&folder.to_string_lossy())), &[]);
            let syntax = self.loader.library.templates(Dialect::Tofu);
            Surroundings { workspace: arena.str(&self.root.workspace), files, syntax }
        });
        Scope { arena, module, path: ".", arguments: Arguments::Root(given), tofu, hops, known: RefCell::default() }
    }
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn child(&'s self, call: &'a Call<'a>, module: &'a Module<'a>, path: &'a str) -> Self {
        Self { module, path, arguments: Arguments::Call(self, call), known: RefCell::default(), ..*self }
    }

    /// The string that `expr` gives, or `None` for null.
    pub fn text(&self, expr: Expr) -> Result<Option<&'a str>, EvalError> {
        match self.evaluate(expr)? {
            Value::Str(text) => Ok(Some(text)),
            Value::Null(_) => Ok(None),
            Value::Marked(_) => {
                Err(EvalError::new(Code::ValueIsNotConstant, "A source or version cannot be sensitive or ephemeral."))
            }
            value => self.arena.convert(value, &Type::String)?.as_str().map(Some).ok_or_else(|| self.not_constant()),
        }
    }

    /// A backend's setting, or a provider's `for_each`.
    pub fn setting(&self, expr: Expr) -> Result<Value<'a>, EvalError> {
        match self.evaluate(expr)? {
            value if value.holds_unknown() => Err(self.not_constant()),
            value if value.deep_marks().is_empty() => Ok(value),
            _ => {
                Err(EvalError::new(Code::ValueIsNotConstant, "This is stored in the clear, so it cannot be sensitive."))
            }
        }
    }

    pub fn arena(&self) -> &'s Arena<'a> {
        self.arena
    }

    /// What OpenTofu's file functions read through.
    pub fn disk(&self) -> Option<(&'a dyn Files, &'a dyn Syntax)> {
        self.tofu.map(|around| (around.files, around.syntax))
    }

    /// The value of a reference that was lowered apart from the module, such as `["var", "keys", "old"]`.
    pub fn named(&self, names: &[&str]) -> Result<Value<'a>, EvalError> {
        let declared = &self.module.declared;
        let undeclared = || EvalError::new(Code::UndeclaredReference, format!("{} does not exist.", names.join(".")));
        let op = match *names {
            ["var", name, ..] => Op::Variable(declared.variables.find(name, |it| it.name).ok_or_else(undeclared)?),
            ["local", name, ..] => Op::Local(declared.locals.find(name, |it| it.name).ok_or_else(undeclared)?),
            ["path", "module"] => Op::Path(PathKind::Module),
            ["path", "root"] => Op::Path(PathKind::Root),
            ["path", "cwd"] => Op::Path(PathKind::Cwd),
            ["terraform" | "tofu", "workspace"] => Op::Workspace,
            _ => return Err(self.not_constant()),
        };
        let attribute = |value: Value<'a>, name: &&str| value.bare().as_record()?.get(name);
        names.iter().skip(2).try_fold(self.read(op)?, attribute).ok_or_else(undeclared)
    }

    /// The first argument of this call that gives a `const` variable something that is not constant.
    pub fn inconstant_argument(&self) -> Option<(EvalError, Expr)> {
        let Arguments::Call(caller, call) = self.arguments else { return None };
        self.module.declared.variables.rows.iter().filter(|variable| variable.constant).find_map(|variable| {
            let argument = call.arguments.iter().find(|argument| argument.name == variable.name)?.value;
            caller
                .evaluate(argument)
                .err()
                .filter(|error| error.code() == Code::ValueIsNotConstant)
                .map(|error| (error, argument))
        })
    }

    fn evaluate(&self, expr: Expr) -> Result<Value<'a>, EvalError> {
        let code = &self.module.code;
        if let Some(value) = code.constant(expr) {
            return Ok(value);
        }
        // Read ahead, or `try` would take what cannot be known yet for an error and go on to its fallback.
        let mut reads = code.ops_of(expr).iter().filter(|op| op.is_read() || matches!(op, Op::ProviderCall { .. }));
        reads.try_for_each(|&op| self.read(op).map(drop))?;
        let evaluated = match self.tofu {
            None => eval::evaluate(self.arena, code, expr, true, &|op| self.read(op)),
            Some(around) => hosted::evaluate_for(&Host(self, around), self.arena, code, expr, &[]),
        };
        evaluated.map_err(|(error, _)| error)
    }

    fn read(&self, op: Op) -> Result<Value<'a>, EvalError> {
        let declared = &self.module.declared;
        match op {
            Op::Variable(id) => self.once(declared.variables[id].span, || self.variable(id)),
            Op::Local(id) => self.once(declared.locals[id].span, || self.evaluate(declared.locals[id].value)),
            Op::Path(PathKind::Module) => Ok(self.arena.string(self.path)),
            Op::Path(PathKind::Root) => Ok(self.arena.string(".")),
            Op::Path(PathKind::Cwd) if let Some(around) = self.tofu => Ok(self.arena.string(around.files.folder())),
            Op::Workspace if let Some(around) = self.tofu => Ok(self.arena.string(around.workspace)),
            _ => Err(self.not_constant()),
        }
    }

    fn not_constant(&self) -> EvalError {
        let variables = if self.tofu.is_some() { "variables" } else { "const variables" };
        let detail = format!("This is needed before planning, so it can use only {variables} and locals made of them.");
        EvalError::new(Code::ValueIsNotConstant, detail)
    }

    fn once(
        &self,
        declaration: Span,
        work: impl FnOnce() -> Result<Value<'a>, EvalError>,
    ) -> Result<Value<'a>, EvalError> {
        if let Some(known) = self.known.borrow().get(&declaration) {
            return known.clone();
        }
        if self.hops.get() == MAX_HOPS {
            let detail = format!("Its locals refer to each other in a cycle, or more than {MAX_HOPS} deep.");
            return Err(EvalError::new(Code::ValueIsNotConstant, detail));
        }
        self.hops.update(|hops| hops + 1);
        let result = work();
        self.hops.update(|hops| hops - 1);
        self.known.borrow_mut().insert(declaration, result.clone());
        result
    }

    fn variable(&self, id: VariableId) -> Result<Value<'a>, EvalError> {
        let variable = &self.module.declared.variables[id];
        let name = variable.name;
        if !variable.constant && self.tofu.is_none() {
            let detail = format!("Modules are loaded before var.{name} is known. Declare it with `const = true`.");
            return Err(EvalError::new(Code::ValueIsNotConstant, detail));
        }
        let given = match &self.arguments {
            Arguments::Root(given) => given[id].map(|given| given.value),
            Arguments::Call(caller, call) => {
                let argument = call.arguments.iter().find(|argument| argument.name == name);
                argument.map(|argument| caller.evaluate(argument.value)).transpose()?
            }
        };
        let value = variable.resolve(self.arena, given)?;
        let value = value
            .ok_or_else(|| EvalError::new(Code::NoValueWhileLoading, format!("No value is given for var.{name}.")))?;
        Ok(self.arena.mark(value, Marks::SENSITIVE.when(variable.sensitive)))
    }
}

struct Host<'h, 'a>(&'h Scope<'h, 'a>, Surroundings<'a>);

impl<'a> hosted::Host<'a> for Host<'_, 'a> {
    fn read(&self, op: Op) -> Result<Value<'a>, EvalError> {
        self.0.read(op)
    }

    fn call_provider(&self) -> Result<Value<'a>, EvalError> {
        Err(self.0.not_constant())
    }

    fn disk(&self) -> (&'a dyn Files, &'a dyn Syntax) {
        (self.1.files, self.1.syntax)
    }
}
