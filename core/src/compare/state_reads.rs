//! Which outputs of other roots a configuration uses.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashSet;

use super::entries::Configuration;
use super::terms::{Form, Term};
use crate::address::Mode;
use crate::value::Value;

/// The outputs that a root uses of those that one data source reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UsedOutputs {
    Named(BTreeSet<String>),
    /// They are used as a whole, or by a name that is unknown.
    All,
}

/// By the address of each `terraform_remote_state` or `tfe_outputs` block that is used, with no instance keys.
pub(super) fn used_outputs(configuration: &Configuration<'_>) -> BTreeMap<String, UsedOutputs> {
    let mut used = BTreeMap::new();
    let mut seen = HashSet::new();
    let mut unvisited: Vec<_> = configuration.entries.values().map(|entry| entry.settings).collect();
    while let Some(value) = unvisited.pop() {
        let Some(term) = Term::of(value.bare()) else {
            unvisited.extend(value.bare().children().iter().filter(|child| child.holds_unknown()));
            continue;
        };
        if !seen.insert(term.identity) {
            continue;
        }
        if let Some((block, name)) = named_output(term) {
            if let UsedOutputs::Named(names) = used.entry(block).or_insert(UsedOutputs::Named(BTreeSet::new())) {
                names.insert(name.to_owned());
            }
        } else if let Some(block) = state_reader(term) {
            used.insert(block, UsedOutputs::All);
        } else {
            unvisited.extend(term.operands);
        }
    }
    used
}

/// The block and the name in `data.terraform_remote_state.net.outputs.vpc_id`.
fn named_output<'a>(term: &Term<'a>) -> Option<(String, &'a str)> {
    let inner = |term: &Term<'a>| term.operands.first().copied().map(Value::bare).and_then(Term::of);
    let (Form::Attribute(name), outputs) = (term.form, inner(term)?) else { return None };
    let Form::Attribute("outputs" | "values" | "nonsensitive_values") = outputs.form else { return None };
    Some((state_reader(inner(outputs)?)?, name))
}

fn state_reader(term: &Term<'_>) -> Option<String> {
    let Form::Object(address) = term.form else { return None };
    let (name, _) = address.resource?;
    let reads_state = name.mode == Mode::Data && matches!(name.type_name, "terraform_remote_state" | "tfe_outputs");
    reads_state.then(|| super::without_keys(&address.to_string()))
}
