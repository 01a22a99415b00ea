//! Shares some places among roots.
//!
//! A call cannot be put out once it is in, so a root must leave room for others before they ask. It enters only while
//! it holds less than three times what is free. A place that comes free goes to the root that holds fewest.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::host::RootId;

const HELD_FOR_EACH_FREE: usize = 3;

pub struct Gate(Mutex<Places>);

struct Places {
    width: usize,
    taken: usize,
    shares: BTreeMap<RootId, Share>,
}

#[derive(Default)]
struct Share {
    held: usize,
    waiting: VecDeque<oneshot::Sender<Pass>>,
}

/// One place, until it is dropped.
pub struct Pass {
    gate: Arc<Gate>,
    root: RootId,
}

impl Gate {
    pub fn new(width: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Places { width, taken: 0, shares: BTreeMap::new() })))
    }

    pub async fn enter(self: &Arc<Self>, root: RootId) -> Pass {
        self.queue(root).await.expect("the gate outlives this call, and drops a sender only if nobody listens")
    }

    /// Those who are inside stay there.
    pub fn resize(self: &Arc<Self>, width: usize) {
        self.change(|places| places.width = width);
    }

    fn queue(self: &Arc<Self>, root: RootId) -> oneshot::Receiver<Pass> {
        let (sender, receiver) = oneshot::channel();
        self.change(|places| places.shares.entry(root).or_default().waiting.push_back(sender));
        receiver
    }

    fn change(self: &Arc<Self>, change: impl FnOnce(&mut Places)) {
        let mut places = self.0.lock();
        change(&mut places);
        let admitted: Vec<_> = std::iter::from_fn(|| places.admit()).collect();
        // A pass that nobody receives is dropped here, and needs the lock.
        drop(places);
        for (root, sender) in admitted {
            _ = sender.send(Pass { gate: Arc::clone(self), root });
        }
    }
}

impl Places {
    /// Of roots that hold equally few, the oldest goes first, since its result is due first.
    fn admit(&mut self) -> Option<(RootId, oneshot::Sender<Pass>)> {
        let free = self.width.checked_sub(self.taken).filter(|&free| free > 0)?;
        loop {
            let waiting = self.shares.iter_mut().filter(|(_, share)| !share.waiting.is_empty());
            let (&root, share) = waiting.min_by_key(|(_, share)| share.held)?;
            if share.held >= free.saturating_mul(HELD_FOR_EACH_FREE) {
                return None;
            }
            let sender = share.waiting.pop_front()?;
            if !sender.is_closed() {
                share.held += 1;
                self.taken += 1;
                return Some((root, sender));
            }
            self.forget_if_idle(root);
        }
    }

    fn leave(&mut self, root: RootId) {
        self.taken -= 1;
        self.shares.entry(root).and_modify(|share| share.held -= 1);
        self.forget_if_idle(root);
    }

    fn forget_if_idle(&mut self, root: RootId) {
        if self.shares.get(&root).is_some_and(|share| share.held == 0 && share.waiting.is_empty()) {
            self.shares.remove(&root);
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.gate.change(|places| places.leave(self.root));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(gate: &Arc<Gate>, root: RootId, calls: usize) -> Vec<oneshot::Receiver<Pass>> {
        (0..calls).map(|_| gate.queue(root)).collect()
    }

    fn admitted(calls: &mut [oneshot::Receiver<Pass>]) -> Vec<Pass> {
        calls.iter_mut().filter_map(|call| call.try_recv().ok()).collect()
    }

    #[test]
    fn a_root_whose_calls_never_end_leaves_room_for_others() {
        let gate = Gate::new(32);
        let mut slow = ask(&gate, 0, 100);
        let stuck = admitted(&mut slow);
        assert_eq!(stuck.len(), 24);
        let mut quick = ask(&gate, 1, 60);
        let batches = std::iter::from_fn(|| Some(admitted(&mut quick).len()).filter(|&calls| calls > 0));
        assert_eq!(batches.sum::<usize>(), 60);
    }

    #[test]
    fn a_free_place_goes_to_the_root_that_holds_fewest() {
        let gate = Gate::new(2);
        let mut first = ask(&gate, 0, 5);
        let mut inside = admitted(&mut first);
        let mut second = ask(&gate, 1, 1);
        assert!(inside.len() == 2 && admitted(&mut second).is_empty());
        inside.pop();
        assert!(admitted(&mut first).is_empty());
        assert_eq!(admitted(&mut second).len(), 1);
    }

    #[test]
    fn calls_that_are_given_up_hold_no_place() {
        let gate = Gate::new(1);
        let inside = admitted(&mut ask(&gate, 0, 10_000)[..1]);
        let mut last = ask(&gate, 1, 1);
        drop(inside);
        assert_eq!(admitted(&mut last).len(), 1);
        assert!(gate.0.lock().shares.is_empty());
    }
}
