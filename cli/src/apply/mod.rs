//! What `plan --out` saves for `apply`, and what applying it comes to. docs/apply.md describes both.

mod basis;
mod files_read;
mod interrupt;
mod journal;
mod order;
mod plan_file;
mod progress;
mod rescue;

use tfwave_core::apply::Verb;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::outcome::Deferred;

pub use basis::{Basis, Provided, Release, digest_modules};
pub use files_read::{FileLog, FilesRead};
pub use interrupt::Interrupt;
pub use journal::{Closed, Journal, Setting};
pub use order::{Order, Turn, upstreams};
pub use plan_file::{Digesting, Flags, RootPlan};
pub use progress::{Progress, Teller};

/// How applying ended for one root, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Error,
    /// A root that it had to follow failed, or the run was interrupted first.
    Skipped,
    /// Skipped too, but only for outputs that have changed since it was planned. So a new plan would do.
    Outdated,
    Deferred,
    Applied,
    Clean,
}

impl Ending {
    pub fn name(self) -> &'static str {
        match self {
            Ending::Error => "error",
            Ending::Skipped | Ending::Outdated => "skipped",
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
    /// It is unfinished only because of a root that it follows.
    pub has_waited: bool,
    /// The variables of an outdated Terragrunt unit that now have other values.
    pub outdated_variables: Vec<String>,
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
            outdated_variables: Vec::new(),
        }
    }

    pub fn not_started() -> Self {
        Self::untouched(Ending::Skipped, [Diagnostic::error("Interrupted", "This root was not started.")])
    }

    /// `why` is a full sentence.
    pub fn outdated(why: &str) -> Self {
        let detail = format!("{why} Nothing was changed here. Plan again, or apply with --converge.");
        let diagnostic = Diagnostic::error("Outputs changed since the plan", detail);
        Self { has_waited: true, ..Self::untouched(Ending::Outdated, [diagnostic]) }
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
