//! Runs Rego policies on each root's plan, as conftest does. docs/policy.md describes it.
//!
//! The gate fails closed: whatever keeps a policy from answering is an error.

mod files;
mod rego;
mod rules;
mod sensitive;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use regorus::Value;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_loader::Repository;

use crate::error::{Error, internal_error};
use crate::options::PolicyOptions;
use crate::status::Status;
use crate::summary::{PolicyLevel, PolicyResult, Summary};
use crate::sweep::FinishedRoot;
pub use files::PolicyFiles;
use rego::{Parsed, Program, RegoError, object};
use rules::{EXCEPTION, Rule};
use sensitive::SensitiveTexts;

const USUAL_TIME_LIMIT: Duration = Duration::from_secs(10);

/// Policies that are compiled. Any number of threads can run them at once.
pub struct Policies {
    pub files: PolicyFiles,
    rules: Vec<Rule>,
    program: Program,
}

/// What policies read of one root.
pub struct PlanDocument {
    /// What `terraform show -json` prints.
    pub json: Vec<u8>,
    /// What a Terragrunt unit has decrypted, which the document does not mark as sensitive.
    pub decrypted: Vec<String>,
}

impl PlanDocument {
    pub fn of(root: &FinishedRoot<'_, '_>) -> io::Result<Self> {
        let mut json = Vec::new();
        root.plan_document().ok_or(io::ErrorKind::NotFound)?(&mut json)?;
        let decrypted = root.secrets.map(|secrets| secrets.found_in(&String::from_utf8_lossy(&json)));
        Ok(Self { json, decrypted: decrypted.unwrap_or_default() })
    }
}

impl Policies {
    /// Those that `options` name, or else those of `tfwave.toml`. `None` if neither names any.
    pub fn choose(repository: &Repository, options: &PolicyOptions) -> Result<Option<Self>, Error> {
        let paths = if options.paths.is_empty() { repository.config.policy.as_slice() } else { &options.paths };
        if paths.is_empty() {
            return Ok(None);
        }
        let time_limit = options.timeout.unwrap_or(USUAL_TIME_LIMIT);
        Self::compile(PolicyFiles::read(&repository.environment.current_folder, paths, time_limit)?).map(Some)
    }

    pub fn compile(files: PolicyFiles) -> Result<Self, Error> {
        let invalid = |words| Error::refused(Code::InvalidPolicy, words);
        let mut parsed = Parsed::new(files.texts.clone()).map_err(invalid)?;
        let mut names = parsed.rules();
        let rules: Vec<_> = names.iter().filter_map(|name| Rule::named(name)).collect();
        if rules.is_empty() {
            let detail = "The policies have no rule named deny, violation or warn in `package main`.";
            return Err(Error::refused(Code::NoPolicyRules, detail));
        }
        names.retain(|name| name == EXCEPTION || Rule::named(name).is_some());
        let program = parsed.compile(&names, files.time_limit).map_err(invalid)?;
        Ok(Self { files, rules, program })
    }

    /// Adds what the policies say to `summary`, and worsens its status to match. A root that failed has no plan.
    pub fn check(&self, summary: &mut Summary, read_plan: impl FnOnce() -> io::Result<PlanDocument>) {
        if summary.status == Status::Error {
            return;
        }
        let evaluate = || {
            let unreadable =
                |error| Diagnostic::error(Code::NoPlans, format!("Policies cannot read the plan: {error}."));
            self.evaluate(summary, &read_plan().map_err(unreadable)?)
        };
        match catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|_| Err(internal_error().into())) {
            Ok(mut results) => {
                if results.iter().any(|result| result.level == PolicyLevel::Deny) {
                    summary.status = Status::Denied;
                }
                // A sweep that is checked again has results already.
                summary.policy.sort();
                results.retain(|result| summary.policy.binary_search(result).is_err());
                summary.policy.append(&mut results);
                summary.policy.sort();
            }
            Err(error) => {
                summary.diagnostics.insert(0, *error);
                summary.status = Status::Error;
            }
        }
    }

    fn evaluate(&self, root: &Summary, document: &PlanDocument) -> Result<Vec<PolicyResult>, Box<Diagnostic>> {
        // The parser's message might quote a value.
        let plan = str::from_utf8(&document.json).ok().and_then(|json| Value::from_json_str(json).ok());
        let unreadable = "Policies cannot read the plan. It is damaged, or nested more than 128 levels deep.";
        let plan = plan.ok_or_else(|| Diagnostic::error(Code::NoPlans, unreadable))?;
        let owners: Vec<_> = root.owners.iter().map(|owner| Value::from(&**owner)).collect();
        let facts =
            object([("root", (*root.root).into()), ("workspace", (*root.workspace).into()), ("owners", owners.into())]);
        let sensitive = || SensitiveTexts::of(&plan, &document.decrypted);
        match self.program.evaluate(plan.clone(), facts).and_then(|values| self.results(&values)) {
            Ok(mut results) => {
                if !results.is_empty() {
                    sensitive().hide_in(results.iter_mut().map(|result| &mut result.message));
                }
                Ok(results)
            }
            Err(RegoError::Failed(mut words)) => {
                sensitive().hide_in([&mut words]);
                Err(Diagnostic::error(Code::PolicyFailed, words).into())
            }
            Err(RegoError::OutOfTime) => {
                let limit = self.files.time_limit.as_secs_f64();
                let detail = format!("The policies did not finish within {limit} s. --policy-timeout sets that limit.");
                Err(Diagnostic::error(Code::PolicyTookTooLong, detail).into())
            }
        }
    }

    fn results(&self, values: &Value) -> Result<Vec<PolicyResult>, RegoError> {
        let mut results = Vec::new();
        for rule in self.rules.iter().filter(|rule| !rule.is_among(&values[EXCEPTION][0])) {
            let messages = rule.messages(&values[rule.name.as_str()][0]).map_err(RegoError::Failed)?;
            let result =
                |message: &str| PolicyResult { level: rule.level, rule: rule.name.clone(), message: message.into() };
            results.extend(messages.into_iter().map(result));
        }
        Ok(results)
    }
}
