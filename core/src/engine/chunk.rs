//! Some lanes of a batch, whose expressions are evaluated together.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use bumpalo::Bump;

use super::Settings;
use super::lane::{Lane, LaneContext};
use super::worker::WaveOutput;
use crate::arena::Arena;
use crate::eval::{Batch, Coding, Column, Evaluator, Lanes, Ledger, Overrun};
use crate::graph::{Graph, RootId};
use crate::id::Id;
use crate::ir::{Body, Expr, Module, ResourceId};
use crate::mode::RunMode;
use crate::plan::Decoder;
use crate::provider::BlockSchema;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::Results;
use crate::value::Value;

/// The context of a step that works on columns: some lanes of one node of one module.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'s, 'a> {
    pub results: &'s Results<'a>,
    pub settings: &'s Settings<'a>,
    pub ledger: &'s Ledger,
    pub arena: &'s Arena<'a>,
    pub scratch: &'s Bump,
    pub output: &'s RefCell<WaveOutput<'a>>,
    pub module: &'a Module<'a>,
    pub lanes: &'s [Lane<'a>],
    /// The lanes that have failed or are pending, whose further errors would only mislead.
    pub stopped: &'s [Cell<bool>],
    pub runs: Runs<'s>,
    /// The node's own value, while its conditions are checked: `self`, or the variable being validated.
    pub own: Option<Lanes<'s, 'a>>,
    /// For a provisioner that names its own resource, which has no result yet.
    pub own_resource: Option<(ResourceId, Value<'a>)>,
}

/// Which lanes of a chunk lie in one site, and which in one instance of their module. What they read is shared.
#[derive(Clone, Copy, Default)]
pub(super) struct Runs<'s> {
    pub sites: Option<&'s Coding<'s>>,
    pub modules: Option<&'s Coding<'s>>,
}

impl<'s> Runs<'s> {
    #[inline]
    pub fn of(scratch: &'s Bump, lanes: &[Lane<'_>]) -> Self {
        let sites = Coding::of_runs(scratch, lanes, |lane| lane.site);
        let modules = sites.and_then(|sites| {
            let modules = Coding::of_runs(scratch, lanes, |lane| (lane.site, lane.instance))?;
            // Columns are combined entry by entry only if they have the very same coding.
            Some(if modules.firsts.len() == sites.firsts.len() { sites } else { modules })
        });
        Self { sites, modules }
    }
}

impl<'s, 'a> Chunk<'s, 'a> {
    #[inline]
    pub fn len(&self) -> usize {
        self.lanes.len()
    }

    #[inline]
    pub fn mode(&self) -> RunMode {
        self.settings.mode
    }

    #[inline]
    pub fn lane(&self, index: usize) -> LaneContext<'_, 'a> {
        LaneContext::new(self, index)
    }

    #[inline]
    pub fn all_lanes(&self) -> impl Iterator<Item = LaneContext<'_, 'a>> {
        (0..self.len()).map(|index| self.lane(index))
    }

    #[inline]
    pub fn live_lanes(&self) -> impl Iterator<Item = LaneContext<'_, 'a>> {
        self.all_lanes().filter(|lane| lane.is_live())
    }

    /// The lanes `range` alone.
    pub fn part(&self, range: Range<usize>) -> Self {
        if range.len() == self.len() {
            return *self;
        }
        Self {
            lanes: &self.lanes[range.clone()],
            stopped: &self.stopped[range],
            runs: Runs::default(),
            own: None,
            ..*self
        }
    }

    pub fn evaluator(&self) -> Evaluator<'_, 'a> {
        Evaluator::new(self.arena, self.scratch, &self.module.code, self, self.ledger, self.len())
            .with_jumps(self.module.jumps)
    }

    /// Evaluates `expr` in every lane, and reports the errors of the live ones.
    pub fn evaluate(&self, expr: Expr) -> Lanes<'_, 'a> {
        if let Some(constant) = self.module.code.constant(expr) {
            self.stop_overrun();
            return Lanes::Same(constant);
        }
        let evaluator = self.evaluator();
        self.settle(&evaluator, evaluator.evaluate(expr, &Batch::new(self.len())))
    }

    /// Like [`Self::evaluate`], for a block's body. Without a schema, the result has its arguments alone.
    pub fn decode(&self, body: &Body<'a>, schema: Option<&BlockSchema<'a>>) -> Lanes<'_, 'a> {
        let evaluator = self.evaluator();
        let decoder =
            Decoder { evaluator: &evaluator, arena: self.arena, scratch: self.scratch, code: &self.module.code };
        self.settle(&evaluator, decoder.decode(body, schema, &Batch::new(self.len())))
    }

    fn settle<'e>(&self, evaluator: &Evaluator<'e, 'a>, column: Column<'e, 'a>) -> Lanes<'e, 'a> {
        self.stop_overrun();
        if column.has_errors() {
            for lane in self.live_lanes() {
                if let Some(error_id) = column.error_id(lane.index) {
                    let (error, span) = evaluator.error(error_id);
                    lane.fail(span, &error);
                }
            }
        }
        column.lanes
    }

    /// Fails the live lanes of each root that has passed a limit. What was computed in them means nothing.
    #[inline]
    pub fn stop_overrun(&self) {
        if !self.ledger.has_overrun() {
            return;
        }
        let mut reported = None;
        for lane in self.live_lanes().filter(|lane| self.ledger.overrun(lane.account()).is_some()) {
            if reported.replace(lane.node()) != Some(lane.node())
                && let Some(diagnostic) = overrun_of(&self.results.graph, self.ledger, lane.site().root)
            {
                lane.report(diagnostic);
            }
            lane.stop();
        }
    }
}

/// The error of a root that has passed a limit.
pub(super) fn overrun_of<'a>(graph: &Graph<'a>, ledger: &Ledger, root: RootId) -> Option<RawDiagnostic<'a>> {
    let Overrun { error, span, node } = ledger.overrun(root.index())?;
    let site = node.map_or(graph.roots[root].site(), |node| graph.nodes[node].site);
    Some(RawDiagnostic::of_error(At::Span(site, *span), error))
}
