//! Loading a Terragrunt unit: from its files to a root module with variables and a backend.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Diagnostic, Fault, Place};
use tfwave_core::ir::{Dialect, Module, ModuleTree};
use tfwave_core::outcome::Deferred;
use tfwave_core::value::{Cause, Value};

use super::{Cohort, Loaded, Loader, Loading, Setting};
use crate::Root;
use crate::disk::{Folder, Watch, place_after};
use crate::terragrunt::{
    Arguments, Checked, Config, FILE, Origin, Package, Reading, RemoteState, Stop, UnitInputs, Upstreams, Workdir,
};

/// Stands in for the provider blocks in a generated file whose text is unknown.
const STAND_IN: &str = "(generated).tf";

/// Where a Terragrunt unit gets the outputs of its dependencies.
pub trait Dependencies: Sync {
    /// What the unit is loaded for: `plan`, `apply` or `destroy`.
    fn command(&self) -> &'static str {
        "plan"
    }

    /// The planned outputs of the unit in `folder`, if the run has planned it.
    fn planned<'a>(&'a self, arena: &Arena<'a>, folder: &Path) -> Result<Option<Value<'a>>, Fault>;

    /// The outputs in the state of `unit`, if it has one.
    fn stored<'a>(
        &self,
        arena: &Arena<'a>,
        unit: &Root,
        backend: &str,
        config: Value<'a>,
    ) -> Result<Option<Value<'a>>, Fault>;
}

