//! What the `terraform` block adds to a plan's command line, and the hooks that it would run.

use std::path::Path;

use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::value::Type;

use super::block::Block;
use super::schema::HOOKS;
use super::{Checked, Config, Stop, Workdir};
use crate::{TerraformCommand, TerraformFlags, VariableFlag};

/// The commands whose hooks Terragrunt runs on the way to a plan.
const HOOKED: [&str; 4] = ["plan", "init", "init-from-module", "terragrunt-read-config"];

pub(crate) type Arguments = TerraformFlags;

impl<'a> Config<'_, 'a> {
    /// The `extra_arguments` blocks for `command`.
    fn extra_arguments(&self, command: &str) -> Checked<Vec<Block<'_, 'a>>> {
        let mut chosen = Vec::new();
        for block in self.block("terraform")?.iter().flat_map(|terraform| terraform.nested("extra_arguments")) {
            if block.texts("commands")?.contains(&command) {
                chosen.push(block);
            }
        }
        Ok(chosen)
    }

    pub fn environment(&self, command: &str) -> Checked<Vec<(String, String)>> {
        let mut variables = Vec::new();
        for block in self.extra_arguments(command)? {
            let given = block.known("env_vars", &Type::Map(&Type::String))?.and_then(|map| map.as_record());
            for (name, value) in given.into_iter().flat_map(|record| record.entries()) {
                if name == "TF_WORKSPACE" {
                    return Err(Stop::unsupported(&format!("{name} in `env_vars`")).at(block.place("env_vars")));
                }
                variables.extend(value.as_str().map(|value| (name.to_owned(), value.to_owned())));
            }
        }
        Ok(variables)
    }

    pub fn arguments(&self, workdir: &Workdir<'_>) -> Checked<Arguments> {
        let mut arguments = Arguments::default();
        for block in self.extra_arguments("plan")? {
            read_flags(&block, TerraformCommand::Plan, &mut arguments)?;
            let optional = block.texts("optional_var_files")?.into_iter().filter(|path| workdir.has(Path::new(path)));
            let files = block.texts("required_var_files")?.into_iter().chain(optional);
            arguments.variables.extend(files.map(|path| VariableFlag::File(path.into())));
        }
        for block in self.extra_arguments("init")? {
            read_flags(&block, TerraformCommand::Init, &mut arguments)?;
        }
        Ok(arguments)
    }

    /// A warning that names the unit's hooks, if it has any.
    pub fn hooks(&self) -> Checked<Option<Diagnostic>> {
        let Some(terraform) = self.block("terraform")? else { return Ok(None) };
        let hooks: Vec<_> = HOOKS.iter().flat_map(|kind| terraform.nested(kind)).collect();
        let Some(first) = hooks.first() else { return Ok(None) };
        let names: Vec<_> = hooks.iter().map(|hook| hook.address("")).collect();
        let is_for_plan = |hook: &Block<'_, 'a>| {
            hook.texts("commands").map_or(true, |commands| commands.iter().any(|command| HOOKED.contains(command)))
        };
        let effect = match hooks.iter().any(is_for_plan) {
            true => "If one of them changes a file or a state, Terragrunt's plan may differ from this one.",
            false => "Terragrunt would run none of them for a plan.",
        };
        let detail = format!("tfwave runs no hook, and so skips {}. {effect}", names.join(", "));
        Ok(Some(Diagnostic::warning("Hooks are not run", detail).at(first.place(""))))
    }
}

/// Adds the block's `arguments`. Refuses those that would give one unit another kind of plan than the rest.
fn read_flags(block: &Block<'_, '_>, command: TerraformCommand, flags: &mut TerraformFlags) -> Checked<()> {
    flags.read(&[command], block.texts("arguments")?).map_err(|problem| block.invalid("arguments", &problem))?;
    match flags.planning.differences(&Default::default()).next() {
        Some(flag) => Err(Stop::unsupported(&format!("{flag} in `extra_arguments`")).at(block.place("arguments"))),
        None => Ok(()),
    }
}
