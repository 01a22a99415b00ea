//! Turning a root into what the engine needs.

mod backend;
mod constants;
mod documents;
mod encryption;
mod files;
mod installed;
mod library;
mod look_ahead;
mod recorded_backend;
mod repository;
mod requirements;
mod templates;
mod tree;
mod variables;
mod versions;
mod workspace_environment;
mod workspace_variables;
mod wrapper;

use std::any::Any;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use backend::OwnBackend;
pub use documents::Documents;
pub use files::RootFiles;
pub use library::Lowering;
use library::{Library, Lowerings};
use memchr::memmem;
use recorded_backend::RecordedBackend;
pub use repository::Repository;
use requirements::LockFile;
pub use requirements::Needed;
pub use templates::Templates;
use tfwave_backends::{Encryption, Store};
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::host::{Files, Syntax};
use tfwave_core::id::Table;
use tfwave_core::ir::{Dialect, Module, ModuleTree, SourceFile, VariableId};
use tfwave_core::job::Given;
use tfwave_core::outcome::Deferred;
use tfwave_core::value::Value;
use tfwave_fetch::Fetcher;
use tfwave_fetch::module::{Fetched, Source};
use tfwave_fetch::version::Constraints;
pub use tree::RemoteCall;
pub use wrapper::{Dependencies, Generator, Handover, LoadRequest, ModuleFiles, WrappedRoot, WrappedRoots, Wrapper};

use crate::disk::{Folder, LOCK_FILE, Watch};
use crate::root::Root;
use crate::terraform_flags::{TerraformFlags, VariableFlag};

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
    pub documents: Documents<'a>,
}

impl<'a> Cohort<'a> {
    pub fn new(arenas: &'a Arenas) -> Self {
        Self { modules: Lowerings::new(arenas), documents: Documents::new(arenas) }
    }

    pub fn arenas(&self) -> &'a Arenas {
        self.modules.arenas
    }

    /// The module of `root`, whose files are those of `listing`.
    pub fn lower(&self, root: &Root, listing: &Folder) -> Lowering<'a> {
        let lowering = self.modules.lower(root.dialect(listing), &listing.sources());
        let has_tofus_block = || encryption::has_encryption_block(&self.arenas().lend(), listing);
        if lowering.module.is_none() && root.learn_is_tofus(listing, has_tofus_block) {
            return self.lower(root, listing);
        }
        lowering
    }
}

pub struct Loaded<'a> {
    pub tree: &'a ModuleTree<'a>,
    pub variables: Table<'a, VariableId, Option<Given<'a>>>,
    /// The type (`cloud` for a `cloud` block) and an object of settings. `None` without a block, and for `expand`.
    pub backend: Option<(&'a str, Value<'a>)>,
    /// The backends that the root had before. If one holds objects and `backend` holds none, they were left behind.
    pub former_backends: Vec<(&'a str, Value<'a>)>,
    /// OpenTofu's state encryption. Only for a root that is loaded with its dependencies, and not in `expand`.
    pub encryption: Option<Arc<Encryption>>,
    pub files: &'a dyn Files,
    pub syntax: &'a dyn Syntax,
    /// Each `KEY` for which `.terraform/modules/KEY` stands for a folder elsewhere, and that folder. Sorted.
    pub mounts: &'a [(&'a str, &'a str)],
    pub warnings: Vec<Diagnostic>,
    /// What the root's providers get from its `cloud` or `remote` workspace, besides the root's own `env`.
    pub provider_env: Vec<(String, String)>,
    /// Where Terraform would run, and so where the paths of other roots' states start.
    pub folder: &'a Path,
    /// For `expand`: the parts of a wrapped root that are unknown, and may declare more blocks.
    pub gaps: Vec<Deferred>,
    /// What the wrapper of a wrapped root needs while the root is run. Its `folder` need not exist yet.
    pub wrapped: Option<Arc<dyn Any + Send + Sync>>,
    lock_file: Option<LockFile<'a>>,
    remote_calls: &'a [RemoteCall<'a>],
}

impl<'a> Loaded<'a> {
    /// The call that the names in `key`, joined with dots, lead to, unless its source is a local path.
    pub fn remote_call(&self, key: &str) -> Option<RemoteCall<'a>> {
        self.remote_calls.binary_search_by_key(&key, |call| call.key).ok().map(|at| self.remote_calls[at])
    }
}

