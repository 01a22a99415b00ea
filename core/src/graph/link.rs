//! Adds a root to the graph: its sites, their nodes, and the edges across module boundaries.

use hashbrown::HashMap;

use super::{Binding, Graph, NodeId, Root, RootId, Site, SiteId, Vertex};
use crate::address::{Key, Mode, ModuleStep};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::id::{Id, Table};
use crate::ir::{Attribute, CallId, ModuleTree, Need, Node};
use crate::job::{Job, Options};
use crate::plan::Moves;
use crate::raw_diagnostic::{At, RawDiagnostic};

impl<'a> Graph<'a> {
    /// Links and schedules `job`. If anything is wrong, the root has problems and nothing scheduled.
    pub fn add_root(&mut self, arena: &Arena<'a>, job: &Job<'a>, options: &Options<'a>) {
        let root = self.open_root(job);
        self.add_site(arena, root, job.tree, None, true);
        self.roots[root].sites.end = self.sites.len();
        self.check_calls(root);
        self.bind_providers(arena, root);
        self.place_stored(arena, root, options);
        let mut extra_edges = self.imports_by_resource(root);
        self.complete_joins(root, options, &mut extra_edges);
        self.close_root(root, &extra_edges);
        if let Some(order) = self.assign_levels(root).filter(|_| !self.roots[root].has_failed()) {
            let wanted = self.wanted(root, &order, options);
            self.schedule(root, order, &wanted);
            self.index_readers(root);
            // With no object to replace, it would change nothing in a plan.
            if !(self.roots[root].stored.is_empty() && job.tree.module.declared.imports.is_empty()) {
                self.spread_create_before_destroy(self.roots[root].schedule.clone());
            }
        }
    }

    /// Adds the module of `site` alone, with no caller and no children, to run on the validation lane.
    pub fn add_validation(&mut self, arena: &Arena<'a>, job: &Job<'a>, site: &Site<'a>) -> RootId {
        let root = self.open_root(job);
        let alone = self.add_site(arena, root, site.tree, None, false);
        let unconfigured = site.bindings.rows.iter().map(|binding| Binding { configuration: None, ..*binding });
        self.sites[alone].bindings = Table::new(arena.collect(unconfigured));
        self.sites[alone].path = site.path;
        self.roots[root].sites.end = self.sites.len();
        self.close_root(root, &HashMap::new());
        if let Some(order) = self.assign_levels(root) {
            let wanted = vec![true; order.len()];
            self.schedule(root, order, &wanted);
        }
        root
    }

    fn open_root(&mut self, job: &Job<'a>) -> RootId {
        self.roots.push(Root {
            job: *job,
            sites: self.sites.len()..self.sites.len(),
            nodes: self.nodes.len()..self.nodes.len(),
            schedule: Vec::new(),
            stored: &[],
            moves: Moves::default(),
            targets: &[],
            destroy_targets: Default::default(),
            shortcuts: Default::default(),
            diagnostics: Vec::new(),
        })
    }

    fn add_site(
        &mut self,
        arena: &Arena<'a>,
        root: RootId,
        tree: &'a ModuleTree<'a>,
        caller: Option<(SiteId, CallId)>,
        with_children: bool,
    ) -> SiteId {
        let path = caller.map_or(&[][..], |(caller, call)| {
            let caller = &self.sites[caller];
            let step = ModuleStep { name: caller.declared().calls[call].name, key: Key::None };
            arena.appended(caller.path, step)
        });
        let first_node = self.nodes.len() as u32;
        let (children, bindings) = Default::default();
        let site = self.sites.push(Site { root, tree, caller, path, children, bindings, first_node });
        let nodes = tree.module.nodes.all;
        let first_key = *self.batch_keys.entry(std::ptr::from_ref(tree.module).addr()).or_insert_with(|| {
            self.next_batch_key += nodes.len() as u32;
            self.next_batch_key - nodes.len() as u32
        });
        self.nodes.extend((first_key..).zip(nodes).map(|(key, &node)| Vertex::new(site, node, key)));
        if let Some((caller, call)) = caller {
            self.mark_kept_defaults(site, self.sites[caller].declared().calls[call].arguments);
        }
        let children = arena.collect(tree.children.iter().map(|_| None));
        for (call, child) in tree.children.iter() {
            if let Some(child) = child.as_ref().ok().filter(|_| with_children) {
                children[call.index()] = Some(self.add_site(arena, root, child, Some((site, call)), true));
            }
        }
        self.sites[site].children = Table::new(children);
        site
    }

