//! A provisioner may name its own resource in full, and so the other instances of it too.

use super::Applier;
use crate::address::{InstanceAddress, Key};
use crate::engine::Cohort;
use crate::engine::chunk::Lane;
use crate::graph::NodeId;
use crate::ir::{Node, Op, ResourceId};
use crate::plan::Stored;
use crate::value::{PathStep, Value};

impl<'a> Cohort<'a> {
    /// The instances of the resource at `node` that its provisioners and connections name. `None` stands for all.
    pub(in crate::engine) fn named_siblings(&self, node: NodeId) -> Vec<Option<Key<'a>>> {
        let mut keys = Vec::new();
        let Node::Resource(id) = self.graph.nodes[node].node else { return keys };
        let module = self.graph.site_of(node).tree.module;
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

impl<'a> Applier<'_, 'a> {
    /// The resource of `lane` as its provisioners see it, if they name it. `own` is the lane's object.
    pub(super) fn own_resource(&self, lane: Lane<'a>, own: Value<'a>) -> Option<(ResourceId, Value<'a>)> {
        let named = Some(self.cohort.named_siblings(lane.node)).filter(|named| !named.is_empty())?;
        let opened = self.opened.get(&lane.node)?;
        let module = self.cohort.instances[lane.site].get(lane.instance as usize)?.path;
        let schema = self.cohort.graph.binding(lane.node)?.typed?.1;
        // Those that are named and have a change have had it by now.
        let unchanged = |key| {
            let address = InstanceAddress { module, resource: &opened.resource.name, key };
            Stored { object: *self.prior.get(&(address, None))?, previous: None }.decode(&self.arena, schema)
        };
        let value = opened.value_so_far(&self.arena, lane.instance, |key, settled| match settled {
            _ if key == lane.key() => own,
            Some(value) => value,
            None if named.contains(&None) || named.contains(&Some(key)) => unchanged(key).unwrap_or(Value::DYNAMIC),
            None => Value::DYNAMIC,
        });
        Some((opened.id, value))
    }
}
