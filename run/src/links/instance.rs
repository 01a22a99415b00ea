//! One instance of a module, as far as the configuration alone decides it.
//!
//! Unlike the engine, this evaluates only what is asked for, and goes on where a `count` or `for_each` is unknown.
//! Each value is either what a plan would find, or unknown.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use tfwave_core::address::Key;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::EvalError;
use tfwave_core::eval::hosted::{self, Host};
use tfwave_core::host::{Files, Syntax};
use tfwave_core::ir::{CallId, Expr, ModuleTree, Op, PathKind, Repeat, ResourceId, Span, VariableId};
use tfwave_core::value::{Refinement, Type, Unknown, Value};
use tfwave_loader::Loaded;

/// How many values may be read through, one inside another, and how many worked out for one root.
/// Past either, the rest are unknown.
const MAX_HOPS: usize = 200;
const MAX_STEPS: usize = 2_000_000;

/// The key and value of one turn of a loop, or `count.index`, `each.key` and `each.value`.
pub(super) type Each<'a> = [Value<'a>; 2];

pub(super) const ANY: Each<'static> = [Value::DYNAMIC; 2];

/// The place of a declaration, and for an output, the place of its call and the instance's key.
type Question<'a> = (Span, Option<(Span, Key<'a>)>);

type Answer<'a> = Result<Value<'a>, EvalError>;

/// What the instances of one root share.
pub(super) struct Ground<'g, 'a> {
    pub arena: &'g Arena<'a>,
    pub loaded: &'g Loaded<'a>,
    workspace: Option<&'a str>,
    hops: Cell<usize>,
    steps: Cell<usize>,
}

impl<'g, 'a> Ground<'g, 'a> {
    pub fn new(arena: &'g Arena<'a>, loaded: &'g Loaded<'a>, workspace: Option<&'a str>) -> Self {
        Self { arena, loaded, workspace, hops: Cell::new(0), steps: Cell::new(0) }
    }

    /// Counts `steps`, and says whether they are within the limit.
    fn afford(&self, steps: usize) -> bool {
        self.steps.update(|taken| taken.saturating_add(steps));
        self.steps.get() <= MAX_STEPS
    }

    /// The turns of a loop over `collection`: one that stands for any, if they cannot be told.
    pub fn turns(&self, collection: Answer<'a>) -> Vec<Each<'a>> {
        match collection.map(Value::bare) {
            Ok(known) if known.is_known() && self.afford(known.children().len()) => hosted::entries(known).collect(),
            Ok(_) => vec![ANY],
            Err(_) => Vec::new(),
        }
    }
}

pub(super) struct Instance<'i, 'a> {
    pub ground: &'i Ground<'i, 'a>,
    pub tree: &'a ModuleTree<'a>,
    caller: Option<(&'i Instance<'i, 'a>, CallId, Each<'a>)>,
    known: RefCell<HashMap<Question<'a>, Answer<'a>>>,
}

impl<'i, 'a> Instance<'i, 'a> {
    pub fn root(ground: &'i Ground<'i, 'a>) -> Self {
        Self { ground, tree: ground.loaded.tree, caller: None, known: RefCell::default() }
    }

    /// `None` if the called module is missing.
    pub fn child(&'i self, call: CallId, each: Each<'a>) -> Option<Self> {
        let tree = self.tree.children.at(call).as_ref().ok()?;
        Some(Self { ground: self.ground, tree, caller: Some((self, call, each)), known: RefCell::default() })
    }

