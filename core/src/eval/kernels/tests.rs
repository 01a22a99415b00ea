//! Holds each kernel to its op's definition.

use bumpalo::Bump;

use super::{Kernel, scalar};
use crate::arena::Arenas;
use crate::diagnostic::{Code, EvalError};
use crate::eval::{Batch, Column, Evaluator, Lanes, Scope, Slot, StructColumn, World, mask};
use crate::id::{Id, Table};
use crate::ir::{BinaryOp, Bytecode, ConstId, FileId, Op, OpId, Operands, Span, UnaryOp};
use crate::value::arbitrary::Arbitrary;
use crate::value::{ObjectType, Type, Value};
use crate::{functions, ops};

fn nowhere() -> Span {
    Span { file: FileId::new(0), start: 0, end: 0 }
}

struct NoReads;

impl<'a> Scope<'a> for NoReads {
    fn read<'s>(&self, op: Op, _: &'s Bump) -> Result<Lanes<'s, 'a>, EvalError> {
        unreachable!("{op:?} is not tested")
    }

    fn world(&self, _: usize) -> Option<World<'a>> {
        Some(World::default())
    }
}

const BOOL: &Type<'_> = &Type::Bool;
const NUMBER: &Type<'_> = &Type::Number;
const STRING: &Type<'_> = &Type::String;
const LIST: &Type<'_> = &Type::List(STRING);
const LONG: &Type<'_> = &Type::Tuple(&[STRING; 20]);
const MAP: &Type<'_> = &Type::Map(STRING);
const PAIR: &Type<'_> = &Type::Object(ObjectType { keys: &["a", "c"], types: &[STRING, NUMBER], optional: &[] });
const TAG: &Type<'_> = &Type::Object(ObjectType { keys: &["a", "b"], types: &[BOOL, STRING], optional: &[] });
/// Stands for one type picked at random.
const SOME: &Type<'_> = &Type::Any;

