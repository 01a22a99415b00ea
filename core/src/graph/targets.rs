//! Chooses the nodes that a run evaluates, from its goal and `--target`.

use hashbrown::HashMap;

use super::{Graph, NodeId, RootId};
use crate::address::{Address, InstanceAddress, Key, ModuleStep};
use crate::diagnostic::Code;
use crate::id::Id;
use crate::ir::Node;
use crate::job::Options;
use crate::plan::Stored;
use crate::raw_diagnostic::{At, RawDiagnostic};

/// Whether `target` names `address`, or something that contains it.
///
/// A missing key on the target's last step means every instance. A missing key in `address` is taken literally.
fn covers(target: Address<'_>, address: Address<'_>) -> bool {
    let fits = |wanted: Key<'_>, key: Key<'_>| wanted == Key::None || wanted == key;
    match (target.resource, target.module.split_last()) {
        (Some((name, wanted)), _) => {
            target.module == address.module
                && address.resource.is_some_and(|(own, key)| own == name && fits(wanted, key))
        }
        (None, Some((last, before))) => {
            address.module.starts_with(before)
                && address
                    .module
                    .get(before.len())
                    .is_some_and(|step| step.name == last.name && fits(last.key, step.key))
        }
        (None, None) => true,
    }
}

impl Options<'_> {
    pub(crate) fn targets_cover(&self, instance: InstanceAddress<'_>) -> bool {
        self.targets.iter().any(|&target| covers(target, instance.into()))
    }
}

/// Like [`covers`], with every instance key ignored.
fn covers_declaration(target: Address<'_>, resource: Address<'_>) -> bool {
    let same_names = |(a, b): (&ModuleStep<'_>, &ModuleStep<'_>)| a.name == b.name;
    let depth_fits = match target.resource {
        Some((name, _)) => {
            target.module.len() == resource.module.len() && resource.resource.is_some_and(|own| own.0 == name)
        }
        None => target.module.len() <= resource.module.len(),
    };
    depth_fits && target.module.iter().zip(resource.module).all(same_names)
}

impl<'a> Graph<'a> {
    /// For each of the root's nodes, whether to evaluate it. `order` has dependencies first.
    pub(super) fn wanted(&mut self, root: RootId, order: &[NodeId], options: &Options<'a>) -> Vec<bool> {
        self.roots[root].targets = options.targets;
        let first = self.roots[root].nodes.start;
        let mut wanted = vec![false; order.len()];
        for &id in order {
            let site = self.site_of(id);
            let is_targeted = !options.targets.is_empty() && self.is_targeted(id, options);
            wanted[id.index() - first] = match self.nodes[id].node {
                // These run only for a node that needs them, so an unused provider is never started.
                Node::Join(_) | Node::Provider(_) | Node::DefaultProvider => false,
                _ if self.nodes[id].keeps_default => false,
                Node::Orphans => is_targeted || options.targets.is_empty(),
                Node::Variable(_) if site.caller.is_none() && options.mode().destroys_everything() => {
                    options.targets.is_empty()
                }
                _ if options.mode().destroys_everything() => false,
                _ => is_targeted || options.targets.is_empty(),
            };
            self.nodes[id].is_targeted = is_targeted;
        }
        if !options.targets.is_empty() {
            self.check_moves_are_targeted(root, options);
            if options.mode().destroys_everything() {
                self.want_dependents(root, options, &mut wanted);
            } else {
                self.want_dependencies(order, first, &mut wanted);
                while self.want_action_triggers(order, first, &mut wanted) {
                    self.want_dependencies(order, first, &mut wanted);
                }
                self.want_settled_outputs(root, order, &mut wanted);
            }
        }
        self.want_dependencies(order, first, &mut wanted);
        wanted
    }

    /// False for an instance that `--target` leaves out by naming others of its resource.
    pub fn is_selected(&self, node: NodeId, address: InstanceAddress<'a>) -> bool {
        !self.nodes[node].is_targeted || self.is_asked_for(node, address)
    }

    /// Whether `--target` asks for the instance itself, and not merely as a dependency.
    pub fn is_asked_for(&self, node: NodeId, address: InstanceAddress<'a>) -> bool {
        let root = &self.roots[self.site_of(node).root];
        root.targets.iter().any(|&target| covers(target, address.into())) || root.destroy_targets.contains(&address)
    }

