//! What the operations give back.

use std::io::{self, Write};

use serde_json::Value as Json;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::outcome::{self, Action, Deferred};
use tfwave_core::value::Value;
use tfwave_run::Secrets;
use tfwave_run::summary::{Finding, PolicyResult, Redacted, Summary};
use tfwave_run::{Delivery, RootKey, Status, Swept, apply, has_effect};

/// One finished root. It borrows memory that the next roots reuse, so copy out what is to be kept.
pub struct RootResult<'r, 'a>(pub(crate) Delivery<'r, 'a>);

impl RootResult<'_, '_> {
    /// The path of the root's folder, from the folder that was opened.
    pub fn name(&self) -> &str {
        &self.0.finished.root.name
    }

    /// `default`, unless another workspace was chosen.
    pub fn workspace(&self) -> &str {
        &self.0.finished.root.workspace
    }

    /// How the root ended.
    pub fn status(&self) -> Status {
        self.0.summary.as_ref().map_or(self.0.finished.status, |summary| summary.status)
    }

    /// Its errors and warnings.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.0.summary.as_ref().map_or(&self.0.finished.outcome.diagnostics, |summary| &summary.diagnostics)
    }

    /// The blocks that were left out because their `count` or `for_each` is unknown, each with the reason.
    pub fn deferred(&self) -> &[Deferred] {
        self.0.summary.as_ref().map_or(&self.0.finished.outcome.deferred, |summary| &summary.deferred)
    }

    /// The addresses of the managed instances that expanding found. A plan has [`Self::changes`] instead.
    pub fn instances(&self) -> impl Iterator<Item = String> {
        self.0.finished.outcome.instances.iter().map(ToString::to_string)
    }

    /// What the plan would do to resource instances. A root that failed has no changes, so look at its status first.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let finished = self.0.finished;
        let changes = (self.status() != Status::Error).then(|| finished.outcome.plan.changes.iter());
        changes.into_iter().flatten().filter(has_effect).map(|change| Change { change, secrets: finished.secrets })
    }

    /// The objects that were changed outside Terraform. Only a drift sweep has any.
    pub fn drift(&self) -> &[Finding] {
        self.0.summary.as_ref().map_or(&[], Summary::findings)
    }

    /// What the policies say of the plan, denials first. With a denial, the status is [`Status::Denied`].
    ///
    /// ```
    /// use tfwave::{PlanOptions, PolicyOptions, Repository, Selection, Status};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path();
    /// std::fs::write(path.join("main.tf"), r#"resource "terraform_data" "web" {}"#)?;
    /// std::fs::write(path.join("freeze.rego"), "package main\ndeny contains input.resource_changes[_].address")?;
    /// let policy = PolicyOptions { paths: vec!["freeze.rego".into()], ..Default::default() };
    /// let options = PlanOptions { policy, ..Default::default() };
    /// let sweep = Repository::open(path)?.plan(&Selection::default(), &options, |root| Ok(root.policy().to_vec()))?;
    /// assert_eq!(sweep.status(), Status::Denied);
    /// assert_eq!(sweep.values()[0][0].message, "terraform_data.web");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn policy(&self) -> &[PolicyResult] {
        self.0.summary.as_ref().map_or(&[], |summary| &summary.policy)
    }

    /// Writes what `terraform show -json` prints for the plan, secrets included, and says whether there was a plan.
    pub fn write_plan(&self, out: &mut dyn Write) -> io::Result<bool> {
        let document = self.0.finished.plan_document().filter(|_| self.status() != Status::Error);
        document.map_or(Ok(false), |write| write(out).map(|()| true))
    }
}

/// What a plan would do to one resource instance.
#[derive(Clone, Copy)]
pub struct Change<'c> {
    change: outcome::Change<'c>,
    secrets: Option<&'c Secrets>,
}

impl Change<'_> {
    /// Such as `module.net.aws_subnet.private["a"]`.
    pub fn address(&self) -> String {
        let address = self.change.address.to_string();
        self.secrets.map(|secrets| secrets.hide(&address).into_owned()).unwrap_or(address)
    }

    /// Such as `aws_subnet`.
    pub fn resource_type(&self) -> &str {
        self.change.address.resource.type_name
    }

    /// [`Action::NoOp`] for an object that is only moved or imported.
    pub fn action(&self) -> Action {
        self.change.action
    }

    /// Whether an object is destroyed, for good or to be replaced.
    pub fn destroys(&self) -> bool {
        self.change.action == Action::Delete || self.change.action.is_replace()
    }

    /// The object as it is. Null stands in place of each part that is sensitive.
    pub fn before(&self) -> Json {
        self.to_json(self.change.before)
    }

    /// The object as it will be. Null stands in place of each part that is sensitive or not known yet.
    pub fn after(&self) -> Json {
        self.to_json(self.change.after)
    }

    fn to_json(self, value: Value<'_>) -> Json {
        let mut json = serde_json::to_value(Redacted(value)).unwrap_or_default();
        if let Some(secrets) = self.secrets {
            hide(&mut json, secrets);
        }
        json
    }
}

/// What a Terragrunt unit has decrypted is a secret, whether or not its module calls it sensitive.
fn hide(json: &mut Json, secrets: &Secrets) {
    let is_secret = |text: &str| secrets.hide(text) != text;
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| hide(item, secrets)),
        Json::Object(members) if members.keys().any(|key| is_secret(key)) => *json = Json::Null,
        Json::Object(members) => members.values_mut().for_each(|member| hide(member, secrets)),
        Json::String(text) if is_secret(text) => *json = Json::Null,
        Json::Number(number) if is_secret(&number.to_string()) => *json = Json::Null,
        _ => {}
    }
}

/// A run over many roots that is over.
pub struct Sweep<T>(pub(crate) Swept<T>);

impl<T> Sweep<T> {
    /// What the closure returned for each root, in root order. A resumed sweep lacks the roots that it kept.
    pub fn values(&self) -> &[T] {
        &self.0.values
    }

    /// Like [`Self::values`], but owned.
    pub fn into_values(self) -> Vec<T> {
        self.0.values
    }

    /// The worst status of any root, or [`Status::Error`] if there is an [`Self::error`].
    pub fn status(&self) -> Status {
        let worst = self.0.statuses.first().copied().unwrap_or(Status::Clean);
        if self.0.error.is_some() { Status::Error } else { worst }
    }

    /// Why the sweep as a whole cannot be trusted, as when a drift sweep found no state in any root.
    pub fn error(&self) -> Option<&Diagnostic> {
        self.0.error.as_ref()
    }
}

/// The plans that one round of applying is about to carry out.
#[derive(Clone, Copy)]
pub struct Proposal<'p>(pub(crate) &'p apply::Proposal<'p>);

impl Proposal<'_> {
    /// Each root, with the status of its plan.
    pub fn roots(&self) -> impl Iterator<Item = (RootKey, Status)> {
        self.0.report.summaries.iter().map(|summary| (summary.into(), summary.status))
    }

    /// Whether any root would be changed.
    pub fn has_changes(&self) -> bool {
        self.0.has_changes
    }
}
