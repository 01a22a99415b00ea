//! Holds every form of column, and every jump, to the plain evaluation of one lane at a time.

use bumpalo::Bump;

use super::{Batch, Coding, Evaluator, Lanes, Ledger, Scope, World};
use crate::arena::Arenas;
use crate::diagnostic::EvalError;
use crate::functions;
use crate::graph::NodeId;
use crate::id::Id;
use crate::ir::{BinaryOp, Builder, Bytecode, Expr, FileId, Jump, Loop, Op, OpId, Part, Span, VariableId, find_jumps};
use crate::value::arbitrary::Arbitrary;
use crate::value::{Birth, Cause, Trace, Type, Value};

const STRING: &Type<'_> = &Type::String;
const NUMBER: &Type<'_> = &Type::Number;
const BOOL: &Type<'_> = &Type::Bool;
const LIST: &Type<'_> = &Type::List(STRING);
const MAP: &Type<'_> = &Type::Map(STRING);

/// The type that each variable usually has. There are two of each, one of them a dictionary.
const VARIABLES: [&Type<'_>; 5] = [STRING, NUMBER, BOOL, LIST, MAP];

/// The variables of all the lanes, or of one.
struct Inputs<'s, 'a> {
    columns: &'s [Lanes<'s, 'a>],
    /// The lane that is evaluated alone, if any.
    only: Option<usize>,
}

impl<'a> Scope<'a> for Inputs<'_, 'a> {
    fn read<'s>(&'s self, op: Op, _: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        let Op::Variable(id) = op else { unreachable!("{op:?} is not generated") };
        let column = self.columns[id.index()];
        Ok(self.only.map_or(column, |lane| Lanes::Same(column.get(lane))))
    }

    fn world(&self, _: usize) -> Option<World<'a>> {
        Some(World::default())
    }

    fn allows_kernels(&self) -> bool {
        self.only.is_none()
    }

    fn allows_dictionaries(&self) -> bool {
        self.only.is_none()
    }

    /// Each lane has a node of its own, so that an origin in the wrong lane shows.
    fn node(&self, lane: usize) -> Option<NodeId> {
        Some(NodeId::new(self.only.unwrap_or(lane)))
    }
}

/// Writes expressions that mostly have the type asked for.
struct Writer<'w, 's, 'a> {
    any: &'w mut Arbitrary<'s, 'a>,
    code: Builder<'a, 's>,
    /// How many loops, all over strings, enclose the next op.
    levels: u16,
}

impl<'a> Writer<'_, '_, 'a> {
    /// Each op has a span of its own, so that blaming the wrong one shows.
    fn span(&self) -> Span {
        Span { file: FileId::new(0), start: self.code.next().index() as u32, end: 0 }
    }

    fn push(&mut self, op: Op) -> OpId {
        self.code.push(op, self.span())
    }

    fn expr(&mut self, ty: &'static Type<'static>, depth: u8) -> Expr {
        let first = self.code.next();
        Expr { first, result: self.op(ty, depth) }
    }

    fn ops(&mut self, types: &[&'static Type<'static>], depth: u8) -> Vec<OpId> {
        types.iter().map(|ty| self.op(ty, depth)).collect()
    }

    fn call(&mut self, name: &str, types: &[&'static Type<'static>], depth: u8) -> OpId {
        let arguments = self.ops(types, depth);
        let arguments = self.code.operands(arguments);
        self.push(Op::Call { function: functions::find(name).unwrap(), spread: false, arguments })
    }

    fn binary(&mut self, operators: &[BinaryOp], ty: &'static Type<'static>, depth: u8) -> OpId {
        let op = Op::Binary(self.any.pick(operators), self.op(ty, depth), self.op(ty, depth));
        self.push(op)
    }

    fn leaf(&mut self, ty: &'static Type<'static>) -> OpId {
        match self.any.rng.u8(..8) {
            0 | 1 => self.code.constant(self.any.value(ty, 0), self.span()),
            2..=5 if self.levels > 0 && ty == STRING => {
                let level = self.any.rng.u16(..self.levels);
                self.push(Op::Item { level, part: Part::Value })
            }
            choice => {
                let kind = VARIABLES.iter().position(|known| *known == ty).unwrap();
                self.push(Op::Variable(VariableId::new(2 * kind + usize::from(choice == 7))))
            }
        }
    }

    fn op(&mut self, ty: &'static Type<'static>, depth: u8) -> OpId {
        use BinaryOp::{Add, And, Divide, Equal, Less, Modulo, Multiply, NotEqual, Or, Subtract};
        let ty = if self.any.rng.u8(..40) == 0 { self.any.pick(&VARIABLES) } else { ty };
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match (self.any.rng.u8(..9), ty) {
            (0, _) => self.leaf(ty),
            (1 | 2, _) => {
                let operands = self.ops(&[BOOL, ty, ty], depth);
                self.push(Op::Conditional { condition: operands[0], then: operands[1], otherwise: operands[2] })
            }
            (3, _) => {
                let count = self.any.rng.usize(2..=3);
                let attempts = self.ops(&[ty; 3][..count], depth);
                let attempts = self.code.operands(attempts);
                self.push(Op::Try(attempts))
            }
            (4 | 5, Type::String) => {
                let parts = self.ops(&[STRING, NUMBER], depth);
                self.code.template(&parts, self.span())
            }
            (6, Type::String) => {
                let of = self.op(MAP, depth);
                let name = self.code.name("a");
                self.push(Op::Attribute { of, name })
            }
            (7, Type::String) => self.call("join", &[STRING, LIST], depth),
            (_, Type::String) => {
                let name = self.any.pick(&["upper", "upper", "md5", "sensitive"]);
                self.call(name, &[STRING], depth)
            }
            (4 | 5, Type::Number) => self.call("length", &[LIST], depth),
            (_, Type::Number) => self.binary(&[Add, Subtract, Multiply, Divide, Modulo], NUMBER, depth),
            (4, Type::Bool) => self.binary(&[And, Or], BOOL, depth),
            (5, Type::Bool) => self.binary(&[Equal, NotEqual], STRING, depth),
            (6, Type::Bool) => self.call("startswith", &[STRING, STRING], depth),
            (_, Type::Bool) => self.binary(&[Less, Equal], NUMBER, depth),
            (4, Type::List(_)) => self.call("concat", &[LIST, LIST], depth),
            (_, Type::List(_)) => self.for_over_strings(depth),
            (4..=6, _) => self.call("merge", &[MAP, MAP], depth),
            _ => {
                let keys = ["a", self.any.pick(&["b", "c"])];
                let mut entries: Vec<_> = keys.into_iter().zip(self.ops(&[STRING, STRING], depth)).collect();
                self.code.object(&mut entries, self.span())
            }
        }
    }

