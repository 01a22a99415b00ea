//! What tells one root from another.

use std::fmt;

use serde::{Deserialize, Serialize};
use tfwave_loader::Root;

/// A root's name and workspace. Keys sort in root order, which is the order of every report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RootKey(pub(crate) String, pub(crate) String);

impl RootKey {
    #[doc(hidden)]
    pub fn of(root: &Root) -> Self {
        Self(root.name.clone(), root.workspace.clone())
    }

    /// The path of the root's folder, from the folder that was opened.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// `default`, unless another workspace was chosen.
    pub fn workspace(&self) -> &str {
        &self.1
    }
}

/// The name, and the workspace unless that is the default one.
impl fmt::Display for RootKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&root_name(&self.0, &self.1))
    }
}

pub(crate) fn root_name(root: &str, workspace: &str) -> String {
    if workspace == "default" { root.to_owned() } else { format!("{root} ({workspace})") }
}
