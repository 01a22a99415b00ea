//! What `plan --out` saves for `apply`, and what applying it comes to. docs/apply.md describes both.

mod basis;
mod interrupt;
mod journal;
mod local_exec;
mod order;
mod plan_file;
mod progress;

use tfwave_core::apply::Verb;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::outcome::Deferred;

pub use basis::{Basis, FileLog, Release};
pub use interrupt::Interrupt;
pub use journal::{Journal, Setting};
pub use order::{Order, Turn, upstreams};
pub use plan_file::{Digesting, Flags, RootPlan};
pub use progress::{Progress, Teller};

/// How applying ended for one root, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Error,
    /// A root that it had to follow failed, or the run was interrupted first.
    Skipped,
    Deferred,
    Applied,
    Clean,
}

impl Ending {
    pub fn name(self) -> &'static str {
        match self {
            Ending::Error => "error",
            Ending::Skipped => "skipped",
            Ending::Deferred => "deferred",
            Ending::Applied => "applied",
            Ending::Clean => "clean",
        }
    }
}

pub struct Applied {
    pub ending: Ending,
    pub diagnostics: Vec<Diagnostic>,
    /// In the order in which they reached the state.
    pub done: Vec<Done>,
    pub deferred: Vec<Deferred>,
    /// It is deferred only because a root that it follows is.
    pub has_waited: bool,
}

impl Applied {
    /// A root that was left as it was.
    pub fn untouched(ending: Ending, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self {
            ending,
            diagnostics: diagnostics.into_iter().collect(),
            done: Vec::new(),
            deferred: Vec::new(),
            has_waited: false,
        }
    }

    pub fn has_created(&self, address: &str) -> bool {
        self.done.iter().any(|done| done.verb == Verb::Create && done.address == address)
    }
}

/// Something that was done to an object, and that the state has.
#[derive(Clone)]
pub struct Done {
    pub verb: Verb,
    pub address: String,
    pub deposed: Option<String>,
}

/// What reports call a verb.
pub struct Words {
    /// In JSON.
    pub name: &'static str,
    pub under_way: &'static str,
    pub done: &'static str,
}

impl Words {
    pub fn of(verb: Verb) -> Self {
        let [name, under_way, done] = match verb {
            Verb::Create => ["create", "creating", "created"],
            Verb::Update => ["update", "updating", "updated"],
            Verb::Delete => ["delete", "destroying", "destroyed"],
            Verb::Read => ["read", "reading", "read"],
            Verb::Forget => ["forget", "forgetting", "forgotten"],
            Verb::Import => ["import", "importing", "imported"],
            Verb::Move => ["move", "moving", "moved"],
        };
        Self { name, under_way, done }
    }
}
