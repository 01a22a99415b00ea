//! The settings that keep a unit from being changed.

use super::Config;
use super::block::Block;
use crate::error::{Checked, UnitError};

impl Config<'_, '_> {
    /// Refuses a unit for which Terragrunt would not run `command`, which is `apply` or `destroy`.
    pub fn allow(&self, command: &str) -> Checked<()> {
        let layers = self.merged();
        let top = Block::top(self, &layers);
        if command == "destroy" && top.flag("prevent_destroy")? == Some(true) {
            return Err(UnitError::not_applied("It has `prevent_destroy`.").at(top.place("prevent_destroy")));
        }
        let Some(block) = self.block("exclude")? else { return Ok(()) };
        // A unit that is excluded from everything has a plan only if it was named, and then `no_run` decides.
        let is_never_run = block.flag("no_run")? == Some(true);
        let covers = |action: &&str| action.eq_ignore_ascii_case(command) || is_never_run && action.starts_with("all");
        if block.texts("actions")?.iter().any(covers) && block.flag("if")? == Some(true) {
            return Err(UnitError::not_applied(&format!("It is excluded from `{command}`.")).at(block.place("actions")));
        }
        Ok(())
    }
}
