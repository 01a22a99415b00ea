//! Finds each resource's provider configuration, its provider and its schema.

use super::{Graph, NodeId, RootId, SiteId};
use crate::address::{Mode, ResourceName};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::id::Table;
use crate::ir::{CallId, Node, ProviderName};
use crate::job::Job;
use crate::outcome::ResourceType;
use crate::provider::{BUILT_IN, BuiltIn, Provider, ProviderError, Reply, ResourceSchema};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::state::StoredProvider;

#[derive(Clone, Copy)]
pub(crate) struct Binding<'a> {
    pub source: &'a str,
    /// The built-in provider has none, unless a block declares one.
    pub configuration: Option<NodeId>,
    /// `None` where `expand` has no schema.
    pub typed: Option<(&'a dyn Provider, &'a ResourceSchema<'a>)>,
}

impl<'a> Binding<'a> {
    pub fn resource_type(&self) -> Option<ResourceType<'a>> {
        self.typed.map(|(_, schema)| ResourceType { provider: self.source, schema })
    }

    pub fn schema_address(&self) -> usize {
        self.typed.map_or(0, |(_, schema)| std::ptr::from_ref(schema).addr())
    }
}

/// What the state knows a provider configuration by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Origin<'a> {
    pub site: SiteId,
    pub source: &'a str,
    pub alias: Option<&'a str>,
}

impl<'a> Job<'a> {
    pub(crate) fn provider(&self, arena: &Arena<'a>, source: &str) -> Reply<'a, Option<&'a dyn Provider>> {
        if source == BUILT_IN {
            return Ok(Some(arena.alloc(BuiltIn::new(self.remote_states, self.syntax))));
        }
        self.plugins.provider(source)
    }
}

impl<'a> Graph<'a> {
    pub(super) fn bind_providers(&mut self, arena: &Arena<'a>, root: RootId) {
        for site in self.roots[root].site_ids() {
            let resources = self.sites[site].declared().resources.rows;
            // Resources are sorted by type, so those of one provider lie together.
            let mut last = None;
            let bindings = arena.collect(resources.iter().map(|resource| {
                let ProviderName { source, alias, local_name } = resource.provider;
                last.take_if(|(provider, _)| *provider != (source, alias));
                let (_, found) =
                    *last.get_or_insert_with(|| ((source, alias), self.configuration(site, source, alias)));
                let configuration = found.unwrap_or_else(|Undeclared| {
                    let name = format!("{local_name}.{}", alias.unwrap_or_default());
                    let detail =
                        format!("{} uses {name}, which no provider block declares or passes down.", resource.name);
                    let diagnostic =
                        RawDiagnostic::error(At::Span(site, resource.span), Code::UnknownProviderConfiguration, detail);
                    self.roots[root].diagnostics.push(diagnostic);
                    None
                });
                Binding { source, configuration, typed: None }
            }));
            self.sites[site].bindings = Table::new(bindings);
        }
    }

    /// The node that configures `source` for `site`: its own block, one passed to it, or one that it inherits.
    pub(super) fn configuration(
        &mut self,
        id: SiteId,
        source: &'a str,
        alias: Option<&str>,
    ) -> Result<Option<NodeId>, Undeclared> {
        let site = self.sites[id];
        if let Some((caller, call)) = site.caller
            && let Some(passed) = self.sites[caller].declared().calls[call].passed(source, alias)
        {
            return self.configuration(caller, source, passed.parent.alias);
        }
        // Even an empty block hides the caller's configuration.
        let own = site.declared().provider_block(source, alias);
        match (own, site.caller) {
            // Unlike the block's own node, this one also runs when the module has no instances.
            (Some((_, block)), Some(_)) if block.body.is_empty() && block.for_each.is_none() => {
                Ok(Some(self.default_provider(Origin { site: id, source, alias: block.name.alias })))
            }
            (Some((block, _)), _) => Ok(Some(site.node(Node::Provider(block)))),
            _ if alias.is_some() => Err(Undeclared),
            (None, Some((caller, _))) => self.configuration(caller, source, None),
            (None, None) if source == BUILT_IN => Ok(None),
            (None, None) => Ok(Some(self.default_provider(Origin { site: id, source, alias: None }))),
        }
    }

    /// Whether the module at `id` has a configuration without inheriting it: its own block, or one passed to it.
    pub(super) fn holds_configuration(&self, id: SiteId, source: &str, alias: Option<&str>) -> bool {
        let site = &self.sites[id];
        let is_passed = |(caller, call): (SiteId, CallId)| {
            self.sites[caller].declared().calls[call].passed(source, alias).is_some()
        };
        site.declared().provider_block(source, alias).is_some() || site.caller.is_some_and(is_passed)
    }

