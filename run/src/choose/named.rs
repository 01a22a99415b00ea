//! Finding roots that are known by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfwave_core::diagnostic::Code;
use tfwave_loader::Root;

use crate::error::Error;
use crate::key::RootKey;
use crate::session::Session;

impl Session<'_> {
    /// The roots of a saved sweep, as they are now. One whose folder is no longer a root is left out.
    pub(crate) fn roots_named<'k>(
        &self,
        keys: impl IntoIterator<Item = &'k RootKey>,
    ) -> Result<BTreeMap<RootKey, Root>, Error> {
        let keys = BTreeSet::from_iter(keys);
        let mut folders: BTreeMap<&str, Vec<PathBuf>> = BTreeMap::new();
        for key in &keys {
            if !self.repository.has_folder(key.name().as_ref()) {
                let detail =
                    format!("There is no folder {}. Run this in the folder where the plan was made.", key.name());
                return Err(Error::refused(Code::RootNotFound, detail));
            }
            folders.entry(key.workspace()).or_default().push(key.name().into());
        }
        let mut roots = BTreeMap::new();
        for (workspace, folders) in folders {
            let found = self.repository.discover(&folders, Some(workspace))?;
            roots.extend(found.into_iter().map(|root| (RootKey::of(&root), root)));
        }
        roots.retain(|key, _| keys.contains(key));
        Ok(roots)
    }

    /// The root in `folder` itself, once for each of its workspaces.
    pub(crate) fn workspaces_of(&mut self, folder: &Path, backend_config: &[String]) -> Result<Vec<Root>, Error> {
        let mut roots = self.discover(&[folder.to_owned()], &self.inputs(backend_config))?;
        let wanted = self.repository.environment.current_folder.join(folder).canonicalize().ok();
        roots.retain(|root| root.folder.canonicalize().ok() == wanted);
        if roots.is_empty() {
            let detail = format!("{} holds no Terraform files. `tfwave roots` lists the roots.", folder.display());
            return Err(Error::refused(Code::NotARoot, detail));
        }
        Ok(roots)
    }
}
