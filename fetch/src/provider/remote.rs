//! The provider registry protocol, and the network mirror protocol.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::Providers;
use super::signature;
use crate::download::Downloaded;
use crate::platform::platform;
use crate::provider_address::Address;
use crate::source::TOFU_REGISTRY;
use crate::version::Version;
use crate::{Error, Result, Tool, download};

const SERVICE: &str = "providers.v1";

/// Where a release's zip is.
pub(super) struct Download {
    pub url: Url,
    pub token: Option<String>,
    /// In the form of a lock file's. The package must match one, if there are any.
    pub hashes: Vec<String>,
}

#[derive(Deserialize)]
struct RegistryVersions {
    versions: Vec<RegistryVersion>,
}

#[derive(Deserialize)]
struct RegistryVersion {
    version: String,
}

#[derive(Deserialize)]
struct RegistryPackage {
    filename: String,
    download_url: String,
    shasums_url: String,
    shasums_signature_url: String,
    shasum: String,
    #[serde(default)]
    signing_keys: SigningKeys,
}

#[derive(Default, Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

#[derive(Deserialize)]
struct MirrorVersions {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct MirrorRelease {
    archives: BTreeMap<String, MirrorArchive>,
}

#[derive(Deserialize)]
struct MirrorArchive {
    url: String,
    hashes: Option<Vec<String>>,
}

impl Providers {
    /// What `mirror`, or else the registry, offers.
    pub(super) fn remote_versions(&self, address: &Address, mirror: Option<&Url>) -> Result<Arc<[Version]>> {
        let texts: Vec<String> = match mirror {
            Some(mirror) => {
                self.ask_mirror(mirror, address, "index")?.json::<MirrorVersions>()?.versions.into_keys().collect()
            }
            None => {
                let listing: RegistryVersions = self.ask_registry(address, "versions")?.json()?;
                listing.versions.into_iter().map(|each| each.version).collect()
            }
        };
        Ok(texts.iter().filter_map(|text| text.parse().ok()).collect())
    }

    pub(super) fn locate_download(
        &self,
        address: &Address,
        version: &Version,
        mirror: Option<&Url>,
    ) -> Result<Download> {
        let Some(mirror) = mirror else { return self.registry_download(address, version) };
        let reply = self.ask_mirror(mirror, address, &version.to_string())?;
        let Some(archive) = reply.json::<MirrorRelease>()?.archives.remove(&platform()) else {
            return Err(Error::new(format!(
                "{} has no {address} {version} for {}.",
                download::show(mirror),
                platform()
            )));
        };
        let url = download::resolve(&reply.url, &archive.url)?;
        let token = if url.origin() == mirror.origin() { self.mirror_token(mirror)? } else { None };
        Ok(Download { url, token, hashes: archive.hashes.unwrap_or_default() })
    }

    /// The checksum counts only if a list that one of the publisher's keys has signed gives it for this file.
    fn registry_download(&self, address: &Address, version: &Version) -> Result<Download> {
        let reply = self.ask_registry(address, &format!("{version}/download/{}", platform().replace('_', "/")))?;
        let package: RegistryPackage = reply.json()?;
        let fetch = |location: &str| {
            self.downloader.get_file(&download::resolve(&reply.url, location)?).map(|it| it.reply.body)
        };
        let checksums = fetch(&package.shasums_url)?;
        let keys = package.signing_keys.gpg_public_keys.unwrap_or_default();
        if !(keys.is_empty() && self.allows_unsigned(address)) {
            self.refuse_expiry_check()?;
            let signature = fetch(&package.shasums_signature_url)?;
            if !keys.iter().any(|key| signature::is_valid(&key.ascii_armor, &signature, &checksums)) {
                return Err(Error::new(format!(
                    "The checksums of {address} {version} are not signed by a key that its registry lists."
                )));
            }
        }
        let checksum = package.shasum.to_lowercase();
        let is_listed =
            |line: &str| line.to_lowercase().split_whitespace().eq([&checksum, &package.filename.to_lowercase()]);
        if !String::from_utf8_lossy(&checksums).lines().any(is_listed) {
            return Err(Error::new(format!(
                "The checksum that the registry gives for {address} {version} is not the signed one."
            )));
        }
        Ok(Download {
            url: download::resolve(&reply.url, &package.download_url)?,
            token: None,
            hashes: vec![format!("zh:{checksum}")],
        })
    }

    /// OpenTofu's own registry lists providers whose publishers have given it no key.
    fn allows_unsigned(&self, address: &Address) -> bool {
        self.context.tool == Tool::Tofu
            && address.host == TOFU_REGISTRY
            && self.context.environment.get("OPENTOFU_ENFORCE_GPG_VALIDATION") != Some("true")
    }

    fn refuse_expiry_check(&self) -> Result<()> {
        const VARIABLE: &str = "OPENTOFU_ENFORCE_GPG_EXPIRATION";
        if self.context.tool == Tool::Tofu && self.context.environment.get(VARIABLE) == Some("true") {
            return Err(Error::new(format!("{VARIABLE} is set, and tfwave cannot check when a signing key expires.")));
        }
        Ok(())
    }

    fn ask_registry(&self, address: &Address, path: &str) -> Result<Downloaded> {
        self.hosts.ask_service(&address.host, SERVICE, &format!("./{}/{}/{path}", address.namespace, address.name))
    }

    fn ask_mirror(&self, mirror: &Url, address: &Address, document: &str) -> Result<Downloaded> {
        self.downloader.get(
            &download::resolve(mirror, &format!("./{address}/{document}.json"))?,
            self.mirror_token(mirror)?.as_deref(),
        )
    }

    fn mirror_token(&self, mirror: &Url) -> Result<Option<String>> {
        self.hosts.token(&mirror[url::Position::BeforeHost..url::Position::AfterPort])
    }
}
