//! Modules in git repositories. The cache holds the files of each commit, and each repository's last list of refs.

mod command;
mod guard;
mod local;
mod refs;
mod work_tree;

use std::sync::Arc;

use command::Git;
use local::Local;
use refs::{Refs, is_full_id, is_id};
pub use work_tree::WorkTree;

use crate::module::Fetched;
use crate::module::source::{Remote, without_secrets};
use crate::version::Constraints;
use crate::{Error, Fetcher, Memo, Result, cache};

/// What this run knows of each repository's refs.
#[derive(Default)]
pub(crate) struct KnownRefs {
    remembered: Memo<Remote, Option<Arc<Refs>>>,
    current: Memo<Remote, Result<Arc<Refs>>>,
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

impl Fetcher {
    /// Tags and commits are taken never to change, and a branch is looked up once a run.
    pub(crate) fn git_ref(&self, remote: &Remote, reference: Option<&str>) -> Result<Fetched> {
        let reference = reference.unwrap_or("HEAD");
        let is_cached = || self.cache.path(&remote.cache_entry(reference)).is_ok_and(|folder| folder.is_dir());
        if is_full_id(reference) || (is_id(reference) && is_cached()) {
            return self.check_out(remote, reference);
        }
        self.check_out_choice(remote, &|refs| match refs.find(reference) {
            Some((id, is_tag)) => Ok((id.to_owned(), is_tag)),
            None if is_id(reference) => Ok((reference.to_owned(), false)),
            None => Err(Error::new(format!("{} has no tag or branch {reference:?}.", without_secrets(&remote.url)))),
        })
    }

    /// The newest version that `constraints` allow, taking tags as versions.
    pub(crate) fn git_release(&self, remote: &Remote, constraints: &Constraints) -> Result<Fetched> {
        self.check_out_choice(remote, &|refs| match refs.newest(constraints) {
            Some(id) => Ok((id.to_owned(), constraints.is_exact())),
            None => Err(Error::new(format!("No tag of {} matches {constraints}.", without_secrets(&remote.url)))),
        })
    }

    /// `choose` gives an object's id, and whether newer refs would give the same.
    fn check_out_choice(&self, remote: &Remote, choose: &dyn Fn(&Refs) -> Result<(String, bool)>) -> Result<Fetched> {
        let remembered = self
            .refs
            .remembered
            .get(remote, || self.cache.recall(&remote.cache_entry("refs")).map(|text| Arc::new(Refs::parse(&text))));
        let earlier = remembered.and_then(|refs| choose(&refs).ok());
        if let Some((id, true)) = &earlier
            && let Ok(fetched) = self.check_out(remote, id)
        {
            return Ok(fetched);
        }
        match (self.refs.current.get(remote, || self.list_refs(remote).map(Arc::new)), earlier) {
            (Ok(refs), _) => self.check_out(remote, &choose(&refs)?.0),
            (Err(error), Some((id, _))) => {
                Ok(Fetched { stale: (!self.offline).then_some(error), ..self.check_out(remote, &id)? })
            }
            (Err(error), None) => Err(error),
        }
    }

    fn list_refs(&self, remote: &Remote) -> Result<Refs> {
        if let Some(refs) = remote.local().transpose()?.and_then(|local| Refs::of_folder(local.git_folder())) {
            return Ok(refs);
        }
        let text = self.git(remote)?.list_refs()?;
        self.cache.remember(&remote.cache_entry("refs"), &text);
        Ok(Refs::parse(&text))
    }

    fn check_out(&self, remote: &Remote, id: &str) -> Result<Fetched> {
        self.cache.folder(&remote.cache_entry(id), |folder| self.git(remote)?.check_out(id, folder)).map(Fetched::whole)
    }

    fn git<'a>(&'a self, remote: &'a Remote) -> Result<Git<'a>> {
        if !remote.is_local() {
            self.require_online(&remote.url)?;
        }
        Git::new(&self.environment, remote, self.offline)
    }
}
