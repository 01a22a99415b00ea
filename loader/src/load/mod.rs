//! Turning a root into what the engine needs.

mod backend;
mod constants;
mod files;
mod installed;
mod library;
mod look_ahead;
mod recorded_backend;
mod requirements;
mod templates;
mod tree;
mod unit;
mod variables;
mod versions;
mod workspace_environment;
mod workspace_variables;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use files::{MODULES_FOLDER, RootFiles};
use library::{Library, Lowering, Lowerings};
use memchr::memmem;
pub(crate) use requirements::LOCK_FILE;
pub use requirements::Needed;
pub(crate) use templates::Templates;
use tfwave_backends::Store;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::host::{Files, Syntax};
use tfwave_core::id::Table;
use tfwave_core::ir::{Dialect, Module, ModuleTree, SourceFile, VariableId};
use tfwave_core::job::Given;
use tfwave_core::outcome::Deferred;
use tfwave_core::value::Value;
use tfwave_fetch::Fetcher;
pub use unit::Dependencies;
use unit::{Unit, UnitLoading};

use crate::disk::{Folder, Watch, read_source};
use crate::terragrunt::{Documents, UnitFiles, UnitRun};
use crate::{Reason, Repository, Root, TerraformFlags};

/// What the command line says about loading.
#[derive(Clone, Default)]
pub struct Inputs {
    /// In the order given.
    pub variables: Vec<VariableFlag>,
    /// Each `--backend-config`: `key=value`, or a file.
    pub backend_config: Vec<String>,
    pub offline: bool,
    /// For `expand`: a module that cannot be fetched is no error, and the backend is left alone.
    pub expand: bool,
}

#[derive(Clone)]
pub enum VariableFlag {
    Value { name: String, text: String },
    File(PathBuf),
}

/// Loads the roots of one run. What they share, it keeps in the run's arenas.
pub struct Loader<'run> {
    repository: &'run Repository,
    inputs: Inputs,
    library: Library<'run>,
    store: Arc<Store>,
    /// For each request that loading makes of a backend.
    pub time_limit: Option<Duration>,
}

/// The root modules that are lowered into one cohort's arenas. It may be shared between threads.
pub struct Cohort<'a> {
    modules: Lowerings<'a>,
    documents: Documents<'a>,
}

impl<'a> Cohort<'a> {
    pub fn new(arenas: &'a Arenas) -> Self {
        Self { modules: Lowerings::new(arenas), documents: Documents::new(arenas) }
    }

    fn lower(&self, root: &Root, listing: &Folder) -> Lowering<'a> {
        self.modules.lower(root.dialect(listing), &listing.sources())
    }
}

pub struct Loaded<'a> {
    pub tree: &'a ModuleTree<'a>,
    pub variables: Table<'a, VariableId, Option<Given<'a>>>,
    /// The type (`cloud` for a `cloud` block) and an object of settings. `None` without a block, and for `expand`.
    pub backend: Option<(&'a str, Value<'a>)>,
    /// The backends that the root had before. If one holds objects and `backend` holds none, they were left behind.
    pub former_backends: Vec<(&'a str, Value<'a>)>,
    pub files: &'a dyn Files,
    pub syntax: &'a dyn Syntax,
    /// Each `KEY` for which `.terraform/modules/KEY` stands for a folder elsewhere, and that folder. Sorted.
    pub mounts: &'a [(&'a str, &'a str)],
    pub warnings: Vec<Diagnostic>,
    /// What the root's providers get from its `cloud` or `remote` workspace, besides the root's own `env`.
    pub provider_env: Vec<(String, String)>,
    /// Where Terraform would run, and so where the paths of other roots' states start.
    pub folder: &'a Path,
    /// For `expand`: the parts of a Terragrunt unit that are unknown, and may declare more blocks.
    pub gaps: Vec<Deferred>,
    /// For a Terragrunt unit, whose `folder` need not exist yet.
    pub unit: Option<Arc<UnitRun>>,
    lock_folder: Option<&'a Path>,
}

