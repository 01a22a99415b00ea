//! The changes to a root's outputs.

use std::collections::BTreeMap;

use super::Gatherer;
use crate::address::ModulePath;
use crate::ir::{Node, OutputId};
use crate::outcome::{Action, OutputChange};
use crate::results::Status;
use crate::value::Value;

type StateOutput<'a> = (&'a str, Value<'a>, bool);

impl<'a> Gatherer<'_, 'a> {
    /// The changes, and the outputs of the refreshed state, which takes each new value that is wholly known.
    pub(in crate::engine) fn outputs(&self) -> (Vec<OutputChange<'a>>, Vec<StateOutput<'a>>) {
        let stored = self.graph.roots[self.root].job.state.outputs;
        let site = &self.graph.sites[self.graph.roots[self.root].site()];
        let mut state: BTreeMap<_, _> =
            stored.iter().map(|output| (output.name, (output.value, output.sensitive))).collect();
        let is_destroy = self.mode.destroys_everything();
        let mut changes = Vec::new();
        for (id, output) in site.declared().outputs.iter() {
            let result = &self.results[site.node(Node::Output(id))];
            if result.status != Status::Done || is_destroy {
                continue;
            }
            let after = self.arena.unmark_deep(result.value(0));
            let (before, was_sensitive) = state.get(output.name).copied().unzip();
            let action = match before {
                _ if after.is_null() && before.is_none_or(Value::is_null) => Action::NoOp,
                None => Action::Create,
                Some(before)
                    if !after.holds_unknown()
                        && was_sensitive == Some(output.sensitive)
                        && before.raw_equals(after) =>
                {
                    Action::NoOp
                }
                Some(_) => Action::Update,
            };
            let sensitive = output.sensitive || was_sensitive == Some(true);
            changes.push(OutputChange {
                name: output.name,
                action,
                before: before.unwrap_or(Value::NULL),
                after,
                sensitive,
            });
            if after.is_null() {
                state.remove(output.name);
            } else if !after.holds_unknown() {
                state.insert(output.name, (after, output.sensitive));
            }
        }
        for output in stored
            .iter()
            .filter(|output| self.options.targets.is_empty() && (is_destroy || site.output(output.name).is_none()))
        {
            let name = output.name;
            let before = output.value;
            let sensitive = output.sensitive;
            changes.push(OutputChange { name, action: Action::Delete, before, after: Value::NULL, sensitive });
        }
        changes.sort_by_key(|change| change.name);
        (changes, state.into_iter().map(|(name, (value, sensitive))| (name, value, sensitive)).collect())
    }

    /// The outputs of called modules that have a value, which Terraform counts among a plan's changes.
    pub(super) fn module_outputs(&self) -> Vec<(ModulePath<'a>, OutputId)> {
        let mut outputs = Vec::new();
        for id in self.graph.roots[self.root].site_ids().skip(1).filter(|_| !self.mode.destroys_everything()) {
            let site = &self.graph.sites[id];
            for (index, instance) in self.results.instances[id].iter().enumerate() {
                let has_value = |output: &OutputId| {
                    let result = &self.results[site.node(Node::Output(*output))];
                    result.status == Status::Done && !result.value(index).is_null()
                };
                outputs.extend(
                    site.declared()
                        .outputs
                        .iter()
                        .map(|(output, _)| output)
                        .filter(has_value)
                        .map(|output| (instance.path, output)),
                );
            }
        }
        outputs
    }
}
