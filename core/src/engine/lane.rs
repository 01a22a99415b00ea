//! One instance of one node, and what a step can do in it.

use super::chunk::Chunk;
use crate::address::{Key, ModulePath};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::eval::Overrun;
use crate::graph::{Graph, NodeId, Site, SiteId};
use crate::id::Id;
use crate::ir::{Body, Expr, Module, Span};
use crate::job::{Job, Options};
use crate::limits::Limit;
use crate::mode::RunMode;
use crate::provider::BlockSchema;
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Finding, Note, Results};
use crate::value::{Birth, Cause, Trace, Value};

/// What a lane may hold outside any expression before it counts against the limit on memory.
const HELD_ALLOWANCE: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(super) struct Lane<'a> {
    pub node: NodeId,
    pub site: SiteId,
    /// The instance of the node's module.
    pub instance: u32,
    /// The lane's place among those of its node.
    pub ordinal: u32,
    /// `count.index` or `each.key`, and `each.value`.
    pub each: [Value<'a>; 2],
}

impl<'a> Lane<'a> {
    #[inline]
    pub fn key(&self) -> Key<'a> {
        Key::of(self.each[0]).unwrap_or_default()
    }
}

/// The context of a step that works on one lane of a chunk.
#[derive(Clone, Copy)]
pub(super) struct LaneContext<'c, 'a> {
    pub chunk: &'c Chunk<'c, 'a>,
    /// The lane's place in the chunk's columns.
    pub index: usize,
}

/// What the lane sees.
impl<'c, 'a> LaneContext<'c, 'a> {
    #[inline]
    pub fn new(chunk: &'c Chunk<'c, 'a>, index: usize) -> Self {
        Self { chunk, index }
    }

    #[inline]
    pub fn own(self) -> &'c Lane<'a> {
        &self.chunk.lanes[self.index]
    }

    #[inline]
    pub fn node(self) -> NodeId {
        self.own().node
    }

    #[inline]
    pub fn module_instance(self) -> usize {
        self.own().instance as usize
    }

    #[inline]
    pub fn arena(self) -> &'c Arena<'a> {
        self.chunk.arena
    }

    #[inline]
    pub fn module(self) -> &'a Module<'a> {
        self.chunk.module
    }

    #[inline]
    pub fn mode(self) -> RunMode {
        self.chunk.settings.mode
    }

    #[inline]
    pub fn options(self) -> &'c Options<'a> {
        &self.chunk.settings.options
    }

    #[inline]
    pub fn results(self) -> &'c Results<'a> {
        self.chunk.results
    }

    #[inline]
    pub fn graph(self) -> &'c Graph<'a> {
        &self.chunk.results.graph
    }

    #[inline]
    pub fn site(self) -> &'c Site<'a> {
        &self.graph().sites[self.own().site]
    }

    pub fn job(self) -> &'c Job<'a> {
        &self.graph().roots[self.site().root].job
    }

    /// The root's account in the ledger of limits.
    pub fn account(self) -> usize {
        self.site().root.index()
    }

    #[inline]
    pub fn module_path(self) -> ModulePath<'a> {
        self.results().instances[self.own().site].get(self.module_instance()).map_or(&[], |instance| instance.path)
    }

    /// Whether the node depends on a block that is deferred until apply.
    pub fn is_held_back(self) -> bool {
        self.results()[self.node()].waits_for.is_some()
    }

    /// A chunk of this lane alone.
    pub fn alone(self) -> Chunk<'c, 'a> {
        self.chunk.part(self.index..self.index + 1)
    }

    /// Evaluates `expr` in this lane alone, and reports its error.
    pub fn evaluate(self, expr: Expr) -> Value<'a> {
        self.alone().evaluate(expr).get(0)
    }

    /// Like [`Self::evaluate`], but gives `None` if the lane has stopped.
    pub fn try_evaluate(self, expr: Expr) -> Option<Value<'a>> {
        Some(self.evaluate(expr)).filter(|_| self.is_live())
    }

    pub fn decode(self, body: &Body<'a>, schema: Option<&BlockSchema<'a>>) -> Value<'a> {
        self.alone().decode(body, schema).get(0)
    }
}

/// What the lane leaves behind.
impl<'a> LaneContext<'_, 'a> {
    #[inline]
    pub fn is_live(self) -> bool {
        !self.chunk.stopped[self.index].get()
    }

    pub fn stop(self) {
        self.chunk.stopped[self.index].set(true);
    }

    pub fn at(self, span: Span) -> At<'a> {
        At::Span(self.own().site, span)
    }

    pub fn note(self, finding: Finding<'a>) {
        let Lane { node, instance, ordinal, .. } = *self.own();
        self.chunk.output.borrow_mut().notes.push(Note { node, instance, ordinal, finding });
    }

    /// An error also stops the lane.
    #[cold]
    pub fn report(self, diagnostic: RawDiagnostic<'a>) {
        if diagnostic.is_error() {
            self.stop();
        }
        self.note(Finding::Diagnostic(Box::new(diagnostic)));
    }

    #[cold]
    pub fn fail(self, span: Span, error: &EvalError) {
        self.report(RawDiagnostic::of_error(self.at(span), error));
    }

    #[cold]
    pub fn fail_at(self, expr: Expr, error: &EvalError) {
        self.fail(self.module().code.span(expr), error);
    }

    /// Stops the lane until a provider has answered.
    pub fn suspend(self) {
        self.stop();
        self.note(Finding::Pending);
    }

    /// Counts a large value that the lane has copied, or will write out, however much of it is shared.
    #[inline]
    pub fn hold(self, bytes: usize, span: Span) {
        let ledger = self.chunk.ledger;
        if bytes > HELD_ALLOWANCE
            && let Err(error) = ledger.spend(self.account(), self.arena().limits(), Limit::Memory, bytes)
        {
            ledger.close(self.account(), Overrun { error, span, node: self.traced_node() });
            self.chunk.stop_overrun();
        }
    }

    /// The node that the lane's unknowns are traced to, if they are traced.
    pub fn traced_node(self) -> Option<NodeId> {
        self.mode().traces_unknowns().then(|| self.node())
    }

    /// Records that the untraced unknowns in `value` are born in this lane.
    #[inline]
    pub fn born(self, cause: Cause, attribute: &'a str, value: Value<'a>) -> Value<'a> {
        let birth = Birth { cause, node: self.node(), lane: self.own().ordinal, attribute };
        self.arena().traced(value, self.arena().alloc(Trace::Born(birth)))
    }

    /// An attribute that was `configured` as unknown is traced on through the configuration. Any other is born here.
    #[inline]
    pub fn trace_attribute(
        self,
        name: &'a str,
        planned: Value<'a>,
        configured: Option<Value<'a>>,
        cause: Cause,
    ) -> Value<'a> {
        match configured {
            Some(configured) if configured.holds_unknown() => self.derived(configured, planned),
            _ => self.born(cause, name, planned),
        }
    }

    /// Records that the untraced unknowns in `value` are unknown because `input` is.
    #[inline]
    pub fn derived(self, input: Value<'a>, value: Value<'a>) -> Value<'a> {
        if !value.holds_untraced() || !self.mode().traces_unknowns() {
            return value;
        }
        let arena = self.arena();
        arena.traced(value, arena.alloc(Trace::Derived { node: self.node(), op: None, inputs: arena.slice(&[input]) }))
    }
}
