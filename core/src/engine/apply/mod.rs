//! Carries out one root's saved plan.
//!
//! The work is the graph of changes: each node of the configuration has a start and an end, and between a resource's lie
//! its creations. A task runs until it meets a provider or a command that has yet to answer, and is then resumed.

mod change;
mod nodes;
mod provision;
mod record;
mod setup;
mod siblings;

use std::cell::RefCell;
use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use self::change::{Phase, Work};
use self::nodes::Opened;
use super::change_order::{Order, OrderVertex};
use super::gather::Gatherer;
use super::lane::{Lane, LaneContext};
use super::worker::{WaveOutput, Worker};
use super::{Cohort, Engine};
use crate::address::InstanceAddress;
use crate::apply::{Assignment, Edit, Moment, Report, Stage};
use crate::arena::{Arena, Arenas};
use crate::graph::{NodeId, RootId};
use crate::id::Id;
use crate::job::Options;
use crate::raw_diagnostic::RawDiagnostic;
use crate::results::{Finding, Note};
use crate::state::StoredObject;

impl Engine {
    /// Makes the changes of `assignment`, and no others. Its moves, imports and refreshed objects are already recorded.
    ///
    /// Call it on a rayon pool of one thread, so that a task that is resumed rolls the dice in the same order.
    pub fn apply<'a>(&self, arenas: &'a Arenas, assignment: Assignment<'a>, stage: &mut dyn Stage<'a>) -> Report {
        let options = &Options { refresh: false, ..assignment.options };
        let stage = RefCell::new(stage);
        let mut graph = super::link(arenas, &[assignment.job], options, &|| stage.borrow_mut().wait());
        let root = RootId::new(0);
        // Unlike the order of a replacement, the stored setting also comes from dependents that are not targeted.
        graph.spread_create_before_destroy(graph.roots[root].node_ids());
        let mut applier = Applier {
            cohort: self.cohort(arenas, graph, options, options.mode()),
            arena: arenas.lend(),
            root,
            assignment,
            stage: stage.into_inner(),
            prior: HashMap::new(),
            works: Vec::new(),
            wanted: HashSet::new(),
            opened: HashMap::new(),
            deposed: HashMap::new(),
            has_tolerated: false,
        };
        let is_complete = match applier.set_up() {
            Ok(order) => applier.run(&order),
            Err(diagnostics) => {
                applier.cohort.results.graph.roots[root].diagnostics.extend(diagnostics);
                false
            }
        };
        applier.report(is_complete)
    }
}

struct Applier<'s, 'a> {
    cohort: Cohort<'a>,
    arena: Arena<'a>,
    root: RootId,
    assignment: Assignment<'a>,
    stage: &'s mut dyn Stage<'a>,
    /// The objects as the plan found them.
    prior: HashMap<(InstanceAddress<'a>, Option<&'a str>), &'a StoredObject<'a>>,
    /// One for each step of the order.
    works: Vec<Work<'a>>,
    /// The nodes to evaluate.
    wanted: HashSet<NodeId>,
    /// The resources that have started and not ended.
    opened: HashMap<NodeId, Opened<'a>>,
    /// The keys under which replaced objects wait for their deletion.
    deposed: HashMap<InstanceAddress<'a>, &'a str>,
    /// A provider has departed from its plan in a way that Terraform allows, so outputs may too.
    has_tolerated: bool,
}

/// A vertex of the order that has begun.
struct Task<'a> {
    vertex: usize,
    moment: &'a Moment<'a>,
    phase: Phase<'a>,
}

/// Why a task has not ended well.
enum Unfinished {
    Pending,
    Failed,
}

type TaskResult<T = ()> = Result<T, Unfinished>;

/// Hands out each vertex once all that it waits for are done. One that fails is never done, which stops its dependents.
struct Frontier {
    dependents: Vec<Vec<usize>>,
    missing: Vec<usize>,
    /// Steps apart, since only so many may run at once.
    ready: [VecDeque<usize>; 2],
    steps: usize,
    left: usize,
}

impl Frontier {
    fn new(order: &Order, steps: usize) -> Self {
        let left = order.waits_for.len();
        let missing = order.waits_for.iter().map(Vec::len).collect();
        let mut frontier = Self { dependents: vec![Vec::new(); left], missing, ready: Default::default(), steps, left };
        for (vertex, earlier) in order.waits_for.iter().enumerate() {
            earlier.iter().for_each(|&earlier| frontier.dependents[earlier].push(vertex));
            frontier.offer(vertex);
        }
        frontier
    }

