//! The groups of flags that several commands have.

use std::num::NonZero;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgMatches, Args};
use tfwave_loader::VariableFlag;
use tfwave_run::{PlanOptions, PolicyOptions, SaveOptions, Selection, Shard};

use super::seconds;

// Which roots a command works on. A doc comment here would become the command's help.
#[derive(Args)]
pub struct Selecting {
    /// Folders to search for roots [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take only the roots that a change since the merge base with this commit reaches
    #[arg(long, value_name = "GIT_REF")]
    affected: Option<String>,
    /// Take only the roots that `tfwave diff` with this commit does not call the same
    #[arg(long, value_name = "GIT_REF", conflicts_with = "affected")]
    changed: Option<String>,
    /// Give each root the planned outputs of the roots that it reads, in place of the stored ones
    #[arg(long)]
    cascade: bool,
    /// Take only share I, from 0, of N equal shares of the roots
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl Selecting {
    pub fn to_selection(&self) -> Selection {
        Selection {
            paths: self.paths.clone(),
            affected: self.affected.clone(),
            changed: self.changed.clone(),
            from: None,
            cascade: self.cascade,
            shard: self.shard,
        }
    }
}

#[derive(Args)]
pub struct Saving {
    /// Save the sweep in this folder, in place of any that is there
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on with the sweep in --out: run only the roots that it lacks or that failed
    #[arg(long, requires = "out")]
    resume: bool,
}

impl Saving {
    pub fn to_options(&self, evaluation: &Evaluation) -> Option<SaveOptions> {
        Some(SaveOptions { out: self.out.clone()?, resume: self.resume, allow_deferred: evaluation.allow_deferred })
    }
}

#[derive(Args)]
pub struct Variables {
    /// Set a variable in the roots that declare it
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// Read variables from a file, whose path starts at each root
    #[arg(long, value_name = "FILE")]
    var_file: Vec<PathBuf>,
}

impl Variables {
    /// A command's `--var` and `--var-file` in the order given, which decides their precedence.
    pub fn in_order(matches: &ArgMatches) -> Result<Vec<VariableFlag>, clap::Error> {
        let mut flags = Vec::new();
        for (position, assignment) in given::<String>(matches, "var") {
            // The text is not repeated in the message, since it may be a secret.
            let (name, text) = (assignment.split_once('=').filter(|(name, _)| !name.is_empty()))
                .ok_or_else(|| clap::Error::raw(ErrorKind::InvalidValue, "--var takes NAME=VALUE"))?;
            flags.push((position, VariableFlag::Value { name: name.to_owned(), text: text.to_owned() }));
        }
        flags.extend(given::<PathBuf>(matches, "var_file").map(|(at, file)| (at, VariableFlag::File(file.clone()))));
        flags.sort_by_key(|(position, _)| *position);
        Ok(flags.into_iter().map(|(_, flag)| flag).collect())
    }
}

#[derive(Args)]
pub struct Evaluation {
    #[command(flatten)]
    variables: Variables,
    /// Do not count a deferred root as a failure
    #[arg(long)]
    pub allow_deferred: bool,
}

#[derive(Args)]
pub struct Planning {
    /// Plan only this module or resource, and what it depends on
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<String>,
    /// Plan to replace this resource instance
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["destroy", "refresh_only"])]
    replace: Vec<String>,
    /// Plan to destroy everything in the state
    #[arg(long, conflicts_with_all = ["refresh_only", "cascade"])]
    destroy: bool,
    /// With --refresh=false, trust the state and read no object again
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    refresh: Option<bool>,
    /// Plan only to bring the state up to date
    #[arg(long)]
    refresh_only: bool,
    /// Add a setting to each root's backend, or a file of them
    #[arg(long, value_name = "KEY=VALUE|FILE")]
    backend_config: Vec<String>,
    /// Fail a root whose state and providers take longer than this
    #[arg(long, value_name = "SECONDS")]
    root_timeout: Option<NonZero<u32>>,
    /// Have at most N calls to providers in flight for each account [default: 32]
    #[arg(long, value_name = "N")]
    parallelism: Option<NonZero<usize>>,
}

impl Planning {
    pub fn to_options(&self) -> PlanOptions {
        PlanOptions {
            target: self.target.clone(),
            replace: self.replace.clone(),
            destroy: self.destroy,
            refresh: self.refresh,
            refresh_only: self.refresh_only,
            backend_config: self.backend_config.clone(),
            root_timeout: self.root_timeout.map(seconds),
            parallelism: self.parallelism,
            ..PlanOptions::default()
        }
    }

    /// Refuses the one conflict that depends on a flag's value.
    pub fn check(matches: &ArgMatches) -> Result<(), clap::Error> {
        let is = |id, wanted: bool| given::<bool>(matches, id).any(|(_, value)| *value == wanted);
        if is("refresh_only", true) && is("refresh", false) {
            let message = "--refresh-only with --refresh=false does nothing";
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Policing {
    /// Run the Rego policies in this folder on each root's plan
    #[arg(long, value_name = "DIR")]
    policy: Vec<PathBuf>,
    /// Fail a root on which the policies take longer than this [default: 10]
    #[arg(long, value_name = "SECONDS")]
    policy_timeout: Option<NonZero<u32>>,
}

impl Policing {
    pub fn to_options(&self) -> PolicyOptions {
        PolicyOptions { paths: self.policy.clone(), timeout: self.policy_timeout.map(seconds) }
    }
}

/// The values of a flag, each with its position on the command line. None if the command has no such flag.
fn given<'m, T>(matches: &'m ArgMatches, id: &str) -> impl Iterator<Item = (usize, &'m T)> + use<'m, T>
where
    T: Clone + Send + Sync + 'static,
{
    let values = matches.try_get_many::<T>(id).ok().flatten();
    values.and_then(|values| Some(matches.indices_of(id)?.zip(values))).into_iter().flatten()
}