/// What Terragrunt would hand to Terraform.
pub(super) struct Unit<'a> {
    pub workdir: Workdir<'a>,
    pub listing: Folder,
    pub inputs: UnitInputs<'a>,
    pub arguments: Arguments,
    pub remote_state: Option<RemoteState<'a>>,
    /// The generated files whose text is unknown.
    gaps: Vec<Deferred>,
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
        let (loader, arena) = (self.loader, self.cohort.modules.arenas.lend());
        let mut reading = Reading::new(
            loader.repository,
            &arena,
            &self.cohort.documents,
            loader.library.templates(Dialect::Terraform),
            &self.root.folder,
        );
        reading.upstreams = Some(self);
        reading.command = self.setting.dependencies.map_or(reading.command, Dependencies::command);
        reading.watch = self.setting.watch;
        reading.is_lenient = loader.inputs.expand || self.setting.dependencies.is_none();
        self.setting.watch.into_iter().for_each(|watch| watch.module(&self.root.folder));

        let mut hooks = None;
        let unit = Config::of_unit(&reading, &self.root.folder).and_then(|config| {
            hooks = config.hooks()?;
            self.whole_unit(&reading, &config)
        });
        let mut loaded = match unit {
            Ok(unit) => self.load_module(unit)?,
            Err(Stop::Unknown(gap)) if reading.is_lenient => self.load_nothing(vec![*gap])?,
            Err(stop) => return Err([stop.into_diagnostic()].into_iter().chain(hooks).collect()),
        };
        loaded.warnings.extend(hooks);
        Ok(loaded)
    }

    fn whole_unit(&self, reading: &Reading<'_, 'a>, config: &Config<'_, 'a>) -> Checked<Unit<'a>> {
        config.refuse_unsupported()?;
        if reading.command != "plan" {
            config.allow(reading.command)?;
        }
        config.evaluate_all()?;
        let inputs = config.inputs()?;
        // Discovery has already acted on these two, so only their errors are left.
        if !reading.is_lenient {
            config.exclusion()?;
        }
        if config.environment("plan")?.iter().any(|(name, _)| self.root.env.iter().all(|(known, _)| known != name)) {
            return Err(Stop::unsupported("a dependency's outputs in `env_vars`"));
        }
        Ok(Unit { inputs, ..self.unit(reading, config, self.root, self.setting.watch)? })
    }

    /// All but the inputs.
    fn unit(
        &self,
        reading: &Reading<'_, 'a>,
        config: &Config<'_, 'a>,
        root: &Root,
        watch: Option<&'a Watch>,
    ) -> Checked<Unit<'a>> {
        let origin = config.origin()?;
        let (path, (source, depth)) = (reading.keep(&config.working_folder(&origin)?), self.fetch(&origin)?);
        let mut workdir = Workdir {
            path,
            unit: reading.keep(&root.folder),
            source: reading.keep(&source),
            depth,
            generated: &[],
            watch,
            limits: reading.arena.limits(),
        };
        watch.into_iter().for_each(|watch| watch.module(&source));
        let gaps = config.generate(&mut workdir)?;
        let invalid = |problem: String| {
            let detail = format!("The source of this unit, {}, {problem}.", reading.show(&source));
            Stop::error("Invalid Terragrunt source", detail).at(place_after(&reading.show(&root.folder.join(FILE)), ""))
        };
        let listing = workdir.listing().map_err(|error| invalid(format!("cannot be read: {error}")))?;
        if !listing.has_terraform_files() && gaps.is_empty() {
            return Err(invalid("holds no Terraform files".to_owned()));
        }
        let (arguments, remote_state) = (config.arguments(&workdir)?, config.remote_state()?);
        Ok(Unit { workdir, listing, inputs: UnitInputs::NONE, arguments, remote_state, gaps })
    }

    /// The root module's folder, and how deep it lies in its package.
    fn fetch(&self, origin: &Origin) -> Checked<(PathBuf, usize)> {
        let (package, subfolder) = match &origin.package {
            Package::Local(package) => (package.clone(), origin.subfolder.clone()),
            Package::Remote(remote) => {
                let (wanted, place) = &**remote;
                let fetched =
                    self.loader.library.fetch(wanted).map_err(|error| self.unfetched(&error.to_string(), place))?;
                (fetched.package.clone(), fetched.subfolder.iter().chain(&origin.subfolder).collect())
            }
        };
        Ok((package.iter().chain(&subfolder).collect(), subfolder.iter().count()))
    }

    fn unfetched(&self, error: &str, place: &Place) -> Stop {
        let address = "terraform.source".to_owned();
        match self.loader.inputs.expand {
            true => Stop::unknown(address.clone(), place.clone(), Cause::Module, vec![address]),
            false => Stop::error("Module cannot be fetched", error).at(place.clone()),
        }
    }

    fn load_module(&self, mut unit: Unit<'a>) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let gaps = std::mem::take(&mut unit.gaps);
        if !gaps.is_empty() {
            let lowering = self.cohort.lower(self.root, &unit.listing);
            match lowering.module {
                Some(module) => self.add_stand_in(&mut unit, module),
                // What it misses may be declared in the unknown file.
                None if lowering
                    .diagnostics
                    .iter()
                    .all(|it| !it.is_error() || it.summary == "Undeclared reference") =>
                {
                    return self.load_nothing(gaps);
                }
                None => {}
            }
        }
        Ok(Loaded { gaps, ..self.loader.load_module(self.cohort, self.root, Some(&unit), self.setting)? })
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
        unit.workdir.listing().into_iter().for_each(|listing| unit.listing = listing);
    }

    /// An empty module, for a unit whose files cannot be told.
    fn load_nothing(&self, gaps: Vec<Deferred>) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let (folder, setting) = (&self.root.folder, self.setting);
        let unit = Unit {
            workdir: Workdir::unsourced(folder, folder, &self.loader.repository.config.limits),
            listing: Folder::unlisted(folder.clone()),
            inputs: UnitInputs::NONE,
            arguments: Arguments::default(),
            remote_state: None,
            gaps: Vec::new(),
        };
        let loaded = self.loader.load_module(self.cohort, self.root, Some(&unit), setting)?;
        Ok(Loaded { gaps, warnings: Vec::new(), ..loaded })
    }

    /// The backend of `root`, which is a unit upstream. Reads as little of it as will tell.
    fn backend(
        &self,
        reading: &Reading<'_, 'a>,
        config: &Config<'_, 'a>,
        root: &Root,
    ) -> Checked<(&'a str, Value<'a>)> {
        let mut unit = match config.remote_state()?.filter(|state| state.stands_alone) {
            None => self.unit(reading, config, root, None)?,
            remote_state => {
                let (path, folder) =
                    (reading.keep(&config.working_folder(&config.origin()?)?), reading.keep(&root.folder));
                let backend = remote_state.as_ref().map(|state| reading.arena.str(&state.block()));
                let generated = reading.arena.slice(&[(STAND_IN, backend)]);
                let workdir = Workdir { generated, ..Workdir::unsourced(path, folder, reading.arena.limits()) };
                let listing = workdir.generated_listing();
                let (inputs, arguments) = (UnitInputs::NONE, config.arguments(&workdir)?);
                Unit { workdir, listing, inputs, arguments, remote_state, gaps: Vec::new() }
            }
        };
        let failure = |diagnostics: &[Diagnostic]| {
            let error = diagnostics.iter().find(|diagnostic| diagnostic.is_error())?;
            let detail = format!("The state of {} cannot be found. {}", reading.show(&root.folder), error.detail);
            Some(Stop::error("Dependency has an error", detail))
        };
        let lowering = self.cohort.lower(root, &unit.listing);
        let Some(module) = lowering.module else {
            return Err(failure(&lowering.diagnostics).unwrap_or_else(|| Stop::error("Dependency has an error", "")));
        };
        let mut reads_variables = false;
        if let Some((_, body)) = &module.declared.backend {
            body.for_each_expr(&mut |expr| reads_variables |= module.code.ops_of(expr).iter().any(|op| op.is_read()));
        }
        if reads_variables {
            unit.inputs = config.inputs()?;
        }
        let (loader, arena, unit) = (self.loader, reading.arena, Some(&unit));
        let mut loading = Loading { loader, root, arena, unit, watch: None, diagnostics: Vec::new() };
        let tree = ModuleTree { module, path: ".", source: "", version: "", children: Default::default() };
        let variables = if reads_variables { loading.variables(module) } else { Default::default() };
        let backend = loading.backend(&tree, variables).unwrap_or(("local", Value::EMPTY_OBJECT));
        failure(&loading.diagnostics).map_or(Ok(backend), Err)
    }
}

impl<'a> Upstreams<'a> for UnitLoading<'_, '_, 'a> {
    fn outputs(&self, reading: &Reading<'_, 'a>, folder: &Path) -> Checked<Option<Value<'a>>> {
        let Some(dependencies) = self.setting.dependencies else { return Ok(None) };
        let stop = |fault: Fault| Stop::error(fault.summary(), fault.detail());
        let planned = dependencies.planned(reading.arena, folder).map_err(stop)?;
        if planned.is_some() || self.loader.inputs.expand {
            return Ok(planned);
        }
        let mut root = self.loader.repository.unit_at(folder, &self.root.workspace)?;
        let unit = Config::of_unit(reading, folder)?;
        unit.refuse_unsupported()?;
        root.env.extend(unit.environment("output")?);
        root.settings.engine = root.settings.engine.or_else(|| unit.dialect());
        let (backend, config) = self.backend(reading, &unit, &root)?;
        let stored = dependencies.stored(reading.arena, &root, backend, config).map_err(stop)?;
        Ok(Some(stored.unwrap_or(Value::EMPTY_OBJECT)))
    }
}

impl<'a> Unit<'a> {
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
