//! Git repositories that stand in for modules' addresses.

use std::path::Path;

use hashbrown::HashMap;

use crate::source::{Package, Remote, Source, url_identity};
use crate::{Error, Result};

/// The `[module_mirrors]` of `tfwave.toml`.
#[derive(Clone, Default)]
pub struct Mirrors(HashMap<String, Remote>);

impl Mirrors {
    /// `repository` is a git address, or a path that starts at `base`.
    pub fn insert(&mut self, address: &str, repository: &str, base: &Path) -> Result<()> {
        if address.contains('?') || Source::parse(address).is_ok_and(|source| !source.subfolder.is_empty()) {
            return Err(Error::new("A mirror stands for a whole repository, so its address has no //folder or ?ref."));
        }
        let identity = Source::parse(address).ok().and_then(|source| source.package.identity());
        let repository = repository.strip_prefix("git::").unwrap_or(repository);
        let remote = match Source::parse(&format!("git::{repository}")).map(|source| source.package) {
            Ok(Package::Git { remote, .. }) => remote,
            _ => Remote { url: format!("file://{}", base.join(repository).display()), ssh_key: None },
        };
        self.0.insert(identity.unwrap_or_else(|| url_identity(address)), remote);
        Ok(())
    }

    pub(super) fn of(&self, package: &Package) -> Option<&Remote> {
        self.0.get(&package.identity()?)
    }
}
