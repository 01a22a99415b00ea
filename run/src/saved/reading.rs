//! One folder, read back.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tfwave_core::diagnostic::{Code, Diagnostic};

use super::{FORMAT_VERSION, MANIFEST, Manifest, POLICIES, PRIVATE, Part, Record, SETTINGS, refusal};
use crate::key::RootKey;
use crate::policy::PolicyFiles;
use crate::summary::Summary;

pub struct Saved {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

#[derive(Deserialize)]
struct Version {
    format_version: u32,
}

impl Saved {
    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    pub fn open(folder: &Path) -> Result<Self, Box<Diagnostic>> {
        let bytes = fs::read(folder.join(MANIFEST)).map_err(|error| {
            refusal(Code::NotASavedSweep, folder, format!("has no {MANIFEST} to read, as --out would write: {error}"))
        })?;
        let damaged =
            |error| refusal(Code::DamagedSweep, folder, format!("has a {MANIFEST} that is not valid: {error}"));
        let Version { format_version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if format_version != FORMAT_VERSION {
            let why = format!("is in format {format_version}, and this tfwave reads format {FORMAT_VERSION}");
            return Err(refusal(Code::UnsupportedSweepFormat, folder, why));
        }
        Ok(Self { folder: folder.to_owned(), manifest: serde_json::from_slice(&bytes).map_err(damaged)? })
    }

    /// False for a copy that leaves out the secrets.
    pub fn has_parts(&self) -> bool {
        self.folder.join(PRIVATE).is_dir()
    }

    pub(super) fn settings(&self) -> Option<String> {
        fs::read_to_string(self.folder.join(SETTINGS)).ok()
    }

    /// `None` if it has none, or they are not the ones that the manifest names.
    pub(super) fn policies(&self) -> Option<PolicyFiles> {
        let files: PolicyFiles = serde_json::from_slice(&fs::read(self.folder.join(POLICIES)).ok()?).ok()?;
        (Some(files.digest()) == self.manifest.policies).then_some(files)
    }

    /// The roots that are there and undamaged, in root order.
    pub fn summaries(&self) -> Vec<Summary> {
        let has_parts = self.has_parts();
        let read = |key: &RootKey| {
            let Record::<Summary> { parts, summary } = self.record(key)?;
            let is_intact =
                |(part, size)| key.part_path(&self.folder, part).metadata().is_ok_and(|it| it.len() == size);
            let is_its_own = (&summary.root, &summary.workspace) == (&key.0, &key.1);
            (is_its_own && (!has_parts || parts.into_iter().all(is_intact))).then_some(summary)
        };
        self.manifest.roots.par_iter().filter_map(read).collect()
    }

    pub(super) fn record<S: DeserializeOwned>(&self, root: &RootKey) -> Option<Record<S>> {
        serde_json::from_slice(&fs::read(root.summary_path(&self.folder)).ok()?).ok()
    }

    pub fn part(&self, root: &RootKey, part: Part) -> io::Result<File> {
        File::open(root.part_path(&self.folder, part))
    }
}
