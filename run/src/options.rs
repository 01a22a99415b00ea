//! What a caller asks for. Each field stands for the flag of the same name, which docs/cli.md describes.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use tfwave_core::diagnostic::Code;
use tfwave_core::job::Goal;
use tfwave_loader::{PlanningFlags, VariableFlag};
use tfwave_providers::Limits;

use crate::error::Error;
use crate::shard::Shard;

/// What holds for everything that is done in a repository.
#[derive(Clone, Default)]
pub struct Settings {
    /// The file to read in place of the nearest `tfwave.toml`.
    pub config: Option<PathBuf>,
    /// The one workspace to use.
    pub workspace: Option<String>,
    /// Values and files of values for the roots that declare them. A later one wins.
    pub variables: Vec<VariableFlag>,
    /// Download nothing, and use the cache and local mirrors.
    pub offline: bool,
    /// Run the programs that Terragrunt's `run_cmd()`, hooks and auth provider name, except when expanding.
    pub allow_run_cmd: bool,
    /// How many threads evaluate. The default is one for each core.
    pub jobs: Option<NonZero<usize>>,
    /// How many bytes the providers' processes may take together.
    pub provider_memory: Option<u64>,
    /// How long a provider may take over one call.
    pub provider_timeout: Option<Duration>,
    /// The process ends after one operation. So memory is left unfreed, and `apply` catches signals to save the state.
    pub owns_process: bool,
}

impl Settings {
    pub(crate) fn threads(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
    }

    pub(crate) fn provider_limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            memory: self.provider_memory.unwrap_or(usual.memory),
            call_time: self.provider_timeout.unwrap_or(usual.call_time),
            ..usual
        }
    }
}

/// Which roots an operation works on. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The folders to search, from the folder that was opened. With none, that folder is searched.
    pub paths: Vec<PathBuf>,
    /// Take only the roots that a change since the merge base with this commit reaches.
    pub affected: Option<String>,
    /// Take only the roots that `diff` with this commit does not call the same. It does not go with `affected`.
    pub changed: Option<String>,
    /// Take only the roots that drifted or have changes in the sweep that is saved in this folder.
    pub from: Option<PathBuf>,
    /// Give each root the planned outputs of the roots that it reads, in place of the stored ones.
    pub cascade: bool,
    /// Take only one share of the roots.
    pub shard: Option<Shard>,
}

impl Selection {
    /// The roots in and below `paths`.
    pub fn under(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// Where a plan or a drift sweep is saved.
#[derive(Clone, Debug, Default)]
pub struct SaveOptions {
    /// The folder, in place of any sweep that is there. A relative path starts at the process's current folder.
    pub out: PathBuf,
    /// Go on with the sweep that is there, and run only the roots that it lacks or that failed.
    pub resume: bool,
    /// Let `apply` carry out the known part of a deferred root, and `show` not count it as a failure.
    pub allow_deferred: bool,
}

/// Which Rego policies are run on each root's plan. The default is those that `tfwave.toml` names, if any.
#[derive(Clone, Debug, Default)]
pub struct PolicyOptions {
    /// Folders of policies, or single files, in place of those. A relative path starts at the folder that was opened.
    pub paths: Vec<PathBuf>,
    /// Fail a root on which the policies take longer than this. The default is 10 seconds.
    pub timeout: Option<Duration>,
}

/// How to plan. The default is an ordinary plan, which refreshes.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    /// Plan only these modules and resources, and what they depend on.
    pub target: Vec<String>,
    /// Plan to replace these resource instances.
    pub replace: Vec<String>,
    /// Plan to destroy everything in the state.
    pub destroy: bool,
    /// Whether to read each object again. The default is yes, unless `TF_CLI_ARGS` says otherwise.
    pub refresh: Option<bool>,
    /// Plan only to bring the state up to date.
    pub refresh_only: bool,
    /// Settings for each root's backend, each `KEY=VALUE` or the path of a file.
    pub backend_config: Vec<String>,
    /// Fail a root whose state and providers take longer than this.
    pub root_timeout: Option<Duration>,
    /// The most calls to providers that are in flight for each account.
    pub parallelism: Option<NonZero<usize>>,
    /// The policies that each plan is held to.
    pub policy: PolicyOptions,
    /// Save the plan, so that it can be shown and applied.
    pub save: Option<SaveOptions>,
}

impl PlanOptions {
    /// These options, after the flags of `TF_CLI_ARGS`. `cascades` is whether the selection does.
    pub(crate) fn after(&self, earlier: &PlanningFlags, cascades: bool) -> Result<Self, Error> {
        let all = Self {
            target: [&earlier.target[..], &self.target].concat(),
            replace: [&earlier.replace[..], &self.replace].concat(),
            destroy: earlier.destroy || self.destroy,
            refresh: self.refresh.or(Some(!earlier.skip_refresh)),
            refresh_only: earlier.refresh_only || self.refresh_only,
            ..self.clone()
        };
        let conflicts = [
            (all.destroy && all.refresh_only, "-destroy and -refresh-only"),
            (all.destroy && cascades, "-destroy and --cascade"),
            (all.goal() != Goal::Plan && !all.replace.is_empty(), "-replace and another kind of plan"),
            (all.refresh_only && !all.refreshes(), "-refresh-only and -refresh=false"),
        ];
        match conflicts.into_iter().find(|(conflicts, _)| *conflicts) {
            Some((_, flags)) => {
                let detail = format!("With the flags of TF_CLI_ARGS, this run has {flags}, which do not go together.");
                Err(Error::refused(Code::ConflictingFlags, detail))
            }
            None => Ok(all),
        }
    }

