//! Choosing a provider's version, and installing it.

mod hashes;
mod origins;
mod package;
mod remote;
mod signature;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use origins::{Form, Offer, cache_entry};
use package::{Package, executable};

use crate::context::Context;
use crate::download::{self, Downloader};
use crate::platform::platform;
use crate::provider_address::Address;
use crate::services::Hosts;
use crate::settings::Origin;
use crate::version::{Constraints, Version};
use crate::{Error, Memo, Result, Tool};

/// A provider's entry in `.terraform.lock.hcl`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LockedProvider {
    pub version: Version,
    pub hashes: Vec<String>,
}

/// What one root asks for.
#[derive(Clone, Copy, Debug)]
pub struct ProviderRequest<'a> {
    /// Such as `registry.terraform.io/hashicorp/aws`.
    pub source: &'a str,
    pub constraints: &'a Constraints,
    pub locked: Option<&'a LockedProvider>,
    /// The root's folder.
    pub root: &'a Path,
    pub tool: Tool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Install {
    IfMissing,
    /// Choose among what is already unpacked on this machine, and open no connection.
    Never,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstalledProvider {
    pub source: String,
    /// 0.0.0 for one of `dev_overrides`.
    pub version: Version,
    /// With no link in it, so that roots that share a program have one path for it.
    pub executable: PathBuf,
}

/// Installs providers, and keeps what this run has found out about them.
pub(crate) struct Providers {
    context: Arc<Context>,
    downloader: Arc<Downloader>,
    hosts: Arc<Hosts>,
    folders: Memo<OsString, Arc<[Offer]>>,
    /// Whether each mirror exists. Most do not, and each root asks for each of its providers.
    mirrors: Memo<OsString, bool>,
    /// The implied mirrors that exist and belong to no root.
    shared_mirrors: OnceLock<Vec<PathBuf>>,
    /// What earlier runs left in each entry of the cache.
    downloaded: Memo<String, Vec<Offer>>,
    remote_versions: Memo<String, Result<Arc<[Version]>>>,
    downloads: Memo<String, Result<Arc<remote::Download>>>,
    /// By their entry in the cache, and the hashes that they were held to.
    packages: Memo<(String, Vec<String>), Result<Package>>,
    /// By the folder, and the zip that it was unpacked from if that is known.
    folder_hashes: Memo<(PathBuf, Option<String>), Result<String>>,
    file_hashes: Memo<String, Result<String>>,
    executables: Memo<PathBuf, Result<PathBuf>>,
}

impl Providers {
    pub fn new(context: Arc<Context>, downloader: Arc<Downloader>, hosts: Arc<Hosts>) -> Self {
        Self {
            context,
            downloader,
            hosts,
            folders: Memo::default(),
            mirrors: Memo::default(),
            shared_mirrors: OnceLock::new(),
            downloaded: Memo::default(),
            remote_versions: Memo::default(),
            downloads: Memo::default(),
            packages: Memo::default(),
            folder_hashes: Memo::default(),
            file_hashes: Memo::default(),
            executables: Memo::default(),
        }
    }

    pub fn provider(&self, request: &ProviderRequest<'_>, install: Install) -> Result<InstalledProvider> {
        let address = Address::parse(request.source)?;
        let (version, folder) = match self.context.settings()?.dev_overrides.get(&address) {
            Some(folder) => ("0.0.0".parse()?, request.root.join(folder)),
            None => Search { providers: self, address: &address, request, install }.run()?,
        };
        let executable = self.executables.get(&folder, || {
            executable(&folder, &address)?.canonicalize().map_err(Error::of_io("find the program in", &folder))
        })?;
        Ok(InstalledProvider { source: address.to_string(), version, executable })
    }
}

/// A version, and the folder that it is unpacked in.
type Found = (Version, PathBuf);

struct Search<'s> {
    providers: &'s Providers,
    address: &'s Address,
    request: &'s ProviderRequest<'s>,
    install: Install,
}

