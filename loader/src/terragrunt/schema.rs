//! The blocks and arguments that tfwave reads, or that cannot change a plan. It refuses any other by name.

use super::{Checked, Config, Stop};
use crate::lower::Section;

pub(super) const HOOKS: [&str; 3] = ["before_hook", "after_hook", "error_hook"];

/// Terragrunt's own settings that would change what is planned, or with which credentials.
const VARIABLES: [&str; 6] = [
    "TG_SOURCE",
    "TG_SOURCE_MAP",
    "TG_IAM_ASSUME_ROLE",
    "TERRAGRUNT_SOURCE",
    "TERRAGRUNT_SOURCE_MAP",
    "TERRAGRUNT_IAM_ROLE",
];

/// The space-separated arguments and blocks that the block `name` may hold. `None` if anything goes.
fn contents(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "" => (
            "inputs remote_state generate download_dir prevent_destroy terraform_binary \
             terraform_version_constraint terragrunt_version_constraint",
            "include locals terraform remote_state generate dependency dependencies exclude catalog",
        ),
        "include" => ("path expose merge_strategy", ""),
        "terraform" => {
            ("source include_in_copy copy_terraform_lock_file", "extra_arguments before_hook after_hook error_hook")
        }
        "extra_arguments" => ("commands arguments required_var_files optional_var_files env_vars", ""),
        "remote_state" => ("backend config generate disable_init disable_dependency_optimization", ""),
        "generate" => ("path if_exists contents if_disabled disable comment_prefix disable_signature hcl_fmt", ""),
        "dependency" => (
            "config_path enabled skip_outputs mock_outputs mock_outputs_allowed_terraform_commands \
             mock_outputs_merge_with_state mock_outputs_merge_strategy_with_state",
            "",
        ),
        "dependencies" => ("paths", ""),
        "exclude" => ("if actions exclude_dependencies no_run", ""),
        _ => return None,
    })
}

impl Config<'_, '_> {
    pub fn refuse_unsupported(&self) -> Checked<()> {
        if let Some(name) = VARIABLES.iter().find(|name| self.reading.repository.environment.get(name).is_some()) {
            return Err(Stop::unsupported(&format!("the environment variable {name}")));
        }
        for layer in self.layers() {
            let mut unchecked: Vec<&Section<'_>> = vec![&layer.document.top];
            while let Some(section) = unchecked.pop() {
                let Some((arguments, blocks)) = contents(section.name) else { continue };
                let is_among = |names: &str, name| names.split_whitespace().any(|known| known == name);
                let argument = section.attributes.iter().find(|argument| !is_among(arguments, argument.name));
                let block = section.blocks.iter().find(|block| !is_among(blocks, block.name));
                let argument =
                    argument.map(|argument| (format!("the argument `{}`", argument.name), argument.name_span));
                if let Some((what, span)) = argument.or(block.map(|it| (format!("the block `{}`", it.name), it.span))) {
                    return Err(Stop::unsupported(&what).at(self.reading.place(layer.document, span)));
                }
                unchecked.extend(section.blocks);
            }
        }
        Ok(())
    }
}
