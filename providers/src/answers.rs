//! Where the engine's threads meet the runtime: each root's calls, and the waking of its cohort.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use parking_lot::{Condvar, Mutex};

use tfwave_core::diagnostic::Code;

use crate::host::RootId;
use crate::key::Key;
use crate::wire::PluginError;

/// Counts, for each root of a cohort, the answers that it waits for.
#[derive(Default)]
pub struct WaitingRoom {
    state: Mutex<Waiting>,
    bell: Condvar,
    any_bell: Condvar,
}

#[derive(Default)]
struct Waiting {
    /// Roots that have made a call since they were last found to be done.
    unanswered: HashMap<RootId, u32>,
    /// A root has stopped waiting since `wait` last returned.
    has_news: bool,
    /// Something has happened since `wait_for_any` last returned.
    has_rung: bool,
}

impl WaitingRoom {
    pub fn is_waiting(&self, root: RootId) -> bool {
        self.state.lock().unanswered.get(&root).is_some_and(|&count| count > 0)
    }

    /// Blocks until a root stops waiting, unless one has since the last call, or none waits.
    ///
    /// The engine waits only when every unfinished root does. So without news, the others are `done`.
    pub fn wait(&self, done: impl FnOnce(&[RootId])) {
        let mut state = self.state.lock();
        if !state.has_news {
            done(&state.unanswered.extract_if(|_, count| *count == 0).map(|(root, _)| root).collect::<Vec<_>>());
            self.bell.wait_while(&mut state, |state| !state.has_news && !state.unanswered.is_empty());
        }
        state.has_news = false;
    }

    /// Blocks until any answer comes, unless one has since the last call.
    pub fn wait_for_any(&self, patience: Duration) {
        let mut state = self.state.lock();
        self.any_bell.wait_while_for(&mut state, |state| !state.has_rung, patience);
        state.has_rung = false;
    }

    fn expect(&self, root: RootId) {
        *self.state.lock().unanswered.entry(root).or_default() += 1;
    }

    fn deliver(&self, root: RootId) {
        let mut state = self.state.lock();
        state.has_rung = true;
        self.any_bell.notify_all();
        let Some(count) = state.unanswered.get_mut(&root) else { return };
        *count -= 1;
        if *count == 0 {
            state.has_news = true;
            self.bell.notify_all();
        }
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

impl<T: Clone> Answers<T> {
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
        let mut calls = self.calls.lock();
        let entry = calls.entry(key);
        let is_new = matches!(entry, Entry::Vacant(_));
        match entry.or_insert(Call::Running { is_awaited: false }) {
            Call::Answered(answer) => return Some(answer.clone()),
            Call::Running { is_awaited } if awaits && !*is_awaited => {
                *is_awaited = true;
                self.room.expect(self.root);
            }
            Call::Running { .. } => {}
        }
        drop(calls);
        if is_new {
            start(Promise { answers: self.clone(), key, answer: None });
        }
        None
    }
}

/// Delivers when dropped, so that no root waits for ever on a task that was cancelled or panicked.
pub struct Promise<T> {
    answers: Arc<Answers<T>>,
    key: Key,
    answer: Option<Result<T, PluginError>>,
}

impl<T> Promise<T> {
    pub fn keep(mut self, answer: Result<T, PluginError>) {
        self.answer = Some(answer);
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        let abandoned =
            || Err(PluginError::new(Code::ProviderCallAbandoned, "The call was stopped before it had an answer."));
        let answer = Call::Answered(self.answer.take().unwrap_or_else(abandoned));
        if let Some(Call::Running { is_awaited: true }) = self.answers.calls.lock().insert(self.key, answer) {
            self.answers.room.deliver(self.answers.root);
        }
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
