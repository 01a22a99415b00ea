//! Puts into a plan all that applying it needs.

use hashbrown::HashSet;

use super::Gatherer;
use crate::address::{InstanceAddress, Mode};
use crate::apply::{InstanceKeys, ObjectId, Pattern, PlannedChange, SavedChanges};
use crate::graph::NodeId;
use crate::outcome::{Action, Plan, PriorObject};
use crate::provider::Object;
use crate::results::{Finding, Repetition, Results};
use crate::state::{State, StoredObject, StoredOutput};
use crate::value::Value;

impl Repetition<'_> {
    fn keys(self) -> Option<InstanceKeys> {
        Some(match self {
            Repetition::Once => return None,
            Repetition::Disabled => InstanceKeys::Count(0),
            Repetition::Count(count) => InstanceKeys::Count(count),
            Repetition::ForEach(collection) => InstanceKeys::Keys(match collection.as_record() {
                Some(record) => record.keys.iter().map(|&key| key.to_owned()).collect(),
                None => collection.children().iter().filter_map(|key| key.as_str()).map(str::to_owned).collect(),
            }),
            Repetition::Undecided(_) => InstanceKeys::Deferred,
        })
    }
}

/// How the block at `node` repeats in each instance of its module.
pub(in crate::engine) fn instance_keys<'a>(
    results: &Results<'a>,
    node: NodeId,
    repetitions: &[Repetition<'a>],
) -> impl Iterator<Item = (String, InstanceKeys)> {
    results.modules_of(node).iter().zip(repetitions).filter_map(move |(module, repetition)| {
        repetition.keys().map(|keys| (results.graph.name_in(node, module.path), keys))
    })
}

fn object_id(address: InstanceAddress<'_>, deposed: Option<&str>) -> ObjectId {
    (address.to_string(), deposed.map(str::to_owned))
}

