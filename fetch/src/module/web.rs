//! Modules at web addresses: archives, and pages that name the real source.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Sha256, Sha512};
use url::Url;

use super::Fetched;
use super::Modules;
use crate::archive::Format;
use crate::download::Downloaded;
use crate::source::{Package, Source, without_secrets};
use crate::version::Constraints;
use crate::{Error, Result, cache, context, digest, download};

const MAX_HOPS: usize = 10;

/// An address, apart from what it says about unpacking.
pub(super) struct Packing {
    pub url: Url,
    /// `None` if it is no archive.
    pub format: Option<Format>,
    pub checksum: Option<String>,
}

impl Packing {
    pub fn of(address: &str) -> Result<Self> {
        let mut url =
            Url::parse(address).map_err(|_| Error::new(format!("{} is not a valid URL.", without_secrets(address))))?;
        let archive = take_parameter(&mut url, "archive");
        let checksum = take_parameter(&mut url, "checksum");
        let format = match archive.as_deref() {
            None => Format::of_path(url.path()),
            Some("false") => None,
            Some(name) => {
                Some(Format::named(name).ok_or_else(|| Error::new(format!("{name:?} is not a kind of archive.")))?)
            }
        };
        Ok(Self { url, format, checksum })
    }
}

impl Modules {
    pub(super) fn web_module(&self, address: &str, hops: usize) -> Result<Fetched> {
        let Packing { url, format, checksum } = Packing::of(address)?;
        let entry = format!("web/{}", cache::key(address));
        let record = format!("{entry}.module");
        match (format, checksum) {
            (None, _) => self.page(url, &record, hops),
            // An address that a server has signed is new in each run, so a record of it would never be read.
            (Some(format), None) if hops > 0 && url.query().is_some() => self.answers.get(&record, || {
                let file = self.downloader.download(&url, None, &self.context.cache.scratch()?)?;
                self.keep_archive(file, format, &url)
            }),
            (Some(format), None) => self.look_up(&record, address, || self.archive(&url, format, &entry)),
            (Some(format), Some(checksum)) => self.answers.get(&record, || {
                let download = |folder: &Path| {
                    let file = self.downloader.download(&url, None, folder)?;
                    verify(&file, &checksum, &url)?;
                    unpack(file, format, &url, folder)
                };
                self.context.cache.folder(&entry, download).map(Fetched::whole)
            }),
        }
    }

    /// The archive that is at `url` today. It is not downloaded if the server still gives it the ETag that it had.
    fn archive(&self, url: &Url, format: Format, entry: &str) -> Result<Fetched> {
        let record = format!("{entry}.etag");
        let earlier = self.context.cache.recall(&record).and_then(|text| {
            let (package, etag) = text.split_once('\n')?;
            Some((self.context.cache.path(package).ok().filter(|folder| cache::is_whole(folder))?, etag.to_owned()))
        });
        let etag = earlier.as_ref().map(|(_, etag)| etag.as_str());
        let reply = self.downloader.download_if_changed(url, etag, &self.context.cache.scratch()?)?;
        if let Some((folder, _)) = earlier.filter(|_| reply.status == 304) {
            return Ok(Fetched::whole(folder));
        }
        let etag = reply.header("ETag").map(str::to_owned);
        let fetched = self.keep_archive(reply.body, format, url)?;
        let text =
            self.context.cache.entry_at(&fetched.package).zip(etag).map(|(package, etag)| format!("{package}\n{etag}"));
        self.context.cache.remember(&record, &text.unwrap_or_default());
        Ok(fetched)
    }

    pub(super) fn keep_archive(&self, file: File, format: Format, url: &Url) -> Result<Fetched> {
        let entry = entry_of(&file)
            .map_err(|error| Error::new(format!("Cannot read the download of {}: {error}.", download::show(url))))?;
        self.context.cache.folder(&entry, |folder| unpack(file, format, url, folder)).map(Fetched::whole)
    }

    /// A folder is used where it is, and an archive is unpacked once for each content.
    pub(super) fn local_module(&self, path: &Path) -> Result<PathBuf> {
        let Some(format) = Format::of_path(&path.to_string_lossy()).filter(|_| path.is_file()) else {
            return Ok(path.to_owned());
        };
        let file = File::open(path).map_err(Error::of_io("read", path))?;
        let entry = entry_of(&file).map_err(Error::of_io("read", path))?;
        self.context.cache.folder(&entry, |folder| format.unpack(file, folder).map_err(Error::of_io("unpack", path)))
    }

