//! `terraform_remote_state`: the outputs of another root.

use super::{COMPUTED, OPTIONAL, REQUIRED, attribute, block, object_type, refuse};
use crate::address::InstanceAddress;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::host::{Cascade, RemoteStates};
use crate::provider::{Reply, Request, ResourceSchema};
use crate::value::{Type, Value, json};

static KEYS: [&str; 5] = ["backend", "config", "defaults", "outputs", "workspace"];

pub(super) static SCHEMA: ResourceSchema<'static> = ResourceSchema {
    version: 0,
    block: block(
        &[
            attribute("backend", &Type::String, REQUIRED),
            attribute("config", &Type::Any, OPTIONAL),
            attribute("defaults", &Type::Any, OPTIONAL),
            attribute("outputs", &Type::Any, COMPUTED),
            attribute("workspace", &Type::String, OPTIONAL),
        ],
        &object_type(&KEYS, &[&Type::String, &Type::Any, &Type::Any, &Type::Any, &Type::String]),
    ),
    identity: None,
};

pub(super) fn validate(block: Value<'_>) -> Reply<'static, ()> {
    let [backend, config, defaults, _, _] = *block.children() else { return Ok(()) };
    if backend.is_null() {
        return Err(refuse(
            Some("backend"),
            &EvalError::new(Code::MissingRemoteStateBackend, "`backend` cannot be null."),
        ));
    }
    for (name, value) in [("config", config), ("defaults", defaults)] {
        if !could_be_record(value) {
            let detail = format!("`{name}` must be an object or a map, but this is {}.", value.kind_name());
            return Err(refuse(Some(name), &EvalError::new(Code::InvalidRemoteStateArgument, detail)));
        }
    }
    Ok(())
}

fn could_be_record(value: Value<'_>) -> bool {
    let ty = match value {
        Value::Null(ty) => ty,
        Value::Unknown(unknown) => unknown.ty,
        _ => return value.as_record().is_some(),
    };
    matches!(ty, Type::Any | Type::Map(_) | Type::Object(_))
}

/// Whether to [`read`] `block` in a later wave.
pub(super) fn is_postponed<'a>(request: &Request<'_, 'a>, states: &dyn RemoteStates, block: Value<'a>) -> bool {
    let (Ok(()), &[Value::Str(backend), config, _, _, workspace]) = (validate(block), block.children()) else {
        return false;
    };
    states.postpones(request.arena, request.address, backend, config, workspace.as_str().unwrap_or("default"))
}

pub(super) fn read<'a>(
    arena: &Arena<'a>,
    states: &dyn RemoteStates,
    reader: InstanceAddress<'a>,
    block: Value<'a>,
) -> Reply<'a, Value<'a>> {
    validate(block)?;
    let [Value::Str(backend_name), config, _, _, workspace] = *block.children() else {
        return Err(refuse(
            None,
            &EvalError::new(Code::MissingRemoteStateBackend, "A remote state cannot be read without a backend."),
        ));
    };
    let workspace_name = workspace.as_str().unwrap_or("default");
    let arguments = if config.is_null() { Value::EMPTY_OBJECT } else { config };
    let stored = states.outputs_for(arena, reader, backend_name, arguments, workspace_name).map_err(|error| {
        // The operands are those of `RemoteStates::outputs`.
        refuse(error.operand().and_then(|index| ["backend", "config", "workspace"].get(index).copied()), &error)
    })?;
    let Some(stored) = stored else {
        let detail =
            format!("This backend holds no state for the workspace \"{workspace_name}\". Apply its root first.");
        return Err(refuse(Some("workspace"), &EvalError::new(Code::RemoteStateNotFound, detail)));
    };
    Ok(with_outputs(arena, block, stored))
}

/// Like [`read`], from an upstream root's plan. `None` if `block` names no such root, or is invalid.
pub(crate) fn read_planned<'a>(
    arena: &Arena<'a>,
    cascade: &'a dyn Cascade,
    block: Value<'a>,
) -> Result<Option<Value<'a>>, EvalError> {
    let (Ok(()), &[Value::Str(backend), config, _, _, workspace]) = (validate(block), block.children()) else {
        return Ok(None);
    };
    let planned = cascade.planned(arena, backend, config, workspace.as_str().unwrap_or("default"))?;
    Ok(planned.map(|outputs| with_outputs(arena, block, outputs)))
}

/// The `outputs` of the data source `reader`, whose attributes were `stored`, and what they would be now.
pub(crate) fn read_again<'a>(
    arena: &Arena<'a>,
    states: &dyn RemoteStates,
    reader: InstanceAddress<'a>,
    stored: &str,
) -> Result<[Value<'a>; 2], EvalError> {
    let block = json::decode(arena, stored, SCHEMA.block.ty)?;
    let [Value::Str(backend), config, _, _, workspace] = *block.children() else { return Ok([Value::NULL; 2]) };
    let arguments = if config.is_null() { Value::EMPTY_OBJECT } else { config };
    let now = states.outputs_for(arena, reader, backend, arguments, workspace.as_str().unwrap_or("default"))?;
    let blocks = [block, with_outputs(arena, block, now.unwrap_or(Value::EMPTY_OBJECT))];
    Ok(blocks.map(|block| block.as_record().and_then(|block| block.get("outputs")).unwrap_or(Value::NULL)))
}

fn with_outputs<'a>(arena: &Arena<'a>, block: Value<'a>, stored: Value<'a>) -> Value<'a> {
    let [backend, config, defaults, _, workspace] = *block.children() else { return block };
    let (defaults, outputs) = match (defaults.as_record(), stored.as_record()) {
        (Some(fallbacks), Some(stored)) => {
            (defaults, arena.object_from(&mut fallbacks.entries().chain(stored.entries()).collect::<Vec<_>>()))
        }
        _ => (Value::NULL, stored),
    };
    arena.object(&KEYS, arena.alloc([backend, config, defaults, outputs, workspace]))
}