    /// Whether `stored` is the address of the configuration at `node`, whatever its instance.
    pub fn is_stored_as(&self, node: NodeId, stored: &StoredProvider<'_>) -> bool {
        self.provider_origin(node).is_some_and(|origin| {
            let calls = self.sites[origin.site].path.iter().map(|step| step.name);
            origin.alias == stored.alias && calls.eq(stored.module.iter().copied())
        })
    }

    fn default_provider(&mut self, origin: Origin<'a>) -> NodeId {
        if let Some(&node) = self.default_providers.get(&origin) {
            return node;
        }
        let node = self.add_extra(self.sites[origin.site].root, Node::DefaultProvider);
        self.default_providers.insert(origin, node);
        self.default_origins.insert(node, origin);
        node
    }

    /// `None` if `node` configures no provider.
    pub fn provider_origin(&self, node: NodeId) -> Option<Origin<'a>> {
        let site = self.site_of(node);
        match self.nodes[node].node {
            Node::Provider(block) => {
                let ProviderName { source, alias, .. } = site.declared().providers[block].name;
                Some(Origin { site: self.nodes[node].site, source, alias })
            }
            _ => self.default_origins.get(&node).copied(),
        }
    }

    /// The source address of a provider node.
    pub fn provider_source(&self, node: NodeId) -> &'a str {
        self.provider_origin(node).map_or("", |origin| origin.source)
    }

    /// Asks for the schema of each of the root's resources. Returns false if it must be called again later.
    pub fn load_schemas(&mut self, arena: &Arena<'a>, root: RootId) -> bool {
        let mut loader = SchemaLoader {
            arena,
            job: self.roots[root].job,
            providers: Vec::new(),
            diagnostics: Vec::new(),
            pending: false,
        };
        for id in self.roots[root].site_ids() {
            let site = self.sites[id];
            let resources = site.declared().resources.rows.iter().zip(site.bindings.rows);
            let typed =
                resources.map(|(resource, binding)| loader.load(*binding, resource.name, At::Span(id, resource.span)));
            self.sites[id].bindings = Table::new(arena.collect(typed));
        }
        for node in self.orphan_nodes(root).collect::<Vec<_>>() {
            if let Some(orphans) = self.orphans.get_mut(&node)
                && let Some((name, _)) = orphans.resource.resource
            {
                orphans.binding = loader.load(orphans.binding, name, At::Nowhere);
            }
        }
        if !loader.pending {
            self.roots[root].diagnostics.append(&mut loader.diagnostics);
        }
        !loader.pending
    }
}

#[derive(Clone, Copy)]
pub(super) struct Undeclared;

struct SchemaLoader<'l, 'a> {
    arena: &'l Arena<'a>,
    job: Job<'a>,
    /// A provider that failed is listed as `None`, so that it is reported once.
    providers: Vec<(&'a str, Option<&'a dyn Provider>)>,
    diagnostics: Vec<RawDiagnostic<'a>>,
    pending: bool,
}

impl<'a> SchemaLoader<'_, 'a> {
    fn load(&mut self, binding: Binding<'a>, name: ResourceName<'a>, at: At<'a>) -> Binding<'a> {
        let known = self.providers.iter().find(|known| known.0 == binding.source).map(|known| known.1);
        let provider = known.unwrap_or_else(|| {
            let provider = self.settle(self.job.provider(self.arena, binding.source), at).flatten();
            self.providers.push((binding.source, provider));
            provider
        });
        let Some(provider) = provider else { return binding };
        let schema = self.settle(provider.resource_schema(name.mode, name.type_name), at);
        if let Some(None) = schema {
            let kind = match name.mode {
                Mode::Action => "action",
                Mode::Managed => "resource type",
                Mode::Data => "data source",
                Mode::Ephemeral => "ephemeral resource type",
            };
            let detail = format!("The provider {} has no {kind} named {:?}.", binding.source, name.type_name);
            self.diagnostics.push(RawDiagnostic::error(at, Code::UnknownResourceType, detail));
        }
        Binding { typed: schema.flatten().map(|schema| (provider, schema)), ..binding }
    }

    fn settle<T>(&mut self, reply: Reply<'a, T>, at: At<'a>) -> Option<T> {
        match reply {
            Ok(answer) => return Some(answer),
            Err(ProviderError::Pending) => self.pending = true,
            Err(ProviderError::Refused(diagnostics)) => {
                self.diagnostics.extend(diagnostics.into_iter().map(|said| RawDiagnostic::of_provider(at, said)));
            }
        }
        None
    }
}