    fn page(&self, mut url: Url, record: &str, hops: usize) -> Result<Fetched> {
        if self.context.offline {
            return self.recall_module(record).ok_or_else(|| context::not_cached(url.as_str()));
        }
        url.query_pairs_mut().append_pair("terraform-get", "1");
        // Only the request is made once. Pages may name each other, and would then wait for their own answers.
        let (base, location) = self.pages.get(record, || {
            let Downloaded { url: base, reply } = self.downloader.get_file(&url)?;
            let location = reply.header("X-Terraform-Get").map(str::to_owned);
            let location =
                location.or_else(|| meta_location(&String::from_utf8_lossy(&reply.body))).ok_or_else(|| {
                    Error::new(format!(
                        "{} is not an archive, and does not name a module's source.",
                        download::show(&url)
                    ))
                })?;
            Ok((base, location))
        })?;
        self.follow(&base, &location, hops).inspect(|fetched| self.remember_module(record, fetched))
    }

    /// Fetches the source that the server at `base` has named.
    pub(super) fn follow(&self, base: &Url, location: &str, hops: usize) -> Result<Fetched> {
        let is_relative = location.starts_with('/') || Source::is_local(location);
        let source = if is_relative {
            Source::parse(download::resolve(base, location)?.as_str())
        } else {
            Source::parse(location)
        }?;
        let is_allowed = match &source.package {
            Package::Git { remote, .. } => !remote.is_local(),
            Package::Web(_) | Package::Bucket(..) | Package::Unsupported { .. } => hops < MAX_HOPS,
            Package::Registry { .. } | Package::Folder(_) => false,
        };
        if !is_allowed {
            let base = download::show(base);
            let location = without_secrets(location);
            return Err(Error::new(format!(
                "{base} names {location}, which is on this machine or leads to no package."
            )));
        }
        self.module_after(&source, &Constraints::default(), hops + 1)
    }
}

/// Where the cache keeps the files of an archive with this content.
fn entry_of(archive: &File) -> io::Result<String> {
    Ok(format!("archives/{}", digest::of_file::<Sha256>(archive)?))
}

pub(super) fn unpack(archive: File, format: Format, url: &Url, folder: &Path) -> Result<()> {
    format
        .unpack(archive, folder)
        .map_err(|error| Error::new(format!("Cannot unpack {}: {error}.", download::show(url))))
}

/// Removes a parameter that is meant for us and not the server. The others keep their bytes, as they may be signed.
fn take_parameter(url: &mut Url, name: &str) -> Option<String> {
    let value = url.query_pairs().find(|(key, _)| key == name)?.1.into_owned();
    let others =
        url.query()?.split('&').filter(|pair| pair.split('=').next() != Some(name)).collect::<Vec<_>>().join("&");
    url.set_query(Some(others.as_str()).filter(|query| !query.is_empty()));
    Some(value)
}

pub(super) fn verify(file: &File, checksum: &str, url: &Url) -> Result<()> {
    let (kind, expected) = checksum.split_once(':').unwrap_or(("", checksum));
    let actual = match (kind, expected.len()) {
        ("sha256", _) | ("", 64) => digest::of_file::<Sha256>(file),
        ("sha512", _) | ("", 128) => digest::of_file::<Sha512>(file),
        _ => return Err(Error::new("tfwave checks only sha256 and sha512 in a source's checksum.")),
    };
    if !actual.is_ok_and(|actual| actual.eq_ignore_ascii_case(expected)) {
        return Err(Error::new(format!("{} does not match the checksum in its source.", download::show(url))));
    }
    Ok(())
}

/// The content of `<meta name="terraform-get" content="...">`.
fn meta_location(html: &str) -> Option<String> {
    fn attribute<'t>(tag: &'t str, name: &str) -> Option<&'t str> {
        let quoted = tag.split_once(name)?.1;
        quoted.strip_prefix(['"', '\''])?.split(&quoted[..1]).next()
    }
    let mut tags = html.split("<meta").skip(1).filter_map(|rest| rest.split('>').next());
    let tag = tags.find(|tag| attribute(tag, "name=") == Some("terraform-get"))?;
    attribute(tag, "content=").map(|content| content.replace("&amp;", "&"))
}
