//! The shards of one sweep, read as one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::value::RawValue;
use tfwave_backends::SecretKey;
use tfwave_core::diagnostic::{Code, Diagnostic};

use super::{Part, Saved, WrappedKey, refusal};
use crate::key::RootKey;
use crate::policy::PolicyFiles;
use crate::shard::Shard;
use crate::status::Kind;
use crate::summary::{Report, Summary};
use crate::wording::{Count, Grouped, some_of};

/// How many missing shards or roots a message names.
const NAMED: usize = 8;

/// At least one shard, and none twice.
pub struct Merged {
    shards: Vec<Saved>,
    /// For the roots whose private files are encrypted.
    keys: BTreeMap<RootKey, SecretKey>,
}

impl From<Saved> for Merged {
    fn from(saved: Saved) -> Self {
        Self { shards: vec![saved], keys: BTreeMap::new() }
    }
}

impl Merged {
    /// Each of `folders` is a saved sweep, or a folder of them.
    pub fn open(folders: &[PathBuf]) -> Result<Self, Box<Diagnostic>> {
        let folders: Vec<PathBuf> = folders.iter().flat_map(|folder| sweeps_in(folder)).collect();
        let mut shards = folders.iter().map(|folder| Saved::open(folder)).collect::<Result<Vec<_>, _>>()?;
        shards.sort_by_key(|saved| saved.manifest.shard.index);
        for [earlier, later] in shards.array_windows() {
            if let Some(what) = mismatch(earlier, later) {
                let why = format!("and {} {what}", later.folder.display());
                return Err(refusal(Code::NotShardsOfOneSweep, &earlier.folder, why));
            }
        }
        Ok(Self { shards, keys: BTreeMap::new() })
    }

    pub fn kind(&self) -> Kind {
        self.shards[0].manifest.kind
    }

    pub fn includes(&self, folder: &Path) -> bool {
        folder
            .canonicalize()
            .is_ok_and(|folder| self.shards.iter().any(|it| it.folder.canonicalize().is_ok_and(|it| it == folder)))
    }

    pub fn allows_deferred(&self) -> bool {
        self.shards.iter().all(|saved| saved.manifest.allow_deferred)
    }

    pub(crate) fn has_policies(&self) -> bool {
        self.shards[0].manifest.policies.is_some()
    }

    /// The policies that the plans were held to. `None` also if they are missing or damaged.
    pub(crate) fn policies(&self) -> Option<PolicyFiles> {
        self.shards[0].policies()
    }

    pub fn has_parts(&self) -> bool {
        self.shards.iter().all(Saved::has_parts)
    }

    /// `None` for a root whose shard was copied without its secrets.
    pub fn part(&self, summary: &Summary, part: Part) -> io::Result<Option<Box<dyn Read>>> {
        let root = RootKey::from(summary);
        let Some(saved) = self.holder(&root).filter(|saved| saved.has_parts()) else { return Ok(None) };
        let mut file = saved.part(&root, part)?;
        if !part.is_encrypted_with_key() || !root.part_path(&saved.folder, Part::Key).exists() {
            return Ok(Some(Box::new(file)));
        }
        let key = self.keys.get(&root).ok_or_else(|| io::Error::other(format!("the plan of {root} is encrypted")))?;
        let mut stored = Vec::new();
        file.read_to_end(&mut stored)?;
        Ok(Some(Box::new(io::Cursor::new(part.decrypt(key, &stored)?))))
    }

