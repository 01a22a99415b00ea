//! Fetches each state once a run, however many roots read it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tfwave_core::address::InstanceAddress;
use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::EvalError;
use tfwave_core::host::RemoteStates;
use tfwave_core::ir::Dialect;
use tfwave_core::state::State;
use tfwave_core::value::Value;
use tfwave_fetch::http::{Deadline, Retrier, Stopwatch};
use tfwave_fetch::{Fetcher, Tool};

use crate::access::RootEnv;
use crate::address::{Locator, StateAddress};
use crate::arguments::Arguments;
use crate::backend::cloud::{Hosted, WorkspaceVariable, named_workspace};
use crate::backend::{Backend, BackendType, Config, Location, Shared, Workspace};
use crate::encryption::{Encryption, KeyCache, Methods};
use crate::error::Error;
use crate::format::{self, Outputs};
use crate::intake::{Intake, Traffic};

/// The states of one run.
///
/// A state's own root wants all of it, once; any number of other roots want its outputs. So the outputs stay for
/// the whole run, and the rest is held only from another root's read until its own root takes it.
pub struct Store {
    fetcher: Arc<Fetcher>,
    locator: Locator,
    shared: Shared,
    retrier: Retrier,
    intake: Intake,
    keys: Arc<KeyCache>,
    /// A root must not see what only another root's key could decrypt.
    cache: Mutex<HashMap<(Location, Methods), SharedCached>>,
}

type SharedCached = Arc<Mutex<Cached>>;

#[derive(Default)]
enum Cached {
    #[default]
    Unread,
    Absent,
    Failed(Error),
    /// In a format of which only the outputs can be read. The error is for its own root.
    Legacy(Arc<Outputs>, Error),
    Read {
        outputs: Arc<Outputs>,
        unclaimed: Option<Vec<u8>>,
    },
}

impl Store {
    /// `fetcher` knows the process's environment, and the tokens and services of Terraform's hosts.
    pub fn new(fetcher: Arc<Fetcher>) -> Self {
        let locator = Locator::new(fetcher.environment().clone());
        Self {
            fetcher,
            locator,
            shared: Shared::default(),
            retrier: Retrier::default(),
            intake: Intake::default(),
            keys: Arc::default(),
            cache: Mutex::default(),
        }
    }

    /// Shares the keys of encrypted states with other stores.
    pub fn with_keys(self, keys: Arc<KeyCache>) -> Self {
        Self { keys, ..self }
    }

    /// The store as a root in `folder` sees it. `env` overrides the process's environment.
    pub fn root<'s>(&'s self, folder: &'s Path, env: &'s [(String, String)]) -> RootStates<'s> {
        RootStates {
            store: self,
            folder,
            overrides: env,
            dialect: None,
            encryption: None,
            methods: Methods::NONE,
            time_limit: None,
            deadline: None,
            wants_fresh_credentials: false,
        }
    }

    pub fn traffic(&self) -> Traffic {
        self.intake.traffic()
    }

    /// Fetches and decrypts a state for `root`, and keeps its room in memory until `decode` is done with it.
    fn fetch<T>(
        &self,
        root: &RootStates<'_>,
        location: &Location,
        decode: impl FnOnce(Result<Option<Vec<u8>>, Error>) -> T,
    ) -> T {
        let room = location.is_on_server().then(|| self.intake.room());
        let fetched = location.fetch();
        if let (Some(room), Ok(bytes)) = (&room, &fetched) {
            room.count_read(bytes.as_ref().map_or(0, Vec::len));
        }
        let open = |bytes| root.methods.open(root, bytes).map(|opened| opened.bytes);
        decode(fetched.and_then(|bytes| bytes.map(open).transpose()))
    }

    fn entry(&self, root: &RootStates<'_>, location: &Location) -> SharedCached {
        Arc::clone(self.cache.lock().entry((location.clone(), root.methods.clone())).or_default())
    }

    fn state<'a>(
        &self,
        arena: &Arena<'a>,
        root: &RootStates<'_>,
        location: &Location,
    ) -> Result<Option<State<'a>>, Error> {
        let cached = self.entry(root, location);
        let mut cached = cached.lock();
        let held = match &mut *cached {
            Cached::Unread => None,
            Cached::Absent => return Ok(None),
            Cached::Failed(error) | Cached::Legacy(_, error) => return Err(error.clone()),
            Cached::Read { unclaimed, .. } => unclaimed.take(),
        };
        match held {
            Some(bytes) => cached.fill(arena, Ok(Some(bytes)), false),
            None => self.fetch(root, location, |fetched| cached.fill(arena, fetched, false)),
        }
    }

    fn outputs(&self, root: &RootStates<'_>, location: &Location) -> Result<Option<Arc<Outputs>>, Error> {
        let cached = self.entry(root, location);
        let mut cached = cached.lock();
        if matches!(*cached, Cached::Unread) {
            // All of it is decoded, as Terraform takes no outputs from a damaged state either.
            let filled =
                self.fetch(root, location, |fetched| cached.fill(&Arenas::default().lend(), fetched, true).map(drop));
            if matches!(*cached, Cached::Unread) {
                filled?;
            }
        }
        match &*cached {
            Cached::Unread | Cached::Absent => Ok(None),
            Cached::Failed(error) => Err(error.clone()),
            Cached::Read { outputs, .. } | Cached::Legacy(outputs, _) => Ok(Some(Arc::clone(outputs))),
        }
    }
}

