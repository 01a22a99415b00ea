//! A repository's branches and tags.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::version::{Constraints, Version};

/// Full names, and the objects that they point at.
#[derive(Default)]
pub(crate) struct Refs(BTreeMap<String, String>);

/// Whether `text` is an object's id, or the start of one.
pub(super) fn is_id(text: &str) -> bool {
    (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn is_full_id(text: &str) -> bool {
    is_id(text) && matches!(text.len(), 40 | 64)
}

impl Refs {
    /// Reads the lines of `git ls-remote` or of `packed-refs`.
    pub(super) fn parse(text: &str) -> Self {
        let lines = text.lines().filter_map(|line| line.split_once([' ', '\t']));
        Self(lines.filter(|(id, _)| is_full_id(id)).map(|(id, name)| (name.to_owned(), id.to_owned())).collect())
    }

    /// Reads a repository on this machine with no process, unless it is laid out in a way that only git should read.
    pub(super) fn of_folder(folder: &Path) -> Option<Self> {
        let head = fs::read_to_string(folder.join("HEAD")).ok()?;
        if folder.join("reftable").exists() {
            return None;
        }
        let mut refs = Self::parse(&fs::read_to_string(folder.join("packed-refs")).unwrap_or_default());
        let mut unlisted = vec!["refs/heads".to_owned(), "refs/tags".to_owned()];
        while let Some(prefix) = unlisted.pop() {
            for entry in fs::read_dir(folder.join(&prefix)).into_iter().flatten() {
                let entry = entry.ok()?;
                let name = format!("{prefix}/{}", entry.file_name().to_str()?);
                if entry.file_type().ok()?.is_dir() {
                    unlisted.push(name);
                } else {
                    let id = fs::read_to_string(entry.path()).ok()?;
                    refs.0.insert(name, Some(id.trim()).filter(|id| is_full_id(id))?.to_owned());
                }
            }
        }
        let head = head.trim();
        let head = head.strip_prefix("ref: ").map_or(Some(head), |branch| refs.0.get(branch).map(String::as_str));
        if let Some(id) = head.filter(|id| is_full_id(id)) {
            refs.0.insert("HEAD".to_owned(), id.to_owned());
        }
        Some(refs)
    }

    /// The object that `git checkout reference` would pick in a fresh clone.
    pub(super) fn find(&self, reference: &str) -> Option<&str> {
        let branch = reference.strip_prefix("origin/").unwrap_or(reference);
        [
            reference.to_owned(),
            format!("refs/{reference}"),
            format!("refs/tags/{reference}"),
            format!("refs/heads/{branch}"),
        ]
        .into_iter()
        .find_map(|name| self.0.get(&name).map(String::as_str))
    }

    /// The newest tag that is an allowed version, and whose object `is_available`, with that object.
    pub(super) fn newest(
        &self,
        constraints: &Constraints,
        is_available: impl Fn(&str) -> bool,
    ) -> Option<(Version, &str)> {
        let releases = self.0.iter().filter_map(|(name, id)| {
            // A registry takes only tags of the form x.y.z, and so not a floating `v4`.
            let tag =
                name.strip_prefix("refs/tags/").filter(|tag| tag.split(['-', '+']).next().is_some_and(is_x_y_z))?;
            Some((tag.parse::<Version>().ok()?, id.as_str()))
        });
        constraints.newest(releases.filter(|(_, id)| is_available(id)), |(version, _)| version)
    }
}

fn is_x_y_z(numbers: &str) -> bool {
    numbers.split('.').count() == 3
}
