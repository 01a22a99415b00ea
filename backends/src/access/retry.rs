//! Tries a request again, with back-off, while its fault may pass.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::Deadline;
use crate::error::{Error, ErrorKind};

const READ_RETRIES: u32 = 4;

/// About a minute's worth.
pub(crate) const WRITE_RETRIES: u32 = 18;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Once a writer must hurry, it has this many retries left, and waits this long before each.
const HURRIED_RETRIES: u32 = 2;
const HURRIED_WAIT: Duration = Duration::from_millis(100);

/// No read starts later than this after its first failure, and no writer waits longer, whatever the server asks for.
const LAST_START: Duration = Duration::from_secs(120);

/// When this many reads in a row have failed every try, the store is down, and each further read is repeated once.
const OUTAGE: u32 = 4;

/// What the reads of one run have learnt about their stores.
#[derive(Default)]
pub(crate) struct Retrier {
    failures_in_a_row: AtomicU32,
}

impl Retrier {
    /// `retries` is the backend's own setting.
    pub fn run<T>(
        &self,
        deadline: Option<Deadline>,
        retries: Option<u32>,
        read: impl Fn() -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.run_with(deadline, retries.unwrap_or(READ_RETRIES), read, std::thread::sleep)
    }

    fn run_with<T>(
        &self,
        deadline: Option<Deadline>,
        retries: u32,
        read: impl Fn() -> Result<T, Error>,
        mut sleep: impl FnMut(Duration),
    ) -> Result<T, Error> {
        let mut last_start = None;
        let mut retried = 0;
        loop {
            let error = match read() {
                Err(error) if error.is_transient() => error,
                settled => {
                    self.failures_in_a_row.store(0, Relaxed);
                    return settled;
                }
            };
            let last_start = last_start.get_or_insert_with(|| Deadline::after(LAST_START));
            let left = deadline.map_or(LAST_START, Deadline::left).min(last_start.left());
            let wait = wait_after(&error, retried);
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

/// The jitter keeps throttled roots from all coming back at once.
fn wait_after(error: &Error, retried: u32) -> Duration {
    let backed_off = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(retried)).min(LONGEST_WAIT);
    backed_off.mul_f64(0.5 + fastrand::f64() / 2.0).max(error.retry_after())
}

/// How hard to try a write or an unlock. Giving up on one costs far more than on a read, so outages change nothing.
#[derive(Clone, Copy)]
pub(crate) struct Patience<'p> {
    pub retries: u32,
    /// Whether the process may soon be killed.
    pub must_hurry: &'p dyn Fn() -> bool,
}

impl Patience<'_> {
    /// `write` is told whether to get fresh credentials, since those that took the lock may have run out.
    pub fn run<T>(self, write: impl Fn(bool) -> Result<T, Error>) -> Result<T, Error> {
        self.run_with(write, std::thread::sleep)
    }

    fn run_with<T>(
        self,
        write: impl Fn(bool) -> Result<T, Error>,
        mut sleep: impl FnMut(Duration),
    ) -> Result<T, Error> {
        let mut allowed = self.retries;
        let mut retried = 0;
        let mut wants_fresh_credentials = false;
        loop {
            let error = match write(wants_fresh_credentials) {
                Err(error) => error,
                done => return done,
            };
            let may_pass = match error.kind() {
                ErrorKind::Unavailable | ErrorKind::Credentials => true,
                ErrorKind::Denied => !wants_fresh_credentials,
                _ => false,
            };
            if !may_pass || retried >= allowed {
                return Err(error.after_tries(retried + 1));
            }
            wants_fresh_credentials = !error.is_transient();
            let mut left = wait_after(&error, retried).min(LAST_START);
            while !left.is_zero() {
                sleep(left.min(HURRIED_WAIT));
                left = left.saturating_sub(HURRIED_WAIT);
                if (self.must_hurry)() {
                    allowed = allowed.min(retried + HURRIED_RETRIES);
                    break;
                }
            }
            retried += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(retrier: &Retrier, deadline: Option<Deadline>, error: &Error) -> Vec<Duration> {
        let mut waits = Vec::new();
        retrier.run_with(deadline, READ_RETRIES, || Err::<(), _>(error.clone()), |wait| waits.push(wait)).unwrap_err();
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
        assert_eq!(waits(&Retrier::default(), Some(Deadline::after(minute / 2)), &error), []);
    }

    #[test]
    fn an_outage_cuts_the_retries_until_a_read_gets_an_answer() {
        let retrier = Retrier::default();
        let retries = || waits(&retrier, None, &busy()).len();
        assert_eq!([(); 6].map(|()| retries()), [4, 4, 4, 4, 1, 1]);
        retrier.run(None, None, || Ok(())).unwrap();
        assert_eq!(retries(), 4);
    }

    /// The number of tries, and the time spent waiting.
    fn efforts(must_hurry: bool, error: &Error) -> (u32, Duration) {
        let tries = std::cell::Cell::new(0);
        let mut waited = Duration::ZERO;
        let write = |_| {
            tries.update(|tries| tries + 1);
            Err::<(), _>(error.clone())
        };
        let patience = Patience { retries: WRITE_RETRIES, must_hurry: &|| must_hurry };
        patience.run_with(write, |wait| waited += wait).unwrap_err();
        (tries.get(), waited)
    }

    #[test]
    fn a_writer_waits_out_an_outage_unless_it_must_hurry() {
        let (tries, waited) = efforts(false, &busy());
        assert!(tries == 19 && waited > Duration::from_secs(35));
        assert_eq!(efforts(true, &busy().with_retry_after(LAST_START)), (3, HURRIED_WAIT * 2));
        assert_eq!(efforts(false, &Error::new(ErrorKind::Denied, "No.")).0, 2);
        assert_eq!(efforts(false, &Error::new(ErrorKind::NoStore, "Gone.")).0, 1);
    }
}
