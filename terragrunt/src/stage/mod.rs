//! Putting a unit's files on disk, where Terragrunt would, for the providers, provisioners and hooks that open them.
//!
//! The copies are taken away again afterwards, so that none can go stale and no generated secret stays behind. What
//! was made or written over in the meantime lasts.

mod copy_rules;
mod ledger;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use path_clean::PathClean;
use walkdir::WalkDir;

pub(crate) use copy_rules::CopyRules;
use ledger::Copied;
pub(crate) use ledger::{Ledger, is_in_manifest};

/// By this file Terragrunt knows that its own copy of the source is up to date.
const SOURCE_VERSION: &str = ".terragrunt-source-version";

/// What it takes to fill one folder. Dropping it takes the copies away.
pub struct Stage {
    pub(crate) top: PathBuf,
    /// The ledger lies beside this path. It is `top`, unless that is outside Terragrunt's cache.
    pub(crate) anchor: PathBuf,
    /// Where programs run: `top`, or a folder in it.
    pub(crate) folder: PathBuf,
    /// Later ones win.
    pub(crate) sources: Vec<StagedSource>,
    /// By the path from `top`. One with no text is removed.
    pub(crate) generated: Vec<(PathBuf, Option<String>)>,
    /// Whether the changes that hooks made to the copies are still wanted.
    pub(crate) is_for_hooks: bool,
    /// The unit's own folder, if a stack would generate it.
    pub(crate) unit: Option<Box<Stage>>,
    /// The folder, with a shared lock on it for as long as the copies are in use.
    pub(crate) lease: OnceLock<Result<File, String>>,
}

pub(crate) struct StagedSource {
    pub folder: PathBuf,
    /// The path from the top that it is copied to.
    pub to: PathBuf,
    pub rules: Option<CopyRules<Vec<String>>>,
    pub skips_copies: bool,
}

enum Content<'s> {
    File(PathBuf),
    Text(&'s str),
}

impl Stage {
    /// One that copies all of `template` to `folder`.
    pub(crate) fn of_template(template: &Path, folder: &Path) -> Self {
        Self {
            top: folder.to_owned(),
            anchor: folder.join(super::CACHE_FOLDER).join("unit"),
            folder: folder.to_owned(),
            sources: vec![StagedSource {
                folder: template.to_owned(),
                to: PathBuf::new(),
                rules: None,
                skips_copies: false,
            }],
            generated: Vec::new(),
            is_for_hooks: false,
            unit: None,
            lease: OnceLock::new(),
        }
    }

    /// Whether [`Self::fill`] may put a file or folder at the absolute `path`.
    pub fn would_put(&self, path: &Path) -> bool {
        let path = path.clean();
        let is_own = path.strip_prefix(&self.top).is_ok_and(|name| {
            let has =
                |source: &StagedSource| name.strip_prefix(&source.to).is_ok_and(|it| source.folder.join(it).exists());
            self.sources.iter().any(has) || self.generated.iter().any(|(generated, _)| generated.starts_with(name))
        });
        // A relative path that starts with `..` may lead back in.
        is_own || self.folder.parent() == Some(&path) || self.unit.as_ref().is_some_and(|unit| unit.would_put(&path))
    }

    /// Puts the files in place, unless it has. A copy that was written over is left, until its original changes.
    pub fn fill(&self) -> Result<(), String> {
        self.fill_once(false)
    }

    /// Like [`Self::fill`], but it first undoes what hooks did to the copies, unless another run is using them.
    pub(crate) fn fill_afresh(&self) -> Result<(), String> {
        self.fill_once(true)
    }

    /// Copies what has changed in the sources since [`Self::fill`].
    pub(crate) fn refill(&self) -> Result<(), String> {
        self.in_turn(|ledger| self.write(ledger, false)).map_err(|error| self.failure(&error))
    }

    pub(crate) fn mark_prepared(&self) -> Result<(), String> {
        let mark = |ledger: &mut Ledger| {
            ledger.is_prepared = true;
            Ok(())
        };
        self.in_turn(mark).map_err(|error| self.failure(&error))
    }

    fn fill_once(&self, is_afresh: bool) -> Result<(), String> {
        if let Some(unit) = &self.unit {
            unit.fill()?;
        }
        let fill = |ledger: &mut Ledger| {
            let lease = File::open(&self.top)?;
            let is_afresh = (is_afresh || ledger.is_prepared && !self.is_for_hooks) && lease.try_lock().is_ok();
            lease.lock_shared()?;
            ledger.is_prepared &= !is_afresh;
            self.write(ledger, is_afresh).map(|()| lease)
        };
        let lease = self.lease.get_or_init(|| {
            fs::create_dir_all(&self.folder).and_then(|()| self.in_turn(fill)).map_err(|error| self.failure(&error))
        });
        lease.as_ref().map(drop).map_err(String::clone)
    }

    /// The workspaces of a unit share its folder, and so may other runs.
    fn in_turn<T>(&self, work: impl FnOnce(&mut Ledger) -> io::Result<T>) -> io::Result<T> {
        let shelf = self.anchor.parent().unwrap_or(&self.anchor);
        fs::create_dir_all(shelf)?;
        let turn = File::open(shelf)?;
        turn.lock()?;
        let mut ledger = Ledger::of(&self.anchor);
        let result = work(&mut ledger);
        ledger.save(&self.anchor).and(result)
    }

