//! One op's result in every lane of a batch.

use std::num::NonZeroU32;

use bumpalo::Bump;

use super::dictionary::{Coding, Dictionary};
use super::{StructColumn, mask};
use crate::value::{Contents, Value};

/// An error that the evaluator has recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ErrorId(NonZeroU32);

impl ErrorId {
    pub(super) fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub(super) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// One lane of a column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot<'a> {
    pub value: Value<'a>,
    pub error_id: Option<ErrorId>,
}

impl<'a> Slot<'a> {
    #[inline]
    pub fn of(value: Value<'a>) -> Self {
        Self { value, error_id: None }
    }

    #[inline]
    pub(super) fn needs_trace(self) -> bool {
        self.error_id.is_none() && self.value.holds_untraced()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Lanes<'s, 'a> {
    Same(Value<'a>),
    Values(&'s [Value<'a>]),
    Ints(&'s [i64]),
    /// A [`mask`].
    Bools(&'s [u64]),
    Dictionary(&'s Dictionary<'s, 'a>),
    Struct(&'s StructColumn<'s, 'a>),
}

impl<'s, 'a> Lanes<'s, 'a> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Value<'a> {
        match *self {
            Lanes::Same(value) => value,
            Lanes::Values(values) => values[lane],
            Lanes::Ints(ints) => Value::Int(ints[lane]),
            Lanes::Bools(bits) => Value::Bool(mask::get(bits, lane)),
            Lanes::Dictionary(dictionary) => dictionary.entries[dictionary.coding.codes[lane] as usize],
            Lanes::Struct(column) => column.object(lane),
        }
    }

    /// What the lane's value holds. This builds no object.
    #[inline]
    pub fn contents(&self, lane: usize) -> Contents {
        self.as_struct().map_or_else(|| self.get(lane).contents(), |column| column.contents[lane])
    }

    #[inline]
    pub fn as_struct(&self) -> Option<&'s StructColumn<'s, 'a>> {
        if let Lanes::Struct(column) = *self { Some(column) } else { None }
    }

    /// [`Value::is_identical_to`] for the lane's value. This builds no object.
    pub fn is_identical_to(&self, lane: usize, other: Value<'a>) -> bool {
        match (self.as_struct(), other) {
            (None, _) => self.get(lane).is_identical_to(other),
            (Some(column), Value::Object(record)) => {
                column.has_shape(record.keys)
                    && column.fields.iter().zip(record.values).all(|(field, &value)| field.is_identical_to(lane, value))
            }
            (Some(_), _) => false,
        }
    }

    /// Whether any lane has a mark, at any depth.
    pub(super) fn holds_marks(&self) -> bool {
        match *self {
            Lanes::Same(value) => !value.deep_marks().is_empty(),
            Lanes::Values(values) | Lanes::Dictionary(&Dictionary { entries: values, .. }) => {
                values.iter().any(|value| !value.deep_marks().is_empty())
            }
            Lanes::Ints(_) | Lanes::Bools(_) => false,
            Lanes::Struct(column) => column.fields.iter().any(Self::holds_marks),
        }
    }

    /// Hands `visit` one of `places` and the value of each lane. It looks at the column's form only once.
    #[inline]
    pub(super) fn zip_into<T>(&self, places: impl Iterator<Item = T>, mut visit: impl FnMut(T, Value<'a>)) {
        match *self {
            Lanes::Same(value) => places.for_each(|place| visit(place, value)),
            Lanes::Values(values) => places.zip(values).for_each(|(place, &value)| visit(place, value)),
            Lanes::Dictionary(&Dictionary { coding, entries }) => {
                places.zip(coding.codes).for_each(|(place, &code)| visit(place, entries[code as usize]));
            }
            _ => places.enumerate().for_each(|(lane, place)| visit(place, self.get(lane))),
        }
    }

    /// `out` has one place for each lane.
    pub fn copy_to(self, out: &mut [Value<'a>]) {
        self.zip_into(out.iter_mut(), |place, value| *place = value);
    }

    /// `values`, as a constant if they are all one handle.
    pub fn compact(values: &'s [Value<'a>]) -> Self {
        match values {
            [first, rest @ ..] if rest.iter().all(|value| value.is_same_handle(*first)) => Lanes::Same(*first),
            _ => Lanes::Values(values),
        }
    }

    pub(super) fn of_ints(ints: &'s [i64]) -> Self {
        if ints.iter().all(|&int| int == ints[0]) { Lanes::Same(Value::Int(ints[0])) } else { Lanes::Ints(ints) }
    }

    pub(super) fn of_bools(bits: &'s [u64], len: usize) -> Self {
        if mask::is_uniform(bits, len) { Lanes::Same(Value::Bool(mask::get(bits, 0))) } else { Lanes::Bools(bits) }
    }

    /// The lanes at `picks`.
    pub(super) fn gather(self, picks: &[u32], scratch: &'s Bump) -> Self {
        match (self, picks) {
            (Lanes::Same(_), _) => self,
            (_, [only]) => Lanes::Same(self.get(*only as usize)),
            (Lanes::Ints(ints), _) => {
                Lanes::Ints(scratch.alloc_slice_fill_iter(picks.iter().map(|&lane| ints[lane as usize])))
            }
            _ => Lanes::Values(scratch.alloc_slice_fill_iter(picks.iter().map(|&lane| self.get(lane as usize)))),
        }
    }
}

/// The failed mask, which costs nothing while no lane has failed.
#[derive(Clone, Copy, Debug)]
enum ErrorIds<'s> {
    Same(Option<ErrorId>),
    Each(&'s [Option<ErrorId>]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Column<'s, 'a> {
    pub lanes: Lanes<'s, 'a>,
    error_ids: ErrorIds<'s>,
}

impl<'s, 'a> Column<'s, 'a> {
    #[inline]
    pub fn of(lanes: Lanes<'s, 'a>) -> Self {
        Self { lanes, error_ids: ErrorIds::Same(None) }
    }

    #[inline]
    pub fn same(value: Value<'a>) -> Self {
        Self::of(Lanes::Same(value))
    }

    #[inline]
    pub(super) fn uniform(slot: Slot<'a>) -> Self {
        Self { lanes: Lanes::Same(slot.value), error_ids: ErrorIds::Same(slot.error_id) }
    }

    /// The column of `slot` in each lane.
    pub fn from_fn(scratch: &'s Bump, len: usize, mut slot: impl FnMut(usize) -> Slot<'a>) -> Self {
        if len == 1 {
            return Self::uniform(slot(0));
        }
        let mut writer = ColumnWriter::new(scratch, len, Lanes::Same(Value::DYNAMIC));
        (0..len).for_each(|lane| writer.set(lane, slot(lane)));
        writer.finish()
    }

    /// This column, which has a lane for each entry of `coding`, in all the lanes of those entries.
    pub(super) fn spread(self, coding: &'s Coding<'s>, scratch: &'s Bump) -> Self {
        let lanes = match self.lanes {
            Lanes::Same(_) => self.lanes,
            Lanes::Values(entries) => coding.spread(scratch, entries),
            other => coding.spread(scratch, scratch.alloc_slice_fill_with(coding.firsts.len(), |at| other.get(at))),
        };
        let error_ids = match self.error_ids {
            ErrorIds::Each(ids) => {
                ErrorIds::Each(scratch.alloc_slice_fill_iter(coding.codes.iter().map(|&code| ids[code as usize])))
            }
            same => same,
        };
        Self { lanes, error_ids }
    }

    /// The value of every lane, if they are certain to have one and none has failed.
    #[inline]
    pub(super) fn as_scalar(&self) -> Option<Value<'a>> {
        if let (Lanes::Same(value), ErrorIds::Same(None)) = (self.lanes, self.error_ids) { Some(value) } else { None }
    }

    /// Whether every lane is certain to have the same value and failure.
    #[inline]
    pub fn is_uniform(&self) -> bool {
        matches!((self.lanes, self.error_ids), (Lanes::Same(_), ErrorIds::Same(_)))
    }

    /// False if no lane has failed.
    #[inline]
    pub fn has_errors(&self) -> bool {
        !matches!(self.error_ids, ErrorIds::Same(None))
    }

    #[inline]
    pub fn value(&self, lane: usize) -> Value<'a> {
        self.lanes.get(lane)
    }

    #[inline]
    pub fn error_id(&self, lane: usize) -> Option<ErrorId> {
        match self.error_ids {
            ErrorIds::Same(error_id) => error_id,
            ErrorIds::Each(error_ids) => error_ids[lane],
        }
    }

    #[inline]
    pub fn slot(&self, lane: usize) -> Slot<'a> {
        Slot { value: self.value(lane), error_id: self.error_id(lane) }
    }
}

pub(super) struct ColumnWriter<'s, 'a> {
    scratch: &'s Bump,
    values: &'s mut [Value<'a>],
    error_ids: Option<&'s mut [Option<ErrorId>]>,
}

impl<'s, 'a> ColumnWriter<'s, 'a> {
    /// The lanes that are never set keep their values from `initial`.
    #[inline]
    pub fn new(scratch: &'s Bump, len: usize, initial: Lanes<'s, 'a>) -> Self {
        Self { scratch, values: scratch.alloc_slice_fill_with(len, |lane| initial.get(lane)), error_ids: None }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, slot: Slot<'a>) {
        self.values[lane] = slot.value;
        if slot.error_id.is_some() {
            let scratch = self.scratch;
            let len = self.values.len();
            self.error_ids.get_or_insert_with(|| scratch.alloc_slice_fill_copy(len, None))[lane] = slot.error_id;
        }
    }

    pub fn finish(self) -> Column<'s, 'a> {
        let error_ids = self.error_ids.map_or(ErrorIds::Same(None), |error_ids| ErrorIds::Each(error_ids));
        Column { lanes: Lanes::compact(self.values), error_ids }
    }
}
