//! The nodes of a cohort's roots, and the edges between them.
//!
//! The graph is settled before the first wave and never changes. Every pass over it is linear.

mod calls;
mod levels;
mod link;
mod names;
mod providers;
mod shortcuts;
mod stored;
mod targets;

use std::ops::Range;
use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};

pub(crate) use providers::Binding;
use providers::Origin;
use shortcuts::Shortcuts;
pub(crate) use stored::Orphans;

use crate::address::{Address, InstanceAddress, Key, ModulePath};
use crate::id::{Id, IdVec, Table, define_id};
use crate::ir::{CallId, Declarations, ModuleTree, Node, Op, OutputId, ResourceId};
use crate::job::Job;
use crate::plan::{Moves, Stored};
use crate::raw_diagnostic::RawDiagnostic;
use crate::value::PathStep;

define_id!(pub(crate) RootId, "r");
define_id!(
    /// One module call of one root, whatever its number of instances. A root's own module is a site too.
    pub(crate) SiteId, "s"
);
define_id!(pub NodeId, "n");

#[derive(Default)]
pub(crate) struct Graph<'a> {
    pub roots: IdVec<RootId, Root<'a>>,
    pub sites: IdVec<SiteId, Site<'a>>,
    pub nodes: IdVec<NodeId, Vertex>,
    edges: Vec<NodeId>,
    pub orphans: HashMap<NodeId, Orphans<'a>>,
    /// The stored objects of resource and orphan nodes, in address order.
    holdings: HashMap<NodeId, &'a [Stored<'a>]>,
    /// For each provider configuration, the scheduled nodes whose stored objects it reads.
    readers: HashMap<NodeId, Vec<NodeId>>,
    /// The configuration that each [`Node::DefaultProvider`] stands for, and the way back.
    default_origins: HashMap<NodeId, Origin<'a>>,
    default_providers: HashMap<Origin<'a>, NodeId>,
    /// For each distinct module, by its address, the batch key of its first node.
    batch_keys: HashMap<usize, u32>,
    next_batch_key: u32,
}

pub(crate) struct Root<'a> {
    pub job: Job<'a>,
    /// The first is the root's own module, and callers come before what they call.
    pub sites: Range<usize>,
    pub nodes: Range<usize>,
    /// The nodes to evaluate, by level.
    pub schedule: Vec<NodeId>,
    /// Every stored object, at its address after moves.
    pub stored: &'a [Stored<'a>],
    pub moves: Moves<'a>,
    /// What `--target` names.
    targets: &'a [Address<'a>],
    /// The instances that a targeted destroy takes.
    destroy_targets: HashSet<InstanceAddress<'a>>,
    /// Made when they are first needed.
    shortcuts: OnceLock<Shortcuts>,
    /// What was found before the waves.
    pub diagnostics: Vec<RawDiagnostic<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub root: RootId,
    pub tree: &'a ModuleTree<'a>,
    pub caller: Option<(SiteId, CallId)>,
    /// Without instance keys.
    pub path: ModulePath<'a>,
    /// `None` where the module is missing, and on the validation lane.
    pub children: Table<'a, CallId, Option<SiteId>>,
    pub bindings: Table<'a, ResourceId, Binding<'a>>,
    first_node: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    pub site: SiteId,
    pub node: Node,
    /// Equal for the same node of the same module, in any root.
    pub batch_key: u32,
    /// One more than the deepest dependency's.
    pub level: u32,
    edges: [u32; 2],
    /// `--target` names the resource itself, and so may select some of its instances alone.
    pub is_targeted: bool,
    /// Its own setting, or a dependent's.
    pub create_before_destroy: bool,
    /// A called module's variable that keeps its default, with no mark or rule. Half the nodes of real repositories
    /// are such. They have no edges and are never scheduled: the call's expansion gives them their values.
    pub keeps_default: bool,
}

impl<'a> Site<'a> {
    #[inline]
    pub fn declared(&self) -> &'a Declarations<'a> {
        &self.tree.module.declared
    }

    #[inline]
    pub fn node_at(&self, position: u32) -> NodeId {
        NodeId::new((self.first_node + position) as usize)
    }

    #[inline]
    pub fn node(&self, node: Node) -> NodeId {
        self.node_at(self.tree.module.nodes.position(node))
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, Node)> + use<'a> {
        let site = *self;
        (0..).zip(self.tree.module.nodes.all).map(move |(position, &node)| (site.node_at(position), node))
    }

    pub fn output(&self, name: &str) -> Option<OutputId> {
        self.declared().outputs.find(name, |output| output.name)
    }
}

