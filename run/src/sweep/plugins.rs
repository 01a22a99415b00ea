//! The provider plugins of a run, a cohort and a root.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::provider::Plugins;
use tfwave_core::state::State;
use tfwave_fetch::{Fetcher, Install, InstalledProvider};
use tfwave_loader::{Loaded, Needed, Root};
use tfwave_providers::{
    CachedPlugins, Clock, Cohort, Counters, Limits, Locate, MadeFiles, Pool, RootSettings, SchemaCache,
};
use tfwave_terragrunt::UnitRun;

use crate::basis::{Basis, Provided, Release};
use crate::error::internal_error;

/// Dropping it ends every provider process.
pub struct RunPlugins<'run> {
    fetcher: Arc<Fetcher>,
    source: Source<Pool<'run>, SchemaCache<'run>>,
}

pub struct CohortPlugins<'p, 'run> {
    fetcher: &'p Arc<Fetcher>,
    source: Source<Cohort<'p, 'run>, &'p SchemaCache<'run>>,
}

enum Source<Live, Cached> {
    Live(Live),
    /// For `expand`, which starts no provider.
    Cached(Cached),
}

pub type RootPlugins<'p> = Box<dyn Plugins + Send + 'p>;

/// The providers of a root that is applied, and where it waits for them.
pub struct Workshop<'c, 'p, 'run> {
    pub plugins: tfwave_providers::Root<'p, 'run>,
    pub cohort: &'c Cohort<'p, 'run>,
}

impl<'run> RunPlugins<'run> {
    pub fn live(arenas: &'run Arenas, fetcher: &Arc<Fetcher>, limits: Limits) -> Self {
        let pool = Pool::new(arenas, fetcher.environment().cache_folder().as_deref(), limits);
        Self { fetcher: fetcher.clone(), source: Source::Live(pool) }
    }

    pub fn cached(arenas: &'run Arenas, fetcher: &Arc<Fetcher>) -> Self {
        let cache = SchemaCache::new(arenas, fetcher.environment().cache_folder().as_deref());
        Self { fetcher: fetcher.clone(), source: Source::Cached(cache) }
    }

    pub fn cohort(&self) -> CohortPlugins<'_, 'run> {
        let source = match &self.source {
            Source::Live(pool) => Source::Live(pool.cohort()),
            Source::Cached(cache) => Source::Cached(cache),
        };
        CohortPlugins { fetcher: &self.fetcher, source }
    }

    /// The pool, unless this is for `expand`.
    pub fn pool(&self) -> Option<&Pool<'run>> {
        if let Source::Live(pool) = &self.source { Some(pool) } else { None }
    }

    pub fn counters(&self) -> Counters {
        self.pool().map(Pool::counters).unwrap_or_default()
    }
}

