//! The process's surroundings, read once.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// The current folder and the environment variables. Nothing else in this crate or the loader reads them.
#[derive(Clone, Default)]
pub struct Environment {
    /// Absolute.
    pub current_folder: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Environment {
    pub fn of_process() -> io::Result<Self> {
        let text = |raw: OsString| raw.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        Ok(Self { current_folder: std::env::current_dir()?, variables })
    }

    /// A variable that is set and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variables whose names start with `prefix`, without it.
    pub fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.variables.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }

    pub fn home(&self) -> Option<&str> {
        self.get("HOME")
    }

    /// `TFWAVE_CACHE_DIR`, or else `tfwave` in the user's cache folder. It may not exist yet.
    pub fn cache_folder(&self) -> Option<PathBuf> {
        let in_home = if cfg!(target_os = "macos") { "Library/Caches/tfwave" } else { ".cache/tfwave" };
        (self.get("TFWAVE_CACHE_DIR").map(|folder| self.current_folder.join(folder)))
            .or_else(|| Some(Path::new(self.get("XDG_CACHE_HOME")?).join("tfwave")))
            .or_else(|| Some(Path::new(self.home()?).join(in_home)))
    }
}
