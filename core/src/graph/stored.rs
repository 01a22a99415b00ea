//! Gives each stored object to the node that plans it.

use std::cmp::Ordering::Equal;
use std::ptr;

use hashbrown::{HashMap, HashSet};

use super::providers::Undeclared;
use super::{Binding, Graph, NodeId, RootId, SiteId};
use crate::address::{Address, InstanceAddress, Key, Mode, ModuleStep, sorted_by_resource};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::ir::{Node, Provisioner, ResourceId};
use crate::job::Options;
use crate::plan::{Moves, Stored};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::state::StoredProvider;

/// Stored objects of a resource that is no longer declared, or of any resource in a destroy. They share a provider.
#[derive(Clone, Copy)]
pub(crate) struct Orphans<'a> {
    /// Without instance keys.
    pub resource: Address<'a>,
    pub binding: Binding<'a>,
    pub declaration: Option<(SiteId, ResourceId)>,
    /// A `removed` block asks to leave the objects in place.
    pub forget: bool,
    /// Those of the first `removed` block that names the resource, and the module that holds that block.
    pub provisioners: Option<(SiteId, &'a [Provisioner<'a>])>,
}

/// What a root's `removed` blocks say, by the whole addresses that they name.
#[derive(Default)]
struct Removals<'a> {
    forgotten: HashSet<Address<'a>>,
    provisioners: HashMap<Address<'a>, (SiteId, &'a [Provisioner<'a>])>,
}

impl<'a> Graph<'a> {
    pub(super) fn place_stored(&mut self, arena: &Arena<'a>, root: RootId, options: &Options<'a>) {
        let moves = Moves::collect(self, root);
        let mut diagnostics = Vec::new();
        let stored = moves.apply(arena, self, root, &mut diagnostics);
        let removals = self.removals(arena, root, &mut diagnostics);
        fn calls_of(address: InstanceAddress<'_>) -> impl Iterator<Item = &str> {
            address.module.iter().map(|step| step.name)
        }
        let by_resource = |a: &Stored<'a>, b: &Stored<'a>| {
            let (a, b) = (a.object.address, b.object.address);
            let by_module = if ptr::eq(a.module, b.module) { Equal } else { calls_of(a).cmp(calls_of(b)) };
            by_module.then_with(|| if ptr::eq(a.resource, b.resource) { Equal } else { a.resource.cmp(b.resource) })
        };
        let order = |a: &Stored<'a>, b: &Stored<'a>| by_resource(a, b).then_with(|| a.rank().cmp(&b.rank()));
        let stored = &*arena.slice(&sorted_by_resource(&stored, |stored| stored.object.address, order));
        self.roots[root].diagnostics.append(&mut diagnostics);
        (self.roots[root].moves, self.roots[root].stored) = (moves, stored);

        for objects in stored.chunk_by(|a, b| by_resource(a, b).is_eq()) {
            let address = objects[0].object.address;
            let module = arena.collect(address.module.iter().map(|step| ModuleStep { key: Key::None, ..*step }));
            let resource = Address { module, resource: Some((*address.resource, Key::None)) };
            let declaration = self.declaration(root, resource);
            if let Some((site, id)) = declaration {
                self.holdings.insert(self.sites[site].node(Node::Resource(id)), objects);
            }
            if address.resource.mode == Mode::Managed && (declaration.is_none() || options.mode().destroys_everything())
            {
                let callers = (1..=module.len()).map(|depth| Address { module: &module[..depth], resource: None });
                let forget = callers.chain([resource]).any(|address| removals.forgotten.contains(&address));
                let provisioners = removals.provisioners.get(&resource).copied();
                let groups = if declaration.is_some() { vec![objects] } else { by_provider(arena, objects) };
                for objects in groups {
                    let binding = match declaration {
                        Some((site, id)) => self.sites[site].bindings[id],
                        None => self.stored_binding(arena, root, &objects[0]),
                    };
                    let node = self.add_extra(root, Node::Orphans);
                    self.holdings.insert(node, objects);
                    self.orphans.insert(node, Orphans { resource, binding, declaration, forget, provisioners });
                }
            }
        }
    }

    pub(super) fn index_readers(&mut self, root: RootId) {
        if self.roots[root].stored.is_empty() {
            return;
        }
        for &node in self.roots[root].schedule.iter().filter(|&node| self.holdings.contains_key(node)) {
            let is_forgotten = self.orphans.get(&node).is_some_and(|orphans| orphans.forget);
            if let Some(configuration) = self.binding(node).filter(|_| !is_forgotten).and_then(|it| it.configuration) {
                self.readers.entry(configuration).or_default().push(node);
            }
        }
    }

