//! The conversation with a provider about one instance.

use super::Stored;
use super::ignore::ignore_changes;
use crate::diagnostic::Code;
use crate::ir::Lifecycle;
use crate::outcome::{Action, Reason};
use crate::provider::{Object, Planned, Provider, ProviderError, Reply, Request};
use crate::value::{Path, Value};

/// Values keep their marks on this side, and lose them on the provider's.
pub(crate) struct Remote<'r, 'a> {
    pub provider: &'a dyn Provider,
    pub request: Request<'r, 'a>,
}

/// An object as the state has it, in today's schema, and as it is now.
#[derive(Clone, Copy)]
pub(crate) struct Refreshed<'a> {
    pub upgraded: Object<'a>,
    pub current: Object<'a>,
}

/// What the configuration asks of an instance.
pub(crate) struct Proposal<'p, 'a> {
    pub config: Value<'a>,
    pub lifecycle: &'p Lifecycle<'a>,
    pub is_tainted: bool,
    /// By `--replace` or `replace_triggered_by`.
    pub is_forced: bool,
    pub create_before_destroy: bool,
}

pub(crate) struct Decision<'a> {
    pub action: Action,
    pub reason: Option<Reason>,
    pub before: Object<'a>,
    pub after: Object<'a>,
    pub replace_paths: &'a [Path<'a>],
}

