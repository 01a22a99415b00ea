//! `inputs`: how they merge, and what they become on their way to Terraform, which is as JSON in the environment.

use tfwave_core::arena::Arena;
use tfwave_core::eval::hosted;
use tfwave_core::value::{Outside, Type, Value};

use super::Config;
use super::block::Block;
use super::layers::{Layer, Merge};
use crate::error::Checked;

/// The origin of the unknown that `tostring(null)` and its kin give.
pub(crate) const CONVERTED_NULL: &str = "a null that is converted to a string, number or bool";

#[derive(Clone, Copy)]
pub(crate) struct UnitInputs<'a> {
    /// An object.
    pub named: Value<'a>,
    /// An unknown, if there may be others.
    pub rest: Option<Value<'a>>,
}

impl<'a> UnitInputs<'a> {
    pub const NONE: UnitInputs<'static> = UnitInputs { named: Value::EMPTY_OBJECT, rest: None };

    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        self.named.as_record()?.get(name).or(self.rest)
    }

    /// The `TF_VAR_` variables that Terragrunt sets.
    pub(crate) fn exported(self, arena: &Arena<'a>) -> impl Iterator<Item = (String, String)> {
        let entries = self.named.as_record().into_iter().flat_map(|record| record.entries());
        entries.filter(|(_, input)| !input.is_null()).filter_map(|(name, input)| {
            let text = input.as_str().or_else(|| as_variable(arena, input, true).as_str())?;
            Some((format!("TF_VAR_{name}"), text.to_owned()))
        })
    }

    pub(crate) fn into_value(self, arena: &Arena<'a>) -> Value<'a> {
        self.rest.unwrap_or_else(|| through_json(arena, self.named))
    }
}

impl<'a> Config<'_, 'a> {
    pub fn inputs(&self) -> Checked<UnitInputs<'a>> {
        self.inputs_of(&self.merged())
    }

    pub(crate) fn inputs_of(&self, layers: &[&Layer<'a>]) -> Checked<UnitInputs<'a>> {
        let arena = self.reading.arena;
        layers.iter().try_fold(UnitInputs::NONE, |stronger: UnitInputs<'a>, &layer| {
            let top = Block::top(self, &[layer]);
            let depth = if layer.merge == Merge::Deep { Depth::MapsAndLists } else { Depth::Top };
            Ok(match top.value("inputs")?.map(|inputs| blank_converted_nulls(arena, inputs)) {
                Some(weaker @ Value::Unknown(_)) => {
                    let rest = unknown_like(arena, &Type::Any, weaker);
                    let named = arena.map_children(stronger.named, |input| merge_below(arena, rest, input, depth));
                    UnitInputs { named, rest: stronger.rest.or(Some(rest)) }
                }
                Some(weaker @ (Value::Object(_) | Value::Map(_))) => {
                    let named = merge(arena, weaker, stronger.named, depth);
                    let own = |name| stronger.named.as_record().is_some_and(|record| record.get(name).is_some());
                    let entries = named.as_record().into_iter().flat_map(|record| record.entries());
                    let mut certain: Vec<_> =
                        entries.filter(|(name, _)| stronger.rest.is_none() || own(name)).collect();
                    UnitInputs { named: arena.object_from(&mut certain), ..stronger }
                }
                Some(_) => return Err(top.invalid("inputs", "must be an object")),
                None => stronger,
            })
        })
    }
}

/// Terragrunt passes an empty string for each input that it cannot tell.
fn blank_converted_nulls<'a>(arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
    match value {
        _ if !value.holds_unknown() => value,
        Value::Unknown(_) => match Outside::of(value) {
            Some(Outside::Lacking { name: CONVERTED_NULL, .. }) => Value::EMPTY_STRING,
            _ => value,
        },
        Value::Object(_) | Value::Tuple(_) => arena.map_children(value, |child| blank_converted_nulls(arena, child)),
        _ => value,
    }
}

/// How far down a merge goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Top,
    Maps,
    /// Lists are joined.
    MapsAndLists,
}

/// Merges two maps or objects.
pub(crate) fn merge<'a>(arena: &Arena<'a>, weaker: Value<'a>, stronger: Value<'a>, depth: Depth) -> Value<'a> {
    let (Some(below), Some(above)) = (weaker.as_record(), stronger.as_record()) else {
        return merge_below(arena, weaker, stronger, Depth::Maps);
    };
    let merged = above
        .entries()
        .map(|(key, value)| (key, below.get(key).map_or(value, |other| merge_below(arena, other, value, depth))));
    arena.object_from(&mut below.entries().chain(merged).collect::<Vec<_>>())
}

fn merge_below<'a>(arena: &Arena<'a>, weaker: Value<'a>, stronger: Value<'a>, depth: Depth) -> Value<'a> {
    let is_simple = |value: Value<'a>| value.is_null() || value.outer_type().is_primitive();
    match (weaker, stronger) {
        _ if depth == Depth::Top || is_simple(weaker) || is_simple(stronger) => stronger,
        (_, unknown @ Value::Unknown(_)) | (unknown @ Value::Unknown(_), _) => unknown_like(arena, &Type::Any, unknown),
        _ if weaker.as_record().and(stronger.as_record()).is_some() => merge(arena, weaker, stronger, depth),
        _ if let (Some(first), Some(second), Depth::MapsAndLists) = (weaker.as_items(), stronger.as_items(), depth) => {
            arena.tuple(arena.slice(&[first, second].concat()))
        }
        _ => stronger,
    }
}

pub(crate) fn unknown_like<'a>(arena: &Arena<'a>, ty: &'a Type<'a>, like: Value<'a>) -> Value<'a> {
    Outside::of(like).map_or_else(|| arena.unknown(ty), |from| arena.from_outside(arena.unknown(ty), *from))
}

/// `value` without the types that JSON cannot carry.
pub(crate) fn through_json<'a>(arena: &Arena<'a>, value: Value<'a>) -> Value<'a> {
    let children = || arena.collect(value.children().iter().map(|&child| through_json(arena, child)));
    match value {
        Value::Null(_) => Value::NULL,
        Value::Unknown(unknown) if !unknown.ty.is_primitive() => unknown_like(arena, &Type::Any, value),
        Value::Map(record) | Value::Object(record) => arena.object(record.keys, children()),
        // Its unknown members may turn out equal.
        Value::Set(_) if value.holds_unknown() => unknown_like(arena, &Type::Any, value),
        Value::List(_) | Value::Set(_) | Value::Tuple(_) => arena.tuple(children()),
        _ => value,
    }
}

/// What a variable gets from an `input` that is not a known string. One that `is_literal` takes the JSON as text.
pub(crate) fn as_variable<'a>(arena: &Arena<'a>, input: Value<'a>, is_literal: bool) -> Value<'a> {
    match input {
        Value::Null(_) => Value::NULL,
        Value::Unknown(unknown) if *unknown.ty == Type::String => match is_literal {
            true => input,
            false => unknown_like(arena, &Type::Any, input),
        },
        _ if !is_literal => through_json(arena, input),
        _ if input.holds_unknown() => unknown_like(arena, &Type::String, input),
        _ => match hosted::jsonencode(arena, input) {
            Ok(Value::Str(json)) => arena.string(&json.replace("${", "$${")),
            _ => input,
        },
    }
}
