//! Finding a root's keys apart from planning it.

use std::time::Duration;

use tfwave_backends::{Encryption, RootStates};
use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::{Cohort, Loader, Root};
use tfwave_terragrunt::UnitRun;

use super::upstream::UnitOutputs;

/// Loads `root` as for a plan, but runs no hook, and gives `work` its settings for encryption. Those may be empty.
pub fn with_encryption<T>(
    loader: &Loader<'_>,
    root: &Root,
    time_limit: Option<Duration>,
    work: impl FnOnce(RootStates<'_>, &Encryption) -> T,
) -> Result<T, Vec<Diagnostic>> {
    let store = loader.store();
    let dependencies = UnitOutputs::as_stored(store, time_limit);
    let arenas = loader.repository().arenas();
    let loaded = loader.load(&Cohort::new(&arenas), root, Some(&dependencies))?;
    let unit = UnitRun::of(&loaded);
    let env = unit.as_ref().map_or(&root.env, |unit| &unit.root.env);
    let encryption = loaded.encryption.clone().unwrap_or_default();
    Ok(work(store.root(loaded.folder, env).with_encryption(Some(&encryption)), &encryption))
}
