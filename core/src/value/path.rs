//! Places inside a value.

use std::fmt;

use super::Value;
use crate::address::Quoted;
use crate::arena::Arena;

pub type Path<'a> = &'a [PathStep<'a>];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PathStep<'a> {
    Attribute(&'a str),
    Key(&'a str),
    Index(i64),
}

impl<'a> PathStep<'a> {
    /// The attribute name or map key.
    pub fn name(self) -> Option<&'a str> {
        if let PathStep::Attribute(name) | PathStep::Key(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for PathStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PathStep::Attribute(name) => write!(f, ".{name}"),
            PathStep::Key(key) => write!(f, "[{}]", Quoted(key)),
            PathStep::Index(index) => write!(f, "[{index}]"),
        }
    }
}

impl<'a> Value<'a> {
    /// Where `step` leads among the children of an unmarked collection. A set's members have no steps.
    fn position_of(self, step: PathStep<'_>) -> Option<usize> {
        match (self, step) {
            (Value::List(seq) | Value::Tuple(seq), PathStep::Index(index)) => {
                usize::try_from(index).ok().filter(|&index| index < seq.items.len())
            }
            _ => self.as_record()?.position(step.name()?),
        }
    }

    /// The part at `path`. Every part of an unknown is that unknown.
    pub(crate) fn at(self, path: &[PathStep<'_>]) -> Option<Self> {
        path.iter().try_fold(self, |value, &step| match value.bare() {
            Value::Unknown(_) => Some(value),
            collection => Some(collection.children()[collection.position_of(step)?]),
        })
    }
}

impl<'a> Arena<'a> {
    /// `value` with the part at `path` changed, or as it is if it has no such part.
    pub(crate) fn update(
        &self,
        value: Value<'a>,
        path: &[PathStep<'_>],
        change: &dyn Fn(Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let Some((&step, rest)) = path.split_first() else { return change(value) };
        let (collection, marks) = value.unmark();
        let Some(position) = collection.position_of(step) else { return value };
        let children = self.slice(collection.children());
        children[position] = self.update(children[position], rest, change);
        self.mark(self.with_children(collection, children), marks)
    }
}
