//! Struct columns: objects of one shape, kept as a column for each attribute.
//!
//! Reading an attribute, merging, and planning a creation all use the attributes as they are. Anything else that asks
//! for one lane's object has the objects of all the lanes built at once.

use std::cell::{Cell, OnceCell};
use std::fmt;

use bumpalo::Bump;

use super::Lanes;
use crate::arena::Arena;
use crate::value::{Contents, Record, Shape, Value, same_shape};

pub(crate) struct StructColumn<'s, 'a> {
    arena: &'s Arena<'a>,
    pub shape: Shape<'a>,
    pub fields: &'s [Lanes<'s, 'a>],
    /// For each lane, whether its object holds an unknown or a mark, and how large it is.
    pub contents: &'s [Contents],
    objects: OnceCell<&'a [Record<'a>]>,
    /// The last shape that was found equal to its own.
    twin: Cell<Shape<'a>>,
}

impl<'s, 'a> StructColumn<'s, 'a> {
    /// `fields` are in the order of `shape`.
    pub fn new(
        arena: &'s Arena<'a>,
        scratch: &'s Bump,
        shape: Shape<'a>,
        fields: &'s [Lanes<'s, 'a>],
        len: usize,
    ) -> &'s Self {
        let is_uniform = |field: &&Lanes<'_, '_>| matches!(field, Lanes::Same(_));
        let uniform = fields.iter().filter(is_uniform).fold(Contents::LEAF, |all, field| all.with(field.contents(0)));
        let contents = scratch.alloc_slice_fill_copy(len, uniform);
        for field in fields.iter().filter(|field| !is_uniform(field)) {
            match field {
                Lanes::Struct(inner) => {
                    contents.iter_mut().zip(inner.contents).for_each(|(all, &own)| *all = all.with(own));
                }
                _ => field.zip_into(contents.iter_mut(), |all, value| *all = all.with(value.contents())),
            }
        }
        scratch.alloc(Self { arena, shape, fields, contents, objects: OnceCell::new(), twin: Cell::new(shape) })
    }

    /// Not inlined, which keeps [`Lanes::get`] small.
    #[inline(never)]
    pub fn object(&self, lane: usize) -> Value<'a> {
        Value::Object(&self.objects.get_or_init(|| self.build_objects())[lane])
    }

    #[inline]
    pub fn has_shape(&self, shape: Shape<'a>) -> bool {
        let is_same = same_shape(self.twin.get(), shape);
        if is_same {
            self.twin.set(shape);
        }
        is_same
    }

    /// The attributes of one lane, which the caller may change.
    #[inline]
    pub fn attributes(&self, lane: usize) -> &'a mut [Value<'a>] {
        self.arena.collect(self.fields.iter().map(|field| field.get(lane)))
    }

    #[cold]
    fn build_objects(&self) -> &'a [Record<'a>] {
        let width = self.fields.len();
        let rows = self.arena.collect(std::iter::repeat_n(Value::NULL, width * self.contents.len()));
        for (position, field) in self.fields.iter().enumerate() {
            field.zip_into(rows.chunks_exact_mut(width), |row, value| row[position] = value);
        }
        self.arena.objects(self.shape, rows, self.contents)
    }
}

impl fmt::Debug for StructColumn<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.shape.iter().zip(self.fields)).finish()
    }
}
