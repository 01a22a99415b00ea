//! Doing many things at once when each mostly waits for a server.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{Builder, Scope, scope};

/// In the whole process. Each may hold a socket and a file or two, and macOS allows 256 by default.
const MOST_HELPERS: usize = 64;

/// Room for the parser at the deepest nesting that the limits admit. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 64 << 20;

static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// Maps `items`, in order, on the calling thread and on as many others as can be had. `work` must make no rayon calls.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let job = Job { items, work, next: AtomicUsize::new(0), done: Mutex::new(Vec::with_capacity(items.len())) };
    scope(|scope| job.take_items(scope));
    let mut done = job.done.into_inner().unwrap_or_else(PoisonError::into_inner);
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}

struct Job<'j, T, R, F> {
    items: &'j [T],
    work: F,
    next: AtomicUsize,
    done: Mutex<Vec<(usize, R)>>,
}

impl<T: Sync, R: Send, F: Fn(&T) -> R + Sync> Job<'_, T, R, F> {
    fn take_items<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        loop {
            let at = self.next.fetch_add(1, Relaxed);
            let Some(item) = self.items.get(at) else { return };
            if at + 1 < self.items.len()
                && let Some(helper) = Helper::enlist()
            {
                // If no thread can be had, those at work take its items.
                _ = Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || {
                    let _helper = helper;
                    self.take_items(scope);
                });
            }
            let result = (self.work)(item);
            self.done.lock().unwrap_or_else(PoisonError::into_inner).push((at, result));
        }
    }
}

/// One of the [`MOST_HELPERS`].
struct Helper;

impl Helper {
    fn enlist() -> Option<Self> {
        HELPERS.try_update(Relaxed, Relaxed, |count| (count < MOST_HELPERS).then_some(count + 1)).ok().map(|_| Self)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        HELPERS.fetch_sub(1, Relaxed);
    }
}

/// Lets only so many threads do a thing at once.
pub struct Turnstile {
    free: Mutex<usize>,
    freed: Condvar,
}

struct Inside<'t>(&'t Turnstile);

impl Turnstile {
    pub const fn new(at_once: usize) -> Self {
        Self { free: Mutex::new(at_once), freed: Condvar::new() }
    }

    /// Waits for a turn, and does `work`.
    pub fn pass<R>(&self, work: impl FnOnce() -> R) -> R {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        let _inside = Inside(self);
        work()
    }
}

/// One that lets any number through.
impl Default for Turnstile {
    fn default() -> Self {
        Self::new(usize::MAX)
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn items_are_worked_on_at_once_and_come_back_in_order() {
        let all_at_work = Barrier::new(8);
        let meet = |item: &usize| {
            all_at_work.wait();
            item * 2
        };
        assert_eq!(side_by_side(&[0, 1, 2, 3, 4, 5, 6, 7], meet), [0, 2, 4, 6, 8, 10, 12, 14]);
    }

    #[test]
    fn a_turnstile_admits_no_more_than_its_number() {
        let turnstile = Turnstile::new(2);
        let inside = AtomicUsize::new(0);
        let count_company = || {
            inside.fetch_add(1, Relaxed);
            std::thread::yield_now();
            inside.fetch_sub(1, Relaxed)
        };
        assert!(side_by_side(&[(); 30], |()| turnstile.pass(count_company)).into_iter().all(|count| count <= 2));
    }
}
