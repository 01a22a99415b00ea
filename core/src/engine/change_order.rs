//! The graph of changes, which apply follows. Planning checks it for cycles.
//!
//! Creations follow the references of the configuration, and deletions run against the dependencies in the state.
//! Those name whole resources, so a step waits for a group of steps through a hub, which keeps the graph linear.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use crate::address::{Address, InstanceAddress, ModulePath};
use crate::diagnostic::Code;
use crate::graph::{Graph, NodeId, RootId};
use crate::id::Id;
use crate::order::dependencies_first;
use crate::outcome::Action;
use crate::raw_diagnostic::{At, RawDiagnostic};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Also an update or a read.
    Create,
    DestroyFirst,
    /// The deletion of an object that is created before it is destroyed.
    DestroyLast,
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub node: NodeId,
    pub address: InstanceAddress<'a>,
    pub kind: Kind,
    /// A deposed object goes by what is recorded for the current one.
    pub dependencies: &'a [Address<'a>],
}

/// The steps of one kind of a resource: in one instance of its module, or in all.
type Group<'a> = (Address<'a>, Option<ModulePath<'a>>, Kind);

/// Its vertices are the steps, then the start and end of each node, then hubs.
pub(super) struct Order {
    pub waits_for: Vec<Vec<usize>>,
    steps: usize,
    nodes: Range<usize>,
}

pub(super) enum OrderVertex {
    Step(usize),
    Start(NodeId),
    End(NodeId),
    Hub,
}

impl Order {
    pub fn vertex(&self, index: usize) -> OrderVertex {
        match index.checked_sub(self.steps).map(|offset| (self.nodes.start + offset / 2, offset % 2)) {
            None => OrderVertex::Step(index),
            Some((node, _)) if !self.nodes.contains(&node) => OrderVertex::Hub,
            Some((node, 0)) => OrderVertex::Start(NodeId::new(node)),
            Some((node, _)) => OrderVertex::End(NodeId::new(node)),
        }
    }

    fn end_of(&self, node: NodeId) -> usize {
        self.steps + 2 * (node.index() - self.nodes.start) + 1
    }

    fn add_vertex(&mut self) -> usize {
        self.waits_for.push(Vec::new());
        self.waits_for.len() - 1
    }

    fn add_edge(&mut self, later: usize, earlier: usize) {
        self.waits_for[later].push(earlier);
    }
}

/// Whether a step of the kind `own` comes after one of the kind `theirs`, on whose resource its object depends.
fn comes_after(own: Kind, theirs: Kind) -> Option<bool> {
    match (own, theirs) {
        (Kind::Create, Kind::Create) => None,
        (Kind::Create, Kind::DestroyFirst) | (Kind::DestroyLast, Kind::Create) => Some(true),
        _ => Some(false),
    }
}

/// Orders the changes of one root.
#[derive(Clone, Copy)]
pub(super) struct ChangeGraph<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub root: RootId,
}