impl Root<'_> {
    pub fn site(&self) -> SiteId {
        SiteId::new(self.sites.start)
    }

    pub fn site_ids(&self) -> impl DoubleEndedIterator<Item = SiteId> + use<> {
        self.sites.clone().map(SiteId::new)
    }

    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.nodes.clone().map(NodeId::new)
    }

    pub fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(RawDiagnostic::is_error)
    }
}

impl<'a> Graph<'a> {
    #[inline]
    pub fn dependencies(&self, node: NodeId) -> &[NodeId] {
        let [start, end] = self.nodes[node].edges;
        &self.edges[start as usize..end as usize]
    }

    #[inline]
    pub fn site_of(&self, node: NodeId) -> &Site<'a> {
        &self.sites[self.nodes[node].site]
    }

    pub fn stored(&self, node: NodeId) -> &'a [Stored<'a>] {
        self.holdings.get(&node).copied().unwrap_or_default()
    }

    /// The current object of the instance at `address`, if `node` holds one.
    pub fn stored_object(&self, node: NodeId, address: InstanceAddress<'a>) -> Option<&'a Stored<'a>> {
        Stored::current(self.stored(node), address, 0)
    }

    /// The provider of a resource or orphan node.
    pub fn binding(&self, node: NodeId) -> Option<&Binding<'a>> {
        match self.nodes[node].node {
            Node::Resource(id) => Some(self.site_of(node).bindings.at(id)),
            Node::Orphans => Some(&self.orphans[&node].binding),
            _ => None,
        }
    }

    /// The node that decides the instances of `site`.
    #[inline]
    pub fn expansion_of(&self, site: &Site<'a>) -> Option<NodeId> {
        site.caller.map(|(caller, call)| self.sites[caller].node(Node::Expansion(call)))
    }

    /// The argument that gives the variable at `node` its value. It is that node's first dependency.
    #[inline]
    pub fn argument_of(&self, node: NodeId) -> Option<NodeId> {
        self.dependencies(node).first().copied().filter(|&first| matches!(self.nodes[first].node, Node::Argument(..)))
    }

    fn argument_for(&self, site: &Site<'a>, name: &str) -> Option<NodeId> {
        let (caller, call) = site.caller?;
        let caller = &self.sites[caller];
        let index = caller.declared().calls[call].arguments.binary_search_by_key(&name, |given| given.name).ok()?;
        Some(caller.node(Node::Argument(call, index as u32)))
    }

    /// The site that the calls `names` lead to from `from`.
    pub fn descend<'n>(&self, from: SiteId, names: impl IntoIterator<Item = &'n str>) -> Option<SiteId> {
        names.into_iter().try_fold(from, |site, name| {
            let site = &self.sites[site];
            site.children[site.declared().calls.find(name, |call| call.name)?]
        })
    }

    /// Every node that `from` depend on, at any distance, and `from` themselves.
    pub fn ancestors(&self, from: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut seen = HashSet::new();
        let mut found: Vec<_> = from.into_iter().filter(|&node| seen.insert(node)).collect();
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            found.extend(self.dependencies(node).iter().filter(|&&dependency| seen.insert(dependency)));
            next += 1;
        }
        found
    }

    /// The instances of the resource at `node` that its provisioners and connections name. `None` stands for all.
    pub fn named_siblings(&self, node: NodeId) -> Vec<Option<Key<'a>>> {
        let mut keys = Vec::new();
        let Node::Resource(id) = self.nodes[node].node else { return keys };
        let module = self.site_of(node).tree.module;
        let resource = &module.declared.resources[id];
        for provisioner in resource.provisioners {
            for body in provisioner.connection.iter().chain(&resource.connection).chain([&provisioner.body]) {
                body.for_each_expr(&mut |expr| {
                    let own = module.references(expr).into_iter().filter(|it| it.op == Op::Resource(id));
                    keys.extend(own.map(|reference| match reference.path.first() {
                        Some(&PathStep::Index(index)) => Some(Key::Index(index)),
                        Some(&PathStep::Key(name)) => Some(Key::Name(name)),
                        _ => None,
                    }));
                });
            }
        }
        keys
    }
}
