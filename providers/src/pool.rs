//! The pool, its cohorts and their roots.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use elsa::sync::FrozenMap;
use tfwave_core::apply::LocalExec;
use tfwave_core::arena::Arenas;
use tfwave_core::diagnostic::Code;
use tfwave_core::provider::{Ending, Plugins, Provider, ProviderError, Reply};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::answers::{Answers, Promise, WaitingRoom};
use crate::host::{Caller, Clock, Counters, Host, Limits, Package};
use crate::key::Key;
use crate::made::MadeFiles;
use crate::plugin::Plugin;
use crate::provisioner::Provisioner;
use crate::redo::Redo;
use crate::schema::{Catalog, SchemaCache};
use crate::sharing::reads::SharedReads;
use crate::wire::PluginError;

/// Gives the executable that one root uses for a source address, or says in full sentences why there is none.
/// It may block while it downloads.
pub type Locate = Arc<dyn Fn(&str) -> Result<PathBuf, String> + Send + Sync>;

/// Makes the root's folder ready for a program that is given these bytes, which may hold paths. It may block.
/// An error is a full sentence.
pub type Prepare = Box<dyn Fn(&[u8]) -> Result<(), String> + Send + Sync>;

/// For the work that blocks: installing providers, and hashing them.
const BLOCKING_THREADS: usize = 8;

pub struct RootSettings {
    /// Absolute.
    pub folder: PathBuf,
    /// Added to tfwave's own environment for the root's providers.
    pub env: Arc<[(String, String)]>,
    pub prepare: Prepare,
    /// Whether `prepare` would put something at an absolute path.
    pub is_unwritten: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    /// Where the files that its data sources make are noted.
    pub made: Arc<MadeFiles>,
    pub locate: Locate,
    pub clock: Arc<Clock>,
}

/// The provider processes of one run. It starts no thread or process until a root needs a plugin.
pub struct Pool<'r> {
    schemas: SchemaCache<'r>,
    roots: AtomicU64,
    reads: Arc<SharedReads>,
    runtime: OnceLock<io::Result<Runtime>>,
    host: Arc<Host>,
}

impl<'r> Pool<'r> {
    /// Schemas are decoded into `arenas`, and kept on disk under `cache`.
    pub fn new(arenas: &'r Arenas, cache: Option<&Path>, limits: Limits) -> Self {
        let schemas = SchemaCache::new(arenas, cache);
        let host = Arc::new(Host::new(limits, schemas.shelf.clone()));
        Self { schemas, roots: AtomicU64::new(0), reads: Arc::default(), runtime: OnceLock::new(), host }
    }

    pub fn cohort(&self) -> Cohort<'_, 'r> {
        Cohort { pool: self, room: Arc::default() }
    }

    pub fn counters(&self) -> Counters {
        Counters { reads_reused: self.reads.reused(), ..self.host.counters() }
    }

    /// Asks every provider and command to wind up, and starts no more. Within [`GRACE`](crate::GRACE) all have answered.
    pub fn stop(&self) {
        self.host.stop.asked.cancel();
    }

    /// Starts the pool's threads now, and not when a root first needs them.
    pub fn start(&self) -> io::Result<()> {
        self.runtime().as_ref().map(drop).map_err(|error| io::Error::other(error.to_string()))
    }

    fn runtime(&self) -> &io::Result<Runtime> {
        self.runtime.get_or_init(|| {
            let build = || {
                let mut builder = Builder::new_multi_thread();
                builder.worker_threads(2).max_blocking_threads(BLOCKING_THREADS).thread_name("providers");
                builder.enable_all().build()
            };
            // Tokio panics if it cannot start a thread.
            let runtime =
                std::panic::catch_unwind(build).map_err(|_| io::Error::other("no thread can be started"))??;
            runtime.spawn(self.host.clone().see_to_stop());
            runtime.spawn(self.host.clone().pace());
            Ok(runtime)
        })
    }
}

