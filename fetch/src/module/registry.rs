//! The module registry protocol.

use std::fs;
use std::sync::Arc;

use serde::Deserialize;

use super::Fetched;
use crate::version::{Constraints, Version};
use crate::{Error, Fetcher, Result, cache};

const SERVICE: &str = "modules.v1";

/// A version, and how the registry spells it.
pub(crate) type Release = (Version, String);

#[derive(Deserialize)]
struct Listing {
    modules: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    versions: Vec<Offered>,
}

#[derive(Deserialize)]
struct Offered {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    location: String,
}

fn releases(texts: impl Iterator<Item = String>) -> Vec<Release> {
    texts.filter_map(|text| Some((text.parse().ok()?, text))).collect()
}

impl Fetcher {
    /// A published version is taken never to change, and the list of them is asked for once a run.
    pub(super) fn registry_module(&self, host: &str, path: &str, constraints: &Constraints) -> Result<Fetched> {
        let entry = format!("registry/{}", cache::key(format!("{host}/{path}")));
        let names = fs::read_dir(self.cache.path(&entry)?).into_iter().flatten().flatten();
        let cached =
            releases(names.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".module")?.to_owned())));
        let newest =
            |releases: &[Release]| constraints.newest(releases, |(version, _)| version).map(|(_, text)| text.clone());
        let (version, stale) = match newest(&cached) {
            Some(version) if constraints.is_exact() || self.offline => (version, None),
            cached => match (self.module_releases.get(&entry, || self.list_releases(host, path)), cached) {
                (Ok(offered), _) => {
                    let none = || Error::new(format!("No version of {host}/{path} matches {constraints}."));
                    (newest(&offered).ok_or_else(none)?, None)
                }
                (Err(error), Some(version)) => (version, Some(error)),
                (Err(error), None) => return Err(error),
            },
        };
        let record = format!("{entry}/{version}.module");
        let _lock = match self.recall_module(&record) {
            Some(fetched) => return Ok(Fetched { stale, ..fetched }),
            None => self.cache.lock(&record)?,
        };
        let fetched = self.recall_module(&record).map_or_else(|| self.download_release(host, path, &version), Ok)?;
        self.remember_module(&record, &fetched);
        Ok(Fetched { stale, ..fetched })
    }

    fn list_releases(&self, host: &str, path: &str) -> Result<Arc<[Release]>> {
        let listing: Listing = self.ask_service(host, SERVICE, &format!("{path}/versions"))?.json()?;
        // Any further modules in the answer are the first one's dependencies.
        let offered = listing.modules.into_iter().take(1).flat_map(|module| module.versions);
        Ok(releases(offered.map(|offered| offered.version)).into())
    }

    fn download_release(&self, host: &str, path: &str, version: &str) -> Result<Fetched> {
        let mut reply = self.ask_service(host, SERVICE, &format!("{path}/{version}/download"))?;
        let location = match reply.header("X-Terraform-Get") {
            Some(location) => location.to_owned(),
            None => reply.json::<Download>()?.location,
        };
        self.follow(&reply.url, &location, 0)
    }
}
