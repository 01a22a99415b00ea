//! The seam for a tool that runs Terraform for a folder, with files, variables and a backend that it puts together.
//!
//! Discovery asks the [`Wrapper`] which folders are its own, and loading has it load those. It in turn gives the loader
//! a [`Handover`], from which on the root is loaded as any other is.

use std::io;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use tfwave_backends::Encryption;
use tfwave_core::arena::Arena;
use tfwave_core::diagnostic::{Diagnostic, EvalError};
use tfwave_core::host::Files;
use tfwave_core::ir::Dialect;
use tfwave_core::value::Value;
use tfwave_fetch::module::Source;
use tfwave_fetch::version::Constraints;

use super::{Cohort, LoadOptions, Loaded, Loader, OwnBackend, Repository, RootFiles};
use crate::disk::{Folder, Location};
use crate::root::{Reason, Root};
use crate::terraform_flags::TerraformFlags;

pub trait Wrapper: Send + Sync {
    /// Why its folders are roots: a [`Reason::Wrapped`].
    fn reason(&self) -> Reason;

    /// Whether it would have work to do in `folder`.
    fn marks(&self, folder: &Folder) -> bool;

    /// Whether it would generate the folder at `path`, or one below it.
    fn generates(&self, repository: &Repository, path: &Path) -> bool;

    /// What it would generate for the folders that were `found` by searching `starts`, and for those above them.
    fn generators(&self, repository: &Repository, starts: &[PathBuf], found: &[&Folder]) -> Vec<Generator>;

    /// The files of a folder that it would generate.
    fn generated_listing(&self, repository: &Repository, path: &Path) -> Folder;

    /// Tells its roots among the folders that were `found` by searching `starts`. It may use the current rayon pool.
    fn outline(&self, repository: &Repository, starts: &[PathBuf], found: &[&Folder]) -> WrappedRoots;

    fn load<'a>(&'a self, request: LoadRequest<'_, '_, 'a>) -> Result<Loaded<'a>, Vec<Diagnostic>>;

    /// The backend of the root, if it can be told without running a program.
    fn own_backend<'a>(&'a self, request: LoadRequest<'_, '_, 'a>) -> Option<OwnBackend<'a>>;
}

/// A folder whose files stand for roots that are not on disk.
pub struct Generator {
    pub folder: PathBuf,
    pub roots: Vec<PathBuf>,
    /// The folders that those roots are copies of, which are no roots themselves.
    pub templates: Vec<PathBuf>,
}

#[derive(Default)]
pub struct WrappedRoots {
    /// By folder.
    pub roots: HashMap<PathBuf, WrappedRoot>,
    /// The modules that are written for the wrapper to complete.
    pub sources: HashSet<PathBuf>,
    /// Folders whose subfolders are sources or parts of one.
    pub libraries: HashSet<PathBuf>,
}

impl WrappedRoots {
    /// Whether `folder` is written for the wrapper to complete. One that `is_unused` is, if it lies among sources.
    pub(crate) fn is_source(&self, folder: &Path, is_unused: bool) -> bool {
        let is_among_sources = || folder.ancestors().any(|above| self.libraries.contains(above));
        !self.sources.is_empty() && (self.sources.contains(folder) || is_unused && is_among_sources())
    }
}

/// What discovery needs to know of a wrapped root. Most of its errors are left for loading to report.
#[derive(Default)]
pub struct WrappedRoot {
    pub env: Vec<(String, String)>,
    /// The workspace that its environment puts it in, whatever the run chooses.
    pub fixed_workspace: Option<String>,
    /// The one that was last selected in its working folder.
    pub selected_workspace: Option<String>,
    /// It is taken only if it is the very folder that is searched.
    pub is_excluded: bool,
    /// It is taken only if it is named.
    pub is_filtered: bool,
    pub error: Option<Diagnostic>,
    pub dialect: Option<Dialect>,
    pub predecessors: Vec<PathBuf>,
    /// Its source, if that has to be fetched.
    pub package: Option<(Source, Constraints)>,
}

impl WrappedRoot {
    pub(crate) fn has_workspace(&self, name: &str) -> bool {
        [&self.fixed_workspace, &self.selected_workspace].into_iter().flatten().any(|own| own == name)
    }
}

#[derive(Clone, Copy)]
pub struct LoadRequest<'l, 'run, 'a> {
    pub loader: &'a Loader<'run>,
    pub cohort: &'l Cohort<'a>,
    pub root: &'a Root,
    pub options: LoadOptions<'a>,
}

/// What a wrapped root is loaded for, and where it gets the outputs of its dependencies.
pub trait Dependencies: Sync {
    /// The command whose rules on mock outputs and exclusion hold: `plan`, `apply` or `destroy`.
    fn command(&self) -> &'static str {
        "plan"
    }

    /// The command that is about to be run, whose hooks and environment the root gets.
    /// Without one, loading only looks, and runs no hook.
    fn running(&self) -> Option<&'static str> {
        None
    }

    /// The planned outputs of the root in `folder`, if the run has planned it.
    fn planned<'a>(&'a self, arena: &Arena<'a>, folder: &Path) -> Result<Option<Value<'a>>, EvalError>;

    /// The outputs in the state of `root`, if it has one.
    fn stored<'a>(
        &self,
        arena: &Arena<'a>,
        root: &Root,
        backend: &str,
        config: Value<'a>,
        encryption: Option<&Encryption>,
    ) -> Result<Option<Value<'a>>, EvalError>;
}

/// What a wrapper would hand to Terraform. Relative paths start at the working folder, which need not be on disk.
pub trait Handover<'a> {
    /// With the environment that Terraform would have.
    fn root(&self) -> &Root;

    /// The working folder, and what is in it.
    fn folder(&self) -> &'a Path;
    fn listing(&self) -> &Folder;

    fn flags(&self) -> &TerraformFlags;

    /// What it gives the variable `name`, by way of the environment.
    fn input(&self, name: &str) -> Option<Value<'a>>;

    /// What arrives of an `input` that is not a known string. A variable that `is_literal` takes text as it is.
    fn received(&self, arena: &Arena<'a>, input: Value<'a>, is_literal: bool) -> Value<'a>;

    /// The settings that it adds to the backend block.
    fn backend_settings(&self) -> &[(&'a str, Value<'a>)];

    /// An error if those are not for a backend of the `kind` that the root has, if it has one.
    fn check_backend(&self, kind: Option<&str>) -> Option<Diagnostic>;

    /// Where the local state at `path` lies.
    fn state_path(&self, path: &Path) -> PathBuf;

    /// The folder of the lock file, if there is one.
    fn lock_folder(&self, arena: &Arena<'a>) -> Option<&'a Path>;

    /// The files as functions see them. `disk` starts at the working folder.
    fn files(&self, arena: &Arena<'a>, disk: RootFiles<'a>) -> &'a dyn Files;

    /// The text of the file at `path`, which messages call `name`.
    fn read_text(&self, path: &Path, name: &str) -> Result<String, Box<Diagnostic>>;

    /// Where the local module at `path` is, which its call gives as `source`. An error is a sentence.
    fn locate_module(&self, path: &Path, source: &str) -> Result<Location, String>;

    fn module_files(&self, location: &Location) -> io::Result<ModuleFiles>;
}

pub enum ModuleFiles {
    /// They are all the Terraform files of one folder on disk.
    Folder(PathBuf),
    /// They are put together from several folders, or generated.
    Assembled(Folder),
}
