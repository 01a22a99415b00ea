//! What a saved plan holds, and what carrying one out asks of the world. [`Engine::apply`] does the work.
//!
//! [`Engine::apply`]: crate::engine::Engine::apply

mod dice;
mod output_uses;
mod pattern;
mod remote_states;
mod saved_changes;

use std::task::Poll;

pub(crate) use dice::Moment;
pub use dice::{Dice, format_uuid};
pub use pattern::Pattern;
pub use remote_states::changed_outputs;
pub use saved_changes::{InstanceKeys, ObjectId, PlannedChange, SavedChanges};

use crate::address::InstanceAddress;
use crate::diagnostic::Diagnostic;
use crate::job::{Job, Options};
use crate::outcome::CheckResult;
use crate::state::{State, StoredObject, StoredOutput};

/// One root's saved plan, with the job and options that it was made from.
#[derive(Clone, Copy)]
pub struct Assignment<'a> {
    pub job: Job<'a>,
    pub options: Options<'a>,
    pub saved: &'a SavedChanges,
    /// The objects that planning refreshed, read or imported, at their addresses after moves.
    pub refreshed: State<'a>,
    pub dice: &'a Dice,
    /// The most objects that are worked on at once.
    pub parallelism: usize,
    pub sensitive_paths: SensitivePaths,
}

/// Which sensitive parts of an object its record in the state lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SensitivePaths {
    All,
    /// Not those that only the schema calls sensitive. Older releases would plan an update to take them out.
    Configured,
}

#[derive(Debug)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// False after an error, or if the [`Stage`] stopped the work early.
    pub is_complete: bool,
}

/// The state, the user and the shell. Nothing but [`Self::wait`] needs to block.
pub trait Stage<'a> {
    fn edit(&mut self, edit: Edit<'a>);

    fn begin(&mut self, deed: Deed<'a>);

    /// Follows every edit that the deed made.
    fn finish(&mut self, deed: Deed<'a>);

    /// Starts `command`, and is called again with the same `task` until it has ended. An error is a full sentence.
    fn run(&mut self, task: usize, deed: Deed<'a>, command: &LocalExec<'a>) -> Poll<Result<(), String>>;

    /// In RFC 3339.
    fn now(&self) -> String;

    /// Whether to start nothing more. What has started is still waited for.
    fn is_stopping(&self) -> bool;

    /// Whether providers and commands are being cut short too.
    fn is_interrupted(&self) -> bool;

    /// Returns once a provider has answered or a command has ended since the last call, or sooner.
    fn wait(&mut self);
}

#[derive(Debug)]
pub enum Edit<'a> {
    Put(StoredObject<'a>),
    /// The current object, or a deposed one.
    Remove(InstanceAddress<'a>, Option<&'a str>),
    /// Sets the current object aside under a key.
    Depose(InstanceAddress<'a>, &'a str),
    /// A null value removes the output.
    Output(StoredOutput<'a>),
    Checks(Vec<CheckResult<'a>>),
}

/// One thing that is done to one object. A replacement is two.
#[derive(Clone, Copy, Debug)]
pub struct Deed<'a> {
    pub verb: Verb,
    pub address: InstanceAddress<'a>,
    pub deposed: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Delete,
    Read,
    Forget,
    Import,
    Move,
}

/// A `local-exec` provisioner, evaluated.
#[derive(Clone, Debug, Default)]
pub struct LocalExec<'a> {
    pub command: &'a str,
    pub interpreter: Vec<&'a str>,
    pub working_dir: &'a str,
    pub environment: Vec<(&'a str, &'a str)>,
    pub is_quiet: bool,
    /// It holds a sensitive or ephemeral value, so neither it nor its output may be shown.
    pub is_secret: bool,
}
