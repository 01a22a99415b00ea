//! How long providers have worked for one root, and the limit on that.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use tfwave_core::diagnostic::Code;

use crate::wire::PluginError;

/// Runs while a provider has any call of the root's in hand. Waiting for memory or for a turn does not count, so
/// that one root's slowness never uses up another's time.
#[derive(Default)]
pub struct Clock {
    limit: Option<Duration>,
    dial: Mutex<Dial>,
}

#[derive(Default)]
struct Dial {
    calls: usize,
    running_since: Option<Instant>,
    banked: Duration,
}

struct Running<'c>(&'c Clock);

impl Clock {
    pub fn new(spent: Duration, limit: Option<Duration>) -> Self {
        Self { limit, dial: Mutex::new(Dial { banked: spent, ..Dial::default() }) }
    }

    pub fn spent(&self) -> Duration {
        let dial = self.dial.lock();
        dial.banked + dial.running_since.map_or(Duration::ZERO, |start| start.elapsed())
    }

    /// Gives up on `work` if the root's time runs out. The clock runs from when `begun` is ready.
    pub(crate) async fn time<T>(&self, begun: impl Future, work: impl Future<Output = T>) -> Result<T, PluginError> {
        let alarm = async {
            begun.await;
            let _running = Running::start(self);
            let Some(limit) = self.limit else { return std::future::pending().await };
            let detail = format!("The root has had the {} s that --root-timeout allows.", limit.as_secs_f64());
            let Some(left) = limit.checked_sub(self.spent()) else { return PluginError::new(Code::NoTimeLeft, detail) };
            tokio::time::sleep(left).await;
            PluginError::new(Code::TimeLimitReached, format!("{detail} The provider was still working on this."))
        };
        tokio::select! {
            biased;
            error = alarm => Err(error),
            done = work => Ok(done),
        }
    }
}

impl<'c> Running<'c> {
    fn start(clock: &'c Clock) -> Self {
        let mut dial = clock.dial.lock();
        dial.calls += 1;
        dial.running_since.get_or_insert_with(Instant::now);
        Self(clock)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let mut dial = self.0.dial.lock();
        dial.calls -= 1;
        if dial.calls == 0
            && let Some(start) = dial.running_since.take()
        {
            dial.banked += start.elapsed();
        }
    }
}
