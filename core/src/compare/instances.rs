//! The module instances of one revision, and what a reference reads in each. Nothing is evaluated until it is read.

use hashbrown::HashMap;

use super::assumptions::Assumptions;
use super::entries::Subject;
use super::expressions::{Evaluated, Failed, call};
use super::moves::Moves;
use super::terms::{Form, Identity, Term, Terms};
use super::{Revision, providers};
use crate::address::{Address, Key, Mode, ModulePath, ModuleStep};
use crate::arena::Arena;
use crate::eval::hosted;
use crate::ir::{CallId, LocalId, Module, ModuleTree, Op, OutputId, Part, PathKind, Repeat, ResourceId, VariableId};
use crate::value::{Marks, Type, Unknown, Value};

/// How many ops and instances one revision of a root may take.
const MAX_STEPS: usize = 100_000_000;

/// How much is taken for known.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    /// As in `expand`, a resource's attribute is what its configuration sets it to.
    Configuration,
    /// A provider may keep another value than the configured one, and a server may set any root variable.
    Nothing,
}

/// A position among the module instances.
pub(super) type InstanceId = usize;

#[derive(Clone, Copy)]
pub(super) struct ModuleInstance<'a> {
    pub tree: &'a ModuleTree<'a>,
    pub path: ModulePath<'a>,
    /// The calling instance, the call, and `each` for this instance of it.
    pub caller: Option<(InstanceId, CallId, [Value<'a>; 2])>,
    /// Whether it stands for several, since the instances of a call on the way to it are unknown.
    pub is_any: bool,
}

/// Where an expression is evaluated.
pub(super) struct Frame<'a> {
    pub instance: InstanceId,
    pub module: &'a Module<'a>,
    pub each: [Value<'a>; 2],
    /// The items of the loops and `dynamic` blocks around it, outermost first.
    pub items: Vec<Item<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub parts: [Value<'a>; 2],
    /// The unknown collection, if this stands for any of its items.
    pub any_of: Option<Identity>,
}

impl<'a> Item<'a> {
    pub fn known(parts: [Value<'a>; 2]) -> Self {
        Self { parts, any_of: None }
    }
}

/// The instances of a block, in the order of their keys. If they are unknown, one with no key stands for them all.
#[derive(Clone, Copy)]
pub(super) struct Repetition<'a> {
    pub instances: &'a [(Key<'a>, [Value<'a>; 2])],
    /// The name and value of the argument that is unknown.
    pub unknown: Option<(&'static str, Value<'a>)>,
}

/// Something whose value is worked out once for each module instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Named<'a> {
    Variable(VariableId),
    Local(LocalId),
    Output(OutputId),
    Resource(ResourceId),
    Call(CallId),
    Argument(ResourceId, Key<'a>, &'a str),
}

#[derive(Clone, Copy)]
struct ResourceInstance<'a> {
    module: InstanceId,
    id: ResourceId,
    key: Key<'a>,
    each: [Value<'a>; 2],
}

/// One revision of one root, being evaluated.
pub(super) struct Evaluation<'e, 't, 'a> {
    pub arena: &'t Arena<'a>,
    pub terms: &'e mut Terms<'t, 'a>,
    pub revision: &'e Revision<'a>,
    /// For the earlier revision: where the later one has its objects.
    pub moves: Option<&'e Moves<'e, 'a>>,
    pub trust: Trust,
    pub instances: Vec<ModuleInstance<'a>>,
    pub assumptions: Assumptions,
    /// Each argument that goes to a provider's program or to a missing module, by name.
    pub handed_on: Vec<(&'a str, Value<'a>)>,
    /// The entry that is being evaluated, and how many impure calls it has made.
    pub subject: Option<Subject<'a>>,
    pub impure_calls: usize,
    pub depth: usize,
    /// Whether a limit has kept something from being evaluated.
    pub is_cut_short: bool,
    pub reads_unknown_file: bool,
    /// Whether [`Trust::Nothing`] would give other values.
    pub has_trusted: bool,
    steps: usize,
    values: HashMap<(InstanceId, Named<'a>), Evaluated<'a>>,
    resources: HashMap<(InstanceId, ResourceId), Repetition<'a>>,
    /// With the first of the instances of each, which lie together.
    calls: HashMap<(InstanceId, CallId), (Repetition<'a>, InstanceId)>,
    objects: HashMap<Identity, ResourceInstance<'a>>,
}

impl<'e, 't, 'a> Evaluation<'e, 't, 'a> {
    pub fn new(
        arena: &'t Arena<'a>,
        terms: &'e mut Terms<'t, 'a>,
        revision: &'e Revision<'a>,
        moves: Option<&'e Moves<'e, 'a>>,
        trust: Trust,
    ) -> Self {
        Self {
            arena,
            terms,
            revision,
            moves,
            trust,
            instances: vec![ModuleInstance { tree: revision.tree, path: &[], caller: None, is_any: false }],
            assumptions: Assumptions::default(),
            handed_on: Vec::new(),
            subject: None,
            impure_calls: 0,
            depth: 0,
            is_cut_short: false,
            reads_unknown_file: false,
            has_trusted: false,
            steps: 0,
            values: HashMap::new(),
            resources: HashMap::new(),
            calls: HashMap::new(),
            objects: HashMap::new(),
        }
    }
}

impl<'a> Evaluation<'_, '_, 'a> {
    pub fn spend(&mut self, steps: usize) -> Result<(), Failed> {
        self.steps = self.steps.saturating_add(steps);
        self.is_cut_short |= self.steps > MAX_STEPS;
        if self.is_cut_short { Err(Failed) } else { Ok(()) }
    }

    pub fn holder(&self) -> &'a str {
        self.subject.map_or("", |subject| self.arena.str(&self.moved_subject(subject).to_string()))
    }

    pub fn frame(&self, instance: InstanceId, each: [Value<'a>; 2]) -> Frame<'a> {
        Frame { instance, module: self.instances[instance].tree.module, each, items: Vec::new() }
    }

    /// The frame of an expression that is in no repeated block.
    pub fn plain_frame(&self, instance: InstanceId) -> Frame<'a> {
        self.frame(instance, [Value::NULL; 2])
    }

    /// What the later revision calls `address`.
    pub fn moved(&self, address: Address<'a>) -> Address<'a> {
        self.moves.map_or(address, |moves| moves.destination(self.arena, address))
    }

    pub fn resource_address(&self, instance: InstanceId, id: ResourceId, key: Key<'a>) -> Address<'a> {
        let ModuleInstance { tree, path, .. } = self.instances[instance];
        Address { module: path, resource: Some((tree.module.declared.resources[id].name, key)) }
    }

    pub fn call_address(&self, instance: InstanceId, id: CallId, key: Key<'a>) -> Address<'a> {
        let ModuleInstance { tree, path, .. } = self.instances[instance];
        let step = ModuleStep { name: tree.module.declared.calls[id].name, key };
        Address { module: self.arena.appended(path, step), resource: None }
    }

    pub fn read(&mut self, frame: &Frame<'a>, op: Op) -> Evaluated<'a> {
        let (instance, code) = (frame.instance, &frame.module.code);
        let text = |text| Ok(self.arena.shared_string(text));
        match op {
            Op::Variable(id) => self.named(instance, Named::Variable(id)),
            Op::Local(id) => self.named(instance, Named::Local(id)),
            Op::Resource(id) => self.named(instance, Named::Resource(id)),
            Op::Module(id) => self.named(instance, Named::Call(id)),
            Op::Output { call, name } => self.output_of_call(instance, call, Value::NULL, code.name(name)),
            Op::KeyedOutput { call, key, name } => {
                self.output_of_call(instance, call, code.constants[key], code.name(name))
            }
            Op::Each(part) => Ok(frame.each[part as usize]),
            Op::Path(PathKind::Module) => text(self.instances[instance].tree.path),
            Op::Path(PathKind::Root) => text("."),
            Op::Path(PathKind::Cwd) => text(self.revision.files.folder()),
            Op::Workspace => match self.revision.workspace {
                Some(name) => text(name),
                None => Ok(self.terms.make(Unknown::of(&Type::String), Form::Input("terraform.workspace"), &[])),
            },
            Op::Applying => Ok(self.terms.make(Unknown::of(&Type::Bool), Form::Input("terraform.applying"), &[])),
            Op::This => Ok(self.terms.unknown(Form::Input("self"), &[])),
            _ => Err(Failed),
        }
    }

    pub fn output(&mut self, instance: InstanceId, id: OutputId) -> Evaluated<'a> {
        self.named(instance, Named::Output(id))
    }

    fn named(&mut self, instance: InstanceId, name: Named<'a>) -> Evaluated<'a> {
        self.once(instance, name, |this| {
            let mut frame = this.plain_frame(instance);
            let declared = &frame.module.declared;
            match name {
                Named::Variable(id) => this.variable(instance, id),
                Named::Local(id) => this.evaluate(&mut frame, declared.locals[id].value.result),
                Named::Output(id) => {
                    let output = &declared.outputs[id];
                    let mut value = this.evaluate(&mut frame, output.value.result)?;
                    if let Some(ty) = output.constraint {
                        value = this.convert(value, ty, |arena, value| arena.constrain(value, ty))?;
                    }
                    Ok(this.arena.mark(value, Marks::SENSITIVE.when(output.sensitive)))
                }
                Named::Resource(id) => Ok(this.resource(instance, id)),
                Named::Call(id) => this.whole_call(instance, id),
                Named::Argument(..) => Err(Failed),
            }
        })
    }

    /// The engine has refused a cycle, so `work` never needs its own result.
    fn once(
        &mut self,
        instance: InstanceId,
        name: Named<'a>,
        work: impl FnOnce(&mut Self) -> Evaluated<'a>,
    ) -> Evaluated<'a> {
        if let Some(&known) = self.values.get(&(instance, name)) {
            return known;
        }
        let value = work(self);
        self.values.insert((instance, name), value);
        value
    }

    pub fn resource_repetition(&mut self, instance: InstanceId, id: ResourceId) -> Repetition<'a> {
        if let Some(&known) = self.resources.get(&(instance, id)) {
            return known;
        }
        let repeat = self.instances[instance].tree.module.declared.resources[id].repeat;
        let repetition = self.repetition(instance, repeat, self.resource_address(instance, id, Key::None));
        self.resources.insert((instance, id), repetition);
        repetition
    }

    /// The instances of a call, and the first of the module instances that they are, unless the module is missing.
    pub fn call_repetition(&mut self, instance: InstanceId, id: CallId) -> (Repetition<'a>, InstanceId) {
        if let Some(&known) = self.calls.get(&(instance, id)) {
            return known;
        }
        let tree = self.instances[instance].tree;
        let repeat = tree.module.declared.calls[id].repeat;
        let repetition = self.repetition(instance, repeat, self.call_address(instance, id, Key::None));
        let first = self.instances.len();
        let is_any = self.instances[instance].is_any || repetition.unknown.is_some();
        if let Ok(tree) = tree.children.at(id) {
            for &(key, each) in repetition.instances {
                let path = self.call_address(instance, id, key).module;
                self.instances.push(ModuleInstance { tree, path, caller: Some((instance, id, each)), is_any });
            }
        }
        self.calls.insert((instance, id), (repetition, first));
        (repetition, first)
    }

    /// The instances of the block at `address`.
    pub fn repetition(&mut self, instance: InstanceId, repeat: Repeat, address: Address<'a>) -> Repetition<'a> {
        const ONLY: &[(Key<'static>, [Value<'static>; 2])] = &[(Key::None, [Value::NULL; 2])];
        let Some(expr) = repeat.expr() else { return Repetition { instances: ONLY, unknown: None } };
        let arena = self.arena;
        let value = self.value(&mut self.plain_frame(instance), expr);
        let (argument, instances) = match repeat {
            Repeat::Count(_) => {
                let count = arena.convert(value.bare(), &Type::Number).ok().and_then(Value::as_i64);
                let count = count.and_then(|count| usize::try_from(count).ok()).filter(|&it| self.spend(it).is_ok());
                let instance = |index: usize| (Key::Index(index as i64), [Value::Int(index as i64), Value::NULL]);
                ("count", count.map(|count| &*arena.collect((0..count).map(instance))))
            }
            Repeat::ForEach(_) => ("for_each", self.keyed_instances(value.bare())),
            Repeat::Once | Repeat::Enabled(_) => {
                ("enabled", self.truth(value).map(|is_on| &ONLY[..usize::from(is_on)]))
            }
        };
        if let Some(instances) = instances {
            return Repetition { instances, unknown: None };
        }
        let address = self.moved(address);
        let each = [Part::Key, Part::Value].map(|part| self.terms.unknown(Form::Each(address, part), &[]));
        Repetition { instances: arena.slice(&[(Key::None, each)]), unknown: Some((argument, value)) }
    }

    /// An `import` block also takes a list.
    fn keyed_instances(&mut self, collection: Value<'a>) -> Option<&'a [(Key<'a>, [Value<'a>; 2])]> {
        if collection.as_items().is_none() && collection.as_record().is_none() {
            return None;
        }
        self.spend(collection.children().len()).ok()?;
        let keyed = hosted::entries(collection).map(|each| Some((Key::of(each[0])?, each)));
        let instances = self.arena.slice(&keyed.collect::<Option<Vec<_>>>()?);
        instances.sort_by_key(|instance| instance.0);
        Some(instances)
    }

    /// The value of a block, from that of each of its instances.
    fn gathered(&self, repeat: Repeat, repetition: Repetition<'a>, values: &[Value<'a>]) -> Value<'a> {
        match repeat {
            Repeat::Once | Repeat::Enabled(_) => values.first().copied().unwrap_or(Value::NULL),
            Repeat::Count(_) => self.arena.tuple(self.arena.slice(values)),
            Repeat::ForEach(_) => {
                let names = repetition.instances.iter().map(|(_, [key, _])| key.as_str().unwrap_or_default());
                self.arena.object_from(&mut names.zip(values.iter().copied()).collect::<Vec<_>>())
            }
        }
    }

    fn object(&mut self, address: Address<'a>) -> Value<'a> {
        let form = Form::Object(self.moved(address));
        self.terms.make(Unknown::of(&Type::Any).not_null(), form, &[])
    }

    fn resource(&mut self, module: InstanceId, id: ResourceId) -> Value<'a> {
        let repetition = self.resource_repetition(module, id);
        if repetition.unknown.is_some() {
            let form = Form::Object(self.moved(self.resource_address(module, id, Key::None)));
            return self.terms.unknown(form, &[]);
        }
        let mut objects = Vec::with_capacity(repetition.instances.len());
        for &(key, each) in repetition.instances {
            let object = self.object(self.resource_address(module, id, key));
            self.objects.insert(self.terms.identity(object), ResourceInstance { module, id, key, each });
            objects.push(object);
        }
        self.gathered(self.instances[module].tree.module.declared.resources[id].repeat, repetition, &objects)
    }

    fn resource_instance(&self, value: Value<'a>) -> Option<ResourceInstance<'a>> {
        let term = Term::of(value).filter(|term| matches!(term.form, Form::Object(_)))?;
        self.objects.get(&term.identity).copied()
    }

    pub fn is_instance(&self, value: Value<'a>) -> bool {
        self.resource_instance(value).is_some()
    }

    /// What is known of the attribute `name`, if `of` is a resource instance and anything is.
    pub fn attribute_of_instance(&mut self, of: Value<'a>, name: &'a str) -> Option<Value<'a>> {
        let ResourceInstance { module, id, key, each } = self.resource_instance(of)?;
        let resource = self.instances[module].tree.module.declared.resources.at(id);
        let lifecycle = &resource.lifecycle;
        let is_ignored = lifecycle.ignore_all_changes
            || lifecycle.ignore_changes.iter().any(|(path, _)| path.first().and_then(|it| it.name()) == Some(name));
        let is_trusted = self.trust == Trust::Configuration && !is_ignored;
        if let Some(argument) = resource.body.attribute(name).filter(|_| is_trusted) {
            let evaluate = |this: &mut Self| this.evaluate(&mut this.frame(module, each), argument.value.result);
            if let Some(value) =
                self.once(module, Named::Argument(id, key, name), evaluate).ok().filter(|it| !it.is_null())
            {
                self.has_trusted = true;
                return Some(super::secrets::mark_if_secret(self.arena, resource.name.type_name, name, value));
            }
        }
        let is_text = resource.name.mode != Mode::Ephemeral && providers::is_text(resource.provider.source, name);
        is_text.then(|| self.terms.make(Unknown::of(&Type::String), Form::Attribute(name), &[of]))
    }

    fn whole_call(&mut self, instance: InstanceId, id: CallId) -> Evaluated<'a> {
        let tree = self.instances[instance].tree;
        let (repetition, first) = self.call_repetition(instance, id);
        let mut objects = Vec::with_capacity(repetition.instances.len());
        for (child, &(key, _)) in (first..).zip(repetition.instances) {
            objects.push(match tree.children.at(id) {
                Ok(called) => {
                    let outputs = called.module.declared.outputs.iter().map(|(id, output)| {
                        let value = self.output(child, id);
                        (output.name, self.or_failure(value))
                    });
                    let mut outputs: Vec<_> = outputs.collect();
                    self.arena.object_from(&mut outputs)
                }
                Err(_) => self.object(self.call_address(instance, id, key)),
            });
        }
        Ok(match repetition.unknown {
            Some((argument, value)) => self.terms.unknown(call(argument), &[value, objects[0]]),
            None => self.gathered(tree.module.declared.calls[id].repeat, repetition, &objects),
        })
    }

    /// Evaluates one output alone, since the others may depend on what reads it. `key` is null for no key.
    fn output_of_call(&mut self, instance: InstanceId, id: CallId, key: Value<'a>, name: &'a str) -> Evaluated<'a> {
        let tree = self.instances[instance].tree;
        let (repetition, first) = self.call_repetition(instance, id);
        let wanted = match tree.module.declared.calls[id].repeat {
            _ if repetition.unknown.is_some() => None,
            Repeat::Once | Repeat::Enabled(_) => None,
            Repeat::Count(_) => self.arena.convert(key, &Type::Number).ok().and_then(Key::of),
            Repeat::ForEach(_) => self.arena.convert(key, &Type::String).ok().and_then(Key::of),
        };
        let wanted = wanted.unwrap_or_default();
        let position = repetition.instances.binary_search_by_key(&wanted, |it| it.0).map_err(|_| Failed)?;
        let value = match tree.children.at(id) {
            Ok(called) => {
                let output = called.module.declared.outputs.find(name, |output| output.name).ok_or(Failed)?;
                self.output(first + position, output)?
            }
            Err(_) => {
                let object = self.object(self.call_address(instance, id, wanted));
                self.attribute(object, name)?
            }
        };
        Ok(match repetition.unknown {
            Some((argument, repeat)) => self.terms.unknown(call(argument), &[repeat, value, key]),
            None => value,
        })
    }
}