/// Each op that has a kernel, with the types that its operands usually have.
fn cases() -> Vec<(Op, &'static [&'static Type<'static>])> {
    use BinaryOp::*;
    let id = OpId::new(0);
    let operands = Operands { start: 0, len: 0 };
    let call = |name| Op::Call { function: functions::find(name).unwrap(), spread: false, arguments: operands };
    let binary = |operator| Op::Binary(operator, id, id);
    let conditional = Op::Conditional { condition: id, then: id, otherwise: id };
    let mut cases: Vec<(Op, &[&Type<'_>])> = vec![
        (Op::Attribute { of: id, name: ConstId::new(0) }, &[SOME]),
        (Op::Attribute { of: id, name: ConstId::new(0) }, &[PAIR]),
        (Op::Index { of: id, key: id }, &[LIST, NUMBER]),
        (Op::Index { of: id, key: id }, &[MAP, STRING]),
        (Op::Unary(UnaryOp::Not, id), &[BOOL]),
        (Op::Unary(UnaryOp::Negate, id), &[NUMBER]),
        (binary(And), &[BOOL, BOOL]),
        (binary(Or), &[BOOL, BOOL]),
        (binary(Equal), &[SOME, SOME]),
        (binary(NotEqual), &[SOME, SOME]),
        (conditional, &[BOOL, BOOL, BOOL]),
        (conditional, &[BOOL, NUMBER, NUMBER]),
        (conditional, &[BOOL, SOME, SOME]),
        (Op::Template(operands), &[STRING, STRING, NUMBER]),
        (Op::Try(operands), &[SOME, SOME]),
        (Op::Can(id), &[SOME]),
        (call("contains"), &[LONG, STRING]),
        (call("index"), &[LONG, STRING]),
        (call("contains"), &[SOME, STRING]),
        (call("element"), &[LIST, NUMBER]),
        (call("length"), &[SOME]),
        (call("lookup"), &[MAP, STRING, STRING]),
        (call("max"), &[NUMBER, NUMBER]),
        (call("merge"), &[MAP, MAP]),
        (call("merge"), &[MAP, SOME, MAP]),
        (call("merge"), &[PAIR, TAG]),
        (call("merge"), &[TAG, MAP, PAIR]),
        (call("min"), &[NUMBER, NUMBER]),
        (call("tostring"), &[NUMBER]),
    ];
    let on_numbers =
        [Add, Subtract, Multiply, Divide, Modulo, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    cases.extend(on_numbers.map(|operator| (binary(operator), &[NUMBER, NUMBER][..])));
    cases
}

/// A column in any of its forms, and now and then of the wrong type.
fn column<'s, 'a>(
    any: &mut Arbitrary<'_, 'a>,
    evaluator: &Evaluator<'s, 'a>,
    ty: &'a Type<'a>,
    len: usize,
) -> Column<'s, 'a> {
    let scratch = evaluator.scratch;
    let odd = any.pick(&[0, 0, 40]);
    let ty = if any.rng.u8(..10) == 0 { any.ty(1) } else { ty };
    match (any.rng.u8(..12), ty) {
        (0, _) => Column::same(Value::NULL),
        (1..=3, _) => Column::same(any.value(ty, odd)),
        (4..=5, Type::Number) => Column::of(Lanes::Ints(scratch.alloc_slice_fill_with(len, |_| any.rng.i64(0..4)))),
        (6..=7, Type::Number) => Column::of(Lanes::Ints(scratch.alloc_slice_fill_with(len, |_| any.int()))),
        (4..=7, Type::Bool) => {
            Column::of(Lanes::Bools(scratch.alloc_slice_fill_with(len.div_ceil(64), |_| any.rng.u64(..))))
        }
        (4..=7, Type::Object(ty)) if !ty.keys.is_empty() => {
            let field = |ty| Lanes::Values(scratch.alloc_slice_fill_with(len, |_| any.value(ty, odd)));
            let fields = scratch.alloc_slice_fill_iter(ty.types.iter().copied().map(field));
            Column::of(Lanes::Struct(StructColumn::new(evaluator.arena, scratch, ty.keys, fields, len)))
        }
        _ => Column::from_fn(scratch, len, |_| {
            let fail = || evaluator.fail(EvalError::new(Code::InvalidOperand, ""), nowhere());
            Slot { error_id: (any.rng.u8(..) < odd / 2).then(fail), value: any.value(ty, odd) }
        }),
    }
}

#[test]
fn kernels_agree_with_the_definitions() {
    for (op, types) in cases() {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let scratch = Bump::new();
        let code = Bytecode {
            ops: Table::new(arena.slice(&[op])),
            spans: Table::new(arena.slice(&[nowhere()])),
            constants: Table::new(&[Value::Str(&"a")]),
            ..Bytecode::default()
        };
        let ledger = crate::eval::Ledger::new(1);
        let evaluator = Evaluator::new(&arena, &scratch, &code, &NoReads, &ledger, 1);
        let mut covered = 0;
        for seed in 0..100 {
            let any = &mut Arbitrary::new(&arena, seed);
            let len = any.pick(&[4, 5, 9, 17, 64, 67]);
            let some = any.ty(1);
            let id = OpId::new(0);
            let operands: Vec<_> =
                types.iter().map(|&ty| column(any, &evaluator, if ty.is_any() { some } else { ty }, len)).collect();
            if let Some((_, skipped)) = Kernel::new(&arena, &scratch, len).run(&code, op, &operands) {
                covered += len - mask::ones(skipped, len).count();
            }

            let actual = evaluator.run_on_columns(id, op, &operands, &Batch::new(len));
            for lane in 0..len {
                let (values, error_ids): (Vec<_>, Vec<_>) =
                    operands.iter().map(|column| (column.value(lane), column.error_id(lane))).unzip();
                let expected = evaluator.apply(id, op, lane, &values, &error_ids);
                let [actual, expected] = [actual.slot(lane), expected].map(|slot| {
                    format!("{:?}", (slot.value, slot.error_id.map(|error_id| evaluator.error(error_id).0)))
                });
                assert_eq!(actual, expected, "{op:?} on {values:?}, with seed {seed}");
            }
        }
        assert!(covered > 100, "the kernel of {op:?} took only {covered} lanes");
    }
}

#[test]
fn scalar_operators_agree_with_the_definitions() {
    let arenas = Arenas::default();
    let arena = arenas.lend();
    let mut covered = 0;
    for seed in 0..200 {
        let any = &mut Arbitrary::new(&arena, seed);
        for (op, types) in cases() {
            let Op::Binary(operator, ..) = op else { continue };
            let ty = if types[0].is_any() { any.ty(0) } else { types[0] };
            let [a, b] = [(); 2].map(|()| any.value(ty, 0));
            if let Some(actual) = scalar::binary(operator, a, b) {
                let expected = ops::binary(&arena, operator, a, b).unwrap();
                assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{operator:?} on {a:?} and {b:?}");
                covered += 1;
            }
        }
    }
    assert!(covered > 1000, "only {covered} cases took the quick way");
}
