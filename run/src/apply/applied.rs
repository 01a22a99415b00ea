//! What applying comes to for one root.

use tfwave_core::apply::Verb;
use tfwave_core::diagnostic::{Code, Diagnostic};
use tfwave_core::outcome::Deferred;

/// How applying ended for one root, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApplyStatus {
    /// The diagnostics say what failed. The state has whatever was done before that.
    Error,
    /// A root that it had to follow failed, or the run was interrupted first.
    Skipped,
    /// Skipped too, but only for outputs that have changed since it was planned. So a new plan would do.
    Outdated,
    /// The part of the plan that was known is applied, and the rest needs another plan.
    Deferred,
    /// Every change was made.
    Applied,
    /// There was nothing to change.
    Clean,
}

impl ApplyStatus {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            ApplyStatus::Error => "error",
            ApplyStatus::Skipped | ApplyStatus::Outdated => "skipped",
            ApplyStatus::Deferred => "deferred",
            ApplyStatus::Applied => "applied",
            ApplyStatus::Clean => "clean",
        }
    }
}

/// What came of applying one root.
#[derive(Debug)]
pub struct Applied {
    /// How it ended.
    pub status: ApplyStatus,
    /// Its errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// In the order in which they reached the state.
    pub done: Vec<Done>,
    /// The blocks that its plan had to leave out.
    pub deferred: Vec<Deferred>,
    /// It is unfinished only because of a root that it follows.
    pub(super) has_waited: bool,
    /// The variables of an outdated Terragrunt unit that now have other values.
    pub(super) outdated_variables: Vec<String>,
}

impl Applied {
    /// A root that was left as it was.
    pub(super) fn untouched(status: ApplyStatus, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self {
            status,
            diagnostics: diagnostics.into_iter().collect(),
            done: Vec::new(),
            deferred: Vec::new(),
            has_waited: false,
            outdated_variables: Vec::new(),
        }
    }

    pub(super) fn not_started() -> Self {
        Self::untouched(ApplyStatus::Skipped, [Diagnostic::error(Code::Interrupted, "This root was not started.")])
    }

    /// `why` is a full sentence.
    pub(super) fn outdated(why: &str) -> Self {
        let detail = format!("{why} Nothing was changed here. Plan again, or apply with --converge.");
        let diagnostic = Diagnostic::error(Code::OutputsChangedSincePlan, detail);
        Self { has_waited: true, ..Self::untouched(ApplyStatus::Outdated, [diagnostic]) }
    }

    /// Takes in what an `earlier` round did to the same root.
    pub(super) fn follow(&mut self, earlier: Self) {
        self.done.splice(..0, earlier.done);
        if earlier.status != ApplyStatus::Outdated || !self.done.is_empty() {
            self.status = self.status.min(ApplyStatus::Applied);
        }
    }

    pub(super) fn has_created(&self, address: &str) -> bool {
        self.done.iter().any(|done| done.verb == Verb::Create && done.address == address)
    }
}

/// Something that was done to an object, and that the state has.
#[derive(Clone, Debug)]
pub struct Done {
    /// What was done.
    pub verb: Verb,
    /// The resource instance.
    pub address: String,
    /// The key of the object, if it is one that a replacement had set aside.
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
