//! `for` expressions and splats. Over an unknown collection, the body is evaluated once, for any item.

use std::collections::BTreeMap;

use super::expressions::{Evaluated, Failed};
use super::instances::{Evaluation, Frame, Item};
use super::terms::Form;
use crate::eval::hosted;
use crate::ir::{Expr, Loop, OpId, Part};
use crate::value::{Type, Value};

/// The condition, key and value of one turn of a `for`. The key is null in a loop that makes a tuple.
type Turn<'a> = [Value<'a>; 3];

impl<'a> Evaluation<'_, '_, 'a> {
    pub fn with_item<T>(
        &mut self,
        frame: &mut Frame<'a>,
        item: Item<'a>,
        body: impl FnOnce(&mut Self, &mut Frame<'a>) -> T,
    ) -> T {
        frame.items.push(item);
        let result = body(self, frame);
        frame.items.pop();
        result
    }

    /// The item that stands for each of the unknown `collection`'s.
    pub fn any_item(&mut self, frame: &Frame<'a>, collection: Value<'a>) -> Item<'a> {
        let any_of = Some(self.terms.identity(collection));
        let around = frame.items.iter().filter(|item| item.any_of == any_of).count();
        let parts = [Part::Key, Part::Value].map(|part| self.terms.unknown(Form::Item(around, part), &[collection]));
        Item { parts, any_of }
    }

    pub fn for_loop(&mut self, frame: &mut Frame<'a>, the_loop: &Loop) -> Evaluated<'a> {
        let arena = self.arena;
        let grouped = the_loop.grouped;
        let (collection, mut marks) = self.evaluate(frame, the_loop.collection)?.unmark();
        if !collection.is_known() {
            let item = self.any_item(frame, collection);
            let [condition, key, value] = self.with_item(frame, item, |this, frame| {
                let mut clause = |expr: Option<Expr>, absent| expr.map_or(absent, |expr| this.value(frame, expr));
                let condition = clause(the_loop.condition, Value::Bool(true));
                [condition, clause(the_loop.key, Value::NULL), clause(Some(the_loop.value), Value::NULL)]
            });
            let result = self.terms.unknown(Form::For { grouped }, &[collection, condition, key, value]);
            return Ok(arena.mark(result, marks));
        }
        if collection.as_items().is_none() && collection.as_record().is_none() {
            return Err(Failed);
        }
        let mut turns = Vec::new();
        for parts in hosted::entries(collection) {
            self.spend(1)?;
            let turn = self.with_item(frame, Item::known(parts), |this, frame| this.turn(frame, the_loop))?;
            let [condition, key, _] = turn;
            marks |= condition.marks() | key.marks();
            turns.extend((self.truth(condition) != Some(false)).then_some(turn));
        }
        let result = if turns.iter().any(|[condition, key, _]| !condition.is_known() || !key.is_known()) {
            let operands: Vec<_> = turns.iter().map(|turn| arena.tuple(arena.slice(turn))).collect();
            self.terms.unknown(Form::Turns { grouped }, &operands)
        } else if the_loop.key.is_some() {
            self.object_of(&turns, grouped)?
        } else {
            arena.tuple(arena.collect(turns.iter().map(|&[_, _, value]| value)))
        };
        Ok(arena.mark(result, marks))
    }

    fn turn(&mut self, frame: &mut Frame<'a>, the_loop: &Loop) -> Result<Turn<'a>, Failed> {
        let condition = match the_loop.condition {
            Some(expr) => self.clause(frame, expr, &Type::Bool)?,
            None => Value::Bool(true),
        };
        if self.truth(condition) == Some(false) {
            return Ok([condition, Value::NULL, Value::NULL]);
        }
        let key = the_loop.key.map_or(Ok(Value::NULL), |expr| self.clause(frame, expr, &Type::String));
        let value = self.evaluate(frame, the_loop.value.result);
        Ok(match condition.is_known() {
            true => [condition, key?, value?],
            false => [condition, self.or_failure(key), self.or_failure(value)],
        })
    }

    /// A loop's condition or key, as a `ty` if it is known.
    fn clause(&mut self, frame: &mut Frame<'a>, expr: Expr, ty: &'a Type<'a>) -> Evaluated<'a> {
        match self.evaluate(frame, expr.result)? {
            value if value.is_null() => Err(Failed),
            value if value.is_known() => self.checked(self.arena.convert(value, ty)),
            unknown => Ok(unknown),
        }
    }

    fn object_of(&self, turns: &[Turn<'a>], grouped: bool) -> Evaluated<'a> {
        let mut groups: BTreeMap<&str, Vec<Value<'a>>> = BTreeMap::new();
        for &[_, key, value] in turns {
            groups.entry(key.bare().as_str().ok_or(Failed)?).or_default().push(value);
        }
        let entries = groups.into_iter().map(|(key, values)| match *values {
            _ if grouped => Ok((key, self.arena.tuple(self.arena.slice(&values)))),
            [only] => Ok((key, only)),
            _ => Err(Failed),
        });
        Ok(self.arena.object_from(&mut entries.collect::<Result<Vec<_>, _>>()?))
    }

    pub fn splat(&mut self, frame: &mut Frame<'a>, of: OpId, each: Expr) -> Evaluated<'a> {
        let arena = self.arena;
        let (source, marks) = self.evaluate(frame, of)?.unmark();
        let mut map = |this: &mut Self, items: &[Value<'a>]| {
            let results = items.iter().map(|&item| {
                this.with_item(frame, Item::known([Value::NULL, item]), |this, frame| this.evaluate(frame, each.result))
            });
            Ok(&*arena.slice(&results.collect::<Result<Vec<_>, Failed>>()?))
        };
        let result = match source {
            Value::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => return Err(Failed),
            Value::Null(_) => Value::EMPTY_TUPLE,
            Value::Tuple(seq) => arena.tuple(map(self, seq.items)?),
            Value::List(seq) | Value::Set(seq) if seq.items.is_empty() => {
                arena.list(arena.type_of(map(self, &[arena.unknown(seq.element)])?[0]), &[])
            }
            Value::List(seq) | Value::Set(seq) => {
                let results = map(self, seq.items)?;
                arena.list_of(results).unwrap_or_else(|| arena.tuple(results))
            }
            Value::Unknown(_) if !self.is_instance(source) => {
                let item = self.any_item(frame, source);
                let result = self.with_item(frame, item, |this, frame| this.value(frame, each));
                self.terms.unknown(Form::Splat, &[source, result])
            }
            _ => arena.tuple(map(self, &[source])?),
        };
        Ok(arena.mark(result, marks))
    }
}
