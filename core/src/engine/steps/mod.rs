//! What each kind of node does with a batch.

mod action;
mod call;
mod conditions;
mod data;
mod departure;
mod existing;
mod import;
mod managed;
mod output;
mod provider;
mod provider_instance;
mod remote;
mod repeat;
mod resource;
mod resume;
mod schemaless;
mod siblings;
mod variable;

pub(super) use self::conditions::Rule;
pub(super) use self::remote::Topic;
pub(super) use self::repeat::Expansion;
pub(super) use self::resume::{Paused, Stopped};
use super::Detail;
use super::chunk::{Chunk, Lane, Worker};
use crate::graph::NodeId;
use crate::ir::Node;
use crate::value::Value;

impl<'a> Worker<'_, 'a> {
    /// `batch` is one node of one module, at each of its sites in the wave.
    pub(super) fn run_batch(&mut self, batch: &[NodeId]) {
        let graph = &self.cohort.graph;
        let declared = graph.site_of(batch[0]).declared();
        match graph.nodes[batch[0]].node {
            Node::Variable(id) => self.run_values(batch, |chunk, out| chunk.variable(id, out)),
            Node::Local(id) => self.run_values(batch, |chunk, out| {
                let values = chunk.evaluate(declared.locals[id].value);
                out.iter_mut().enumerate().for_each(|(lane, value)| *value = values.get(lane));
            }),
            Node::Output(id) => self.run_values(batch, |chunk, out| chunk.output(declared.outputs.at(id), out)),
            Node::Join(call) => self.run_values(batch, |chunk, out| chunk.join(call, out)),
            Node::Check(id) => self.run_values(batch, |chunk, _| chunk.check_block(id)),
            Node::Argument(call, index) => self.run_argument(batch, call, index),
            Node::Expansion(call) => self.run_expansion(batch, call),
            Node::Resource(id) => self.run_resource(batch, id),
            Node::Provider(_) | Node::DefaultProvider => self.run_each(batch, |chunk| chunk.provider()),
            Node::Import(id) => self.run_each(batch, |chunk| chunk.import(declared.imports.at(id))),
            Node::ActionTrigger(id) => self.run_action_trigger(batch, declared.action_triggers.at(id)),
            Node::Leftover => self.run_each(batch, |chunk| chunk.leftover()),
        }
    }

    /// One lane for each instance of each node's module.
    fn module_lanes(&mut self, batch: &[NodeId]) -> Vec<Lane<'a>> {
        let mut lanes = std::mem::take(&mut self.spare_lanes);
        lanes.clear();
        for &node in batch {
            let count = self.cohort.instances[self.cohort.graph.nodes[node].site].len() as u32;
            lanes.extend((0..count).map(|instance| self.lane(node, instance)));
        }
        lanes
    }

    #[inline]
    fn lane(&self, node: NodeId, instance: u32) -> Lane<'a> {
        Lane { node, site: self.cohort.graph.nodes[node].site, instance, ordinal: instance, each: [Value::NULL; 2] }
    }

    /// Runs nodes that have one value for each instance of their module.
    fn run_values(&mut self, batch: &[NodeId], compute: impl Fn(&Chunk<'_, 'a>, &mut [Value<'a>]) + Sync) {
        let lanes = self.module_lanes(batch);
        self.finish_values(batch, lanes, compute);
    }

    fn finish_values(
        &mut self,
        batch: &[NodeId],
        lanes: Vec<Lane<'a>>,
        compute: impl Fn(&Chunk<'_, 'a>, &mut [Value<'a>]) + Sync,
    ) {
        let values = self.map_lanes(&lanes, Value::DYNAMIC, compute);
        for (node, range) in ranges_by_node(batch, &lanes) {
            self.set_result(node, &values[range], &Detail::None);
        }
        self.spare_lanes = lanes;
    }

    /// Runs nodes whose module has one instance and that talk to their own root's providers, one by one.
    fn run_each(&mut self, batch: &[NodeId], run: impl Fn(&Chunk<'_, 'a>) -> Detail<'a>) {
        for &node in batch {
            let has_instance = !self.cohort.instances[self.cohort.graph.nodes[node].site].is_empty();
            let detail = if has_instance { self.with_chunk(&[self.lane(node, 0)], &run) } else { Detail::None };
            self.set_result(node, &[], self.arena.alloc(detail));
        }
    }
}

/// Where each node's lanes lie among `lanes`, which are in the order of `batch`.
fn ranges_by_node<'l>(
    batch: &'l [NodeId],
    lanes: &'l [Lane<'_>],
) -> impl Iterator<Item = (NodeId, std::ops::Range<usize>)> + 'l {
    batch.iter().scan(0, |next, &node| {
        let start = *next;
        *next += lanes[start..].iter().take_while(|lane| lane.node == node).count();
        Some((node, start..*next))
    })
}
