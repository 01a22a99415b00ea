//! Decides which processes may run within the memory budget.
//!
//! A root *holds* each slot that it has called, until it is done, and a held process is normally left alone.
//! When every root that holds a process is itself queued for another, none can finish. Then the oldest takes an idle
//! process from the rest or, failing that, goes over the budget. So the pool cannot deadlock.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use tokio::sync::oneshot;

use crate::key::Key;

/// Each takes four file descriptors, of which some systems allow only 256.
const MAX_PROCESSES: usize = 40;

/// Roots are numbered in the order of their admission.
pub type RootId = u64;

pub trait Resident {
    fn resident_bytes(&self) -> Option<u64>;
}

/// What the ledger must know about a slot.
#[derive(Clone, Copy)]
pub struct Terms {
    pub key: Key,
    pub estimate: u64,
    /// The slot whose process, which is not configured yet, would do for this one.
    pub donor: Option<Key>,
    /// Whether later roots may well want the same process.
    pub is_shared: bool,
}

/// A call in flight ends by itself. An open ephemeral resource keeps its process until its root is dropped.
#[derive(Clone, Copy)]
pub enum Use {
    Call,
    Lease,
}

enum State<P> {
    Off,
    /// Is sent leave to launch, or a donor's process.
    Queued(oneshot::Sender<Option<P>>),
    Starting,
    Running(P),
}

struct Entry<P> {
    terms: Terms,
    state: State<P>,
    holders: BTreeSet<RootId>,
    calls: u32,
    leases: u32,
    bytes: u64,
    last_used: u64,
}

impl<P> Entry<P> {
    fn takes_memory(&self) -> bool {
        matches!(self.state, State::Starting | State::Running(_))
    }

    fn is_idle(&self) -> bool {
        matches!(self.state, State::Running(_)) && self.calls == 0 && self.leases == 0
    }

    fn is_queued(&self) -> bool {
        matches!(self.state, State::Queued(_))
    }

    fn uses(&mut self, kind: Use) -> &mut u32 {
        match kind {
            Use::Call => &mut self.calls,
            Use::Lease => &mut self.leases,
        }
    }
}

/// Dropping a `P` ends its process.
pub struct Ledger<P> {
    budget: u64,
    entries: HashMap<Key, Entry<P>>,
    clock: u64,
    pub peak_bytes: u64,
}

impl<P: Resident> Ledger<P> {
    pub fn new(budget: u64) -> Self {
        Self { budget, entries: HashMap::new(), clock: 0, peak_bytes: 0 }
    }

    pub fn enter(&mut self, terms: Terms, root: RootId, kind: Use) {
        let entry = self.entries.entry(terms.key).or_insert_with(|| Entry {
            terms,
            state: State::Off,
            holders: BTreeSet::new(),
            calls: 0,
            leases: 0,
            bytes: 0,
            last_used: 0,
        });
        *entry.uses(kind) += 1;
        if entry.holders.insert(root) && entry.is_queued() {
            self.settle();
        }
    }

    pub fn leave(&mut self, key: Key, kind: Use) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        *entry.uses(kind) -= 1;
        self.clock += 1;
        entry.last_used = self.clock;
        if entry.calls == 0 {
            if !matches!(entry.state, State::Running(_)) {
                entry.state = State::Off;
            }
            self.settle();
        }
    }

    /// Ends the holds of `roots`. One that calls again holds again.
    pub fn release(&mut self, roots: &[RootId]) {
        for entry in self.entries.values_mut() {
            entry.holders.retain(|holder| !roots.contains(holder));
        }
        self.settle();
    }

    pub fn process(&self, key: Key) -> Option<&P> {
        if let State::Running(process) = &self.entries.get(&key)?.state { Some(process) } else { None }
    }

    /// The running processes that `is_wanted` picks by their number of calls.
    pub fn processes(&self, is_wanted: impl Fn(u32) -> bool) -> Vec<P>
    where
        P: Clone,
    {
        let wanted = self.entries.iter().filter(|(_, entry)| is_wanted(entry.calls));
        wanted.filter_map(|(&key, _)| self.process(key).cloned()).collect()
    }

    /// Queues an entered slot for a process, in place of any that it had.
    pub fn request(&mut self, key: Key) -> oneshot::Receiver<Option<P>> {
        let (sender, receiver) = oneshot::channel();
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.state = State::Queued(sender);
        }
        for entry in self.entries.values_mut() {
            if let State::Running(process) = &entry.state {
                entry.bytes = entry.bytes.max(process.resident_bytes().unwrap_or(0));
            }
        }
        self.settle();
        receiver
    }

    pub fn install(&mut self, key: Key, process: P) {
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.state = State::Running(process);
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    fn settle(&mut self) {
        self.entries.retain(|_, entry| {
            let is_wanted = entry.calls > 0 || entry.leases > 0 || !entry.holders.is_empty();
            is_wanted || (entry.is_idle() && entry.terms.is_shared)
        });
        while let Some(next) = self.entries.values().filter(|entry| entry.is_queued()).min_by_key(|entry| oldest(entry))
        {
            let (terms, root) = (next.terms, oldest(next));
            if let Some(donor) = terms.donor.filter(|donor| self.entries.get(donor).is_some_and(Entry::is_idle)) {
                let process = self.stop(donor);
                self.grant(terms.key, process);
            } else if self.has_room(terms.estimate) {
                self.grant(terms.key, None);
            } else if let Some(unheld) = self.stalest(|entry| entry.holders.is_empty()) {
                self.stop(unheld);
            } else if !self.is_gridlocked() {
                return;
            } else if let Some(anothers) = self.stalest(|entry| !entry.holders.contains(&root)) {
                self.stop(anothers);
            } else if self.in_memory().any(|entry| entry.calls > 0) {
                return;
            } else {
                self.grant(terms.key, None);
            }
        }
    }

    fn in_memory(&self) -> impl Iterator<Item = &Entry<P>> {
        self.entries.values().filter(|entry| entry.takes_memory())
    }

    fn used_bytes(&self) -> u64 {
        self.in_memory().map(|entry| entry.bytes).sum()
    }

    fn has_room(&self, bytes: u64) -> bool {
        self.in_memory().count() < MAX_PROCESSES && self.used_bytes() + bytes <= self.budget
    }

    fn is_gridlocked(&self) -> bool {
        let queued: HashSet<_> =
            self.entries.values().filter(|entry| entry.is_queued()).flat_map(|entry| &entry.holders).collect();
        self.in_memory().flat_map(|entry| &entry.holders).all(|holder| queued.contains(holder))
    }

    fn stalest(&self, may_stop: impl Fn(&Entry<P>) -> bool) -> Option<Key> {
        let idle = self.entries.values().filter(|entry| entry.is_idle() && may_stop(entry));
        idle.min_by_key(|entry| entry.last_used).map(|entry| entry.terms.key)
    }

    fn stop(&mut self, key: Key) -> Option<P> {
        let state = std::mem::replace(&mut self.entries.get_mut(&key)?.state, State::Off);
        if let State::Running(process) = state { Some(process) } else { None }
    }

    fn grant(&mut self, key: Key, process: Option<P>) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        entry.bytes = entry.terms.estimate.max(process.as_ref().and_then(P::resident_bytes).unwrap_or(0));
        if let State::Queued(waiter) = std::mem::replace(&mut entry.state, State::Starting) {
            let _ = waiter.send(process);
        }
        self.peak_bytes = self.peak_bytes.max(self.used_bytes());
    }
}

