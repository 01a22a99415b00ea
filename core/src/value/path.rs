//! Places inside a value.

use std::fmt;

use super::{Marks, Type, Value};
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
    pub(crate) fn position_of(self, step: PathStep<'_>) -> Option<usize> {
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
    /// The part at a path that `lifecycle` names, with the marks of what holds it.
    ///
    /// Unlike an expression, such a path finds nothing in an object with brackets, nor in a map with a dot.
    pub(crate) fn strict_part(&self, value: Value<'a>, path: &[PathStep<'_>]) -> Option<Value<'a>> {
        path.iter().try_fold(value, |value, &step| {
            let (collection, marks) = value.unmark();
            let part = match (collection, step) {
                (Value::Object(_), PathStep::Key(_)) | (Value::Map(_), PathStep::Attribute(_)) => None,
                (Value::Unknown(unknown), _) => Some(self.unknown(strict_part_type(unknown.ty, step)?)),
                _ => collection.at(&[step]),
            };
            Some(self.mark(part?, marks))
        })
    }

    /// `value` with the part at each of `paths` marked sensitive. A collection is copied once, however many lead into it.
    pub(crate) fn mark_paths(&self, value: Value<'a>, mut paths: Vec<&[PathStep<'_>]>) -> Value<'a> {
        paths.sort_unstable();
        let (here, deeper) = paths.split_at(paths.partition_point(|path| path.is_empty()));
        let value = self.mark(value, Marks::SENSITIVE.when(!here.is_empty()));
        if deeper.is_empty() {
            return value;
        }
        let (collection, marks) = value.unmark();
        let children = self.slice(collection.children());
        for same_child in deeper.chunk_by(|a, b| a[0] == b[0]) {
            if let Some(child) = collection.position_of(same_child[0][0]).map(|position| &mut children[position]) {
                *child = self.mark_paths(*child, same_child.iter().map(|path| &path[1..]).collect());
            }
        }
        self.mark(self.with_children(collection, children), marks)
    }
}

fn strict_part_type<'a>(ty: &'a Type<'a>, step: PathStep<'_>) -> Option<&'a Type<'a>> {
    match (ty, step) {
        (Type::Object(object), PathStep::Attribute(name)) => object.get(name),
        (Type::Map(element), PathStep::Key(_)) | (Type::List(element), PathStep::Index(_)) => Some(element),
        (Type::Tuple(types), PathStep::Index(index)) => types.get(usize::try_from(index).ok()?).copied(),
        _ => None,
    }
}