    fn mark_kept_defaults(&mut self, site: SiteId, arguments: &[Attribute<'a>]) {
        let site = &self.sites[site];
        // Both lists are sorted by name, and `check_calls` refuses an argument that has no variable.
        let mut given = arguments.iter().map(|argument| argument.name).peekable();
        for (id, variable) in site.declared().variables.iter() {
            let is_plain = !(variable.sensitive || variable.ephemeral) && variable.validations.is_empty();
            self.nodes[site.node(Node::Variable(id))].keeps_default =
                given.next_if_eq(&variable.name).is_none() && variable.default.is_some() && is_plain;
        }
    }

    /// Adds a node that no module declares. It is a batch of its own.
    pub(super) fn add_extra(&mut self, root: RootId, node: Node) -> NodeId {
        self.next_batch_key += 1;
        self.nodes.push(Vertex::new(self.roots[root].site(), node, self.next_batch_key - 1))
    }

    fn imports_by_resource(&mut self, root: RootId) -> HashMap<NodeId, Vec<NodeId>> {
        let mut imports: HashMap<_, Vec<_>> = HashMap::new();
        let id = self.roots[root].site();
        let site = self.sites[id];
        for (import_id, import) in site.declared().imports.iter() {
            let target = self.descend(id, import.to_module.iter().map(|step| step.0)).and_then(|target| {
                let resource = self.sites[target].declared().resources.find(import.to_resource, |found| found.name)?;
                Some(self.sites[target].node(Node::Resource(resource)))
            });
            let may_be_in_missing_module = || {
                self.roots[root].site_ids().any(|site| self.sites[site].children.rows.contains(&None))
                    && !import.to_module.is_empty()
            };
            match target {
                Some(target) => imports.entry(target).or_default().push(site.node(Node::Import(import_id))),
                None if may_be_in_missing_module() => {}
                None => self.roots[root].diagnostics.push(RawDiagnostic::error(
                    At::Span(id, import.to_span),
                    Code::ImportHasNoResourceBlock,
                    format!("Nothing declares {}, so there is nothing to import into.", import.to_resource),
                )),
            }
        }
        imports
    }

    /// What waits for a whole module also waits for the resources that it loses, and a target takes its checks.
    fn complete_joins(&self, root: RootId, options: &Options<'a>, edges: &mut HashMap<NodeId, Vec<NodeId>>) {
        if self.orphans.is_empty() && options.targets.is_empty() {
            return;
        }
        for node in (self.roots[root].nodes.start..self.nodes.len()).map(NodeId::new) {
            let site = match self.nodes[node].node {
                Node::Check(_) if !options.targets.is_empty() => Some(self.nodes[node].site),
                Node::Orphans if self.orphans[&node].declaration.is_none() => {
                    let names = self.orphans[&node].resource.module.iter().map(|step| step.name);
                    self.descend(self.roots[root].site(), names)
                }
                _ => None,
            };
            if let Some((caller, call)) = site.and_then(|site| self.sites[site].caller) {
                edges.entry(self.sites[caller].node(Node::Join(call))).or_default().push(node);
            }
        }
    }

    fn close_root(&mut self, root: RootId, extra_edges: &HashMap<NodeId, Vec<NodeId>>) {
        self.roots[root].nodes.end = self.nodes.len();
        let mut edges = std::mem::take(&mut self.edges);
        for id in self.roots[root].node_ids() {
            let start = edges.len() as u32;
            if !self.nodes[id].keeps_default {
                self.push_edges(id, &mut edges);
            }
            if !extra_edges.is_empty() {
                edges.extend(extra_edges.get(&id).into_iter().flatten());
            }
            self.nodes[id].edges = [start, edges.len() as u32];
        }
        self.edges = edges;
    }

    fn push_edges(&self, id: NodeId, edges: &mut Vec<NodeId>) {
        let node = self.nodes[id].node;
        let site = self.site_of(id);
        match node {
            Node::DefaultProvider => return,
            Node::Orphans => return edges.extend(self.orphans[&id].binding.configuration),
            Node::Variable(variable) => edges.extend(self.argument_for(site, site.declared().variables[variable].name)),
            Node::Resource(resource) => edges.extend(site.bindings[resource].configuration),
            Node::Join(call) if self.is_joined(site, call) => {
                let Some(child) = site.children[call].map(|child| &self.sites[child]) else {
                    return self.push_needs(id, edges);
                };
                let is_awaited = |node| match node {
                    Node::Resource(resource) => {
                        let resource = &child.declared().resources[resource];
                        resource.check.is_none() && resource.name.mode != Mode::Action
                    }
                    _ => matches!(node, Node::Variable(_) | Node::Local(_) | Node::Output(_) | Node::Join(_)),
                };
                let awaited = child.nodes().filter(|&(id, node)| is_awaited(node) && !self.nodes[id].keeps_default);
                edges.extend(awaited.map(|(id, _)| id));
            }
            _ => {}
        }
        self.push_needs(id, edges);
    }

    fn push_needs(&self, id: NodeId, edges: &mut Vec<NodeId>) {
        let site = self.site_of(id);
        edges.extend(self.expansion_of(site));
        for &need in site.tree.module.nodes.needs(id.index() - site.first_node as usize) {
            self.resolve(site, need, |node| edges.extend((!self.nodes[node].keeps_default).then_some(node)));
        }
    }

    /// The nodes that meet `need` at `site`. An output's own node comes last.
    pub fn resolve(&self, site: &Site<'a>, need: Need, mut found: impl FnMut(NodeId)) {
        match need {
            Need::Node(position) => found(site.node_at(position)),
            Need::Output(call, name) => {
                found(site.node(Node::Expansion(call)));
                if let Some(child) = site.children[call].map(|child| &self.sites[child])
                    && let Some(output) = child.output(site.tree.module.code.name(name))
                {
                    found(child.node(Node::Output(output)));
                }
            }
        }
    }

    /// Whether anything waits for the whole of `call`, or of a call that it lies in.
    fn is_joined(&self, site: &Site<'a>, call: CallId) -> bool {
        site.tree.module.nodes.joined[call.index()]
            || site.caller.is_some_and(|(caller, call)| self.is_joined(&self.sites[caller], call))
    }

    /// Each resource in `among` that is created before it is destroyed forces the same on everything that it depends on.
    pub fn spread_create_before_destroy(&mut self, among: impl IntoIterator<Item = NodeId>) {
        let asks_for_it = |&id: &NodeId| match self.nodes[id].node {
            Node::Resource(resource) => self.site_of(id).declared().resources[resource].lifecycle.create_before_destroy,
            _ => false,
        };
        let mut reached: Vec<_> = among.into_iter().filter(asks_for_it).collect();
        while let Some(id) = reached.pop() {
            if !std::mem::replace(&mut self.nodes[id].create_before_destroy, true) {
                reached.extend(self.dependencies(id));
            }
        }
    }
}

impl Vertex {
    fn new(site: SiteId, node: Node, batch_key: u32) -> Self {
        let (level, edges, is_targeted, create_before_destroy, keeps_default) = Default::default();
        Self { site, node, batch_key, level, edges, is_targeted, create_before_destroy, keeps_default }
    }
}
