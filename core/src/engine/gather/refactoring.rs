//! The checks on `moved` and `import` blocks that must wait until the instances are known.

use hashbrown::{HashMap, HashSet};

use super::Gatherer;
use crate::address::{Address, InstanceAddress, Key, ModulePath};
use crate::diagnostic::Code;
use crate::ir::{Dialect, Move, Node};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::results::{Detail, Presence};

fn last_key<'a>(address: Address<'a>) -> Key<'a> {
    address.resource.map(|(_, key)| key).or(address.module.last().map(|step| step.key)).unwrap_or_default()
}

impl<'a> Gatherer<'_, 'a> {
    pub(super) fn check_refactoring(&self, diagnostics: &mut Vec<RawDiagnostic<'a>>) {
        let known = diagnostics.len();
        self.check_moves(diagnostics);
        // Two moves from one address can look like a cycle, which would only mislead.
        if diagnostics.len() == known {
            diagnostics.extend(self.graph.roots[self.root].moves.cycle.clone());
        }
        self.check_imports(diagnostics);
    }

    fn check_moves(&self, diagnostics: &mut Vec<RawDiagnostic<'a>>) {
        let mut destinations = HashMap::new();
        let mut sources = HashMap::new();
        let mut moves: Vec<_> = self.graph.roots[self.root].moves.declared().collect();
        moves.sort_by_key(|(site, moved)| (*site, moved.span));
        for (site, &Move { span, from, to }) in moves {
            let moves_all = last_key(from) == Key::None && last_key(to) == Key::None;
            let wrong = self.results.instances[site].iter().find_map(|instance| {
                let [from, to] = [from, to]
                    .map(|end| Address { module: self.arena.slice(&[instance.path, end.module].concat()), ..end });
                if from == to {
                    Some((Code::MoveGoesNowhere, format!("{from} is moved to itself.")))
                } else if self.is_declared(from, moves_all) {
                    Some((
                        Code::MovedObjectIsStillDeclared,
                        format!("{from} is moved to {to}, but the configuration still has it."),
                    ))
                } else if let Some(other) = destinations.insert((from, moves_all), to).filter(|&other| other != to) {
                    Some((Code::AmbiguousMove, format!("{from} is moved both to {other} and to {to}.")))
                } else {
                    let other = sources.insert((to, moves_all), from).filter(|&other| other != from)?;
                    Some((Code::AmbiguousMove, format!("Both {other} and {from} are moved to {to}.")))
                }
            });
            diagnostics.extend(wrong.map(|(code, detail)| RawDiagnostic::error(At::Span(site, span), code, detail)));
        }
    }

    /// With `as_whole`, `address` is a resource or a call, whatever its instances.
    fn is_declared(&self, address: Address<'a>, as_whole: bool) -> bool {
        let declarations = |module: ModulePath<'a>| match self.results.find_module(self.root, module) {
            Presence::Present(site, _) => Some(self.graph.sites[site].declared()),
            _ => None,
        };
        match (address.resource, address.module.split_last()) {
            (Some((name, _)), _) if as_whole => {
                declarations(address.module).is_some_and(|all| all.resources.find(name, |own| own.name).is_some())
            }
            (Some((name, key)), _) => {
                self.results.has_instance(self.root, InstanceAddress { module: address.module, resource: &name, key })
                    == Some(true)
            }
            (None, Some((call, caller))) if as_whole => {
                declarations(caller).is_some_and(|all| all.calls.find(call.name, |own| own.name).is_some())
            }
            (None, _) => declarations(address.module).is_some(),
        }
    }

    fn is_stored(&self, address: InstanceAddress<'a>) -> bool {
        self.graph.declaration(self.root, address.into()).is_some_and(|(site, id)| {
            self.graph.stored_object(self.graph.sites[site].node(Node::Resource(id)), address).is_some()
        })
    }

    fn check_imports(&self, diagnostics: &mut Vec<RawDiagnostic<'a>>) {
        let id = self.graph.roots[self.root].site();
        let site = &self.graph.sites[id];
        let is_terraform = site.tree.dialect() == Dialect::Terraform;
        let mut imported = HashSet::new();
        for (import, _) in site.declared().imports.iter() {
            let Detail::Imports(requests) = *self.results[site.node(Node::Import(import))].detail else { continue };
            for request in requests {
                let (code, what) = match self.results.has_instance(self.root, request.to) {
                    Some(false) if is_terraform && self.is_stored(request.to) => continue,
                    Some(false) => (Code::ImportHasNoInstance, "is not among the configuration's instances"),
                    _ if !is_terraform && !imported.insert(request.to) => {
                        (Code::RepeatedImport, "is imported more than once")
                    }
                    _ => continue,
                };
                diagnostics.push(RawDiagnostic::error(
                    At::Span(id, request.span),
                    code,
                    format!("{} {what}.", request.to),
                ));
            }
        }
    }
}