impl<'a> Remote<'_, 'a> {
    pub fn validate(&mut self, config: Value<'a>) -> Reply<'a, ()> {
        let config = self.request.arena.unmark_deep(config);
        self.provider.validate(&mut self.request, config)
    }

    pub fn upgrade_and_refresh(&mut self, stored: &Stored<'a>, refresh: bool) -> Reply<'a, Refreshed<'a>> {
        let upgraded = self.upgrade(stored)?;
        let current = if refresh { self.refresh(upgraded)? } else { upgraded };
        let marked = |object: Object<'a>| Object {
            value: stored.with_marks(self.request.arena, self.request.schema, object.value),
            ..object
        };
        Ok(Refreshed { upgraded: marked(upgraded), current: marked(current) })
    }

    /// Starts the refresh that [`Self::upgrade_and_refresh`] will claim. Only the upgrade before it is waited for.
    pub fn prefetch(&mut self, stored: &Stored<'a>) -> Reply<'a, ()> {
        let upgraded = self.upgrade(stored)?;
        self.request.prefetch = true;
        _ = self.refresh(upgraded);
        Ok(())
    }

    fn upgrade(&mut self, stored: &Stored<'a>) -> Reply<'a, Object<'a>> {
        let object = match stored.previous {
            Some(&previous) if previous.resource.type_name != stored.object.address.resource.type_name => self
                .provider
                .move_state(&mut self.request, &crate::state::StoredObject { address: previous, ..*stored.object })?,
            _ => self.provider.upgrade(&mut self.request, stored.object)?,
        };
        Ok(self.normalized(object))
    }

    pub(super) fn refresh(&mut self, object: Object<'a>) -> Reply<'a, Object<'a>> {
        let refreshed = self.provider.refresh(&mut self.request, object)?;
        Ok(self.normalized(refreshed))
    }

    pub(super) fn normalized(&self, object: Object<'a>) -> Object<'a> {
        let value = if object.value.is_null() {
            object.value
        } else {
            self.request.schema.block.normalize_blocks(self.request.arena, object.value)
        };
        Object { value, ..object }
    }

    /// Reads a data source, or opens an ephemeral resource.
    pub fn read(&mut self, config: Value<'a>) -> Reply<'a, Value<'a>> {
        let plain = self.request.arena.unmark_deep(config);
        let value = self.provider.read(&mut self.request, plain)?;
        if value.is_null() || value.holds_unknown() {
            return Err(self.provider_bug("It read no object, or one that is not wholly known."));
        }
        Ok(self.marked(config, value))
    }

    /// Lets the provider check an action that will be invoked, and gives its arguments as a plan shows them.
    pub fn plan_action(&mut self, config: Value<'a>) -> Reply<'a, Value<'a>> {
        let plain = self.request.arena.unmark_deep(config);
        self.provider.plan_action(&mut self.request, plain)?;
        Ok(self.marked(config, plain))
    }

    /// Returns the private bytes to delete with.
    pub fn plan_deletion(&mut self, prior: Object<'a>) -> Reply<'a, &'a [u8]> {
        let prior = self.unmarked(prior);
        let null = self.absent().value;
        self.provider.plan(&mut self.request, prior, null, null).map(|planned| planned.object.private)
    }

    pub fn decide(&mut self, prior: Option<Object<'a>>, proposal: &Proposal<'_, 'a>) -> Reply<'a, Decision<'a>> {
        let arena = self.request.arena;
        self.validate(proposal.config)?;
        let replace = if proposal.create_before_destroy { Action::CreateThenDelete } else { Action::DeleteThenCreate };
        let before = match prior.filter(|prior| !prior.value.is_null()) {
            Some(before) if !proposal.is_tainted => before,
            tainted => {
                let after = self.plan_creation(proposal.config, &[])?;
                let (action, reason) =
                    tainted.map_or((Action::Create, None), |_| (replace, Some(Reason::ReplaceBecauseTainted)));
                return Ok(Decision {
                    action,
                    reason,
                    before: tainted.unwrap_or(self.absent()),
                    after,
                    replace_paths: &[],
                });
            }
        };
        let schema = &self.request.schema.block;
        let config = match proposal.lifecycle.ignore_all_changes {
            true => arena.copy_marks(before.value, schema.without_computed(arena, arena.unmark_deep(before.value))),
            false => ignore_changes(arena, proposal.lifecycle.ignore_changes, before.value, proposal.config),
        };
        let mut planned = self.plan(self.unmarked(before), config)?;
        if planned.legacy_type_system {
            // The old SDK may change what it was told to keep.
            let prior = arena.unmark_deep(before.value);
            planned.object.value = match proposal.lifecycle.ignore_all_changes {
                true => prior,
                false => ignore_changes(arena, proposal.lifecycle.ignore_changes, prior, planned.object.value),
            };
        }
        let replace_paths = self.changed_paths(before.value, &planned);
        if proposal.is_forced || !replace_paths.is_empty() {
            let reason = if proposal.is_forced { Reason::ReplaceByRequest } else { Reason::ReplaceBecauseCannotUpdate };
            // The new object takes the whole configuration, yet keeps the marks of what was ignored.
            let remarked = arena.copy_marks(config, arena.unmark_deep(proposal.config));
            let after = self.plan_creation(remarked, planned.object.private)?;
            return Ok(Decision { action: replace, reason: Some(reason), before, after, replace_paths });
        }
        let after = Object { value: self.marked(config, planned.object.value), ..planned.object };
        let is_unchanged = !after.value.holds_unknown()
            && after.value.raw_equals(before.value)
            && after.value.has_marks_of(before.value);
        let action = if is_unchanged { Action::NoOp } else { Action::Update };
        Ok(Decision { action, reason: None, before, after, replace_paths })
    }

    fn plan_creation(&mut self, config: Value<'a>, private: &'a [u8]) -> Reply<'a, Object<'a>> {
        let planned = self.plan(Object { private, ..self.absent() }, config)?.object;
        Ok(Object { value: self.marked(config, planned.value), ..planned })
    }

    /// `prior` and the result are unmarked.
    fn plan(&mut self, prior: Object<'a>, config: Value<'a>) -> Reply<'a, Planned<'a>> {
        let arena = self.request.arena;
        let schema = &self.request.schema.block;
        let config = arena.unmark_deep(config);
        let planned =
            self.provider.plan(&mut self.request, prior, config, schema.propose(arena, prior.value, config))?;
        if planned.object.value.is_null() {
            return Err(self.provider_bug("It planned no object at all."));
        }
        if !planned.legacy_type_system {
            schema.check_plan(prior.value, config, planned.object.value).map_err(|why| self.provider_bug(&why))?;
        }
        Ok(planned)
    }

    /// The paths that force a replacement: those that the provider names, and whose values really differ.
    fn changed_paths(&self, before: Value<'a>, planned: &Planned<'a>) -> &'a [Path<'a>] {
        let is_changed = |path: &Path<'a>| match (before.at(path), planned.object.value.at(path)) {
            _ if super::traversal::is_write_only(&self.request.schema.block, path) => true,
            (Some(before), Some(after)) => {
                after.holds_unknown() || !(before.raw_equals(after) || before.is_null() && after.is_null())
            }
            (Some(only), None) | (None, Some(only)) => !only.is_null(),
            (None, None) => false,
        };
        let mut paths: Vec<_> = planned.requires_replace.iter().copied().filter(is_changed).collect();
        let mut seen = hashbrown::HashSet::new();
        paths.retain(|&path| seen.insert(path));
        paths.sort_by_cached_key(|path| super::path_order::rank(path));
        self.request.arena.slice(&paths)
    }

    /// `value` with the marks of `config`, and those that the schema asks for.
    pub(super) fn marked(&self, config: Value<'a>, value: Value<'a>) -> Value<'a> {
        let arena = self.request.arena;
        let schema = &self.request.schema.block;
        schema.mark_sensitive(arena, arena.copy_marks(config, schema.without_write_only(arena, value)))
    }

    pub(super) fn unmarked(&self, object: Object<'a>) -> Object<'a> {
        Object { value: self.request.arena.unmark_deep(object.value), ..object }
    }

    pub(super) fn absent(&self) -> Object<'a> {
        Object { value: Value::Null(self.request.schema.block.ty), identity: None, private: &[] }
    }

    fn provider_bug(&self, what: &str) -> ProviderError<'a> {
        ProviderError::new(Code::ProviderBrokeRules, format!("For {}: {what}", self.request.address))
    }
}
