//! A root's state under Terraform's own lock, which is the only way to write one.

mod patience;
mod replacing;

use std::time::{Duration, Instant};

use tfwave_core::value::Value;
use tfwave_fetch::http::{Retry, back_off};

use self::patience::{GLANCE, Patience, WRITE_RETRIES};
use self::replacing::Replacer;
use crate::backend::{BackendType, Config, Snapshot, Writer};
use crate::encryption::{Opened, Sealer};
use crate::error::{Error, ErrorKind};
use crate::store::RootStates;

/// After one write has used up its retries, the next gets only these.
const LAST_RETRIES: u32 = 2;

#[derive(Clone, Copy)]
pub struct LockOptions<'o> {
    /// How long to wait for a lock that another holds.
    pub timeout: Duration,
    /// Called once, with the reason, when such a wait begins.
    pub on_wait: &'o dyn Fn(&Error),
    /// Once it says so, that wait ends. Writing and unlocking, which wait out a store's faults for about a minute, then
    /// give up within a few tries, so that there is time to keep the state elsewhere.
    pub is_interrupted: &'o dyn Fn() -> bool,
}

impl Default for LockOptions<'_> {
    fn default() -> Self {
        Self { timeout: Duration::ZERO, on_wait: &|_| (), is_interrupted: &|| false }
    }
}

/// Dropping it unlocks too, but only [`Self::unlock`] tells how that went.
pub struct Locked<'s> {
    target: Target<'s>,
    writer: Box<dyn Writer>,
    replacer: Replacer,
    sealer: Option<Sealer>,
    /// The state as it was found. `None` for a root with no encryption, whose stored bytes are the state.
    opened: Option<Opened>,
    is_interrupted: &'s dyn Fn() -> bool,
    /// Whether the last write failed every try.
    is_failing: bool,
    is_released: bool,
}

/// The state that is being locked.
#[derive(Clone, Copy)]
struct Target<'s> {
    states: RootStates<'s>,
    backend_type: &'static BackendType,
    backend: &'s str,
    config: Value<'s>,
    workspace: &'s str,
    /// As the backend's arguments say.
    retries: Option<u32>,
}

impl<'s> RootStates<'s> {
    /// Locks the root's own state, and reads it.
    pub fn lock(
        self,
        backend: &'s str,
        config: Value<'s>,
        workspace: &'s str,
        options: LockOptions<'s>,
    ) -> Result<Locked<'s>, Error> {
        let backend_type = BackendType::named(backend)?;
        let retries = self.retries(backend, config)?;
        let target = Target { states: self, backend_type, backend, config, workspace, retries };
        let sealer = self.sealer(self.methods())?;
        let mut locked = Locked {
            target,
            writer: target.wait_for_lock(options)?,
            replacer: Replacer::default(),
            sealer,
            opened: None,
            is_interrupted: options.is_interrupted,
            is_failing: false,
            is_released: false,
        };
        if let Err(error) = locked.read_first() {
            return Err(match locked.unlock() {
                Ok(()) => error,
                Err(also) => error.followed_by(&also.to_string()),
            });
        }
        Ok(locked)
    }
}

