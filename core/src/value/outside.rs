//! Unknowns that reach a root from outside: from a root upstream, or from the Terragrunt files around it.

use super::{Cause, Trace, Unknown, Value};
use crate::arena::Arena;
use crate::graph::NodeId;
use crate::id::Id;
use crate::outcome::Explanation;

#[derive(Clone, Copy, Debug)]
pub enum Outside<'a> {
    /// An input that is not to be had, such as `get_env("STAGE")`.
    Lacking { cause: Cause, name: &'a str },
    /// Part of a planned output. `folder` leads from the reader to the root that `why` speaks of.
    Upstream { why: &'a Explanation, folder: &'a str },
}

impl<'a> Outside<'a> {
    pub fn cause(&self) -> Cause {
        match self {
            Outside::Lacking { cause, .. } => *cause,
            Outside::Upstream { why, .. } => why.cause,
        }
    }

    pub fn origins(&self) -> Vec<String> {
        match self {
            Outside::Lacking { name, .. } => vec![(*name).to_owned()],
            Outside::Upstream { why, .. } => why.origins.clone(),
        }
    }

    /// Where the first unknown in `value` comes from.
    pub fn of(value: Value<'a>) -> Option<&'a Self> {
        if let Trace::Outside { from, .. } = value.first_trace()? { Some(from) } else { None }
    }
}

impl<'a> Arena<'a> {
    /// Records that the untraced unknowns in `value` come `from` outside.
    pub fn from_outside(&self, value: Value<'a>, from: Outside<'a>) -> Value<'a> {
        self.traced(value, self.alloc(Trace::Outside { entry: NodeId::new(0), from: self.alloc(from) }))
    }

    /// Records that the unknowns in `value` enter their root at the node `entry`.
    pub(crate) fn entered(&self, value: Value<'a>, entry: NodeId) -> Value<'a> {
        match value {
            _ if !value.holds_unknown() => value,
            Value::Unknown(unknown @ &Unknown { trace: Some(&Trace::Outside { from, .. }), .. }) => {
                let trace = Some(self.alloc(Trace::Outside { entry, from }));
                Value::Unknown(self.alloc(Unknown { trace, ..*unknown }))
            }
            Value::Marked(marked) => self.mark(self.entered(marked.value, entry), marked.marks),
            _ => self.map_children(value, |child| self.entered(child, entry)),
        }
    }
}
