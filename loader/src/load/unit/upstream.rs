//! Where a unit keeps its state, found with as little reading as will tell, and so what its outputs are.

use std::collections::BTreeMap;
use std::path::Path;

use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::ir::ModuleTree;
use tfwave_core::value::Value;

use super::command::HookPlan;
use super::{STAND_IN, Unit, UnitLoading};
use crate::load::Loading;
use crate::terragrunt::{Checked, Config, Reading, Source, Stop, Upstreams, Workdir, is_unit_file};
use crate::{Root, WorkspaceChoice};

/// A unit's working folder, and its backend's type and settings.
type UnitBackend<'a> = (&'a Path, &'a str, Value<'a>);

impl<'a> UnitLoading<'_, '_, 'a> {
    /// The backend of this unit, if it can be told without running a hook.
    pub fn own_backend(&self) -> Option<UnitBackend<'a>> {
        let (arena, env) = (self.cohort.modules.arenas.lend(), self.root.configured_env());
        let reading = self.reading(&arena, &env, "plan");
        let config = Config::of_unit(&reading, &self.root.folder, &env).ok()?;
        self.backend(&reading, &config, self.root, || Ok(HookPlan::default())).ok()
    }

    /// `hooks` is called if the backend depends on Terraform's files.
    fn backend(
        &self,
        reading: &Reading<'_, 'a>,
        config: &Config<'_, 'a>,
        root: &Root,
        hooks: impl FnOnce() -> Checked<HookPlan>,
    ) -> Checked<UnitBackend<'a>> {
        let mut unit = match config.remote_state()?.filter(|state| state.stands_alone) {
            None => self.unit(reading, config, root.clone(), &hooks()?)?,
            Some(state) => {
                let arena = reading.arena;
                let path = reading.keep(&config.working_folder(&config.origin()?)?);
                let empty = Workdir::empty(path, reading.keep(&root.folder), reading.stacks(), arena.limits());
                let workdir =
                    Workdir { generated: arena.slice(&[(STAND_IN, Some(arena.str(&state.block())))]), ..empty };
                let listing = workdir
                    .listing(Path::new(""))
                    .map_err(|error| Stop::error(Code::UnreadableFolder, error.to_string()))?;
                let mut unit = Unit::new(root.clone(), workdir, listing);
                unit.workdir.sources = self.own_files(reading, root, path);
                unit.arguments = config.arguments(&unit.workdir)?;
                Unit { remote_state: Some(state), ..unit }
            }
        };
        let failure = |diagnostics: &[Diagnostic]| {
            let error = diagnostics.iter().find(|diagnostic| diagnostic.is_error())?;
            let detail = format!("The state of {} cannot be found. {}", reading.show(&root.folder), error.detail);
            Some(Stop::error(Code::DependencyHasAnError, detail))
        };
        if let Some(gap) = unit.gaps.pop() {
            return Err(Stop::Unknown(gap.into()));
        }
        let lowering = self.cohort.lower(root, &unit.listing);
        let Some(module) = lowering.module else {
            return Err(failure(&lowering.diagnostics).unwrap_or_else(|| Stop::error(Code::DependencyHasAnError, "")));
        };
        let mut reads_variables = false;
        if let Some((_, body)) = &module.declared.backend {
            body.for_each_expr(&mut |expr| reads_variables |= module.code.ops_of(expr).iter().any(|op| op.is_read()));
        }
        if reads_variables {
            unit.inputs = config.inputs()?;
        }
        let (loader, arena) = (self.loader, reading.arena);
        let mut loading = Loading { loader, root, arena, unit: Some(&unit), watch: None, diagnostics: Vec::new() };
        let tree = ModuleTree { module, path: ".", source: "", version: "", children: Default::default() };
        let variables = if reads_variables { loading.variables(module) } else { Default::default() };
        let (kind, settings) = loading.backend(&tree, variables).unwrap_or(("local", Value::EMPTY_OBJECT));
        failure(&loading.diagnostics).map_or(Ok((unit.workdir.path, kind, settings)), Err)
    }

    /// The unit's own folder alone, which may hold a file of backend settings.
    fn own_files(&self, reading: &Reading<'_, 'a>, root: &Root, to: &'a Path) -> &'a [Source<'a>] {
        let folder = reading.keep(&reading.stacks().real(&root.folder, None));
        reading.arena.slice(&[Source { folder, to, rules: None, skips_copies: false }])
    }

    /// The workspace in which other units are read, unless nothing has chosen one for them all.
    fn shared_workspace(&self) -> Option<&str> {
        let Root { workspace, workspace_choice, .. } = self.root;
        let is_own = *workspace_choice == WorkspaceChoice::Implied || self.root.has_own_workspace;
        if is_own { self.loader.repository.environment.get("TF_WORKSPACE") } else { Some(workspace) }
    }
}

impl<'a> Upstreams<'a> for UnitLoading<'_, '_, 'a> {
    fn outputs(&self, reading: &Reading<'_, 'a>, path: &Path) -> Checked<Option<Value<'a>>> {
        let Some(dependencies) = self.setting.dependencies else { return Ok(None) };
        let stop = |error: EvalError| Stop::error(error.code(), error.detail());
        let (folder, is_usual) = (path.parent().unwrap_or(path), path.file_name().is_some_and(is_unit_file));
        let planned = if is_usual { dependencies.planned(reading.arena, folder).map_err(stop)? } else { None };
        if planned.is_some() || self.loader.inputs.expand {
            return Ok(planned);
        }
        let shared = self.shared_workspace();
        let mut root = self.loader.repository.unit_at(folder, shared.unwrap_or("default"))?;
        let env = root.configured_env();
        let unit =
            if is_usual { Config::of_unit(reading, folder, &env)? } else { Config::open(reading, path, folder, &env)? };
        unit.refuse_unsupported()?;
        let env = BTreeMap::from_iter(unit.credentials()?.into_iter().chain(unit.environment("output")?));
        let selected = || unit.selected_workspace().filter(|_| shared.is_none());
        if let Some(workspace) = env.get("TF_WORKSPACE").cloned().or_else(selected) {
            root.workspace = workspace;
        }
        root.env = env.into_iter().collect();
        root.settings.engine = root.settings.engine.or_else(|| unit.dialect());
        let (_, backend, config) =
            self.backend(reading, &unit, &root, || self.hooks("output", &unit, &root, &mut Vec::new()))?;
        let stored = dependencies.stored(reading.arena, &root, backend, config).map_err(stop)?;
        Ok(Some(stored.unwrap_or(Value::EMPTY_OBJECT)))
    }
}
