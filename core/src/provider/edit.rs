//! Rewrites of a value that its schema directs. Each returns the handle it was given if nothing changes.

use super::{BlockSchema, Field, FieldKind, Nested, Nesting};
use crate::arena::Arena;
use crate::value::{Marks, Type, Value};

impl<'a> BlockSchema<'a> {
    /// The value of a block with nothing in it.
    pub fn empty_value(&self, arena: &Arena<'a>) -> Value<'a> {
        self.object_of(arena, |field| field.empty_value(arena))
    }

    /// Mends a reply from the old SDK, in which a collection of blocks may be null or unknown.
    pub(crate) fn normalize_blocks(&self, arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
        self.edit_fields(arena, value, |field, value| match (field.kind, value) {
            (FieldKind::Block(nested), _) if nested.nesting == Nesting::Map || nested.block.ty.holds_any() => value,
            (FieldKind::Block(nested), Value::Null(_)) if nested.nesting != Nesting::Single => field.empty_value(arena),
            (FieldKind::Block(_), Value::Unknown(_)) => field.unknown_stub(arena),
            (FieldKind::Block(nested), _) => {
                nested.edit_objects(arena, value, |_, object| nested.block.normalize_blocks(arena, object))
            }
            _ => value,
        })
    }

    /// `prior` as a configuration could have written it: null wherever only the provider may set a value.
    pub(crate) fn without_computed(&self, arena: &Arena<'a>, prior: Value<'a>) -> Value<'a> {
        self.edit_fields(arena, prior, |field, value| match field.nested() {
            _ if field.flags.computed && !field.flags.optional => nulled(field, value),
            Some(nested) => nested.edit_objects(arena, value, |_, object| nested.block.without_computed(arena, object)),
            None => value,
        })
    }

    /// Nulls the write-only attributes of a value that may be marked. They lose their marks too.
    pub(crate) fn without_write_only(&self, arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
        if !self.has_write_only {
            return value;
        }
        self.edit_fields(arena, value, |field, value| match field.nested() {
            _ if field.flags.write_only => nulled(field, value),
            Some(nested) => {
                nested.edit_objects(arena, value, |_, object| nested.block.without_write_only(arena, object))
            }
            None => value,
        })
    }

    /// Marks the sensitive attributes, null or not, of a value that may be marked already.
    pub(crate) fn mark_sensitive(&self, arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
        if !self.has_sensitive {
            return value;
        }
        self.edit_fields(arena, value, |field, value| match field.nested() {
            _ if field.flags.sensitive => arena.mark(value, Marks::SENSITIVE),
            Some(nested) => nested.edit_objects(arena, value, |_, object| nested.block.mark_sensitive(arena, object)),
            None => value,
        })
    }

    fn edit_fields(
        &self,
        arena: &Arena<'a>,
        object: Value<'a>,
        mut edit: impl FnMut(&Field<'a>, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        edit_children(arena, object, |index, value| self.fields.get(index).map_or(value, |field| edit(field, value)))
    }

    fn object_of(&self, arena: &Arena<'a>, value_of: impl Fn(&Field<'a>) -> Value<'a>) -> Value<'a> {
        let keys = if let Type::Object(object) = self.ty { object.keys } else { &[] };
        arena.object(keys, arena.collect(self.fields.iter().map(value_of)))
    }
}

impl<'a> Field<'a> {
    /// The field's value when the configuration leaves it out.
    pub fn empty_value(&self, arena: &Arena<'a>) -> Value<'a> {
        let FieldKind::Block(Nested { nesting, block, .. }) = self.kind else { return Value::Null(self.ty) };
        match nesting {
            Nesting::Single => Value::Null(self.ty),
            Nesting::Group => block.empty_value(arena),
            Nesting::List if block.ty.holds_any() => Value::EMPTY_TUPLE,
            Nesting::List => arena.list(block.ty, &[]),
            Nesting::Map if block.ty.holds_any() => Value::EMPTY_OBJECT,
            Nesting::Map => arena.map(block.ty, &[], &[]),
            Nesting::Set => arena.set(block.ty, &[]),
        }
    }

    /// Stands for an unknown, which a block may not be, with one block of unknown attributes.
    fn unknown_stub(&self, arena: &Arena<'a>) -> Value<'a> {
        let FieldKind::Block(Nested { nesting, block, .. }) = self.kind else { return arena.unknown(self.ty) };
        let stub = block.object_of(arena, |field| field.unknown_stub(arena));
        match nesting {
            Nesting::Single | Nesting::Group => stub,
            Nesting::List => arena.list(block.ty, arena.slice(&[stub])),
            Nesting::Set => arena.set(block.ty, &[stub]),
            Nesting::Map => arena.map(block.ty, &[], &[]),
        }
    }
}

impl<'a> Nested<'a> {
    pub(super) fn is_one_object(&self) -> bool {
        matches!(self.nesting, Nesting::Single | Nesting::Group)
    }

    /// Edits each object in the value of a nested field, given its position.
    pub(super) fn edit_objects(
        &self,
        arena: &Arena<'a>,
        value: Value<'a>,
        mut edit: impl FnMut(usize, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        if self.is_one_object() { edit(0, value) } else { edit_children(arena, value, edit) }
    }
}

/// Edits each child of `value`, which may be marked, and allocates only if one of them changes.
pub(super) fn edit_children<'a>(
    arena: &Arena<'a>,
    value: Value<'a>,
    mut edit: impl FnMut(usize, Value<'a>) -> Value<'a>,
) -> Value<'a> {
    let (bare, marks) = value.unmark();
    let children = bare.children();
    let mut copy = None;
    for (index, &child) in children.iter().enumerate() {
        let edited = edit(index, child);
        if !edited.is_same_handle(child) {
            copy.get_or_insert_with(|| arena.slice(children))[index] = edited;
        }
    }
    match (copy, bare) {
        (None, _) => value,
        (Some(items), Value::Set(set)) => arena.mark(arena.set(set.element, items), marks),
        (Some(children), _) => arena.mark(arena.with_children(bare, children), marks),
    }
}

fn nulled<'a>(field: &Field<'a>, value: Value<'a>) -> Value<'a> {
    if let Value::Null(_) = value { value } else { Value::Null(field.ty) }
}