impl Search<'_> {
    fn run(&self) -> Result<Found> {
        let Self { providers, address, request, .. } = *self;
        if let Some(LockedProvider { version, .. }) =
            request.locked.filter(|locked| !self.is_compatible(&locked.version))
        {
            return Err(Error::new(format!(
                "The lock file holds {address} {version}, but the configuration asks for {}. Run `terraform init -upgrade`.",
                request.constraints
            )));
        }
        let copies = if self.looks_up() { Vec::new() } else { self.terraforms_copies()? };
        // A version that is pinned needs no list of the others.
        let is_pinned = request.locked.is_some() || request.constraints.is_exact();
        if is_pinned && let Some(found) = self.newest(&copies).and_then(|version| self.intact(&copies, version)) {
            return Ok(found);
        }
        let origins = providers.origins(address, request.root)?;
        let mut offers = self.offers(&origins, false)?;
        if self.is_online() && !(is_pinned && self.newest(&offers).is_some()) {
            offers = self.offers(&origins, true)?;
        }
        let copy = self.newest(&copies).filter(|_| request.locked.is_none());
        let version = self.newest(&offers).max(copy).ok_or_else(|| self.not_found(&origins))?;
        match (self.intact(&copies, version), offers.iter().find(|offer| offer.version == *version)) {
            (Some(found), _) => Ok(found),
            (None, Some(offer)) => self.obtain(offer),
            (None, None) => Err(self.not_found(&origins)),
        }
    }

    fn is_online(&self) -> bool {
        self.install == Install::IfMissing && !self.providers.context.offline
    }

    /// Only a lock file's hashes can vouch for a copy that was made earlier.
    fn looks_up(&self) -> bool {
        self.is_online() && self.request.locked.is_none_or(|locked| locked.hashes.is_empty())
    }

    /// A lock file may hold a prerelease that no constraint names.
    fn is_compatible(&self, locked: &Version) -> bool {
        self.request.constraints.is_empty() || self.request.constraints.allows(locked)
    }

    fn newest<'o>(&self, offers: &'o [Offer]) -> Option<&'o Version> {
        let mut versions = offers.iter().map(|offer| &offer.version);
        match self.request.locked {
            Some(locked) => versions.find(|version| **version == locked.version),
            None => self.request.constraints.newest(versions, |version| version),
        }
    }

    /// What Terraform has left in the root's `.terraform` folder and in its plugin cache.
    fn terraforms_copies(&self) -> Result<Vec<Offer>> {
        let data_folder = Path::new(self.providers.context.environment.get("TF_DATA_DIR").unwrap_or(".terraform"));
        let folders =
            [data_folder.join("providers")].into_iter().chain(self.providers.context.settings()?.plugin_cache.clone());
        let offers =
            folders.flat_map(|folder| self.providers.offers_in(&self.request.root.join(folder), self.address).to_vec());
        Ok(offers.collect())
    }

    /// A copy that is damaged, or that the lock file does not vouch for, is passed over.
    fn intact(&self, copies: &[Offer], version: &Version) -> Option<Found> {
        let mut found = copies.iter().filter(|copy| copy.version == *version).filter_map(|copy| self.obtain(copy).ok());
        found.find(|(_, folder)| executable(folder, self.address).is_ok())
    }

    /// What `origins` offer, in order. One that is not asked offers what the cache has from it.
    fn offers(&self, origins: &[Origin], asks: bool) -> Result<Vec<Offer>> {
        let Self { providers, address, .. } = *self;
        let mut offers = Vec::new();
        for origin in origins {
            let mirror = match origin {
                Origin::Folder(folder) => {
                    offers.extend_from_slice(&providers.offers_in(&self.request.root.join(folder), address));
                    continue;
                }
                Origin::Mirror(url) => Some(url),
                Origin::Registry => None,
            };
            if !asks {
                offers.extend(providers.downloaded(address, mirror));
                continue;
            }
            let ask = || providers.remote_versions(address, mirror);
            let offer = |version| Offer { version, form: Form::Remote(mirror.cloned()) };
            match providers.remote_versions.get(&cache_entry(address, mirror), ask) {
                Ok(versions) => offers.extend(versions.iter().cloned().map(offer)),
                Err(error) if error.is_not_found => {}
                Err(error) => return Err(error),
            }
        }
        Ok(offers)
    }

    fn obtain(&self, offer: &Offer) -> Result<Found> {
        let Package { folder, zip_sha256 } =
            self.providers.package(self.address, offer, self.install, self.looks_up())?;
        let hashes = self.request.locked.map_or(&[][..], |locked| &locked.hashes);
        if !self.providers.is_allowed(&folder, zip_sha256.as_deref(), hashes)? {
            return Err(Error::new(format!(
                "{} {} in {} matches no hash in .terraform.lock.hcl. If the file was made on another platform, run \
                 `terraform providers lock -platform={}`.",
                self.address,
                offer.version,
                folder.display(),
                platform()
            )));
        }
        Ok((offer.version.clone(), folder))
    }

    fn not_found(&self, origins: &[Origin]) -> Error {
        let wanted = self
            .request
            .locked
            .map_or_else(|| self.request.constraints.to_string(), |locked| locked.version.to_string());
        let name = |origin: &Origin| match origin {
            Origin::Registry => self.address.host.clone(),
            Origin::Mirror(url) => download::show(url),
            Origin::Folder(folder) => folder.display().to_string(),
        };
        let reason = if origins.is_empty() {
            "the CLI configuration's provider_installation leaves it out".to_owned()
        } else if self.providers.context.offline {
            "none is in the cache or a local mirror, and --offline forbids fetching one".to_owned()
        } else {
            format!("there is none for {} in {}", platform(), origins.iter().map(name).collect::<Vec<_>>().join(" or "))
        };
        Error::new(format!("Cannot install {} ({wanted}): {reason}.", self.address))
    }
}