    /// The scheduled nodes whose stored objects `configuration` reads.
    pub fn readers(&self, configuration: NodeId) -> impl Iterator<Item = (NodeId, &Binding<'a>)> {
        self.readers.get(&configuration).into_iter().flatten().filter_map(|&node| Some((node, self.binding(node)?)))
    }

    /// Where the resource at `address` is declared. Instance keys are ignored.
    pub fn declaration(&self, root: RootId, address: Address<'_>) -> Option<(SiteId, ResourceId)> {
        let site = self.descend(self.roots[root].site(), address.module.iter().map(|step| step.name))?;
        Some((site, self.sites[site].declared().resources.find(address.resource?.0, |resource| resource.name)?))
    }

    pub fn orphan_nodes(&self, root: RootId) -> impl Iterator<Item = NodeId> {
        let nodes = self.roots[root].node_ids().rev();
        nodes
            .take_while(|&node| self.nodes[node].node.is_extra())
            .filter(|&node| self.nodes[node].node == Node::Orphans)
    }

    /// The very configuration that the object is stored with. One that its module merely inherits may well be for
    /// another account.
    fn stored_binding(&mut self, arena: &Arena<'a>, root: RootId, stored: &Stored<'a>) -> Binding<'a> {
        let source = arena.str(&self.roots[root].job.tree.provider_of_stored(stored.object.provider.source));
        let provider = StoredProvider { source, ..stored.object.provider };
        let is_implied = provider.module.is_empty() && provider.alias.is_none();
        let site = (self.descend(self.roots[root].site(), provider.module.iter().copied()))
            .filter(|&site| is_implied || self.holds_configuration(site, source, provider.alias));
        let found = site.ok_or(Undeclared).and_then(|site| self.configuration(site, provider.source, provider.alias));
        let is_repeated = |node| match self.nodes[node].node {
            Node::Provider(id) => self.site_of(node).declared().providers[id].for_each.is_some(),
            _ => false,
        };
        let fits = |node: &Option<NodeId>| provider.key.is_none() || node.is_some_and(is_repeated);
        let configuration = found.ok().filter(fits).unwrap_or_else(|| {
            let detail = format!(
                "{} was created with {provider}. Keep that provider block until the object is destroyed.",
                stored.object.address
            );
            self.roots[root].diagnostics.push(RawDiagnostic::error(
                At::Nowhere,
                Code::ProviderConfigurationIsGone,
                detail,
            ));
            None
        });
        Binding { source: provider.source, configuration, typed: None }
    }

    /// Checks the root's `removed` blocks.
    fn removals(&self, arena: &Arena<'a>, root: RootId, diagnostics: &mut Vec<RawDiagnostic<'a>>) -> Removals<'a> {
        let mut removals = Removals::default();
        for id in self.roots[root].site_ids() {
            let site = &self.sites[id];
            for removal in site.declared().removals {
                let address =
                    Address { module: arena.slice(&[site.path, removal.from.module].concat()), ..removal.from };
                let still_declared = match address.resource {
                    Some(_) => self.declaration(root, address).map(|(site, id)| (site, Node::Resource(id))),
                    None => (self.descend(id, removal.from.module.iter().map(|step| step.name)))
                        .and_then(|called| self.sites[called].caller)
                        .map(|(caller, call)| (caller, Node::Expansion(call))),
                };
                if let Some((site, node)) = still_declared {
                    let at = self.span(self.sites[site].node(node)).map_or(At::Nowhere, |span| At::Span(site, span));
                    let detail = format!("A removed block names {address}. Delete either that block or this one.");
                    diagnostics.push(RawDiagnostic::error(at, Code::RemovedObjectIsStillDeclared, detail));
                }
                if !removal.destroy {
                    removals.forgotten.insert(address);
                }
                removals.provisioners.entry(address).or_insert((id, removal.provisioners));
            }
        }
        removals
    }
}

/// Splits the objects of one resource by their provider configuration, since a move or a targeted apply can mix them.
fn by_provider<'a>(arena: &Arena<'a>, objects: &'a [Stored<'a>]) -> Vec<&'a [Stored<'a>]> {
    let configuration = |stored: &Stored<'a>| {
        let StoredProvider { module, source, alias, key } = stored.object.provider;
        (module, source, alias, key.is_some())
    };
    let is_same = |a: &Stored<'a>, b: &Stored<'a>| configuration(a) == configuration(b);
    if objects.iter().all(|stored| is_same(stored, &objects[0])) {
        return vec![objects];
    }
    let sorted = arena.slice(objects);
    sorted.sort_by_key(configuration);
    sorted.chunk_by(is_same).collect()
}
