//! Getting a module's files onto this machine.

mod bucket;
mod mirrors;
mod registry;
mod web;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use bucket::{BucketFile, Buckets};
pub use mirrors::Mirrors;
use registry::Release;
use wildmatch::WildMatch;

use crate::context::{self, Context};
use crate::download::Downloader;
use crate::git::Repositories;
use crate::services::Hosts;
pub use crate::source::{BucketKind, Source};
use crate::source::{Package, Remote};
use crate::version::Constraints;
use crate::{Error, Memo, Result};

/// Fetches modules, and keeps what this run has been told of them by their names in the cache.
pub(crate) struct Modules {
    context: Arc<Context>,
    downloader: Arc<Downloader>,
    hosts: Arc<Hosts>,
    pub git: Arc<Repositories>,
    pub mirrors: Mirrors,
    pub buckets: Option<Arc<dyn Buckets>>,
    releases: Memo<String, Result<Arc<[Release]>>>,
    answers: Memo<String, Result<Fetched>>,
    /// What each page names, and the page's address after redirects.
    pages: Memo<String, Result<(url::Url, String)>>,
}

/// A module on disk.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// The top of the repository or archive.
    pub package: PathBuf,
    /// The module's folder within it; empty for its top.
    pub subfolder: PathBuf,
    /// For a registry's module, the version that was chosen.
    pub release: Option<String>,
}

impl Fetched {
    fn whole(package: PathBuf) -> Self {
        Self { package, subfolder: PathBuf::new(), release: None }
    }

    /// Goes down to the folder `name`, which may be a pattern that matches one.
    fn enter(&mut self, name: &str) -> Result<()> {
        if !name.contains('*') {
            self.subfolder.push(name);
            return Ok(());
        }
        let pattern = WildMatch::new(name);
        let entries = fs::read_dir(self.package.join(&self.subfolder)).into_iter().flatten().flatten();
        let names: Vec<_> =
            entries.map(|entry| entry.file_name()).filter(|name| pattern.matches(&name.to_string_lossy())).collect();
        let [only] = &*names else {
            return Err(Error::new(format!(
                "In the module's package, {name:?} matches {} folders and not one.",
                names.len()
            )));
        };
        self.subfolder.push(only);
        Ok(())
    }
}

impl Modules {
    pub fn new(
        context: Arc<Context>,
        downloader: Arc<Downloader>,
        hosts: Arc<Hosts>,
        git: Arc<Repositories>,
        mirrors: Mirrors,
    ) -> Self {
        Self {
            context,
            downloader,
            hosts,
            git,
            mirrors,
            buckets: None,
            releases: Memo::default(),
            answers: Memo::default(),
            pages: Memo::default(),
        }
    }

    pub fn asks_server(&self, source: &Source) -> bool {
        let asks = match (&source.package, self.mirrors.of(&source.package)) {
            (Package::Git { remote, reference }, mirror) => {
                let remote = mirror.unwrap_or(remote);
                !remote.is_local() && !reference.as_ref().is_some_and(|id| self.git.has_commit(remote, id))
            }
            (Package::Registry { .. }, mirror) => !mirror.is_some_and(Remote::is_local),
            (Package::Web(_) | Package::Bucket(..), _) => true,
            (Package::Folder(_) | Package::Unsupported { .. }, _) => false,
        };
        asks && !self.context.offline
    }

    pub fn accepts_earlier_copy(&self, source: &Source) -> bool {
        match &source.package {
            Package::Folder(_) => false,
            Package::Unsupported { .. } => true,
            _ if self.context.offline => true,
            Package::Git { reference, .. } => reference.as_deref().is_some_and(crate::git::is_full_id),
            Package::Web(address) | Package::Bucket(_, address) => {
                address.split(['?', '&']).skip(1).any(|it| it.starts_with("checksum="))
            }
            Package::Registry { .. } => false,
        }
    }

    /// `hops` counts the servers that have sent us on to here.
    pub fn module_after(&self, source: &Source, constraints: &Constraints, hops: usize) -> Result<Fetched> {
        let mut fetched = match (&source.package, self.mirrors.of(&source.package)) {
            (Package::Registry { .. }, Some(mirror)) => self
                .git
                .release(mirror, constraints)
                .map(|(version, package)| Fetched { release: Some(version.to_string()), ..Fetched::whole(package) }),
            (Package::Registry { host, path }, None) => self.registry_module(host, path, constraints),
            (Package::Git { remote, reference }, mirror) => {
                self.git.at_ref(mirror.unwrap_or(remote), reference.as_deref()).map(Fetched::whole)
            }
            (Package::Web(address), _) => self.web_module(address, hops),
            (Package::Bucket(kind, address), _) => self.bucket_module(*kind, address),
            (Package::Folder(path), _) => self.local_module(Path::new(path)).map(Fetched::whole),
            (Package::Unsupported { kind, .. }, _) => Err(Error::new(format!(
                "tfwave cannot fetch {kind} sources, but it uses a copy that `terraform get` has installed."
            ))),
        }?;
        source.subfolder.split_terminator('/').try_for_each(|name| fetched.enter(name))?;
        Ok(fetched)
    }

    /// Calls `ask` once a run, and keeps its answer as `record` for the runs that are offline.
    fn look_up(&self, record: &str, address: &str, ask: impl FnOnce() -> Result<Fetched>) -> Result<Fetched> {
        self.answers.get(record, || match self.context.offline {
            true => self.recall_module(record).ok_or_else(|| context::not_cached(address)),
            false => ask().inspect(|fetched| self.remember_module(record, fetched)),
        })
    }

    /// Records where a server's answer led. The answer itself may be signed, and so is not kept.
    fn remember_module(&self, record: &str, fetched: &Fetched) {
        if let Some(package) = self.context.cache.entry_at(&fetched.package) {
            self.context.cache.remember(record, &format!("{package}\n{}", fetched.subfolder.display()));
        }
    }

    fn recall_module(&self, record: &str) -> Option<Fetched> {
        let text = self.context.cache.recall(record)?;
        let (package, subfolder) = text.split_once('\n')?;
        let package = self.context.cache.path(package).ok().filter(|folder| crate::cache::is_whole(folder))?;
        Some(Fetched { package, subfolder: subfolder.into(), release: None })
    }
}
