//! A plan's changes, kept as the resource nodes made them.
//!
//! A batch holds once what its instances share, and borrows the node's own results. So a change takes no memory of its
//! own, and the two commonest kinds share all the rest too.

use super::{Action, Change, ChangeDetails, Reason, ResourceType};
use crate::address::{InstanceAddress, Key, ModulePath, ResourceName};
use crate::arena::Arena;
use crate::value::Value;

/// In address order, deposed objects after the current one.
#[derive(Debug, Default)]
pub struct Changes<'a> {
    batches: Vec<ChangeBatch<'a>>,
}

/// Some neighbouring changes of one resource in one module instance.
#[derive(Clone, Copy, Debug)]
pub struct ChangeBatch<'a> {
    pub module: ModulePath<'a>,
    pub resource: &'a ResourceName<'a>,
    pub resource_type: ResourceType<'a>,
    /// Never empty, and each has a change.
    pub instances: &'a [Instance<'a>],
}

/// A resource instance, as its node left it.
#[derive(Clone, Copy, Debug)]
pub struct Instance<'a> {
    pub key: Key<'a>,
    /// What it reads as, which is also what its change leaves.
    pub value: Value<'a>,
    pub change: Option<&'a Transition<'a>>,
}

/// The part of a [`Change`] that neither its batch nor its instance has.
#[derive(Clone, Copy, Debug)]
pub struct Transition<'a> {
    pub action: Action,
    pub reason: Option<Reason>,
    /// `None` where the action implies it: a no-op starts from the instance's value, and any other from nothing.
    pub before: Option<Value<'a>>,
    pub details: &'a ChangeDetails<'a>,
}

impl<'a> Transition<'a> {
    pub(crate) const CREATION: &'static Transition<'static> = &Transition::plain(Action::Create);
    pub(crate) const NO_OP: &'static Transition<'static> = &Transition::plain(Action::NoOp);

    const fn plain(action: Action) -> Self {
        Self { action, reason: None, before: None, details: &ChangeDetails::NONE }
    }
}

impl<'a> ChangeBatch<'a> {
    /// A batch of `change` alone.
    fn of(arena: &Arena<'a>, change: Change<'a>) -> Self {
        let Change { address, resource_type, action, reason, before, after, details } = change;
        let transition = arena.alloc(Transition { action, reason, before: Some(before), details });
        let instances = arena.alloc([Instance { key: address.key, value: after, change: Some(transition) }]);
        Self { module: address.module, resource: address.resource, resource_type, instances }
    }

    #[inline]
    pub fn address(&self, instance: &Instance<'a>) -> InstanceAddress<'a> {
        InstanceAddress { module: self.module, resource: self.resource, key: instance.key }
    }

    /// The change of one of its `instances`.
    #[inline]
    pub fn change(&self, instance: &Instance<'a>) -> Change<'a> {
        let Transition { action, reason, before, details } = *instance.change.unwrap_or(Transition::NO_OP);
        let implied =
            || if action == Action::NoOp { instance.value } else { Value::Null(self.resource_type.schema.block.ty) };
        Change {
            address: self.address(instance),
            resource_type: self.resource_type,
            action,
            reason,
            before: before.unwrap_or_else(implied),
            after: instance.value,
            details,
        }
    }

    #[inline]
    pub fn changes(self) -> impl Iterator<Item = Change<'a>> + Clone {
        self.instances.iter().map(move |instance| self.change(instance))
    }

    fn first_rank(&self) -> (InstanceAddress<'a>, Option<&'a str>) {
        let first = self.change(&self.instances[0]);
        (first.address, first.details.deposed)
    }
}

impl<'a> Changes<'a> {
    /// Adds those of a batch's instances that have a change. They come after all the others.
    pub(crate) fn push(&mut self, batch: ChangeBatch<'a>) {
        let runs = batch.instances.split(|instance| instance.change.is_none()).filter(|run| !run.is_empty());
        self.batches.extend(runs.map(|instances| ChangeBatch { instances, ..batch }));
    }