/// What surrounds one root's loading.
#[derive(Clone, Copy, Default)]
pub struct LoadOptions<'a> {
    /// Without them, a wrapped root takes for unknown whatever it lacks.
    pub dependencies: Option<&'a dyn Dependencies>,
    /// With one, even `expand` reads the backend.
    pub watch: Option<&'a Watch>,
    /// The root is compared with another revision, so its backend is taken as written, whatever `init` recorded.
    pub is_compared: bool,
}

/// One root being loaded.
struct Loading<'l, 'run: 'a, 'a> {
    loader: &'a Loader<'run>,
    root: &'l Root,
    arena: &'l Arena<'a>,
    handover: Option<&'l dyn Handover<'a>>,
    watch: Option<&'a Watch>,
    recorded_backend: OnceCell<Option<RecordedBackend<'a>>>,
    diagnostics: Vec<Diagnostic>,
}

impl<'l, 'run, 'a> Loading<'l, 'run, 'a> {
    fn new(
        loader: &'a Loader<'run>,
        arena: &'l Arena<'a>,
        root: &'l Root,
        handover: Option<&'l dyn Handover<'a>>,
    ) -> Self {
        let root = handover.map_or(root, Handover::root);
        Self { loader, root, arena, handover, watch: None, recorded_backend: OnceCell::new(), diagnostics: Vec::new() }
    }

    /// The disk from `folder`, which is where Terraform would run.
    fn files(&self, folder: &'a Path, mounts: &'a [(&'a str, &'a str)]) -> &'a dyn Files {
        let disk = RootFiles::new(self.arena, self.loader.repository, folder, mounts).watched(self.watch);
        match self.handover {
            Some(handover) => handover.files(self.arena, disk),
            None => self.arena.alloc(disk),
        }
    }

    /// What the root's `TF_CLI_ARGS` variables say. Nothing if they have an error, which is reported.
    fn cli_args(&mut self) -> Cow<'a, TerraformFlags> {
        let flags = self.loader.repository.cli_args_of(self.root);
        flags.map_err(|error| self.diagnostics.push(*error)).unwrap_or_default()
    }

    /// Whether `TF_CLI_ARGS` or the root's wrapper gives `init` a flag.
    fn has_init_flag(&mut self, is_given: fn(&TerraformFlags) -> bool) -> bool {
        is_given(&self.cli_args()) || self.handover.is_some_and(|handover| is_given(handover.flags()))
    }

    fn listing(&self) -> &'l Folder {
        self.handover.map_or(&self.root.listing, Handover::listing)
    }

    /// The text of the file at `path` from the root, which messages call `name`.
    fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>> {
        if let Some(handover) = self.handover {
            return handover.read_text(path, name);
        }
        let path = self.root.folder.join(path);
        if let Some(watch) = self.watch {
            watch.file(&path);
        }
        self.loader.repository.disk.read_source(&path, name, self.arena.limits())
    }
}

impl<'run> Loader<'run> {
    pub fn new(arenas: &'run Arenas, repository: &'run Repository, inputs: Inputs) -> Self {
        let library = Library::new(arenas, repository, repository.fetcher(inputs.offline));
        let store = Arc::new(Store::new(Arc::clone(&library.fetcher)).with_keys(Arc::clone(&repository.keys)));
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

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub fn templates(&self, dialect: Dialect) -> &Templates<'run> {
        self.library.templates(dialect)
    }

