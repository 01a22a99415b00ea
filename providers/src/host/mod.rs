//! The asynchronous side: processes, and the calls that go to them.

mod account;
mod clock;
mod collector;
mod ephemeral;
mod last_words;
mod ledger;
mod pacer;
mod package;
mod probe;
mod process;
mod slot;
mod start;
mod stop;
mod watchdog;

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell, Semaphore};
use tokio_util::task::TaskTracker;

use self::account::Account;
pub use self::account::Throttling;
pub use self::clock::Clock;
use self::ephemeral::Opened;
use self::ledger::Ledger;
pub(crate) use self::ledger::RootId;
pub(crate) use self::package::Package;
use self::process::Process;
pub(crate) use self::process::next_line;
pub(crate) use self::slot::ProcessSlot;
use self::start::Family;
pub use self::stop::GRACE;
pub(crate) use self::stop::Stop;
use self::watchdog::Watchdog;
use crate::costs::{Cost, Costs, Work};
use crate::key::Key;
use crate::schema::Shelf;
use crate::wire::PluginError;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The budget for the processes' resident memory, in bytes.
    pub memory: u64,
    /// A call that takes longer has hung.
    pub call_time: Duration,
    /// For each account, while planning.
    pub calls_in_flight: NonZero<u32>,
    /// Making changes can open files in ways that planning does not, so each process then runs in its root's own folder.
    pub is_applying: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 4 << 30,
            call_time: Duration::from_secs(20 * 60),
            is_applying: false,
            calls_in_flight: const { NonZero::new(32).unwrap() },
        }
    }
}

/// What the pool has done so far.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub launches: u64,
    /// How often a process was configured again, in place of a launch.
    pub leases: u64,
    pub calls: u64,
    /// Reads of data sources that were answered with the reply to an equal one.
    pub reads_reused: u64,
    /// Schemas that were not in the cache.
    pub schemas_fetched: u64,
    /// The most that was counted against the budget at once, in bytes.
    pub peak_memory: u64,
    pub throttling: Throttling,
    pub costs: Costs,
}

/// How a process is started.
#[derive(Clone)]
pub(crate) struct LaunchSpec {
    pub package: Arc<Package>,
    /// Added to tfwave's own environment.
    pub env: Arc<[(String, String)]>,
    /// `None` for an empty folder, in which any root can use the process.
    pub folder: Option<PathBuf>,
}

impl LaunchSpec {
    pub fn key(&self) -> Key {
        let folder = self.folder.as_ref().map_or(&[][..], |folder| folder.as_os_str().as_encoded_bytes());
        let env = Key::of(self.env.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));
        Key::of([self.package.digest.bytes(), self.package.source.as_bytes(), folder, env.bytes()])
    }
}

/// One root, as its calls see it.
pub(crate) struct Caller {
    pub host: Arc<Host>,
    pub id: RootId,
    clock: Arc<Clock>,
    /// The slots whose process this root brought down. Its other calls there fail without another try.
    wrecked: Mutex<HashMap<Key, PluginError>>,
    /// Its ephemeral resources, in the order of opening. `None` once the root is done.
    opened: Mutex<Option<Vec<Opened>>>,
}

impl Caller {
    pub fn new(host: Arc<Host>, id: RootId, clock: Arc<Clock>) -> Self {
        Self { host, id, clock, wrecked: Mutex::default(), opened: Mutex::new(Some(Vec::new())) }
    }
}

pub(crate) struct Host {
    pub limits: Limits,
    shelf: Shelf,
    digests: Mutex<HashMap<PathBuf, Arc<OnceCell<Key>>>>,
    packages: Mutex<HashMap<(Key, String), Arc<Package>>>,
    accounts: Mutex<HashMap<Key, Arc<Account>>>,
    slots: Mutex<HashMap<Key, Arc<ProcessSlot>>>,
    families: Mutex<HashMap<Key, Arc<Family>>>,
    ledger: Mutex<Ledger<Arc<Process>>>,
    /// Rings when a slot joins the ledger's queue.
    has_queue: Notify,
    /// Starting is all CPU, so more launches at once than cores would only make each one late.
    launching: Semaphore,
    counters: Mutex<Counters>,
    /// The work that must not be cut short: opening and closing ephemeral resources.
    pub chores: TaskTracker,
    processes: TaskTracker,
    pub stop: Stop,
    /// For each path that a read has named, the right to write there.
    pub turns: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
    watchdog: OnceLock<io::Result<Watchdog>>,
}

impl Host {
    pub fn new(limits: Limits, shelf: Shelf) -> Self {
        Self {
            limits,
            shelf,
            digests: Mutex::default(),
            packages: Mutex::default(),
            accounts: Mutex::default(),
            slots: Mutex::default(),
            families: Mutex::default(),
            ledger: Mutex::new(Ledger::new(limits.memory)),
            has_queue: Notify::new(),
            launching: Semaphore::new(std::thread::available_parallelism().map_or(2, |cores| cores.get() + 1)),
            counters: Mutex::default(),
            chores: TaskTracker::new(),
            processes: TaskTracker::new(),
            stop: Stop::default(),
            turns: Mutex::default(),
            watchdog: OnceLock::new(),
        }
    }

    pub fn counters(&self) -> Counters {
        let peak_memory = self.ledger.lock().peak_bytes;
        Counters { peak_memory, throttling: self.throttling(), ..self.counters.lock().clone() }
    }

    pub fn has_process(&self, slot: Key) -> bool {
        self.ledger.lock().process(slot).is_some()
    }

    /// Lets the processes of `roots` be stopped to make room.
    pub fn release(&self, roots: &[RootId]) {
        self.ledger.lock().release(roots);
    }

    pub async fn shut_down(&self) {
        const PATIENCE: Duration = Duration::from_secs(30);
        self.chores.close();
        let _ = tokio::time::timeout(PATIENCE, self.stop.overdue.run_until_cancelled(self.chores.wait())).await;
        self.ledger.lock().clear();
        self.processes.close();
        let _ = tokio::time::timeout(PATIENCE, self.stop.overdue.run_until_cancelled(self.processes.wait())).await;
    }

    fn count(&self, add: impl FnOnce(&mut Counters)) {
        add(&mut self.counters.lock());
    }

    fn charge(&self, source: &str, work: Work, began: Instant) {
        let cost = Cost { count: 1, time: began.elapsed() };
        *self.counters.lock().costs.entry((source.to_owned(), work)).or_default() += cost;
    }

    fn watchdog(&self) -> io::Result<&Watchdog> {
        let started = self.watchdog.get_or_init(Watchdog::start).as_ref();
        started.map_err(|error| io::Error::other(format!("a temporary folder and /bin/sh are needed ({error})")))
    }
}
