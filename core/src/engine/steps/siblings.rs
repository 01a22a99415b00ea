//! Provisioners that name the instances of their own resource.

use crate::address::Key;
use crate::diagnostic::Code;
use crate::engine::chunk::Chunk;
use crate::engine::{Expanded, Instance};
use crate::ir::{Op, ResourceId};
use crate::raw_diagnostic::{At, RawDiagnostic};
use crate::value::PathStep;

impl<'a> Chunk<'_, 'a> {
    /// Every instance waits for those that its provisioners name, so any two that are named wait for each other.
    pub(super) fn refuse_sibling_cycle(&self, id: ResourceId, instances: &Expanded<'a, Instance<'a>>) {
        let resource = &self.module.declared.resources[id];
        let own_bodies = resource.provisioners.iter().flat_map(|step| step.connection.iter().chain([&step.body]));
        let mut named = Vec::new();
        for body in own_bodies.chain(&resource.connection) {
            body.for_each_expr(&mut |expr| {
                let own = self.module.references(expr).into_iter().filter(|reference| reference.op == Op::Resource(id));
                // A key that is computed may name any instance.
                named.extend(own.map(|reference| match reference.path.first() {
                    Some(&PathStep::Index(index)) => Some(Key::Index(index)),
                    Some(&PathStep::Key(name)) => Some(Key::Name(name)),
                    _ => None,
                }));
            });
        }
        let is_named = |instance: &&Instance<'a>| named.iter().any(|key| key.is_none_or(|key| key == instance.key));
        if (0..instances.repetitions.len()).any(|at| instances.of(at).iter().filter(is_named).count() > 1) {
            let detail = format!(
                "The instances of {} wait for each other, since their provisioners name them. Use `self`.",
                resource.name
            );
            self.report(
                0,
                RawDiagnostic::error(At::Span(self.lanes[0].site, resource.span), Code::DependencyCycle, detail),
            );
        }
    }
}
