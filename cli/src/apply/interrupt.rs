//! Ctrl-C, and its like from a CI runner.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// While work is guarded, the first signal only asks it to stop. Any other ends the process, as usual.
pub struct Interrupt {
    is_asked: Arc<AtomicBool>,
    is_fatal: Arc<AtomicBool>,
}

impl Interrupt {
    /// A process's signals are left alone unless tfwave `owns_process`.
    pub fn new(owns_process: bool) -> io::Result<Self> {
        let (is_asked, is_fatal) = (Arc::default(), Arc::new(AtomicBool::new(true)));
        for signal in [SIGINT, SIGTERM].into_iter().filter(|_| owns_process) {
            // These run in order, so the signal that arms the first is not ended by it.
            flag::register_conditional_default(signal, Arc::clone(&is_fatal))?;
            flag::register(signal, Arc::clone(&is_fatal))?;
            flag::register(signal, Arc::clone(&is_asked))?;
        }
        Ok(Self { is_asked, is_fatal })
    }

    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_fatal.store(false, SeqCst);
        let result = work();
        self.is_fatal.store(true, SeqCst);
        result
    }

    pub fn is_asked(&self) -> bool {
        self.is_asked.load(SeqCst)
    }
}
