//! The conversation with a provider that changes an object.

use super::{Proposal, Remote};
use crate::apply::Pattern;
use crate::diagnostic::Code;
use crate::ir::Lifecycle;
use crate::outcome::Action;
use crate::provider::{Commit, Object, ProviderDiagnostic, ProviderError, Reply};
use crate::value::Value;

/// What a change left behind.
pub(crate) struct Aftermath<'a> {
    /// Null if no object exists. It is wholly known, and marked as the configuration is.
    pub object: Object<'a>,
    pub errors: Vec<ProviderDiagnostic<'a>>,
    /// It is not what was planned, but comes from the old SDK, which Terraform allows that.
    pub is_tolerated: bool,
}

impl<'a> Remote<'_, 'a> {
    /// Plans a creation or an update again, now that `config` is known, and holds that to the saved plan.
    pub fn plan_again(
        &mut self,
        prior: Option<Object<'a>>,
        config: Value<'a>,
        lifecycle: &Lifecycle<'a>,
        saved: &Pattern,
    ) -> Reply<'a, Object<'a>> {
        let proposal =
            Proposal { config, lifecycle, is_tainted: false, is_forced: false, create_before_destroy: false };
        let decision = self.decide(prior, &proposal)?;
        let what = match saved.check(self.request.arena, decision.after.value, Some(&self.request.schema.block)) {
            _ if !matches!(decision.action, Action::Create | Action::Update | Action::NoOp) => {
                " was to be updated, but would now have to be replaced".to_owned()
            }
            Err(place) => format!("{place} would now get another value than the plan showed"),
            Ok(()) => return Ok(decision.after),
        };
        let detail = format!("{}{what}. This change was not made. Plan again.", self.request.address);
        Err(ProviderError::new(Code::ValueContradictsPlan, detail))
    }

    /// For a deletion, `planned` and `config` are null.
    pub fn apply(
        &mut self,
        prior: Option<Object<'a>>,
        planned: Object<'a>,
        config: Value<'a>,
        chance: [u8; 16],
    ) -> Reply<'a, Aftermath<'a>> {
        let arena = self.request.arena;
        let schema = &self.request.schema.block;
        let before = self.unmarked(prior.unwrap_or(self.absent())).value;
        let commit =
            Commit { prior: before, planned: self.unmarked(planned), config: arena.unmark_deep(config), chance };
        // Only what is sensitive has changed, which is no concern of the provider's.
        if before.raw_equals(commit.planned.value) {
            let object = Object { value: planned.value, ..prior.unwrap_or(planned) };
            return Ok(Aftermath { object, errors: Vec::new(), is_tolerated: false });
        }
        let applied = self.provider.apply(&mut self.request, commit)?;
        let mut errors = applied.errors;
        let value = applied.object.value;
        let breach = match Pattern::of(planned.value).check(arena, arena.copy_marks(planned.value, value), Some(schema))
        {
            _ if value.holds_unknown() => Some((" still holds unknown values".to_owned(), false)),
            Err(_) if planned.value.is_null() => Some((" still exists".to_owned(), false)),
            Err(_) if value.is_null() => Some((" does not exist".to_owned(), false)),
            Err(place) => Some((format!("{place} is not what the provider planned"), applied.legacy_type_system)),
            Ok(()) => None,
        };
        let is_tolerated = breach.as_ref().is_some_and(|&(_, is_tolerated)| is_tolerated);
        if let Some((what, false)) = breach.filter(|_| errors.is_empty()) {
            let detail = format!("After the change, {}{what}. This is a fault of the provider.", self.request.address);
            errors.push(ProviderDiagnostic::new(Code::ResultContradictsPlan, detail));
        }
        let object = self.normalized(Object { value: self.without_unknowns(value), ..applied.object });
        let value = if object.value.is_null() { object.value } else { self.marked(planned.value, object.value) };
        Ok(Aftermath { object: Object { value, ..object }, errors, is_tolerated })
    }

    fn without_unknowns(&self, value: Value<'a>) -> Value<'a> {
        let arena = self.request.arena;
        match value {
            _ if !value.holds_unknown() => value,
            Value::Unknown(unknown) => Value::Null(unknown.ty),
            Value::Set(set) => {
                arena.set(set.element, arena.collect(set.items.iter().map(|&item| self.without_unknowns(item))))
            }
            _ => arena.map_children(value, |child| self.without_unknowns(child)),
        }
    }
}
