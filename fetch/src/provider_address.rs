//! Providers' source addresses, and patterns of them.

use std::fmt;

use crate::source::DEFAULT_REGISTRY;
use crate::{Error, Result};

/// Host, namespace and type, in lower case. Each is safe as a file name. In a pattern, any may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub host: String,
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let address = Self::pattern(text).filter(|address| !address.parts().contains(&"*"));
        address.ok_or_else(|| Error::new(format!("{text:?} is not a provider's source address.")))
    }

    pub fn pattern(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let parts = match *text.split('/').collect::<Vec<_>>() {
            [namespace, name] => [DEFAULT_REGISTRY, namespace, name],
            [host, namespace, name] => [host, namespace, name],
            _ => return None,
        };
        let is_name = |part: &str| {
            part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let [host, namespace, name] = parts.map(|part| (part == "*" || is_name(part)).then(|| part.to_owned()));
        Some(Self { host: host?, namespace: namespace?, name: name? })
    }

    pub fn matches(&self, pattern: &Self) -> bool {
        self.parts().into_iter().zip(pattern.parts()).all(|(part, wanted)| wanted == "*" || wanted == part)
    }

    fn parts(&self) -> [&str; 3] {
        [&self.host, &self.namespace, &self.name]
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts().join("/"))
    }
}
