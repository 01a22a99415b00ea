//! The time that counts against a root's limit.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    /// How long this thread has waited for its turns. A read never leaves the thread that began it.
    static QUEUED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Stands still while its thread queues behind other reads, so that they never use up a root's time.
///
/// It must be read on the thread that started it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stopwatch {
    started: Instant,
    queued_before: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { started: Instant::now(), queued_before: QUEUED.get() }
    }

    pub fn elapsed(self) -> Duration {
        self.started.elapsed().saturating_sub(self.queued())
    }

    /// How long it has stood still.
    pub fn queued(self) -> Duration {
        QUEUED.get().saturating_sub(self.queued_before)
    }

    /// Stops this thread's stopwatches for as long as `wait` takes.
    pub fn stopped_for<T>(wait: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = wait();
        QUEUED.set(QUEUED.get() + started.elapsed());
        result
    }
}

/// When a read must be over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Deadline {
    stopwatch: Stopwatch,
    limit: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self { stopwatch: Stopwatch::start(), limit }
    }

    pub fn left(self) -> Duration {
        self.limit.saturating_sub(self.stopwatch.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_a_queue_is_not_counted() {
        let wall = Instant::now();
        let stopwatch = Stopwatch::start();
        let wait = Duration::from_millis(5);
        Stopwatch::stopped_for(|| std::thread::sleep(wait));
        assert!(stopwatch.elapsed() + wait <= wall.elapsed());
    }
}
