//! Keeps what a resource has done when some of its lanes wait for a provider, so that only those run again.

use std::ops::Range;

use hashbrown::HashMap;

use super::resource::{self, ResourceNode};
use crate::engine::lane::Lane;
use crate::engine::worker::Worker;
use crate::eval::Lanes;
use crate::graph::NodeId;
use crate::ir::ResourceId;
use crate::results::{Expanded, Finding, Instance, Note};
use crate::value::Value;

/// A lane that stopped after its body was evaluated.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Stopped<'a> {
    pub lane: Lane<'a>,
    pub config: Value<'a>,
}

/// A resource node between two of its waves.
pub(in crate::engine) struct Paused<'a> {
    module_lanes: Vec<Lane<'a>>,
    /// Those of the waiting lanes mean nothing yet.
    instances: Expanded<'a, Instance<'a>>,
    /// In the order of their ordinals.
    waiting: Vec<Stopped<'a>>,
    /// What the expansion and the finished lanes found. It counts once the whole node is done.
    pub notes: Vec<Note<'a>>,
}

/// Which of a worker's notes a batch's expansion made, and which its lanes. Any later ones are about whole nodes.
pub(super) struct Stages {
    pub expansion: Range<usize>,
    pub lanes: Range<usize>,
}

pub(super) fn resume<'a>(worker: &mut Worker<'_, 'a>, node: NodeId, id: ResourceId, paused: &Paused<'a>) {
    let start = worker.notes_made();
    let lanes: Vec<_> = paused.waiting.iter().map(|waiting| waiting.lane).collect();
    let resumed = worker.map_lanes(&lanes, Instance::UNPLANNED, |chunk, out| {
        let first = lanes.partition_point(|lane| lane.ordinal < chunk.lanes[0].ordinal);
        let configs = paused.waiting[first..][..chunk.len()].iter().map(|waiting| waiting.config);
        chunk.stop_overrun();
        resource::plan_instances(chunk, id, Some(Lanes::Values(chunk.scratch.alloc_slice_fill_iter(configs))), out);
    });
    let all = worker.arena.slice(paused.instances.all);
    for (lane, &instance) in lanes.iter().zip(resumed) {
        all[lane.ordinal as usize] = instance;
    }
    let stages = Stages { expansion: start..start, lanes: start..worker.notes_made() };
    let planned =
        ResourceNode { node, module_lanes: &paused.module_lanes, instances: Expanded { all, ..paused.instances } };
    resource::finish(worker, id, planned);
    pause(worker, &stages, [planned].into_iter());
}

/// Sets aside the work of each of `nodes` that waits for a call about one of its instances.
///
/// A provider's function may be called once for many lanes, and leaves no sign in the others. So a node that
/// waits for one keeps nothing of this wave.
pub(super) fn pause<'l, 'a: 'l>(
    worker: &mut Worker<'_, 'a>,
    stages: &Stages,
    nodes: impl Iterator<Item = ResourceNode<'l, 'a>>,
) {
    let is_applying = worker.settings().moment.is_some();
    let output = worker.output.get_mut();
    let mut stopped = std::mem::take(&mut output.stopped);
    let start = stages.expansion.start;
    // An apply draws its random values in the order of the lanes, and so must run them all.
    if is_applying || pending(&output.notes[start..]).next().is_none() {
        return;
    }
    let mut waiting: HashMap<_, _> = pending(&output.notes[start..]).map(|note| (note.node, Vec::new())).collect();
    stopped.sort_unstable_by_key(|stopped| (stopped.lane.node, stopped.lane.ordinal));
    let mut suspended: Vec<_> =
        pending(&output.notes[stages.lanes.clone()]).map(|note| (note.node, note.ordinal)).collect();
    suspended.sort_unstable();
    for calls in suspended.chunk_by(|a, b| a == b) {
        let found = stopped.binary_search_by_key(&calls[0], |stopped| (stopped.lane.node, stopped.lane.ordinal));
        match (found, waiting.get_mut(&calls[0].0)) {
            (Ok(at), Some(lanes)) if calls.len() == 1 => lanes.push(stopped[at]),
            _ => _ = waiting.remove(&calls[0].0),
        }
    }
    for note in pending(&output.notes[stages.expansion.clone()]) {
        waiting.remove(&note.node);
    }

    let pause = |ResourceNode { node, module_lanes, instances }| {
        let waiting = waiting.remove(&node)?;
        Some((node, Paused { module_lanes: Vec::from(module_lanes), instances, waiting, notes: Vec::new() }))
    };
    let mut paused: HashMap<_, _> = nodes.filter_map(pause).collect();
    for (at, note) in (start..).zip(output.notes.split_off(start)) {
        let is_final = stages.expansion.contains(&at)
            || stages.lanes.contains(&at) && suspended.binary_search(&(note.node, note.ordinal)).is_err();
        match paused.get_mut(&note.node) {
            Some(paused) if is_final => paused.notes.push(note),
            _ => output.notes.push(note),
        }
    }
    output.paused.extend(paused);
}

fn pending<'n, 'a>(notes: &'n [Note<'a>]) -> impl Iterator<Item = &'n Note<'a>> {
    notes.iter().filter(|note| matches!(note.finding, Finding::Pending))
}
