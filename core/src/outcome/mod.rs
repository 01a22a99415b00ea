//! What the engine found for one job. Values keep their marks, so that reports can hide what is sensitive.

mod batches;
mod change;

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::batches::{ChangeBatch, Changes, Instance, Transition};
pub use self::change::{Action, Change, ChangeDetails, Reason, ResourceType};
use crate::address::{Address, InstanceAddress, Key, Mode, ModulePath, ResourceName};
use crate::diagnostic::{Diagnostic, Place};
use crate::ir::{Event, OutputId};
use crate::provider::ResourceSchema;
use crate::value::{Cause, Value};

#[derive(Debug)]
pub struct Outcome<'a> {
    pub verdict: Verdict,
    pub diagnostics: Vec<Diagnostic>,
    /// No workspace was chosen, and some error would not be there if `terraform.workspace` were another.
    pub needs_workspace: bool,
    /// In address order.
    pub deferred: Vec<Deferred>,
    /// For `expand`: the managed instances, in address order.
    pub instances: Vec<InstanceAddress<'a>>,
    /// From an engine that lists: those instances, and the blocks whose instances are unknown.
    pub configured: Vec<Configured<'a>>,
    /// Empty for `expand`, and when the verdict is `Failed`.
    pub plan: Plan<'a>,
    /// The answer to [`Options::explain`](crate::job::Options::explain).
    pub explained: Option<Explained<'a>>,
    /// For the roots downstream, in a cascade. `None` if planning failed.
    pub exports: Option<Arc<crate::cascade::Exports>>,
}

/// An instance of a managed resource, as its configuration describes it.
#[derive(Debug)]
pub struct Configured<'a> {
    /// Without the keys that are unknown.
    pub address: InstanceAddress<'a>,
    /// The block's header.
    pub place: Arc<Place>,
    /// This stands for any number of instances, since those of its block or of a call above it are unknown.
    pub has_unknown_instances: bool,
    /// An object of the arguments that are set, and a tuple for each type of nested block.
    pub values: Value<'a>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Complete,
    /// Some blocks wait for an input that `expand` lacks.
    Partial,
    /// Some `count` or `for_each` is unknown until apply, and nothing else is wrong.
    Deferred,
    Failed,
}

#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// Each root variable's value as it was given, or its default, in name order.
    pub variables: Vec<(&'a str, Value<'a>)>,
    /// In address order, deposed objects after the current one. No-ops are included.
    pub changes: Changes<'a>,
    /// The actions that those changes trigger: by resource instance, in the order in which they would be invoked.
    pub invocations: Vec<&'a Invocation<'a>>,
    /// What refreshing found, in address order.
    pub drift: Vec<Change<'a>>,
    /// The root module's outputs, in name order.
    pub outputs: Vec<OutputChange<'a>>,
    /// The state after refreshing, with the data sources that were read, in address order.
    pub prior_objects: Vec<PriorObject<'a>>,
    /// The outputs of that state, in name order, each with whether it is sensitive.
    pub prior_outputs: Vec<(&'a str, Value<'a>, bool)>,
    pub checks: Vec<CheckResult<'a>>,
    /// Each output of a child module instance that is not null. Terraform counts these as changes.
    pub module_outputs: Vec<(ModulePath<'a>, OutputId)>,
    /// For each resource type in the configuration: its provider's source address, mode, name and schema. Sorted.
    pub schemas: Vec<(&'a str, Mode, &'a str, &'a ResourceSchema<'a>)>,
    /// From an engine that saves: what applying needs, and the objects and outputs that planning brought up to date.
    pub saved: Option<(crate::apply::SavedChanges, crate::state::State<'a>)>,
}

/// One action that one change triggers.
#[derive(Clone, Copy, Debug)]
pub struct Invocation<'a> {
    pub action: InstanceAddress<'a>,
    pub action_type: ResourceType<'a>,
    pub config: Value<'a>,
    pub resource: InstanceAddress<'a>,
    pub event: Event,
    /// The place of the `action_trigger` block in its resource, and of the action in that block's list.
    pub trigger_index: usize,
    pub action_index: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct OutputChange<'a> {
    pub name: &'a str,
    pub action: Action,
    /// Unmarked, as is `after`.
    pub before: Value<'a>,
    pub after: Value<'a>,
    /// Whether the output is sensitive now or was before.
    pub sensitive: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct PriorObject<'a> {
    pub address: InstanceAddress<'a>,
    pub deposed: Option<&'a str>,
    pub resource_type: ResourceType<'a>,
    pub value: Value<'a>,
    pub identity: Option<Value<'a>>,
    pub private: &'a [u8],
    pub tainted: bool,
    /// Resources, without instance keys.
    pub dependencies: &'a [Address<'a>],
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

