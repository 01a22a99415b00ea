//! One command on one unit, from when the unit is loaded until Terraform would have finished.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use tfwave_core::diagnostic::{Code, Diagnostic, Place, Severity};

use crate::config::Secrets;
use crate::config::hooks::{HookError, Hooks};
use crate::stage::Stage;
use tfwave_loader::{Loaded, Root};

pub struct UnitRun {
    /// With the environment that the unit has for this command, which may hold credentials.
    pub root: Root,
    /// The limit that `extra_arguments` put on an apply.
    pub parallelism: Option<NonZero<usize>>,
    /// How long they let an apply wait for a lock.
    pub lock_timeout: Option<Duration>,
    /// `terraform.source`, and where it is set. Only `expand` notes it.
    pub source: Option<(String, Place)>,
    pub stage: Arc<Stage>,
    pub secrets: Arc<Secrets>,
    /// For a unit that is compared with another revision: the settings that show in none of Terraform's files, each as
    /// JSON, unless one is unknown.
    pub own_settings: Option<BTreeMap<String, String>>,
    pub(crate) hooks: Hooks,
    pub(crate) command: &'static str,
    /// Whether `expand` goes without hooks that would have prepared it.
    pub(crate) is_unprepared: bool,
}

impl UnitRun {
    /// `None` if the root that was `loaded` is no unit.
    pub fn of(loaded: &Loaded<'_>) -> Option<Arc<Self>> {
        loaded.wrapped.clone()?.downcast().ok()
    }

    /// Runs the hooks that follow the command, which ended with `diagnostics`, and adds theirs.
    /// It takes the unit's secrets out of them all.
    pub fn finish(&self, diagnostics: &mut Vec<Diagnostic>) {
        if self.is_unprepared {
            diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error()).for_each(|error| {
                error.severity = Severity::Warning;
                error.detail += " A hook of the unit may see to this.";
            });
        }
        let mut failures = failures(diagnostics);
        let known = failures.len();
        if self.hooks.has_any(self.command) {
            match self.stage.fill() {
                Ok(()) => self.hooks.conclude(self.command, &mut failures),
                Err(detail) => diagnostics.push(Diagnostic::error(Code::HookFailed, detail)),
            }
        }
        if !failures.is_empty() {
            let rules = &self.hooks.rules;
            let text = HookError::text_of(&failures);
            let not_retried = || rules.not_retried(&text).filter(|_| self.command != "plan" && known > 0);
            diagnostics.extend(rules.not_ignored(&text).or_else(not_retried));
        }
        diagnostics.extend(failures.into_iter().skip(known).map(|failure| failure.error));
        if !self.secrets.is_empty() {
            diagnostics.iter_mut().for_each(|diagnostic| self.secrets.hide_in(diagnostic));
        }
    }

    /// How long to wait before another attempt, if the unit's `errors` block asks for one after `attempts`.
    pub fn pause_before_retry(&self, diagnostics: &[Diagnostic], attempts: u64) -> Option<Duration> {
        let failures = Some(failures(diagnostics)).filter(|failures| !failures.is_empty())?;
        self.hooks.rules.pause_after(&HookError::text_of(&failures), attempts)
    }
}

fn failures(diagnostics: &[Diagnostic]) -> Vec<HookError> {
    diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).cloned().map(HookError::of).collect()
}
