//! Picks the change to the configuration that fits a deferred block.

use super::Explainer;
use super::chain::losing_link;
use super::search::Link;
use crate::address::Mode;
use crate::functions;
use crate::graph::NodeId;
use crate::ir::{BinaryOp, Op, Repeat};
use crate::outcome::Rewrite;
use crate::value::{Trace, Value};

impl<'a> Explainer<'_, 'a> {
    pub(super) fn rewrite(&self, way: &[Link<'a>], block: NodeId, repeat: Repeat) -> Option<Rewrite> {
        let origin = way.first()?.trace.node();
        let (kind, advice) = match repeat {
            _ if self.mode_of(origin) == Some(Mode::Data) && !matches!(way[0].trace, Trace::Outside { .. }) => (
                "narrow_depends_on",
                format!(
                    "{} is read during apply only because it waits for pending changes. Narrow its depends_on, or that of \
                     the module call around it, to the resources that must really come first.",
                    self.graph.name(origin)
                ),
            ),
            Repeat::Once => return None,
            Repeat::Enabled(_) => (
                "boolean_input",
                "Decide with a separate boolean input, and use the unknown value only in the block's arguments."
                    .to_owned(),
            ),
            _ if way.iter().any(|link| self.is_null_test(link)) => (
                "boolean_input",
                "Whether the value is set is unknown until apply. Decide with a separate boolean input, such as \
                 `count = var.enabled ? 1 : 0`, and use the value only in the block's arguments."
                    .to_owned(),
            ),
            _ if let Some(map) = losing_link(way).map(|at| &way[at]).filter(|link| self.builds_map(link) && link.trace.node() != block) => (
                "list_of_objects",
                format!(
                    "The keys of the map in {} are unknown until apply. Build a list of objects there, whose length is \
                     known, and repeat over it by index or by a field that is known.",
                    self.graph.name(map.trace.node())
                ),
            ),
            Repeat::ForEach(_) => (
                "static_keys",
                "Use keys that are written in the configuration, and keep what is unknown in the values, as in \
                 `for_each = { for name, item in var.items : name => item.id }`."
                    .to_owned(),
            ),
            Repeat::Count(_) => (
                "static_keys",
                "Count something that is written in the configuration, such as the input that the upstream resource is \
                 made from, and use the unknown value only in the block's arguments."
                    .to_owned(),
            ),
        };
        Some(Rewrite { kind: kind.into(), advice })
    }

    fn op_of(&self, link: &Link<'a>) -> Option<(Op, &'a [Value<'a>])> {
        let Trace::Derived { node, op, inputs } = *link.trace else { return None };
        Some((self.graph.site_of(node).tree.module.code.ops[op?], inputs))
    }

    /// A comparison with `null` or `""`, the two ways of saying "not set".
    fn is_null_test(&self, link: &Link<'a>) -> bool {
        matches!(self.op_of(link), Some((Op::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..), inputs))
            if inputs.iter().any(|input| input.is_null() || input.as_str() == Some("")))
    }

    fn builds_map(&self, link: &Link<'a>) -> bool {
        match self.op_of(link) {
            Some((Op::ComputedObject(_), _)) => true,
            Some((Op::Call { function, .. }, _)) => functions::name(function) == "zipmap",
            Some((Op::For(id), _)) => self.graph.site_of(link.trace.node()).tree.module.code.loops[id].key.is_some(),
            _ => false,
        }
    }
}
