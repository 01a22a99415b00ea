//! Telling whether a root is Terraform's or OpenTofu's, when nobody has said.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tfwave_core::ir::{Dialect, ModuleTree};
use tfwave_fetch::{Environment, Memo, Tool};

use super::Root;
use crate::disk::{Disk, Folder, LOCK_FILE};

/// The files in which version managers keep each tool's release. The nearest counts, and of two the first.
pub const VERSION_FILES: [(&str, Dialect); 2] =
    [(".opentofu-version", Dialect::Tofu), (".terraform-version", Dialect::Terraform)];

/// Only OpenTofu reads it.
pub(crate) const ENCRYPTION_VARIABLE: &str = "TF_ENCRYPTION";

/// Whose settings the modules and providers of a root in `dialect` are fetched with.
pub(crate) fn tool(dialect: Dialect) -> Tool {
    match dialect {
        Dialect::Terraform => Tool::Terraform,
        Dialect::Tofu => Tool::Tofu,
    }
}

/// Whose version file is nearest to each folder.
#[derive(Default)]
pub(crate) struct VersionFiles(Memo<PathBuf, Option<Dialect>>);

impl VersionFiles {
    /// Looks no higher than the top of the git work tree.
    fn nearest(&self, disk: &Disk, folder: &Path, has: &dyn Fn(&str) -> bool) -> Option<Dialect> {
        if let Some(&(_, dialect)) = VERSION_FILES.iter().find(|(name, _)| has(name)) {
            return Some(dialect);
        }
        let parent = folder.parent().filter(|_| !has(".git"))?;
        self.0.get(parent, || self.nearest(disk, parent, &|name| disk.exists(&parent.join(name))))
    }
}

/// What speaks for an engine, besides a root's own files.
#[derive(Clone)]
pub struct Hints {
    /// From its state, or from a block that only OpenTofu has.
    learnt: OnceLock<Dialect>,
    version_file: Option<Dialect>,
    /// Whether the process has [`ENCRYPTION_VARIABLE`].
    is_given_encryption: bool,
}

impl Hints {
    pub(crate) fn new(version_files: &VersionFiles, disk: &Disk, environment: &Environment, folder: &Folder) -> Self {
        Self {
            learnt: OnceLock::new(),
            is_given_encryption: environment.get(ENCRYPTION_VARIABLE).is_some(),
            version_file: version_files.nearest(disk, &folder.path, &|name| folder.has(name)),
        }
    }
}

impl Root {
    /// `listing` is that of the root's module.
    pub fn dialect(&self, listing: &Folder) -> Dialect {
        (self.settings.engine)
            .or_else(|| Some(listing.dialect()).filter(|&dialect| dialect == Dialect::Tofu))
            .or_else(|| writer_of_lock_file(&self.listing).or_else(|| writer_of_lock_file(listing)))
            .or(self.hints.learnt.get().copied())
            .or(self.hints.version_file)
            .or_else(|| self.is_given_encryption().then_some(Dialect::Tofu))
            .unwrap_or_default()
    }

    fn is_given_encryption(&self) -> bool {
        self.hints.is_given_encryption || self.env.iter().any(|(name, _)| name == ENCRYPTION_VARIABLE)
    }

    /// Takes the root for OpenTofu's from now on if it `has_sign` of that, and nothing says otherwise. Returns whether
    /// that is a change.
    pub(crate) fn learn_is_tofus(&self, listing: &Folder, has_sign: impl FnOnce() -> bool) -> bool {
        if self.dialect(listing) == Dialect::Tofu || !has_sign() {
            return false;
        }
        _ = self.hints.learnt.set(Dialect::Tofu);
        self.dialect(listing) == Dialect::Tofu
    }

    /// Takes note of the `providers` that the root's state names. Returns whether they are the first sign that it is
    /// OpenTofu's, in which case it must be loaded again: it was loaded as `tree`.
    pub fn learn_engine<'p>(&self, tree: &ModuleTree<'_>, mut providers: impl Iterator<Item = &'p str>) -> bool {
        // Terraform uses OpenTofu's registry only for a provider whose address says so.
        let is_tofus =
            |source: &str| source.starts_with(Dialect::Tofu.registry()) && tree.provider_of_stored(source) != source;
        tree.dialect() == Dialect::Terraform
            && self.settings.engine.is_none()
            && providers.any(is_tofus)
            && writer_of_lock_file(&self.listing).is_none()
            && self.hints.learnt.set(Dialect::Tofu).is_ok()
    }
}

/// Either tool can lock a provider from the other's registry, so where the hosts do not agree the heading decides.
fn writer_of_lock_file(folder: &Folder) -> Option<Dialect> {
    let text = folder.has(LOCK_FILE).then(|| folder.read_text(LOCK_FILE))?.ok()?;
    let has_entry = |dialect: Dialect| text.contains(&format!("\"{}/", dialect.registry()));
    match (has_entry(Dialect::Terraform), has_entry(Dialect::Tofu)) {
        (true, false) if !text.contains("\"tofu init\"") => Some(Dialect::Terraform),
        (false, true) => Some(Dialect::Tofu),
        _ if text.contains("\"tofu init\"") => Some(Dialect::Tofu),
        _ if text.contains("\"terraform init\"") => Some(Dialect::Terraform),
        (_, has_tofus) => has_tofus.then_some(Dialect::Tofu),
    }
}
