//! The text of a set of policies, which is read once and saved with the plans that it was run on.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tfwave_core::diagnostic::Code;
use walkdir::WalkDir;

use crate::digest::digest;
use crate::error::Error;

#[derive(Serialize, Deserialize)]
pub struct PolicyFiles {
    /// By their paths from the current folder.
    pub(super) texts: BTreeMap<String, String>,
    /// For each root.
    pub(super) time_limit: Duration,
}

impl PolicyFiles {
    /// Reads each `.rego` file at or below `paths`, which start at `current_folder`.
    pub fn read(current_folder: &Path, paths: &[PathBuf], time_limit: Duration) -> Result<Self, Error> {
        let name_of = |path: &Path| {
            let relative = pathdiff::diff_paths(path, current_folder).filter(|it| !it.as_os_str().is_empty());
            relative.as_deref().unwrap_or(path).display().to_string()
        };
        let unreadable = |path: &Path, error: std::io::Error| {
            Error::refused(Code::InvalidPolicy, format!("{} cannot be read: {error}.", name_of(path)))
        };
        let mut texts = BTreeMap::new();
        for top in paths.iter().map(|path| current_folder.join(path)) {
            let mut has_policy = false;
            for entry in WalkDir::new(&top).follow_links(true) {
                let entry = entry.map_err(|error| {
                    let path = error.path().unwrap_or(&top).to_owned();
                    unreadable(&path, error.into_io_error().unwrap_or(std::io::Error::other("its links form a loop")))
                })?;
                if entry.file_type().is_file() && entry.path().extension().is_some_and(|ending| ending == "rego") {
                    let text = fs::read_to_string(entry.path()).map_err(|error| unreadable(entry.path(), error))?;
                    texts.insert(name_of(entry.path()), text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
                    has_policy = true;
                }
            }
            if !has_policy {
                return Err(Error::refused(Code::NoPolicyRules, format!("{} holds no .rego file.", name_of(&top))));
            }
        }
        Ok(Self { texts, time_limit })
    }

    pub fn digest(&self) -> String {
        digest(self.texts.values())
    }
}