impl Target<'_> {
    fn config(&self) -> Result<Config<'_>, Error> {
        self.states.config(self.backend, self.config, self.workspace)
    }

    fn with_fresh_credentials(self, wants_fresh_credentials: bool) -> Self {
        Self { states: self.states.with_fresh_credentials(wants_fresh_credentials), ..self }
    }

    fn read(&self) -> Result<Snapshot, Error> {
        let location = (self.backend_type.open)(&self.config()?, self.states.fetcher())?;
        location.read().map_err(|error| error.at(&location))
    }

    /// Repeats `work` as a read is repeated, and once more with fresh credentials if it is denied.
    fn persist<T>(self, mut work: impl FnMut(Self) -> Result<T, Error>) -> Result<T, Error> {
        let mut run = |target: Self| target.states.reading(self.retries, |&states| work(Self { states, ..target }));
        match run(self) {
            Err(error) if error.kind() == ErrorKind::Denied => run(self.with_fresh_credentials(true)),
            settled => settled,
        }
    }

    fn wait_for_lock(self, options: LockOptions<'_>) -> Result<Box<dyn Writer>, Error> {
        let started = Instant::now();
        let mut waits = 0;
        loop {
            let error = match self.take_lock() {
                Err(error) if error.kind() == ErrorKind::Locked && !options.timeout.is_zero() => error,
                settled => return settled,
            };
            if started.elapsed() >= options.timeout {
                return Err(error.followed_by("It was not released within --lock-timeout."));
            }
            if waits == 0 {
                (options.on_wait)(&error);
            }
            let next_try = (started.elapsed() + back_off(waits)).min(options.timeout);
            while let Some(left) = next_try.checked_sub(started.elapsed()) {
                std::thread::sleep(left.min(GLANCE));
                if (options.is_interrupted)() {
                    return Err(error);
                }
            }
            waits += 1;
        }
    }

    fn take_lock(self) -> Result<Box<dyn Writer>, Error> {
        let mut writer = (self.backend_type.writer)();
        let mut is_in_doubt = false;
        let taken = self.persist(|target| {
            let taken = writer.lock(&target.config()?, target.states.fetcher());
            taken.inspect_err(|error| is_in_doubt |= error.is_transient())
        });
        match (taken, writer.force_unlock_id()) {
            (Ok(()), _) => Ok(writer),
            (Err(error), Some(id)) if is_in_doubt && error.kind() != ErrorKind::Locked => Err(error.followed_by(
                &format!("If the lock was taken even so, release it with `terraform force-unlock {id}`."),
            )),
            (Err(error), _) => Err(error),
        }
    }
}

impl Locked<'_> {
    fn read_first(&mut self) -> Result<(), Error> {
        let states = self.target.states;
        self.replacer = Replacer::of(self.target.persist(|target| target.read())?);
        if states.methods().is_empty() {
            return Ok(());
        }
        let opened = self.opened.insert(states.open(states.methods(), self.replacer.stored())?);
        if let Some(sealer) = self.sealer.as_ref().filter(|_| opened.needs_migration) {
            self.writer.set_backup(sealer.seal(&opened.bytes)?);
        }
        Ok(())
    }

    /// The state, decrypted, for reading before the first write. It is empty if there is none.
    pub fn read(&self) -> &[u8] {
        self.opened.as_ref().map_or(self.replacer.stored(), |opened| &opened.bytes)
    }

    /// Whether the state is to be written again even if it does not change, since its encryption is outdated.
    pub fn needs_migration(&self) -> bool {
        self.opened.as_ref().is_some_and(|opened| opened.needs_migration)
    }

    /// What encrypts the state, if anything does. Any copy that is kept elsewhere must go through it.
    pub fn sealer(&self) -> Option<&Sealer> {
        self.sealer.as_ref()
    }

    /// Stores `bytes`, unless another process has written the state since it was locked.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let sealed = self.sealer.as_ref().map(|sealer| sealer.seal(bytes)).transpose()?;
        let bytes = sealed.as_deref().unwrap_or(bytes);
        let retries = self.target.retries.unwrap_or(WRITE_RETRIES);
        let retries = if self.is_failing { retries.min(LAST_RETRIES) } else { retries };
        let written = Patience { retries, must_hurry: self.is_interrupted }.run(|wants_fresh_credentials| {
            let target = self.target.with_fresh_credentials(wants_fresh_credentials);
            let config = target.config()?;
            let write = |replaces: &_| self.writer.write(&config, target.states.fetcher(), bytes, replaces);
            self.replacer.replace(bytes, || target.read(), write)
        });
        self.is_failing = written.is_err();
        written
    }

    pub fn unlock(mut self) -> Result<(), Error> {
        self.release()
    }

    fn release(&mut self) -> Result<(), Error> {
        if std::mem::replace(&mut self.is_released, true) {
            return Ok(());
        }
        let retries = self.target.retries.unwrap_or(WRITE_RETRIES);
        let released = Patience { retries, must_hurry: self.is_interrupted }.run(|wants_fresh_credentials| {
            let target = self.target.with_fresh_credentials(wants_fresh_credentials);
            self.writer.unlock(&target.config()?, target.states.fetcher())
        });
        self.target.states.forget_all();
        released.map_err(|error| match self.writer.force_unlock_id() {
            Some(id) if error.kind() != ErrorKind::LockLost => {
                error.followed_by(&format!("Release the lock with `terraform force-unlock {id}`."))
            }
            _ => error,
        })
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        _ = self.release();
    }
}