    pub(crate) fn goal(&self) -> Goal {
        match self {
            Self { destroy: true, .. } => Goal::Destroy,
            Self { refresh_only: true, .. } => Goal::RefreshOnly,
            _ => Goal::Plan,
        }
    }

    pub(crate) fn refreshes(&self) -> bool {
        self.refresh.unwrap_or(true)
    }
}

/// How to look for drift.
#[derive(Clone, Debug, Default)]
pub struct DriftOptions {
    /// Check only these modules and resources, and what they depend on.
    pub target: Vec<String>,
    /// Settings for each root's backend, each `KEY=VALUE` or the path of a file.
    pub backend_config: Vec<String>,
    /// Fail a root whose state and providers take longer than this.
    pub root_timeout: Option<Duration>,
    /// The most calls to providers that are in flight for each account.
    pub parallelism: Option<NonZero<usize>>,
    /// An earlier saved sweep, or its shards, against which to tell new, continuing and resolved drift apart.
    pub baseline: Vec<PathBuf>,
    /// The policies that each plan is held to.
    pub policy: PolicyOptions,
    /// Save the sweep, so that it can be shown and be a baseline.
    pub save: Option<SaveOptions>,
}

impl DriftOptions {
    /// The plan that finds the drift. Of the flags in `TF_CLI_ARGS`, only `-target` leaves a plan fit for that.
    pub(crate) fn to_plan(&self, earlier: &PlanningFlags) -> Result<PlanOptions, Error> {
        let usable = PlanningFlags { target: earlier.target.clone(), ..PlanningFlags::default() };
        if let Some(flag) = earlier.differences(&usable).next() {
            let detail = format!("TF_CLI_ARGS or TF_CLI_ARGS_plan has {flag}, but `drift` needs an ordinary plan.");
            return Err(Error::refused(Code::UnsupportedTerraformFlags, detail));
        }
        Ok(PlanOptions {
            target: [&earlier.target[..], &self.target].concat(),
            backend_config: self.backend_config.clone(),
            root_timeout: self.root_timeout,
            parallelism: self.parallelism,
            save: self.save.clone(),
            ..PlanOptions::default()
        })
    }
}

/// What to compare with another revision. The default is all the roots.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    /// The folders to search, in either revision. With none, the folder that was opened is searched.
    pub paths: Vec<PathBuf>,
    /// Settings for each root's backend, each `KEY=VALUE` or the path of a file.
    pub backend_config: Vec<String>,
}

/// How to apply a saved plan.
#[derive(Clone, Debug, Default)]
pub struct ApplyOptions {
    /// Plan and apply again until nothing is deferred or outdated.
    pub converge: bool,
    /// The most objects of one root that are changed at once. The default is 10.
    pub parallelism: Option<NonZero<usize>>,
    /// How long each root waits for a lock that another process holds. By default it does not wait.
    pub lock_timeout: Option<Duration>,
}
