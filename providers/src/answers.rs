//! Where the engine's threads meet the runtime.
//!
//! The runtime sends each answer down its cohort's channel. The engine files what has come whenever it asks or waits,
//! so the locks here are only ever taken by its own threads.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use parking_lot::{Mutex, MutexGuard};
use tfwave_core::diagnostic::Code;

use crate::host::RootId;
use crate::key::Key;
use crate::wire::PluginError;

/// Files an answer, of whichever type, with its call. It gives the root that was waiting for it, if one was.
type Delivery = Box<dyn FnOnce() -> Option<RootId> + Send>;

/// The channel of one cohort, and the number of answers that each of its roots waits for.
pub struct WaitingRoom {
    sender: Sender<Delivery>,
    inbox: Mutex<Inbox>,
}

struct Inbox {
    deliveries: Receiver<Delivery>,
    /// Roots that have made a call since they were last found to be done.
    unanswered: HashMap<RootId, u32>,
    /// A root has stopped waiting since `wait` last returned.
    has_freed_root: bool,
    /// An awaited answer has come since `wait_for_any` last returned.
    has_answer: bool,
}

impl Default for WaitingRoom {
    fn default() -> Self {
        let (sender, deliveries) = unbounded();
        let inbox = Inbox { deliveries, unanswered: HashMap::new(), has_freed_root: false, has_answer: false };
        Self { sender, inbox: Mutex::new(inbox) }
    }
}

impl WaitingRoom {
    pub fn is_waiting(&self, root: RootId) -> bool {
        self.collect().unanswered.get(&root).is_some_and(|&count| count > 0)
    }

    /// Blocks until a root stops waiting, unless one has since the last call, or none waits.
    ///
    /// The engine waits only when every unfinished root does. So if none has been freed, the others are `done`.
    pub fn wait(&self, done: impl FnOnce(&[RootId])) {
        let mut inbox = self.collect();
        if !inbox.has_freed_root {
            done(&inbox.unanswered.extract_if(|_, count| *count == 0).map(|(root, _)| root).collect::<Vec<_>>());
        }
        while !inbox.has_freed_root
            && !inbox.unanswered.is_empty()
            && let Ok(delivery) = inbox.deliveries.recv()
        {
            inbox.file(delivery);
        }
        inbox.has_freed_root = false;
    }

    /// Blocks until any answer comes, unless one has since the last call.
    pub fn wait_for_any(&self, patience: Duration) {
        let mut inbox = self.collect();
        if !inbox.has_answer
            && let Ok(delivery) = inbox.deliveries.recv_timeout(patience)
        {
            inbox.file(delivery);
        }
        inbox.has_answer = false;
    }

    /// The inbox, once all that has come so far is filed.
    fn collect(&self) -> MutexGuard<'_, Inbox> {
        let mut inbox = self.inbox.lock();
        while let Ok(delivery) = inbox.deliveries.try_recv() {
            inbox.file(delivery);
        }
        inbox
    }
}

impl Inbox {
    fn file(&mut self, delivery: Delivery) {
        let Some(count) = delivery().and_then(|root| self.unanswered.get_mut(&root)) else { return };
        *count -= 1;
        self.has_answer = true;
        self.has_freed_root |= *count == 0;
    }
}

enum Call<T> {
    Running { is_awaited: bool },
    Answered(Result<T, PluginError>),
}

/// One root's calls, by their keys. An answer is kept for as long as the root lives.
pub struct Answers<T> {
    root: RootId,
    room: Arc<WaitingRoom>,
    calls: Mutex<HashMap<Key, Call<T>>>,
}

