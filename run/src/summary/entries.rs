//! A plan as a list of things that happen, each said in words.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tfwave_core::address::{Address, Quoted};
use tfwave_core::arena::Arena;
use tfwave_core::outcome::{
    Action, Change, ChangeDetails, CheckResult, CheckStatus, Checked, Invocation, OutputChange, Plan, Reason,
};
use tfwave_core::provider::ImportKey;
use tfwave_core::value::Value;

use super::diff::{AFTER_APPLY, Diff, Writer};

/// It says nothing of its root, so the same change in two roots is two equal entries.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub subject: Subject,
    pub address: String,
    /// The rest of a sentence that starts with the address. An output has none, since its diff names it.
    pub headline: Cow<'static, str>,
    pub diff: Diff,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Drift,
    Resource(Action),
    Invocation,
    Output,
    Check,
}

impl Subject {
    pub fn symbol(self) -> &'static str {
        match self {
            Subject::Drift | Subject::Check => "!",
            Subject::Resource(Action::Create) => "+",
            Subject::Resource(Action::Update) | Subject::Output => "~",
            Subject::Resource(Action::Delete) => "-",
            Subject::Resource(Action::DeleteThenCreate) => "-/+",
            Subject::Resource(Action::CreateThenDelete) => "+/-",
            Subject::Resource(Action::Read) => "<=",
            Subject::Resource(Action::Forget) => ".",
            Subject::Resource(Action::NoOp) => ">",
            Subject::Invocation => "*",
        }
    }
}

/// `refreshed` and `changes` are those of the plan's that are to be told.
pub fn of<'a>(arena: &Arena<'a>, plan: &Plan<'a>, refreshed: &[&Change<'a>], changes: &[Change<'a>]) -> Vec<Entry> {
    let writer = &mut Writer::new(arena, AFTER_APPLY);
    let mut entries = Vec::with_capacity(refreshed.len() + changes.len() + plan.outputs.len());
    entries.extend(refreshed.iter().map(|change| drift(writer, change)));
    entries.extend(changes.iter().map(|change| resource(writer, change)));
    entries.extend(plan.invocations.iter().map(|each| invocation(writer, each)));
    entries.extend(plan.outputs.iter().filter(|change| change.action != Action::NoOp).map(|each| output(arena, each)));
    entries.extend(plan.checks.iter().flat_map(checks));
    entries
}

fn drift<'a>(writer: &mut Writer<'_, 'a>, change: &Change<'a>) -> Entry {
    let (headline, diff) = match (change.action, change.details.previous_address) {
        (Action::Delete, _) => ("was deleted outside Terraform".to_owned(), Diff::default()),
        (Action::NoOp, Some(previous)) => (format!("has moved from {previous}"), Diff::default()),
        _ => ("was changed outside Terraform".to_owned(), writer.change(change)),
    };
    Entry { subject: Subject::Drift, address: change.address.text(), headline: headline.into(), diff }
}

fn resource<'a>(writer: &mut Writer<'_, 'a>, change: &Change<'a>) -> Entry {
    Entry {
        subject: Subject::Resource(change.action),
        address: change.address.text(),
        headline: headline(change),
        diff: match change.action {
            Action::NoOp | Action::Forget => Diff::default(),
            _ => writer.change(change),
        },
    }
}

