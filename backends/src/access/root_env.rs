//! The folder and environment in which Terraform would run for one root.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use tfwave_fetch::Environment;
use tfwave_fetch::http::{Deadline, Transport};

use crate::error::Error;

#[derive(Clone)]
pub(crate) struct RootEnv {
    environment: Arc<Environment>,
    pub folder: PathBuf,
    /// The root's own variables. Of equal names, the last wins.
    pub overrides: Vec<(String, String)>,
    /// When requests must be over.
    pub deadline: Option<Deadline>,
    /// Set once a server has turned down the credentials that were kept.
    pub wants_fresh_credentials: bool,
    /// Set when a relative path is followed, as what came of it then holds for this folder alone.
    folder_used: Arc<AtomicBool>,
}

impl RootEnv {
    pub fn new(environment: &Arc<Environment>, folder: &Path, overrides: &[(String, String)]) -> Self {
        Self {
            environment: Arc::clone(environment),
            folder: folder.to_owned(),
            overrides: overrides.to_vec(),
            deadline: None,
            wants_fresh_credentials: false,
            folder_used: Arc::default(),
        }
    }

    /// The environment for keeping what no variable can change, so that roots share it whatever their own variables.
    pub fn without_overrides(&self) -> Self {
        Self { overrides: Vec::new(), ..self.clone() }
    }

    /// The first of the space-separated variables `names` that is set and not empty.
    pub fn var(&self, names: &str) -> Option<String> {
        let value = |name| match self.overrides.iter().rfind(|(own, _)| own == name) {
            Some((_, value)) => Some(value.as_str()).filter(|value| !value.is_empty()),
            None => self.environment.get(name),
        };
        names.split_whitespace().find_map(value).map(str::to_owned)
    }

    /// The settings for HTTP that hold unless a backend has its own.
    pub fn transport(&self) -> Transport {
        Transport::of(|name| self.var(name))
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.var(name).is_some_and(|value| value.eq_ignore_ascii_case("true") || value == "1")
    }

    /// Every variable. Of equal names, the last wins.
    pub fn vars(&self) -> impl Iterator<Item = (&String, &String)> {
        self.environment.variables.iter().chain(self.overrides.iter().map(|(name, value)| (name, value)))
    }

    pub fn path(&self, path: &str) -> PathBuf {
        if let Some((home, rest)) = self.var("HOME").zip(path.strip_prefix("~/")) {
            return Path::new(&home).join(rest);
        }
        if Path::new(path).is_relative() {
            self.use_folder();
        }
        self.folder.join(path)
    }

    /// The text of the file that `setting` names.
    pub fn read(&self, setting: &str, path: &str) -> Result<String, Error> {
        fs::read_to_string(self.path(path)).map_err(|error| unreadable(setting, &error))
    }

    pub fn read_bytes(&self, setting: &str, path: &str) -> Result<Vec<u8>, Error> {
        fs::read(self.path(path)).map_err(|error| unreadable(setting, &error))
    }

    pub fn use_folder(&self) {
        self.folder_used.store(true, Ordering::Relaxed);
    }

    /// The result of `work`, and whether it used the folder. Calls can be nested.
    pub fn watching_folder<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let was_used = self.folder_used.swap(false, Ordering::Relaxed);
        let result = work();
        (result, self.folder_used.fetch_or(was_used, Ordering::Relaxed))
    }
}

/// It leaves the path out, in case a secret was put in its place.
fn unreadable(setting: &str, error: &io::Error) -> Error {
    Error::credentials(format!("The file given as {setting} cannot be read: {error}."))
}
