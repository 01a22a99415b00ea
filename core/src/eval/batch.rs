//! Batches, and the child batches that `for`, splats and `dynamic` blocks open.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::{Coding, Lanes};
use crate::ir::Part;
use crate::value::Value;

#[derive(Clone, Copy)]
pub(crate) struct Batch<'s, 'a> {
    len: usize,
    /// How many loops enclose the batch.
    levels: u16,
    parentage: Option<&'s Parentage<'s, 'a>>,
}

struct Parentage<'s, 'a> {
    parent: Batch<'s, 'a>,
    /// For each lane, its lane in `parent`, and in the outermost batch.
    parents: Picks<'s>,
    outermost: Picks<'s>,
    /// The loop's key and value. A batch that only narrows its parent has none.
    item: Option<[Lanes<'s, 'a>; 2]>,
}

/// For each lane of a batch, a lane of one around it.
#[derive(Clone, Copy)]
struct Picks<'s> {
    lanes: &'s [u32],
    /// Present if many lanes pick the same one.
    coding: Option<&'s Coding<'s>>,
}

impl<'s> Picks<'s> {
    fn gather<'a>(self, outer: Lanes<'s, 'a>, scratch: &'s Bump) -> Lanes<'s, 'a> {
        match (outer, self.coding) {
            (Lanes::Same(_), _) => outer,
            (_, Some(coding)) => coding.column(scratch, |lane| outer.get(self.lanes[lane] as usize)),
            (_, None) => outer.gather(self.lanes, scratch),
        }
    }
}

impl<'s, 'a> Batch<'s, 'a> {
    pub fn new(len: usize) -> Self {
        Self { len, levels: 0, parentage: None }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn levels(&self) -> u16 {
        self.levels
    }

    #[inline]
    pub fn outermost(&self, lane: usize) -> usize {
        self.parentage.map_or(lane, |parentage| parentage.outermost.lanes[lane] as usize)
    }

    /// The batch of `lanes` alone, which are in order.
    pub fn narrow(&self, lanes: &'s [u32], scratch: &'s Bump) -> Self {
        if lanes.len() == self.len { *self } else { self.nest(lanes, None, scratch) }
    }

    fn nest(&self, parent_lanes: &'s [u32], item: Option<[Lanes<'s, 'a>; 2]>, scratch: &'s Bump) -> Self {
        let picks = |lanes| Picks { lanes, coding: Coding::of_runs(scratch, lanes, |lane| *lane) };
        let parents = if item.is_some() { picks(parent_lanes) } else { Picks { lanes: parent_lanes, coding: None } };
        let outermost = match self.parentage {
            None => parents,
            Some(_) => {
                picks(scratch.alloc_slice_fill_iter(parent_lanes.iter().map(|&at| self.outermost(at as usize) as u32)))
            }
        };
        let parentage = scratch.alloc(Parentage { parent: *self, parents, outermost, item });
        Self { len: parent_lanes.len(), levels: self.levels + u16::from(item.is_some()), parentage: Some(parentage) }
    }

    /// Spreads `lanes` of the outermost batch over this one.
    #[inline]
    pub(super) fn inherit(&self, lanes: Lanes<'s, 'a>, scratch: &'s Bump) -> Lanes<'s, 'a> {
        self.parentage.map_or(lanes, |parentage| parentage.outermost.gather(lanes, scratch))
    }

    pub(super) fn item(&self, level: u16, part: Part, scratch: &'s Bump) -> Lanes<'s, 'a> {
        match self.parentage {
            Some(Parentage { item: Some(item), .. }) if self.levels == level + 1 => item[part as usize],
            Some(parentage) => parentage.parents.gather(parentage.parent.item(level, part, scratch), scratch),
            None => Lanes::Same(Value::DYNAMIC),
        }
    }
}

/// Collects the lanes of a child batch, parent by parent: offsets and a parent index, as in an Arrow list.
pub(crate) struct Items<'s, 'a> {
    offsets: BumpVec<'s, u32>,
    parent_lanes: BumpVec<'s, u32>,
    keys: BumpVec<'s, Value<'a>>,
    values: BumpVec<'s, Value<'a>>,
}

/// Where each parent's children lie in a child batch.
#[derive(Clone, Copy)]
pub(crate) struct Offsets<'s>(&'s [u32]);

impl Offsets<'_> {
    #[inline]
    pub fn of(self, parent: usize) -> Range<usize> {
        self.0[parent] as usize..self.0[parent + 1] as usize
    }
}

impl<'s, 'a> Items<'s, 'a> {
    pub fn with_capacity(parents: usize, lanes: usize, scratch: &'s Bump) -> Self {
        let mut offsets = BumpVec::with_capacity_in(parents + 1, scratch);
        offsets.push(0);
        let [keys, values] = [(); 2].map(|()| BumpVec::with_capacity_in(lanes, scratch));
        Self { offsets, parent_lanes: BumpVec::with_capacity_in(lanes, scratch), keys, values }
    }

    /// Adds a child of the current parent.
    #[inline]
    pub fn push(&mut self, key: Value<'a>, value: Value<'a>) {
        self.parent_lanes.push(self.offsets.len() as u32 - 1);
        self.keys.push(key);
        self.values.push(value);
    }

    /// The key and value of each entry of an unmarked collection. The key of a set's member is the member.
    #[inline]
    pub fn entries(collection: Value<'a>) -> impl Iterator<Item = [Value<'a>; 2]> + use<'a> {
        collection.children().iter().enumerate().map(move |(index, &value)| match collection {
            Value::Map(record) | Value::Object(record) => [Value::Str(&record.keys[index]), value],
            Value::Set(_) => [value, value],
            _ => [Value::Int(index as i64), value],
        })
    }

    /// Moves on to the next parent.
    #[inline]
    pub fn end_parent(&mut self) {
        self.offsets.push(self.values.len() as u32);
    }

    pub fn open(self, parent: &Batch<'s, 'a>, scratch: &'s Bump) -> (Batch<'s, 'a>, Offsets<'s>) {
        let item = [self.keys, self.values].map(|lanes| Lanes::compact(lanes.into_bump_slice()));
        (parent.nest(self.parent_lanes.into_bump_slice(), Some(item), scratch), Offsets(self.offsets.into_bump_slice()))
    }
}
