//! Decides which processes may run within the memory budget.
//!
//! A root *holds* each slot that it has called, until it is done, and a held process is normally left alone.
//! When every root that holds a process is itself queued for another, none can finish. Then the oldest takes an idle
//! process from the rest or, failing that, goes over the budget. So the pool cannot deadlock.
//!
//! The slots of one *family* differ only in tags. They queue for the *lease* of one of the family's processes, which
//! passes from slot to slot, and the family grows only while the machine has time to spare.

mod choice;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use hashbrown::HashMap;
use tokio::sync::oneshot;

use self::choice::Step;
use crate::key::Key;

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
    /// Equal for the slots that can use each other's processes, once those are configured again.
    pub family: Option<Key>,
}

/// A call in flight ends by itself. An open ephemeral resource keeps its process until it is closed.
#[derive(Clone, Copy)]
pub enum Use {
    Call,
    Open,
}

enum State<P> {
    Off,
    /// Is sent leave to launch, or the process of a donor or of its family.
    Queued(oneshot::Sender<Option<P>>),
    Starting,
    Running(P),
}

struct Entry<P> {
    terms: Terms,
    state: State<P>,
    holders: BTreeSet<RootId>,
    calls: u32,
    open: u32,
    bytes: u64,
    last_used: u64,
    /// Since it was queued, or since its family last got a process.
    queued_ticks: u32,
    /// Since its last call.
    quiet_ticks: u32,
}

impl<P> Entry<P> {
    fn takes_memory(&self) -> bool {
        matches!(self.state, State::Starting | State::Running(_))
    }

    fn is_idle(&self) -> bool {
        matches!(self.state, State::Running(_)) && self.calls == 0 && self.open == 0
    }

    fn is_queued(&self) -> bool {
        matches!(self.state, State::Queued(_))
    }

    fn family(&self) -> Key {
        self.terms.family.unwrap_or(self.terms.key)
    }

    fn is_kin(&self, other: &Self) -> bool {
        self.family() == other.family()
    }

    fn oldest(&self) -> RootId {
        self.holders.first().copied().unwrap_or(RootId::MAX)
    }

    fn uses(&mut self, kind: Use) -> &mut u32 {
        match kind {
            Use::Call => &mut self.calls,
            Use::Open => &mut self.open,
        }
    }
}

/// Dropping a `P` ends its process.
pub struct Ledger<P> {
    budget: u64,
    entries: HashMap<Key, Entry<P>>,
    /// The queued slots that may launch a process, although their family has some.
    due: Vec<Key>,
    clock: u64,
    pub peak_bytes: u64,
}

impl<P: Resident> Ledger<P> {
    pub fn new(budget: u64) -> Self {
        Self { budget, entries: HashMap::new(), due: Vec::new(), clock: 0, peak_bytes: 0 }
    }

    pub fn enter(&mut self, terms: Terms, root: RootId, kind: Use) {
        let entry = self.entries.entry(terms.key).or_insert_with(|| Entry {
            terms,
            state: State::Off,
            holders: BTreeSet::new(),
            calls: 0,
            open: 0,
            bytes: 0,
            last_used: 0,
            queued_ticks: 0,
            quiet_ticks: 0,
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
        entry.quiet_ticks = 0;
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
            entry.queued_ticks = 0;
        }
        self.measure();
        self.settle();
        receiver
    }

    /// Lets a moment pass, in which `idle_cores` had nothing to do. Returns whether any slot is still queued.
    pub fn tick(&mut self, idle_cores: usize) -> bool {
        for entry in self.entries.values_mut() {
            entry.queued_ticks += u32::from(entry.is_queued());
            entry.quiet_ticks += u32::from(entry.is_idle());
        }
        self.measure();
        self.due = self.overdue(idle_cores);
        self.settle();
        self.entries.values().any(Entry::is_queued)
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
            let is_wanted = entry.calls > 0 || entry.open > 0 || !entry.holders.is_empty();
            is_wanted || (entry.is_idle() && entry.terms.is_shared)
        });
        while let Some(step) = self.surplus().map(Step::Stop).or_else(|| self.next_step()) {
            match step {
                Step::Launch(key) => self.grant(key, None),
                Step::Pass { from, to } => {
                    let process = self.stop(from);
                    self.grant(to, process);
                }
                Step::Stop(key) => drop(self.stop(key)),
            }
        }
    }

    fn measure(&mut self) {
        for entry in self.entries.values_mut() {
            if let State::Running(process) = &entry.state {
                entry.bytes = entry.bytes.max(process.resident_bytes().unwrap_or(0));
            }
        }
    }

    fn in_memory(&self) -> impl Iterator<Item = &Entry<P>> {
        self.entries.values().filter(|entry| entry.takes_memory())
    }

    fn used_bytes(&self) -> u64 {
        self.in_memory().map(|entry| entry.bytes).sum()
    }

    fn stop(&mut self, key: Key) -> Option<P> {
        let state = std::mem::replace(&mut self.entries.get_mut(&key)?.state, State::Off);
        if let State::Running(process) = state { Some(process) } else { None }
    }

    fn grant(&mut self, key: Key, process: Option<P>) {
        let Some(entry) = self.entries.get(&key) else { return };
        let family = entry.family();
        let bytes = match &process {
            Some(process) => entry.terms.estimate.max(process.resident_bytes().unwrap_or(0)),
            None => self.expected_bytes(entry),
        };
        for member in self.entries.values_mut().filter(|entry| entry.family() == family) {
            member.queued_ticks = 0;
        }
        self.due.retain(|&due| due != key);
        let Some(entry) = self.entries.get_mut(&key) else { return };
        entry.bytes = bytes;
        if let State::Queued(waiter) = std::mem::replace(&mut entry.state, State::Starting) {
            let _ = waiter.send(process);
        }
        self.peak_bytes = self.peak_bytes.max(self.used_bytes());
    }
}
