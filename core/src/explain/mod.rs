//! Says why a value is unknown, by following the traces that its unknowns carry back to where they were born.

mod across;
mod address;
mod chain;
mod rewrite;
mod search;
mod unblock;

use hashbrown::HashMap;

use crate::address::{Address, InstanceAddress};
use crate::graph::{Graph, NodeId};
use crate::ir::{Node, Op, Repeat};
use crate::job::Options;
use crate::outcome::{Deferred, Explanation};
use crate::results::{Finding, Note, Results};
use crate::value::{Birth, Cause, Trace, Value};
use search::{Demand, Search};

/// Enough origins to act on, even when a count rests on every instance of a large resource.
const ORIGINS_SHOWN: usize = 100;

/// Explains the values of a cohort whose waves have run.
pub(crate) struct Explainer<'r, 'a> {
    graph: &'r Graph<'a>,
    results: &'r Results<'a>,
    options: &'r Options<'a>,
}

impl<'r, 'a> Explainer<'r, 'a> {
    pub fn new(results: &'r Results<'a>, options: &'r Options<'a>) -> Self {
        Self { graph: &results.graph, results, options }
    }

    /// `notes` are in node order.
    pub(crate) fn deferred_blocks(&self, notes: &[&Note<'a>]) -> Vec<Deferred> {
        let deferrals = || {
            notes.iter().filter_map(|note| {
                if let Finding::Deferred { cause, unknown } = note.finding {
                    Some((*note, cause, unknown))
                } else {
                    None
                }
            })
        };
        let mut blocks = Vec::new();
        let mut blockers: HashMap<NodeId, usize> = HashMap::new();
        let mut previous: Option<(NodeId, Value<'a>, usize)> = None;
        for (note, cause, unknown) in deferrals().filter(|deferral| deferral.1 != Cause::Dependency) {
            let is_missing =
                cause == Cause::Module && self.results[note.node].value(note.instance as usize).is_same_handle(unknown);
            let repeat = if is_missing { Repeat::Once } else { self.repeat_of(note.node) };
            let why = match previous.filter(|previous| previous.0 == note.node && previous.1.is_same_handle(unknown)) {
                Some((.., index)) => (&blocks[index] as &Deferred).why.clone(),
                None => Explanation { cause, ..self.explain(note.node, unknown, Demand::of_keys(unknown), repeat) },
            };
            previous = Some((note.node, unknown, blocks.len()));
            if cause == Cause::Apply {
                blockers.entry(note.node).or_insert(blocks.len());
            }
            blocks.extend(self.deferred_block(note, repeat, why));
        }
        for (note, ..) in deferrals().filter(|deferral| deferral.1 == Cause::Dependency) {
            let Some(blocker) = self.results[note.node].waits_for.and_then(|node| blocks.get(*blockers.get(&node)?))
            else {
                continue;
            };
            let why = Explanation {
                cause: Cause::Dependency,
                chain: Vec::new(),
                rewrite: None,
                origins: blocker.why.origins.clone(),
                unblock: blocker.why.unblock.clone(),
            };
            let waits_for = Some(blocker.address.clone());
            blocks.extend(self.deferred_block(note, Repeat::Once, why).map(|block| Deferred { waits_for, ..block }));
        }
        blocks
    }

    fn deferred_block(&self, note: &Note<'a>, repeat: Repeat, why: Explanation) -> Option<Deferred> {
        let tree = self.graph.site_of(note.node).tree;
        let span = repeat.expr().map(|expr| tree.module.code.span(expr)).or(self.graph.span(note.node))?;
        let argument = match repeat {
            Repeat::Once => None,
            Repeat::Count(_) => Some("count"),
            Repeat::ForEach(_) => Some("for_each"),
            Repeat::Enabled(_) => Some("enabled"),
        };
        Some(Deferred {
            address: self.name_at(note.node, note.instance as usize),
            argument: argument.map(Into::into),
            place: tree.place(span),
            waits_for: None,
            detail: match self.graph.nodes[note.node].node {
                Node::Expansion(call) => tree.children[call].as_ref().err().map(|&detail| detail.to_owned()),
                _ => None,
            },
            why,
        })
    }

    fn repeat_of(&self, node: NodeId) -> Repeat {
        let declared = self.graph.site_of(node).declared();
        match self.graph.nodes[node].node {
            Node::Resource(id) => declared.resources[id].repeat,
            Node::Expansion(id) => declared.calls[id].repeat,
            _ => Repeat::Once,
        }
    }

    /// Why `value`, which `node` has computed, is unknown. `repeat` is the argument that it is the value of, if any.
    fn explain(&self, node: NodeId, value: Value<'a>, demand: Demand, repeat: Repeat) -> Explanation {
        self.explain_as(None, node, value, demand, repeat)
    }

    /// With the root's name, the explanation is for other roots.
    fn explain_as(
        &self,
        root: Option<&str>,
        node: NodeId,
        value: Value<'a>,
        demand: Demand,
        repeat: Repeat,
    ) -> Explanation {
        let search = Search::new(self.graph, value, demand);
        let cause = search.cause();
        let sources: Vec<usize> = search.sources().filter(|&source| search.cause_at(source) == cause).collect();
        let origins: Vec<_> =
            sources.iter().take(ORIGINS_SHOWN).filter_map(|&source| self.origin(&search, source)).collect();
        let way = sources.first().map(|&source| search.way_from(source)).unwrap_or_default();
        let chain = self.chain(&way, node, repeat, origins.first());
        let is_refused = cause == Cause::Apply;
        let unblock = if is_refused { self.unblock(&search) } else { Vec::new() };
        let rewrite = is_refused.then(|| self.rewrite(&way, node, repeat)).flatten();
        let mut explanation = Explanation { cause, origins, chain, unblock, rewrite };
        if let Some(root) = root {
            explanation.qualify(root);
        }
        explanation.reach_outside(&search, &sources);
        explanation
    }

    /// `None` if it lies outside the root.
    fn origin(&self, search: &Search<'a>, source: usize) -> Option<String> {
        let Birth { node, lane, attribute, cause } = match *search.links[source].trace {
            Trace::Born(birth) => birth,
            Trace::Derived { node, op, .. } => {
                return op.and_then(|op| self.describe_op(node, op)).or_else(|| Some(self.graph.name(node)));
            }
            Trace::Outside { .. } | Trace::Term(_) => return None,
        };
        if cause == Cause::Workspace || attribute.starts_with("provider::") {
            return Some(attribute.to_owned());
        }
        let owner = match self.instance_at(node, lane as usize).filter(|_| cause != Cause::Dependency) {
            Some(instance) => Address::from(instance).to_string(),
            None => self.name_at(node, lane as usize),
        };
        // Without a schema an object is unknown as a whole, and only the op that reads it names the attribute.
        let read_next = search.links[source].user.and_then(|user| match *search.links[user].trace {
            Trace::Derived { node, op: Some(op), .. } if cause != Cause::Variable => {
                let code = &self.graph.site_of(node).tree.module.code;
                if let Op::Attribute { name, .. } = code.ops[op] { Some(code.name(name)) } else { None }
            }
            _ => None,
        });
        let name = Some(attribute).filter(|name| !name.is_empty()).or(read_next);
        Some(name.map_or(owner.clone(), |name| format!("{owner}.{name}")))
    }

    /// The address of one lane of a resource node.
    fn instance_at(&self, node: NodeId, ordinal: usize) -> Option<InstanceAddress<'a>> {
        let (Node::Resource(id), instances) = (self.graph.nodes[node].node, self.results.resource(node)) else {
            return None;
        };
        let key = instances.all.get(ordinal)?.key;
        let module = self.results.instances[self.graph.nodes[node].site][instances.owner(ordinal)].path;
        Some(InstanceAddress { module, resource: &self.graph.site_of(node).declared().resources.at(id).name, key })
    }

    fn name_at(&self, node: NodeId, module_instance: usize) -> String {
        let instance = self.results.instances[self.graph.nodes[node].site].get(module_instance);
        self.graph.name_in(node, instance.map_or(self.graph.site_of(node).path, |instance| instance.path))
    }
}
