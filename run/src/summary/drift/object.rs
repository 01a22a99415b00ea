//! One refreshed object, set against what the plan would do to it.

use hashbrown::HashSet;
use serde_json::value::{RawValue, to_raw_value};
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{Action, Change};
use tfwave_core::provider::FieldFlags;
use tfwave_core::value::{Marks, PathStep, Value};

use super::accounted::Accounts;
use super::compare::{Difference, are_alike, differences, part_at};
use super::ignore::Cover;
use super::{Attribute, Finding, NextApply};
use crate::summary::Redacted;
use crate::summary::diff::{Diff, Pair, Secrets, fingerprint};

pub struct Object<'o, 'a> {
    arena: &'o Arena<'a>,
    refresh: &'o Change<'a>,
    planned: Option<&'o Change<'a>>,
    is_gone: bool,
    differences: Vec<Difference<'a>>,
}

impl<'o, 'a> Object<'o, 'a> {
    pub fn new(
        arena: &'o Arena<'a>,
        accounts: &Accounts<'_, 'a>,
        refresh: &'o Change<'a>,
        planned: Option<&'o Change<'a>>,
    ) -> Self {
        let is_gone = refresh.action == Action::Delete;
        let differences = if is_gone { Vec::new() } else { accounts.unexplained(refresh) };
        Self { arena, refresh, planned, is_gone, differences }
    }

    pub fn has_drifted(&self) -> bool {
        self.is_gone || !self.differences.is_empty()
    }

    /// Drops what `cover` hides, and says how much that was.
    pub fn ignore(&mut self, cover: &Cover<'_>) -> usize {
        if self.is_gone {
            self.is_gone = !cover.hides_all();
            return usize::from(!self.is_gone);
        }
        let (hidden, mut kept): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.differences).into_iter().partition(|difference| cover.hides(&difference.path));
        // A provider's own copy of a hidden entry goes with it, as `tags_all.Name` does with `tags.Name`.
        let echo = |it: &Difference<'a>| {
            let rest = it.path.get(1..).filter(|rest| !rest.is_empty())?;
            Some((rest.to_vec(), it.pair.before.map(fingerprint), it.pair.after.map(fingerprint)))
        };
        let echoes: HashSet<_> = hidden.iter().filter_map(echo).collect();
        kept.retain(|it| !(self.flags(it).computed && echo(it).is_some_and(|echo| echoes.contains(&echo))));
        self.differences = kept;
        hidden.len()
    }

    /// Whether the planned change does nothing but undo the drift.
    pub fn plan_only_answers(&self) -> bool {
        let Some(planned) = self.planned.filter(|it| it.details.previous_address.is_none()) else { return false };
        if self.is_gone {
            return planned.action == Action::Create;
        }
        let undone = self.differences.iter().filter(|difference| self.is_undone(difference));
        let undone: HashSet<&[PathStep<'a>]> = undone.map(|difference| &difference.path[..]).collect();
        let is_answer = |step: &Difference<'a>| {
            // Computed attributes follow from the rest.
            let follows = planned.action.is_replace() || step.pair.after.is_some_and(|after| !after.is_known());
            follows && self.flags(step).computed || (0..=step.path.len()).any(|end| undone.contains(&step.path[..end]))
        };
        let is_for_drift = planned.action == Action::Update || !planned.details.replace_paths.is_empty();
        is_for_drift
            && !undone.is_empty()
            && differences(self.arena, planned.before, planned.after).iter().all(is_answer)
    }

    pub fn finding(&self, address: String) -> Finding {
        let secrets =
            Secrets::of([self.refresh.before, self.refresh.after].into_iter().chain(self.planned.map(|it| it.after)));
        let shown: Vec<_> = self.differences.iter().map(|difference| self.redact(difference, &secrets)).collect();
        let json = |side: Option<Value<'a>>| {
            side.and_then(|value| to_raw_value(&Redacted(value)).ok()).unwrap_or_else(|| RawValue::NULL.to_owned())
        };
        let attribute = |(difference, pair): (&Difference<'a>, &Pair<'a>)| Attribute {
            path: difference.path_text(),
            before: json(pair.before),
            after: json(pair.after),
            sensitive: pair.is_marked(),
            undone: self.is_undone(difference),
        };
        let attributes: Vec<_> = self.differences.iter().zip(&shown).map(attribute).collect();
        let diff = Diff::of_parts(self.arena, attributes.iter().map(|it| it.path.as_str()).zip(shown));
        Finding { address, action: self.refresh.action, attributes, diff, next_apply: self.next_apply(), since: None }
    }

    /// Marks both sides if the state, the schema or today's configuration has a secret in either.
    fn redact(&self, difference: &Difference<'a>, secrets: &Secrets<'a>) -> Pair<'a> {
        let is_secret = self.flags(difference).sensitive
            || self.planned.is_some_and(|planned| !part_at(planned.after, &difference.path).1.is_empty())
            || difference.pair.sides().any(|value| !value.deep_marks().is_empty() || secrets.are_in(value));
        difference.pair.map(|value| Some(self.arena.mark(value, Marks::SENSITIVE.when(is_secret))))
    }

    fn next_apply(&self) -> NextApply {
        match self.planned.map(|planned| planned.action) {
            Some(Action::Create) => return NextApply::Undo,
            _ if self.is_gone => return NextApply::Keep,
            Some(Action::Update) => {}
            Some(Action::Delete) => return NextApply::Destroy,
            Some(action) if action.is_replace() => return NextApply::Replace,
            _ => return NextApply::Keep,
        }
        // No apply takes back a version number or a time of change, so only what can be set is judged.
        let (settable, others): (Vec<_>, Vec<_>) = self.differences.iter().partition(|difference| {
            let flags = self.flags(difference);
            !flags.computed || flags.optional
        });
        let judged = if settable.is_empty() { others } else { settable };
        match judged.iter().filter(|difference| self.is_undone(difference)).count() {
            undone if undone == judged.len() => NextApply::Undo,
            1.. => NextApply::UndoPart,
            0 if judged.iter().all(|it| self.plans(&it.path, it.pair.after)) => NextApply::Keep,
            0 => NextApply::Overwrite,
        }
    }

    fn is_undone(&self, difference: &Difference<'a>) -> bool {
        self.plans(&difference.path, difference.pair.before) && !self.plans(&difference.path, difference.pair.after)
    }

    /// Whether the plan leaves `value` at `path`.
    fn plans(&self, path: &[PathStep<'a>], value: Option<Value<'a>>) -> bool {
        let Some(planned) = self.planned.filter(|planned| !planned.after.is_null()) else { return false };
        let part = part_at(planned.after, path).0;
        // Where the whole difference is a key with an empty value, what matters is whether the key is there.
        let [before, after] = [self.refresh.before, self.refresh.after].map(|object| part_at(object, path).0);
        let is_there = |side: Option<Value<'_>>| side.is_some_and(|value| !value.is_null());
        are_alike(part, value) && (!are_alike(before, after) || is_there(part) == is_there(value))
    }

    /// Those of the top-level attribute in which `difference` lies.
    fn flags(&self, difference: &Difference<'a>) -> FieldFlags {
        let name = difference.path.first().and_then(|step| step.name());
        let field = name.and_then(|name| self.refresh.resource_type.schema.block.field(name));
        field.map(|field| field.flags).unwrap_or_default()
    }
}
