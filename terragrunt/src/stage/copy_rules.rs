//! Which of a folder's files Terragrunt copies: none that is hidden, unless `include_in_copy` says so, and none that
//! `exclude_from_copy` names.

use std::ops::Deref;
use std::path::Path;

use tfwave_loader::disk::LOCK_FILE;

use crate::names::CACHE_FOLDER;

/// The paths in one folder that the patterns match. `L` is a list of strings.
#[derive(Clone, Copy)]
pub(crate) struct CopyRules<L> {
    pub included: L,
    pub excluded: L,
}

impl<L: Deref<Target = [S]>, S: AsRef<str>> CopyRules<L> {
    /// Whether the file or folder at the relative `path` is copied, and so each folder on the way to it.
    pub fn admit(&self, path: &Path) -> bool {
        path.ancestors().filter(|step| !step.as_os_str().is_empty()).all(|step| self.admit_alone(step))
    }

    /// Terragrunt compares the starts of strings, so excluding `notes` excludes `notes.tf` too.
    fn admit_alone(&self, path: &Path) -> bool {
        let text = path.to_string_lossy();
        let is_included = |it: &S| it.as_ref().starts_with(&*text) || path.starts_with(it.as_ref());
        let is_hidden = path.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) && !path.ends_with(LOCK_FILE);
        !self.excluded.iter().any(|excluded| text.starts_with(excluded.as_ref()))
            && !path.ends_with(CACHE_FOLDER)
            && (!is_hidden || self.included.iter().any(is_included))
    }

    pub fn excludes_any(&self) -> bool {
        !self.excluded.is_empty()
    }

    pub fn to_owned(&self) -> CopyRules<Vec<String>> {
        let own = |list: &L| list.iter().map(|path| path.as_ref().to_owned()).collect();
        CopyRules { included: own(&self.included), excluded: own(&self.excluded) }
    }
}
