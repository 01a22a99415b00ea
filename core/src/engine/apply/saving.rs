//! Puts into a plan all that applying it needs.

use hashbrown::HashSet;

use crate::address::{InstanceAddress, Mode};
use crate::apply::{Blueprint, ObjectId, Pattern, PlannedChange, Shape};
use crate::arena::Arena;
use crate::engine::{Cohort, Finding, Note, Repetition};
use crate::graph::{NodeId, RootId};
use crate::job::Goal;
use crate::outcome::{Action, Plan, PriorObject};
use crate::provider::Object;
use crate::state::{State, StoredObject, StoredOutput};
use crate::value::Value;

impl Repetition<'_> {
    fn shape(self) -> Option<Shape> {
        Some(match self {
            Repetition::Once => return None,
            Repetition::Disabled => Shape::Count(0),
            Repetition::Count(count) => Shape::Count(count),
            Repetition::ForEach(collection) => Shape::Keys(match collection.as_record() {
                Some(record) => record.keys.iter().map(|&key| key.to_owned()).collect(),
                None => collection.children().iter().filter_map(|key| key.as_str()).map(str::to_owned).collect(),
            }),
            Repetition::Undecided(_) => Shape::Deferred,
        })
    }
}

fn object_id(address: InstanceAddress<'_>, deposed: Option<&str>) -> ObjectId {
    (address.to_string(), deposed.map(str::to_owned))
}

