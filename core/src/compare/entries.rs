//! A revision's evaluated configuration: one entry for each thing that a plan depends on.

use std::collections::{BTreeMap, btree_map};
use std::fmt;

use super::bodies::Settings;
use super::instances::{Evaluation, Frame, InstanceId};
use super::touched::Touched;
use super::{Kind, providers};
use crate::address::{Address, Key, ModuleStep};
use crate::ir::{
    Body, CallId, Declarations, Expr, Import, Locator, Op, ProviderBlock, Provisioner, Repeat, Resource, ResourceId,
    Trigger,
};
use crate::provider::BUILT_IN;
use crate::value::{Marks, PathStep, Value};

/// What an entry is about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject<'a> {
    pub kind: Kind,
    /// A resource instance or a module instance. For anything else, the module instance that declares it.
    pub address: Address<'a>,
    /// What anything else is called in its module.
    pub name: &'a str,
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.address.module.is_empty() || self.name.is_empty() { "" } else { "." };
        write!(f, "{}{separator}{}", self.address, self.name)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// An object.
    pub settings: Value<'a>,
    /// See [`providers::converts_arguments`].
    pub converts_arguments: bool,
    /// Whether it stands for all the instances of a block, which are unknown.
    pub is_whole_block: bool,
    pub is_in_any_module: bool,
}

#[derive(Default)]
pub(super) struct Configuration<'a> {
    pub entries: BTreeMap<Subject<'a>, Entry<'a>>,
    /// The instances of the modules that are missing.
    pub missing_modules: Vec<Address<'a>>,
}

