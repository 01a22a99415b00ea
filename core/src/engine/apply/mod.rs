//! Carries out one root's saved plan.
//!
//! The work is the graph of changes: each node of the configuration has a start and an end, and between a resource's lie
//! its creations. A task runs until it meets a provider or a command that has yet to answer, and is then resumed.

mod change;
mod nodes;
mod provision;
mod record;
mod saving;
mod setup;
mod siblings;

use std::cell::RefCell;
use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use self::change::{Phase, Work};
use self::nodes::Opened;
use super::chunk::{Chunk, Lane, Output, Worker};
use super::gather::change_order::{Order, Vertex};
use super::{Cohort, Engine, Finding, Note, Pass};
use crate::address::InstanceAddress;
use crate::apply::{Assignment, Edit, Moment, Report, Stage};
use crate::arena::{Arena, Arenas};
use crate::graph::{NodeId, RootId};
use crate::id::Id;
use crate::job::Options;
use crate::raw_diagnostic::RawDiagnostic;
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
            cohort: self.cohort(arenas, graph, options, Pass::Main),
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
                applier.cohort.graph.roots[root].diagnostics.extend(diagnostics);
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
    prior: HashMap<(InstanceAddress<'a>, Option<&'a str>), StoredObject<'a>>,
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
enum Pause {
    Pending,
    Failed,
}

type Progress<T = ()> = Result<T, Pause>;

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
        let (mut waiting, mut resumed) = (Vec::<Task<'a>>::new(), Vec::new());
        loop {
            let steps_in_hand = waiting.iter().filter(|task| task.vertex < frontier.steps).count();
            let has_room = steps_in_hand < self.assignment.parallelism;
            let fresh = || Some(self.task(frontier.next(has_room).filter(|_| !self.stage.is_stopping())?));
            match resumed.pop().or_else(fresh) {
                Some(mut task) => match self.advance(order, &mut task) {
                    Ok(()) => frontier.complete(task.vertex),
                    Err(Pause::Pending) => waiting.push(task),
                    Err(Pause::Failed) => {}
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
        let Assignment { dice, blueprint, .. } = self.assignment;
        let moment = Moment {
            time: self.arena.str(&self.stage.now()),
            dice,
            expansions: &blueprint.expansions,
            provider_keys: &blueprint.provider_keys,
        };
        Task { vertex, moment: self.arena.alloc(moment), phase: Phase::Fresh }
    }

    fn advance(&mut self, order: &Order, task: &mut Task<'a>) -> Progress {
        self.cohort.moment = Some(task.moment);
        self.assignment.dice.rewind(task.vertex, 0);
        match order.vertex(task.vertex) {
            Vertex::Step(index) => self.carry_out(self.works[index], task),
            Vertex::Start(node) if self.wanted.contains(&node) => self.start(node),
            Vertex::End(node) if self.opened.contains_key(&node) => self.end(node),
            _ => Ok(()),
        }
    }

    /// Runs `work` in one lane. What it notes is kept, unless it has to be run again.
    fn attempt<T>(&mut self, lane: Lane<'a>, work: impl FnOnce(&Chunk<'_, 'a>) -> Option<T>) -> Progress<T> {
        let mut worker = Worker::new(&self.cohort, Output::default());
        let result = worker.with_chunk(&[lane], work);
        let notes = worker.finish().notes;
        if notes.iter().any(|note| matches!(note.finding, Finding::Pending)) {
            return Err(Pause::Pending);
        }
        let has_failed = notes
            .iter()
            .any(|note| matches!(&note.finding, Finding::RawDiagnostic(diagnostic) if diagnostic.is_error()));
        self.cohort.findings[self.root].extend(notes);
        result.filter(|_| !has_failed).ok_or(Pause::Failed)
    }

    fn report_provider(&mut self, diagnostic: RawDiagnostic<'a>) -> Progress {
        let is_error = diagnostic.is_error();
        self.cohort.graph.roots[self.root].diagnostics.push(diagnostic);
        if is_error { Err(Pause::Failed) } else { Ok(()) }
    }

    fn report(self, is_complete: bool) -> Report {
        let Self { cohort, arena, root, stage, .. } = self;
        let mut notes: Vec<&Note<'a>> = cohort.findings[root].iter().collect();
        notes.sort_by_key(|note| (note.node, note.instance, note.ordinal));
        stage.edit(Edit::Checks(cohort.checks(&arena, root, &notes)));
        let noted = notes.iter().filter_map(|note| match &note.finding {
            Finding::RawDiagnostic(diagnostic) => Some(&**diagnostic),
            _ => None,
        });
        let diagnostics = cohort.graph.roots[root].diagnostics.iter().chain(noted);
        let mut diagnostics: Vec<_> = diagnostics.map(|diagnostic| diagnostic.clone().resolve(&cohort.graph)).collect();
        diagnostics.sort();
        diagnostics.dedup_by(|a, b| {
            a == b || !a.is_error() && (&a.place, &a.summary, &a.detail) == (&b.place, &b.summary, &b.detail)
        });
        Report { diagnostics, is_complete }
    }
}
