//! What each kind of node does with a batch.
//!
//! A step is a function, and takes the narrowest context that will do: a [`Worker`] for a whole batch, a
//! [`Chunk`](super::chunk::Chunk) for columns, a [`LaneContext`] for one lane, or a [`ResourceInstance`].
//! None of them can change what earlier waves have computed.

mod action;
mod call;
pub(super) mod conditions;
pub(super) mod data;
mod existing;
mod import;
mod in_process;
mod instance;
mod managed;
pub(super) mod module_outputs;
mod orphans;
mod output;
mod provider;
mod provider_instance;
pub(super) mod remote;
pub(super) mod repeat;
pub(super) mod resource;
mod resume;
mod schemaless;
mod siblings;
mod variable;

pub(super) use self::instance::ResourceInstance;
pub(super) use self::resume::{Paused, Stopped};
use super::lane::LaneContext;
use super::worker::Worker;
use crate::graph::NodeId;
use crate::ir::Node;
use crate::results::Detail;

/// `batch` is one node of one module, at each of its sites in the wave.
pub(super) fn run_batch(worker: &mut Worker<'_, '_>, batch: &[NodeId]) {
    let graph = worker.graph();
    let declared = graph.site_of(batch[0]).declared();
    match graph.nodes[batch[0]].node {
        Node::Variable(id) => worker.run_values(batch, |chunk, out| variable::resolve(chunk, id, out)),
        Node::Local(id) => {
            worker.run_values(batch, |chunk, out| chunk.evaluate(declared.locals[id].value).copy_to(out));
        }
        Node::Output(id) => worker.run_values(batch, |chunk, out| output::export(chunk, &declared.outputs[id], out)),
        Node::Join(call) => worker.run_values(batch, |chunk, out| call::join(chunk, call, out)),
        Node::Check(id) => worker.run_values(batch, |chunk, _| conditions::check_block(chunk, id)),
        Node::Argument(call, index) => variable::run_argument(worker, batch, call, index),
        Node::Expansion(call) => call::run_expansion(worker, batch, call),
        Node::Resource(id) => resource::run(worker, batch, id),
        Node::Provider(_) | Node::DefaultProvider => one_by_one(worker, batch, provider::configure),
        Node::Import(id) => one_by_one(worker, batch, |lane| import::requests(lane, declared.imports.at(id))),
        Node::ActionTrigger(id) => action::run_trigger(worker, batch, declared.action_triggers.at(id)),
        Node::Orphans => one_by_one(worker, batch, orphans::plan_all),
    }
}

/// Runs nodes whose module has one instance, and that talk to their own root's providers.
fn one_by_one<'a>(worker: &mut Worker<'_, 'a>, batch: &[NodeId], step: impl Fn(LaneContext<'_, 'a>) -> Detail<'a>) {
    for &node in batch {
        let detail = match worker.results().modules_of(node) {
            [] => Detail::None,
            _ => worker.with_chunk(&[worker.lane(node, 0)], |chunk| step(chunk.lane(0))),
        };
        worker.set_result(node, &[], worker.arena.alloc(detail));
    }
}
