//! conftest's conventions: which rules are asked, what they answer with, and which are excepted.

use regorus::Value;

use super::rego::children;
use crate::summary::PolicyLevel;

/// A set of lists, each of which names rules that do not apply to the plan.
pub const EXCEPTION: &str = "exception";

const KINDS: [(&str, PolicyLevel); 3] =
    [("deny", PolicyLevel::Deny), ("violation", PolicyLevel::Deny), ("warn", PolicyLevel::Warn)];

/// A rule named `deny`, `violation` or `warn`, perhaps with a suffix, as in `deny_public_bucket`.
pub struct Rule {
    pub name: String,
    pub level: PolicyLevel,
}

impl Rule {
    pub fn named(name: &str) -> Option<Self> {
        let mut words = name.split('_');
        let first = words.next()?;
        let (_, level) = KINDS.into_iter().find(|(kind, _)| *kind == first)?;
        words.all(|word| !word.is_empty()).then(|| Self { name: name.to_owned(), level })
    }

    /// An exception names a rule by its suffix, which for a bare `deny` is empty.
    pub fn is_among(&self, exceptions: &Value) -> bool {
        let suffix = Value::from(self.name.split_once('_').map_or("", |(_, suffix)| suffix));
        children(exceptions).flat_map(children).any(|excepted| *excepted == suffix)
    }

    /// The messages in the rule's `value`. conftest passes over what is no message, and so lets a plan through that the
    /// rule was written to stop. Here that is an error.
    pub fn messages<'v>(&self, value: &'v Value) -> Result<Vec<&'v str>, String> {
        let message = |item: &'v Value| {
            let text = if let Value::Object(_) = item { &item["msg"] } else { item };
            text.as_string().ok().map(|text| &**text).filter(|text| !text.is_empty())
        };
        let messages = match value {
            Value::Undefined | Value::Bool(false) => Some(Vec::new()),
            Value::Object(entries) if entries.is_empty() => Some(Vec::new()),
            Value::Set(_) | Value::Array(_) => children(value).map(message).collect(),
            _ => None,
        };
        messages.ok_or_else(|| {
            format!(
                "The rule {0} applies to this plan, but gives no message. Write it as `{0} contains msg if {{ ... }}`, \
                 where msg is a text that is not empty, or an object that has one under the key \"msg\".",
                self.name
            )
        })
    }
}
