//! Data sources and ephemeral resources: read now if they can be, and otherwise during apply.

use super::remote::Topic;
use crate::address::Mode;
use crate::diagnostic::Severity;
use crate::engine::chunk::Chunk;
use crate::engine::{Cohort, Finding, Instance};
use crate::graph::{NodeId, Site};
use crate::ir::{Dialect, Expr, Node, ResourceId};
use crate::job::Goal;
use crate::outcome::{Action, Change, ChangeDetails, PriorObject, Reason};
use crate::provider::{BUILT_IN, ProviderError, read_planned};
use crate::value::{Cause, Marks, Value};

impl Instance<'_> {
    /// Whether this is a data source in a `check` block whose read failed.
    pub(super) fn failed_to_read(&self) -> bool {
        self.change.is_some_and(|change| change.reason == Some(Reason::ReadBecauseCheckNested))
            && self.value.holds_unknown()
    }
}

impl<'a> Cohort<'a> {
    /// The nodes with pending changes, their own or their dependencies', that make a read at `node` wait for apply.
    pub(crate) fn awaited_by(&self, node: NodeId, module_instance: usize) -> Vec<NodeId> {
        let (mut awaited, site) = (Vec::new(), self.graph.site_of(node));
        let Node::Resource(id) = self.graph.nodes[node].node else { return awaited };
        if !self.results[node].follows_changes {
            return awaited;
        }
        let resource = &site.declared().resources[id];
        let has_conditions =
            !(resource.lifecycle.preconditions.is_empty() && resource.lifecycle.postconditions.is_empty());
        for &dependency in self.graph.dependencies(node) {
            let instances = self.resource_result(dependency);
            let is_changing = self.has_changes(dependency)
                && (instances.of(module_instance).iter().any(|other| self.is_changing(other))
                    || self.orphans(dependency, module_instance, instances).next().is_some());
            if is_changing || has_conditions && self.results[dependency].follows_changes {
                awaited.push(dependency);
            }
            // Naming a module as a whole takes on its `depends_on`, except in OpenTofu.
            if let (Node::Join(call), Dialect::Terraform) = (self.graph.nodes[dependency].node, site.tree.dialect()) {
                self.push_awaited(site, site.declared().calls[call].depends_on, true, &mut awaited);
            }
        }
        self.push_awaited(site, resource.depends_on, false, &mut awaited);
        for (caller, call) in std::iter::successors(site.caller, |&(caller, _)| self.graph.sites[caller].caller) {
            let caller = &self.graph.sites[caller];
            self.push_awaited(caller, caller.declared().calls[call].depends_on, true, &mut awaited);
        }
        awaited
    }

    /// A `depends_on` waits for all the changes behind what it names. Only that `of_module` looks behind a resource.
    fn push_awaited(&self, site: &Site<'a>, depends_on: &[Expr], of_module: bool, awaited: &mut Vec<NodeId>) {
        let module = site.tree.module;
        let ops = depends_on.iter().flat_map(|&expr| module.code.ops_of(expr));
        for need in ops.filter_map(|&op| module.nodes.need_of(op)) {
            self.graph.resolve(site, need, |node| {
                let is_awaited = match self.graph.nodes[node].node {
                    Node::Resource(_) => of_module && (self.has_changes(node) || self.results[node].follows_changes),
                    _ => self.results[node].follows_changes,
                };
                awaited.extend(is_awaited.then_some(node));
            });
        }
    }
}

