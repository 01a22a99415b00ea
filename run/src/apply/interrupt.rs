//! Ctrl-C, a terminal that closes, and their like from a CI runner.

use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use tfwave_providers::GRACE;

/// `timeout` and other wrappers pass one signal on twice, which is not the user insisting.
const ECHO: Duration = Duration::from_millis(200);

/// While work is guarded, the first signal only asks it to stop. Any other ends the process, as usual.
pub struct Interrupt {
    is_asked: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
    /// Nobody is left to insist after a hangup, so guarded work survives any number of them.
    is_unguarded: Arc<AtomicBool>,
    noticed: OnceLock<Instant>,
}

impl Interrupt {
    /// How soon a signal is noticed.
    pub const GLANCE: Duration = Duration::from_millis(50);

    /// A process's signals are left alone unless tfwave `owns_process`.
    pub fn new(owns_process: bool) -> io::Result<Self> {
        let interrupt = Self {
            is_asked: Arc::default(),
            is_fatal: Arc::new(AtomicBool::new(true)),
            is_unguarded: Arc::new(AtomicBool::new(true)),
            noticed: OnceLock::new(),
        };
        if owns_process {
            interrupt.catch(SIGINT, &interrupt.is_fatal)?;
            interrupt.catch(SIGTERM, &interrupt.is_fatal)?;
            if !ignores_hangups() {
                interrupt.catch(SIGHUP, &interrupt.is_unguarded)?;
            }
        }
        Ok(interrupt)
    }

    fn catch(&self, signal: i32, is_fatal: &Arc<AtomicBool>) -> io::Result<()> {
        flag::register_conditional_default(signal, Arc::clone(is_fatal))?;
        flag::register(signal, Arc::clone(&self.is_asked)).map(drop)
    }

    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> T {
        let expose = |is_exposed| {
            self.is_fatal.store(is_exposed, SeqCst);
            self.is_unguarded.store(is_exposed, SeqCst);
        };
        expose(false);
        let result = work();
        // After a signal the results are still to be printed, and its echo must not prevent that.
        if !self.is_asked() {
            expose(true);
        }
        result
    }

    /// Guarded work calls this at every [`Self::GLANCE`], which is also what lets a second signal end the process.
    pub fn is_asked(&self) -> bool {
        let is_asked = self.is_asked.load(SeqCst);
        if is_asked && self.noticed.get_or_init(Instant::now).elapsed() >= ECHO {
            self.is_fatal.store(true, SeqCst);
        }
        is_asked
    }

    /// Whether the process may be killed at any moment now.
    pub fn is_overdue(&self) -> bool {
        self.is_asked() && self.noticed.get().is_some_and(|noticed| noticed.elapsed() >= GRACE)
    }
}

/// As under `nohup`. A child inherits that, so it can be found out without `unsafe`.
fn ignores_hangups() -> bool {
    Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).status().is_ok_and(|status| status.success())
}
