//! What a plan does to one resource instance.

use serde::{Deserialize, Serialize};

use crate::address::InstanceAddress;
use crate::provider::{ImportKey, ResourceSchema};
use crate::value::{Path, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    Forget,
}

impl Action {
    pub fn is_replace(self) -> bool {
        matches!(self, Action::DeleteThenCreate | Action::CreateThenDelete)
    }
}

/// Terraform's `action_reason`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceByRequest,
    ReplaceByTriggers,
    ReplaceBecauseCannotUpdate,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}

/// What all the instances of one resource block share.
#[derive(Clone, Copy, Debug)]
pub struct ResourceType<'a> {
    /// The provider's source address.
    pub provider: &'a str,
    pub schema: &'a ResourceSchema<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub address: InstanceAddress<'a>,
    pub resource_type: ResourceType<'a>,
    pub action: Action,
    pub reason: Option<Reason>,
    pub before: Value<'a>,
    pub after: Value<'a>,
    pub details: &'a ChangeDetails<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct ChangeDetails<'a> {
    pub previous_address: Option<InstanceAddress<'a>>,
    pub deposed: Option<&'a str>,
    pub replace_paths: &'a [Path<'a>],
    pub importing: Option<ImportKey<'a>>,
    /// A report for people must not show the key of the import.
    pub is_import_sensitive: bool,
    pub before_identity: Option<Value<'a>>,
    pub after_identity: Option<Value<'a>>,
}

impl ChangeDetails<'_> {
    pub const NONE: ChangeDetails<'static> = ChangeDetails {
        previous_address: None,
        deposed: None,
        replace_paths: &[],
        importing: None,
        is_import_sensitive: false,
        before_identity: None,
        after_identity: None,
    };
}
