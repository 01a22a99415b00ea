//! Getting a chosen version into a folder, and finding its program there.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::Sha256;

use super::Install;
use super::Providers;
use super::origins::{Form, Offer, cache_entry};
use super::remote::Download;
use crate::archive::Format;
use crate::platform::platform;
use crate::provider_address::Address;
use crate::version::Version;
use crate::{Error, Result, digest};

/// In an entry of the cache: the unpacked files, and the SHA-256 of the zip that they came in.
const FILES: &str = "files";
const ZIP_HASH: &str = "zip.sha256";

/// An unpacked release.
#[derive(Clone)]
pub(super) struct Package {
    pub folder: PathBuf,
    /// Known only if it was tfwave that unpacked it.
    pub zip_sha256: Option<String>,
}

impl Package {
    fn in_entry(folder: &Path) -> Self {
        Self { folder: folder.join(FILES), zip_sha256: fs::read_to_string(folder.join(ZIP_HASH)).ok() }
    }
}

impl Providers {
    /// With `looks_up`, a release that the cache has is checked against the hashes that its origin gives today.
    pub(super) fn package(
        &self,
        address: &Address,
        offer: &Offer,
        install: Install,
        looks_up: bool,
    ) -> Result<Package> {
        match &offer.form {
            Form::Unpacked(folder) => Ok(Package { folder: folder.clone(), zip_sha256: None }),
            Form::Zip(path) => {
                let hash = self.file_hash(path)?;
                self.cached_package(&format!("providers/zips/{hash}"), install, &[], &|folder| {
                    unpack(File::open(path).map_err(Error::of_io("read", path))?, &hash, address, folder)
                })
            }
            Form::Remote(mirror) => {
                let entry = format!("{}/{}/{}", cache_entry(address, mirror.as_ref()), offer.version, platform());
                let locate = || {
                    let ask = || self.locate_download(address, &offer.version, mirror.as_ref()).map(Arc::new);
                    self.downloads.get(&entry, ask)
                };
                let published = if looks_up { locate()?.hashes.clone() } else { Vec::new() };
                self.cached_package(&entry, install, &published, &|folder| {
                    self.download_package(address, &offer.version, &*locate()?, folder)
                })
            }
        }
    }

    /// The entry is filled again if it matches none of `hashes`.
    fn cached_package(
        &self,
        entry: &str,
        install: Install,
        hashes: &[String],
        fill: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<Package> {
        if install == Install::Never && !crate::cache::is_whole(&self.context.cache.path(entry)?) {
            return Err(Error::new("The provider is not installed yet."));
        }
        let is_current = |folder: &Path| {
            let Package { folder, zip_sha256 } = Package::in_entry(folder);
            self.is_allowed(&folder, zip_sha256.as_deref(), hashes).unwrap_or(false)
        };
        self.packages.get(&(entry.to_owned(), hashes.to_vec()), || {
            self.context.cache.current_folder(entry, is_current, fill).map(|folder| Package::in_entry(&folder))
        })
    }

    fn download_package(&self, address: &Address, version: &Version, download: &Download, folder: &Path) -> Result<()> {
        let zip = self.downloader.download(&download.url, download.token.as_deref(), folder)?;
        let mismatch =
            || Error::new(format!("The download of {address} {version} does not match its published checksum."));
        // Where the zip's own hash is all that could match, nothing is unpacked before it has.
        let hash = digest::of_file::<Sha256>(&zip).map_err(Error::of_io("read the download in", folder))?;
        if matches!(&*download.hashes, [only] if only.strip_prefix("zh:").is_some_and(|expected| expected != hash)) {
            return Err(mismatch());
        }
        unpack(zip, &hash, address, folder)?;
        if self.is_allowed(&folder.join(FILES), Some(&hash), &download.hashes)? { Ok(()) } else { Err(mismatch()) }
    }
}

fn unpack(zip: File, hash: &str, address: &Address, folder: &Path) -> Result<()> {
    let files = folder.join(FILES);
    Format::Zip
        .unpack(zip, &files)
        .map_err(|error| Error::new(format!("Cannot unpack the zip of {address}: {error}.")))?;
    let program = executable(&files, address)?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))
        .map_err(Error::of_io("make runnable", &program))?;
    fs::write(folder.join(ZIP_HASH), hash).map_err(Error::of_io("write to", folder))
}

/// The first file whose name is `terraform-provider-TYPE`, or goes on from that with `_` or `.`.
pub(super) fn executable(folder: &Path, address: &Address) -> Result<PathBuf> {
    let prefix = format!("terraform-provider-{}", address.name);
    let is_program =
        |name: &str| name.strip_prefix(&prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']));
    let entries = fs::read_dir(folder).map_err(Error::of_io("list", folder))?.flatten();
    let programs = entries.filter(|entry| is_program(&entry.file_name().to_string_lossy())).map(|entry| entry.path());
    let program = programs.filter(|path| path.is_file()).min();
    program.ok_or_else(|| Error::new(format!("{} has no program named {prefix}.", folder.display())))
}
