//! A command's exit status.

use std::process::ExitCode;

use clap::ValueEnum;
use tfwave_run::Status;

/// A command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Exit {
    /// Nothing failed.
    Success = 0,
    /// A root failed, is denied or is deferred, the command line is wrong, or the results could not be written.
    Failure = 1,
    /// `drift` found drift, or `plan --detailed-exitcode` found changes.
    Changes = 2,
}

impl Exit {
    /// For a sweep whose roots have these statuses among them. `detailed` is `--detailed-exitcode`.
    pub(crate) fn of(statuses: &[Status], allow_deferred: bool, detailed: bool) -> Self {
        match statuses.iter().min() {
            Some(Status::Error | Status::Denied) => Self::Failure,
            Some(Status::Deferred) if !allow_deferred => Self::Failure,
            _ if statuses.contains(&Status::Drifted) => Self::Changes,
            Some(Status::Deferred | Status::Changes) if detailed => Self::Changes,
            _ => Self::Success,
        }
    }

    pub(crate) fn success_if(is_success: bool) -> Self {
        if is_success { Self::Success } else { Self::Failure }
    }
}

/// The drift for which a command exits with 2.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    /// Any drift
    Any,
    /// Only drift that the baseline lacks
    New,
}

impl FailOn {
    /// What becomes of the `exit` that any drift would give.
    pub fn judge(self, exit: Exit, has_new_drift: bool) -> Exit {
        if exit == Exit::Changes && self == Self::New && !has_new_drift { Exit::Success } else { exit }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
