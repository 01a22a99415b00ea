//! Building objects, and merging them.

use smallvec::SmallVec;

use super::{Column, Kernel, Lanes};
use crate::eval::StructColumn;
use crate::value::{Record, Shape, Type, Value, same_shape};

/// Larger maps are left to the definition. Their keys are data, and seldom the same in two lanes.
const MOST_MERGED_KEYS: usize = 64;

/// How many combinations of shapes one batch remembers.
const MOST_LAYOUTS: usize = 8;

/// How many lanes show whether the operands repeat.
const SAMPLED_LANES: usize = 64;

/// One argument of `merge` in one lane.
#[derive(Clone, Copy)]
enum Argument<'s, 'a> {
    Map(&'a Record<'a>),
    Object(&'a Record<'a>),
    Struct(&'s StructColumn<'s, 'a>),
}

impl<'s, 'a> Argument<'s, 'a> {
    #[inline]
    fn of(lanes: Lanes<'s, 'a>, lane: usize) -> Option<Self> {
        match lanes.as_struct() {
            Some(column) => Some(Self::Struct(column)),
            None => match lanes.get(lane) {
                Value::Map(record) => Some(Self::Map(record)),
                Value::Object(record) => Some(Self::Object(record)),
                _ => None,
            },
        }
    }

    #[inline]
    fn shape(self) -> Shape<'a> {
        match self {
            Self::Map(record) | Self::Object(record) => record.keys,
            Self::Struct(column) => column.shape,
        }
    }

    #[inline]
    fn value(self, lane: usize, position: usize) -> Value<'a> {
        match self {
            Self::Map(record) | Self::Object(record) => record.values[position],
            Self::Struct(column) => column.fields[position].get(lane),
        }
    }

    fn element(self) -> Option<&'a Type<'a>> {
        if let Self::Map(record) = self { Some(record.element) } else { None }
    }
}

/// What merging arguments of these `shapes` gives.
struct Layout<'s, 'a> {
    shapes: &'s [Shape<'a>],
    merged: Shape<'a>,
    /// For each merged key, the argument that has its value, and the position there.
    sources: &'s [(usize, usize)],
}

impl<'s, 'a> Kernel<'s, 'a> {
    pub(super) fn object(&self, shape: Shape<'a>, values: &[Column<'s, 'a>]) -> Option<Lanes<'s, 'a>> {
        if values.iter().any(Column::has_errors) || self.repeats_often(values) {
            return None;
        }
        self.finished_struct(shape, self.scratch.alloc_slice_fill_iter(values.iter().map(|value| value.lanes)))
    }

    /// Sorts the keys once for each combination of shapes.
    pub(super) fn merge(&mut self, operands: &[Column<'s, 'a>]) -> Option<Lanes<'s, 'a>> {
        if self.repeats_often(operands) {
            return None;
        }
        let arena = self.arena;
        let scratch = self.scratch;
        let lay_out = |arguments: &[Argument<'s, 'a>]| {
            let count: usize = arguments.iter().map(|argument| argument.shape().len()).sum();
            if !(1..=MOST_MERGED_KEYS).contains(&count) || arena.limits().check_items(count).is_err() {
                return None;
            }
            let mut keys = SmallVec::<[_; 16]>::new();
            for (index, argument) in arguments.iter().enumerate().rev() {
                keys.extend(argument.shape().iter().enumerate().map(|(position, &key)| (key, (index, position))));
            }
            // The last argument's keys come first, and the sort is stable, so they are the ones that stay.
            keys.sort_by_key(|key| key.0);
            keys.dedup_by_key(|key| key.0);
            Some(Layout {
                shapes: scratch.alloc_slice_fill_iter(arguments.iter().map(|argument| argument.shape())),
                merged: arena.collect(keys.iter().map(|key| key.0)),
                sources: scratch.alloc_slice_fill_iter(keys.iter().map(|key| key.1)),
            })
        };
        if let Some(merged) = self.merge_structs(operands, lay_out) {
            return Some(merged);
        }
        let mut layouts = SmallVec::<[Layout<'s, 'a>; MOST_LAYOUTS]>::new();
        let mut arguments = SmallVec::<[_; 4]>::new();
        Some(self.each_value(|lane| {
            arguments.clear();
            for operand in operands {
                arguments.push(Argument::of(operand.lanes, lane)?);
            }
            let arguments = &arguments[..];
            let fits = |layout: &Layout<'_, 'a>| {
                layout.shapes.iter().zip(arguments).all(|(shape, argument)| same_shape(shape, argument.shape()))
            };
            let layout = match layouts.iter().position(fits) {
                Some(known) => &layouts[known],
                None => {
                    layouts.truncate(MOST_LAYOUTS - 1);
                    layouts.insert(0, lay_out(arguments)?);
                    &layouts[0]
                }
            };
            let values =
                arena.collect(layout.sources.iter().map(|&(index, position)| arguments[index].value(lane, position)));
            let merged = match arguments[0].element() {
                Some(element) if arguments.iter().all(|other| other.element() == Some(element)) => {
                    arena.map(element, layout.merged, values)
                }
                _ => arena.object(layout.merged, values),
            };
            merged.contents().is_finished(arena.limits()).then_some(merged)
        }))
    }

    /// Where an argument is a struct and each has one shape in all lanes, the result is a struct of their columns.
    fn merge_structs(
        &self,
        operands: &[Column<'s, 'a>],
        lay_out: impl Fn(&[Argument<'s, 'a>]) -> Option<Layout<'s, 'a>>,
    ) -> Option<Lanes<'s, 'a>> {
        let one_shape = |operand: &Column<'s, 'a>| {
            let first = Argument::of(operand.lanes, 0).filter(|_| !operand.has_errors())?;
            let has_shape = |lane| operand.value(lane).as_record().is_some_and(|it| same_shape(it.keys, first.shape()));
            (matches!(operand.lanes, Lanes::Same(_) | Lanes::Struct(_)) || (1..self.len).all(has_shape))
                .then_some(first)
        };
        operands.iter().find_map(|operand| operand.lanes.as_struct())?;
        let layout = lay_out(&operands.iter().map(one_shape).collect::<Option<SmallVec<[_; 4]>>>()?)?;
        let field = |&(index, position): &(usize, usize)| match operands[index].lanes {
            Lanes::Struct(column) => column.fields[position],
            Lanes::Same(value) => Lanes::Same(value.children()[position]),
            lanes => {
                Lanes::Values(self.scratch.alloc_slice_fill_with(self.len, |at| lanes.get(at).children()[position]))
            }
        };
        self.finished_struct(layout.merged, self.scratch.alloc_slice_fill_iter(layout.sources.iter().map(field)))
    }

    /// `None` if any lane's object would need a trace, or passes a limit.
    fn finished_struct(&self, shape: Shape<'a>, fields: &'s [Lanes<'s, 'a>]) -> Option<Lanes<'s, 'a>> {
        let column = StructColumn::new(self.arena, self.scratch, shape, fields, self.len);
        let limits = self.arena.limits();
        column.contents.iter().all(|contents| contents.is_finished(limits)).then_some(Lanes::Struct(column))
    }

    /// Whether most lanes have the operands of the lane before. The definition then gives those one result to share.
    fn repeats_often(&self, operands: &[Column<'s, 'a>]) -> bool {
        let sample = self.len.min(SAMPLED_LANES);
        let repeats =
            |lane: &usize| operands.iter().all(|operand| operand.value(*lane).is_same_handle(operand.value(lane - 1)));
        operands.iter().all(|operand| operand.lanes.as_struct().is_none())
            && (1..sample).filter(repeats).count() > sample / 2
    }
}
