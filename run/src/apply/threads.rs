//! The threads that roots are applied on, one root at a time on each.

use std::io;
use std::sync::mpsc::{self, Sender};
use std::thread::{Builder, Scope};

use crate::sweep::STACK_SIZE;

type Work<'s> = Box<dyn FnOnce() + Send + 's>;

/// Dropping it ends the thread, once that has done its work.
pub struct ApplyThread<'s>(Sender<Work<'s>>);

impl<'s> ApplyThread<'s> {
    /// Starts `wanted` threads, or fewer if the system has no room for them.
    pub fn start_many(scope: &'s Scope<'s, '_>, wanted: usize) -> io::Result<Vec<Self>> {
        let mut threads = Vec::new();
        while threads.len() < wanted {
            match Self::start(scope) {
                Ok(thread) => threads.push(thread),
                Err(error) if threads.is_empty() => return Err(error),
                Err(_) => {
                    // The work itself needs memory and processes too.
                    threads.truncate(threads.len().div_ceil(2));
                    break;
                }
            }
        }
        Ok(threads)
    }

    fn start(scope: &'s Scope<'s, '_>) -> io::Result<Self> {
        let (sender, works) = mpsc::channel::<Work<'s>>();
        Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || {
            // The engine must be on a pool of one. This starts no thread, and fails only on a thread of another pool.
            let _pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
            works.into_iter().for_each(|work| work());
        })?;
        Ok(Self(sender))
    }

    pub fn give(&self, work: impl FnOnce() + Send + 's) {
        _ = self.0.send(Box::new(work));
    }
}
