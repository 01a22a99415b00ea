//! The module registry protocol.

use std::fs;
use std::sync::Arc;

use serde::Deserialize;

use super::Fetched;
use super::Modules;
use crate::version::{Constraints, Version};
use crate::{Error, Result, cache};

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

impl Modules {
    /// Even an exact version is looked up, since a registry may point it at a tag or an archive that changes.
    pub(super) fn registry_module(&self, host: &str, path: &str, constraints: &Constraints) -> Result<Fetched> {
        let entry = format!("registry/{}", cache::key(format!("{host}/{path}")));
        let offered = self.releases.get(&entry, || match self.context.offline {
            true => self.cached_releases(&entry),
            false => self.list_releases(host, path),
        })?;
        let Some((_, version)) = constraints.newest(&*offered, |(version, _)| version) else {
            self.context.require_online(host)?;
            return Err(Error::new(format!("No version of {host}/{path} matches {constraints}.")));
        };
        let fetched =
            self.look_up(&format!("{entry}/{version}.module"), host, || self.download_release(host, path, version))?;
        Ok(Fetched { release: Some(version.clone()), ..fetched })
    }

    fn cached_releases(&self, entry: &str) -> Result<Arc<[Release]>> {
        let files = fs::read_dir(self.context.cache.path(entry)?).into_iter().flatten().flatten();
        Ok(releases(files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".module")?.to_owned())))
            .into())
    }

    fn list_releases(&self, host: &str, path: &str) -> Result<Arc<[Release]>> {
        let listing: Listing = self.hosts.ask_service(host, SERVICE, &format!("{path}/versions"))?.json()?;
        // Any further modules in the answer are the first one's dependencies.
        let offered = listing.modules.into_iter().take(1).flat_map(|module| module.versions);
        Ok(releases(offered.map(|offered| offered.version)).into())
    }

    fn download_release(&self, host: &str, path: &str, version: &str) -> Result<Fetched> {
        let answer = self.hosts.ask_service(host, SERVICE, &format!("{path}/{version}/download"))?;
        let location = match answer.reply.header("X-Terraform-Get") {
            Some(location) => location.to_owned(),
            None => answer.json::<Download>()?.location,
        };
        self.follow(&answer.url, &location, 0)
    }
}
