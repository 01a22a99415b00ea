//! Loading a Terragrunt unit: from its files to a root module with variables and a backend.

mod command;
mod files;
mod upstream;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::ir::{Dialect, Module};
use tfwave_core::outcome::Deferred;
use tfwave_core::value::Value;

use super::{Cohort, Loaded, Loader, Setting};
use crate::disk::Folder;
use crate::terragrunt::{Checked, Config, Reading, RemoteState, Secrets, Stage, Stop, UnitInputs, UnitRun, Workdir};
use crate::{Root, TerraformFlags};

/// Stands in for the provider blocks in a generated file whose text is unknown.
const STAND_IN: &str = "(generated).tf";

/// What a Terragrunt unit is loaded for, and where it gets the outputs of its dependencies.
pub trait Dependencies: Sync {
    /// The command whose rules on mock outputs and exclusion hold: `plan`, `apply` or `destroy`.
    fn command(&self) -> &'static str {
        "plan"
    }

    /// The command that is about to be run, whose hooks and environment the unit gets.
    /// Without one, loading only looks, and runs no hook.
    fn running(&self) -> Option<&'static str> {
        None
    }

    /// The planned outputs of the unit in `folder`, if the run has planned it.
    fn planned<'a>(&'a self, arena: &Arena<'a>, folder: &Path) -> Result<Option<Value<'a>>, EvalError>;

    /// The outputs in the state of `unit`, if it has one.
    fn stored<'a>(
        &self,
        arena: &Arena<'a>,
        unit: &Root,
        backend: &str,
        config: Value<'a>,
    ) -> Result<Option<Value<'a>>, EvalError>;
}

/// What Terragrunt would hand to Terraform.
pub(super) struct Unit<'a> {
    /// With the environment that the unit has.
    pub root: Root,
    pub workdir: Workdir<'a>,
    pub listing: Folder,
    pub inputs: UnitInputs<'a>,
    pub arguments: TerraformFlags,
    pub remote_state: Option<RemoteState<'a>>,
    /// What keeps its files from being wholly known.
    gaps: Vec<Deferred>,
    stage: Arc<Stage>,
}

/// One root being loaded, with the units upstream whose states it reads.
pub(super) struct UnitLoading<'l, 'run, 'a> {
    pub loader: &'a Loader<'run>,
    pub cohort: &'l Cohort<'a>,
    pub root: &'a Root,
    pub setting: Setting<'a>,
}

