//! How hard a write or an unlock is tried.

use std::time::Duration;

use tfwave_fetch::http::{LAST_START, Retry, back_off};

use crate::error::{Error, ErrorKind};

/// About a minute's worth.
pub(super) const WRITE_RETRIES: u32 = 18;

/// Once a writer must hurry, it has this many retries left, with a [`GLANCE`] before each.
const HURRIED_RETRIES: u32 = 2;

/// How often a wait looks whether it must end.
pub(super) const GLANCE: Duration = Duration::from_millis(100);

/// How hard to try a write or an unlock. Giving up on one costs far more than on a read, so outages change nothing.
#[derive(Clone, Copy)]
pub(super) struct Patience<'p> {
    pub retries: u32,
    /// Whether the process may soon be killed.
    pub must_hurry: &'p dyn Fn() -> bool,
}

impl Patience<'_> {
    /// `write` is told whether to get fresh credentials, since those that took the lock may have run out.
    pub fn run<T>(self, write: impl FnMut(bool) -> Result<T, Error>) -> Result<T, Error> {
        self.run_with(write, std::thread::sleep)
    }

    fn run_with<T>(
        self,
        mut write: impl FnMut(bool) -> Result<T, Error>,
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
            let mut left = back_off(retried).max(error.retry_after()).min(LAST_START);
            while !left.is_zero() {
                sleep(left.min(GLANCE));
                left = left.saturating_sub(GLANCE);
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

    fn busy() -> Error {
        Error::new(ErrorKind::Unavailable, "Busy.")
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
        assert_eq!(efforts(true, &busy().with_retry_after(LAST_START)), (3, GLANCE * 2));
        assert_eq!(efforts(false, &Error::new(ErrorKind::Denied, "No.")).0, 2);
        assert_eq!(efforts(false, &Error::new(ErrorKind::NoStore, "Gone.")).0, 1);
    }
}
