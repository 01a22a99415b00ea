//! Module calls: their instances, and their value as a whole.

use crate::address::ModuleStep;
use crate::engine::chunk::{Chunk, Worker};
use crate::engine::{Detail, Finding, ModuleInstance, Repetition};
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{CallId, Dialect, Module, Node, Repeat};
use crate::value::{Cause, Type, Value};

impl<'a> Worker<'_, 'a> {
    pub(super) fn run_expansion(&mut self, batch: &[NodeId], call: CallId) {
        let graph = &self.cohort.graph;
        let declared = graph.site_of(batch[0]).declared().calls.at(call);
        let expansion = self.expand(batch, declared.repeat, false);
        let instances = self.map_lanes(&expansion.lanes, ModuleInstance::ROOT[0], |chunk, out| {
            for (index, (lane, instance)) in chunk.lanes.iter().zip(out).enumerate() {
                let path =
                    chunk.arena.appended(chunk.module_path(index), ModuleStep { name: declared.name, key: lane.key() });
                *instance = ModuleInstance { path, parent: lane.instance, each: lane.each };
            }
        });
        for (node, range, expanded) in expansion.by_node(batch, instances) {
            let is_missing = graph.site_of(node).tree.children[call].is_err() && !self.cohort.validating;
            // The node's values stand for every output of a module that could not be fetched.
            let lanes = if is_missing { &expansion.module_lanes[range] } else { &[] };
            let stand_ins = self.map_lanes(lanes, Value::DYNAMIC, |chunk, out| {
                for (lane, value) in out.iter_mut().enumerate() {
                    *value = chunk.born(lane, Cause::Module, "", Value::DYNAMIC);
                    if !expanded.of(chunk.lanes[lane].instance as usize).is_empty() {
                        chunk.note(lane, Finding::Deferred { cause: Cause::Module, unknown: *value });
                    }
                }
            });
            self.set_result(node, stand_ins, self.arena.alloc(Detail::Call(expanded)));
        }
        self.spare_lanes = expansion.module_lanes;
    }
}

impl<'a> Chunk<'_, 'a> {
    pub(super) fn join(&self, call: CallId, out: &mut [Value<'a>]) {
        let (cohort, arena) = (self.cohort, self.arena);
        if !self.module.nodes.joined[call.index()] {
            return;
        }
        for (lane, value) in out.iter_mut().enumerate() {
            let (site, parent) = (self.site(lane), self.lanes[lane].instance as usize);
            if cohort.validating {
                *value = self.unknown_module(site.tree, call);
                continue;
            }
            let outputs_of = |instance: usize| match site.children[call].map(|child| &cohort.graph.sites[child]) {
                Some(child) => {
                    let outputs = child.declared().outputs.iter();
                    let values = outputs.map(|(id, _)| cohort.results[child.node(Node::Output(id))].value(instance));
                    arena.object(child.tree.module.nodes.output_shape, arena.collect(values))
                }
                None => self.missing_module(lane, call),
            };
            let expanded = cohort.call_result(site.node(Node::Expansion(call)));
            let child = site.tree.children[call].as_ref().ok().map(|child| child.module);
            // OpenTofu finds a call's instances by their outputs.
            let seems_empty = self.module.declared.dialect == Dialect::Tofu
                && child.is_some_and(|module| module.declared.outputs.is_empty());
            let collect =
                |repetition: Repetition<'a>| repetition.collect(arena, expanded.range(parent).map(outputs_of));
            *value = match (self.module.declared.calls[call].repeat, expanded.repetitions[parent]) {
                (_, Repetition::Count(_)) if seems_empty => Value::EMPTY_TUPLE,
                (_, Repetition::ForEach(_)) if seems_empty => Value::EMPTY_OBJECT,
                (Repeat::Enabled(_), Repetition::Once) if seems_empty => Value::NULL,
                (_, Repetition::Once) => collect(Repetition::Once),
                (_, repetition) => self.as_collection(collect(repetition), child),
            };
        }
    }

    /// The instances of a repeated call as a list or a map, if they are sure to have one type.
    fn as_collection(&self, instances: Value<'a>, child: Option<&Module<'a>>) -> Value<'a> {
        let ty = child.and_then(|module| self.instance_type(module));
        match (instances, ty.filter(|ty| instances.children().iter().all(|instance| instance.has_type(ty)))) {
            (Value::Tuple(seq), Some(ty)) => self.arena.list(ty, seq.items),
            (Value::Object(record), Some(ty)) => self.arena.map(ty, record.keys, instances.children()),
            _ => instances,
        }
    }

    /// The one type of all a module's instances, if every output declares its own in full.
    fn instance_type(&self, module: &Module<'a>) -> Option<&'a Type<'a>> {
        let types = module.declared.outputs.rows.iter().map(|output| output.constraint.filter(|ty| !ty.holds_any()));
        let types: Vec<_> = types.map(|ty| Some(self.arena.without_optional(ty?))).collect::<Option<_>>()?;
        Some(self.arena.object_type(module.nodes.output_shape, self.arena.slice(&types)))
    }
}
