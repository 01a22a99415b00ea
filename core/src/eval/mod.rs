//! Evaluates an expression over a batch of lanes, one op at a time.
//!
//! A batch of one, and any op whose operands are the same in every lane, runs as a plain scalar interpreter
//! with no allocation of its own. In a larger batch a pure op runs once for each distinct input, and
//! a typed kernel takes the plain lanes, where the op has one.

mod apply;
mod arms;
mod batch;
mod column;
mod dictionary;
pub mod hosted;
mod kernels;
mod ledger;
mod loops;
mod mask;
mod spending;
mod splat;
mod standalone;
mod structs;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};

use bumpalo::Bump;
use smallvec::SmallVec;

pub(crate) use batch::{Batch, Items, Offsets};
pub(crate) use column::{Column, ErrorId, Lanes, Slot};
pub(crate) use dictionary::Coding;
pub(crate) use ledger::{Ledger, Overrun};
pub(crate) use loops::can_iterate;
pub(crate) use standalone::compute_alone;
pub use standalone::evaluate;
pub(crate) use structs::StructColumn;

use crate::apply::Moment;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::graph::NodeId;
use crate::host::{Files, Syntax};
use crate::id::Id;
use crate::ir::{Bytecode, CallId, Expr, Jump, Op, OpId, Span};
use crate::value::{Trace, Value};
use column::ColumnWriter;
use kernels::{Kernel, scalar};

