//! What `expand` knows of a resource whose provider it does not start.

use smallvec::SmallVec;

use crate::address::Mode;
use crate::engine::chunk::Chunk;
use crate::ir::ResourceId;
use crate::value::{Cause, Marks, Refinement, Type, Unknown, Value};

const ID: Value<'static> = Value::Unknown(&Unknown::of(&Type::String));

impl<'a> Chunk<'_, 'a> {
    /// Configured arguments keep their values, `id` is unknown until apply, and only the provider knows the rest.
    pub(super) fn without_provider(&self, lane: usize, id: ResourceId, config: Value<'a>) -> Value<'a> {
        let resource = self.module.declared.resources.at(id);
        let schema = self.site(lane).bindings[id].typed.map(|(_, schema)| &schema.block);
        if resource.name.mode != Mode::Managed {
            let is_waiting =
                || !self.cohort.awaited_by(self.lanes[lane].node, self.lanes[lane].instance as usize).is_empty();
            let value = match schema {
                Some(_) => self.unread(lane, id, config, is_waiting()),
                None => self.open_object(lane, Cause::Data, Value::EMPTY_OBJECT),
            };
            return self.arena.mark(value, Marks::EPHEMERAL.when(resource.name.mode == Mode::Ephemeral));
        }
        let is_imported = self.import_for(lane, self.address(lane, resource)).is_some();
        let new_id = || self.born(lane, if is_imported { Cause::Schema } else { Cause::Apply }, "id", ID);
        // A provider may fill in an argument that is null, and may rewrite nested blocks.
        let configured = |name: &str| {
            let value = config.bare().as_record()?.get(name).filter(|value| !value.is_null())?;
            resource.body.attribute(name).is_some_and(|attribute| attribute.as_blocks.is_none()).then_some(value)
        };
        let Some(schema) = schema else {
            let names = resource.body.attributes.iter().map(|attribute| attribute.name);
            let mut entries: SmallVec<[_; 32]> = SmallVec::from_elem(("id", new_id()), 1);
            entries.extend(names.filter_map(|name| Some((name, configured(name)?))));
            return self.open_object(lane, Cause::Schema, self.arena.object_from(&mut entries));
        };
        let values = schema.fields.iter().map(|field| match configured(field.name) {
            _ if field.flags.write_only => Value::Null(field.ty),
            Some(value) if field.nested().is_none() => value,
            _ if field.name == "id" && *field.ty == Type::String => new_id(),
            _ => self.born(lane, Cause::Schema, field.name, self.arena.unknown(field.ty)),
        });
        let keys = config.bare().as_record().map_or(&[][..], |record| record.keys);
        schema.mark_sensitive(self.arena, self.arena.object(keys, self.arena.collect(values)))
    }

    /// An object of which only the attributes in `known` can be read.
    fn open_object(&self, lane: usize, cause: Cause, known: Value<'a>) -> Value<'a> {
        let refinement = known.as_record().map_or(Refinement::None, Refinement::Attributes);
        let unknown = self.arena.alloc(Unknown { refinement, ..Unknown::of(&Type::Any).not_null() });
        self.born(lane, cause, "", Value::Unknown(unknown))
    }
}