/// What surrounds one root's loading.
#[derive(Clone, Copy, Default)]
pub(crate) struct Setting<'a> {
    /// Without them, a unit takes for unknown whatever it lacks.
    pub dependencies: Option<&'a dyn Dependencies>,
    /// With one, even `expand` reads the backend.
    pub watch: Option<&'a Watch>,
}

/// One root being loaded.
struct Loading<'l, 'run: 'a, 'a> {
    loader: &'a Loader<'run>,
    root: &'l Root,
    arena: &'l Arena<'a>,
    unit: Option<&'l Unit<'a>>,
    watch: Option<&'a Watch>,
    diagnostics: Vec<Diagnostic>,
}

impl<'l, 'a> Loading<'l, '_, 'a> {
    /// The disk from `folder`, which is where Terraform would run.
    fn files(&self, folder: &'a Path, mounts: &'a [(&'a str, &'a str)]) -> &'a dyn Files {
        let disk = RootFiles::new(self.arena, folder, self.loader.repository.environment.home(), mounts);
        match self.unit {
            Some(unit) => self.arena.alloc(UnitFiles { workdir: unit.workdir, disk: disk.watched(self.watch) }),
            None => self.arena.alloc(disk.watched(self.watch)),
        }
    }

    /// What the root's `TF_CLI_ARGS` variables say. Nothing if they have an error, which is reported.
    fn cli_args(&mut self) -> Cow<'a, TerraformFlags> {
        let flags = self.loader.repository.cli_args_of(self.root);
        flags.map_err(|error| self.diagnostics.push(*error)).unwrap_or_default()
    }

    /// Whether `TF_CLI_ARGS` or a unit's `extra_arguments` give `init` a flag.
    fn has_init_flag(&mut self, is_given: fn(&TerraformFlags) -> bool) -> bool {
        is_given(&self.cli_args()) || self.unit.is_some_and(|unit| is_given(&unit.arguments))
    }

    fn listing(&self) -> &'l Folder {
        self.unit.map_or(&self.root.listing, |unit| &unit.listing)
    }

    /// The text of the file at `path` from the root, which messages call `name`.
    fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>> {
        if let Some(unit) = self.unit {
            return unit.workdir.read_text(path, name);
        }
        let path = self.root.folder.join(path);
        self.watch.into_iter().for_each(|watch| watch.file(&path));
        read_source(&path, name, self.arena.limits())
    }
}

impl<'run> Loader<'run> {
    pub fn new(arenas: &'run Arenas, repository: &'run Repository, inputs: Inputs) -> Self {
        let library = Library::new(arenas, repository, repository.fetcher(inputs.offline));
        let store = Arc::new(Store::new(Arc::clone(&library.fetcher)));
        Self { repository, inputs, library, store, time_limit: None }
    }

    /// Says which roots are about to be loaded, so that their modules can be looked up in parallel.
    pub fn expect(&self, roots: &'run [Root]) {
        self.library.look_ahead.expect(roots);
    }

    /// The run's states, and the credentials that reach them.
    pub fn store(&self) -> &Arc<Store> {
        &self.store
    }

