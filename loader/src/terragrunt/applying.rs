//! The settings that bear on changing a unit, and not on planning it.

use super::block::Block;
use super::schema::HOOKS;
use super::{Checked, Config, Stop};

impl Config<'_, '_> {
    /// Refuses a unit for which Terragrunt would not just run `command`, which is `apply` or `destroy`.
    pub fn allow(&self, command: &str) -> Checked<()> {
        let refuse = |block: &Block<'_, '_>, argument, why: String| {
            Err(Stop::error("Unit cannot be applied", format!("{why} Nothing was changed.")).at(block.place(argument)))
        };
        let layers = self.merged();
        let top = Block::top(self, &layers);
        if command == "destroy" && top.flag("prevent_destroy")? == Some(true) {
            return refuse(&top, "prevent_destroy", "It has `prevent_destroy`.".to_owned());
        }
        if let Some(block) = self.block("exclude")?
            && block.texts("actions")?.iter().any(|action| action.eq_ignore_ascii_case(command))
            && block.flag("if")? == Some(true)
        {
            return refuse(&block, "actions", format!("It is excluded from `{command}`."));
        }
        let Some(terraform) = self.block("terraform")? else { return Ok(()) };
        for hook in HOOKS.iter().flat_map(|kind| terraform.nested(kind)) {
            if hook.texts("commands")?.contains(&command) && hook.flag("if")? != Some(false) {
                return refuse(&hook, "", format!("It has a hook for `{command}`, and tfwave runs no hook."));
            }
        }
        Ok(())
    }
}
