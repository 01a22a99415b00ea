//! Which queued slot gets a process next, and where that comes from.

use hashbrown::{HashMap, HashSet};

use super::{Entry, Ledger, Resident, RootId};
use crate::key::Key;

/// Each takes four file descriptors, of which some systems allow only 256.
const MAX_PROCESSES: usize = 40;

/// To save a launch, a root may be served before one that came up to this many roots earlier.
const MOST_OVERTAKEN: RootId = 256;

/// About as long as a large provider takes to launch, so a shorter wait is not worth a launch.
const LAUNCH_TICKS: u32 = 3;
/// A lease that has had no call for this long may go to another slot, though its roots are not done.
const EXPIRY_TICKS: u32 = 10;
/// A family whose queue has not moved for this long, for each process that it has, grows even on a busy machine.
const STALL_TICKS: u32 = 20;

pub enum Step {
    Launch(Key),
    Pass { from: Key, to: Key },
    Stop(Key),
}

impl<P: Resident> Ledger<P> {
    pub(super) fn next_step(&self) -> Option<Step> {
        let heads = self.heads();
        let mut is_room_awaited = false;
        for &head in &heads {
            let is_free = |entry: &Entry<P>| entry.holders.is_empty() || entry.quiet_ticks >= EXPIRY_TICKS;
            if let Some(from) = self.stalest(|entry| entry.is_kin(head) && is_free(entry)) {
                return Some(Step::Pass { from, to: head.terms.key });
            }
            if is_room_awaited || self.awaits_donor(head, &heads) {
                continue;
            }
            let is_needed = self.family_size(head) == 0 || self.is_gridlocked();
            let step = if is_needed { self.provide(head, &heads) } else { self.grow(head, &heads) };
            if step.is_some() {
                return step;
            }
            is_room_awaited = is_needed;
        }
        None
    }

    /// The slots that should not wait for a lease any longer. More processes help only if CPU is not the limit.
    pub(super) fn overdue(&self, idle_cores: usize) -> Vec<Key> {
        let heads = self.heads().into_iter().filter(|head| self.family_size(head) > 0);
        let is_stalled = |head: &&Entry<P>| head.queued_ticks >= STALL_TICKS * self.family_size(head) as u32;
        let (stalled, moving): (Vec<_>, Vec<_>) = heads.partition(is_stalled);
        let is_worth_a_launch = |head: &&Entry<P>| {
            let queued = self.entries.values().filter(|entry| entry.is_queued() && entry.is_kin(head));
            queued.count() > self.family_size(head) || head.queued_ticks >= LAUNCH_TICKS
        };
        let mut helped: Vec<_> = moving.into_iter().filter(is_worth_a_launch).collect();
        helped.sort_by_key(|head| self.family_size(head));
        helped.into_iter().take(idle_cores).chain(stalled).map(|head| head.terms.key).collect()
    }

    /// An idle process to stop because the processes have outgrown the budget.
    pub(super) fn surplus(&self) -> Option<Key> {
        let is_over = self.used_bytes() > self.budget && self.in_memory().count() > 1;
        is_over.then(|| self.stalest(|entry| entry.holders.is_empty()))?
    }

    /// The first in each family's queue, oldest first. A slot with no family is a queue by itself.
    fn heads(&self) -> Vec<&Entry<P>> {
        let mut heads = HashMap::new();
        for entry in self.entries.values().filter(|entry| entry.is_queued()) {
            let head = heads.entry(entry.family()).or_insert(entry);
            if entry.oldest() < head.oldest() {
                *head = entry;
            }
        }
        let mut heads: Vec<_> = heads.into_values().collect();
        heads.sort_by_key(|head| head.oldest());
        heads
    }

