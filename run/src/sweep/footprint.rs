//! What a root's result rests on in the repository, so that `--resume` keeps no result from before an edit.

use serde::{Deserialize, Serialize};
use tfwave_backends::SecretKey;
use tfwave_core::apply::Pattern;
use tfwave_core::arena::Arenas;
use tfwave_loader::{Cohort, Loaded, Root};

use super::{Sweep, with_encryption};
use crate::basis::{FileLog, FilesRead, digest_modules};
use crate::digest::digest;

#[derive(Serialize, Deserialize)]
pub struct Footprint {
    configuration: String,
    files: FilesRead,
}

impl Footprint {
    /// `configuration` is from [`digest_configuration`].
    pub(super) fn new(configuration: &str, log: &FileLog) -> Self {
        Self { configuration: configuration.to_owned(), files: log.so_far() }
    }
}

/// Of the modules, the variables, the backend, the lock file and the root's own environment.
pub(super) fn digest_configuration(root: &Root, loaded: &Loaded<'_>) -> String {
    let variables: Vec<_> = loaded.variables.rows.iter().map(|given| given.map(|it| Pattern::of(it.value))).collect();
    let backend = loaded.backend.map(|(name, config)| (name, Pattern::of(config)));
    let settings = serde_json::to_vec(&(digest_modules(loaded.tree), variables, backend, &root.env));
    digest([settings.unwrap_or_default(), loaded.files.read(".terraform.lock.hcl").unwrap_or_default()])
}

impl Sweep<'_> {
    /// The key in `envelope`, if the settings that `root` now has can open it.
    pub fn open_file_key(&self, root: &Root, envelope: &str) -> Option<SecretKey> {
        let opened = with_encryption(&self.loader, root, self.root_time, |states, encryption| {
            let methods = Some(encryption.for_saved_plan()).filter(|methods| !methods.is_empty())?;
            states.open_file_key(&methods, envelope.as_bytes()).ok()
        });
        opened.ok()?
    }

    /// Whether `root` loads as it did for the result that left `footprint`.
    pub fn is_unedited(&self, root: &Root, footprint: &Footprint) -> bool {
        let dependencies = self.stored_outputs();
        let arenas = Arenas::new(*self.arenas.limits());
        self.loader.load(&Cohort::new(&arenas), root, Some(&dependencies)).is_ok_and(|loaded| {
            digest_configuration(root, &loaded) == footprint.configuration
                && footprint.files.first_changed(loaded.files).is_none()
        })
    }
}