impl<'a> ChangeGraph<'_, 'a> {
    /// `steps` are in address order. `is_applied` has each deletion wait for its provider to be configured too.
    pub(super) fn order(&self, steps: &[Step<'a>], is_applied: bool) -> Result<Order, Box<RawDiagnostic<'a>>> {
        let attempt = |steps: &[Step<'a>], across_providers: bool, is_applied: bool| {
            let mut order = self.build(steps, across_providers);
            for (vertex, step) in steps.iter().enumerate().filter(|_| is_applied) {
                let provider = self.graph.binding(step.node).and_then(|binding| binding.configuration);
                if let Some(provider) = provider {
                    order.add_edge(vertex, order.end_of(provider));
                }
            }
            dependencies_first(order.waits_for.len(), |vertex| order.waits_for[vertex].iter().copied())?;
            Ok(order)
        };
        // A provider that rests on another's resources can make a cycle, which is then broken between the two.
        // One that only `create_before_destroy` makes is not, since no order is safe then.
        let break_between_providers = |cycle| {
            let destroying_first = |step: &Step<'a>| match step.kind {
                Kind::DestroyLast => Step { kind: Kind::DestroyFirst, ..*step },
                _ => *step,
            };
            match attempt(&steps.iter().map(destroying_first).collect::<Vec<_>>(), true, true) {
                Ok(_) => Err(cycle),
                Err(_) => attempt(steps, false, is_applied),
            }
        };
        attempt(steps, true, is_applied).or_else(break_between_providers).map_err(|cycle: Vec<usize>| {
            let describe = |step: &Step<'a>| match step.kind {
                Kind::Create => step.address.to_string(),
                _ => format!("destroying {}", step.address),
            };
            let mut path: Vec<_> = cycle.iter().filter_map(|&vertex| steps.get(vertex)).map(describe).collect();
            path.extend(path.first().cloned());
            let detail = format!(
                "Each of these must wait for the next: {}. Apply them apart, with --target.",
                path.join(" -> ")
            );
            Box::new(RawDiagnostic::error(At::Nowhere, Code::CycleOfChanges, detail))
        })
    }

    /// The steps of a change to the current object of an instance, or to a deposed one.
    pub(super) fn kinds(
        &self,
        node: NodeId,
        (address, deposed): (InstanceAddress<'a>, Option<&str>),
        action: Action,
    ) -> &'static [Kind] {
        let was_created_first = || {
            let stored = self.graph.stored_object(node, address);
            deposed.is_some() || stored.is_some_and(|stored| stored.object.create_before_destroy)
        };
        match action {
            Action::NoOp => &[],
            Action::Create | Action::Update | Action::Read => &[Kind::Create],
            Action::DeleteThenCreate => &[Kind::Create, Kind::DestroyFirst],
            Action::CreateThenDelete => &[Kind::Create, Kind::DestroyLast],
            Action::Delete if was_created_first() => &[Kind::DestroyLast],
            Action::Delete | Action::Forget => &[Kind::DestroyFirst],
        }
    }

    fn build(&self, steps: &[Step<'a>], across_providers: bool) -> Order {
        let nodes = self.graph.roots[self.root].nodes.clone();
        let mut order = Order { waits_for: vec![Vec::new(); steps.len()], steps: steps.len(), nodes };
        self.follow_references(steps, &mut order);
        // An instance's creation comes first among its steps.
        let mut first = 0;
        for (vertex, step) in steps.iter().enumerate() {
            first = if steps[first].address == step.address { first } else { vertex };
            match (steps[first].kind, step.kind) {
                (Kind::Create, Kind::DestroyFirst) => order.add_edge(first, vertex),
                (Kind::Create, Kind::DestroyLast) => order.add_edge(vertex, first),
                _ => {}
            }
        }
        self.follow_provisioners(steps, &mut order);
        self.follow_state(steps, across_providers, &mut order);
        order
    }

    /// An instance waits for the others of its resource that its provisioners name.
    fn follow_provisioners(&self, steps: &[Step<'a>], order: &mut Order) {
        let creations: Vec<_> = steps.iter().enumerate().filter(|(_, step)| step.kind == Kind::Create).collect();
        let are_siblings = |a: &Step<'a>, b: &Step<'a>| a.node == b.node && a.address.module == b.address.module;
        for siblings in creations.chunk_by(|a, b| are_siblings(a.1, b.1)) {
            for key in self.graph.named_siblings(siblings[0].1.node) {
                let named = key.map(|key| siblings.iter().position(|(_, step)| step.address.key == key));
                for (at, &(vertex, _)) in siblings.iter().enumerate() {
                    // Instances that each name all the others are a cycle, which a ring shows as well.
                    if let Some(earlier) = named.unwrap_or(Some((at + 1) % siblings.len()))
                        && earlier != at
                    {
                        order.add_edge(vertex, siblings[earlier].0);
                    }
                }
            }
        }
    }

    /// Each node starts once those that it refers to have ended, and its creations lie between its start and end.
    fn follow_references(&self, steps: &[Step<'a>], order: &mut Order) {
        let root = &self.graph.roots[self.root];
        let first_vertex = order.waits_for.len();
        let start = |node: NodeId| first_vertex + 2 * (node.index() - root.nodes.start);
        let end = |node| start(node) + 1;
        for node in root.node_ids() {
            let dependencies = self.graph.dependencies(node).iter().map(|&dependency| end(dependency));
            order.waits_for.extend([dependencies.collect(), vec![start(node)]]);
        }
        for (vertex, step) in steps.iter().enumerate().filter(|(_, step)| step.kind == Kind::Create) {
            order.add_edge(vertex, start(step.node));
            order.add_edge(end(step.node), vertex);
        }
    }

    fn follow_state(&self, steps: &[Step<'a>], across_providers: bool, order: &mut Order) {
        // For each group: a vertex before all its steps, one after them, and its provider configuration.
        let mut hubs: HashMap<Group<'a>, (usize, usize, Option<NodeId>)> = HashMap::new();
        let provider_of = |step: &Step<'a>| self.graph.binding(step.node).and_then(|binding| binding.configuration);
        for (vertex, step) in steps.iter().enumerate() {
            let Some(resource) = self.graph.resource_address(step.node) else { continue };
            for module in [None, Some(step.address.module)] {
                let new_hubs = || (order.add_vertex(), order.add_vertex(), provider_of(step));
                let (before, after, _) = *hubs.entry((resource, module, step.kind)).or_insert_with(new_hubs);
                order.add_edge(vertex, before);
                order.add_edge(after, vertex);
            }
        }
        // The steps between the vertices `first` and `last` are like `own`, and depend on `resource` in `module`.
        let mut follow = |[first, last]: [usize; 2], own: &Step<'a>, (resource, module)| {
            for kind in [Kind::Create, Kind::DestroyFirst, Kind::DestroyLast] {
                let Some(&(before, after, provider)) = hubs.get(&(resource, module, kind)) else { continue };
                match comes_after(own.kind, kind) {
                    _ if own.kind != Kind::Create && provider != provider_of(own) && !across_providers => {}
                    Some(true) => order.add_edge(first, after),
                    Some(false) => order.add_edge(before, last),
                    None => {}
                }
            }
        };
        let mut configured = HashMap::new();
        let mut followed = HashSet::new();
        for (vertex, step) in steps.iter().enumerate() {
            let Some(own) = self.graph.resource_address(step.node) else { continue };
            // The instances of one module have nothing to do with each other.
            let is_beside = |dependency: &Address<'a>| dependency.module == own.module;
            for &dependency in step.dependencies.iter().filter(|&&dependency| dependency != own) {
                follow([vertex; 2], step, (dependency, is_beside(&dependency).then_some(step.address.module)));
            }
            if step.kind != Kind::Create {
                continue;
            }
            // What the configuration depends on is the same for all of a group, so its hubs follow that once.
            let (beside, elsewhere): &(Vec<_>, Vec<_>) = configured
                .entry(step.node)
                .or_insert_with(|| self.graph.resources_behind(step.node).into_iter().partition(is_beside));
            for (module, dependencies) in [(Some(step.address.module), beside), (None, elsewhere)] {
                let (before, after, _) = hubs[&(own, module, Kind::Create)];
                if followed.insert(before) {
                    dependencies.iter().for_each(|&dependency| follow([before, after], step, (dependency, module)));
                }
            }
        }
    }
}
