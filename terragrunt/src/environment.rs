//! Terragrunt's settings in the environment. Each that can change an answer is obeyed, or refused by name.
//!
//! The rest are about logs, reports, caches, prompts, or commands that tfwave does not have. Terragrunt gives no
//! meaning to other names that start with `TG_`, and repositories use such names for their own ends.

use tfwave_core::diagnostic::Code;
use tfwave_fetch::Environment;

use crate::error::{Checked, UnitError};

/// A setting's name, and then those that it had in earlier releases.
#[derive(Clone, Copy)]
pub(crate) struct Variable(&'static [&'static str]);

pub(crate) const AUTH_PROVIDER: Variable = Variable(&["TG_AUTH_PROVIDER_CMD", "TERRAGRUNT_AUTH_PROVIDER_CMD"]);
pub(crate) const BINARY: Variable = Variable(&["TG_TF_PATH", "TERRAGRUNT_TFPATH"]);
pub(crate) const DOWNLOAD_FOLDER: Variable =
    Variable(&["TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD", "TERRAGRUNT_DOWNLOAD_DIR"]);
pub(crate) const EXCLUDED_FOLDERS: Variable = Variable(&["TG_QUEUE_EXCLUDE_DIR", "TERRAGRUNT_EXCLUDE_DIR"]);
pub(crate) const EXCLUDES_FILE: Variable = Variable(&["TG_QUEUE_EXCLUDES_FILE", "TERRAGRUNT_EXCLUDES_FILE"]);
pub(crate) const FEATURES: Variable = Variable(&["TG_FEATURE", "TERRAGRUNT_FEATURE"]);
pub(crate) const FILTERS: Variable = Variable(&["TG_FILTER"]);
pub(crate) const FILTERS_FILE: Variable = Variable(&["TG_FILTERS_FILE"]);
pub(crate) const INCLUDED_FOLDERS: Variable = Variable(&["TG_QUEUE_INCLUDE_DIR", "TERRAGRUNT_INCLUDE_DIR"]);
pub(crate) const NO_FILTERS_FILE: Variable = Variable(&["TG_NO_FILTERS_FILE"]);
pub(crate) const ROLE: Variable = Variable(&["TG_IAM_ASSUME_ROLE", "TERRAGRUNT_IAM_ROLE"]);
pub(crate) const ROLE_DURATION: Variable =
    Variable(&["TG_IAM_ASSUME_ROLE_DURATION", "TERRAGRUNT_IAM_ASSUME_ROLE_DURATION"]);
pub(crate) const ROLE_SESSION: Variable =
    Variable(&["TG_IAM_ASSUME_ROLE_SESSION_NAME", "TERRAGRUNT_IAM_ASSUME_ROLE_SESSION_NAME"]);
pub(crate) const ROLE_TOKEN: Variable = Variable(&[
    "TG_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN",
    "TERRAGRUNT_IAM_WEB_IDENTITY_TOKEN",
    "TERRAGRUNT_IAM_ASSUME_ROLE_WEB_IDENTITY_TOKEN",
]);
pub(crate) const SOURCE_MAP: Variable = Variable(&["TG_SOURCE_MAP", "TERRAGRUNT_SOURCE_MAP"]);

const EXPERIMENTS: Variable = Variable(&["TG_EXPERIMENT", "TERRAGRUNT_EXPERIMENT"]);
const STRICT_CONTROLS: Variable = Variable(&["TG_STRICT_CONTROL", "TERRAGRUNT_STRICT_CONTROL"]);
const CHECKS_DEPENDENTS: Variable = Variable(&["TG_DESTROY_DEPENDENCIES_CHECK"]);

/// Those that change which units run, or from which files.
const REFUSED: [Variable; 12] = [
    Variable(&["TG_CONFIG", "TERRAGRUNT_CONFIG"]),
    Variable(&["TG_EXPERIMENTAL_ENGINE", "TERRAGRUNT_EXPERIMENTAL_ENGINE"]),
    Variable(&["TG_EXPERIMENT_MODE", "TERRAGRUNT_EXPERIMENT_MODE"]),
    Variable(&["TG_FILTER_AFFECTED"]),
    Variable(&["TG_GRAPH"]),
    Variable(&["TG_NO_STACK_GENERATE"]),
    Variable(&["TG_NO_STACK_VALIDATE"]),
    Variable(&["TG_QUEUE_INCLUDE_EXTERNAL", "TERRAGRUNT_INCLUDE_EXTERNAL_DEPENDENCIES"]),
    Variable(&["TG_QUEUE_INCLUDE_UNITS_READING", "TERRAGRUNT_QUEUE_INCLUDE_UNITS_READING"]),
    Variable(&["TG_SOURCE", "TERRAGRUNT_SOURCE"]),
    Variable(&["TG_UNITS_THAT_INCLUDE", "TERRAGRUNT_MODULES_THAT_INCLUDE"]),
    Variable(&["TG_WORKING_DIR", "TERRAGRUNT_WORKING_DIR"]),
];

/// The experiments that change which units there are, or how they run.
const REFUSED_EXPERIMENTS: [&str; 3] = ["iac-engine", "stack-dependencies", "symlinks"];

impl Variable {
    /// The name under which it is set, and its value.
    pub fn find(self, environment: &Environment) -> Option<(&'static str, &str)> {
        self.0.iter().find_map(|&name| Some((name, environment.get(name)?)))
    }

    pub fn get(self, environment: &Environment) -> Option<&str> {
        Some(self.find(environment)?.1)
    }

    pub fn is_on(self, environment: &Environment) -> bool {
        self.get(environment).is_some_and(|text| parse_bool(text) != Some(false))
    }

    pub fn items(self, environment: &Environment) -> impl Iterator<Item = &str> {
        self.get(environment).into_iter().flat_map(|list| list.split(',')).map(str::trim).filter(|it| !it.is_empty())
    }

    /// The items, each of the form `key=value`.
    pub fn pairs(self, environment: &Environment) -> Checked<Vec<(&str, &str)>> {
        let invalid = || {
            UnitError::error(Code::InvalidTerragruntSetting, format!("Each item of {} must be KEY=VALUE.", self.0[0]))
        };
        self.items(environment).map(|item| item.split_once('=').ok_or_else(invalid)).collect()
    }

    fn refuse(self, environment: &Environment) -> Checked<()> {
        match self.find(environment).filter(|_| self.is_on(environment)) {
            Some((name, _)) => Err(UnitError::unsupported(&format!("the environment variable {name}"))),
            None => Ok(()),
        }
    }
}

/// As Go reads one.
pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

pub(crate) fn has_experiment(environment: &Environment, name: &str) -> bool {
    EXPERIMENTS.items(environment).any(|enabled| enabled == name)
}

pub(crate) fn refuse_unsupported(environment: &Environment, command: &str) -> Checked<()> {
    REFUSED.iter().try_for_each(|variable| variable.refuse(environment))?;
    if command == "destroy" {
        CHECKS_DEPENDENTS.refuse(environment)?;
    }
    // Other strict controls only turn Terragrunt's warnings into errors.
    for (variable, refused) in [(EXPERIMENTS, &REFUSED_EXPERIMENTS[..]), (STRICT_CONTROLS, &["fast-copy"])] {
        if let Some(((name, _), item)) =
            variable.find(environment).zip(variable.items(environment).find(|item| refused.contains(item)))
        {
            return Err(UnitError::unsupported(&format!("{item} in the environment variable {name}")));
        }
    }
    Ok(())
}
