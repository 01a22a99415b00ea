//! Answers that are the same for all the instances of a block within one instance of its module.
//!
//! Each takes a look at every instance of another resource, so asking in every lane would cost the product of the two.

use hashbrown::HashMap;

use super::lane::LaneContext;
use crate::graph::NodeId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Question {
    /// Whether a read must wait for changes to be applied.
    AwaitsChanges,
    /// Whether the resource at this node has an instance that is updated or replaced.
    IsUpdated(NodeId),
    /// Whether it has no instance with a change.
    IsOnlyRead(NodeId),
}

/// Those of the latest lane's node and module instance. A worker meets all their lanes in a row.
#[derive(Default)]
pub(super) struct ModuleAnswers {
    asker: Option<(NodeId, usize)>,
    answers: HashMap<Question, bool>,
}

impl LaneContext<'_, '_> {
    /// `answer` may only read the results of earlier waves.
    pub fn once_in_module(self, question: Question, answer: impl FnOnce() -> bool) -> bool {
        let known = &mut self.chunk.output.borrow_mut().module_answers;
        let asker = Some((self.node(), self.module_instance()));
        if known.asker != asker {
            known.asker = asker;
            known.answers.clear();
        }
        *known.answers.entry(question).or_insert_with(answer)
    }
}