impl<'a> UnitLoading<'_, '_, 'a> {
    pub fn load(&self) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        if let Some(watch) = self.setting.watch {
            watch.module(&self.root.folder);
        }
        let (arena, env) = (self.cohort.modules.arenas.lend(), self.root.configured_env());
        let reading = self.reading(&arena, &env, "plan");
        let acting = self.running().filter(|&command| command != "plan").map(|it| self.reading(&arena, &env, it));
        let mut warnings = Vec::new();
        let mut errors = match self.prepare(&reading, acting.as_ref(), &mut warnings) {
            Ok(Ok(loaded)) => return Ok(Loaded { warnings: [loaded.warnings, warnings].concat(), ..loaded }),
            Err(Stop::Unknown(gap)) if reading.is_lenient => return self.load_nothing(vec![*gap]),
            Ok(Err(diagnostics)) => diagnostics,
            Err(stop) => vec![stop.into_diagnostic()],
        };
        let secrets = secrets_of(&reading, acting.as_ref());
        errors.iter_mut().for_each(|error| secrets.hide_in(error));
        Err([errors, warnings].concat())
    }

    fn is_lenient(&self) -> bool {
        self.loader.inputs.expand || self.setting.dependencies.is_none()
    }

    fn running(&self) -> Option<&'static str> {
        self.setting.dependencies.filter(|_| !self.is_lenient())?.running()
    }

    /// `running` is what `get_terraform_command()` gives.
    fn reading<'r>(
        &'r self,
        arena: &'r Arena<'a>,
        env: &'r [(String, String)],
        running: &'static str,
    ) -> Reading<'r, 'a> {
        let (repository, templates) = (self.loader.repository, self.loader.library.templates(Dialect::Terraform));
        let mut reading = Reading::new(repository, arena, &self.cohort.documents, templates, &self.root.folder);
        reading.upstreams = Some(self);
        reading.command = self.setting.dependencies.map_or(reading.command, Dependencies::command);
        reading.running = running;
        reading.env = env;
        reading.stack_files = Some(&self.loader.library.stack_files);
        reading.watch = self.setting.watch;
        reading.is_lenient = self.is_lenient();
        reading.is_discovering = false;
        reading
    }

    /// The unit's configuration comes from `reading`. For an apply, its hooks and environment come from `acting`.
    ///
    /// The outer error is in Terragrunt's files, and the inner ones are in Terraform's.
    fn prepare<'r>(
        &self,
        reading: &'r Reading<'r, 'a>,
        acting: Option<&'r Reading<'r, 'a>>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Checked<Result<Loaded<'a>, Vec<Diagnostic>>> {
        let open = |reading| Config::of_unit(reading, &self.root.folder, reading.env);
        let (config, applying) = (open(reading)?, acting.map(open).transpose()?);
        self.check(reading, &config)?;
        let inputs = config.inputs()?;
        let secrets = || Arc::new(secrets_of(reading, acting));
        let (acting, command) = (applying.as_ref().unwrap_or(&config), self.running().unwrap_or("plan"));
        let root = self.root_for(command, &config, acting)?;
        let hooks = self.hooks(command, acting, &root, warnings)?;
        let mut unit = Unit { inputs, ..self.unit(reading, &config, root, &hooks)? };

        let for_apply = applying.as_ref().map(|it| it.arguments_to_apply(command, &unit.workdir)).transpose()?;
        let parallelism = for_apply.as_ref().and_then(|flags| flags.parallelism);
        let mut loaded = self.load_module(&mut unit);
        if let (Ok(loaded), Some(flags)) = (&mut loaded, for_apply) {
            self.take_variables(&mut unit, loaded, flags, acting.environment(command)?)?;
            // They come last, since they cannot change a plan that has been made.
            if hooks.runnable.has_any(command) {
                unit.stage.fill().map_err(files::unstaged)?;
                hooks.runnable.begin(command)?;
            }
        }
        let is_unprepared = hooks.gap.is_some() && self.loader.inputs.expand;
        let run = UnitRun {
            root: unit.root,
            parallelism,
            stage: unit.stage,
            secrets: secrets(),
            hooks: hooks.runnable,
            command,
            is_unprepared,
        };
        Ok(match loaded {
            Ok(loaded) => Ok(Loaded { unit: Some(Arc::new(run)), ..loaded }),
            Err(mut diagnostics) => {
                run.finish(&mut diagnostics);
                match hooks.gap.filter(|_| is_unprepared) {
                    Some(gap) => self.load_nothing(vec![gap]).map(|it| Loaded { warnings: diagnostics, ..it }),
                    None => Err(diagnostics),
                }
            }
        })
    }

    /// Raises the errors that Terragrunt would before it starts on a unit.
    fn check(&self, reading: &Reading<'_, 'a>, config: &Config<'_, 'a>) -> Checked<()> {
        config.refuse_unsupported()?;
        if reading.command != "plan" {
            config.allow(reading.command)?;
        }
        config.evaluate_all()?;
        config.check_predecessors()?;
        // Discovery has already acted on it, so only its errors are left.
        if !reading.is_lenient {
            config.exclusion()?;
        }
        Ok(())
    }

    fn load_module(&self, unit: &mut Unit<'a>) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let gaps = std::mem::take(&mut unit.gaps);
        if !gaps.is_empty() {
            let lowering = self.cohort.lower(self.root, &unit.listing);
            match lowering.module {
                Some(module) => self.add_stand_in(unit, module),
                // What it misses may be declared in the unknown file.
                None if lowering
                    .diagnostics
                    .iter()
                    .all(|it| !it.is_error() || it.code == Code::UndeclaredReference) =>
                {
                    return self.load_nothing(gaps);
                }
                None => {}
            }
        }
        Ok(Loaded { gaps, ..self.loader.load_module(self.cohort, self.root, Some(unit), self.setting)? })
    }

    fn add_stand_in(&self, unit: &mut Unit<'a>, module: &Module<'a>) {
        let (arena, declared) = (self.cohort.modules.arenas.lend(), &module.declared);
        let passed = declared.calls.rows.iter().flat_map(|call| call.providers).map(|passed| passed.parent);
        let used = declared.resources.rows.iter().map(|resource| resource.provider).chain(passed);
        let missing = used.filter(|name| declared.providers.rows.iter().all(|block| block.name != *name));
        let blocks: BTreeSet<_> = missing
            .filter_map(|name| Some(format!("provider \"{}\" {{ alias = \"{}\" }}\n", name.local_name, name.alias?)))
            .collect();
        let text = arena.str(&blocks.into_iter().collect::<String>());
        unit.workdir.generated = arena.appended(unit.workdir.generated, (STAND_IN, Some(text)));
        if let Ok(listing) = unit.workdir.listing(Path::new("")) {
            unit.listing = listing;
        }
    }

    /// An empty module, for a unit whose files cannot be told.
    fn load_nothing(&self, gaps: Vec<Deferred>) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let (folder, repository) = (&self.root.folder, self.loader.repository);
        let workdir = Workdir::empty(folder, folder, &repository.terragrunt.stacks, &repository.config.limits);
        let unit = Unit::new(self.root.clone(), workdir, Folder::unlisted(folder.clone()));
        let loaded = self.loader.load_module(self.cohort, self.root, Some(&unit), self.setting)?;
        Ok(Loaded { gaps, warnings: Vec::new(), ..loaded })
    }
}

fn secrets_of(reading: &Reading<'_, '_>, acting: Option<&Reading<'_, '_>>) -> Secrets {
    let mut secrets = reading.secrets.take();
    secrets.extend(acting.map(|acting| acting.secrets.take()).unwrap_or_default());
    secrets
}

impl<'a> Unit<'a> {
    /// One with nothing but its files.
    fn new(root: Root, workdir: Workdir<'a>, listing: Folder) -> Self {
        Self {
            root,
            workdir,
            listing,
            inputs: UnitInputs::NONE,
            arguments: TerraformFlags::default(),
            remote_state: None,
            gaps: Vec::new(),
            stage: Arc::new(Workdir { sources: &[], generated: &[], ..workdir }.stage(false, false)),
        }
    }

    /// Makes the paths of a local state absolute, since the working folder that they start at need not exist.
    pub fn anchor(&self, arena: &Arena<'a>, settings: &mut Vec<(&'a str, Value<'a>)>) {
        for (name, default) in [("path", "terraform.tfstate"), ("workspace_dir", "terraform.tfstate.d")] {
            let given =
                settings.iter().rfind(|setting| setting.0 == name).map(|setting| setting.1).filter(|it| !it.is_null());
            if let Some(path) = given.map_or(Some(default), Value::as_str) {
                settings.push((name, arena.string(&self.workdir.state_path(Path::new(path)).to_string_lossy())));
            }
        }
    }
}

impl Root {
    /// What `tfwave.toml` adds to its environment.
    fn configured_env(&self) -> Vec<(String, String)> {
        self.settings.env.clone().into_iter().collect()
    }
}