    /// For the documents that are better kept for a run than for a cohort.
    pub fn documents(&self) -> &Documents<'run> {
        &self.library.documents
    }

    pub fn fetch(&self, dialect: Dialect, wanted: &(Source, Constraints)) -> tfwave_fetch::Result<Arc<Fetched>> {
        self.library.fetch(dialect, wanted)
    }

    /// An error for each `--var` that none of `roots` declares. It looks no further than the first root that does.
    pub fn undeclared_flags(&self, roots: &[Root]) -> Vec<Diagnostic> {
        let arenas = self.repository.arenas();
        let cohort = Cohort::new(&arenas);
        let declares = |module: &Module<'_>, name: &str| module.declared.variables.find(name, |it| it.name).is_some();
        // A root that cannot be read might declare it, and has a better error of its own.
        let may_declare = |root: &Root, name: &str| {
            if root.is_wrapped() {
                let arenas = self.repository.arenas();
                let loaded = self.load(&Cohort::new(&arenas), root, None);
                return loaded.ok().is_none_or(|it| !it.gaps.is_empty() || declares(it.tree.module, name));
            }
            let sources = root.listing.kept_sources();
            let dialect = root.dialect(&root.listing);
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
    /// A wrapped root that is loaded without `dependencies` is not fit to plan.
    pub fn load<'a>(
        &'a self,
        cohort: &Cohort<'a>,
        root: &'a Root,
        dependencies: Option<&'a dyn Dependencies>,
    ) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        self.load_with(cohort, root, LoadOptions { dependencies, ..LoadOptions::default() })
    }

    pub fn load_with<'a>(
        &'a self,
        cohort: &Cohort<'a>,
        root: &'a Root,
        options: LoadOptions<'a>,
    ) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let request = LoadRequest { loader: self, cohort, root, options };
        match (&root.error, self.repository.wrapper_of(root)) {
            (Some(error), _) => Err(vec![error.clone()]),
            (None, Some(wrapper)) => wrapper.load(request),
            (None, None) => request.load_module(None),
        }
    }
}

impl<'a> LoadRequest<'_, '_, 'a> {
    /// The values that a `handover` gives the variables of `module`, or the first error among them.
    pub fn variables(
        &self,
        handover: &dyn Handover<'a>,
        module: &'a Module<'a>,
    ) -> Result<Table<'a, VariableId, Option<Given<'a>>>, Box<Diagnostic>> {
        let arena = self.cohort.arenas().lend();
        let mut loading = Loading::new(self.loader, &arena, self.root, Some(handover));
        let variables = loading.variables(module);
        loading.diagnostics.into_iter().find(Diagnostic::is_error).map_or(Ok(variables), |error| Err(error.into()))
    }

    /// Loads the root's module: the one in its folder, or the one that a wrapper hands over.
    pub fn load_module(&self, handover: Option<&dyn Handover<'a>>) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        let Self { loader, cohort, root, options: LoadOptions { watch, dependencies, is_compared } } = *self;
        let lowering = cohort.lower(root, handover.map_or(&root.listing, Handover::listing));
        let diagnostics = lowering.diagnostics.to_vec();
        let Some(module) = lowering.module else { return Err(diagnostics) };
        let arena = cohort.arenas().lend();
        let mut loading = Loading { watch, diagnostics, ..Loading::new(loader, &arena, root, handover) };
        if is_compared {
            loading.recorded_backend = OnceCell::from(None);
        }
        let is_planned = dependencies.is_some() && !loader.inputs.expand;
        let on_server = if is_planned { loading.workspace_variables(module) } else { None };
        let variables = loading.variables_with(module, on_server.as_ref());
        let tree::Modules { tree, mounts, remote_calls } = loading.tree(module, lowering.pins, variables);
        let backend = if loader.inputs.expand && watch.is_none() { None } else { loading.backend(tree, variables) };
        let provider_env = on_server.map(|it| loading.provider_environment(tree, &it.environment)).unwrap_or_default();
        let former_backends = loading.former_backends(tree, backend);
        let folder = handover.map_or(&*root.folder, Handover::folder);
        let files = loading.files(folder, mounts);
        let encryption = if is_planned { loading.encryption(module, variables) } else { None };

        let upgrades = loading.has_init_flag(|flags| flags.upgrade);
        let mut diagnostics = loading.diagnostics;
        diagnostics.sort();
        diagnostics.dedup();
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(diagnostics);
        }
        let lock_folder = handover.map_or(root.listing.has(LOCK_FILE).then_some(folder), |it| it.lock_folder(&arena));
        let lock_file =
            lock_folder.filter(|_| !upgrades).map(|folder| LockFile { disk: &loader.repository.disk, folder });
        Ok(Loaded {
            tree,
            variables,
            backend,
            former_backends,
            encryption,
            files,
            syntax: loader.library.templates(tree.dialect()),
            mounts,
            warnings: diagnostics,
            provider_env,
            folder,
            gaps: Vec::new(),
            lock_file,
            remote_calls,
            wrapped: None,
        })
    }
}