/// What the lanes of a batch see outside the expression. Lane numbers are those of the outermost batch.
pub(crate) trait Scope<'a> {
    /// Answers an op that reads a variable, a resource, `each` or the like.
    fn read<'s>(&'s self, op: Op, scratch: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError>;

    /// Answers [`Op::KeyedOutput`], which alone among reads can fail in one lane and not in the next.
    fn keyed_output(
        &self,
        _lane: usize,
        _call: CallId,
        _key: Value<'a>,
        _name: &'a str,
    ) -> Result<Value<'a>, EvalError> {
        Err(EvalError::new(Code::ReferenceNotAllowed, "A module's outputs cannot be used here."))
    }

    fn call_provider(
        &self,
        _lane: usize,
        _name: [&'a str; 2],
        _arguments: &[Value<'a>],
    ) -> Result<Value<'a>, EvalError> {
        Err(EvalError::new(Code::FunctionNotAllowed, "A provider's functions cannot be called here."))
    }

    fn call_host(&self, name: &str, _arguments: &[Value<'a>]) -> Result<Value<'a>, EvalError> {
        Err(EvalError::new(Code::UnknownFunction, format!("No function is called `{name}`.")))
    }

    /// The source address of the provider that the module requires under `local_name`, for a template's calls.
    fn provider_source(&self, _local_name: &'a str) -> Option<&'a str> {
        None
    }

    /// `None` where functions are not allowed at all.
    fn world(&self, lane: usize) -> Option<World<'a>>;

    /// Where functions are not allowed, only an op's definition knows to refuse them.
    fn allows_kernels(&self) -> bool {
        self.world(0).is_some()
    }

    fn allows_dictionaries(&self) -> bool {
        false
    }

    /// The account of the [`Ledger`] that `lane` draws on.
    fn account(&self, _lane: usize) -> usize {
        0
    }

    /// The node that unknowns made in `lane` are traced to; `None` if they are not traced.
    fn node(&self, _lane: usize) -> Option<NodeId> {
        None
    }

    /// Whether, with no node, a new unknown takes on the trace of one that it is made from.
    fn passes_on_traces(&self) -> bool {
        false
    }
}

/// What functions may reach.
#[derive(Clone, Copy, Default)]
pub(crate) struct World<'a> {
    pub disk: Option<(&'a dyn Files, &'a dyn Syntax)>,
    pub timestamp: Option<&'a str>,
    pub moment: Option<&'a Moment<'a>>,
    /// How many templates enclose the expression.
    pub template_depth: u8,
}

/// Values go in `arena`; columns go in `scratch`, which the caller resets between batches.
pub(crate) struct Evaluator<'s, 'a> {
    arena: &'s Arena<'a>,
    scratch: &'s Bump,
    code: &'s Bytecode<'a>,
    jumps: &'s [Jump<'a>],
    scope: &'s dyn Scope<'a>,
    /// Whether any unknown has been traced to its lane.
    has_traced: Cell<bool>,
    errors: RefCell<Vec<Recorded<'a>>>,
    ledger: &'s Ledger,
    /// How much of the arena's use is accounted for, and how much more goes unnoticed.
    billed: Cell<usize>,
    allowance: usize,
}

/// What an expression may allocate in each lane before it counts against the limit on memory.
const LANE_ALLOWANCE: usize = 4 << 10;

/// What an [`ErrorId`] stands for.
#[derive(Clone)]
enum Recorded<'a> {
    EvalError(EvalError, Span),
    /// An attribute or index that is not there. `try` and `can` drop nearly all of these, so the message is put off.
    Absent {
        op: OpId,
        operands: [Value<'a>; 2],
    },
}

/// The columns of the ops of one expression.
struct Registers<'s, 'a> {
    first: usize,
    columns: &'s mut [Column<'s, 'a>],
}

impl<'s, 'a> Registers<'s, 'a> {
    #[inline]
    fn get(&self, op: OpId) -> &Column<'s, 'a> {
        &self.columns[op.index() - self.first]
    }
}

impl<'s, 'a> Evaluator<'s, 'a> {
    pub fn new(
        arena: &'s Arena<'a>,
        scratch: &'s Bump,
        code: &'s Bytecode<'a>,
        scope: &'s dyn Scope<'a>,
        ledger: &'s Ledger,
        lanes: usize,
    ) -> Self {
        Self {
            arena,
            scratch,
            code,
            jumps: &[],
            scope,
            has_traced: Cell::new(false),
            errors: RefCell::default(),
            ledger,
            billed: Cell::new(arena.used()),
            allowance: lanes * LANE_ALLOWANCE,
        }
    }

    /// `jumps` are those that were found for this code.
    pub fn with_jumps(self, jumps: &'s [Jump<'a>]) -> Self {
        Self { jumps, ..self }
    }

    /// Whether the objects of a batch of `len` lanes are best kept as a [`StructColumn`].
    pub fn prefers_structs(&self, len: usize) -> bool {
        len >= kernels::MIN_LANES && self.scope.allows_kernels()
    }

    /// Evaluates `expr` in a batch of one, for a scope with one account.
    fn evaluate_alone(&self, expr: Expr, batch: &Batch<'s, 'a>) -> Result<Value<'a>, (EvalError, Span)> {
        let slot = self.evaluate(expr, batch).slot(0);
        match self.ledger.overrun(0) {
            Some(Overrun { error, span, .. }) => Err((error.clone(), *span)),
            None => slot.error_id.map_or(Ok(slot.value), |error_id| Err(self.error(error_id))),
        }
    }

    /// A lane that fails still has a value: an unknown, or a collection that holds one, as in HCL.
    pub fn evaluate(&self, expr: Expr, batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        if batch.is_empty() {
            return Column::same(Value::DYNAMIC);
        }
        if expr.first == expr.result {
            return self.run_op(expr.result, &Registers { first: 0, columns: &mut [] }, batch);
        }
        let (first, last) = (expr.first.index(), expr.result.index());
        let columns = self.scratch.alloc_slice_fill_copy(last - first + 1, Column::same(Value::DYNAMIC));
        let registers = &mut Registers { first, columns };
        let mut at = first;
        while at <= last {
            let mut column = match (self.jumps.get(at), self.code.ops.rows[at]) {
                (Some(&Jump::Folded { result, value }), _) if result <= expr.result => {
                    at = result.index();
                    Column::same(*value)
                }
                (_, Op::Body { owner }) => {
                    at = owner.index();
                    self.run_op(owner, registers, batch)
                }
                _ => self.run_op(OpId::new(at), registers, batch),
            };
            while let Some(&Jump::ToArms { owner }) = self.jumps.get(at)
                && owner <= expr.result
            {
                at = owner.index();
                column = self.run_with_arms(owner, column, batch);
            }
            registers.columns[at - first] = column;
            at += 1;
        }
        *registers.get(expr.result)
    }

    pub fn error(&self, error_id: ErrorId) -> (EvalError, Span) {
        match &self.errors.borrow()[error_id.index()] {
            Recorded::EvalError(error, span) => (error.clone(), *span),
            &Recorded::Absent { op, operands } => {
                let error = self.compute(self.code.ops[op], 0, &operands).expect_err("the element is still absent");
                let span = self.blame(op, &error);
                (error, span)
            }
        }
    }

    pub fn fail(&self, error: EvalError, span: Span) -> ErrorId {
        self.record(Recorded::EvalError(error, span))
    }

    fn record(&self, recorded: Recorded<'a>) -> ErrorId {
        let mut errors = self.errors.borrow_mut();
        errors.push(recorded);
        ErrorId::new(errors.len() - 1)
    }

    fn run_op(&self, id: OpId, registers: &Registers<'s, 'a>, batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        match self.code.ops[id] {
            Op::Const(constant) => Column::same(self.code.constants[constant]),
            Op::Item { level, part } => Column::of(batch.item(level, part, self.scratch)),
            Op::For(the_loop) => {
                let collection = self.code.loops[the_loop].collection;
                self.run_loop_once_each(id, collection, *registers.get(collection), batch)
            }
            Op::Splat { of, .. } => self.run_loop_once_each(id, of, *registers.get(of), batch),
            Op::Binary(operator, a, b)
                if let (Some(a), Some(b)) = (registers.get(a).as_scalar(), registers.get(b).as_scalar())
                    && let Some(value) = scalar::binary(operator, a, b) =>
            {
                Column::same(value)
            }
            Op::Attribute { of, name }
                if let Some(of) = registers.get(of).as_scalar()
                    && let Some(value) = scalar::attribute(of, self.code.name(name)) =>
            {
                Column::same(value)
            }
            op if op.is_read() && !matches!(op, Op::KeyedOutput { .. }) => match self.scope.read(op, self.scratch) {
                Ok(lanes) => Column::of(batch.inherit(lanes, self.scratch)),
                Err(error) => Column::uniform(self.failed(id, batch.outermost(0), error, Value::DYNAMIC)),
            },
            op => {
                let mut buffer = [id; 3];
                let operands = self.code.operands_of(op, &mut buffer);
                self.run_on_operands(id, op, operands.iter().map(|&operand| registers.get(operand)), batch)
            }
        }
    }

    #[inline]
    fn run_on_operands<'c>(
        &'c self,
        id: OpId,
        op: Op,
        operands: impl Iterator<Item = &'c Column<'s, 'a>> + Clone,
        batch: &Batch<'s, 'a>,
    ) -> Column<'s, 'a> {
        let is_uniform = batch.len() == 1 || operands.clone().all(Column::is_uniform) && apply::is_pure(op);
        if is_uniform && let Some(column) = self.run_once(id, op, operands.clone(), batch) {
            return column;
        }
        self.run_once_each(id, op, &operands.copied().collect::<SmallVec<[_; 4]>>(), batch)
    }

    /// Runs `op` once for each distinct input, if it is pure and those are cheap to find.
    fn run_once_each(&self, id: OpId, op: Op, operands: &[Column<'s, 'a>], batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        // Searching for repeats costs more than a kernel, or than any op but a call.
        let search = || {
            let is_costly = matches!(op, Op::Call { function, .. } if !kernels::covers(function));
            is_costly.then(|| Coding::search(self.scratch, operands, batch.len()))?
        };
        if apply::is_pure(op) && self.can_share() {
            let shared = match Coding::shared_by(operands) {
                Some(coding) => self.run_on_entries(coding, operands, batch, |entries, batch| {
                    self.run_once_each(id, op, entries, batch)
                }),
                None => search().and_then(|coding| {
                    self.run_on_entries(coding, operands, batch, |entries, batch| {
                        self.run_on_columns(id, op, entries, batch)
                    })
                }),
            };
            if let Some(column) = shared {
                return column;
            }
        }
        self.run_on_columns(id, op, operands, batch)
    }

    /// Runs a `for` or a splat once for each entry of a dictionary, if its body reads nothing but its own items.
    fn run_loop_once_each(
        &self,
        id: OpId,
        source: OpId,
        sources: Column<'s, 'a>,
        batch: &Batch<'s, 'a>,
    ) -> Column<'s, 'a> {
        let is_self_contained = |&op: &Op| match op {
            Op::Item { level, .. } => level >= batch.levels(),
            _ => apply::is_pure(op) && !op.is_read(),
        };
        if let Some(coding) = Coding::shared_by(&[sources])
            && self.can_share()
            && self.code.ops.rows[source.index() + 1..id.index()].iter().all(is_self_contained)
            && let Some(column) = self.run_on_entries(coding, &[sources], batch, |entries, batch| {
                self.run_loop(id, source, entries[0], batch)
            })
        {
            return column;
        }
        self.run_loop(id, source, sources, batch)
    }

    /// Runs `op` in the first lane on behalf of all. `None` if each needs a trace, or a limit, of its own.
    #[inline]
    fn run_once<'c>(
        &'c self,
        id: OpId,
        op: Op,
        operands: impl Iterator<Item = &'c Column<'s, 'a>> + Clone,
        batch: &Batch<'s, 'a>,
    ) -> Option<Column<'s, 'a>> {
        let values: SmallVec<[Value<'a>; 8]> = operands.clone().map(|column| column.value(0)).collect();
        let mut error_ids = SmallVec::<[Option<ErrorId>; 8]>::new();
        if operands.clone().any(Column::has_errors) {
            error_ids.extend(operands.map(|column| column.error_id(0)));
        }
        let slot = self.apply(id, op, batch.outermost(0), &values, &error_ids);
        if batch.len() > 1 && slot.needs_trace() {
            return None;
        }
        let slot = self.finish(id, batch.outermost(0), slot, &values);
        (batch.len() == 1 || !self.ledger.has_overrun()).then(|| Column::uniform(slot))
    }

    /// Runs the op's kernel, and then its definition in the lanes that the kernel skipped.
    fn run_on_columns(&self, id: OpId, op: Op, operands: &[Column<'s, 'a>], batch: &Batch<'s, 'a>) -> Column<'s, 'a> {
        let len = batch.len();
        let try_kernel = len >= kernels::MIN_LANES && self.scope.allows_kernels();
        let computed =
            try_kernel.then(|| Kernel::new(self.arena, self.scratch, len).run(self.code, op, operands)).flatten();
        // The lanes of a kernel cost about the same, so any one may stand for them.
        self.bill(|| self.code.spans[id], |bytes| batch.outermost(bytes / 8 % len));
        match computed {
            Some((lanes, skipped)) if skipped.iter().all(|&word| word == 0) => Column::of(lanes),
            Some((lanes, skipped)) => self.run_lanes(id, operands, batch, lanes, mask::ones(skipped, len)),
            None => self.run_lanes(id, operands, batch, Lanes::Same(Value::DYNAMIC), 0..len),
        }
    }

    /// Runs an op by its definition in each of `lanes`. The others keep their values from `others`.
    fn run_lanes(
        &self,
        id: OpId,
        operands: &[Column<'s, 'a>],
        batch: &Batch<'s, 'a>,
        others: Lanes<'s, 'a>,
        lanes: impl Iterator<Item = usize>,
    ) -> Column<'s, 'a> {
        let op = self.code.ops[id];
        let is_pure = apply::is_pure(op);
        let mut values = SmallVec::<[_; 8]>::from_elem(Value::DYNAMIC, operands.len());
        let mut error_ids = SmallVec::<[_; 8]>::from_elem(None, operands.len());
        let values = &mut values[..];
        let error_ids = &mut error_ids[..];
        let mut result = ColumnWriter::new(self.scratch, batch.len(), others);
        let mut previous = None;
        for lane in lanes {
            let is_same_root = |(before, _)| self.scope.account(before) == self.scope.account(batch.outermost(lane));
            let mut repeats = is_pure && (!self.ledger.has_overrun() || previous.is_some_and(is_same_root));
            for (index, column) in operands.iter().enumerate() {
                let value = column.value(lane);
                let error_id = column.error_id(lane);
                repeats &= value.is_same_handle(values[index]) && error_id == error_ids[index];
                (values[index], error_ids[index]) = (value, error_id);
            }
            // The lanes of one parent lie together, so this computes a loop's invariants once.
            let outermost = batch.outermost(lane);
            let slot = previous
                .filter(|_| repeats)
                .map_or_else(|| self.apply(id, op, outermost, values, error_ids), |(_, slot)| slot);
            previous = Some((outermost, slot));
            result.set(lane, self.finish(id, outermost, slot, values));
        }
        result.finish()
    }

    /// Holds a result to the limits on values, and traces the unknowns that `op` made to `inputs`.
    #[inline]
    pub fn finish(&self, op: OpId, outermost: usize, slot: Slot<'a>, inputs: &[Value<'a>]) -> Slot<'a> {
        if let Err(error) = slot.value.check_size(self.arena.limits()) {
            return self.overrun(outermost, error, self.code.spans[op]);
        }
        self.bill(|| self.code.spans[op], |_| outermost);
        if slot.needs_trace()
            && let Some(node) = self.scope.node(outermost)
        {
            self.has_traced.set(true);
            let trace = self.arena.alloc(Trace::Derived { node, op: Some(op), inputs: self.arena.slice(inputs) });
            return Slot::of(self.arena.traced(slot.value, trace));
        }
        if slot.needs_trace()
            && self.scope.passes_on_traces()
            && let Some(trace) = inputs.iter().find_map(|input| input.first_trace())
        {
            return Slot::of(self.arena.traced(slot.value, trace));
        }
        slot
    }

    #[cold]
    fn failed(&self, op: OpId, outermost: usize, error: EvalError, placeholder: Value<'a>) -> Slot<'a> {
        let span = self.blame(op, &error);
        if error.is_limit() {
            return self.overrun(outermost, error, span);
        }
        Slot { value: placeholder, error_id: Some(self.fail(error, span)) }
    }

    /// The span of the operand that `error` blames, or else of `op`.
    fn blame(&self, op: OpId, error: &EvalError) -> Span {
        let mut buffer = [op; 3];
        let operands = self.code.operands_of(self.code.ops[op], &mut buffer);
        self.code.spans[*error.operand().and_then(|index| operands.get(index)).unwrap_or(&op)]
    }
}
