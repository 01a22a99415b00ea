//! `terraform_data`: a resource that stores a value.

use super::{COMPUTED, OPTIONAL, REQUIRED, attribute, block, decode, object_type, refuse};
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::provider::{IdentitySchema, ImportKey, ProviderError, Reply, ResourceSchema};
use crate::state::StoredObject;
use crate::value::{Path, PathStep, Type, Unknown, Value};

static KEYS: [&str; 4] = ["id", "input", "output", "triggers_replace"];

pub(super) static SCHEMA: ResourceSchema<'static> = ResourceSchema {
    version: 0,
    block: block(
        &[
            attribute("id", &Type::String, COMPUTED),
            attribute("input", &Type::Any, OPTIONAL),
            attribute("output", &Type::Any, COMPUTED),
            attribute("triggers_replace", &Type::Any, OPTIONAL),
        ],
        &object_type(&KEYS, &[&Type::String, &Type::Any, &Type::Any, &Type::Any]),
    ),
    identity: Some(IdentitySchema {
        version: 0,
        block: block(&[attribute("id", &Type::String, REQUIRED)], &object_type(&["id"], &[&Type::String])),
    }),
};

static NULL_RESOURCE: Type<'static> = object_type(&["id", "triggers"], &[&Type::String, &Type::Map(&Type::String)]);

const NEW_ID: Value<'static> = Value::Unknown(&Unknown::of(&Type::String).not_null());

pub(super) fn validate(config: Value<'_>) -> Reply<'static, ()> {
    let name = match *config.children() {
        [id, _, _, _] if !id.is_null() => "id",
        [_, _, output, _] if !output.is_null() => "output",
        _ => return Ok(()),
    };
    let detail = format!("terraform_data computes `{name}` itself, so it cannot be set.");
    Err(refuse(Some(name), &EvalError::new(Code::ReadOnlyAttribute, detail)))
}

/// The planned value, and the paths that force a replacement.
pub(super) fn plan<'a>(arena: &Arena<'a>, prior: Value<'a>, proposed: Value<'a>) -> (Value<'a>, &'a [Path<'a>]) {
    let [id, input, _, triggers] = *proposed.children() else { return (proposed, &[]) };
    let created = || assemble(arena, created(arena, input, triggers));
    let [_, prior_input, _, prior_triggers] = *prior.children() else { return (created(), &[]) };
    if !prior_triggers.raw_equals(triggers) {
        (created(), &[&[PathStep::Attribute("triggers_replace")]])
    } else if !prior_input.raw_equals(input) {
        (assemble(arena, [id, input, arena.unknown_like(input), triggers]), &[])
    } else {
        (proposed, &[])
    }
}

pub(super) fn plan_creation<'a>(arena: &Arena<'a>, attributes: &mut [Value<'a>]) -> bool {
    let [Value::Null(_), input, Value::Null(_), triggers] = *attributes else { return false };
    attributes.copy_from_slice(&created(arena, input, triggers));
    true
}

#[inline]
fn created<'a>(arena: &Arena<'a>, input: Value<'a>, triggers: Value<'a>) -> [Value<'a>; 4] {
    [NEW_ID, input, if input.is_null() { input } else { arena.unknown_like(input) }, triggers]
}

pub(super) fn apply<'a>(arena: &Arena<'a>, planned: Value<'a>, chance: [u8; 16]) -> Value<'a> {
    let [id, input, output, triggers] = *planned.children() else { return planned };
    let id = if id.is_known() { id } else { arena.string(&crate::apply::format_uuid(chance)) };
    assemble(arena, [id, input, if output.is_known() { output } else { input }, triggers])
}

pub(super) fn import<'a>(arena: &Arena<'a>, key: ImportKey<'a>) -> Reply<'a, Value<'a>> {
    // Terraform declares an identity for this type, yet fails every import by it.
    let ImportKey::Id(id) = key else {
        return Err(ProviderError::new(
            Code::ImportNeedsId,
            "terraform_data cannot be imported by identity. Set `id`.",
        ));
    };
    Ok(assemble(arena, [arena.string(id), Value::NULL, Value::NULL, Value::NULL]))
}

/// Takes over a `null_resource`, whose `triggers` become `triggers_replace`.
pub(super) fn move_state<'a>(arena: &Arena<'a>, stored: &StoredObject<'a>) -> Reply<'a, Value<'a>> {
    if stored.address.resource.type_name != "null_resource" || !stored.provider.source.ends_with("/hashicorp/null") {
        let detail = format!("{} cannot become a terraform_data: only a null_resource can.", stored.address);
        return Err(ProviderError::new(Code::UnsupportedMoveBetweenResourceTypes, detail));
    }
    let [id, triggers] = *decode(arena, stored, &NULL_RESOURCE)?.children() else {
        return Ok(Value::Null(SCHEMA.block.ty));
    };
    let triggers = triggers.as_record().map_or(Value::NULL, |map| arena.object(map.keys, map.values));
    Ok(assemble(arena, [id, Value::NULL, Value::NULL, triggers]))
}

fn assemble<'a>(arena: &Arena<'a>, values: [Value<'a>; 4]) -> Value<'a> {
    arena.object(&KEYS, arena.alloc(values))
}
