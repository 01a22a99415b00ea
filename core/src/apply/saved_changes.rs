//! All that applying needs to know of a plan, free of any arena.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Pattern;
use crate::outcome::Action;

/// An instance's address, and the key of one of its deposed objects.
pub type ObjectId = (String, Option<String>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedChanges {
    /// Each block that has a `count` or `for_each`, in each instance of its module.
    pub expansions: BTreeMap<String, InstanceKeys>,
    /// For each resource instance whose provider block has `for_each`, the key there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provider_keys: BTreeMap<String, String>,
    /// In address order, without no-ops.
    pub changes: Vec<PlannedChange>,
    /// The actions that those changes trigger.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub actions: BTreeSet<String>,
    /// The root's outputs that the plan evaluated.
    pub outputs: BTreeMap<String, Pattern>,
    /// Whether nothing is left to do once the fields below and the refreshed state are recorded.
    pub is_only_bookkeeping: bool,
    /// From and to.
    pub moved: Vec<(String, String)>,
    pub imported: Vec<String>,
    /// The objects that no longer exist, and the data sources that are no longer read.
    pub gone: Vec<ObjectId>,
    pub gone_outputs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InstanceKeys {
    Deferred,
    Count(u32),
    Keys(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedChange {
    pub object: ObjectId,
    pub action: Action,
    pub after: Pattern,
}
