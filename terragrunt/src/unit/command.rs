//! What a unit gets for one command in particular: its environment, its hooks, and an apply's variables.

use std::collections::BTreeMap;

use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::id::Table;
use tfwave_core::outcome::Deferred;
use tfwave_core::value::{Cause, Type};

use super::{Unit, UnitLoading, configured_env};
use crate::config::hooks::{Declared, Hooks};
use crate::config::{Config, Workdir};
use crate::error::{Checked, UnitError};
use tfwave_loader::{Loaded, Root, TerraformFlags};

const WORKSPACE: &str = "TF_WORKSPACE";

/// What is to become of a unit's hooks.
#[derive(Default)]
pub(super) struct HookPlan {
    pub runnable: Hooks,
    /// Whether hooks prepare the working folder, so that Terraform's files are to be read from there.
    pub prepares_folder: bool,
    /// Whether the folder is set up anew, as for a first `init`.
    pub initializes: bool,
    pub is_planning: bool,
    /// For a lenient reading, which runs none.
    pub gap: Option<Deferred>,
    /// For a reading that looks for the unit's files, if hooks prepare it: their words, any of which may be a path.
    pub mentioned: Option<Vec<String>>,
}

impl<'a> UnitLoading<'_, '_, 'a> {
    /// The root with its environment for `command`. `planned` is the unit as it is read for a plan.
    pub(super) fn root_for(&self, command: &str, planned: &Config<'_, 'a>, acting: &Config<'_, 'a>) -> Checked<Root> {
        let for_plan = planned.environment("plan")?;
        let mut env =
            BTreeMap::from_iter(if self.is_lenient() { configured_env(self.root) } else { acting.credentials()? });
        let own = if command == "plan" { for_plan.clone() } else { acting.environment(command)? };
        if let Some((_, workspace)) = own.iter().rfind(|(name, _)| name == WORKSPACE)
            && *workspace != self.root.workspace
            && !self.is_lenient()
        {
            let detail = format!(
                "For {command}, `env_vars` choose the workspace {workspace:?}, but the unit was taken in {:?}.",
                self.root.workspace
            );
            return Err(UnitError::refused(Code::WorkspaceDiffers, detail));
        }
        // A saved plan has settled what Terraform's own variables say.
        let is_settled =
            |(name, _): &(String, String)| name.starts_with("TF_VAR_") || TerraformFlags::is_variable(name);
        env.extend(own.into_iter().filter(|it| !is_settled(it)).chain(for_plan.into_iter().filter(is_settled)));
        Ok(Root { env: env.into_iter().collect(), ..self.root.clone() })
    }

    /// Decides which hooks run for `command`. It refuses a unit that needs one which may not.
    pub(super) fn hooks(
        &self,
        command: &'static str,
        config: &Config<'_, 'a>,
        root: &Root,
        warnings: &mut Vec<Diagnostic>,
    ) -> Checked<HookPlan> {
        let shaping = config.hooks_for(if command == "output" { command } else { "plan" })?;
        let first = shaping.iter().find(|hook| hook.prepares());
        if self.options.watch.is_some() {
            let words = shaping.iter().filter(|hook| hook.prepares()).flat_map(Declared::words);
            return Ok(HookPlan { mentioned: first.map(|_| words.collect()), ..HookPlan::default() });
        }
        if self.is_lenient() {
            let gap = first.and_then(|it| {
                UnitError::unknown(it.address(), it.place(), Cause::Data, vec![it.address()]).into_gap()
            });
            return Ok(HookPlan { gap, ..HookPlan::default() });
        }
        let prepares_folder = first.is_some();
        let is_planning = self.running() == Some("plan") && command == "plan";
        let mut declared = if self.running().is_some() { config.hooks_for(command)? } else { Vec::new() };
        if declared.is_empty() {
            let runnable = Hooks::new(config, &[], &root.folder, &[])?;
            return Ok(HookPlan { runnable, prepares_folder, is_planning, ..HookPlan::default() });
        }
        let origin = config.origin()?;
        let folder = config.working_folder(&origin)?;
        let mut initializes = is_planning || !Workdir::is_prepared(origin.top_of(&folder));
        declared.retain(|hook| initializes || !hook.initializes());
        if self.terragrunt.commands.is_none() {
            warnings.extend(self.do_without(command, &std::mem::take(&mut declared))?);
            initializes = false;
        }
        let runnable = Hooks::new(config, &declared, &folder, &root.env)?;
        Ok(HookPlan { runnable, prepares_folder, initializes, is_planning, ..HookPlan::default() })
    }

    /// Refuses a unit that cannot do without `hooks`. For one that can, it gives a warning.
    fn do_without(&self, command: &str, hooks: &[Declared<'_, 'a>]) -> Checked<Option<Diagnostic>> {
        let is_changing = self.options.dependencies.is_some_and(|it| it.command() != "plan") && command != "output";
        let is_needed = |hook: &&Declared<'_, 'a>| match command {
            "plan" | "output" => hook.prepares(),
            _ => is_changing && (hook.prepares() || hook.step() == command),
        };
        if let Some(hook) = hooks.iter().find(is_needed) {
            let address = hook.address();
            let step = hook.step();
            let why = format!("It has {address} for `{step}`, and tfwave runs hooks only with --allow-run-cmd.");
            let stop = if is_changing {
                UnitError::not_applied(&why)
            } else {
                UnitError::refused(Code::HookIsNotAllowed, why)
            };
            return Err(stop.at(hook.place()));
        }
        let names: Vec<_> = hooks.iter().map(Declared::address).collect();
        let detail = format!("Without --allow-run-cmd, tfwave skips {}. That cannot change a plan.", names.join(", "));
        Ok(hooks.first().map(|first| Diagnostic::warning(Code::HooksAreNotRun, detail).at(first.place())))
    }

    /// Takes the ephemeral variables that an apply's `flags` and `env` give. Any other must be as it was for the plan.
    pub(super) fn take_variables(
        &self,
        unit: &mut Unit<'a>,
        loaded: &mut Loaded<'a>,
        flags: TerraformFlags,
        mut env: Vec<(String, String)>,
    ) -> Checked<()> {
        env.retain(|(name, _)| name.starts_with("TF_VAR_"));
        if flags.variables.is_empty() && env.is_empty() {
            return Ok(());
        }
        unit.arguments.variables.extend(flags.variables);
        unit.root.env = BTreeMap::from_iter(unit.root.env.drain(..).chain(env)).into_iter().collect();
        let arena = &self.cohort.arenas().lend();
        let module = loaded.tree.module;
        let given = self.request().variables(unit, module)?;
        let mut variables = Vec::new();
        for (id, variable) in module.declared.variables.iter() {
            let planned = loaded.variables[id];
            let offered = given[id].or(loaded.variables[id]);
            let [before, after] = [planned, offered].map(|given| {
                let value = given.map(|given| given.value).or(variable.default)?;
                arena.convert(value, variable.constraint.unwrap_or(&Type::Any)).ok()
            });
            let is_same = before.zip(after).map_or(before.is_none() && after.is_none(), |(a, b)| a.raw_equals(b));
            if !is_same && !variable.ephemeral {
                return Err(UnitError::not_applied(&format!(
                    "Its `extra_arguments` give var.{} another value for this command than for `plan`.",
                    variable.name
                )));
            }
            variables.push(if variable.ephemeral { offered } else { planned });
        }
        loaded.variables = Table::new(arena.slice(&variables));
        Ok(())
    }
}
