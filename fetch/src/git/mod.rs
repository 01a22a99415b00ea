//! Modules in git repositories. The cache holds the files of each commit, and each repository's last list of refs.

mod command;
mod export;
mod guard;
mod local;
mod refs;
mod work_tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use command::Git;
use local::Local;
pub(crate) use refs::is_full_id;
use refs::{Refs, is_id};
pub use work_tree::WorkTree;

use crate::context::{self, Context};
use crate::source::{Remote, without_secrets};
use crate::version::{Constraints, Version};
use crate::{Error, Memo, Result, cache};

/// What this run has asked of each repository.
pub(crate) struct Repositories {
    context: Arc<Context>,
    refs: Memo<Remote, Result<Arc<Refs>>>,
    commits: Memo<(Remote, String), Result<PathBuf>>,
}

impl Remote {
    pub(crate) fn is_local(&self) -> bool {
        self.url.starts_with("file://")
    }

    fn local(&self) -> Option<Result<Local>> {
        self.is_local().then(|| Local::at(&self.url))
    }

    fn cache_entry(&self, name: &str) -> String {
        format!("git/{}/{name}", cache::key(&self.url))
    }
}

impl Repositories {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, refs: Memo::default(), commits: Memo::default() }
    }

    /// Tags move as branches do, so only a commit needs no look-up.
    pub fn at_ref(&self, remote: &Remote, reference: Option<&str>) -> Result<PathBuf> {
        let reference = reference.unwrap_or("HEAD");
        if is_full_id(reference) || self.has_commit(remote, reference) {
            return self.check_out(remote, reference);
        }
        let refs = self.refs(remote)?;
        match refs.find(reference).or(is_id(reference).then_some(reference)) {
            Some(id) => self.check_out(remote, id),
            None => Err(self.lacks(remote, format!("has no tag or branch {reference:?}"))),
        }
    }

    /// The newest version that `constraints` allow, taking tags as versions.
    pub fn release(&self, remote: &Remote, constraints: &Constraints) -> Result<(Version, PathBuf)> {
        match self.refs(remote)?.newest(constraints, |id| self.reaches(remote) || self.has_commit(remote, id)) {
            Some((version, id)) => Ok((version, self.check_out(remote, id)?)),
            None => Err(self.lacks(remote, format!("has no tag that matches {constraints}"))),
        }
    }

    /// Whether `id` names a commit whose files are in the cache.
    pub fn has_commit(&self, remote: &Remote, id: &str) -> bool {
        is_id(id) && self.context.cache.path(&remote.cache_entry(id)).is_ok_and(|folder| folder.is_dir())
    }

    fn reaches(&self, remote: &Remote) -> bool {
        !self.context.offline || remote.is_local()
    }

    fn lacks(&self, remote: &Remote, what: String) -> Error {
        match self.reaches(remote) {
            true => Error::new(format!("{} {what}.", without_secrets(&remote.url))),
            false => context::not_cached(&remote.url),
        }
    }

    /// Today's refs or, of a repository that `--offline` cuts off, those that were last seen.
    fn refs(&self, remote: &Remote) -> Result<Arc<Refs>> {
        self.refs.get(remote, || {
            if let Some(refs) = remote.local().transpose()?.and_then(|local| Refs::of_folder(local.git_folder())) {
                return Ok(Arc::new(refs));
            }
            let record = remote.cache_entry("refs");
            let text = match self.reaches(remote) {
                true => self.git(remote)?.list_refs().inspect(|text| self.context.cache.remember(&record, text))?,
                false => self.context.cache.recall(&record).unwrap_or_default(),
            };
            Ok(Arc::new(Refs::parse(&text)))
        })
    }

    fn check_out(&self, remote: &Remote, id: &str) -> Result<PathBuf> {
        self.commits.get(&(remote.clone(), id.to_owned()), || {
            let fill = |folder: &Path| self.git(remote)?.check_out(id, folder);
            self.context.cache.folder(&remote.cache_entry(id), fill)
        })
    }

    fn git<'a>(&'a self, remote: &'a Remote) -> Result<Git<'a>> {
        if !remote.is_local() {
            self.context.require_online(&remote.url)?;
        }
        Git::new(&self.context.environment, remote, self.context.offline)
    }
}
