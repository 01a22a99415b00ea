//! The places that providers come from, and what each offers.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::Providers;
use crate::platform::platform;
use crate::provider_address::Address;
use crate::settings::Origin;
use crate::version::Version;
use crate::{Result, cache};

/// One version of a provider for this platform.
#[derive(Clone)]
pub(super) struct Offer {
    pub version: Version,
    pub form: Form,
}

#[derive(Clone)]
pub(super) enum Form {
    Unpacked(PathBuf),
    Zip(PathBuf),
    /// At a registry, or else the mirror given. The cache may have it already.
    Remote(Option<Url>),
}

/// The folder of the cache for what came from `mirror`, or else from the registry, whose signatures were checked.
pub(super) fn cache_entry(address: &Address, mirror: Option<&Url>) -> String {
    let origin = mirror.map_or_else(|| "registry".to_owned(), |url| cache::key(url.as_str()));
    format!("providers/{origin}/{address}")
}

impl Providers {
    /// Where `address` may come from, in order of preference.
    pub(super) fn origins(&self, address: &Address, root: &Path) -> Result<Vec<Origin>> {
        let Some(methods) = &self.context.settings()?.methods else {
            // A provider that is in an implied mirror is never looked for in its registry.
            let own = Some(root.join("terraform.d/plugins")).filter(|folder| self.has_mirror(folder));
            let shared = self.shared_mirrors.get_or_init(|| self.find_shared_mirrors()).iter().cloned();
            let mirrors = own.into_iter().chain(shared).filter(|folder| folder.join(address.to_string()).is_dir());
            let origins: Vec<_> = mirrors.map(Origin::Folder).collect();
            return Ok(if origins.is_empty() { vec![Origin::Registry] } else { origins });
        };
        let is_in = |patterns: &[Address]| patterns.iter().any(|pattern| address.matches(pattern));
        let methods = methods
            .iter()
            .filter(|method| (method.include.is_empty() || is_in(&method.include)) && !is_in(&method.exclude));
        Ok(methods.map(|method| method.origin.clone()).collect())
    }

    fn has_mirror(&self, folder: &Path) -> bool {
        self.mirrors.get(folder.as_os_str(), || folder.is_dir())
    }

    fn find_shared_mirrors(&self) -> Vec<PathBuf> {
        let home = self.context.environment.home().map(Path::new);
        let in_home = |path: &str| home.map(|home| home.join(path));
        let mut folders: Vec<_> = self.context.tool.plugin_folders(&self.context.environment).map(Some).collect();
        if cfg!(target_os = "macos") {
            let support = "Library/Application Support/io.terraform/plugins";
            folders.extend([in_home(support), Some(Path::new("/").join(support))]);
        } else {
            let own =
                self.context.environment.get("XDG_DATA_HOME").map(PathBuf::from).or_else(|| in_home(".local/share"));
            let shared =
                self.context.environment.get("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share").split(':');
            folders.extend(
                own.into_iter().chain(shared.map(PathBuf::from)).map(|data| Some(data.join("terraform/plugins"))),
            );
        }
        folders.into_iter().flatten().filter(|folder| folder.is_dir()).collect()
    }

    /// What a folder in either of a filesystem mirror's layouts holds of `address`. Unpacked versions come first.
    pub(super) fn offers_in(&self, mirror: &Path, address: &Address) -> Arc<[Offer]> {
        if !self.has_mirror(mirror) {
            return Arc::default();
        }
        let folder = mirror.join(address.to_string());
        self.folders.get(folder.as_os_str(), || {
            let platform = platform();
            let prefix = format!("terraform-provider-{}_", address.name);
            let suffix = format!("_{platform}.zip");
            let offer = |name: String| match name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(&suffix)) {
                Some(version) => Some(Offer { version: version.parse().ok()?, form: Form::Zip(folder.join(&name)) }),
                None => {
                    let package = Some(folder.join(&name).join(&platform)).filter(|package| package.is_dir())?;
                    Some(Offer { version: name.parse().ok()?, form: Form::Unpacked(package) })
                }
            };
            let names = fs::read_dir(&folder)
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok());
            let mut offers: Vec<_> = names.filter_map(offer).collect();
            offers.sort_by_key(|offer| matches!(offer.form, Form::Zip(_)));
            offers.into()
        })
    }

    /// What earlier runs have downloaded from `mirror`, or else from the registry.
    pub(super) fn downloaded(&self, address: &Address, mirror: Option<&Url>) -> Vec<Offer> {
        let entry = cache_entry(address, mirror);
        self.downloaded.get(&entry, || {
            let Some(cache) = self.context.cache.path(&entry).ok() else { return Vec::new() };
            let versions = fs::read_dir(cache).into_iter().flatten().flatten();
            let versions = versions.filter(|entry| entry.path().join(platform()).is_dir());
            let versions = versions.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            versions.map(|version| Offer { version, form: Form::Remote(mirror.cloned()) }).collect()
        })
    }
}
