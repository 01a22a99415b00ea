//! One folder, being written.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use hashbrown::HashSet;
use tfwave_backends::SecretKey;
use tfwave_core::diagnostic::{Code, Diagnostic};

use super::{MANIFEST, Manifest, POLICIES, PRIVATE, Part, Record, SETTINGS, SUMMARIES, Saved, WrappedKey, refusal};
use crate::clock::now;
use crate::key::RootKey;
use crate::policy::PolicyFiles;
use crate::status::Status;
use crate::summary::Summary;

const LOCK: &str = "lock";

/// How the names of files start until they are whole.
const UNFINISHED: &str = ".unfinished-";

pub struct Saving {
    saved: Saved,
    /// Keeps other runs out of the folder for as long as it is open.
    _lock: File,
}

/// One root's files, on their way.
pub struct SavingRoot<'s> {
    folder: &'s Path,
    key: RootKey,
    secret: Option<SecretKey>,
    parts: BTreeMap<Part, u64>,
}

impl Saving {
    /// Starts a sweep in `folder`, in place of any that is there. With `resume` it goes on with that one instead, and
    /// also gives the roots that are done. Those that failed are not among them.
    pub fn start(
        folder: &Path,
        mut manifest: Manifest,
        settings: &str,
        resume: bool,
    ) -> Result<(Self, Vec<Summary>), Box<Diagnostic>> {
        let failed = |error| refusal(Code::CannotSaveSweep, folder, format!("cannot be written: {error}"));
        let lock = claim(folder).map_err(failed)?;
        let earlier = Saved::is_in(folder).then(|| Saved::open(folder)).transpose()?;
        let mut done = Vec::new();
        if let Some(earlier) = earlier.filter(|_| resume) {
            if let Some(what) = mismatch(&earlier, &manifest, settings) {
                let why = format!("holds a sweep with {what}. Give the same as before, or leave out --resume");
                return Err(refusal(Code::CannotResume, folder, why));
            }
            done = earlier.summaries();
            let has_plans = earlier.has_parts();
            done.retain(|summary| has_plans && summary.status != Status::Error);
            manifest.started = earlier.manifest.started;
        }
        let saving = Self { saved: Saved { folder: folder.to_owned(), manifest }, _lock: lock };
        saving.prepare(settings, &done).map_err(failed)?;
        Ok((saving, done))
    }

    /// Old results go before the new manifest comes, so that they can never pass for the new sweep's.
    fn prepare(&self, settings: &str, done: &[Summary]) -> io::Result<()> {
        let folder = &self.saved.folder;
        let kept: HashSet<_> = done.iter().map(|it| RootKey::from(it).stem()).collect();
        for inner in [SUMMARIES, PRIVATE].map(|name| folder.join(name)).iter().filter(|inner| inner.is_dir()) {
            for entry in fs::read_dir(inner)? {
                let path = entry?.path();
                let stem = path.file_prefix().and_then(|stem| stem.to_str());
                if !stem.is_some_and(|stem| kept.contains(stem)) && path != folder.join(SETTINGS) {
                    fs::remove_file(path)?;
                }
            }
        }
        self.write_manifest()?;
        [SUMMARIES, PRIVATE].into_iter().try_for_each(|name| make_private_folder(&folder.join(name)))?;
        replace(&folder.join(SETTINGS), |out| out.write_all(settings.as_bytes())).map(drop)
    }

    pub fn started(&self) -> &str {
        &self.saved.manifest.started
    }

    pub fn write_policies(&self, files: &PolicyFiles) -> io::Result<()> {
        replace(&self.saved.folder.join(POLICIES), |out| Ok(serde_json::to_writer(out, files)?)).map(drop)
    }