/// What a condition is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Checked<'a> {
    Resource(ResourceName<'a>),
    Output(&'a str),
    Check(&'a str),
    Variable(&'a str),
}

/// The conditions of one declaration, over all its instances.
#[derive(Debug)]
pub struct CheckResult<'a> {
    /// Without instance keys.
    pub module: ModulePath<'a>,
    pub subject: Checked<'a>,
    pub status: CheckStatus,
    pub instances: Vec<CheckedInstance<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct CheckedInstance<'a> {
    pub module: ModulePath<'a>,
    pub key: Key<'a>,
    pub status: CheckStatus,
    /// The error messages of the conditions that failed.
    pub problems: &'a [&'a str],
}

/// A block whose instances cannot be planned yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deferred {
    pub address: String,
    /// `count` or `for_each`; `None` for a block that is only held back, or whose module is missing.
    pub argument: Option<Cow<'static, str>>,
    pub place: Place,
    /// For a block that is held back, the deferred block that it waits for.
    pub waits_for: Option<String>,
    /// For a call whose module is missing, what went wrong in getting it.
    pub detail: Option<String>,
    pub why: Explanation,
}

/// Why a value is unknown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub cause: Cause,
    /// The attributes and inputs where the unknown is born.
    pub origins: Vec<String>,
    /// The way from the first origin to the value.
    pub chain: Vec<Hop>,
    /// The smallest set of `--target` addresses to apply first.
    pub unblock: Vec<String>,
    pub rewrite: Option<Rewrite>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hop {
    /// The variable, local, output or block that the value passes through.
    pub address: String,
    pub place: Place,
    /// The function or operator that it passes through there, if any.
    pub through: Option<String>,
    /// What was still known before this hop and is not after it: `length` or `keys`.
    pub loses: Option<Cow<'static, str>>,
}

/// A change to the configuration that would make a deferred block plannable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rewrite {
    /// `static_keys`, `list_of_objects`, `boolean_input` or `narrow_depends_on`.
    pub kind: Cow<'static, str>,
    pub advice: String,
}

/// The answer to `tfwave explain`: one entry for each instance that the address covers.
#[derive(Debug)]
pub struct Explained<'a> {
    pub values: Vec<ExplainedValue<'a>>,
}

#[derive(Debug)]
pub struct ExplainedValue<'a> {
    pub address: String,
    pub value: Value<'a>,
    /// Present if any part of the value is unknown.
    pub why: Option<Explanation>,
}

/// How the waves went, for `--timings`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub nodes: u64,
    pub waves: u64,
    pub batches: u64,
    pub lanes: u64,
    /// The batches that held lanes of more than one root, their lanes, and the sum of their roots.
    pub shared_batches: u64,
    pub shared_lanes: u64,
    pub shared_roots: u64,
    pub widest_batch: u64,
}

impl Statistics {
    /// Adds in those of another cohort.
    pub fn absorb(&mut self, other: &Self) {
        self.nodes += other.nodes;
        self.waves += other.waves;
        self.batches += other.batches;
        self.lanes += other.lanes;
        self.shared_batches += other.shared_batches;
        self.shared_lanes += other.shared_lanes;
        self.shared_roots += other.shared_roots;
        self.widest_batch = self.widest_batch.max(other.widest_batch);
    }
}
