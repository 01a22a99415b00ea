//! Tries a read again, with back-off, while its fault may pass.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::error::Error;

const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(250);

/// No try starts later than this after the first, whatever the server asks for.
const LAST_START: Duration = Duration::from_secs(120);

/// When this many reads in a row have failed every try, the store is down, and each further read is repeated once.
const OUTAGE: u32 = 4;

/// What the reads of one run have learnt about their stores.
#[derive(Default)]
pub(crate) struct Retrier {
    failures_in_a_row: AtomicU32,
}

impl Retrier {
    pub fn run<T>(&self, deadline: Option<Instant>, read: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        self.run_with(deadline, read, std::thread::sleep)
    }

    fn run_with<T>(
        &self,
        deadline: Option<Instant>,
        read: impl Fn() -> Result<T, Error>,
        mut sleep: impl FnMut(Duration),
    ) -> Result<T, Error> {
        let last_start = deadline.into_iter().fold(Instant::now() + LAST_START, Instant::min);
        let mut retried = 0;
        loop {
            let error = match read() {
                Err(error) if error.is_transient() => error,
                settled => {
                    self.failures_in_a_row.store(0, Relaxed);
                    return settled;
                }
            };
            // The jitter keeps throttled roots from all coming back at once.
            let backed_off = (FIRST_WAIT * (1 << retried)).mul_f64(0.5 + fastrand::f64() / 2.0);
            let wait = backed_off.max(error.retry_after());
            let allowed = if self.failures_in_a_row.load(Relaxed) < OUTAGE { RETRIES } else { 1 };
            if retried >= allowed || wait >= last_start.saturating_duration_since(Instant::now()) {
                self.failures_in_a_row.fetch_add(1, Relaxed);
                return Err(error.after_tries(retried + 1));
            }
            sleep(wait);
            retried += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    fn waits(retrier: &Retrier, deadline: Option<Instant>, error: &Error) -> Vec<Duration> {
        let mut waits = Vec::new();
        retrier.run_with(deadline, || Err::<(), _>(error.clone()), |wait| waits.push(wait)).unwrap_err();
        waits
    }

    fn busy() -> Error {
        Error::new(ErrorKind::Unavailable, "Busy.")
    }

    #[test]
    fn waits_grow_and_only_a_passing_fault_gets_any() {
        let grown = waits(&Retrier::default(), None, &busy());
        assert!(grown.len() == 4 && grown.is_sorted() && grown[3] >= Duration::from_secs(1));
        assert_eq!(waits(&Retrier::default(), None, &Error::new(ErrorKind::Denied, "No.")), []);
    }

    #[test]
    fn a_servers_own_wait_is_kept_unless_it_passes_the_deadline() {
        let minute = Duration::from_secs(60);
        let error = busy().with_retry_after(minute);
        assert_eq!(waits(&Retrier::default(), None, &error)[0], minute);
        assert_eq!(waits(&Retrier::default(), Some(Instant::now() + minute / 2), &error), []);
    }

    #[test]
    fn an_outage_cuts_the_retries_until_a_read_gets_an_answer() {
        let retrier = Retrier::default();
        let retries = || waits(&retrier, None, &busy()).len();
        assert_eq!([(); 6].map(|()| retries()), [4, 4, 4, 4, 1, 1]);
        retrier.run(None, || Ok(())).unwrap();
        assert_eq!(retries(), 4);
    }
}
