//! The disk as it is, or as it was at another revision.
//!
//! Everything that decides what a root means is read through a [`Disk`]. An earlier revision has the same paths as the
//! working tree, and shares with it every file that has not changed, whether or not git tracks it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use hashbrown::HashSet;

use super::{Entry, Kind, Links};

/// The default is the disk as it is.
#[derive(Clone, Debug, Default)]
pub struct Disk(Option<Arc<Earlier>>);

#[derive(Debug)]
struct Earlier {
    places: Arc<Places>,
    links: Links,
}

/// Where an earlier revision's files are to be found.
#[derive(Debug, Default)]
pub(super) struct Places {
    changed: HashSet<PathBuf>,
    /// The folders that lead to them.
    above: HashSet<PathBuf>,
    /// The top of each work tree, and that of the copy of its changed files. An inner one comes first.
    copies: Vec<(PathBuf, PathBuf)>,
}

impl Places {
    fn in_copy(&self, path: &Path) -> Option<PathBuf> {
        self.copies.iter().find_map(|(top, copy)| Some(copy.join(path.strip_prefix(top).ok()?)))
    }

    /// Where to look for what was at `path`, in which only the last name may be a link.
    pub fn of<'p>(&self, path: &'p Path) -> Cow<'p, Path> {
        let is_replaced = path.ancestors().any(|above| self.changed.contains(above));
        let is_gone = || self.above.contains(path) && path.symlink_metadata().is_err();
        let copy = if is_replaced || is_gone() { self.in_copy(path) } else { None };
        copy.map_or(Cow::Borrowed(path), Cow::Owned)
    }
}

impl Disk {
    /// The disk before the files at the `changed` paths were added, edited or deleted. Each of `copies` is the top of a
    /// work tree, and a folder that has those of its changed files that it had before.
    pub fn before(changed: impl IntoIterator<Item = PathBuf>, mut copies: Vec<(PathBuf, PathBuf)>) -> Self {
        let changed: HashSet<_> = changed.into_iter().collect();
        let above = changed.iter().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
        copies.sort_by(|a, b| b.cmp(a));
        let places = Arc::new(Places { changed, above, copies });
        Self(Some(Arc::new(Earlier { links: Links::in_places(Some(Arc::clone(&places))), places })))
    }

    /// Follows links as they are on this disk.
    pub(crate) fn links(&self) -> Links {
        Links::in_places(self.0.as_ref().map(|earlier| Arc::clone(&earlier.places)))
    }

    /// Where to open the absolute `path`.
    pub fn locate<'p>(&self, path: &'p Path) -> io::Result<Cow<'p, Path>> {
        let Some(earlier) = &self.0 else { return Ok(Cow::Borrowed(path)) };
        Ok(Cow::Owned(earlier.places.of(&earlier.links.real(path)?).into_owned()))
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.locate(path).is_ok_and(|path| path.exists())
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.locate(path).is_ok_and(|path| path.is_file())
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.locate(path).is_ok_and(|path| path.is_dir())
    }

    /// Like [`Self::exists`], but true of a link that leads nowhere.
    pub fn has_entry(&self, path: &Path) -> bool {
        match (&self.0, path.parent().zip(path.file_name())) {
            (Some(earlier), Some((folder, name))) => (earlier.links.real(folder))
                .is_ok_and(|folder| earlier.places.of(&folder.join(name)).symlink_metadata().is_ok()),
            _ => path.symlink_metadata().is_ok(),
        }
    }

    /// The `path` of something that exists, without links.
    pub fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.0.as_ref().map_or_else(|| path.canonicalize(), |earlier| earlier.links.real(path))
    }

    /// Sorted by name.
    pub(super) fn entries(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let Some(Earlier { places, links }) = self.0.as_deref() else { return entries_in(folder) };
        let folder = links.real(folder)?;
        let place = places.of(&folder);
        let mut entries = entries_in(&place)?;
        if *place != *folder || !places.above.contains(&folder) {
            return Ok(entries);
        }
        entries.retain(|entry| !places.changed.contains(&folder.join(&entry.name)));
        let earlier = places.in_copy(&folder).and_then(|copy| entries_in(&copy).ok()).unwrap_or_default();
        let kinds: BTreeMap<_, _> = entries.into_iter().chain(earlier).map(|entry| (entry.name, entry.kind)).collect();
        Ok(kinds.into_iter().map(|(name, kind)| Entry { name, kind }).collect())
    }

    /// What lies at most `max_depth` levels under `folder`, in order, each by its path from there. It follows links,
    /// and passes over what cannot be listed, and each name that is not `wanted`.
    pub fn walk(&self, folder: &Path, max_depth: usize, wanted: impl Fn(&OsStr) -> bool) -> Vec<(PathBuf, Kind)> {
        let mut walk = Walk { disk: self, top: folder, wanted: &wanted, found: Vec::new() };
        walk.visit(Path::new(""), max_depth);
        walk.found
    }
}

struct Walk<'w> {
    disk: &'w Disk,
    top: &'w Path,
    wanted: &'w dyn Fn(&OsStr) -> bool,
    found: Vec<(PathBuf, Kind)>,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Path, depth: usize) {
        let entries =
            if depth == 0 { Vec::new() } else { self.disk.entries(&self.top.join(folder)).unwrap_or_default() };
        let wanted = self.wanted;
        for Entry { name, kind } in entries.into_iter().filter(|entry| wanted(&entry.name)) {
            let name = folder.join(name);
            match kind {
                Kind::Link => self.follow(folder, name, depth),
                Kind::Folder => self.enter(name, depth),
                Kind::File | Kind::Other => self.found.push((name, kind)),
            }
        }
    }

    fn enter(&mut self, name: PathBuf, depth: usize) {
        self.found.push((name.clone(), Kind::Folder));
        self.visit(&name, depth - 1);
    }

    /// `name` is a link in `folder`. One that leads back to a folder that is being walked is passed over.
    fn follow(&mut self, folder: &Path, name: PathBuf, depth: usize) {
        let path = self.top.join(&name);
        if self.disk.is_file(&path) {
            return self.found.push((name, Kind::File));
        }
        let Ok(target) = self.disk.canonical(&path) else { return };
        let is_target = |above: &Path| self.disk.canonical(&self.top.join(above)).is_ok_and(|real| real == target);
        if self.disk.is_folder(&path) && !folder.ancestors().any(is_target) {
            self.enter(name, depth);
        }
    }
}

fn entries_in(folder: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Other,
        };
        entries.push(Entry { name: entry.file_name(), kind });
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}