fn headline(change: &Change<'_>) -> Cow<'static, str> {
    let details = change.details;
    if change.action == Action::Create
        && details.previous_address.is_none()
        && details.importing.is_none()
        && change.reason.is_none()
    {
        return "will be created".into();
    }
    let moved = details.previous_address.map(|previous| format!("moved from {previous}"));
    let imported = details.importing.map(|key| match key {
        ImportKey::Id(_) if details.is_import_sensitive => "imported from a sensitive id".to_owned(),
        ImportKey::Id(id) => format!("imported from {}", Quoted(id)),
        ImportKey::Identity(_) => "imported by its identity".to_owned(),
    });
    let mut headline = String::with_capacity(32);
    if let Some(key) = details.deposed {
        headline.extend(["(deposed object ", key, ") "]);
    }
    headline.push_str("will be ");
    let clauses = [moved.as_deref(), imported.as_deref(), verb(change.action)];
    for (index, clause) in clauses.into_iter().flatten().enumerate() {
        headline.extend([if index > 0 { " and " } else { "" }, clause]);
    }
    if let Some(reason) = change.reason.and_then(because) {
        headline.extend([", ", reason]);
    }
    headline.into()
}

fn invocation<'a>(writer: &mut Writer<'_, 'a>, invocation: &Invocation<'a>) -> Entry {
    let when = if invocation.event.is_before() { "before" } else { "after" };
    let what = if invocation.event.is_creation() { "created" } else { "updated" };
    let arguments = Change {
        address: invocation.action,
        resource_type: invocation.action_type,
        action: Action::Create,
        reason: None,
        before: Value::NULL,
        after: invocation.config,
        details: &ChangeDetails::NONE,
    };
    Entry {
        subject: Subject::Invocation,
        address: invocation.action.to_string(),
        headline: format!("will be invoked {when} {} is {what}", invocation.resource).into(),
        diff: writer.change(&arguments),
    }
}

fn verb(action: Action) -> Option<&'static str> {
    Some(match action {
        Action::NoOp => return None,
        Action::Create => "created",
        Action::Read => "read during apply",
        Action::Update => "updated in place",
        Action::DeleteThenCreate => "replaced",
        Action::CreateThenDelete => "replaced (the new one first)",
        Action::Delete => "destroyed",
        Action::Forget => "dropped from the state, and not destroyed",
    })
}

fn because(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        // The diff points at the attributes.
        Reason::ReplaceBecauseCannotUpdate => return None,
        Reason::ReplaceBecauseTainted => "as it is tainted",
        Reason::ReplaceByRequest => "as --replace asks",
        Reason::ReplaceByTriggers => "as its replace_triggered_by changed",
        Reason::DeleteBecauseNoResourceConfig => "as it is no longer in the configuration",
        Reason::DeleteBecauseWrongRepetition => "as its key does not fit the block's count or for_each",
        Reason::DeleteBecauseCountIndex => "as its index is beyond the count",
        Reason::DeleteBecauseEnabledFalse => "as it is not enabled",
        Reason::DeleteBecauseEachKey => "as its key is not in for_each",
        Reason::DeleteBecauseNoModule => "as its module instance is gone",
        Reason::DeleteBecauseNoMoveTarget => "as it was moved to an address that is not in the configuration",
        Reason::ReadBecauseConfigUnknown => "as its arguments are not known yet",
        Reason::ReadBecauseDependencyPending => "as it depends on something that will change",
        Reason::ReadBecauseCheckNested => "for its check block",
    })
}

fn output<'a>(arena: &Arena<'a>, change: &OutputChange<'a>) -> Entry {
    let address = format!("output.{}", change.name);
    Entry { subject: Subject::Output, diff: Diff::of_output(arena, &address, change), address, headline: "".into() }
}

/// The `check` blocks and conditions that fail, and the `check` blocks that cannot be decided yet.
fn checks<'c>(check: &'c CheckResult<'_>) -> impl Iterator<Item = Entry> + 'c {
    check.instances.iter().filter_map(|instance| {
        let headline = match instance.status {
            CheckStatus::Unknown if matches!(check.subject, Checked::Check(_)) => "will be checked during apply".into(),
            CheckStatus::Pass | CheckStatus::Unknown => return None,
            CheckStatus::Error => "could not be checked".to_owned(),
            CheckStatus::Fail if instance.problems.is_empty() => "fails".to_owned(),
            CheckStatus::Fail => format!("fails: {}", instance.problems.join(" ")),
        };
        let name = match check.subject {
            Checked::Resource(name) => format!("{name}{}", instance.key),
            Checked::Output(name) => format!("output.{name}"),
            Checked::Check(name) => format!("check.{name}"),
            Checked::Variable(name) => format!("var.{name}"),
        };
        let module = Address { module: instance.module, resource: None };
        let address = if instance.module.is_empty() { name } else { format!("{module}.{name}") };
        Some(Entry { subject: Subject::Check, address, headline: headline.into(), diff: Diff::default() })
    })
}
