//! What evaluating a node leaves behind: values for its dependents, and notes for the report.

mod lookup;

pub(crate) use lookup::{Presence, Results};

use crate::address::{InstanceAddress, Key, ModulePath};
use crate::arena::Arena;
use crate::graph::NodeId;
use crate::ir::Span;
use crate::mode::RunMode;
pub(crate) use crate::outcome::Instance;
use crate::outcome::{Action, Change, CheckStatus, Invocation, PriorObject, Reason};
use crate::provider::{Connection, ImportKey};
use crate::raw_diagnostic::RawDiagnostic;
use crate::value::{Cause, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Unvisited,
    Done,
    /// The node failed, or something that it depends on did.
    Failed,
}

#[derive(Clone, Copy)]
pub(crate) struct NodeResult<'a> {
    /// One for each instance of the node's module. An argument has one for each instance of its call.
    /// A single value stands for them all.
    pub values: &'a [Value<'a>],
    pub detail: &'a Detail<'a>,
    pub status: Status,
    /// Some instance's `count` or `for_each` is unknown until apply.
    pub blocks: bool,
    /// The blocking node that this one depends on, at any distance.
    pub waits_for: Option<NodeId>,
    /// A managed resource that the node depends on, at any distance, has a change.
    pub follows_changes: bool,
    /// The node has met a pending provider call, and so has run before.
    pub has_waited: bool,
}

impl<'a> NodeResult<'a> {
    #[inline]
    pub fn value(&self, instance: usize) -> Value<'a> {
        match self.values {
            [only] => *only,
            values => values.get(instance).copied().unwrap_or(Value::DYNAMIC),
        }
    }

    pub const UNVISITED: NodeResult<'static> = NodeResult {
        values: &[],
        detail: &Detail::None,
        status: Status::Unvisited,
        blocks: false,
        waits_for: None,
        follows_changes: false,
        has_waited: false,
    };
}

#[derive(Clone, Copy)]
pub(crate) enum Detail<'a> {
    None,
    Call(Expanded<'a, ModuleInstance<'a>>),
    Resource {
        instances: Expanded<'a, Instance<'a>>,
        has_changes: bool,
    },
    Provider(Connection),
    /// The instances of a provider block that has `for_each`, in key order.
    Providers(&'a [(&'a str, Connection)]),
    Imports(&'a [ImportRequest<'a>]),
}

/// How a block repeats in one instance of its module.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Repetition<'a> {
    Once,
    /// `enabled` is false.
    Disabled,
    Count(u32),
    /// A map, an object or a set of strings.
    ForEach(Value<'a>),
    /// The block's value, an unknown that is traced to the reason.
    Undecided(Value<'a>),
}

impl<'a> Repetition<'a> {
    pub fn len(self) -> u32 {
        match self {
            Repetition::Once => 1,
            Repetition::Count(count) => count,
            Repetition::ForEach(collection) => collection.children().len() as u32,
            Repetition::Disabled | Repetition::Undecided(_) => 0,
        }
    }

    /// `count.index` or `each.key`, and `each.value`.
    #[inline]
    pub fn each(self, index: usize) -> [Value<'a>; 2] {
        match self {
            Repetition::Count(_) => [Value::Int(index as i64), Value::NULL],
            Repetition::ForEach(Value::Map(record) | Value::Object(record)) => {
                [Value::Str(&record.keys[index]), record.values[index]]
            }
            Repetition::ForEach(set) => [set.children()[index]; 2],
            _ => [Value::NULL; 2],
        }
    }

    /// The value of the whole block, from those of its instances.
    pub fn collect(self, arena: &Arena<'a>, mut values: impl ExactSizeIterator<Item = Value<'a>>) -> Value<'a> {
        match self {
            Repetition::Once => values.next().unwrap_or(Value::DYNAMIC),
            Repetition::Disabled => Value::NULL,
            Repetition::Count(0) => Value::EMPTY_TUPLE,
            Repetition::Count(_) => arena.tuple(arena.collect(values)),
            Repetition::ForEach(Value::Map(record) | Value::Object(record)) => {
                arena.object(record.keys, arena.collect(values))
            }
            Repetition::ForEach(set) => {
                let keys = set.children().iter().map(|member| member.as_str().unwrap_or_default());
                arena.object(arena.collect(keys), arena.collect(values))
            }
            Repetition::Undecided(unknown) => unknown,
        }
    }
}

