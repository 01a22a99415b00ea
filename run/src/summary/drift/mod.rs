//! What changed outside Terraform in one root.

mod accounted;
mod baseline;
mod compare;
mod ignore;
mod object;
#[cfg(test)]
mod tests;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{Action, Change, Plan};

use super::Diff;
use crate::status::has_effect;
use accounted::Accounts;
pub use baseline::Baseline;
pub use ignore::Rules;
use object::Object;

#[derive(Default, Serialize, Deserialize)]
pub struct Drift {
    /// In address order.
    pub findings: Vec<Finding>,
    /// How many changed attributes and deleted objects the rules hid.
    pub ignored: usize,
    /// The objects that are no finding only because of the rules.
    ignored_objects: Vec<String>,
    /// Whether every stored object was checked, so that one with no finding has not drifted.
    is_whole: bool,
    /// The baseline's findings that are gone, and those of which this sweep cannot tell.
    pub resolved: Vec<Earlier>,
    pub unchecked: Vec<Earlier>,
}

/// An object that is not as its state has it.
#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub address: String,
    /// `Update` or `Delete`.
    pub action: Action,
    pub attributes: Vec<Attribute>,
    pub diff: Diff,
    pub next_apply: NextApply,
    /// The start of the first sweep that found it, unless that is this one.
    pub since: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Attribute {
    pub path: String,
    /// Null if it is sensitive, as is `after`.
    before: Box<RawValue>,
    after: Box<RawValue>,
    sensitive: bool,
    /// Whether the next apply would put `before` back.
    undone: bool,
}

impl Attribute {
    /// Makes it sensitive if `is_secret` holds for the JSON of either side.
    pub(super) fn hide_if(&mut self, is_secret: impl Fn(&str) -> bool) {
        if is_secret(self.before.get()) || is_secret(self.after.get()) {
            self.before = RawValue::NULL.to_owned();
            self.after = RawValue::NULL.to_owned();
            self.sensitive = true;
        }
    }
}

/// What the next apply would do to a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NextApply {
    Undo,
    UndoPart,
    /// It sets a third value, or one that is not known yet.
    Overwrite,
    Keep,
    Replace,
    Destroy,
}

/// A finding of the baseline. Its values are not kept, as they may have turned sensitive since.
#[derive(Clone, Serialize, Deserialize)]
pub struct Earlier {
    pub address: String,
    pub action: Action,
    pub paths: Vec<String>,
    pub since: String,
}

impl Drift {
    /// Also gives the plan's changes that have an effect, and do more than answer the findings.
    pub(super) fn of<'a>(arena: &Arena<'a>, plan: &Plan<'a>, rules: &Rules, is_whole: bool) -> (Self, Vec<Change<'a>>) {
        let mut drift = Self { is_whole, ..Self::default() };
        let mut answered = HashSet::new();
        let accounts = Accounts::new(arena, plan);
        for refresh in &plan.drift {
            let planned = plan.changes.at(refresh.address).filter(|change| change.details.deposed.is_none());
            let mut object = Object::new(arena, &accounts, refresh, planned.as_ref());
            if !object.has_drifted() {
                continue;
            }
            let address = refresh.address.to_string();
            drift.ignored += object.ignore(&rules.cover(&address));
            if !object.has_drifted() {
                drift.ignored_objects.push(address);
                continue;
            }
            if object.plan_only_answers() {
                answered.insert(refresh.address);
            }
            drift.findings.push(object.finding(address));
        }
        let is_unapplied =
            |change: &Change<'_>| change.details.deposed.is_some() || !answered.contains(&change.address);
        (drift, plan.changes.iter().filter(has_effect).filter(is_unapplied).collect())
    }
}

/// What refreshing found that is neither another spelling of the state, nor accounted for.
pub(super) fn real<'p, 'a>(arena: &Arena<'a>, plan: &'p Plan<'a>) -> Vec<&'p Change<'a>> {
    let accounts = Accounts::new(arena, plan);
    plan.drift.iter().filter(|refresh| Object::new(arena, &accounts, refresh, None).has_drifted()).collect()
}

impl Finding {
    pub fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.attributes.iter().map(|attribute| attribute.path.as_str())
    }

    /// The rest of a sentence that starts with the address.
    pub fn headline(&self) -> &'static str {
        if self.action == Action::Delete { "was deleted outside Terraform" } else { "was changed outside Terraform" }
    }

    /// `new`, or the day on which it was first found.
    pub fn age(&self) -> String {
        self.since.as_deref().map_or_else(|| "new".to_owned(), |since| format!("since {}", day(since)))
    }

    pub fn outlook(&self) -> String {
        let consequence = match (self.next_apply, self.action) {
            (NextApply::Undo, Action::Delete) => "create it again",
            (NextApply::Keep, Action::Delete) => "not create it again",
            (NextApply::Undo, _) => "undo this",
            (NextApply::UndoPart, _) => {
                let undone = self.attributes.iter().filter(|it| it.undone).map(|it| it.path.as_str());
                &format!("undo only {}", undone.collect::<Vec<_>>().join(", "))
            }
            (NextApply::Overwrite, _) => "overwrite this with another value",
            (NextApply::Keep, _) => "keep this, and record it in the state",
            (NextApply::Replace, _) => "replace the object",
            (NextApply::Destroy, _) => "destroy the object",
        };
        format!("The next apply would {consequence}.")
    }
}

impl Earlier {
    /// The rest of a sentence that starts with the address.
    pub fn headline(&self) -> String {
        let what = if self.action == Action::Delete {
            "been deleted".to_owned()
        } else {
            format!("drifted in {}", self.paths.join(", "))
        };
        format!("had {what}, first found on {}", day(&self.since))
    }
}

fn day(timestamp: &str) -> &str {
    timestamp.split('T').next().unwrap_or_default()
}
