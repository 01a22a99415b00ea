//! The two languages: Terraform's and OpenTofu's.

use std::borrow::Cow;

use serde::Deserialize;

use super::ModuleTree;

/// Whose answers a root gets. All the modules of one root have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Terraform,
    #[serde(alias = "opentofu")]
    Tofu,
}

impl Dialect {
    pub const ALL: [Self; 2] = [Dialect::Terraform, Dialect::Tofu];

    pub fn name(self) -> &'static str {
        match self {
            Dialect::Terraform => "Terraform",
            Dialect::Tofu => "OpenTofu",
        }
    }

    /// The release whose answers tfwave gives. `required_version` is checked against it, and providers are told it.
    pub fn version(self) -> &'static str {
        match self {
            Dialect::Terraform => "1.15.5",
            Dialect::Tofu => "1.11.5",
        }
    }

    /// The host of a provider or module whose address has none.
    pub fn registry(self) -> &'static str {
        match self {
            Dialect::Terraform => "registry.terraform.io",
            Dialect::Tofu => "registry.opentofu.org",
        }
    }

    /// The provider at `source` as this dialect's registry has it, if `source` is on either default registry.
    pub fn rehome(self, source: &str) -> Cow<'_, str> {
        match source.split_once('/') {
            Some((host, path)) if host != self.registry() && Self::ALL.map(Self::registry).contains(&host) => {
                format!("{}/{path}", self.registry()).into()
            }
            _ => source.into(),
        }
    }
}

impl ModuleTree<'_> {
    pub fn dialect(&self) -> Dialect {
        self.module.declared.dialect
    }

    /// The provider for objects that a state says came from `source`, which the other tool may have written.
    pub fn provider_of_stored<'s>(&self, source: &'s str) -> Cow<'s, str> {
        match self.dialect().rehome(source) {
            Cow::Owned(_) if self.requires(source) => source.into(),
            rehomed => rehomed,
        }
    }

    fn requires(&self, source: &str) -> bool {
        self.module.declared.requirements.iter().any(|requirement| requirement.source == source)
            || self.children.rows.iter().flatten().any(|child| child.requires(source))
    }
}
