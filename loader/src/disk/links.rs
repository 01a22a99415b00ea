//! Following symbolic links, with one look at each folder however many roots pass through it.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, io};

use tfwave_fetch::Memo;

use super::view::Places;

/// Linux's own limit.
const MAX_LINKS: u32 = 40;

/// A folder under two names, neither of which passes through a link.
#[derive(Clone, Default)]
pub struct Location {
    /// As Terraform would name it: from the root, unless an absolute link led here.
    pub shown: PathBuf,
    pub real: PathBuf,
}

pub struct Links {
    targets: Memo<OsString, Option<PathBuf>>,
    /// The real paths of the folders that hold what was asked for. `None` for a loop.
    parents: Memo<OsString, Option<PathBuf>>,
    /// For an earlier revision.
    places: Option<Arc<Places>>,
}

impl fmt::Debug for Links {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Links").finish_non_exhaustive()
    }
}

impl Links {
    pub(super) fn in_places(places: Option<Arc<Places>>) -> Self {
        Self { targets: Memo::default(), parents: Memo::default(), places }
    }

    fn target(&self, path: &Path) -> Option<PathBuf> {
        self.targets.get(path.as_os_str(), || match &self.places {
            Some(places) => fs::read_link(places.of(path)).ok(),
            None => fs::read_link(path).ok(),
        })
    }

    /// The absolute `path` without links. What it names need not exist.
    pub fn real(&self, path: &Path) -> io::Result<PathBuf> {
        let from_top = |path| self.follow(Location::default(), path).map(|location| location.real);
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { return from_top(path) };
        let real = self.parents.get(parent.as_os_str(), || from_top(parent).ok()).map(|parent| parent.join(name));
        real.filter(|real| self.target(real).is_none()).map_or_else(|| from_top(path), Ok)
    }

    pub fn follow(&self, mut from: Location, path: &Path) -> io::Result<Location> {
        from.shown.reserve(path.as_os_str().len());
        from.real.reserve(path.as_os_str().len());
        self.step(&mut from, path, &mut 0, &mut |_| {})?;
        Ok(from)
    }

    /// Each folder, link and file that is passed on the way to the absolute `path`, by its real path.
    pub fn trail(&self, path: &Path) -> Vec<PathBuf> {
        let mut passed = Vec::new();
        // The links of a loop are a trail too.
        _ = self.step(&mut Location::default(), path, &mut 0, &mut |path| passed.push(path.to_owned()));
        passed
    }

    fn step(&self, at: &mut Location, path: &Path, links: &mut u32, pass: &mut impl FnMut(&Path)) -> io::Result<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => {
                    at.real.pop();
                    if at.shown.file_name().is_some() || at.shown.has_root() {
                        at.shown.pop();
                    } else {
                        at.shown.push("..");
                    }
                }
                _ => {
                    at.real.push(component);
                    pass(&at.real);
                    let Some(target) = self.target(&at.real) else {
                        at.shown.push(component);
                        continue;
                    };
                    *links += 1;
                    if *links > MAX_LINKS {
                        return Err(io::Error::other("its symbolic links lead round in a loop"));
                    }
                    at.real.pop();
                    self.step(at, &target, links, pass)?;
                }
            }
        }
        Ok(())
    }
}