impl Drop for Pool<'_> {
    fn drop(&mut self) {
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.block_on(self.host.shut_down());
            // A download that no root waits for any more is not worth waiting for.
            runtime.shutdown_background();
        }
    }
}

/// The roots that one run of the engine plans together.
pub struct Cohort<'p, 'r> {
    pool: &'p Pool<'r>,
    room: Arc<WaitingRoom>,
}

impl<'p, 'r> Cohort<'p, 'r> {
    pub fn root(&self, settings: RootSettings) -> Root<'p, 'r> {
        let id = self.pool.roots.fetch_add(1, Ordering::Relaxed);
        let session = Session {
            pool: self.pool,
            caller: Arc::new(Caller::new(self.pool.host.clone(), id, settings.clock.clone())),
            settings,
            replies: Answers::new(id, self.room.clone()),
            reads: self.pool.reads.clone(),
            redo: Redo::default(),
            done: CancellationToken::new(),
        };
        let packages = Answers::new(id, self.room.clone());
        let commands = Answers::new(id, self.room.clone());
        Root { session: Arc::new(session), room: self.room.clone(), packages, commands, plugins: FrozenMap::new() }
    }

    /// A hash of the content of a provider's `executable`. It is remembered for as long as the file stays as it is.
    pub fn digest(&self, executable: &Path) -> io::Result<String> {
        self.pool.schemas.shelf.digest(executable).map(|digest| digest.to_string())
    }

    /// Returns once any root has stopped waiting. Call it only when every unfinished root waits:
    /// the processes of the others may then be stopped to make room.
    pub fn wait(&self) {
        self.room.wait(|done| self.pool.host.release(done));
    }

    /// Returns once any call has its answer or any command has ended, and at the latest after `patience`.
    pub fn wait_for_any(&self, patience: Duration) {
        self.room.wait_for_any(patience);
    }
}

/// The plugins of one root. Dropping it cancels its calls and closes its ephemeral resources.
pub struct Root<'p, 'r> {
    session: Arc<Session<'p, 'r>>,
    room: Arc<WaitingRoom>,
    packages: Arc<Answers<(Arc<Package>, Arc<Catalog>)>>,
    commands: Arc<Answers<Result<(), String>>>,
    plugins: FrozenMap<String, Box<Plugin<'p, 'r>>>,
}

impl Root<'_, '_> {
    /// The root's folder, once it is ready for a program that is given `texts`.
    pub fn folder_for<'t>(&self, mut texts: impl Iterator<Item = &'t str>) -> Result<&Path, String> {
        let RootSettings { folder, prepare, .. } = &self.session.settings;
        texts.try_for_each(|text| prepare(text.as_bytes()))?;
        Ok(folder)
    }

    /// Starts a provisioner's command, and is called again with the same `id` until it has ended. Each line that
    /// may be shown goes to `show`. An error is in full sentences.
    pub fn provision(
        &self,
        id: [usize; 2],
        exec: &LocalExec<'_>,
        show: impl Fn(&str) + Send + 'static,
    ) -> Poll<Result<(), String>> {
        let start = |promise| {
            let values = exec.environment.iter().map(|&(_, value)| value);
            let texts = [exec.command, exec.working_dir].into_iter().chain(exec.interpreter.iter().copied());
            let folder = self.folder_for(texts.chain(values));
            let provisioner = folder.map(|folder| Provisioner::new(exec, folder, &self.session.settings.env));
            let host = self.session.caller.host.clone();
            let run = async move { provisioner?.run(&host.stop, show).await };
            self.session.spawn(promise, async { Ok(run.await) });
        };
        match self.commands.ask(Key::of([id.map(usize::to_le_bytes).as_flattened()]), true, start) {
            None => Poll::Pending,
            Some(Ok(ended)) => Poll::Ready(ended),
            Some(Err(error)) => Poll::Ready(Err(error.diagnostics.into_iter().map(|said| said.detail).collect())),
        }
    }
}