impl<T: Clone + Send + 'static> Answers<T> {
    pub fn new(root: RootId, room: Arc<WaitingRoom>) -> Arc<Self> {
        Arc::new(Self { root, room, calls: Mutex::default() })
    }

    /// The answer if it has come. The first time that `key` is asked for, `start` gets the promise to keep.
    pub fn ask(
        self: &Arc<Self>,
        key: Key,
        awaits: bool,
        start: impl FnOnce(Promise<T>),
    ) -> Option<Result<T, PluginError>> {
        let mut inbox = self.room.collect();
        let mut calls = self.calls.lock();
        let entry = calls.entry(key);
        let is_new = matches!(entry, Entry::Vacant(_));
        match entry.or_insert(Call::Running { is_awaited: false }) {
            Call::Answered(answer) => return Some(answer.clone()),
            Call::Running { is_awaited } if awaits && !*is_awaited => {
                *is_awaited = true;
                *inbox.unanswered.entry(self.root).or_default() += 1;
            }
            Call::Running { .. } => {}
        }
        drop(calls);
        drop(inbox);
        if is_new {
            start(Promise { sender: self.room.sender.clone(), answers: Arc::downgrade(self), key, answer: None });
        }
        None
    }
}

/// A root that is gone waits for nothing, whatever it had asked for.
impl<T> Drop for Answers<T> {
    fn drop(&mut self) {
        let root = self.root;
        for call in self.calls.get_mut().values() {
            if let Call::Running { is_awaited: true } = call {
                let _ = self.room.sender.send(Box::new(move || Some(root)));
            }
        }
    }
}

/// Sends when dropped, so that no root waits for ever on a task that was cancelled or panicked.
pub struct Promise<T: Send + 'static> {
    sender: Sender<Delivery>,
    /// Weak, since the room holds what is in its channel, and the answers hold the room.
    answers: Weak<Answers<T>>,
    key: Key,
    answer: Option<Result<T, PluginError>>,
}

impl<T: Send + 'static> Promise<T> {
    pub fn keep(mut self, answer: Result<T, PluginError>) {
        self.answer = Some(answer);
    }
}

impl<T: Send + 'static> Drop for Promise<T> {
    fn drop(&mut self) {
        let abandoned =
            || Err(PluginError::new(Code::ProviderCallAbandoned, "The call was stopped before it had an answer."));
        let answer = self.answer.take().unwrap_or_else(abandoned);
        let answers = self.answers.clone();
        let key = self.key;
        let delivery = move || {
            let answers = answers.upgrade()?;
            let call = answers.calls.lock().insert(key, Call::Answered(answer));
            matches!(call, Some(Call::Running { is_awaited: true })).then_some(answers.root)
        };
        // With no receiver, the cohort is over.
        let _ = self.sender.send(Box::new(delivery));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(answers: &Arc<Answers<u8>>, awaits: bool) -> Promise<u8> {
        let mut promise = None;
        assert!(answers.ask(Key::of([]), awaits, |made| promise = Some(made)).is_none());
        promise.unwrap()
    }

    fn repeat(answers: &Arc<Answers<u8>>) -> Option<Result<u8, PluginError>> {
        answers.ask(Key::of([]), true, |_| panic!("the call was started twice"))
    }

    #[test]
    fn a_prefetch_is_awaited_only_once_it_is_claimed() {
        let room = Arc::<WaitingRoom>::default();
        let answers = Answers::new(0, room.clone());
        let promise = started(&answers, false);
        assert!(!room.is_waiting(0));
        assert!(repeat(&answers).is_none() && room.is_waiting(0));
        promise.keep(Ok(7));
        assert!(matches!(repeat(&answers), Some(Ok(7))) && !room.is_waiting(0));
    }

    #[test]
    fn a_root_that_is_dropped_is_not_waited_for() {
        let room = Arc::<WaitingRoom>::default();
        let promise = started(&Answers::new(0, room.clone()), true);
        assert!(!room.is_waiting(0));
        promise.keep(Ok(1));
        assert!(!room.is_waiting(0));
    }

    #[test]
    fn an_answer_that_comes_before_the_wait_ends_it() {
        let room = Arc::<WaitingRoom>::default();
        let [quick, slow] = [0, 1].map(|root| Answers::new(root, room.clone()));
        let late = started(&slow, true);
        started(&quick, true).keep(Ok(1));
        room.wait(|_| panic!("a root with a fresh answer is not done"));
        room.wait(|done| {
            assert_eq!(done, [0]);
            std::thread::spawn(move || drop(late));
        });
        assert!(matches!(repeat(&slow), Some(Err(_))));
    }
}
