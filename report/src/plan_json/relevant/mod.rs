//! `relevant_attributes`: the attributes of resources that the changes are computed from, by any route.
//!
//! The search follows references, not values, and visits each point of each module instance at most once.

mod flow;

use std::hash::BuildHasher;
use std::{io, ptr};

use hashbrown::{DefaultHashBuilder, HashTable};
use tfwave_core::address::{Key, ModulePath, ModuleStep};
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::id::Id;
use tfwave_core::ir::{CallId, ModuleTree, ResourceId, VariableId};
use tfwave_core::outcome::{self, Action, Plan};

pub(super) use self::flow::Flow;
use self::flow::Point;
use super::modules::Modules;
use super::sink::Sink;

const USUAL_INSTANCES: usize = 48;

pub(super) fn write<'a>(
    sink: &mut Sink<'_, 'a>,
    scratch: &'a Arenas,
    modules: &'a Modules<'a>,
    root: &'a ModuleTree<'a>,
    plan: &Plan<'a>,
) -> io::Result<()> {
    let mut search = Search::new(scratch.lend(), modules, root);
    search.start_from(plan);
    let (mut instances, reached) = search.finish();
    let attributes = |instance: &Instance<'a, 'a>| instance.flow.attributes(&reached[instance.first_point..]);
    instances.retain(|instance| attributes(instance).next().is_some());
    // The engine lists module outputs in any order, and the document must not depend on it.
    instances.sort_by_key(|instance| (instance.path.len(), instance.path));
    sink.optional_array("relevant_attributes", &instances, |json, memo, instance| {
        for rest in attributes(instance) {
            memo.addresses.open_in_module(json.raw(r#"{"resource":"#), instance.path).encoded(rest).raw(",");
        }
        json.bytes.pop();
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

impl<'r> Instance<'r, '_> {
    fn name(&self) -> Option<((usize, CallId), Key<'r>)> {
        self.caller.zip(self.path.last().map(|step| step.key))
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
            instances: Vec::with_capacity(USUAL_INSTANCES),
            children: HashTable::with_capacity(USUAL_INSTANCES),
            hasher: DefaultHashBuilder::default(),
            last: (&[], Some(Self::ROOT)),
            reached: Vec::with_capacity(32 * USUAL_INSTANCES),
            pending: Vec::with_capacity(4 * USUAL_INSTANCES),
        };
        search.add_instance(&[], root, None);
        search
    }

    fn start_from(&mut self, plan: &Plan<'a>) {
        let has_effect = |instance: &outcome::Instance<'_>| instance.change.is_some_and(|it| it.action != Action::NoOp);
        let mut next_resource = 0;
        for batch in plan.changes.batches().iter().filter(|batch| batch.instances.iter().any(has_effect)) {
            let Some(instance) = self.find(batch.module) else { continue };
            let Instance { tree, flow, .. } = self.instances[instance];
            // Both are in the order of their names, so it is mostly the next one, or the first of the next module instance.
            let resources = tree.module.declared.resources;
            let is_it = |&at: &usize| resources.rows.get(at).is_some_and(|it| ptr::eq(&it.name, batch.resource));
            let found = [next_resource, next_resource + 1, 0, 1].into_iter().find(is_it).map(ResourceId::new);
            if let Some(resource) = found.or_else(|| resources.find(*batch.resource, |it| it.name)) {
                self.reach(instance, flow.body(resource));
                next_resource = resource.index() + 1;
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

    /// Follows every route. Gives the module instances, and which points were reached.
    fn finish(mut self) -> (Vec<Instance<'r, 'a>>, Vec<bool>) {
        while let Some((instance, point)) = self.pending.pop() {
            let Instance { flow, first_point, .. } = self.instances[instance];
            match flow.points[point] {
                Point::Variable(variable) => self.reach_argument(instance, variable),
                Point::Child(call, key, output) => {
                    if let Some(child) = self.child(instance, call, key, None) {
                        self.reach_outputs(child, output);
                    }
                }
                _ => {
                    let reached = &mut self.reached[first_point..];
                    let new =
                        flow.sources(point).iter().filter(|&&source| !std::mem::replace(&mut reached[source], true));
                    new.for_each(|&source| self.pending.push((instance, source)));
                }
            }
        }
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
            self.last = (path, self.descend(path));
        }
        self.last.1
    }

    fn descend(&mut self, path: ModulePath<'a>) -> Option<usize> {
        path.iter().enumerate().try_fold(Self::ROOT, |parent, (depth, step)| {
            let call = self.instances[parent].tree.module.declared.calls.find(step.name, |call| call.name)?;
            self.child(parent, call, step.key, Some(&path[..=depth]))
        })
    }

    /// `path` is that of the child, if it is at hand.
    fn child(&mut self, parent: usize, call: CallId, key: Key<'a>, path: Option<ModulePath<'a>>) -> Option<usize> {
        let Instance { path: above, tree, .. } = self.instances[parent];
        let child = tree.children.at(call).as_ref().ok()?;
        let name = Some(((parent, call), key));
        let Self { children, hasher, instances, .. } = &mut *self;
        let name_of = |&instance: &usize| instances[instance].name();
        let entry = children.entry(hasher.hash_one(name), |it| name_of(it) == name, |it| hasher.hash_one(name_of(it)));
        let instance = *entry.or_insert(instances.len()).get();
        if instance == self.instances.len() {
            let last = ModuleStep { name: tree.module.declared.calls[call].name, key };
            let path = path.unwrap_or_else(|| self.arena.appended(above, last));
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