impl<'a> Cohort<'a> {
    /// The blueprint, and the part of the state that planning brought up to date.
    pub(in crate::engine) fn blueprint(
        &self,
        arena: &Arena<'a>,
        root: RootId,
        notes: &[&Note<'a>],
        plan: &Plan<'a>,
    ) -> (Blueprint, State<'a>) {
        let mut blueprint = Blueprint::default();
        for node in self.graph.roots[root].node_ids() {
            let repetitions = [self.resource_result(node).repetitions, self.call_result(node).repetitions];
            blueprint.expansions.extend(repetitions.into_iter().flat_map(|each| self.shapes(node, each)));
        }
        for note in notes {
            if let Finding::ProviderKey(&(address, key)) = note.finding {
                blueprint.provider_keys.insert(address.to_string(), key.to_owned());
            }
        }
        for change in &plan.changes {
            blueprint.imported.extend(change.details.importing.map(|_| change.address.to_string()));
            if change.action != Action::NoOp {
                let (object, after) = (object_id(change.address, change.details.deposed), Pattern::of(change.after));
                blueprint.changes.push(PlannedChange { object, action: change.action, after });
            }
        }
        blueprint.actions.extend(plan.invocations.iter().map(|invocation| invocation.action.to_string()));
        let objects = self.save_objects(arena, root, notes, plan, &mut blueprint);
        blueprint.is_only_bookkeeping = blueprint.changes.is_empty()
            && (self.options.goal != Goal::Plan || plan.outputs.iter().all(|output| !output.after.holds_unknown()));
        let outputs = self.save_outputs(arena, root, plan, &mut blueprint);
        (blueprint, State { objects, outputs, ..State::default() })
    }

    /// How the block at `node` repeats in each instance of its module.
    pub(super) fn shapes(&self, node: NodeId, repetitions: &[Repetition<'a>]) -> impl Iterator<Item = (String, Shape)> {
        let modules = self.instances[self.graph.nodes[node].site];
        modules.iter().zip(repetitions).filter_map(move |(module, repetition)| {
            repetition.shape().map(|shape| (self.graph.name_in(node, module.path), shape))
        })
    }

    fn save_objects(
        &self,
        arena: &Arena<'a>,
        root: RootId,
        notes: &[&Note<'a>],
        plan: &Plan<'a>,
        blueprint: &mut Blueprint,
    ) -> &'a [StoredObject<'a>] {
        let (mut objects, mut is_seen) = (Vec::new(), HashSet::new());
        for note in notes {
            let Finding::Prior(object) = note.finding else { continue };
            let rank = (object.address, object.deposed);
            let listed = plan.prior_objects.binary_search_by_key(&rank, |listed| (listed.address, listed.deposed));
            match listed.map(|found| &plan.prior_objects[found]) {
                _ if !is_seen.insert(rank) => {}
                // The outputs of another root's plan, which are read for real once that is applied.
                _ if object.value.holds_unknown() => {
                    let (object, after) = (object_id(rank.0, None), Pattern::of(object.value));
                    blueprint.changes.push(PlannedChange { object, action: Action::Read, after });
                }
                Ok(object) => objects.push(blueprint.keyed(arena, self.refreshed(arena, root, note.node, object))),
                Err(_) => blueprint.gone.push(object_id(rank.0, rank.1)),
            }
        }
        let empties_state = self.options.goal == Goal::Destroy && self.options.targets.is_empty();
        let read = objects.iter().filter(|object| empties_state && object.address.resource.mode == Mode::Data);
        blueprint.gone.extend(read.map(|object| object_id(object.address, None)));
        for stored in self.graph.roots[root].stored {
            let address = stored.object.address;
            let is_seen = is_seen.contains(&stored.rank());
            // An object that no provider has converted cannot go to another type.
            let previous =
                stored.previous.filter(|from| is_seen || from.resource.type_name == address.resource.type_name);
            blueprint.moved.extend(previous.map(|previous| (previous.to_string(), address.to_string())));
            let is_dropped = || self.options.targets.is_empty() && self.has_instance(root, address) == Some(false);
            if address.resource.mode == Mode::Data && !is_seen && (empties_state || is_dropped()) {
                blueprint.gone.push(object_id(address, None));
            }
        }
        blueprint.moved.dedup();
        arena.slice(&objects)
    }

    fn refreshed(&self, arena: &Arena<'a>, root: RootId, node: NodeId, prior: &PriorObject<'a>) -> StoredObject<'a> {
        let PriorObject { address, deposed, value, identity, private, tainted, dependencies, .. } = *prior;
        let object = Object { value, identity, private };
        let record = self.graph.record(arena, (node, prior.resource_type.schema), address, object, dependencies);
        let is_configured =
            deposed.is_none() && self.options.goal != Goal::Destroy && self.has_instance(root, address) == Some(true);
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
    fn save_outputs(
        &self,
        arena: &Arena<'a>,
        root: RootId,
        plan: &Plan<'a>,
        blueprint: &mut Blueprint,
    ) -> &'a [StoredOutput<'a>] {
        if self.options.goal == Goal::Destroy && self.options.targets.is_empty() {
            // The refresh before a destroy drops an output that has become null, so no change deletes it.
            let declared =
                self.graph.roots[root].job.tree.module.declared.outputs.rows.iter().map(|output| output.name);
            let dropped = declared.filter(|name| plan.outputs.binary_search_by_key(name, |it| it.name).is_err());
            blueprint.gone_outputs.extend(dropped.map(str::to_owned));
        }
        for output in &plan.outputs {
            if output.action == Action::Delete || output.after.is_null() && blueprint.is_only_bookkeeping {
                blueprint.gone_outputs.push(output.name.to_owned());
            } else {
                blueprint.outputs.insert(output.name.to_owned(), Pattern::of(output.after));
            }
        }
        let settled = plan
            .prior_outputs
            .iter()
            .filter(|output| blueprint.is_only_bookkeeping && blueprint.outputs.contains_key(output.0));
        // As in Terraform, a refresh stores an output that it cannot know as null.
        let unknown =
            plan.outputs.iter().filter(|it| self.options.goal == Goal::RefreshOnly && it.after.holds_unknown());
        let outputs = settled.copied().chain(unknown.map(|output| (output.name, Value::NULL, output.sensitive)));
        arena
            .slice(&outputs.map(|(name, value, sensitive)| StoredOutput { name, value, sensitive }).collect::<Vec<_>>())
    }
}