impl<'a> Gatherer<'_, 'a> {
    /// What applying needs, and the part of the state that planning brought up to date.
    pub(super) fn save(&self, plan: &Plan<'a>) -> (SavedChanges, State<'a>) {
        let mut saved = SavedChanges::default();
        for node in self.graph.roots[self.root].node_ids() {
            let repetitions = [self.results.resource(node).repetitions, self.results.call(node).repetitions];
            saved.expansions.extend(repetitions.into_iter().flat_map(|each| instance_keys(self.results, node, each)));
        }
        for note in &self.notes {
            if let Finding::ProviderKey(&(address, key)) = note.finding {
                saved.provider_keys.insert(address.to_string(), key.to_owned());
            }
        }
        for change in plan.changes.iter() {
            saved.imported.extend(change.details.importing.map(|_| change.address.to_string()));
            if change.action != Action::NoOp {
                let object = object_id(change.address, change.details.deposed);
                let after = Pattern::of(change.after);
                saved.changes.push(PlannedChange { object, action: change.action, after });
            }
        }
        saved.actions.extend(plan.invocations.iter().map(|invocation| invocation.action.to_string()));
        let objects = self.save_objects(plan, &mut saved);
        saved.is_only_bookkeeping = saved.changes.is_empty()
            && (!self.mode.plans_configuration() || plan.outputs.iter().all(|output| !output.after.holds_unknown()));
        let outputs = self.save_outputs(plan, &mut saved);
        (saved, State { objects, outputs, ..State::default() })
    }

    fn save_objects(&self, plan: &Plan<'a>, saved: &mut SavedChanges) -> &'a [StoredObject<'a>] {
        let mut objects = Vec::new();
        let mut is_seen = HashSet::new();
        for note in &self.notes {
            let Finding::Prior(object) = note.finding else { continue };
            let rank = (object.address, object.deposed);
            let listed = plan.prior_objects.binary_search_by_key(&rank, |listed| (listed.address, listed.deposed));
            match listed.map(|found| &plan.prior_objects[found]) {
                _ if !is_seen.insert(rank) => {}
                // The outputs of another root's plan, which are read for real once that is applied.
                _ if object.value.holds_unknown() => {
                    let after = Pattern::of(object.value);
                    let object = object_id(rank.0, None);
                    saved.changes.push(PlannedChange { object, action: Action::Read, after });
                }
                Ok(object) => objects.push(saved.keyed(&self.arena, self.refreshed(note.node, object))),
                Err(_) => saved.gone.push(object_id(rank.0, rank.1)),
            }
        }
        let empties_state = self.mode.destroys_everything() && self.options.targets.is_empty();
        let read = objects.iter().filter(|object| empties_state && object.address.resource.mode == Mode::Data);
        saved.gone.extend(read.map(|object| object_id(object.address, None)));
        for stored in self.graph.roots[self.root].stored {
            let address = stored.object.address;
            let is_seen = is_seen.contains(&stored.rank());
            // An object that no provider has converted cannot go to another type.
            let previous =
                stored.previous.filter(|from| is_seen || from.resource.type_name == address.resource.type_name);
            saved.moved.extend(previous.map(|previous| (previous.to_string(), address.to_string())));
            let is_dropped =
                || self.options.targets.is_empty() && self.results.has_instance(self.root, address) == Some(false);
            if address.resource.mode == Mode::Data && !is_seen && (empties_state || is_dropped()) {
                saved.gone.push(object_id(address, None));
            }
        }
        saved.moved.dedup();
        self.arena.slice(&objects)
    }

    fn refreshed(&self, node: NodeId, prior: &PriorObject<'a>) -> StoredObject<'a> {
        let PriorObject { address, deposed, value, identity, private, tainted, dependencies, .. } = *prior;
        let object = Object { value, identity, private };
        let record = self.graph.record(&self.arena, (node, prior.resource_type.schema), address, object, dependencies);
        let is_configured = deposed.is_none()
            && !self.mode.destroys_everything()
            && self.results.has_instance(self.root, address) == Some(true);
        // An object on its way out goes by the setting that it was last applied with.
        let create_before_destroy = match is_configured {
            true => record.create_before_destroy && address.resource.mode == Mode::Managed,
            false => {
                let stored = self.graph.stored(node);
                let found = stored.binary_search_by(|stored| stored.rank().cmp(&(address, deposed)));
                found.is_ok_and(|found| stored[found].object.create_before_destroy)
            }
        };
        StoredObject { deposed, tainted, create_before_destroy, ..record }
    }

    /// With any change, an output is stored only when applying reaches it.
    fn save_outputs(&self, plan: &Plan<'a>, saved: &mut SavedChanges) -> &'a [StoredOutput<'a>] {
        if self.mode.destroys_everything() && self.options.targets.is_empty() {
            // The refresh before a destroy drops an output that has become null, so no change deletes it.
            let declared =
                self.graph.roots[self.root].job.tree.module.declared.outputs.rows.iter().map(|output| output.name);
            let dropped = declared.filter(|name| plan.outputs.binary_search_by_key(name, |it| it.name).is_err());
            saved.gone_outputs.extend(dropped.map(str::to_owned));
        }
        for output in &plan.outputs {
            if output.action == Action::Delete || output.after.is_null() && saved.is_only_bookkeeping {
                saved.gone_outputs.push(output.name.to_owned());
            } else {
                saved.outputs.insert(output.name.to_owned(), Pattern::of(output.after));
            }
        }
        let settled = plan
            .prior_outputs
            .iter()
            .filter(|output| saved.is_only_bookkeeping && saved.outputs.contains_key(output.0));
        // As in Terraform, a refresh stores an output that it cannot know as null.
        let unknown = plan.outputs.iter().filter(|it| self.mode.only_updates_state() && it.after.holds_unknown());
        let outputs = settled.copied().chain(unknown.map(|output| (output.name, Value::NULL, output.sensitive)));
        self.arena
            .slice(&outputs.map(|(name, value, sensitive)| StoredOutput { name, value, sensitive }).collect::<Vec<_>>())
    }
}
