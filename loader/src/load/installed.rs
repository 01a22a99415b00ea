//! The modules that `terraform init` has put in a root's `.terraform` folder.

use std::path::{Path, PathBuf};

use hashbrown::HashMap;
use serde::Deserialize;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use crate::disk::Disk;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(default)]
    version: String,
    dir: PathBuf,
}

/// By key: the names of the calls that lead to a module, joined with dots.
#[derive(Default)]
pub(super) struct Installed(HashMap<String, Record>);

impl Installed {
    /// A manifest that is missing or damaged lists nothing, and the modules are fetched instead.
    pub fn read(disk: &Disk, data_folder: &Path) -> Self {
        let text = disk.read_text(&data_folder.join("modules/modules.json"), "modules.json").unwrap_or_default();
        let records = serde_json::from_str(&text).map_or(Vec::new(), |manifest: Manifest| manifest.modules);
        Self(records.into_iter().map(|record| (record.key.clone(), record)).collect())
    }

    /// The module's folder from the root, if what was installed is still what the call asks for.
    pub fn folder(&self, key: &str, source: &Source, constraints: &Constraints) -> Option<&Path> {
        let record = self.0.get(key)?;
        let is_current = Source::parse(&record.source).is_ok_and(|installed| installed == *source)
            && (!source.is_registry() || record.version.parse().is_ok_and(|version| constraints.allows(&version)));
        is_current.then_some(&record.dir)
    }

    /// The version of a registry's module.
    pub fn release(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|record| &*record.version).filter(|version| !version.is_empty())
    }
}
