//! The files that data sources make while planning, such as the zip of an `archive_file`.
//!
//! The protocol says nothing of files, so each string of a read is tried as a path.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use path_clean::PathClean;
use tfwave_core::value::Value;

use crate::host::Host;
use crate::key::Key;

const LONGEST_PATH: usize = 1024;

/// Some file systems keep times no more exactly than this.
const TIME_STEP: Duration = Duration::from_secs(2);

/// What one root's reads have made.
pub struct MadeFiles {
    since: SystemTime,
    files: Mutex<BTreeSet<(String, String)>>,
    /// The reads whose results have been searched. The engine asks for a result many times.
    searched: Mutex<HashSet<Key>>,
}

impl Default for MadeFiles {
    fn default() -> Self {
        Self { since: SystemTime::now() - TIME_STEP, files: Mutex::default(), searched: Mutex::default() }
    }
}

impl MadeFiles {
    /// Each path as the data source has it, with a digest. A file that two reads filled differently is there twice.
    pub fn list(&self) -> Vec<(String, String)> {
        self.files.lock().iter().cloned().collect()
    }

    pub fn digest(path: &Path) -> io::Result<String> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
    }

    /// Notes the files that only the `result` of a read names, as that of a build script does.
    pub(crate) fn search(&self, read: Key, folder: &Path, config: Value<'_>, result: Value<'_>) {
        if !self.searched.lock().insert(read) {
            return;
        }
        let is_fresh = |name: &str| Stamp::of(Path::new(name)).is_some_and(|stamp| stamp.modified >= self.since);
        for &name in possible_paths(result).difference(&possible_paths(config)) {
            // A script may keep what it built earlier. An old file with an absolute path is more likely the machine's.
            if !name.starts_with('/') || is_fresh(name) {
                self.note(folder, name);
            }
        }
    }

    fn note(&self, folder: &Path, name: &str) {
        if let Ok(digest) = Self::digest(&folder.join(name)) {
            self.files.lock().insert((name.to_owned(), digest));
        }
    }
}

/// The paths that the configuration of one read may name.
pub(crate) struct NamedPaths {
    made: Arc<MadeFiles>,
    folder: PathBuf,
    names: Vec<String>,
    /// Those in arguments that are called a path or a file. Two reads that share one take turns.
    claimed: BTreeSet<PathBuf>,
}

impl NamedPaths {
    pub fn new(made: Arc<MadeFiles>, folder: &Path, config: Value<'_>) -> Self {
        let arguments = config.as_record().into_iter().flat_map(|record| record.entries());
        let paths = arguments.filter(|(name, _)| name.contains("path") || name.contains("file"));
        Self {
            made,
            folder: folder.to_owned(),
            names: possible_paths(config).into_iter().map(str::to_owned).collect(),
            claimed: paths.filter_map(|(_, value)| Some(folder.join(value.as_str()?).clean())).collect(),
        }
    }

    /// Runs `read`, and notes the files that it wrote before another read can write them again.
    pub async fn watch<T>(&self, host: &Host, read: impl Future<Output = T>) -> T {
        let mut turns = Vec::new();
        // In order, so that no two reads wait for each other.
        for path in &self.claimed {
            let turn = host.turns.lock().entry_ref(path).or_default().clone();
            turns.push(turn.lock_owned().await);
        }
        let stamp = |name: &String| Stamp::of(&self.folder.join(name));
        let before: Vec<_> = self.names.iter().map(stamp).collect();
        let reply = read.await;
        for (name, before) in self.names.iter().zip(before) {
            if stamp(name) != before {
                self.made.note(&self.folder, name);
            }
        }
        reply
    }
}

/// Changes when a regular file is written.
#[derive(PartialEq)]
struct Stamp {
    modified: SystemTime,
    /// A program can set the time of modification back, but not this.
    changed: (i64, i64),
    size: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some(Self { modified: file.modified().ok()?, changed: (file.ctime(), file.ctime_nsec()), size: file.len() })
    }
}

fn possible_paths(value: Value<'_>) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    let mut unvisited = vec![value];
    while let Some(value) = unvisited.pop() {
        found.extend(value.as_str().filter(|text| text.len() <= LONGEST_PATH && !text.contains('\n')));
        unvisited.extend(value.children());
    }
    found
}
