//! The calls in flight for one account: how many, and whose.
//!
//! An account is a provider with one environment and one configuration, tags aside, whichever processes serve it.

mod gate;
mod window;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prost::Message;

use self::gate::{Gate, Pass};
use self::window::{ReadId, Window};
use super::{Host, LaunchSpec, RootId};
use crate::key::Key;
use crate::wire::Method;
use crate::wire::messages::DynamicValue;

/// How far tfwave has held back for the accounts of a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throttling {
    /// Reads that took far longer than others of their type, as one does that the provider must repeat.
    pub late_reads: u64,
    /// How often the reads in flight for an account were cut.
    pub slowdowns: u64,
    /// How long calls waited for their turns, summed.
    pub queued: Duration,
}

pub(crate) struct Account {
    calls: Arc<Gate>,
    /// Reads are what providers ask their clouds, so they pass this first. It is as wide as the `window`.
    reads: Arc<Gate>,
    window: Mutex<Window>,
    throttling: Mutex<Throttling>,
}

/// The right to make one call. Its holder must wait for nothing but calls that have theirs.
pub(crate) struct Turn<'a> {
    account: &'a Account,
    /// For a read, its kind and its pass.
    read: Option<(String, Pass)>,
    /// While the window knows of the read.
    watched: Option<ReadId>,
    _pass: Pass,
}

/// How each request to read begins.
#[derive(Message)]
struct Typed {
    #[prost(string, tag = "1")]
    type_name: String,
}

impl Host {
    /// `config` has no tags.
    pub(super) fn account(&self, spec: &LaunchSpec, config: Option<&DynamicValue>) -> Arc<Account> {
        let anywhere = LaunchSpec { folder: None, ..spec.clone() };
        let key = Key::of([anywhere.key().bytes(), config.map_or(&[][..], |config| &config.msgpack)]);
        // A change can take hours, and `apply` has its own limit on those of each root.
        let most_in_flight = if self.limits.is_applying { u32::MAX } else { self.limits.calls_in_flight.get() };
        self.accounts.lock().entry(key).or_insert_with(|| Arc::new(Account::new(most_in_flight as usize))).clone()
    }

    pub(super) fn throttling(&self) -> Throttling {
        let mut total = Throttling::default();
        for account in self.accounts.lock().values() {
            let own = account.throttling.lock();
            total.late_reads += own.late_reads;
            total.slowdowns += own.slowdowns;
            total.queued += own.queued;
        }
        total
    }
}

impl Account {
    fn new(most_in_flight: usize) -> Self {
        Self {
            calls: Gate::new(most_in_flight),
            reads: Gate::new(most_in_flight),
            window: Mutex::new(Window::new(most_in_flight)),
            throttling: Mutex::default(),
        }
    }

    pub async fn turn(&self, root: RootId, method: Method, request: &[u8]) -> Turn<'_> {
        let asked = Instant::now();
        let mut read = None;
        if [Method::REFRESH, Method::READ_DATA, Method::IMPORT].contains(&method) {
            let kind = format!("{} {}", method.name(), Typed::decode(request).unwrap_or_default().type_name);
            read = Some((kind, self.reads.enter(root).await));
        }
        let _pass = self.calls.enter(root).await;
        self.throttling.lock().queued += asked.elapsed();
        Turn { account: self, read, watched: None, _pass }
    }
}

impl Turn<'_> {
    /// Makes the call, and learns from how long it takes.
    pub async fn take<T>(mut self, call: impl Future<Output = T>) -> T {
        let account = self.account;
        self.watched = self.read.as_ref().map(|(kind, _)| account.window.lock().begin(kind.clone(), Instant::now()));
        let reply = call.await;
        if let Some(id) = self.watched.take() {
            let mut window = account.window.lock();
            let before = window.width();
            let newly_late = window.end(id, Instant::now());
            account.reads.resize(window.width());
            let mut throttling = account.throttling.lock();
            throttling.late_reads += newly_late as u64;
            throttling.slowdowns += u64::from(window.width() < before);
        }
        reply
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.watched {
            self.account.window.lock().forget(id);
        }
    }
}
