//! What the loader asks of Terragrunt.

use std::path::{Path, PathBuf};

use tfwave_core::diagnostic::Diagnostic;
use tfwave_loader::disk::Folder;
use tfwave_loader::{Generator, LoadRequest, Loaded, OwnBackend, Reason, Repository, WrappedRoots, Wrapper};

use crate::config::Terragrunt;
use crate::discover;
use crate::names::{STACK_FILE, is_unit};
use crate::unit::{REASON, UnitLoading};

impl Wrapper for Terragrunt {
    fn reason(&self) -> Reason {
        REASON
    }

    fn marks(&self, folder: &Folder) -> bool {
        is_unit(folder) || folder.has(STACK_FILE)
    }

    fn generates(&self, repository: &Repository, path: &Path) -> bool {
        self.read_stacks_above(repository, path);
        self.stacks.would_generate(path)
    }

    fn generators(&self, repository: &Repository, starts: &[PathBuf], found: &[&Folder]) -> Vec<Generator> {
        discover::stacks(self, repository, starts, found)
    }

    fn generated_listing(&self, repository: &Repository, path: &Path) -> Folder {
        self.stacks.listing(repository, path)
    }

    fn outline(&self, repository: &Repository, starts: &[PathBuf], found: &[&Folder]) -> WrappedRoots {
        discover::units(self, repository, starts, found)
    }

    fn load<'a>(&'a self, request: LoadRequest<'_, '_, 'a>) -> Result<Loaded<'a>, Vec<Diagnostic>> {
        UnitLoading::new(self, request).load()
    }

    fn own_backend<'a>(&'a self, request: LoadRequest<'_, '_, 'a>) -> Option<OwnBackend<'a>> {
        UnitLoading::new(self, request).own_backend()
    }
}