impl<'p, 'run> CohortPlugins<'p, 'run> {
    /// Nothing is installed or started until the engine asks for it. What it asks for is noted in `log`.
    pub fn root(
        &self,
        root: &Root,
        loaded: &Loaded<'_>,
        state: State<'_>,
        clock: &Arc<Clock>,
        log: &ProviderLog,
    ) -> Result<RootPlugins<'p>, Box<Diagnostic>> {
        match &self.source {
            Source::Live(cohort) => {
                let finder = self.finder(root, needs(loaded, state)?);
                let log = log.clone();
                let made = log.made.clone();
                let locate =
                    Arc::new(move |source: &str| finder.find(source, Install::IfMissing).map(|it| log.note(it)));
                Ok(Box::new(cohort.root(RootSettings { clock: clock.clone(), made, ..settings(root, loaded, locate) })))
            }
            Source::Cached(cache) => {
                // A schema only adds to what `expand` can tell, so whatever stands in its way is no error.
                let needs = if cache.is_empty() { Vec::new() } else { loaded.providers(&[]).unwrap_or_default() };
                let finder = self.finder(root, needs);
                let installed = move |source: &str| Some(finder.find(source, Install::Never).ok()?.executable);
                Ok(Box::new(CachedPlugins::new(cache, installed)))
            }
        }
    }

    /// Installs and hashes what [`Self::root_for_changes`] will ask for. That can take long, and should hold no lock.
    pub fn fetch_ahead(&self, root: &Root, loaded: &Loaded<'_>, basis: &Basis) {
        let finder = self.finder(root, loaded.providers(&[]).unwrap_or_default());
        let log = ProviderLog::default();
        for installed in basis.providers.keys().filter_map(|source| finder.find(source, Install::IfMissing).ok()) {
            log.note(installed);
        }
        self.provided(&log);
    }

    /// The providers of a root that is applied, which must be those of its plan's `basis`.
    pub fn root_for_changes(
        &self,
        root: &Root,
        loaded: &Loaded<'_>,
        state: State<'_>,
        basis: &Basis,
    ) -> Result<Workshop<'_, 'p, 'run>, Box<Diagnostic>> {
        let Source::Live(cohort) = &self.source else { return Err(internal_error().into()) };
        let finder = self.finder(root, needs(loaded, state)?);
        let log = ProviderLog::default();
        let unavailable = |detail| Diagnostic::error(Code::ProviderIsNotAvailable, detail);
        for source in basis.providers.keys() {
            log.note(finder.find(source, Install::IfMissing).map_err(unavailable)?);
        }
        basis.check_providers(&self.provided(&log).releases)?;
        if let Some(unit) = UnitRun::of(loaded) {
            unit.stage.fill().map_err(|detail| Diagnostic::error(Code::WorkingFolderCannotBePrepared, detail))?;
        }
        let locate = Arc::new(move |source: &str| Ok(finder.find(source, Install::IfMissing)?.executable));
        Ok(Workshop { plugins: cohort.root(settings(root, loaded, locate)), cohort })
    }

    pub fn provided(&self, log: &ProviderLog) -> Provided {
        let Source::Live(cohort) = &self.source else { return Provided::default() };
        let release = |installed: &InstalledProvider| {
            // One that cannot be read has failed its root, or fails to match.
            let digest = cohort.digest(&installed.executable).unwrap_or_default();
            (installed.source.clone(), Release { version: installed.version.to_string(), digest })
        };
        let releases = log.used.lock().unwrap_or_else(PoisonError::into_inner).iter().map(release).collect();
        Provided { releases, made: log.made.list() }
    }

    fn finder(&self, root: &Root, needs: Vec<Needed>) -> Finder {
        Finder { fetcher: self.fetcher.clone(), folder: root.folder.clone(), needs }
    }

    /// Returns once a root has stopped waiting for its plugins.
    pub fn wait(&self) {
        if let Source::Live(cohort) = &self.source {
            cohort.wait();
        }
    }
}

/// Finds the providers that one root needs.
struct Finder {
    fetcher: Arc<Fetcher>,
    folder: PathBuf,
    needs: Vec<Needed>,
}

impl Finder {
    fn find(&self, source: &str, install: Install) -> Result<InstalledProvider, String> {
        let needed = self.needs.iter().find(|needed| needed.source == source);
        let needed = needed.ok_or_else(|| format!("No module of this root requires {source}."))?;
        self.fetcher.provider(&needed.request(&self.folder), install).map_err(|error| error.to_string())
    }
}

/// The providers that one root has used, and the files that they have made.
#[derive(Clone, Default)]
pub struct ProviderLog {
    used: Arc<Mutex<Vec<InstalledProvider>>>,
    made: Arc<MadeFiles>,
}

impl ProviderLog {
    /// Returns the executable.
    fn note(&self, installed: InstalledProvider) -> PathBuf {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).push(installed.clone());
        installed.executable
    }
}

fn needs(loaded: &Loaded<'_>, state: State<'_>) -> Result<Vec<Needed>, Box<Diagnostic>> {
    let mut in_state: Vec<_> = state.objects.iter().map(|object| object.provider.source).collect();
    in_state.dedup();
    loaded.providers(&in_state)
}

fn settings(root: &Root, loaded: &Loaded<'_>, locate: Locate) -> RootSettings {
    let folder = loaded.folder.to_owned();
    let unit = UnitRun::of(loaded);
    let root = unit.as_ref().map_or(root, |unit| &unit.root);
    let stage = unit.as_ref().map(|unit| Arc::clone(&unit.stage));
    let unwritten = stage.clone();
    let install = loaded.installer(folder.clone());
    let prepare = Box::new(move |bytes: &[u8]| {
        if let Some(stage) = &stage {
            stage.fill()?;
        }
        install(bytes)
    });
    RootSettings {
        folder,
        env: loaded.provider_env.iter().chain(&root.env).cloned().collect(),
        prepare,
        is_unwritten: Box::new(move |path| unwritten.as_ref().is_some_and(|stage| stage.would_put(path))),
        locate,
        made: Arc::default(),
        clock: Arc::default(),
    }
}
