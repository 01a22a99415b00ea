//! Resolves credentials once for each distinct configuration, and renews them.

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use reqsign_core::time::Timestamp;

use super::RootEnv;
use crate::error::Error;

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(60);

/// After a renewal fails, the old credentials are used for this long before the next try.
const RENEWAL_PAUSE: Duration = Duration::from_secs(5);

/// A source that has never worked is left alone for this long, so that it is not asked once for each root.
const FAILURE_PAUSE: Duration = Duration::from_secs(60);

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
type Answers<V> = Arc<Mutex<HashMap<Option<PathBuf>, Kept<V>>>>;

struct Kept<V> {
    answer: Result<Expiring<V>, Error>,
    /// When to ask again, if ever.
    due: Option<Timestamp>,
}

impl<K, V> Default for Keyring<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Keyring<K, V> {
    /// Other threads that want the same answer wait for it. `resolve` may ask for other settings.
    ///
    /// If a renewal fails, the old value serves while it lasts. After that the failure is one that may pass.
    pub fn get(
        &self,
        env: &RootEnv,
        settings: K,
        resolve: impl FnOnce() -> Result<Expiring<V>, Error>,
    ) -> Result<V, Error> {
        let answers = Arc::clone(self.0.lock().entry((settings, env.overrides.clone())).or_default());
        let mut answers = answers.lock();
        let here = Some(env.folder.clone());
        let place = here.clone().filter(|_| answers.contains_key(&here));
        if place.is_some() {
            env.use_folder();
        }
        let kept = answers.get_mut(&place);
        if let Some(kept) = &kept
            && !env.wants_fresh_credentials
            && kept.due.is_none_or(|due| Timestamp::now() < due)
        {
            return kept.answer.clone().map(|kept| kept.value);
        }
        let (answer, used_folder) = env.watching_folder(resolve);
        let now = Timestamp::now();
        let due = match (&answer, kept) {
            (Ok(fresh), _) => fresh.expires.map(|end| end.max(now) - MARGIN),
            (Err(error), Some(Kept { answer: Ok(old), due })) => {
                if old.expires.is_some_and(|end| end <= now) {
                    return Err(error.clone().while_renewing());
                }
                *due = old.expires.map(|end| end.min(now + RENEWAL_PAUSE));
                return Ok(old.value.clone());
            }
            (Err(error), _) if error.is_transient() => return Err(error.clone()),
            (Err(_), _) => Some(now + FAILURE_PAUSE),
        };
        answers.insert(here.filter(|_| used_folder || place.is_some()), Kept { answer: answer.clone(), due });
        answer.map(|fresh| fresh.value)
    }
}
