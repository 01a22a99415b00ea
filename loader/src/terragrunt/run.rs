//! One command on one unit, from when the unit is loaded until Terraform would have finished.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use tfwave_core::diagnostic::Diagnostic;

use super::Stage;
use super::hooks::{Failure, Hooks};
use crate::Root;

pub struct UnitRun {
    /// With the environment that the unit has for this command, which may hold credentials.
    pub root: Root,
    /// The limit that `extra_arguments` put on an apply.
    pub parallelism: Option<NonZero<usize>>,
    pub stage: Arc<Stage>,
    pub(crate) hooks: Hooks,
    pub(crate) command: &'static str,
}

impl UnitRun {
    /// Runs the hooks that follow the command, which ended with `diagnostics`, and adds theirs.
    pub fn finish(&self, diagnostics: &mut Vec<Diagnostic>) {
        let mut failures = failures(diagnostics);
        let known = failures.len();
        if self.hooks.has_any(self.command) {
            match self.stage.fill() {
                Ok(()) => self.hooks.conclude(self.command, &mut failures),
                Err(detail) => diagnostics.push(Diagnostic::error("Hook failed", detail)),
            }
        }
        if !failures.is_empty() {
            diagnostics.extend(self.hooks.rules.not_ignored(&Failure::text_of(&failures)));
        }
        diagnostics.extend(failures.into_iter().skip(known).map(|failure| failure.error));
    }

    /// How long to wait before another attempt, if the unit's `errors` block asks for one after `attempts`.
    pub fn pause_before_retry(&self, diagnostics: &[Diagnostic], attempts: u64) -> Option<Duration> {
        let failures = Some(failures(diagnostics)).filter(|failures| !failures.is_empty())?;
        self.hooks.rules.pause_after(&Failure::text_of(&failures), attempts)
    }
}

fn failures(diagnostics: &[Diagnostic]) -> Vec<Failure> {
    diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).cloned().map(Failure::of).collect()
}
