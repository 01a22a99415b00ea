//! What an operation tells of itself while it runs.

use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::Root;

use crate::timings::Timings;

/// Hears how an operation is going. It is called from any thread, and cannot stop the work.
#[allow(unused_variables)]
pub trait Observer: Sync {
    /// A warning that belongs to no root.
    fn warn(&self, warning: &Diagnostic) {}

    /// A change chose these roots, and each says why.
    fn affected(&self, roots: &[Root]) {}

    /// Work on so many roots begins.
    fn started(&self, roots: usize) {}

    /// So many more of them are finished.
    fn advanced(&self, roots: usize) {}

    /// The work that was started is over.
    fn ended(&self) {}

    /// One line about a root that is being applied. It holds users' text, and no secret.
    fn applying(&self, line: &str) {}

    /// A signal has asked `apply` to stop.
    fn stopping(&self) {}

    /// The whole operation is over.
    fn timed(&self, timings: Timings) {}
}

pub struct Unobserved;

impl Observer for Unobserved {}

/// Counts finished roots for an observer, until it is dropped.
pub(crate) struct Progress<'o>(&'o dyn Observer);

impl<'o> Progress<'o> {
    pub fn start(observer: &'o dyn Observer, roots: usize) -> Self {
        observer.started(roots);
        Self(observer)
    }

    pub fn advance(&self, roots: usize) {
        self.0.advanced(roots);
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.0.ended();
    }
}
