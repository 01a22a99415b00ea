//! Modules in Amazon S3 and Google Cloud Storage: one object that is an archive, or the objects under a prefix.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Component, Path};

use url::Url;

use super::Fetched;
use super::Modules;
use super::web::{Packing, unpack, verify};
use crate::source::BucketKind;
use crate::{Error, Result, cache, download};

/// An object under a prefix.
pub struct BucketFile {
    /// Its name after the prefix and its slash.
    pub path: String,
    /// It changes whenever the content does.
    pub tag: Option<String>,
}

/// Reads buckets, which takes a cloud's credentials. `url` is a source, without what is meant for the unpacking.
pub trait Buckets: Send + Sync {
    /// The object at `url` or, given the `path` of a file, that file under it.
    fn read(&self, kind: BucketKind, url: &Url, path: Option<&str>) -> Result<Vec<u8>>;

    fn list(&self, kind: BucketKind, url: &Url) -> Result<Vec<BucketFile>>;
}

impl Modules {
    pub(super) fn bucket_module(&self, kind: BucketKind, address: &str) -> Result<Fetched> {
        let buckets = self.buckets.as_deref().ok_or_else(|| Error::new("There is no way to read a bucket here."))?;
        let Packing { url, format, checksum } = Packing::of(address)?;
        let entry = format!("buckets/{}", cache::key(format!("{kind:?} {address}")));
        let record = format!("{entry}.module");
        let download = |folder: &Path| {
            self.context.require_online(address)?;
            let bytes = buckets.read(kind, &url, None)?;
            let store = || {
                let mut file = tempfile::tempfile_in(folder)?;
                file.write_all(&bytes).and_then(|()| file.rewind()).map(|()| file)
            };
            store().map_err(Error::of_io("write to the cache at", folder))
        };
        match (format, checksum) {
            (Some(format), None) => self.look_up(&record, address, || {
                self.keep_archive(download(&self.context.cache.scratch()?)?, format, &url)
            }),
            (Some(format), Some(checksum)) => self.answers.get(&record, || {
                let fill = |folder: &Path| {
                    let file = download(folder)?;
                    verify(&file, &checksum, &url)?;
                    unpack(file, format, &url, folder)
                };
                self.context.cache.folder(&entry, fill).map(Fetched::whole)
            }),
            (None, None) => self.look_up(&record, address, || self.bucket_folder(buckets, kind, &url, &entry)),
            (None, Some(_)) => {
                Err(Error::new(format!("{} is no archive, so it cannot have a checksum.", download::show(&url))))
            }
        }
    }

    /// The files are downloaded only if the listing is one that the cache has not met.
    fn bucket_folder(&self, buckets: &dyn Buckets, kind: BucketKind, url: &Url, entry: &str) -> Result<Fetched> {
        let mut files = buckets.list(kind, url)?;
        // Consoles make an empty object to stand for a folder.
        files.retain(|file| !file.path.is_empty() && !file.path.ends_with('/'));
        if files.is_empty() {
            return Err(Error::new(format!("{} is not an archive, and no object is under it.", download::show(url))));
        }
        let is_inside = |path: &str| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        if let Some(BucketFile { path, .. }) = files.iter().find(|file| !is_inside(&file.path)) {
            return Err(Error::new(format!("Under {}, {path:?} would lie outside the module.", download::show(url))));
        }
        let listing: Vec<_> = files.iter().map(|file| (&file.path, &file.tag)).collect();
        let entry = format!("{entry}-{}", cache::key(format!("{listing:?}")));
        let is_current = |_: &Path| files.iter().all(|file| file.tag.is_some());
        let fill = |folder: &Path| {
            files.iter().try_for_each(|file| {
                let bytes = buckets.read(kind, url, Some(&file.path))?;
                let path = folder.join(&file.path);
                let written =
                    fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, bytes));
                written.map_err(Error::of_io("write", &path))
            })
        };
        self.context.cache.current_folder(&entry, is_current, fill).map(Fetched::whole)
    }
}
