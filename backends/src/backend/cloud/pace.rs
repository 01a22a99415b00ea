//! Keeps the requests to one server under its rate limit.
//!
//! A reply says in `X-RateLimit-Limit` how many requests a second are allowed, and in `X-RateLimit-Reset` in how many
//! seconds the count starts again. The limit is a user's, whichever of their tokens is sent, so all tokens share a pace.

use std::hash::{Hash, Hasher};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tfwave_fetch::http::{Reply, Stopwatch};

/// HCP Terraform's, which is assumed until the server has replied.
const USUAL_LIMIT: f64 = 30.0;

/// Requests do not arrive as evenly as they are sent.
const SHARE_OF_LIMIT: f64 = 0.9;

/// The count is for a second. A server that asks for more delays only the read that it refused, whose time then runs.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Equal to itself alone.
#[derive(Default)]
pub(super) struct Pace {
    /// Held by the request that is next.
    queue: Mutex<()>,
    schedule: Mutex<Schedule>,
}

#[derive(Default)]
struct Schedule {
    limit: Limit,
    not_before: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
enum Limit {
    #[default]
    Unheard,
    /// Terraform Enterprise can have its limit switched off.
    None,
    PerSecond(f64),
}

impl Pace {
    pub fn wait_for_turn(&self) {
        Stopwatch::stopped_for(|| {
            let _next = self.queue.lock();
            let take_turn = || self.schedule.lock().take_turn(Instant::now());
            while let Err(wait) = take_turn() {
                std::thread::sleep(wait);
            }
        });
    }

    /// Learns from `reply`. Returns how long the server wants to be left alone.
    pub fn hear(&self, reply: &Reply) -> Duration {
        let number = |name| reply.header(name)?.trim().parse::<f64>().ok();
        let is_spent = reply.status == 429 || number("x-ratelimit-remaining") == Some(0.0);
        let reset = number("x-ratelimit-reset").and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let pause = reset.filter(|_| is_spent).unwrap_or_default();
        self.schedule.lock().learn(Instant::now(), number("x-ratelimit-limit"), pause);
        pause
    }
}

impl Schedule {
    /// The error is how long it is until the next turn.
    fn take_turn(&mut self, now: Instant) -> Result<(), Duration> {
        if let Some(turn) = self.not_before.filter(|&turn| turn > now) {
            return Err(turn - now);
        }
        let gap = |limit: f64| Duration::from_secs_f64(1.0 / (limit * SHARE_OF_LIMIT));
        self.not_before = match self.limit {
            Limit::Unheard => Some(now + gap(USUAL_LIMIT)),
            Limit::None => None,
            Limit::PerSecond(limit) => Some(now + gap(limit)),
        };
        Ok(())
    }

    fn learn(&mut self, now: Instant, limit: Option<f64>, pause: Duration) {
        self.limit = match (limit.filter(|&limit| limit >= 1.0), self.limit) {
            (Some(limit), _) => Limit::PerSecond(limit),
            (None, Limit::Unheard) => Limit::None,
            // A download, or a proxy's error page, has no such header.
            (None, known) => known,
        };
        self.not_before = self.not_before.max(Some(now + pause.min(LONGEST_PAUSE)));
    }
}

impl PartialEq for Pace {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Pace {}

impl Hash for Pace {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a thousand requests that are offered a millisecond apart, after replies with these limits and pauses.
    fn sent_in_a_second(replies: &[(Option<f64>, Duration)]) -> usize {
        let mut schedule = Schedule::default();
        let start = Instant::now();
        for &(limit, pause) in replies {
            schedule.learn(start, limit, pause);
        }
        (0..1000).filter(|&tick| schedule.take_turn(start + Duration::from_millis(tick)).is_ok()).count()
    }

    #[test]
    fn requests_keep_under_the_limit_that_the_server_names() {
        let no_pause = Duration::ZERO;
        assert_eq!(sent_in_a_second(&[]), 27);
        assert_eq!(sent_in_a_second(&[(Some(10.0), no_pause), (None, no_pause)]), 9);
        assert_eq!(sent_in_a_second(&[(Some(10.0), Duration::from_millis(500))]), 5);
        for no_limit in [None, Some(0.0), Some(-1.0), Some(f64::NAN), Some(f64::INFINITY)] {
            assert_eq!(sent_in_a_second(&[(no_limit, no_pause)]), 1000);
        }
    }
}
