//! Roots that cannot work in the workspace `default`, such as one that reads `local.sizes[terraform.workspace]`.
//!
//! An error is the workspace's doing if it goes away when the workspace is unknown.

use super::Engine;
use crate::arena::Arenas;
use crate::diagnostic::Place;
use crate::ir::Op;
use crate::job::{Goal, Job, Options, Workspace};
use crate::outcome::{Deferred, Explanation, Outcome, Verdict};
use crate::provider::{Plugins, Provider, Reply};
use crate::state::State;
use crate::value::Cause;

pub(super) const WORKSPACE: &str = "terraform.workspace";

/// Keeps a second look at a root from waiting for a provider.
struct NoPlugins;

impl Plugins for NoPlugins {
    fn provider(&self, _: &str) -> Reply<'_, Option<&dyn Provider>> {
        Ok(None)
    }

    fn is_waiting(&self) -> bool {
        false
    }
}

impl Engine {
    /// Takes a second look at a root that failed with no workspace chosen. For `expand`, that look is the answer.
    pub(super) fn blame_workspace<'a>(
        &self,
        arenas: &'a Arenas,
        job: &Job<'a>,
        options: &Options<'a>,
        outcome: Outcome<'a>,
    ) -> Outcome<'a> {
        let reads_workspace = || job.tree.walk().any(|tree| tree.module.code.ops.rows.contains(&Op::Workspace));
        if outcome.verdict != Verdict::Failed || job.workspace != Workspace::Implied || !reads_workspace() {
            return outcome;
        }
        let is_expand = !options.mode().makes_plan();
        let expand = |workspace| {
            let plugins = if is_expand { job.plugins } else { &NoPlugins };
            let job = Job { workspace, plugins, state: State::default(), ..*job };
            self.run(arenas, &[job], &Options { goal: Goal::Expand, ..*options }, &|| {}).0.pop()
        };
        let Some(unknown) = expand(Workspace::Unknown) else { return outcome };
        // An error that only a provider or the state can raise is absent from any expansion.
        let in_default = (!is_expand).then(|| expand(Workspace::Chosen("default"))).flatten();
        let is_blamed = |place: &&Place| {
            !fails_at(&unknown, place) && in_default.as_ref().is_none_or(|in_default| fails_at(in_default, place))
        };
        let blamed = error_places(&outcome).find(is_blamed).cloned();
        match blamed {
            Some(place) if is_expand => lacking_workspace(unknown, place),
            Some(_) => Outcome { needs_workspace: true, ..outcome },
            None => outcome,
        }
    }
}

fn error_places<'o>(outcome: &'o Outcome<'_>) -> impl Iterator<Item = &'o Place> {
    let errors = outcome.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    errors.filter_map(|error| error.place.as_ref())
}

fn fails_at(outcome: &Outcome<'_>, place: &Place) -> bool {
    error_places(outcome).any(|own| own == place)
}

/// The root is partial even if no `count` or `for_each` rests on the workspace. `place` is where `default` failed.
fn lacking_workspace(mut outcome: Outcome<'_>, place: Place) -> Outcome<'_> {
    if outcome.deferred.iter().all(|block| block.why.cause != Cause::Workspace) {
        let why = Explanation {
            cause: Cause::Workspace,
            origins: vec![WORKSPACE.to_owned()],
            chain: Vec::new(),
            unblock: Vec::new(),
            rewrite: None,
        };
        let address = WORKSPACE.to_owned();
        outcome.deferred.push(Deferred { address, argument: None, place, waits_for: None, detail: None, why });
        outcome.deferred.sort_by(|a, b| a.address.cmp(&b.address));
    }
    Outcome { verdict: outcome.verdict.max(Verdict::Partial), ..outcome }
}
