//! Working folders for the providers of Terragrunt units. One is filled only for a provider that opens files.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tempfile::TempDir;
use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::Stage;
use tfwave_providers::opens_files;

/// Dropping it removes them.
#[derive(Default)]
pub struct Stages {
    folder: OnceLock<io::Result<TempDir>>,
    count: AtomicUsize,
}

/// A place for one unit's working folder.
pub struct Staged {
    stage: Stage,
    top: PathBuf,
    written: OnceLock<io::Result<()>>,
}

impl Stages {
    pub fn reserve(&self, stage: Stage) -> Result<Staged, Box<Diagnostic>> {
        let make =
            || tempfile::Builder::new().prefix("tfwave-units").permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = self.folder.get_or_init(make).as_ref();
        let folder = folder.map_err(|error| Diagnostic::error("No temporary folder", failure(error)))?;
        Ok(Staged {
            stage,
            top: folder.path().join(self.count.fetch_add(1, Relaxed).to_string()),
            written: OnceLock::new(),
        })
    }
}

impl Staged {
    pub fn folder(&self) -> PathBuf {
        self.stage.folder_in(&self.top)
    }

    /// Makes the folder fit for the provider `source` to start in.
    pub fn prepare_for(&self, source: &str) -> Result<(), String> {
        if !opens_files(source) {
            return std::fs::create_dir_all(self.folder()).map_err(|error| failure(&error));
        }
        self.fill()
    }

    pub fn fill(&self) -> Result<(), String> {
        self.written.get_or_init(|| self.stage.write(&self.top)).as_ref().copied().map_err(failure)
    }
}

fn failure(error: &io::Error) -> String {
    format!("A working folder for the unit's providers cannot be made: {error}.")
}
