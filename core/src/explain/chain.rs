//! The hops from an unknown's origin to where it is needed.

use super::Explainer;
use super::search::Link;
use crate::functions;
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{BinaryOp, Node, Op, OpId, Repeat, Span};
use crate::outcome::Hop;
use crate::value::{Refinement, Trace, Value};

impl Trace<'_> {
    pub(super) fn node(&self) -> NodeId {
        match *self {
            Trace::Born(birth) => birth.node,
            Trace::Derived { node, .. } | Trace::Outside { entry: node, .. } => node,
            Trace::Term(_) => NodeId::new(0),
        }
    }
}

/// The link that made an unknown collection out of something that still had a known shape.
pub(super) fn losing_link(way: &[Link<'_>]) -> Option<usize> {
    (1..way.len())
        .rev()
        .find(|&at| !way[at].ty.is_primitive() && (way[at - 1].is_nested || way[at - 1].ty.is_primitive()))
}

fn holds(value: Value<'_>, trace: &Trace<'_>, only_in_set: bool) -> bool {
    match value.bare() {
        Value::Unknown(unknown) => {
            let known_parts = if let Refinement::Attributes(record) = unknown.refinement { record.values } else { &[] };
            !only_in_set && unknown.trace.is_some_and(|own| std::ptr::eq(own, trace))
                || known_parts.iter().any(|&part| holds(part, trace, only_in_set))
        }
        other => {
            let only_in_set = only_in_set && !matches!(other, Value::Set(_));
            other.holds_unknown() && other.children().iter().any(|&child| holds(child, trace, only_in_set))
        }
    }
}

impl<'a> Explainer<'_, 'a> {
    /// `way` runs from the origin to the value that `end` has computed.
    pub(super) fn chain(&self, way: &[Link<'a>], end: NodeId, repeat: Repeat, origin: Option<&String>) -> Vec<Hop> {
        let mut lost = match repeat {
            Repeat::Once | Repeat::Enabled(_) => None,
            Repeat::Count(_) => Some("length"),
            Repeat::ForEach(_) => Some("keys"),
        };
        let is_set_member = way.last().is_some_and(|last| last.is_nested) && matches!(repeat, Repeat::ForEach(_));
        let losing = losing_link(way)
            .or(way.first().filter(|first| !first.ty.is_primitive()).map(|_| 0))
            .filter(|_| !is_set_member);
        let mut hops: Vec<Hop> = Vec::new();
        let mut last_node = None;
        for (at, link) in way.iter().enumerate() {
            let node = link.trace.node();
            let op = if let Trace::Derived { op, .. } = *link.trace { op } else { None };
            let through = op.and_then(|op| self.describe_op(node, op));
            let loses = lost.take_if(|_| losing == Some(at)).map(Into::into);
            if last_node != Some(node) || through.is_some() || loses.is_some() {
                let span = op.map(|op| self.graph.site_of(node).tree.module.code.spans[op]);
                hops.extend(self.hop(node, span).map(|hop| Hop { through, loses, ..hop }));
            }
            let user = way.get(at + 1).map_or(end, |next| next.trace.node());
            let mut from = node;
            for carrier in self.carriers(link.trace, user) {
                let loses =
                    lost.take_if(|_| is_set_member && at + 1 == way.len() && self.carries(carrier, link.trace, true));
                let is_own_argument = matches!(self.graph.nodes[from].node, Node::Argument(..));
                if !(is_own_argument || matches!(self.graph.nodes[carrier].node, Node::Join(_))) || loses.is_some() {
                    let through = loses.and_then(|_| self.set_maker(carrier));
                    let hop = self.hop(carrier, self.graph.reference(carrier, from));
                    hops.extend(hop.map(|hop| Hop { through, loses: loses.map(Into::into), ..hop }));
                }
                from = carrier;
            }
            last_node = Some(node);
        }
        if last_node != Some(end) || hops.len() < 2 && repeat.expr().is_some() {
            hops.extend(self.hop(end, repeat.expr().map(|expr| self.graph.site_of(end).tree.module.code.span(expr))));
        }
        if let (Some(last), Some(lost)) = (hops.last_mut(), lost) {
            last.loses = Some(lost.into());
            last.through = is_set_member.then(|| self.set_maker(end)).flatten().or(last.through.take());
        }
        // Reading a value and passing it through a function, on one line, is one hop.
        hops.dedup_by(|later, earlier| {
            let is_same_line = earlier.address == later.address && earlier.place.start.line == later.place.start.line;
            let is_redundant = is_same_line && earlier.through.is_none() && earlier.loses.is_none();
            if is_redundant {
                std::mem::swap(earlier, later);
            }
            is_redundant
        });
        if let (Some(first), Some(origin), Some(Trace::Born(_))) =
            (hops.first_mut(), origin, way.first().map(|link| link.trace))
        {
            first.address.clone_from(origin);
        }
        hops
    }

    fn hop(&self, node: NodeId, span: Option<Span>) -> Option<Hop> {
        let place = self.graph.site_of(node).tree.place(span.or(self.graph.span(node))?);
        Some(Hop { address: self.graph.name(node), place, through: None, loses: None })
    }

    /// What turns unknown items into members of a set at `node`. They keep their traces, so no link says it.
    fn set_maker(&self, node: NodeId) -> Option<String> {
        let module = self.graph.site_of(node).tree.module;
        let expr = match self.graph.nodes[node].node {
            Node::Variable(_) => return Some("its set type".to_owned()),
            Node::Local(id) => module.declared.locals[id].value,
            Node::Output(id) => module.declared.outputs[id].value,
            Node::Argument(call, at) => module.declared.calls[call].arguments[at as usize].value,
            _ => self.repeat_of(node).expr()?,
        };
        let mut called = module.code.ops_of(expr).iter().filter_map(|op| match *op {
            Op::Call { function, .. } => Some(functions::name(function)),
            _ => None,
        });
        called.rfind(|name| *name == "toset" || name.starts_with("set")).map(|name| format!("{name}()"))
    }

    /// The nodes that handed the unknown of `trace` on to `user` unchanged, first one first.
    ///
    /// Such hops leave no trace, which keeps them free. They are found by looking for the unknown itself.
    fn carriers(&self, trace: &Trace<'a>, user: NodeId) -> Vec<NodeId> {
        let mut carriers = Vec::new();
        let mut at = user;
        while at != trace.node() && !self.graph.dependencies(at).contains(&trace.node()) {
            let Some(&carrier) = self.graph.dependencies(at).iter().find(|&&node| self.carries(node, trace, false))
            else {
                break;
            };
            carriers.push(carrier);
            at = carrier;
        }
        carriers.reverse();
        carriers
    }

    fn carries(&self, node: NodeId, trace: &Trace<'a>, only_in_set: bool) -> bool {
        let values = self.results[node].values;
        // A resource that nothing reads has no value but those of its instances.
        let instances = if values.is_empty() { self.results.resource(node).all } else { &[] };
        let mut all = values.iter().copied().chain(instances.iter().map(|instance| instance.value));
        all.any(|value| holds(value, trace, only_in_set))
    }

    /// `None` for an op that only picks out or passes on a part.
    pub(super) fn describe_op(&self, node: NodeId, op: OpId) -> Option<String> {
        let code = &self.graph.site_of(node).tree.module.code;
        let words = match code.ops[op] {
            Op::Call { function, .. } => return Some(format!("{}()", functions::name(function))),
            Op::ProviderCall { name, .. } => return Some(format!("{}()", code.pair(name)[1])),
            Op::Try(_) | Op::SpreadAttempts { is_can: false, .. } => "try()",
            Op::Can(_) | Op::SpreadAttempts { is_can: true, .. } => "can()",
            Op::For(_) => "a for expression",
            Op::Splat { .. } => "a splat",
            Op::Conditional { .. } => "a conditional",
            Op::Template(_) | Op::JoinTemplate(_) => "a template",
            Op::ComputedObject(_) => "an object's key",
            Op::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..) => "a test for equality",
            Op::Binary(..) | Op::Unary(..) => "an operator",
            _ => return None,
        };
        Some(words.to_owned())
    }
}
