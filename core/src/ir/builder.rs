//! Builds [`Bytecode`] one op at a time, interning strings and folding constants.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Bytecode, ConstId, Expr, Loop, LoopId, Op, OpId, Operands, Span, UnaryOp};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::id::{Id, Table};
use crate::ops;
use crate::value::{Shape, Value};

/// Longer strings seldom repeat, and cost more to hash than to copy.
const LONGEST_INTERNED: usize = 64;

/// Push operands first, then their user. A method that folds takes the operands back off the end, so they must
/// be the latest expressions, in order.
pub struct Builder<'a, 'b> {
    arena: &'b Arena<'a>,
    ops: Vec<Op>,
    spans: Vec<Span>,
    operands: Vec<OpId>,
    constants: Vec<Value<'a>>,
    loops: Vec<Loop>,
    strings: HashTable<Interned<'a>>,
    /// By where their keys lie, since those are interned.
    shapes: HashTable<Shape<'a>>,
    hasher: DefaultHashBuilder,
}

/// A short string, and its constant once an op has used it as a name.
struct Interned<'a> {
    text: &'a &'a str,
    name: Option<ConstId>,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(arena: &'b Arena<'a>) -> Self {
        Self::for_text(arena, 0)
    }

    /// A builder with room for the code that `bytes` of typical source give.
    pub fn for_text(arena: &'b Arena<'a>, bytes: usize) -> Self {
        let ops = (bytes / 12).min(1 << 14);
        Self {
            arena,
            ops: Vec::with_capacity(ops),
            spans: Vec::with_capacity(ops),
            operands: Vec::with_capacity(ops / 2),
            constants: Vec::with_capacity(ops),
            loops: Vec::new(),
            strings: HashTable::with_capacity((ops / 2).min(1024)),
            shapes: HashTable::with_capacity((ops / 8).min(64)),
            hasher: DefaultHashBuilder::default(),
        }
    }

    /// Copies the code into the arena.
    pub fn finish(self) -> Bytecode<'a> {
        Bytecode {
            ops: Table::new(self.arena.slice(&self.ops)),
            spans: Table::new(self.arena.slice(&self.spans)),
            operands: self.arena.slice(&self.operands),
            constants: Table::new(self.arena.slice(&self.constants)),
            loops: Table::new(self.arena.slice(&self.loops)),
        }
    }

    /// The id that the next op will have.
    #[inline]
    pub fn next(&self) -> OpId {
        OpId::new(self.ops.len())
    }

    /// `span` covers the op's operands too.
    #[inline]
    pub fn push(&mut self, op: Op, span: Span) -> OpId {
        let id = self.next();
        self.ops.push(op);
        self.spans.push(span);
        id
    }

    /// Makes `op` stand for all of `span`.
    pub fn widen(&mut self, op: OpId, span: Span) -> OpId {
        self.spans[op.index()] = span;
        op
    }

    pub fn ops_of(&self, expr: Expr) -> &[Op] {
        &self.ops[expr.first.index()..=expr.result.index()]
    }

    pub fn span(&self, expr: Expr) -> Span {
        self.spans[expr.result.index()]
    }

    pub fn operands(&mut self, operands: impl IntoIterator<Item = OpId>) -> Operands {
        let start = self.operands.len();
        self.operands.extend(operands);
        Operands { start: start as u32, len: (self.operands.len() - start) as u32 }
    }

    /// Stores a value that an op refers to.
    #[inline]
    pub fn store(&mut self, value: Value<'a>) -> ConstId {
        self.constants.push(value);
        ConstId::new(self.constants.len() - 1)
    }

    #[inline]
    pub fn constant(&mut self, value: Value<'a>, span: Span) -> OpId {
        let id = self.store(value);
        self.push(Op::Const(id), span)
    }

    /// The string `text`, in normal form C. Equal short strings share one handle.
    #[inline]
    pub fn string(&mut self, text: &str) -> Value<'a> {
        if text.len() > LONGEST_INTERNED { self.arena.string(text) } else { Value::Str(self.intern(text).text) }
    }

    /// Text that is not in normal form is never found again, which does no harm.
    fn intern(&mut self, text: &str) -> &mut Interned<'a> {
        let hash = |text: &str| self.hasher.hash_one(text);
        let entry = self.strings.entry(hash(text), |known| *known.text == text, |known| hash(known.text));
        entry.or_insert_with(|| Interned { text: self.arena.alloc(self.arena.normalized(text)), name: None }).into_mut()
    }

    /// The text of [`Self::string`].
    #[inline]
    pub fn text(&mut self, text: &str) -> &'a str {
        self.string(text).as_str().unwrap_or_default()
    }

    /// The constant for the name of an attribute or output.
    pub fn name(&mut self, text: &str) -> ConstId {
        let next = ConstId::new(self.constants.len());
        let interned = self.intern(text);
        if let Some(id) = interned.name {
            return id;
        }
        interned.name = Some(next);
        let value = Value::Str(interned.text);
        self.store(value)
    }

    /// The constant that [`Bytecode::pair`] reads.
    pub fn pair(&mut self, pair: [&str; 2]) -> ConstId {
        let strings = pair.map(|text| self.string(text));
        self.store(self.arena.tuple(self.arena.slice(&strings)))
    }

    /// Removes the latest expression if it is a constant, and gives its value.
    pub fn take_constant(&mut self, op: OpId) -> Option<Value<'a>> {
        let value = self.value_of(op)?;
        self.pop_constants(1);
        Some(value)
    }

    #[inline]
    fn value_of(&self, op: OpId) -> Option<Value<'a>> {
        if let Op::Const(id) = self.ops[op.index()] { Some(self.constants[id.index()]) } else { None }
    }

    fn values_of(&self, ops: impl ExactSizeIterator<Item = OpId> + Clone) -> Option<&'a [Value<'a>]> {
        let are_constant = ops.clone().all(|op| matches!(self.ops[op.index()], Op::Const(_)));
        are_constant.then(|| &*self.arena.collect(ops.map(|op| self.value_of(op).unwrap_or(Value::NULL))))
    }

    fn pop_constants(&mut self, count: usize) {
        for _ in 0..count {
            self.spans.pop();
            if matches!(self.ops.pop(), Some(Op::Const(id)) if id.index() + 1 == self.constants.len()) {
                self.constants.pop();
            }
        }
    }

    /// Pushes the constant that `fold` makes of constant operands. A failure is left for evaluation to report.
    fn fold_or_push(
        &mut self,
        operands: &[OpId],
        span: Span,
        fold: impl FnOnce(&Arena<'a>, &'a [Value<'a>]) -> Result<Value<'a>, EvalError>,
        op: fn(Operands) -> Op,
    ) -> OpId {
        if let Some(Ok(value)) = self.values_of(operands.iter().copied()).map(|values| fold(self.arena, values)) {
            self.pop_constants(operands.len());
            return self.constant(value, span);
        }
        let operands = self.operands(operands.iter().copied());
        self.push(op(operands), span)
    }

    pub fn tuple(&mut self, items: &[OpId], span: Span) -> OpId {
        self.fold_or_push(items, span, |arena, items| Ok(arena.tuple(items)), Op::Tuple)
    }

    pub fn template(&mut self, parts: &[OpId], span: Span) -> OpId {
        self.fold_or_push(parts, span, |arena, parts| ops::template(arena, parts), Op::Template)
    }

    pub fn computed_object(&mut self, keys_and_values: &[OpId], span: Span) -> OpId {
        self.fold_or_push(keys_and_values, span, |arena, parts| ops::computed_object(arena, parts), Op::ComputedObject)
    }

    pub fn unary(&mut self, operator: UnaryOp, operand: OpId, span: Span) -> OpId {
        if let Some(Ok(value)) = self.value_of(operand).map(|value| ops::unary(self.arena, operator, value)) {
            self.pop_constants(1);
            return self.constant(value, span);
        }
        self.push(Op::Unary(operator, operand), span)
    }

    /// An object whose keys came from [`Self::text`]. Of equal keys, the last wins.
    pub fn object(&mut self, entries: &mut [(&'a str, OpId)], span: Span) -> OpId {
        entries.sort_unstable();
        if entries.array_windows().any(|[first, second]| first.0 == second.0) {
            return self.object_with_repeats(entries, span);
        }
        let shape = self.shape(entries);
        let values = entries.iter().map(|entry| entry.1);
        if let Some(values) = self.values_of(values.clone()) {
            self.pop_constants(entries.len());
            return self.constant(self.arena.object(shape, values), span);
        }
        let blank = self.arena.object(shape, self.arena.collect(shape.iter().map(|_| Value::NULL)));
        let op = Op::Object { shape: self.store(blank), values: self.operands(values) };
        self.push(op, span)
    }

    /// A value that loses to a later one must still be evaluated, since it can fail.
    fn object_with_repeats(&mut self, entries: &mut [(&'a str, OpId)], span: Span) -> OpId {
        entries.sort_unstable_by_key(|entry| entry.1);
        let mut parts = Vec::with_capacity(2 * entries.len());
        for &mut (key, value) in entries {
            parts.extend([self.constant(self.arena.shared_string(key), span), value]);
        }
        self.computed_object(&parts, span)
    }

    fn shape(&mut self, entries: &[(&'a str, OpId)]) -> Shape<'a> {
        let keys = entries.iter().map(|entry| entry.0);
        let hash = |keys: &mut dyn Iterator<Item = &str>| {
            self.hasher.hash_one(keys.fold(0usize, |all, key| all.rotate_left(7) ^ key.as_ptr().addr()))
        };
        let is_it =
            |known: &Shape<'a>| known.len() == keys.len() && keys.clone().zip(*known).all(|(a, &b)| std::ptr::eq(a, b));
        let entry = self.shapes.entry(hash(&mut keys.clone()), is_it, |known| hash(&mut known.iter().copied()));
        entry.or_insert_with(|| self.arena.collect(keys)).get()
    }

    /// Starts the body of a `for` or splat, which [`Self::end_for`] or [`Self::end_splat`] ends.
    pub fn begin_body(&mut self, span: Span) -> OpId {
        self.push(Op::Body { owner: self.next() }, span)
    }

    pub fn end_for(&mut self, body: OpId, parts: Loop, span: Span) -> OpId {
        self.loops.push(parts);
        self.end_body(body, Op::For(LoopId::new(self.loops.len() - 1)), span)
    }

    pub fn end_splat(&mut self, body: OpId, of: OpId, each: Expr, span: Span) -> OpId {
        self.end_body(body, Op::Splat { of, each }, span)
    }

    fn end_body(&mut self, body: OpId, owner: Op, span: Span) -> OpId {
        let owner = self.push(owner, span);
        self.ops[body.index()] = Op::Body { owner };
        owner
    }
}