fn oldest<P>(entry: &Entry<P>) -> RootId {
    entry.holders.first().copied().unwrap_or(RootId::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Resident for &str {
        fn resident_bytes(&self) -> Option<u64> {
            None
        }
    }

    type Ticket = oneshot::Receiver<Option<&'static str>>;

    fn key(name: &str) -> Key {
        Key::of([name.as_bytes()])
    }

    /// Every process takes one byte, and could take over from the slot `bare`.
    fn ask(ledger: &mut Ledger<&'static str>, name: &str, root: RootId) -> Ticket {
        let terms = Terms { key: key(name), estimate: 1, donor: Some(key("bare")), is_shared: true };
        ledger.enter(terms, root, Use::Call);
        ledger.request(terms.key)
    }

    #[track_caller]
    fn run(ledger: &mut Ledger<&'static str>, name: &'static str, root: RootId) {
        ask(ledger, name, root).try_recv().unwrap();
        ledger.install(key(name), name);
        ledger.leave(key(name), Use::Call);
    }

    #[test]
    fn a_root_waits_until_a_holder_is_done() {
        let mut ledger = Ledger::new(1);
        run(&mut ledger, "a", 0);
        let mut ticket = ask(&mut ledger, "b", 1);
        assert!(ticket.try_recv().is_err());
        ledger.release(&[0]);
        assert_eq!((ticket.try_recv(), ledger.process(key("a")), ledger.peak_bytes), (Ok(None), None, 1));
    }

    #[test]
    fn in_a_gridlock_the_oldest_root_takes_anothers_process() {
        let mut ledger = Ledger::new(2);
        run(&mut ledger, "a", 0);
        run(&mut ledger, "b", 1);
        let (mut younger, mut older) = (ask(&mut ledger, "d", 1), ask(&mut ledger, "c", 0));
        assert!(older.try_recv().is_ok() && younger.try_recv().is_err());
        assert_eq!((ledger.process(key("a")), ledger.process(key("b")), ledger.peak_bytes), (Some(&"a"), None, 2));
    }

    #[test]
    fn a_root_over_the_budget_runs_alone() {
        let mut ledger = Ledger::new(0);
        run(&mut ledger, "a", 0);
        let mut other = ask(&mut ledger, "c", 1);
        run(&mut ledger, "b", 0);
        assert!(other.try_recv().is_err());
    }

    #[test]
    fn an_unconfigured_process_is_taken_over() {
        let mut ledger = Ledger::new(1);
        run(&mut ledger, "bare", 0);
        assert_eq!(ask(&mut ledger, "a", 1).try_recv(), Ok(Some("bare")));
    }

    #[test]
    fn a_process_with_an_open_ephemeral_resource_is_never_stopped() {
        let mut ledger = Ledger::new(1);
        run(&mut ledger, "a", 0);
        ledger.enter(ledger.entries[&key("a")].terms, 0, Use::Lease);
        ledger.release(&[0]);
        run(&mut ledger, "b", 1);
        assert!(ledger.process(key("a")).is_some());
    }
}
