//! Questions about what the waves have computed so far.

use std::ops::{Index, IndexMut};

use hashbrown::HashMap;

use super::{Detail, Expanded, ImportRequest, Instance, ModuleInstance, NodeResult, Repetition};
use crate::address::{InstanceAddress, ModulePath};
use crate::graph::{Graph, NodeId, RootId, Site, SiteId};
use crate::id::IdVec;
use crate::ir::{Dialect, Expr, Node};
use crate::mode::RunMode;
use crate::plan::Stored;

/// A cohort's graph, and the result of each of its nodes. A wave reads it, and only the commit between waves writes it.
pub(crate) struct Results<'a> {
    pub graph: Graph<'a>,
    nodes: IdVec<NodeId, NodeResult<'a>>,
    pub instances: IdVec<SiteId, &'a [ModuleInstance<'a>]>,
    /// What the `import` blocks that have run ask for.
    pub imports: HashMap<(RootId, InstanceAddress<'a>), &'a ImportRequest<'a>>,
}

/// Whether the configuration has a given module instance.
pub(crate) enum Presence {
    Present(SiteId, usize),
    Absent,
    /// A call on the way is deferred, failed or outside the targets.
    Undecided,
}

impl<'a> Index<NodeId> for Results<'a> {
    type Output = NodeResult<'a>;

    #[inline]
    fn index(&self, node: NodeId) -> &NodeResult<'a> {
        &self.nodes[node]
    }
}

impl<'a> IndexMut<NodeId> for Results<'a> {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut NodeResult<'a> {
        &mut self.nodes[node]
    }
}

impl<'a> Results<'a> {
    /// Before the first wave, only the roots' own modules have an instance.
    pub fn new(graph: Graph<'a>) -> Self {
        let first_instances = |site: &Site<'a>| if site.caller.is_none() { ModuleInstance::ROOT } else { &[] };
        Self {
            nodes: graph.nodes.ids().map(|_| NodeResult::UNVISITED).collect(),
            instances: graph.sites.iter().map(first_instances).collect(),
            imports: HashMap::new(),
            graph,
        }
    }

    /// The instances of the module that `node` lies in.
    #[inline]
    pub fn modules_of(&self, node: NodeId) -> &'a [ModuleInstance<'a>] {
        self.instances[self.graph.nodes[node].site]
    }

    #[inline]
    pub fn call(&self, expansion: NodeId) -> Expanded<'a, ModuleInstance<'a>> {
        if let Detail::Call(expanded) = self[expansion].detail { *expanded } else { Expanded::EMPTY }
    }

    #[inline]
    pub fn resource(&self, resource: NodeId) -> Expanded<'a, Instance<'a>> {
        if let Detail::Resource { instances, .. } = self[resource].detail { *instances } else { Expanded::EMPTY }
    }

    #[inline]
    pub fn has_changes(&self, node: NodeId) -> bool {
        matches!(self[node].detail, Detail::Resource { has_changes: true, .. })
    }

    pub fn find_module(&self, root: RootId, path: ModulePath<'_>) -> Presence {
        let mut id = self.graph.roots[root].site();
        let mut instance = 0;
        for step in path {
            let site = &self.graph.sites[id];
            let Some(call) = site.declared().calls.find(step.name, |call| call.name) else { return Presence::Absent };
            let expanded = self.call(site.node(Node::Expansion(call)));
            match (expanded.repetitions.get(instance), site.children[call]) {
                (None | Some(Repetition::Undecided(_)), _) | (_, None) => return Presence::Undecided,
                (_, Some(child)) => match expanded.find(instance, step.key, ModuleInstance::key) {
                    Some(found) => (id, instance) = (child, found),
                    None => return Presence::Absent,
                },
            }
        }
        Presence::Present(id, instance)
    }

    /// Whether the configuration has the resource instance at `address`; `None` if that is undecided.
    pub fn has_instance(&self, root: RootId, address: InstanceAddress<'_>) -> Option<bool> {
        let (site, instance) = match self.find_module(root, address.module) {
            Presence::Present(site, instance) => (&self.graph.sites[site], instance),
            Presence::Absent => return Some(false),
            Presence::Undecided => return None,
        };
        let Some(resource) = site.declared().resources.find(*address.resource, |found| found.name) else {
            return Some(false);
        };
        let expanded = self.resource(site.node(Node::Resource(resource)));
        match expanded.repetitions.get(instance)? {
            Repetition::Undecided(_) => None,
            _ => Some(expanded.find(instance, address.key, |found| found.key).is_some()),
        }
    }

    /// The current objects that `node` holds in one instance of its module, but that are not among its `instances`.
    pub fn orphans(
        &self,
        node: NodeId,
        module_instance: usize,
        instances: Expanded<'a, Instance<'a>>,
    ) -> impl Iterator<Item = &'a Stored<'a>> {
        let module = self.modules_of(node)[module_instance].path;
        let stored = self.graph.stored(node);
        let start = stored.partition_point(|stored| stored.object.address.module < module);
        stored[start..].iter().take_while(move |stored| stored.object.address.module == module).filter(move |stored| {
            let key = stored.object.address.key;
            stored.object.deposed.is_none() && instances.find(module_instance, key, |found| found.key).is_none()
        })
    }

    /// The nodes with pending changes, their own or their dependencies', that make a read at `node` wait for apply.
    pub fn awaited_by(&self, node: NodeId, module_instance: usize, mode: RunMode) -> Vec<NodeId> {
        let mut awaited = Vec::new();
        let site = self.graph.site_of(node);
        let Node::Resource(id) = self.graph.nodes[node].node else { return awaited };
        if !self[node].follows_changes {
            return awaited;
        }
        let resource = &site.declared().resources[id];
        let has_conditions =
            !(resource.lifecycle.preconditions.is_empty() && resource.lifecycle.postconditions.is_empty());
        for &dependency in self.graph.dependencies(node) {
            let instances = self.resource(dependency);
            let is_changing = self.has_changes(dependency)
                && (instances.of(module_instance).iter().any(|other| other.is_changing(mode))
                    || self.orphans(dependency, module_instance, instances).next().is_some());
            if is_changing || has_conditions && self[dependency].follows_changes {
                awaited.push(dependency);
            }
            // Naming a module as a whole takes on its `depends_on`, except in OpenTofu.
            if let (Node::Join(call), Dialect::Terraform) = (self.graph.nodes[dependency].node, site.tree.dialect()) {
                self.push_awaited(site, site.declared().calls[call].depends_on, true, &mut awaited);
            }
        }
        self.push_awaited(site, resource.depends_on, false, &mut awaited);
        for (caller, call) in std::iter::successors(site.caller, |&(caller, _)| self.graph.sites[caller].caller) {
            let caller = &self.graph.sites[caller];
            self.push_awaited(caller, caller.declared().calls[call].depends_on, true, &mut awaited);
        }
        awaited
    }

    /// A `depends_on` waits for all the changes behind what it names. Only that `of_module` looks behind a resource.
    fn push_awaited(&self, site: &Site<'a>, depends_on: &[Expr], of_module: bool, awaited: &mut Vec<NodeId>) {
        let module = site.tree.module;
        let ops = depends_on.iter().flat_map(|&expr| module.code.ops_of(expr));
        for need in ops.filter_map(|&op| module.nodes.need_of(op)) {
            self.graph.resolve(site, need, |node| {
                let is_awaited = match self.graph.nodes[node].node {
                    Node::Resource(_) => of_module && (self.has_changes(node) || self[node].follows_changes),
                    _ => self[node].follows_changes,
                };
                awaited.extend(is_awaited.then_some(node));
            });
        }
    }
}
