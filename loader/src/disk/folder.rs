//! A folder's listing, and the Terraform files in it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use hashbrown::HashSet;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_core::id::Id;
use tfwave_core::ir::{Dialect, FileId, SourceFile};
use tfwave_core::limits::{Limit, Limits};
use xxhash_rust::xxh3::xxh3_128;

use super::Disk;
use crate::syntax::{self, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Debug)]
pub struct Entry {
    pub name: OsString,
    pub kind: Kind,
}

impl Entry {
    pub fn ends_with(&self, suffix: &str) -> bool {
        self.name.as_encoded_bytes().ends_with(suffix.as_bytes())
    }

    pub fn is_hidden(&self) -> bool {
        self.name.as_encoded_bytes().starts_with(b".")
    }

    fn is_terraform(&self) -> bool {
        self.kind != Kind::Folder && is_terraform_name(self.name.as_encoded_bytes())
    }
}

/// Editors' backups (`a.tf~`, `#a.tf#`) fail on their ending.
pub fn is_terraform_name(name: impl AsRef<[u8]>) -> bool {
    let name = name.as_ref();
    (without_json(name).ends_with(b".tf") || is_tofu_name(name)) && !name.starts_with(b".")
}

fn is_tofu_name(name: &[u8]) -> bool {
    without_json(name).ends_with(b".tofu")
}

fn without_json(name: &[u8]) -> &[u8] {
    name.strip_suffix(b".json").unwrap_or(name)
}

#[derive(Debug)]
pub struct Folder {
    pub path: PathBuf,
    /// Sorted by name.
    pub entries: Vec<Entry>,
    /// Filled if discovery has to read the files, so that loading need not read them again.
    kept: OnceLock<Arc<Sources>>,
    disk: Disk,
    largest_file: usize,
}

/// A folder's files, in either dialect.
#[derive(Debug, Default)]
pub struct Sources {
    names_and_texts: Vec<(String, String)>,
    fingerprint: u128,
    /// Each file that could not be read.
    errors: Vec<(String, Diagnostic)>,
    /// The `.tf` files in whose place OpenTofu reads a `.tofu` file.
    hidden: HashSet<String>,
}

impl Sources {
    pub fn files(&self) -> impl Iterator<Item = SourceFile<'_>> {
        self.names_and_texts.iter().map(|(name, text)| SourceFile { name, text })
    }

    /// The files that `dialect` reads, or an error for each that cannot be read.
    pub fn files_in(&self, dialect: Dialect) -> Result<Vec<SourceFile<'_>>, Vec<Diagnostic>> {
        let is_read = |name: &str| match dialect {
            Dialect::Terraform => !is_tofu_name(name.as_bytes()),
            Dialect::Tofu => !self.hidden.contains(name),
        };
        let errors: Vec<_> = self.errors.iter().filter(|it| is_read(&it.0)).map(|it| it.1.clone()).collect();
        if errors.is_empty() { Ok(self.files().filter(|file| is_read(file.name)).collect()) } else { Err(errors) }
    }

    pub fn fingerprint(&self, dialect: Dialect) -> u128 {
        self.fingerprint ^ dialect as u128
    }
}

impl Folder {
    pub fn list(disk: &Disk, path: PathBuf, limits: &Limits) -> io::Result<Self> {
        let entries = disk.entries(&path)?;
        Ok(Self { path, entries, kept: OnceLock::new(), disk: disk.clone(), largest_file: limits[Limit::FileSize] })
    }

    /// A folder that is not on disk as one. `entries` are sorted, and `read` gives the text of each.
    pub fn assembled(
        path: PathBuf,
        entries: Vec<Entry>,
        read: impl Fn(&str) -> Result<String, Box<Diagnostic>>,
    ) -> Self {
        let folder = Self { entries, ..Self::unlisted(path) };
        folder.kept.get_or_init(|| Arc::new(folder.gather(|_, name| read(name))));
        folder
    }

    pub fn unlisted(path: PathBuf) -> Self {
        Self { path, entries: Vec::new(), kept: OnceLock::new(), disk: Disk::default(), largest_file: 0 }
    }

    /// The text of the file called `name` in it.
    pub(crate) fn read_text(&self, name: &str) -> Result<String, Box<Diagnostic>> {
        self.disk.read_text(&self.path.join(name), name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.entries.binary_search_by(|entry| entry.name.as_encoded_bytes().cmp(name.as_bytes())).is_ok()
    }

    pub fn terraform_files(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_terraform())
    }

    pub fn has_terraform_files(&self) -> bool {
        self.terraform_files().next().is_some()
    }

    /// The dialect of a root with these files, unless it is told.
    pub fn dialect(&self) -> Dialect {
        // A broken file still counts, or what it declares would be planned away. One with no block declares nothing.
        let is_stray = |file: SourceFile<'_>| {
            !file.text.contains('{')
                && syntax::parse_body(&Bump::new(), Source::file(FileId::new(0), file.text, &Limits::default()))
                    .is_err()
        };
        let counts = |entry: &Entry| {
            is_tofu_name(entry.name.as_encoded_bytes())
                && !self.kept_sources().files().find(|file| entry.name == file.name).is_some_and(is_stray)
        };
        let has_only_tofu = || self.terraform_files().all(|entry| is_tofu_name(entry.name.as_encoded_bytes()));
        let is_tofu = self.terraform_files().any(counts) || self.has_terraform_files() && has_only_tofu();
        if is_tofu { Dialect::Tofu } else { Dialect::Terraform }
    }

    pub fn sources(&self) -> Arc<Sources> {
        self.kept.get().cloned().unwrap_or_else(|| Arc::new(self.read()))
    }

    /// Like [`Self::sources`], for a caller that will not be the last.
    pub fn kept_sources(&self) -> &Sources {
        self.kept.get_or_init(|| Arc::new(self.read()))
    }

    fn read(&self) -> Sources {
        let mut buffer = Vec::new();
        self.gather(|entry, name| {
            let path = self.path.join(&entry.name);
            self.disk.read_with(&mut buffer, &path, name, entry.kind == Kind::File, self.largest_file)
        })
    }

    fn gather(&self, mut read: impl FnMut(&Entry, &str) -> Result<String, Box<Diagnostic>>) -> Sources {
        let mut sources = Sources::default();
        let mut hashes = Vec::new();
        for entry in self.terraform_files() {
            let name = entry.name.to_string_lossy().into_owned();
            if let Some((stem, ending)) = name.rsplit_once(".tofu").filter(|_| is_tofu_name(name.as_bytes())) {
                sources.hidden.insert(format!("{stem}.tf{ending}"));
            }
            match read(entry, &name) {
                Ok(text) => {
                    hashes.extend([&name, &text].into_iter().flat_map(|part| xxh3_128(part.as_bytes()).to_le_bytes()));
                    sources.names_and_texts.push((name, text));
                }
                Err(error) => sources.errors.push((name, *error)),
            }
        }
        Sources { fingerprint: xxh3_128(&hashes), ..sources }
    }
}
