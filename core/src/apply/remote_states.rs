//! Whether the outputs that a plan read from other roots are still what they were.

use std::collections::BTreeSet;

use super::output_uses::used_outputs;
use crate::address::{InstanceAddress, Mode};
use crate::arena::Arena;
use crate::diagnostic::EvalError;
use crate::host::RemoteStates;
use crate::ir::ModuleTree;
use crate::provider::{BUILT_IN, read_again};
use crate::state::{State, StoredAttributes};
use crate::value::Value;

/// Reads each `terraform_remote_state` in a plan's `refreshed` state again. Gives each output that the configuration
/// uses and that has changed, as a reference.
pub fn changed_outputs<'a>(
    arena: &Arena<'a>,
    tree: &ModuleTree<'a>,
    refreshed: State<'a>,
    states: &dyn RemoteStates,
) -> Result<Vec<String>, EvalError> {
    let mut changed = Vec::new();
    for object in refreshed.objects {
        let is_remote_state = object.address.resource.mode == Mode::Data && object.provider.source == BUILT_IN;
        if let StoredAttributes::Json(text) = object.attributes
            && is_remote_state
        {
            let [then, now] = read_again(arena, states, object.address, text)?;
            let mut names = differing_names(then, now);
            if !names.is_empty() {
                keep_used(&mut names, tree, object.address);
            }
            changed.extend(names.into_iter().map(|name| format!("{}.outputs.{name}", object.address)));
        }
    }
    Ok(changed)
}

fn differing_names<'a>(then: Value<'a>, now: Value<'a>) -> BTreeSet<&'a str> {
    let differs = |name: &&str| match [then, now].map(|outputs| outputs.as_record()?.get(name)) {
        [Some(then), Some(now)] => !then.raw_equals(now),
        [then, now] => [then, now].iter().flatten().any(|value| !value.is_null()),
    };
    let names = [then, now].into_iter().filter_map(Value::as_record).flat_map(|outputs| outputs.keys);
    names.copied().filter(differs).collect()
}

fn keep_used<'a>(names: &mut BTreeSet<&'a str>, root: &ModuleTree<'a>, address: InstanceAddress<'a>) -> Option<()> {
    let mut tree = *root;
    let mut calls = Vec::new();
    for step in address.module {
        let call = tree.module.declared.calls.find(step.name, |call| call.name)?;
        tree = tree.children[call].ok()?;
        calls.push(call);
    }
    let (id, _) = tree.module.declared.resources.iter().find(|(_, resource)| resource.name == *address.resource)?;
    let used = used_outputs(root, &calls, id)?;
    names.retain(|name| used.contains(name));
    Some(())
}