impl Cached {
    /// Decodes what was fetched and remembers the outcome, unless that is an error which may pass.
    fn fill<'a>(
        &mut self,
        arena: &Arena<'a>,
        fetched: Result<Option<Vec<u8>>, Error>,
        hold: bool,
    ) -> Result<Option<State<'a>>, Error> {
        let fetched = fetched.inspect_err(|error| {
            if !error.is_transient() {
                *self = Cached::Failed(error.clone());
            }
        });
        let Some(bytes) = fetched? else {
            *self = Cached::Absent;
            return Ok(None);
        };
        let (state, outputs) = format::decode(arena, &bytes).inspect_err(|error| {
            *self = match format::legacy_outputs(&bytes) {
                Some(outputs) => Cached::Legacy(Arc::new(outputs), error.clone()),
                None => Cached::Failed(error.clone()),
            };
        })?;
        *self = Cached::Read { outputs: Arc::new(outputs), unclaimed: hold.then_some(bytes) };
        Ok(Some(state))
    }
}

/// The [`Store`] as one root sees it: relative paths start at its folder, and its environment applies.
#[derive(Clone, Copy)]
pub struct RootStates<'s> {
    store: &'s Store,
    folder: &'s Path,
    /// The root's own variables.
    overrides: &'s [(String, String)],
    /// Without one, the arguments of either tool are accepted.
    dialect: Option<Dialect>,
    encryption: Option<&'s Encryption>,
    /// Those of `encryption` that hold for the state that is being read.
    methods: &'s Methods,
    time_limit: Option<Duration>,
    /// When the read under way must end.
    deadline: Option<Deadline>,
    wants_fresh_credentials: bool,
}

impl<'s> RootStates<'s> {
    /// Decrypts and encrypts as OpenTofu would with these settings.
    pub fn with_encryption(self, encryption: Option<&'s Encryption>) -> Self {
        Self { encryption, methods: encryption.map_or(Methods::NONE, |it| &it.state), ..self }
    }

    /// The store as the root's `terraform_remote_state` at `reader` sees it.
    pub fn for_reader(self, reader: InstanceAddress<'_>) -> Self {
        Self { methods: self.encryption.map_or(Methods::NONE, |it| it.for_reader(reader)), ..self }
    }

    /// Gives up on each read from a server after `time_limit`, retries included.
    pub fn within(self, time_limit: Option<Duration>) -> Self {
        Self { time_limit, ..self }
    }

