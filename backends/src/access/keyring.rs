//! Resolves credentials once for each distinct configuration.

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reqsign_core::time::Timestamp;

use super::Site;
use crate::error::Error;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Expiring<V> {
    pub value: V,
    pub expires: Option<Timestamp>,
}

impl<V> Expiring<V> {
    pub fn never(value: V) -> Self {
        Self { value, expires: None }
    }

    pub fn after(value: V, seconds: u32) -> Self {
        Self { value, expires: Some(Timestamp::now() + Duration::from_secs(seconds.into())) }
    }
}

/// What the settings `K` resolve to. Roots share an answer if their settings and their own variables are equal,
/// and, where finding it followed a relative path, their folders too.
pub(crate) struct Keyring<K, V>(Mutex<HashMap<(K, Variables), Answers<V>>>);

type Variables = Vec<(String, String)>;

/// By the folder for which an answer holds, or `None` if it holds anywhere.
type Answers<V> = Arc<Mutex<HashMap<Option<PathBuf>, Result<Expiring<V>, Error>>>>;

impl<K, V> Default for Keyring<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Keyring<K, V> {
    /// Failures are kept too, but for those that may pass. Other threads that want the same answer wait for it.
    pub fn get(
        &self,
        site: &Site,
        settings: K,
        resolve: impl FnOnce() -> Result<Expiring<V>, Error>,
    ) -> Result<V, Error> {
        let answers = Arc::clone(self.0.lock().entry((settings, site.overrides.clone())).or_default());
        let mut answers = answers.lock();
        let here = Some(site.folder.clone());
        match answers.get(&here).or(answers.get(&None)) {
            Some(Err(error)) => return Err(error.clone()),
            Some(Ok(kept)) if kept.expires.is_none_or(|end| Timestamp::now() + MARGIN < end) => {
                return Ok(kept.value.clone());
            }
            _ => answers.remove(&here),
        };
        site.take_folder_used();
        let answer = resolve();
        if !answer.as_ref().is_err_and(Error::is_transient) {
            answers.insert(here.filter(|_| site.take_folder_used()), answer.clone());
        }
        answer.map(|fresh| fresh.value)
    }
}
