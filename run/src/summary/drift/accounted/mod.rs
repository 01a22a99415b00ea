//! Differences that the root's other objects, or its configuration, account for. They are no drift.
//!
//! A role lists the policies that attachments have given it, so its state is out of date from the first apply. A policy
//! that is attached by hand shows in the same list. To tell the two apart, each rule here asks for evidence in values
//! and schemas, and none knows a resource type. Without evidence a difference is drift, since hiding real drift is
//! worse than reporting false drift.

mod members;
mod neighbours;
#[cfg(test)]
mod tests;
mod views;

use std::cell::OnceCell;

use tfwave_core::arena::Arena;
use tfwave_core::outcome::{Change, Plan};
use tfwave_core::value::Value;

use self::neighbours::{Neighbour, Objects};
use super::compare::{Difference, are_alike, differences, part_at};

pub struct Accounts<'p, 'a> {
    arena: &'p Arena<'a>,
    plan: &'p Plan<'a>,
    /// Most roots have no difference, and never need it.
    objects: OnceCell<Objects<'a>>,
}

impl<'p, 'a> Accounts<'p, 'a> {
    pub fn new(arena: &'p Arena<'a>, plan: &'p Plan<'a>) -> Self {
        Self { arena, plan, objects: OnceCell::new() }
    }

    /// The differences that `refresh` found, and that nothing accounts for.
    pub fn unexplained(&self, refresh: &Change<'a>) -> Vec<Difference<'a>> {
        let mut left = differences(self.arena, refresh.before, refresh.after);
        left.retain(|difference| !views::is_only_regrouped(refresh, difference));
        if !left.is_empty() {
            let objects = self.objects.get_or_init(|| Objects::of(self.arena, self.plan));
            let neighbours = objects.that_name(refresh.address);
            left.retain(|difference| !self.is_their_doing(objects, &neighbours, refresh, difference));
        }
        left
    }

    fn is_their_doing(
        &self,
        objects: &Objects<'a>,
        neighbours: &[Neighbour<'_, 'a>],
        refresh: &Change<'a>,
        difference: &Difference<'a>,
    ) -> bool {
        let name = difference.path.first().and_then(|step| step.name());
        let Some(field) = name.and_then(|name| refresh.resource_type.schema.block.field(name)) else { return false };
        if neighbours.iter().any(|neighbour| self.stands_for(neighbour, field.name)) {
            return true;
        }
        let pair = difference.pair.map(|value| Some(self.arena.unmark_deep(value)));
        match (&difference.path[1..], pair.before, pair.after) {
            ([], ..) if pair.both(|value| value.as_items().is_some()) => {
                members::are_accounted_for(objects, neighbours, field, pair, self.is_kept(refresh, difference))
            }
            // A value that the provider fills in from another object, as an instance's address from an elastic IP.
            ([], _, Some(value @ Value::Str(text))) if field.flags.computed && !text.is_empty() => {
                let holds = |object: Value<'a>| object.children().iter().any(|&own| are_alike(Some(own), Some(value)));
                neighbours.iter().any(|neighbour| neighbour.object.always(holds))
            }
            // How many objects are attached.
            ([], _, Some(Value::Int(count @ 1..))) if !field.flags.optional && field.name.ends_with("count") => {
                field.flags.computed && neighbours.iter().filter(|it| it.is_attached()).count() as i64 == count
            }
            // An entry of a map that is an object of its own, as a tag can be.
            ([step], _, Some(value @ Value::Str(_))) => step.name().is_some_and(|key| {
                let is_entry = |object: Value<'a>| {
                    let argument = |name| object.as_record()?.get(name);
                    argument("key").and_then(Value::as_str) == Some(key) && are_alike(argument("value"), Some(value))
                };
                neighbours.iter().any(|neighbour| neighbour.object.always(is_entry))
            }),
            _ => false,
        }
    }

    /// Whether the plan leaves the value as it was found, as it does one that the configuration does not set.
    fn is_kept(&self, refresh: &Change<'a>, difference: &Difference<'a>) -> bool {
        let planned = self.plan.changes.at(refresh.address);
        planned.is_some_and(|planned| are_alike(part_at(planned.after, &difference.path).0, difference.pair.after))
    }

    /// Whether `neighbour` is that attribute of the very same remote object, as `aws_s3_bucket_versioning` is the
    /// `versioning` of a bucket with the same ID. A change by hand then shows in the neighbour.
    fn stands_for(&self, neighbour: &Neighbour<'_, 'a>, attribute: &str) -> bool {
        let Neighbour { object, named, .. } = neighbour;
        let aspect = object.type_name().strip_prefix(named.type_name()).and_then(|rest| rest.strip_prefix('_'));
        aspect.is_some_and(|aspect| aspect.split('_').next() == attribute.split('_').next())
            && object.text("id").is_some_and(|id| named.text("id") == Some(id))
            && object.real.is_some_and(|real| differences(self.arena, object.stored, real).is_empty())
    }
}
