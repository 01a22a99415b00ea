//! What `extra_arguments` blocks add to Terraform's command line and environment.

use std::path::Path;

use tfwave_core::value::{Type, Value};

use super::block::Block;
use super::{Config, Workdir};
use crate::error::{Checked, UnitError};
use tfwave_loader::{TerraformCommand, TerraformFlags, VariableFlag};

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

    /// A lenient reading leaves out an unknown variable, unless Terraform itself would read it.
    pub fn environment(&self, command: &str) -> Checked<Vec<(String, String)>> {
        let mut variables = Vec::new();
        for block in self.extra_arguments(command)? {
            let Some(given) = block.value("env_vars")? else { continue };
            let given = match given.as_record().filter(|_| self.reading.is_lenient) {
                Some(record) => {
                    let is_needed = |(name, value): &(&str, Value<'_>)| value.is_known() || name.starts_with("TF_");
                    self.reading.arena.object_from(&mut record.entries().filter(is_needed).collect::<Vec<_>>())
                }
                None => given,
            };
            let entries = block.settled("env_vars", given, &Type::Map(&Type::String))?.as_record();
            for (name, value) in entries.into_iter().flat_map(|record| record.entries()) {
                variables.extend(value.as_str().map(|value| (name.to_owned(), value.to_owned())));
            }
        }
        Ok(variables)
    }

    /// The workspace that `env_vars` choose for a plan, whatever else in them is unknown.
    pub(crate) fn workspace(&self) -> Option<String> {
        let blocks = self.extra_arguments("plan").ok()?;
        let chosen = |block: &Block<'_, 'a>| block.value("env_vars").ok()??.as_record()?.get("TF_WORKSPACE")?.as_str();
        blocks.iter().rev().find_map(chosen).map(str::to_owned)
    }

    /// The flags for `plan` and for `init`.
    pub fn arguments(&self, workdir: &Workdir<'_>) -> Checked<TerraformFlags> {
        let mut flags = TerraformFlags::default();
        self.add_flags("plan", TerraformCommand::Plan, workdir, &mut flags)?;
        for block in self.extra_arguments("init")? {
            read_flags(&block, TerraformCommand::Init, &mut flags)?;
        }
        Ok(flags)
    }

    /// The flags for `command`, which is `apply` or `destroy`, with those in its `TF_CLI_ARGS` variables.
    pub fn arguments_to_apply(&self, command: &str, workdir: &Workdir<'_>) -> Checked<TerraformFlags> {
        let env = self.environment(command)?;
        // Terraform names the variable after the command that is typed.
        let variable = |name: &str| {
            let name = name.replace("apply", command);
            env.iter().rfind(|(own, _)| *own == name).map(|(_, text)| text.as_str())
        };
        let mut flags = TerraformFlags::of_environment(&[TerraformCommand::Apply], variable)
            .map_err(|error| UnitError::not_applied(&format!("In its `env_vars`, {error}")))?;
        if let Some(flag) = flags.planning.differences(&Default::default()).next() {
            return Err(UnitError::unsupported(&format!("{flag} in the `env_vars` for {command}")));
        }
        self.add_flags(command, TerraformCommand::Apply, workdir, &mut flags)?;
        Ok(flags)
    }

    fn add_flags(
        &self,
        command: &str,
        kind: TerraformCommand,
        workdir: &Workdir<'_>,
        flags: &mut TerraformFlags,
    ) -> Checked<()> {
        for block in self.extra_arguments(command)? {
            read_flags(&block, kind, flags)?;
            let optional = block.texts("optional_var_files")?.into_iter().filter(|path| workdir.has(Path::new(path)));
            let files = block.texts("required_var_files")?.into_iter().chain(optional);
            flags.variables.extend(files.map(|path| VariableFlag::File(path.into())));
        }
        Ok(())
    }
}

/// Adds the block's `arguments`. Refuses those that would give one unit another kind of plan than the rest.
fn read_flags(block: &Block<'_, '_>, command: TerraformCommand, flags: &mut TerraformFlags) -> Checked<()> {
    flags.read(&[command], block.texts("arguments")?).map_err(|error| block.invalid("arguments", &error))?;
    match flags.planning.differences(&Default::default()).next() {
        Some(flag) => Err(UnitError::unsupported(&format!("{flag} in `extra_arguments`")).at(block.place("arguments"))),
        None => Ok(()),
    }
}
