//! Reading the outputs of a called module.

use crate::address::Key;
use crate::arena::Arena;
use crate::diagnostic::{Code, EvalError};
use crate::engine::lane::LaneContext;
use crate::graph::NodeId;
use crate::ir::{CallId, Node, Output, Repeat};
use crate::results::{ModuleInstance, Repetition};
use crate::value::{Type, Value};

/// The node of the output `name`. `None` if the called module is missing.
pub(in crate::engine) fn find(
    lane: LaneContext<'_, '_>,
    call: CallId,
    name: &str,
) -> Result<Option<NodeId>, EvalError> {
    let Some(child) = lane.site().children[call].map(|child| &lane.graph().sites[child]) else { return Ok(None) };
    let output = child.output(name).ok_or_else(|| no_output(lane, call, name))?;
    Ok(Some(child.node(Node::Output(output))))
}

/// `module.call[key].name`
pub(in crate::engine) fn keyed<'a>(
    lane: LaneContext<'_, 'a>,
    call: CallId,
    key: Value<'a>,
    name: &str,
) -> Result<Value<'a>, EvalError> {
    if lane.mode().isolates_modules() {
        return Ok(Value::DYNAMIC);
    }
    let declared = &lane.module().declared.calls[call];
    let parent = lane.module_instance();
    let expanded = lane.results().call(lane.site().node(Node::Expansion(call)));
    let key_type = match (expanded.repetitions.get(parent), declared.repeat) {
        (Some(&Repetition::Undecided(unknown)), _) => return Ok(unknown),
        (_, Repeat::Count(_)) => &Type::Number,
        _ => &Type::String,
    };
    let wanted = lane.arena().convert(key, key_type).ok().and_then(Key::of).or(key.is_null().then_some(Key::None));
    let Some(instance) = wanted.and_then(|key| expanded.find(parent, key, ModuleInstance::key)) else {
        return Err(match Key::of(key) {
            Some(key) => EvalError::new(Code::InvalidIndex, format!("module.{} has no instance {key}.", declared.name)),
            None => EvalError::new(Code::ModuleIsNotEnabled, format!("module.{} is null.", declared.name)),
        });
    };
    Ok(match find(lane, call, name)? {
        Some(node) => lane.results()[node].value(instance),
        None => of_missing_module(lane, call),
    })
}

/// Any output of a module that could not be fetched.
pub(in crate::engine) fn of_missing_module<'a>(lane: LaneContext<'_, 'a>, call: CallId) -> Value<'a> {
    lane.results()[lane.site().node(Node::Expansion(call))].value(lane.module_instance())
}

/// The output `name`, as a module sees it that is evaluated alone.
pub(in crate::engine) fn unknown<'a>(
    lane: LaneContext<'_, 'a>,
    call: CallId,
    name: &str,
) -> Result<Value<'a>, EvalError> {
    let Ok(child) = &lane.site().tree.children[call] else { return Ok(Value::DYNAMIC) };
    let outputs = &child.module.declared.outputs;
    let id = outputs.find(name, |output| output.name).ok_or_else(|| no_output(lane, call, name))?;
    Ok(lane.arena().unknown(type_of(lane.arena(), &outputs[id])))
}

/// The whole call, as a module sees it that is evaluated alone.
pub(super) fn all_unknown<'a>(lane: LaneContext<'_, 'a>, call: CallId) -> Value<'a> {
    let Ok(child) = &lane.site().tree.children[call] else { return Value::DYNAMIC };
    let Repeat::Once = lane.module().declared.calls[call].repeat else { return Value::DYNAMIC };
    let arena = lane.arena();
    let types = child.module.declared.outputs.rows.iter().map(|output| type_of(arena, output));
    arena.unknown(arena.object_type(child.module.nodes.output_shape, arena.collect(types)))
}

fn type_of<'a>(arena: &Arena<'a>, output: &Output<'a>) -> &'a Type<'a> {
    output.constraint.map_or(&Type::Any, |ty| arena.without_optional(ty))
}

fn no_output(lane: LaneContext<'_, '_>, call: CallId, name: &str) -> EvalError {
    let call = lane.module().declared.calls[call].name;
    EvalError::new(Code::UnknownModuleOutput, format!("module.{call} declares no output named {name:?}."))
}