    fn for_over_strings(&mut self, depth: u8) -> OpId {
        let collection = self.op(LIST, depth);
        let body = self.code.begin_body(self.span());
        self.levels += 1;
        let condition = (self.any.rng.u8(..4) == 0).then(|| self.expr(BOOL, depth));
        let value = self.expr(STRING, depth);
        self.levels -= 1;
        self.code.end_for(body, Loop { collection, condition, key: None, value, grouped: false }, self.span())
    }
}

/// Two columns of each type, whose lanes repeat. With `odd`, some are null, unknown or sensitive.
fn variables<'s, 'a>(any: &mut Arbitrary<'_, 'a>, scratch: &'s Bump, len: usize, odd: u8) -> Vec<Lanes<'s, 'a>> {
    let parents: Vec<_> = (0..len).map(|lane| lane / 3).collect();
    let coding = Coding::of_runs(scratch, &parents, |parent| *parent).unwrap();
    let mut columns = Vec::new();
    for ty in VARIABLES {
        let pool = [0, 1, 2, 3, 4].map(|lane| {
            let birth = Birth { cause: Cause::Apply, node: NodeId::new(0), lane, attribute: "" };
            let value = any.value(ty, odd);
            any.arena.traced(value, any.arena.alloc(Trace::Born(birth)))
        });
        columns.push(coding.column(scratch, |_| any.pick(&pool)));
        columns.push(Lanes::Values(scratch.alloc_slice_fill_with(len, |_| any.pick(&pool))));
    }
    columns
}

/// What the seeds have covered, so that the test cannot pass by missing its subject.
#[derive(Debug, Default)]
struct Coverage {
    dictionaries: usize,
    structs: usize,
    folded: usize,
    lazy: usize,
    errors: usize,
    unknowns: usize,
    marks: usize,
}

#[test]
fn columns_and_jumps_agree_with_one_lane_at_a_time() {
    let mut seen = Coverage::default();
    for seed in 0..1500 {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let scratch = Bump::new();
        let any = &mut Arbitrary::new(&arena, seed);
        let len = any.pick(&[9, 20, 40]);
        let odd = any.pick(&[0, 0, 30]);
        let columns = &variables(any, &scratch, len, odd);
        let ty = any.pick(&VARIABLES);
        let depth = any.rng.u8(1..=3);
        let mut writer = Writer { any, code: Builder::new(&arena), levels: 0 };
        let expr = writer.expr(ty, depth);
        let code: Bytecode<'_> = writer.code.finish();
        let jumps = find_jumps(&arena, &code);
        seen.folded += usize::from(jumps.iter().any(|jump| matches!(jump, Jump::Folded { .. })));
        seen.lazy += usize::from(jumps.iter().any(|jump| matches!(jump, Jump::ToArms { .. })));

        let ledger = Ledger::new(1);
        let together = Inputs { columns, only: None };
        let evaluator = Evaluator::new(&arena, &scratch, &code, &together, &ledger, len).with_jumps(jumps);
        let actual = evaluator.evaluate(expr, &Batch::new(len));
        seen.dictionaries += usize::from(matches!(actual.lanes, Lanes::Dictionary(_)));
        seen.structs += usize::from(matches!(actual.lanes, Lanes::Struct(_)));
        for lane in 0..len {
            let alone = Inputs { columns, only: Some(lane) };
            let evaluate = |jumps| {
                let evaluator = Evaluator::new(&arena, &scratch, &code, &alone, &ledger, 1).with_jumps(jumps);
                let slot = evaluator.evaluate(expr, &Batch::new(1)).slot(0);
                describe(slot.value, slot.error_id.map(|id| evaluator.error(id)))
            };
            let expected = evaluate(&[]);
            let error = actual.error_id(lane).map(|id| evaluator.error(id));
            seen.errors += usize::from(error.is_some());
            seen.unknowns += usize::from(error.is_none() && actual.value(lane).holds_unknown());
            seen.marks += usize::from(!actual.value(lane).deep_marks().is_empty());
            assert_eq!(
                describe(actual.value(lane), error),
                expected,
                "lane {lane} of seed {seed}: {:?}",
                code.ops.rows
            );
            assert_eq!(evaluate(jumps), expected, "lane {lane} alone, of seed {seed}: {:?}", code.ops.rows);
        }
    }
    let Coverage { dictionaries, structs, folded, lazy, errors, unknowns, marks } = seen;
    assert!(
        [dictionaries, structs, folded, lazy, errors, unknowns, marks].iter().all(|&count| count >= 10),
        "{seen:?}"
    );
}

/// All that there is to a lane: its value with the marks and the origins of its unknowns, and its error.
fn describe(value: Value<'_>, error: Option<(EvalError, Span)>) -> String {
    format!("{value:?} {error:?}")
}
