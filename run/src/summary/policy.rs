//! What the policies say of a root's plan.

use serde::{Deserialize, Serialize};

/// One message of one rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PolicyResult {
    /// Whether it stops the root.
    pub level: PolicyLevel,
    /// The rule's name, such as `deny` or `warn_tags`.
    pub rule: String,
    /// The policy's own words, without the sensitive values that they quote.
    pub message: String,
}

/// What a policy's message means for the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PolicyLevel {
    /// From a `deny` or `violation` rule. The root cannot be applied.
    Deny,
    /// From a `warn` rule.
    Warn,
}

impl PolicyLevel {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Warn => "warn",
        }
    }
}