    fn is_targeted(&self, id: NodeId, options: &Options<'a>) -> bool {
        match (self.nodes[id].node, self.resource_address(id)) {
            (Node::Orphans, _) => self.stored(id).iter().any(|stored| options.targets_cover(stored.object.address)),
            (_, Some(resource)) => options.targets.iter().any(|&target| covers_declaration(target, resource)),
            _ => false,
        }
    }

    fn want_dependencies(&self, order: &[NodeId], first: usize, wanted: &mut [bool]) {
        for &id in order.iter().rev() {
            if wanted[id.index() - first] {
                self.dependencies(id).iter().for_each(|dependency| wanted[dependency.index() - first] = true);
            }
        }
    }

    /// A resource that is planned brings its triggers along. Returns whether any was not wanted yet.
    fn want_action_triggers(&self, order: &[NodeId], first: usize, wanted: &mut [bool]) -> bool {
        let mut has_grown = false;
        for &id in order {
            let Node::ActionTrigger(trigger) = self.nodes[id].node else { continue };
            let site = self.site_of(id);
            let resource = site.node(Node::Resource(site.declared().action_triggers[trigger].resource));
            if wanted[resource.index() - first] {
                has_grown |= !std::mem::replace(&mut wanted[id.index() - first], true);
            }
        }
        has_grown
    }

    /// A root output is planned if it rests on some planned resource, and on no other kind.
    fn want_settled_outputs(&self, root: RootId, order: &[NodeId], wanted: &mut [bool]) {
        const PLANNED: u8 = 1;
        const LEFT_OUT: u8 = 2;
        let first = self.roots[root].nodes.start;
        let mut rests_on = vec![0; order.len()];
        for &id in order {
            let at = id.index() - first;
            rests_on[at] = self.dependencies(id).iter().fold(0, |all, other| all | rests_on[other.index() - first]);
            match self.nodes[id].node {
                Node::Resource(_) => rests_on[at] |= if wanted[at] { PLANNED } else { LEFT_OUT },
                Node::Output(_) if self.site_of(id).caller.is_none() => wanted[at] = rests_on[at] == PLANNED,
                _ => {}
            }
        }
    }

    /// A targeted destroy also takes each object that the state says depends on one that it takes.
    fn want_dependents(&mut self, root: RootId, options: &Options<'a>, wanted: &mut [bool]) {
        let mut dependents = HashMap::<_, Vec<_>>::new();
        let mut pending = Vec::new();
        for node in self.orphan_nodes(root) {
            for &Stored { object, .. } in self.stored(node) {
                pending.extend(options.targets_cover(object.address).then_some((node, object.address)));
                for &dependency in object.dependencies {
                    // The instances of one module have nothing to do with each other.
                    let is_beside = dependency.module == self.orphans[&node].resource.module;
                    let key = (dependency, is_beside.then_some(object.address.module));
                    dependents.entry(key).or_default().push((node, object.address));
                }
            }
        }
        while let Some((node, address)) = pending.pop() {
            wanted[node.index() - self.roots[root].nodes.start] = true;
            self.nodes[node].is_targeted = true;
            self.roots[root].destroy_targets.insert(address);
            let keys = [None, Some(address.module)].map(|module| (self.orphans[&node].resource, module));
            pending.extend(keys.iter().filter_map(|key| dependents.remove(key)).flatten());
        }
    }

    fn check_moves_are_targeted(&mut self, root: RootId, options: &Options<'a>) {
        let moved =
            self.roots[root].stored.iter().filter_map(|stored| Some([*stored.previous?, stored.object.address]));
        let left_out = moved.flatten().filter(|&address| !options.targets_cover(address));
        let mut flags: Vec<_> = left_out
            .map(|address| {
                format!(
                    "--target='{}'",
                    Address { module: address.module, resource: Some((*address.resource, Key::None)) }
                )
            })
            .collect();
        flags.sort();
        flags.dedup();
        if !flags.is_empty() {
            let detail = format!("A plan must cover both ends of every move. Add {}.", flags.join(" "));
            self.roots[root].diagnostics.push(RawDiagnostic::error(
                At::Nowhere,
                Code::MovedObjectsOutsideTargets,
                detail,
            ));
        }
    }
}
