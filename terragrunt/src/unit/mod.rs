//! Loading a Terragrunt unit: from its files to a root module with variables and a backend.

mod command;
mod files;
mod handover;
mod run;
mod upstream;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use handover::Unit;
pub use run::UnitRun;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::ir::{Dialect, Module};
use tfwave_core::outcome::Deferred;
use tfwave_loader::disk::Folder;
use tfwave_loader::{Cohort, Dependencies, LoadOptions, LoadRequest, Loaded, Loader, Reason, Root};

use crate::config::{Config, Reading, Secrets, Terragrunt, Workdir};
use crate::error::{Checked, UnitError};

pub(crate) const REASON: Reason = Reason::Wrapped { key: "terragrunt", phrase: "has a terragrunt.hcl" };

/// Stands in for the provider blocks in a generated file whose text is unknown.
const STAND_IN: &str = "(generated).tf";

/// One root being loaded, with the units upstream whose states it reads.
pub(crate) struct UnitLoading<'l, 'run, 'a> {
    terragrunt: &'a Terragrunt,
    loader: &'a Loader<'run>,
    cohort: &'l Cohort<'a>,
    root: &'a Root,
    options: LoadOptions<'a>,
}

impl<'l, 'run, 'a> UnitLoading<'l, 'run, 'a> {
    pub fn new(terragrunt: &'a Terragrunt, request: LoadRequest<'l, 'run, 'a>) -> Self {
        let LoadRequest { loader, cohort, root, options } = request;
        Self { terragrunt, loader, cohort, root, options }
    }

    fn request(&self) -> LoadRequest<'l, 'run, 'a> {
        let Self { loader, cohort, root, options, .. } = *self;
        LoadRequest { loader, cohort, root, options }
    }

    pub fn load(&self) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        if let Some(watch) = self.options.watch {
            watch.module(&self.root.folder);
        }
        let arena = self.cohort.arenas().lend();
        let env = configured_env(self.root);
        let reading = self.reading(&arena, &env, "plan");
        let acting = self.running().filter(|&command| command != "plan").map(|it| self.reading(&arena, &env, it));
        let mut warnings = Vec::new();
        let mut errors = match self.prepare(&reading, acting.as_ref(), &mut warnings) {
            Ok(Ok(mut loaded)) => {
                loaded.warnings.extend(warnings);
                return Ok(loaded);
            }
            Err(UnitError::Unknown(gap)) if reading.is_lenient => return self.load_nothing(vec![*gap]),
            Ok(Err(diagnostics)) => diagnostics,
            Err(stop) => vec![stop.into_diagnostic()],
        };
        let secrets = secrets_of(&reading, acting.as_ref());
        errors.iter_mut().for_each(|error| secrets.hide_in(error));
        Err([errors, warnings].concat())
    }

    fn is_lenient(&self) -> bool {
        self.loader.inputs().expand || self.options.dependencies.is_none()
    }

    fn running(&self) -> Option<&'static str> {
        self.options.dependencies.filter(|_| !self.is_lenient())?.running()
    }

    /// `running` is what `get_terraform_command()` gives.
    fn reading<'r>(
        &'r self,
        arena: &'r Arena<'a>,
        env: &'r [(String, String)],
        running: &'static str,
    ) -> Reading<'r, 'a> {
        let templates = self.loader.templates(Dialect::Terraform);
        let mut reading = Reading::new(
            self.terragrunt,
            self.loader.repository(),
            arena,
            &self.cohort.documents,
            templates,
            &self.root.folder,
        );
        reading.upstreams = Some(self);
        reading.command = self.options.dependencies.map_or(reading.command, Dependencies::command);
        reading.running = running;
        reading.env = env;
        reading.stack_files = Some(self.loader.documents());
        reading.watch = self.options.watch;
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
        let config = open(reading)?;
        let applying = acting.map(open).transpose()?;
        self.check(reading, &config)?;
        let inputs = config.inputs()?;
        let secrets = || Arc::new(secrets_of(reading, acting));
        let acting = applying.as_ref().unwrap_or(&config);
        let command = self.running().unwrap_or("plan");
        let root = self.root_for(command, &config, acting)?;
        let hooks = self.hooks(command, acting, &root, warnings)?;
        let mut unit = Unit { inputs, ..self.unit(reading, &config, root, &hooks)? };

        let for_apply = applying.as_ref().map(|it| it.arguments_to_apply(command, &unit.workdir)).transpose()?;
        let parallelism = for_apply.as_ref().and_then(|flags| flags.parallelism);
        let lock_timeout = for_apply.as_ref().and_then(|flags| flags.lock_timeout);
        let mut loaded = self.load_module(&mut unit);
        if let (Ok(loaded), Some(flags)) = (&mut loaded, for_apply) {
            self.take_variables(&mut unit, loaded, flags, acting.environment(command)?)?;
            // They come last, since they cannot change a plan that has been made.
            if hooks.runnable.has_any(command) {
                unit.stage.fill().map_err(files::unstaged)?;
                hooks.runnable.begin(command)?;
            }
        }
        let is_unprepared = hooks.gap.is_some() && self.loader.inputs().expand;
        let run = UnitRun {
            root: unit.root,
            parallelism,
            lock_timeout,
            source: if self.loader.inputs().expand { config.written_source()? } else { None },
            stage: unit.stage,
            secrets: secrets(),
            own_settings: self.options.is_compared.then(|| config.own_settings(&unit.workdir)).flatten(),
            hooks: hooks.runnable,
            command,
            is_unprepared,
        };
        Ok(match loaded {
            Ok(mut loaded) => {
                loaded.wrapped = Some(Arc::new(run));
                Ok(loaded)
            }
            Err(mut diagnostics) => {
                run.finish(&mut diagnostics);
                match hooks.gap.filter(|_| is_unprepared) {
                    Some(gap) => self.load_nothing(vec![gap]).map(|mut loaded| {
                        loaded.warnings = diagnostics;
                        loaded
                    }),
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
        let mut loaded = self.request().load_module(Some(unit))?;
        loaded.gaps = gaps;
        Ok(loaded)
    }

    fn add_stand_in(&self, unit: &mut Unit<'a>, module: &Module<'a>) {
        let arena = self.cohort.arenas().lend();
        let declared = &module.declared;
        let passed = declared.calls.rows.iter().flat_map(|call| call.providers).map(|passed| passed.parent);
        let used = declared.resources.rows.iter().map(|resource| resource.provider).chain(passed);
        let configured: BTreeSet<_> =
            declared.providers.rows.iter().map(|it| (it.name.local_name, it.name.alias)).collect();
        let missing = used.filter(|name| !configured.contains(&(name.local_name, name.alias)));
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
        let folder = &self.root.folder;
        let workdir = Workdir::empty(folder, folder, &self.terragrunt.stacks, &self.loader.repository().config.limits);
        let unit = Unit::new(self.root.clone(), workdir, Folder::unlisted(folder.clone()));
        let mut loaded = self.request().load_module(Some(&unit))?;
        loaded.gaps = gaps;
        loaded.warnings.clear();
        Ok(loaded)
    }
}

fn secrets_of(reading: &Reading<'_, '_>, acting: Option<&Reading<'_, '_>>) -> Secrets {
    let mut secrets = reading.secrets.take();
    secrets.extend(acting.map(|acting| acting.secrets.take()).unwrap_or_default());
    secrets
}

/// What `tfwave.toml` adds to the environment of `root`.
fn configured_env(root: &Root) -> Vec<(String, String)> {
    root.settings.env.clone().into_iter().collect()
}
