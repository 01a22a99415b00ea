//! What a plan knows of a value, and whether a later value agrees.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::arena::Arena;
use crate::provider::{BlockSchema, FieldKind, Nested, Nesting};
use crate::value::{Number, PathStep, Value, json};

/// A planned value as JSON, in which `[]` is an unknown, and any other array starts with `"list"` or `"set"`.
///
/// It is kept as text, since values nest more deeply than a JSON library likes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern(String);

impl Pattern {
    pub fn of(value: Value<'_>) -> Self {
        let mut text = Vec::new();
        write(&mut text, value);
        Self(String::from_utf8_lossy(&text).into_owned())
    }

    /// The error is the place of the first contradiction, such as `.tags["a"]`. It quotes no value and no secret key.
    pub fn check<'a>(
        &self,
        arena: &Arena<'a>,
        actual: Value<'a>,
        schema: Option<&BlockSchema<'a>>,
    ) -> Result<(), String> {
        let pattern = json::decode_implied(arena, &self.0).map_err(|_| String::new())?;
        compare(pattern, actual, schema.map_or(Guide::None, Guide::Block)).map_err(|path| {
            path.iter().rev().fold(String::new(), |mut place, step| {
                _ = write!(place, "{step}");
                place
            })
        })
    }
}

fn write(out: &mut Vec<u8>, value: Value<'_>) {
    match value.bare() {
        Value::Null(_) => out.extend(b"null"),
        Value::Bool(flag) => out.extend(flag.to_string().bytes()),
        Value::Str(text) => json::write_string(out, text),
        bare @ (Value::List(seq) | Value::Tuple(seq) | Value::Set(seq)) => {
            out.extend(if matches!(bare, Value::Set(_)) { r#"["set""# } else { r#"["list""# }.bytes());
            for &item in seq.items {
                out.push(b',');
                write(out, item);
            }
            out.push(b']');
        }
        Value::Map(record) | Value::Object(record) => {
            out.push(b'{');
            for (index, (key, item)) in record.entries().enumerate() {
                out.extend((index > 0).then_some(b','));
                json::write_string(out, key);
                out.push(b':');
                write(out, item);
            }
            out.push(b'}');
        }
        // JSON has no infinity, so that counts as unknown.
        other => match Number::of(other).filter(|number| !number.is_infinite()) {
            Some(number) => out.extend(number.to_string().bytes()),
            None => out.extend(b"[]"),
        },
    }
}

/// What the schema says of the value at hand.
#[derive(Clone, Copy)]
enum Guide<'g, 'a> {
    None,
    Block(&'g BlockSchema<'a>),
    Blocks(&'g BlockSchema<'a>),
}

impl<'a> Guide<'_, 'a> {
    fn child(self, index: usize) -> Self {
        match self {
            Guide::None => Guide::None,
            Guide::Blocks(block) => Guide::Block(block),
            Guide::Block(block) => match block.fields.get(index).map(|field| field.kind) {
                Some(FieldKind::Block(Nested { nesting: Nesting::Single | Nesting::Group, block, .. })) => {
                    Guide::Block(block)
                }
                Some(FieldKind::Block(nested)) => Guide::Blocks(nested.block),
                _ => Guide::None,
            },
        }
    }
}

/// The error is a path, innermost first.
fn compare<'a>(pattern: Value<'a>, actual: Value<'a>, guide: Guide<'_, 'a>) -> Result<(), Vec<PathStep<'a>>> {
    let (actual, marks) = actual.unmark();
    let require = |holds| if holds { Ok(()) } else { Err(Vec::new()) };
    let descend = |index: usize, pattern, step| {
        compare(pattern, actual.children()[index], guide.child(index)).map_err(|mut path| {
            path.push(step);
            if marks.is_empty() { path } else { Vec::new() }
        })
    };
    match (pattern, pattern.children(), actual) {
        (Value::Tuple(_), [], _) => Ok(()),
        // The old SDK is loose about absent blocks, and Terraform lets it be.
        (Value::Null(_), ..) | (.., Value::Null(_) | Value::Unknown(_)) if matches!(guide, Guide::Blocks(_)) => Ok(()),
        (Value::Null(_), ..) => require(actual.is_null()),
        (Value::Tuple(_), [Value::Str(kind), items @ ..], Value::Set(set)) if **kind == "set" => {
            require(is_same_set(items, set.items, guide.child(0)))
        }
        (Value::Tuple(_), [Value::Str(kind), items @ ..], Value::List(seq) | Value::Tuple(seq)) if **kind == "list" => {
            require(items.len() == seq.items.len())?;
            items.iter().enumerate().try_for_each(|(index, &item)| descend(index, item, PathStep::Index(index as i64)))
        }
        (Value::Object(planned), _, Value::Map(record) | Value::Object(record)) => {
            require(planned.keys == record.keys)?;
            let step = if matches!(actual, Value::Map(_)) { PathStep::Key } else { PathStep::Attribute };
            planned.entries().enumerate().try_for_each(|(index, (key, item))| descend(index, item, step(key)))
        }
        (Value::Tuple(_) | Value::Object(_), ..) => require(false),
        _ => require(pattern.raw_equals(actual)),
    }
}

/// Items that held unknowns may have changed places, or turned out equal.
fn is_same_set<'a>(patterns: &[Value<'a>], items: &[Value<'a>], guide: Guide<'_, 'a>) -> bool {
    let fits = |pattern: &Value<'a>, item: &Value<'a>| compare(*pattern, *item, guide).is_ok();
    patterns.len() == items.len() && patterns.iter().zip(items).all(|(pattern, item)| fits(pattern, item))
        || patterns.len() >= items.len()
            && patterns.iter().all(|pattern| items.iter().any(|item| fits(pattern, item)))
            && items.iter().all(|item| patterns.iter().any(|pattern| fits(pattern, item)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arena::Arenas;
    use crate::value::{Marks, Type};

    fn verdict<'a>(arena: &Arena<'a>, planned: Value<'a>, actual: Value<'a>) -> Result<(), String> {
        Pattern::of(planned).check(arena, actual, None)
    }

    #[test]
    fn only_what_was_known_must_stay() {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let pair = |a, b| arena.object_from(&mut [("a", a), ("b", arena.tuple(arena.slice(&[b])))]);
        let planned = pair(Value::DYNAMIC, Value::Int(1));
        assert_eq!(verdict(&arena, planned, pair(Value::EMPTY_TUPLE, Value::Int(1))), Ok(()));
        for other in [Value::Int(2), arena.string("1"), Value::NULL, Value::DYNAMIC] {
            assert_eq!(verdict(&arena, planned, pair(Value::NULL, other)), Err(".b[0]".into()));
        }
        let secret = arena.mark(pair(Value::NULL, Value::Int(2)), Marks::SENSITIVE);
        assert_eq!(verdict(&arena, planned, secret), Err(String::new()));
    }

    #[test]
    fn a_sets_unknowns_may_merge_but_not_multiply() {
        let arenas = Arenas::default();
        let arena = arenas.lend();
        let set =
            |names: &[&str]| arena.set(&Type::String, &names.iter().map(|name| arena.string(name)).collect::<Vec<_>>());
        let planned = arena.set(&Type::String, &[arena.string("m"), arena.unknown(&Type::String)]);
        let fits = |names| verdict(&arena, planned, set(names)).is_ok();
        assert_eq!([&["m"][..], &["a", "m"], &["a", "b"], &["a", "m", "z"]].map(fits), [true, true, false, false]);
    }
}