/// The instances of a block, in all the instances of its module.
#[derive(Clone, Copy)]
pub(crate) struct Expanded<'a, T> {
    pub repetitions: &'a [Repetition<'a>],
    /// Where each module instance's part of `all` starts and ends, counted from `offsets[0]`.
    pub offsets: &'a [u32],
    /// Each part is in key order.
    pub all: &'a [T],
}

impl<'a, T> Expanded<'a, T> {
    pub const EMPTY: Self = Self { repetitions: &[], offsets: &[0], all: &[] };

    #[inline]
    pub fn range(&self, module_instance: usize) -> std::ops::Range<usize> {
        let offset = |at: usize| self.offsets.get(at).map_or(self.all.len(), |end| (end - self.offsets[0]) as usize);
        offset(module_instance)..offset(module_instance + 1)
    }

    #[inline]
    pub fn of(&self, module_instance: usize) -> &'a [T] {
        &self.all[self.range(module_instance)]
    }

    /// The module instance that `all[ordinal]` lies in.
    pub fn owner(&self, ordinal: usize) -> usize {
        self.offsets.partition_point(|offset| (offset - self.offsets[0]) as usize <= ordinal) - 1
    }

    /// The position in `all` of the instance with `key`.
    pub fn find(&self, module_instance: usize, key: Key<'_>, key_of: impl Fn(&T) -> Key<'a>) -> Option<usize> {
        let found = self.of(module_instance).binary_search_by(|instance| key_of(instance).cmp(&key)).ok()?;
        Some(self.range(module_instance).start + found)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ModuleInstance<'a> {
    pub path: ModulePath<'a>,
    /// The instance of the calling module.
    pub parent: u32,
    /// `count.index` or `each.key`, and `each.value`.
    pub each: [Value<'a>; 2],
}

impl<'a> ModuleInstance<'a> {
    pub const ROOT: &'static [ModuleInstance<'static>] =
        &[ModuleInstance { path: &[], parent: 0, each: [Value::NULL; 2] }];

    pub fn key(&self) -> Key<'a> {
        self.path.last().map_or(Key::None, |step| step.key)
    }
}

impl Instance<'_> {
    pub(crate) const UNPLANNED: Self = Self { key: Key::None, value: Value::DYNAMIC, change: None };

    /// Whether a managed instance has a change. With no plan to tell, every one is new.
    pub(crate) fn is_changing(&self, mode: RunMode) -> bool {
        !mode.makes_plan() || self.change.is_some_and(|change| change.action != Action::NoOp)
    }

    /// Whether this is a data source in a `check` block whose read failed.
    pub(crate) fn failed_to_read(&self) -> bool {
        self.change.is_some_and(|change| change.reason == Some(Reason::ReadBecauseCheckNested))
            && self.value.holds_unknown()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ImportRequest<'a> {
    pub to: InstanceAddress<'a>,
    pub key: ImportKey<'a>,
    /// The id or identity with its marks.
    pub given: Value<'a>,
    pub span: Span,
}

/// Something found in one lane of a node.
pub(crate) struct Note<'a> {
    pub node: NodeId,
    /// The instance of the node's module, and the lane's place among all those of the node.
    pub instance: u32,
    pub ordinal: u32,
    pub finding: Finding<'a>,
}

impl<'a> Note<'a> {
    pub fn diagnostic(&self) -> Option<&RawDiagnostic<'a>> {
        if let Finding::Diagnostic(diagnostic) = &self.finding { Some(diagnostic) } else { None }
    }
}

pub(crate) enum Finding<'a> {
    Diagnostic(Box<RawDiagnostic<'a>>),
    /// A provider has yet to answer, so the node runs again. What it found counts only if it was paused with that.
    Pending,
    Checked {
        key: Key<'a>,
        status: CheckStatus,
        problems: &'a [&'a str],
    },
    /// `unknown` is the `count` or `for_each`.
    Deferred {
        cause: Cause,
        unknown: Value<'a>,
    },
    /// The instance of a repeated provider that serves an object.
    ProviderKey(&'a (InstanceAddress<'a>, &'a str)),
    /// An object after refreshing. It is null if it is gone.
    Prior(&'a PriorObject<'a>),
    Drift(&'a Change<'a>),
    /// The change of a stored object that is not among the configuration's instances.
    Orphan(&'a Change<'a>),
    Invocation(&'a Invocation<'a>),
}