impl<'a> Evaluation<'_, '_, 'a> {
    /// With `touched`, it leaves out the root's other resources and calls.
    pub fn configuration(&mut self, touched: Option<&Touched<'a>>) -> Configuration<'a> {
        let mut configuration = Configuration::default();
        for &(kind, name, settings) in self.revision.settings {
            let subject = Subject { kind, address: Address { module: &[], resource: None }, name };
            let entry = Entry { settings, converts_arguments: true, is_whole_block: false, is_in_any_module: false };
            configuration.entries.insert(subject, entry);
        }
        // Evaluating an instance adds those that it calls.
        let mut instance = 0;
        while instance < self.instances.len() && self.spend(1).is_ok() {
            let mut entries = ModuleEntries { evaluation: self, configuration: &mut configuration, instance };
            match entries.evaluation.instances[instance].path.first() {
                None => entries.add_all(touched),
                Some(call) if touched.is_none_or(|touched| touched.calls.contains(call.name)) => entries.add_all(None),
                Some(_) => {}
            }
            instance += 1;
        }
        configuration
    }

    pub fn moved_subject(&self, subject: Subject<'a>) -> Subject<'a> {
        Subject { address: self.moved(subject.address), ..subject }
    }

    /// The blocks that a `depends_on` names, sorted. Null if it names none.
    fn dependencies(&self, frame: &Frame<'a>, references: &[Expr]) -> Value<'a> {
        let ops = references.iter().flat_map(|&reference| frame.module.code.ops_of(reference));
        let blocks = ops.filter_map(|op| match *op {
            Op::Resource(id) => Some(self.resource_address(frame.instance, id, Key::None)),
            Op::Module(call) | Op::Output { call, .. } | Op::KeyedOutput { call, .. } => {
                Some(self.call_address(frame.instance, call, Key::None))
            }
            _ => None,
        });
        self.sorted_texts(blocks.map(|block| self.block_name(frame, block)).collect())
    }

    /// What the later revision calls `block`, from the module of `frame`.
    fn block_name(&self, frame: &Frame<'a>, block: Address<'a>) -> String {
        let here = self.moved(Address { module: self.instances[frame.instance].path, resource: None }).module;
        let Address { module, resource } = self.moved(block);
        let resource = resource.map(|(name, _)| (name, Key::None));
        Address { module: module.strip_prefix(here).unwrap_or(module), resource }.to_string()
    }

    fn sorted_texts(&self, mut texts: Vec<String>) -> Value<'a> {
        texts.sort_unstable();
        texts.dedup();
        self.listed(&texts.iter().map(|text| self.arena.string(text)).collect::<Vec<_>>())
    }

    fn resource_settings(&mut self, frame: &mut Frame<'a>, id: ResourceId) -> Settings<'a> {
        let resource = frame.module.declared.resources.at(id);
        let Resource { name, provider, provider_key, body, depends_on, connection, provisioners, check, .. } = resource;
        let mut settings = self.body(frame, body, provider.source != BUILT_IN);
        let check = check.map(|check| self.arena.shared_string(frame.module.declared.checks[check].name));
        let meta_arguments = [
            ("provider", self.provider_of(frame, *provider, *provider_key, Some(*name))),
            ("depends_on", self.dependencies(frame, depends_on)),
            ("lifecycle", self.lifecycle(frame, id)),
            ("connection", self.optional_body(frame, connection.as_ref())),
            ("provisioner", self.provisioners(frame, provisioners)),
            ("(check)", check.unwrap_or(Value::NULL)),
        ];
        for (name, value) in meta_arguments.into_iter().filter(|(_, value)| !value.is_null()) {
            // An escaping block can give the provider an argument of the same name.
            let is_taken = settings.iter().any(|setting| setting.0 == name);
            settings.push((if is_taken { self.arena.str(&format!("({name})")) } else { name }, value));
        }
        settings
    }

    fn lifecycle(&mut self, frame: &mut Frame<'a>, id: ResourceId) -> Value<'a> {
        let lifecycle = &frame.module.declared.resources.at(id).lifecycle;
        let flag = |is_set: bool| if is_set { Value::Bool(true) } else { Value::NULL };
        let ignored = match lifecycle.ignore_all_changes {
            true => Value::Str(&"all"),
            false => self.sorted_texts(lifecycle.ignore_changes.iter().map(|(path, _)| show_path(path)).collect()),
        };
        let triggers: Vec<_> = lifecycle.replace_triggered_by.iter().map(|it| self.trigger(frame, it)).collect();
        let preconditions = self.conditions(frame, lifecycle.preconditions);
        let postconditions = self.conditions(frame, lifecycle.postconditions);
        let action_triggers = self.action_triggers(frame, id);
        let settings = self.settings(vec![
            ("create_before_destroy", flag(lifecycle.create_before_destroy)),
            ("prevent_destroy", flag(lifecycle.prevent_destroy)),
            ("ignore_changes", ignored),
            ("replace_triggered_by", self.listed(&triggers)),
            ("precondition", self.listed(&preconditions)),
            ("postcondition", self.listed(&postconditions)),
            ("action_trigger", self.listed(&action_triggers)),
        ]);
        if settings.children().is_empty() { Value::NULL } else { settings }
    }

    /// A reference to a block as text, followed by each of its computed `keys`.
    fn reference(&mut self, frame: &mut Frame<'a>, text: &str, keys: impl Iterator<Item = Expr>) -> Value<'a> {
        let text = self.arena.string(text);
        let parts: Vec<_> = [text].into_iter().chain(keys.map(|key| self.value(frame, key))).collect();
        if parts.len() == 1 { text } else { self.listed(&parts) }
    }

    fn trigger(&mut self, frame: &mut Frame<'a>, trigger: &Trigger<'a>) -> Value<'a> {
        let block = self.block_name(frame, self.resource_address(frame.instance, trigger.resource, Key::None));
        let path: String = trigger.path.iter().map(PathStep::to_string).collect();
        let keys = trigger.key.into_iter().chain(trigger.computed.iter().map(|step| step.1));
        self.reference(frame, &format!("{block}{path}"), keys)
    }

    fn action_triggers(&mut self, frame: &mut Frame<'a>, id: ResourceId) -> Vec<Value<'a>> {
        let own = frame.module.declared.action_triggers.rows.iter().filter(|trigger| trigger.resource == id);
        own.map(|trigger| {
            let actions = trigger.actions.iter().map(|action| {
                let block = self.block_name(frame, self.resource_address(frame.instance, action.action, Key::None));
                self.reference(frame, &block, action.key.into_iter())
            });
            let actions: Vec<_> = actions.collect();
            let events = self.sorted_texts(trigger.events.iter().map(|event| format!("{event:?}")).collect());
            let condition = trigger.condition.map_or(Value::NULL, |expr| self.value(frame, expr));
            self.settings(vec![("events", events), ("condition", condition), ("actions", self.listed(&actions))])
        })
        .collect()
    }

    fn optional_body(&mut self, frame: &mut Frame<'a>, body: Option<&Body<'a>>) -> Value<'a> {
        let Some(body) = body else { return Value::NULL };
        let settings = self.body(frame, body, false);
        self.settings(settings)
    }

    fn provisioners(&mut self, frame: &mut Frame<'a>, provisioners: &[Provisioner<'a>]) -> Value<'a> {
        let steps = provisioners.iter().map(|step| {
            let mut settings = self.body(frame, &step.body, false);
            settings.extend([
                ("(type)", self.arena.shared_string(step.type_name)),
                ("connection", self.optional_body(frame, step.connection.as_ref())),
                ("when", if step.on_destroy { Value::Str(&"destroy") } else { Value::NULL }),
                ("on_failure", if step.continue_on_failure { Value::Str(&"continue") } else { Value::NULL }),
            ]);
            self.settings(settings)
        });
        let steps: Vec<_> = steps.collect();
        self.listed(&steps)
    }
}

/// As it is written, since `tags.Name` does not ignore what `tags["Name"]` does.
fn show_path(path: &[PathStep<'_>]) -> String {
    let text: String = path.iter().map(PathStep::to_string).collect();
    text.trim_start_matches('.').to_owned()
}

/// Adds the entries of one module instance.
struct ModuleEntries<'m, 'e, 't, 'a> {
    evaluation: &'m mut Evaluation<'e, 't, 'a>,
    configuration: &'m mut Configuration<'a>,
    instance: InstanceId,
}

impl<'e, 't, 'a> ModuleEntries<'_, 'e, 't, 'a> {
    fn add_all(&mut self, touched: Option<&Touched<'a>>) {
        let module = self.evaluation.instances[self.instance];
        // Every field is named, so that a new kind of declaration cannot be left out of the comparison.
        let Declarations {
            variables: _,
            outputs: _,
            resources,
            calls,
            providers,
            checks,
            imports,
            moves,
            removals,
            provider_meta,
            // These count where they are read.
            locals: _,
            action_triggers: _,
            // These are among the revision's settings.
            dialect: _,
            requirements: _,
            backend: _,
            // It is among the assumptions.
            has_encryption: _,
        } = module.tree.module.declared;
        let resources =
            resources.iter().filter(|(_, it)| touched.is_none_or(|touched| touched.resources.contains(&it.name)));
        resources.for_each(|(id, _)| self.add_resource(id));
        let calls = calls.iter().filter(|(_, it)| touched.is_none_or(|touched| touched.calls.contains(it.name)));
        calls.for_each(|(id, _)| self.add_call(id));
        providers.rows.iter().for_each(|block| self.add_provider(block));
        imports.rows.iter().for_each(|import| self.add_import(import));
        self.add_outputs();
        self.add_variables();
        for check in checks.rows {
            self.add_named(Kind::Check, &format!("check.{}", check.name), |evaluation, frame| {
                let assertions = evaluation.conditions(frame, check.assertions);
                vec![("assert", evaluation.listed(&assertions))]
            });
        }
        for statement in moves {
            self.add_named(Kind::Moved, &format!("moved.{}", statement.from), |evaluation, _| {
                vec![("to", evaluation.arena.string(&statement.to.to_string()))]
            });
        }
        for removal in removals {
            self.add_named(Kind::Removed, &format!("removed.{}", removal.from), |evaluation, frame| {
                frame.each = ["each.key", "each.value"].map(|it| evaluation.terms.unknown(super::Form::Input(it), &[]));
                vec![
                    ("destroy", Value::Bool(removal.destroy)),
                    ("connection", evaluation.optional_body(frame, removal.connection.as_ref())),
                    ("provisioner", evaluation.provisioners(frame, removal.provisioners)),
                ]
            });
        }
        for (provider, body) in provider_meta {
            let name = format!("terraform.provider_meta.{provider}");
            self.add_named(Kind::Provider, &name, |evaluation, frame| evaluation.body(frame, body, false));
        }
    }

    fn named(&self, kind: Kind, name: &str) -> Subject<'a> {
        let address = Address { module: self.evaluation.instances[self.instance].path, resource: None };
        Subject { kind, address, name: self.evaluation.arena.str(name) }
    }

    /// What `settings` gives for `subject`, in the instance of its block that has `each`.
    fn evaluate(
        &mut self,
        subject: Subject<'a>,
        each: [Value<'a>; 2],
        settings: impl FnOnce(&mut Evaluation<'e, 't, 'a>, &mut Frame<'a>) -> Settings<'a>,
    ) -> Entry<'a> {
        self.evaluation.subject = Some(subject);
        self.evaluation.impure_calls = 0;
        let mut frame = self.evaluation.frame(self.instance, each);
        let settings = settings(self.evaluation, &mut frame);
        Entry {
            settings: self.evaluation.settings(settings),
            converts_arguments: false,
            is_whole_block: false,
            is_in_any_module: self.evaluation.instances[self.instance].is_any,
        }
    }

    /// Blocks that have one name, such as two `removed` blocks of one address, are numbered.
    fn insert(&mut self, subject: Subject<'a>, entry: Entry<'a>) {
        if !entry.is_whole_block && !entry.is_in_any_module {
            self.evaluation.assume_no_failure(entry.settings);
        }
        let mut unique = subject;
        for number in 2.. {
            if let btree_map::Entry::Vacant(place) = self.configuration.entries.entry(unique) {
                place.insert(entry);
                return;
            }
            unique.name = self.evaluation.arena.str(&format!("{} ({number})", subject.name));
        }
    }

    fn insert_unless_empty(&mut self, subject: Subject<'a>, entry: Entry<'a>) {
        if !entry.settings.children().is_empty() {
            self.insert(subject, entry);
        }
    }

    fn add_named(
        &mut self,
        kind: Kind,
        name: &str,
        settings: impl FnOnce(&mut Evaluation<'e, 't, 'a>, &mut Frame<'a>) -> Settings<'a>,
    ) {
        let subject = self.named(kind, name);
        let entry = self.evaluate(subject, [Value::NULL; 2], settings);
        self.insert(subject, entry);
    }

    fn add_resource(&mut self, id: ResourceId) {
        let resource = self.evaluation.instances[self.instance].tree.module.declared.resources.at(id);
        let converts_arguments = providers::converts_arguments(resource.provider.source, resource.name.type_name);
        let repetition = self.evaluation.resource_repetition(self.instance, id);
        for &(key, each) in repetition.instances {
            let address = self.evaluation.resource_address(self.instance, id, key);
            let subject = Subject { kind: Kind::Resource, address, name: "" };
            let entry = self.evaluate(subject, each, |evaluation, frame| {
                evaluation.resource_settings(frame, id).into_iter().chain(repetition.unknown).collect()
            });
            self.insert(subject, Entry { converts_arguments, is_whole_block: repetition.unknown.is_some(), ..entry });
        }
    }

    /// A call has an entry only for what the entries inside its module do not say.
    fn add_call(&mut self, id: CallId) {
        let tree = self.evaluation.instances[self.instance].tree;
        let (call, is_missing) = (tree.module.declared.calls.at(id), tree.children[id].is_err());
        let (repetition, _) = self.evaluation.call_repetition(self.instance, id);
        for &(key, each) in repetition.instances {
            let address = self.evaluation.call_address(self.instance, id, key);
            let subject = Subject { kind: Kind::Module, address, name: "" };
            let entry = self.evaluate(subject, each, |evaluation, frame| {
                let mut settings = vec![("depends_on", evaluation.dependencies(frame, call.depends_on))];
                settings.extend(repetition.unknown);
                if !is_missing {
                    return settings;
                }
                // A variable may tell null from no value.
                let mut arguments: Vec<_> =
                    call.arguments.iter().map(|it| (it.name, evaluation.value(frame, it.value))).collect();
                evaluation.handed_on.extend(&arguments);
                let passed = call.providers.iter().map(|passed| {
                    let name = [passed.child_name].into_iter().chain(passed.child_alias).collect::<Vec<_>>().join(".");
                    (evaluation.arena.str(&name), evaluation.provider_of(frame, passed.parent, passed.key, None))
                });
                let passed: Vec<_> = passed.collect();
                let source = evaluation.value(frame, call.source);
                let is_private = source.as_str().is_some_and(may_hold_credentials);
                settings.extend([
                    ("source", evaluation.arena.mark(source, Marks::SENSITIVE.when(is_private))),
                    ("version", call.version.map_or(Value::NULL, |version| evaluation.value(frame, version))),
                    ("providers", if passed.is_empty() { Value::NULL } else { evaluation.settings(passed) }),
                    ("arguments", evaluation.arena.object_from(&mut arguments)),
                ]);
                settings
            });
            self.configuration.missing_modules.extend(is_missing.then_some(address));
            self.insert_unless_empty(subject, Entry { is_whole_block: repetition.unknown.is_some(), ..entry });
        }
    }

    fn add_provider(&mut self, block: &ProviderBlock<'a>) {
        let name = providers::address(block.name);
        let block_subject = self.named(Kind::Provider, &name);
        let repeat = block.for_each.map_or(Repeat::Once, Repeat::ForEach);
        let stand_in = self.stand_in(block_subject);
        let repetition = self.evaluation.repetition(self.instance, repeat, stand_in);
        for &(key, each) in repetition.instances {
            let subject = self.named(Kind::Provider, &format!("{name}{key}"));
            let entry = self.evaluate(subject, each, |evaluation, frame| {
                evaluation.body(frame, &block.body, true).into_iter().chain(repetition.unknown).collect()
            });
            let entry = Entry { converts_arguments: providers::converts_arguments(block.name.source, ""), ..entry };
            // An empty default configuration is what a provider has anyway.
            match block.name.alias {
                Some(_) => self.insert(subject, entry),
                None => self.insert_unless_empty(subject, entry),
            }
        }
    }

    /// An address for a repeated block that has none, by which its unknown keys and values go.
    fn stand_in(&self, subject: Subject<'a>) -> Address<'a> {
        let step = ModuleStep { name: subject.name, key: Key::None };
        Address { module: self.evaluation.arena.appended(subject.address.module, step), resource: None }
    }

    fn add_import(&mut self, import: &Import<'a>) {
        let repeat = import.for_each.map_or(Repeat::Once, Repeat::ForEach);
        let stand_in = self.stand_in(self.named(Kind::Import, "import"));
        let repetition = self.evaluation.repetition(self.instance, repeat, stand_in);
        for &(_, each) in repetition.instances {
            let mut frame = self.evaluation.frame(self.instance, each);
            let mut unknown_keys = Vec::new();
            let mut key = |expr: Option<Expr>| {
                let value = expr.map(|expr| self.evaluation.value(&mut frame, expr));
                let key = value.and_then(Key::of);
                unknown_keys.extend(value.filter(|_| key.is_none()));
                key.unwrap_or_default()
            };
            let module: Vec<_> = import.to_module.iter().map(|&(name, it)| ModuleStep { name, key: key(it) }).collect();
            let target = Address { module: &module, resource: Some((import.to_resource, key(import.to_key))) };
            self.add_named(Kind::Import, &format!("import.{target}"), |evaluation, frame| {
                frame.each = each;
                let provider = import.provider.map(|provider| evaluation.provider_of(frame, provider, None, None));
                let locator = match import.locator {
                    Locator::Id(expr) => ("id", evaluation.value(frame, expr)),
                    Locator::Identity(expr) => ("identity", evaluation.value(frame, expr)),
                };
                let others =
                    [("provider", provider.unwrap_or(Value::NULL)), ("keys", evaluation.listed(&unknown_keys))];
                [locator].into_iter().chain(others).chain(repetition.unknown).collect()
            });
        }
    }

    /// A called module's output counts where it is read, but for the conditions that it may break.
    fn add_outputs(&mut self) {
        let (instance, module) = (self.instance, self.evaluation.instances[self.instance]);
        let is_root = module.caller.is_none();
        for (id, output) in module.tree.module.declared.outputs.iter() {
            if !is_root && output.preconditions.is_empty() {
                continue;
            }
            let subject = self.named(Kind::Output, &format!("output.{}", output.name));
            let entry = self.evaluate(subject, [Value::NULL; 2], |evaluation, frame| {
                let mut settings = vec![("precondition", evaluation.open_conditions(frame, output.preconditions))];
                if is_root {
                    let value = evaluation.output(instance, id);
                    settings.push(("value", evaluation.or_failure(value)));
                    settings.extend(output.sensitive.then_some(("sensitive", Value::Bool(true))));
                    settings.extend(output.ephemeral.then_some(("ephemeral", Value::Bool(true))));
                }
                settings
            });
            match is_root {
                true => self.insert(subject, entry),
                false => self.insert_unless_empty(subject, entry),
            }
        }
    }

    /// A variable counts where it is read, but for the rules that it may break, and a root's need of a value.
    fn add_variables(&mut self) {
        let module = self.evaluation.instances[self.instance];
        for (id, variable) in module.tree.module.declared.variables.iter() {
            let is_required = module.caller.is_none()
                && variable.default.is_none()
                && self.evaluation.revision.variables[id].is_none();
            if !is_required && variable.validations.is_empty() {
                continue;
            }
            let subject = self.named(Kind::Variable, &format!("var.{}", variable.name));
            let entry = self.evaluate(subject, [Value::NULL; 2], |evaluation, frame| {
                let mut settings = vec![("validation", evaluation.open_conditions(frame, variable.validations))];
                if is_required {
                    let ty = variable.constraint.map(|ty| evaluation.arena.string(&ty.to_string()));
                    settings.extend([("required", Value::Bool(true)), ("type", ty.unwrap_or(Value::NULL))]);
                }
                settings
            });
            self.insert_unless_empty(subject, entry);
        }
    }
}

/// Whether a module's `source` may carry a password, a key or a signed query.
fn may_hold_credentials(source: &str) -> bool {
    let mut parameters = source.split(['?', '&']).skip(1);
    source.contains("://") && source.contains('@') && !source.contains("://git@")
        || parameters.any(|parameter| !parameter.starts_with("ref=") && !parameter.starts_with("depth="))
}