    /// Takes tokens from that tool's settings and, for Terraform, refuses the arguments that only OpenTofu has.
    pub fn in_dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// The root's own state, or `None` if it is missing or has no bytes. Blocks until it has been fetched.
    ///
    /// `backend` is the label of the `backend` block, or `cloud`. `config` is an object of its arguments, in which
    /// a nested block is an object or a tuple of one.
    pub fn read<'a>(
        &self,
        arena: &Arena<'a>,
        backend: &str,
        config: Value<'_>,
        workspace: &str,
    ) -> Result<Option<State<'a>>, Error> {
        self.with_location(backend, config, workspace, |location| self.store.state(arena, self, location))
    }

    /// Where [`Self::read`] looks.
    pub fn address(&self, backend: &str, config: Value<'_>, workspace: &str) -> StateAddress {
        self.store.locator.address(self.folder, self.overrides, backend, config, Some(workspace))
    }

    /// The workspace to use when the user names none, if the backend's configuration selects one.
    pub fn workspace(&self, backend: &str, config: Value<'_>) -> Option<String> {
        let arguments = Arguments::new(backend, config).ok().filter(|_| backend == "cloud")?;
        named_workspace(arguments).ok()?
    }

    /// The variables that a `cloud` or `remote` workspace gives its runs: of each kind and name, the one that prevails.
    ///
    /// `None` for any other backend, and if runs are local, since those take none.
    pub fn variables(
        &self,
        backend: &str,
        config: Value<'_>,
        workspace: &str,
    ) -> Result<Option<Vec<WorkspaceVariable>>, Error> {
        BackendType::named(backend)?;
        if !Hosted::NAMES.contains(&backend) || self.env().var("TF_FORCE_LOCAL_BACKEND").is_some() {
            return Ok(None);
        }
        self.asking(backend, config, workspace, |config| {
            let hosted = Hosted::open(config, self.fetcher())?;
            hosted.variables(config).map_err(|error| error.at(&hosted))
        })
    }

    /// Finds a state and reads it. Both can take requests, so both are repeated after a fault that may pass.
    pub(crate) fn with_location<T>(
        &self,
        backend: &str,
        config: Value<'_>,
        workspace: &str,
        read: impl Fn(&Location) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.asking(backend, config, workspace, |config| {
            let location = (BackendType::named(backend)?.open)(config, self.fetcher())?;
            read(&location).map_err(|error| error.at(&location))
        })
    }

    /// Repeats `ask` as the backend's settings say, and counts the time that it takes.
    fn asking<T>(
        &self,
        backend: &str,
        config: Value<'_>,
        workspace: &str,
        ask: impl Fn(&Config<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let stopwatch = BackendType::named(backend)?.is_on_server.then(Stopwatch::start);
        let answer =
            self.reading(self.retries(backend, config)?, |timed| ask(&timed.config(backend, config, workspace)?));
        if let Some(stopwatch) = stopwatch {
            self.store.intake.count_time(stopwatch);
        }
        answer
    }

    /// Repeats `read` after an error that may pass. It is given a view of the store that has the deadline.
    pub(crate) fn reading<T>(
        &self,
        retries: Option<u32>,
        mut read: impl FnMut(&Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let timed = Self { deadline: self.time_limit.map(Deadline::after), ..*self };
        self.store.retrier.run(timed.deadline, retries, || read(&timed))
    }

    /// What a backend is given for this root.
    pub(crate) fn config<'c>(
        &'c self,
        backend: &'c str,
        config: Value<'c>,
        workspace: &'c str,
    ) -> Result<Config<'c>, Error> {
        let arguments = Arguments::new(backend, config)?;
        match BackendType::named(backend)?.tofu_arguments.split_whitespace().find(|name| arguments.has(name)) {
            Some(name) if self.dialect == Some(Dialect::Terraform) => {
                let problem =
                    "is OpenTofu's alone, and this root is taken for Terraform's. Set its `engine` in tfwave.toml";
                Err(arguments.invalid(name, problem))
            }
            _ => Ok(Config { workspace: Workspace::new(Some(workspace)), ..self.config_of(backend, arguments) }),
        }
    }

    /// The same for the default workspace, and arguments that need no check.
    pub(crate) fn config_of<'c>(&'c self, backend: &'c str, arguments: Arguments<'c>) -> Config<'c> {
        Config { backend, arguments, workspace: Workspace::Default, env: self.env(), shared: &self.store.shared }
    }

    /// How often the backend's settings say to repeat a request.
    pub(crate) fn retries(&self, backend: &str, config: Value<'_>) -> Result<Option<u32>, Error> {
        (BackendType::named(backend)?.retries)(&self.config_of(backend, Arguments::new(backend, config)?))
    }

    pub(crate) fn with_fresh_credentials(self, wants_fresh_credentials: bool) -> Self {
        Self { wants_fresh_credentials, ..self }
    }

    pub(crate) fn methods(&self) -> &'s Methods {
        self.methods
    }

    pub(crate) fn keys(&self) -> &KeyCache {
        &self.store.keys
    }

    pub(crate) fn fetcher(&self) -> &Fetcher {
        self.store.fetcher.of(if self.dialect == Some(Dialect::Tofu) { Tool::Tofu } else { Tool::Terraform })
    }

    pub(crate) fn env(&self) -> RootEnv {
        let mut env = self.store.locator.env(self.folder, self.overrides);
        env.deadline = self.deadline;
        env.wants_fresh_credentials = self.wants_fresh_credentials;
        env
    }

    /// Has every state fetched anew, since one has been written.
    pub(crate) fn forget_all(&self) {
        self.store.cache.lock().clear();
    }
}

impl RemoteStates for RootStates<'_> {
    fn outputs_for<'a>(
        &self,
        arena: &Arena<'a>,
        reader: InstanceAddress<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        self.for_reader(reader).outputs(arena, backend, config, workspace)
    }

    fn outputs<'a>(
        &self,
        arena: &Arena<'a>,
        backend: &str,
        config: Value<'a>,
        workspace: &str,
    ) -> Result<Option<Value<'a>>, EvalError> {
        let (outputs, is_created_on_reading) = self.with_location(backend, config, workspace, |location| {
            Ok((self.store.outputs(self, location)?, location.is_created_on_reading()))
        })?;
        let Some(outputs) = outputs else {
            return Ok(is_created_on_reading.then_some(Value::EMPTY_OBJECT));
        };
        let mut entries: Vec<_> = outputs.decode(arena)?.iter().map(|output| (output.name, output.value)).collect();
        Ok(Some(arena.object_from(&mut entries)))
    }
}
