//! Replaces a state only if no other process has written it.
//!
//! A write names the version that it replaces. If the store turns it down, the cause may be another writer, or an
//! earlier write of ours whose reply was lost, so the state is read to tell. A store that takes no conditions is read
//! before each write.

use std::collections::HashSet;

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::backend::{Snapshot, Version};
use crate::error::{Error, ErrorKind};

/// One for the version that was last seen, one for that of a write that came late, and one with no condition.
const MOST_TRIES: u32 = 3;

#[derive(Default)]
pub(super) struct Replacer {
    /// What was last read or written.
    stored: Snapshot,
    /// The digests of the writes that failed, any of which may have arrived or may yet.
    in_doubt: HashSet<[u8; 32]>,
    /// Set if the store has turned down a condition that was true, as some imitations of S3 do.
    refuses_conditions: bool,
}

impl Replacer {
    pub fn of(stored: Snapshot) -> Self {
        Self { stored, ..Self::default() }
    }

    pub fn stored(&self) -> &[u8] {
        &self.stored.bytes
    }

    /// `write` stores `bytes` in place of the version that it is given. Safe to repeat after any error.
    pub fn replace(
        &mut self,
        bytes: &[u8],
        read: impl Fn() -> Result<Snapshot, Error>,
        mut write: impl FnMut(&Version) -> Result<Version, Error>,
    ) -> Result<(), Error> {
        if self.condition() == &Version::Unknown {
            self.stored.version = self.check_is_ours(read()?, bytes)?.version;
        }
        let mut tries = 0;
        let version = loop {
            let error = match write(self.condition()) {
                Ok(version) => break version,
                Err(error) => error,
            };
            if error.kind() != ErrorKind::Conflict {
                self.in_doubt.insert(Sha256::digest(bytes).into());
                return Err(error);
            }
            let found = self.check_is_ours(read()?, bytes)?;
            if is_same_state(&found.bytes, bytes) {
                break found.version;
            }
            tries += 1;
            if tries == MOST_TRIES {
                return Err(error.of_kind(ErrorKind::Unwritable));
            }
            self.refuses_conditions |= found.version == self.stored.version;
            self.stored.version = found.version;
        };
        self.stored = Snapshot { bytes: bytes.to_vec(), version };
        Ok(())
    }

    fn condition(&self) -> &Version {
        if self.refuses_conditions { &Version::Unknown } else { &self.stored.version }
    }

    fn check_is_ours(&self, found: Snapshot, writing: &[u8]) -> Result<Snapshot, Error> {
        let is_ours = is_same_state(&found.bytes, &self.stored.bytes)
            || is_same_state(&found.bytes, writing)
            || self.in_doubt.contains(&<[u8; 32]>::from(Sha256::digest(&found.bytes)));
        if is_ours {
            Ok(found)
        } else if found.bytes.is_empty() {
            Err(Error::new(ErrorKind::Unwritable, "The state has been deleted since this apply read it."))
        } else {
            let detail = "Another process has written the state since this apply read it, so it was left alone.";
            Err(Error::new(ErrorKind::Conflict, detail))
        }
    }
}

/// A server may keep a state as JSON, and give it back with other spacing or in another order.
fn is_same_state(one: &[u8], other: &[u8]) -> bool {
    let parse = |bytes| serde_json::from_slice::<Json>(bytes).ok();
    one == other || parse(one).is_some_and(|one| Some(one) == parse(other))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[derive(Clone, Copy)]
    enum Conditions {
        Obeyed,
        Refused,
        /// The store names no versions.
        None,
    }

    struct Store {
        conditions: Conditions,
        history: RefCell<Vec<Vec<u8>>>,
    }

    impl Store {
        fn read(&self) -> Snapshot {
            let history = self.history.borrow();
            let version = match self.conditions {
                Conditions::None => Version::Unknown,
                _ if history.is_empty() => Version::Absent,
                _ => Version::Tag(history.len().to_string()),
            };
            Snapshot { bytes: history.last().cloned().unwrap_or_default(), version }
        }

        fn write(&self, bytes: &[u8], replaces: &Version) -> Result<Version, Error> {
            let is_met = matches!(self.conditions, Conditions::Obeyed) && *replaces == self.read().version;
            if !is_met && *replaces != Version::Unknown {
                return Err(Error::new(ErrorKind::Conflict, "No."));
            }
            self.history.borrow_mut().push(bytes.to_vec());
            Ok(self.read().version)
        }
    }

    #[test]
    fn whatever_replies_are_lost_a_write_succeeds_unless_another_has_written() {
        let mut rng = fastrand::Rng::with_seed(1);
        for conditions in [Conditions::Obeyed, Conditions::Refused, Conditions::None].repeat(100) {
            let store = Store { conditions, history: RefCell::default() };
            let mut replacer = Replacer::of(store.read());
            let mut is_contested = false;
            for serial in 0..10 {
                if rng.u8(..20) == 0 {
                    store.write(b"theirs", &Version::Unknown).unwrap();
                    is_contested = true;
                }
                let bytes = serial.to_string().into_bytes();
                let write = |replaces: &Version| match rng.u8(..4) {
                    0 => Err(Error::new(ErrorKind::Unavailable, "The request was lost.")),
                    1 => store
                        .write(&bytes, replaces)
                        .and(Err(Error::new(ErrorKind::Unavailable, "The reply was lost."))),
                    _ => store.write(&bytes, replaces),
                };
                match replacer.replace(&bytes, || Ok(store.read()), write) {
                    Ok(()) => assert_eq!(store.read().bytes, bytes),
                    Err(error) => assert!(error.is_transient() || is_contested && error.kind() == ErrorKind::Conflict),
                }
                assert_eq!(store.read().bytes == b"theirs", is_contested);
            }
        }
    }

    #[test]
    fn spacing_and_order_make_no_other_state() {
        assert!(is_same_state(br#"{"a": 1, "b": 2}"#, br#"{"b":2,"a":1}"#));
        assert!(!is_same_state(br#"{"a": 1}"#, br#"{"a": 2}"#) && !is_same_state(b"one", b"other"));
    }
}
