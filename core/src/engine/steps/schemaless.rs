//! What `expand` knows of a resource whose provider it does not start.

use smallvec::SmallVec;

use super::resource::marks_of;
use super::{ResourceInstance, data};
use crate::address::Mode;
use crate::engine::lane::LaneContext;
use crate::value::{Cause, Refinement, Type, Unknown, Value};

const ID: Value<'static> = Value::Unknown(&Unknown::of(&Type::String));

/// Configured arguments keep their values, `id` is unknown until apply, and only the provider knows the rest.
pub(super) fn value<'a>(instance: &ResourceInstance<'_, 'a>, config: Value<'a>) -> Value<'a> {
    let ResourceInstance { lane, resource, .. } = *instance;
    let arena = lane.arena();
    if resource.name.mode != Mode::Managed {
        let value = match instance.schema() {
            Some(_) => data::unread(instance, config, instance.awaits_changes()),
            None => open_object(lane, Cause::Data, Value::EMPTY_OBJECT),
        };
        return arena.mark(value, marks_of(resource));
    }
    let is_imported = instance.import().is_some();
    let new_id = || lane.born(if is_imported { Cause::Schema } else { Cause::Apply }, "id", ID);
    // A provider may fill in an argument that is null, and may rewrite nested blocks.
    let Some(schema) = instance.schema() else {
        // With no schema, blocks were decoded as null.
        let mut entries: SmallVec<[_; 32]> = SmallVec::from_elem(("id", new_id()), 1);
        entries.extend(config.bare().as_record().iter().flat_map(|it| it.entries()).filter(|it| !it.1.is_null()));
        return open_object(lane, Cause::Schema, arena.object_from(&mut entries));
    };
    let configured = |name: &str| {
        let value = config.bare().as_record()?.get(name).filter(|value| !value.is_null())?;
        resource.body.attribute(name).is_some_and(|attribute| attribute.as_blocks.is_none()).then_some(value)
    };
    let values = schema.fields.iter().map(|field| match configured(field.name) {
        _ if field.flags.write_only => Value::Null(field.ty),
        Some(value) if field.nested().is_none() => value,
        _ if field.name == "id" && *field.ty == Type::String => new_id(),
        _ => lane.born(Cause::Schema, field.name, arena.unknown(field.ty)),
    });
    let keys = config.bare().as_record().map_or(&[][..], |record| record.keys);
    schema.mark_sensitive(arena, arena.object(keys, arena.collect(values)))
}

/// An object of which only the attributes in `known` can be read.
fn open_object<'a>(lane: LaneContext<'_, 'a>, cause: Cause, known: Value<'a>) -> Value<'a> {
    let refinement = known.as_record().map_or(Refinement::None, Refinement::Attributes);
    let unknown = lane.arena().alloc(Unknown { refinement, ..Unknown::of(&Type::Any).not_null() });
    lane.born(cause, "", Value::Unknown(unknown))
}
