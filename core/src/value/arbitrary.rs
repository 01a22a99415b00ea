//! Seeded random types and values, for property tests.

use fastrand::Rng;

use super::{Marks, Number, Type, Value};
use crate::arena::Arena;

pub(crate) struct Arbitrary<'s, 'a> {
    pub arena: &'s Arena<'a>,
    pub rng: Rng,
}

impl<'s, 'a> Arbitrary<'s, 'a> {
    pub fn new(arena: &'s Arena<'a>, seed: u64) -> Self {
        Self { arena, rng: Rng::with_seed(seed) }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Mostly small, so that equal ones are common, and otherwise near where something overflows.
    pub(crate) fn int(&mut self) -> i64 {
        match self.rng.u8(..8) {
            0 => self.pick(&[i64::MIN, i64::MAX, 1 << 31, 1 << 32, 1 << 62]).wrapping_add(self.rng.i64(-1..=1)),
            _ => self.rng.i64(-1..=3),
        }
    }

    pub fn number(&mut self) -> Number {
        let text = match self.rng.u8(..3) {
            0 => format!("{}.{}e{}", self.int(), self.rng.u32(..), self.rng.i32(-40..=40)),
            _ => self.int().to_string(),
        };
        Number::parse(&text).unwrap()
    }

    pub fn text(&mut self) -> &'static str {
        self.pick(&["", "a", "b", "c", "e", "1", "true", "\u{301}", "é", "\"\\\n<", "a\r\n"])
    }

    /// A type with no `any` in it.
    pub fn ty(&mut self, depth: u8) -> &'a Type<'a> {
        let arena = self.arena;
        let keys = self.keys();
        let kind = self.rng.u8(..if depth == 0 { 3 } else { 8 });
        let mut parts = |count| &*arena.collect((0..count).map(|_| self.ty(depth - 1)));
        arena.alloc(match kind {
            0 => Type::Bool,
            1 => Type::Number,
            2 => Type::String,
            3 => Type::List(parts(1)[0]),
            4 => Type::Set(parts(1)[0]),
            5 => Type::Map(parts(1)[0]),
            6 => Type::Tuple(parts(keys.len())),
            _ => *arena.object_type(keys, parts(keys.len())),
        })
    }

    fn keys(&mut self) -> &'static [&'static str] {
        self.pick::<&[&str]>(&[&[], &["a"], &["a", "b"], &["b", "c"], &["a", "b", "c"]])
    }

    /// A value of type `ty`. About `odd` in 256 of it and of the values inside are null, unknown or marked.
    pub fn value(&mut self, ty: &'a Type<'a>, odd: u8) -> Value<'a> {
        let arena = self.arena;
        if self.rng.u8(..) < odd {
            let plain = self.value(ty, 0);
            return self.pick(&[Value::Null(ty), arena.unknown(ty), arena.mark(plain, Marks::SENSITIVE)]);
        }
        let keys = self.keys();
        let children = match ty.element() {
            Some(element) => arena.collect(keys.iter().map(|_| self.value(element, odd))),
            None => arena.collect(ty.parts().iter().map(|part| self.value(part, odd))),
        };
        match ty {
            Type::Any => Value::NULL,
            Type::Bool => Value::Bool(self.rng.bool()),
            Type::Number if odd == 0 && self.rng.u8(..) > 8 => Value::Int(self.int()),
            Type::Number => arena.number(self.number()),
            Type::String => arena.string(self.text()),
            Type::List(element) => arena.list(element, children),
            Type::Set(element) => arena.set(element, children),
            Type::Map(element) => arena.map(element, keys, children),
            Type::Tuple(_) => arena.tuple(children),
            Type::Object(object) => arena.object(object.keys, children),
        }
    }
}
