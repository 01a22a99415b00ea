//! Tries a request again, with back-off, while its fault may pass.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::stopwatch::Deadline;

const READ_RETRIES: u32 = 4;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// No read starts later than this after its first failure, and no writer waits longer, whatever the server asks for.
pub const LAST_START: Duration = Duration::from_secs(120);

/// When this many reads in a row have failed every try, the server is down, and each further read is repeated once.
const OUTAGE: u32 = 4;

/// An error that a request may be repeated after.
pub trait Retry: Sized {
    /// How long the server asked us to stay away, which may be no time. `None` if the fault will not pass.
    fn least_wait(&self) -> Option<Duration>;

    fn followed_by(self, sentence: &str) -> Self;

    fn after_tries(self, tries: u32) -> Self {
        if tries == 1 { self } else { self.followed_by(&format!("It was tried {tries} times.")) }
    }
}

/// What the reads of one run have learnt about their servers.
#[derive(Default)]
pub struct Retrier {
    failures_in_a_row: AtomicU32,
}

impl Retrier {
    /// `retries` is the backend's own setting.
    pub fn run<T, E: Retry>(
        &self,
        deadline: Option<Deadline>,
        retries: Option<u32>,
        read: impl FnMut() -> Result<T, E>,
    ) -> Result<T, E> {
        self.run_with(deadline, retries.unwrap_or(READ_RETRIES), read, std::thread::sleep)
    }

    fn run_with<T, E: Retry>(
        &self,
        deadline: Option<Deadline>,
        retries: u32,
        mut read: impl FnMut() -> Result<T, E>,
        mut sleep: impl FnMut(Duration),
    ) -> Result<T, E> {
        let mut last_start = None;
        let mut retried = 0;
        loop {
            let (error, least_wait) = match read() {
                Err(error) if let Some(least_wait) = error.least_wait() => (error, least_wait),
                settled => {
                    self.failures_in_a_row.store(0, Relaxed);
                    return settled;
                }
            };
            let last_start = last_start.get_or_insert_with(|| Deadline::after(LAST_START));
            let left = deadline.map_or(LAST_START, Deadline::left).min(last_start.left());
            let wait = back_off(retried).max(least_wait);
            let allowed = if self.failures_in_a_row.load(Relaxed) < OUTAGE { retries } else { retries.min(1) };
            if retried >= allowed || wait >= left {
                self.failures_in_a_row.fetch_add(1, Relaxed);
                return Err(error.after_tries(retried + 1));
            }
            sleep(wait);
            retried += 1;
        }
    }
}

/// How long to wait after `retried` retries. The jitter keeps throttled roots from all coming back at once.
pub fn back_off(retried: u32) -> Duration {
    let longest = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(retried)).min(LONGEST_WAIT);
    longest.mul_f64(0.5 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    fn waits(retrier: &Retrier, deadline: Option<Deadline>, error: &Error) -> Vec<Duration> {
        let mut waits = Vec::new();
        retrier.run_with(deadline, READ_RETRIES, || Err::<(), _>(error.clone()), |wait| waits.push(wait)).unwrap_err();
        waits
    }

    fn busy() -> Error {
        Error::transient("Busy.".to_owned(), Duration::ZERO)
    }

    #[test]
    fn waits_grow_and_only_a_passing_fault_gets_any() {
        let grown = waits(&Retrier::default(), None, &busy());
        assert!(grown.len() == 4 && grown.is_sorted() && grown[3] >= Duration::from_secs(1));
        assert_eq!(waits(&Retrier::default(), None, &Error::new("No.")), []);
    }

    #[test]
    fn a_servers_own_wait_is_kept_unless_it_passes_the_deadline() {
        let minute = Duration::from_secs(60);
        let error = Error::transient("Busy.".to_owned(), minute);
        assert_eq!(waits(&Retrier::default(), None, &error)[0], minute);
        assert_eq!(waits(&Retrier::default(), Some(Deadline::after(minute / 2)), &error), []);
    }

    #[test]
    fn an_outage_cuts_the_retries_until_a_read_gets_an_answer() {
        let retrier = Retrier::default();
        let retries = || waits(&retrier, None, &busy()).len();
        assert_eq!([(); 6].map(|()| retries()), [4, 4, 4, 4, 1, 1]);
        retrier.run(None, None, || Ok::<_, Error>(())).unwrap();
        assert_eq!(retries(), 4);
    }
}
