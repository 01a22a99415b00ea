//! Everything that a provider says about itself, indexed but not decoded, and the folder that keeps it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;

use crate::key::Key;
use crate::wire::Protocol;
use crate::wire::messages::{IdentitySchemasReply, SchemaReply, ServerCapabilities};

/// The provider's own replies. A cached file is this message, and decoding it copies only the names.
#[derive(Clone, Message)]
pub struct Catalog {
    #[prost(message, required, tag = "1")]
    pub schemas: SchemaReply,
    #[prost(message, required, tag = "2")]
    pub identities: IdentitySchemasReply,
    /// Last, so that a file cut short has none.
    #[prost(uint32, tag = "3")]
    pub protocol: u32,
}

impl Catalog {
    pub fn capabilities(&self) -> ServerCapabilities {
        self.schemas.capabilities.clone().unwrap_or_default()
    }
}

/// Holds a catalog for each executable's digest, and that digest for each file on disk that was seen to have it.
#[derive(Clone)]
pub struct Shelf(pub Option<PathBuf>);

impl Shelf {
    /// The digest of `executable`, if it was taken before and the file has not changed since.
    pub fn known_digest(&self, executable: &Path) -> Option<Key> {
        let digest = fs::read(self.0.as_ref()?.join(stamp_name(executable).ok()?)).ok()?;
        Some(Key(blake3::Hash::from_bytes(digest.try_into().ok()?)))
    }

    pub fn digest(&self, executable: &Path) -> io::Result<Key> {
        if let Some(digest) = self.known_digest(executable) {
            return Ok(digest);
        }
        let stamp = stamp_name(executable)?;
        let digest = Key(blake3::Hasher::new().update_reader(File::open(executable)?)?.finalize());
        self.keep(&stamp, digest.bytes());
        Ok(digest)
    }

    /// `None` for a damaged file too, so that it is fetched and written anew.
    pub fn load(&self, digest: Key) -> Option<Catalog> {
        let file = File::open(self.0.as_ref()?.join(catalog_name(digest))).ok()?;
        // SAFETY: files here are only ever replaced by a rename, so a mapped one does not change.
        #[expect(unsafe_code)]
        let mapped = unsafe { memmap2::Mmap::map(&file) }.ok()?;
        Catalog::decode(Bytes::from_owner(mapped)).ok().filter(|catalog| Protocol::numbered(catalog.protocol).is_some())
    }

    pub fn store(&self, digest: Key, catalog: &Catalog) {
        self.keep(&catalog_name(digest), &catalog.encode_to_vec());
    }

    /// Whether the executable took on other tags when it was configured again, if that has been tried.
    pub fn allows_leases(&self, digest: Key) -> Option<bool> {
        fs::read_to_string(self.0.as_ref()?.join(leases_name(digest))).ok()?.parse().ok()
    }

    pub fn store_allows_leases(&self, digest: Key, verdict: bool) {
        self.keep(&leases_name(digest), verdict.to_string().as_bytes());
    }

    /// A cache that cannot be written only makes the next run slower, so failure is not reported.
    fn keep(&self, name: &str, content: &[u8]) {
        let Some(folder) = &self.0 else { return };
        let write = || -> io::Result<File> {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(content)?;
            Ok(file.persist(folder.join(name))?)
        };
        let _ = write();
    }
}

fn catalog_name(digest: Key) -> String {
    format!("{digest}.schema")
}

fn leases_name(digest: Key) -> String {
    format!("{digest}.leases")
}

fn stamp_name(executable: &Path) -> io::Result<String> {
    let path = executable.canonicalize()?;
    let file = executable.metadata()?;
    let stamp = format!("{} {} {} {}.{}", file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec());
    Ok(format!("{}.digest", Key::of([stamp.as_bytes(), path.as_os_str().as_encoded_bytes()])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_executables_share_a_catalog_and_a_damaged_one_is_missing() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = Shelf(Some(folder.path().into()));
        let [one, copy] = ["one", "copy"].map(|name| folder.path().join(name));
        fs::write(&one, "program").unwrap();
        fs::write(&copy, "program").unwrap();
        assert_eq!(shelf.known_digest(&one), None);
        let digest = shelf.digest(&one).unwrap();
        assert_eq!((shelf.known_digest(&one), shelf.digest(&copy).unwrap()), (Some(digest), digest));
        fs::write(&one, "another program").unwrap();
        assert_ne!(shelf.digest(&one).unwrap(), digest);

        let catalog = Catalog { protocol: 6, ..Catalog::default() };
        shelf.store(digest, &catalog);
        assert_eq!(shelf.load(digest).unwrap().protocol, 6);
        for length in 0..catalog.encoded_len() {
            fs::write(folder.path().join(catalog_name(digest)), &catalog.encode_to_vec()[..length]).unwrap();
            assert!(shelf.load(digest).is_none());
        }
    }
}
