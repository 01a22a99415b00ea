//! What a summary tells of its root's state.

use serde::{Deserialize, Serialize};

use crate::links::KeptBackend;
use crate::sweep::{OwnState, managed_objects};

/// Where tfwave looked for a root's state.
#[derive(Clone, Serialize, Deserialize)]
pub struct StateNote {
    pub location: String,
    pub exists: bool,
}

/// A root's state as a drift sweep last found it, so that a later sweep can tell that it is gone.
#[derive(Clone, Serialize, Deserialize)]
pub struct SeenState {
    pub lineage: String,
    pub objects: usize,
    pub backend: KeptBackend,
}

impl StateNote {
    pub fn of(state: &OwnState<'_>) -> Self {
        Self { location: state.location.clone(), exists: state.stored.is_some() }
    }
}

impl SeenState {
    pub(super) fn of(state: &OwnState<'_>) -> Option<Self> {
        let stored = state.stored?;
        Some(Self {
            lineage: stored.lineage.to_owned(),
            objects: managed_objects(stored),
            backend: state.backend.clone()?,
        })
    }

    /// Terraform makes a new, empty state in some backends where it finds none, which hides a loss.
    pub(super) fn is_replaced_by(&self, now: &Self) -> bool {
        self.objects > 0 && now.objects == 0 && self.lineage != now.lineage
    }
}
