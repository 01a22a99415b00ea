//! `tfwave explain`: finds the values at an address.

use super::Explainer;
use super::search::Demand;
use crate::address::{Address, Key, Mode, ResourceName, parse_parts};
use crate::arena::Arena;
use crate::diagnostic::Code;
use crate::graph::{NodeId, RootId, Site};
use crate::ir::{Node, Repeat};
use crate::ops;
use crate::outcome::{Explained, ExplainedValue};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Repetition, Status};
use crate::value::Value;

type Parts<'p, 'a> = &'p [(&'a str, Key<'a>)];

impl<'a> Explainer<'_, 'a> {
    /// A repeated module that is named without a key stands for all its instances.
    pub(crate) fn explain_address(
        &self,
        arena: &Arena<'a>,
        root: RootId,
        text: &str,
    ) -> Result<Explained<'a>, Box<RawDiagnostic<'a>>> {
        let refuse =
            |why: &str| Box::new(RawDiagnostic::error(At::Nowhere, Code::NothingToExplain, format!("{text}: {why}")));
        let parts = parse_parts(arena, text)
            .ok_or_else(|| refuse("This is not an address, such as module.net.local.zones."))?;
        let mut id = self.graph.roots[root].site();
        let mut instances = vec![0];
        let mut parts = &parts[..];
        let mut values = Vec::new();
        while let [("module", Key::None), (name, key), rest @ ..] = parts {
            let site = &self.graph.sites[id];
            let call = site
                .declared()
                .calls
                .find(*name, |call| call.name)
                .ok_or_else(|| refuse(&format!("There is no module.{name}.")))?;
            let node = site.node(Node::Expansion(call));
            let expanded = self.results.call(node);
            for &instance in &instances {
                let stand_in = match (expanded.repetitions.get(instance), site.children[call]) {
                    (Some(&Repetition::Undecided(unknown)), _) => unknown,
                    (Some(_), None) => self.results[node].value(instance),
                    _ => continue,
                };
                values.push(self.explained(node, self.name_at(node, instance), stand_in));
            }
            instances = instances.iter().flat_map(|&instance| expanded.range(instance)).collect();
            instances.retain(|&called| *key == Key::None || expanded.all[called].key() == *key);
            let Some(child) = site.children[call] else { return Ok(Explained { values }) };
            (id, parts) = (child, rest);
        }
        let site = &self.graph.sites[id];
        let (nodes, rest) = match find(site, parts) {
            _ if parts.is_empty() => {
                (site.declared().outputs.iter().map(|(output, _)| Node::Output(output)).collect(), parts)
            }
            Some((node, rest)) => (vec![node], rest),
            None => return Err(refuse("The module declares no such variable, local, output or resource.")),
        };
        for (&instance, node) in
            instances.iter().flat_map(|instance| nodes.iter().map(move |&node| (instance, site.node(node))))
        {
            if self.results[node].status != Status::Done {
                return Err(refuse(
                    "It was not evaluated, since something that it needs has failed or is outside the targets.",
                ));
            }
            let mut value = self.results[node].value(instance);
            let mut address = self.name_at(node, instance);
            for (index, (name, key)) in rest.iter().enumerate() {
                // The first part is the node's own name, and only its key is left.
                let name = Some(arena.string(name)).filter(|_| index > 0);
                address += &format!(
                    "{}{key}",
                    name.and_then(Value::as_str).map(|name| format!(".{name}")).unwrap_or_default()
                );
                for step in name.into_iter().chain(key.value(arena)) {
                    let part = ops::index(arena, value, step).map_err(|error| refuse(error.detail()))?;
                    value = if part.holds_untraced() { value } else { part };
                }
            }
            values.push(self.explained(node, address, value));
        }
        if values.is_empty() {
            return Err(refuse(&format!("{} has no such instance.", Address { module: site.path, resource: None })));
        }
        Ok(Explained { values })
    }

    fn explained(&self, node: NodeId, address: String, value: Value<'a>) -> ExplainedValue<'a> {
        ExplainedValue {
            address,
            value,
            why: value.holds_unknown().then(|| self.explain(node, value, Demand::Whole, Repeat::Once)),
        }
    }
}

/// The node that `parts` start with, and the parts from its name on.
fn find<'p, 'a>(site: &Site<'a>, parts: Parts<'p, 'a>) -> Option<(Node, Parts<'p, 'a>)> {
    let declared = site.declared();
    let resource = |mode, parts: Parts<'p, 'a>| {
        let name = ResourceName { mode, type_name: parts.first()?.0, name: parts.get(1)?.0 };
        Some((Node::Resource(declared.resources.find(name, |resource| resource.name)?), &parts[1..]))
    };
    let output = |parts: Parts<'p, 'a>| Some((Node::Output(site.output(parts.first()?.0)?), parts));
    let (first, rest) = parts.split_first()?;
    match first.0 {
        "var" => Some((Node::Variable(declared.variables.find(rest.first()?.0, |variable| variable.name)?), rest)),
        "local" => Some((Node::Local(declared.locals.find(rest.first()?.0, |local| local.name)?), rest)),
        "output" => output(rest),
        "data" => resource(Mode::Data, rest),
        "ephemeral" => resource(Mode::Ephemeral, rest),
        _ => resource(Mode::Managed, parts).or_else(|| output(parts)),
    }
}