    fn write(&self, ledger: &mut Ledger, is_afresh: bool) -> io::Result<()> {
        let contents = self.contents()?;
        if self.anchor == self.top {
            self.remove_stale(ledger, &contents)?;
        }
        for (name, content) in &contents {
            let path = self.top.join(name);
            let key = name.to_string_lossy().into_owned();
            let digest = match content {
                Content::File(original) => ledger::digest(&fs::read(original)?),
                Content::Text(text) => ledger::digest(text.as_bytes()),
            };
            let earlier = ledger.copies.get(&key).copied();
            let present = ledger::digest_of(&path);
            if !is_afresh && earlier.is_some_and(|it| it.digest == digest) && (present.is_some() || ledger.is_prepared)
            {
                continue;
            }
            let is_new = present.is_none() || earlier.is_some_and(|it| it.is_new);
            if present != Some(digest) {
                if !is_new {
                    ledger::remove(&self.top.join(SOURCE_VERSION))?;
                }
                put(content, &path)?;
            }
            ledger.copies.insert(key, Copied { digest, is_new });
        }
        Ok(())
    }

    /// Removes the copies, whether tfwave's or Terragrunt's, of files that the unit no longer has.
    fn remove_stale(&self, ledger: &mut Ledger, contents: &BTreeMap<PathBuf, Content<'_>>) -> io::Result<()> {
        let is_removed = |name: &Path| self.generated.iter().any(|(other, text)| other == name && text.is_none());
        let entries = WalkDir::new(&self.top).min_depth(1).into_iter().filter_entry(|entry| {
            !entry.file_name().to_str().is_some_and(|it| it == ".git" || it.starts_with(".terra"))
        });
        for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
            let name = entry.path().strip_prefix(&self.top).map_err(io::Error::other)?;
            if !contents.contains_key(name) && !is_state(name) && (is_removed(name) || !ledger.is_made(&self.top, name))
            {
                ledger::remove(entry.path())?;
                ledger::remove(&self.top.join(SOURCE_VERSION))?;
            }
        }
        ledger.copies.retain(|name, _| contents.contains_key(Path::new(name)));
        Ok(())
    }

    /// By the path from the top.
    fn contents(&self) -> io::Result<BTreeMap<PathBuf, Content<'_>>> {
        let mut contents = BTreeMap::new();
        for StagedSource { folder, to, rules, skips_copies } in &self.sources {
            let is_copied = |entry: &walkdir::DirEntry| {
                let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                entry.path() != self.top
                    && !name.ends_with(super::CACHE_FOLDER)
                    && !is_state(name)
                    && rules.as_ref().is_none_or(|rules| rules.admit(name))
                    && !(*skips_copies && entry.file_type().is_file() && ledger::is_in_manifest(entry.path()))
            };
            let entries = WalkDir::new(folder).follow_links(true).min_depth(1).into_iter().filter_entry(is_copied);
            for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
                let name = to.join(entry.path().strip_prefix(folder).map_err(io::Error::other)?);
                contents.insert(name, Content::File(entry.into_path()));
            }
        }
        for (name, text) in &self.generated {
            match text {
                Some(text) => contents.insert(name.clone(), Content::Text(text)),
                None => contents.remove(name),
            };
        }
        Ok(contents)
    }

    /// Takes away the copies that are as they were, and the folders that this leaves empty.
    fn clear(&self, ledger: &mut Ledger) {
        ledger.copies.retain(|name, copied| {
            let path = self.top.join(name);
            let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            let is_unchanged = ledger::digest_of(&path) == Some(copied.digest);
            if is_inside && is_unchanged && copied.is_new && fs::remove_file(&path).is_ok() {
                // A provider that is kept for another root may still stand in the working folder.
                let mut folders = path.ancestors().skip(1).take_while(|folder| !self.folder.starts_with(folder));
                _ = folders.try_for_each(fs::remove_dir);
            }
            !is_unchanged
        });
    }

    fn failure(&self, error: &io::Error) -> String {
        let folder = self.folder.display();
        format!("The unit's working folder, {folder}, cannot be filled: {error}. TG_DOWNLOAD_DIR can put it elsewhere.")
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let Some(Ok(lease)) = self.lease.get() else { return };
        // The last to leave clears up. If that fails, the ledger lets a later run do it.
        _ = self.in_turn(|ledger| {
            lease.unlock()?;
            if lease.try_lock().is_ok() {
                self.clear(ledger);
                lease.unlock()?;
            }
            Ok(())
        });
    }
}

/// A local state is read and written where it lies, so it is never copied, replaced or removed.
fn is_state(name: &Path) -> bool {
    name.iter().any(|part| part.to_string_lossy().contains(".tfstate"))
}

fn put(content: &Content<'_>, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    ledger::remove(path)?;
    match content {
        Content::Text(text) => fs::write(path, text),
        Content::File(original) => {
            fs::copy(original, path)?;
            // With the same time, it is quickly seen to be a mere copy.
            File::open(path)?.set_modified(fs::metadata(original)?.modified()?)
        }
    }
}