    pub fn evaluate(&self, expr: Expr, each: Each<'a>, items: &[Each<'a>]) -> Answer<'a> {
        let host = Lane { instance: self, each };
        hosted::evaluate_for(&host, self.ground.arena, &self.tree.module.code, expr, items).map_err(|(error, _)| error)
    }

    /// The instances of a block.
    pub fn repetitions(&self, repeat: Repeat) -> Vec<Each<'a>> {
        let Some(value) = repeat.expr().map(|expr| self.evaluate(expr, ANY, &[])) else {
            return vec![[Value::NULL; 2]];
        };
        if matches!(repeat, Repeat::ForEach(_)) {
            return self.ground.turns(value);
        }
        if matches!(repeat, Repeat::Enabled(_)) {
            let is_on = value.and_then(|value| self.ground.arena.convert(value.bare(), &Type::Bool));
            return vec![[Value::NULL; 2]; usize::from(!matches!(is_on, Ok(Value::Bool(false)) | Err(_)))];
        }
        match value.and_then(|count| self.ground.arena.convert(count.bare(), &Type::Number)) {
            Ok(Value::Int(count @ 0..)) if self.ground.afford(count as usize) => {
                (0..count).map(|index| [Value::Int(index), Value::NULL]).collect()
            }
            Ok(_) => vec![ANY],
            Err(_) => Vec::new(),
        }
    }

    fn once(&self, key: Question<'a>, work: impl FnOnce() -> Answer<'a>) -> Answer<'a> {
        let ground = self.ground;
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        if ground.hops.get() == MAX_HOPS || !ground.afford(1) {
            return Ok(Value::DYNAMIC);
        }
        // It is what a cycle reads.
        self.known.borrow_mut().insert(key, Ok(Value::DYNAMIC));
        ground.hops.update(|hops| hops + 1);
        let answer = work();
        ground.hops.update(|hops| hops - 1);
        self.known.borrow_mut().insert(key, answer.clone());
        answer
    }

    fn variable(&self, id: VariableId) -> Answer<'a> {
        let variable = &self.tree.module.declared.variables[id];
        let given = match self.caller {
            None => self.ground.loaded.variables[id].map(|given| given.value),
            Some((caller, call, each)) => {
                let arguments = caller.tree.module.declared.calls[call].arguments;
                let argument = arguments.iter().find(|argument| argument.name == variable.name);
                argument.map(|argument| caller.evaluate(argument.value, each, &[])).transpose()?
            }
        };
        Ok(variable.resolve(self.ground.arena, given)?.unwrap_or(Value::DYNAMIC))
    }

    /// An object of which the configured arguments can be read.
    fn resource(&self, id: ResourceId) -> Value<'a> {
        let arena = self.ground.arena;
        let resource = &self.tree.module.declared.resources[id];
        if resource.repeat.expr().is_some() {
            return Value::DYNAMIC;
        }
        let lifecycle = &resource.lifecycle;
        let is_as_written = !lifecycle.ignore_all_changes && lifecycle.ignore_changes.is_empty();
        let texts = resource.body.attributes.iter().filter(|_| is_as_written).filter_map(|attribute| {
            Some((attribute.name, self.evaluate(attribute.value, ANY, &[]).ok().filter(|it| it.as_str().is_some())?))
        });
        let texts = arena.object_from(&mut texts.collect::<Vec<_>>());
        let refinement = texts.as_record().map_or(Refinement::None, Refinement::Attributes);
        Value::Unknown(arena.alloc(Unknown { refinement, ..Unknown::of(&Type::Any).not_null() }))
    }

    fn output(&self, call: CallId, key: Key<'a>, name: &str) -> Answer<'a> {
        let declared = &self.tree.module.declared.calls[call];
        let child = self.tree.children.at(call);
        let outputs = child.as_ref().map(|child| child.module.declared.outputs).unwrap_or_default();
        let Some(output) = outputs.find(name, |output| output.name).map(|id| outputs.at(id)) else {
            return Ok(Value::DYNAMIC);
        };
        self.once((output.span, Some((declared.span, key))), || {
            let each =
                self.repetitions(declared.repeat).into_iter().find(|each| Key::of(each[0]).unwrap_or_default() == key);
            let Some(child) = each.and_then(|each| self.child(call, each)) else { return Ok(Value::DYNAMIC) };
            let value = child.evaluate(output.value, ANY, &[])?;
            output.constraint.map_or(Ok(value), |ty| self.ground.arena.constrain(value, ty))
        })
    }
}

/// One instance of a block.
struct Lane<'l, 'a> {
    instance: &'l Instance<'l, 'a>,
    each: Each<'a>,
}

impl<'a> Host<'a> for Lane<'_, 'a> {
    fn read(&self, op: Op) -> Answer<'a> {
        let instance = self.instance;
        let ground = instance.ground;
        let module = instance.tree.module;
        let declared = &module.declared;
        let text = |text| Ok(ground.arena.shared_string(text));
        match op {
            Op::Variable(id) => instance.once((declared.variables[id].span, None), || instance.variable(id)),
            Op::Local(id) => instance
                .once((declared.locals[id].span, None), || instance.evaluate(declared.locals[id].value, ANY, &[])),
            Op::Resource(id) => instance.once((declared.resources[id].span, None), || Ok(instance.resource(id))),
            Op::Output { call, name } => instance.output(call, Key::default(), module.code.name(name)),
            Op::Each(part) => Ok(self.each[part as usize]),
            Op::Path(PathKind::Module) => text(instance.tree.path),
            Op::Path(PathKind::Root) => text("."),
            Op::Path(PathKind::Cwd) => text(ground.loaded.files.folder()),
            Op::Workspace => ground.workspace.map_or(Ok(Value::DYNAMIC), text),
            _ => Ok(Value::DYNAMIC),
        }
    }

    fn keyed_output(&self, call: CallId, key: Value<'a>, name: &str) -> Answer<'a> {
        Key::of(key)
            .or(key.is_null().then_some(Key::None))
            .map_or(Ok(Value::DYNAMIC), |key| self.instance.output(call, key, name))
    }

    fn disk(&self) -> (&'a dyn Files, &'a dyn Syntax) {
        (self.instance.ground.loaded.files, self.instance.ground.loaded.syntax)
    }
}
