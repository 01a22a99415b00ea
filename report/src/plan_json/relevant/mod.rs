//! `relevant_attributes`: the attributes of resources that the changes are computed from, by any route.
//!
//! The search follows references, not values, and visits each point of each module instance at most once.

mod flow;

use std::hash::BuildHasher;
use std::{io, ptr};

use hashbrown::{DefaultHashBuilder, HashTable};
use tfwave_core::address::{InstanceAddress, Key, ModulePath, ModuleStep};
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::ir::{CallId, ModuleTree, VariableId};
use tfwave_core::outcome::{Action, Plan};

pub(super) use self::flow::Flow;
use self::flow::Point;
use super::modules::Modules;
use super::sink::Sink;

pub(super) fn write<'a>(
    sink: &mut Sink<'_, 'a>,
    scratch: &'a Arenas,
    modules: &'a Modules<'a>,
    root: &'a ModuleTree<'a>,
    plan: &Plan<'a>,
) -> io::Result<()> {
    let mut search = Search::new(scratch.lend(), modules, root);
    search.start_from(plan);
    let (instances, reached) = search.finish();
    let found: Vec<_> = instances.iter().flat_map(|instance| instance.attributes(&reached)).collect();
    sink.optional_array("relevant_attributes", &found, |json, memo, &(instance, point)| {
        if let Point::Attribute(resource, key, ref path) = *point {
            let resource = &instance.tree.module.declared.resources.at(resource).name;
            memo.addresses
                .write_instance(json.raw(r#"{"resource":"#), InstanceAddress { module: instance.path, resource, key });
            json.field("attribute").path(path).raw("}");
        }
    })
}

/// A module instance, which need not exist: `module.each_of_many` names one without a key.
#[derive(Clone, Copy)]
struct Instance<'r, 'a> {
    path: ModulePath<'r>,
    tree: &'r ModuleTree<'a>,
    flow: &'r Flow<'a>,
    caller: Option<(usize, CallId)>,
    /// Where its points start in [`Search::reached`].
    first_point: usize,
}

impl<'r, 'a> Instance<'r, 'a> {
    fn name(&self) -> Option<((usize, CallId), Key<'r>)> {
        self.caller.zip(self.path.last().map(|step| step.key))
    }

    /// Its points that are attributes, and were reached.
    fn attributes(&self, reached: &[bool]) -> impl Iterator<Item = (&Self, &'r Point<'a>)> {
        let points = self.flow.points.iter().zip(&reached[self.first_point..]);
        points.filter(|&(point, &reached)| reached && matches!(point, Point::Attribute(..))).map(move |it| (self, it.0))
    }
}

struct Search<'r, 'a> {
    arena: Arena<'r>,
    modules: &'r Modules<'a>,
    instances: Vec<Instance<'r, 'a>>,
    /// The instances but the root, by [`Instance::name`].
    children: HashTable<usize>,
    hasher: DefaultHashBuilder,
    /// The last path that was looked up, and its instance.
    last: (ModulePath<'a>, Option<usize>),
    reached: Vec<bool>,
    /// Each is an instance and one of its points.
    pending: Vec<(usize, usize)>,
}

impl<'r, 'a> Search<'r, 'a> {
    const ROOT: usize = 0;

    fn new(arena: Arena<'r>, modules: &'r Modules<'a>, root: &'r ModuleTree<'a>) -> Self {
        let mut search = Self {
            arena,
            modules,
            instances: Vec::new(),
            children: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            last: (&[], Some(Self::ROOT)),
            reached: Vec::new(),
            pending: Vec::new(),
        };
        search.add_instance(&[], root, None);
        search
    }

    fn start_from(&mut self, plan: &Plan<'a>) {
        let mut last_resource = None;
        for change in plan.changes.iter().filter(|change| change.action != Action::NoOp) {
            let Some(instance) = self.find(change.address.module) else { continue };
            let current = Some((instance, ptr::from_ref(change.address.resource)));
            if std::mem::replace(&mut last_resource, current) == current {
                continue;
            }
            let Instance { tree, flow, .. } = self.instances[instance];
            if let Some(resource) = tree.module.declared.resources.find(*change.address.resource, |it| it.name) {
                self.reach(instance, flow.body(resource));
            }
        }
        for output in plan.outputs.iter().filter(|output| output.action != Action::NoOp) {
            self.reach_outputs(Self::ROOT, Some(output.name));
        }
        for &(module, output) in &plan.module_outputs {
            if let Some(instance) = self.find(module) {
                self.reach(instance, self.instances[instance].flow.output(output));
            }
        }
    }

    /// Follows every route. Gives the module instances in order, and which points were reached.
    fn finish(mut self) -> (Vec<Instance<'r, 'a>>, Vec<bool>) {
        while let Some((instance, point)) = self.pending.pop() {
            let flow = self.instances[instance].flow;
            match flow.points[point] {
                Point::Variable(variable) => self.reach_argument(instance, variable),
                Point::Child(call, key, output) => {
                    if let Some(child) = self.child(instance, call, key) {
                        self.reach_outputs(child, output);
                    }
                }
                _ => flow.sources(point).iter().for_each(|&source| self.reach(instance, source)),
            }
        }
        // The engine lists module outputs in any order, and the document must not depend on it.
        self.instances.sort_unstable_by_key(|instance| (instance.path.len(), instance.path));
        (self.instances, self.reached)
    }

    fn reach(&mut self, instance: usize, point: usize) {
        if !std::mem::replace(&mut self.reached[self.instances[instance].first_point + point], true) {
            self.pending.push((instance, point));
        }
    }

    /// Reaches the output called `name`, or all of them.
    fn reach_outputs(&mut self, instance: usize, name: Option<&str>) {
        let Instance { tree, flow, .. } = self.instances[instance];
        let outputs = tree.module.declared.outputs;
        match name {
            Some(name) => {
                if let Some(id) = outputs.find(name, |it| it.name) {
                    self.reach(instance, flow.output(id));
                }
            }
            None => outputs.iter().for_each(|(id, _)| self.reach(instance, flow.output(id))),
        }
    }

    fn reach_argument(&mut self, instance: usize, variable: VariableId) {
        let Instance { tree, caller: Some((caller, call)), .. } = self.instances[instance] else { return };
        let name = tree.module.declared.variables[variable].name;
        let Instance { tree, flow, .. } = self.instances[caller];
        if let Ok(position) = tree.module.declared.calls[call].arguments.binary_search_by_key(&name, |it| it.name) {
            self.reach(caller, flow.argument(call, position));
        }
    }

    /// `None` for a module that is only in the state.
    fn find(&mut self, path: ModulePath<'a>) -> Option<usize> {
        if !ptr::eq(self.last.0, path) {
            let found = path.iter().try_fold(Self::ROOT, |parent, step| {
                let call = self.instances[parent].tree.module.declared.calls.find(step.name, |call| call.name)?;
                self.child(parent, call, step.key)
            });
            self.last = (path, found);
        }
        self.last.1
    }

    fn child(&mut self, parent: usize, call: CallId, key: Key<'a>) -> Option<usize> {
        let Instance { path, tree, .. } = self.instances[parent];
        let child = tree.children.at(call).as_ref().ok()?;
        let name = Some(((parent, call), key));
        let Self { children, hasher, instances, .. } = &mut *self;
        let name_of = |&instance: &usize| instances[instance].name();
        let entry = children.entry(hasher.hash_one(name), |it| name_of(it) == name, |it| hasher.hash_one(name_of(it)));
        let instance = *entry.or_insert(instances.len()).get();
        if instance == self.instances.len() {
            let last = ModuleStep { name: tree.module.declared.calls[call].name, key };
            let path = self.arena.appended(path, last);
            self.add_instance(path, child, Some((parent, call)));
        }
        Some(instance)
    }

    fn add_instance(&mut self, path: ModulePath<'r>, tree: &'r ModuleTree<'a>, caller: Option<(usize, CallId)>) {
        let flow = &self.modules.get(tree.module).flow;
        self.instances.push(Instance { path, tree, flow, caller, first_point: self.reached.len() });
        self.reached.resize(self.reached.len() + flow.points.len(), false);
    }
}
