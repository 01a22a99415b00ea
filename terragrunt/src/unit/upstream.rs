//! Where a unit keeps its state, found with as little reading as will tell, and so what its outputs are.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use tfwave_backends::Encryption;
use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::value::Value;

use super::command::HookPlan;
use super::{REASON, STAND_IN, Unit, UnitLoading, configured_env};
use crate::config::{Config, Reading, Source, Upstreams, Workdir};
use crate::error::{Checked, UnitError};
use crate::names::is_unit_file;
use tfwave_loader::{OwnBackend, Root, WorkspaceChoice};

impl<'a> UnitLoading<'_, '_, 'a> {
    /// The backend of this unit, if it can be told without running a hook.
    pub fn own_backend(&self) -> Option<OwnBackend<'a>> {
        let arena = self.cohort.arenas().lend();
        let env = configured_env(self.root);
        let reading = self.reading(&arena, &env, "plan");
        let config = Config::of_unit(&reading, &self.root.folder, &env).ok()?;
        self.backend(&reading, &config, self.root, false, || Ok(HookPlan::default())).ok().map(|(backend, _)| backend)
    }

    /// With its encryption too, if the state `is_read`. `hooks` is called if the backend depends on Terraform's files.
    fn backend(
        &self,
        reading: &Reading<'_, 'a>,
        config: &Config<'_, 'a>,
        root: &Root,
        is_read: bool,
        hooks: impl FnOnce() -> Checked<HookPlan>,
    ) -> Checked<(OwnBackend<'a>, Option<Arc<Encryption>>)> {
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
                    .map_err(|error| UnitError::error(Code::UnreadableFolder, error.to_string()))?;
                let mut unit = Unit::new(root.clone(), workdir, listing);
                unit.workdir.sources = self.own_files(reading, root, path);
                unit.arguments = config.arguments(&unit.workdir)?;
                Unit { remote_state: Some(state), ..unit }
            }
        };
        let failure = |diagnostics: &[Diagnostic]| {
            let why = diagnostics.iter().find(|diagnostic| diagnostic.is_error()).map_or("", |error| &error.detail);
            let detail = format!("The state of {} cannot be found. {why}", reading.show(&root.folder));
            UnitError::error(Code::DependencyHasAnError, detail)
        };
        if let Some(gap) = unit.gaps.pop() {
            return Err(UnitError::Unknown(gap.into()));
        }
        let lowering = self.cohort.lower(root, &unit.listing);
        let Some(module) = lowering.module else {
            return Err(failure(&lowering.diagnostics));
        };
        let mut reads_variables = false;
        if let Some((_, body)) = &module.declared.backend {
            body.for_each_expr(&mut |expr| reads_variables |= module.code.ops_of(expr).iter().any(|op| op.is_read()));
        }
        let needs_key = is_read && self.request().has_encryption(&unit, module);
        if reads_variables || needs_key {
            unit.inputs = config.inputs()?;
        }
        let backend = self.request().backend(&unit, module, reads_variables);
        let encryption = if needs_key { self.request().encryption(&unit, module) } else { Ok(None) };
        backend.and_then(|backend| Ok((backend, encryption?))).map_err(|error| failure(&[*error]))
    }

    /// The unit in `folder`, which this one depends on.
    fn unit_at(&self, folder: &Path, workspace: &str) -> Result<Root, Box<Diagnostic>> {
        let repository = self.loader.repository();
        let stacks = &self.terragrunt.stacks;
        let listing = if !repository.disk.is_folder(folder) && stacks.would_generate(folder) {
            stacks.listing(repository, folder)
        } else {
            repository.list(folder).map_err(|error| {
                let detail = format!("{} cannot be listed: {error}.", repository.name_of(folder));
                Diagnostic::error(Code::UnreadableFolder, detail)
            })?
        };
        let mut root = repository.root_in(listing, REASON, workspace);
        root.error.take().map_or(Ok(root), |error| Err(error.into()))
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
        if is_own { self.loader.repository().environment.get("TF_WORKSPACE") } else { Some(workspace) }
    }
}

impl<'a> Upstreams<'a> for UnitLoading<'_, '_, 'a> {
    fn outputs(&self, reading: &Reading<'_, 'a>, path: &Path) -> Checked<Option<Value<'a>>> {
        let Some(dependencies) = self.options.dependencies else { return Ok(None) };
        let stop = |error: EvalError| UnitError::error(error.code(), error.detail());
        let folder = path.parent().unwrap_or(path);
        let is_usual = path.file_name().is_some_and(is_unit_file);
        let planned = if is_usual { dependencies.planned(reading.arena, folder).map_err(stop)? } else { None };
        if planned.is_some() || self.loader.inputs().expand {
            return Ok(planned);
        }
        let shared = self.shared_workspace();
        let mut root = self.unit_at(folder, shared.unwrap_or("default"))?;
        let env = configured_env(&root);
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
        let (OwnBackend { backend: (backend, config), .. }, encryption) =
            self.backend(reading, &unit, &root, true, || self.hooks("output", &unit, &root, &mut Vec::new()))?;
        let stored = dependencies.stored(reading.arena, &root, backend, config, encryption.as_deref()).map_err(stop)?;
        Ok(Some(stored.unwrap_or(Value::EMPTY_OBJECT)))
    }
}