    /// Puts each of `others` in its place.
    pub fn merge(&mut self, arena: &Arena<'a>, others: impl IntoIterator<Item = Change<'a>>) {
        let mut others: Vec<_> = others.into_iter().map(|change| ChangeBatch::of(arena, change)).collect();
        if others.is_empty() {
            return;
        }
        others.sort_by_key(ChangeBatch::first_rank);
        let mut others = others.into_iter().peekable();
        for mut batch in std::mem::take(&mut self.batches) {
            let last = batch.address(&batch.instances[batch.instances.len() - 1]);
            while let Some(other) = others.next_if(|other| other.first_rank().0 < last) {
                let (address, _) = other.first_rank();
                let (before, after) =
                    batch.instances.split_at(batch.instances.partition_point(|it| batch.address(it) <= address));
                self.push(ChangeBatch { instances: before, ..batch });
                self.batches.push(other);
                batch.instances = after;
            }
            self.batches.push(batch);
        }
        self.batches.extend(others);
    }

    pub fn batches(&self) -> &[ChangeBatch<'a>] {
        &self.batches
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Change<'a>> + Clone {
        self.batches.iter().flat_map(|batch| batch.changes())
    }

    pub fn count(&self) -> usize {
        self.batches.iter().map(|batch| batch.instances.len()).sum()
    }

    /// The first change at `address`, which is that of its current object if it has one.
    pub fn at(&self, address: InstanceAddress<'a>) -> Option<Change<'a>> {
        let ends_before =
            |batch: &ChangeBatch<'a>| batch.instances.last().is_some_and(|it| batch.address(it) < address);
        let batch = self.batches.get(self.batches.partition_point(ends_before))?;
        let found = batch.instances.binary_search_by(|instance| batch.address(instance).cmp(&address)).ok()?;
        Some(batch.change(&batch.instances[found]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::Mode;
    use crate::arena::Arenas;
    use crate::provider::{BlockSchema, ResourceSchema};

    #[test]
    fn merged_changes_are_in_order_and_can_be_found() {
        let arenas = Arenas::default();
        let arena = &arenas.lend();
        let schema = arena.alloc(ResourceSchema { version: 0, block: BlockSchema::new(arena, &[]), identity: None });
        let resource_type = ResourceType { provider: "", schema };
        let resources =
            ["a", "b", "c"].map(|name| arena.alloc(ResourceName { mode: Mode::Managed, type_name: "t", name }));
        let rank = |change: &Change<'_>| format!("{} {:?} {:?}", change.address, change.details.deposed, change.action);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut changes = Changes::default();
            let mut others = Vec::new();
            for resource in resources {
                let instance = |index| Instance {
                    key: Key::Index(index),
                    value: Value::NULL,
                    change: rng.bool().then_some(Transition::CREATION),
                };
                let instances = arena.slice(&(0..6).map(instance).collect::<Vec<_>>());
                let batch = ChangeBatch { module: &[], resource, resource_type, instances };
                changes.push(batch);
                for instance in batch.instances {
                    let deposed = [None, Some("1"), Some("2")].into_iter().skip(instance.change.is_some().into());
                    others.extend(deposed.filter(|_| rng.u8(..4) == 0).map(|deposed| Change {
                        action: Action::Delete,
                        details: arena.alloc(ChangeDetails { deposed, ..ChangeDetails::NONE }),
                        ..batch.change(instance)
                    }));
                }
            }
            let mut expected: Vec<_> = changes.iter().chain(others.iter().copied()).collect();
            expected.sort_by_key(|change| (change.address, change.details.deposed));
            rng.shuffle(&mut others);
            changes.merge(arena, others);
            assert_eq!(Vec::from_iter(changes.iter().map(|it| rank(&it))), Vec::from_iter(expected.iter().map(rank)));
            for (resource, index) in resources.into_iter().flat_map(|resource| (0..7).map(move |at| (resource, at))) {
                let address = InstanceAddress { module: &[], resource, key: Key::Index(index) };
                let first = expected.iter().find(|change| change.address == address);
                assert_eq!(changes.at(address).as_ref().map(rank), first.map(rank));
            }
        }
    }
}