impl Plugins for Root<'_, '_> {
    fn provider(&self, source: &str) -> Reply<'_, Option<&dyn Provider>> {
        if let Some(plugin) = self.plugins.get(source) {
            return Ok(Some(plugin));
        }
        let session = &self.session;
        let start = |promise| {
            let work = prepare(session.caller.clone(), session.settings.locate.clone(), source.to_owned());
            session.call(promise, work);
        };
        let (package, catalog) =
            self.packages.ask(Key::of([source.as_bytes()]), true, start).ok_or(ProviderError::Pending)??;
        let schemas = session.pool.schemas.adopt(package.digest, &catalog);
        Ok(Some(self.plugins.insert(source.to_owned(), Box::new(Plugin::new(session.clone(), package, schemas)))))
    }

    fn is_waiting(&self) -> bool {
        self.room.is_waiting(self.session.caller.id)
    }

    fn wind_up(&self) -> Ending {
        if self.session.redo.begin() {
            self.session.caller.host.release(&[self.session.caller.id]);
            return Ending::StartOver;
        }
        self.session.let_go();
        Ending::Final
    }
}

async fn prepare(
    caller: Arc<Caller>,
    locate: Locate,
    source: String,
) -> Result<(Arc<Package>, Arc<Catalog>), PluginError> {
    let address = source.clone();
    let located =
        tokio::task::spawn_blocking(move || locate(&address)).await.unwrap_or_else(|error| Err(error.to_string()));
    let executable = located.map_err(|detail| PluginError::new(Code::ProviderIsNotAvailable, detail))?;
    let package = caller.host.package(source, executable).await?;
    let catalog = package.catalog(&caller).await?;
    Ok((package, catalog))
}

/// What all the plugins of one root share.
pub(crate) struct Session<'p, 'r> {
    pool: &'p Pool<'r>,
    pub caller: Arc<Caller>,
    pub settings: RootSettings,
    pub replies: Arc<Answers<Bytes>>,
    pub reads: Arc<SharedReads>,
    pub redo: Redo,
    done: CancellationToken,
}

impl Session<'_, '_> {
    /// Like [`Self::spawn`], for work that waits on a provider, which may ignore a request to stop.
    pub fn call<T: Send + 'static>(
        &self,
        promise: Promise<T>,
        work: impl Future<Output = Result<T, PluginError>> + Send + 'static,
    ) {
        // Each wrapper around a future holds a copy of it, which can overflow the stack.
        let work = Box::pin(work);
        let host = self.caller.host.clone();
        self.spawn(promise, async move { host.stop.unless_overdue(work).await });
    }

    /// Closes the root's ephemeral resources, and lets other roots have its processes.
    fn let_go(&self) {
        let Some(Ok(runtime)) = self.pool.runtime.get() else { return };
        self.pool.host.chores.spawn_on(self.caller.close_all(), runtime.handle());
        self.pool.host.release(&[self.caller.id]);
    }

    /// Runs `work` until it ends or the root is done.
    fn spawn<T: Send + 'static>(
        &self,
        promise: Promise<T>,
        work: impl Future<Output = Result<T, PluginError>> + Send + 'static,
    ) {
        let runtime = match self.pool.runtime() {
            Ok(runtime) => runtime,
            Err(error) => return promise.keep(Err(PluginError::new(Code::ProvidersCannotBeRun, format!("{error}.")))),
        };
        let done = self.done.clone();
        let caller = self.caller.clone();
        runtime.spawn(async move {
            if let Some(answer) = done.run_until_cancelled(work).await {
                promise.keep(answer);
            }
            // The work may have taken a hold just as the root gave up its own.
            if done.is_cancelled() {
                caller.host.release(&[caller.id]);
            }
        });
    }
}

impl Drop for Session<'_, '_> {
    fn drop(&mut self) {
        self.done.cancel();
        self.let_go();
    }
}
