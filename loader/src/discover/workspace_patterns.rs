//! Asking a root's backend which workspaces a pattern can match.

use tfwave_core::diagnostic::{Code, Diagnostic};

use crate::config::NamePattern;
use crate::load::{Cohort, Loader, Repository};
use crate::root::Root;

impl Repository {
    pub(super) fn has_workspace_patterns(&self) -> bool {
        let entries = self.config.roots.iter().chain(&self.config.settings);
        entries.flat_map(|(_, entry)| entry.workspaces.iter().flatten()).any(|text| NamePattern::new(text).is_some())
    }
}

impl Loader<'_> {
    /// The workspaces of the backend of `root`. `default` is among them only if it has a state.
    pub(super) fn workspaces_of(&self, root: &Root) -> Result<Vec<String>, Box<Diagnostic>> {
        let failure = |why: &str| {
            let detail = format!("A pattern in `workspaces` needs the list of this root's workspaces. {why}");
            Box::new(Diagnostic::error(Code::CannotListWorkspaces, detail))
        };
        if root.settings.backend_needs_workspace() {
            return Err(failure("Its backend settings or env use {workspace}, so name the workspaces one by one."));
        }
        let arenas = self.repository().arenas();
        let cohort = Cohort::new(&arenas);
        let Some(own) = self.own_backend(&cohort, root, None) else {
            let errors = self.load(&cohort, root, None).err().unwrap_or_default();
            let error = errors.into_iter().find(Diagnostic::is_error);
            return Err(error.map_or_else(|| failure("Its backend cannot be worked out."), Box::new));
        };
        let (kind, settings) = own.backend;
        let listed = self.store().root(own.folder, &root.env).workspaces(kind, settings);
        let listed = listed.map_err(|error| failure(&Diagnostic::from(error).detail))?;
        Ok(listed.named.into_iter().chain(listed.default_has_state.then(|| "default".to_owned())).collect())
    }
}
