//! The blocks and arguments of Terragrunt 1.0. tfwave refuses any other by name.

use super::Config;
use crate::environment;
use crate::error::{Checked, UnitError};
use tfwave_loader::lower::Section;

/// The space-separated arguments and blocks that the block `name` may hold. `None` if anything goes.
pub(crate) fn contents(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "" => (
            "inputs remote_state generate download_dir prevent_destroy terraform_binary \
             terraform_version_constraint terragrunt_version_constraint \
             iam_role iam_assume_role_duration iam_assume_role_session_name iam_web_identity_token",
            "include locals terraform remote_state generate dependency dependencies exclude catalog feature errors \
             engine",
        ),
        "include" => ("path expose merge_strategy", ""),
        "terraform" => (
            "source include_in_copy exclude_from_copy copy_terraform_lock_file update_source_with_cas mutable",
            "extra_arguments before_hook after_hook error_hook",
        ),
        "extra_arguments" => ("commands arguments required_var_files optional_var_files env_vars", ""),
        "before_hook" | "after_hook" => ("commands execute working_dir run_on_error suppress_stdout if", ""),
        "error_hook" => ("commands execute working_dir on_errors suppress_stdout", ""),
        "remote_state" => ("backend config generate disable_init disable_dependency_optimization encryption", ""),
        "generate" => ("path if_exists contents if_disabled disable comment_prefix disable_signature hcl_fmt", ""),
        "dependency" => (
            "config_path enabled skip_outputs mock_outputs mock_outputs_allowed_terraform_commands \
             mock_outputs_merge_with_state mock_outputs_merge_strategy_with_state",
            "",
        ),
        "dependencies" => ("paths", ""),
        "exclude" => ("if actions exclude_dependencies no_run", ""),
        "feature" => ("default", ""),
        "errors" => ("", "retry ignore"),
        "retry" => ("retryable_errors max_attempts sleep_interval_sec", ""),
        "ignore" => ("ignorable_errors message signals", ""),
        // Like Terragrunt, tfwave reads no further in these, and so passes over what else they hold.
        "unit" | "stack" => ("source path values no_dot_terragrunt_stack no_validation", ""),
        _ => return None,
    })
}

impl Config<'_, '_> {
    pub fn refuse_unsupported(&self) -> Checked<()> {
        environment::refuse_unsupported(&self.reading.repository.environment, self.reading.command)?;
        for layer in self.layers() {
            let mut unchecked: Vec<&Section<'_>> = vec![&layer.document.top];
            while let Some(section) = unchecked.pop() {
                let Some((arguments, blocks)) = contents(section.name) else { continue };
                let is_among = |names: &str, name| names.split_whitespace().any(|known| known == name);
                let argument = section.attributes.iter().find(|argument| !is_among(arguments, argument.name));
                let block = section.blocks.iter().find(|block| !is_among(blocks, block.name));
                let argument = argument.map(|argument| ("argument", argument.name, argument.name_span));
                if let Some((kind, name, span)) = argument.or(block.map(|block| ("block", block.name, block.span))) {
                    return Err(UnitError::unheard_of(kind, name).at(self.reading.place(layer.document, span)));
                }
                unchecked.extend(section.blocks);
            }
        }
        Ok(())
    }
}