    /// Finds a process for a slot that would get none by waiting for a lease.
    fn provide(&self, head: &Entry<P>, heads: &[&Entry<P>]) -> Option<Step> {
        let to = head.terms.key;
        let root = head.oldest();
        let pass = |from| Step::Pass { from, to };
        if let Some(step) = self.add_process(head, self.expected_bytes(head)) {
            return Some(step);
        }
        if let Some(spare) = self.stalest(|entry| self.can_spare(entry, head, heads)) {
            return Some(Step::Stop(spare));
        }
        if !self.is_gridlocked() {
            return None;
        }
        let is_anothers = |entry: &Entry<P>| !entry.holders.contains(&root);
        let lease = self.stalest(|entry| is_anothers(entry) && entry.is_kin(head)).map(pass);
        lease.or_else(|| self.stalest(is_anothers).map(Step::Stop)).or_else(|| {
            let last_resort = || self.stalest(|entry| entry.is_kin(head)).map_or(Step::Launch(to), pass);
            self.in_memory().all(|entry| entry.calls == 0).then(last_resort)
        })
    }

    /// Gives a family one more process, if that is due. Some room stays for small providers, and for processes to grow.
    fn grow(&self, head: &Entry<P>, heads: &[&Entry<P>]) -> Option<Step> {
        if !self.due.contains(&head.terms.key) {
            return None;
        }
        let is_spare = |entry: &Entry<P>| entry.terms.family.is_some() && self.can_spare(entry, head, heads);
        self.add_process(head, self.expected_bytes(head) * 5 / 4).or_else(|| self.stalest(is_spare).map(Step::Stop))
    }

    fn add_process(&self, head: &Entry<P>, room: u64) -> Option<Step> {
        let to = head.terms.key;
        if let Some(donor) = self.donor(head).filter(|donor| donor.is_idle()) {
            return Some(Step::Pass { from: donor.terms.key, to });
        }
        let has_room = self.in_memory().count() < MAX_PROCESSES && self.used_bytes() + room <= self.budget;
        has_room.then_some(Step::Launch(to))
    }

    /// Validations end sooner than a launch would, so one family waits for the process that is busy with them.
    fn awaits_donor(&self, head: &Entry<P>, heads: &[&Entry<P>]) -> bool {
        let is_claimant = |other: &&&Entry<P>| other.terms.donor == head.terms.donor && self.family_size(other) == 0;
        head.terms.family.is_some()
            && head.queued_ticks < LAUNCH_TICKS
            && self.donor(head).is_some_and(|donor| donor.takes_memory() && !donor.is_idle())
            && heads.iter().find(is_claimant).is_some_and(|first| first.terms.key == head.terms.key)
    }

    /// Whether the process of `entry` may be stopped for `head`. If its own family is queued for it, a launch is
    /// saved by serving that first, unless the family has more than its share.
    fn can_spare(&self, entry: &Entry<P>, head: &Entry<P>, heads: &[&Entry<P>]) -> bool {
        entry.holders.is_empty()
            && heads.iter().find(|next| next.is_kin(entry)).is_none_or(|next| {
                self.family_size(entry) > self.family_size(head) + 1
                    || next.oldest().saturating_sub(head.oldest()) > MOST_OVERTAKEN
            })
    }

    /// Whether no process will come free by waiting, since all that hold one are queued for another.
    fn is_gridlocked(&self) -> bool {
        let queued = || self.entries.values().filter(|entry| entry.is_queued());
        let waiting: HashSet<_> = queued().flat_map(|entry| &entry.holders).collect();
        self.in_memory().all(|entry| {
            if entry.holders.is_empty() {
                entry.calls == 0 && !(entry.is_idle() && queued().any(|next| next.is_kin(entry)))
            } else {
                entry.holders.iter().all(|holder| waiting.contains(holder))
            }
        })
    }

    fn donor(&self, entry: &Entry<P>) -> Option<&Entry<P>> {
        self.entries.get(&entry.terms.donor?)
    }

    fn family_size(&self, member: &Entry<P>) -> usize {
        self.in_memory().filter(|entry| entry.is_kin(member)).count()
    }

    /// A new process will grow as large as those of its family.
    pub(super) fn expected_bytes(&self, member: &Entry<P>) -> u64 {
        let kin = self.in_memory().filter(|entry| entry.is_kin(member));
        kin.map(|entry| entry.bytes).fold(member.terms.estimate, u64::max)
    }

    fn stalest(&self, may_take: impl Fn(&Entry<P>) -> bool) -> Option<Key> {
        let idle = self.entries.values().filter(|entry| entry.is_idle() && may_take(entry));
        idle.min_by_key(|entry| entry.last_used).map(|entry| entry.terms.key)
    }
}
