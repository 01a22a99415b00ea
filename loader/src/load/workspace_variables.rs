//! The variables that a `cloud` or `remote` workspace keeps on its server.

use tfwave_backends::{VariableCategory, WorkspaceVariable};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::{Module, ModuleTree};
use tfwave_core::value::Value;

use super::Loading;
use crate::terraform_flags::{PlanningFlags, TerraformCommand, TerraformFlags, VariableFlag};

/// What the server would give a run.
pub(super) struct WorkspaceVariables {
    pub terraform: Vec<WorkspaceVariable>,
    pub environment: Vec<WorkspaceVariable>,
    /// From the `TF_CLI_ARGS` variables of its environment.
    pub flags: Vec<VariableFlag>,
}

/// Names a variable and where it is kept.
pub(super) fn describe(variable: &WorkspaceVariable) -> String {
    let name = &variable.name;
    match &variable.set {
        Some(set) => format!("{name:?} of the variable set {set:?}"),
        None => format!("{name:?} of the workspace"),
    }
}

impl<'a> Loading<'_, '_, 'a> {
    /// `None` unless the root's runs happen on a server.
    pub(super) fn workspace_variables(&mut self, module: &'a Module<'a>) -> Option<WorkspaceVariables> {
        let (kind, body) = module.declared.backend.as_ref().filter(|(kind, _)| matches!(*kind, "cloud" | "remote"))?;
        // Modules can need these variables, so the backend is read before any is loaded.
        let tree = ModuleTree { module, path: ".", source: "", version: "", children: Default::default() };
        let config = self.early_backend(&tree)?;
        let states = self.loader.store.root(&self.root.folder, &self.root.env).within(self.loader.time_limit);
        let found = states
            .in_dialect(tree.dialect())
            .variables(kind, config, &self.root.workspace)
            .map_err(|error| Box::new(error.into()));
        let read = found.and_then(|all| all.map(|all| self.sort_out(all)).transpose());
        read.map_err(|error| self.diagnostics.push(error.at(tree.place(body.span)))).ok()?
    }

    /// Reports nothing, since loading goes on to read the same files, and then reports their errors.
    fn early_backend(&mut self, tree: &ModuleTree<'a>) -> Option<Value<'a>> {
        let reported = self.diagnostics.len();
        let variables = self.variables(tree.module);
        // The server may yet override a value that has an error.
        self.diagnostics.truncate(reported);
        let backend = self.backend(tree, variables);
        let is_sound = !self.diagnostics.drain(reported..).any(|diagnostic| diagnostic.is_error());
        backend.filter(|_| is_sound).map(|(_, config)| config)
    }

    fn sort_out(&self, all: Vec<WorkspaceVariable>) -> Result<WorkspaceVariables, Box<Diagnostic>> {
        let (terraform, environment): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|variable| variable.category == VariableCategory::Terraform);
        let flags = self.server_flags(&environment)?;
        Ok(WorkspaceVariables { terraform, environment, flags })
    }

    fn server_flags(&self, environment: &[WorkspaceVariable]) -> Result<Vec<VariableFlag>, Box<Diagnostic>> {
        const NAMES: [&str; 3] = ["TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan"];
        let find = |name: &str| environment.iter().find(|variable| variable.name == name);
        let mut variables = NAMES.into_iter().filter_map(find);
        if let Some(withheld) = variables.find(|it| it.value.is_none() && self.own_variable(&it.name).is_none()) {
            return Err(withheld_from_environment(withheld).into());
        }
        let refuse = |reason: String| {
            Diagnostic::error(Code::UnsupportedWorkspaceVariable, format!("In the workspace's variables, {reason}"))
        };
        let commands = [TerraformCommand::Init, TerraformCommand::Plan];
        let flags = TerraformFlags::of_environment(&commands, |name| find(name)?.value.as_deref()).map_err(refuse)?;
        let of_plan = flags.planning.differences(&PlanningFlags::default()).next();
        match of_plan.or(flags.upgrade.then_some("-upgrade")) {
            Some(flag) => {
                Err(refuse(format!("TF_CLI_ARGS has {flag}, which tfwave does not take from a server.")).into())
            }
            None => Ok(flags.variables),
        }
    }

    /// A variable of the root's environment or the process's.
    pub(super) fn own_variable(&self, name: &str) -> Option<&str> {
        let own = self.root.env.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str());
        own.or_else(|| self.loader.repository.environment.variables.get(name).map(String::as_str))
    }
}

pub(super) fn withheld(variable: &WorkspaceVariable, remedy: &str) -> Diagnostic {
    let detail =
        format!("The variable {} is sensitive, so its server does not give it out. {remedy}", describe(variable));
    Diagnostic::error(Code::SensitiveWorkspaceVariable, detail)
}

pub(super) fn withheld_from_environment(variable: &WorkspaceVariable) -> Diagnostic {
    withheld(variable, "Set it in the environment, or in this root's `env` in tfwave.toml.")
}