    pub fn repository(&self) -> &'run Repository {
        self.repository
    }

    pub fn fetcher(&self) -> &Arc<Fetcher> {
        &self.library.fetcher
    }

    /// An error for each `--var` that none of `roots` declares. It looks no further than the first root that does.
    pub fn undeclared_flags(&self, roots: &[Root]) -> Vec<Diagnostic> {
        let arenas = self.repository.arenas();
        let cohort = Cohort::new(&arenas);
        let declares = |module: &Module<'_>, name: &str| module.declared.variables.find(name, |it| it.name).is_some();
        // A root that cannot be read might declare it, and has a better error of its own.
        let may_declare = |root: &Root, name: &str| {
            if root.reason == Reason::Terragrunt {
                let arenas = self.repository.arenas();
                let loaded = self.load(&Cohort::new(&arenas), root, None);
                return loaded.ok().is_none_or(|it| !it.gaps.is_empty() || declares(it.tree.module, name));
            }
            let (sources, dialect) = (root.listing.kept_sources(), root.dialect(&root.listing));
            let mentions = |file: &SourceFile<'_>| memmem::find(file.text.as_bytes(), name.as_bytes()).is_some();
            sources.files_in(dialect).ok().is_none_or(|files| files.iter().any(mentions))
                && cohort.modules.lower(dialect, sources).module.is_none_or(|module| declares(module, name))
        };
        let flags = self.repository.cli_args.variables.iter().chain(&self.inputs.variables);
        let undeclared = flags.filter_map(|flag| match flag {
            VariableFlag::Value { name, .. } if !roots.iter().any(|root| may_declare(root, name)) => Some(name),
            _ => None,
        });
        let detail =
            |name| format!("--var sets {name:?}, but none of the chosen roots declares a variable of that name.");
        undeclared.map(|name| Diagnostic::error(Code::ValueForUndeclaredVariable, detail(name))).collect()
    }

    /// Makes no rayon calls, so call it for many roots in parallel. A failure holds the warnings too.
    ///
    /// A Terragrunt unit that is loaded without `dependencies` is not fit to plan.
    pub fn load<'a>(
        &'a self,
        cohort: &Cohort<'a>,
        root: &'a Root,
        dependencies: Option<&'a dyn Dependencies>,
    ) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        self.load_in(cohort, root, Setting { dependencies, watch: None })
    }

    pub(crate) fn load_in<'a>(
        &'a self,
        cohort: &Cohort<'a>,
        root: &'a Root,
        setting: Setting<'a>,
    ) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        match (&root.error, root.reason) {
            (Some(error), _) => Err(vec![error.clone()]),
            (None, Reason::Terragrunt) => UnitLoading { loader: self, cohort, root, setting }.load(),
            (None, _) => self.load_module(cohort, root, None, setting),
        }
    }

    fn load_module<'a>(
        &'a self,
        cohort: &Cohort<'a>,
        root: &'a Root,
        unit: Option<&Unit<'a>>,
        Setting { watch, dependencies }: Setting<'a>,
    ) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let lowering = cohort.lower(root, unit.map_or(&*root.listing, |unit| &unit.listing));
        let diagnostics = lowering.diagnostics.to_vec();
        let Some(module) = lowering.module else { return Err(diagnostics) };
        let arena = cohort.modules.arenas.lend();
        let with_env = unit.map_or(root, |unit| &unit.root);
        let mut loading = Loading { loader: self, root: with_env, arena: &arena, unit, watch, diagnostics };
        let is_planned = dependencies.is_some() && !self.inputs.expand;
        let on_server = if is_planned { loading.workspace_variables(module) } else { None };
        let variables = loading.variables_with(module, on_server.as_ref());
        let (tree, mounts) = loading.tree(module, lowering.pins, variables);
        let backend = if self.inputs.expand && watch.is_none() { None } else { loading.backend(tree, variables) };
        let provider_env = on_server.map(|it| loading.provider_environment(tree, &it.environment)).unwrap_or_default();
        let former_backends = loading.former_backends(tree, backend);
        let workdir = unit.map(|unit| unit.workdir);
        let folder = workdir.map_or(&*root.folder, |workdir| workdir.path);
        let files = loading.files(folder, mounts);
        if tree.dialect() == Dialect::Tofu && !self.inputs.expand {
            loading.refuse_encryption();
        }

        let upgrades = loading.has_init_flag(|flags| flags.upgrade);
        let mut diagnostics = loading.diagnostics;
        diagnostics.sort();
        diagnostics.dedup();
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(diagnostics);
        }
        let lock_folder = workdir.map_or(root.listing.has(LOCK_FILE).then_some(folder), |it| it.lock_folder(&arena));
        let lock_folder = lock_folder.filter(|_| !upgrades);
        let (syntax, warnings, gaps) = (self.library.templates(tree.dialect()), diagnostics, Vec::new());
        Ok(Loaded {
            tree,
            variables,
            backend,
            former_backends,
            files,
            syntax,
            mounts,
            warnings,
            provider_env,
            folder,
            gaps,
            lock_folder,
            unit: None,
        })
    }
}
