//! How nodes are named and placed in messages.

use super::{Graph, NodeId};
use crate::address::{Address, Key, Mode, ModulePath};
use crate::ir::{Node, Span};

impl<'a> Graph<'a> {
    /// The node's address without instance keys.
    pub fn name(&self, node: NodeId) -> String {
        self.name_in(node, self.site_of(node).path)
    }

    /// The node's address in one instance of its module.
    pub fn name_in(&self, id: NodeId, module: ModulePath<'_>) -> String {
        let declared = self.site_of(id).declared();
        let own = match self.nodes[id].node {
            Node::Variable(id) => format!("var.{}", declared.variables[id].name),
            Node::Local(id) => format!("local.{}", declared.locals[id].name),
            Node::Output(id) => format!("output.{}", declared.outputs[id].name),
            Node::Resource(id) => declared.resources[id].name.to_string(),
            Node::Expansion(id) | Node::Join(id) => format!("module.{}", declared.calls[id].name),
            Node::Argument(id, index) => {
                format!("module.{}.var.{}", declared.calls[id].name, declared.calls[id].arguments[index as usize].name)
            }
            Node::Provider(id) => {
                let name = declared.providers[id].name;
                format!(
                    "provider.{}{}",
                    name.local_name,
                    name.alias.map(|alias| format!(".{alias}")).unwrap_or_default()
                )
            }
            Node::Check(id) => format!("check.{}", declared.checks[id].name),
            Node::Import(id) => format!("the import of {}", declared.imports[id].to_resource),
            Node::ActionTrigger(id) => {
                format!("{}.action_trigger", declared.resources[declared.action_triggers[id].resource].name)
            }
            Node::DefaultProvider => format!("provider[{:?}]", self.provider_source(id)),
            Node::Orphans => return self.orphans[&id].resource.to_string(),
        };
        if module.is_empty() { own } else { format!("{}.{own}", Address { module, resource: None }) }
    }

    /// The address, without instance keys, of a resource or orphan node.
    pub fn resource_address(&self, id: NodeId) -> Option<Address<'a>> {
        let site = self.site_of(id);
        match self.nodes[id].node {
            Node::Resource(id) => {
                Some(Address { module: site.path, resource: Some((site.declared().resources[id].name, Key::None)) })
            }
            Node::Orphans => Some(self.orphans[&id].resource),
            _ => None,
        }
    }

    /// Whether the node is an `action` block or a trigger of one.
    pub fn concerns_action(&self, id: NodeId) -> bool {
        match self.nodes[id].node {
            Node::Resource(resource) => self.site_of(id).declared().resources[resource].name.mode == Mode::Action,
            node => matches!(node, Node::ActionTrigger(_)),
        }
    }

    /// Where the node is declared.
    pub fn span(&self, id: NodeId) -> Option<Span> {
        let declared = self.site_of(id).declared();
        Some(match self.nodes[id].node {
            Node::Variable(id) => declared.variables[id].span,
            Node::Local(id) => declared.locals[id].span,
            Node::Output(id) => declared.outputs[id].span,
            Node::Resource(id) => declared.resources[id].span,
            Node::Expansion(id) | Node::Join(id) => declared.calls[id].span,
            Node::Argument(id, index) => declared.calls[id].arguments[index as usize].name_span,
            Node::Provider(id) => declared.providers[id].body.span,
            Node::Check(id) => declared.checks[id].span,
            Node::Import(id) => declared.imports[id].span,
            Node::ActionTrigger(id) => declared.action_triggers[id].span,
            Node::DefaultProvider | Node::Orphans => return None,
        })
    }

    /// The first place where `from` refers to `to`.
    pub fn reference(&self, from: NodeId, to: NodeId) -> Option<Span> {
        let site = self.site_of(from);
        let module = site.tree.module;
        let mut found = None;
        module.declared.for_each_expr(self.nodes[from].node, &mut |expr, _| {
            for reference in module.references(expr) {
                let Some(need) = module.nodes.need_of(reference.op) else { continue };
                self.resolve(site, need, |node| found = found.or((node == to).then_some(reference.span)));
            }
        });
        found
    }
}