    /// `None` unless the root's private files are encrypted and not yet unlocked.
    pub(crate) fn wrapped_key(&self, summary: &Summary) -> io::Result<Option<WrappedKey>> {
        if self.keys.contains_key(&RootKey::from(summary)) {
            return Ok(None);
        }
        match self.part(summary, Part::Key) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(file?.map(|file| serde_json::from_reader(io::BufReader::new(file))).transpose()?),
        }
    }

    pub(crate) fn add_keys(&mut self, keys: impl IntoIterator<Item = (RootKey, SecretKey)>) {
        self.keys.extend(keys);
    }

    /// The summary's bytes as they were written, which a later version with more fields would not write again.
    pub fn stored_summary(&self, summary: &Summary) -> Option<Box<RawValue>> {
        let key = RootKey::from(summary);
        self.holder(&key)?.record(&key).map(|record| record.summary)
    }

    /// When the root's own shard started.
    pub fn started(&self, summary: &Summary) -> &str {
        self.holder(&summary.into()).map_or("", |saved| &saved.manifest.started)
    }

    /// The index of the shard that has a root.
    pub fn shard_of(&self, key: &RootKey) -> usize {
        self.holder(key).map_or(0, |saved| saved.manifest.shard.index)
    }

    fn holder(&self, key: &RootKey) -> Option<&Saved> {
        self.shards.iter().find(|saved| saved.manifest.roots.binary_search(key).is_ok())
    }

    pub fn report(&self) -> Report {
        let mut summaries: Vec<Summary> = self.shards.iter().flat_map(Saved::summaries).collect();
        summaries.sort_by(|a, b| (&a.root, &a.workspace).cmp(&(&b.root, &b.workspace)));
        let manifests = || self.shards.iter().map(|saved| &saved.manifest);
        let moment = |text: &str| text.parse::<Timestamp>().ok();
        let seconds =
            manifests().map(|it| Some(moment(it.finished.as_ref()?)?.duration_since(moment(&it.started)?).as_secs()));
        Report {
            kind: self.kind(),
            started: manifests().map(|it| &it.started).min().cloned().unwrap_or_default(),
            seconds: seconds.flatten().max().and_then(|seconds| seconds.try_into().ok()),
            baseline: manifests().find_map(|it| it.baseline.clone()),
            shard: Shard::WHOLE,
            gaps: self.gaps(&summaries),
            filtered_out: 0,
            summaries,
        }
    }

    fn gaps(&self, summaries: &[Summary]) -> Vec<String> {
        let mut gaps = Vec::new();
        let manifest = &self.shards[0].manifest;
        let given: BTreeSet<usize> = self.shards.iter().map(|saved| saved.manifest.shard.index).collect();
        let absent = (0..manifest.shard.count).filter(|index| !given.contains(index));
        let absent: Vec<_> = absent.map(|index| Shard { index, ..manifest.shard }.to_string()).collect();
        if !absent.is_empty() {
            gaps.push(format!("It lacks {}: {}.", Count(absent.len(), "shard"), some_of(absent.iter(), NAMED)));
        }
        let stopped = self.shards.iter().filter(|saved| saved.manifest.finished.is_none());
        let stopped: Vec<_> = stopped.map(|saved| saved.folder.display().to_string()).collect();
        if !stopped.is_empty() {
            gaps.push(format!(
                "The run into {} did not finish; --resume goes on with it.",
                some_of(stopped.iter(), NAMED)
            ));
        }
        let is_there =
            |key: &RootKey| summaries.binary_search_by_key(&(&key.0, &key.1), |it| (&it.root, &it.workspace)).is_ok();
        let mut all = manifest.all_roots();
        all.extend(self.shards.iter().flat_map(|saved| &saved.manifest.deleted_roots));
        let missing: Vec<_> = all.iter().filter(|key| !is_there(key)).collect();
        if !missing.is_empty() {
            let count = Grouped(missing.len());
            let all = Count(all.len(), "root");
            gaps.push(format!(
                "The result is missing or damaged for {count} of {all}: {}.",
                some_of(missing.iter(), NAMED)
            ));
        }
        gaps
    }
}

/// The sweeps directly inside `folder`, or else `folder` itself.
fn sweeps_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut inner: Vec<_> = entries.filter(|path| Saved::is_in(path)).collect();
    inner.sort();
    if Saved::is_in(folder) || inner.is_empty() { vec![folder.to_owned()] } else { inner }
}

fn mismatch(a: &Saved, b: &Saved) -> Option<&'static str> {
    let (one, other) = (&a.manifest, &b.manifest);
    [
        (one.kind != other.kind, "were made by different commands"),
        (one.shard.count != other.shard.count, "were cut into different numbers of shards"),
        (one.all_roots() != other.all_roots(), "were cut from different lists of roots"),
        (one.policies != other.policies, "were held to different policies"),
        (one.shard == other.shard, "hold the same shard"),
        (one.roots.iter().any(|key| other.roots.binary_search(key).is_ok()), "share a root"),
        (a.settings().zip(b.settings()).is_some_and(|(a, b)| a != b), "were made with different flags or variables"),
    ]
    .into_iter()
    .find_map(|(differs, what)| differs.then_some(what))
}