    pub fn root(&self, key: RootKey) -> SavingRoot<'_> {
        SavingRoot { folder: &self.saved.folder, key, secret: None, parts: BTreeMap::new() }
    }

    /// A part of a root that an earlier run has saved.
    pub fn read(&self, root: &RootKey, part: Part) -> io::Result<Vec<u8>> {
        fs::read(root.part_path(&self.saved.folder, part))
    }

    /// Has a root that an earlier run saved count as not saved.
    pub fn discard(&self, root: &RootKey) -> io::Result<()> {
        fs::remove_file(root.summary_path(&self.saved.folder))?;
        // The root may no longer be encrypted when it is saved again.
        let key = root.part_path(&self.saved.folder, Part::Key);
        if key.exists() { fs::remove_file(key) } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<Saved> {
        self.saved.manifest.finished = Some(now());
        self.write_manifest()?;
        Ok(self.saved)
    }

    fn write_manifest(&self) -> io::Result<()> {
        replace(&self.saved.folder.join(MANIFEST), |out| Ok(serde_json::to_writer(out, &self.saved.manifest)?))
            .map(drop)
    }
}

impl SavingRoot<'_> {
    pub fn write(&mut self, part: Part, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let size = replace(&self.key.part_path(self.folder, part), |out| {
            let Some(secret) = self.secret.as_ref().filter(|_| part.is_encrypted_with_key()) else { return fill(out) };
            let mut content = Vec::new();
            fill(&mut content)?;
            out.write_all(&part.encrypt(secret, &content)?)
        })?;
        self.parts.insert(part, size);
        Ok(())
    }

    /// Has the parts that are written from now on encrypted with `secret`, which `wrapped` holds.
    pub fn encrypt(&mut self, secret: SecretKey, wrapped: &WrappedKey) -> io::Result<()> {
        self.secret = Some(secret);
        self.write(Part::Key, |out| Ok(serde_json::to_writer(out, wrapped)?))
    }

    /// Until this, the root counts as not saved.
    pub fn commit(self, summary: &Summary) -> io::Result<()> {
        let record = Record { parts: self.parts, summary };
        replace(&self.key.summary_path(self.folder), |out| Ok(serde_json::to_writer(out, &record)?)).map(drop)
    }
}

/// What `earlier` has that the sweep in hand does not.
fn mismatch(earlier: &Saved, manifest: &Manifest, settings: &str) -> Option<&'static str> {
    let before = &earlier.manifest;
    [
        (before.kind != manifest.kind, "another command"),
        (before.shard != manifest.shard, "another --shard"),
        (before.baseline != manifest.baseline, "another --baseline"),
        (before.policies != manifest.policies, "other policies"),
        (before.roots != manifest.roots, "other roots"),
        (earlier.settings().is_some_and(|before| before != settings), "other flags, variables or ignore rules"),
    ]
    .into_iter()
    .find_map(|(differs, what)| differs.then_some(what))
}

/// Makes `folder` private and locks it, unless it holds something other than a sweep.
fn claim(folder: &Path) -> io::Result<File> {
    let is_foreign = |entry: fs::DirEntry| {
        entry.file_name() != LOCK && !entry.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes())
    };
    if !Saved::is_in(folder) && fs::read_dir(folder).into_iter().flatten().flatten().any(is_foreign) {
        return Err(io::Error::other("it is neither empty nor a saved sweep"));
    }
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    make_private_folder(folder)?;
    let lock = File::options().create(true).append(true).mode(0o600).open(folder.join(LOCK))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another tfwave is saving a sweep there")),
        // Some network file systems have no locks, which is no reason to refuse.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(lock),
    }
}

fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Puts a whole file at `path` in one step, readable by its owner alone, and gives its size.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<u64> {
    let write = || {
        let mut file = tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(path.parent().unwrap_or(path))?;
        let mut out = BufWriter::with_capacity(64 << 10, file.as_file_mut());
        fill(&mut out)?;
        let size = out.into_inner()?.stream_position()?;
        file.persist(path)?;
        Ok(size)
    };
    write().map_err(|error: io::Error| io::Error::other(format!("{error}, in {}", path.display())))
}