    fn offer(&mut self, vertex: usize) {
        if self.missing[vertex] == 0 {
            self.ready[usize::from(vertex < self.steps)].push_back(vertex);
        }
    }

    fn next(&mut self, with_steps: bool) -> Option<usize> {
        self.ready[0].pop_front().or_else(|| with_steps.then(|| self.ready[1].pop_front())?)
    }

    fn complete(&mut self, vertex: usize) {
        self.left -= 1;
        for dependent in std::mem::take(&mut self.dependents[vertex]) {
            self.missing[dependent] -= 1;
            self.offer(dependent);
        }
    }
}

impl<'a> Applier<'_, 'a> {
    /// Returns whether everything was done.
    fn run(&mut self, order: &Order) -> bool {
        let mut frontier = Frontier::new(order, self.works.len());
        let mut waiting = Vec::<Task<'a>>::new();
        let mut resumed = Vec::new();
        loop {
            let steps_in_hand = waiting.iter().filter(|task| task.vertex < frontier.steps).count();
            let has_room = steps_in_hand < self.assignment.parallelism;
            let fresh = || Some(self.task(frontier.next(has_room).filter(|_| !self.stage.is_stopping())?));
            match resumed.pop().or_else(fresh) {
                Some(mut task) => match self.advance(order, &mut task) {
                    Ok(()) => frontier.complete(task.vertex),
                    Err(Unfinished::Pending) => waiting.push(task),
                    Err(Unfinished::Failed) => {}
                },
                None if waiting.is_empty() => return frontier.left == 0,
                None => {
                    self.stage.wait();
                    resumed.extend(waiting.drain(..).rev());
                }
            }
        }
    }

    fn task(&self, vertex: usize) -> Task<'a> {
        let Assignment { dice, saved, .. } = self.assignment;
        let moment = Moment {
            time: self.arena.str(&self.stage.now()),
            dice,
            expansions: &saved.expansions,
            provider_keys: &saved.provider_keys,
        };
        Task { vertex, moment: self.arena.alloc(moment), phase: Phase::Fresh }
    }

    fn advance(&mut self, order: &Order, task: &mut Task<'a>) -> TaskResult {
        self.cohort.settings.moment = Some(task.moment);
        self.assignment.dice.rewind(task.vertex, 0);
        match order.vertex(task.vertex) {
            OrderVertex::Step(index) => self.carry_out(self.works[index], task),
            OrderVertex::Start(node) if self.wanted.contains(&node) => self.start(node),
            OrderVertex::End(node) if self.opened.contains_key(&node) => self.end(node),
            _ => Ok(()),
        }
    }

    /// Runs `work` in one lane. What it notes is kept, unless it has to be run again.
    fn attempt<T>(&mut self, lane: Lane<'a>, work: impl FnOnce(LaneContext<'_, 'a>) -> Option<T>) -> TaskResult<T> {
        let mut worker = Worker::new(&self.cohort, WaveOutput::default());
        let result = worker.with_chunk(&[lane], |chunk| work(chunk.lane(0)));
        let notes = worker.finish().notes;
        if notes.iter().any(|note| matches!(note.finding, Finding::Pending)) {
            return Err(Unfinished::Pending);
        }
        let has_failed = notes.iter().filter_map(Note::diagnostic).any(RawDiagnostic::is_error);
        self.cohort.notes[self.root].extend(notes);
        result.filter(|_| !has_failed).ok_or(Unfinished::Failed)
    }

    fn report_diagnostic(&mut self, diagnostic: RawDiagnostic<'a>) -> TaskResult {
        let is_error = diagnostic.is_error();
        self.cohort.results.graph.roots[self.root].diagnostics.push(diagnostic);
        if is_error { Err(Unfinished::Failed) } else { Ok(()) }
    }

    fn report(self, is_complete: bool) -> Report {
        let Self { cohort, root, stage, .. } = self;
        stage.edit(Edit::Checks(Gatherer::new(&cohort, root).checks()));
        let noted = cohort.notes[root].iter().filter_map(Note::diagnostic);
        let diagnostics = cohort.results.graph.roots[root].diagnostics.iter().chain(noted);
        let mut diagnostics: Vec<_> =
            diagnostics.map(|diagnostic| diagnostic.clone().resolve(&cohort.results.graph)).collect();
        diagnostics.sort();
        diagnostics.dedup_by(|a, b| {
            a == b || !a.is_error() && (&a.place, &a.summary, &a.detail) == (&b.place, &b.summary, &b.detail)
        });
        Report { diagnostics, is_complete }
    }
}