impl<'a> Chunk<'_, 'a> {
    pub(in crate::engine) fn read_data(
        &self,
        lane: usize,
        id: ResourceId,
        config: Value<'a>,
        instance: &mut Instance<'a>,
    ) {
        let resource = self.module.declared.resources.at(id);
        let Some(resource_type) = self.site(lane).bindings[id].resource_type() else { return };
        let (address, goal) = (self.address(lane, resource), self.cohort.options.goal);
        let is_waiting = !self.cohort.awaited_by(self.lanes[lane].node, self.lanes[lane].instance as usize).is_empty();
        let planned = (!is_waiting).then(|| self.planned_upstream(lane, id, config)).flatten();
        let read = match config.holds_unknown() || is_waiting || goal == Goal::Expand {
            _ if planned.is_some() || !self.is_live(lane) => planned,
            true => self.ask(lane, id, config, |remote| remote.validate(config)).and(None),
            false => self.read_now(lane, id, config),
        };
        if !self.is_live(lane) {
            return;
        }
        let value = read.unwrap_or_else(|| self.unread(lane, id, config, is_waiting));
        if resource.name.mode == Mode::Ephemeral {
            // Terraform does not mark what the schema of an ephemeral resource calls sensitive.
            let value = match self.module.declared.dialect {
                Dialect::Terraform => self.arena.copy_marks(config, self.arena.unmark_deep(value)),
                Dialect::Tofu => value,
            };
            instance.value = self.arena.mark(value, Marks::EPHEMERAL);
            return;
        }
        instance.value = value;
        let null = Value::Null(resource_type.schema.block.ty);
        let known = read.unwrap_or(null);
        let prior = PriorObject {
            address,
            deposed: None,
            resource_type,
            value: known,
            identity: None,
            private: &[],
            tainted: false,
            dependencies: &[],
        };
        self.note(lane, Finding::Prior(self.arena.alloc(prior)));
        let reason = match read {
            _ if goal != Goal::Plan => return,
            _ if config.holds_unknown() => Reason::ReadBecauseConfigUnknown,
            _ if is_waiting => Reason::ReadBecauseDependencyPending,
            _ if resource.check.is_some() => Reason::ReadBecauseCheckNested,
            _ => return,
        };
        let previous_address = self.stored(lane, address).and_then(|stored| stored.previous);
        let (action, details) =
            (Action::Read, self.arena.alloc(ChangeDetails { previous_address, ..ChangeDetails::NONE }));
        instance.change = Some(self.arena.alloc(Change {
            address,
            resource_type,
            action,
            reason: Some(reason),
            before: null,
            after: value,
            details,
        }));
    }

    /// A `terraform_remote_state` of a root that the same cascade has planned.
    fn planned_upstream(&self, lane: usize, id: ResourceId, config: Value<'a>) -> Option<Value<'a>> {
        let cascade = self.job(lane).remote_states.cascade()?;
        if self.site(lane).bindings[id].source != BUILT_IN || config.holds_unknown() {
            return None;
        }
        let planned = read_planned(self.arena, cascade, self.arena.unmark_deep(config));
        let planned =
            planned.map_err(|error| self.fail(lane, self.module.declared.resources[id].span, &error)).ok()??;
        Some(self.arena.copy_marks(config, self.arena.entered(planned, self.lanes[lane].node)))
    }

    fn read_now(&self, lane: usize, id: ResourceId, config: Value<'a>) -> Option<Value<'a>> {
        let resource = self.module.declared.resources.at(id);
        let read =
            self.ask(lane, id, config, |remote| match remote.validate(config).map(|()| remote.read(config))? {
                // A read inside a `check` block fails the check, and never the plan.
                Err(ProviderError::Refused(diagnostics)) if resource.check.is_some() => Ok(Err(diagnostics)),
                read => read.map(Ok),
            });
        let topic = Topic { body: Some(&resource.body), address: Some(self.address(lane, resource)), config };
        let warn = |said| self.report(lane, self.place_diagnostic(lane, topic, said).with_severity(Severity::Warning));
        read?.map_err(|diagnostics| diagnostics.into_iter().for_each(warn)).ok()
    }

    /// The value of a data source that is not read: its configuration, and unknowns for the rest.
    pub(super) fn unread(&self, lane: usize, id: ResourceId, config: Value<'a>, is_waiting: bool) -> Value<'a> {
        let Some((_, schema)) = self.site(lane).bindings[id].typed else { return Value::DYNAMIC };
        let planned = schema.block.planned_read(self.arena, self.arena.unmark_deep(config));
        let planned = schema.block.mark_sensitive(self.arena, self.arena.copy_marks(config, planned));
        match config.holds_unknown() {
            true if !is_waiting || self.cohort.graph.cause_of(config) == Cause::Apply => {
                self.derived(lane, config, planned)
            }
            _ if is_waiting || self.cohort.options.goal != Goal::Expand => {
                self.trace_attributes(lane, planned, config, Cause::Apply)
            }
            _ => self.trace_attributes(lane, planned, config, Cause::Data),
        }
    }
}
